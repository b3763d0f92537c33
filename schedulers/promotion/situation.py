"""A run at the moment of one decision: its state, its work in flight, and what it can afford."""

from dataclasses import replace
from functools import cached_property

from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits import stop_conditions
from evofleet.schedulers.limits.budget import Budget
from evofleet.schedulers.limits.in_flight import InFlight
from evofleet.schedulers.limits.rung_sizes import child_evals
from evofleet.schedulers.limits.stop_conditions import Stop
from evofleet.schedulers.proposal import next_proposal, temperature_stage


class Situation:
    """What the planner and the evaluation policy both need, each part worked out once."""

    def __init__(self, state: RunState, usage: UsageCounters) -> None:
        self.state, self.usage = state, usage
        self.in_flight = InFlight(state, usage)
        self.budget = Budget(state, usage, self.in_flight)

    @cached_property
    def goal(self) -> Stop | None:
        """The goal that the best candidate has reached, if it has."""
        return stop_conditions.goal_reached(self.state)

    @cached_property
    def stop(self) -> Stop | None:
        """Why this stage may propose nothing more, if that is so."""
        state = self.state
        if self.goal:
            return self.goal
        if state.lifecycle.finalists:
            request = temperature_stage.next_request(state.lifecycle, self.stage_budget)
            return request if isinstance(request, Stop) else None
        return (
            stop_conditions.out_of_rounds(state.spec, state.proposals)
            or stop_conditions.out_of_budget(self.stage_budget, state.spec.proposing.children)
            or stop_conditions.converged(state)
        )

    @cached_property
    def out_of_time(self) -> bool:
        """Whether the time limit has ended the search."""
        timed = self.state.spec.limits.max_seconds and self.state.baseline
        return bool(timed) and self.is_last_stage and self.stop == Stop("max_seconds")

    @cached_property
    def stage_budget(self) -> Budget:
        """What this stage may use, leaving enough for temperatures and a final compression."""
        spec = self.state.spec
        share = 1 if self.is_last_stage else TUNING.text_stage_share
        reserve = child_evals(spec.sizes) if next_proposal.shortening(spec) else 0
        return replace(self.budget, share=share, reserve=reserve)

    @property
    def is_last_stage(self) -> bool:
        state = self.state
        return bool(self.goal) or not temperature_stage.in_text_stage(state.spec, state.lifecycle)
