"""Helpers that tests share."""

import asyncio
import sys
import time
from dataclasses import replace
from pathlib import Path

import redis

from evofleet.infra.store.codec import unpack_fact
from evofleet.infra.store.connection import Address, RunStore, Store
from evofleet.infra.store.view import RunView
from evofleet.testing import Response, Setting

ROOT = Path(__file__).parent.parent
EVOFLEET = str(Path(sys.executable).with_name("evofleet"))
API_KEY = "sk-test-3f9a1c7e5b"

# Small and certain: a right rule always gives the right answer, and no rule never does.
TINY = Setting(
    topics=4,
    train=12,
    val=12,
    test=10,
    task_seconds=0,
    reflection_seconds=0,
    guess=0.0,
    follow=1.0,
    jitter=0,
    harm=0,
    slip=0,
)
NOISE = replace(TINY, guess=0.5, follow=0.5, jitter=1.0)
ONCE = {"max_rounds": 1, "parents": 1}  # one proposal


def knows(provider):
    world = provider.world
    return {row["input"]: row["answer"] for row in world.train + world.val + world.test}


def recording(provider):
    """The list that its requests will be added to."""
    requests = []
    provider.script = requests.append
    return requests


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def reflecting(reply):
    """A script in which the reflection model always says this."""
    response = reply if isinstance(reply, Response) else Response(reply)
    return lambda request: response if request.is_reflection else None


def log_of(url, name):
    with redis.Redis.from_url(url) as client:
        return [
            unpack_fact(entry[b"fact"]) for _, entry in client.xrange(f"evofleet:{{{name}}}:log")
        ]


def view_of(url, name):
    async def read():
        async with Store.open(Address(url)) as store:
            view = RunView(RunStore(store, name))
            await view.refresh()
            return view

    return asyncio.run(read())
