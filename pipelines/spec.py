"""A run's settings, in small frozen groups. The flags, the run file and the API all feed these."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from evofleet.pipelines.records import Record

Text = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=1, le=10**12, strict=True)]
Seconds = Annotated[float, Field(gt=0, le=10**8)]
Retries = Annotated[int, Field(ge=0, le=100)]

REPLY_LIMITS = ("max_tokens", "max_completion_tokens")  # the parameters that bound a reply


class Price(Record):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def of(self, read: int, written: int) -> float:
        return (read * self.input + written * self.output) / 1e6


class Model(Record):
    """A litellm model and how to call it."""

    name: Text
    api_base: str | None = None
    params: dict[str, JsonValue] = Field(default_factory=dict)
    price: Price | None = None
    timeout: Seconds = 300
    retries: Retries = 6


class Limits(Record):
    """When a run stops, and how hard it may press the provider."""

    target: float | None = None
    max_evals: Count | None = None
    max_seconds: Seconds | None = None
    max_cost: float | None = Field(None, gt=0, le=10**6)
    max_rounds: Count | None = None
    concurrency: Count = Field(16, le=4096)


class Search(Record):
    """How candidates are proposed and compared."""

    strategies: tuple[Text, ...] = ()
    islands: Count = Field(1, le=64)
    width: Count = 4
    screen: Count | None = None
    rungs: tuple[Annotated[float, Field(gt=0)], ...] = ()
    tolerance: float = Field(0.25, ge=0)
    force_after: Count = 3
    converge_after: Count = 12
    migrate_every: Count = 2
    migrants: Count = 2
    max_examples: Count = 12
    random_seed: int = Field(0, ge=0, lt=2**63)


class Rules(Record):
    """What every child must respect."""

    protect: tuple[Text, ...] = ()
    max_length: Count = 20_000
    refuse_leaks: bool = False


class Scoring(Record):
    """A built-in metric by name, or the user's metric or evaluator as `module:function`."""

    kind: Literal["builtin", "metric", "evaluator"]
    name: str
    labels: tuple[str, ...] = ()
    timeout: Seconds = 60

    @property
    def bounded(self) -> bool:
        """Whether every score is known to lie between 0 and 1."""
        return self.kind == "builtin"


class Sizes(Record):
    train: int
    test: int
    screen: int  # train rows on rung 0
    rungs: tuple[int, ...]  # val rows on rungs 1 and up; the last is all of val

    @property
    def val(self) -> int:
        return self.rungs[-1]

    @property
    def last_rung(self) -> int:
        return len(self.rungs)


class Spec(Record):
    task_model: Model | None
    reflection_model: Model | None
    scoring: Scoring
    sizes: Sizes
    input_slot: str | None = None
    limits: Limits = Limits()
    search: Search = Search()
    rules: Rules = Rules()
