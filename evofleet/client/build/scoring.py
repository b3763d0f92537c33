"""Choosing how a run scores its candidates."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evofleet.client.build.code import Code
from evofleet.client.build.evaluators import evaluator_fields
from evofleet.client.data.dataset import Dataset, expects_calls
from evofleet.client.data.files import read_text
from evofleet.client.data.row import Row
from evofleet.client.options.settings import Settings
from evofleet.pipelines.config.spec import GRADING, Scoring
from evofleet.pipelines.data.outcomes import SCORE
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.scoring.json_metrics import validator
from evofleet.pipelines.scoring.metric_selection import flaw_of, pick_metric
from evofleet.pipelines.scoring.metrics import METRICS, labels_of
from evofleet.pipelines.scoring.objectives import WeightedSum
from evofleet.pipelines.scoring.tool_call_metric import TOOL_CALLS
from evofleet.pipelines.text import clip, count

_MOST_LABELS = 1000
_BUILTIN: dict[str, Any] = {"kind": "builtin", "grading": GRADING}
_ALWAYS_THERE = (SCORE, "tokens", "cost", "length")


def is_builtin(settings: Settings) -> bool:
    """Return whether a built-in metric scores the run. Refuse a name that is not one."""
    metric = settings.metric
    if settings.evaluators:
        return False
    if isinstance(metric, str) and ":" not in metric:
        if metric.lower() not in METRICS:
            allowed = f"{', '.join(METRICS)} or module:function"
            raise BadOption("metric", f"must be {allowed}, not {metric!r}")
        return True
    return metric is None and settings.rubric is None


def needs_answers(settings: Settings) -> bool:
    """Return whether every row must have an expected answer."""
    return is_builtin(settings) and settings.json_schema is None


def choose_scoring(settings: Settings, data: Dataset, code: Code) -> tuple[Scoring, list[str]]:
    """Return the run's scoring, with a note if the metric was picked from the answers."""
    notes: list[str] = []
    fields: dict[str, Any]
    if is_builtin(settings):
        fields, notes = _builtin(settings, data)
    elif settings.rubric:
        fields = {"kind": "rubric", "name": "rubric", "rubric": settings.rubric, "grading": GRADING}
    elif settings.evaluators:
        fields = evaluator_fields(settings, code)
    else:
        name = code.add_function("metric", settings.metric, "output", "row")
        fields = {"kind": "metric", "name": name}
    try:
        scoring = Scoring(**fields, **_ranking(settings, code), timeout=settings.metric_timeout)
    except ValidationError:
        raise BadOption("scoring_fn", "each weight must be a finite number") from None
    unknown = [name for name in scoring.weights if name not in _ALWAYS_THERE]
    if unknown and scoring.traits.built_in:
        known = ", ".join(_ALWAYS_THERE)
        raise BadOption("scoring_fn", f"{scoring.name} gives only {known}, and no {unknown[0]!r}")
    check_target(scoring, settings.target)
    return scoring, notes


def check_target(scoring: Scoring, target: float | None) -> None:
    """Refuse a target outside the range of the metric's scores, where that is known."""
    if scoring.bounded and not 0 <= (target or 0) <= 1:
        raise BadOption("target", f"must be from 0 to 1, as the scores of {scoring.name} are")


def _ranking(settings: Settings, code: Code) -> dict[str, Any]:
    """Return the `Scoring` fields that make one score of a row's objectives."""
    match given := settings.scoring_fn:
        case None:
            return {}
        case WeightedSum():
            return {"weights": given.weights}
        case str() if ":" not in given:
            return {"weights": _weights(given)}
    return {"function": code.add_function("scoring_fn", given, "objectives")}


def _weights(text: str) -> dict[str, object]:
    """Parse weights written as `accuracy,tokens=-0.001`."""
    terms = (term.partition("=") for term in text.split(",") if term.strip())
    weights: dict[str, object] = {name.strip(): w.strip() if has else 1 for name, has, w in terms}
    if not weights:
        raise BadOption("scoring_fn", "names no objective")
    return weights


def _schema(settings: Settings) -> str:
    """Load and check the JSON schema, and return it as text."""
    from jsonschema import SchemaError

    given = settings.json_schema
    if given is None or str(settings.metric or "schema").lower() != "schema":
        raise BadOption("json_schema", "and the metric schema go together, and with no other")
    try:
        loaded = given if isinstance(given, Mapping) else json.loads(read_text(Path(given)))
        text = json.dumps(loaded, sort_keys=True)
        validator(text).check_schema(loaded)
    except SchemaError as error:
        raise BadOption("json_schema", f"is no schema: {clip(error.message, 200)}") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise BadOption("json_schema", f"must be a dict or a JSON file: {error}") from error
    if re.search(r'"\$ref": "[^#]', text):
        raise BadOption("json_schema", "may refer only to its own parts, as in #/$defs/name")
    return text


def _builtin(settings: Settings, data: Dataset) -> tuple[dict[str, Any], list[str]]:
    """Return a built-in metric's `Scoring` fields and notes, if it fits every row's answer."""
    if settings.json_schema is not None or str(settings.metric).lower() == "schema":
        return {"name": "schema", "json_schema": _schema(settings)} | _BUILTIN, []
    rows = list(data)
    if settings.metric is None and expects_calls(rows, settings):
        note = f"The metric is {TOOL_CALLS}, because answers call tools. A text expects no call."
        return {"name": TOOL_CALLS} | _BUILTIN, [note]
    name, notes = (settings.metric.lower(), []) if isinstance(settings.metric, str) else _pick(rows)
    for row in rows if settings.metric else ():  # a metric that was picked suits every answer
        for answer in () if row.choices else (row.answer or "", *row.aliases):
            if flaw := flaw_of(name, answer):
                raise BadInput(
                    f"{row.where}: the metric is {name}, but {clip(answer, 80)!r} {flaw}"
                )
    answers = (answer for row in rows for answer in (row.answer or "", *row.aliases))
    labels = labels_of(answers) if name == "label" else ()
    if len(labels) > _MOST_LABELS:
        raise BadOption("metric", f"{name} takes {_MOST_LABELS:,} labels, not {len(labels):,}")
    return {"name": name, "labels": labels} | _BUILTIN, notes


def _pick(rows: list[Row]) -> tuple[str, list[str]]:
    """Return the metric that suits the rows, and a note that names any answer of another kind."""
    plain = [row for row in rows if not row.choices]  # the others are graded by their options
    if not plain:
        return "choice", ["The metric is choice, because every row has options."]
    name, reason, odd = pick_metric([row.answer or "" for row in plain])
    note = f"The metric is {name}, because {reason}."
    if odd:
        row, more = plain[odd[0]], f" and {count(len(odd) - 1, 'other')}" * (len(odd) > 1)
        note += f" Check {clip(row.answer or '', 80)!r} at {row.where}{more}."
    return name, [note]
