"""The problem of one run: a world, its priced models and its limits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from benchmarks import notes, subtle
from benchmarks.priced.models import Models
from benchmarks.replay.table import Table
from benchmarks.worlds import world_of
from evofleet.testing import SEED_PROMPT

RULE_WORLDS = ("routing", "noisy", "wide", "notes", "flat", "rich")
WORLDS = ("replay", "subtle", *RULE_WORLDS)
SLOTS = 32  # requests that the provider serves at once, where the world does not say
TARGET_SECONDS = 14_400  # the time limit of a run to a target


class Terms(NamedTuple):
    """Terms are the limits and prices that all entrants of a comparison get."""

    dollars: float | None = None
    seconds: float | None = None
    to_target: bool = False  # whether a run ends at its rule world's target
    task_price: float = 1  # these two multiply the usual prices
    reflection_price: float = 1

    def __str__(self) -> str:
        usual = self._field_defaults
        return " ".join(f"{k}={v:g}" for k, v in self._asdict().items() if v != usual[k])


class Case(NamedTuple):
    """One draw of a world. Entrants are paired by it."""

    world: str
    seed: int
    table: Path | None = None  # the replay's

    def __str__(self) -> str:
        return f"{self.table.name if self.table else self.world}/{self.seed}"


@dataclass(frozen=True)
class Problem:
    """All that an entrant is given, and the world that knows the truth."""

    case: Case
    terms: Terms
    world: Any
    models: Models
    seed_prompt: str
    metric: Callable[[str, dict], tuple[float, str]] | None  # None where the rows have answers
    slots: int
    target: float | None

    def gain(self, prompt: str, turns: Sequence[str] = (), temperature=None) -> float:
        """Return the true gain of a prompt, with its few-shot turns, over the seed."""
        return self.world.truth(prompt, turns, temperature) - self.world.truth(self.seed_prompt)


class Finish(NamedTuple):
    """How an entrant's run ended."""

    gain: float  # the true gain of the prompt that it returned
    score: float  # that it reported for that prompt
    length: int
    seconds: float
    stop_reason: str
    curve: list[tuple[float, float, float]]  # seconds, dollars and true gain at each new best
    interval: tuple[float, float] | None = None  # that it reported for the gain
    shown: bool | None = None


def cases_of(world: str, seeds: Sequence[int], tables: Sequence[Path]) -> list[Case]:
    """Return a case for each seed and, in the replay, for each table."""
    files = tables if world == "replay" else [None]
    return [Case(world, seed, table) for seed in seeds for table in files]


def problem_of(case: Case, terms: Terms) -> Problem:
    """Return a fresh problem. A world is used up by a run, as its models draw random numbers."""
    metric, slots, target = None, SLOTS, None
    if case.world == "replay":
        world = Table(case.table, case.seed)
        prompt = world.seed_prompt
    elif case.world == "subtle":
        world = subtle.Subtle(case.seed)
        prompt, metric = world.seed_prompt, subtle.check
    else:
        world = world_of(case.world, case.seed)
        prompt, metric = (notes.SEED, notes.check) if case.world == "notes" else (SEED_PROMPT, None)
        slots, target = world.setting.slots, world.setting.target if terms.to_target else None
    models = Models(world, Random(f"{case}/latency"), terms.task_price, terms.reflection_price)
    return Problem(case, terms, world, models, prompt, metric, slots, target)
