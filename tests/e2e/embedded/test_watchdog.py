import asyncio
import pickle
import signal

import psutil
import pytest

from evofleet import StackError
from evofleet.infra.durations import SCALE_FOR_TESTS
from evofleet.infra.embedded.stack import LocalStack
from tests.e2e.chaos.freeze import frozen
from tests.e2e.embedded import idle_service

STUCK_AFTER = 4


@pytest.fixture
def stack(tmp_path, monkeypatch, needs_services):
    monkeypatch.setenv("EVOFLEET_HOME", str(tmp_path))
    monkeypatch.setenv(SCALE_FOR_TESTS, str(STUCK_AFTER / 60))
    return LocalStack()


async def until(stack, condition):
    async with asyncio.timeout(60):
        while not condition():
            stack.check()
            await asyncio.sleep(0.02)


def test_a_service_is_stuck_only_by_the_time_that_its_watchdog_was_awake(stack):
    async def main():
        async with stack.running("run", {idle_service.__name__: pickle.dumps(())}):
            await until(stack, lambda: log.read_text().endswith("\n"))
            service = psutil.Process(int(log.read_text()))
            with frozen(service.parent()):
                await asyncio.sleep(1.25 * STUCK_AFTER)
            service.send_signal(signal.SIGUSR1)
            await until(stack, lambda: "awake" in log.read_text())
            service.send_signal(signal.SIGHUP)
            await until(stack, lambda: False)

    log = stack.home.run_log("run")
    with pytest.raises(StackError, match=r"(?s)stuck for 4 s.*awake.* in hold_the_interpreter"):
        asyncio.run(main())
