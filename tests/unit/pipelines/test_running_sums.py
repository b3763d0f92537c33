"""What the run state adds up as it reads a log equals what the whole data gives."""

from itertools import product

from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.evaluation_stats import EvaluationStats
from evofleet.pipelines.state.log_entries import Scored
from evofleet.pipelines.stats.paired import compare
from evofleet.pipelines.stats.score_range import ScoreRange
from tests.unit.builders import entry

OUTCOMES = [
    Outcome(score=0),
    Outcome(score=-2.5),
    Outcome(score=1, credit=0),
    Outcome(score=0, credit=0.25),
    Outcome(fault="scorer"),
    Outcome(fault="scorer", credit=0.5),
    Outcome(fault="provider"),
]


def test_a_childs_lead_is_the_paired_comparison_whichever_is_scored_first():
    for own, theirs, order in product(OUTCOMES[:4], OUTCOMES, (1, -1)):
        if theirs.score is None and order == 1:
            continue  # a failure that comes second pairs nothing
        parent = CandidateState(entry("parent"), None, {0})
        parent.children.append(child := CandidateState(entry("child"), parent, {0}))
        for candidate, outcome in [(child, own), (parent, theirs)][::order]:
            candidate.add("val:0", outcome)
        pair = compare(child.outcomes, parent.outcomes, ["val:0"], failure_score=None)
        assert (child.lead, child.lead_squares) == (pair.total, pair.total**2)
        assert child.paired == pair.count


def test_a_score_that_test_had_first_still_widens_the_ranges_of_train_and_val():
    stats = EvaluationStats()
    for row, score in [("test:0", 9), ("val:0", 3), ("test:1", -4), ("train:0", 5), ("val:1", 4)]:
        stats.add(Scored(candidate="a", row=row, outcome=Outcome(score=score)))
    assert (stats.observed, stats.score_range) == (ScoreRange(3, 5), ScoreRange(0, 5))
    assert stats.extremes == (-4, 9)
