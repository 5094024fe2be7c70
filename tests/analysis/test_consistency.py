"""Chains and columns that mislead, and what the other runs show of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from known_answers import potts_scan
from phaseline import Physics, Run, Scan, analyze
from phaseline.stats.convergence import Cause
from synthetic import chain

COUPLINGS = np.linspace(1, 2, 12).round(3).tolist()


def oscillators(columns, sizes=(6, 12, 24), seed=0, couplings=COUPLINGS, replicas=1, samples=1500):
    """Free oscillators, which have no transition. `columns` adds to or replaces their energy."""
    rng, runs = np.random.default_rng(seed), []
    for size in sizes:
        for index, coupling in enumerate(np.repeat(couplings, replicas).tolist()):
            energy = rng.gamma(size**2 / 2, coupling, samples)
            table = pd.DataFrame({"E": energy, **columns(rng, coupling, size, energy)})
            runs.append(Run(f"{size} {index}", {"L": size, "T": coupling}, table))
    return Scan(runs, Physics(["T"], "L", 2, action="E/T"))


def scales(result):
    return [size.points[0].counted[0].error_scale for size in result.sizes]


def causes(size):
    return {
        p.coupling: c.convergence.problem.cause
        for p in size.points
        for c in p.chains
        if c.convergence.problem
    }


@pytest.mark.parametrize(
    "explicit",
    [lambda t, noise: t + 0.01 * noise, lambda t, noise: 5 + t**3 * noise],
    ids=["mean", "variance"],
)
def test_a_column_that_depends_on_the_coupling_is_not_reweighted(explicit):
    def columns(rng, coupling, size, energy):
        noise = rng.normal(size=(2, len(energy)))
        return {"rate": explicit(coupling, noise[0]), "state": np.sqrt(energy) + noise[1]}

    result = analyze(oscillators(columns), detectors=[])
    assert result.verdict == "none"
    assert result.sizes[-1].features == ["E", "state"]
    assert scales(result) == [1, 1, 1]


@pytest.mark.parametrize(("replicas", "action"), [(1, None), (1, "E/T"), (4, None)])
def test_a_mode_slower_than_the_runs_scales_the_errors(replicas, action):
    def scan(hidden, seed):
        def columns(rng, coupling, size, energy):
            return {"x": 9 + chain(rng, len(energy)) + hidden * rng.normal() / len(energy) ** 0.5}

        made = oscillators(columns, (8,), seed, replicas=replicas)
        physics = replace(made.physics, action=action, order_parameters={"x": "x"})
        return replace(made, physics=physics)

    hidden = 2 if replicas > 1 else 8
    results = [
        analyze(scan(hidden, seed), detectors=[], reweighting="multi" if action else "none")
        for seed in range(6)
    ]
    assert not any(result.transitions for result in results)
    assert 0.9 < np.median([scales(each) for each in results]) / np.hypot(1, hidden) < 2
    assert np.median([scales(analyze(scan(0, seed), detectors=[])) for seed in range(6)]) == 1


def test_shuffled_rows_get_the_errors_of_their_true_order():
    scan = potts_scan(4, 3, (12,), np.linspace(0.95, 1.06, 16), 6000, algorithm="metropolis")
    runs = [
        replace(run, samples=run.samples[1000:].sample(frac=1, random_state=0)) for run in scan.runs
    ]
    assert scales(analyze(replace(scan, runs=runs), detectors=[]))[0] > 2


@pytest.mark.parametrize("stuck", [[5], [5, 6], [0, 1]])
def test_runs_that_are_stuck_in_a_stationary_defect_give_no_transition(stuck):
    def columns(rng, coupling, size, energy):
        return {"E": energy + 15 * size * (COUPLINGS.index(coupling) in stuck)}

    result = analyze(oscillators(columns, (24, 32)), detectors=[])
    assert result.verdict == "inconclusive" and not result.evidence.findings
    assert causes(result.sizes[-1]) == {COUPLINGS[at]: Cause.DEFECT for at in stuck}


def test_a_step_that_the_scan_does_not_take_back_is_no_defect():
    def columns(rng, coupling, size, energy):
        return {"E": energy + 15 * size * (coupling > 1.5)}

    result = analyze(oscillators(columns, (24,)), detectors=[])
    assert result.verdict == "candidate" and not causes(result.sizes[-1])


@pytest.mark.parametrize(("count", "replicas"), [(600, 1), (12, 30)])
def test_very_many_runs_are_merged_and_give_the_exact_curve(count, replicas):
    couplings = np.linspace(1, 2, count)
    result = analyze(oscillators(lambda *_: {}, (8,), 0, couplings, replicas, 100), detectors=[])
    assert result.verdict == "none"
    assert sum(len(point.chains) for point in result.sizes[0].points) == count * replicas
    fisher = next(iter(result.evidence.sizes[0].curves.values()))
    pulls = (fisher.values - 32 / fisher.couplings**2) / fisher.errors
    assert np.abs(pulls).max() < 4 and fisher.errors.max() < 0.05 * fisher.values.max()


def test_a_frozen_column_costs_only_itself():
    def columns(rng, coupling, size, energy):
        return {
            "Q": 9 + rng.normal(size=len(energy)) + rng.normal(),
            "x": 9 + chain(rng, len(energy)),
        }

    result = analyze(oscillators(columns), detectors=[])
    assert (result.verdict, scales(result), result.sizes[0].features) == (
        "none",
        [1, 1, 1],
        ["E", "x"],
    )


def test_a_narrow_phase_that_every_size_shows_is_no_defect():
    def columns(rng, coupling, size, energy):
        return {"x": 1 + (coupling in COUPLINGS[5:7]) + chain(rng, len(energy)) / size}

    result = analyze(oscillators(columns, (16, 32)), detectors=[], reweighting="none")
    assert result.transitions and not causes(result.sizes[-1])


def test_a_lopsided_hysteresis_loop_is_no_defect():
    """One start gives way with a far smaller jump than the other."""
    rng, runs = np.random.default_rng(0), []
    for start, spinodal in [("low", 0.7), ("high", 0.3)]:
        for g in np.linspace(0, 1, 41).tolist():
            x = 1 + 0.01 * chain(rng, 300) + (g > spinodal + 1e-3) * (0.1 + 3 * (g - 0.3))
            runs.append(Run(f"{start} {g}", {"g": g}, pd.DataFrame({"x": x}), start=start))
    (found,) = analyze(Scan(runs, Physics(["g"])), detectors=[]).transitions
    assert found.is_loop and found.order.kind == "first"


@pytest.mark.parametrize("slope", [1, 30, 3000])
def test_pooling_makes_no_peak_of_a_drift(slope):
    def columns(rng, coupling, size, energy):
        return {"x": slope * coupling + rng.normal(size=len(energy))}

    scan = oscillators(columns, (8,), couplings=np.linspace(1, 2, 250), samples=200)
    assert not analyze(scan, detectors=[], reweighting="none").evidence.findings
