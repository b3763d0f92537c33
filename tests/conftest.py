"""A real Redis, a real Celery worker and the real scheduler, shared by the tests of a process."""

import gc
import json
import os
import shlex
import sys
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from evofleet.cli.app import app
from evofleet.testing import Provider, Response, World
from tests.services import Services
from tests.support import API_KEY, ROOT, TINY, Runner, wait_for

pytest_plugins = ["tests.selection"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # at the usual 700, the simulated runs take a fifth longer


def pytest_collection_finish():
    gc.freeze()  # what the tests imported lives for good, so the collector need not walk it


@pytest.fixture(scope="session", autouse=True)
def default_provider(tmp_path_factory):
    """Whatever a test forgets to point elsewhere goes to loopback, and to a home of its own."""
    world = World(TINY)

    def any_large_model_reflects(request):
        if request.body["model"] == "gpt-6.2-sol":
            text = "\n".join(request.texts)
            if "<score>" in text and "Ticket" not in text:  # the world can grade only its own rows
                return Response("<score>7</score>")
            return Response(world.judge(text) if "<reply>" in text else world.reflect(text)[0])
        return None

    provider = Provider(world, script=any_large_model_reflects)
    with provider, pytest.MonkeyPatch.context() as patch:
        for name in [n for n in os.environ if n.startswith(("EVOFLEET_", "OPENAI_"))]:
            patch.delenv(name)
        patch.setenv("OPENAI_BASE_URL", provider.url)
        patch.setenv("OPENAI_API_KEY", API_KEY)
        patch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or DSPy would fetch prices
        patch.setenv("EVOFLEET_HOME", str(tmp_path_factory.mktemp("home")))
        yield provider


@pytest.fixture(scope="session")
def shared(default_provider, needs_services):
    with Services() as services:
        services.redis()
        yield services


@pytest.fixture(scope="session")
def redis_url(shared):
    return shared.url


@pytest.fixture(scope="session")
def database(shared):
    return shared.database


@pytest.fixture(scope="session")
def fleet(shared):
    shared.start("evofleet", "worker")
    shared.start("evofleet", "scheduler")
    shared.await_workers()
    return shared


@pytest.fixture(scope="session")
def preloaded(default_provider, needs_services):
    """A folder with a `python` (for -c and -m) and an `evofleet` that need not import evofleet."""
    with Services() as services:
        script, address = ROOT / "tests/preloaded.py", services.folder / "sock"
        server = services.start(sys.executable, "-P", script, address)
        client = shlex.join(map(str, (sys.executable, "-PS", script, address)))
        for name, kind in (("python", ""), ("evofleet", "evofleet")):
            (services.folder / name).write_text(f'#!/bin/sh\nexec {client} {kind} "$@"\n')
            (services.folder / name).chmod(0o755)
        assert wait_for(server.log.read_text).strip() == "ready"
        yield services.folder


@pytest.fixture
def services(needs_services):
    with Services() as services:
        yield services


@pytest.fixture
def serve():
    with ExitStack() as providers:

        def start(setting=TINY, **options):
            return providers.enter_context(Provider(World(setting), **options))

        yield start


@pytest.fixture
def run(fleet):
    # Two tests' providers may get the same port, and so the same cache keys and limiter.
    database = fleet.database
    for pattern in ("evofleet:cache*", "evofleet:lane*"):
        for key in database.scan_iter(pattern, count=10_000):
            database.delete(key)
    tracebacks = fleet.logs().count("Traceback")
    yield Runner(fleet.url)
    database.delete("evofleet:limits")
    assert fleet.logs().count("Traceback") == tracebacks, fleet.logs()[-5000:]
    assert not database.smembers("evofleet:active")


@pytest.fixture
def cli(run):
    def invoke(*arguments, status=0):
        ended = CliRunner().invoke(app, arguments, env={"EVOFLEET_REDIS_URL": run.url})
        assert ended.exit_code == status, ended.output
        return json.loads(ended.stdout) if "--json" in arguments else ended

    return invoke
