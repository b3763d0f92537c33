"""Records that describe a fleet and its operator's settings. Their JSON is public."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from evofleet.pipelines.config.spec import Count
from evofleet.pipelines.queue_names import QUEUES
from evofleet.pipelines.records import Record
from evofleet.pipelines.reporting.schemas.result import State
from evofleet.pipelines.state.jobs import Step


class Heartbeat(Record):
    """What a worker or scheduler regularly reports about itself."""

    id: str
    kind: Literal["worker", "scheduler"]
    version: str
    app: str | None  # the name of its Celery app, and so of its broker
    only: str | None = None  # the one run that a process serves in local mode
    draining: bool = False
    pool: str | None = None
    queues: tuple[str, ...] = ()  # that a worker consumes
    slots: int | None = None
    busy: int = 0  # a worker's tasks, or a scheduler's runs
    depths: dict[str, int] = Field(default_factory=dict)  # of the queues, as a scheduler sees them


class Process(Heartbeat):
    """A worker or scheduler: its last heartbeat, and how old that is."""

    state: Literal["alive", "draining", "silent"]
    silent_seconds: float


class Roster(Record):
    """A fleet's workers and schedulers."""

    workers: list[Process]
    schedulers: list[Process]
    warnings: list[str]


class ModelLimit(Record):
    """The operator's ceiling on one model's calls, over the whole fleet."""

    model: str
    endpoint: str | None = None  # None is any, each on its own
    calls: Count | None = None  # open at once
    rpm: Count | None = None
    tpm: Count | None = None


class ModelLimits(Record):
    limits: list[ModelLimit]


class Retention(Record):
    """Retention limits the size of the cache and the age of its entries."""

    max_mb: float = Field(512, ge=0, le=10**7)
    max_days: float = Field(30, ge=0, le=10**5)


class CacheState(Retention):
    """The cache's limits and its present use."""

    entries: int
    bytes: int
    hits: int


class LaneState(Record):
    """The rate limiter's state for one model at one endpoint."""

    model: str
    endpoint: str
    open_calls: int
    window: int  # the open calls that the provider seems to take
    waiting_runs: int
    calls: int  # these two count from the first call to this model and endpoint
    throttled: int
    limit: ModelLimit | None


class OpenJob(Record):
    """A job that has been admitted and has not finished."""

    job: int
    step: Step
    worker: str | None  # None while it waits for one
    seconds: float  # since it was admitted
    overdue: int  # how often this step has outlived its lease
    stalls: int  # workers whose heartbeat stopped in this step


class DeadJob(Record):
    """A dead-lettered job: one that is no longer retried."""

    job: int
    step: Step
    error: str


class IslandQueue(Record):
    """The number of candidates of one island that wait at one rung."""

    island: int
    rung: int
    candidates: int


class RunWork(Record):
    """One run's spend so far and its outstanding jobs."""

    run: str
    status: State
    priority: int
    evals: int
    reflections: int
    tokens: int
    cost: float | None  # None where a model has no known price
    failed_calls: int  # each was retried, or given up
    islands: list[IslandQueue]
    jobs: list[OpenJob]
    dead: list[DeadJob]


class Queue(Record):
    """One Celery queue: its waiting messages and the workers that consume it."""

    name: str
    depth: int | None  # None without a scheduler, which is the one that knows the broker
    workers: int


class Overview(Record):
    """The state of a fleet's queues, runs, rate limiter and cache."""

    queues: list[Queue]
    runs: list[RunWork]
    limiter: list[LaneState]
    cache: CacheState
    warnings: list[str]


def queues_of(processes: Sequence[Process]) -> list[Queue]:
    """Return each queue's depth and number of workers, from the live processes' heartbeats."""
    alive = [process for process in processes if process.state == "alive"]
    # A fleet's schedulers all see one broker, and each local-mode run has its own.
    brokers = {process.only: process.depths for process in alive if process.depths}.values()
    return [
        Queue(
            name=name,
            depth=sum(depths[name] for depths in brokers) if brokers else None,
            workers=sum(name in process.queues for process in alive),
        )
        for name in QUEUES
    ]


def absences(processes: Sequence[Process]) -> Iterator[str]:
    """Yield a warning for each thing that a fleet lacks to get work done."""
    if not any(p.kind == "scheduler" and p.state == "alive" for p in processes):
        yield "No scheduler is running. Start `evofleet scheduler`, with any app of yours as --app."
    if len(apps := {str(p.app) for p in processes if p.state == "alive"}) > 1:
        yield (
            f"The processes use different Celery apps ({', '.join(sorted(apps))}), so messages may "
            "reach no worker. Give each scheduler the workers' app, with --app."
        )
    unserved = [queue.name for queue in queues_of(processes) if not queue.workers]
    if len(unserved) == len(QUEUES):
        yield "No worker is running. Start `evofleet worker`, or your app's with `-Q evofleet`."
    elif unserved:
        yield f"No worker takes tasks from the queue {' or '.join(unserved)}."
