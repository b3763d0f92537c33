"""Helpers that tests share."""

import asyncio
import sys
import time
from dataclasses import replace
from pathlib import Path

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


def view_of(url, name):
    async def read():
        async with Store.open(Address(url)) as store:
            view = RunView(RunStore(store, name))
            await view.refresh()
            return view

    return asyncio.run(read())
