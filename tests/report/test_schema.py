"""result.json against its published schema."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from jsonschema import Draft202012Validator, ValidationError

from known_answers import TRANSITIONS
from phaseline import analyze
from phaseline.report.schema import Summary, json_schema, summarise
from planes import grid, plane, three_phase_means
from replicated import with_parts
from synthetic import ring_scan, scan_of

PUBLISHED = json.loads((Path(__file__).parents[2] / "docs" / "result.schema.json").read_text())
RESULTS = {
    "transition": lambda: analyze(TRANSITIONS["Ising 8-16"].scan(0), detectors=[]),
    "detectors": lambda: analyze(ring_scan(), detectors=["logistic-regression", "k-means"]),
    "diagram": lambda: analyze(plane(three_phase_means, grid(9), samples=100), coupling="a,b"),
    "constant": lambda: analyze(scan_of(lambda g: {"x": [1.0] * 40}, [0, 1, 2], kind="a")),
}


def written(result):
    summary = summarise(result, {label: label for label in result.parts})
    return json.loads(json.dumps(summary, allow_nan=False))


def test_the_published_schema_is_current():
    Draft202012Validator.check_schema(PUBLISHED)
    remedy = "run: python -m phaseline.report.schema > docs/result.schema.json"
    assert json_schema() == PUBLISHED, remedy


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_and_its_parts_fit_the_schema(name):
    result = RESULTS[name]()
    for summary in map(written, [result, with_parts(result, 2)]):
        Draft202012Validator(PUBLISHED).validate(summary)
        read = Summary.model_validate(summary)
        assert json.loads(read.model_dump_json(exclude_unset=True)) == summary
    assert ("diagram" in summary["parts"][0]) == (name == "diagram")
    with pytest.raises(ValidationError, match="maybe"):
        Draft202012Validator(PUBLISHED).validate(summary | {"verdict": "maybe"})


@pytest.mark.parametrize(("r_hat", "expected"), [(1.25, 1.25), (np.inf, None), (None, None)])
def test_a_run_has_its_effective_samples_and_its_points_r_hat(r_hat, expected):
    result = analyze(ring_scan(points=3), detectors=[])
    (size,) = result.sizes
    size = replace(size, points=[replace(point, r_hat=r_hat) for point in size.points])
    run = written(replace(result, sizes=[size]))["sizes"][0]["runs"][0]
    assert run["r_hat"] == expected
    assert run["effective_samples"] == size.points[0].chains[0].convergence.effective_samples > 0
