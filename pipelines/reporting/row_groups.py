"""Which rows one candidate fixed, broke or still fails, against another."""

from collections.abc import Iterable

from evofleet.pipelines.data.examples import Split, first_rows
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.run_state import RunState


def shared_rows(before: CandidateState, after: CandidateState, split: Split) -> list[str]:
    """Return a split's rows that both got a reply for. On val and test, scores use the same."""
    rows: Iterable[str] = first_rows(split, min(before.prefix[split], after.prefix[split]))
    if split == "train":
        rows = (row for row in after.train_rows if row in before.outcomes)
    return answered(rows, before, after)


def deciding_split(before: CandidateState, after: CandidateState) -> Split:
    """Return the split that compares the two best, as a run's gain is on it."""
    splits: tuple[Split, ...] = ("test", "val")
    return next((split for split in splits if shared_rows(before, after, split)), "train")


def grouped(
    state: RunState, before: CandidateState, after: CandidateState, rows: Iterable[str]
) -> dict[str, list[str]]:
    """Return the fixed, broken and failing rows, the largest change or lowest score first.

    A failing row is short of the highest score and not broken, so it may be among the fixed too.
    """
    scores = state.score_range
    now = {row: scores.value(after.outcomes[row]) for row in rows}
    rise = {row: now[row] - scores.value(before.outcomes[row]) for row in now}
    return {
        "fixed": sorted((row for row in now if rise[row] > 0), key=lambda row: -rise[row]),
        "broken": sorted((row for row in now if rise[row] < 0), key=rise.__getitem__),
        "failing": sorted(
            (row for row in now if rise[row] >= 0 and now[row] < scores.high), key=now.__getitem__
        ),
    }
