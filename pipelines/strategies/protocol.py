"""What a built-in strategy is given, and what it returns."""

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
    """A strategy raises this when it has no child. The message is recorded as the reason."""


class RequestTooLong(NoChild):
    """The request does not fit in the reflection model's context."""


@dataclass(frozen=True)
class Case:
    """How the parent did on one train row. `answer` is the expected one."""

    input: str
    answer: str | None
    output: str
    score: float | None
    feedback: str
    diagnosis: str = ""  # the LLM judge's, where there is one
    context: str = ""  # the row's other columns
    info: Mapping[str, Any] = field(default_factory=dict)  # where the evaluator returned a dict


@dataclass(frozen=True)
class Sibling:
    """An earlier child of the parent: what it changed, and how that ended."""

    strategy: str
    change: str
    fate: str
    scores: tuple[float, float] | None  # its own and the parent's, on the same train rows
    broke: list[str]  # inputs on which it did worse than the parent


@dataclass(frozen=True)
class FullBrief:
    """The input of a built-in strategy. Every row in it is from train."""

    spec: Spec
    parent: Candidate
    mates: list[Candidate]  # reference prompts: other strong candidates to borrow from
    cases: list[Case]  # worst first
    example_pool: list[Example]  # rows outside the child's minibatch, the parent's failures first
    history: list[Sibling]
    rng: Random
    wanted: int = 1  # how many children to propose
    borrowed: Sequence[Case] = ()  # relatives' failures, on rows new to the parent
    component: str | None = None  # its name, where `parent` is one component of several
    others: Mapping[str, str] = field(default_factory=dict)  # the other components, by name


class Proposer(Protocol):
    """A built-in strategy."""

    async def propose(self, brief: FullBrief, ask: Ask) -> Sequence[Candidate | str]:
        """Return the children. A string stands for the parent with that text."""
