"""The cost of write_report() for many parts, runs and couplings, made by repeating a small scan."""

import sys

from timing import ROOT, header, row, run, scratch, timed

import phaseline

sys.path.insert(0, str(ROOT / "tests"))
from replicated import with_couplings, with_parts, with_replicas
from synthetic import ring_scan


def main():
    small = phaseline.analyze(ring_scan(samples=200, points=10))
    results = {
        "10 runs": small,
        "10,000 runs": with_replicas(small, 1000),
        "5,000 couplings": with_couplings(small, 5000),
        "60 parts": with_parts(small, 60),
    }
    with scratch() as folder:
        phaseline.write_report(small, folder)  # imports
    header("scan", "CPU seconds", "all files, MB", "the page, MB")
    for name, result in results.items():
        with scratch() as folder:
            page, seconds = timed(phaseline.write_report, result, folder)
            total = sum(path.stat().st_size for path in folder.rglob("*.*"))
            row(name, seconds, total / 1e6, page.stat().st_size / 1e6)


if __name__ == "__main__":
    run(main)
