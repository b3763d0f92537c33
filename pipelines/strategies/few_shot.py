"""The strategy that edits a candidate's few-shot examples, which is what helps small models."""

from collections import Counter

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.strategies.protocol import Ask, FullBrief, NoChild

# One example alone mostly teaches a model to repeat its answer, so the first step adds several.
_FIRST_STEP, _LATER_STEP = (3, 6), (1, 4)


class FewShot:
    """FewShot adds, swaps or drops few-shot examples from train, and calls no model."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[Candidate]:
        rng, examples = brief.rng, list(brief.parent.examples)
        in_use = {example.row for example in examples}
        pool = [row for row in brief.example_pool if row.answer and row.row not in in_use]
        room = brief.spec.proposing.max_examples - len(examples)
        odds = {
            "add": 3 * bool(pool and room > 0),
            "swap": 2 * bool(pool and examples),
            "drop": bool(examples),
        }
        if not any(odds.values()):
            # Reflection requests can quote this reason, so its wording is part of them.
            raise NoChild("no train row is left to use as a few-shot example")
        (edit,) = rng.choices(list(odds), list(odds.values()))
        wanted = min(room, rng.randint(*(_LATER_STEP if examples else _FIRST_STEP)))
        if edit != "add":
            examples.pop(rng.randrange(len(examples)))
            wanted = int(edit == "swap")
        for _ in range(min(wanted, len(pool))):
            pick = _least_covered(pool, examples)
            pool.remove(pick)
            examples.insert(rng.randint(0, len(examples)), pick)
        return [brief.parent.with_examples(examples)]


def _least_covered(pool: list[Example], examples: list[Example]) -> Example:
    """Return the first row of `pool` whose answer is rarest among `examples`.

    That keeps the labels balanced.
    """
    answers = Counter(example.answer for example in examples)
    return min(pool, key=lambda row: answers[row.answer])
