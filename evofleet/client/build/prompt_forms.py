"""Recognises the form of a seed: a text or a list of messages, and its template's syntax."""

import json
import re
from collections.abc import Sequence, Set
from typing import Any, NamedTuple

from evofleet.pipelines.data import jinja
from evofleet.pipelines.data.filling import HEADING, Syntax, variables
from evofleet.pipelines.data.templates import FORMATS, ROLES, Chat, Turn
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.text import clip, fold, well_formed

_OPENS_CHAT = re.compile(r'\s*(\[\s*\{\s*"role"|\[\s*\[\s*"system"|\{\s*"messages")')
_LANGCHAIN_YAML = re.compile(r"^_type: (prompt|few_shot\w*)$", re.MULTILINE)
_SAVED_BY_LANGCHAIN = (
    "is an object that LangChain saved, and a model would get it as it is. Give the template's own "
    'text, or its messages in JSON, as in [["system", "Classify."], ["human", "{text}"]]'
)
_TAG = re.compile(r"\{%[-+]?\s*(if|for|set|raw|macro|with|filter|block|include|extends|import)\b")
_COMMENT = re.compile(r"\{#[-\s][^#]{0,2000}#\}")
_EXPRESSION = re.compile(r"\{\{(?!\s*[\"'][^\"'{}]*[\"']\s*:)(?:[^{}]|\{\}){1,500}\}\}")
_FILTER = re.compile(r"\{\{\s*[\w.]+\s*\|")
_DOUBLED_JSON = re.compile(r"\{\{\s*[\"']")


class Form(NamedTuple):
    """A seed's text to optimize, with what else its file held."""

    text: str
    chat: Chat | None = None
    syntax: Syntax | None = None  # where the file names one
    params: dict[str, Any] | None = None


def form_of(text: str) -> Form:
    """Read a JSON list of messages, alone or under `messages`. Any other text stays as it is.

    The text to optimize is the first system message or, without one, the last user message.
    """
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        if _OPENS_CHAT.match(text) and text.rstrip().endswith("]"):
            problem = f"looks like a list of messages, but is not valid JSON: {error}"
            raise BadOption("prompt", problem) from error
        if _LANGCHAIN_YAML.search(text) and re.search(r"^input_variables:", text, re.MULTILINE):
            raise BadOption("prompt", _SAVED_BY_LANGCHAIN) from error
        return Form(text)
    if any(map(_is_langchains, value if isinstance(value, list) else [value])):
        raise BadOption("prompt", _SAVED_BY_LANGCHAIN)
    request = value if isinstance(value, dict) else {"messages": value}
    listed = request.get("messages")
    if not (isinstance(listed, list) and listed and _is_message(listed[0])):
        return Form(text)
    turns = [_turn(each, number) for number, each in enumerate(listed, 1)]
    roles = [(place, ROLES[role]) for place, (role, said) in enumerate(turns) if said.strip()]
    systems = [place for place, role in roles if role in ("system", "developer")]
    users = [place for place, role in roles if role == "user"]
    if not systems + users:
        raise BadOption("prompt", "has no system or user message with any text")
    at = systems[0] if systems else users[-1]
    shape = "request" if request is value else "pairs" if isinstance(listed[0], list) else "list"
    chat = Chat(before=turns[:at], role=turns[at][0], after=turns[at + 1 :], shape=shape)
    named = (syntax for syntax, name in FORMATS.items() if name == request.get("template_format"))
    params = {k: v for k, v in request.items() if k not in ("messages", "template_format", "model")}
    params |= params.pop("params") if isinstance(params.get("params"), dict) else {}
    return Form(turns[at][1], chat, next(named, None), params)


def syntax_of(texts: Sequence[str], columns: Set[str]) -> Syntax:
    """Return the syntax that these texts can only be in, or else `plain`.

    `columns` are the folded names of the data's columns.
    """
    if any(_is_jinja(text, columns) for text in texts):
        return "jinja"
    if all(reads_as(text, "f-string") is not None for text in texts):
        names = {name for text in texts for name in variables(text, "f-string")}
        simple = {name for text in texts for name in variables(text, "plain")}
        filled = {name for name in names if fold(name) in columns}
        if any(map(_DOUBLED_JSON.search, texts)) or filled - simple:
            return "f-string"
        if filled and any("{{" in HEADING.sub("", text) for text in texts):
            return "f-string"
    return "plain"


def reads_as(text: str, syntax: Syntax) -> frozenset[str] | None:
    """Return the variables of `text` in this syntax, or None if it is not valid there."""
    try:
        return variables(text, syntax)
    except jinja.BadTemplate:
        return None


def _is_jinja(text: str, columns: Set[str]) -> bool:
    """Return whether `text` has a tag, a comment, or an expression that is more than a name."""
    if _TAG.search(text) or _COMMENT.search(text) or _FILTER.search(text):
        return True
    for found in _EXPRESSION.findall(text):
        names, heading = reads_as(found, "jinja") or frozenset[str](), HEADING.fullmatch(found)
        is_heading = heading and (fold(heading[1]) in columns or heading[1] in names)
        if not is_heading and any(fold(name) in columns for name in names):
            return True
    return False


def _is_langchains(value: object) -> bool:
    """Return whether LangChain's `dumps`, or a prompt's `save`, wrote this."""
    keys = value.keys() if isinstance(value, dict) else set[str]()
    return keys >= {"lc", "type", "id"} or keys >= {"_type", "input_variables"}


def _is_message(value: object) -> bool:
    if isinstance(value, list):
        return len(value) == 2 and isinstance(value[0], str) and value[0] in ROLES
    return isinstance(value, dict) and "role" in value


def _turn(value: object, number: int) -> Turn:
    match value:
        case [str(role), str(text)]:
            pass
        case {"role": str(role), "content": str(text) | [{"text": str(text)}], **rest} if not rest:
            pass
        case _:
            problem = (
                f"must have a role, a text as its content and no more: {clip(str(value), 200)}"
            )
            raise BadOption("prompt", f"message {number} {problem}")
    if role not in ROLES:
        roles = ", ".join(ROLES)
        raise BadOption("prompt", f"message {number} has the role {role!r}, and not one of {roles}")
    return role, well_formed(text)
