import shutil
from pathlib import Path

import pytest

from phaseline.errors import PhaselineError
from phaseline.planning.reading import Reading
from phaseline.runs.decisions import Addition, Decision, Decisions

STORED = Path(__file__).parent / "decisions-1"


@pytest.fixture
def decisions(tmp_path):
    return Decisions(Path(shutil.copytree(STORED, tmp_path / "out")))


def test_format_1_is_read(decisions):
    first, last = decisions.read()
    assert first.orders[0] == Addition(parameters={"size": 8, "g": 0.125}, samples=200)
    assert Reading(**first.readings[""]).interval == (0.0, 0.25)
    assert Reading(**last.readings[""]).action == "reached"
    assert not last.orders


def test_the_first_writer_wins(decisions):
    for goal in ("early", "late"):
        decisions.publish(3, Decision(goal=goal, readings={}, orders=[]))
    assert [each.goal for each in decisions.read()][2:] == ["early"]
    assert len(list(decisions.path(1).parent.iterdir())) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 2}', "has format 2.*upgrade"),
        ('{"format": 1, "goal"', "is damaged"),
        ('{"format": 1}', "is damaged"),
        ("[]", "is damaged"),
    ],
)
def test_a_bad_file_is_named(decisions, text, cause):
    decisions.path(2).write_text(text)
    with pytest.raises(PhaselineError, match=f"decision-000002.json {cause}"):
        decisions.read()
