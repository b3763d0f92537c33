"""A run of the `gepa` package on a real task, by `optimize_anything`."""

from pathlib import Path
from typing import Any

from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

from benchmarks.real_tasks.reflection import Reflection
from benchmarks.real_tasks.task import Finish, Row, Task

_MINIBATCH = 12
_TRIES = 50  # iterations for each reply, so that a run whose minibatches are all perfect ends


def run(task: Task, reflection: Reflection, settings: dict[str, Any], out: Path) -> Finish:
    """Run GEPA with `settings` as further fields of its `EngineConfig`.

    Its first round is its first reply, since it scores each child before it asks again. It stops
    at the cap, or at a perfect score on val, which no later child could beat.
    """
    first_round: set[str] = set()

    def evaluator(candidate: str, example: Row | None = None) -> tuple[float, dict[str, Any]]:
        if reflection.used == 1 and candidate != task.seed:
            first_round.add(candidate)
        row = example or {}
        outcome = task.evaluate(candidate, row)
        # GEPA shows reflection nothing else, whereas evofleet adds the row and the score itself.
        shown = row | outcome._asdict()
        return outcome.score, {name: value for name, value in shown.items() if value is not None}

    def is_over(gepa_state: Any) -> bool:
        is_perfect = bool(task.rows) and max(gepa_state.program_full_scores_val_set) == 1
        return is_perfect or reflection.used >= reflection.cap

    engine: dict[str, Any] = {
        "candidate_selection_strategy": "current_best",
        "max_candidate_proposals": _TRIES * reflection.cap,
        "run_dir": str(out / "gepa"),
    }
    config = GEPAConfig(
        engine=EngineConfig(**engine | settings),
        reflection=ReflectionConfig(
            reflection_lm=lambda prompt: reflection(prompt),
            reflection_minibatch_size=_MINIBATCH if task.rows else 1,
            skip_perfect_score=bool(task.rows),  # no reply is spent where there is nothing to fix
            perfect_score=1 if task.rows else None,
        ),
        stop_callbacks=is_over,
    )
    result = optimize_anything(
        task.seed,
        evaluator=evaluator,
        dataset=task.rows.get("train"),
        valset=task.rows.get("val"),
        objective=task.objective,
        background=task.background,
        config=config,
    )
    return Finish(str(result.best_candidate), max(result.val_aggregate_scores), sorted(first_round))
