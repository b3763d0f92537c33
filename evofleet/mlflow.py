"""Logging of a run's events to MLflow. It needs the extra `mlflow`."""

import re
from typing import Any

from evofleet.client.runs.reader import event_order
from evofleet.infra.redaction import redact
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.reporting.schemas import events

__all__ = ["Logger"]

_RUN, _LAST = "evofleet.run", "evofleet.last_event"
_STATES = {"finished": "FINISHED", "failed": "FAILED"}


class Logger:
    """A callback that records a run as an MLflow run. Pass it as `on_event`.

    A run that is resumed or logged again continues in the same MLflow run.
    """

    def __init__(self, experiment: str = "evofleet", tracking_uri: str | None = None) -> None:
        try:
            from mlflow import MlflowClient, MlflowException
        except ImportError as error:
            raise BadInput("logging to MLflow needs evofleet's extra `mlflow`") from error
        try:
            self._client = client = MlflowClient(tracking_uri)
            known = client.get_experiment_by_name(experiment)
            self._experiment = (
                known.experiment_id if known else client.create_experiment(experiment)
            )
        except MlflowException as error:
            raise BadInput(f"cannot use MLflow: {redact(str(error))}") from None
        self._runs: dict[str, tuple[str, tuple[int, ...]]] = {}  # MLflow's id, and the last event

    def __call__(self, event: events.Event) -> None:
        if not isinstance(event, events.Start | events.Summary | events.Stop | events.Halt):
            return
        if event.run not in self._runs:
            self._runs[event.run] = self._open(event)
        id, logged = self._runs[event.run]
        if event_order(event.id) > logged:
            self._log(id, event)
            self._client.set_tag(id, _LAST, event.id)

    def _open(self, first: events.Event) -> tuple[str, tuple[int, ...]]:
        """Find or create the MLflow run, and return its id and the last event that it has.

        The first event's id tells apart two runs that had one name.
        """
        tag = f"{first.run}@{first.id}"
        found = self._client.search_runs([self._experiment], f"tags.`{_RUN}` = '{tag}'")
        run = (
            found[0]
            if found
            else self._client.create_run(
                self._experiment, int(1000 * first.time), {_RUN: tag}, first.run
            )
        )
        return run.info.run_id, event_order(run.data.tags.get(_LAST, "0-0-0"))

    def _log(self, id: str, event: events.Event) -> None:
        from mlflow.entities import Metric, RunTag

        client, millis, step = self._client, int(1000 * event.time), 0
        fields = event.model_dump(exclude={"kind", "id", "run", "time"})
        if isinstance(event, events.Start):  # as tags, since a resume may change them
            client.log_batch(id, tags=[RunTag(k, str(v)) for k, v in _flat(fields).items()])
            client.update_run(id, "RUNNING")
        elif isinstance(event, events.Stop):
            client.log_text(id, event.text, "best.txt")
            client.set_tag(id, "stop_reason", event.reason)
        else:
            step = event.evaluations if isinstance(event, events.Summary) else 0
            numbers = {k: v for k, v in _flat(fields).items() if isinstance(v, int | float)}
            client.log_batch(id, [Metric(k, float(v), millis, step) for k, v in numbers.items()])
        if isinstance(event, events.Halt):
            client.set_terminated(id, _STATES.get(event.state, "KILLED"), millis)


def _flat(fields: dict[str, Any], start: str = "") -> dict[str, Any]:
    """Flatten nested fields into dotted keys that MLflow accepts, and drop those that are None."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        key = start + re.sub(r"[^\w -]", "_", name)
        flat |= _flat(value, f"{key}.") if isinstance(value, dict) else {key: value}
    return {key: value for key, value in flat.items() if value is not None}
