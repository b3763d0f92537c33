"""Writes a candidate as chat messages that Jinja or LangChain renders to the scored request."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from evofleet.pipelines.data.candidates import Candidate, given_by
from evofleet.pipelines.data.examples import Example, as_text
from evofleet.pipelines.data.filling import Syntax, pattern_of
from evofleet.pipelines.data.jinja import BadTemplate, Render
from evofleet.pipelines.data.messages import RequestBuilder, message, text_of
from evofleet.pipelines.data.templates import FORMATS, ROLES, Chat, Template, Turn
from evofleet.pipelines.text import fold

# Jinja would read these as its own, or change them.
_NOT_LITERAL = re.compile(r"\{(?=[{%#\r]|\n?\Z)|\r|\n\Z")


def as_given(candidate: Candidate, row: Example, render: Render) -> list[Any]:
    """Return the list of messages that the seed was, with the new text and few-shot examples."""
    assert candidate.template
    assert candidate.chat
    head, asking, tail = candidate.builder(row).layout()
    shots = _shots(candidate, candidate.template.syntax, render)
    turns = [*head, *shots, *filter(None, [asking]), *tail]
    return [[*turn] if candidate.chat.shape == "pairs" else message(*turn) for turn in turns]


def as_request(
    candidate: Candidate, row: Example, params: Mapping[str, object], render: Render
) -> dict[str, Any]:
    """Return the whole request as a template, with the variables named as `row` names them."""
    builder, columns = candidate.builder(row), given_by(row)[1]
    names = {fold(name): name for name in columns}
    head, asking, tail = builder.layout()
    syntax = _syntax(candidate, names)

    def converted(turns: Sequence[Turn]) -> list[Turn]:
        return [(ROLES[r], _converted(t, candidate.syntax, syntax, names)) for r, t in turns if t]

    preface = "".join(
        f"{_literal(f'{name}: ', syntax)}{_variable(name, syntax)}\n\n"
        for name in builder.preface(columns)
    )
    input = _variable(names.get(row.input_slot or "", "input"), syntax)
    asked = [("user", preface + (converted([asking])[0][1] if asking else input))] * builder.asks
    turns = [*converted(head), *_shots(candidate, syntax, render), *asked, *converted(tail)]
    return {
        "template_format": FORMATS[syntax],
        "messages": [message(*turn) for turn in turns],
        "params": dict(params),
    }


def outline(candidate: Candidate, row: Example, render: Render) -> list[Turn]:
    """Return its messages to be read: nothing is escaped, and a row's parts stand in braces."""
    builder = candidate.builder(row)
    head, asking, tail = builder.layout()
    shots = [(turn["role"], text_of(turn)) for turn in candidate.turns(render)]
    preface = "".join(f"{name}: {{{name}}}\n\n" for name in builder.preface(given_by(row)[1]))
    asked = [("user", preface + (asking[1] if asking else "{input}"))] * builder.asks
    return [(ROLES[role], text) for role, text in (*head, *shots, *asked, *tail) if text]


def gives_request(
    exported: Mapping[str, Any], candidate: Candidate, row: Example, render: Render
) -> bool:
    """Return whether what `as_request` wrote renders to the candidate's own request for `row`."""
    syntax = next(s for s, name in FORMATS.items() if name == exported["template_format"])
    (role, text), *after = ((each["role"], each["content"]) for each in exported["messages"])
    template = Template(syntax=syntax, chat=Chat(before=(), role=role, after=after))
    builder = RequestBuilder(text, template, row.input_slot, (), render)
    columns = given_by(row)[1]
    own = (as_text(value) for name, value in columns.items() if fold(name) == row.input_slot)
    try:
        return builder.request([], next(own, ""), columns) == candidate.request(row, render)
    except BadTemplate:
        return False


def _syntax(candidate: Candidate, names: Mapping[str, str]) -> Syntax:
    """Return its own syntax or, for a plain text, the one that its placeholders are written in."""
    if candidate.syntax in FORMATS:
        return candidate.syntax
    turns = candidate.chat.around(candidate.prompt) if candidate.chat else [("", candidate.prompt)]
    found = (match for _, text in turns for match in pattern_of(candidate.syntax).finditer(text))
    doubled = [match[1] for match in found if match[1] and fold(match[1]) in names]
    return "jinja" if doubled and all(map(str.isidentifier, doubled)) else "f-string"


def _converted(text: str, own: Syntax | None, syntax: Syntax, names: Mapping[str, str]) -> str:
    """Return a plain text in this syntax, with all but its filled placeholders escaped."""
    if own == syntax:
        return text
    parts, end = [], 0
    for match in pattern_of(own).finditer(text):
        if fold(name := match[1] or match[2]) in names:
            parts += [
                _literal(text[end : match.start()], syntax, more=True),
                _variable(name, syntax),
            ]
            end = match.end()
    return "".join([*parts, _literal(text[end:], syntax)])


def _shots(candidate: Candidate, syntax: Syntax, render: Render) -> list[Turn]:
    return [(turn["role"], _literal(turn["content"], syntax)) for turn in candidate.turns(render)]


def _variable(name: str, syntax: Syntax) -> str:
    return f"{{{{ {name} }}}}" if syntax == "jinja" else f"{{{name}}}"


def _literal(text: str, syntax: Syntax, *, more: bool = False) -> str:
    """Escape `text`, so that it renders as it is. With `more`, it does not end the template."""
    if syntax == "f-string":
        return text.replace("{", "{{").replace("}", "}}")
    if syntax == "plain":
        return text
    return _NOT_LITERAL.sub(
        lambda m: m[0] if more and m[0] == "\n" else f"{{{{ {m[0]!r} }}}}", text
    )
