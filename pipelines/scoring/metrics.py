"""The built-in metrics. Each gives a score from 0 to 1, and feedback for reflection.

`grade` is the entry point. Most metrics are right-or-wrong functions of the type `Metric`.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import regex

from evofleet.pipelines.data.tool_calls import Output
from evofleet.pipelines.scoring import decimal_commas, json_metrics
from evofleet.pipelines.scoring.answer_extraction import (
    after_thinking,
    answer_of,
    bare,
    stated_texts,
    statements,
)
from evofleet.pipelines.scoring.choice_extraction import choice_in
from evofleet.pipelines.scoring.label_extraction import expected_label, labels_of, predicted_label
from evofleet.pipelines.scoring.math_equality import equal_mathematics
from evofleet.pipelines.scoring.math_extraction import final_expression, has_prose
from evofleet.pipelines.scoring.number_extraction import (
    final_number,
    is_numeric_answer,
    same_number,
)
from evofleet.pipelines.scoring.phrases import WORD, finder
from evofleet.pipelines.scoring.tool_call_metric import TOOL_CALLS, by_calls
from evofleet.pipelines.text import clip, fold

__all__ = ["METRICS", "expected_label", "grade", "labels_of", "predicted_label"]

_TOKEN = re.compile(rf"{WORD}+|\w")
_LAYOUT = re.compile(r"\s|\\[,;!]|\\(?:left|right)\b")
_LONGEST_MATCH = 0.2  # seconds
_LONGEST_EXPRESSION = 1000  # characters


class Expected(NamedTuple):
    """One right answer, with what else a metric needs to compare a reply with it."""

    answer: str
    labels: tuple[str, ...]
    choices: tuple[str, ...]
    equal: Callable[[str, str], bool]  # whether two expressions are equal mathematics


Metric = Callable[[str, Expected], str | None]  # returns what is wrong with the reply, or None


def exact(reply: str, expected: Expected) -> str | None:
    """Accept a reply that is the answer or states it, whatever its case and spacing."""
    answer = fold(bare(expected.answer))
    if answer in map(fold, (bare(reply), *stated_texts(reply))):
        return None
    if contains(reply, expected) is None:
        return "The reply must be the expected answer alone, with nothing around it."
    return "The reply is not the expected answer."


def contains(reply: str, expected: Expected) -> str | None:
    """Accept a reply that has the answer as a whole phrase, in the answer it states if any."""
    phrase = finder((fold(expected.answer),))
    if not phrase.search(fold(reply)):
        return "The reply does not contain the expected answer."
    stated = [] if statements(expected.answer) else statements(reply)[:1]
    if all(phrase.search(fold(each.text)) for each in stated):
        return None
    return "The reply states another answer than the expected one."


def numeric(reply: str, expected: Expected) -> str | None:
    """Accept a reply whose final number equals the answer's."""
    given, wanted = final_number(reply), final_number(expected.answer)
    if wanted is None:  # such as one n/a among numbers
        return exact(reply, expected)
    if given is not None:
        return None if same_number(given, wanted) else "The reply's final number is wrong."
    if any(each.boxed for each in statements(reply)[:1]):
        return _unequal(str(wanted), final_expression(reply), expected)
    return "The reply does not settle on a number."


def math(reply: str, expected: Expected) -> str | None:
    """Accept a reply whose final expression is equal to the answer's."""
    answer, given = expected.answer, final_expression(reply)
    if has_prose(answer) and exact(reply, expected) is None:
        return None
    wanted = final_expression(answer) if statements(answer) or "$" in answer else answer
    if is_numeric_answer(wanted) and is_numeric_answer(given) and "%" not in wanted + given:
        return numeric(given, expected._replace(answer=wanted))
    return _unequal(wanted, given, expected)


def _unequal(wanted: str, given: str, expected: Expected) -> str | None:
    if _LAYOUT.sub("", bare(wanted)) == _LAYOUT.sub("", bare(given)):
        return None
    if 0 < len(given) <= _LONGEST_EXPRESSION and expected.equal(wanted, given):
        return None
    return f"The reply's final answer, {clip(given, 200)!r}, is not equal to the expected one."


def label(reply: str, expected: Expected) -> str | None:
    """Accept a reply that states the expected label."""
    wanted = expected_label(expected.answer, expected.labels)
    labels = expected.labels if wanted in expected.labels else (*expected.labels, wanted)
    if (given := predicted_label(reply, labels)) is not None:
        return None if given == wanted else "The reply names a wrong label."
    if finder(labels).search(reply):
        return "The reply does not settle on one label."
    return "The reply names none of the labels."


def choice(reply: str, expected: Expected) -> str | None:
    """Accept a reply that picks the answer's option in a multiple-choice question."""
    if (wanted := choice_in(expected.answer, expected.choices)) is None:
        return exact(reply, expected)
    if (given := choice_in(reply, expected.choices)) is None:
        return "The reply does not settle on one letter."
    return None if given == wanted else f"The reply chooses {given}, which is wrong."


def matches(reply: str, expected: Expected) -> str | None:
    """Accept a reply in which the answer, a regular expression, is found in time.

    Where the reply states an answer, the match must be in that statement or reach into it.
    """
    pattern, stated = expected.answer, statements(reply)[:1]
    try:
        found = any(
            all(match.start() < each.end and match.end() > each.start for each in stated)
            for match in regex.finditer(pattern, reply, timeout=_LONGEST_MATCH)
        ) or any(
            regex.search(pattern, text, timeout=_LONGEST_MATCH) for text in stated_texts(reply)[-1:]
        )
    except TimeoutError:
        return f"Matching the reply against {pattern} took too long."
    return None if found else f"The reply does not match the pattern {pattern}"


def token_f1(reply: str, answer: str) -> tuple[float, str]:
    """Return the F1 of the stated answer's words against the answer's, and those that differ."""
    readings = stated_texts(reply)
    # An expected answer that is longer than the statement is a whole reply.
    if not readings or statements(answer) or len(answer) > 2 * len(readings[0]) + 40:
        readings.append(reply)
    return max((_f1(text, answer) for text in readings), key=lambda graded: graded[0])


def _f1(reply: str, answer: str) -> tuple[float, str]:
    given, wanted = (Counter(_TOKEN.findall(fold(text))) for text in (reply, answer))
    if not wanted:
        return (1, "") if fold(reply) == fold(answer) else (0, "The reply is not the answer.")
    faults = (("lacks", wanted - given), ("adds", given - wanted))
    feedback = [
        f"The reply {verb}: {clip(' '.join(words), 300)}." for verb, words in faults if words
    ]
    return 2 * (given & wanted).total() / (given.total() + wanted.total()), " ".join(feedback)


_RIGHT_OR_WRONG: dict[str, Metric] = {
    **{metric.__name__: metric for metric in (exact, contains, numeric, math, label, choice)},
    "regex": matches,
    "schema": lambda reply, expected: json_metrics.by_schema(reply, expected.answer),
}
_PARTIAL = {"f1": token_f1, "json": json_metrics.by_fields}
METRICS = (*_RIGHT_OR_WRONG, *_PARTIAL, TOOL_CALLS)


def grade(
    metric: str,
    reply: str,
    answer: str,
    labels: tuple[str, ...],
    *,
    aliases: tuple[str, ...] = (),
    choices: tuple[str, ...] = (),
    equal: Callable[[str, str], bool] = equal_mathematics,
) -> tuple[float, str]:
    """Return the score and feedback that the built-in `metric` gives a reply.

    The best score against `answer` or one of its `aliases` counts. The reply's `<answer>` block is
    scored, but if the expected answer itself holds those tags, the reply must have them too.
    An alias that is the answer with a decimal comma lets the reply's numbers have one.
    """
    if metric == TOOL_CALLS:
        return by_calls(reply.tool_calls if isinstance(reply, Output) else (), answer)
    given = after_thinking(reply) if "<answer>" in answer else answer_of(reply)
    if reply.strip() and not given.strip():
        return 0.0, "The reply gives no answer after its thinking."
    if choices and metric != "schema":
        metric = "choice"
    texts: tuple[str, ...] = (given,)
    if metric in ("numeric", "math"):
        others = tuple(each for each in aliases if not decimal_commas.is_comma_form(each, answer))
        if others != aliases:  # as an answer of its own, 3,142 would accept 3142
            texts, aliases = decimal_commas.readings(given), others

    def against(text: str, right: str) -> tuple[float, str]:
        if metric in _PARTIAL:
            return _PARTIAL[metric](text, right)
        complaint = _RIGHT_OR_WRONG[metric](text, Expected(right, labels, choices, equal))
        return (1.0, "") if complaint is None else (0.0, complaint)

    grades = (against(text, right) for text in dict.fromkeys(texts) for right in (answer, *aliases))
    return max(grades, key=lambda graded: graded[0])
