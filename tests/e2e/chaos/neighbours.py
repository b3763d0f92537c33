"""Well-behaved runs beside each bad neighbour, on one worker. `make chaos` runs this.

It fails unless they finish with true scores, and never wait more than 15 s for their next event.
"""

import argparse
import multiprocessing
import time
from dataclasses import replace
from itertools import pairwise

from evofleet.infra.store import reads
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.data.examples import first_rows
from evofleet.testing import Provider, World
from tests.e2e.chaos import bad_neighbours as bad
from tests.services import Services, read
from tests.support import HARD, Runner

_LONGEST_WAIT, _DEADLINE = 15, 120  # seconds: between a run's events, and for all of a run
_WORLD = replace(HARD, task_seconds=0.1, reflection_seconds=0.2)
# Each has the options of the well-behaved runs, which use what the neighbour could hold up.
_NEIGHBOURS = {
    "runaway_pattern": {"metric": "regex"},
    "blocked_coroutine": {"evaluator": f"{bad.EVALUATORS}:names_the_queue"},
    "largest_submit": {},
    "hostile_import": {},
    "long_script": {},
}


def beside(name):
    """Return each run's longest wait, and the seconds of Redis's slowest command.

    The runs follow one another, and the last one starts after the neighbour has ended.
    """
    with Services() as services:
        services.env["EVOFLEET_ALLOW_MODULES"] = bad.EVALUATORS
        url = services.redis("--appendonly", "yes", "--appendfsync", "no")
        services.start("evofleet", "worker")
        services.start("evofleet", "scheduler")
        services.await_workers()
        # A process of its own, so that it does not hold up the well-behaved runs' provider.
        neighbour = multiprocessing.get_context("spawn").Process(
            target=getattr(bad, name), args=(url,), daemon=True
        )
        neighbour.start()
        waits, is_last = [], False
        while not is_last:
            is_last = not neighbour.is_alive()
            waits.append(_well_behaved_run(services, len(waits), _NEIGHBOURS[name]))
        assert neighbour.exitcode == 0, f"{name} did not end as it should"
        assert "Traceback" not in (logs := services.logs()), logs[logs.index("Traceback") - 300 :][
            :6000
        ]
        slowest = max((each["duration"] for each in services.database.slowlog_get(128)), default=0)
        return waits, slowest / 1e6


def _well_behaved_run(services, number, options):
    """Return the longest time without an event, counted from the start of the submit."""
    world, runner = World(_WORLD, number), Runner(services.url)
    with Provider(world) as provider:
        submitted = time.time()
        handle = runner.submit(provider, max_evals=200, **options)
        handle.result(timeout=_DEADLINE)
    ended = time.time()
    times = [event.time for event in handle.events()]
    _check_scores(runner, world, is_evaluator="evaluator" in options)
    return max(later - earlier for earlier, later in pairwise([submitted, *times, ended]))


def _check_scores(runner, world, *, is_evaluator):
    ids = [*first_rows("train", len(world.train)), *first_rows("val", len(world.val))]
    examples = read(runner.url, lambda store: reads.examples(RunStore(store, runner.last), ids))
    rows = {example.id: example.columns for example in examples}
    candidates = runner.state.population.by_id.values()
    assert sum(len(candidate.outcomes) for candidate in candidates) > len(world.val)
    for candidate in candidates:
        prompt = candidate.content.text
        for id, outcome in candidate.outcomes.items():
            reply = prompt if is_evaluator else world.answer(prompt, rows[id]["input"])
            assert outcome.score == (rows[id]["answer"] in reply), (candidate.id, id, outcome)


def main():
    parser = argparse.ArgumentParser("python -m tests.e2e.chaos.neighbours", description=__doc__)
    parser.add_argument("--only", choices=_NEIGHBOURS, nargs="+", default=_NEIGHBOURS)
    longest = 0
    for name in parser.parse_args().only:
        waits, slowest = beside(name)
        command = f"{slowest:.2f} s" if slowest else "under 0.01 s"
        print(
            f"{name}: {len(waits)} runs finished with true scores. The longest wait was "
            f"{max(waits):.1f} s, and Redis's slowest command took {command}.",
            flush=True,
        )
        longest = max(longest, *waits)
    assert longest <= _LONGEST_WAIT


if __name__ == "__main__":
    main()
