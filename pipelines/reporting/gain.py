"""The gain of one candidate over another, with an interval that holds."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import Literal, NamedTuple

from evofleet.pipelines.data.examples import split_of
from evofleet.pipelines.reporting.schemas.result import Gain
from evofleet.pipelines.reporting.scorecards import failure_score, noise_of, val_rows
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.population import Population
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats import intervals, power, selection, set_metrics
from evofleet.pipelines.stats.intervals import PLAIN, Tails
from evofleet.pipelines.stats.paired import Comparison, compare
from evofleet.pipelines.stats.score_range import ROUNDING


class Correction(NamedTuple):
    """The widening of an interval for the `comparisons` that were made on its rows."""

    comparisons: int = 1
    tails: Tails = PLAIN


def gain_of(
    state: RunState, seed: CandidateState, best: CandidateState, test: Sequence[str]
) -> Gain:
    """Return the best candidate's gain over the seed: on test if it has scores, or else on val."""
    if on_test := answered(test, seed, best):
        return gain_on(
            state, seed, best, on_test, "test", for_looks(children_tested(state.population))
        )
    rows = answered(val_rows(best), seed, best)
    return gain_on(state, seed, best, rows, "val", for_selection(state, seed, best))


def children_tested(population: Population) -> int:
    """Count the children that were scored on test. Only a run that was reopened has several."""
    return sum(not c.is_seed and c.prefix["test"] > 0 for c in population.by_id.values())


def for_looks(looks: int) -> Correction:
    """Return Bonferroni's correction for this many looks at test."""
    looks = max(1, looks)
    return Correction(looks, Tails(PLAIN.low / looks, PLAIN.high / looks))


def for_selection(state: RunState, seed: CandidateState, best: CandidateState) -> Correction:
    """Return the correction for a best that was chosen on val, as its ancestors may have been.

    Every candidate with a val row is a rival, as one that was pruned early could have won had it
    been lucky.
    """
    rivals = max(1, sum(map(_saw_val, state.population.by_id.values())) - 1)
    if best is seed:
        return Correction(rivals)
    rows, lowest = val_rows(best), failure_score(state.score_range, seed, best)

    def paired(own: CandidateState, rival: CandidateState, rows: Sequence[str]) -> Comparison:
        return compare(own.outcomes, rival.outcomes, rows, failure_score=lowest)

    line = [best, *(each for each in best.lineage() if each is not seed and _saw_val(each)), seed]
    pair, steps = paired(best, seed, rows), [paired(*step, rows) for step in pairwise(line)]
    inheritance = selection.inheritance_of(pair, [(s, paired(best, seed, s.rows)) for s in steps])
    n = inf if state.spec.one_problem else intervals.effective_rows(pair.sizes)
    tails = selection.selection_tails(
        rivals, n, len(steps), inheritance, selection.seed_share_of(pair)
    )
    # speed_bias could have stopped it after any row. The best of several seeds was lucky too.
    stops = state.spec.sizes.val if len(rows) < state.spec.sizes.val else 1
    seeds = len(state.population.seeds)
    return Correction(rivals * stops, Tails(tails.low / stops, tails.high / seeds))


def _saw_val(candidate: CandidateState) -> bool:
    beyond_train = len(candidate.outcomes) > len(candidate.train_rows)
    return beyond_train and any(split_of(row) == "val" for row in candidate.outcomes)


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
        best.outcomes,
        seed.outcomes,
        rows,
        failure_score=failure_score(state.score_range, seed, best),
    )
    mean, (comparisons, tails) = pair.mean, correction
    if (metric := state.archive.set_metric) and best is not seed:
        mean = state.archive.score_on(best, rows) - state.archive.score_on(seed, rows)
        sides = [[each.outcomes[row] for row in rows] for each in (best, seed)]
        centre, error = set_metrics.estimate(metric, sides)
        low, high = set_metrics.interval(mean, centre, error, -1, tails)
    elif best is seed or state.is_deterministic:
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
        unit="repeats" if state.spec.one_problem else "rows",
    )
