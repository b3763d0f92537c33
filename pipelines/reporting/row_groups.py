"""Which rows one candidate fixed, broke or still fails, against another."""

from collections.abc import Iterable

from evofleet.pipelines.config.spec import SCORE
from evofleet.pipelines.data.examples import Split, first_rows
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.score_range import ScoreRange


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


def must_pass_rows(state: RunState, before: CandidateState, after: CandidateState) -> list[str]:
    """Return the must-pass rows that both got a reply for. They are scored out of turn."""
    scored = (
        row for row in state.spec.must_pass if row in before.outcomes and row in after.outcomes
    )
    return answered(scored, before, after)


def row_score(outcome: Outcome) -> float | None:
    """Return the metric's own score. Under a weight on tokens, any longer prompt breaks rows."""
    return None if outcome.score is None else outcome.objectives.get(SCORE, outcome.score)


def grouped(
    state: RunState, before: CandidateState, after: CandidateState, rows: Iterable[str]
) -> dict[str, list[str]]:
    """Return the fixed, broken and failing rows, the largest change or lowest score first.

    A failing row is short of the highest score and not broken, so it may be among the fixed too.
    """
    pairs = {row: (before.outcomes[row], after.outcomes[row]) for row in rows}
    scores, outcomes = state.score_range, [each for pair in pairs.values() for each in pair]
    if any(row_score(each) != each.score for each in outcomes):
        known = [score for score in map(row_score, outcomes) if score is not None]
        scores = ScoreRange(min(0, *known), max(1, *known))

    def value(outcome: Outcome) -> float:
        return scores.low if (score := row_score(outcome)) is None else score

    now = {row: value(own) for row, (_, own) in pairs.items()}
    rise = {row: now[row] - value(old) for row, (old, _) in pairs.items()}
    return {
        "fixed": sorted((row for row in now if rise[row] > 0), key=lambda row: -rise[row]),
        "broken": sorted((row for row in now if rise[row] < 0), key=rise.__getitem__),
        "failing": sorted(
            (row for row in now if rise[row] >= 0 and now[row] < scores.high), key=now.__getitem__
        ),
    }
