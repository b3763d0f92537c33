"""The sections that say what the text is for, and how it is used."""

import json
from collections.abc import Iterator
from typing import Literal

from evofleet.pipelines.data.descriptions import described_by, is_description, with_descriptions
from evofleet.pipelines.editing.text_kind import is_code
from evofleet.pipelines.strategies.protocol import FullBrief
from evofleet.pipelines.text import clip, count, quoted

Noun = Literal["prompt", "code", "text"]
_PART = 4000  # characters for each of the other components
# The parameters that change what a prompt has to say. Others may hold secrets.
_SHOWN_PARAMS = ("tools", "tool_choice", "response_format", "stop")


def noun(brief: FullBrief) -> Noun:
    """Return what a request calls the parent."""
    scoring = brief.spec.scoring
    if not scoring.is_evaluator or scoring.program:
        return "prompt"
    return "code" if is_code(brief.parent.text) else "text"


def purpose(brief: FullBrief, room: int) -> Iterator[str]:
    """Yield the user's objective and background, whole unless the model's context is short."""
    given = brief.spec.proposing
    for title, text in (("The objective", given.objective), ("Background", given.background)):
        if text:
            yield f"# {title}\n{text if room == brief.room.evidence else clip(text, room // 2)}"


def usage(brief: FullBrief, room: int) -> Iterator[str]:
    """Yield what the task model gets beside the prompt, where evofleet makes its requests."""
    spec = brief.spec
    if (model := spec.prompted_model) is None:
        return
    places = spec.input_slot in brief.parent.variables
    if subject := _described(brief):
        lines = [
            f"You are to change one part of the request: the description of {subject}. Write that "
            "description alone, for the model to read. No name or type can change."
        ]
    elif chat := brief.parent.chat:
        limit = room // (2 * len(chat.around("")))
        turns = (f"{role}: {clip(text, limit)}" for role, text in chat.around("[the prompt]"))
        lines = ["It is one of these messages. The others stay, so write only its own text."]
        lines.append(quoted("messages", "\n".join(turns)))
        lines += [] if places else ["Each input follows as a user message."]
    elif places:
        lines = ["It is the user message, with the input in place of its placeholder."]
    else:
        lines = ["It is the system message, and each input follows as a user message."]
    if spec.context:
        lines.append(f"These columns are sent before the input: {', '.join(spec.context)}.")
    if spec.agent.tool_functions:
        lines.append(
            f"Its tool calls are run, for at most {count(spec.agent.max_turns or 0, 'turn')}."
        )
    params = with_descriptions(
        model.params, {**brief.others, brief.component or "": brief.parent.text}
    )
    for name in _SHOWN_PARAMS:
        if (value := params.get(name)) is not None:
            text = clip(json.dumps(value, ensure_ascii=False), room // 2)
            lines.append(f"Each request also has this parameter:\n{quoted(name, text)}")
    yield "\n".join(["# How the model gets the prompt", *lines])


def _described(brief: FullBrief) -> str | None:
    """Return what the parent describes, where it is the description of a tool or a field."""
    name = brief.component or ""
    return described_by(name) if brief.spec.agent.optimize_tools and is_description(name) else None


def current(brief: FullBrief, room: int) -> Iterator[str]:
    """Yield the parent, then any other components and few-shot examples, which stay."""
    part = f": the part {brief.component!r}, which you are to change" if brief.others else ""
    yield f"# The current {noun(brief)}{part}\n{quoted('current', brief.parent.text)}"
    in_params = brief.spec.agent.optimize_tools  # where `usage` shows the descriptions
    if others := {n: t for n, t in brief.others.items() if not (in_params and is_description(n))}:
        limit = min(_PART, room // len(others))
        parts = (f"{n}:\n{quoted('part', clip(t, limit))}" for n, t in others.items())
        yield "\n".join(["The other parts stay:", *parts])
    if examples := brief.parent.examples:
        limit = room // (16 * len(examples))
        turns = (f"{clip(e.input, limit)}\n=> {clip(e.answer or '', limit)}" for e in examples)
        title = f"The model also gets {count(len(examples), 'few-shot example')}. They stay:"
        yield f"{title}\n{quoted('examples', chr(10).join(turns))}"
