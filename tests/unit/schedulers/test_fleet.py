"""The policies of sharing, of recovery, and of telling what a fleet lacks."""

import pytest

from evofleet.pipelines.queue_names import QUEUES
from evofleet.pipelines.reporting.schemas.fleet import Process, absences
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.limits import concurrency
from evofleet.schedulers.planner import decide
from evofleet.schedulers.service import recovery
from tests.unit.builders import on_both_gates, seeds_and_gates, spec
from tests.unit.runs import Run


def process(kind, queues=(), app="evofleet", state="alive"):
    known = {"id": "p", "version": "1", "silent_seconds": 0}
    return Process(kind=kind, queues=queues, app=app, state=state, **known)


@pytest.mark.parametrize(
    ("worker", "message"),
    [
        (process("worker", QUEUES), ""),
        (process("worker", QUEUES, state="draining"), "No worker is running"),
        (process("worker", QUEUES[:2]), "from the queue evofleet.evaluate"),
        (process("worker", QUEUES, app="host"), "different Celery apps (evofleet, host)"),
    ],
)
def test_a_fleet_says_what_it_lacks(worker, message):
    said = " ".join(absences([process("scheduler"), worker]))
    assert message in said
    assert bool(said) == bool(message)


def test_a_large_provider_is_not_spent_on_one_generation():
    plenty = UsageCounters(capacity=1000)
    small, large = (spec(limits={"max_evals": evals}) for evals in (1500, 10**6))
    assert concurrency.slots(small, plenty) == 1500
    assert [concurrency.proposing_slots(each, plenty) for each in (small, large)] == [31, 64]
    assert concurrency.proposing_slots(spec(limits={"concurrency": 200}), plenty) == 200


def test_a_job_is_sent_again_less_often_while_messages_wait_but_never_given_up():
    sent = [n for n in range(1, 30) if recovery.is_worth_sending(n, queues_are_empty=False)]
    assert sent == [1, 2, 4, 8, 16, 24]
    assert recovery.is_worth_sending(3, queues_are_empty=True)


class Deadly(Run):
    """The first jobs that score children kill their workers."""

    deaths = 1

    def death(self, job):
        child = job.candidate and not self.state.population.by_id[job.candidate].is_seed
        if child and len(self.entries("set_aside")) < self.deaths:
            return recovery.dead_letter(job.id, "evaluate_shard", stalls=4)
        return None


@pytest.mark.parametrize(("seed", "gate"), seeds_and_gates(5))
def test_a_run_goes_on_without_a_candidate_that_kills_workers(seed, gate):
    run = Deadly(spec(limits={"max_evals": 600}, gate=gate), step=0.1, seed=seed)
    assert run.state.lifecycle.halted.state == "finished"
    assert "was dead-lettered" in run.result.warnings[0]


@on_both_gates
def test_a_run_whose_children_all_kill_workers_fails(gate):
    run = type("Doomed", (Deadly,), {"deaths": 100})(spec(gate=gate), step=0.1)
    assert "work that kills its workers" in run.state.lifecycle.halted.error
    assert len({job.candidate for job in run.state.jobs.dead.values()}) == 3


def test_a_run_whose_seed_kills_workers_fails():
    log = Run(spec(limits={"max_rounds": 1}), step=0).log[:3]
    state = RunState(
        [*log, log_entries.DeadLettered(job=1, step="evaluate_shard", error="It died.")]
    )
    assert decide(state, UsageCounters()).error.endswith("It died.")
