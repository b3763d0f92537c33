"""Flattens a JSON schema into lines that name no class, so that classes may be renamed."""

import json
from collections.abc import Collection, Iterator

from pydantic import TypeAdapter


def fields_of(name: str, annotation: object, known: Collection[str] = ()) -> Iterator[str]:
    """Yields a line for each type or constant that each field can have, at any depth.

    A class in `known` is only named, as it has lines of its own.
    """
    schema = TypeAdapter(annotation).json_schema(mode="serialization")

    def walk(path: str, node: dict) -> Iterator[str]:
        if "$ref" in node:
            target = node["$ref"].rpartition("/")[2]
            if target in known:
                yield f"{path}: {target}"
            else:
                yield from walk(path, schema["$defs"][target])
        elif "anyOf" in node or "oneOf" in node:
            for choice in node.get("anyOf") or node["oneOf"]:
                yield from walk(path, choice)
        elif "const" in node or "enum" in node:
            for value in node.get("enum") or [node["const"]]:
                yield f"{path}: {json.dumps(value)}"
        elif parts := dict(_parts(node)):
            for step, part in parts.items():
                yield from walk(path + step, part)
        else:
            yield f"{path}: {node.get('type', 'any')}"

    return walk(name, schema)


def _parts(node: dict) -> Iterator[tuple[str, dict]]:
    for field, part in node.get("properties", {}).items():
        yield f".{field}", part
    for place, part in enumerate(node.get("prefixItems", ())):
        yield f"[{place}]", part
    for keyword, step in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(node.get(keyword), dict):
            yield step, node[keyword]
