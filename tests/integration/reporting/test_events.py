"""A run's events, as an iterator, a callback, JSONL and an MLflow run."""

import json
from collections import Counter

import pytest

import evofleet
from evofleet import events
from tests.support import ONCE, ROOT

pytestmark = pytest.mark.xdist_group("reporting")


def test_every_reader_gets_the_same_events(finished, cli):
    told = list(finished.handle.events())
    lines = cli("events", finished.name, "--follow").stdout.splitlines()
    assert told == finished.heard
    assert [json.loads(line) for line in lines] == [e.model_dump(mode="json") for e in told]
    assert list(finished.handle.events(after=told[40].id)) == told[41:]


def test_the_events_add_up_to_the_result(finished):
    told, result = finished.heard, finished.result
    kinds, last = Counter(e.kind for e in told), {e.kind: e for e in told}
    rows = result.spend.evals + result.spend.cache_hits
    started = {(e.candidate, row) for e in told if e.kind == "evaluation_start" for row in e.rows}
    assert {(e.candidate, e.row) for e in told if e.kind == "evaluation_end"} <= started
    assert kinds["evaluation_end"] == last["summary"].evaluations <= rows
    assert kinds["mutation_proposed"] == sum(each.proposals for each in result.strategies)
    assert kinds["mutation_accepted"] == sum(each.children for each in result.strategies)
    assert kinds["migration_in"] == kinds["migration_out"] > 0
    assert kinds["promotion"]
    assert kinds["mutation_proposed"] > kinds["compression"] + kinds["merge"]
    assert last["archive_update"].best_score == pytest.approx(result.best.val.score)
    assert (last["stop"].text, last["halt"].gain) == (result.best.text, result.gain)
    assert last["summary"].frontier_size == len(result.frontier)


def test_each_kind_and_field_is_in_the_manual():
    manual = (ROOT / "docs/events.md").read_text()
    for name in events.__all__:
        fields = getattr(events, name).model_fields
        kinds = getattr(fields["kind"].annotation, "__args__", ())
        assert not [word for word in (name, *kinds, *fields) if f"`{word}`" not in manual]


def test_a_callback_that_raises_stops_the_run(run, serve):
    def refuse(event):
        if event.kind == "evaluation_end":
            raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        run(serve(), **ONCE, on_event=refuse)
    assert evofleet.Run(run.last, redis=run.url).status().status in ("interrupted", "finished")


def test_mlflow_gets_one_run_however_often_it_is_logged(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow import MlflowClient

    from evofleet.mlflow import Logger

    store, best = f"sqlite:///{tmp_path}/mlflow.db", finished.result.best
    for told in (finished.heard[:50], finished.heard, finished.heard):
        log = Logger("prompts", store)
        for event in told:
            log(event)
    client = MlflowClient(store)
    (logged,) = client.search_runs([client.get_experiment_by_name("prompts").experiment_id])
    id, summaries = logged.info.run_id, [e for e in finished.heard if e.kind == "summary"]
    assert (logged.info.run_name, logged.info.status) == (finished.name, "FINISHED")
    assert logged.data.metrics["test.score"] == best.test.score
    assert len(client.get_metric_history(id, "evaluations")) == len(summaries)
    assert next(tmp_path.rglob("best.txt")).read_text() == best.text
