"""The DSPy optimizers. They need the extra `dspy`."""

from collections.abc import Callable, Iterable
from typing import Any, Unpack

from evofleet.api import Options, optimize
from evofleet.compat.dspy_gepa import GEPA
from evofleet.infra import user_code
from evofleet.pipelines.reporting.schemas.result import Result, Status
from evofleet.workers.user_code.dspy_bridge import rows_of, with_instructions

__all__ = ["GEPA", "Optimizer"]


class Optimizer:
    """An optimizer of the instructions of a DSPy program's predictors.

    It takes the options of `evofleet.optimize`. Its `metric` takes `(gold, prediction)`, and
    optionally `trace`, `pred_name` and `pred_trace`. That returns a score, or a `dspy.Prediction`
    with a `score` and `feedback`.
    """

    def __init__(
        self, *, progress: Callable[[Status], object] | None = None, **options: Unpack[Options]
    ) -> None:
        self._options, self._progress = options, progress
        self.result: Result | None = None  # of the last `compile`

    def compile(
        self,
        student: Any,
        *,
        trainset: Iterable[Any],
        valset: Iterable[Any] | None = None,
        testset: Iterable[Any] | None = None,
    ) -> Any:
        """Return an improved copy of `student`, and keep the run's result in `self.result`.

        `student` is a program or, for a fleet, the `module:name` of one.
        """
        sets = {"train": trainset, "val": valset, "test": testset}
        rows: Any = {
            split: rows_of(f"{split}set", given)
            for split, given in sets.items()
            if given is not None
        }
        options: Any = {**self._options, **rows, "program": student}
        self.result = optimize(progress=self._progress, **options)
        program = user_code.load(student) if isinstance(student, str) else student
        return with_instructions(program, self.result.best.components)
