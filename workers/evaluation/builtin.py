"""Grading an output with a built-in metric, without blocking the worker's event loop."""

import asyncio
from functools import cache, partial

from evofleet.pipelines.config.spec import Scoring
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.scoring import metrics
from evofleet.pipelines.scoring.released import metrics as released
from evofleet.workers.evaluation.subprocess.math_process import MathProcess


async def grade_builtin(scoring: Scoring, example: Example, output: str) -> tuple[float, str]:
    """Return the score and feedback of the run's built-in metric, in the run's version of it."""
    expected = scoring.json_schema or example.answer or ""
    if scoring.grading == 1:
        return released.grade(scoring.name, output, expected, scoring.labels)
    # The metrics do no I/O, so a first pass only collects the expressions that need comparing.
    verdicts: dict[tuple[str, str], bool] = {}
    grade = partial(
        metrics.grade,
        *(scoring.name, output, expected, scoring.labels),
        aliases=() if scoring.json_schema else example.aliases,
        choices=example.choices,
        equal=lambda wanted, given: verdicts.setdefault((wanted, given), False),
    )
    graded = grade()
    for pair in verdicts if graded[0] < 1 else ():
        if await _process_of(asyncio.get_running_loop()).equal(*pair):
            verdicts[pair] = True
            return grade()
    return graded


@cache
def _process_of(_: asyncio.AbstractEventLoop) -> MathProcess:
    """Return the loop's own process. A forked worker has a new loop, and must share none."""
    return MathProcess()
