"""A tuned kappa4 is noisy. The analysis must report the ensemble that was asked for."""

import numpy as np
import pandas as pd
import pytest

from phaseline.analysis import Options, analyze
from phaseline.models import get_model
from phaseline.scan import Run, Scan

CDT = get_model("cdt")
COUPLINGS = [2.1, 2.2, 2.3]


def hastily_tuned(seed):
    runs = []
    for index, kappa0 in enumerate(COUPLINGS):
        point = CDT.parameters(topology="sphere", volume=300, kappa0=kappa0, delta=0.6)
        chain = CDT.start(point, np.random.SeedSequence([seed, index]), 500)
        chain.advance(500)
        tuned = chain.freeze()
        samples = pd.DataFrame(chain.sample(1500, 16), columns=CDT.observables(point))
        runs.append(Run(str(kappa0), point.model_dump(exclude_none=True), samples, tuned))
    return Scan(runs, CDT.physics(point))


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


def test_kappa4_moves_along_the_reweighting_path_to_hold_the_volume(repeats):
    assert repeats[0].reweighting.status == "ok"
    assert repeats[0].order_parameters["N41"].bands[0].mean.values == pytest.approx(300, abs=0.01)
