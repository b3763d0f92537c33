"""A run of evofleet on a real task, in local mode and on its defaults.

evofleet limits rounds of proposals, and a rebased edit is a proposal without a reply. So the run
has rounds to spare, and its requests past the cap get empty replies.
"""

import os
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any
from unittest.mock import patch

import evofleet
from benchmarks.real_tasks.reflection import PATIENCE, Reflection
from benchmarks.real_tasks.task import Finish, Row, Task
from evofleet import events

_ROUND, _PROPOSALS_A_REPLY = 4, 1.5


def run(task: Task, reflection: Reflection, settings: dict[str, Any], out: Path) -> Finish:
    """Run evofleet with `settings` as further options. `out`/home is its EVOFLEET_HOME."""
    evaluate = task.evaluate

    def evaluator(text: str, row: Row | None = None) -> tuple[float, str]:
        return evaluate(text, row or {})[:2]

    options: dict[str, Any] = {
        "name": task.name,
        "objective": task.objective,
        "background": task.background,
        "reflection_model": reflection,
        "timeout": PATIENCE,
        "metric_timeout": 900,
        "target": 1 if task.rows else None,
        "max_rounds": ceil(_PROPOSALS_A_REPLY * reflection.cap / _ROUND),
        **{split: rows for split, rows in task.rows.items() if split != "test"},
        **(task.model_options or {"evaluator": evaluator}),
        **settings,
    }
    seen: list[evofleet.Event] = []
    with patch.dict(os.environ, EVOFLEET_HOME=str(out / "home")):
        result = evofleet.optimize(task.seed, on_event=seen.append, **options)
    (out / "evofleet.json").write_text(result.model_dump_json(indent=1), encoding="utf-8")
    lines = "".join(f"{event.model_dump_json()}\n" for event in seen)
    (out / "events.jsonl").write_text(lines, encoding="utf-8")
    return Finish(result.best.text, result.best.val.score, first_round(seen))


def first_round(seen: Sequence[evofleet.Event]) -> list[str]:
    """Return the children of the proposals that began before any child had a score."""
    seeds = {event.candidate for event in seen if isinstance(event, events.Seed)}
    jobs = set()
    for event in seen:
        if isinstance(event, events.EvaluationEnd) and event.candidate not in seeds:
            break
        if isinstance(event, events.MutationProposed):
            jobs.add(event.job)
    return [e.text for e in seen if isinstance(e, events.MutationAccepted) and e.job in jobs]
