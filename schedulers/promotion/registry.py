"""The evaluation policies, by the value of the option `gate` that selects each."""

from evofleet.pipelines.config.spec import Spec
from evofleet.schedulers.promotion.ladder.policy import FixedLadder
from evofleet.schedulers.promotion.policy import EvaluationPolicy
from evofleet.schedulers.promotion.sequential.policy import SequentialTest

POLICIES: dict[str, EvaluationPolicy] = {
    "sequential": SequentialTest(),
    "parent": FixedLadder(),
    "halving": FixedLadder(),
}


def policy_of(spec: Spec) -> EvaluationPolicy:
    """Return the run's policy. The scheduler and the `promote` task both ask this one."""
    return POLICIES[spec.ladder.gate]
