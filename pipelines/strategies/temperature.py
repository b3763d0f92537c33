"""Try the same text at other temperatures."""

from evofleet.pipelines.candidates import TEMPERATURE, Candidate
from evofleet.pipelines.strategies.protocol import Ask, Brief

_STEP, _ANCHORS = 0.3, (0.0, 0.5, 1.0)


class Temperature:
    async def propose(self, brief: Brief, ask: Ask) -> list[Candidate]:
        parent, model = brief.parent, brief.spec.task_model
        params = (model.params if model else {}) | parent.params
        now = params.get(TEMPERATURE)
        others = neighbours(now) if isinstance(now, int | float) else list(_ANCHORS)
        brief.rng.shuffle(others)
        return [parent.with_temperature(temperature) for temperature in others[: brief.wanted]]


def neighbours(now: float) -> list[float]:
    """Some providers stop at 1, so only a temperature above it goes on to 2."""
    steps = (round(min(max(now + step, 0), 2 if now > 1 else 1), 2) for step in (-_STEP, _STEP))
    return sorted({*steps, *_ANCHORS} - {now})
