"""Extraction of the number that a text gives as its answer."""

import re
from fractions import Fraction

from evofleet.pipelines.scoring.answer_extraction import (
    conclusions,
    sentences,
    statements,
    without_reason,
)

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
# A sign counts only where it cannot be a hyphen or a subtraction, as in "3-4" or "A-4".
_NUMBER = re.compile(
    rf"(?:(?<![\w)])(?P<sign>-)[$€£]?)?(?P<value>(?:{_DIGITS})(?:e[-+]?\d{{1,3}}(?!\d))?)"
    r"(?:/(?P<divisor>[1-9]\d*))?",
    re.IGNORECASE,
)
_ALTERNATIVE = re.compile(r"[\s*$%]{1,4}or [*$€£]{0,3}-?\d+(?![\d.,]*[%/])")
_BOLD = re.compile(r"\*\*([^*]{1,80})\*\*")
_ASIDE = re.compile(r" out of \d+| \([^()]{1,80}\)(?=\W{0,3}$)")
# After a digit, it is part of a mixed number.
_LATEX_FRACTION = re.compile(r"(?<!\d)(?<!\d )\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
# What may stand around a marked number and leave it a number: "x = 5", "$5", "5 cm", "5°".
_DECORATION = re.compile(
    r"\A.*=|\\(?:text|textbf|mathrm|mathbf)\b|\^\{?\\circ|\\[,;! ]|\\?%|[{}*$€£°]"
)
_UNIT = re.compile(r"(?:\s+(?!pi\b)(?:[^\W\d_]{2,}|[agms]))*\s*\.?")
_LONGEST = 400  # characters of a number; longer ones are not answers, and are slow to convert


def final_number(text: str) -> Fraction | None:
    """Return the number that `text` states as its answer, or else the one that it ends on.

    A box that holds an expression, such as 2x + 1, holds no number. Nor does "3 or 4".
    """
    text = _plain(text)
    for stated in statements(text):
        if stated.boxed:
            return sole_number(stated.text)
        said = stated.clause.rpartition("=")[2]
        if (number := _NUMBER.search(said)) and not said.startswith("not "):
            return None if _ALTERNATIVE.match(said, number.end()) else _value(number)
    for line in conclusions(text):
        if alone := _NUMBER.fullmatch(without_reason(line).lstrip("$€£")):
            return _value(alone)
    last = next((each for each in reversed(sentences(text)) if _NUMBER.search(each)), "")
    bold = [each for each in _BOLD.findall(last) if _NUMBER.search(each)]
    for part in (*bold[-1:], _ASIDE.sub("", without_reason(last)), last):
        if numbers := list(_NUMBER.finditer(part)):
            return _value(numbers[-1])
    return None


def is_numeric_answer(text: str) -> bool:
    """Return whether `text` is a number, or states one as its answer."""
    text = _plain(text).strip()
    if stated := statements(text):
        return sole_number(stated[0].clause) is not None
    number = _NUMBER.fullmatch(text.lstrip("$€£").rstrip("%$€£ "))
    return number is not None and _value(number) is not None


def same_number(one: Fraction, other: Fraction) -> bool:
    """Return whether two numbers are equal, but for rounding after the sixth decimal place."""
    return abs(one - other) <= min(Fraction(1, 10**6), abs(other) / 10**5)


def sole_number(text: str) -> Fraction | None:
    """Return the number in `text` if all else there is a unit or decoration, else None."""
    if len(text) > _LONGEST:
        return None
    bare = _DECORATION.sub(" ", _plain(text)).strip()
    number = _NUMBER.match(re.sub(r"\A-\s+", "-", bare))
    return _value(number) if number and _UNIT.fullmatch(number.string, number.end()) else None


def _plain(text: str) -> str:
    """Rewrite a Unicode minus, and LaTeX's fractions, commas and dollars, as plain text."""
    text = text.replace("\N{MINUS SIGN}", "-").replace("{,}", ",").replace("\\$", "$")
    return _LATEX_FRACTION.sub(r"\1/\2", text.replace(",\\!", ","))


def _value(match: re.Match[str]) -> Fraction | None:
    if len(match[0]) > _LONGEST:
        return None
    value = Fraction(match["value"].replace(",", "")) / int(match["divisor"] or 1)
    return -value if match["sign"] else value
