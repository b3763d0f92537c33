"""Submitting a run, and steering it from afar."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import evofleet
from evofleet.testing import Response
from tests.support import HARD, ONCE, wait_for

SLOW = replace(HARD, task_seconds=0.05)


def hanging(_):
    return Response("late", seconds=600)


def test_a_submitted_run_needs_neither_its_files_nor_its_submitter(cli, serve, tmp_path):
    provider = serve()
    provider.world.write(tmp_path)
    submit = ["submit", "--prompt", "Route it.", "--train", str(tmp_path / "train.jsonl")]
    submit += ["--task-model", "openai/task", "--api-base", provider.url, "--max-rounds", "1"]
    name = cli(*submit).stdout.strip()
    (tmp_path / "train.jsonl").unlink()
    result = cli("watch", name, "--json")
    assert (result["status"], result["spend"]["evals"]) == ("finished", provider.stats.task)
    assert cli("result", name, "--json") == result
    events = [json.loads(line) for line in cli("events", name).stdout.splitlines()]
    assert (events[0]["kind"], events[-1]["state"]) == ("start", "finished")
    assert cli("events", name, "--after", events[-2]["id"]).stdout.count("\n") == 1


def test_the_same_name_from_many_at_once_makes_one_run(run, serve):
    provider = serve(SLOW)
    options = run.options(provider, max_evals=100)
    with ThreadPoolExecutor(4) as pool:
        racers = [pool.submit(evofleet.submit, **options) for _ in range(4)]
    assert [racer.result().name for racer in racers] == [options["name"]] * 4
    handle = evofleet.submit(**options | {"max_evals": 500})
    kinds = [event.kind for event in handle.events(follow=True)]
    assert (kinds.count("start"), kinds[-1]) == (1, "halt")
    assert provider.stats.task == evofleet.submit(**options).result().spend.evals <= 100


def test_a_pause_keeps_open_calls_and_a_resume_may_raise_the_budget(run, serve, cli):
    def holds_until_paused(_):
        if provider.stats.task > 20:
            paused.wait(60)

    provider, paused = serve(SLOW, script=holds_until_paused), threading.Event()
    handle = run.submit(provider, max_evals=100)
    wait_for(lambda: provider.stats.task > 20)
    assert "is paused" in cli("pause", handle.name).stdout
    paused.set()
    wait_for(lambda: not handle.status().spend.unanswered)
    assert run.submit(provider, name=handle.name, max_evals=100).status().status == "paused"
    with pytest.raises(TimeoutError, match="still paused"):
        handle.result(timeout=0)
    assert "has used" in cli("resume", handle.name, "--max-evals", "5", status=2).stderr
    assert "without a price" in cli("resume", handle.name, "--max-cost", "1", status=2).stderr
    assert handle.resume(max_rounds=50).limits.max_rounds == 50
    assert handle.resume(max_rounds=0).limits.max_rounds is None
    assert handle.result().spend.evals <= 100
    assert "higher limit" in cli("resume", handle.name, status=2).stderr
    assert cli("resume", handle.name, "--max-evals", "170", "--json")["limits"]["max_evals"] == 170
    assert list(handle.watch())[-1].status == "finished"
    assert 100 < handle.result().spend.evals == provider.stats.task <= 170
    assert provider.stats.repeats == 0


def test_a_cancelled_run_ends_its_waits_and_a_deleted_one_leaves_no_key(run, serve, cli, database):
    provider = serve(SLOW)
    handle = run.submit(provider, islands=3, max_evals=10_000)
    wait_for(handle.result_so_far)
    assert "Cancel it first" in cli("delete", handle.name, status=2).stderr
    assert handle.cancel().status == "cancelled"
    with pytest.raises(evofleet.RunFailed, match="it was cancelled"):
        handle.result()
    assert cli("watch", handle.name, "--json", status=1)["seed"]["val"]["n"] == 24
    assert "it is cancelled" in cli("pause", handle.name, status=2).stderr
    cli("delete", handle.name)
    assert database.keys(f"*{handle.name}*") == []
    assert handle.name not in cli("runs", "--limit", "1").stdout
    with pytest.raises(evofleet.BadInput, match="there is no run"):
        handle.cancel()


def test_a_run_with_no_worker_and_no_scheduler_says_so(run, serve, monkeypatch, cli):
    monkeypatch.setenv("EVOFLEET_PREFIX", "deserted:")
    handle = run.submit(serve())
    scheduler, worker = handle.status().warnings
    assert scheduler.startswith("No scheduler is running")
    assert worker.startswith("No worker is running")
    assert cli("workers", "--json")["warnings"] == [scheduler, worker]
    with pytest.raises(TimeoutError, match="No worker"):
        handle.result(timeout=0)


def test_submit_needs_a_fleet(run, serve):
    with pytest.raises(evofleet.BadInput, match="needs a fleet"):
        run.submit(serve(), redis=None)


def test_a_metric_that_only_the_workers_have_is_theirs_to_check(run, serve):
    handle = run.submit(serve(), metric="elsewhere.metrics:score")
    assert "not installed here" in " ".join(handle.status().notes)
    with pytest.raises(evofleet.RunFailed, match=r"may not load elsewhere\.metrics:score"):
        handle.result()


def test_queues_and_workers_show_the_work_in_flight(run, serve, cli):
    provider = serve(script=hanging)
    handle = run.submit(provider, priority=7)
    wait_for(lambda: provider.stats.task == 8)
    (worker,) = wait_for(lambda: [w for w in cli("workers", "--json")["workers"] if w["busy"]])

    def settled():  # the depths come with a scheduler's heartbeat
        fleet = cli("queues", "--json")
        are_held = all(job["worker"] for work in fleet["runs"] for job in work["jobs"])
        return are_held and all(queue["depth"] == 0 for queue in fleet["queues"]) and fleet

    fleet = wait_for(settled)
    tables = cli("queues").stdout + cli("workers").stdout
    handle.cancel()
    assert [(q["depth"], q["workers"]) for q in fleet["queues"]] == [(0, 1)] * 3
    (work,) = fleet["runs"]
    assert (work["priority"], work["evals"]) == (7, 8)
    assert {(job["step"], job["worker"]) for job in work["jobs"]} == {
        ("evaluate_shard", worker["id"])
    }
    (lane,) = [lane for lane in fleet["limiter"] if lane["endpoint"] == provider.url]
    assert (lane["model"], lane["open_calls"]) == ("openai/task", 8)
    for part in (handle.name, "evofleet.evaluate", "Work in flight", "threads", "Schedulers"):
        assert part in tables


def test_the_cache_keeps_to_its_size_and_its_age(run, serve, cli, database):
    provider = serve()
    run(provider, **ONCE)
    full = cli("cache", "--json")
    assert full["entries"] == provider.stats.task + provider.stats.reflection
    half = cli("cache", "--max-mb", str(full["bytes"] / 2e6), "--json")
    assert 0 < half["entries"] < full["entries"]
    assert half["bytes"] <= full["bytes"] / 2
    (oldest,) = database.zrange("evofleet:cache:made", 0, 0)
    database.zadd("evofleet:cache:made", {oldest: 0})
    wait_for(lambda: not database.hexists("evofleet:cache", oldest))  # the scheduler's doing
    assert cli("cache", "--json")["entries"] == half["entries"] - 1
    cleared = cli("cache", "--clear", "--json")
    assert (cleared["entries"], cleared["bytes"], cleared["max_mb"]) == (0, 0, half["max_mb"])


def test_limits_are_set_changed_and_removed(cli):
    assert "has not called" in cli("limit", "openai/x", "--rpm", "60", "--calls", "3").stderr
    (limit,) = cli("limit", "openai/x", "--calls", "0", "--tpm", "900", "--json")["limits"]
    assert (limit["calls"], limit["rpm"], limit["tpm"]) == (None, 60, 900)
    assert "No limit is set" in cli("limit", "openai/x", "--rpm", "0", "--tpm", "0").stdout
    assert "name the model" in cli("limit", "--rpm", "5", status=2).stderr
