import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet.pipelines.figures import estimate, exact, mean


@pytest.mark.parametrize("text", ["-1032", "1239567", "0.0003", "2.635983", "0", "1", "0.5"])
def test_a_measured_number_is_written_as_it_was_given(text):
    assert exact(float(text)) == text


@pytest.mark.parametrize(
    ("figures", "texts"),
    [
        ((0.85, 0.768, 0.907), ("0.850", "0.77", "0.91")),
        ((0.0003, 0.00025, 0.00035), ("0.000300", "0.00025", "0.00035")),
        ((-1032, -1100, -964), ("-1032", "-1100", "-964")),
        ((0.04, 0.003, 0.08), ("0.040", "0.003", "0.08")),
        ((1e-17, -0.1, 0.1), ("0.000", "-0.10", "0.10")),
    ],
)
def test_an_interval_has_the_digits_that_it_needs(figures, texts):
    assert estimate(*figures) == texts


@given(st.floats(-1e9, 1e9), st.floats(1e-6, 1e6))
def test_an_intervals_ends_stay_apart_and_near_their_values(value, reach):
    _, low, high = map(float, estimate(value, value - reach, value + reach))
    assert low < high
    assert (low, high) == pytest.approx((value - reach, value + reach), abs=reach / 2)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_mean_of_any_size_is_short_and_close(value):
    assert len(mean(value)) < 24
    assert float(mean(value)) == pytest.approx(value, rel=0.05)
