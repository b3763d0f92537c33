"""How many open calls a provider takes, learned from its 429s and its latency.

The window grows while it is used up, and is cut at signs of overload. Each cut is an experiment.
Providers also throttle at random, and prompts also just get longer, so a cut that changes nothing
is undone, and what caused it is taken as normal.
"""

from math import ceil, floor, sqrt
from typing import Literal

from evofleet.pipelines.records import Record

_LARGEST = 4096
_GROWTH = (0, 0, 0, 0.1, 0.1, 0.2, 0.4, 1)  # by the calm epochs since the last cut
_SLOW, _JITTER = 1.5, 0.05  # overload is this many times the usual latency, plus these seconds
_CUT = 0.7
_HELPED = 0.8  # a cut helped where it brought the sign of overload below this share
_MOST_TOLERATED = 0.3  # of calls, throttled whatever we do


class Sample(Record):
    """A sample sums up the calls that began under one window."""

    window: int
    peak: int  # open at once
    started: int
    throttled: int = 0
    cooling: float = 0  # seconds that slots stayed shut after a 429
    latency: float | None = None  # the geometric mean, which stragglers hardly move

    @property
    def share(self) -> float:
        return self.throttled / self.started


class Pace(Record):
    """A pace is a lane's window, with what was learned in setting it."""

    window: int = 1
    calm: int = len(_GROWTH)
    usual: float | None = None  # the latency where no call of ours is queued
    tolerated: float = 0  # the share of 429s that no cut lowers
    cause: Literal["it answers 429", "it is slowing down"] | None = None  # of a cut just made
    before: Sample | None = None  # what led to that cut


def adapt(pace: Pace, sample: Sample) -> Pace:
    """Return the lane's next window, given how the calls fared under the last one."""
    latency, before, used = sample.latency, pace.before, min(sample.window, sample.peak)
    usual = min(filter(None, (pace.usual, latency)), default=None)
    tolerated = pace.tolerated * (1 if sample.throttled else 0.9)

    def to(window: int, **changes: object) -> Pace:
        kept = {"usual": usual, "tolerated": tolerated, "calm": 0}
        return Pace.model_validate(kept | changes | {"window": max(1, min(window, _LARGEST))})

    expected = tolerated * sample.started
    if sample.throttled > expected + 2 * sqrt(expected):
        in_vain = before and 0 < _HELPED * before.share <= sample.share <= _MOST_TOLERATED
        if before and in_vain:
            return to(before.window, tolerated=sample.share, calm=_GROWTH.count(0))
        return to(floor(used * _served(sample)), cause="it answers 429", before=sample)
    if latency and usual:
        was = before.latency if before and pace.cause == "it is slowing down" else None
        if before and was and latency > _HELPED * was:
            return to(before.window, usual=latency)
        # After a cut that helped comes another: the usual latency itself may have held a queue.
        if was or latency > _SLOW * usual + _JITTER:
            return to(round(_CUT * used), cause="it is slowing down", before=sample)
    growth = _GROWTH[min(pace.calm, len(_GROWTH) - 1)] if used == sample.window else 0
    return to(sample.window + ceil(growth * used), calm=pace.calm + 1)


def _served(sample: Sample) -> float:
    """Return the share of the slots that held a call which the provider took, from 0.5 to 0.9."""
    served = 1 - sample.share
    if sample.latency:
        busy = (sample.started - sample.throttled) * sample.latency
        served = busy / (busy + sample.cooling)
    return min(0.9, max(0.5, served))
