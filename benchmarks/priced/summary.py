"""A summary of runs as the lines of a Markdown table, with 95% intervals."""

from collections.abc import Callable, Sequence
from math import nan, sqrt
from random import Random
from statistics import fmean, median, stdev

from benchmarks.priced.problems import Terms

_RESAMPLES = 1000
_COLUMNS = ("Runs", "True gain", "Task calls", "Reflections", "Unused", "Dollars")
_RATIOS = ("Gain / first's", "Dollars / first's", "Seconds / first's")


def margin(values: Sequence[float]) -> float:
    """Return half the width of the 95% interval of the values' mean."""
    return 1.96 * stdev(values) / sqrt(len(values)) if len(values) > 1 else nan


def paired_ratio(own: list[float], first: list[float], middle: Callable = fmean) -> str:
    """Return the ratio of two means or medians, with an interval from resampling the pairs."""
    rng, pairs = Random(0), list(zip(own, first, strict=True))
    samples = (zip(*rng.choices(pairs, k=len(pairs)), strict=True) for _ in range(_RESAMPLES))
    middles = [(middle(a), middle(b)) for a, b in samples]
    if min(b for _, b in middles) <= 0:
        return "-"  # the ratio has no bounds
    ratios, tail = sorted(a / b for a, b in middles), _RESAMPLES // 40
    return f"{middle(own) / middle(first):.2f} ({ratios[tail]:.2f} to {ratios[-tail - 1]:.2f})"


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def header(*cells: str) -> str:
    return f"{row(*cells)}\n{'|---' * len(cells)}|"


def heading(title: str, terms: Terms) -> str:
    """Return the head of the table whose rows `line` gives."""
    time = ("Reached", "Median seconds") if terms.to_target else ("Seconds",)
    return header(title, *_COLUMNS, *time, "Worse", "Shown", "Held", "Length", *_RATIOS)


def line(name: str, runs: list[dict], first: list[dict], terms: Terms) -> str:
    """Return an entrant's means, and its ratios to the `first` entrant's on the same cases."""
    gains, middle = _column(runs, "gain"), median if terms.to_target else fmean
    ratios = (
        paired_ratio(gains, _column(first, "gain")),
        paired_ratio(_column(runs, "dollars"), _column(first, "dollars")),
        paired_ratio(_seconds(runs, terms), _seconds(first, terms), middle),
    )
    return row(
        name,
        str(len(runs)),
        f"{fmean(gains):.4f} ± {margin(gains):.4f}",
        _mean(runs, "task", ",.0f"),
        *(_mean(runs, field, ".1f") for field in ("reflections", "unused")),
        _mean(runs, "dollars", ".3f"),
        *([_mean(runs, "reached", ".0%")] if terms.to_target else []),
        f"{middle(_seconds(runs, terms)):,.0f}",
        *(_mean(runs, field, ".0%") for field in ("worse", "shown", "held")),
        _mean(runs, "length", ",.0f"),
        *(["-"] * len(ratios) if runs is first else ratios),
    )


def _column(runs: list[dict], field: str) -> list:
    return [run[field] for run in runs]


def _mean(runs: list[dict], field: str, style: str) -> str:
    values = _column(runs, field)
    return "-" if None in values else format(fmean(values), style)


def _seconds(runs: list[dict], terms: Terms) -> list[float]:
    """Return each run's seconds. One that missed its target counts as the whole time limit."""
    return [terms.seconds if run["reached"] is False else run["seconds"] for run in runs]
