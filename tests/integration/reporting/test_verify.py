"""Scoring a prompt afresh."""

import asyncio

import pytest

import evofleet
from evofleet.client.runs.prepare import read_previous_run
from evofleet.testing import SEED_PROMPT, Response
from tests.integration.reporting.conftest import WORLD
from tests.support import ONCE, recording, reflecting

pytestmark = pytest.mark.xdist_group("reporting")


def rules(provider):
    """A prompt that gets every row right."""
    rows = provider.world.train + provider.world.val + provider.world.test
    known = {row["input"].split("about ")[1].split(".")[0]: row["answer"] for row in rows}
    return " ".join(f"Tickets about {topic} go to queue {n}." for topic, n in known.items())


def test_a_runs_best_meets_its_seed_outside_the_cache_and_leaves_no_run(finished, run, database):
    calls, runs = finished.provider.stats.task, database.zcard("evofleet:runs")
    verified = evofleet.verify(finished.name, repeats=2, redis=run.url)
    assert finished.provider.stats.task - calls == verified.spend.evals == 2 * 2 * 20
    assert (verified.candidate.id, verified.coverage) == (finished.result.best.id, 1)
    assert (verified.gain.shown, verified.passed, verified.warnings) == (True, True, [])
    assert database.zcard("evofleet:runs") == runs


def test_another_candidate_model_and_data(finished, run, serve, cli, tmp_path):
    provider, seed = serve(WORLD), finished.result.seed
    requests = recording(provider)
    provider.world.write(tmp_path)
    other = ["--task-model", "openai/large", "--api-base", provider.url, "--json"]
    sides = ["--candidate", seed.id[:8], "--against", finished.result.best.id]
    verified = cli("verify", finished.name, *sides, "--data", f"{tmp_path}/val.jsonl", *other)
    assert {request.body["model"] for request in requests} == {"large"}
    assert (verified["candidate"]["text"], verified["gain"]["n"]) == (seed.text, 24)
    assert verified["gain"]["high"] < 0


@pytest.mark.parametrize(
    ("threshold", "status"), [("--min-score 1", 0), ("--min-gain 1", 0), ("--min-score 1.01", 1)]
)
def test_the_thresholds_set_the_exit_status(serve, cli, tmp_path, monkeypatch, threshold, status):
    provider = serve()
    provider.world.write(tmp_path)
    (tmp_path / "new.txt").write_text(rules(provider))
    monkeypatch.chdir(tmp_path)
    files = "--prompt-file new.txt --baseline-file seed.txt --data test.jsonl"
    given = f"verify {files} --task-model openai/task --api-base {provider.url} {threshold}"
    assert ("Failed: The score" in cli(*given.split(), status=status).stdout) == bool(status)


def test_rows_without_a_reply_cannot_help_to_pass_a_threshold(run, serve):
    provider = serve()
    rows = provider.world.test
    lost = rows[0]["input"]
    provider.script = lambda request: Response("no", status=400) if lost in request.texts else None
    model = {"task_model": "openai/task", "api_base": provider.url, "redis": run.url}
    verified = evofleet.verify(prompt=rules(provider), data=rows, min_score=0.95, **model)
    assert (verified.candidate.score.score, verified.coverage) == (1, 0.9)
    assert "missing at its worst" in verified.failures[0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "prompt: is required"),
        ({"prompt": SEED_PROMPT}, "data: is required"),
        ({"prompt": SEED_PROMPT, "data": "x.csv", "min_gain": 0}, "needs a baseline"),
        ({"prompt": SEED_PROMPT, "data": "x.csv", "max_broken": 0}, "needs a baseline"),
        ({"run": ..., "islands": 2}, "no effect on a verification"),
        ({"run": ..., "candidate": "zz"}, "none of the run's candidates"),
        ({"run": ..., "max_evals": 39}, "cannot pay for the 40"),
    ],
)
def test_a_bad_request_costs_nothing(finished, run, given, message):
    calls, named = finished.provider.stats.task, {"run": finished.name} if "run" in given else {}
    with pytest.raises(evofleet.BadInput, match=message):
        evofleet.verify(**given | named, redis=run.url)
    assert finished.provider.stats.task == calls


def test_an_outage_cannot_pass_a_threshold_on_an_open_scale(run):
    given = {"evaluator": "tests.integration.evaluation.evaluators:fails_on_odd", "redis": run.url}
    verified = evofleet.verify(prompt="x", data=[0, 1, 3], min_score=-2, **given)
    assert (verified.candidate.score.score, verified.passed) == (-1, False)


def test_it_keeps_the_runs_column_and_says_which_rows_bias_the_score(run, serve):
    provider = serve()
    rows = [{"text": r["input"], "output": r["answer"], "label": "0"} for r in provider.world.val]
    result = run(provider, prompt=rules(provider), train=rows, val=rows, answer_column="output")
    verified = evofleet.verify(result.run, data=rows, redis=run.url)
    assert verified.candidate.score.score == 1
    assert verified.warnings[0].startswith("12 of the 12 rows were in the run's train or val")


def test_a_deterministic_evaluator_stays_deterministic_and_isolated(run, serve):
    name = "tests.integration.evaluation.evaluators:length"
    provider = serve(script=reflecting(f"<prompt>{SEED_PROMPT} And more.</prompt>"))
    result = run(
        provider, evaluator=name, task_model=None, train=None, val=None, isolate=True, **ONCE
    )
    assert asyncio.run(read_previous_run(run.url, result.run)).options({"evaluator": name})[
        "isolate"
    ]
    gain = evofleet.verify(result.run, redis=run.url).gain
    assert gain.low == gain.mean == result.gain.mean > 0


@pytest.mark.parametrize(("most", "lost", "passed"), [(2, 0, True), (1, 0, False), (2, 1, False)])
def test_max_broken_counts_the_rows_that_got_worse_or_may_have(run, serve, most, lost, passed):
    rows = [{"input": f"row {n}", "answer": "1"} for n in range(6)]
    wrong = {"new": ("row 0", "row 1"), "old": ("row 2", "row 3", "row 4")}

    def answer(request):
        prompt, input = request.texts
        if lost and request.texts == ["new", "row 5"]:
            return Response("no", status=400)
        return Response("0" if input in wrong[prompt] else "1")

    model = {"task_model": "openai/task", "api_base": serve(script=answer).url, "redis": run.url}
    verified = evofleet.verify(prompt="new", baseline="old", data=rows, max_broken=most, **model)
    assert (verified.gain.mean > 0, verified.changes.broken.count) == (True, 2)
    assert verified.passed == passed


def test_a_must_pass_row_that_fails_is_named_by_its_file_and_line(run, serve, cli, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("input,answer,must_pass\na,1,true\nb,2,\nc,3,true\n")
    provider = serve(script=lambda request: Response(request.texts[0]))
    model = ["--task-model", "openai/task", "--api-base", provider.url]
    shown = cli("verify", "--prompt", "1", "--data", str(path), *model, status=1).stdout
    assert f"Failed: 1 must-pass row did not pass: {path}:4." in shown
    assert f"Fell short at {path}:3: input 'b'" in shown
    path.write_text("input,answer,must_pass\na,1,true\nb,2,\n")
    cli("verify", "--prompt", "1", "--data", str(path), *model)


def test_a_must_pass_row_of_train_counts_with_the_runs_model_and_is_missed_with_another(run, serve):
    provider = serve()
    never = {"input": "Nothing gets this right.", "answer": "1", "must_pass": True}
    result = run(provider, train=[*provider.world.train, never], **ONCE)
    assert evofleet.verify(result.run, redis=run.url).failures == [
        "It failed 1 must-pass row in the run."
    ]
    other = {"task_model": "openai/other-task", "api_base": provider.url}
    warnings = evofleet.verify(result.run, redis=run.url, **other).warnings
    assert any("not checked with openai/other-task" in each for each in warnings)


def test_a_runs_own_rows_keep_their_file_and_line(run, serve, tmp_path):
    provider = serve()
    provider.world.write(tmp_path)
    result = run(provider, val=tmp_path / "val.jsonl", **ONCE)
    places = {
        row["input"]: f"{tmp_path}/val.jsonl:{n}" for n, row in enumerate(provider.world.val, 1)
    }
    for found in (
        evofleet.verify(result.run, redis=run.url),
        evofleet.Run(result.run, redis=run.url).report(),
    ):
        rows = [*found.changes.fixed.first, *found.changes.failing.first]
        assert {row.input: row.where for row in rows} == places


def test_it_keeps_a_runs_set_level_metric(run, serve):
    provider = serve()
    always = Response(provider.world.val[0]["answer"])
    provider.script = lambda request: None if request.is_reflection else always
    result = run(provider, metric="macro_f1", **ONCE)
    verified = evofleet.verify(result.run, redis=run.url)
    assert (verified.metric, verified.candidate.score) == ("macro_f1", result.best.val)
