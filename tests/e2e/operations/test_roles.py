"""A fleet whose workers each have one role."""

import json

from tests.support import ONCE, Runner, wait_for


def tasks_of(worker):
    records = map(json.loads, worker.log.read_text().splitlines())
    return {record["task"] for record in records if record["message"].startswith("done in")}


def test_single_role_workers_complete_a_run_and_each_takes_only_its_own_work(services, serve):
    run, provider = Runner(services.redis()), serve()
    services.env["EVOFLEET_LOG_FORMAT"] = "json"
    services.start("evofleet", "scheduler")
    evaluator = services.start("evofleet", "worker", "--role", "evaluate")
    handle = run.submit(provider, metric="tests.scorers:has_answer", **ONCE)
    wait_for(lambda: services.database.keys("*evofleet.mutate") and provider.stats.task)
    assert provider.stats.reflection == 0
    # It may not load the metric, and has no need to.
    mutator = services.start("evofleet", "worker", "--role", "mutate", EVOFLEET_ALLOW_MODULES="")
    result = handle.result(timeout=90)
    assert result.best.val.score > result.seed.val.score
    assert tasks_of(evaluator) == {"evofleet.evaluate_shard"}
    assert tasks_of(mutator) == {"evofleet.mutate"}
    assert {worker.queues for worker in services.alive("worker")} == {
        ("evofleet", "evofleet.evaluate"),
        ("evofleet", "evofleet.mutate"),
    }
