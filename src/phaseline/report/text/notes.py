"""The words for each note, each problem of a chain and each signal."""

from __future__ import annotations

from enum import Enum
from typing import Any

from phaseline.curves import Quantity, Signal
from phaseline.report.text.wording import abridged, size_name
from phaseline.result import Result
from phaseline.result.notes import Advice, Caution, Ending, Note, Obstacle, OrderReason, Reason
from phaseline.stats.convergence import MIN_SAMPLES, MIN_TIMES, Cause, Problem

_STAY = "The chains do not pass between the phases, so more points cannot narrow the interval. "
_ACTION = "Declare the action, for reweighted curves between the points."
_WHERE = "about ten points from {coupling} = {low:.5g} to {high:.5g}"
_NOTES: dict[Enum, str] = {
    Reason.SHARPENS: "a signal inside the scan sharpens with size, and its position converges",
    Reason.ONE_SIZE: "there is a signal inside the scan, but no second size resolves it",
    Reason.UNCLEAR: "there is a signal, but the data cannot tell whether it sharpens with size",
    Reason.DOES_NOT_SHARPEN: "there is a peak, but it does not sharpen at a finite coupling",
    Reason.SMOOTH: "everything changes smoothly",
    Reason.STARTS_STICK: "chains from two starts stay apart, but a smaller size changes "
    "smoothly there",
    Reason.FEW_POINTS: "fewer than {count} points have a settled run",
    Reason.NOTHING_VARIES: "no observable varies",
    Reason.NOT_EQUILIBRATED: "a transition could hide among the runs that have not settled",
    Reason.WEAK_PEAK: "there is a hint of a peak, too weak to count",
    Reason.NOISY: "the samples are too few to show a peak",
    Reason.SPARSE_PLANE: "the points are too few to show a ridge with lower ground on both sides",
    Reason.PLANE_NOT_EQUILIBRATED: "a boundary could hide among the runs that have not settled",
    OrderReason.NEEDS_SIZES: "that takes two sizes or more",
    OrderReason.NEEDS_DIMENSION: "no dip in the histograms deepens with size, and the dimension "
    "is not given",
    OrderReason.OPEN: "neither a deepening dip in the histograms nor the scaling decides it",
    OrderReason.DIP_DEEPENS: "the histogram of {name} has a dip that deepens with size, and "
    "widths fall as size^-{exponent}",
    OrderReason.SLOW_SHARPENING: "widths fall as size^-{exponent}, more slowly than 1 / volume, "
    "and no dip in a histogram deepens",
    OrderReason.UNRESOLVED_JUMP: "the grid does not resolve the jump",
    OrderReason.NO_PASSAGE: "no chain is seen to pass between the phases",
    OrderReason.STARTS_STAY_APART: "chains from two starts stay apart",
    OrderReason.STARTS_RELAX: "chains from two starts are apart, but may still be relaxing",
    Obstacle.SWITCHED_OFF: "it is switched off",
    Obstacle.NO_ACTION: "no action is declared",
    Obstacle.FEW_POINTS: "fewer than two points have a settled run",
    Obstacle.CONSTANT_ACTION: "the action does not change with {coupling}",
    Obstacle.POOLED: "the action does not fit the samples of pooled couplings",
    Obstacle.MANY_POINTS: "the points are so many that no curve is needed between them",
    Obstacle.NO_OVERLAP: "the histograms of no two neighbouring points overlap",
    Obstacle.WRONG_ACTION: "the action does not fit the data, which need it multiplied by "
    "{factor.value:.2g} (measured: {factor})",
    Advice.MORE_SAMPLES_AT: "Run longer at {count} of {points} points, which have too few "
    "samples of {names}.",
    Advice.LONGER_RUNS: "Run longer at {count} of {points} points, which have not settled in "
    "{names}.",
    Advice.NEVER_STATIONARY: "{names} settles at no point. If it has no equilibrium value, like "
    "a displacement, leave it out with --features; otherwise run longer.",
    Advice.UNSTICK: "The chains are {problem} ({count} of {points} points). Try parallel "
    "tempering, another update or a smaller size.",
    Advice.RETUNE: "The chains are {problem} ({count} of {points} points). Simulate them again "
    "with a longer thermalisation.",
    Advice.BOTH_STARTS: "Some chains stay in one phase. Start runs from both phases.",
    Advice.MORE_OF_ALL: "Take {factor} times as many samples, at ten points or more.",
    Advice.DECLARE_ACTION: _ACTION,
    Advice.DECLARE_INFERRED_ACTION: _ACTION + " At the largest size the data fit S = {action}.",
    Advice.GIVE_DIMENSION: "Give the dimension, so that the order can be judged from the scaling.",
    Advice.CROSS_JUMP: "The samples jump between {coupling} = {low:.6g} and {high:.6g}, which may "
    "only be where a metastable phase gives way. Run from both phases, and add points there.",
    Advice.FILL_INTERVAL: "Add points between {coupling} = {low:.6g} and {high:.6g}, and two "
    "smaller sizes, at which chains can pass from one phase to the other.",
    Advice.RUNAWAY_PEAK: "Only a much larger size could still show the peak coming to rest.",
    Advice.BROAD_PEAK: "Only a much larger size could still show the peak sharpening.",
    Advice.ADD_SIZES: "Simulate {new_sizes}, at " + _WHERE + ", to see whether the "
    "signal sharpens.",
    Advice.ADD_POINTS: "Add " + _WHERE + " at each size, with more samples, and add {new_sizes}.",
    Advice.SHRINK_ERROR: "To shrink the error, simulate {new_sizes} at " + _WHERE + ".",
    Advice.EXTEND_TO_LIMIT: "Extend the scan: the extrapolated coupling lies outside it.",
    Advice.EXTEND_AT_EDGE: "The change is fastest at an end: extend the scan {way} {coupling} = "
    "{edge:.6g}.",
    Advice.WIDEN: "If a transition is expected, scan a wider range.",
    Advice.CROSS_BRACKETS: "Run from both phases across the wide brackets, to narrow them.",
    Advice.FILL_BRACKETS: "Add points inside the brackets of the candidates, at each size.",
    Advice.SECOND_SIZE: "Add a second size, to see whether a boundary sharpens.",
    Advice.DENSER_PLANE: "Simulate five rows and five columns or more.",
    Ending.REACHED: "The error is within the target.",
    Ending.REACHED_AT_ONE_SIZE: "The error is within the target, but at one size: a transition "
    "takes two or more.",
    Ending.UNDECIDED: "Looking harder has not decided it: {reason}.",
    Ending.NO_TRANSITION: "There is no transition to refine: {reason}.",
    Ending.NO_PASSAGE: _STAY + "Add smaller sizes, at which they do.",
    Ending.NO_PASSAGE_FROM_ONE_START: _STAY + "Add smaller sizes, at which they do, and a start "
    "in each phase.",
    Ending.PEAKS_APART: "More samples will not do: about {floor:.2g} of the error is the distance "
    "between the signals' peaks.",
    Ending.EXTRAPOLATION: "More samples will not do: about {floor:.2g} of the error is that of "
    "the extrapolation to infinite size.",
    Ending.ADD_SIZES: "Add {new_sizes}.",
    Caution.EMPTY_RUNS: "Left out, with fewer than two samples: {names}.",
    Caution.UNFIT_FEATURE: "{name} is not used as a feature: it is {why}.",
    Caution.EXPLICIT: "{name} depends on {coupling} itself, and not only on the state, so it is "
    "not reweighted, and is no feature.",
    Caution.ERRATIC: "{name} scatters from run to run far more than its errors allow, as if it "
    "were frozen, so it is no feature.",
    Caution.SCATTER: "The runs scatter {scale:.2g} times as much as their own errors allow, so "
    "the errors are multiplied by that. A mode may be slower than the runs, or the rows "
    "out of order.",
    Caution.POOLED: "Neighbouring couplings are pooled into {count} points.",
    Caution.NO_REWEIGHTING: "Reweighting is refused: {obstacle}.",
    Caution.INNER_TRAINING: "The detectors were trained at {coupling} = {low:.10g} and "
    "{coupling} = {high:.10g}, inside the scan's ends.",
    Caution.OFF_TARGET: "The given {name} leaves the mean of {condition} off zero in {count} of "
    "{runs} runs, by up to {miss:+.1%} ({run}). That shifts every observable: leave {name} out "
    "of the study, to have it tuned.",
    Caution.ONE_SIDED_PLANE: "At {count} of {crossings} crossings the runs may only show where a "
    "metastable phase gives way. The line is drawn there, and the brackets allow for hysteresis.",
    Caution.UNUSED_ANCHOR: "The anchor {name} is not used: there is no run near it.",
    Caution.JOINED_ANCHORS: "No boundary separates the anchors {names}, so they name one phase.",
    Caution.ANCHOR_ON_BOUNDARY: "The anchor {name} lies on a boundary, at {place}: move it inward.",
}
_PROBLEMS = {
    Cause.FEW_SAMPLES: ("too short", f"{{count}} samples, and {MIN_SAMPLES} are needed"),
    Cause.FEW_AUTOCORRELATION_TIMES: (
        "drifting or too short",
        f"{{count}} autocorrelation times of {{name}}, and {MIN_TIMES} are needed",
    ),
    Cause.HALVES_DIFFER: ("drifting", "{name} differs between the halves of the chain"),
    Cause.LONG_TRANSIENT: (
        "drifting",
        "the transient of {name} lasts for half of the chain or more",
    ),
    Cause.NOT_THERMALISED: ("not thermalised", "its sampler says so"),
    Cause.STANDSTILL: ("stuck", "nothing changes for {count} samples"),
    Cause.NEVER_MOVES: ("stuck", "it never changes, unlike runs on both sides"),
    Cause.REPLICAS_DISAGREE: ("stuck", "its replicas disagree on {name}"),
    Cause.STARTS_STAY_APART: ("stuck", "its starts stay apart"),
    Cause.ONLY_SWAPS: ("stuck", "in its tempering ladder, {name} changes phase by swaps alone"),
    Cause.DEFECT: ("stuck", "it lies far from a scan that goes on smoothly without it"),
    Cause.METASTABLE: ("metastable", "it never visits the states of {name}, which it should share"),
    Cause.MISTUNED: ("mistuned", "{name} is too far off to be corrected"),
}
_SIGNALS = {
    Quantity.FISHER: "Fisher information",
    Quantity.FISHER_FROM_NEIGHBOURS: "Fisher information from neighbours",
    Quantity.VARIANCE: "variance of {}",
    Quantity.BINDER: "Binder cumulant of {}",
    Quantity.MEAN_SQUARE: "mean square of {}",
}


def in_words(note: Note, result: Result) -> str:
    def fact(value: Any) -> Any:
        if isinstance(value, Note):
            return in_words(value, result)
        if isinstance(value, list):
            texts = [each if isinstance(each, str) else f"{each:g}" for each in value]
            return ", ".join(abridged(texts))
        return problem_text(value) if isinstance(value, Problem) else value

    sizes, name = note.facts.get("sizes"), size_name(result)
    return _NOTES[note.kind].format(
        coupling=result.coupling,
        size_name=name,
        new_sizes=f"{name} = {fact(sizes)}" if sizes else "twice the size",
        way="above" if note.facts.get("is_above") else "below",
        **{key: fact(value) for key, value in note.facts.items()},
    )


def advice(result: Result) -> list[str]:
    return [in_words(each, result) for each in result.advice]


def warnings(result: Result) -> list[str]:
    """The scan's own come first."""
    found = list(result.scan.warnings)
    for note in result.cautions:
        texts = (
            _left_out(note, result) if note.kind is Caution.LEFT_OUT else [in_words(note, result)]
        )
        found += [": ".join([*note.where, text]) for text in texts]
    return found


def _left_out(note: Note, result: Result) -> list[str]:
    places: dict[str, list[str]] = {}
    for coupling, replica, problem in note.facts["runs"]:
        place = f"{coupling:.7g}" + ("" if replica is None else f" (replica {replica})")
        places.setdefault(state_text(problem), []).append(place)
    return [
        f"Left out of the estimates as {state}: {result.coupling} = {', '.join(abridged(each))}."
        for state, each in places.items()
    ]


def state_text(problem: Problem | None) -> str:
    return _PROBLEMS[problem.cause][0] if problem else "settled"


def problem_text(problem: Problem | None) -> str | None:
    if problem is None:
        return None
    text = ": ".join(_PROBLEMS[problem.cause]).format(name=problem.name, count=problem.count)
    return text + ", summed over its tempering ladder" * problem.is_of_ladder


def signal_name(signal: Signal) -> str:
    return _SIGNALS[signal.quantity].format(signal.observable)
