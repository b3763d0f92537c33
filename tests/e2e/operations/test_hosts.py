"""evofleet inside other people's Celery apps."""

import copy
import gc
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import httpx
import pytest
from celery import Celery, chord

import evofleet
from evofleet.testing import Response
from tests.services import free_port, listens
from tests.support import ONCE, ROOT, TINY, Runner, wait_for

RABBITMQ = "/usr/lib/rabbitmq/bin:/opt/homebrew/sbin:/usr/local/sbin"


def start_rabbitmq(services):
    """With a port mapper of its own, on loopback, which else would stay behind as a daemon."""
    server = shutil.which("rabbitmq-server", path=RABBITMQ)
    assert server, "the tests need rabbitmq-server; `make test` installs it"
    port, mapper, home = free_port(), free_port(), services.folder
    (home / "rabbitmq.conf").write_text(f"listeners.tcp.1 = 127.0.0.1:{port}\n")
    services.start("epmd", "-address", "127.0.0.1", "-port", mapper)
    wait_for(lambda: listens(mapper))
    settings = {
        "NODENAME": "test@localhost",
        "DIST_PORT": free_port(),
        "CONFIG_FILE": home / "rabbitmq.conf",
        "MNESIA_BASE": home / "mnesia",
        "LOG_BASE": home / "log",
        "ENABLED_PLUGINS_FILE": home / "plugins",
        "SERVER_ADDITIONAL_ERL_ARGS": "+S 1 +sbwt none -kernel inet_dist_use_interface {127,0,0,1}",
    }
    env = {f"RABBITMQ_{name}": str(value) for name, value in settings.items()}
    services.start(server, cwd=home, HOME=str(home), ERL_EPMD_PORT=str(mapper), **env)
    return port


def copy_example(services, name):
    return shutil.copytree(ROOT / "examples" / name, services.folder / name)


def web(port):
    wait_for(lambda: listens(port))
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60)


def test_django_on_rabbitmq_with_one_prefork_child(services, default_provider):
    """The child runs every step too, so it cannot have waited for the run."""
    broker, port, backend = (
        start_rabbitmq(services),
        free_port(),
        copy_example(services, "django_host"),
    )
    services.redis()
    services.env |= {"BROKER_URL": f"amqp://127.0.0.1:{broker}", "DJANGO_SECRET_KEY": "x" * 50}
    assert services.start("python", "manage.py", "migrate", "--run-syncdb", cwd=backend).wait() == 0
    services.start("python", "manage.py", "runserver", "--noreload", port, cwd=backend)
    services.start(
        "celery", "-A", "helpdesk", "worker", "-Q", "celery,evofleet", "-c1", cwd=backend
    )
    wait_for(lambda: listens(broker))
    services.start("evofleet", "scheduler", "--app", "helpdesk", cwd=backend)
    with web(port) as client:
        world = default_provider.world
        client.post("/tickets", json=world.train + world.val).raise_for_status()
        (prompt,) = wait_for(lambda: client.get("/prompts").json()["prompts"], every=0.3)
    assert prompt["text"] == evofleet.Run(prompt["run"], redis=services.url).result().best.text
    fleet = services.overview()
    assert [(queue.depth is None, queue.workers) for queue in fleet.queues] == [(False, 1)] * 3
    assert services.database.keys("*broker*") == []
    assert "Traceback" not in services.logs()


def test_fastapi_on_redis_with_threads(services, default_provider):
    port, backend = free_port(), copy_example(services, "fastapi_host")
    broker = free_port()
    services.redis("--port", broker, "--bind", "127.0.0.1")
    services.env["BROKER_URL"] = f"redis://127.0.0.1:{broker}/0"  # even in the same database
    worker = ("celery", "-A", "workers", "worker", "-Q", "celery,evofleet", "-P", "threads", "-c32")
    services.start(*worker, cwd=backend)
    services.start("evofleet", "scheduler", "--app", "workers", cwd=backend)
    services.start("uvicorn", "main:app", "--port", port, cwd=backend)
    with web(port) as client:
        order = {"prompt": "Route it.", "train": default_provider.world.train}
        task = client.post("/runs/tickets", json=order).json()["task"]
        outcome = wait_for(lambda: client.get(f"/tasks/{task}").json()["result"], every=0.3)
        assert client.get("/runs/tickets").json()["status"] == "finished"
        assert client.get("/runs/other").status_code == 404
    assert outcome["prompt"] == evofleet.Run("tickets", redis=services.url).result().best.text
    assert len(services.database.keys("celery-task-meta-*")) == 2  # and none for a step
    wait_for(lambda: not services.database.keys("evofleet:*waiters*"))
    assert "Traceback" not in services.logs()


def test_a_strict_host_on_gevent_with_beat_a_chord_and_a_burst(services, serve, monkeypatch):
    provider, module, broker = (
        serve(replace(TINY, val=150)),
        "tests.e2e.operations.strict_host",
        free_port(),
    )
    services.redis("--port", broker, "--bind", "127.0.0.1")
    services.env |= {"BROKER_URL": f"redis://127.0.0.1:{broker}/1", "OPENAI_BASE_URL": provider.url}
    services.start("celery", "-A", module, "worker", "-Q", "host,evofleet", "-P", "gevent", "-c200")
    services.start("evofleet", "scheduler", "--app", module)
    for name in ("BROKER_URL", "EVOFLEET_REDIS_URL"):
        monkeypatch.setenv(name, services.env[name])
    host, runner = vars(import_module(module)), Runner(services.url)

    def start(name, **options):
        options = runner.options(provider, name=name, **{"val": None} | ONCE | options)
        return host["optimize"].s(**{k: v for k, v in options.items() if k != "redis"})

    burst = start(
        "burst", val=provider.world.val, concurrency=200, metric="tests.scorers:has_answer"
    )
    both = chord([burst, start("small")], host["names_of"].s(), app=host["app"]).delay()
    assert both.get(timeout=70) == ["burst", "small"]
    assert (start("small") | host["name_of"].s()).delay().get(timeout=60) == "small"
    with pytest.raises(evofleet.BadInput, match="may not load os:system"):
        start("bad", metric="os:system").delay().get(timeout=60)

    provider.script = lambda _: Response("no", status=401)
    doomed = (start("doomed", prompt="Other.") | host["name_of"].s()).delay()
    with pytest.raises(evofleet.RunFailed, match="API key"):
        doomed.get(timeout=60)

    del both, doomed
    gc.collect()  # a result unsubscribes as it goes, which needs its Redis

    provider.script = None
    serve().world.write(services.folder)
    beat = ("celery", "-A", module, "beat", "-s", services.folder / "schedule")
    services.start(*beat, BEAT_DATA=str(services.folder))
    wait_for(lambda: services.database.exists("evofleet:{nightly}:meta"))
    assert evofleet.Run("nightly").result().status == "finished"


def test_installing_changes_no_setting_and_imports_no_litellm():
    app = Celery("host", broker="amqp://127.0.0.1:1", set_as_current=False)
    before = copy.deepcopy(dict(app.conf))
    task = evofleet.install(app, redis="unix:///nowhere")
    assert evofleet.install(app) is task
    assert {"evofleet.optimize", "evofleet.mutate", "evofleet.promote"} <= set(app.tasks)
    assert dict(app.conf) == before
    code = "import sys, celery, evofleet; evofleet.install(celery.Celery(), redis='unix:///x'); "
    subprocess.run([sys.executable, "-c", code + "assert 'litellm' not in sys.modules"], check=True)


def test_a_worker_that_celery_starts_finds_modules_in_its_folder(tmp_path):
    (tmp_path / "own_metrics.py").touch()
    code = "from celery.app.utils import find_app; find_app('evofleet'); import own_metrics"
    env = os.environ | {"EVOFLEET_REDIS_URL": "unix:///nowhere"}
    subprocess.run([sys.executable, "-P", "-c", code], cwd=tmp_path, env=env, check=True)
