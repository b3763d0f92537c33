"""Extraction of the number that a text gives as its answer."""

import re
from fractions import Fraction

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
# A sign counts only where it cannot be a hyphen or a subtraction, as in "3-4" or "A-4".
_NUMBER = re.compile(
    rf"(?:(?<![\w)])(?P<sign>-)[$€£]?)?(?P<value>(?:{_DIGITS})(?:e[-+]?\d{{1,3}}(?!\d))?)"
    r"(?:/(?P<divisor>[1-9]\d*))?",
    re.IGNORECASE,
)
_MARKER = re.compile(r"(?<!#)#{3,4}[\s*$€£]{0,8}(?=-?[$€£]?\.?\d)(?!\d+[.)] +\S)|\\boxed\s*\{")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_BRACE = re.compile(r"[{}]")
# What may stand around a marked number and leave it a number: "x = 5", "$5", "5 cm", "5°".
_DECORATION = re.compile(
    r".*=|\\(?:text|textbf|mathrm|mathbf)\b|\^\{?\\circ|\\[,;! ]|\\?%|[{}*$€£°]"
)
_UNIT = re.compile(r"(?:\s+(?:[^\W\d_]{2,}|[agms]))*\s*\.?")
_LONGEST = 400  # characters of a number; longer ones are not answers, and are slow to convert


def final_number(text: str) -> Fraction | None:
    """Return the number that the last `###`, `####` or `\\boxed{}` marks, or else the last one.

    A box that holds an expression, such as 2x + 1, holds no number.
    """
    text = _plain(text)
    markers = list(_MARKER.finditer(text))
    if markers and markers[-1][0].endswith("{"):
        return _sole_number(_boxed(text[markers[-1].end() :]))
    marked = _NUMBER.search(text, markers[-1].end()) if markers else None
    numbers = [marked] if marked else list(_NUMBER.finditer(text))
    return _value(numbers[-1]) if numbers else None


def _boxed(text: str) -> str:
    """Return `text` up to the brace that closes a box which is open at its start."""
    depth = 1
    for brace in _BRACE.finditer(text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[: brace.start()]
    return text


def _sole_number(text: str) -> Fraction | None:
    """Return the number in `text` if all else there is a unit or decoration, else None."""
    if len(text) > _LONGEST:
        return None
    bare = _DECORATION.sub(" ", text.replace(",\\!", ",")).strip()
    number = _NUMBER.match(re.sub(r"\A-\s+", "-", bare))
    return _value(number) if number and _UNIT.fullmatch(number.string, number.end()) else None


def _plain(text: str) -> str:
    """Rewrite a Unicode minus, and LaTeX's fractions, commas and dollars, as plain text."""
    text = text.replace("\N{MINUS SIGN}", "-").replace("{,}", ",").replace("\\$", "$")
    return _LATEX_FRACTION.sub(r"\1/\2", text)


def _value(match: re.Match[str]) -> Fraction | None:
    if len(match[0]) > _LONGEST:
        return None
    value = Fraction(match["value"].replace(",", "")) / int(match["divisor"] or 1)
    return -value if match["sign"] else value
