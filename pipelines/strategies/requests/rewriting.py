"""Asking the reflection model for children: a request that fits, and a second try where needed."""

from collections.abc import Callable, Iterable
from functools import partial

from evofleet.pipelines.editing.regions import MissingRegions
from evofleet.pipelines.editing.search_replace import EditFailed
from evofleet.pipelines.strategies.protocol import Ask, Child, FullBrief, NoChild, RequestTooLong
from evofleet.pipelines.strategies.reply_parsing import read_reply
from evofleet.pipelines.strategies.requests import reply_form, task
from evofleet.pipelines.text import clip, quoted

_LEAST_ROOM = 1500  # characters of evidence, below which a request is of no use


async def rewrite(
    brief: FullBrief, ask: Ask, sections: Callable[[int], Iterable[str]], *, whole: bool = False
) -> list[Child]:
    """Return the children in the reflection model's reply, or raise `NoChild`.

    `sections(room)` gives the strategy's own part of the request, with about `room` characters of
    evidence. `whole` asks for a new text even where the parent is long enough for edits.
    """

    def request(room: int) -> str:
        opening, *body = sections(room)
        close = [*reply_form.rules(brief), reply_form.form(brief, whole=whole)]
        return "\n\n".join([opening, *task.purpose(brief, room), *body, *close])

    sent, reply = await _ask_within_context(partial(_fitted, request, brief), ask)
    read = partial(read_reply, parent=brief.parent.text, request=sent, wanted=brief.wanted)
    try:
        written = read(reply)
    except (EditFailed, MissingRegions) as problem:
        try:
            written = read(await ask(_sent_back(sent, reply, problem, brief.room.request)))
        except (EditFailed, MissingRegions) as again:
            raise NoChild(f"the reply did not apply, at a second try either: {again}") from again
    return [Child(brief.parent.with_text(text), summary) for text, summary in written]


def _fitted(request: Callable[[int], str], brief: FullBrief) -> str:
    """Return the request with as much evidence as the model's context holds."""
    room = brief.room.evidence
    while len(text := request(room)) > brief.room.request and room > _LEAST_ROOM:
        room = max(_LEAST_ROOM, room * 2 // 3)
    return text


async def _ask_within_context(fitted: Callable[[], str], ask: Ask) -> tuple[str, str]:
    """Return a request and its reply. It is sent again, shorter, if the context proves too small.

    `ask` lowers the brief's room when the provider refuses a request's length or truncates it.
    """
    sent = fitted()
    try:
        reply = await ask(sent)
    except RequestTooLong:
        if fitted() == sent:
            raise
    else:
        if fitted() == sent:
            return sent, reply
    sent = fitted()
    return sent, await ask(sent)


def _sent_back(request: str, reply: str, problem: Exception, limit: int) -> str:
    """Return the request again with the reply that failed, so that its start is cached."""
    shown = quoted("reply", clip(reply, max(_LEAST_ROOM, limit - len(request))))
    return (
        f"{request}\n\n# Your first reply\n{shown}\n\nNone of it was applied, because {problem}.\n"
        "Give the whole reply again, corrected."
    )
