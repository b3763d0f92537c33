"""Over whole runs whose true scores are known, the gain's interval holds the truth."""

import pytest

from tests.unit.builders import spec
from tests.unit.runs import Run


def hopeful(job, rng):
    return rng.choice([-0.1, 0, 0, 0.05])


def runs(step, test):
    options = spec(24, 30, test, limits={"max_evals": 280 + 2 * test})
    return (Run(options, step, seed, start=0.4) for seed in range(200))


@pytest.mark.parametrize("test", [0, 30])
def test_the_interval_holds_the_true_gain_in_200_runs(test):
    held = improved = 0
    for run in runs(hopeful, test):
        result = run.result
        truth = run.chance[result.best.id] - run.chance[result.seed.id]
        held += result.gain.low <= truth <= result.gain.high
        improved += result.best.id != result.seed.id
    print(f"held in {held}; a child won in {improved}")
    assert held >= 0.92 * 200
    assert improved >= 100


def test_pure_noise_rarely_shows_a_gain():
    assert sum(run.result.gain.shown for run in runs(0, 0)) <= 0.05 * 200
