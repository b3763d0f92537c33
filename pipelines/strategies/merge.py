"""The strategy that combines two parents that win on different rows."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, zip_longest

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.strategies import prompts
from evofleet.pipelines.strategies.protocol import Ask, FullBrief
from evofleet.pipelines.text import quoted

_OPENING = "The two prompts below do the same task, and each wins on inputs that the other loses."
_ADVICE = (
    "Combine them into one prompt that has the strengths of both. Say each thing once. Where they "
    "conflict, follow the cases, or else the current prompt, which scores higher overall."
)


class Merge:
    """Merge pools the few-shot examples, and has the reflection model combine differing texts."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[Candidate]:
        parent, (mate,) = brief.parent, brief.mates
        in_turns = chain.from_iterable(zip_longest(parent.examples, mate.examples))
        pooled = list(dict.fromkeys(filter(None, in_turns)))[: brief.spec.proposing.max_examples]
        child = parent.with_examples(pooled)
        if parent.text == mate.text or brief.spec.reflection_model is None:
            return [child]
        texts = await prompts.rewrite(brief, ask, partial(_sections, brief))
        return [child.with_text(text) for text in texts]


def _sections(brief: FullBrief, room: int) -> Iterator[str]:
    yield _OPENING
    yield prompts.current(brief)
    yield f"# The other prompt\n{quoted('other', brief.mates[0].text)}"
    yield "# Cases where the current prompt did worst"
    yield from prompts.cases(brief.cases, room)
    yield f"# Your task\n\n{_ADVICE}"
