import json
import os
import signal
import threading

import psutil

from evofleet.infra.durations import SCALE_FOR_TESTS
from evofleet.testing import Response
from tests.support import wait_for

RUN = ("--name", "tickets", "--max-evals", "200", "--json")
SLOTS = 4


def ended(command):
    output, errors = command.communicate()
    assert "Traceback" not in errors
    return command.returncode, json.loads(output)


def after_more_calls(shell, calls):
    stats = shell.provider.stats
    goal = stats.task + calls
    wait_for(lambda: stats.task >= goal)


def test_ctrl_c_and_kill_9_lose_nothing_and_leave_nothing(shell):
    stats = shell.provider.stats
    command = shell.optimize(*RUN)
    after_more_calls(shell, 60)
    os.killpg(command.pid, signal.SIGINT)
    status, result = ended(command)
    assert (status, result["status"], result["spend"]["evals"]) == (130, "interrupted", stats.task)
    assert shell.processes() == []

    command = shell.optimize(*RUN)
    after_more_calls(shell, 40)
    assert stats.repeats == 0
    os.killpg(command.pid, signal.SIGKILL)
    wait_for(lambda: not shell.processes())
    assert ended(shell.start("status", "tickets", "--json"))[1]["status"] == "interrupted"

    status, result = ended(shell.optimize(*RUN))
    assert (status, result["stop_reason"]) == (0, "max_evals")
    assert stats.repeats <= SLOTS  # only calls that were open at the kill
    assert 150 < stats.task <= result["spend"]["evals"] <= 200


def test_a_run_outlives_the_death_of_each_of_its_processes(shell):
    def by_role():
        (watchdog,) = psutil.Process(command.pid).children()
        services = [child for child in watchdog.children() if child.cwd() == str(shell.folder)]
        scheduler, worker = sorted(services, key=lambda child: child.memory_info().rss)
        (redis,) = [p for p in shell.processes() if p.cwd() != str(shell.folder)]
        return {"redis": redis, "scheduler": scheduler, "worker": worker, "watchdog": watchdog}

    # Shorter leases would lapse on a busy machine. The other tests keep the real ones.
    shell.env[SCALE_FOR_TESTS] = "0.5"
    command, stats = shell.optimize(*RUN), shell.provider.stats
    for role in ("redis", "scheduler", "worker", "watchdog"):
        after_more_calls(shell, 25)
        by_role()[role].kill()
    status, result = ended(command)
    assert (status, result["status"], result["best"]["val"]["n"]) == (0, "finished", 24)
    assert stats.repeats <= 2 * SLOTS
    assert stats.task <= result["spend"]["evals"] <= 200
    assert shell.processes() == []


def test_two_commands_share_the_server_which_outlives_the_first(shell):
    def holds_the_second(request):
        if request.body["model"] == "held":
            both_run.set()
            return Response("busy", status=429) if first.poll() is None else None
        return None if both_run.is_set() else Response("Late.", seconds=0.5)

    both_run = threading.Event()
    first = shell.optimize("--name", "first", "--max-evals", "90", "--json")
    second = shell.optimize(
        *("--name", "second", "--max-evals", "90", "--json"),
        *("--task-model", "openai/held", "--retries", "100"),
    )
    shell.provider.script = holds_the_second
    wait_for(lambda: shell.provider.stats.faults)
    assert ended(first)[0] == 0
    assert ended(second)[0] == 0
    assert shell.processes() == []
    listed = ended(shell.start("runs", "--json"))[1]["runs"]
    assert {(run["run"], run["status"]) for run in listed} == {
        ("first", "finished"),
        ("second", "finished"),
    }


def test_a_second_ctrl_c_ends_the_wait_for_open_calls(shell):
    shell.provider.script = lambda request: Response("late", seconds=600)
    command = shell.optimize(*RUN)
    after_more_calls(shell, SLOTS)
    command.send_signal(signal.SIGINT)
    assert any("Stopping" in line for line in iter(command.stderr.readline, ""))
    command.send_signal(signal.SIGINT)
    status, result = ended(command)
    assert (status, result["status"], result["spend"]["unanswered"]) == (130, "interrupted", SLOTS)


def test_a_name_runs_in_one_command_at_a_time(shell):
    shell.provider.script = lambda request: Response("late", seconds=600)
    shell.optimize(*RUN)
    wait_for(lambda: len(shell.processes()) == 5)
    status, refusal = ended(shell.optimize(*RUN))
    assert status == 2
    assert "another command is running 'tickets'" in refusal["error"]
