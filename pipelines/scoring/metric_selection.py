"""Which built-in metric suits a set's answers, and which would suit a seed's replies."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import regex

from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.scoring.choice_extraction import choice_in
from evofleet.pipelines.scoring.json_metrics import json_in
from evofleet.pipelines.scoring.label_extraction import labels_of
from evofleet.pipelines.scoring.math_extraction import has_prose
from evofleet.pipelines.scoring.metrics import grade
from evofleet.pipelines.scoring.number_extraction import final_number, is_numeric_answer
from evofleet.pipelines.text import fold

_MOST_LABELS, _FEW_LABELS, _LONGEST_LABEL = 200, 20, 60
_CLEARLY_FITS = 0.4  # how much more it must give a reply for its own answer than for another's
# What a date, a telephone number or a code does not have.
_NOTATION = re.compile(
    r"\\(?:[dt]?frac|sqrt|pi|boxed|infty|circ|cdot|times|left|begin|text|pm|sin|cos|log|ln)(?![a-z])"
    r"|[\w)]\^[-\w{(]|[√π]|\bsqrt\(|\d[a-z] ?[-+=] ?\d|\b[a-z] ?[+=] ?-?\d"
    r"|\A[(\[]-?[\d./]+, ?-?[\d./]+[)\]]\Z|\A\$[^$]+\$\Z"
)


class Pick(NamedTuple):
    """The metric that suits a set's answers."""

    metric: str
    reason: str
    odd: Sequence[int] = ()  # the places of the few answers that are not of its kind


def pick_metric(answers: Sequence[str]) -> Pick:
    """Return the metric that suits these answers."""
    labels = labels_of(answers)
    repeated = 2 <= len(labels) <= min(_MOST_LABELS, len(answers) / 2)
    if _are_codes(labels, repeated=repeated):
        return Pick("label", f"the answers are {len(labels)} codes, and not amounts")
    others = [answer for answer in answers if not is_numeric_answer(answer)]
    if not others:
        return Pick("numeric", "every answer is a number")
    if all(answer.startswith("{") and not flaw_of("json", answer) for answer in answers):
        return Pick("json", "every answer is a JSON object")
    words = sum(has_prose(answer) and not _NOTATION.search(answer) for answer in others)
    if words <= len(answers) / 4 and any(map(_NOTATION.search, others)):
        return Pick("math", "the answers are mathematics")
    # Y and N are labels, but a long list of options reaches them.
    letter = r"\([A-Za-z]\)|\(?[A-Z]\)?" if {"A", "B"} <= {*labels} else r"\([A-Za-z]\)|[A-J]\)?"
    if pick := _nearly_all(answers, is_numeric_answer, "numeric", "a number") or _nearly_all(
        answers, re.compile(letter).fullmatch, "choice", "a letter"
    ):
        return pick
    if repeated and all(map(_can_be_label, labels)):
        return Pick("label", f"the answers are {len(labels)} repeated labels")
    return Pick("exact", "the answers are free text")


def flaw_of(metric: str, answer: str) -> str | None:
    """Return why `metric` can compare no reply with this answer, or None if it can."""
    try:
        if metric == "regex":
            regex.compile(answer)
        if metric == "json":
            json_in(answer)
    except (regex.error, ValueError, RecursionError) as error:
        return f"cannot be read as such ({error})"
    if metric == "numeric" and final_number(answer) is None:
        return "has no number"
    return "is no letter" if metric == "choice" and choice_in(answer) is None else None


def fitting_metric(cases: Sequence[tuple[Example, str]]) -> tuple[str, list[int]] | None:
    """Return a metric that finds the answers in these rows' replies, and the places where it does.

    A reply that lists every label holds any answer, so a metric must also refuse other rows'.
    """
    answers = [example.answer or "" for example, _ in cases]
    labels = labels_of(answers)
    # The strictest first. Equal mathematics is left out, as it would need a deadline.
    for metric in dict.fromkeys((pick_metric(answers).metric, "numeric", "choice", "contains")):
        if any(flaw_of(metric, answer) for answer in answers):
            continue
        own: list[float] = []
        others: list[float] = []
        for example, reply in cases:
            answer = example.answer or ""
            wrong = [each for each in labels if fold(each) != fold(answer)][:1]
            scores = [
                grade(metric, reply, each, labels, choices=example.choices, equal=str.__eq__)[0]
                for each in (answer, *wrong)
            ]
            own.append(scores[0])
            others += scores[1:] if scores[0] else ()
        if fmean(own) - sum(others) / len(own) >= _CLEARLY_FITS and 1 in own:
            return metric, [place for place, score in enumerate(own) if score == 1]
    return None


def _nearly_all(
    answers: Sequence[str], fits: Callable[[str], object], metric: str, kind: str
) -> Pick | None:
    """Return `metric` if it fits all the answers, or all but a tenth, or all but one value."""
    odd = [place for place, answer in enumerate(answers) if not fits(answer)]
    is_one_value = len({answers[place] for place in odd}) == 1 and len(set(answers)) > 2
    if len(odd) > len(answers) / (3 if is_one_value else 10):
        return None
    return Pick(metric, f"{'nearly ' * bool(odd)}every answer is {kind}", odd)


def _are_codes(labels: Sequence[str], *, repeated: bool) -> bool:
    """Return whether these numbers are names, as the versions 3.1 and 3.10 or the code 007 are."""
    if not (repeated or len(labels) <= _FEW_LABELS):
        return False
    if not all(re.fullmatch(r"\d{1,20}(?:\.\d{1,20})?", name) for name in labels):
        return False
    dotted = [name for name in labels if "." in name]
    if len(dotted) > len(labels) / 2:
        return len(set(map(final_number, dotted))) < len(dotted)
    return repeated and sum(bool(re.match(r"0\d", name)) for name in labels) > len(labels) / 2


def _can_be_label(name: str) -> bool:
    """Return whether `name` is short, and is not a row of symbols, which a longer row contains."""
    return len(name) <= _LONGEST_LABEL and (" " not in name or bool(re.search(r"\w", name)))
