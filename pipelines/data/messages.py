"""The messages of a chat request, made from a prompt and one input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evofleet.pipelines.data import jinja
from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.data.filling import Syntax, fill, variables
from evofleet.pipelines.data.templates import ROLES, Earlier, Template, Turn, variables_of
from evofleet.pipelines.data.tool_calls import calls_in
from evofleet.pipelines.text import fold, tidy

Message = dict[str, Any]  # as in OpenAI's API: its content is text, a list of parts or None
Input = str | Sequence[Message]
Columns = Mapping[str, object]


def placeholders(text: str) -> set[str]:
    """Return the names of the placeholders in `text`, case-folded to match any column."""
    return variables_of(text, None)


@dataclass(frozen=True)
class RequestBuilder:
    """Builds the requests of one prompt. Its methods raise `BadTemplate` where it does not render.

    A text is the system message, unless it has the variable `slot`: then it places the input
    itself, and is the user message. A list of messages keeps its roles.
    """

    text: str
    template: Template | None
    slot: str | None
    context: Sequence[str] = ()  # the columns that precede the input in its message
    render: jinja.Render = jinja.render

    def request(self, turns: Sequence[Message], input: Input, columns: Columns) -> list[Message]:
        """Return the prompt's messages, with the few-shot `turns` before the one that asks.

        An input that is a chat keeps its turns. Its own system message follows the prompt's,
        unless it is a prompt that this one replaces.
        """
        earlier, last, since = around_question(_turns(input))
        values = self._values(last, columns)
        head, asking, tail = self.layout()
        before, after = (
            [message(ROLES[role], self._fill(text, values)) for role, text in part]
            for part in (head, tail)
        )
        own = system_texts(earlier)
        for prompt in self.template.replaces if own and self.template else ():
            logged = self.as_logged(prompt, input, columns)
            own = [text for text in own if tidy(text) != logged]
        opens = before and before[0]["role"] in ("system", "developer")
        first = before.pop(0) if opens else message("system", "")
        first["content"] = "\n\n".join(filter(None, [first["content"], *own]))
        history = (turn for turn in earlier if turn["role"] != "system")
        asked = [self._asked(asking, last, columns)] if self.asks or images_in([last]) else []
        opening = [first] if first["content"] else []
        return [*opening, *before, *turns, *history, *asked, *since, *after]

    def question(self, input: Input, columns: Columns) -> Message:
        """Return the user message that holds this input, as a few-shot example has it."""
        return self._asked(self.layout()[1], around_question(_turns(input))[1], columns)

    def as_logged(self, prompt: Earlier, input: Input, columns: Columns) -> str:
        """Return an earlier prompt as it was sent with this input, with its spaces normalized."""
        (syntax, text), last = prompt, around_question(_turns(input))[1]
        return tidy(fill(text, syntax, self._values(last, columns), self.render))

    def layout(self) -> tuple[list[Turn], Turn | None, list[Turn]]:
        """Return the messages before the one that asks, that one, and those after it.

        The one that asks is the last user message with the input's variable, if there is any.
        """
        chat = self.template and self.template.chat
        if not chat:
            places = self._places(self.text)
            return ([], ("user", self.text), []) if places else ([("system", self.text)], None, [])
        turns = chat.around(self.text)
        users = [place for place, (role, _) in enumerate(turns) if ROLES[role] == "user"]
        if asking := [place for place in users if self._places(turns[place][1])]:
            return turns[: asking[-1]], turns[asking[-1]], turns[asking[-1] + 1 :]
        end = users[-1] if users and self.places_input else len(turns)
        return turns[:end], None, turns[end:]

    @property
    def places_input(self) -> bool:
        """Whether any of the prompt's messages has the input's variable."""
        return self.slot in variables_of(self.text, self.template)

    @property
    def asks(self) -> bool:
        """Whether a user message holds the input. A chat may have it in its system message."""
        return not self.places_input or self.layout()[1] is not None

    def preface(self, columns: Columns) -> list[str]:
        """Return the names of the context columns that have a value and no variable."""
        wanted = set(self.context) - variables_of(self.text, self.template) if self.context else ()
        return [
            name for name in columns if fold(name) in wanted and columns[name] not in (None, "")
        ]

    def _asked(self, asking: Turn | None, last: Message, columns: Columns) -> Message:
        preface = "".join(f"{name}: {as_text(columns[name])}\n\n" for name in self.preface(columns))
        if asking:
            return _with_text(last, preface + self._fill(asking[1], self._values(last, columns)))
        return _with_text(last, preface + text_of(last, image="")) if preface else last

    def _values(self, last: Message, columns: Columns) -> Columns:
        """Return the columns with the input. One that is no text keeps its type for a template."""
        if self.slot is None:
            return columns
        said = text_of(last, image="")
        own = [value for name, value in columns.items() if fold(name) == self.slot]
        others = {name: value for name, value in columns.items() if fold(name) != self.slot}
        return others | {self.slot: own[0] if own and as_text(own[0]) == said else said}

    def _places(self, text: str) -> bool:
        return any(fold(name) == self.slot for name in variables(text, self._syntax))

    def _fill(self, text: str, values: Columns) -> str:
        return fill(text, self._syntax, values, self.render)

    @property
    def _syntax(self) -> Syntax | None:
        return self.template.syntax if self.template else None


def message(role: str, content: object) -> Message:
    return {"role": role, "content": content}


def system_texts(input: Input) -> list[str]:
    """Return the texts of an input's own system messages."""
    return [text_of(turn) for turn in _turns(input) if turn["role"] == "system"]


def around_question(chat: Sequence[Message]) -> tuple[list[Message], Message, list[Message]]:
    """Split a chat at the user's last message. Tool calls and their results may follow it."""
    at = max((at for at, turn in enumerate(chat) if turn["role"] == "user"), default=len(chat) - 1)
    return list(chat[:at]), chat[at], list(chat[at + 1 :])


def _turns(input: Input) -> Sequence[Message]:
    return [message("user", input)] if isinstance(input, str) else input


def _with_text(turn: Message, text: str) -> Message:
    """Return a user message with `text` in place of the text of `turn`, and the same images."""
    if isinstance(turn["content"], str):
        return message("user", text)
    images = (part for part in turn["content"] if part["type"] != "text")
    return message("user", [{"type": "text", "text": text}, *images])


def text_of(message: Message, image: str = "[an image]") -> str:
    """Return a message's text and then its tool calls, with `image` standing for each image."""
    content = message.get("content") or ""
    parts = [content] if isinstance(content, str) else (part.get("text", image) for part in content)
    return "\n".join(filter(None, (*parts, *map(str, calls_in(message)))))


def images_in(turns: Sequence[Message]) -> list[str]:
    """Return the URLs of the images in `turns`."""
    parts = (
        part for turn in turns if isinstance(turn.get("content"), list) for part in turn["content"]
    )
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
