"""The answer and its evidence in plain words, for the page, the terminal and notebooks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from phaseline.curves import PEAKED
from phaseline.report.text.notes import advice, in_words, signal_name
from phaseline.report.text.wording import listed, size_label, size_name, sized
from phaseline.result import Result
from phaseline.result.verdict import Behaviour, Finding, OrderKind, Outcome, ScalingSeries

WIDTH_EXPONENT = "width exponent"
_LINES_OF_A_PLANE = 5
_ORDERS = {
    OrderKind.FIRST: "first-order transition",
    OrderKind.CONTINUOUS: "continuous transition",
    OrderKind.UNDECIDED: "transition of undecided order",
}
_KINDS = {
    Outcome.TRANSITION: "a transition",
    Outcome.CANDIDATE: "a possible transition",
    Outcome.CROSSOVER: "a crossover",
    Outcome.NONE: "no transition",
    Outcome.INCONCLUSIVE: "no conclusion",
}
_BEHAVIOURS = {
    Behaviour.SHARPENS: "sharpens",
    Behaviour.STALLS: "does not sharpen",
    Behaviour.RUNS_AWAY: "keeps moving",
    Behaviour.UNCLEAR: "too noisy to tell",
    Behaviour.ALONE: "seen at one size",
}


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    def without(self, *names: str) -> Table:
        """Empty columns go too."""
        kept = [
            index
            for index, name in enumerate(self.columns)
            if name not in names and any(row[index] for row in self.rows)
        ]
        rows = [[row[index] for index in kept] for row in self.rows]
        return Table([self.columns[index] for index in kept], rows)


def headline(result: Result) -> str:
    """The answer in one sentence."""
    if result.evidence is None:
        return _parts_headline(result)
    findings, reason = main_findings(result), in_words(result.evidence.reason, result)
    if result.verdict == Outcome.TRANSITION:
        each = listed([f"a {_ORDERS[f.order.kind]} {_place(result, f)}" for f in findings])
        return f"There is {each}, extrapolated to infinite size."
    if result.verdict == Outcome.CANDIDATE:
        return _candidate_headline(result, findings)
    places = listed([_place(result, finding) for finding in findings])
    if result.verdict == Outcome.CROSSOVER:
        if any(
            series.behaviour == Behaviour.RUNS_AWAY for each in findings for series in each.signals
        ):
            return f"There is no transition: the peak {places} keeps moving as the size grows."
        return f"There is no transition, only a crossover {places}: it does not sharpen with size."
    if result.verdict == Outcome.NONE:
        span = _between(result, *result.evidence.sizes[-1].simulated[[0, -1]])
        return f"There is no sign of a transition {span}: {reason}."
    if findings:
        return f"There is a signal {places}, but the data cannot tell whether it is a transition."
    return f"The data cannot tell whether there is a transition: {reason}."


def part_headlines(result: Result) -> list[str]:
    return _by_part({label: [headline(part)] for label, part in result.parts.items()})


def main_findings(result: Result) -> list[Finding]:
    """Those that the verdict rests on."""
    return [finding for finding in all_findings(result) if finding.kind == result.verdict]


def all_findings(result: Result) -> Sequence[Finding]:
    return result.evidence.findings if result.evidence else ()


def explanation(result: Result) -> list[str]:
    """Why the verdict is what it is, with a paragraph for each place where something happens."""
    if result.evidence and result.verdict == Outcome.NONE:
        largest = result.evidence.sizes[-1]
        where = f", at {sized(result, largest.size)}" if largest.size else ""
        return [
            f"None of these has a significant peak inside the scan{where}: "
            f"{listed(list(map(signal_name, largest.of(*PEAKED))))}. "
            "A transition outside the scan is not ruled out."
        ]
    findings = sorted(all_findings(result), key=lambda finding: finding.kind != result.verdict)
    return [
        (f"{_capital(_place(result, finding))}, {text}" if len(findings) > 1 else _capital(text))
        for finding in findings
        for text in [" ".join(_reasons(result, finding))]
    ]


def evidence_table(result: Result, findings: Sequence[Finding]) -> Table:
    """A row for each peak and each Binder crossing."""
    signals = [series for finding in findings for series in finding.signals]
    sizes = {series.sizes[-1] for series in signals}
    largest = max(sizes, key=lambda size: size or 0, default=None)

    def position(series: ScalingSeries) -> str:
        other = f" at {sized(result, series.sizes[-1])}" if series.sizes[-1] != largest else ""
        return f"{series.position}{other}"

    columns = [
        "signal",
        result.coupling + (f" at {sized(result, largest)}" if largest else ""),
        "with size",
        WIDTH_EXPONENT,
        "extrapolated",
    ]
    rows = [
        [
            signal_name(series.signal),
            position(series),
            _BEHAVIOURS[series.behaviour],
            str(series.effective_exponent or ""),
            str(series.extrapolation.coupling) if series.extrapolation else "",
        ]
        for series in signals
    ]
    return Table(columns, rows).without()


def next_steps(result: Result) -> list[str]:
    if result.evidence:
        return advice(result)
    steps = _by_part({label: next_steps(part) for label, part in result.parts.items()})
    return [*plane_hint(result), *steps]


def plane_hint(result: Result) -> list[str]:
    """Where a second coupling has split the scan into enough lines for a phase diagram."""
    for name in result.scan.physics.couplings:
        if len({part.parameters.get(name) for part in result.parts.values()}) >= _LINES_OF_A_PLANE:
            both = f"{name},{result.coupling}"
            return [f"To join these lines into a phase diagram, analyse with --coupling {both}."]
    return []


def reweighting_notes(result: Result) -> list[str]:
    """A sentence for each outcome, with the sizes that share it."""
    outcomes: dict[str, list[str]] = {}
    for size in result.sizes:
        check = size.reweighting
        gaps = listed([_between(result, *gap) for gap in check.gaps])
        text = (
            f"Nothing is reweighted: {in_words(check.obstacle, result)}."
            if check.obstacle
            else "The action fits the data, and curves are reweighted from point to point"
            + (f", except {gaps}, where the histograms do not join up." if gaps else ".")
        )
        outcomes.setdefault(text, []).append(size_label(result, size))
    if len(outcomes) == 1:
        return list(outcomes)
    return [f"{', '.join(sizes)}: {text}" for text, sizes in outcomes.items()]


def _by_part(sentences: Mapping[str, Sequence[str]]) -> list[str]:
    """Each sentence once, after the parts that share it."""
    labels: dict[str, list[str]] = {}
    for label, texts in sentences.items():
        for text in texts:
            labels.setdefault(text, []).append(label)
    return [f"{_part_names(each)}: {text}" for text, each in labels.items()]


def _part_names(labels: Sequence[str]) -> str:
    """`q = 2, 3 and 4`, where one parameter tells them apart."""
    if any(label.count(" = ") != 1 for label in labels):
        return listed(labels)
    return listed([labels[0], *(label.partition(" = ")[2] for label in labels[1:])])


def _parts_headline(result: Result) -> str:
    labels: dict[Outcome, list[str]] = {}
    for label, part in result.parts.items():
        labels.setdefault(part.verdict, []).append(label)
    kinds = [
        f"{_KINDS[kind]} " + ("in each" if len(labels) == 1 else f"for {_part_names(each)}")
        for kind, each in labels.items()
    ]
    return f"The scan splits into {len(result.parts)} parts, with {'; '.join(kinds)}."


def _candidate_headline(result: Result, findings: Sequence[Finding]) -> str:
    names = [
        _ORDERS[OrderKind.FIRST] if each.order.kind == OrderKind.FIRST else "transition"
        for each in findings
    ]
    places = [_place(result, each) for each in findings]
    kinds = listed([f"a {name} {place}" for name, place in zip(names, places, strict=True)])
    if not all(finding.interval for finding in findings):
        return f"There may be {kinds}, but one size cannot tell a transition from a crossover."
    if any(finding.order.kind == OrderKind.FIRST for finding in findings):
        return f"There may be {kinds}, where the runs show hysteresis."
    if any(finding.is_loop for finding in findings):
        return f"There may be {kinds}, where chains from two starts have not converged."
    if any(each.jump for each in findings):
        jumps = [_between(result, *span) for f in findings if (span := f.jump or f.interval)]
        return (
            f"There may be a transition {listed(jumps)}, where the samples jump; "
            "but it lies there only if the chains are in equilibrium."
        )
    return f"There may be {kinds}, where the samples jump from one point to the next."


def _reasons(result: Result, finding: Finding) -> Iterator[str]:
    if finding.jump and finding.interval and finding.jump != finding.interval:
        yield "a chain can stay in a metastable phase, so these runs only place the transition"
        yield f"{_between(result, *finding.interval)}."
    elif finding.interval:
        yield "the samples differ sharply on the two sides, and no settled run lies between."
    elif finding.kind == Outcome.CANDIDATE:
        yield "the fluctuations peak inside the scan, at a pseudo-critical point of this size."
        yield "At a transition the peak would sharpen, and shift, as the size grows."
    elif finding.kind == Outcome.CROSSOVER:
        yield "the fluctuations peak inside the scan, but the peak does not become sharp"
        yield f"at a fixed {result.coupling} as the size grows, as it would at a transition."
    elif finding.kind == Outcome.INCONCLUSIVE:
        yield "a transition would sharpen as the size grows, and a crossover would not."
        yield "These sizes and errors do not separate the two."
    else:
        sharp = [series for series in finding.signals if series.extrapolation]
        sizes = sorted({size for series in sharp for size in series.sizes if size})
        count, total = len(sharp), len(finding.signals)
        some = "all" if count == total else f"{count} of the"
        share = "the signal" if total == 1 else f"{some} {total} signals"
        yield f"from {sized(result, sizes[0])} to {sizes[-1]:.10g}, {share} below"
        yield f"{'sharpens' if count == 1 else 'sharpen'}, and the"
        yield f"positions converge as {size_name(result)}^-y with y = {finding.exponent}."
    if finding.kind == Outcome.TRANSITION or finding.interval:
        order = finding.order
        kind = {OrderKind.FIRST: "It is first order", OrderKind.CONTINUOUS: "It is continuous"}
        yield f"{kind.get(order.kind, 'The order is undecided')}: {in_words(order.reason, result)}."


def _place(result: Result, finding: Finding) -> str:
    if finding.interval:
        return _between(result, *finding.interval)
    word = "at" if finding.kind == Outcome.TRANSITION else "near"
    return f"{word} {result.coupling} = {finding.position}"


def _between(result: Result, low: float, high: float) -> str:
    return f"between {result.coupling} = {low:.6g} and {high:.6g}"


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
