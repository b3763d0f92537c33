"""The ways to propose children, by name."""

from typing import NamedTuple

from evofleet.pipelines.strategies.compression import Compression
from evofleet.pipelines.strategies.few_shot import FewShot
from evofleet.pipelines.strategies.induction import Induction
from evofleet.pipelines.strategies.merge import Merge
from evofleet.pipelines.strategies.protocol import Proposer
from evofleet.pipelines.strategies.reflection import Reflection, Thinking
from evofleet.pipelines.strategies.rule_edits import Clarity, Format
from evofleet.pipelines.strategies.temperature import Temperature


class Builtin(NamedTuple):
    strategy: Proposer
    reflects: bool  # whether it calls the reflection model
    prior: float  # the gain a proposal that it is credited with until it has a record


INDUCTION, JUDGED = "induction", "judge"
ADAPTER = "adapter"  # the `propose_new_texts` of an adapter that has one
MERGE, COMPRESSION, TEMPERATURE = "merge", "compression", "temperature"

# These are chosen by name. The other three have options of their own.
NAMED = {
    "reflection": Builtin(Reflection(), True, 0.06),
    JUDGED: Builtin(Reflection(), True, 0.06),  # its cases come with diagnoses
    INDUCTION: Builtin(Induction(), True, 0.02),
    "thinking": Builtin(Thinking(), True, 0.02),
    "examples": Builtin(FewShot(), False, 0.012),
    "format": Builtin(Format(), False, 0.01),
    "clarity": Builtin(Clarity(), False, 0.005),
}
BUILTINS = NAMED | {
    MERGE: Builtin(Merge(), True, 0),
    COMPRESSION: Builtin(Compression(), True, 0),
    TEMPERATURE: Builtin(Temperature(), False, 0.012),
}


def costs_no_call(name: str) -> bool:
    """A user's strategy is taken to call the model."""
    return name in BUILTINS and not BUILTINS[name].reflects
