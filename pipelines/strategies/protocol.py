"""What a strategy is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example

# Puts one request to the reflection model, within the run's budget, and returns its whole reply.
Ask = Callable[[str], Awaitable[str]]


class NoChild(Exception):
    """The proposal came to nothing. The message is recorded as the reason."""


class RequestTooLong(NoChild):
    """The request does not fit in the reflection model's context."""


@dataclass(frozen=True)
class Case:
    """How the parent did on one train row."""

    input: str
    answer: str | None
    output: str
    score: float | None
    feedback: str
    diagnosis: str = ""
    context: str = ""  # its other columns
    info: Mapping[str, Any] = field(default_factory=dict)  # where the evaluator returned a dict


@dataclass(frozen=True)
class Sibling:
    """An earlier child of the parent."""

    strategy: str
    change: str
    fate: str
    scores: tuple[float, float] | None  # its own and the parent's, on the same train rows
    broke: list[str]  # inputs on which it did worse than the parent


@dataclass(frozen=True)
class FullBrief:
    """What a built-in strategy is given. Every row in it is from train."""

    spec: Spec
    parent: Candidate
    mates: list[Candidate]  # other strong candidates to borrow from
    cases: list[Case]  # worst first
    spares: list[Example]  # rows outside the child's screen, the parent's failures first
    history: list[Sibling]
    rng: Random
    wanted: int = 1  # children
    borrowed: Sequence[Case] = ()  # relatives' failures, on rows that the parent has not met
    component: str | None = None  # the name of the one that `parent` is, and its neighbours
    others: Mapping[str, str] = field(default_factory=dict)


class Proposer(Protocol):
    async def propose(self, brief: FullBrief, ask: Ask) -> Sequence[Candidate | str]:
        """The children. A text stands for the parent with that text."""
