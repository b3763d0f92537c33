"""A run's settings, in small frozen groups. The flags, the run file and the API all feed these."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field, JsonValue

from evofleet.pipelines.records import Record, Since

Text = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=1, le=10**12, strict=True)]
Seconds = Annotated[float, Field(gt=0, le=10**8)]
Retries = Annotated[int, Field(ge=0, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]
Margin = Annotated[float, Field(ge=0)]  # in units of the score
Period = Annotated[int, Field(ge=0, le=10**6)]  # rounds; 0 is never
Role = Literal["mutate", "evaluate"]  # of a worker
Preset = Literal["balanced", "conservative", "aggressive", "none"]

Transport = Literal["auto", "direct", "litellm"]
PYTHON = "python/"  # starts the name of a model that is a function
SCORE = "score"  # the objective of a metric that returns one number
MOST_CHILDREN = 8  # of one proposal
USUAL_CONCURRENCY = 16  # where neither the user nor a provider has shown another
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
    transport: Transport = "auto"

    @property
    def function(self) -> str | None:
        """The name of the user's function, where that is the model."""
        return self.name.removeprefix(PYTHON) if self.name.startswith(PYTHON) else None


class Limits(Record):
    """When a run stops, and how hard it may press the provider."""

    target: float | None = None
    max_evals: Count | None = None
    max_seconds: Seconds | None = None
    max_cost: float | None = Field(None, gt=0, le=10**6)
    max_rounds: Count | None = None
    concurrency: int | None = Field(None, ge=1, le=4096, strict=True)  # None follows the provider
    priority: int = Field(4, ge=1, le=100, strict=True)  # its weight where runs compete


class Search(Record):
    """The shape of the search: islands, each with rounds of `parents` times `mutations`."""

    islands: int = Field(1, ge=1, le=64, strict=True)
    topology: Literal["ring", "broadcast"] = "ring"
    migrate_every: Count = 2
    migrants: Count = 2
    preset: Literal["fast", "thrifty"] = "fast"
    leaders: Count = 2  # the best candidates, among which parents are drawn
    parents: Count = 4
    mutations: Count = 1
    keep: Count | None = None  # a round's best improvements; None keeps all that pass the gate
    staged: bool = False
    random_seed: int = Field(0, ge=0, lt=2**63)

    @property
    def width(self) -> int:
        return self.parents * self.mutations


class Proposing(Record):
    """How children are made."""

    strategies: tuple[Text, ...] = ()
    rule_share: Share | None = None
    objective: str = Field("", max_length=10_000)
    background: str = Field("", max_length=50_000)
    mates: int = Field(2, ge=0, le=8)
    children: int = Field(1, ge=1, le=MOST_CHILDREN, strict=True)
    max_examples: Count = 12
    mutate: Literal["one", "all"] = "one"  # of a candidate's components
    merge_every: Period = 0
    merge_uplift: Margin = 0.01
    compress_every: Period = 0
    compress_tolerance: Margin = 0.005
    compress_tokens: Count = 2048


class Ladder(Record):
    """How children are compared, and what they must do to move up."""

    ladder: Preset = "balanced"
    screen: Count | None = None
    rungs: tuple[Annotated[float, Field(gt=0)], ...] = ()
    tolerance: Margin | None = None
    rung_tolerances: tuple[Margin, ...] = ()
    gate: Literal["parent", "halving"] = "parent"
    halving_share: Share = Field(0.4, gt=0)
    halving_gain: Margin = 0.01
    adapt: bool = False
    speed_bias: Share = 0
    force_after: Count = 3
    queue_limit: Count = 64


class Stopping(Record):
    """When the governor calls a search converged."""

    epoch: Count = 5  # rounds
    patience: Count = 6
    low_epochs: Count = 3


class Judging(Record):
    """Which of a parent's cases get a diagnosis, from a template or the user's function."""

    judge: Text | None = None
    judge_rate: Share = Field(1, gt=0)
    judge_successes: bool = False


class Rules(Record):
    """What every child must respect."""

    protect: tuple[Text, ...] = ()
    max_length: Count = 20_000
    keep_placeholders: bool = True
    refuse_leaks: bool = False
    validators: tuple[Text, ...] = ()


class Evaluating(Record):
    """How often a row is scored, and how an evaluator is run."""

    samples: int = Field(1, ge=1, le=1000, strict=True)
    serial: bool = False
    isolate: bool = False
    memory_mb: int | None = Field(None, ge=32, le=2**24)


class ScoringTraits(NamedTuple):
    """What a kind of scoring declares. Code asks these, and never compares `Scoring.kind`."""

    rollout: str  # what runs a candidate, by its name in `workers.evaluation.kinds`
    name_option: str | None = None  # the option whose value is `Scoring.name`
    built_in: bool = False  # evofleet grades, so there is one objective, from 0 to 1
    uses_judge: bool = False  # the judge model grades


_TRAITS = {
    "builtin": ScoringTraits("model", "metric", built_in=True),
    "rubric": ScoringTraits("model", built_in=True, uses_judge=True),
    "metric": ScoringTraits("model", "metric"),
    "evaluator": ScoringTraits("function", "evaluator"),
    "batch_evaluator": ScoringTraits("batch", "batch_evaluator"),
    "command": ScoringTraits("command"),
    "adapter": ScoringTraits("gepa_adapter", "adapter"),
    "program": ScoringTraits("dspy_program", "metric"),
}


class Scoring(Record):
    """How a run scores: with a metric on a model's output, or with an evaluator of the user's."""

    kind: Literal[
        "builtin",
        "rubric",
        "metric",
        "evaluator",
        "batch_evaluator",
        "command",
        "adapter",
        "program",
    ]
    name: str
    labels: tuple[str, ...] = ()
    rubric: str = ""
    json_schema: str = ""
    command: tuple[str, ...] = ()
    program: str | None = None  # a DSPy program, whose metric `name` is
    wants_states: bool = False  # whether the evaluator takes each row's best results so far
    # What makes one score of a row's objectives: the user's function, or else a weighted sum.
    function: str | None = None
    weights: dict[str, float] = Field(default_factory=lambda: {SCORE: 1.0})
    timeout: Seconds = 60
    rollout: Annotated[str, Since(2)] = ""  # the name of one that replaces the kind's own

    @property
    def traits(self) -> ScoringTraits:
        return _TRAITS[self.kind]

    @property
    def is_evaluator(self) -> bool:
        """Return whether the user's code grades the candidate itself, and not a model's output."""
        return self.traits.rollout != "model"

    @property
    def user_code(self) -> list[str]:
        """Return the names of the user's functions and objects that scoring loads."""
        grader = self.name if self.traits.name_option and not self.traits.built_in else None
        return [name for name in (grader, self.function, self.program) if name]

    @property
    def is_plain(self) -> bool:
        """Return whether the score is the metric's own, with no weights and no `scoring_fn`."""
        return self.function is None and self.weights == {SCORE: 1}

    @property
    def bounded(self) -> bool:
        """Return whether every score is known to lie between 0 and 1."""
        return self.traits.built_in and self.is_plain

    @property
    def title(self) -> str:
        """Return the metric's name for people, with what candidates are ranked by."""
        terms = (name if w == 1 else f"{w:g} * {name}" for name, w in self.weights.items())
        ranking = self.function or " + ".join(terms).replace("+ -", "- ")
        return self.name if self.is_plain else f"{self.name}, ranked by {ranking}"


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
    judge_model: Model | None = None
    scoring: Scoring
    sizes: Sizes
    input_slot: str | None = None
    context: tuple[str, ...] = ()
    components: tuple[str, ...] = ()  # their names, unless the candidate is a plain text
    one_problem: bool = False  # there is no data, and each row is a sample
    measuring: bool = False  # the seeds are scored on val, outside the cache, and that is all
    plugins: dict[str, str] = Field(default_factory=dict)  # where users' strategies are, by name
    limits: Limits = Limits()
    search: Search = Search()
    proposing: Proposing = Proposing()
    ladder: Ladder = Ladder()
    stopping: Stopping = Stopping()
    judging: Judging = Judging()
    rules: Rules = Rules()
    evaluating: Evaluating = Evaluating()

    @property
    def model_names(self) -> dict[str, str]:
        roles = {role: getattr(self, f"{role}_model") for role in ("task", "reflection", "judge")}
        return {role: model.name for role, model in roles.items() if model}

    def models(self, role: Role) -> list[Model]:
        """All that a worker in this role may call."""
        if role == "mutate":
            own, judges = self.reflection_model, self.judging.judge is not None
        else:
            own, judges = self.task_model, self.scoring.traits.uses_judge
        return [model for model in (own, self.judge_model if judges else None) if model]

    def user_code(self, role: Role) -> list[str]:
        """All that a worker in this role must be able to load."""
        proposing = (self.judging.judge, *self.rules.validators, *self.plugins.values())
        names = proposing if role == "mutate" else self.scoring.user_code
        models = (model.function for model in self.models(role))
        return [name for name in (*names, *models) if name and ":" in name]
