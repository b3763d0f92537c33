"""What can happen in a run. Its log is a list of these, and every view is derived from them.

The `kind` strings and the field names are stored, so they never change.
"""

from typing import Annotated, Literal

from pydantic import Field

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.records import Record, Since
from evofleet.pipelines.state.jobs import Job, Step

Verdict = Literal["promoted", "forced", "pruned", "archived"]
Limit = Literal["max_evals", "max_cost", "max_seconds"]
StopReason = Limit | Literal["target", "perfect", "max_rounds", "converged"]


class Started(Record):
    """The run was created, or resumed with this spec."""

    kind: Literal["started"] = "started"
    spec: Spec
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    hard: tuple[str, ...] = ()  # the train rows that the user tagged


class Entered(Record):
    """A seed, or a child of `job`, joined the run."""

    kind: Literal["entered"] = "entered"
    entry: CandidateRecord
    job: int | None = None

    @property
    def record(self) -> CandidateRecord:
        """The candidate, with its lineage."""
        return self.entry


class Refused(Record):
    """A proposal, or one child of it, ended before any evaluation."""

    kind: Literal["refused"] = "refused"
    job: int
    reason: Literal["invalid", "duplicate"]
    detail: str
    change: str = ""


class Billed(Record):
    """What a proposal's calls used, cached or not."""

    kind: Literal["billed"] = "billed"
    job: int
    calls: int = 0
    tokens: int = 0
    cost: float = 0
    # The characters that the reflection model takes, where a request proved too long for it.
    longest_request: Annotated[int | None, Since(2)] = None


class Admitted(Record):
    """The scheduler opened this job."""

    kind: Literal["admitted"] = "admitted"
    job: Job


class Scored(Record):
    """A candidate was evaluated on one row."""

    kind: Literal["scored"] = "scored"
    candidate: str
    row: str
    outcome: Outcome
    seconds: float | None = None  # None where no call was answered

    @property
    def cached(self) -> bool:
        return self.seconds is None and self.outcome.fault != "provider"


class Decided(Record):
    """The promotion decision on one rung of one candidate."""

    kind: Literal["judged"] = "judged"
    candidate: str
    rung: int
    verdict: Verdict
    against: str | None = None
    gain: float | None = None  # the mean paired difference on the rung
    # The scheduler prunes from the queue of `rung`: one that its cohort beat, or an overflow.
    by: Annotated[Literal["gate", "cohort", "queue", "must_pass"], Since(2, "must_pass")] = "gate"


class Migrated(Record):
    """An island's elite was copied to another island."""

    kind: Literal["migrated"] = "migrated"
    candidate: str
    source: int
    target: int


class BudgetExhausted(Record):
    """The budget refused a call of this job."""

    kind: Literal["starved"] = "starved"
    job: int
    limit: Limit


class Closed(Record):
    """The job's chain has ended."""

    kind: Literal["closed"] = "closed"
    job: int


class DeadLettered(Record):
    """The job is no longer sent, as its workers keep dying."""

    kind: Literal["set_aside"] = "set_aside"
    job: int
    step: Step
    error: str


class Retried(Record):
    """A dead-lettered job is sent again."""

    kind: Literal["retried"] = "retried"
    job: int


class Warned(Record):
    """Something that the run's user should know."""

    kind: Literal["warned"] = "warned"
    text: str


class Probed(Record):
    """The task model was asked whether it takes a temperature."""

    kind: Literal["probed"] = "probed"
    takes_temperature: bool


class Staged(Record):
    """The search for a text is over, and these candidates' temperatures are next."""

    kind: Literal["staged"] = "staged"
    finalists: tuple[str, ...]


class Selected(Record):
    """The search is over. Only now may test be scored."""

    kind: Literal["selected"] = "selected"
    candidate: str
    reason: StopReason
    detail: str = ""


class Halted(Record):
    """The run is no longer running."""

    kind: Literal["halted"] = "halted"
    state: Literal["finished", "failed", "interrupted", "paused", "cancelled"]
    error: str | None = None
    bad_input: bool = False  # a worker found the fault in the settings before any call


LogEntry = Annotated[
    Started
    | Entered
    | Refused
    | Billed
    | Admitted
    | Scored
    | Decided
    | Migrated
    | BudgetExhausted
    | Closed
    | DeadLettered
    | Retried
    | Warned
    | Probed
    | Staged
    | Selected
    | Halted,
    Field(discriminator="kind"),
]
