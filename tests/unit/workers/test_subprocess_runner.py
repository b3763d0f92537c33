"""A command's process, started by a worker that is a program of its own."""

import subprocess
import sys

import psutil
import pytest

from tests.support import wait_for

WORKER = """
{host}
from evofleet.infra.event_loop import BackgroundLoop
from evofleet.workers.evaluation.subprocess import runner

async def main():
    own = runner.SubprocessRunner(runner.Deadline(60), None, runner.CapturedOutput())
    try:
        return await own.call(lambda: 8), await own.command(["sh", "-c", {script!r}], 7)
    except runner.Unusable as error:
        return error

print(BackgroundLoop().run(main()))
"""
GEVENT = """
import gevent.monkey
gevent.monkey.patch_all()
import subprocess
subprocess.run("true")  # from now on, gevent takes the status of every child
"""


@pytest.mark.parametrize(
    "host",
    [GEVENT, "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)"],
    ids=["gevent", "ignores its children"],
)
@pytest.mark.parametrize(
    ("script", "printed"),
    [("cat", "(8, 7)"), ("echo 1; exit 3", "its process ended with status 3.")],
)
def test_a_host_that_reaps_children_hides_no_failure(host, script, printed):
    program = [sys.executable, "-c", WORKER.format(host=host, script=script)]
    assert subprocess.check_output(program, text=True, timeout=90).strip() == printed


def test_what_a_command_started_ends_with_a_killed_worker():
    def sleeping():
        return [each for each in children(recursive=True) if is_sleep(each)]

    def is_sleep(process):
        try:
            return process.cmdline()[:1] == ["sleep"]
        except psutil.NoSuchProcess:  # or a zombie
            return False

    program = WORKER.format(host="", script="sleep 120 & sleep 120")
    with subprocess.Popen([sys.executable, "-c", program]) as worker:
        children = psutil.Process(worker.pid).children
        wait_for(lambda: len(sleeping()) == 2)
        started = sleeping()
        worker.kill()
    wait_for(lambda: not any(map(is_sleep, started)), seconds=30)
