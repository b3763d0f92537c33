"""The export of a whole run as a stream of pages, and its restoration in another Redis."""

import re
from collections.abc import AsyncIterator, Iterable
from typing import Any
from uuid import uuid4

from redis.exceptions import DataError, ResponseError

from evofleet.infra.store.codec import pack, unpack, unpack_entry
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.config.fingerprint import Identity
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Outcome, Trace
from evofleet.pipelines.records import Record
from evofleet.pipelines.state.jobs import Job
from evofleet.pipelines.state.log_entries import DeadLettered, Halted
from evofleet.pipelines.state.run_state import RunState

Page = tuple[str, list[Any]]  # a key's name, and some of its pairs
_RECORDS: dict[str, type[Record]] = {
    "rows": Example,
    "entries": CandidateRecord,
    "scores": Outcome,
    "traces": Trace,
    "jobs": Job,
    "dead": DeadLettered,
}
_HASHES = (*_RECORDS, "meta", "standing", "bests", "steps", "children", "admitted", "calls")
_SORTED = re.compile(r"leases|(queue|archive):[0-9]{1,2}")
_PAGE = 200
_STAGED_FOR = 3600  # seconds, after which an import that was killed leaves nothing


class Changed(Exception):
    """The run moved on while it was being read."""


async def pages(run: RunStore, islands: int) -> AsyncIterator[Page]:
    """Yield every key of a run in pages. Raise `Changed` if its log grew meanwhile."""
    redis, last = run.store.redis, "-"
    while entries := await redis.xrange(run.key("log"), last, count=_PAGE):
        yield "log", [(position, fields[b"fact"]) for position, fields in entries]
        last = f"({entries[-1][0].decode()}"
    for name in _HASHES:
        cursor = None
        while cursor != 0:
            cursor, found = await redis.hscan(run.key(name), cursor or 0, count=_PAGE)
            yield name, list(found.items())
    for name in (
        "leases",
        *(f"{kind}:{n}" for kind in ("queue", "archive") for n in range(islands)),
    ):
        yield name, await redis.zrange(run.key(name), 0, -1, withscores=True)
    yield "said", list(await redis.smembers(run.key("said")))
    if await redis.xrange(run.key("log"), last, count=1):
        raise Changed


async def restore(run: RunStore, given: Iterable[Page]) -> bool:
    """Restore a run whole or not at all. Return False where the name is taken.

    Bad data may raise any error of decoding.
    """
    staging, names, state = run.key(f"import:{uuid4().hex}:"), set[str](), RunState()
    redis = run.store.redis
    try:
        for name, pairs in given:
            if pairs:
                _check(name, pairs, state)
                names.add(name)
                await _write(run, staging + name, name, pairs)
        identity, spec, stored_state = await redis.hmget(
            staging + "meta", ("identity", "spec", "state")
        )
        unpack(Identity, identity)
        halted = state.lifecycle.halted.state if state.lifecycle.halted else "running"
        if (
            unpack(Spec, spec) != state.spec
            or stored_state.decode() != halted
            or "rows" not in names
        ):
            raise ValueError("its parts do not agree")
        left = pack(Halted(state="interrupted"))
        return bool(await run.call("adopt", uuid4().hex, staging, left, *names))
    finally:
        await run.store.together(lambda writes: [writes.unlink(staging + name) for name in names])


def _check(name: str, pairs: list[Any], state: RunState) -> None:
    """Raise if a page does not decode. Pages of the log are applied to `state`."""
    if name == "log":
        state.extend(unpack_entry(packed) for _, packed in pairs)
    elif name in _RECORDS:
        for _, packed in pairs:
            unpack(_RECORDS[name], packed)
    elif not (name in _HASHES or name == "said" or _SORTED.fullmatch(name)):
        raise ValueError("it has a part that no run has")


async def _write(run: RunStore, key: str, name: str, pairs: list[Any]) -> None:
    def write(queue: Any) -> None:
        if name == "log":
            for position, entry in pairs:
                queue.xadd(key, {"fact": entry}, position)
        elif name == "said":
            queue.sadd(key, *pairs)
        elif name in _HASHES:
            queue.hset(key, mapping=dict(pairs))
        else:
            queue.zadd(key, dict(pairs))
        queue.expire(key, _STAGED_FOR)

    try:
        await run.store.together(write)
    except (DataError, ResponseError) as error:
        if type(error) not in (DataError, ResponseError):  # a full or read-only Redis is its own
            raise
        raise ValueError(f"Redis does not take its part {name}") from error
