"""The export of a whole run as a stream of pages, and its restoration in another Redis."""

from collections.abc import AsyncIterator, Iterable
from typing import Any
from uuid import uuid4

from evofleet.infra.store.codec import pack
from evofleet.infra.store.export_checks import HASHES, ExportChecks, sorted_sets
from evofleet.infra.store.run_store import RunStore
from evofleet.infra.store.staging import Staging
from evofleet.pipelines.state.log_entries import Halted

Page = tuple[str, Iterable[Any]]  # a key's name, and some of its pairs
_PAGE = 200


class Changed(Exception):
    """The run moved on while it was being read."""


async def pages(run: RunStore, islands: int) -> AsyncIterator[Page]:
    """Yield every key of a run in pages. Raise `Changed` if its log grew meanwhile."""
    redis, last = run.store.redis, "-"
    while entries := await redis.xrange(run.key("log"), last, count=_PAGE):
        yield "log", [(position, fields[b"fact"]) for position, fields in entries]
        last = f"({entries[-1][0].decode()}"
    for name in HASHES:
        cursor = None
        while cursor != 0:
            cursor, found = await redis.hscan(run.key(name), cursor or 0, count=_PAGE)
            yield name, list(found.items())
    for name in sorted_sets(islands):
        yield name, await redis.zrange(run.key(name), 0, -1, withscores=True)
    yield "said", list(await redis.smembers(run.key("said")))
    if await redis.xrange(run.key("log"), last, count=1):
        raise Changed


async def restore(run: RunStore, given: Iterable[Page]) -> bool:
    """Restore a run whole or not at all. Return False where the name is taken.

    Bad data may raise any error of decoding.
    """
    checks = ExportChecks()
    async with Staging(run.store, run.key("")) as staging:
        for name, pairs in given:
            await staging.write(name, checks.checked(name, pairs))
        checks.check_complete()
        return bool(await staging.call("adopt", uuid4().hex, pack(Halted(state="interrupted"))))
