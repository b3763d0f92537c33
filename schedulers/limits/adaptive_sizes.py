"""How the rungs and the flow of proposals adapt to the prune rate."""

from math import ceil

from evofleet.pipelines.state.run_state import RunState

_WINDOW = 16  # verdicts
_FEWEST_SCREENED, _FEWEST_VERIFIED = 8, 2
_HIGH, _LOW = 0.75, 0.25
_LIGHTEST, _ROWS_A_SLOT = 3, 4


def prune_rate(state: RunState, rung: int) -> float | None:
    """Over the rung's latest verdicts. None where there are too few, or nothing may adapt."""
    latest, ladder = state.progress.finishers[rung][-_WINDOW:], state.spec.ladder
    fewest = _FEWEST_VERIFIED if rung else _FEWEST_SCREENED
    if len(latest) < fewest or not ladder.adapt or ladder.ladder == "none":
        return None
    return sum(not finisher.passed for finisher in latest) / len(latest)


def minibatch_size(state: RunState) -> int:
    """Where most children fail, fewer rows show it. Where most pass, more tell them apart."""
    sizes, rate = state.spec.sizes, prune_rate(state, 0)
    if rate is None or state.spec.ladder.screen or _LOW <= rate <= _HIGH:
        return sizes.screen
    larger = max(sizes.screen, min(ceil(1.25 * sizes.screen), sizes.train // 2))
    return ceil(0.75 * sizes.screen) if rate > _HIGH else larger


def is_formality(state: RunState, rung: int) -> bool:
    """A val rung that nearly all pass, so that the next one's rows need not wait for it."""
    rate = prune_rate(state, rung)
    return rung > 0 and state.spec.ladder.gate == "parent" and rate is not None and rate < _LOW


def proposal_weight(state: RunState) -> int:
    """The slots that an open proposal counts for, beside the backlog of rows.

    It holds one now and brings a whole screen later. Counting it as one would start a crowd of
    siblings from the same parents, and the generations would crawl. Where most children fail,
    though, it takes more siblings to get a good one.
    """
    rate, spec = prune_rate(state, 0), state.spec
    weight = max(_LIGHTEST, 1 + spec.sizes.screen // _ROWS_A_SLOT)
    return (
        2 * weight // 3 if rate is not None and rate > _HIGH else weight
    ) * spec.proposing.children
