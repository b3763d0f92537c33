from random import Random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet.pipelines.stats.distributions import student_quantile
from evofleet.pipelines.stats.intervals import Tails, gain_interval, mean_interval
from evofleet.pipelines.stats.paired import Comparison
from evofleet.pipelines.stats.power import smallest_gain

UNIT = (0, 1)


def draws(rng, chance, rows):
    return [float(rng.random() < chance) for _ in range(rows)]


def paired(before, after):
    return Comparison([""] * len(before), after, before, 0, [1] * len(before))


@pytest.mark.parametrize(
    ("chance", "freedom", "t"),
    [
        (0.975, 1, 12.706),
        (0.975, 2, 4.303),
        (0.975, 5, 2.571),
        (0.999, 10, 4.144),
        (0.95, 120, 1.658),
    ],
)
def test_students_quantiles_match_the_table(chance, freedom, t):
    assert student_quantile(chance, freedom) == pytest.approx(t, abs=1e-3)


@pytest.mark.parametrize(("rows", "losses"), [(20, 0), (200, 0), (200, 10)])
def test_the_smallest_gain_is_shown_and_one_win_less_is_not(rows, losses):
    def shown(wins):
        before = [0] * (rows - losses) + [1] * losses
        return gain_interval(paired(before, [1] * wins + [0] * (rows - wins)))[0] > 0

    wins = round(smallest_gain(rows, losses / rows, Tails()) * rows) + losses
    assert (shown(wins - 1), shown(wins)) == (False, True)


def test_three_rows_can_show_no_gain():
    assert smallest_gain(3, 0, Tails()) is None


def test_wilsons_interval_matches_the_textbook():
    assert mean_interval([1] * 83 + [0] * 17, UNIT) == pytest.approx((0.7445, 0.8911), abs=1e-4)


@pytest.mark.parametrize(
    ("rows", "before", "after"), [(20, 0.5, 0.5), (40, 0.9, 1), (100, 0.3, 0.8)]
)
def test_the_gain_interval_holds_the_truth(rows, before, after):
    rng = Random(0)
    intervals = [
        gain_interval(paired(draws(rng, before, rows), draws(rng, after, rows))) for _ in range(400)
    ]
    assert sum(low <= after - before <= high for low, high in intervals) >= 0.92 * 400


def test_the_best_of_many_equals_rarely_shows_a_gain():
    rng = Random(0)

    def shown():
        best = max((draws(rng, 0.5, 50) for _ in range(20)), key=sum)
        return gain_interval(paired(draws(rng, 0.5, 50), best), Tails(0.025 / 20))[0] > 0

    assert sum(shown() for _ in range(200)) <= 10


@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=30))
def test_an_interval_holds_its_own_mean(scores):
    low, high = mean_interval(scores, UNIT)
    assert low <= fmean(scores) <= high


@pytest.mark.parametrize("rows", [1, 12, 20, 100])
def test_the_interval_holds_a_mean_whose_bad_scores_are_rare(rows):
    rng = Random(0)
    samples = [[0.1 + 0.8 * draw for draw in draws(rng, 0.9, rows)] for _ in range(400)]
    intervals = [mean_interval(sample, (0.1, 0.9)) for sample in samples]
    assert sum(low <= 0.82 <= high for low, high in intervals) >= 0.89 * 400
    assert max(high for _, high in intervals) <= 0.9 + 1e-9
