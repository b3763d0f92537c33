"""What a run's users are told of it. These classes, and their JSON, are public."""

from typing import Literal

from evofleet.pipelines.config.spec import Limits
from evofleet.pipelines.records import Record
from evofleet.pipelines.reporting.schemas.result import Gain, Score, State
from evofleet.pipelines.state.log_entries import StopReason


class Event(Record):
    kind: str
    id: str  # give it as `after` to go on from here
    run: str
    time: float  # seconds since 1970, by Redis's clock


class Start(Event):
    """The run began, or was resumed."""

    kind: Literal["start"] = "start"
    metric: str
    models: dict[str, str]  # by role
    limits: Limits


class Seed(Event):
    kind: Literal["seed"] = "seed"
    candidate: str
    text: str


class EvaluationStart(Event):
    """These rows were handed to the workers."""

    kind: Literal["evaluation_start"] = "evaluation_start"
    candidate: str
    rows: list[str]


class EvaluationEnd(Event):
    kind: Literal["evaluation_end"] = "evaluation_end"
    candidate: str
    row: str
    score: float | None
    error: str | None
    seconds: float | None
    cached: bool


class MutationProposed(Event):
    kind: Literal["mutation_proposed"] = "mutation_proposed"
    job: int
    strategy: str
    parents: list[str]
    island: int
    round: int


class MutationAccepted(Event):
    """A child passed the validators, and will be screened."""

    kind: Literal["mutation_accepted"] = "mutation_accepted"
    job: int
    candidate: str
    strategy: str
    parents: list[str]
    text: str


class MutationRefused(Event):
    kind: Literal["mutation_refused"] = "mutation_refused"
    job: int
    reason: Literal["invalid", "duplicate"]
    detail: str


class Verdict(Event):
    kind: Literal["promotion", "pruning", "forced_promotion"]
    candidate: str
    rung: int
    against: str | None
    gain: float | None
    by: Literal["gate", "cohort", "queue"]


class ArchiveUpdate(Event):
    """A candidate has been scored on all of val."""

    kind: Literal["archive_update"] = "archive_update"
    candidate: str
    score: float
    best: str
    best_score: float


class Variant(Event):
    """It follows the `mutation_accepted` of a merge or a compression."""

    kind: Literal["merge", "compression"]
    candidate: str
    parents: list[str]
    length: int
    parent_length: int


class Migration(Event):
    kind: Literal["migration_out", "migration_in"]
    candidate: str
    island: int
    neighbour: int


class Notice(Event):
    kind: Literal["warning"] = "warning"
    text: str


class Spread(Record):
    min: float
    median: float
    max: float


class Summary(Event):
    kind: Literal["summary"] = "summary"
    seconds: float
    best_score: float | None
    queue_depth: int
    frontier_size: int
    evaluations: int  # rows scored, cached or not
    hard_examples: int
    cache_hit_rate: float | None
    prune_rate: float | None
    latency: dict[str, float]  # p50, p90 and p99 since the last summary, in seconds
    objectives: dict[str, Spread]  # of the archive's means on val


class Stop(Event):
    """The search is over. Test may still be scored."""

    kind: Literal["stop"] = "stop"
    reason: StopReason
    detail: str
    candidate: str
    text: str


class Halt(Event):
    """The run is no longer running."""

    kind: Literal["halt"] = "halt"
    state: State
    error: str | None
    val: Score | None  # these three are the best candidate's
    test: Score | None
    gain: Gain | None
