"""The kinds of rollout, one a module, and their registry.

To add one, write a class that implements `Rollout` and add its line to `ROLLOUTS`. A run selects
it by setting `Scoring.rollout` to its name.
"""

from pkgutil import resolve_name

from evofleet.infra.store.codec import NewerFormat
from evofleet.pipelines.config.spec import Scoring
from evofleet.workers.evaluation.rollout import RolloutKind

# A class is named by its path, so that a worker imports only the kinds that its runs use.
ROLLOUTS = {
    "model": f"{__name__}.model:ModelRollout",
    "tool_loop": f"{__name__}.tool_loop:ToolLoop",
    "function": f"{__name__}.function:FunctionRollout",
    "batch": f"{__name__}.batch:BatchRollout",
    "command": f"{__name__}.command:CommandRollout",
    "gepa_adapter": f"{__name__}.gepa_adapter:AdapterRollout",
    "dspy_program": f"{__name__}.dspy_program:ProgramRollout",
}


class UnknownRollout(NewerFormat):
    """The run needs a rollout that this worker lacks, so the job is left for a newer worker."""

    def __init__(self, name: str) -> None:
        self.args = (f"this evofleet has no rollout named {name!r}; upgrade evofleet",)


def rollout_kind(scoring: Scoring) -> RolloutKind:
    """Return the class that runs this run's candidates, or raise `UnknownRollout`."""
    name = scoring.traits.rollout
    if name not in ROLLOUTS:
        raise UnknownRollout(name)
    kind: RolloutKind = resolve_name(ROLLOUTS[name])
    return kind
