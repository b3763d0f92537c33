"""The strategy that combines two parents that win on different rows."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, zip_longest

from evofleet.pipelines.strategies.protocol import Ask, Child, FullBrief
from evofleet.pipelines.strategies.requests import cases, task
from evofleet.pipelines.strategies.requests.rewriting import rewrite
from evofleet.pipelines.text import quoted

_OPENING = "The two versions below do the same task, and each wins on inputs that the other loses."
_ADVICE = (
    "Combine them into one that has the strengths of both. Say each thing once. Where they "
    "conflict, follow the cases, or else the current one, which scores higher overall."
)


class Merge:
    """Merge pools the few-shot examples, and has the reflection model combine differing texts."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[Child]:
        parent, (mate,) = brief.parent, brief.mates
        in_turns = chain.from_iterable(zip_longest(parent.examples, mate.examples))
        pooled = list(dict.fromkeys(filter(None, in_turns)))[: brief.spec.proposing.max_examples]
        child = parent.with_examples(pooled)
        if parent.text == mate.text or brief.spec.reflection_model is None:
            return [Child(child)]
        written = await rewrite(brief, ask, partial(_sections, brief))
        return [Child(child.with_text(each.text), summary) for each, summary in written]


def _sections(brief: FullBrief, room: int) -> Iterator[str]:
    yield _OPENING
    yield from task.current(brief, room)
    yield f"# The other version\n{quoted('other', brief.mates[0].text)}"
    yield "# Cases where the current one did worst"
    yield from cases.blocks(brief.cases, room)
    yield f"# Your task\n\n{_ADVICE}"
