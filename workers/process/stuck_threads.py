"""Reporting user code that goes on after its interruption, and deciding when to replace a process.

Python cannot end a thread that waits inside C. Only a new process frees what such threads hold.
"""

import asyncio
import logging
import time
import traceback
from collections.abc import Callable, Sequence

from evofleet.infra import durations
from evofleet.infra.event_loop import Interrupted, still_running

log = logging.getLogger(__name__)

_MOST_STUCK = 16  # threads; the usual number of an evaluator's calls at once
_LONGEST_STUCK = 600  # seconds


def needs_replacing(ages: Sequence[float]) -> bool:
    """Return whether a process should go, given the seconds that each thread has been stuck.

    A few may only be slow calls, and a new process costs its imports and the user's state.
    """
    return len(ages) >= _MOST_STUCK or max(ages, default=0) >= _LONGEST_STUCK


async def watch(replace: Callable[[], None] | None) -> None:
    """Log each stuck thread once, and call `replace` when the process should go."""
    reported, is_due = set[Interrupted](), False
    while True:
        await asyncio.sleep(durations.RENEWAL)
        now = time.monotonic()
        stuck = {each for each in still_running() if now - each.since >= durations.LEASE}
        for each in stuck - reported:
            # Its context names the run and the job.
            each.context.run(log.warning, "user code is stuck past its deadline:\n%s", _where(each))
        reported, was_due = stuck, is_due
        is_due = needs_replacing([now - each.since for each in stuck])
        if is_due and replace:
            log.error("%d threads are stuck, so this process drains and is replaced", len(stuck))
            return replace()
        if is_due and not was_due:
            log.error("%d threads are stuck. Restart this worker to free them", len(stuck))


def _where(stuck: Interrupted) -> str:
    frame = stuck.frame
    return "".join(traceback.format_stack(frame, limit=5)).rstrip() if frame else "it has ended"
