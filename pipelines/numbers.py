"""Finding the number that a text gives as its answer."""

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
_LONGEST = 400  # characters of a number; longer ones are not answers, and are slow to convert


def final_number(text: str) -> Fraction | None:
    """The number after the last `###`, `####` or `\\boxed{`; without one, the last number."""
    text = _plain(text)
    markers = list(_MARKER.finditer(text))
    marked = _NUMBER.search(text, markers[-1].end()) if markers else None
    numbers = [marked] if marked else list(_NUMBER.finditer(text))
    return _value(numbers[-1]) if numbers else None


def is_numeric_answer(text: str) -> bool:
    """Whether `text` is a number or marks one. A code such as 007 is not a number."""
    text = _plain(text).strip()
    bare = text.lstrip("$€£").rstrip("%")
    is_number = _NUMBER.fullmatch(bare) and not re.match(r"0\d", bare)
    return bool(is_number or _MARKER.search(text)) and final_number(text) is not None


def _plain(text: str) -> str:
    text = text.replace("\N{MINUS SIGN}", "-").replace("{,}", ",").replace("\\$", "$")
    return _LATEX_FRACTION.sub(r"\1/\2", text)


def _value(match: re.Match[str]) -> Fraction | None:
    if len(match[0]) > _LONGEST:
        return None
    value = Fraction(match["value"].replace(",", "")) / int(match["divisor"] or 1)
    return -value if match["sign"] else value
