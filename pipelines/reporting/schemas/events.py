"""The events of a run. The classes and their JSON are public."""

from typing import Literal

from evofleet.pipelines.config.spec import Limits
from evofleet.pipelines.records import Record
from evofleet.pipelines.reporting.schemas.result import Gain, Score, State
from evofleet.pipelines.state.log_entries import StopReason


class Event(Record):
    """One thing that happened in a run. `kind` tells the subclasses apart."""

    kind: str
    id: str  # pass it as `after` to continue from this event
    run: str
    time: float  # seconds since 1970, by Redis's clock


class Start(Event):
    """The run began, or was resumed."""

    kind: Literal["start"] = "start"
    metric: str
    models: dict[str, str]  # by role
    limits: Limits


class Seed(Event):
    """A seed candidate entered the run."""

    kind: Literal["seed"] = "seed"
    candidate: str
    text: str


class EvaluationStart(Event):
    """Rows were handed to the workers."""

    kind: Literal["evaluation_start"] = "evaluation_start"
    candidate: str
    rows: list[str]


class EvaluationEnd(Event):
    """A candidate was evaluated on one row. `score` is None where that failed."""

    kind: Literal["evaluation_end"] = "evaluation_end"
    candidate: str
    row: str
    score: float | None
    error: str | None
    seconds: float | None
    cached: bool


class MutationProposed(Event):
    """A job was started that has `strategy` propose children of `parents`."""

    kind: Literal["mutation_proposed"] = "mutation_proposed"
    job: int
    strategy: str
    parents: list[str]
    island: int
    round: int


class MutationAccepted(Event):
    """A child passed the validators, and will be evaluated on its train minibatch."""

    kind: Literal["mutation_accepted"] = "mutation_accepted"
    job: int
    candidate: str
    strategy: str
    parents: list[str]
    text: str
    change: str = ""  # a one-line summary of what it changes in its parent


class MutationRefused(Event):
    """A proposal gave no valid child, or one that the run already has."""

    kind: Literal["mutation_refused"] = "mutation_refused"
    job: int
    reason: Literal["invalid", "duplicate"]
    detail: str
    change: str = ""  # as in `MutationAccepted`, where there was a child


class Verdict(Event):
    """A candidate was promoted from a rung, or pruned on it.

    `gain` is its gain over the candidate `against`, and `by` names the rule that decided.
    """

    kind: Literal["promotion", "pruning", "forced_promotion"]
    candidate: str
    rung: int
    against: str | None
    gain: float | None
    by: Literal["gate", "cohort", "queue", "must_pass"]


class ArchiveUpdate(Event):
    """A candidate has been scored on all of val."""

    kind: Literal["archive_update"] = "archive_update"
    candidate: str
    score: float
    best: str
    best_score: float


class Variant(Event):
    """A merge or a compression made a child. This follows the child's `MutationAccepted`."""

    kind: Literal["merge", "compression"]
    candidate: str
    parents: list[str]
    length: int
    parent_length: int


class Migration(Event):
    """A candidate was copied to another island. Each of the two islands gets an event."""

    kind: Literal["migration_out", "migration_in"]
    candidate: str
    island: int
    neighbour: int


class Notice(Event):
    """The run gave a warning."""

    kind: Literal["warning"] = "warning"
    text: str


class Spread(Record):
    """The range and the median of one objective over the archive."""

    min: float
    median: float
    max: float


class Summary(Event):
    """The run's progress, at most every five seconds and when it halts."""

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
