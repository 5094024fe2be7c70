"""The CPU time to read a tidy table into a Scan, beside that of the underlying library."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from phaseline import read_files

COUPLINGS = 20


def cpu_seconds(read: Callable[[], object]) -> float:
    began = time.process_time()
    read()
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    samples = parser.parse_args().rows // COUPLINGS
    values = np.random.default_rng(0).random((2, samples * COUPLINGS)).round(8)
    table = pa.table(
        {
            "T": np.repeat(np.linspace(2, 2.95, COUPLINGS).round(2), samples),
            "sweep": np.tile(np.arange(samples), COUPLINGS),
            "m": values[0],
            "e": -values[1],
        }
    )
    with tempfile.TemporaryDirectory() as folder:
        text, parquet = Path(folder, "table.csv"), Path(folder, "table.parquet")
        pyarrow.csv.write_csv(table, text)
        table.to_pandas().to_parquet(parquet)
        for path, reader in [(text, pd.read_csv), (parquet, pd.read_parquet)]:
            readers = [partial(reader, path), partial(read_files, path, coupling="T")]
            theirs, ours = (min(cpu_seconds(each) for _ in range(3)) for each in readers)
            print(f"{path.suffix}: {ours:.2f} s, pandas {theirs:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
