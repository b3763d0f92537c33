import signal
import sys
import time

import psutil

from evofleet.infra.durations import SCALE_FOR_TESTS
from tests.e2e.chaos.freeze import frozen
from tests.support import wait_for

STUCK_AFTER = 4
PROGRAM = """
from evofleet.workers.process.supervisor import supervise
from tests.e2e.embedded.idle_service import main
supervise(main, 1)
"""


def test_a_process_is_stuck_only_by_the_time_that_its_supervisor_was_awake(services):
    services.env[SCALE_FOR_TESTS] = str(STUCK_AFTER / 60)
    supervisor = services.start(sys.executable, "-c", PROGRAM)
    said = supervisor.log.read_text
    wait_for(lambda: said().endswith("\n"))
    first = psutil.Process(int(said()))
    with frozen(first.parent()):
        time.sleep(1.25 * STUCK_AFTER)
    first.send_signal(signal.SIGUSR1)
    wait_for(lambda: "awake" in said())
    assert "stuck" not in said()
    first.send_signal(signal.SIGHUP)
    wait_for(lambda: "in hold_the_interpreter" in said() and not first.is_running())
    assert f"process {first.pid} is stuck" in said()
    wait_for(psutil.Process(supervisor.pid).children)


def test_a_stopped_process_is_killed_and_its_sibling_is_left_alone(services):
    services.env[SCALE_FOR_TESTS] = str(STUCK_AFTER / 60)
    supervisor = services.start(sys.executable, "-c", PROGRAM.replace("main, 1", "main, 2"))
    children = psutil.Process(supervisor.pid).children
    wait_for(lambda: supervisor.log.read_text().count("\n") == 2)
    stopped, sibling = children()
    stopped.suspend()
    wait_for(lambda: not stopped.is_running())
    wait_for(lambda: len(children()) == 2)
    assert sibling in children()
