"""What a strategy declares to the scheduler, which knows no strategy by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from evofleet.pipelines.config.spec import Proposing


@dataclass(frozen=True)
class Traits:
    """What a strategy needs of its parents and of the gate. A user's strategy has the defaults."""

    calls_model: bool = True
    prior_gain: float = 0.04  # a proposal, which it is credited with until it has a record
    # A drawn leader, two leaders that win on different rows, the best fully scored candidate, or
    # the first leader with a child whose edit it lacks and that child's parent.
    parents: Literal["leader", "pair", "best", "edit"] = "leader"
    # Which named components it rewrites: each in turn, the longest, or those that differ. With
    # "together" it is given the candidate whole.
    components: Literal["in_turn", "longest", "differing", "together"] = "in_turn"
    # Rounds between its proposals, where it runs on a schedule. 0 is never.
    period: Callable[[Proposing], int] = lambda options: 0
    # The least gain over its parent that a child needs, in place of the gate's usual terms.
    min_gain: Callable[[Proposing], float] | None = None
    shortens: bool = False  # its children are wanted for their length, whether or not they gain
    reflects: bool = False  # it reads all known failures, and its edits may be rebased
    uses_diagnoses: bool = False  # its cases come with the judge's diagnoses
    needs_no_text: bool = False  # it can write a child for an empty parent
    varies_temperature: bool = False
