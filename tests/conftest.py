"""A real Redis, a real Celery worker and the real scheduler, shared by the tests of a process."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
import redis
from hypothesis import HealthCheck, settings

import evofleet
from evofleet.infra.embedded.programs import redis_server
from evofleet.testing import SEED_PROMPT, Provider, Response, World
from tests.support import API_KEY, EVOFLEET, ROOT, TINY, view_of, wait_for

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@contextmanager
def process(*command, **options):
    child = subprocess.Popen(command, **options)
    try:
        yield child
    finally:
        child.kill()
        child.wait()


@pytest.fixture(scope="session", autouse=True)
def default_provider(tmp_path_factory):
    """Whatever a test forgets to point elsewhere goes to loopback, and to a home of its own."""
    world = World(TINY)

    def any_large_model_reflects(request):
        if request.body["model"] == "gpt-5":
            text = "\n".join(request.texts)
            return Response(world.judge(text) if "<reply>" in text else world.reflect(text)[0])
        return None

    provider = Provider(world, script=any_large_model_reflects)
    with provider, pytest.MonkeyPatch.context() as patch:
        for name in [n for n in os.environ if n.startswith(("EVOFLEET_", "OPENAI_"))]:
            patch.delenv(name)
        patch.setenv("OPENAI_BASE_URL", provider.url)
        patch.setenv("OPENAI_API_KEY", API_KEY)
        patch.setenv("EVOFLEET_HOME", str(tmp_path_factory.mktemp("home")))
        yield provider


@pytest.fixture(scope="session")
def redis_url():
    folder = Path(tempfile.mkdtemp(dir="/tmp"))  # a socket's path must be short
    command = [redis_server(), "--port", "0", "--unixsocket", folder / "sock", "--save", ""]
    with process(*command, cwd=folder, stdout=subprocess.DEVNULL):
        wait_for((folder / "sock").exists)
        yield f"unix://{folder}/sock"
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def database(redis_url):
    with redis.Redis.from_url(redis_url) as client:
        yield client


@pytest.fixture(scope="session")
def fleet(redis_url, default_provider, tmp_path_factory):
    """The fleet's log."""
    log = tmp_path_factory.mktemp("fleet") / "log"
    allowed = ["--allow-module", "tests.scorers", "--allow-endpoint", "127.0.0.1"]
    with log.open("w") as file:
        options = {"cwd": ROOT, "stdout": file, "stderr": file}
        with (
            process(EVOFLEET, "worker", "--redis", redis_url, *allowed, **options),
            process(EVOFLEET, "scheduler", "--redis", redis_url, **options),
        ):
            wait_for(lambda: "worker is starting" in log.read_text())
            yield log


@pytest.fixture
def serve():
    with ExitStack() as providers:

        def start(setting=TINY, **options):
            return providers.enter_context(Provider(World(setting), **options))

        yield start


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
            "task_model": None if "evaluator" in options else "openai/task",
            "reflection_model": "openai/reflection",
            "api_base": provider.url,
            "strategies": ["reflection"],
            "concurrency": 8,
            "name": self.last,
            "redis": self.url,
        } | options

    def __call__(self, provider, **options):
        return evofleet.optimize(**self.options(provider, **options))

    @property
    def view(self):
        return view_of(self.url, self.last)

    @property
    def ledger(self):
        return self.view.ledger


@pytest.fixture
def run(fleet, redis_url, database):
    # Two tests' providers may get the same port, and so the same cache keys.
    for key in database.scan_iter("evofleet:cache:*", count=10_000):
        database.delete(key)
    logged = fleet.stat().st_size
    yield Runner(redis_url)
    assert "Traceback" not in fleet.read_text()[logged:]
    assert not database.smembers("evofleet:active")
