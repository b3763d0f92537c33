"""The strategy that tries the same text at other temperatures."""

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.strategies.protocol import Ask, FullBrief

_STEP, _ANCHORS = 0.3, (0.0, 0.5, 1.0)


class Temperature:
    """Temperature proposes copies of the parent at a random few of its `neighbours`."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[Candidate]:
        parent, others = brief.parent, neighbours(brief.parent.temperature)
        brief.rng.shuffle(others)
        return [parent.with_temperature(temperature) for temperature in others[: brief.wanted]]


def neighbours(now: float | None) -> list[float]:
    """Return the temperatures to try next: a step down, a step up, and 0, 0.5 and 1.

    Some providers stop at 1, so only a temperature that is above 1 may step up towards 2.
    """
    if now is None:
        return list(_ANCHORS)
    steps = (round(min(max(now + step, 0), 2 if now > 1 else 1), 2) for step in (-_STEP, _STEP))
    return sorted({*steps, *_ANCHORS} - {now})
