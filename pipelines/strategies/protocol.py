"""What a strategy is given, and what it gives back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from random import Random
from typing import Protocol

from evofleet.pipelines.candidates import Candidate
from evofleet.pipelines.examples import Example
from evofleet.pipelines.facts import Outcome, Trace
from evofleet.pipelines.jobs import Attempt
from evofleet.pipelines.spec import Spec

# Puts one request to the reflection model, within the run's budget, and returns its whole reply.
Ask = Callable[[str], Awaitable[str]]


class NoChild(Exception):
    """The proposal came to nothing. The message is recorded as the reason."""


class RequestTooLong(NoChild):
    """The request does not fit in the reflection model's context."""


@dataclass(frozen=True)
class Case:
    """How the parent did on one train row."""

    example: Example
    outcome: Outcome
    trace: Trace


@dataclass(frozen=True)
class Brief:
    spec: Spec
    parent: Candidate
    mates: list[Candidate]  # other strong candidates to borrow from
    cases: list[Case]  # worst first
    spares: list[Example]  # train rows outside the child's screen, the parent's failures first
    history: tuple[Attempt, ...]
    rng: Random


class Strategy(Protocol):
    reflects: bool  # whether it needs the reflection model
    prior: float  # the gain a proposal that it is credited with until it has a record

    async def propose(self, brief: Brief, ask: Ask) -> list[Candidate]: ...
