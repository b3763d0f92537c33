"""Requests to the reflection model, built from the parts they share."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from evofleet.pipelines.data.messages import PLACEHOLDER
from evofleet.pipelines.strategies.protocol import Ask, Case, FullBrief, RequestTooLong
from evofleet.pipelines.strategies.reply_parsing import prompts_in, unfenced
from evofleet.pipelines.text import clip, quoted

ROOM = 24_000  # characters for all of a request's cases
_PART = 4000  # for each of the other components
_TIGHT_ROOM = 3_000  # the same, for a model that found that too long


async def rewrite(
    brief: FullBrief, ask: Ask, sections: Callable[[int], Iterable[str]]
) -> list[str]:
    """Ask the reflection model for new prompts, and return those in its reply.

    `sections(room)` gives the strategy's own part of the request, with `room` characters for cases.
    A request that is too long for the model is sent once more, with less room.
    """

    def request(room: int) -> str:
        opening, *body = sections(room)
        return "\n\n".join([opening, *_purpose(brief, room), *body, *_constraints(brief)])

    try:
        texts = prompts_in(await ask(request(ROOM)))
    except RequestTooLong:
        texts = prompts_in(await ask(request(_TIGHT_ROOM)))
    return texts if brief.parent.text.startswith("```") else list(map(unfenced, texts))


def current(brief: FullBrief) -> str:
    """Return the section that quotes the parent, and any other components that stay."""
    own = f"# The current prompt\n{quoted('current', brief.parent.text)}"
    if not brief.others:
        return own
    others = (
        f"{name}:\n{quoted('part', clip(text, _PART))}" for name, text in brief.others.items()
    )
    return "\n".join(
        [f"{own}\n\nIt is the part {brief.component} of a whole. These stay:", *others]
    )


def cases(shown: Sequence[Case], room: int) -> Iterator[str]:
    """Yield each case as a quoted block, clipped so that all of them fit in about `room`."""
    for case in shown:
        fields = {
            "Input": case.input,
            "Other columns": case.context,
            "Reply": case.output,
            "Expected": case.answer,
            "Feedback": case.feedback,
            "A judge's diagnosis": case.diagnosis,
            "Score": "none" if case.score is None else f"{case.score:g}",
        }
        limit = room // (len(shown) * max(1, sum(map(bool, fields.values())) - 1))
        lines = [f"{name}: {clip(text, limit)}" for name, text in fields.items() if text]
        yield quoted("case", "\n".join(lines))


def _purpose(brief: FullBrief, room: int) -> Iterator[str]:
    """Yield the sections for the user's objective and background, where given."""
    given = brief.spec.proposing
    for title, text in (("The objective", given.objective), ("Background", given.background)):
        if text:
            yield f"# {title}\n{text if room == ROOM else clip(text, room // 2)}"


def _constraints(brief: FullBrief) -> Iterator[str]:
    """Yield the closing rules: what to keep, the length limit, and the form of the reply."""
    parent, rules = brief.parent, brief.spec.rules
    for passage in rules.protect:
        if passage in parent.text:
            yield f"Keep this passage word for word:\n{quoted('keep', passage)}"
    slots = sorted({match[0] for match in PLACEHOLDER.finditer(parent.text)})
    if slots and rules.keep_placeholders:
        yield f"Keep these placeholders exactly as they are: {' '.join(slots)}"
    beside = parent.length - len(parent.text) + sum(map(len, brief.others.values()))
    yield f"Stay under {rules.max_length - beside:,} characters."
    if brief.wanted == 1:
        yield "Give the whole new prompt, ready to use, between <prompt> and </prompt>."
    else:
        yield (
            f"Write {brief.wanted} new prompts that differ in substance. Give each one whole, "
            "ready to use, between <prompt> and </prompt>."
        )
