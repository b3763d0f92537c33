"""The built-in metrics of the first release. `grade` is the entry point."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

import regex

from evofleet.pipelines.scoring.answer_extraction import after_thinking, answer_of
from evofleet.pipelines.scoring.released import json_metrics
from evofleet.pipelines.scoring.released.number_extraction import final_number
from evofleet.pipelines.text import clip, fold, tidy

# (reply, expected answer, the data's labels) -> what is wrong with the reply, or None
Metric = Callable[[str, str, tuple[str, ...]], str | None]

# A letter or digit of a script that puts spaces between its words.
_WORD = r"[^\W\u0e00-\u0eff\u2e80-\U0003ffff]"
_TOKEN = re.compile(rf"{_WORD}+|\w")
_ALONE = re.compile(r"\W*([A-Za-z])\W*")
_LETTER = r"[\s:*(\[]+(?!I [a-z])([A-Z]\b|[a-z](?=\W*$))"
_DECLARED = re.compile(
    rf"(?i:\b(?:answer(?: is| would be)?(?: option| choice)?|(?:choice|option) is)){_LETTER}"
    r"|\\boxed\{(?:\\text\{)?\(?([A-Z])\)?\}"
)
_MENTIONED = re.compile(rf"(?i:\b(?:choice|option)){_LETTER}")
_MARKED = re.compile(r"\(([A-Z])\)|(?<![\w(])([A-Z])\)|\*\*([A-Z])\.?\*\*|^([A-Z])[.:] ")
_LONGEST_MATCH = 0.2  # seconds


def exact(reply: str, answer: str, _: tuple[str, ...]) -> str | None:
    """Accept a reply that equals the answer, whatever its case and spacing."""
    if fold(reply) == fold(answer):
        return None
    if _finder((fold(answer),)).search(fold(reply)):
        return "The reply must be the expected answer alone, with nothing around it."
    return "The reply is not the expected answer."


def contains(reply: str, answer: str, _: tuple[str, ...]) -> str | None:
    """Accept a reply that contains the answer as a whole phrase."""
    found = _finder((fold(answer),)).search(fold(reply))
    return None if found else "The reply does not contain the expected answer."


def numeric(reply: str, answer: str, _: tuple[str, ...]) -> str | None:
    """Accept a reply whose final number equals the answer's."""
    given = final_number(reply)
    if given is None:
        return "The reply holds no number."
    return None if given == final_number(answer) else "The reply's final number is wrong."


def label(reply: str, answer: str, labels: tuple[str, ...]) -> str | None:
    """Accept a reply that names the expected label and no other, so listing all earns nothing."""
    expected = fold(_label_in(answer))
    if fold(_label_in(reply)) == expected:
        return None
    named = {
        fold(match[0])
        for match in _finder(labels).finditer(tidy(reply))
        # In a sentence, "a" is an article and not choice A.
        if not (len(match[0]) == 1 and match[0].islower() and len(reply.split()) > 1)
    }
    if named == {expected}:
        return None
    if not named:
        return "The reply names none of the labels."
    return "The reply names several labels." if len(named) > 1 else "The reply names a wrong label."


def choice(reply: str, answer: str, _: tuple[str, ...]) -> str | None:
    """Accept a reply that picks the answer's letter in a multiple-choice question."""
    if (given := choice_in(reply)) is None:
        return "The reply does not settle on one letter."
    return None if given == choice_in(answer) else f"The reply chooses {given}, which is wrong."


def choice_in(text: str) -> str | None:
    """Return the letter that `text` picks, or None if it settles on none.

    That is a letter on its own, else the last one called the answer, else the only one marked.
    """
    text = tidy(text)
    if alone := _ALONE.fullmatch(text):
        return alone[1].upper()
    if declared := _DECLARED.findall(text):
        return "".join(declared[-1]).upper()
    marked = {"".join(groups) for groups in _MARKED.findall(text)}
    marked = marked or {letter.upper() for letter in _MENTIONED.findall(text)}
    return marked.pop() if len(marked) == 1 else None


def matches(reply: str, pattern: str, _: tuple[str, ...]) -> str | None:
    """Accept a reply in which the regular expression `pattern` is found in time."""
    try:
        found = regex.search(pattern, reply, timeout=_LONGEST_MATCH)
    except TimeoutError:
        return f"Matching the reply against {pattern} took too long."
    return None if found else f"The reply does not match the pattern {pattern}"


def token_f1(reply: str, answer: str) -> tuple[float, str]:
    """Return the F1 of the reply's words against the answer's, and the words that differ."""
    given, wanted = (Counter(_TOKEN.findall(fold(text))) for text in (reply, answer))
    if not wanted:
        return (1, "") if fold(reply) == fold(answer) else (0, "The reply is not the answer.")
    faults = (("lacks", wanted - given), ("adds", given - wanted))
    feedback = [
        f"The reply {verb}: {clip(' '.join(words), 300)}." for verb, words in faults if words
    ]
    return 2 * (given & wanted).total() / (given.total() + wanted.total()), " ".join(feedback)


_RIGHT_OR_WRONG: dict[str, Metric] = {
    **{metric.__name__: metric for metric in (exact, contains, numeric, label, choice)},
    "regex": matches,
    "schema": lambda reply, schema, _: json_metrics.by_schema(reply, schema),
}
_PARTIAL = {"f1": token_f1, "json": json_metrics.by_fields}


def grade(metric: str, reply: str, answer: str, labels: tuple[str, ...]) -> tuple[float, str]:
    """Return the score and feedback that the built-in `metric` gives a reply.

    The reply's `<answer>` block is scored. If the expected answer itself holds those tags, the
    reply must have them too.
    """
    given = after_thinking(reply) if "<answer>" in answer else answer_of(reply)
    if reply.strip() and not given.strip():
        return 0.0, "The reply gives no answer after its thinking."
    if metric in _PARTIAL:
        return _PARTIAL[metric](given, answer)
    complaint = _RIGHT_OR_WRONG[metric](given, answer, labels)
    return (1.0, "") if complaint is None else (0.0, complaint)


def _label_in(answer: str) -> str:
    """Return a label without any full stop after it, which does not make another label."""
    return tidy(answer).removesuffix(".").strip() or tidy(answer)


@lru_cache(maxsize=256)
def _finder(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """Compile a pattern that finds whole phrases, the longest first.

    It finds no "4" in "42" or "4.5", and no "spam" in "not spam" when both are phrases.
    """
    return re.compile("|".join(map(_whole, sorted(phrases, key=len, reverse=True))), re.IGNORECASE)


def _whole(phrase: str) -> str:
    """Return a pattern for `phrase` that does not match inside a longer word or number."""
    before = f"(?<!{_WORD})" if re.match(_WORD, phrase[0]) else ""
    after = f"(?!{_WORD})" if re.match(_WORD, phrase[-1]) else ""
    if phrase[0].isdigit():
        before += r"(?<!\d[.,])(?<!(?<!\w)-)"
    if phrase[-1].isdigit():
        after += r"(?![.,]\d)"
    return before + re.escape(phrase) + after
