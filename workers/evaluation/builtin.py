"""Grading an output with a built-in metric, without blocking the worker's event loop."""

from functools import partial

from evofleet.pipelines.config.spec import Scoring
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.errors import StackError
from evofleet.pipelines.scoring import metrics
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.scoring.released import metrics as released
from evofleet.pipelines.text import well_formed
from evofleet.workers.evaluation.subprocess.pool import NoAnswer, ProcessPool, TooSlow
from evofleet.workers.evaluation.subprocess.pool_functions import comparing, matching
from evofleet.workers.evaluation.subprocess.run_queues import in_queue_of

_USERS_PATTERNS = {"schema": "the JSON schema", "regex": "the regular expression"}  # by metric
_MATCHING = ProcessPool(matching, seconds=2, memory_mb=512)
_COMPARING = ProcessPool(comparing, seconds=5)


async def grade_builtin(
    scoring: Scoring, example: Example, output: str, run: str = ""
) -> tuple[float, str]:
    """Return the score and feedback of the run's built-in metric, in the run's version of it."""
    expected = scoring.json_schema or example.answer or ""
    aliases = () if scoring.json_schema else example.aliases
    if pattern := _USERS_PATTERNS.get(scoring.name):
        given = (scoring.grading, scoring.name, output, expected, aliases, example.choices)
        try:
            score, feedback = await in_queue_of(run, partial(_MATCHING.call, *given))
        except (NoAnswer, StackError) as error:
            raise Unusable(f"the reply cannot be checked against {pattern}: {error}") from None
        return score, well_formed(feedback)
    if scoring.grading == 1:
        return released.grade(scoring.name, output, expected, scoring.labels)
    # The metrics do no I/O, so a first pass only collects the expressions that need comparing.
    verdicts: dict[tuple[str, str], bool] = {}
    grade = partial(
        metrics.grade,
        *(scoring.name, output, expected, scoring.labels),
        aliases=aliases,
        choices=example.choices,
        equal=lambda wanted, given: verdicts.setdefault((wanted, given), False),
    )
    graded = grade()
    for pair in verdicts if graded[0] < 1 else ():
        if await in_queue_of(run, partial(are_equal, *pair)):
            verdicts[pair] = True
            return grade()
    return graded


def are_equal(expected: str, given: str, pool: ProcessPool = _COMPARING) -> bool:
    """Return whether two expressions are equal. Those that take too long to compare are not."""
    try:
        return bool(pool.call(expected, given))
    except TooSlow:
        return False
    except (NoAnswer, StackError) as error:
        raise Unusable(f"math-verify failed: {error}") from None
