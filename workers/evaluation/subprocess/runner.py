"""Running the user's function or command in a subprocess, and reading its answer."""

import asyncio
import json
import math
import os
import pickle
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any, cast

import cloudpickle

from evofleet.infra.embedded.executables import python_module
from evofleet.pipelines.config.spec import Evaluating
from evofleet.pipelines.errors import NoScore
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.text import clip
from evofleet.workers.evaluation.subprocess import limits_main, pool
from evofleet.workers.evaluation.subprocess.child_process import ChildProcess
from evofleet.workers.user_code.call import call_user
from evofleet.workers.user_code.deadline import Deadline
from evofleet.workers.user_code.stdout_capture import CapturedOutput

_MAX_OUTPUT = 16 * 2**20  # bytes
_LONGEST_ALARM = 10**8  # seconds; macOS takes no more
_FIRST_POLL, _SLOWEST_POLL = 0.005, 0.05


@dataclass(frozen=True)
class SubprocessRunner:
    """Runs one evaluation under limits of time, memory and output, then kills its process group.

    Its methods raise `Unusable` if the process fails, and `NoScore` if it asks for that.
    """

    deadline: Deadline
    memory_mb: int | None
    printed: CapturedOutput
    environment: Mapping[str, str] | None = None  # None is the worker's

    @property
    def _enforced_mb(self) -> int:
        return (self.memory_mb or 0) if pool.LIMITS_MEMORY else 0

    async def call(self, function: Callable[[], object]) -> object:
        """Call a function in a new Python process, and return its result as JSON values."""
        # Pickling runs the user's own classes.
        own = await call_user(cloudpickle.dumps, function, seconds=self.deadline.seconds)
        pickled = pickle.dumps(sys.path) + cast(bytes, own)
        match await self._run(
            python_module("evofleet.workers.evaluation.subprocess.call_main"), pickled
        ):
            case {"value": value}:
                return value
            case {"no_score": reason}:
                raise NoScore(reason)
            case {"error": error} | error:
                raise Unusable(error)

    async def command(self, command: Sequence[str], request: object) -> object:
        """Send a command the request as a line of JSON, and return its score and info."""
        match await self._run(command, json.dumps(request).encode() + b"\n"):
            case {"score": score, **rest}:
                return score, rest.get("info", rest or None)
            case {"no_score": reason}:
                raise NoScore(reason)
            case answer:
                return answer

    async def _run(self, command: Sequence[str], given: bytes) -> Any:
        """Run a command with `given` on its stdin, and return the JSON that it prints.

        Files stand in for pipes, which a process that it leaves behind could hold open.
        """
        seconds = min(math.ceil(self.deadline.seconds or 0) + 1, _LONGEST_ALARM)
        alarm = 0 if self.deadline.pauses else seconds
        with ExitStack() as files:
            stdin, stdout, stderr, ending = (files.enter_context(TemporaryFile()) for _ in range(4))
            for end in (pipe := os.pipe()):
                files.callback(os.close, end)
            limits = map(str, (alarm, self._enforced_mb << 20))
            stdin.write(given)
            stdin.seek(0)
            process = ChildProcess(
                [sys.executable, "-I", "-S", limits_main.__file__, *limits, *command],
                [stdin.fileno(), stdout.fileno(), stderr.fileno(), pipe[0], ending.fileno()],
                self.environment,
            )
            try:
                async with self.deadline.enforced():
                    await self._wait(process, stdout, stderr)
            finally:
                os.write(pipe[1], b".")
                await self._wait(process)
                self.printed.add(errors := _text(stderr))
            status = int(_text(ending) or -signal.SIGKILL)
            return self._answer(status, _text(stdout), errors)

    async def _wait(self, process: ChildProcess, *files: IO[bytes]) -> None:
        """Wait for the process to end, unless it prints too much to these files."""
        pause = _FIRST_POLL
        while process.status() is None:
            if any(os.fstat(file.fileno()).st_size > _MAX_OUTPUT for file in files):
                raise Unusable(f"it printed more than {_MAX_OUTPUT >> 20} MB")
            await asyncio.sleep(pause := min(1.3 * pause, _SLOWEST_POLL))

    def _answer(self, status: int, output: str, errors: str) -> Any:
        """Parse the whole output as JSON, or else its last line. Earlier lines count as printed."""
        if status:
            how = (
                f"ended with status {status}"
                if status > 0
                else f"died: {signal.strsignal(-status)}"
            )
            limit = f", with at most {self.memory_mb} MB" if self._enforced_mb else ""
            raise Unusable(f"its process {how}{limit}. {clip(errors.strip(), 2000)}".strip())
        earlier, _, last = output.strip().rpartition("\n")
        for before, text in (("", output), (earlier, last)):
            with suppress(ValueError, RecursionError):
                answer = json.loads(text)
                self.printed.add(before)
                return answer
        raise Unusable(f"its output must end in a line of JSON, and not {clip(last, 200)!r}")


async def call_as_set(
    options: Evaluating, function: Callable[[], object], deadline: Deadline, printed: CapturedOutput
) -> object:
    """Call an evaluator or a tool in a thread or, if the run isolates them, in a subprocess."""
    if options.isolate:
        return await SubprocessRunner(deadline, options.memory_mb, printed).call(function)
    return await call_user(function, seconds=deadline, printed=printed)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MAX_OUTPUT).decode(errors="replace")
