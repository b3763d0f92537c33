"""Draws a fleet's queues, processes, limits and cache in a terminal."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from rich.console import Group, RenderableType

from evofleet.cli.terminal import new_table, plain
from evofleet.pipelines.queue_names import ROLE_QUEUES
from evofleet.pipelines.reporting.schemas.fleet import (
    CacheState,
    ModelLimit,
    ModelLimits,
    Overview,
    Roster,
    RunWork,
)
from evofleet.pipelines.text import count

_OLDEST = 10  # jobs to list


def overview_view(fleet: Overview) -> RenderableType:
    depths = [(q.name, "-" if q.depth is None else q.depth, q.workers) for q in fleet.queues]
    islands = [(r.run, q.island, q.rung, q.candidates) for r in fleet.runs for q in r.islands]
    models = Counter(lane.model for lane in fleet.limiter)
    lanes = [
        (
            *(
                lane.model,
                lane.endpoint if models[lane.model] > 1 else None,
                lane.limit and _ceilings(lane.limit),
            ),
            *(lane.open_calls, lane.window, lane.waiting_runs, lane.calls, lane.throttled),
        )
        for lane in fleet.limiter
    ]
    return _stacked(
        _section("Celery queues", "queue, depth, workers", depths),
        _section(
            "Runs",
            "run, status, priority, running, waiting, evals, retries",
            [_run_row(run) for run in fleet.runs],
            words=2,
        ),
        _section("Island queues", "run, island, rung, candidates", islands),
        _in_flight(fleet.runs),
        _dead_letters(fleet.runs),
        _section(
            "Limiter", "model, endpoint, limit, open, window, waiting, calls, 429s", lanes, words=3
        ),
        [cache_view(fleet.cache)],
        _warnings(fleet.warnings),
    )


def roster_view(roster: Roster) -> RenderableType:
    workers = [
        (
            *(w.id, w.state, w.pool, _role(w.queues), w.version),
            *(f"{w.busy} of {w.slots}", f"{w.silent_seconds:.0f} s ago"),
        )
        for w in roster.workers
    ]
    schedulers = [
        (s.id, s.state, s.version, s.busy, f"{s.silent_seconds:.0f} s ago")
        for s in roster.schedulers
    ]
    return _stacked(
        _section(
            "Workers", "process, state, pool, role, version, busy, heartbeat", workers, words=5
        ),
        _section("Schedulers", "process, state, version, runs, heartbeat", schedulers, words=3),
        [] if workers or schedulers or roster.warnings else ["No process is running."],
        _warnings(roster.warnings),
    )


def limits_view(found: ModelLimits) -> RenderableType:
    rows = [(each.model, each.endpoint or "each", _ceilings(each)) for each in found.limits]
    none = "No limit is set. The limiter still backs off where a provider is overloaded."
    return _stacked(_section("Limits", "model, endpoint, limit", rows, words=3) or [none])


def cache_view(cache: CacheState) -> RenderableType:
    size = f"{cache.bytes / 1e6:,.1f} of {cache.max_mb:,g} MB"
    replies = f"{cache.entries:,} {'reply' if cache.entries == 1 else 'replies'}"
    return (
        f"Cache: {replies}, {size}, kept for {cache.max_days:g} days; {count(cache.hits, 'hit')}."
    )


def _run_row(run: RunWork) -> Sequence[object]:
    waiting = sum(job.worker is None for job in run.jobs)
    jobs = (len(run.jobs) - waiting, waiting)
    halted = None if run.status == "running" else run.status
    return run.run, halted, run.priority, *jobs, run.evals, run.failed_calls or None


def _in_flight(runs: Sequence[RunWork]) -> list[RenderableType]:
    jobs = [(run.run, job) for run in runs if run.status == "running" for job in run.jobs]
    jobs.sort(key=lambda pair: -pair[1].seconds)
    rows = [
        (
            run,
            job.step,
            job.worker or "waiting",
            job.job,
            f"{job.seconds:,.0f} s",
            job.overdue or None,
            job.stalls or None,
        )
        for run, job in jobs[:_OLDEST]
    ]
    title = "Work in flight" + (f": the {_OLDEST} oldest of {len(jobs)}" if jobs[_OLDEST:] else "")
    return _section(title, "run, step, worker, job, age, overdue, stalls", rows, words=3)


def _dead_letters(runs: Sequence[RunWork]) -> list[RenderableType]:
    lines = [plain(f"{run.run}, job {dead.job}: {dead.error}") for run in runs for dead in run.dead]
    title = plain("Dead-lettered jobs, which `evofleet retry RUN` sends again", "bold red")
    return [title, *lines] if lines else []


def _role(queues: Sequence[str]) -> str:
    roles = [role for role, queue in ROLE_QUEUES.items() if queue in queues]
    return roles[0] if len(roles) == 1 else "both"


def _ceilings(limit: ModelLimit) -> str:
    parts = ((limit.calls, "calls"), (limit.rpm, "rpm"), (limit.tpm, "tpm"))
    return ", ".join(f"{value:,} {unit}" for value, unit in parts if value)


def _warnings(warnings: Iterable[str]) -> list[RenderableType]:
    return [plain(f"Warning: {warning}", "yellow") for warning in warnings]


def _section(
    title: str, headings: str, rows: Sequence[Sequence[object]], words: int = 1
) -> list[RenderableType]:
    """Return a titled table. An empty column is left out, so that the rest fits more terminals."""
    names = headings.split(", ")
    filled = [i for i in range(len(names)) if any(row[i] is not None for row in rows)]
    table = new_table(*(names[i] for i in filled), words=sum(i < words for i in filled))
    for row in rows:
        table.add_row(*(plain(_cell(row[i])) for i in filled))
    for column in table.columns[:1]:
        column.no_wrap = True  # a name that is broken cannot be copied
    return [plain(title, "bold"), table] if rows else []


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _stacked(*sections: list[RenderableType]) -> RenderableType:
    spaced = list(chain.from_iterable(["", *section] for section in sections if section))
    return Group(*spaced[1:])
