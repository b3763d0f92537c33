"""This module builds the gain of one candidate over another, with an interval that holds."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from evofleet.pipelines.reporting.schemas.result import Gain
from evofleet.pipelines.reporting.scorecards import failure_score, noise_of, val_rows
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats import intervals, power
from evofleet.pipelines.stats.intervals import PLAIN, Tails
from evofleet.pipelines.stats.paired import compare
from evofleet.pipelines.stats.score_range import ROUNDING


class Correction(NamedTuple):
    """A Correction widens an interval for the `comparisons` that were made on its rows."""

    comparisons: int = 1
    tails: Tails = PLAIN


def gain_of(
    state: RunState, seed: CandidateState, best: CandidateState, test: Sequence[str]
) -> Gain:
    """Return the best candidate's gain over the seed: on test if it has scores, or else on val."""
    if on_test := answered(test, seed, best):
        return gain_on(state, seed, best, on_test, "test", for_looks(children_tested(state)))
    rows = answered(val_rows(best), seed, best)
    return gain_on(state, seed, best, rows, "val", for_selection(state, best))


def children_tested(state: RunState) -> int:
    """Count the children that were scored on test. Only a run that was reopened has several."""
    return sum(not c.is_seed and c.prefix["test"] > 0 for c in state.population.by_id.values())


def for_looks(looks: int) -> Correction:
    """Return Bonferroni's correction for this many looks at test."""
    looks = max(1, looks)
    return Correction(looks, Tails(PLAIN.low / looks, PLAIN.high / looks))


def for_selection(state: RunState, best: CandidateState) -> Correction:
    first_val = state.archive.rows[0]
    rivals = sum(not m.is_seed and first_val in m.outcomes for m in state.population.by_id.values())
    comparisons = max(1, rivals * len(state.population.seeds))
    if best.prefix["val"] < state.spec.sizes.val:
        comparisons *= state.spec.sizes.val  # speed_bias could have stopped it after any row
    return for_looks(comparisons)


def gain_on(
    state: RunState,
    seed: CandidateState,
    best: CandidateState,
    rows: Sequence[str],
    on: Literal["val", "test"],
    correction: Correction,
) -> Gain:
    """Return the gain of `best` over `seed` on `rows`, with a corrected 95% interval."""
    pair = compare(
        best.outcomes, seed.outcomes, rows, failure_score=failure_score(state, seed, best)
    )
    mean, (comparisons, tails) = pair.mean, correction
    if best is seed or state.is_deterministic:
        low, high, error, comparisons = (
            mean,
            mean,
            0.0,
            1 if state.is_deterministic else comparisons,
        )
    elif state.spec.one_problem and pair.count > 1:
        noise = noise_of({best: pair.own, seed: pair.rival})
        low, high = intervals.repeats_interval(pair.differences, noise, tails)
        error = intervals.repeats_error(pair.differences, noise)
    else:
        low, high = intervals.gain_interval(pair, tails)
        _, error = intervals.gain_estimate(pair)
    needed = None
    if low <= 0 < high:
        # Without a lead, the question that is left is the largest gain that the interval allows.
        size = mean if mean > ROUNDING * (high - low) else high
        needed = power.rows_needed(size, error, intervals.effective_rows(pair.sizes))
    return Gain(
        mean=mean,
        low=low,
        high=high,
        shown=low > 0,
        on=on,
        n=pair.count,
        comparisons=comparisons,
        copies=pair.copies,
        rows_needed=needed,
    )
