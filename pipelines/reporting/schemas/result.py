"""What callers get back. These classes, and their JSON, are public."""

from typing import Literal

from pydantic import JsonValue

from evofleet.pipelines.config.spec import Limits
from evofleet.pipelines.data.messages import Message, messages
from evofleet.pipelines.records import Record
from evofleet.pipelines.state.diversity_grid import Cell
from evofleet.pipelines.state.log_entries import StopReason

State = Literal["running", "paused", "interrupted", "cancelled", "failed", "finished"]


class Score(Record):
    """A mean over `n` rows, with its 95% interval."""

    score: float
    n: int
    low: float
    high: float
    failed: int = 0  # rows among the `n` that the metric could not score; they count as lowest
    missing: int = 0  # rows left out of `n`, by the provider, the budget or speed_bias


class Gain(Record):
    """The best prompt against the seed, row by row, with a 95% interval."""

    mean: float
    low: float
    high: float
    shown: bool  # whether the whole interval lies above zero
    on: Literal["val", "test"]
    n: int
    comparisons: int  # on val, how many candidates the interval is corrected for


class Prompt(Record):
    """A measured candidate."""

    id: str
    text: str
    components: dict[str, str]  # by name; a plain text is the one component `prompt`
    examples: list[Message]  # worked examples, as user and assistant turns
    placeholder: str | None  # the one that takes the input, where the text is the user message
    context: list[str]  # the columns that are sent before the input
    params: dict[str, JsonValue]  # the task model's parameters that the scores hold for
    length: int
    strategy: str
    val: Score
    test: Score | None = None
    objectives: dict[str, float]  # means over val: the metric's numbers, tokens and cost

    def messages(self, input: str | list[Message], /, **columns: object) -> list[Message]:
        """The request for `input`, built as it was scored. `columns` fill other placeholders."""
        return messages(self.text, self.examples, input, columns, self.placeholder, self.context)


class FrontierPrompt(Prompt):
    leads: int  # val rows that it leads on, or 0 where others cover them all
    shortest: bool  # whether no shorter candidate scores as well


class GridPrompt(Prompt):
    cell: Cell


class Spend(Record):
    evals: int
    reflections: int
    judgements: int
    cache_hits: int
    tokens: int
    cost: float | None  # dollars; None where a model has no known price
    seconds: float
    unanswered: int  # calls counted above that brought no reply, and so no tokens or cost


class StrategyRecord(Record):
    """How far one strategy's children got."""

    name: str
    proposals: int
    children: int
    screened: int  # those that passed the first rung
    archived: int


class Result(Record):
    run: str
    status: State
    stop_reason: StopReason | None
    stop_detail: str
    metric: str
    best: Prompt
    seed: Prompt
    gain: Gain
    spend: Spend
    frontier: list[FrontierPrompt]
    grid: list[GridPrompt]
    compressed: Prompt | None  # the shortest prompt that is as good as the best, within tolerance
    text_frontier: list[FrontierPrompt]  # these two are a staged run's
    temperature_frontier: list[FrontierPrompt]
    strategies: list[StrategyRecord]
    notes: list[str]
    warnings: list[str]
    error: str | None = None


class Rung(Record):
    """How many candidates stand on one rung of the ladder."""

    split: Literal["train", "val"]
    rows: int
    queued: int
    measuring: int
    pruned: int
    passed: int


class Status(Record):
    """A run at one moment."""

    run: str
    status: State
    stop_reason: StopReason | None
    stop_detail: str
    metric: str
    best: Score | None
    seed: Score | None
    rounds: int
    refused: int  # proposals that were invalid or duplicates
    rungs: list[Rung]
    strategies: list[StrategyRecord]
    migrations: int
    open_calls: int
    spend: Spend
    limits: Limits
    notes: list[str]
    warnings: list[str]
    error: str | None = None

    def __str__(self) -> str:
        best = f"best {self.best.score:.3f}" if self.best else "measuring the seed"
        seed = f" (seed {self.seed.score:.3f})" if self.seed else ""
        spent = f"{self.spend.evals:,} evaluations, {self.spend.reflections:,} reflections"
        return f"{self.spend.seconds:.0f} s: {best}{seed}, round {self.rounds}, {spent}"
