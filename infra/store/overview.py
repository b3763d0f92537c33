"""What a fleet is doing. No log is read, so this is quick however long the runs are."""

from collections import Counter
from collections.abc import Callable

from evofleet.infra.store import cache, heartbeats, limiter, runs
from evofleet.infra.store.codec import unpack
from evofleet.infra.store.connection import FULL, Store
from evofleet.infra.store.money import dollars
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.reporting.schemas.fleet import (
    DeadJob,
    IslandQueue,
    OpenJob,
    Overview,
    Process,
    Roster,
    RunWork,
    absences,
    queues_of,
)
from evofleet.pipelines.state.log_entries import DeadLettered

_HASHES = ("meta", "steps", "admitted", "holders", "resends", "stalls", "dead")
_COSTS = (b"eval_cost", b"reflection_cost", b"judgement_cost")

# Whether a command is running the run of this name. Only local mode has one; a fleet gives None.
Serves = Callable[[str], bool]


async def overview(store: Store, serves: Serves | None = None) -> Overview:
    listed, now = await _processes(store, serves), await store.now()
    work = [await _work(RunStore(store, name), now, serves) for name in await runs.with_work(store)]
    return Overview(
        queues=queues_of(listed),
        runs=[each for each in work if each],
        limiter=await limiter.lanes(store),
        cache=await cache.state(store),
        warnings=[] if serves else await troubles(store),
    )


async def roster(store: Store, serves: Serves | None = None) -> Roster:
    listed = await _processes(store, serves)
    return Roster(
        workers=[process for process in listed if process.kind == "worker"],
        schedulers=[process for process in listed if process.kind == "scheduler"],
        warnings=[] if serves else await troubles(store),
    )


async def troubles(store: Store) -> list[str]:
    """Return the reasons why a fleet gets no work done, if there are any."""
    return [*([FULL] if await store.is_full() else []), *absences(await heartbeats.listed(store))]


async def _processes(store: Store, serves: Serves | None) -> list[Process]:
    """Return the processes, less those of local mode that are gone.

    Those are killed when their command ends, so they never remove their heartbeats.
    """
    listed = await heartbeats.listed(store)
    if not serves:
        return listed
    return [each for each in listed if each.state != "silent" and each.only and serves(each.only)]


async def _work(run: RunStore, now: float, serves: Serves | None) -> RunWork | None:
    meta, steps, admitted, holders, resends, stalls, dead = await run.store.together(
        lambda reads: [reads.hgetall(run.key(name)) for name in _HASHES]
    )
    if not meta:  # it was deleted just now
        return None
    status = meta[b"state"].decode()
    if status == "running" and serves and not serves(run.name):
        # Its command was killed. As after Ctrl-C, it is listed only for its dead-lettered jobs.
        if not dead:
            return None
        status, steps = "interrupted", {}
    spec = unpack(Spec, meta[b"spec"])
    counters = ("evals", "reflections", "tokens", "failed_calls")
    jobs = [
        OpenJob(
            job=int(job),
            step=step.decode(),
            worker=holders[job].decode().rpartition("/")[0] if job in holders else None,
            seconds=round(max(0, now - int(admitted[job]) / 1000), 1),
            overdue=int(resends.get(job, 0)),
            stalls=int(stalls.get(job, 0)),
        )
        for job, step in steps.items()
        if job in admitted and job not in dead  # the first: it may have closed meanwhile
    ]
    dead_letters = sorted(
        (unpack(DeadLettered, entry) for entry in dead.values()), key=lambda f: f.job
    )
    return RunWork(
        run=run.name,
        status=status,
        priority=spec.limits.priority,
        **{name: int(meta.get(name.encode(), 0)) for name in counters},
        cost=None if b"unpriced" in meta else dollars(sum(int(meta.get(c, 0)) for c in _COSTS)),
        islands=await _island_queues(run, spec.search.islands),
        jobs=sorted(jobs, key=lambda job: job.job),
        dead=[DeadJob(job=entry.job, step=entry.step, error=entry.error) for entry in dead_letters],
    )


async def _island_queues(run: RunStore, islands: int) -> list[IslandQueue]:
    keys = [run.key(f"queue:{island}") for island in range(islands)]
    queues = await run.store.together(
        lambda reads: [reads.zrange(key, 0, -1, withscores=True) for key in keys]
    )
    return [
        IslandQueue(island=island, rung=rung, candidates=count)
        for island, queue in enumerate(queues)
        for rung, count in Counter(int(rung) for _, rung in queue).items()
    ]
