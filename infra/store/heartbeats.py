"""A fleet's workers and schedulers each keep a heartbeat in Redis."""

import os
import socket

from evofleet.infra.durations import SILENT_AFTER
from evofleet.infra.store.codec import pack, unpack
from evofleet.infra.store.connection import Store
from evofleet.pipelines.reporting.schemas.fleet import Heartbeat, Process

_MEMORY = 300_000  # ms that a silent process is still listed


def process_id() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


async def beat(store: Store, heartbeat: Heartbeat) -> None:
    await store.call("beat", heartbeat.id, pack(heartbeat), _MEMORY)


async def leave(store: Store) -> None:
    """Remove this process's heartbeat, so that it is not listed as silent."""
    await store.call("beat", process_id(), "", _MEMORY)


async def listed(store: Store) -> list[Process]:
    """Return the processes that are alive, draining or lately silent."""
    key = store.key("processes")
    states, seen = await store.together(
        lambda reads: reads.hgetall(key).zrange(f"{key}:seen", 0, -1, withscores=True)
    )
    now, processes = await store.now(), []
    for id, millis in seen:
        if id not in states:  # it joined between the two reads
            continue
        last, silence = unpack(Heartbeat, states[id]), max(0, now - millis / 1000)
        state = "silent" if silence > SILENT_AFTER else "draining" if last.draining else "alive"
        processes.append(Process(**dict(last), state=state, silent_seconds=round(silence, 1)))
    return sorted(processes, key=lambda process: (process.kind, process.id))
