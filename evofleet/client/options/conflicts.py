"""Checks that the options fit together."""

from evofleet.client.options.settings import FIXED_LADDER_OPTIONS, OPTIONS, Settings
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.strategies import NAMED


def check_conflicts(settings: Settings) -> None:
    """Raise `BadOption` for an option that is missing, or has no effect beside the others."""
    _check_roles(settings)
    laddered, absolute = settings.ladder != "none", bool(settings.rung_tolerances)
    own = any(not isinstance(s, str) or s.lower() not in NAMED for s in settings.strategies)
    needs = {
        ("merge_uplift",): (settings.merge_every, "merge_every"),
        ("compress_tolerance", "compress_tokens"): (settings.compress_every, "compress_every"),
        ("halving_share", "halving_gain"): (settings.gate == "halving", 'gate set to "halving"'),
        ("judge_rate", "judge_successes"): (settings.judge, "a judge"),
        ("topology", "migrate_every", "migrants"): (settings.islands > 1, "several islands"),
        ("speed_bias",): (settings.target is not None, "a target"),
        ("serial",): (settings.evaluators, "an evaluator"),
        ("isolate",): (
            settings.tool_functions or (settings.evaluators and not settings.command),
            "an evaluator in Python, or tool_functions",
        ),
        ("memory_mb",): (settings.isolate or settings.command, "isolate or a command"),
        ("staged", "template"): (
            settings.task_model and not settings.evaluators,
            "a task model that follows the prompt",
        ),
        ("objective", "background", "children"): (
            settings.reflection_model or own,
            "a reflection model",
        ),
        ("rungs", "tolerance", "rung_tolerances", "keep"): (laddered, "a ladder"),
        ("gate",): (laddered or settings.gate == "parent", "a ladder"),
        ("tolerance", "rung_tolerances"): (settings.gate == "parent", 'gate set to "parent"'),
        FIXED_LADDER_OPTIONS: (not settings.is_sequential, 'gate set to "parent" or "halving"'),
    }
    for options, (present, what) in needs.items():
        for option in options:
            if not present and getattr(settings, option) != OPTIONS[option].default:
                raise BadOption(option, f"has no effect without {what}")
    if settings.speed_bias and settings.compress_every:
        raise BadOption("speed_bias", "leaves no full score for compress_every to compare with")
    if absolute and settings.tolerance is not None:
        raise BadOption("tolerance", "has no effect beside rung_tolerances")


def _check_roles(settings: Settings) -> None:
    """Check that the run is scored in one way: by a task model and a metric, or an evaluator."""
    if settings.rubric and not settings.rubric.strip():
        raise BadOption("rubric", "is empty")
    if settings.rubric and settings.metric is not None:
        raise BadOption("rubric", "is a metric itself; give either it or metric")
    if not settings.evaluators:
        if settings.train is None:
            raise BadOption("train", "is required, unless an evaluator scores the text")
        if settings.task_model is None:
            raise BadOption("task_model", "is required, unless an evaluator scores the text")
        return
    kind, *others = settings.evaluators
    if settings.task_model is not None and kind not in ("evaluator", "command"):
        raise BadOption(
            "task_model", f"has no use beside {kind}. Only evaluator and command get it"
        )
    beside = ["rubric", "json_schema", "image_column", "context_columns", *others]
    beside += ["tools", "tool_functions", "optimize_tools"]
    for option in beside + ["metric"] * (kind != "program"):
        if getattr(settings, option) not in (None, (), False):
            raise BadOption(option, "has no use beside an evaluator, which does all the scoring")
    has_sets = settings.val is not None or settings.test is not None
    if settings.train is None and (has_sets or kind in ("adapter", "program")):
        raise BadOption("train", f"is required beside {'val or test' if has_sets else kind}")
