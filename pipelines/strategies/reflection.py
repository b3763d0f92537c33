"""The strategies that show a model where a prompt failed and have it rewritten, as GEPA does."""

from collections.abc import Iterator
from functools import partial

from evofleet.pipelines.strategies import prompts
from evofleet.pipelines.strategies.protocol import Ask, FullBrief, Sibling
from evofleet.pipelines.text import clip, quoted

_OPENING = {
    False: "A language model follows the prompt below to do a task. Make the prompt better.",
    True: "A program scores the text below, here called the prompt. Make it score higher.",
}
_ADVICE = (
    "Work out what the prompt lacks or gets wrong. State it as guidance that will also hold for "
    "inputs you have not seen: the facts, rules and output format that the cases reveal. Do not "
    "copy the cases. Keep what already works, and remove what misleads."
)
_ADVICE_FOR_ANY_TEXT = (
    "Work out from the feedback what the text lacks or gets wrong, and fix the cause, so that it "
    "also holds for cases you have not seen. It is used exactly as you write it: code stays code, "
    "and an instruction an instruction. Keep what already works."
)
_THINKING_ADVICE = (
    "Have the model work in steps that suit this task. In each step it reasons between <think> "
    "and </think>, then states what it has established between <answer> and </answer>. Its last "
    "<answer> block must hold the final answer alone."
)
_THINKING_RULE = (
    "Work in steps. Reason between <think> and </think>, and give each step's result between "
    "<answer> and </answer>. The last <answer> block holds the final answer alone."
)
_BROKEN_INPUT = 120  # characters


class Reflection:
    """Reflection rewrites the parent from its worst cases and their feedback."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[str]:
        advice = _ADVICE_FOR_ANY_TEXT if brief.spec.scoring.is_evaluator else _ADVICE
        return await prompts.rewrite(brief, ask, partial(_sections, brief, advice))


class Thinking:
    """Thinking is reflection that also has the task model alternate thinking and answering."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[str]:
        sections = partial(_sections, brief, f"{_ADVICE}\n\n{_THINKING_ADVICE}")
        return [
            text if "<think>" in text and "<answer>" in text else f"{text}\n\n{_THINKING_RULE}"
            for text in await prompts.rewrite(brief, ask, sections)
        ]


def _sections(brief: FullBrief, advice: str, room: int) -> Iterator[str]:
    """Yield the request's sections.

    With little room it leaves out reference prompts, relatives' failures and earlier edits.
    """
    roomy = room == prompts.ROOM
    yield _OPENING[brief.spec.scoring.is_evaluator]
    yield prompts.current(brief)
    for mate in brief.mates if roomy else ():
        other = quoted("other", mate.text)
        yield f"# Another prompt that does well; take from it what helps\n{other}"
    yield "# How the current prompt did, worst cases first"
    borrowed = brief.borrowed if roomy else ()
    for place, case in enumerate(prompts.cases([*brief.cases, *borrowed], room)):
        if place == len(brief.cases):
            yield "# Where close variants of it failed; it has not been tried on these"
        yield case
    if roomy and brief.history:
        lines = map(_sibling, brief.history)
        yield "\n".join(["# Earlier edits of it; do not repeat a failed one", *lines])
    yield f"# Your task\n\n{advice}"


def _sibling(sibling: Sibling) -> str:
    """Describe an earlier edit and its result in one line."""
    line = f"- By {sibling.strategy}: {sibling.change or 'No usable edit.'} Result: {sibling.fate}."
    if sibling.scores:
        line += " It scored {:.3g} where the current prompt scores {:.3g}.".format(*sibling.scores)
    if sibling.broke:
        line += (
            f" It did worse on {', '.join(repr(clip(t, _BROKEN_INPUT)) for t in sibling.broke)}."
        )
    return line
