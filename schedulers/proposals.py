"""What to propose next: the strategy, its parents, and the rows that it sees."""

from math import sqrt
from random import Random

from evofleet.pipelines.examples import row_id
from evofleet.pipelines.facts import Refused
from evofleet.pipelines.jobs import Attempt, Proposal
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member, answered
from evofleet.pipelines.rungs import screen_rows
from evofleet.pipelines.strategies import STRATEGIES
from evofleet.schedulers.guards import idle_rounds

TOP = 3  # leaders that share the proposals
_MATES = 2
_EXPLORE_AFTER, _EXPLORE_SHARE = 3, 0.3
_SIBLINGS_A_SCREEN = 3  # they share the cost of scoring their parent on it
_FAILURES, _FEWEST_CASES = 8, 3
_SPARES = 24
_HISTORY = 8
_PRIOR_PROPOSALS = 2


def propose(ledger: Ledger, leaders: list[Member], rng: Random) -> tuple[Proposal, tuple[str, ...]]:
    """A proposal from an island's `leaders`, best first, and the screen for its child."""
    parent = _parent(ledger, leaders, rng)
    # Each generation meets new train rows; those that a parent holds as examples prove nothing.
    batch = parent.depth + 1 + parent.proposals // _SIBLINGS_A_SCREEN
    held = {example.id for example in parent.entry.candidate.examples}
    screen = screen_rows(batch, ledger.spec.sizes, without=held)
    traces = _traces(ledger, parent, rng)
    proposal = Proposal(
        strategy=choose_strategy(ledger, rng),
        parents=_with_mates(parent, leaders),
        traces=traces,
        spares=_spares(ledger, traces, screen, rng),
        history=tuple(map(_attempt, parent.children[-_HISTORY:])),
    )
    return proposal, screen


def choose_strategy(ledger: Ledger, rng: Random) -> str:
    """Each is tried once, then drawn with odds of its yield squared.

    Its yield is the gain a proposal that its children showed on their screens beyond what noise
    explains. A proposal that gave no child yields nothing.
    """
    names = ledger.spec.search.strategies
    if untried := [name for name in names if not ledger.tried[name]]:
        return untried[0]
    noise = 0.6 / sqrt(ledger.spec.sizes.screen)

    def odds(name: str) -> float:
        gained = sum(max(0, gain / ledger.scale.span - noise) for gain in ledger.screened[name])
        credit = STRATEGIES[name].prior * _PRIOR_PROPOSALS
        return ((credit + gained) / (_PRIOR_PROPOSALS + ledger.tried[name])) ** 2

    return rng.choices(names, [odds(name) for name in names])[0]


def _parent(ledger: Ledger, leaders: list[Member], rng: Random) -> Member:
    """One of the leaders. Once they stall, the archive's frontiers get turns too."""
    stalled = idle_rounds(ledger, ledger.spec.sizes.last_rung) >= _EXPLORE_AFTER
    if stalled and ledger.best and rng.random() < _EXPLORE_SHARE:
        odds = dict.fromkeys(ledger.archive.length_frontier(ledger.scale), 1)
        odds |= ledger.archive.example_frontier(ledger.scale)
        if local := [member for member in leaders if member in odds]:
            return rng.choices(local, [odds[member] for member in local])[0]
    return rng.choice(leaders[:TOP])


def _with_mates(parent: Member, leaders: list[Member]) -> tuple[str, ...]:
    """The parent, then the best candidates whose texts differ from its own and each other's."""
    by_text: dict[str, str] = {}
    for member in (parent, *leaders[: TOP + _MATES]):
        by_text.setdefault(member.entry.candidate.text, member.id)
    return tuple(by_text.values())[: 1 + _MATES]


def _traces(ledger: Ledger, parent: Member, rng: Random) -> tuple[str, ...]:
    """The parent's worst train rows, in an order that differs between siblings."""
    rows = sorted(answered(parent.train_rows, parent))
    rng.shuffle(rows)
    score = {row: ledger.scale.value(parent.outcomes[row]) for row in rows}
    failures = sum(value < ledger.scale.high for value in score.values())
    return tuple(
        sorted(rows, key=score.__getitem__)[: min(_FAILURES, max(_FEWEST_CASES, failures))]
    )


def _spares(
    ledger: Ledger, traces: tuple[str, ...], screen: tuple[str, ...], rng: Random
) -> tuple[str, ...]:
    size = ledger.spec.sizes.train
    drawn = rng.sample(range(size), min(size, _SPARES + len(screen)))
    rows = dict.fromkeys([*traces, *(row_id("train", position) for position in drawn)])
    return tuple(row for row in rows if row not in screen)[:_SPARES] or tuple(rows)


def _attempt(child: Member | tuple[str, Refused]) -> Attempt:
    if isinstance(child, tuple):
        strategy, refusal = child
        return Attempt(strategy=strategy, change=refusal.change, fate=f"refused: {refusal.detail}")
    fate = "still being measured" if child.verdict is None else "kept"
    if child.status == "pruned":
        fate = "rejected, it scored worse"
    return Attempt(strategy=child.entry.strategy, change=child.entry.change, fate=fate)
