"""Scoring what an optimizer found, and comparing two results."""

import json
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from math import sqrt
from statistics import NormalDist, fmean, pstdev
from typing import Any

from benchmarks.real_tasks.task import Finish, Task


def digest(task: Task) -> str:
    """Return a text that is equal for two tasks only if their test rows can be paired."""
    return sha256(json.dumps([task.name, task.rows.get("test")]).encode()).hexdigest()[:16]


def scored(task: Task, finish: Finish) -> dict[str, Any]:
    """Return the scores of the seed, the best, and the first round's best on val.

    All are measured afresh and in the same way for each optimizer. For a single problem, val and
    test are two more runs of the text. The first round's best is null if it had no child.
    """

    @cache
    def scores(text: str, split: str) -> list[float]:
        return [task.evaluate(text, row).score for row in task.rows.get(split, [{}])]

    def val(text: str) -> float:
        return fmean(scores(text, "val"))

    def entry(text: str) -> dict[str, Any]:
        outcomes = scores(text, "test")
        return {"text": text, "val": val(text), "test": fmean(outcomes), "outcomes": outcomes}

    first = max(finish.first_round, key=val, default=None)
    return {
        "seed": entry(task.seed),
        "best": entry(finish.best) | {"val_in_run": finish.val},
        "first_round": None if first is None else entry(first),
        "first_round_vals": [val(text) for text in finish.first_round],
    }


def paired_interval(one: Sequence[float], other: Sequence[float]) -> tuple[float, float]:
    """Return the 95% interval for the mean of `one` minus `other`, which are scores of 0 or 1.

    It is Bonett and Price's, which adds one win and one loss. It covers the choice of rows, and not
    how much an optimizer's result varies from run to run.
    """
    differences = [*(a - b for a, b in zip(one, other, strict=True)), 1, -1]
    margin = NormalDist().inv_cdf(0.975) * pstdev(differences) / sqrt(len(differences))
    return max(fmean(differences) - margin, -1), min(fmean(differences) + margin, 1)


def difference(one: dict[str, Any], other: dict[str, Any]) -> str:
    """Describe the difference on test between two scored texts."""
    line = f"{one['test']:.6g} - {other['test']:.6g} = {one['test'] - other['test']:+.4g}"
    if (rows := len(one["outcomes"])) == 1:
        return f"{line} (a single problem, so no interval)"
    low, high = paired_interval(one["outcomes"], other["outcomes"])
    return f"{line} (95% interval {low:+.3f} to {high:+.3f}, {rows} rows)"


def summary(result: dict[str, Any]) -> str:
    """Describe a result: its gain on test over its seed, and over its first round."""
    lines = [f"{result['optimizer']} on {result['task']}, {result['replies']} replies"]
    for name in ("seed", "first_round"):
        if result[name]:
            lines.append(f"  best - {name}: {difference(result['best'], result[name])}")
    return "\n".join(lines)
