from collections import Counter

import pytest

from evofleet.pipelines.data.outcomes import Outcome
from tests.unit.builders import on_both_gates, spec
from tests.unit.runs import Run


class Outage(Run):
    """The seed scores 0.80 and each child 0.93. The first tries of 15 rows of a split fail."""

    def __init__(self, gate, failures, split="val", hits_seed=False, refused=False, **limits):
        self.failures, self.split, self.hits_seed = failures, split, hits_seed
        self.fault, self.tries = Outcome(fault="provider", error="503", refused=refused), Counter()
        super().__init__(spec(val=100, test=40, limits=limits or {"max_rounds": 1}, gate=gate), 0)

    def outcome(self, candidate, row):
        self.tries[candidate, row] += 1
        is_seed = self.state.population.by_id[candidate].is_seed
        split, _, place = row.partition(":")
        is_hit = split == self.split and 20 <= int(place) < 35 and is_seed == self.hits_seed
        if is_hit and self.tries[candidate, row] <= self.failures:
            return self.fault
        return Outcome(score=0.80 if is_seed else 0.93)


@on_both_gates
@pytest.mark.parametrize("failures", [1, 2])
@pytest.mark.parametrize("hits_seed", [False, True])
@pytest.mark.parametrize("split", ["val", "test"])
def test_rows_that_met_an_outage_get_their_scores(split, hits_seed, failures, gate):
    result = Outage(gate, failures, split, hits_seed).result
    assert [(each.val.n, each.test.n) for each in (result.seed, result.best)] == [(100, 40)] * 2
    assert result.gain.mean == pytest.approx(0.13)


@on_both_gates
def test_an_outage_that_lasts_is_no_score_for_the_best_the_target_or_an_estimate(gate):
    run = Outage(gate, 99, target=0.9, max_rounds=3)
    best, score = run.state.best, run.result.best.val
    assert (run.result.stop_reason, score.n, score.missing) == ("target", 85, 15)
    assert score.score == pytest.approx(0.93)
    assert best.mean(run.state.score_range, 0) == pytest.approx(0.93)
    assert run.tries[best.id, "val:20"] == max(run.tries.values()) == 3


@on_both_gates
def test_the_target_is_checked_after_the_retries(gate):
    class HardRowsFail(Outage):
        def outcome(self, candidate, row):
            outcome = super().outcome(candidate, row)
            return Outcome(score=0.5) if self.tries[candidate, row] == 3 else outcome

    run = HardRowsFail(gate, 2, target=0.9, max_rounds=1)
    assert (run.result.stop_reason, run.result.best.val.n) == ("max_rounds", 100)


@on_both_gates
def test_a_rejected_request_is_not_sent_again(gate):
    assert max(Outage(gate, 1, refused=True).tries.values()) == 1
