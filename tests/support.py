"""Helpers that tests share."""

import asyncio
import sys
import time
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import redis

import evofleet
from evofleet.infra.redis_url import Address
from evofleet.infra.store import reads
from evofleet.infra.store.codec import unpack_entry
from evofleet.infra.store.connection import Store
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.config.option_groups import EVALUATORS
from evofleet.pipelines.data.examples import first_rows
from evofleet.testing import SEED_PROMPT, Response, Setting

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
HARD = replace(TINY, topics=24, train=24, val=24, slots=64, lessons=1)
ONCE = {"max_rounds": 1, "parents": 1}  # one proposal
IN_TURN = {"parents": 1, "preset": "thrifty"}  # one open proposal at a time


def knows(provider):
    world = provider.world
    return {row["input"]: row["answer"] for row in world.train + world.val + world.test}


def recording(provider):
    """The list that its requests will be added to."""
    requests = []
    provider.script = requests.append
    return requests


def wait_for(condition, seconds=90, every=0.02):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(every)
    return value


def reflecting(reply):
    """A script in which the reflection model always says this."""
    response = reply if isinstance(reply, Response) else Response(reply)
    return lambda request: response if request.is_reflection else None


def log_of(url, name):
    with redis.Redis.from_url(url) as client:
        return [
            unpack_entry(entry[b"fact"]) for _, entry in client.xrange(f"evofleet:{{{name}}}:log")
        ]


def view_of(url, name):
    async def read():
        async with Store.open(Address(url)) as store:
            view = RunView(RunStore(store, name))
            await view.refresh()
            return view

    return asyncio.run(read())


class Runner:
    """Runs on the fleet, with the provider's world as the data unless told otherwise."""

    def __init__(self, url):
        self.url, self.last = url, None

    def options(self, provider, **options):
        self.last = options.pop("name", None) or uuid4().hex
        world = provider.world
        return {
            "prompt": SEED_PROMPT,
            "train": world.train,
            "val": world.val,
            "task_model": None if options.keys() & set(EVALUATORS) else "openai/task",
            "reflection_model": "openai/reflection",
            "api_base": provider.url,
            "strategies": ["reflection"],
            "concurrency": 8,
            "name": self.last,
            "redis": self.url,
        } | options

    def __call__(self, provider, **options):
        return evofleet.optimize(**self.options(provider, **options))

    def submit(self, provider, **options):
        return evofleet.submit(**self.options(provider, **options))

    def traces(self, candidate, split, size):
        async def read():
            async with Store.open(Address(self.url)) as store:
                return await reads.traces(RunStore(store, self.last), candidate, rows)

        rows = first_rows(split, size)
        return list(asyncio.run(read()).values())

    @property
    def view(self):
        return view_of(self.url, self.last)

    @property
    def state(self):
        return self.view.state
