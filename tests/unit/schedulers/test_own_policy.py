"""An evaluation policy is one class and one entry in the registry."""

from typing import get_args

from evofleet.pipelines.config.spec import Ladder
from evofleet.pipelines.state.log_entries import Decided
from evofleet.schedulers.promotion.policy import Propose, ScoreRows
from evofleet.schedulers.promotion.registry import POLICIES
from tests.unit.builders import spec
from tests.unit.runs import Run


class OneAtATime:
    """Scores each candidate in full, and only then proposes a child of the best."""

    def next_steps(self, situation):
        state, sizes = situation.state, situation.state.spec.sizes
        if state.jobs.open:
            return
        for each in (*state.population.measuring.values(), *state.population.queued.values()):
            rows = each.unfinished("val", sizes.val) if each.rung else each.minibatch
            yield ScoreRows("search", each, tuple(each.missing(rows)))
        best = state.best
        yield Propose([best], {best: 0}, sizes.minibatch, lambda *_: None, lambda parent: [])

    def verdict(self, evidence):
        is_last = evidence.rung == evidence.spec.sizes.last_rung
        verdict = "archived" if is_last else "promoted"
        return Decided(candidate=evidence.candidate, rung=evidence.rung, verdict=verdict)


def test_the_scheduler_and_promote_both_follow_a_registered_policy(monkeypatch):
    monkeypatch.setitem(POLICIES, "parent", OneAtATime())
    run = Run(spec(limits={"max_rounds": 2}, gate="parent"), step=-0.3, start=0.8)
    assert (len(run.state.archive.candidates), run.verdicts()["pruned"]) == (9, 0)
    assert run.result.stop_reason == "max_rounds"


def test_every_gate_has_a_policy():
    assert set(get_args(Ladder.model_fields["gate"].annotation)) == set(POLICIES)
