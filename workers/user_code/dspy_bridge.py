"""Reading, changing and running a DSPy program. DSPy itself is imported only to run one."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from evofleet.infra.user_code import instance_of
from evofleet.pipelines.errors import BadOption, NoScore
from evofleet.workers.user_code.dspy_metering import DspyContext
from evofleet.workers.user_code.lm import CallRefused

INPUTS = "$inputs"  # the column that names a row's inputs


def instructions_of(given: object) -> dict[str, str]:
    """Return each predictor's instructions, by its name."""
    predictors = instance_of(given, "named_predictors").named_predictors()
    return {name: predictor.signature.instructions for name, predictor in predictors}


def with_instructions(given: object, instructions: Mapping[str, str]) -> Any:
    """Return a copy of the program whose predictors have these instructions."""
    program = instance_of(given, "named_predictors").deepcopy()
    for name, predictor in program.named_predictors():
        if name in instructions:
            predictor.signature = predictor.signature.with_instructions(instructions[name])
    return program


def models_of(given: object) -> list[Any]:
    """Return each predictor's own model, or None where it has none."""
    return [predictor.lm for predictor in instance_of(given, "named_predictors").predictors()]


def rows_of(option: str, examples: Iterable[Any]) -> list[dict[str, Any]]:
    """Convert `dspy.Example` objects to rows that remember which fields are inputs."""
    try:
        return [{**dict(each.items()), INPUTS: list(each.inputs().keys())} for each in examples]
    except (AttributeError, ValueError) as error:
        problem = "must hold dspy.Example objects on which with_inputs was called"
        raise BadOption(option, problem) from error


def evaluate(
    program: Any,
    metric: Callable[..., Any],
    context: DspyContext,
    candidate: Mapping[str, str],
    row: Mapping[str, Any],
    traced: bool,
) -> object:
    """Run the program on one row, and return its score and side information.

    If `traced`, that holds each predictor's calls and feedback under the predictor's name.
    """
    import dspy

    lms, program = models_of(program), with_instructions(program, candidate)
    for predictor, lm in zip(program.predictors(), lms, strict=True):
        predictor.lm = context.metered(lm)
    gold = dspy.Example({k: v for k, v in row.items() if k != INPUTS})
    gold = gold.with_inputs(*(row.get(INPUTS) or [k for k in _inputs(program) if k in row]))
    try:
        with context.entered():
            with dspy.context(trace=(trace := list[Any]())):
                prediction = program(**gold.inputs())
            score, feedback = _score_and_feedback(_call_metric(metric, gold, prediction))
            info: dict[str, object] = {"Output": prediction, "Feedback": feedback}
            for name, predictor in program.named_predictors() if traced else ():
                calls = [call for call in trace if call[0] is predictor]
                info[name] = own = [{"Inputs": given, "Outputs": got} for _, given, got in calls]
                if calls and "pred_name" in inspect.signature(metric).parameters:
                    _, said = _score_and_feedback(
                        _call_metric(metric, gold, prediction, trace, name, calls)
                    )
                    own += [{"Feedback": said}] if said not in (feedback, None) else []
    except dspy.ContextWindowExceededError:  # which a longer candidate can cause
        raise
    except dspy.LMError as error:
        if isinstance(error.__cause__, CallRefused):  # the worker knows whose fault it is
            raise
        raise NoScore(f"the program's model failed: {error}") from error
    return score, {name: value for name, value in info.items() if value is not None}


def _inputs(program: Any) -> list[str]:
    """Return the names of the program's inputs, for a row that does not say which they are."""
    named = inspect.signature(program.forward).parameters.values()
    names = [each.name for each in named if each.kind is each.POSITIONAL_OR_KEYWORD]
    return names or list(program.predictors()[0].signature.input_fields)


def _call_metric(metric: Callable[..., Any], gold: Any, prediction: Any, *more: Any) -> Any:
    """Call a metric, which takes two arguments or, for feedback on one predictor, up to five."""
    named = list(inspect.signature(metric).parameters.values())[2:]
    required = [p for p in named if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    return metric(gold, prediction, *(more[: len(named)] or [None] * len(required)))


def _score_and_feedback(value: Any) -> tuple[object, object]:
    """Return the score and the feedback in what a DSPy metric returned."""
    if isinstance(value, tuple) and len(value) == 2:
        return value
    if isinstance(value, Mapping) and "score" in value:
        return value["score"], value.get("feedback")
    return getattr(value, "score", value), getattr(value, "feedback", None)
