"""What a strategy is shown: the parent's cases, spare rows, and its earlier children."""

from collections.abc import Sequence
from random import Random
from statistics import fmean

from evofleet.pipelines.data.examples import row_id
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.jobs import Attempt, Proposal
from evofleet.pipelines.state.log_entries import Refused
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.rungs import minibatch_rows
from evofleet.pipelines.strategies import JUDGED
from evofleet.schedulers.limits.adaptive_sizes import minibatch_size
from evofleet.schedulers.proposal.component_selection import to_change

_FAILURES, _FEWEST_CASES = 8, 3
_SUCCESSES, _NEAR_THE_TOP = 2, 0.1
_TAGGED, _SEEN = 1, 0.25  # in units of a row's failure rate
_SPARES, _LATEST_ROWS = 24, 500
_HISTORY, _BROKEN = 8, 2


def brief(
    state: RunState, strategy: str, parents: Sequence[CandidateState], children: int, rng: Random
) -> tuple[Proposal, tuple[str, ...]]:
    """A proposal, and the screen for its children."""
    parent = parents[0]
    # Each child has new train rows, which also bring its parent new failures and a surer estimate.
    # Those that a parent holds as examples prove nothing.
    batch = parent.depth + 1 + parent.proposals.total()
    held = {example.id for candidate in parents for example in candidate.content.examples}
    screen = minibatch_rows(
        batch,
        state.spec.sizes,
        size=minibatch_size(state),
        hard=state.lifecycle.hard_rows,
        without=held,
    )
    successes = _SUCCESSES * (strategy == JUDGED and state.spec.judging.judge_successes)
    traces, failures = _cases(state, parent, successes, rng)
    rewritten, taken = to_change(state.spec, strategy, parents)
    proposal = Proposal(
        strategy=strategy,
        parents=tuple(candidate.id for candidate in parents),
        traces=traces,
        failures=failures,
        borrowed=_borrowed(state, parents, _FAILURES - failures, rng),
        spares=_spares(state, traces, screen, rng),
        history=tuple(_attempt(state, parent, child) for child in parent.children[-_HISTORY:]),
        children=children,
        components=rewritten,
        taken=taken,
    )
    return proposal, screen


def _cases(
    state: RunState, parent: CandidateState, successes: int, rng: Random
) -> tuple[tuple[str, ...], int]:
    """The parent's worst train rows and a few `successes`, and how many of them are failures."""
    failed, passed = _worst_first(state, parent, parent.train_rows, rng)
    shown = failed[:_FAILURES]
    return (*shown, *passed[: max(successes, _FEWEST_CASES - len(shown))]), len(shown)


def _borrowed(
    state: RunState, parents: Sequence[CandidateState], wanted: int, rng: Random
) -> dict[str, str]:
    """A young parent has met few rows. Where its own parent or a mate failed, it may fail too."""
    (parent, *mates), found = parents, dict[str, str]()
    for relative in () if state.spec.one_problem else filter(None, (parent.parent, *mates)):
        unmet = [row for row in parent.missing(relative.train_rows) if row not in found]
        failed, _ = _worst_first(state, relative, unmet, rng)
        found |= dict.fromkeys(failed[: wanted - len(found)], relative.id)
    return found


def _worst_first(
    state: RunState, candidate: CandidateState, met: Sequence[str], rng: Random
) -> tuple[list[str], list[str]]:
    """Its failures among these rows, and its successes.

    Among equals, a row goes first if the user tagged it or most candidates fail it, and last the
    more often it was shown. So siblings see different failures, and the whole set gets its turn.
    """
    score_range, tagged = state.score_range, set(state.lifecycle.hard_rows)

    def interest(row: str) -> float:
        tally = state.evaluations.train_rows[row]
        hardness = (
            (score_range.high - tally.total / tally.scored) / score_range.span
            if tally.scored
            else 1
        )
        return (
            hardness
            + _TAGGED * (row in tagged)
            - _SEEN * state.proposals.reflected_on[row]
            + rng.random()
        )

    rows = sorted(sorted(answered(met[-_LATEST_ROWS:], candidate)), key=interest, reverse=True)
    score = {row: score_range.value(candidate.outcomes[row]) for row in rows}
    # On an open scale, as with a charge for tokens, the best replies never all tie at the top.
    enough = score_range.high - (
        0 if state.spec.scoring.bounded else _NEAR_THE_TOP * score_range.span
    )
    rows.sort(key=score.__getitem__)
    failed = [row for row in rows if score[row] < enough]
    return failed, rows[len(failed) :]


def _spares(
    state: RunState, traces: tuple[str, ...], screen: tuple[str, ...], rng: Random
) -> tuple[str, ...]:
    size = state.spec.sizes.train
    drawn = rng.sample(range(size), min(size, _SPARES + len(screen)))
    rows = dict.fromkeys([*traces, *(row_id("train", position) for position in drawn)])
    return tuple(row for row in rows if row not in screen)[:_SPARES] or tuple(rows)


def _attempt(
    state: RunState, parent: CandidateState, child: CandidateState | tuple[str, Refused]
) -> Attempt:
    """Its fate, scores and failures are those of its screen, so that nothing of val is shown."""
    if isinstance(child, tuple):
        strategy, refusal = child
        return Attempt(strategy=strategy, change=refusal.change, fate=f"refused: {refusal.detail}")
    record = child.record
    met = [row for row in record.screen if row in child.outcomes and row in parent.outcomes]
    rows = answered(met, child, parent)
    if (verdict := child.verdict) is None or not rows:
        return Attempt(strategy=record.strategy, change=record.change, fate="still being measured")
    own, parents = (
        state.score_range.values(candidate.outcomes, rows) for candidate in (child, parent)
    )
    return Attempt(
        strategy=record.strategy,
        change=record.change,
        fate="rejected" if (verdict.verdict, verdict.rung) == ("pruned", 0) else "kept",
        scores=(fmean(own), fmean(parents)),
        broke=tuple(row for row, a, b in zip(rows, own, parents, strict=True) if a < b)[:_BROKEN],
    )
