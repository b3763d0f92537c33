"""The strategies that propose children, and the registry of the built-in ones.

Each strategy has a module. `requests` builds the requests to the reflection model,
`reply_parsing` reads new texts out of its replies, and `children` and `validation` check them.
"""

from collections.abc import Callable
from typing import NamedTuple

from evofleet.pipelines.strategies.compression import Compression
from evofleet.pipelines.strategies.few_shot import FewShot
from evofleet.pipelines.strategies.induction import Induction
from evofleet.pipelines.strategies.merge import Merge
from evofleet.pipelines.strategies.protocol import Proposer
from evofleet.pipelines.strategies.rebase import Rebase
from evofleet.pipelines.strategies.reflection import Reflection, Thinking
from evofleet.pipelines.strategies.rule_edits import Clarity, Format
from evofleet.pipelines.strategies.temperature import Temperature
from evofleet.pipelines.strategies.traits import Traits


class Builtin(NamedTuple):
    strategy: Proposer
    traits: Traits


INDUCTION, JUDGED = "induction", "judge"
ADAPTER = "adapter"  # the `propose_new_texts` of an adapter that has one
MERGE, COMPRESSION, TEMPERATURE = "merge", "compression", "temperature"

# These are chosen by name. The scheduler starts the others when they are due.
NAMED = {
    "reflection": Builtin(Reflection(), Traits(prior_gain=0.06, reflects=True)),
    JUDGED: Builtin(Reflection(), Traits(prior_gain=0.06, reflects=True, uses_diagnoses=True)),
    INDUCTION: Builtin(Induction(), Traits(prior_gain=0.02, needs_no_text=True)),
    "thinking": Builtin(Thinking(), Traits(prior_gain=0.02, reflects=True)),
    "examples": Builtin(FewShot(), Traits(calls_model=False, prior_gain=0.005)),
    "format": Builtin(Format(), Traits(calls_model=False, prior_gain=0.01)),
    "clarity": Builtin(Clarity(), Traits(calls_model=False, prior_gain=0.005)),
}
BUILTINS = NAMED | {
    MERGE: Builtin(
        Merge(),
        Traits(
            parents="pair",
            components="differing",
            period=lambda options: options.merge_every,
            min_gain=lambda options: options.merge_uplift,
        ),
    ),
    COMPRESSION: Builtin(
        Compression(),
        Traits(
            parents="best",
            components="longest",
            period=lambda options: options.compress_every,
            min_gain=lambda options: -options.compress_tolerance,
            shortens=True,
        ),
    ),
    "rebased-edit": Builtin(
        Rebase(), Traits(calls_model=False, parents="edit", components="together")
    ),
    TEMPERATURE: Builtin(
        Temperature(), Traits(calls_model=False, prior_gain=0.012, varies_temperature=True)
    ),
}
_USERS_TRAITS = Traits()


def traits_of(name: str) -> Traits:
    return BUILTINS[name].traits if name in BUILTINS else _USERS_TRAITS


def builtins_with(trait: Callable[[Traits], object]) -> tuple[str, ...]:
    """Return the names of the built-in strategies that have this trait."""
    return tuple(name for name, builtin in BUILTINS.items() if trait(builtin.traits))
