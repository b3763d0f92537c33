"""While a long script runs, Redis answers BUSY to all else. Every client waits for its end."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import redis

from evofleet.infra.broker import OwnApp, may_broadcast
from evofleet.infra.redis_url import Address
from evofleet.infra.store import connection
from evofleet.infra.store.connection import Store, is_busy, ping
from evofleet.pipelines.chain import job_chain
from evofleet.pipelines.errors import StackError
from tests.support import wait_for


@pytest.fixture
def address(services):
    """A database other than 0, which a new connection must select while Redis is busy."""
    return Address(services.redis("--lua-time-limit", 1) + "?db=3")


@contextmanager
def busy(database):
    def is_refused():
        try:
            return not database.ping()
        except redis.ResponseError as error:
            return is_busy(error)

    with ThreadPoolExecutor() as pool:
        pool.submit(database.eval, "while true do end", 0)
        wait_for(is_refused)
        try:
            yield
        finally:
            database.script_kill()


def test_commands_pipelines_and_scripts_wait(services, address, monkeypatch):
    waiting = set()
    monkeypatch.setattr(connection, "_warn", lambda _: waiting.add(asyncio.current_task()))

    async def main():
        async with Store.open(address) as store:
            await store.call("due", 1)  # so that one connection is open already
            with busy(services.database):
                answers = asyncio.gather(
                    store.together(lambda queue: queue.incr("a").incr("a"), raises=False),
                    store.together(lambda queue: queue.incr("b")),
                    store.redis.incr("c"),
                    store.call("due", 1),
                    store.call("due", 1),  # the two share a pipeline
                    ping(address),
                    may_broadcast(address),
                )
                await asyncio.to_thread(wait_for, lambda: len(waiting) == 6 or answers.done())
            return await answers

    assert asyncio.run(main()) == [[1, 2], [1], 1, [], [], None, True]
    assert services.database.keys() == []


def test_a_command_gives_up_on_a_script_that_never_ends(services, address, monkeypatch):
    monkeypatch.setattr(connection, "BUSY_TRIES", 2)
    with busy(services.database), pytest.raises(StackError, match="SCRIPT KILL"):
        asyncio.run(ping(address))


def test_a_task_is_sent_once_redis_is_free(services, address, monkeypatch):
    pauses = []
    monkeypatch.setattr("evofleet.infra.broker.sleep", pauses.append)
    with OwnApp(address) as app, ThreadPoolExecutor() as pool:
        with busy(services.database):
            sent = pool.submit(job_chain(app, "run", 1, "mutate").apply_async)
            wait_for(lambda: pauses or sent.done())
        sent.result()
    with redis.Redis.from_url(address.url) as database:
        assert database.llen("evofleet:broker:evofleet.mutate") == 1
