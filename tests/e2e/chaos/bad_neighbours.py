"""What one user can do to a shared fleet. Each checks what that user should then see."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis

import evofleet
from evofleet.client.data.files import LARGEST_FILE, MOST_ROWS
from evofleet.testing import Provider, Response, World
from tests.exports import HOSTILE
from tests.support import ONCE, TINY, Runner, log_of, wait_for

EVALUATORS = "tests.e2e.chaos.evaluators"
_SENTENCE = "The parcel left our warehouse on Monday and should reach you by the end of the week."
_BUSY_SECONDS = 8  # longer than an ownership, and as long as a lease


def runaway_pattern(url):
    schema = {"type": "string", "pattern": r"^(\w+\s?)+$"}
    with Provider(World(TINY), script=lambda _: Response(f'"{_SENTENCE}"')) as provider:
        _await_failed_row(url, Runner(url).submit(provider, json_schema=schema, **ONCE))


def blocked_coroutine(url):
    rows = [{"n": n, "blocks": n == 3} for n in range(8)]
    options = {"evaluator": f"{EVALUATORS}:blocks_on_one_row", "train": rows, "val": rows}
    with Provider(World(TINY)) as provider:
        _await_failed_row(url, Runner(url).submit(provider, **options, **ONCE))


def largest_submit(url):
    """Three sets, each at the limit of rows and close to that of bytes."""
    filler = "x" * (LARGEST_FILE // MOST_ROWS - 60)
    sets = {
        split: ({"input": f"{split} {n} {filler}", "answer": str(n % 9)} for n in range(MOST_ROWS))
        for split in ("train", "val", "test")
    }
    with Provider(World(TINY)) as provider:
        handle = Runner(url).submit(provider, **sets, **ONCE)
        wait_for(lambda: provider.stats.task > 200)
        handle.cancel()
        handle.delete()


def hostile_import(url):
    with tempfile.TemporaryDirectory() as folder:
        for make, reason in HOSTILE.values():
            (file := Path(folder, "run.evofleet")).write_bytes(make())
            started = time.monotonic()
            with pytest.raises(evofleet.BadInput, match=reason):
                evofleet.Run.from_file(file, name="hostile", redis=url)
            assert time.monotonic() - started < 5, reason
    with redis.Redis.from_url(url) as database:
        assert not database.keys("*hostile*")


def long_script(url):
    """Another program's, on the same Redis, which answers BUSY after five seconds."""
    with redis.Redis.from_url(url, socket_timeout=30) as database, ThreadPoolExecutor() as pool:
        pool.submit(database.eval, "while true do end", 0)
        time.sleep(_BUSY_SECONDS)
        database.script_kill()


def _await_failed_row(url, handle):
    def has_failed_row():
        log = log_of(url, handle.name)
        return any(entry.kind == "scored" and entry.outcome.fault == "scorer" for entry in log)

    wait_for(has_failed_row, seconds=120, every=0.5)
    if handle.status().status == "running":
        handle.cancel()
