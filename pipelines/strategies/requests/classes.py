"""The lines that say how a parent does on each class, where the answers are labels."""

from collections.abc import Iterator

from evofleet.pipelines.config.spec import Scoring
from evofleet.pipelines.state.jobs import TrainScore
from evofleet.pipelines.stats import set_metrics
from evofleet.pipelines.stats.set_metrics import F1, PRECISION, RECALL, SetMetric

_MOST_CLASSES = 12


def figures(scoring: Scoring, score: TrainScore) -> Iterator[str]:
    """Yield any set-level metric's value, and the figures of the classes that do worst."""
    confusion = {(expected, predicted): rows for expected, predicted, rows in score.confusion}
    metric = set_metrics.named(scoring.set_metric)
    if metric:
        counts = f"Only {metric.label!r} counts" if metric.label else "Each class counts alike"
        yield (
            f"It is judged by {scoring.set_metric}, which is {metric.score(confusion):.3f} on "
            f"those rows. {counts}, however rare it is."
        )
    f1, precision, recall = (SetMetric(ratio).terms(confusion) for ratio in (F1, PRECISION, RECALL))
    focus = metric and metric.label
    weak = [label for label in f1 if f1[label][0] < 1]
    if weak := sorted(weak, key=lambda label: (label != focus, f1[label]))[:_MOST_CLASSES]:
        yield "By class, the weakest first:"
    for label in weak:
        (found, rows), (right, given) = (each.get(label, (0, 0)) for each in (recall, precision))
        yield f"- {label!r}: recall {found:.2f} of {rows:g}, precision {right:.2f} of {given:g}"
