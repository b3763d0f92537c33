"""Reads tool definitions, from a file or from a row, and the rows whose answers are tool calls."""

import json
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from evofleet.client.data.columns import named
from evofleet.client.data.layouts import TOOL_COLUMNS
from evofleet.client.data.row import Row
from evofleet.client.data.values import check_depth, json_of, text_in
from evofleet.pipelines.data.tool_calls import as_answer, calls_from
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import clip

_NAME = re.compile(r"\S{1,128}")
_FORM = '{"type": "function", "function": {"name": ..., "description": ..., "parameters": ...}}'


def tools_of(given: object) -> list[dict[str, Any]]:
    """Return tools in the form of OpenAI's Chat Completions API, or raise `BadInput`.

    Bare functions, as in ShareGPT and in the Responses API, get their wrapper.
    """
    check_depth(given)
    match given := json.loads(json_of(given)):
        case {"tools": list(listed)} | list(listed):
            tools = list(map(_tool, listed))
        case _:
            tools = [_tool(given)]
    seen = set[str]()
    for name in (tool["function"]["name"] for tool in tools):
        if name in seen:
            raise BadInput(f"two tools have the name {name!r}")
        seen.add(name)
    return tools


def _tool(given: Any) -> dict[str, Any]:
    match given:
        case {"function": dict(function)}:
            whole: dict[str, Any] = given | {"type": "function"}
        case {"name": _}:
            function = {name: value for name, value in given.items() if name != "type"}
            if "input_schema" in function:  # Anthropic's word
                function["parameters"] = function.pop("input_schema")
            whole = {"type": "function", "function": function}
        case _:
            raise BadInput(f"a tool must be {_FORM}, not {clip(json_of(given), 120)}")
    name, schema = function.get("name"), function.get("parameters") or {"type": "object"}
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise BadInput(f"a tool needs a name without spaces, not {clip(repr(name), 80)}")
    if not (
        isinstance(schema, dict)
        and schema.get("type", "properties" in schema and "object") == "object"
    ):
        raise BadInput(f'the parameters of {name} must be a JSON schema with "type": "object"')
    if not isinstance(function.get("description") or "", str):
        raise BadInput(f"the description of {name} must be text")
    return whole


def with_tools(row: Row) -> Row:
    """Return the row with its own tools, if it has a column that defines some."""
    if (column := named(TOOL_COLUMNS, row.names)) is None:
        return row
    text = text_in(next(v for name, v in row.cells.items() if named([column], [name])))
    try:
        tools = _in_cell(text) if text else None
    except BadInput as error:
        raise BadInput(f"{row.where}: {error}") from error
    return replace(row, tools=tools).with_parts({column: "tools"}) if tools else row


@lru_cache(maxsize=64)
def _in_cell(text: str) -> str | None:
    """Return a cell's tools in JSON, or None where the column is about something else."""
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        return None
    match given:
        case [] | [
            {"function": _} | {"name": _, "parameters": _} | {"name": _, "description": _},
            *_,
        ]:
            return json_of(tools_of(given))
    return None


def with_gold_calls(row: Row) -> Row:
    """Return the row with its answer in one form, if that is a list of tool calls."""
    calls = calls_from(row.answer) if row.answer else None
    return row if calls is None else replace(row, answer=as_answer(calls))


def has_gold_calls(row: Row) -> bool:
    return bool(row.answer and calls_from(row.answer))
