import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phaseline.action import parse
from phaseline.errors import PhaselineError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("N4/N41 - 1", 0.5),
        ("-2**2", -4),
        ("2**3**2", 512),
        ("2**-1", 0.5),
        ("8 - 3 - 2", 3),
        ("8/4/2", 1),
        ("N41(2) * lambda", -21),
        ("max(abs(lambda), 1e0) + sqrt(4)", 5),
    ],
)
def test_expressions_have_their_arithmetic_value(text, expected):
    assert parse(text).evaluate({"N4": 6, "N41": 4, "N41(2)": 7, "lambda": -3}) == expected


def test_an_expression_acts_on_each_sample_and_lists_its_names():
    expression = parse("E/L**2 + E")
    assert expression.names == ["E", "L"]
    assert expression.evaluate({"E": np.array([4, 8]), "L": 2}).tolist() == [5, 10]


@pytest.mark.parametrize(
    "text",
    ["", "a +", "a b", "a.b", "open('f')", "a[0]", "a^2", "min(a)", "(" * 99 + "a" + ")" * 99],
)
def test_anything_but_arithmetic_is_refused(text):
    with pytest.raises(PhaselineError, match="in the expression"):
        parse(text)


def test_a_missing_name_is_named():
    with pytest.raises(PhaselineError, match="'b' is no numeric observable"):
        parse("a + b").evaluate({"a": 1})


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("ab1.e+-*/(), ", max_size=12))
def test_what_parses_can_be_evaluated(text):
    try:
        expression = parse(text)
    except PhaselineError as error:
        assert repr(text) in str(error)
    else:
        assert expression.evaluate(dict.fromkeys(expression.names, 2.0)).shape == ()
