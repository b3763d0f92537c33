"""Every option of a run under its flat name, checked once whichever door it came through."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from evofleet.infra.models.options import Endpoint, Params
from evofleet.pipelines.config.option_groups import EVALUATORS
from evofleet.pipelines.config.spec import (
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
    Search,
    Seconds,
    Stopping,
    Text,
    Transport,
)
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.records import Record
from evofleet.pipelines.text import well_formed

Group = TypeVar("Group", bound=Record)
Scorer = Text | Callable[..., object]
Temperature = Annotated[float, Field(ge=0, le=2)]

RUN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
PRESETS: dict[str, dict[str, object]] = {"thrifty": {"screen": 8, "leaders": 1, "mates": 1}}


def _price(value: object) -> object:
    if isinstance(value, list | tuple) and len(value) == 2:
        return {"input": value[0], "output": value[1]}
    raise ValueError("must be two numbers: dollars for a million input and output tokens")


def _seed(value: object) -> object:
    """A dict is a text with its temperature, or else named components."""
    if not isinstance(value, Mapping):
        return {"text": value}
    is_text = "text" in value and value.keys() <= {"text", "temperature"}
    return value if is_text and "temperature" in value else {"components": value}


def _command(value: object) -> object:
    """Split as a shell would, though none runs it."""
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
    text: str = ""
    components: dict[Text, str] | None = Field(None, min_length=1, max_length=64)
    temperature: Temperature | None = None


class Settings(Limits, Search, Proposing, Ladder, Stopping, Judging, Rules, Evaluating):
    """Where a group holds the name of the user's code, this holds what the user gave."""

    prompt: tuple[Annotated[Seed, BeforeValidator(_seed)], ...] = Field((), max_length=64)
    from_run: Text | None = None
    temperature: Temperature | None = None
    train: Any = None
    val: Any = None
    test: Any = None
    input_column: Text | None = None
    answer_column: Text | None = None
    image_column: Text | None = None
    context_columns: tuple[Text, ...] = ()
    task_model: Scorer | None = None
    reflection_model: Scorer | None = None
    judge_model: Scorer | None = None
    api_base: Endpoint | None = None
    task_api_base: Endpoint | None = None
    reflection_api_base: Endpoint | None = None
    judge_api_base: Endpoint | None = None
    task_params: Params = Field(default_factory=dict)
    reflection_params: Params = Field(default_factory=dict)
    judge_params: Params = Field(default_factory=dict)
    task_price: Annotated[Price, BeforeValidator(_price)] | None = None
    reflection_price: Annotated[Price, BeforeValidator(_price)] | None = None
    judge_price: Annotated[Price, BeforeValidator(_price)] | None = None
    timeout: Seconds = Model.model_fields["timeout"].default
    retries: Retries = Model.model_fields["retries"].default
    transport: Transport = "auto"
    metric: Scorer | None = None
    evaluator: Scorer | None = None
    batch_evaluator: Scorer | None = None
    command: Annotated[tuple[Text, ...], BeforeValidator(_command)] = ()
    adapter: Any = None
    program: Any = None
    json_schema: Any = None
    rubric: Text | None = Field(None, max_length=50_000)
    scoring_fn: Scorer | None = None
    metric_timeout: Seconds = 60
    strategies: tuple[Any, ...] = ()
    validators: tuple[Any, ...] = ()
    judge: Any = None
    keep: Annotated[Count | None, BeforeValidator(_keep)] = None
    name: str | None = None
    redis: Text | None = Field(None, repr=False)

    @field_validator(
        "prompt", "strategies", "protect", "validators", "context_columns", mode="before"
    )
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        return value if several else (value,)

    @field_validator("preset", "ladder", "gate", "topology", "transport", "mutate", mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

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
        return kind(**{name: getattr(self, name) for name in kind.model_fields} | changes)

    @property
    def evaluators(self) -> list[str]:
        """The options that were given of those which score the candidate itself."""
        return [name for name in EVALUATORS if getattr(self, name) not in (None, ())]


def fleet_url(given: str | None) -> str | None:
    """None stands for the private stack."""
    return given or os.environ.get("EVOFLEET_REDIS_URL") or None


def read_settings(options: Mapping[str, object]) -> Settings:
    """An option that is None was not given."""
    for name in options:
        if name not in Settings.model_fields:
            close = get_close_matches(name, Settings.model_fields, n=1)
            raise BadOption(
                name, "no such option" + (f"; did you mean {close[0]}?" if close else "")
            )
    given = {name: value for name, value in options.items() if value is not None}
    return validated(Settings, PRESETS.get(str(given.get("preset")).lower(), {}) | given)


def validated(kind: type[Group], options: Mapping[str, object]) -> Group:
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
