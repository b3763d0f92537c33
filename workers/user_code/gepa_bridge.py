"""Calling an adapter that was written for the `gepa` package."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from evofleet.infra.user_code import instance_of


def evaluate(given: object, candidate: dict[str, str], batch: list[Any], traced: bool) -> object:
    """Return a result for each example. Its info has each component's records, by name."""
    adapter = instance_of(given, "evaluate")
    scored = adapter.evaluate(batch, dict(candidate), capture_traces=traced)
    objectives = getattr(scored, "objective_scores", None) or [{}] * len(scored.scores)
    return [
        (
            {**(objectives[place] or {}), "score": score},
            _records(adapter, candidate, scored, place) if traced else None,
        )
        for place, score in enumerate(scored.scores)
    ]


def lack_of_records(results: Any) -> str | None:
    """Return a warning if several traced examples all gave reflection nothing to read."""
    records = [record for _, info in results for record in (info or {}).values()]
    if len(results) < 2 or not records or any(isinstance(each, list) for each in records):
        return None
    return f"make_reflective_dataset failed on a whole batch. {records[0]}"


def propose(
    given: object, candidate: dict[str, str], names: Sequence[str], infos: list[Mapping[str, Any]]
) -> object:
    """Call the adapter's `propose_new_texts` with the records of these components."""
    records = {
        name: [
            record for info in infos if isinstance(info.get(name), list) for record in info[name]
        ]
        for name in names
    }
    return instance_of(given, "evaluate").propose_new_texts(dict(candidate), records, list(names))


def _records(adapter: Any, candidate: dict[str, str], scored: Any, place: int) -> dict[str, object]:
    """Return one example's reflective dataset, by component.

    The adapter is asked for one example and one component at a time, since a record does not say
    whose it is.
    """
    if scored.trajectories is not None and len(scored.trajectories) != len(scored.scores):
        return dict.fromkeys(candidate, "The adapter did not give one trajectory an example.")
    one = copy(scored)
    for field in ("outputs", "scores", "trajectories", "objective_scores"):
        if values := getattr(scored, field, None):
            setattr(one, field, values[place : place + 1])
    records: dict[str, object] = {}
    for name in candidate:
        try:
            records[name] = list(adapter.make_reflective_dataset(candidate, one, [name])[name])
        except Exception as error:  # noqa: BLE001  (some raise for an example with nothing to show)
            records[name] = f"The adapter has no record of this case: {error!r}"
    return records
