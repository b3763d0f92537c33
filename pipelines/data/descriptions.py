"""The descriptions in a request's `tools` and `response_format`, as components of a candidate.

A component is named for its place, as in `tools.search.query` or `response_format.total`. Only a
description is ever written back, so no name or type can change.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

TOOLS, RESPONSE_FORMAT = "tools", "response_format"
_Place = tuple[str, dict[str, Any]]  # a component's name, and the object that it describes


def descriptions_in(params: Mapping[str, Any]) -> dict[str, str]:
    """Return every description in a model's parameters. One that is missing is empty."""
    return {name: str(place.get("description") or "") for name, place in _places(params)}


def with_descriptions(params: Mapping[str, Any], components: Mapping[str, str]) -> dict[str, Any]:
    """Return the parameters with the descriptions that are among `components`."""
    if len(components) == 1:
        return dict(params)
    changed = deepcopy(dict(params))
    for name, place in _places(changed):
        if components.get(name):
            place["description"] = components[name]
    return changed


def names_of(tools: Any) -> list[str]:
    """Return the names of the functions in a request's `tools`."""
    return [tool["function"]["name"] for tool in tools or () if "function" in tool]


def is_description(component: str) -> bool:
    return component.partition(".")[0] in (TOOLS, RESPONSE_FORMAT)


def described_by(component: str) -> str:
    """Say in words what a component describes."""
    match component.split(".", 2):
        case ["tools", tool]:
            return f"the tool {tool}"
        case ["tools", tool, parameter]:
            return f"the parameter {parameter} of the tool {tool}"
    field = component.partition(".")[2]
    return f"the field {field} of the response format" if field else "the response format"


def _places(params: Mapping[str, Any]) -> Iterator[_Place]:
    """Yield each place under a name of its own. Alternatives may have fields of one name."""
    seen = Counter[str]()
    for name, place in _all_places(params):
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}#{seen[name]}", place


def _all_places(params: Mapping[str, Any]) -> Iterator[_Place]:
    for tool in params.get(TOOLS) or ():
        if function := tool.get("function"):
            yield (name := f"{TOOLS}.{function['name']}"), function
            yield from _fields(name, function.get("parameters"))
    match params.get(RESPONSE_FORMAT):
        case {"json_schema": {"schema": dict(schema)} as named}:
            for place in (named, schema):
                if place.get("description"):
                    yield RESPONSE_FORMAT, place
            yield from _fields(RESPONSE_FORMAT, schema)


def _fields(name: str, schema: object) -> Iterator[_Place]:
    """Yield the fields of a JSON schema, at any depth."""
    if not isinstance(schema, dict):
        return
    for keyword in ("properties", "$defs", "definitions"):
        for field, inner in (
            schema[keyword].items() if isinstance(schema.get(keyword), dict) else ()
        ):
            # OpenAI refuses a keyword beside a $ref, so only one that is there already is changed.
            if isinstance(inner, dict) and ("$ref" not in inner or "description" in inner):
                yield f"{name}.{field}", inner
            yield from _fields(f"{name}.{field}", inner)
    for keyword in ("items", "anyOf", "oneOf", "allOf"):
        inner = schema.get(keyword)
        for each in inner if isinstance(inner, list) else [inner]:
            yield from _fields(name, each)
