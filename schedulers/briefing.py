"""What a strategy is shown: the parent's cases, spare rows, and its earlier children."""

from collections.abc import Sequence
from random import Random
from statistics import fmean

from evofleet.pipelines.examples import row_id
from evofleet.pipelines.facts import Refused
from evofleet.pipelines.jobs import Attempt, Proposal
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member, answered
from evofleet.pipelines.rungs import screen_rows
from evofleet.pipelines.strategies import JUDGED
from evofleet.schedulers.components import to_change
from evofleet.schedulers.pace import screen_size

_FAILURES, _FEWEST_CASES = 8, 3
_SUCCESSES, _NEAR_THE_TOP = 2, 0.1
_TAGGED, _SEEN = 1, 0.25  # in units of a row's failure rate
_SPARES, _LATEST_ROWS = 24, 500
_HISTORY, _BROKEN = 8, 2


def brief(
    ledger: Ledger, strategy: str, parents: Sequence[Member], children: int, rng: Random
) -> tuple[Proposal, tuple[str, ...]]:
    """A proposal, and the screen for its children."""
    parent = parents[0]
    # Each child has new train rows, which also bring its parent new failures and a surer estimate.
    # Those that a parent holds as examples prove nothing.
    batch = parent.depth + 1 + parent.proposals.total()
    held = {example.id for member in parents for example in member.entry.candidate.examples}
    screen = screen_rows(
        batch, ledger.spec.sizes, size=screen_size(ledger), hard=ledger.hard, without=held
    )
    successes = _SUCCESSES * (strategy == JUDGED and ledger.spec.judging.judge_successes)
    traces, failures = _cases(ledger, parent, successes, rng)
    rewritten, taken = to_change(ledger.spec, strategy, parents)
    proposal = Proposal(
        strategy=strategy,
        parents=tuple(member.id for member in parents),
        traces=traces,
        failures=failures,
        borrowed=_borrowed(ledger, parents, _FAILURES - failures, rng),
        spares=_spares(ledger, traces, screen, rng),
        history=tuple(_attempt(ledger, parent, child) for child in parent.children[-_HISTORY:]),
        children=children,
        components=rewritten,
        taken=taken,
    )
    return proposal, screen


def _cases(
    ledger: Ledger, parent: Member, successes: int, rng: Random
) -> tuple[tuple[str, ...], int]:
    """The parent's worst train rows and a few `successes`, and how many of them are failures."""
    failed, passed = _worst_first(ledger, parent, parent.train_rows, rng)
    shown = failed[:_FAILURES]
    return (*shown, *passed[: max(successes, _FEWEST_CASES - len(shown))]), len(shown)


def _borrowed(
    ledger: Ledger, parents: Sequence[Member], wanted: int, rng: Random
) -> dict[str, str]:
    """A young parent has met few rows. Where its own parent or a mate failed, it may fail too."""
    (parent, *mates), found = parents, dict[str, str]()
    for relative in () if ledger.spec.one_problem else filter(None, (parent.parent, *mates)):
        unmet = [row for row in parent.missing(relative.train_rows) if row not in found]
        failed, _ = _worst_first(ledger, relative, unmet, rng)
        found |= dict.fromkeys(failed[: wanted - len(found)], relative.id)
    return found


def _worst_first(
    ledger: Ledger, member: Member, met: Sequence[str], rng: Random
) -> tuple[list[str], list[str]]:
    """Its failures among these rows, and its successes.

    Among equals, a row goes first if the user tagged it or most candidates fail it, and last the
    more often it was shown. So siblings see different failures, and the whole set gets its turn.
    """
    scale, tagged = ledger.scale, set(ledger.hard)

    def interest(row: str) -> float:
        tally = ledger.tallies.rows[row]
        hardness = (scale.high - tally.total / tally.scored) / scale.span if tally.scored else 1
        return hardness + _TAGGED * (row in tagged) - _SEEN * tally.shown + rng.random()

    rows = sorted(sorted(answered(met[-_LATEST_ROWS:], member)), key=interest, reverse=True)
    score = {row: scale.value(member.outcomes[row]) for row in rows}
    # On an open scale, as with a charge for tokens, the best replies never all tie at the top.
    enough = scale.high - (0 if ledger.spec.scoring.bounded else _NEAR_THE_TOP * scale.span)
    rows.sort(key=score.__getitem__)
    failed = [row for row in rows if score[row] < enough]
    return failed, rows[len(failed) :]


def _spares(
    ledger: Ledger, traces: tuple[str, ...], screen: tuple[str, ...], rng: Random
) -> tuple[str, ...]:
    size = ledger.spec.sizes.train
    drawn = rng.sample(range(size), min(size, _SPARES + len(screen)))
    rows = dict.fromkeys([*traces, *(row_id("train", position) for position in drawn)])
    return tuple(row for row in rows if row not in screen)[:_SPARES] or tuple(rows)


def _attempt(ledger: Ledger, parent: Member, child: Member | tuple[str, Refused]) -> Attempt:
    """Its fate, scores and failures are those of its screen, so that nothing of val is shown."""
    if isinstance(child, tuple):
        strategy, refusal = child
        return Attempt(strategy=strategy, change=refusal.change, fate=f"refused: {refusal.detail}")
    entry = child.entry
    met = [row for row in entry.screen if row in child.outcomes and row in parent.outcomes]
    rows = answered(met, child, parent)
    if (verdict := child.verdict) is None or not rows:
        return Attempt(strategy=entry.strategy, change=entry.change, fate="still being measured")
    own, parents = (ledger.scale.values(member.outcomes, rows) for member in (child, parent))
    return Attempt(
        strategy=entry.strategy,
        change=entry.change,
        fate="rejected" if (verdict.verdict, verdict.rung) == ("pruned", 0) else "kept",
        scores=(fmean(own), fmean(parents)),
        broke=tuple(row for row, a, b in zip(rows, own, parents, strict=True) if a < b)[:_BROKEN],
    )
