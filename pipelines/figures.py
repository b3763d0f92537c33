"""Scores as text, with as many digits as their size and their interval call for."""

from math import floor, log10
from typing import NamedTuple

_PLAIN = (1e-12, 1e15)  # the sizes that are written without an exponent


class Estimate(NamedTuple):
    """A figure and the ends of its interval, as text."""

    value: str
    low: str
    high: str


def exact(value: float, sign: str = "") -> str:
    """Write a measured number as its evaluator gave it, to about seven digits."""
    if value and not _PLAIN[0] <= abs(value) < _PLAIN[1]:
        return f"{value:{sign}.7g}"
    places = max(2, _places(value, 7 if abs(value) >= 1 else 6))
    return f"{value + 0:{sign}.{places}f}".rstrip("0").removesuffix(".")


def mean(value: float, sign: str = "") -> str:
    """Write a mean that has no interval: 0.850, 0.0003, 2.635983 or -1032."""
    if abs(value) < _PLAIN[0]:
        return f"{0:{sign}.3f}"
    return f"{value:{sign}.3f}" if 0.01 <= abs(value) <= 1 else exact(value, sign)


def estimate(value: float, low: float, high: float, sign: str = "") -> Estimate:
    """Write a figure and its interval, so that the ends differ and none is rounded to 0."""
    width = high - low
    if width < _PLAIN[0] or max(-low, high) >= _PLAIN[1]:
        return Estimate(mean(value, sign), mean(low, sign), mean(high, sign))
    places = max(2, _places(width / 3, 1))

    def written(number: float, places: int) -> str:
        number = 0 if abs(number) < 1e-9 * width else number  # a sum's rounding error
        text = f"{number:{sign}.{max(places, _places(number, 1))}f}"
        return text.rstrip("0").removesuffix(".") if abs(number) >= 100 else text

    return Estimate(written(value, places + 1), written(low, places), written(high, places))


def _places(value: float, digits: int) -> int:
    """Return the decimal places that show this many significant digits."""
    return digits - 1 - floor(log10(abs(value))) if value else 0
