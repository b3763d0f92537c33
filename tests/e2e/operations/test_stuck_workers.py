"""A worker whose user code never returns says so, and is replaced."""

from dataclasses import replace

import pytest

from evofleet.infra.durations import SCALE_FOR_TESTS
from evofleet.testing import Response
from tests.integration.evaluation import evaluators
from tests.support import ONCE, TINY, Runner, view_of, wait_for


@pytest.mark.parametrize("processes", [1, 2])
def test_a_stuck_worker_is_replaced_and_keeps_the_calls_that_it_paid_for(
    services, serve, processes
):
    run = Runner(services.redis())
    services.env[SCALE_FOR_TESTS] = "0.4"
    worker = services.start("evofleet", "worker", "--processes", processes)
    services.start("evofleet", "scheduler")
    services.await_workers(processes)
    before = {each.id for each in services.alive("worker")}
    # Its calls are open in each process while that process drains.
    provider = serve(replace(TINY, val=2000, task_seconds=0.2))
    neighbour = run.submit(provider, concurrency=8, **ONCE)
    rows = [{"hangs": n > 0, "n": n} for n in range(16 * processes + 1)]
    hanging = {"evaluator": evaluators.never_returns, "metric_timeout": 2, "concurrency": 64}
    refusing = serve(script=lambda _: Response("No."))
    stuck = run.submit(refusing, **hanging, train=rows[:1], val=rows, **ONCE)
    wait_for(lambda: "this process drains and is replaced" in worker.log.read_text())
    assert neighbour.status().status == "running"
    assert (
        f"run={stuck.name}" in worker.log.read_text().partition("is stuck past")[0].splitlines()[-1]
    )
    assert "in never_returns" in worker.log.read_text()
    if processes == 1:
        wait_for(lambda: worker.log.read_text().count("starting 1 x") == 2)
    else:
        wait_for(lambda: {each.id for each in services.alive("worker")} - before)
    asked = provider.stats.task
    wait_for(lambda: provider.stats.task > asked + 8)
    neighbour.pause()

    wait_for(lambda: not view_of(run.url, neighbour.name).usage.unsettled)
    assert (provider.stats.repeats, provider.stats.task) == (
        0,
        view_of(run.url, neighbour.name).usage.evals,
    )
    worker.terminate()
    assert worker.wait() == 0
