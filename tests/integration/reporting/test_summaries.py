"""A long run opens from the summary that its scheduler stored, and shows what its log does."""

import asyncio
import threading
from dataclasses import replace

import pytest

import evofleet
from evofleet.client.runs.backend import open_backend
from evofleet.client.runs.reader import list_runs
from evofleet.dashboard.readers import Readers
from evofleet.dashboard.run_pages import list_page, run_page
from evofleet.dashboard.server import _page
from evofleet.infra.store import summaries
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.config.spec import Limits
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.reporting.build_summary import is_behind
from evofleet.pipelines.state.log_entries import Halted, Scored, Warned
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.service.summaries import SHORTEST_LOG
from evofleet.testing import Provider, Response, World
from tests.services import read
from tests.support import ONCE, TINY, Runner, knows, wait_for

pytestmark = pytest.mark.xdist_group("summaries")
LONG = replace(TINY, val=SHORTEST_LOG // 2)


@pytest.fixture(scope="module")
def long(fleet):
    """A finished run, with what it showed while it ran and once it was cancelled."""
    runner = Runner(fleet.url)
    with Provider(world := World(LONG)) as provider:
        tests, released = [row["input"] for row in world.test], threading.Event()

        is_testing = threading.Event()

        def script(request):
            if request.is_reflection:
                return Response("<prompt>Better.</prompt>")
            if request.texts[-1] in tests:
                is_testing.set()
                released.wait(90)
            return Response(answers[request.texts[-1]] if request.texts[0] == "Better." else "0")

        provider.script, answers = script, knows(provider)
        options = ONCE | {"test": world.test, "concurrency": 256, "task_price": (1, 2)}
        handle = runner.submit(provider, **options)
        key = f"evofleet:{{{handle.name}}}:summary"
        wait_for(lambda: is_testing.is_set() and fleet.database.exists(key))
        runner.running = first_and_later(fleet.url, run_page, handle.name, {})
        handle.cancel()
        wait_for(lambda: not stored(fleet.url, handle.name).is_behind)
        runner.cancelled = stored(fleet.url, handle.name)
        released.set()
        runner.result = runner(provider, name=handle.name, **options)
        runner.key = key
        yield runner


def scored(row):
    return Scored(candidate="any", row=row, outcome=Outcome(score=1))


def stored(url, name, **known):
    return read(url, lambda store: summaries.read(RunStore(store, name), detailed=True, **known))


def first_and_later(url, page, *arguments):
    """Return a page as a new server shows it, and as it does once it has read the run's log."""

    async def both():
        async with open_backend(url) as backend:
            readers = Readers(backend)
            first = await page(readers, *arguments)
            assert not readers._followed
            await asyncio.gather(*readers._loading.values())
            async with readers.of(arguments[0] if page is run_page else arguments[0]["q"]):
                pass
            return first, await page(readers, *arguments)

    return asyncio.run(both())


def test_a_finished_runs_pages_are_the_same_from_its_summary_and_from_its_log(long):
    assert long.result.best.val.score > long.result.seed.val.score
    for page, *arguments in ((run_page, long.last, {}), (list_page, {"q": long.last})):
        first, later = first_and_later(long.url, page, *arguments)
        assert _page(first).body == _page(later).body


def test_a_running_runs_page_says_that_it_is_behind_until_it_is_not(long):
    assert ["lack its latest results" in page.html for page in long.running] == [True, False]


def test_a_halt_by_the_user_is_summarised(long):
    assert long.cancelled.summary.status.status == "cancelled"


def test_the_command_lists_it_without_its_log_and_with_late_spend(long, database, monkeypatch):
    status = evofleet.Run(long.last, redis=long.url).status()
    monkeypatch.delattr(RunView, "refresh")
    database.zadd("evofleet:runs", {long.last: 2**42})  # so that it is the newest
    database.hincrby(meta := long.key.replace("summary", "meta"), "tokens", 7)
    try:
        (listed,) = asyncio.run(list_runs(long.url, 1))
    finally:
        database.hincrby(meta, "tokens", -7)
        database.zadd("evofleet:runs", {long.last: 0})
    late = status.spend.model_copy(update={"tokens": status.spend.tokens + 7})
    assert listed.status == status.model_copy(update={"spend": late})


@pytest.mark.parametrize(
    ("key", "field", "value"),
    [
        ("summary", "release", "0.0.1"),
        ("summary", "position", "1-1"),  # an earlier run of this name left it
        ("summary", "details", b"\x92\x02\x80"),  # a record without its fields
        ("summary", "summary", b"\x92\x7f\x80"),  # a newer format
        ("meta", "state", "failed"),
    ],
)
def test_one_that_may_not_hold_is_passed_over(long, database, key, field, value):
    before = database.hget(key := long.key.replace("summary", key), field)
    database.hset(key, field, value)
    try:
        assert stored(long.url, long.last) is None
    finally:
        database.hset(key, field, before)
    assert stored(long.url, long.last)


@pytest.mark.parametrize(
    ("state", "later", "cost", "behind"),
    [
        ("finished", [Halted(state="finished"), scored("val:0")], 0.5, False),
        ("finished", [scored("test:0")], 0.5, True),
        ("finished", [Warned(text="Late.")], 0.5, True),
        ("finished", [], 1.5, True),  # a warning must say that it passed its limit
        ("cancelled", [], 0.5, False),
        ("cancelled", [scored("val:0")], 0.5, True),
        ("running", [], 0.5, True),
    ],
)
def test_it_is_behind_where_what_came_later_can_change_it(long, state, later, cost, behind):
    status = long.cancelled.summary.status
    status = status.model_copy(update={"status": state, "limits": Limits(max_cost=1)})
    assert is_behind(status, later, UsageCounters(eval_cost=cost)) == behind


def test_a_run_that_has_stopped_since_shows_its_present_state_and_is_behind(long, database):
    database.hset(meta := long.key.replace("summary", "meta"), "state", "paused")
    try:
        paused = stored(long.url, long.last)
        killed = stored(long.url, long.last, is_abandoned=True)
    finally:
        database.hset(meta, "state", "finished")
    assert (paused.summary.status.status, paused.is_behind) == ("paused", True)
    assert (killed.summary.result.status, killed.is_behind) == ("interrupted", True)


@pytest.mark.parametrize("change", ["resume", "delete"])
def test_it_goes_with_a_change_of_its_run(long, run, serve, database, change):
    short, summary = run(provider := serve(), **ONCE).run, stored(long.url, long.last)
    position, key = run.view.position, f"evofleet:{{{short}}}:summary"

    def write():
        read(run.url, lambda store: summaries.write(RunStore(store, short), position, *summary[:2]))

    assert not database.exists(key)
    write()
    assert database.exists(key)
    if change == "resume":
        run(provider, name=short, max_rounds=2, parents=1)
    else:
        evofleet.Run(short, redis=run.url).delete()
        write()  # as a slow scheduler would
    assert not database.keys(f"evofleet:{{{short}}}:*summary")
