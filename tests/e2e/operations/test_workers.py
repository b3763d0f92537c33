"""One fleet with a supervised pair of worker processes, through the troubles of its life."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

import evofleet
from evofleet.testing import Response
from tests.services import Services, free_port
from tests.support import API_KEY, HARD, ONCE, ROOT, Runner, wait_for

pytestmark = pytest.mark.xdist_group("supervised")
SLOW = replace(HARD, task_seconds=0.1)


@pytest.fixture(scope="module")
def pair(default_provider, needs_services):
    with Services() as services:
        services.redis()
        services.env["EVOFLEET_LOG_FORMAT"] = "json"
        services.port = free_port()
        services.supervisor = services.start("evofleet", "worker", "--processes", 2, "--slots", 2)
        services.start("evofleet", "scheduler", "--listen", services.port)
        yield services


@pytest.fixture
def run(pair):
    # One that an earlier test killed is listed as alive for some seconds.
    wait_for(lambda: [psutil.pid_exists(pid_of(w.id)) for w in pair.alive("worker")] == [True] * 2)
    return Runner(pair.url)


def pid_of(process):
    return int(process.rpartition(":")[2])


def hurry_leases(pair, name):
    """Spares the test the seconds that a dead worker's leases take to run out."""
    key = f"evofleet:{{{name}}}:"
    for job, token in pair.database.hgetall(key + "holders").items():
        if not psutil.pid_exists(pid_of(token.decode().partition("/")[0])):
            pair.database.zadd(key + "leases", {job: 0}, xx=True)


def test_sigterm_drains_a_worker_and_no_call_is_made_twice(pair, run, serve):
    provider = serve(SLOW)
    handle = run.submit(provider, max_evals=150)
    wait_for(lambda: provider.stats.task > 20)
    (busy, *_) = wait_for(lambda: [j.worker for j in pair.overview().runs[0].jobs if j.worker])
    os.kill(pid_of(busy), signal.SIGTERM)
    result = handle.result()
    assert (provider.stats.repeats, provider.stats.task) == (0, result.spend.evals)
    wait_for(lambda: busy not in str(pair.database.hkeys("evofleet:processes")))


def test_busy_workers_serve_runs_by_priority_and_not_by_size(pair, run, serve):
    wishes = {"Small.": (200, 2), "Urgent.": (400, 8), "Large.": (4096, 2)}
    asked, (skipped, counted) = [], (256, 576)  # the first jobs were admitted without neighbours

    started = set()

    def all_runs_wait():
        return len(wishes) == sum(
            sum(j.step == "evaluate_shard" and not j.worker for j in each.jobs) >= each.priority
            for each in pair.overview().runs
        )

    def script(request):
        started.add(request.texts[0])
        if len(started) < len(wishes):
            return Response("billing", seconds=0.3)
        # The provider stands still until the scheduler has caught up, however slow the machine.
        if len(asked) % 8 == 0 and len(asked) < skipped + counted:
            poller.submit(wait_for, all_runs_wait).result()
        asked.append(request.texts[0])
        return Response("billing")

    with ThreadPoolExecutor(1) as poller:  # as the script runs inside an event loop
        provider = serve(replace(HARD, val=3000), script=script)
        handles = [
            run.submit(provider, prompt=prompt, concurrency=calls, priority=priority)
            for prompt, (calls, priority) in wishes.items()
        ]
        wait_for(lambda: len(asked) >= skipped + counted)
    for handle in handles:
        handle.cancel()
    small, urgent, large = (asked[skipped : skipped + counted].count(prompt) for prompt in wishes)
    assert (small, urgent, large) == pytest.approx((96, 384, 96), abs=48)  # three jobs' rows


def test_a_task_that_kills_its_worker_is_dead_lettered_and_can_be_retried(
    pair, run, serve, tmp_path
):
    provider = serve()
    rows = [{"n": n, "antidote": str(tmp_path / "antidote")} for n in range(8)]
    endless = {"patience": 10**6, "low_epochs": 10**6, "max_seconds": 150, "target": 1}
    scorer = {"evaluator": "tests.scorers:kills_its_worker", "train": rows[:4], "val": rows[4:]}

    def poison_once(request):
        if provider.stats.reflection:
            return Response("No.", seconds=1)
        return Response("<prompt>poison</prompt>")

    provider.script = poison_once
    handle = run.submit(provider, **scorer, **endless, concurrency=24)

    def dead_lettered_jobs():
        hurry_leases(pair, handle.name)
        return pair.overview().runs[0].dead

    (dead,) = wait_for(dead_lettered_jobs, every=0.2)
    assert (dead.step, handle.status().status) == ("evaluate_shard", "running")
    assert "4 workers in a row died" in dead.error
    (tmp_path / "antidote").touch()
    handle.retry()
    assert handle.result().best.text == "poison"
    with pytest.raises(evofleet.BadInput, match="no dead-lettered jobs"):
        handle.retry()


def test_a_full_redis_pauses_work_and_says_so(pair, run, serve):
    provider = serve(SLOW)
    handle = run.submit(provider, max_evals=150)
    wait_for(lambda: provider.stats.task > 20)
    pair.database.config_set("maxmemory", 1)
    try:
        assert handle.status().warnings[0].startswith("Redis is full, so work is paused")
        wait_for(lambda: "Redis is full" in pair.supervisor.log.read_text())
        with pytest.raises(evofleet.StackError, match="Redis is full"):
            run.submit(provider)
    finally:
        pair.database.config_set("maxmemory", 0)
    result = handle.result()
    assert (provider.stats.repeats, provider.stats.task) == (0, result.spend.evals)


def test_probes_metrics_and_logs(pair, run, serve):
    provider = serve(SLOW)
    handle = run.submit(provider, **ONCE)
    wait_for(lambda: provider.stats.task)
    handle.pause()
    with httpx.Client(base_url=f"http://127.0.0.1:{pair.port}") as client:
        assert [client.get(page).text for page in ("/healthz", "/readyz")] == ["ok\n"] * 2
        handle.resume()
        families = list(text_string_to_metric_families(client.get("/metrics").text))
    samples = {s.name: s for family in families for s in family.samples}
    assert samples["evofleet_slots"].value == 4
    assert samples["evofleet_run_evaluations"].labels == {"run": handle.name}
    assert samples["evofleet_model_calls_total"].value > 0
    manual = (ROOT / "docs/operations.md").read_text()
    manual += (ROOT / "infra/deploy/kubernetes/autoscaler.yaml").read_text()
    named = {name.removesuffix("_total") for name in re.findall(r"evofleet_[a-z_]+", manual)}
    assert named == {family.name for family in families}
    handle.result()
    records = [json.loads(line) for line in pair.supervisor.log.read_text().splitlines()]
    tasks = {record["task"] for record in records if record.get("run") == handle.name}
    assert {"evofleet.mutate", "evofleet.evaluate_shard"} <= tasks
    assert API_KEY not in pair.logs()


def test_celery_inspect_names_the_tasks(pair, run):
    inspect = pair.start("celery", "-A", "evofleet", "inspect", "registered", "--json", "-t", 3)
    assert inspect.wait() == 0
    registered = json.loads(inspect.log.read_text())
    assert registered
    for names in registered.values():
        assert {"evofleet.mutate", "evofleet.evaluate_shard"} <= {n.split()[0] for n in names}
