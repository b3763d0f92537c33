from hypothesis import given
from hypothesis import strategies as st

from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.stats.paired import compare
from tests.unit.builders import outcomes

SCORES = st.lists(st.sampled_from([0, 0.5, 1, None, "503", ...]), min_size=6, max_size=6)


def compared(own, rival, failure_score=0):
    rows = first_rows("val", len(own))
    return compare(outcomes(own), outcomes(rival), rows, failure_score=failure_score)


def test_it_pairs_scores_row_by_row():
    pair = compared([1, 0, 1, 0.5], [0, 1, 0, 0.5])
    assert (pair.count, pair.mean, pair.wins, pair.losses) == (
        4,
        0.25,
        ["val:0", "val:2"],
        ["val:1"],
    )


def test_a_providers_failure_counts_for_neither_side_and_an_open_row_is_pending():
    pair = compared(["503", 1, ..., 1], [1, "503", 1, 0])
    assert (pair.rows, pair.pending) == (["val:3"], 1)


def test_a_scorers_failure_counts_as_the_given_score_or_not_at_all():
    assert compared([None, 1], [1, 1], failure_score=-3).differences == [-4, 0]
    assert compared([None, 1], [1, 1], failure_score=None).rows == ["val:1"]


@given(SCORES, SCORES)
def test_swapping_the_sides_turns_wins_into_losses(own, rival):
    there, back = compared(own, rival), compared(rival, own)
    assert (there.wins, there.total, there.pending) == (back.losses, -back.total, back.pending)


def test_copies_are_one_entry_and_the_mean_is_that_of_all_rows():
    own, rival = outcomes([1, 1, 1, 0]), outcomes([0, 0, 0, 1])
    for row in ("val:1", "val:2"):
        own[row] = own[row].model_copy(update={"copy_of": "val:0"})
    pair = compare(own, rival, ["val:2", "val:3", "val:0", "val:1"], failure_score=0)
    assert (pair.count, pair.copies, pair.mean) == (2, 2, 0.5)
    assert (pair.wins, pair.losses) == (["val:2"], ["val:3"])
