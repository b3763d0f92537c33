"""Over whole runs whose true scores are known, the gain's interval holds the truth.

These few runs catch a gross fault. `python -m benchmarks.coverage` measures the rates.
"""

import pytest

from tests.unit.builders import seeds_and_gates, spec
from tests.unit.runs import Run

RUNS = 60


def hopeful(job, rng):
    return rng.choice([-0.1, 0, 0, 0.05])


def runs(step, test):
    for seed, gate in seeds_and_gates(RUNS):
        options = spec(24, 30, test, limits={"max_evals": 280 + 2 * test}, gate=gate)
        yield Run(options, step, seed, start=0.4)


@pytest.mark.parametrize("test", [0, 30])
def test_the_interval_holds_the_true_gain(test):
    held = improved = 0
    for run in runs(hopeful, test):
        result = run.result
        truth = run.chance[result.best.id] - run.chance[result.seed.id]
        held += result.gain.low <= truth <= result.gain.high
        improved += result.best.id != result.seed.id
    print(f"held in {held}; a child won in {improved}")
    assert held >= 0.92 * RUNS
    assert improved >= RUNS / 2


def test_pure_noise_rarely_shows_a_gain():
    assert sum(run.result.gain.shown for run in runs(0, 0)) <= 0.05 * RUNS
