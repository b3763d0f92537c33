"""A run that was stored in a released format still opens whole, and goes on.

In `formats/`, N.msgpack holds every key of one run and the result that it gave, and N.evofleet is
its export. Never edit one: add files for a new format.
"""

import asyncio
from dataclasses import replace
from pathlib import Path

import msgpack
import pytest

import evofleet
from evofleet.client.reading import read_run
from tests.support import TINY

FORMATS = Path(__file__).with_name("formats")
WORLD = replace(TINY, topics=12, lessons=1, harm=0.5)
OPTIONS = {
    "name": "stored",
    "strategies": ["reflection", "judge", "examples"],
    "judge": "qa",
    "judge_model": "openai/judge",
    "temperature": 0.7,
    "islands": 2,
    "parents": 1,
    "migrate_every": 1,
    "concurrency": 4,
}


def restore(database, keys):
    for key, (kind, value) in keys.items():
        database.delete(key)
        match kind:
            case "hash":
                database.hset(key, mapping=value)
            case "zset":
                database.zadd(key, value)
            case "set":
                database.sadd(key, *value)
            case "stream":
                for position, fields in value:
                    database.xadd(key, fields, position)


def covers(new, old):
    """A later release may add fields to a result."""
    if isinstance(old, dict):
        return all(covers(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(covers, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


@pytest.mark.parametrize("version", [1])
def test_a_stored_run_gives_the_same_result_and_resumes(run, serve, database, version):
    stored = msgpack.unpackb((FORMATS / f"{version}.msgpack").read_bytes())
    restore(database, stored["keys"])
    before = asyncio.run(read_run(run.url, "stored")).result()
    assert covers(before.model_dump(mode="json"), stored["result"])
    provider = serve(WORLD)
    after = run(provider, **OPTIONS, test=provider.world.test, max_evals=260)
    assert after.spend.evals == before.spend.evals + provider.stats.task > before.spend.evals
    assert after.best.val.score >= before.best.val.score


@pytest.mark.parametrize("version", [1])
def test_an_exported_run_gives_the_same_result(redis_url, version):
    stored = msgpack.unpackb((FORMATS / f"{version}.msgpack").read_bytes())["result"]
    handle = evofleet.Run.from_file(FORMATS / f"{version}.evofleet", name="moved", redis=redis_url)
    assert covers(handle.result().model_dump(mode="json"), stored | {"run": "moved"})
