"""Renders Jinja in subprocesses, where a runaway template can hold up nothing else."""

import atexit
import json
import os
import signal
from collections.abc import Mapping
from functools import partial
from subprocess import PIPE, Popen
from threading import Lock

from evofleet.infra.embedded.executables import python_module
from evofleet.infra.event_loop import in_thread
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.jinja import TOO_SLOW, BadTemplate
from evofleet.pipelines.data.messages import Message
from evofleet.pipelines.errors import StackError

_MOST_IDLE = 4  # processes that are kept, as one takes far longer to start than to render
_idle: list[Popen[bytes]] = []
_lock = Lock()


async def request_of(candidate: Candidate, example: Example) -> list[Message]:
    """Return the candidate's request for a row, and keep Jinja off the event loop."""
    if candidate.syntax != "jinja":
        return candidate.request(example)
    return await in_thread(partial(candidate.request, example, render))


def render(text: str, values: Mapping[str, object]) -> str:
    """Render `text` under limits of time and memory, and raise `BadTemplate` if that fails."""
    process = _take()
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(json.dumps([text, values]).encode() + b"\n")
        process.stdin.flush()
        line = process.stdout.readline()
    except BaseException:
        _end(process)
        raise
    if not line.endswith(b"\n"):
        process.communicate()
        if process.returncode == -signal.SIGPROF:
            raise BadTemplate(TOO_SLOW)
        raise StackError(f"the process that renders Jinja ended with status {process.returncode}")
    with _lock:
        _idle.append(process)
        if len(_idle) > _MOST_IDLE:
            _end(_idle.pop(0))
    answer: dict[str, str] = json.loads(line)
    if "error" in answer:
        raise BadTemplate(answer["error"])
    return answer["text"]


def _take() -> Popen[bytes]:
    """Return an idle process that is still alive, or else a new one."""
    with _lock:
        while _idle:
            if (process := _idle.pop()).poll() is None:
                return process
            _end(process)
    command = python_module("evofleet.workers.evaluation.subprocess.jinja_main")
    return Popen(command, stdin=PIPE, stdout=PIPE, start_new_session=True)


def _end(process: Popen[bytes]) -> None:
    process.kill()
    process.communicate()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())


os.register_at_fork(after_in_child=_idle.clear)  # two processes must not share a pipe
