"""A fleet's state as titled tables of text. The terminal and the dashboard both draw these."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from evofleet.pipelines.queue_names import ROLE_QUEUES
from evofleet.pipelines.reporting.schemas.fleet import (
    CacheState,
    LaneState,
    ModelLimit,
    ModelLimits,
    Overview,
    Process,
    Roster,
    RunWork,
)
from evofleet.pipelines.text import count

_OLDEST = 10  # jobs to list
_MISSING = "-"
_Row = Sequence[str | int | None]


class Section(NamedTuple):
    """A titled table or, where there are no rows, a titled `note`."""

    title: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    words: int = 0  # the first columns, which hold text; the others hold numbers
    note: str = ""
    is_failure: bool = False


class View(NamedTuple):
    """What one command shows."""

    sections: Sequence[Section]
    warnings: Sequence[str] = ()


def roster_view(roster: Roster) -> View:
    rows = [_process_row(process) for process in (*roster.schedulers, *roster.workers)]
    headings = "process, kind, state, run, pool, version, busy, heartbeat"
    table = _table("Schedulers and workers", headings, rows, 6, "None is running.")
    return View([table], roster.warnings)


def overview_view(fleet: Overview) -> View:
    depths = [(q.name, _MISSING if q.depth is None else q.depth, q.workers) for q in fleet.queues]
    islands = [(r.run, q.island, q.rung, q.candidates) for r in fleet.runs for q in r.islands]
    sections = [
        _table("Celery queues", "queue, depth, workers", depths, 1),
        _runs(fleet.runs),
        _table("Island queues", "run, island, rung, candidates", islands, 1),
        _in_flight(fleet.runs),
        _dead_letters(fleet.runs),
        _limiter(fleet.limiter),
        *cache_view(fleet.cache).sections,
    ]
    return View([each for each in sections if each.rows or each.note], fleet.warnings)


def limits_view(found: ModelLimits) -> View:
    rows = [(each.model, each.endpoint or "each", _ceilings(each)) for each in found.limits]
    none = "No limit is set. The limiter still backs off where a provider is overloaded."
    return View([_table("Limits", "model, endpoint, limit", rows, 3, none)])


def cache_view(cache: CacheState) -> View:
    size = f"{cache.bytes / 1e6:,.1f} of {cache.max_mb:,.10g} MB"
    replies = f"{cache.entries:,} {'reply' if cache.entries == 1 else 'replies'}"
    note = f"{replies}, {size}, kept for {cache.max_days:g} days; {count(cache.hits, 'hit')}."
    return View([Section("Cache", note=note)])


def _process_row(process: Process) -> _Row:
    roles = [role for role, queue in ROLE_QUEUES.items() if queue in process.queues]
    is_worker = process.kind == "worker"
    return (
        process.id,
        f"{roles[0]} worker" if len(roles) == 1 else process.kind,
        process.state,
        process.only,
        process.pool,
        process.version,
        f"{process.busy} of {process.slots}" if is_worker else count(process.busy, "run"),
        f"{process.silent_seconds:.0f} s ago",
    )


def _runs(runs: Sequence[RunWork]) -> Section:
    def row(run: RunWork) -> _Row:
        waiting = sum(job.worker is None for job in run.jobs)
        jobs = (len(run.jobs) - waiting, waiting)
        halted = None if run.status == "running" else run.status
        return run.run, halted, run.priority, *jobs, run.evals, run.failed_calls or None

    headings = "run, status, priority, running, waiting, evals, retries"
    return _table("Runs", headings, [row(run) for run in runs], 2, "None is under way.")


def _in_flight(runs: Sequence[RunWork]) -> Section:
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
    return _table(title, "run, step, worker, job, age, overdue, stalls", rows, 3)


def _dead_letters(runs: Sequence[RunWork]) -> Section:
    rows = [(run.run, dead.job, dead.error) for run in runs for dead in run.dead]
    title = "Dead-lettered jobs, which `evofleet retry RUN` sends again"
    return _table(title, "run, job, error", rows, 3)._replace(is_failure=True)


def _limiter(lanes: Sequence[LaneState]) -> Section:
    models = Counter(lane.model for lane in lanes)
    rows = [
        (
            lane.model,
            lane.endpoint if models[lane.model] > 1 else None,
            _ceilings(lane.limit) if lane.limit else None,
            *(lane.open_calls, lane.window, lane.waiting_runs, lane.calls, lane.throttled),
        )
        for lane in lanes
    ]
    return _table("Limiter", "model, endpoint, limit, open, window, waiting, calls, 429s", rows, 3)


def _ceilings(limit: ModelLimit) -> str:
    parts = ((limit.calls, "calls"), (limit.rpm, "rpm"), (limit.tpm, "tpm"))
    return ", ".join(f"{value:,} {unit}" for value, unit in parts if value)


def _table(title: str, headings: str, rows: Sequence[_Row], words: int, none: str = "") -> Section:
    """Return a table without its empty columns, so that the rest fits narrower screens."""
    names = headings.split(", ")
    filled = [i for i in range(len(names)) if any(row[i] is not None for row in rows)]
    return Section(
        title,
        headings=[names[i] for i in filled],
        rows=[[_cell(row[i]) for i in filled] for row in rows],
        words=sum(i < words for i in filled),
        note="" if rows else none,
    )


def _cell(value: str | int | None) -> str:
    return _MISSING if value is None else f"{value:,}" if isinstance(value, int) else value
