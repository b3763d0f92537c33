"""What a candidate keeps of the form that its seed came in."""

from typing import Literal

from evofleet.pipelines.data.filling import Syntax, variables
from evofleet.pipelines.records import Record, Since
from evofleet.pipelines.text import fold

Turn = tuple[str, str]  # a role as the user wrote it, and a text
Earlier = tuple[Syntax, str]  # a prompt's syntax and text
FORMATS: dict[Syntax, str] = {"jinja": "jinja2", "f-string": "f-string"}  # as LangChain names them
# LangChain's names are sent as OpenAI's.
ROLES = {role: role for role in ("system", "developer", "user", "assistant")} | {
    "human": "user",
    "ai": "assistant",
}


@Since(2)
class Chat(Record):
    """The messages around a candidate's text, where the seed was a list of messages."""

    before: tuple[Turn, ...]
    role: str  # of the text itself
    after: tuple[Turn, ...]
    # A list of objects, a list of [role, text], or an object that holds a list under `messages`.
    shape: Literal["list", "pairs", "request"] = "list"

    def around(self, text: str) -> list[Turn]:
        return [*self.before, (self.role, text), *self.after]


@Since(2)
class Template(Record):
    """How a candidate's text becomes a request. A child has its parent's."""

    syntax: Syntax = "plain"
    chat: Chat | None = None
    replaces: tuple[Earlier, ...] = ()  # the prompts that logged chats hold as a system message


def variables_of(text: str, template: Template | None) -> set[str]:
    """Return the variables of `text` and of the messages around it, folded to match any column."""
    syntax, chat = (template.syntax, template.chat) if template else (None, None)
    texts = [each for _, each in chat.around(text)] if chat else [text]
    return {fold(name) for each in texts for name in variables(each, syntax)}
