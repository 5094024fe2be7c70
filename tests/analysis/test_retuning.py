"""A tuned kappa4 is noisy. The analysis must report the ensemble that was asked for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phaseline import Options, analyze
from phaseline.analysis.chains.points import gather
from phaseline.models import get_model
from phaseline.scan import Run, Scan

CDT = get_model("cdt")
COUPLINGS = [2.1, 2.2, 2.3]


def hasty_run(kappa0, seed, kappa4_offset=0.0):
    point = CDT.parameters(topology="sphere", volume=300, kappa0=kappa0, delta=0.6)
    chain = CDT.start(point, np.random.SeedSequence(seed), 500)
    chain.advance(500)
    chain.tuning.kappa4 += kappa4_offset
    tuned = chain.freeze()
    samples = pd.DataFrame(chain.sample(1500, 16), columns=CDT.observables(point))
    return Run(str(kappa0), point.model_dump(exclude_none=True), samples, tuned)


def hastily_tuned(seed):
    runs = [hasty_run(kappa0, [seed, index]) for index, kappa0 in enumerate(COUPLINGS)]
    return Scan(runs, CDT.physics(CDT.parameters(**runs[0].parameters)))


@pytest.fixture(scope="module")
def repeats():
    options = Options(detectors=[], order_parameters=["OP2", "N41"])
    return [analyze(hastily_tuned(seed), options).sizes[0] for seed in range(8)]


def scatter_over_error(curves, points=slice(None)):
    values, errors = np.array(
        [(each.values[points], each.errors[points]) for each in curves]
    ).swapaxes(0, 1)
    return np.sqrt(np.mean(values.var(axis=0, ddof=1) / np.mean(errors**2, axis=0)))


def test_repeats_scatter_as_their_errors_say(repeats):
    signals = [size.order_parameters["OP2"] for size in repeats]
    assert scatter_over_error([each.mean for each in signals]) < 1.4
    assert scatter_over_error([each.bands[0].mean for each in signals], [10, 40, 70]) < 1.4


def test_the_raw_means_scatter_far_more(repeats):
    raw = [
        [point.chains[0].run.samples.eval("N4 / N41").mean() for point in size.points]
        for size in repeats
    ]
    errors = np.mean([size.order_parameters["OP2"].mean.errors for size in repeats])
    assert np.std(raw, axis=0, ddof=1).mean() > 2 * errors


def test_replicas_that_were_tuned_apart_are_no_hysteresis():
    runs = [
        replace(hasty_run(2.2, [9, index], offset), replica=index, start=str(index))
        for index, offset in enumerate([-0.02, 0.02])
    ]
    physics = CDT.physics(CDT.parameters(**runs[0].parameters))

    def watch(run):
        return {name: run.samples[name].to_numpy(float) for name in ("N0", "N4", "N41")}

    assert gather(runs, "kappa0", watch, physics)[0].starts_agree
    assert gather(runs, "kappa0", watch, replace(physics, constraints={}))[0].starts_disagree


def test_kappa4_moves_along_the_reweighting_path_to_hold_the_volume(repeats):
    assert repeats[0].reweighting.status == "ok"
    assert repeats[0].order_parameters["N41"].bands[0].mean.values == pytest.approx(300, abs=0.01)
