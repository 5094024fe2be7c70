import pytest

from phaseline.stats.estimate import Estimate


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (4.7741, 0.0101, "4.774(10)"),
        (4.7741, 0.00997, "4.774(10)"),
        (-0.11475, 0.00075, "-0.11475(75)"),
        (-0.0001, 0.2, "0.00(20)"),
        (12.34, 1.23, "12.3(1.2)"),
        (12345.0, 123.0, "12340(120)"),
        (0.5, 0.0, "0.5(0)"),
    ],
)
def test_the_error_is_printed_in_the_last_digits(value, error, text):
    assert str(Estimate(value, error)) == text
