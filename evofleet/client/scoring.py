"""Choosing how a run scores its candidates."""

from typing import Any

from pydantic import ValidationError

from evofleet.client.code import Code
from evofleet.client.dataset import Dataset
from evofleet.client.settings import Settings
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.metrics import METRICS, labels_of, pick_metric
from evofleet.pipelines.numbers import final_number
from evofleet.pipelines.objectives import WeightedSum
from evofleet.pipelines.spec import SCORE, Scoring
from evofleet.pipelines.text import clip

_MOST_LABELS = 1000
_ALWAYS_THERE = (SCORE, "tokens", "cost", "length")


def is_builtin(settings: Settings) -> bool:
    metric = settings.metric
    if isinstance(metric, str) and ":" not in metric:
        if metric.lower() not in METRICS:
            allowed = f"{', '.join(METRICS)} or module:function"
            raise BadOption("metric", f"must be {allowed}, not {metric!r}")
        return True
    return metric is None and settings.evaluator is None and settings.rubric is None


def choose_scoring(settings: Settings, data: Dataset, code: Code) -> tuple[Scoring, list[str]]:
    """The scoring, and a note where it was picked from the answers."""
    notes: list[str] = []
    fields: dict[str, Any]
    if is_builtin(settings):
        fields, notes = _builtin(settings, data)
    elif settings.rubric:
        fields = {"kind": "rubric", "name": "rubric", "rubric": settings.rubric}
    else:
        kind, first = (
            ("metric", "output") if settings.evaluator is None else ("evaluator", "candidate")
        )
        fields = {
            "kind": kind,
            "name": code.add_function(kind, getattr(settings, kind), first, "row"),
        }
    try:
        scoring = Scoring(**fields, **_ranking(settings, code), timeout=settings.metric_timeout)
    except ValidationError:
        raise BadOption("scoring_fn", "each weight must be a finite number") from None
    unknown = [name for name in scoring.weights if name not in _ALWAYS_THERE]
    if unknown and scoring.kind in ("builtin", "rubric"):
        known = ", ".join(_ALWAYS_THERE)
        raise BadOption("scoring_fn", f"{scoring.name} gives only {known}, and no {unknown[0]!r}")
    if scoring.bounded and settings.target is not None and not 0 <= settings.target <= 1:
        raise BadOption("target", f"must be from 0 to 1, as the scores of {scoring.name} are")
    return scoring, notes


def _ranking(settings: Settings, code: Code) -> dict[str, Any]:
    match given := settings.scoring_fn:
        case None:
            return {}
        case WeightedSum():
            return {"weights": given.weights}
        case str() if ":" not in given:
            return {"weights": _weights(given)}
    return {"function": code.add_function("scoring_fn", given, "objectives")}


def _weights(text: str) -> dict[str, object]:
    """Reads `accuracy,tokens=-0.001`."""
    terms = (term.partition("=") for term in text.split(",") if term.strip())
    weights: dict[str, object] = {name.strip(): w.strip() if has else 1 for name, has, w in terms}
    if not weights:
        raise BadOption("scoring_fn", "names no objective")
    return weights


def _builtin(settings: Settings, data: Dataset) -> tuple[dict[str, Any], list[str]]:
    answers, notes = [row.answer or "" for row in data], []
    if isinstance(settings.metric, str):
        name = settings.metric.lower()
    else:
        name, reason = pick_metric(answers)
        notes.append(f"The metric is {name}, because {reason}.")
    if name == "numeric":
        for row in data:
            if final_number(row.answer or "") is None:
                answer = clip(row.answer or "", 80)
                raise BadInput(f"{row.where}: the metric is numeric, but {answer!r} has no number")
    labels = labels_of(answers) if name == "label" else ()
    if len(labels) > _MOST_LABELS:
        raise BadOption("metric", f"label takes {_MOST_LABELS:,} labels, not {len(labels):,}")
    return {"kind": "builtin", "name": name, "labels": labels}, notes
