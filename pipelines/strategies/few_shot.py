"""Add, swap or drop worked examples from train. It calls no model, and is what helps small ones."""

from collections import Counter

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.strategies.protocol import Ask, FullBrief, NoChild

# One example alone mostly teaches a model to repeat its answer, so the first step adds several.
_FIRST_STEP, _LATER_STEP = (3, 6), (1, 4)


class FewShot:
    async def propose(self, brief: FullBrief, ask: Ask) -> list[Candidate]:
        rng, examples = brief.rng, list(brief.parent.examples)
        held = {example.row for example in examples}
        spares = [row for row in brief.spares if row.answer and row.row not in held]
        room = brief.spec.proposing.max_examples - len(examples)
        odds = {
            "add": 3 * bool(spares and room > 0),
            "swap": 2 * bool(spares and examples),
            "drop": bool(examples),
        }
        if not any(odds.values()):
            raise NoChild("no train row is left to use as a worked example")
        (edit,) = rng.choices(list(odds), list(odds.values()))
        wanted = min(room, rng.randint(*(_LATER_STEP if examples else _FIRST_STEP)))
        if edit != "add":
            examples.pop(rng.randrange(len(examples)))
            wanted = int(edit == "swap")
        for _ in range(min(wanted, len(spares))):
            pick = _least_covered(spares, examples)
            spares.remove(pick)
            examples.insert(rng.randint(0, len(examples)), pick)
        return [brief.parent.with_examples(examples)]


def _least_covered(spares: list[Example], examples: list[Example]) -> Example:
    """The first spare whose answer the examples show least, which keeps labels balanced."""
    shown = Counter(example.answer for example in examples)
    return min(spares, key=lambda spare: shown[spare.answer])
