"""Show a model where a prompt failed and have it rewritten: the GEPA method."""

from evofleet.pipelines.candidates import Candidate
from evofleet.pipelines.strategies.protocol import Ask, Brief, Case, RequestTooLong
from evofleet.pipelines.strategies.replies import prompts_in
from evofleet.pipelines.templates import PLACEHOLDER
from evofleet.pipelines.text import clip

_ROOM = 24_000  # characters for all of a request's cases
_TIGHT_ROOM = 3_000  # the same, for a model that found that too long

_OPENING = {
    False: "A language model follows the prompt below to do a task. Make the prompt better.",
    True: "A program scores the text below, here called the prompt. Make it score higher.",
}
_ADVICE = (
    "Work out what the prompt lacks or gets wrong. State it as guidance that will also hold for "
    "inputs you have not seen: the facts, rules and output format that the cases reveal. Do not "
    "copy the cases. Keep what already works, and remove what misleads."
)
_FORMAT = "Give the whole new prompt, ready to use, between <prompt> and </prompt>."


class Reflection:
    reflects = True
    prior = 0.06

    async def propose(self, brief: Brief, ask: Ask) -> list[Candidate]:
        try:
            reply = await ask(request(brief, _ROOM, with_context=True))
        except RequestTooLong:
            reply = await ask(request(brief, _TIGHT_ROOM, with_context=False))
        return [brief.parent.with_text(text) for text in prompts_in(reply)]


def request(brief: Brief, room: int, *, with_context: bool) -> str:
    sections = [
        _OPENING[brief.spec.scoring.kind == "evaluator"],
        f"# The current prompt\n{_quoted('current', brief.parent.text)}",
    ]
    if with_context:
        sections += [
            f"# Another prompt that does well; take from it what helps\n{_quoted('other', m.text)}"
            for m in brief.mates
        ]
    limit = room // (4 * max(len(brief.cases), 1))
    sections.append("# How the current prompt did, worst cases first")
    sections += [_case(case, limit) for case in brief.cases]
    if with_context and brief.history:
        lines = [f"- {a.change or 'No usable edit.'} Result: {a.fate}." for a in brief.history]
        sections.append("\n".join(["# Earlier edits of it; do not repeat a failed one", *lines]))
    return "\n\n".join([*sections, "# Your task", _ADVICE, *_constraints(brief), _FORMAT])


def _case(case: Case, limit: int) -> str:
    score = case.outcome.score
    fields = {
        "Input": case.example.input,
        "Reply": case.trace.output,
        "Expected": case.example.answer,
        "Feedback": case.trace.feedback or case.outcome.error,
        "Score": "none" if score is None else f"{score:g}",
    }
    lines = [f"{name}: {clip(text, limit)}" for name, text in fields.items() if text]
    return _quoted("case", "\n".join(lines))


def _constraints(brief: Brief) -> list[str]:
    parent, rules = brief.parent, brief.spec.rules
    lines = [
        f"Keep this passage word for word:\n{_quoted('keep', passage)}"
        for passage in rules.protect
        if passage in parent.text
    ]
    if slots := sorted({match[0] for match in PLACEHOLDER.finditer(parent.text)}):
        lines.append(f"Keep these placeholders exactly as they are: {' '.join(slots)}")
    room = rules.max_length - (parent.length - len(parent.text))
    return [*lines, f"Stay under {room:,} characters."]


def _quoted(tag: str, text: str) -> str:
    """Quoted text cannot close its own quotation and pose as part of the request."""
    return f"<{tag}>\n{text.replace(f'</{tag}>', f'</ {tag}>')}\n</{tag}>"
