"""The protocol for users' strategies. It is public, so it holds plain data and no internals."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol

from evofleet.pipelines.strategies.protocol import Case, FullBrief, Sibling


@dataclass(frozen=True, kw_only=True)
class Brief:
    """All that a strategy knows. Every row in it is from train."""

    parent: str
    mates: Sequence[str] = ()  # other strong texts to borrow from
    cases: Sequence[Case] = ()  # worst first
    rows: Sequence[dict[str, Any]] = ()  # others, as the user gave them
    history: Sequence[Sibling] = ()
    objective: str = ""
    background: str = ""
    wanted: int = 1  # children
    component: str | None = None  # the name of the one that `parent` is
    rng: Random = field(default_factory=Random)


class Strategy(Protocol):
    def propose(self, brief: Brief, ask: Any) -> Sequence[str] | Awaitable[Sequence[str]]:
        """New texts. `ask(text)` returns the reflection model's reply, or in an async
        method something to await for it."""


def brief_of(full: FullBrief) -> Brief:
    return Brief(
        parent=full.parent.text,
        mates=[mate.text for mate in full.mates],
        cases=full.cases,
        rows=[row.columns for row in full.spares],
        history=full.history,
        objective=full.spec.proposing.objective,
        background=full.spec.proposing.background,
        wanted=full.wanted,
        component=full.component,
        rng=full.rng,
    )
