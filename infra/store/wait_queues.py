"""A process's calls that wait for a slot. Only slots that other processes free are polled for."""

import asyncio
from collections import defaultdict
from itertools import islice
from weakref import WeakValueDictionary

from evofleet.infra.store.calls import Call, Lane


class WaitQueue:
    """A wait queue orders one run's calls to one model, so that the oldest job gets a slot.

    A call in it either sleeps, or is awake and asks the store. It is woken with the seconds that
    its request may wait for others.
    """

    def __init__(self) -> None:
        self.frees = 0  # how often a slot may have come free
        self._calls: dict[Call, asyncio.Future[float]] = {}
        self._poll: asyncio.TimerHandle | None = None

    def __bool__(self) -> bool:
        return bool(self._calls)

    def has_calls_behind(self, call: Call) -> bool:
        return call in self._calls and next(reversed(self._calls)) is not call

    def sleep(self, call: Call) -> asyncio.Future[float]:
        """Return the call's next waking. A call that is in the queue keeps its place."""
        self._calls[call] = woken = asyncio.get_running_loop().create_future()
        return woken

    def leave(self, call: Call) -> None:
        self._calls.pop(call, None)

    def free_slot(self, within: float = 0) -> None:
        """Wake one more call."""
        self.frees += 1
        if sleeper := next((each for each in self._calls.values() if not each.done()), None):
            sleeper.set_result(within)

    def wake_first(self, calls: int = 1) -> None:
        """See that this many calls at the front are awake."""
        for each in islice(self._calls.values(), calls):
            if not each.done():
                each.set_result(0)

    def poll_after(self, seconds: float) -> None:
        """Wake the first call then, in place of any poll that was planned."""
        if self._poll:
            self._poll.cancel()
        loop = asyncio.get_running_loop()
        self._poll = loop.call_later(seconds, self.wake_first) if self._calls else None


class RunQueues(defaultdict[tuple[Lane | None, bool], WaitQueue]):
    """One run's wait queues, by lane."""

    def of(self, call: Call) -> WaitQueue:
        """Return a call's queue. Turns have their own, as the others wait for episodes to end."""
        return self[call.lane, call.kind == "turn"]


class WaitQueues:
    """The wait queues of all runs in a process."""

    def __init__(self) -> None:
        self.closed = False
        self._by_run = WeakValueDictionary[str, RunQueues]()

    def of(self, run: str) -> RunQueues:
        return self._by_run.setdefault(run, RunQueues(WaitQueue))

    def wake(self, run: str, within: float = 0) -> None:
        """Have one more waiting call of a run ask for a slot, in each lane."""
        for queue in self._by_run.get(run, {}).values():
            queue.free_slot(within)
