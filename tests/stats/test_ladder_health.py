import numpy as np
import pandas as pd
import pytest

from phaseline.analysis.chains.points import gather
from phaseline.analysis.measure.reweighter import point_means
from phaseline.scan import Physics, Run
from phaseline.stats.bootstrap import bootstrap_error


def points_of(series, ladder):
    runs = [
        Run(str(index), {"T": index}, pd.DataFrame({"E": values}), ladder=ladder)
        for index, values in enumerate(series)
    ]
    return gather(runs, "T", lambda run: {"E": run.samples["E"].to_numpy()}, Physics())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("changes_phase", [True, False])
def test_a_ladder_whose_configurations_never_change_phase_is_stuck(seed, changes_phase):
    rng = np.random.default_rng(seed)
    ordered = np.zeros((5, 2000))
    ordered[0], ordered[1] = 1, rng.random(2000) < 0.7
    ordered[2] = rng.random(2000) < 0.3 if changes_phase else 1 - ordered[1]
    points = points_of(rng.normal(size=ordered.shape) - 6 * ordered, "one")
    assert [point.is_equilibrated for point in points] == [changes_phase] * 5


@pytest.mark.parametrize(("ladder", "covers"), [("one", True), (None, False)])
def test_the_error_of_a_mean_over_rungs_counts_what_they_share(ladder, covers):
    # Swaps deal the same values to every rung, each at another time.
    values = np.random.default_rng(1).normal(size=4000)
    points = points_of([np.roll(values, shift) for shift in range(6)], ladder)
    resamples = np.mean(
        [point_means(point, point.measure(lambda run: run.samples.to_numpy())) for point in points],
        axis=0,
    )
    assert (0.75 < bootstrap_error(resamples)[0] * np.sqrt(4000) < 1.3) == covers
