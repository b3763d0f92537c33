"""The task `circles`: a program that packs 26 circles in the unit square.

The program is model-written and runs with your rights. Its limits stop accidents, not attacks.
"""

import json
import math
import os
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer

from benchmarks.real_tasks.task import Outcome, Row, Task

COUNT, CPU_SECONDS = 26, 6
WALL_SECONDS = 300  # for a program that sleeps; long, so that a busy machine fails no other
OBJECTIVE = (
    f"Write a Python program that packs {COUNT} circles in the unit square, with the largest "
    "possible sum of radii."
)
BACKGROUND = (
    f"The last line that the program prints is a JSON list of {COUNT} circles, each [x, y, radius]."
    " The score is the sum of the radii. It is 0 if a circle leaves the square or two overlap, "
    "which is checked in floating point with no tolerance. It is also 0 if the program crashes or "
    f"uses more than {CPU_SECONDS} CPU seconds, imports included, as time.process_time() counts "
    "them. The machine is shared, so more time may pass on the clock. numpy and scipy are "
    "available, with one BLAS thread. Change only the code between the EVOLVE-BLOCK markers."
)
SEED = '''\
import json

# EVOLVE-BLOCK-START
def pack():
    """Return 26 circles in the unit square, each as (x, y, radius)."""
    return [((i % 6 + 0.5) / 6, (i // 6 + 0.5) / 5, 0.037) for i in range(26)]
# EVOLVE-BLOCK-END

if __name__ == "__main__":
    print(json.dumps([[float(value) for value in circle] for circle in pack()]))'''

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def output_of(program: str, cpu_seconds: float) -> tuple[str, float]:
    """Return what the program printed and its CPU seconds, or raise `ValueError` if it failed."""
    # The kernel's limit is in whole seconds, so it only ends a program that has already lost.
    limited = f'ulimit -c 0; ulimit -t {int(cpu_seconds) + 1}; exec "$0" program.py >out 2>err'
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "program.py").write_text(program, encoding="utf-8")
        process = subprocess.Popen(
            ["/bin/sh", "-c", limited, sys.executable],
            cwd=folder,
            env=_ONE_THREAD,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        seconds = _wait(process)
        out, err = ((folder / file).read_text(errors="replace") for file in ("out", "err"))
        err = err.replace(f"{folder.resolve()}/", "")
    if seconds > cpu_seconds:
        raise ValueError(f"The program went over its limit of {cpu_seconds:g} CPU seconds.")
    if process.returncode == -signal.SIGKILL:
        raise ValueError(f"The program ran out of memory, or did not end in {WALL_SECONDS} s.")
    if process.returncode:
        raise ValueError(f"The program crashed with status {process.returncode}:\n{err[-1500:]}")
    return out, seconds


def _wait(process: subprocess.Popen[bytes]) -> float:
    """Wait for the process, end any that it left behind, and return its CPU seconds."""

    def kill() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    deadline = Timer(WALL_SECONDS, kill)
    deadline.start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
    finally:
        deadline.cancel()
        kill()
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


def sum_of_radii(output: str) -> float:
    """Return the score of the packing on the last line, or raise `ValueError` if it is invalid."""
    try:
        listed = json.loads(output.strip().rpartition("\n")[2])
        circles = [(float(x), float(y), float(radius)) for x, y, radius in listed]
    except (TypeError, ValueError, OverflowError):
        raise ValueError("The last line printed is not a JSON list of [x, y, radius].") from None
    if len(circles) != COUNT:
        raise ValueError(f"There are {len(circles)} circles, not {COUNT}.")
    for i, (x, y, radius) in enumerate(circles):
        if radius < 0 or not all(map(math.isfinite, (x, y, radius))):
            raise ValueError(f"Circle {i} has a negative radius or a value that is not finite.")
        if (excess := max(radius - min(x, y), max(x, y) + radius - 1)) > 0:
            raise ValueError(f"Circle {i} leaves the square by {excess:.3g}.")
    for (i, one), (j, other) in combinations(enumerate(circles), 2):
        if (overlap := one[2] + other[2] - math.dist(one[:2], other[:2])) > 0:
            raise ValueError(f"Circles {i} and {j} overlap by {overlap:.3g}.")
    return math.fsum(radius for _, _, radius in circles)


def evaluate(program: str, row: Row, cpu_seconds: float = CPU_SECONDS) -> Outcome:
    """Run the program, and score its packing."""
    try:
        output, seconds = output_of(program, cpu_seconds)
        score = sum_of_radii(output)
    except ValueError as error:
        return Outcome(0, str(error))
    return Outcome(score, f"Valid. The radii sum to {score:.6f}, in {seconds:.1f} CPU seconds.")


def load() -> Task:
    """Return the task, which needs no data."""
    return Task("circles", SEED, OBJECTIVE, BACKGROUND, evaluate)
