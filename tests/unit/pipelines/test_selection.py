"""The gain on val, after a search that takes all the luck that it can find.

It scores every child on all of val, and makes the best so far the next parent.
"""

from random import Random
from statistics import NormalDist

import pytest

from benchmarks.coverage import Case
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.stats.intervals import PLAIN, z_of
from evofleet.pipelines.stats.selection import selection_tails
from tests.unit.pipelines.logs import SEED, Log

CASES = {
    "independent": (Case(), 20),
    "inherited": (Case(inherited=0.7), 20),
    "graded": (Case(graded=True), 20),
    "graded and inherited": (Case(graded=True, inherited=0.9), 20),
    "repeated": (Case(inherited=0.7, copies=5, val=100), 20),
    "outlier": (Case(graded=True, inherited=0.7, outliers=0.005), 20),
    "single problem": (Case(graded=True, samples=5, val=5), 20),
    "single problem, pass or fail": (Case(samples=10, val=10), 20),
    "long": (Case(inherited=0.8), 80),
}


def searched(case, children, step, seed, width=4):
    """Return the gain that is reported, and the true one."""
    rng, inputs = Random(seed), case.val // case.copies

    def candidate(skill, luck):
        threshold = NormalDist().inv_cdf(skill)
        scores = [skill + 0.2 * each if case.graded else float(each < threshold) for each in luck]
        return skill, luck, [-100 if rng.random() < case.outliers else s for s in scores]

    def child(skill, luck, _):
        luck = [each if rng.random() < case.inherited else rng.gauss() for each in luck]
        return candidate(min(0.99, max(0.01, skill + rng.gauss(0, step))), luck)

    def rows(scores):
        copies = [Outcome(score=s, copy_of=f"val:{n}") for n, s in enumerate(scores)]
        return scores + copies * (case.copies - 1)

    best = candidate(0.6, [rng.gauss() for _ in range(inputs)])
    run, parent = Log(rows(best[2]), one_problem=bool(case.samples)), SEED
    for _ in range(children // width):
        winner = max([best, *(child(*best) for _ in range(width))], key=lambda each: sum(each[2]))
        for _ in range(width - (winner is not best)):
            run.child(best[2][:1], parent)  # of one that lost, only its being there matters
        if winner is not best:
            best, parent = winner, run.child(rows(winner[2]), parent)
    return run.gain, best[0] - 0.6


@pytest.mark.parametrize("name", CASES)
def test_a_search_among_equals_rarely_shows_a_gain(name):
    gains = [searched(*CASES[name], 0, seed)[0] for seed in range(100)]
    assert sum(gain.shown for gain in gains) <= 5
    assert sum(gain.low <= 0 <= gain.high for gain in gains) >= 94


def test_true_gains_are_held_and_mostly_shown():
    runs = [searched(Case(inherited=0.7, val=200), 20, 0.05, seed) for seed in range(50)]
    assert sum(gain.low <= truth <= gain.high for gain, truth in runs) >= 47
    assert sum(gain.shown for gain, _ in runs) >= 35


def test_one_step_gives_the_known_tests():
    assert selection_tails(1) == pytest.approx(PLAIN)
    sidak = selection_tails(40, inheritance=1).low
    assert 1 - (1 - sidak) ** 40 == pytest.approx(0.05 - 0.025 / 40)
    # Dunnett's one-sided value for 9 rivals at 5% is 2.42, and this rule spends 4.7%.
    assert z_of(selection_tails(9).low) == pytest.approx(2.44, abs=0.03)
