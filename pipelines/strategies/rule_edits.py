"""The strategies that edit a prompt by rule, with no model call. They assume English."""

import re
from collections.abc import Iterator

from evofleet.pipelines.scoring.metrics import labels_of
from evofleet.pipelines.strategies.protocol import Ask, FullBrief, NoChild
from evofleet.pipelines.text import fold

_MOST_LISTED = 30
_WORDY = {
    r"(?:please|kindly|try to|make sure to|be sure to|i want you to|i would like you to) ": "",
    r"in order to ": "to ",
    r"you should ": "",
}
_SENTENCES = re.compile(r"(?<=[a-z)][.!?]) +(?=[A-Z])")
_FEWEST_BULLETS = 3


class Format:
    """Format adds a sentence that says what an answer looks like."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[str]:
        text, rules = brief.parent.text, list(_format_rules(brief))
        if any(rule in text for rule in rules):
            raise NoChild("the prompt already states the format")
        return [f"{text}\n\n{brief.rng.choice(rules)}".strip()]


class Clarity:
    """Clarity drops repeated sentences or filler, or turns a paragraph into a list."""

    async def propose(self, brief: FullBrief, ask: Ask) -> list[str]:
        text = brief.parent.text
        # Odd parts are fenced code, which stays as it is.
        parts = text.split("```")
        edited = (
            "```".join(part if index % 2 else edit(part) for index, part in enumerate(parts))
            for edit in (_without_repeats, _without_filler, _as_list)
        )
        if changed := [variant for variant in edited if variant != text]:
            return [brief.rng.choice(changed)]
        raise NoChild("no rule makes the prompt clearer")


def _format_rules(brief: FullBrief) -> Iterator[str]:
    """Yield the sentences about format that suit the run's metric."""
    scoring = brief.spec.scoring
    seen = labels_of([row.answer for row in brief.example_pool if row.answer])
    if scoring.name == "numeric":
        yield "End your reply with the final number, written as: ### <number>"
        yield "Reply with the final number alone."
    elif scoring.name == "math":
        yield "End your reply with the final answer, written as: \\boxed{<answer>}"
    # A label that train does not show must not reach a prompt.
    elif scoring.labels and len(seen) == len(scoring.labels) <= _MOST_LISTED:
        yield f"Reply with exactly one of these labels, and nothing else: {', '.join(seen)}."
    else:
        yield "Reply with the answer alone, without explanation."


def _without_repeats(text: str) -> str:
    seen: set[str] = set()

    def is_new(sentence: str) -> bool:
        known = fold(sentence) in seen and sentence.endswith(".")
        seen.add(fold(sentence))
        return not known

    lines = ([s for s in _SENTENCES.split(line) if is_new(s)] for line in text.split("\n"))
    return "\n".join(" ".join(sentences) for sentences in lines if sentences)


def _without_filler(text: str) -> str:
    for wordy, plain in _WORDY.items():

        def replace(match: re.Match[str], plain: str = plain) -> str:
            rest = plain + match[1]
            return rest.capitalize() if match[0][0].isupper() else rest

        text = re.sub(rf"\b{wordy}(\w)", replace, text, flags=re.IGNORECASE)
    return text


def _as_list(text: str) -> str:
    def listed(line: str) -> str:
        first, *rest = _SENTENCES.split(line)
        return "\n- ".join([first, *rest]) if len(rest) >= _FEWEST_BULLETS else line

    return "\n".join(map(listed, text.split("\n")))
