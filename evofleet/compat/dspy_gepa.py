"""The translation of `dspy.GEPA`, which `evofleet.dspy` offers under that name."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from evofleet.compat.gepa import engine
from evofleet.compat.translating import refuse, unsupported
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.reporting.schemas.result import Result
from evofleet.workers.user_code.dspy_bridge import instructions_of, rows_of, with_instructions

_HARMLESS: dict[str, tuple[object, ...]] = {
    **unsupported(
        "instruction_proposer code_proposer use_wandb wandb_api_key wandb_init_kwargs use_mlflow"
    ),
    **dict.fromkeys(("skip_perfect_score", "add_format_failure_as_feedback"), (True,)),
    **dict.fromkeys(("track_best_outputs", "warn_on_score_mismatch"), (True,)),
    "max_merge_invocations": (5,),
    "failure_score": (0,),
    "perfect_score": (1,),
    "gepa_kwargs": ({},),
}


class GEPA:
    """An optimizer of a DSPy program's instructions, with the arguments of `dspy.GEPA`.

    An argument that cannot be honoured raises `BadInput`. `evofleet` holds any options of
    `evofleet.optimize`, which override the translated ones. `result` is that of the last `compile`.
    """

    def __init__(
        self,
        metric: Callable[..., Any],
        *,
        auto: str | None = None,
        max_full_evals: int | None = None,
        max_metric_calls: int | None = None,
        reflection_lm: Any = None,
        reflection_minibatch_size: int | None = None,
        candidate_selection_strategy: str = "pareto",
        component_selector: str = "round_robin",
        use_merge: bool = True,
        num_threads: int | None = None,
        log_dir: str | None = None,
        track_stats: bool = False,
        seed: int | None = 0,
        evofleet: dict[str, Any] | None = None,
        **others: object,
    ) -> None:
        refuse(others, _HARMLESS)
        if sum(each is not None for each in (auto, max_full_evals, max_metric_calls)) != 1:
            raise BadOption(
                "auto", "or max_full_evals or max_metric_calls is required, and only one"
            )
        if auto not in (None, "light", "medium", "heavy"):
            raise BadOption("auto", "must be light, medium or heavy")
        if component_selector not in ("round_robin", "all"):
            raise BadOption("component_selector", "evofleet honours only round_robin and all")
        if reflection_lm is None:
            raise BadOption("reflection_lm", "is required")
        self._auto, self._full_evals, self._track_stats = auto, max_full_evals, track_stats
        self._theirs = (
            engine.ENGINE
            | engine.REFLECTION
            | {
                "max_metric_calls": max_metric_calls,
                "reflection_lm": reflection_lm,
                "reflection_minibatch_size": reflection_minibatch_size,
                "candidate_selection_strategy": candidate_selection_strategy,
                "module_selector": component_selector,
                "run_dir": log_dir,
                "seed": seed,
                "stop_callbacks": None,
            }
        )
        merge_every = use_merge * engine.MERGE_EVERY
        self._ours = {"metric": metric, "concurrency": num_threads, "merge_every": merge_every}
        self._own = evofleet or {}
        self.result: Result | None = None

    def compile(
        self,
        student: Any,
        *,
        trainset: Sequence[Any],
        teacher: None = None,
        valset: Sequence[Any] | None = None,
    ) -> Any:
        """Return an improved copy of `student`. Without a `valset`, `trainset` serves as both.

        With `track_stats`, its `detailed_results` has the candidates as programs.
        """
        refuse({"teacher": teacher}, unsupported("teacher"))
        seed, train = instructions_of(student), rows_of("trainset", trainset)
        val = rows_of("valset", valset or ())
        theirs = self._theirs | self._budget(len(seed), len(train), len(val))
        ours = self._ours | {"program": student, "train": train, "val": val or train}
        found = engine.run(seed, theirs, ours | self._own)
        self.result = found.evofleet
        best = with_instructions(student, found.evofleet.best.components)
        if self._track_stats:
            programs = [with_instructions(student, each) for each in found.candidates]
            chosen = programs[found.best_idx]
            best.detailed_results = replace(found, candidates=programs, best_candidate=chosen)
        return best

    def _budget(self, predictors: int, train: int, val: int) -> dict[str, object]:
        """Return the number of metric calls that DSPy allows for `auto` or `max_full_evals`."""
        if self._auto:
            from dspy.teleprompt.gepa import gepa

            candidates = gepa.AUTO_RUN_SETTINGS[self._auto]["n"]
            calls = gepa.GEPA.auto_budget(None, predictors, candidates, val or train)
            return {"max_metric_calls": calls}
        return {"max_metric_calls": self._full_evals * (train + val)} if self._full_evals else {}
