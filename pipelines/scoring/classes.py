"""What an outcome records of a row's class, for confusion matrices and set-level metrics."""

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import SCORE, Outcome
from evofleet.pipelines.scoring.answer_extraction import answer_of
from evofleet.pipelines.scoring.choice_extraction import choice_in
from evofleet.pipelines.scoring.metrics import expected_label, predicted_label
from evofleet.pipelines.stats import set_metrics


def class_marks(spec: Spec, example: Example, outcome: Outcome, reply: str) -> dict[str, object]:
    """Return an outcome's `label`, `predicted` and `credit`, as far as the run has them."""
    if not (spec.classes and example.answer):
        return {}
    label, scoring = expected_label(example.answer, spec.classes), spec.scoring
    if not spec.predicts_classes or outcome.score is None:
        return {"label": label}
    is_graded = scoring.traits.built_in and not scoring.traits.uses_judge
    if is_graded and outcome.objectives[SCORE] == 1:  # then the matrix agrees with the metric
        predicted = label
    elif (predicted := _stated(reply, example, spec.classes)) == label and is_graded:
        predicted = ""
    metric = set_metrics.named(scoring.set_metric)
    credit = metric.credit((label, predicted), scoring.class_shares) if metric else None
    return {"label": label, "predicted": predicted, "credit": credit}


def _stated(reply: str, example: Example, labels: tuple[str, ...]) -> str:
    if example.choices:
        return choice_in(answer_of(reply), example.choices) or ""
    return predicted_label(reply, labels) or ""
