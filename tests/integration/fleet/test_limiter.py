"""Several runs, one provider."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import nan

import pytest

from evofleet.infra.store.limiter import set_limit
from evofleet.pipelines.reporting.schemas.fleet import ModelLimit
from evofleet.testing import Response
from tests.services import read
from tests.support import HARD, ONCE, TINY, wait_for

LARGE = replace(HARD, val=600, slots=1000)
TASK_ONLY = {"reflection_model": None, "strategies": ["examples"], "max_evals": 10_000}


def limit(run, model="openai/task", **ceilings):
    read(run.url, lambda store: set_limit(store, ModelLimit(model=model, **ceilings)))


def test_runs_share_a_limit_on_open_calls_by_priority_and_not_by_size(run, serve, fleet):
    wishes = {"Large.": (400, 4), "Small.": (8, 4), "Urgent.": (8, 12)}
    started, asked = set(), []

    def all_runs_wait():
        lanes = (lane for lane in fleet.overview().limiter if lane.endpoint == provider.url)
        return next(lanes).waiting_runs == len(wishes)

    def script(request):
        started.add(request.texts[0])
        if len(started) == len(wishes) and len(asked) < 100:
            # The provider stands still until every run has a call to make.
            poller.submit(wait_for, all_runs_wait).result()
            asked.append(request.texts[0])
        return Response("billing", seconds=0.05)

    limit(run, calls=3)
    with ThreadPoolExecutor(1) as poller:  # as the script runs inside an event loop
        provider = serve(LARGE, script=script)
        handles = [
            run.submit(provider, prompt=prompt, concurrency=calls, priority=priority, **TASK_ONLY)
            for prompt, (calls, priority) in wishes.items()
        ]
        wait_for(lambda: len(asked) >= 100)
    for handle in handles:
        handle.cancel()
    shares = Counter(asked)
    assert provider.stats.peak_concurrency == 3
    assert shares == pytest.approx({"Large.": 20, "Small.": 20, "Urgent.": 60}, abs=8)


@pytest.mark.xdist_group("litellm")
def test_a_rate_of_requests_holds_however_the_model_is_spelt(run, serve):
    times = []
    limit(run, "openai/gpt-4.1-mini", rpm=600)
    provider = serve(replace(TINY, val=60), script=lambda _: times.append(time.time()))
    run(provider, task_model="gpt-4.1-mini", **TASK_ONLY, **ONCE)
    assert len(times) >= 60
    # A second's worth may come at once, and another while litellm's first call loads its client.
    assert len(times) <= 1 + 10 * (times[-1] - times[0] + 2.5)


def test_a_rate_of_tokens_is_never_passed(run, serve):
    limit(run, tpm=60_000)
    provider = serve(replace(TINY, val=40))
    run(provider, task_params={"max_tokens": 8}, **TASK_ONLY, **ONCE)
    tokens = provider.stats.input_tokens + provider.stats.output_tokens
    assert 3000 < tokens <= 1000 * (time.time() - provider.stats.first_request + 1.5)


def test_without_a_concurrency_it_grows_to_what_a_provider_takes(run, serve):
    provider = serve(LARGE, script=lambda _: Response("billing", seconds=2))
    handle = run.submit(provider, concurrency=None, **TASK_ONLY)
    wait_for(lambda: provider.stats.peak_concurrency > 24)
    handle.cancel()


def test_it_backs_off_from_429s_and_recovers(run, serve, fleet):
    ends, capacity = [], 4

    def script(_):
        ends[:] = [end for end in ends if end > time.monotonic()]
        if len(ends) >= capacity:
            return Response("slow down", status=429)
        ends.append(time.monotonic() + 0.1)
        return Response("billing", seconds=0.1)

    def window():
        """Return the window, or while there is none a value that passes no comparison."""
        lanes = fleet.overview().limiter
        return next((lane.window for lane in lanes if lane.endpoint == provider.url), nan)

    provider = serve(replace(LARGE, val=3000), script=script)
    handle = run.submit(provider, concurrency=32, **TASK_ONLY)
    wait_for(lambda: window() <= 8)
    low, capacity = window(), 100
    wait_for(lambda: window() > low)
    assert handle.cancel().error is None
