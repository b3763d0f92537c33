"""Creating, resuming, halting, deleting and finding runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

from evofleet.infra.store.codec import pack, unpack
from evofleet.infra.store.connection import Argument, RunStore, Store
from evofleet.pipelines.config.fingerprint import Identity
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.state.log_entries import Entered, Halted, Retried, Started

_ALL, _ACTIVE, _TROUBLED, _WAKE = "runs", "active", "troubled", "wake"


@dataclass(frozen=True)
class Head:
    """What decides whether a name can be resumed."""

    birth: str  # differs between two runs that had the same name
    identity: Identity
    spec: Spec
    state: str
    has_scores: bool


async def head(run: RunStore) -> Head | None:
    fields = ("birth", "identity", "spec", "state", "successes")
    birth, identity, spec, state, successes = await run.store.redis.hmget(run.key("meta"), fields)
    if birth is None:
        return None
    return Head(
        birth=birth.decode(),
        identity=unpack(Identity, identity),
        spec=unpack(Spec, spec),
        state=state.decode(),
        has_scores=int(successes or 0) > 0,
    )


async def was_imported(run: RunStore) -> bool:
    return bool(await run.store.redis.hexists(run.key("meta"), "imported"))


async def create(
    run: RunStore,
    started: Started,
    identity: Identity,
    seeds: Sequence[CandidateRecord],
    rows: Sequence[Example],
    replacing: Head | None = None,
) -> bool:
    contents: list[Argument] = []
    for seed in seeds:
        contents += seed.id, pack(seed), pack(Entered(entry=seed))
    for row in rows:
        contents += row.id, pack(row)
    created = await run.call(
        "create",
        uuid4().hex,
        replacing.birth if replacing else "",
        pack(identity),
        pack(started.spec),
        pack(started),
        started.spec.search.islands,
        len(seeds),
        *contents,
    )
    return bool(created)


async def resume(run: RunStore, known: Head, started: Started) -> bool:
    if known.state == "failed":  # or its dead work would fail it again
        await retry(run)
    return bool(await run.call("resume", known.birth, pack(started.spec), pack(started)))


async def retry(run: RunStore) -> int:
    """Has the run's dead work sent again. Returns the number of jobs."""
    dead = await run.store.redis.hkeys(run.key("dead"))
    for job in dead:
        await run.call("retry", job, pack(Retried(job=int(job))))
    return len(dead)


async def halt(run: RunStore, halted: Halted, *, token: str = "", job: int | None = None) -> None:
    """A scheduler gives its token, and a worker its token and job; a stale one is ignored."""
    await run.call("halt", job or "", token, halted.state, pack(halted))


async def delete(run: RunStore, known: Head, *, abandoned: bool) -> bool:
    return bool(await run.call("delete", known.birth, int(abandoned)))


async def newest(store: Store, limit: int) -> list[str]:
    return [name.decode() for name in await store.redis.zrevrange(store.key(_ALL), 0, limit - 1)]


async def with_work(store: Store) -> list[str]:
    """The runs that are under way, or have dead work."""
    names = await store.redis.sunion(store.key(_ACTIVE), store.key(_TROUBLED))
    return sorted(name.decode() for name in names)


class ActiveRuns:
    """The runs that need a scheduler."""

    def __init__(self, store: Store) -> None:
        self._store, self._seen = store, b"0"

    async def names(self) -> list[str]:
        redis = self._store.redis
        # The position is read first, so that a run which starts in between ends the next wait.
        for position, _ in await redis.xrevrange(self._store.key(_WAKE), count=1):
            self._seen = position
        return [name.decode() for name in await redis.smembers(self._store.key(_ACTIVE))]

    async def wait(self, seconds: float) -> None:
        streams = {self._store.key(_WAKE): self._seen}
        await self._store.redis.xread(streams, count=1, block=int(seconds * 1000))
