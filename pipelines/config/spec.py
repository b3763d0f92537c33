"""A run's stored settings, in small frozen groups.

A field with an `Option` marker is also a flag, a run-file key and a Python keyword. An option that
the client converts before it is stored is declared in `evofleet.client.options.settings`.
"""

import re
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, JsonValue

from evofleet.pipelines.config.option import Option, Topic
from evofleet.pipelines.data.outcomes import SCORE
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
MOST_CHILDREN = 8  # of one proposal
USUAL_CONCURRENCY = 16  # where neither the user nor a provider has shown another
TOOL_LOOP_TURNS, AGENT_TURNS = 20, 100  # the usual max_turns of evofleet's loop, and of any other
REPLY_LIMITS = ("max_tokens", "max_completion_tokens")  # the parameters that bound a reply


class Price(Record):
    """A model's price, in dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def of(self, read: int, written: int) -> float:
        """Return the cost in dollars of so many input and output tokens."""
        return (read * self.input + written * self.output) / 1e6


class Model(Record):
    """A litellm model, and how to call it."""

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
    """The options that say when a run stops, and how much load it may put on a provider."""

    target: Annotated[
        float | None, Option(Topic.LIMITS, "Stop at this score on all of val.", "SCORE")
    ] = None
    max_evals: Annotated[
        Count | None,
        Option(
            Topic.LIMITS,
            "The budget of paid task-model or evaluator calls, test included.",
            common=True,
            verify=True,
            default_text="set from the data, if there is no other budget",
        ),
    ] = None
    max_seconds: Annotated[
        Seconds | None,
        Option(Topic.LIMITS, "The budget of running time, from the first task.", "SECONDS"),
    ] = None
    max_cost: Annotated[
        float | None,
        Option(
            Topic.LIMITS, "The budget in dollars, for all models.", "USD", common=True, verify=True
        ),
    ] = Field(None, gt=0, le=10**6)
    max_rounds: Annotated[
        Count | None, Option(Topic.LIMITS, "The budget of rounds for each island.")
    ] = None
    concurrency: Annotated[
        int | None,
        Option(
            Topic.LIMITS,
            "The most calls that are open at once, reflection included.",
            verify=True,
            default_text=f"what the provider takes; {USUAL_CONCURRENCY} for an evaluator",
        ),
    ] = Field(None, ge=1, le=4096, strict=True)
    priority: Annotated[
        int,
        Option(
            Topic.LIMITS,
            "The run's weight where runs compete for workers or a provider.",
            verify=True,
        ),
    ] = Field(4, ge=1, le=100, strict=True)


class Search(Record):
    """The options that shape the search: islands, with rounds of `parents` times `mutations`."""

    islands: Annotated[
        int, Option(Topic.ROUNDS, "Separate populations, which exchange their best candidates.")
    ] = Field(1, ge=1, le=64, strict=True)
    topology: Annotated[
        Literal["ring", "broadcast"],
        Option(Topic.ROUNDS, "Which islands receive an island's migrants."),
    ] = "ring"
    migrate_every: Annotated[Count, Option(Topic.ROUNDS, "Rounds between migrations.")] = 2
    migrants: Annotated[Count, Option(Topic.ROUNDS, "Candidates in each migration.")] = 2
    preset: Annotated[
        Literal["fast", "thrifty"],
        Option(Topic.ROUNDS, "Defaults that favour less time or fewer calls."),
    ] = "fast"
    leaders: Annotated[
        Count, Option(Topic.ROUNDS, "How many of the best candidates the parents are drawn from.")
    ] = 2
    parents: Annotated[Count, Option(Topic.ROUNDS, "Parents in each round of an island.")] = 4
    mutations: Annotated[Count, Option(Topic.ROUNDS, "Proposals from each parent.")] = 1
    keep: Count | None = None  # a round's best improvements; None keeps all that pass the gate
    staged: Annotated[
        bool,
        Option(Topic.ROUNDS, "Spend 70% of the budget on the text, and then 30% on temperatures."),
    ] = False
    random_seed: Annotated[
        int,
        Option(
            Topic.ROUNDS,
            "Orders the rows and seeds the choices. The order of replies still varies a run.",
        ),
    ] = Field(0, ge=0, lt=2**63)

    @property
    def width(self) -> int:
        """The number of proposals in one round of an island."""
        return self.parents * self.mutations


class Proposing(Record):
    """The options that say how children are proposed."""

    strategies: tuple[Text, ...] = ()
    rule_share: Annotated[
        Share | None,
        Option(
            Topic.PROPOSALS,
            "The share of proposals that are rule edits, which cost no call.",
            "SHARE",
            default_text="the bandit decides",
        ),
    ] = None
    objective: Annotated[
        str, Option(Topic.DATA, "What a good prompt achieves. Reflection reads it.", "TEXT")
    ] = Field("", max_length=10_000)
    background: Annotated[str, Option(Topic.DATA, "What else reflection should know.", "TEXT")] = (
        Field("", max_length=50_000)
    )
    mates: Annotated[
        int,
        Option(Topic.PROPOSALS, "Reference prompts: other strong candidates that reflection sees."),
    ] = Field(2, ge=0, le=8)
    children: Annotated[
        int, Option(Topic.PROPOSALS, "Prompts to ask for in one reflection call.")
    ] = Field(1, ge=1, le=MOST_CHILDREN, strict=True)
    max_examples: Annotated[
        Count, Option(Topic.PROPOSALS, "The most few-shot examples in a prompt.")
    ] = 12
    mutate: Annotated[
        Literal["one", "all"],
        Option(Topic.PROPOSALS, "Which of a candidate's components a proposal rewrites.", "WHICH"),
    ] = "one"
    merge_every: Annotated[
        Period,
        Option(Topic.PROPOSALS, "Rounds between merges of two candidates.", default_text="never"),
    ] = 0
    merge_uplift: Annotated[Margin, Option(Topic.PROPOSALS, "The minimum gain of a merge.")] = 0.01
    compress_every: Annotated[
        Period,
        Option(
            Topic.PROPOSALS, "Rounds between attempts at a shorter prompt.", default_text="never"
        ),
    ] = 0
    compress_tolerance: Annotated[
        Margin, Option(Topic.PROPOSALS, "The score that a shorter prompt may lose.")
    ] = 0.005
    compress_tokens: Annotated[
        Count, Option(Topic.PROPOSALS, "The most tokens in a shorter prompt.")
    ] = 2048


class Ladder(Record):
    """The options that say on which rows a child is scored, and when it is promoted."""

    ladder: Annotated[
        Preset,
        Option(Topic.PROMOTION, "The fixed ladder's schedule: its rungs' sizes and tolerance."),
    ] = "balanced"
    screen: Annotated[
        Count | None,
        Option(
            Topic.PROMOTION,
            "Train rows in the minibatch, which is the first rung.",
            default_text="the ladder's",
        ),
    ] = None
    rungs: Annotated[
        tuple[Annotated[float, Field(gt=0)], ...],
        Option(
            Topic.PROMOTION,
            "The fixed ladder's val rungs, as shares up to 1 or counts of rows. All of val is "
            "always the last.",
            default_text="the ladder's",
        ),
    ] = ()
    tolerance: Annotated[
        Margin | None,
        Option(
            Topic.PROMOTION,
            "On the fixed ladder, a child may trail its parent by X / sqrt(rows) of the score "
            "range.",
            default_text="the ladder's",
        ),
    ] = None
    rung_tolerances: Annotated[
        tuple[Margin, ...],
        Option(
            Topic.PROMOTION,
            "How far a child may trail its parent on each val rung of the fixed ladder, in place "
            "of `--tolerance`.",
        ),
    ] = ()
    gate: Annotated[
        Literal["sequential", "parent", "halving"],
        Since(2, "sequential"),
        Option(
            Topic.PROMOTION,
            "The rule that decides which children are promoted.",
            default="sequential",
            default_text="{}, or parent beside an option of the fixed ladder",
        ),
    ] = "parent"
    halving_share: Annotated[
        Share,
        Option(Topic.PROMOTION, "The share of a cohort that the halving gate promotes.", "SHARE"),
    ] = Field(0.4, gt=0)
    halving_gain: Annotated[
        Margin, Option(Topic.PROMOTION, "The minimum gain that the halving gate promotes.")
    ] = 0.01
    adapt: Annotated[
        bool,
        Option(
            Topic.PROMOTION, "Adapt the fixed ladder to the prune rate.", flag="--adapt/--no-adapt"
        ),
    ] = False
    speed_bias: Annotated[
        Share,
        Option(
            Topic.PROMOTION, "The higher it is, the fewer val rows are needed to reach `--target`."
        ),
    ] = 0
    force_after: Annotated[
        Count,
        Option(
            Topic.PROMOTION, "Rounds that a rung may be idle before its best candidate is promoted."
        ),
    ] = 3
    queue_limit: Annotated[
        Count, Option(Topic.PROMOTION, "The most candidates in an island's queue.")
    ] = 64

    @property
    def is_sequential(self) -> bool:
        """Whether the run uses the sequential test, and not a ladder of fixed rungs."""
        return self.gate == "sequential"


class Stopping(Record):
    """The options of the convergence check, which stops a run early."""

    epoch: Annotated[Count, Option(Topic.CONVERGENCE, "Rounds in an epoch.")] = 5
    patience: Annotated[
        Count, Option(Topic.CONVERGENCE, "Stop after this many epochs without a better score.")
    ] = 6
    low_epochs: Annotated[
        Count,
        Option(Topic.CONVERGENCE, "Stop after this many epochs in a row with almost no progress."),
    ] = 3


class Judging(Record):
    """The options that say which cases the LLM judge diagnoses for reflection."""

    judge: Text | None = None
    judge_rate: Annotated[
        Share, Option(Topic.PROPOSALS, "The share of cases that the LLM judge diagnoses.", "SHARE")
    ] = Field(1, gt=0)
    judge_successes: Annotated[
        bool, Option(Topic.PROPOSALS, "Diagnose successes as well as failures.")
    ] = False


class Rules(Record):
    """The rules that a child must meet before it is scored."""

    protect: Annotated[
        tuple[Text, ...],
        Option(Topic.RULES, "A passage of the seed that must stay word for word.", "TEXT"),
    ] = ()
    max_length: Annotated[
        Count,
        Option(
            Topic.RULES,
            "The most characters in a prompt, few-shot examples included.",
            default_text="{}, or twice the longest seed if that is more",
        ),
    ] = 20_000
    keep_placeholders: Annotated[
        bool,
        Option(
            Topic.RULES,
            "A child must keep each `{name}` of its parent.",
            default_text="{}; with an evaluator, only if a seed has one",
        ),
    ] = True
    refuse_leaks: Annotated[
        bool,
        Option(
            Topic.RULES,
            "Refuse, and not just flag, a child that quotes train rows with their answers at "
            "length.",
        ),
    ] = False
    validators: tuple[Text, ...] = ()


class Evaluating(Record):
    """The options that say how often a row is scored, and how an evaluator is run."""

    samples: Annotated[
        int, Option(Topic.SCORING, "Scores to average for each row. Each is a paid evaluation.")
    ] = Field(1, ge=1, le=1000, strict=True)
    serial: Annotated[
        bool,
        Option(
            Topic.EVALUATORS,
            "Make one call at a time, over the whole fleet.",
            verify=True,
            default_text="on only for an adapter",
            flag="--serial/--no-serial",
        ),
    ] = False
    isolate: Annotated[
        bool,
        Option(
            Topic.EVALUATORS,
            "Make each call of an evaluator or a tool in a process of its own.",
            verify=True,
        ),
    ] = False
    memory_mb: Annotated[
        int | None,
        Option(
            Topic.EVALUATORS,
            "The memory limit of each such process, or of a command.",
            "MB",
            verify=True,
        ),
    ] = Field(None, ge=32, le=2**24)


@Since(2)
class Agent(Record):
    """The options of a run whose task model has tools, or is called several times for one row."""

    optimize_tools: Annotated[
        bool,
        Option(
            Topic.AGENTS,
            "Also rewrite the descriptions of the tools, their parameters and a `response_format`.",
            verify=True,
        ),
    ] = False
    tool_functions: tuple[Text, ...] = ()
    max_turns: Annotated[
        int | None,
        Option(
            Topic.AGENTS,
            "The most model calls in one episode.",
            verify=True,
            default_text=f"{TOOL_LOOP_TURNS} with tool functions, and otherwise {AGENT_TURNS}",
        ),
    ] = Field(None, ge=1, le=10_000, strict=True)

    @property
    def functions_by_tool(self) -> dict[str, str]:
        """The name that loads each tool's function. A tool has the name of its function."""
        return {re.split("[:.]", name)[-1].partition("#")[0]: name for name in self.tool_functions}


class ScoringTraits(NamedTuple):
    """What a kind of scoring declares. Code asks these, and never compares `Scoring.kind`."""

    rollout: str  # what runs a candidate, by its name in `workers.evaluation.kinds`
    name_option: str | None = None  # the option whose value is `Scoring.name`
    built_in: bool = False  # evofleet grades, so there is one objective, from 0 to 1
    uses_judge: bool = False  # the judge model grades
    is_evaluator: bool = False  # the user's code runs the candidate and grades it


_TRAITS = {
    "builtin": ScoringTraits("model", "metric", built_in=True),
    "rubric": ScoringTraits("model", built_in=True, uses_judge=True),
    "metric": ScoringTraits("model", "metric"),
    "evaluator": ScoringTraits("function", "evaluator", is_evaluator=True),
    "batch_evaluator": ScoringTraits("batch", "batch_evaluator", is_evaluator=True),
    "command": ScoringTraits("command", is_evaluator=True),
    "adapter": ScoringTraits("gepa_adapter", "adapter", is_evaluator=True),
    "program": ScoringTraits("dspy_program", "metric", is_evaluator=True),
}


GRADING = 2  # the version of the built-in metrics that a new run gets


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
    # A metric of the whole set, such as macro_f1, over the labels that `name` finds in the replies.
    set_metric: Annotated[str, Since(2)] = ""
    class_shares: Annotated[dict[str, float], Since(2)] = Field(default_factory=dict)  # of val
    grading: Annotated[int, Since(2)] = 1  # the built-in metrics' version: 1 is the first release's

    @property
    def traits(self) -> ScoringTraits:
        """The traits of its `kind`, with `rollout` in place of the kind's own where it is set."""
        traits = _TRAITS[self.kind]
        return traits._replace(rollout=self.rollout) if self.rollout else traits

    @property
    def is_evaluator(self) -> bool:
        """Whether the user's code grades the candidate itself, and not a model's output."""
        return self.traits.is_evaluator

    @property
    def user_code(self) -> list[str]:
        """The names of the user's functions and objects that scoring loads."""
        grader = self.name if self.traits.name_option and not self.traits.built_in else None
        return [name for name in (grader, self.function, self.program) if name]

    @property
    def is_plain(self) -> bool:
        """Whether the score is the metric's own, with no weights and no `scoring_fn`."""
        return self.function is None and self.weights == {SCORE: 1}

    @property
    def bounded(self) -> bool:
        """Whether every score is known to lie between 0 and 1."""
        return self.traits.built_in and self.is_plain

    @property
    def title(self) -> str:
        """The metric's name for people, with what candidates are ranked by."""
        terms = (name if w == 1 else f"{w:g} * {name}" for name, w in self.weights.items())
        ranking = self.function or " + ".join(terms).replace("+ -", "- ")
        return (
            (self.set_metric or self.name) if self.is_plain else f"{self.name}, ranked by {ranking}"
        )


class Sizes(Record):
    """The number of rows in each split, and on each rung."""

    train: int
    test: int
    screen: int  # train rows in the minibatch, which is rung 0
    rungs: tuple[int, ...]  # val rows on rungs 1 and up; the last is all of val

    @property
    def minibatch(self) -> int:
        """The number of train rows in a minibatch."""
        return self.screen

    @property
    def val(self) -> int:
        return self.rungs[-1]

    @property
    def last_rung(self) -> int:
        return len(self.rungs)


class Spec(Record):
    """All settings of one run. It is stored with the run, so that every process reads the same."""

    task_model: Model | None
    reflection_model: Model | None
    judge_model: Model | None = None
    scoring: Scoring
    sizes: Sizes
    input_slot: str | None = None
    context: tuple[str, ...] = ()
    components: tuple[str, ...] = ()  # their names, unless the candidate is a plain text
    one_problem: bool = False  # single-instance mode: no data, and each row is a sample
    measuring: bool = False  # a score-only run: the seeds on val, without the cache
    plugins: dict[str, str] = Field(default_factory=dict)  # where users' strategies are, by name
    classes: Annotated[tuple[str, ...], Since(2)] = ()  # where the answers are labels
    must_pass: Annotated[tuple[str, ...], Since(2)] = ()  # the ids of such rows, in train and val
    limits: Limits = Limits()
    search: Search = Search()
    proposing: Proposing = Proposing()
    ladder: Ladder = Ladder()
    stopping: Stopping = Stopping()
    judging: Judging = Judging()
    rules: Rules = Rules()
    evaluating: Evaluating = Evaluating()
    agent: Annotated[Agent, Since(2)] = Agent()
    # Where DSPy's own models are metered: the deadline, the retries and any price of their calls.
    dspy_model: Annotated[Model | None, Since(2)] = None

    @property
    def has_episodes(self) -> bool:
        """Whether an evaluation is an episode of any number of metered model calls."""
        return self.agent.max_turns is not None

    @property
    def prompted_model(self) -> Model | None:
        """The task model, where evofleet makes its requests and no evaluator does."""
        return None if self.scoring.is_evaluator else self.task_model

    @property
    def is_score_only(self) -> bool:
        """Whether the run only scores its seeds on val, and searches for nothing."""
        return self.measuring

    @property
    def predicts_classes(self) -> bool:
        """Whether each outcome holds the one class that the task model's reply states."""
        has_one_reply = not self.scoring.is_evaluator and self.evaluating.samples == 1
        return bool(self.classes) and has_one_reply

    @property
    def model_names(self) -> dict[str, str]:
        roles = {role: getattr(self, f"{role}_model") for role in ("task", "reflection", "judge")}
        return {role: model.name for role, model in roles.items() if model}

    def models(self, role: Role) -> list[Model]:
        """Return every model that a worker in this role may call."""
        if role == "mutate":
            own, judges = self.reflection_model, self.judging.judge is not None
        else:
            is_served = self.scoring.is_evaluator and self.task_model is not None
            own, judges = self.task_model, self.scoring.traits.uses_judge or is_served
        return [model for model in (own, self.judge_model if judges else None) if model]

    def user_code(self, role: Role) -> list[str]:
        """Return the names of all user code that a worker in this role must be able to load."""
        proposing = (self.judging.judge, *self.rules.validators, *self.plugins.values())
        evaluating = (*self.scoring.user_code, *self.agent.tool_functions)
        names = proposing if role == "mutate" else evaluating
        models = (model.function for model in self.models(role))
        return [name for name in (*names, *models) if name and ":" in name]
