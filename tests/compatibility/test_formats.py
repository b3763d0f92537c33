"""A run that was stored in a released format still opens whole, and goes on.

In `formats/`, N.msgpack holds every key of one run and the result that it gave, and N.evofleet is
its export. Those of format 1 are older than 0.1.0, and lack some of its fields; `1.finished.*` are
their like from 0.1.0 itself. Never edit one: add files for a new format.
"""

import asyncio
import gzip
from dataclasses import replace

import msgpack
import pytest

import evofleet
from evofleet.client.runs.reader import read_run
from tests.compatibility.stored import FORMATS, covers, load, restore
from tests.support import TINY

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


@pytest.mark.parametrize("file", ["1.msgpack", "1.finished.msgpack.gz"])
def test_a_stored_run_gives_the_same_result_and_resumes(run, serve, database, file):
    stored = load(file)
    for key in database.scan_iter("evofleet:{stored}:*"):  # the runs share a name
        database.delete(key)
    restore(database, stored["keys"])
    before = asyncio.run(read_run(run.url, "stored")).result()
    assert covers(before.model_dump(mode="json"), stored["result"])
    provider = serve(WORLD)
    after = run(provider, **OPTIONS, test=provider.world.test, max_evals=260)
    assert after.spend.evals == before.spend.evals + provider.stats.task > before.spend.evals
    assert after.spend.evals <= 260
    assert after.best.val.score >= before.best.val.score


@pytest.mark.parametrize("version", [1])
def test_an_exported_run_gives_the_same_result(redis_url, version):
    stored = msgpack.unpackb((FORMATS / f"{version}.msgpack").read_bytes())["result"]
    handle = evofleet.Run.from_file(FORMATS / f"{version}.evofleet", name="moved", redis=redis_url)
    assert covers(handle.result().model_dump(mode="json"), stored | {"run": "moved"})


def test_an_exported_run_resumes(run, serve):
    exported = FORMATS / "1.finished.evofleet"
    before = evofleet.Run.from_file(exported, name="reopened", redis=run.url).result()
    provider = serve(WORLD)
    after = run(provider, **OPTIONS | {"name": "reopened"}, test=provider.world.test, max_evals=260)
    assert before.spend.evals < before.spend.evals + provider.stats.task == after.spend.evals <= 260
    assert after.best.val.score >= before.best.val.score


def test_an_export_that_uses_nothing_new_is_one_that_the_release_reads(redis_url, tmp_path):
    handle = evofleet.Run.from_file(FORMATS / "1.evofleet", name="returned", redis=redis_url)
    handle.export(tmp_path / "run")
    with gzip.open(tmp_path / "run") as file:
        assert next(msgpack.Unpacker(file)) == ["evofleet run", 1, "returned"]
