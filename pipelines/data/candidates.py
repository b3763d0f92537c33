"""A candidate, where it came from, and the request that it makes of the task model."""

import json
from math import ceil
from typing import Final, Literal, Self

from pydantic import Field

from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.messages import Message, message, messages
from evofleet.pipelines.records import Record, digest

PROMPT = "prompt"
TEMPERATURE: Final = "temperature"


class Candidate(Record):
    components: dict[str, str]
    examples: tuple[Example, ...] = ()
    # No other, as an imported candidate could else name a host for its calls.
    params: dict[Literal["temperature"], float] = Field(default_factory=dict)

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(components={PROMPT: text})

    @property
    def id(self) -> str:
        return digest(self.components, [e.row for e in self.examples], self.params)[:16]

    @property
    def text(self) -> str:
        """Several components stand each under its name."""
        if len(self.components) == 1:
            return next(iter(self.components.values()))
        return "\n\n".join(f"## {name}\n{text}" for name, text in self.components.items())

    @property
    def length(self) -> int:
        """Characters, worked examples included."""
        return len(self.text) + sum(len(e.input) + len(e.answer or "") for e in self.examples)

    @property
    def tokens(self) -> int:
        """An estimate, at four bytes a token: the task model's own tokenizer is not at hand."""
        texts = [self.text, *(e.input + (e.answer or "") for e in self.examples)]
        return ceil(sum(len(text.encode()) for text in texts) / 4)

    @property
    def temperature(self) -> float | None:
        return self.params.get(TEMPERATURE)

    def with_temperature(self, temperature: float | None) -> Self:
        params = {} if temperature is None else {TEMPERATURE: float(temperature)}
        return self.model_copy(update={"params": params})

    def with_text(self, text: str) -> Self:
        (name,) = self.components
        return self.with_components({name: text})

    def with_components(self, texts: dict[str, str]) -> Self:
        return self.model_copy(update={"components": self.components | texts})

    def with_examples(self, examples: list[Example]) -> Self:
        return self.model_copy(update={"examples": tuple(examples)})

    def request(self, example: Example) -> list[Message]:
        return self._messages(example, self.turns())

    def turns(self) -> list[Message]:
        return [
            turn
            for example in self.examples
            for turn in (
                self._messages(example, [])[-1],
                message("assistant", example.answer or ""),
            )
        ]

    def _messages(self, example: Example, turns: list[Message]) -> list[Message]:
        columns = {k: v for k, v in example.columns.items() if k != example.answer_column}
        input = json.loads(example.chat) if example.chat else example.input
        return messages(self.text, turns, input, columns, example.input_slot, example.context)


class CandidateRecord(Record):
    """A candidate as it entered one run. Lineage is kept apart from its identity."""

    id: str
    candidate: Candidate
    island: int
    screen: tuple[str, ...]  # the train rows of its first rung
    shared_with: tuple[int, ...] = ()  # the other islands that a seed starts on
    parents: tuple[str, ...] = ()  # the gate compares it with the first; a seed has none
    strategy: str = "seed"
    change: str = ""  # what it altered, for the parent's later reflections
    quoted: tuple[str, ...] = ()  # train rows that reflection copied into it, with their answers
    leaks: bool = False  # whether those amount to quoting at length

    @property
    def islands(self) -> tuple[int, ...]:
        return self.island, *self.shared_with
