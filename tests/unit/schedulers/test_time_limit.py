"""A run that its time limit ends still returns what it found."""

from dataclasses import replace

import pytest

from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.limits.budget import Budget
from evofleet.schedulers.limits.in_flight import InFlight
from tests.unit.builders import on_both_gates, spec
from tests.unit.runs import Run

_SLOTS = 32


class Timed(Run):
    """Every call takes a second, and the slots are always full."""

    call_seconds = 1.0

    @property
    def usage(self):
        return replace(super().usage, seconds=self.evals / _SLOTS)


def limited(seconds, test=0, **options):
    limits = {"max_seconds": seconds, "concurrency": _SLOTS, "target": 1}
    return spec(200, 400, test, limits=limits, **options)


@pytest.mark.parametrize("seed", range(4))
def test_the_sequential_gate_has_a_better_candidate_in_full_when_time_is_up(seed):
    run = Timed(limited(70, gate="sequential"), 0.06, seed, start=0.2)
    assert run.result.stop_reason == "max_seconds"
    assert run.usage.seconds <= 70
    assert run.result.best.val.n == 400
    assert run.result.best.val.score > run.result.seed.val.score


@pytest.mark.parametrize("seed", range(4))
def test_once_time_is_short_val_rows_go_to_one_leader_until_it_is_finished(seed):
    run = Timed(limited(70), 0.06, seed, start=0.2)
    assert run.result.stop_reason == "max_seconds"
    assert run.result.best.val.n == 400
    assert run.result.best.val.score > run.result.seed.val.score
    closing = [entry.job.candidate for entry in run.entries("admitted") if entry.job.is_ungated_val]
    assert closing == sorted(closing, key=closing.index)
    assert run.result.best.id in closing


@pytest.mark.parametrize("options", [{}, {"keep": 1}, {"gate": "halving"}], ids=str)
def test_the_last_leader_is_not_pruned_on_its_first_few_rows(options):
    for seed in range(6):
        run = Timed(limited(70, **options), lambda _, rng: rng.gauss(0.02, 0.04), seed, start=0.2)
        first = next(entry.job for entry in run.entries("admitted") if entry.job.is_ungated_val)
        assert run.state.population.by_id[first.candidate].status != "pruned"


def test_a_last_leader_whose_job_is_dead_lettered_makes_way_for_the_next():
    class Poisoned(Timed):
        def death(self, job):
            if job.is_ungated_val and not self.state.jobs.dead:
                return log_entries.DeadLettered(job=job.id, step="evaluate_shard", error="it kills")
            return None

    run = Poisoned(limited(70), 0.06, start=0.2)
    dead = next(entry.job for entry in run.entries("admitted") if entry.job.is_ungated_val)
    assert len(run.state.population.by_id[dead.candidate].outcomes) < 200
    assert run.result.best.id not in (run.result.seed.id, dead.candidate)


def test_a_contender_whose_job_is_dead_lettered_makes_way_for_the_next():
    class Poisoned(Timed):
        def death(self, job):
            if job.purpose == "verify" and not self.state.jobs.dead:
                return log_entries.DeadLettered(job=job.id, step="evaluate_shard", error="it kills")
            return None

    run = Poisoned(limited(70, gate="sequential"), 0.06, start=0.2)
    (dead,) = run.entries("set_aside")
    culprit = next(
        entry.job.candidate for entry in run.entries("admitted") if entry.job.id == dead.job
    )
    assert len(run.state.population.by_id[culprit].outcomes) < 200
    assert run.result.best.id not in (run.result.seed.id, culprit)


@on_both_gates
def test_the_last_leader_leaves_time_for_test(gate):
    result = Timed(limited(90, test=100, gate=gate), 0.06, start=0.2).result
    assert result.best.id != result.seed.id
    assert result.best.test.n == result.seed.test.n == 100


@pytest.fixture(scope="module")
def ended():
    return Timed(limited(70), 0, start=0.2).state


@pytest.mark.parametrize(
    ("slowest", "left", "searches"), [(1, 30, True), (12, 30, False), (900, 35, True)]
)
def test_the_search_leaves_room_for_a_straggler_but_not_for_a_hung_call(
    ended, slowest, left, searches
):
    state = ended
    state.jobs.open.clear()
    state.evaluations.slowest_call, usage = slowest, UsageCounters(seconds=70 - left)
    budget = Budget(state, usage, InFlight(state, usage))
    assert budget.lacks(0, "search") == (None if searches else "max_seconds")
    assert budget.lacks(400, "verify") is None
