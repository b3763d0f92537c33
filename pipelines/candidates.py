"""A candidate, where it came from, and the request that it makes of the task model."""

import re
from collections.abc import Mapping
from typing import Self

from pydantic import JsonValue

from evofleet.pipelines.examples import Example, as_text
from evofleet.pipelines.records import Record, digest

Message = dict[str, str]

PROMPT = "prompt"
PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}|\{([^\W\d]\w*)\}")


class Candidate(Record):
    components: dict[str, str]
    examples: tuple[Example, ...] = ()
    params: dict[str, JsonValue] = {}

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(components={PROMPT: text})

    @property
    def id(self) -> str:
        return digest(self.components, [e.row for e in self.examples], self.params)[:16]

    @property
    def text(self) -> str:
        return self.components[PROMPT]

    @property
    def length(self) -> int:
        """Characters, worked examples included."""
        return len(self.text) + sum(len(e.input) + len(e.answer or "") for e in self.examples)

    def with_text(self, text: str) -> Self:
        return self.model_copy(update={"components": self.components | {PROMPT: text}})

    def with_examples(self, examples: list[Example]) -> Self:
        return self.model_copy(update={"examples": tuple(examples)})

    def request(self, example: Example) -> list[Message]:
        """A system message, the worked examples as turns, then the input.

        A text that places the input itself, as `{question}` does, is the user message instead.
        """
        if example.input_column in placeholders(self.text):
            return [*self.turns(), _message("user", _fill(self.text, example))]
        system = _message("system", _fill(self.text, example))
        return [system, *self.turns(), _message("user", example.input)]

    def turns(self) -> list[Message]:
        names = placeholders(self.text)
        return [
            message
            for e in self.examples
            for message in (
                _message("user", _fill(self.text, e) if e.input_column in names else e.input),
                _message("assistant", e.answer or ""),
            )
        ]


class Entry(Record):
    """A candidate as it entered one run. Lineage is kept apart from its identity."""

    id: str
    candidate: Candidate
    island: int
    screen: tuple[str, ...]  # the train rows of its first rung
    parents: tuple[str, ...] = ()  # the gate compares it with the first; a seed has none
    strategy: str = "seed"
    change: str = ""  # what it altered, for the parent's later reflections
    quoted: tuple[str, ...] = ()  # train rows that reflection copied into it, with their answers
    leaks: bool = False  # whether those amount to quoting at length


def placeholders(text: str) -> set[str]:
    return {double or single for double, single in PLACEHOLDER.findall(text)}


def _fill(text: str, example: Example) -> str:
    if "{" not in text:
        return text
    values: Mapping[str, object] = {
        name: value for name, value in example.columns.items() if name != example.answer_column
    }

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return as_text(values[name]) if name in values else match[0]

    return PLACEHOLDER.sub(value, text)


def _message(role: str, content: str) -> Message:
    return {"role": role, "content": content}
