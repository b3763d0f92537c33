"""Export, import, and a run that starts from another."""

import csv
import gzip
import json

import msgpack
import pytest

import evofleet
from evofleet.infra.store.codec import pack
from tests.integration.reporting.conftest import FORMULA, WORLD
from tests.support import ONCE
from tests.unit.builders import entry

pytestmark = pytest.mark.xdist_group("reporting")
_REDIRECTED = entry("a").model_copy(deep=True)
_REDIRECTED.candidate.params["base_url"] = 1.0


@pytest.fixture(scope="module")
def exported(finished, tmp_path_factory):
    file = tmp_path_factory.mktemp("exported") / "run.evofleet"
    finished.handle.export(file)
    return file


def test_the_best_and_the_frontier(finished, cli):
    assert cli("export", finished.name).stdout == f"{finished.result.best.text}\n"
    frontier = json.loads(cli("export", finished.name, "--what", "frontier").stdout)
    assert [each["id"] for each in frontier] == [each.id for each in finished.result.frontier]


def test_each_result_is_a_row_in_which_a_formula_is_text(finished, tmp_path):
    finished.handle.export(tmp_path / "rows.csv", "results")
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == sum(event.kind == "evaluation_end" for event in finished.heard)
    assert all(row["input"].startswith(f"'{FORMULA}") for row in rows)
    best = [float(r["score"]) for r in rows if r["is_best"] == "True" and "test" in r["row"]]
    assert sum(best) / len(best) == pytest.approx(finished.result.best.test.score)


def test_a_whole_run_opens_on_another_redis(finished, exported, services):
    there = evofleet.Run.from_file(exported, redis=services.redis())
    assert there.report() == finished.handle.report()
    assert list(there.events()) == finished.heard
    with pytest.raises(evofleet.BadInput, match="exists"):
        evofleet.Run.from_file(exported, redis=services.url)
    with pytest.raises(evofleet.BadInput, match="api_base: must be given again"):
        evofleet.verify(there.name, redis=services.url)
    there.delete()
    assert not services.database.keys(f"*{there.name}*") + services.database.keys("*import*")


def proposals(result):
    return sum(strategy.proposals for strategy in result.strategies)


def test_an_imported_run_goes_on(finished, exported, cli, run):
    assert cli("import", str(exported), "--name", "copy").stdout == "copy\n"
    copy, calls = evofleet.Run("copy", redis=run.url), finished.provider.stats.task
    copy.resume(max_rounds=8)
    spent = copy.result().spend.evals - finished.result.spend.evals
    assert spent == finished.provider.stats.task - calls
    assert proposals(copy.result()) > proposals(finished.result)
    assert copy.result().best.val.score >= finished.result.best.val.score


def with_page(page):
    def damage(packed):
        unpacker = msgpack.Unpacker()
        unpacker.feed(gzip.decompress(packed))
        *values, end = unpacker
        return gzip.compress(b"".join(map(msgpack.packb, (*values, page, end))))

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda packed: packed[: len(packed) // 2],
        lambda packed: gzip.compress(gzip.decompress(packed)[:-1]),
        lambda _: b"",
        lambda _: gzip.compress(b"input,answer\n"),
        with_page(["../cache", [["a", "b"]]]),
        with_page(["rows", [["val:0", b"x"]]]),
        with_page(["log", [["1-1", b"x"]]]),
        with_page(["entries", [["a", pack(_REDIRECTED)]]]),
        with_page(["leases", [["a", "b"]]]),
    ],
)
def test_a_damaged_file_is_refused_and_leaves_nothing(exported, run, database, tmp_path, damage):
    (tmp_path / "bad").write_bytes(damage(exported.read_bytes()))
    with pytest.raises(evofleet.BadInput, match="or is damaged"):
        evofleet.Run.from_file(tmp_path / "bad", name="damaged", redis=run.url)
    assert not database.keys("*damaged*")


def test_a_failed_export_leaves_the_old_file(run, tmp_path):
    (tmp_path / "best.txt").write_text("old")
    with pytest.raises(evofleet.BadInput, match="nowhere"):
        evofleet.Run("nowhere", redis=run.url).export(tmp_path / "best.txt", "best")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_run_starts_from_anothers_frontier(finished, run, serve):
    result = run(serve(WORLD), prompt=None, from_run=finished.name, **ONCE)
    seeds = {seed.id for seed in run.state.population.seeds}
    assert finished.result.best.id in seeds
    assert result.seed.id in seeds <= {each.id for each in finished.result.frontier}
