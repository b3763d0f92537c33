"""An event loop that never sleeps, for runs on the memory store."""

import asyncio


def run_on_virtual_clock(coroutine):
    """Run a coroutine on a clock that starts at 0 and jumps to each next timer."""
    with asyncio.Runner(loop_factory=_VirtualLoop) as runner:
        return runner.run(coroutine)


class _VirtualLoop(asyncio.BaseEventLoop):
    """A loop that is its own selector, with no I/O: in place of a wait, it advances the clock."""

    def __init__(self):
        super().__init__()
        self._now, self._selector = 0.0, self

    def time(self):
        return self._now

    def select(self, timeout):
        assert timeout is not None, "every task waits, and no timer is set"
        self._now += timeout
        return ()

    def _process_events(self, events):
        """There are none."""

    def _write_to_self(self):
        """The loop never sleeps, so nothing has to wake it."""
