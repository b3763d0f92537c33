import pytest

from evofleet.pipelines.state.progress import Point, Snapshot
from evofleet.pipelines.stats.score_range import ScoreRange
from evofleet.schedulers.limits.convergence import why_converged
from tests.unit.builders import on_both_gates, spec
from tests.unit.runs import Run


def history(bests, cells=None, lengths=None):
    cells, lengths = cells or [1] * len(bests), lengths or [100] * len(bests)
    return [
        Snapshot((Point(10, 0.1), Point(length, best)), 500 * (n + 1), seen)
        for n, (best, seen, length) in enumerate(zip(bests, cells, lengths, strict=True))
    ]


def stops_at(epochs, **options):
    for end in range(len(epochs)):
        if why := why_converged(epochs[: end + 1], epochs[end].best, spec(**options), ScoreRange()):
            return end, why
    return None


def test_steady_gains_keep_a_run_going():
    assert stops_at(history([0.2 + 0.02 * n for n in range(30)])) is None


def test_low_epochs_in_a_row_stop_a_run_whose_gains_are_negligible():
    frontier = [Point(n, n / 100) for n in range(1, 40)]
    epochs = [Snapshot((*frontier, Point(50, 0.8 + n * 1e-5)), 500 * n, 3) for n in range(1, 20)]
    end, why = stops_at([Snapshot((Point(1, 0.01),), 0, 1), *epochs])
    assert (end, why[:22]) == (8, "For 3 epochs in a row,")


@pytest.mark.parametrize(
    "movement", [{"cells": [2**n for n in range(12)]}, {"lengths": range(500, 380, -10)}]
)
def test_new_kinds_or_shorter_prompts_keep_it_going_only_until_its_patience_ends(movement):
    assert stops_at(history([0.5] * 12), patience=9)[0] == 6
    assert stops_at(history([0.5] * 12, **movement), patience=9) == (
        9,
        "The best score did not rise in 9 epochs.",
    )


def test_a_record_since_the_last_epoch_lifts_the_verdict():
    assert why_converged(history([0.5] * 9), 0.51, spec(), ScoreRange()) is None


def test_hypervolume_is_the_area_under_the_frontier():
    epoch = Snapshot((Point(10, 0.5), Point(50, 0.9)), 0, 0)
    assert epoch.hypervolume(0, 100) == pytest.approx(0.5 * 0.9 + 0.4 * 0.5)


@on_both_gates
def test_a_run_with_no_limit_stops_by_itself_and_says_why(gate):
    result = Run(spec(gate=gate), step=-0.1).result
    assert result.stop_reason == "converged"
    assert "epochs" in result.stop_detail
