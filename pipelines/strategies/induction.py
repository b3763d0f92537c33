"""The strategy that infers an instruction from labelled examples alone, after Prompt-MII."""

from collections.abc import Iterator
from functools import partial

from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.strategies.protocol import Ask, Child, FullBrief, NoChild
from evofleet.pipelines.strategies.requests.rewriting import rewrite
from evofleet.pipelines.text import clip, quoted

_OPENING = "Each pair below is an input and its right answer. Infer the task that they come from."
_ADVICE = (
    "Write the instruction that would let a language model answer new inputs of this kind without "
    "seeing any pair. Say what the task is, how to decide, and the exact form of an answer. State "
    "the rules and facts behind the pairs, and do not copy them."
)


class Induction:
    """Induction writes a prompt without seeing the parent, so it can leave a local optimum."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[Child]:
        pairs = [row for row in brief.example_pool if row.answer]
        if not pairs:
            raise NoChild("none of the train rows at hand has an answer")
        return await rewrite(brief, ask, partial(_sections, pairs), whole=True)


def _sections(pairs: list[Example], room: int) -> Iterator[str]:
    limit = room // (2 * len(pairs))
    yield _OPENING
    for row in pairs:
        answer = clip(row.answer or "", limit)
        yield quoted("pair", f"Input: {clip(row.input, limit)}\nAnswer: {answer}")
    yield f"# Your task\n\n{_ADVICE}"
