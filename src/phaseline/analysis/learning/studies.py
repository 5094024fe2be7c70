"""All that the detectors say of one size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor

from threadpoolctl import threadpool_limits

from phaseline.action import Expression
from phaseline.analysis.learning.confusion import learn_by_confusion
from phaseline.analysis.learning.features import study_features
from phaseline.analysis.learning.histograms import compare_histograms
from phaseline.analysis.learning.protocol import apply_detector
from phaseline.analysis.learning.training_range import move_ends
from phaseline.analysis.measure.dataset import Dataset
from phaseline.analysis.measure.signals import observables_of
from phaseline.cores import available_cores
from phaseline.detectors.protocol import Detector
from phaseline.result.learning import DetectorResult, Studies
from phaseline.scan import Physics

_MAX_THREADS = 8


def detect(
    data: Dataset | None,
    features: Sequence[str],
    physics: Physics,
    detectors: Mapping[str, Detector],
    order_parameters: Mapping[str, Expression],
) -> tuple[dict[str, DetectorResult], Studies]:
    if not detectors or not features:
        failed = DetectorResult("no observable can serve as a feature")
        return dict.fromkeys(detectors, failed), Studies()
    if data is None:
        failed = DetectorResult("fewer than two points have a settled run")
        return dict.fromkeys(detectors, failed), Studies()
    # One thread inside each library call: the sums then do not depend on the number of cores.
    threads = min(available_cores(), _MAX_THREADS)
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(threads, initializer=threadpool_limits, initargs=(1,)) as pool,
    ):
        found = {name: apply_detector(each, data, pool) for name, each in detectors.items()}
        return found, _study(data, features, physics, order_parameters, pool)


def _study(
    data: Dataset,
    features: Sequence[str],
    physics: Physics,
    order_parameters: Mapping[str, Expression],
    pool: Executor,
) -> Studies:
    observables = observables_of(() if order_parameters else features, order_parameters)
    return Studies(
        ends=move_ends(data, pool),
        confusion=learn_by_confusion(data),
        features=study_features(data, features, physics, pool) if len(features) > 1 else None,
        histograms=compare_histograms(data, observables, pool),
    )
