"""A run's result and status. The classes and their JSON are public."""

from typing import Literal

from pydantic import JsonValue

from evofleet.pipelines import figures
from evofleet.pipelines.config.spec import Limits
from evofleet.pipelines.data.messages import Message, RequestBuilder
from evofleet.pipelines.data.templates import Template
from evofleet.pipelines.records import Record
from evofleet.pipelines.state.diversity_grid import Cell
from evofleet.pipelines.state.log_entries import StopReason

State = Literal["running", "paused", "interrupted", "cancelled", "failed", "finished"]


class Score(Record):
    """A mean or a set-level metric over `n` rows, with its 95% interval from `low` to `high`."""

    score: float
    n: int
    low: float
    high: float
    failed: int = 0  # rows among the `n` that the metric could not score; they count as lowest
    missing: int = 0  # rows left out of `n`, by the provider, the budget or speed_bias
    copies: int = 0  # rows beyond `n` that repeat an input: part of the mean, but no more evidence


class Gain(Record):
    """The best prompt's mean lead over the seed on the same rows, with a 95% interval."""

    mean: float
    low: float
    high: float
    shown: bool  # statistically significant: the whole interval lies above zero
    on: Literal["val", "test"]
    n: int
    comparisons: int  # how many candidates the interval is corrected for
    copies: int = 0  # as in `Score`
    rows_needed: int | None = None  # about how many new rows would settle a gain that is not shown
    unit: Literal["rows", "repeats"] = "rows"  # what `n` and `rows_needed` count


class ClassFigures(Record):
    """How well one class is found. `rows` counts those whose answer it is."""

    label: str
    rows: int
    precision: float
    recall: float
    f1: float


class Classes(Record):
    """A prompt's results by class, on the rows that the gain is on."""

    # Rows by their expected label, and then by the predicted one, which is "" if there is none.
    confusion: dict[str, dict[str, int]]
    figures: list[ClassFigures]


class Prompt(Record):
    """An evaluated candidate: its text, few-shot examples, parameters and scores.

    Use `messages()` to build the request that the scores hold for.
    """

    id: str
    text: str
    components: dict[str, str]  # by name; a plain text is the one component `prompt`
    examples: list[Message]  # few-shot examples, as user and assistant turns
    placeholder: str | None  # the one that takes the input, where the text is the user message
    context: list[str]  # the columns that are sent before the input
    params: dict[str, JsonValue]  # the task model's that the scores hold for, tools included
    length: int
    strategy: str
    val: Score
    test: Score | None = None
    objectives: dict[str, float]  # means over val: the metric's numbers, tokens and cost
    tokens_per_1000: int | None = None  # for 1,000 calls, as measured on val; None where unknown
    cost_per_1000: float | None = None  # in dollars
    classes: Classes | None = None  # for the seed and the best, where the answers are labels
    must_pass_failures: int = 0  # must-pass rows that it does not pass
    template: Template | None = None  # its syntax and the messages around it; None for a plain text

    def messages(self, input: str | list[Message], /, **columns: object) -> list[Message]:
        """Return the chat messages for `input`, built exactly as they were for scoring.

        `columns` fill the other placeholders and the context columns. It raises `BadInput` if a
        template does not render with them.
        """
        builder = RequestBuilder(self.text, self.template, self.placeholder, self.context)
        return builder.request(self.examples, input, columns)


class FrontierPrompt(Prompt):
    """A prompt that leads on some val rows, or scores better than every shorter prompt."""

    leads: int  # val rows that it leads on, or 0 where others cover them all
    shortest: bool  # whether no shorter candidate scores as well


class GridPrompt(Prompt):
    """The best prompt in its cell of the diversity grid."""

    cell: Cell


class Spend(Record):
    """Spend is what a run has used: calls by role, tokens, money and time."""

    evals: int
    reflections: int
    judgements: int
    cache_hits: int
    tokens: int
    cost: float | None  # dollars; None where a model has no known price
    seconds: float
    unanswered: int  # calls counted above that brought no reply, and so no tokens or cost
    episode_calls: int = 0  # the paid model calls of an agent's episodes, which `evals` counts
    unanswered_cost: float = 0  # the most that the unanswered calls may cost; known under max_cost
    prompt_cache_saving: float = 0  # dollars that providers' prompt caches took off `cost`


class StrategyRecord(Record):
    """How far one strategy's children got."""

    name: str
    proposals: int
    children: int
    screened: int  # those that passed the first rung, the train minibatch
    archived: int


class Agreement(Record):
    """The `share` of `n` rated replies that the judge graded as their users did.

    Its 95% interval runs from `low` to `high`.
    """

    share: float
    low: float
    high: float
    n: int
    liked: int
    liked_passed: int
    rejected: int
    rejected_failed: int


class Result(Record):
    """What a run has found.

    `best` is the prompt to use, and `gain` says whether it beats `seed` by more than chance. Read
    `warnings` before you rely on it.
    """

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
    judge_agreement: Agreement | None = None  # where a rubric scores rated logs
    must_pass_rows: int = 0  # how many the run has
    unanswered_rows: int = 0  # of the gain's split, that got a reply with the seed and not the best


class Rung(Record):
    """The number of candidates at one rung, by status.

    Once the search has stopped, `queued` and `measuring` count those that it left unfinished.
    """

    split: Literal["train", "val"]
    rows: int
    queued: int
    measuring: int
    pruned: int
    passed: int


class Status(Record):
    """A run's progress at one moment. `str()` gives it in one line."""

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
        best = f"best {figures.mean(self.best.score)}" if self.best else "evaluating the seed"
        seed = f" (seed {figures.mean(self.seed.score)})" if self.seed else ""
        spent = f"{self.spend.evals:,} evaluations, {self.spend.reflections:,} reflections"
        return f"{self.spend.seconds:.0f} s: {best}{seed}, round {self.rounds}, {spent}"
