"""A job: the work of one Celery chain. It lives in Redis; its messages carry only its number."""

from typing import Annotated, Final, Literal

from pydantic import Field

from evofleet.pipelines.config.spec import Search
from evofleet.pipelines.records import Record, Since

# "search" is work on train rows, and "verify" a child's validation on val rows.
Purpose = Literal["seed", "search", "verify", "test"]
VALIDATE: Final = "verify"
Step = Literal["mutate", "evaluate_shard", "promote", "migrate"]
STEPS: tuple[Step, ...] = ("mutate", "evaluate_shard", "promote", "migrate")


class Attempt(Record):
    """An earlier child, as reflection is told of it."""

    strategy: str
    change: str
    fate: str
    scores: tuple[float, float] | None = None  # its own and its parent's, on the same rows
    broke: tuple[str, ...] = ()  # train rows where it did worse than its parent
    rows: Annotated[int, Since(2)] = 0  # that those scores are the means of
    crashes: Annotated[int, Since(2)] = 0  # among those rows, which the scorer failed on
    worst: Annotated[tuple[str, str] | None, Since(2)] = None  # its id, and the row to quote


@Since(2)
class TrainScore(Record):
    """A parent's mean on the train rows that reflection may read."""

    mean: float
    rows: int
    failed: int  # rows that fell short of the highest score
    confusion: tuple[tuple[str, str, int], ...] = ()  # rows by expected and predicted label


@Since(2)
class Overview(Record):
    """What reflection is told of the parent and of the run, beyond single cases."""

    score: TrainScore | None
    other_failures: tuple[str, ...]  # the parent's failed train rows that are not among its cases
    summarised: bool  # whether those are worth calls that summarise them
    lineage: tuple[Attempt, ...]  # the edits that led to the parent, oldest first
    elsewhere: tuple[Attempt, ...]  # recent edits of other parents
    references: tuple[Attempt, ...]  # each of the other parents, against the first
    turn: int  # how many requests the parent has had before
    longest_request: int | None  # characters, once one was too long for the reflection model


class Proposal(Record):
    """All that a strategy reads, fixed at admission so that a repeated job asks the same thing."""

    strategy: str
    parents: tuple[str, ...]
    traces: tuple[str, ...]  # train rows that the first parent was scored on, worst first
    failures: int  # how many of those fell short of the highest score
    spares: tuple[str, ...]  # train rows outside the minibatch: the few-shot pool
    history: tuple[Attempt, ...]
    # Train rows that the first parent has no score on, each with the relative that failed on it.
    borrowed: dict[str, str] = Field(default_factory=dict)
    children: int = 1  # how many are wanted
    components: tuple[str, ...] = ()  # those to rewrite, where the candidate has named ones
    taken: tuple[str, ...] = ()  # those that a merge copies from the second parent
    overview: Annotated[Overview | None, Since(2)] = None


@Since(2)
class SequentialTerms(Record):
    """The terms of the sequential test on a minibatch, as the scheduler had calibrated them."""

    mean: float  # these two are the prior for the child's gain
    variance: float
    noise: float  # the usual variance of one row's difference
    failure_score: float
    batches: tuple[tuple[float, float], ...]  # the cost and weight of each way to go on
    break_even: float  # the gain that one more evaluation must promise


class Threshold(Record):
    """The promotion threshold: what a candidate must do on a rung, row by row against a rival."""

    against: str
    lead: float | None = 0  # read as `min_gain`
    slack: float = 0  # read as `tolerance`
    sequential: Annotated[SequentialTerms | None, Since(2)] = None  # in place of those two

    @property
    def min_gain(self) -> float | None:
        """The least mean difference from the rival that passes, or None if any does."""
        return self.lead

    @property
    def tolerance(self) -> float:
        """How far `min_gain` is lowered, in units of the scores' spread / sqrt(rows)."""
        return self.slack


class ReservedBudget(Record):
    """The part of the budget that a job must leave for the work that ends the run."""

    evals: int = 0
    cost: float = 0


class Job(Record):
    """The work of one chain: a proposal and its minibatch, or more rows for a candidate."""

    id: int
    purpose: Purpose
    island: int
    round: int
    rows: tuple[str, ...]
    candidate: str | None = None  # None until a proposal has a child
    proposal: Proposal | None = None
    rung: int | None = None  # the rung to decide; None where the scores only serve a comparison
    bar: Threshold | None = None  # read as `threshold`
    probe: float | None = None  # a temperature to try on the task model, in place of rows
    drops_temperature: bool = False  # the task model was found to reject one
    holdback: ReservedBudget = ReservedBudget()  # read as `reserved`
    retry: Annotated[int, Since(2)] = 0  # which retry it is, of rows that met an outage

    @property
    def threshold(self) -> Threshold | None:
        """The promotion threshold for its rung. A seed has none."""
        return self.bar

    @property
    def reserved(self) -> ReservedBudget:
        """The budget that its calls must leave unspent."""
        return self.holdback

    @property
    def is_ungated_val(self) -> bool:
        """Whether it scores a candidate on val without waiting for its rungs' verdicts."""
        return self.purpose == VALIDATE and self.rung is None and not self.retry

    @property
    def first_step(self) -> Step:
        if self.proposal:
            return "mutate"
        return "evaluate_shard" if self.rows or self.probe is not None else "promote"

    def migrates(self, search: Search) -> bool:
        """Return whether its round is one in which its island shares its elites."""
        return search.islands > 1 and self.round > 0 and self.round % search.migrate_every == 0
