"""Checks the run options, whether they came from flags, a run file or Python.

Options that are stored as they are given are declared in `evofleet.pipelines.config.spec`, and the
others here.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from evofleet.client.options.declarations import declarations_of
from evofleet.infra.models.options import Endpoint, Params
from evofleet.pipelines.config.option import Option, Topic
from evofleet.pipelines.config.option_groups import EVALUATORS
from evofleet.pipelines.config.spec import (
    Agent,
    Count,
    Evaluating,
    Judging,
    Ladder,
    Limits,
    Model,
    Price,
    Proposing,
    Retries,
    Rules,
    Scoring,
    Search,
    Seconds,
    Stopping,
    Text,
    Transport,
)
from evofleet.pipelines.data.filling import Syntax
from evofleet.pipelines.data.templates import ROLES, Template
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.records import Record
from evofleet.pipelines.scoring.llm_judge import TEMPLATES
from evofleet.pipelines.scoring.metrics import METRICS
from evofleet.pipelines.strategies import JUDGED, NAMED
from evofleet.pipelines.text import well_formed

Group = TypeVar("Group", bound=Record)
Scorer = Text | Callable[..., object]
Temperature = Annotated[float, Field(ge=0, le=2)]

RUN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
FIXED_LADDER_OPTIONS = ("ladder", "rungs", "tolerance", "rung_tolerances", "keep", "adapt")
PRESETS: dict[str, dict[str, object]] = {"thrifty": {"screen": 8, "leaders": 1, "mates": 1}}
USUAL_STRATEGIES = ("reflection", JUDGED, "examples")
MOST_COMPONENTS = 256
MOST_SPLIT_OFF = 300  # val rows taken from train; every finalist is scored on all of them


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _price(value: object) -> object:
    if isinstance(value, list | tuple) and len(value) == 2:
        return {"input": value[0], "output": value[1]}
    raise ValueError("must be two numbers: dollars for a million input and output tokens")


def _seed(value: object) -> object:
    """Read a dict as a text with its temperature, or else as named components."""
    if isinstance(value, Seed):
        return value
    if _is_chat(value):
        return {"text": json.dumps(value, ensure_ascii=False, default=repr)}
    if not isinstance(value, Mapping):
        return {"text": value}
    is_text = "text" in value and value.keys() <= {"text", "temperature"}
    return value if is_text and "temperature" in value else {"components": value}


def _is_chat(value: object) -> bool:
    """Return whether `value` is one list of messages, and not a list of seeds."""
    match value:
        case [{"role": str(role), "content": _} | [str(role), _], *_]:
            return role in ROLES
    return False


def _command(value: object) -> object:
    """Split a command line as a shell would, although no shell runs it."""
    if isinstance(value, list | tuple):
        return [os.fspath(part) if isinstance(part, os.PathLike) else part for part in value]
    return shlex.split(value) if isinstance(value, str) else value


def _keep(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.lower() in ("all", "best"):
        return None if value.lower() == "all" else 1
    if not value.isdecimal():
        raise ValueError("must be all, best or a number")
    return int(value)


class Seed(Record):
    """A seed prompt as the user gave it: a text or named components, and perhaps a temperature."""

    text: str = ""
    components: dict[Text, str] | None = Field(None, min_length=1, max_length=MOST_COMPONENTS)
    temperature: Temperature | None = None
    template: Template | None = None  # where it is a candidate of an earlier run


class Settings(Limits, Search, Proposing, Ladder, Stopping, Judging, Rules, Evaluating, Agent):
    """Every run option under its flat name. Build it with `read_settings`.

    Where a stored group holds the name of the user's code, this holds what the user gave.
    """

    prompt: Annotated[
        tuple[Annotated[Seed, BeforeValidator(_seed)], ...],
        Option(
            Topic.DATA,
            "A seed prompt: the text to start from.",
            "TEXT",
            common=True,
            default_text="written from the train rows",
        ),
    ] = Field((), max_length=64)
    template: Annotated[
        Syntax | None,
        Option(
            Topic.DATA,
            "How the prompt's variables are written.",
            verify=True,
            default_text="recognised from the prompt",
        ),
    ] = None
    from_run: Annotated[
        Text | None, Option(Topic.DATA, "Use a previous run's frontier as the seeds.", "RUN")
    ] = None
    temperature: Annotated[
        Temperature | None,
        Option(Topic.DATA, "The seeds' temperature, which the search then explores.", "T"),
    ] = None
    train: Annotated[
        Any,
        Option(
            Topic.DATA,
            "Rows to learn from: CSV, TSV, xlsx, JSON, JSONL or Parquet. Required without an "
            "evaluator.",
            "FILE",
            common=True,
            path=True,
            python="Rows",
        ),
    ] = None
    val: Annotated[
        Any,
        Option(
            Topic.DATA,
            "Rows that select the best prompt.",
            "FILE",
            common=True,
            path=True,
            default_text=f"about half of train, at most {MOST_SPLIT_OFF} rows",
            python="Rows",
        ),
    ] = None
    test: Annotated[
        Any,
        Option(
            Topic.DATA,
            "Rows that are scored once, at the end, and select nothing.",
            "FILE",
            common=True,
            path=True,
            python="Rows",
        ),
    ] = None
    input_column: Annotated[
        Text | None,
        Option(
            Topic.DATA, "The column with the input.", verify=True, default_text="found by its name"
        ),
    ] = None
    answer_column: Annotated[
        Text | None,
        Option(
            Topic.DATA,
            "The column with the expected answer.",
            verify=True,
            default_text="found by its name",
        ),
    ] = None
    image_column: Annotated[
        Text | None,
        Option(
            Topic.DATA, "The column with images.", verify=True, default_text="found by its name"
        ),
    ] = None
    context_columns: Annotated[
        tuple[Text, ...],
        Option(
            Topic.DATA,
            "A column that is sent before the input.",
            verify=True,
            default_text="found by their names",
            flag="--context-column",
        ),
    ] = ()
    encoding: Annotated[
        Text | None,
        Option(
            Topic.DATA,
            "The encoding of CSV and JSON data, such as `cp1252`.",
            "NAME",
            verify=True,
            default_text="UTF-8 or UTF-16",
        ),
    ] = None
    sheet: Annotated[
        Text | None,
        Option(
            Topic.DATA,
            "The sheet of a workbook that holds the rows.",
            "NAME",
            verify=True,
            default_text="the one with the columns",
        ),
    ] = None
    task_model: Annotated[
        Scorer | None,
        Option(
            Topic.MODELS,
            "The litellm model that follows the prompt, or that an evaluator gets as `lm`.",
            "MODEL",
            common=True,
            verify=True,
            default_text="`OPENAI_MODEL`",
            python="Scorer",
        ),
    ] = None
    reflection_model: Annotated[
        Scorer | None,
        Option(
            Topic.MODELS,
            "The litellm model that rewrites the prompt. Without one, only few-shot examples "
            "are tried.",
            "MODEL",
            common=True,
            default_text="`OPENAI_MODEL`",
            python="Scorer",
        ),
    ] = None
    judge_model: Annotated[
        Scorer | None,
        Option(
            Topic.MODELS,
            "The model for a rubric or an LLM judge. An evaluator's `lm` serves it too.",
            "MODEL",
            verify=True,
            default_text="the reflection model",
            python="Scorer",
        ),
    ] = None
    api_base: Annotated[
        Endpoint | None,
        Option(
            Topic.MODELS,
            "The endpoint of all models.",
            "URL",
            common=True,
            verify=True,
            default_text="the provider's",
        ),
    ] = None
    task_api_base: Annotated[
        Endpoint | None,
        Option(
            Topic.MODELS,
            "The endpoint of the task model alone.",
            "URL",
            verify=True,
            default_text="`--api-base`",
        ),
    ] = None
    reflection_api_base: Annotated[
        Endpoint | None,
        Option(
            Topic.MODELS,
            "The endpoint of the reflection model alone.",
            "URL",
            default_text="`--api-base`",
        ),
    ] = None
    judge_api_base: Annotated[
        Endpoint | None,
        Option(
            Topic.MODELS,
            "The endpoint of the judge model alone.",
            "URL",
            verify=True,
            default_text="`--api-base`",
        ),
    ] = None
    task_params: Annotated[
        Params,
        Option(
            Topic.MODELS,
            "A generation parameter of the task model, as in `temperature=0`.",
            verify=True,
            flag="--task-param",
        ),
    ] = Field(default_factory=dict)
    reflection_params: Annotated[
        Params,
        Option(
            Topic.MODELS,
            "A generation parameter of the reflection model, as in `temperature=0`.",
            flag="--reflection-param",
        ),
    ] = Field(default_factory=dict)
    judge_params: Annotated[
        Params,
        Option(
            Topic.MODELS,
            "A generation parameter of the judge model, as in `temperature=0`.",
            verify=True,
            flag="--judge-param",
        ),
    ] = Field(default_factory=dict)
    task_price: Annotated[
        Annotated[Price, BeforeValidator(_price)] | None,
        Option(
            Topic.MODELS,
            "Dollars for a million input and output tokens of the task model.",
            "IN,OUT",
            verify=True,
            default_text="litellm's list",
            form="numbers",
            python="tuple[float, float]",
        ),
    ] = None
    reflection_price: Annotated[
        Annotated[Price, BeforeValidator(_price)] | None,
        Option(
            Topic.MODELS,
            "Dollars for a million input and output tokens of the reflection model.",
            "IN,OUT",
            default_text="litellm's list",
            form="numbers",
            python="tuple[float, float]",
        ),
    ] = None
    judge_price: Annotated[
        Annotated[Price, BeforeValidator(_price)] | None,
        Option(
            Topic.MODELS,
            "Dollars for a million input and output tokens of the judge model.",
            "IN,OUT",
            verify=True,
            default_text="litellm's list",
            form="numbers",
            python="tuple[float, float]",
        ),
    ] = None
    timeout: Annotated[
        Seconds, Option(Topic.MODELS, "The deadline of one model call.", "SECONDS", verify=True)
    ] = Model.model_fields["timeout"].default
    retries: Annotated[
        Retries,
        Option(Topic.MODELS, "Retries of a call after a 429, a 5xx or a timeout.", verify=True),
    ] = Model.model_fields["retries"].default
    transport: Annotated[
        Transport,
        Option(
            Topic.MODELS,
            "Whether calls go straight to an OpenAI-compatible server, or through litellm.",
            verify=True,
        ),
    ] = Model.model_fields["transport"].default
    metric: Annotated[
        Scorer | None,
        Option(
            Topic.SCORING,
            f"How a reply is scored: {_listed(METRICS)} or `module:function`. Over all labels: "
            "`macro_f1` or `balanced_accuracy`. For one: `precision=LABEL`, `recall=LABEL` or "
            "`f1=LABEL`.",
            common=True,
            verify=True,
            default_text="picked from the answers",
            python="Scorer",
        ),
    ] = None
    evaluator: Annotated[
        Scorer | None,
        Option(
            Topic.EVALUATORS,
            "A `module:function` that scores the text itself.",
            verify=True,
            python="Scorer",
        ),
    ] = None
    batch_evaluator: Annotated[
        Scorer | None,
        Option(
            Topic.EVALUATORS,
            "A `module:function` that scores a list of (candidate, example) pairs.",
            verify=True,
            python="Scorer",
        ),
    ] = None
    command: Annotated[
        tuple[Text, ...],
        BeforeValidator(_command),
        Option(
            Topic.EVALUATORS,
            "A program that scores the text, with JSON on stdin and stdout.",
            "LINE",
            verify=True,
            form="text",
            python="str | Sequence[str | os.PathLike[str]]",
        ),
    ] = ()
    adapter: Annotated[
        Any,
        Option(
            Topic.EVALUATORS,
            "The `module:name` of an adapter for `gepa`.",
            verify=True,
            python="Any",
        ),
    ] = None
    program: Annotated[
        Any,
        Option(
            Topic.EVALUATORS,
            "The `module:name` of a DSPy program, which `--metric` scores.",
            verify=True,
            python="Any",
        ),
    ] = None
    tools: Annotated[
        Any,
        Option(
            Topic.AGENTS,
            "The task model's tools, in OpenAI's format.",
            "FILE",
            verify=True,
            path=True,
            default_text="each row's `tools`, or else those of `--tool-function`",
            python="str | os.PathLike[str] | Sequence[Mapping[str, Any]]",
        ),
    ] = None
    tool_functions: Annotated[
        tuple[Any, ...],
        Option(
            Topic.AGENTS,
            "A `module:function` that runs the tool of its name.",
            verify=True,
            flag="--tool-function",
            python="Sequence[Scorer]",
        ),
    ] = ()
    json_schema: Annotated[
        Any,
        Option(
            Topic.SCORING,
            "A reply is right if it fits this schema.",
            "FILE",
            verify=True,
            path=True,
            python="str | os.PathLike[str] | Mapping[str, Any]",
        ),
    ] = None
    rubric: Annotated[
        Text | None,
        Option(
            Topic.SCORING, "Have the judge model score each reply by this.", "TEXT", verify=True
        ),
    ] = Field(None, max_length=50_000)
    scoring_fn: Annotated[
        Scorer | None,
        Option(
            Topic.SCORING,
            "Rank on several objectives: weights, as in `accuracy,tokens=-0.001`, or a "
            "`module:function`.",
            "WHAT",
            verify=True,
            default_text="the objective `score`",
            python="str | Callable[[dict[str, float]], float]",
        ),
    ] = None
    metric_timeout: Annotated[
        Seconds,
        Option(
            Topic.SCORING,
            "The deadline of one call of any function of yours.",
            "SECONDS",
            verify=True,
        ),
    ] = Scoring.model_fields["timeout"].default
    strategies: Annotated[
        tuple[Any, ...],
        Option(
            Topic.PROPOSALS,
            f"A way to propose children: {_listed(NAMED)} or `module:name`.",
            default_text=f"{_listed(USUAL_STRATEGIES)}, where each can apply",
            flag="--strategy",
            python="Sequence[str | Strategy | type[Strategy]]",
        ),
    ] = ()
    validators: Annotated[
        tuple[Any, ...],
        Option(
            Topic.RULES,
            "A `module:function` that may refuse a child.",
            flag="--validator",
            python="Sequence[str | Callable[[Any], object]]",
        ),
    ] = ()
    judge: Annotated[
        Any,
        Option(
            Topic.PROPOSALS,
            f"An LLM judge that diagnoses cases for reflection: {_listed(TEMPLATES)} "
            "or `module:function`.",
            python="Scorer",
        ),
    ] = None
    keep: Annotated[
        Count | None,
        BeforeValidator(_keep),
        Option(
            Topic.ROUNDS,
            "How many of a round's improvements the fixed ladder keeps: `all`, `best` or a number.",
            "WHICH",
            default_text="`all`",
            form="text",
            python='int | Literal["all", "best"]',
        ),
    ] = None
    name: Annotated[
        str | None,
        Option(
            Topic.RUN,
            "The run's name. The same command with it resumes the run.",
            "RUN",
            common=True,
            default_text="generated",
        ),
    ] = None
    redis: Annotated[
        Text | None,
        Option(
            Topic.RUN,
            "A fleet's Redis.",
            "URL",
            verify=True,
            default_text="`EVOFLEET_REDIS_URL`, or else local mode",
        ),
    ] = Field(None, repr=False)

    @field_validator("objective", "background", "rubric")
    @classmethod
    def _storable(cls, text: str) -> str:
        return well_formed(text)

    @field_validator("name")
    @classmethod
    def _usable_name(cls, name: str) -> str:
        if not RUN_NAME.fullmatch(name):
            raise ValueError("must be at most 64 letters, digits, dots, dashes and underscores")
        return name

    def group(self, kind: type[Group], **changes: object) -> Group:
        """Return one of the stored groups, filled from these settings and any `changes`."""
        return kind(**{name: getattr(self, name) for name in kind.model_fields} | changes)

    @property
    def evaluators(self) -> list[str]:
        """The names of the evaluator options that were given."""
        return [name for name in EVALUATORS if getattr(self, name) not in (None, ())]

    @property
    def fixed_ladder_options(self) -> list[str]:
        """The names of the fixed ladder's options that differ from their defaults."""
        return [
            name for name in FIXED_LADDER_OPTIONS if getattr(self, name) != OPTIONS[name].default
        ]


OPTIONS = declarations_of(Settings)


def fleet_url(given: str | None) -> str | None:
    """Return the URL of the fleet's Redis, or None for local mode."""
    return given or os.environ.get("EVOFLEET_REDIS_URL") or None


def read_settings(options: Mapping[str, object]) -> Settings:
    """Check a user's options, and fill in the preset and the defaults. None means not given."""
    for name in options:
        if name not in Settings.model_fields:
            close = get_close_matches(name, Settings.model_fields, n=1)
            raise BadOption(
                name, "no such option" + (f"; did you mean {close[0]}?" if close else "")
            )
    given = {name: _normalized(name, value) for name, value in options.items() if value is not None}
    defaults = {name: each.option.default for name, each in OPTIONS.items()}
    preset = PRESETS.get(str((defaults | given)["preset"]), {})
    settings = validated(Settings, defaults | preset | given)
    values: dict[str, Any] = dict(settings)
    if "gate" not in given and settings.fixed_ladder_options:
        values["gate"] = "parent"
    # Rebuilt, so that `model_fields_set` holds what the user gave, and no default.
    return Settings.model_construct(set(given), **values)


def _normalized(name: str, value: object) -> object:
    """Accept a choice in any case, and one value in place of a list."""
    if OPTIONS[name].choices and isinstance(value, str):
        return value.lower()
    if name == "prompt" and _is_chat(value):
        return (value,)
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return (value,) if OPTIONS[name].form == "repeated" and not several else value


def validated(kind: type[Group], options: Mapping[str, object]) -> Group:
    """Build a record from options, and raise `BadOption` for the first one that is wrong."""
    try:
        return kind.model_validate({k: v for k, v in options.items() if v is not None})
    except ValidationError as error:
        # Not chained: pydantic's own message repeats the value, which may be a secret.
        first = error.errors()[0]
        problem = "is required" if first["type"] == "missing" else first["msg"]
        problem = problem.removeprefix("Value error, ").replace("Input should", "must")
        option, *inner = first["loc"]
        if option == "prompt" and len(inner) == 2 and inner[1] == "temperature":
            problem = f"{inner[1]}: {problem}"
        raise BadOption(str(option), problem) from None
