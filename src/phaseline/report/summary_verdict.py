"""The verdict and its evidence as the plain data of result.json."""

from __future__ import annotations

from typing import Any

from phaseline.report.text.notes import advice, in_words, signal_name
from phaseline.result import Result
from phaseline.result.verdict import Finding, Outcome, ScalingSeries
from phaseline.stats.estimate import Estimate


def summarise_verdict(result: Result) -> dict[str, Any]:
    evidence, transitions = result.evidence, result.transitions
    findings = evidence.findings if evidence else ()
    return {
        "verdict": result.verdict,
        "transitions": [_finding(each, result) for each in transitions],
        "reason": in_words(evidence.reason, result)
        if evidence
        else "each part has a verdict of its own",
        "advice": advice(result) if evidence else [],
        "other_findings": [
            _finding(each, result)
            for each in findings
            if not any(each is one for one in transitions)
        ],
    }


def plain_estimate(estimate: Estimate | None) -> dict[str, float] | None:
    return {"value": estimate.value, "error": estimate.error} if estimate else None


def _finding(finding: Finding, result: Result) -> dict[str, Any]:
    return {
        "value": finding.position.value,
        "error": finding.position.error,
        "infinite_volume": finding.kind == Outcome.TRANSITION,
        "order": finding.order.kind,
        "interval": finding.interval,
        "jump": finding.jump,
        "kind": finding.kind,
        "order_reason": in_words(finding.order.reason, result),
        "shift_exponent": plain_estimate(finding.exponent),
        "tracks": [_track(series) for series in finding.signals],
    }


def _track(series: ScalingSeries) -> dict[str, Any]:
    fit = series.extrapolation
    return {
        "signal": signal_name(series.signal),
        "behaviour": series.behaviour,
        "width_exponent": plain_estimate(series.effective_exponent),
        "marks": [
            {
                "size": size,
                "values": pseudocritical.values.tolist(),
                "errors": [
                    error if known else None
                    for error, known in zip(
                        pseudocritical.errors, pseudocritical.known, strict=True
                    )
                ],
            }
            for size, pseudocritical in zip(series.sizes, series.pseudocritical, strict=True)
        ],
        "extrapolation": fit
        and {
            "value": fit.coupling.value,
            "error": fit.coupling.error,
            "shift_exponent": plain_estimate(fit.exponent),
            "amplitudes": fit.amplitudes.tolist(),
        },
    }
