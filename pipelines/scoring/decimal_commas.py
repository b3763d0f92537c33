"""Reads the numbers of a reply where the answers are written with decimal commas."""

import re

from evofleet.pipelines.scoring.number_extraction import sole_number

_NUMBER = re.compile(
    r"(?<!\d)(?<!\d[.,])(?:[1-9]\d{0,2}(?:[. \u00a0\u202f]\d{3}){1,10}|\d+)(?:,\d+)?(?![.,]?\d)"
)
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def is_comma_form(alias: str, answer: str) -> bool:
    """Return whether `alias` is the number `answer`, written with a decimal comma."""
    number = sole_number(answer) if "," in alias and "," not in answer else None
    return number is not None and sole_number(_NUMBER.sub(_with_point, alias)) == number


def readings(reply: str) -> tuple[str, str]:
    """Return the reply with decimal points, in both readings of a number such as 1,500 or 1.500.

    A model may keep to either convention, and such a number does not show which.
    """
    text = reply.replace("{,}", ",")
    as_written = _NUMBER.sub(
        lambda n: n[0] if _EITHER_WAY.fullmatch(n[0]) else _with_point(n), text
    )
    return _NUMBER.sub(_with_point, text), as_written


def _with_point(number: re.Match[str]) -> str:
    return re.sub(r"[.\s]", "", number[0]).replace(",", ".")
