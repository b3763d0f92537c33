"""The evaluation policy: the seam between the planner and a way of spending evaluations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import Purpose, Threshold
from evofleet.pipelines.state.log_entries import Decided
from evofleet.schedulers.promotion.situation import Situation


@dataclass(frozen=True)
class ScoreRows:
    """A step that scores a candidate on some rows, or on none where only a verdict is due."""

    purpose: Purpose
    candidate: CandidateState
    rows: tuple[str, ...]
    gated: bool = True  # whether `promote` then asks for a verdict on its rung
    threshold: Threshold | None = None


@dataclass(frozen=True)
class Propose:
    """A step that makes a new child. The planner picks the strategy and, from these, the parent."""

    leaders: list[CandidateState]  # best first
    estimates: Mapping[CandidateState, float]
    minibatch_size: int
    threshold: Callable[[CandidateState, str], Threshold | None]  # by parent and strategy
    references: Callable[[CandidateState], list[CandidateState]]  # for a parent, best first
    # Whether a runner-up may be better than the first leader, where the policy can tell.
    is_rival: Callable[[CandidateState, CandidateState], bool] = lambda other, first: True


Action = ScoreRows | Propose | Decided


@dataclass(frozen=True)
class Evidence:
    """All that a verdict rests on. A worker can load it without reading the run's log."""

    spec: Spec
    candidate: str
    rung: int
    rows: Sequence[str]
    outcomes: Mapping[str, Outcome]
    threshold: Threshold | None
    rival_outcomes: Mapping[str, Outcome]  # of the candidate that the threshold names


class EvaluationPolicy(Protocol):
    """Decides which rows are scored next, and who is promoted. Both methods are pure."""

    def next_steps(self, situation: Situation) -> Iterator[Action]:
        """Yield what is worth doing now, most urgent first.

        The planner takes the first step that it can carry out, and asks again. When there is no
        step and no open job, the search is over.
        """

    def verdict(self, evidence: Evidence) -> Decided | None:
        """Return the verdict on a candidate's rung, or None while it needs more evidence."""
