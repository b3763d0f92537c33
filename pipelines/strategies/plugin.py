"""The protocol for users' strategies. It is public, so it holds plain data only."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol

from evofleet.pipelines.strategies.protocol import Case, FullBrief, Sibling


@dataclass(frozen=True, kw_only=True)
class Brief:
    """The input of a strategy: the parent's text, and how it did.

    Every row in it is from train, so a strategy cannot leak val or test into a prompt.
    """

    parent: str
    mates: Sequence[str] = ()  # reference prompts: other strong texts to borrow from
    cases: Sequence[Case] = ()  # the parent's results, worst first
    rows: Sequence[dict[str, Any]] = ()  # other train rows, as the user gave them
    history: Sequence[Sibling] = ()  # the parent's earlier children
    objective: str = ""
    background: str = ""
    wanted: int = 1  # how many children to propose
    component: str | None = None  # its name, where `parent` is one component of several
    rng: Random = field(default_factory=Random)


class Strategy(Protocol):
    """An object that proposes new texts from a parent. Pass one in the option `strategies`."""

    def propose(self, brief: Brief, ask: Any) -> Sequence[str] | Awaitable[Sequence[str]]:
        """Return new texts, or raise `NoChild` with the reason why there are none.

        `ask(text)` returns the reflection model's reply. In an async method, await it.
        """


def brief_of(full: FullBrief) -> Brief:
    """Return the public view of what a built-in strategy is given."""
    return Brief(
        parent=full.parent.text,
        mates=[mate.text for mate in full.mates],
        cases=full.cases,
        rows=[row.columns for row in full.example_pool],
        history=full.history,
        objective=full.spec.proposing.objective,
        background=full.spec.proposing.background,
        wanted=full.wanted,
        component=full.component,
        rng=full.rng,
    )
