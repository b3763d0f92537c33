"""Looks after the append-only file, in which local mode's Redis keeps every write."""

import asyncio
import logging
import mmap
import re
import shlex
from pathlib import Path

from redis import ResponseError

from evofleet.infra.embedded.locks import try_lock
from evofleet.infra.embedded.paths import LocalPaths
from evofleet.infra.store.connection import Store
from evofleet.pipelines.errors import StackError

log = logging.getLogger(__name__)

_POLL = 0.02
_BLOCK = 2**16  # bytes
_DAMAGED = re.compile(r"Bad file format|AOF manifest|Error reading the RDB|RDB CRC|in RDB")
_BAD_COMMAND = re.compile(r"Bad file format reading the append only file ?(\S*):")


def trim_zeros(home: LocalPaths) -> None:
    """Cut off the zeros that a power cut can leave at the file's end, and Redis refuses to load.

    They hold no data, since every command ends in a newline. Redis itself drops half a command.
    """
    if not (no_server := try_lock(home.server_lock)):
        return
    with no_server:
        for path in home.append_only.glob("*.incr.aof"):
            if zeros := _trim(path):
                log.warning(
                    f"Removed {zeros:,} zero bytes from the end of {path}, as a power cut leaves "
                    "them. All that was written before is kept."
                )


def _trim(path: Path) -> int:
    if not (size := path.stat().st_size):
        return 0
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            end = size
            while end and not data[end - 1]:
                start = max(0, end - _BLOCK)
                end = start + len(data[start:end].rstrip(b"\0"))
        if end < size:
            file.truncate(end)
    return size - end


def damage(home: LocalPaths, program: str) -> str | None:
    """Return the cause and the remedy, if Redis's log says that it could not load its data."""
    if not _DAMAGED.search(logged := home.redis_log.read_text("utf-8", errors="replace")):
        return None
    problem = (
        f"the data in {home.private} is damaged, so Redis cannot load it ({home.redis_log} has "
        "the details). Move that folder away to start afresh."
    )
    if not (part := _BAD_COMMAND.search(logged)):
        return problem
    repair = Path(program).resolve().with_name(Path(program).name.replace("server", "check-aof"))
    # Not the manifest, as Valkey 9's program cannot read the base that it lists.
    file = home.append_only / part[1] if part[1] else home.private / "appendonly.aof"  # Redis 6's
    return (
        f"{problem} Or make a copy of it, and keep what comes before the damage with:\n"
        f"  {shlex.join([str(repair), '--fix', str(file)])}"
    )


async def rewrite(home: LocalPaths, store: Store) -> None:
    """Replace the file with one of the present data, so that what was deleted leaves the disk."""
    while True:
        await _await_rewrite(store)  # one that began earlier may hold what was deleted since
        abandoned = list(home.private.glob("temp-*"))  # by a rewrite that was killed
        try:
            await store.redis.bgrewriteaof()
            break
        except ResponseError as error:
            if "in progress" not in str(error):
                raise
    if not await _await_rewrite(store):
        raise StackError(
            f"the data is deleted, but stays readable in {home.private}, as Redis could not "
            f"rewrite its file ({home.redis_log} says why). Free some disk space, and run "
            "`evofleet cache --clear`"
        )
    for path in abandoned:
        path.unlink(missing_ok=True)


async def _await_rewrite(store: Store) -> bool:
    """Wait until no rewrite is under way, and return whether the last one succeeded."""
    while True:
        state = await store.redis.info("persistence")
        if not (state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]):
            return bool(state["aof_last_bgrewrite_status"] == "ok")
        await asyncio.sleep(_POLL)
