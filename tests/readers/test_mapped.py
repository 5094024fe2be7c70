import pytest

from phaseline import PhaselineError, read_files
from phaseline.readers import formats

TABLE = "T,m\n" + "".join(f"{1 + row // 20},{row * 7 % 11}.25\n" for row in range(40))


def outcome(path):
    try:
        scan = read_files(path)
    except PhaselineError as error:
        return str(error)
    return [run.samples.to_dict() for run in scan.runs], scan.warnings


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE + "2,3.",
        TABLE + "# end\n\n2,nan\n",
        TABLE + "2,oops\n",
        TABLE + "\0\0",
        TABLE + "\0\n",
        "\ufeff" + TABLE,
        TABLE.replace("\n", "\r"),
        TABLE.replace(".25", ".25D+00"),
        TABLE.replace(",3", ",\N{MINUS SIGN}3"),
    ],
    ids=range(10),
)
def test_a_mapped_file_reads_as_a_small_one(tmp_path, monkeypatch, text):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode())
    expected = outcome(path)
    monkeypatch.setattr(formats, "_MAPPED_BYTES", 1)
    assert outcome(path) == expected
