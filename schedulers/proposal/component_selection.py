"""Which of a candidate's named components a proposal changes."""

from collections.abc import Sequence

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.strategies import COMPRESSION, MERGE

Names = tuple[str, ...]


def to_change(spec: Spec, strategy: str, parents: Sequence[CandidateState]) -> tuple[Names, Names]:
    """Those to rewrite, and those to copy from the second parent."""
    names, parent = spec.components, parents[0]
    if not names:
        return (), ()
    if strategy == MERGE:
        return _merged(parent, parents[1])
    if strategy == COMPRESSION:
        return (max(names, key=lambda name: len(parent.content.components[name])),), ()
    if spec.proposing.mutate == "all":
        return names, ()
    # In turn, among siblings and down a lineage.
    return (names[(parent.depth + parent.proposals.total()) % len(names)],), ()


def _merged(parent: CandidateState, mate: CandidateState) -> tuple[Names, Names]:
    """What the mate alone has changed since their last common ancestor is copied, at no cost.

    Only where there is none does a model combine what both have changed.
    """
    kin = {mate, *mate.lineage()}
    line = [parent, *parent.lineage()]
    ancestor = next((candidate for candidate in line if candidate in kin), line[-1])
    own, theirs, old = (m.content.components for m in (parent, mate, ancestor))
    differing = tuple(name for name in own if own[name] != theirs[name])
    taken = tuple(name for name in differing if own[name] == old[name])
    return ((), taken) if taken else (differing, ())
