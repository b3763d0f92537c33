"""Every option of a run under its flat name, checked once whichever door it came through."""

import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from evofleet.client.model_options import Endpoint, Params
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.records import Record
from evofleet.pipelines.spec import (
    Limits,
    Model,
    Price,
    Retries,
    Rules,
    Search,
    Seconds,
    Text,
)

Group = TypeVar("Group", bound=Record)
Scorer = Text | Callable[..., object]

RUN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def _price(value: object) -> object:
    if isinstance(value, list | tuple) and len(value) == 2:
        return {"input": value[0], "output": value[1]}
    raise ValueError("must be two numbers: dollars for a million input and output tokens")


class Settings(Limits, Search, Rules):
    prompt: tuple[str, ...] = Field(min_length=1, max_length=64)
    train: Any
    val: Any = None
    test: Any = None
    input_column: Text | None = None
    answer_column: Text | None = None
    task_model: Text | None = None
    reflection_model: Text | None = None
    api_base: Endpoint | None = None
    task_api_base: Endpoint | None = None
    reflection_api_base: Endpoint | None = None
    task_params: Params = Field(default_factory=dict)
    reflection_params: Params = Field(default_factory=dict)
    task_price: Annotated[Price, BeforeValidator(_price)] | None = None
    reflection_price: Annotated[Price, BeforeValidator(_price)] | None = None
    timeout: Seconds = Model.model_fields["timeout"].default
    retries: Retries = Model.model_fields["retries"].default
    metric: Scorer | None = None
    evaluator: Scorer | None = None
    metric_timeout: Seconds = 60
    name: str | None = None
    redis: Text | None = Field(None, repr=False)

    @field_validator("prompt", "strategies", "protect", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @field_validator("name")
    @classmethod
    def _usable_name(cls, name: str) -> str:
        if not RUN_NAME.fullmatch(name):
            raise ValueError("must be at most 64 letters, digits, dots, dashes and underscores")
        return name

    def group(self, kind: type[Group], **changes: object) -> Group:
        return kind(**{name: getattr(self, name) for name in kind.model_fields} | changes)

    def model(self, role: Literal["task", "reflection"]) -> Model | None:
        name = getattr(self, f"{role}_model")
        own = {part: getattr(self, f"{role}_{part}") for part in ("api_base", "params", "price")}
        if name is None:
            if unused := next((part for part, value in own.items() if value), None):
                raise BadOption(f"{role}_{unused}", f"there is no {role} model for it to apply to")
            return None
        own["api_base"] = own["api_base"] or self.api_base
        return Model(name=name, timeout=self.timeout, retries=self.retries, **own)


def read_settings(options: Mapping[str, object]) -> Settings:
    """An option that is None was not given."""
    for name in options:
        if name not in Settings.model_fields:
            close = get_close_matches(name, Settings.model_fields, n=1)
            raise BadOption(
                name, "no such option" + (f"; did you mean {close[0]}?" if close else "")
            )
    try:
        return Settings.model_validate({k: v for k, v in options.items() if v is not None})
    except ValidationError as error:
        # Not chained: pydantic's own message repeats the value, which may be a secret.
        first = error.errors()[0]
        problem = "is required" if first["type"] == "missing" else first["msg"]
        problem = problem.removeprefix("Value error, ").replace("Input should", "must")
        raise BadOption(str(first["loc"][0]), problem) from None
