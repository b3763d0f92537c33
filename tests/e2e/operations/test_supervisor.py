import signal
import sys
import time

import psutil

from evofleet.infra.durations import SCALE_FOR_TESTS
from tests.e2e.chaos.freeze import frozen
from tests.support import wait_for

STUCK_AFTER = 2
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
        time.sleep(1.5 * STUCK_AFTER)
    first.send_signal(signal.SIGUSR1)
    wait_for(lambda: "awake" in said())
    assert "stuck" not in said()
    first.send_signal(signal.SIGHUP)
    wait_for(lambda: "in hold_the_interpreter" in said() and not first.is_running())
    assert f"process {first.pid} is stuck" in said()
    wait_for(psutil.Process(supervisor.pid).children)
