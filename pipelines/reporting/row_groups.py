"""Which rows one candidate fixed, broke or still fails, against another."""

from collections.abc import Iterable

from evofleet.pipelines.data.examples import Split, first_rows
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.score_range import ScoreRange


def sent_to_both(before: CandidateState, after: CandidateState, split: Split) -> tuple[str, ...]:
    """Return the unbroken prefix of a split that both finished: slow rows are often hard ones."""
    return first_rows(split, min(before.prefix[split], after.prefix[split]))


def shared_rows(before: CandidateState, after: CandidateState, split: Split) -> list[str]:
    """Return a split's rows that both got a reply for. On val and test, scores use the same."""
    rows: Iterable[str] = sent_to_both(before, after, split)
    if split == "train":
        rows = (row for row in after.train_rows if row in before.outcomes)
    return answered(rows, before, after)


def deciding_split(before: CandidateState, after: CandidateState) -> Split:
    """Return the split that compares the two best, as a run's gain is on it."""
    splits: tuple[Split, ...] = ("test", "val")
    return next((split for split in splits if shared_rows(before, after, split)), "train")


def must_pass_rows(state: RunState, before: CandidateState, after: CandidateState) -> list[str]:
    """Return the must-pass rows that both got a reply for. They are scored out of turn."""
    scored = (
        row for row in state.spec.must_pass if row in before.outcomes and row in after.outcomes
    )
    return answered(scored, before, after)


def grouped(
    state: RunState, before: CandidateState, after: CandidateState, rows: Iterable[str]
) -> dict[str, list[str]]:
    """Return the fixed, broken and failing rows, the largest change or lowest score first.

    A failing row is short of the highest score and not broken, so it may be among the fixed too.
    They go by the metric's own score, as under a weight on tokens any longer prompt breaks rows.
    """
    pairs = {row: (before.outcomes[row], after.outcomes[row]) for row in rows}
    scores, outcomes = state.score_range, [each for pair in pairs.values() for each in pair]
    if any(each.own_score != each.score for each in outcomes):
        known = [each.own_score for each in outcomes if each.own_score is not None]
        scores = ScoreRange(min(0, *known), max(1, *known))

    def value(outcome: Outcome) -> float:
        return scores.low if outcome.own_score is None else outcome.own_score

    now = {row: value(own) for row, (_, own) in pairs.items()}
    rise = {row: now[row] - value(old) for row, (old, _) in pairs.items()}
    return {
        "fixed": sorted((row for row in now if rise[row] > 0), key=lambda row: -rise[row]),
        "broken": sorted((row for row in now if rise[row] < 0), key=rise.__getitem__),
        "failing": sorted(
            (row for row in now if rise[row] >= 0 and now[row] < scores.high), key=now.__getitem__
        ),
    }
