from collections import Counter
from random import Random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.stats.set_metrics import cell_of, estimate, interval, named

NAMES = ["macro_f1", "balanced_accuracy", "precision=b", "recall=b", "f1=b"]
CONFUSION = {("a", "a"): 80, ("a", "b"): 6, ("a", ""): 4, ("b", "b"): 3, ("b", "a"): 1}
CONFUSION |= {("c", "c"): 2, ("c", "d"): 4}
TABLES = st.dictionaries(
    st.tuples(st.sampled_from("abc"), st.sampled_from(["a", "b", "c", ""])),
    st.integers(1, 50),
    min_size=1,
)


@pytest.mark.parametrize(
    ("name", "value"),
    # From scikit-learn, with labels=["a", "b", "c", "d"].
    list(zip(NAMES, [0.4743027440, 0.6574074074, 1 / 3, 0.75, 0.4615384615], strict=True)),
)
def test_the_figures_equal_scikit_learns(name, value):
    assert named(name).score(CONFUSION) == pytest.approx(value)


@pytest.mark.parametrize("name", ["f1", "precision", "macro_f1=a", "label", "module:f1"])
def test_other_names_are_no_set_metric(name):
    assert named(name) is None


@given(TABLES, st.sampled_from(NAMES))
def test_a_rows_influence_is_the_slope_of_the_metric(table, name):
    metric = named(name)
    for cell, influence in metric.influences(table).items():
        more = metric.score(table | {cell: table[cell] + 1e-6})
        assert (more - metric.score(table)) / 1e-6 == pytest.approx(influence, abs=1e-5)


@given(TABLES)
def test_the_mean_credit_is_the_balanced_accuracy(table):
    metric, cells = named("balanced_accuracy"), list(Counter(table).elements())
    shares = {label: n / len(cells) for label, n in Counter(y for y, _ in cells).items()}
    assert fmean(metric.credit(c, shares) for c in cells) == pytest.approx(metric.score(table))


def sample(rng, rows):
    """Return two classifiers' outcomes on the same rows, of which 5% are of the class b."""
    sides = [], []
    for label in rng.choices("ab", [95, 5], k=rows):
        luck, other = rng.random(), "ab"[label == "a"]
        for side, skill in zip(sides, (0.1, 0), strict=True):
            luck = luck if rng.random() < 0.7 else rng.random()
            is_right = luck < (0.92 if label == "a" else 0.6 + skill)
            side.append(Outcome(label=label, predicted=label if is_right else other))
    return sides


@pytest.mark.parametrize("name", NAMES)
def test_the_paired_interval_holds_the_true_gain_with_a_rare_class(name):
    metric, rng = named(name), Random(0)

    def gain(sides):
        own, rival = (metric.score(Counter(map(cell_of, side))) for side in sides)
        return own - rival

    truth, samples = gain(sample(rng, 10_000)), [sample(rng, 120) for _ in range(60)]
    bounds = [interval(gain(sides), *estimate(metric, sides), -1) for sides in samples]
    assert sum(low <= truth <= high for low, high in bounds) >= 56


def test_one_prediction_of_an_absent_class_shows_no_loss():
    rival = [Outcome(label=label, predicted=label) for label in "ab" * 18]
    own, metric = [Outcome(label="a", predicted="c"), *rival[1:]], named("macro_f1")
    loss = metric.score(Counter(map(cell_of, own))) - 1
    low, high = interval(loss, *estimate(metric, [own, rival]), -1)
    assert low <= loss < -0.3 < 0 < high


def test_copies_of_a_row_add_no_certainty():
    (rows, _), metric = sample(Random(1), 100), named("macro_f1")
    copies = [o.model_copy(update={"copy_of": f"val:{n}"}) for n, o in enumerate(rows)] * 5
    once, as_copies, as_new = (estimate(metric, [each])[1] for each in (rows, copies, rows * 5))
    assert as_copies > 0.9 * once > 1.5 * as_new
