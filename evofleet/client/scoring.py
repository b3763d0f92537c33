"""Choosing how a run scores its candidates."""

import inspect

from evofleet.client.dataset import Dataset
from evofleet.client.settings import Settings
from evofleet.infra import user_code
from evofleet.infra.user_code import UserFunction
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.metrics import METRICS, labels_of, pick_metric
from evofleet.pipelines.numbers import final_number
from evofleet.pipelines.spec import Scoring
from evofleet.pipelines.text import clip

_MOST_LABELS = 1000


def user_scorer(settings: Settings) -> UserFunction | None:
    """The user's metric or evaluator; None for a built-in metric."""
    option = "metric" if settings.evaluator is None else "evaluator"
    given = getattr(settings, option)
    if isinstance(given, str) and ":" not in given:
        if option == "metric" and given.lower() in METRICS:
            return None
        allowed = f"{', '.join(METRICS)} or " if option == "metric" else ""
        raise BadOption(option, f"must be {allowed}module:function, not {given!r}")
    if given is None:
        return None
    try:
        function: UserFunction = user_code.load(given) if isinstance(given, str) else given
    except BadInput as error:
        raise BadOption(option, str(error)) from error
    try:
        inspect.signature(function).bind("", {})
    except (TypeError, ValueError) as error:
        first = "output" if option == "metric" else "candidate"
        raise BadOption(option, f"must take two arguments, ({first}, row): {error}") from error
    return function


def user_scoring(settings: Settings, function: UserFunction) -> Scoring:
    given = settings.metric if settings.evaluator is None else settings.evaluator
    return Scoring(
        kind="metric" if settings.evaluator is None else "evaluator",
        name=given if isinstance(given, str) else user_code.name_of(function),
        timeout=settings.metric_timeout,
    )


def builtin_scoring(settings: Settings, data: Dataset) -> tuple[Scoring, list[str]]:
    """The scoring, and a note where it was picked from the answers."""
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
    if settings.target is not None and not 0 <= settings.target <= 1:
        raise BadOption("target", f"must be from 0 to 1, as the scores of {name} are")
    return Scoring(kind="builtin", name=name, labels=labels), notes
