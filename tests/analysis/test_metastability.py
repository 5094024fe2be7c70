from dataclasses import replace

import numpy as np
import pytest

import phaseline
from known_answers import potts_scan
from phaseline.report.text.notes import state_text

EXACT = 1 / np.log(1 + np.sqrt(10))


def states(result):
    return {
        state_text(c.convergence.problem)
        for size in result.sizes
        for point in size.points
        for c in point.chains
    }


def misses(result):
    return [abs(each.position.value - EXACT) / each.position.error for each in result.transitions]


@pytest.mark.parametrize(
    ("side", "temperatures"),
    [
        (24, np.r_[0.68, 0.69, np.linspace(0.699, 0.712, 27), 0.72]),
        (48, np.linspace(0.698, 0.71, 18)),
    ],
)
def test_short_chains_from_one_phase_do_not_misplace_the_jump(side, temperatures):
    scan = potts_scan(3, 10, (side,), temperatures, 300, 20)
    result = phaseline.analyze(scan, detectors=[])
    assert "metastable" in states(result)
    assert max(misses(result), default=0) < 1.5
    # The control: the place where the energy jumps is not the transition.
    jump = np.diff([run.samples["E"].mean() for run in scan.runs]).argmax()
    assert not temperatures[jump] <= EXACT <= temperatures[jump + 1]


@pytest.mark.parametrize(("q", "side", "width"), [(2, 32, 0.02), (3, 24, 0.01), (10, 10, 0.04)])
def test_chains_in_equilibrium_are_not_called_metastable(q, side, width):
    temperatures = (1 + width * np.linspace(-1, 1.5, 30)) / np.log(1 + np.sqrt(q))
    scan = potts_scan(1, q, (side,), temperatures, 1000, 4 * q)
    assert "metastable" not in states(phaseline.analyze(scan, detectors=[]))


def test_a_dead_run_is_no_evidence_against_its_neighbours():
    scan = potts_scan(1, 2, (32,), np.linspace(1.12, 1.16, 30), 600, 4)
    dead = scan.runs[15]
    runs = [*scan.runs[:15], replace(dead, samples=dead.samples[:3] - 500), *scan.runs[16:]]
    assert "metastable" not in states(phaseline.analyze(replace(scan, runs=runs), detectors=[]))
