"""A file that would harm Redis, its reader or a later command is refused, and leaves nothing."""

import gzip
from functools import partial

import msgpack
import pytest

import evofleet
from evofleet.client import export_file
from evofleet.client.export_file import ExportFile
from evofleet.infra.store.export import pages, restore
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.state.log_entries import DeadLettered, Halted
from tests.exports import HOSTILE, changed, with_pairs, without
from tests.store.benches import on_redis

REFUSED = HOSTILE | {
    **{
        f"no {part}": (partial(without, part), f"{part} lacks")
        for part in ("rows", "entries", "scores", "standing", "meta")
    },
    "no log": (partial(without, "log"), "does not start with its whole log"),
    "too few rows": (partial(changed, lambda name, pairs: pairs[name == "rows" :]), "rows lacks"),
    "a count in words": (partial(with_pairs, "meta", [b"evals", b"many"]), "'evals'"),
    "an unknown job": (partial(with_pairs, "leases", [b"99", 0.0]), "a job that its log has not"),
    "endless notes": (partial(with_pairs, "said", *[b"a"] * 1000), "more than its log accounts"),
    "a log at the end of time": (
        partial(with_pairs, "log", [b"%d-0" % (2**64 - 1), b""]),
        "out of order",
    ),
}


@pytest.mark.parametrize(("make", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_file_is_refused_for_its_own_reason(redis_url, database, tmp_path, make, reason):
    (tmp_path / "bad").write_bytes(make())
    with pytest.raises(evofleet.BadInput, match=reason):
        evofleet.Run.from_file(tmp_path / "bad", name="hostile", redis=redis_url)
    assert not database.keys("*hostile*")


@pytest.mark.parametrize(
    ("limit", "reason"),
    [("_BYTES", "far more"), ("_LARGEST_RUN", "GB"), ("_LARGEST_RECORD", "a record unpacks")],
)
def test_the_unpacked_size_is_limited(tmp_path, monkeypatch, limit, reason):
    monkeypatch.setattr(export_file, limit, 2**20)
    values = (["evofleet run", 1, "run"], ["traces", [[b"a", bytes(2**22)]]], None)
    (tmp_path / "big").write_bytes(gzip.compress(b"".join(map(msgpack.packb, values))))
    with (tmp_path / "big").open("rb") as file:
        exported = ExportFile(file)
        exported.header()
        with pytest.raises(export_file.TooLarge, match=reason):
            list(next(exported.pages())[1])


def test_pairs_that_a_scan_gave_twice_are_no_damage(redis_url, tmp_path):
    (tmp_path / "run").write_bytes(changed(lambda name, pairs: pairs * (1 + (name != "log"))))
    handle = evofleet.Run.from_file(tmp_path / "run", name="twice", redis=redis_url)
    assert handle.result().spend.evals == 165
    handle.delete()


@on_redis
async def test_a_paused_run_with_open_and_dead_lettered_jobs_is_imported(bench):
    await bench.record(1)
    await bench.second_job()
    await bench.owner.dead_letter(DeadLettered(job=2, step="evaluate_shard", error="It died"))
    await bench.run.halt(Halted(state="paused"))
    given = [page async for page in pages(bench.run, 1)]
    bench.run = RunStore(bench.run.store, "copy")
    assert await restore(bench.run, given)
    jobs = (await bench.view()).state.jobs
    assert ([*jobs.open], [*jobs.dead]) == ([1], [2])
