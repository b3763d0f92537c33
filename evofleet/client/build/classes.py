"""Finds the classes of a run whose answers are labels, and sets up a metric over them."""

from collections import Counter

from evofleet.client.data.dataset import Dataset
from evofleet.client.options.settings import Settings
from evofleet.pipelines.config.spec import Scoring
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.scoring.metrics import expected_label, labels_of
from evofleet.pipelines.scoring.tool_call_metric import TOOL_CALLS
from evofleet.pipelines.stats import set_metrics
from evofleet.pipelines.text import clip, fold

_MOST_CLASSES, _LONGEST_LABEL, _ROWS_A_CLASS = 200, 60, 5


def classes_in(data: Dataset, scoring: Scoring) -> tuple[str, ...]:
    """Return the metric's labels or, under another metric, answers that recur as labels do."""
    answers = [row.answer for row in data if row.answer]
    if scoring.labels or scoring.name == TOOL_CALLS or len(set(answers)) > 2 * _MOST_CLASSES:
        return scoring.labels
    labels = labels_of(answers)
    are_few = 2 <= len(labels) <= min(_MOST_CLASSES, len(answers) / _ROWS_A_CLASS)
    return labels if are_few and max(map(len, labels)) <= _LONGEST_LABEL else ()


def asked_set_metric(settings: Settings) -> str:
    """Return the set-level metric that the options name, or ""."""
    name = settings.metric
    if settings.evaluators or not (isinstance(name, str) and set_metrics.named(name)):
        return ""
    others = {
        "scoring_fn": settings.scoring_fn is not None,
        "samples": settings.samples > 1,
        "speed_bias": settings.speed_bias > 0,
    }
    for option in filter(others.__getitem__, others):
        raise BadOption(option, f"cannot be used with {name}, which scores a whole set at once")
    return name


def with_set_metric(scoring: Scoring, name: str, data: Dataset) -> Scoring:
    """Return the scoring of the metric `label`, with the set-level metric `name` over it."""
    kind, _, label = (part.strip() for part in name.partition("="))
    if row := next((row for row in data if row.aliases), None):
        raise BadOption("metric", f"{name} needs one answer for each row, and {row.where} has more")
    rows = data.splits["val"] or data.splits["train"]
    counts = Counter(expected_label(row.answer or "", scoring.labels) for row in rows)
    if label and not (label := next((n for n in counts if fold(n) == fold(label)), "")):
        known = clip(", ".join(sorted(counts)), 300)
        raise BadOption("metric", f"{name} names no class of the val rows, which have {known}")
    shares = {each: times / len(rows) for each, times in sorted(counts.items())}
    name = f"{kind.lower()}={label}" if label else kind.lower()
    return scoring.model_copy(update={"set_metric": name, "class_shares": shares})
