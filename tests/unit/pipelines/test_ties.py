"""Among candidates that val cannot tell apart, the one that is cheaper to serve is the best."""

import pytest

from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.archive import Archive
from evofleet.pipelines.state.candidate_state import CandidateState
from tests.unit.builders import entry


def best_of(target=None, **candidates):
    """Each candidate is the range of the 200 rows that it gets right, and its tokens a row."""
    archive = Archive()
    archive.rows, archive.prefers_cheaper, archive.target = first_rows("val", 200), True, target
    for text, (right, tokens) in candidates.items():
        parent = archive.candidates[0] if archive.candidates else None
        candidate = CandidateState(entry(text), parent, {0})
        for place, row in enumerate(archive.rows):
            candidate.add(row, Outcome(score=place in right, objectives={"tokens": tokens}))
        archive.add(candidate)
    return archive.best.content.text


SEED, LONG = (range(100), 100), (range(150), 1000)


@pytest.mark.parametrize(
    ("short", "best"),
    [
        ((range(15, 164), 200), "short"),  # one row behind, and 29 differ
        ((range(15, 164), 950), "long"),  # no real saving
        ((range(15, 155), 200), "long"),  # ten rows behind
        ((range(149), 200), "long"),  # behind on the only row that differs
    ],
)
def test_a_saving_excuses_only_a_difference_well_within_the_noise(short, best):
    assert best_of(seed=SEED, long=LONG, short=short) == best


def test_a_saving_never_costs_the_target_or_the_seeds_score():
    short = (range(15, 164), 200)
    assert best_of(target=0.75, seed=SEED, long=LONG, short=short) == "long"
    assert best_of(seed=LONG, short=short) == "seed"
