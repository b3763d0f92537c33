"""A candidate, its origin, and the request that it makes of the task model."""

import json
from math import ceil
from typing import Annotated, Final, Literal, Self

from pydantic import Field

from evofleet.pipelines.data import jinja
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.filling import Syntax
from evofleet.pipelines.data.messages import (
    Columns,
    Input,
    Message,
    RequestBuilder,
    message,
    text_of,
)
from evofleet.pipelines.data.templates import Chat, Template, variables_of
from evofleet.pipelines.records import Record, Since, digest
from evofleet.pipelines.text import fold

PROMPT = "prompt"
TEMPERATURE: Final = "temperature"


class Candidate(Record):
    """What gets optimized: named texts, few-shot examples and a temperature."""

    components: dict[str, str]
    examples: tuple[Example, ...] = ()
    # No other parameter is allowed, or an imported candidate could name a host for its calls.
    params: dict[Literal["temperature"], float] = Field(default_factory=dict)
    template: Annotated[Template | None, Since(2)] = None  # None fills one-word placeholders

    @classmethod
    def of(cls, text: str) -> Self:
        """Return the candidate that consists of one plain text."""
        return cls(components={PROMPT: text})

    @property
    def id(self) -> str:
        """A hash of the content, so equal candidates are equal in every run."""
        around = [self.chat.around("")] if self.chat else []
        return digest(self.components, [e.row for e in self.examples], self.params, *around)[:16]

    @property
    def syntax(self) -> Syntax | None:
        return self.template.syntax if self.template else None

    @property
    def chat(self) -> Chat | None:
        return self.template.chat if self.template else None

    @property
    def variables(self) -> set[str]:
        """The names of the columns that it has variables for, folded."""
        return variables_of(self.prompt, self.template)

    @property
    def text(self) -> str:
        """Its one text or, with several components, each under a heading of its name."""
        if len(self.components) == 1:
            return self.prompt
        return "\n\n".join(f"## {name}\n{text}" for name, text in self.components.items())

    @property
    def prompt(self) -> str:
        """Its first text, which a task model gets as the prompt. Any others are descriptions."""
        return next(iter(self.components.values()))

    @property
    def length(self) -> int:
        """Its length in characters, with the few-shot examples."""
        return len(self.text) + sum(len(e.input) + len(e.answer or "") for e in self.examples)

    @property
    def tokens(self) -> int:
        """Its tokens, estimated at four bytes each, as the model's tokenizer is not at hand."""
        texts = [self.text, *(e.input + (e.answer or "") for e in self.examples)]
        return ceil(sum(len(text.encode()) for text in texts) / 4)

    @property
    def temperature(self) -> float | None:
        return self.params.get(TEMPERATURE)

    def template_of(self, component: str) -> Template | None:
        """Return the template of one of its components. Only the first can have one."""
        return self.template if component == next(iter(self.components)) else None

    def with_temperature(self, temperature: float | None) -> Self:
        params = {} if temperature is None else {TEMPERATURE: float(temperature)}
        return self.model_copy(update={"params": params})

    def with_text(self, text: str) -> Self:
        """Return a copy with a new first text."""
        return self.with_components({next(iter(self.components)): text})

    def with_components(self, texts: dict[str, str]) -> Self:
        return self.model_copy(update={"components": self.components | texts})

    def with_template(self, template: Template | None) -> Self:
        return self.model_copy(update={"template": template})

    def with_examples(self, examples: list[Example]) -> Self:
        return self.model_copy(update={"examples": tuple(examples)})

    def request(self, example: Example, render: jinja.Render = jinja.render) -> list[Message]:
        """Return the chat messages that evaluate this candidate on `example`."""
        return self.builder(example, render).request(self.turns(render), *given_by(example))

    def fixed_texts(self) -> tuple[str, ...]:
        """Return the texts that its requests are built from, whatever the row.

        A Jinja template's examples are left out, as only a subprocess may render them.
        """
        around = self.chat.around(self.prompt) if self.chat else ()
        turns = () if self.syntax == "jinja" else self.turns()
        return (self.prompt, *(text for _, text in around), *map(text_of, turns))

    def turns(self, render: jinja.Render = jinja.render) -> list[Message]:
        """Return its few-shot examples as user and assistant messages."""
        return [
            turn
            for example in self.examples
            for turn in (
                self.builder(example, render).question(*given_by(example)),
                message("assistant", example.answer or ""),
            )
        ]

    def builder(self, example: Example, render: jinja.Render = jinja.render) -> RequestBuilder:
        """Return what builds its requests for rows with the columns of `example`."""
        slot = example.input_slot
        return RequestBuilder(self.prompt, self.template, slot, example.context, render)


def given_by(example: Example) -> tuple[Input, Columns]:
    """Return a row's input, and the columns that may fill a variable."""
    columns = {
        name: value
        for name, value in example.columns.items()
        if name != example.answer_column and fold(name) not in example.withheld
    }
    return json.loads(example.chat) if example.chat else example.input, columns


class CandidateRecord(Record):
    """A candidate as it entered one run, with its lineage.

    Lineage is kept here so that it is no part of the candidate's id.
    """

    id: str
    candidate: Candidate
    island: int
    screen: tuple[str, ...]  # its train minibatch, the rows of its first rung
    shared_with: tuple[int, ...] = ()  # the other islands that a seed starts on
    parents: tuple[str, ...] = ()  # the gate compares it with the first; a seed has none
    strategy: str = "seed"
    change: str = ""  # what it altered, for the parent's later reflections
    summarised: Annotated[bool, Since(2)] = False  # whether `change` is its author's own summary
    quoted: tuple[str, ...] = ()  # train rows that reflection copied into it, with their answers
    leaks: bool = False  # whether those amount to quoting at length

    @property
    def minibatch(self) -> tuple[str, ...]:
        """The train rows on which it is first scored."""
        return self.screen

    @property
    def islands(self) -> tuple[int, ...]:
        """All the islands that it starts on."""
        return self.island, *self.shared_with
