"""What a built-in strategy is given, and what it returns."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple, Protocol

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.state.jobs import TrainScore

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
    logged: str = ""  # a reply from production, with its user's rating and comment
    episode: str = ""  # an agent's model calls and tool results, turn by turn


@dataclass(frozen=True)
class Sibling:
    """An earlier child: what it changed, and how that ended."""

    strategy: str
    change: str
    fate: str
    scores: tuple[float, float] | None  # its own and its parent's, on the same rows
    broke: list[str]  # train inputs on which it did worse than its parent
    rows: int = 0  # how many rows those scores are the means of
    crashes: int = 0  # how many of them could not be scored, as after an exception or a timeout
    feedback: str = ""  # the error or the evaluator's feedback on its worst train row


@dataclass
class Room:
    """The characters that a request may take. `request` falls if the model proves to take fewer."""

    evidence: int = 24_000  # for its cases, as their price allows
    request: int = 10**7  # for all of it, as the model's context allows


class Child(NamedTuple):
    """A proposed candidate, with its author's summary of what it changes."""

    candidate: Candidate
    summary: str = ""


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
    failures: int = 0  # how many of `cases` are failures; the rest are successes
    other_failures: Sequence[Case] = ()  # the parent's, beyond those
    summaries: Sequence[str] = ()  # of batches of all its failures
    score: TrainScore | None = None
    lineage: Sequence[Sibling] = ()  # the edits that led to the parent, oldest first
    elsewhere: Sequence[Sibling] = ()  # recent edits of other parents
    about_mates: Mapping[str, Sibling] = field(default_factory=dict)  # by text, against the parent
    turn: int = 0  # how many requests the parent has had before
    room: Room = field(default_factory=Room)


class Proposer(Protocol):
    """A built-in strategy."""

    async def propose(self, brief: FullBrief, ask: Ask) -> Sequence[Child | Candidate | str]:
        """Return the children. A string stands for the parent with that text."""
