"""The quantile of Student's distribution, which the standard library lacks."""

from functools import lru_cache
from math import cos, pi, sin, sqrt, tan


@lru_cache(maxsize=256)
def student_quantile(chance: float, freedom: int) -> float:
    """Return the t below which this `chance` lies, for a chance of a half or more."""
    low, high = 0.0, pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _within(angle, freedom) < 2 * chance - 1 else (low, angle)
    return sqrt(freedom) * tan(low)


def _within(angle: float, freedom: int) -> float:
    """Return the chance of |t| < sqrt(freedom) * tan(angle), as a finite series of cosines."""
    is_odd = freedom % 2
    total, term = 0.0, cos(angle) if is_odd else 1.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / pi * (angle + sin(angle) * total) if is_odd else sin(angle) * total
