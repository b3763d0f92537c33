"""The strategies that show a model where a text failed and have it changed, as GEPA does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from evofleet.pipelines.strategies.protocol import Ask, Case, Child, FullBrief
from evofleet.pipelines.strategies.requests import cases, directions, failures, lessons, task
from evofleet.pipelines.strategies.requests.rewriting import rewrite

_OPENING = {
    "prompt": "A language model follows a prompt to do a task. You are to make the prompt better.",
    "code": "An evaluator runs some code and scores it. You are to make the code score higher.",
    "text": "An evaluator uses a text and scores it. You are to make the text score higher.",
}
_ADVICE = {
    "prompt": (
        "Work out what the prompt lacks or gets wrong, and state the facts, rules and output "
        "format that the cases reveal. Do not copy the cases."
    ),
    "code": "Work out from the feedback what holds it back. It is run exactly as you write it.",
    "text": "Work out from the feedback what holds it back. It is used exactly as you write it.",
}
_UNSEEN = "It will be judged on other cases of the same kind, so fix causes and not single cases."
_THINKING_ADVICE = (
    "Have the model work in steps that suit this task. In each step it reasons between <think> "
    "and </think>, then states what it has established between <answer> and </answer>. Its last "
    "<answer> block must hold the final answer alone."
)
_THINKING_RULE = (
    "Work in steps. Reason between <think> and </think>, and give each step's result between "
    "<answer> and </answer>. The last <answer> block holds the final answer alone."
)


class Reflection:
    """Reflection changes the parent from its failures, in a direction of its own each time."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[Child]:
        return await _reflect(brief, ask)


class Thinking:
    """Thinking is reflection that also has the task model alternate thinking and answering."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[Child]:
        return [
            child._replace(candidate=child.candidate.with_text(_thinking(child.candidate.text)))
            for child in await _reflect(brief, ask, _THINKING_ADVICE)
        ]


def _thinking(text: str) -> str:
    return text if "<think>" in text and "<answer>" in text else f"{text}\n\n{_THINKING_RULE}"


async def _reflect(brief: FullBrief, ask: Ask, *advice: str) -> list[Child]:
    groups = [] if brief.spec.one_problem else failures.groups(failures.all_of(brief))
    has_failures = bool(brief.failures or brief.borrowed)
    chosen = directions.direction(
        brief.turn, groups, one_problem=brief.spec.one_problem, has_failures=has_failures
    )
    sections = partial(_sections, brief, groups, chosen, advice)
    return await rewrite(brief, ask, sections, whole=chosen.whole)


def _sections(
    brief: FullBrief,
    groups: Sequence[failures.Group],
    direction: directions.Direction,
    advice: Sequence[str],
    room: int,
) -> Iterator[str]:
    """Yield the request's sections, from those that change least to those that change most.

    A provider's prompt cache can then serve its start.
    """
    name = task.noun(brief)
    unseen = [] if brief.spec.one_problem else [_UNSEEN]
    yield " ".join([_OPENING[name], _ADVICE[name], *unseen, *advice])
    yield from task.usage(brief, room)
    yield from task.current(brief, room)
    focus = direction.focus.cases if direction.focus else []
    others = (case for case in brief.cases[: brief.failures] if case not in focus)
    worst = [*focus, *others][: brief.failures]
    yield failures.overview(brief, groups, worst, room // 2)
    yield from _cases(brief, worst, room)
    yield from lessons.earlier_edits(brief, room // 3)
    yield from lessons.references(brief, room)
    number = f"This is request {brief.turn + 1} on this {name}. " if brief.turn else ""
    yield f"# Your task\n{number}{direction.advice}"


def _cases(brief: FullBrief, worst: Sequence[Case], room: int) -> Iterator[str]:
    """Yield the parent's failures, those of its relatives, and successes that must stay."""
    if brief.spec.one_problem:  # its row has no content
        yield from cases.blocks([replace(each, input="") for each in brief.cases[:1]], room)
        return
    successes = brief.cases[brief.failures :]
    parts = (
        ("# Failures", worst, 3),
        ("# Where close variants failed; it has not been tried on these", brief.borrowed, 0),
        ("# Successes, which must stay", successes, 1),
    )
    kept_for_successes = room // 6
    for title, shown, fewest in parts:
        own = room if shown is successes else room - kept_for_successes
        if blocks := list(cases.blocks(shown, own, fewest)):
            yield "\n".join([title, *blocks])
            room = max(kept_for_successes, room - sum(map(len, blocks)))
