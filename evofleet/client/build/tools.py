"""Gives the task model its tools, and the seeds the descriptions that are to be optimized."""

import inspect
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from evofleet.client.build.code import Code
from evofleet.client.data.dataset import Dataset
from evofleet.client.data.files import read_text
from evofleet.client.data.tools import has_gold_calls, tools_of
from evofleet.client.options.settings import MOST_COMPONENTS, Settings
from evofleet.infra.models.options import checked_params
from evofleet.pipelines.config.spec import Agent, Model, Scoring
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.descriptions import TOOLS, descriptions_in, names_of
from evofleet.pipelines.data.tool_calls import calls_from
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.scoring.tool_call_metric import TOOL_CALLS
from evofleet.pipelines.text import count

Tools = list[Any]


def tool_functions(settings: Settings, code: Code) -> tuple[str, ...]:
    """Register the tools' functions, and return the names that load them."""
    return tuple(code.add_callable("tool_functions", given) for given in settings.tool_functions)


def with_tools(model: Model, settings: Settings, agent: Agent, data: Dataset, code: Code) -> Model:
    """Return the model with the run's tools among its parameters. A row's own replace them."""
    tools = _given(settings) or _shared_by_rows(data, settings)
    if not (tools or any(row.tools for row in data)):
        named = agent.functions_by_tool.items()
        tools = [_defined_by(name, code.objects.get(source)) for name, source in named]
    if agent.tool_functions:
        _check_functions(agent, tools, data)
    if not tools:
        return model
    try:
        return model.model_copy(update={"params": checked_params(model.params | {TOOLS: tools})})
    except ValueError as error:
        raise BadOption("tools", str(error)) from error


def _given(settings: Settings) -> Tools:
    given = settings.tools
    if given is None:
        own: Any = settings.task_params.get(TOOLS, [])
        return list(own)
    if TOOLS in settings.task_params:
        raise BadOption("tools", "is given twice, as task_params has tools too")
    if callable(given) or (isinstance(given, list | tuple) and any(map(callable, given))):
        raise BadOption("tools", "takes definitions. Give functions as tool_functions")
    try:
        is_file = isinstance(given, str | os.PathLike)
        tools = tools_of(json.loads(read_text(Path(given))) if is_file else given)
    except BadInput as error:
        raise BadOption("tools", str(error)) from error
    except (ValueError, RecursionError) as error:
        raise BadOption("tools", f"{given} is not JSON: {error}") from error
    if not tools:
        raise BadOption("tools", "defines no tool")
    return tools


def _shared_by_rows(data: Dataset, settings: Settings) -> Tools:
    """Return the tools that every row has or, if they are to be optimized, those that any has."""
    lists = {row.tools: row.where for row in data}
    if len(lists) > 1 and not settings.optimize_tools:
        return []
    if len(lists) > 1 and None in lists:
        problem = f'needs `tools` in every row or in none, and {lists[None]} lacks it. "[]" is none'
        raise BadOption("optimize_tools", problem)
    found: dict[str, dict[str, Any]] = {}
    for text, where in lists.items():
        for tool in json.loads(text or "[]"):
            if found.setdefault(name := tool["function"]["name"], tool) != tool:
                problem = f"needs one definition of each tool, and {where} has another of {name}"
                raise BadOption("optimize_tools", problem)
    return list(found.values())


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _defined_by(name: str, function: Any) -> dict[str, Any]:
    """Return the tool that a function's signature and docstring describe."""
    if function is None:
        raise BadOption("tools", f"is required, as the function {name} is not installed here")
    try:
        schema = TypeAdapter(function).json_schema(schema_generator=_Untitled)
        definition = {
            "name": name,
            "description": inspect.getdoc(function) or "",
            "parameters": schema,
        }
        return tools_of([definition])[0]
    except (PydanticUserError, NameError, BadInput) as error:
        problem = f"is required, as no definition follows from the signature of {name}: {error}"
        raise BadOption("tools", problem) from error


def _check_functions(agent: Agent, tools: Tools, data: Dataset) -> None:
    """Refuse a tool that no function runs, and a function that is no tool."""
    own = (json.loads(text) for text in {row.tools for row in data} if text)
    names = {name for each in (tools, *own) for name in names_of(each)}
    functions = agent.functions_by_tool.keys()
    if len(functions) < len(agent.tool_functions):
        raise BadOption("tool_functions", "has two functions of one name")
    for name in sorted(functions - names):
        raise BadOption("tool_functions", f"no tool has the name of the function {name}")
    for name in sorted(names - functions):
        raise BadOption("tool_functions", f"has no function named {name}, to run that tool")


def of_expected_calls(model: Model, data: Dataset, scoring: Scoring) -> Iterator[str]:
    """Refuse an expected call that the model cannot make, and yield any warning about them."""
    if scoring.name == TOOL_CALLS:
        for row in data:
            names = names_of(json.loads(row.tools) if row.tools else model.params.get(TOOLS))
            for call in calls_from(row.answer or "") or ():
                if call.name not in names:
                    raise BadInput(
                        f"{row.where}: the answer calls {call.name}, which is none of the row's "
                        "tools. Define it with the option tools, or in a column `tools`"
                    )
    past = sum(row.calls_tools and not has_gold_calls(row) for row in data)
    if not scoring.rollout and 2 * past > sum(1 for _ in data):
        yield (
            f"Only a chat's last reply is scored, and in {count(past, 'row')} the tool calls come "
            "before it. To score a call, end the chat with it."
        )


def described_seeds(seeds: list[Candidate], model: Model) -> list[Candidate]:
    """Return the seeds with every description as a component. One that a seed has stays."""
    given = descriptions_in(model.params)
    if not given:
        raise BadOption("optimize_tools", "needs tools, or a response_format with a JSON schema")
    if len(given) >= MOST_COMPONENTS:
        problem = f"takes {MOST_COMPONENTS - 1} descriptions, and there are {len(given):,}"
        raise BadOption("optimize_tools", problem)

    def described(seed: Candidate) -> Candidate:
        first, *_ = own = seed.components.items()
        texts = dict([first]) | given | {name: text for name, text in own if name in given}
        return seed.model_copy(update={"components": texts})

    return list({seed.id: seed for seed in map(described, seeds)}.values())
