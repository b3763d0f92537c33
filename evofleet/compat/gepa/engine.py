"""The arguments and the result that gepa's two entry points share."""

import os
from dataclasses import dataclass, field
from typing import Any

from evofleet.api import optimize
from evofleet.compat.gepa.strategies import add_options
from evofleet.compat.translating import reflector, unsupported
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.records import digest
from evofleet.pipelines.reporting.schemas.result import Result

# ENGINE and REFLECTION are the arguments that can be translated, with their defaults.
ENGINE: dict[str, object] = {
    **dict.fromkeys(("run_dir", "max_metric_calls", "max_reflection_cost")),
    **dict.fromkeys(("sampling_strategy", "selection_strategy")),
    "seed": 0,
    "display_progress_bar": False,
    "candidate_selection_strategy": "pareto",
}
REFLECTION: dict[str, object] = {
    **dict.fromkeys(("reflection_lm", "reflection_lm_kwargs", "reflection_minibatch_size")),
    "module_selector": "round_robin",
}
# These values of other arguments are accepted, as they ask for nothing that evofleet lacks.
HARMLESS: dict[str, tuple[object, ...]] = {
    **unsupported(
        """reflection_prompt_template custom_candidate_proposer reflection_strategy logger callbacks
        max_merge_invocations merge_val_overlap_floor use_wandb wandb_api_key wandb_init_kwargs
        wandb_attach_existing use_mlflow mlflow_tracking_uri mlflow_experiment_name
        mlflow_attach_existing tracking_key_prefix max_candidate_proposals best_example_evals_k
        cache_evaluation_storage"""
    ),
    **dict.fromkeys(("use_cloudpickle", "cache_evaluation", "capture_stdio"), (True,)),
    **dict.fromkeys(("track_best_outputs", "raise_on_exception", "skip_perfect_score"), (True,)),
    "perfect_score": (1,),
    "frontier_type": ("instance",),
    "batch_sampler": ("epoch_shuffled",),
    "val_evaluation_policy": ("full_eval",),
    "acceptance_criterion": ("strict_improvement", "improvement_or_equal"),
}
MERGE_EVERY = 3
_CHOICES: dict[str, tuple[str, dict[str, object]]] = {
    "candidate_selection_strategy": ("leaders", {"pareto": None, "current_best": 1}),
    "module_selector": ("mutate", {"round_robin": None, "all": "all"}),
}


@dataclass(frozen=True)
class GEPAResult:
    """A result under gepa's names. `evofleet` holds the full `Result`.

    Its candidates are the seed, the best and the rest of the frontier.
    """

    candidates: list[dict[str, str]]
    val_aggregate_scores: list[float]
    best_idx: int
    best_candidate: str | dict[str, str]
    total_metric_calls: int
    test_score: float | None
    evofleet: Result = field(repr=False)

    @property
    def num_candidates(self) -> int:
        return len(self.candidates)

    @property
    def num_val_instances(self) -> int:
        return self.evofleet.best.val.n

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"evofleet": self.evofleet.model_dump(mode="json")}


def run(seed: Any, theirs: dict[str, Any], ours: dict[str, Any]) -> GEPAResult:
    """Translate gepa's arguments, run the search and translate its result.

    `theirs` has the keys of `ENGINE` and `REFLECTION`, and `stop_callbacks`. `ours` has evofleet's
    options, which override the translated ones.
    """
    folder = theirs["run_dir"]
    if callable(theirs["reflection_lm"]) and theirs["reflection_lm_kwargs"]:
        raise BadOption("reflection_lm_kwargs", "has no effect where reflection_lm is a function")
    options = {
        "reflection_model": reflector(theirs["reflection_lm"]),
        "reflection_params": theirs["reflection_lm_kwargs"],
        "screen": theirs["reflection_minibatch_size"],
        "max_evals": theirs["max_metric_calls"],
        "max_cost": theirs["max_reflection_cost"],
        "random_seed": theirs["seed"],
        "name": folder and f"gepa-{digest(os.path.realpath(folder))[:12]}",
        "progress": print if theirs["display_progress_bar"] else None,
    }
    for argument, (option, values) in _CHOICES.items():
        if not isinstance(theirs[argument], str) or theirs[argument] not in values:
            raise BadOption(argument, f"evofleet honours only {' and '.join(values)}")
        options[option] = values[theirs[argument]]
    for argument in ("stop_callbacks", "sampling_strategy", "selection_strategy"):
        add_options(options, argument, theirs[argument])
    is_text = not isinstance(seed, dict)
    if is_text or len(seed) == 1:
        options["mutate"] = None
    result = optimize(seed, **options | ours)
    prompts = list({p.id: p for p in (result.seed, result.best, *result.frontier)}.values())
    return GEPAResult(
        candidates=[prompt.components for prompt in prompts],
        val_aggregate_scores=[prompt.val.score for prompt in prompts],
        best_idx=int(result.best.id != result.seed.id),
        best_candidate=result.best.text if is_text else result.best.components,
        total_metric_calls=result.spend.evals,
        test_score=result.best.test.score if result.best.test else None,
        evofleet=result,
    )
