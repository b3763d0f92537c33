import asyncio
import reprlib
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from evofleet import BadInput
from evofleet.infra.redaction import redact
from evofleet.pipelines.text import clip
from evofleet.workers.evaluation.subprocess import pool
from evofleet.workers.evaluation.subprocess.runner import SubprocessRunner
from evofleet.workers.process.stuck_threads import needs_replacing
from evofleet.workers.tasks.preflight import _check_subprocesses
from evofleet.workers.user_code import call, user_loop
from evofleet.workers.user_code.deadline import Deadline
from evofleet.workers.user_code.stdout_capture import CapturedOutput


def test_a_task_that_a_call_leaves_behind_cannot_block_later_calls():
    blocking, left = threading.Event(), []

    async def block():
        await asyncio.sleep(0.01)
        blocking.set()
        while True:
            time.sleep(0.01)  # noqa: ASYNC251

    async def leaves_a_task():
        left.append(asyncio.create_task(block()))

    async def later():
        return 7

    asyncio.run(call.call_user(leaves_a_task, seconds=30))
    assert blocking.wait(30)
    assert asyncio.run(asyncio.wait_for(call.call_user(later, seconds=30), 30)) == 7


def test_an_import_has_a_deadline(monkeypatch):
    def endless():
        while True:
            time.sleep(0.01)

    monkeypatch.setattr(call, "_LOAD_SECONDS", 0.05)
    with pytest.raises(BadInput, match=r"cannot load slow:score: it takes more than 0\.05 s"):
        asyncio.run(call.load_user("slow:score", endless))


@pytest.mark.parametrize(
    ("ages", "replaced"), [([], False), ([599] * 15, False), ([9] * 16, True), ([600], True)]
)
def test_many_stuck_threads_or_a_long_stuck_one_replace_a_process(ages, replaced):
    assert needs_replacing(ages) == replaced


@pytest.mark.parametrize("shorten", [reprlib.repr, lambda text: clip(text, 30)])
def test_the_ends_of_a_shortened_key_are_blanked(monkeypatch, shorten):
    monkeypatch.setenv("ACME_KEY", key := "sk-0123456789abcdefghijklmnopqrstuvwxyz")
    blanked = redact(f"it returned {shorten(key)}")
    assert blanked.count("[ACME_KEY]") == 2
    assert not any(key[at : at + 4] in blanked for at in range(len(key) - 3))


def test_where_memory_cannot_be_limited_a_call_runs_and_the_run_is_warned(monkeypatch):
    monkeypatch.setattr(pool, "LIMITS_MEMORY", False)
    runner = SubprocessRunner(Deadline(30), 1, CapturedOutput())  # Python needs more than 1 MB
    assert asyncio.run(runner.command([sys.executable, "-S", "-c", "print(1)"], {})) == 1
    warnings = []

    async def warn(topic, text):
        warnings.append(text)

    spec = SimpleNamespace(
        scoring=SimpleNamespace(command=()), evaluating=SimpleNamespace(memory_mb=1)
    )
    asyncio.run(_check_subprocesses(SimpleNamespace(lease=SimpleNamespace(spec=spec, warn=warn))))
    assert [text.partition(":")[0] for text in warnings] == ["memory_mb is not enforced"]


def test_a_run_whose_coroutine_blocks_keeps_its_loop_and_other_runs_go_on(monkeypatch):
    monkeypatch.setattr(user_loop, "_PATIENCE", 0.1)
    blocking, freed = threading.Event(), threading.Event()

    async def blocks():
        blocking.set()
        freed.wait(30)
        return await loop_of()

    async def loop_of():
        return asyncio.get_running_loop()

    async def called_by(run, function, package="shared"):
        user_loop.caller.set(user_loop.Caller(run, package))
        return await call.call_user(function, seconds=30)

    async def both():
        strangers = await called_by("stranger", loop_of, "own")
        slow = asyncio.create_task(called_by("blocker", blocks))
        await asyncio.to_thread(blocking.wait, 30)
        others = await called_by("other", loop_of)
        assert await called_by("stranger", loop_of, "own") is strangers
        assert not slow.done()
        freed.set()
        assert await slow is await called_by("blocker", loop_of) is not others

    asyncio.run(both())
