"""Runs that 0.1.0 stored show the same values as they did then, and go on to a finish.

Commit 2abf9c8 wrote these files in `formats/`, with simulated models. Never edit one.

- `1.finished.msgpack.gz` and `1.finished.evofleet` are the keys and the export of a run with the
  world and options of `test_formats.py`, which spent its budget of 170 evaluations.
- `1.killed.msgpack.gz` is a run of two islands with test rows and 260 evaluations to spend. Its
  worker and scheduler got SIGKILL at a moment with queued candidates, a job that waited, and a
  leased job with four open calls. It holds the run's keys and the sets that list the run, but no
  key that expires, no cached reply and no message. Its models are at the workers' OPENAI_BASE_URL.
- `1.views.msgpack.gz` is what `views_of` returned for each, after `put` into an empty Redis.
"""

import json
import time
from collections import Counter
from dataclasses import replace

import pytest

import evofleet
from tests.compatibility.stored import (
    FORMATS,
    command,
    covers,
    figures_in,
    load,
    restore,
    views_of,
    without_wording,
)
from tests.services import Services
from tests.support import TINY

pytestmark = pytest.mark.xdist_group("released")  # so that each run is restored once
WORLD = replace(TINY, topics=12, lessons=1, harm=0.5)
RUNS = ("stored", "exported", "killed")
BUDGET = 260
KILLED = b"evofleet:{killed}:"


def put(services, name):
    if name == "exported":
        command(services.url, "import", FORMATS / "1.finished.evofleet", "--name", name)
    elif name == "stored":
        restore(services.database, load("1.finished.msgpack.gz")["keys"])
    else:
        restore(services.database, killed_an_hour_ago())


def killed_an_hour_ago():
    """Returns the killed run's keys with its deadlines in the past, whatever today's date is."""
    keys = load("1.killed.msgpack.gz")["keys"]
    _, meta = keys[KILLED + b"meta"]
    shift = int(1000 * (time.time() - 3600)) - int(meta[b"ticked"])
    for field in (b"ticked", b"scheduled", b"worked"):
        meta[field] = int(meta[field]) + shift
    for name in (b"leases", b"open:eval", b"admitted"):
        _, times = keys[KILLED + name]
        times.update({member: int(millis) + shift for member, millis in times.items()})
    return keys


@pytest.fixture(scope="module", params=RUNS)
def views(request, tmp_path_factory, needs_services):
    """What the commands show of one run now, and what they showed in the release."""
    with Services() as services:
        services.redis()
        put(services, request.param)
        now = views_of(services.url, request.param, tmp_path_factory.mktemp("report"))
    return now, load("1.views.msgpack.gz")[request.param]


@pytest.mark.parametrize(
    "view", ["status", "result", "report", "runs", "events", "best", "frontier", "results"]
)
def test_a_command_shows_the_same_values(views, view):
    now, then = (without_wording(each[view]) for each in views)
    assert covers(now, then), json.dumps({"now": now, "then": then})


def test_the_html_report_has_the_same_figures_and_the_best_prompt(views):
    now, then = views
    assert not Counter(figures_in(then["html"])) - Counter(figures_in(now["html"]))
    assert set(then["best"].split()) <= set(now["html"].split())


def test_a_new_fleet_finishes_the_killed_run_within_its_budget(services, serve):
    provider, then = serve(WORLD), load("1.views.msgpack.gz")["killed"]["result"]
    services.env["OPENAI_BASE_URL"] = provider.url
    services.redis()
    put(services, "killed")
    services.start("evofleet", "worker")
    services.start("evofleet", "scheduler")
    result = evofleet.Run("killed", redis=services.url).result(timeout=120)
    assert result.status == "finished"
    assert result.spend.evals == then["spend"]["evals"] + provider.stats.task <= BUDGET
    assert result.best.val.score >= then["best"]["val"]["score"]
    assert result.best.test.n == result.seed.test.n == WORLD.test
    assert "Traceback" not in services.logs()


def test_delete_and_doctor_keep_their_json(services):
    services.redis()
    put(services, "stored")
    checked = json.loads(command(services.url, "doctor", "--json", status=1))
    assert checked["ok"] is False  # there is no worker
    assert {check["ok"] for check in checked["checks"]} == {True, False}
    deleted = json.loads(command(services.url, "delete", "stored", "--json"))
    assert covers(deleted, {"run": "stored", "status": "deleted"})
