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
    # A drawn leader, two leaders that win on different rows, or the best fully scored candidate.
    parents: Literal["leader", "pair", "best"] = "leader"
    # Which named components it rewrites: each in turn, the longest, or those that differ.
    components: Literal["in_turn", "longest", "differing"] = "in_turn"
    # Rounds between its proposals, where it runs on a schedule. 0 is never.
    period: Callable[[Proposing], int] = lambda options: 0
    # The least gain over its parent that a child needs, in place of the gate's usual terms.
    min_gain: Callable[[Proposing], float] | None = None
    shortens: bool = False  # its children are wanted for their length, whether or not they gain
    uses_diagnoses: bool = False  # its cases come with the judge's diagnoses
    needs_no_text: bool = False  # it can write a child for an empty parent
    varies_temperature: bool = False
