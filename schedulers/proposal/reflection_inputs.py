"""What a strategy reads: the parent's score and cases, a few-shot pool, and earlier edits."""

from collections.abc import Sequence
from math import log2
from random import Random
from statistics import fmean

from evofleet.pipelines.data.examples import row_id, split_of
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.jobs import Overview, Proposal, TrainScore
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.rungs import hard_places, minibatch_rows, with_must_pass
from evofleet.pipelines.stats import must_pass, set_metrics
from evofleet.pipelines.strategies import traits_of
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.proposal import lessons
from evofleet.schedulers.proposal.component_selection import to_change
from evofleet.schedulers.proposal.next_proposal import ProposalRequest


def build_proposal(
    state: RunState, request: ProposalRequest, minibatch_size: int, calls: int, rng: Random
) -> tuple[Proposal, tuple[str, ...]]:
    """Return a proposal with all that its strategy reads, and the minibatch for its children.

    `calls` is how many more reflection calls the price allows it, to summarise failures.
    """
    strategy, parents, parent = request.strategy, request.parents, request.parents[0]
    traits = traits_of(strategy)
    # The rows that were hidden from an edit's author stay the ones to judge it on.
    is_edit = traits.parents == "edit"
    minibatch = parents[1].minibatch if is_edit else _minibatch(state, parents, minibatch_size)
    # With one train row, or one problem, there is nothing else to read.
    hidden = set() if set(parent.train_rows) <= set(minibatch) else set(minibatch)
    hidden -= set(state.spec.must_pass)
    readable = [row for row in parent.train_rows[-TUNING.latest_train_rows :] if row not in hidden]
    failed, passed = _worst_first(state, parent, readable, rng)
    score = _train_score(state, parent, failed, passed)
    failed = list(dict.fromkeys([*must_pass.failed(parent.outcomes, state.spec), *failed]))
    worst = failed[: TUNING.most_failures]
    traces = (*worst, *passed[: max(TUNING.successes, TUNING.fewest_cases - len(worst))])
    known = failed[: TUNING.most_grouped_failures] if traits.reflects else worst
    overview = Overview(
        score=score,
        other_failures=tuple(known[len(worst) :]),
        summarised=TUNING.fewest_summarised_failures <= len(known) <= calls**2,
        lineage=lessons.of_lineage(state, parent, hidden) if traits.reflects else (),
        elsewhere=lessons.of_other_parents(state, parent, hidden) if traits.reflects else (),
        references=tuple(lessons.attempt(state, each, parent, hidden) for each in parents[1:]),
        turn=sum(n for name, n in parent.proposals.items() if traits_of(name).calls_model),
        longest_request=state.proposals.longest_request,
    )
    rewritten, taken = to_change(state.spec, strategy, parents)
    proposal = Proposal(
        strategy=strategy,
        parents=tuple(candidate.id for candidate in parents),
        traces=traces,
        failures=len(worst),
        borrowed=_borrowed(state, parents, hidden, TUNING.most_failures - len(worst), rng),
        spares=_few_shot_pool(state.spec.sizes.train, traces, minibatch, rng),
        history=lessons.of_children(state, parent, hidden) if traits.calls_model else (),
        children=request.children,
        components=rewritten,
        taken=taken,
        overview=overview if traits.calls_model or is_edit else None,
    )
    return proposal, with_must_pass(minibatch, state.spec)


def _minibatch(state: RunState, parents: Sequence[CandidateState], size: int) -> tuple[str, ...]:
    """Return the next window on train that leaves reflection some of the parent's rows to read.

    Each child has new rows, which also bring its parent new failures. They are chosen before the
    cases and without a look at any score, or the child would be tested only where its parent wins.
    Rows that a parent holds as few-shot examples prove nothing.
    """
    examples = {example.id for each in parents for example in each.content.examples}
    first = len(state.population.seeds) + state.proposals.by_island.total()
    hard, scored = state.lifecycle.hard_rows, parents[0].train_rows
    # So few tagged rows would be in every minibatch, and reflection would never read them.
    withheld = hard if first % 2 and len(hard) <= hard_places(state.spec.sizes) else ()
    windows = (
        minibatch_rows(
            batch, state.spec.sizes, size=size, hard=hard, without={*examples, *withheld}
        )
        for batch in (first, first + 1)
    )
    return max(windows, key=lambda window: sum(row not in window for row in scored) >= size / 2)


def _train_score(
    state: RunState, parent: CandidateState, failed: list[str], passed: list[str]
) -> TrainScore | None:
    scores = state.score_range.values(parent.outcomes, [*failed, *passed])
    if not scores:
        return None
    rows = [*failed, *passed] if state.spec.predicts_classes else []
    confusion = sorted(
        (*cell, n) for cell, n in set_metrics.confusion_of(parent.outcomes, rows).items()
    )
    return TrainScore(mean=fmean(scores), rows=len(scores), failed=len(failed), confusion=confusion)


def _borrowed(
    state: RunState, parents: Sequence[CandidateState], hidden: set[str], wanted: int, rng: Random
) -> dict[str, str]:
    """Return train rows that the parent lacks and a relative failed on, with that relative.

    A young parent has been scored on few rows, and may fail where its relatives did.
    """
    (parent, *references), found = parents, dict[str, str]()
    for relative in () if state.spec.one_problem else filter(None, (parent.parent, *references)):
        latest = parent.missing(relative.train_rows[-TUNING.latest_train_rows :])
        unscored = [row for row in latest if row not in found and row not in hidden]
        failed, _ = _worst_first(state, relative, unscored, rng)
        found |= dict.fromkeys(failed[: wanted - len(found)], relative.id)
    return found


def _worst_first(
    state: RunState, candidate: CandidateState, scored: Sequence[str], rng: Random
) -> tuple[list[str], list[str]]:
    """Split these rows into the candidate's failures and its successes, each worst first.

    Among equals, a row goes first if the user tagged it or most candidates fail it, and last the
    more often reflection has read it. So siblings see different failures, and the whole set gets
    its turn.
    """
    score_range, tagged = state.observed_range, set(state.lifecycle.hard_rows)

    def interest(row: str) -> float:
        stats = state.evaluations.train_rows[row]
        hardness = (
            (score_range.high - stats.total / stats.scored) / score_range.span
            if stats.scored
            else 1
        )
        return (
            hardness
            + TUNING.hard_row_bonus * (row in tagged)
            + _stake(state, candidate.outcomes[row])
            - TUNING.repeat_penalty * state.proposals.reflected_on[row]
            + rng.random()
        )

    rows = sorted(sorted(answered(scored, candidate)), key=interest, reverse=True)
    score = {row: state.score_range.value(candidate.outcomes[row]) for row in rows}
    # On an open scale, as with a charge for tokens, the best replies never all tie at the top.
    enough = score_range.high - (
        0 if state.spec.scoring.bounded else TUNING.near_the_top * score_range.span
    )
    rows.sort(key=score.__getitem__)
    failed = [row for row in rows if score[row] < enough]
    return failed, rows[len(failed) :]


def _stake(state: RunState, outcome: Outcome) -> float:
    """Return a bonus for the failures that cost a set-level metric most, as a rare class's do."""
    if not (metric := state.archive.set_metric):
        return 0
    right = metric.credit((outcome.label, outcome.label), state.spec.scoring.class_shares)
    return log2(1 + right - (outcome.credit or 0))


def _few_shot_pool(
    train: int, traces: tuple[str, ...], minibatch: tuple[str, ...], rng: Random
) -> tuple[str, ...]:
    """Return train rows outside the minibatch, the parent's cases first, to learn from or show."""
    drawn = rng.sample(range(train), min(train, TUNING.few_shot_pool + len(minibatch)))
    cases = (row for row in traces if split_of(row) == "train")  # a must-pass row may be from val
    rows = dict.fromkeys([*cases, *(row_id("train", position) for position in drawn)])
    return tuple(row for row in rows if row not in minibatch)[: TUNING.few_shot_pool] or tuple(rows)
