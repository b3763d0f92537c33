"""The strategy that makes a shorter variant of a leading candidate."""

from functools import partial

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.strategies.protocol import Ask, FullBrief, NoChild
from evofleet.pipelines.strategies.requests import task
from evofleet.pipelines.strategies.requests.rewriting import rewrite

_OPENING = "The prompt below works well, and each of its words is paid for in every request."
_ADVICE = (
    "Make it shorter, at most {:,} characters, without changing what it makes a model do. Keep "
    "each fact, rule and format. Cut repetition, courtesy and whatever goes without saying."
)
_AIM = 0.7  # of the parent's length
_CHARACTERS_A_TOKEN = 4


class Compression:
    """Compression has the reflection model shorten the text.

    It drops few-shot examples instead where those are the larger part, or there is no such model.
    """

    async def propose(self, brief: FullBrief, ask: Ask) -> list[Candidate]:
        parent, limit = brief.parent, brief.spec.proposing.compress_tokens
        in_examples = parent.length - len(parent.text)
        if brief.spec.reflection_model and len(parent.text) > in_examples:
            aim = min(int(_AIM * len(parent.text)), _CHARACTERS_A_TOKEN * limit)
            written = await rewrite(brief, ask, partial(_sections, brief, aim), whole=True)
            variants = [child.candidate for child in written]
        else:
            variants = [_thinned(parent, brief, int(_AIM * len(parent.examples)))]
        fitted = (_fitted(variant, brief) for variant in variants)
        if kept := [c for c in fitted if c.length < parent.length and c.tokens <= limit]:
            return kept
        raise NoChild(f"no variant is both shorter and within {limit:,} tokens")


def _sections(brief: FullBrief, aim: int, room: int) -> list[str]:
    return [_OPENING, *task.current(brief, room), _ADVICE.format(aim)]


def _fitted(candidate: Candidate, brief: FullBrief) -> Candidate:
    """Drop few-shot examples at random until the candidate fits the token limit, or has none."""
    while candidate.examples and candidate.tokens > brief.spec.proposing.compress_tokens:
        candidate = _thinned(candidate, brief, len(candidate.examples) - 1)
    return candidate


def _thinned(candidate: Candidate, brief: FullBrief, size: int) -> Candidate:
    """Keep a random `size` of the candidate's few-shot examples, in their order."""
    kept = brief.rng.sample(candidate.examples, size)
    return candidate.with_examples([example for example in candidate.examples if example in kept])
