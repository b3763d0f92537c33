"""Measures a worker's peak memory in a run whose rows hold large images.

    python -m benchmarks.worker_memory [IMAGES] [MEGABYTES]

The provider is simulated, and takes a second for each reply.
"""

import random
import sys
from dataclasses import replace
from pathlib import Path

import evofleet
from evofleet.testing import Provider, Response, World
from tests.services import Services
from tests.support import TINY

_PNG = b"\x89PNG\r\n\x1a\n"


def peak_megabytes(pid: int) -> int:
    """Return the most memory that a process has had resident, as Linux reports it."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def main(images: int = 32, megabytes: int = 5) -> None:
    rng = random.Random(0)
    rows = [
        {"input": f"Picture {n}", "answer": "cat", "image": _PNG + rng.randbytes(megabytes * 10**6)}
        for n in range(images)
    ]
    replies = iter(range(10**6))

    def script(request: object) -> Response:
        return Response(f"<prompt>Look {next(replies)} times.</prompt>", seconds=1)

    with Provider(World(replace(TINY, slots=64)), script=script) as provider, Services() as fleet:
        fleet.redis()
        worker = fleet.start("evofleet", "worker", OPENAI_API_KEY="unused")
        fleet.start("evofleet", "scheduler")
        fleet.await_workers()
        idle = peak_megabytes(worker.pid)
        result = evofleet.optimize(
            "Name the animal.",
            train=rows[: images // 2],
            val=rows[images // 2 :],
            task_model="openai/task",
            reflection_model="openai/reflection",
            api_base=provider.url,
            concurrency=64,
            max_rounds=1,
            redis=fleet.url,
        )
        peak = peak_megabytes(worker.pid)
    print(f"idle {idle} MB, peak {peak} MB, {result.spend.evals} evaluations")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
