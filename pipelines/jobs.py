"""A job: the work of one Celery chain. It lives in Redis; its messages carry only its number."""

from typing import Literal

from evofleet.pipelines.records import Record

Purpose = Literal["seed", "search", "verify", "test"]
Step = Literal["mutate", "evaluate_shard", "promote", "migrate"]
STEPS: tuple[Step, ...] = ("mutate", "evaluate_shard", "promote", "migrate")


class Attempt(Record):
    """An earlier child of a parent, as reflection is told of it."""

    strategy: str
    change: str
    fate: str


class Proposal(Record):
    """All that a strategy reads, fixed at admission so that a repeated job asks the same thing."""

    strategy: str
    parents: tuple[str, ...]
    traces: tuple[str, ...]  # train rows that the first parent was scored on, worst first
    spares: tuple[str, ...]  # train rows that may become worked examples
    history: tuple[Attempt, ...]


class Holdback(Record):
    """The part of the budget that a job must leave for the work that ends the run."""

    evals: int = 0
    cost: float = 0


class Job(Record):
    id: int
    purpose: Purpose
    island: int
    round: int
    rows: tuple[str, ...]
    candidate: str | None = None  # None until a proposal has a child
    proposal: Proposal | None = None
    rung: int | None = None  # the rung to judge; None where the scores only serve a comparison
    against: str | None = None  # whom the gate compares the candidate with
    holdback: Holdback = Holdback()

    @property
    def first_step(self) -> Step:
        return "mutate" if self.proposal else "evaluate_shard" if self.rows else "promote"
