"""Which of a candidate's named components a proposal changes."""

from collections.abc import Sequence

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.strategies import traits_of

Names = tuple[str, ...]


def to_change(spec: Spec, strategy: str, parents: Sequence[CandidateState]) -> tuple[Names, Names]:
    """Return the components to rewrite, and those to copy from the second parent."""
    names, parent = spec.components, parents[0]
    if not names or traits_of(strategy).components == "together":
        return (), ()
    if traits_of(strategy).components == "differing":
        return _merged(parent, parents[1])
    if traits_of(strategy).components == "longest":
        return (max(names, key=lambda name: len(parent.content.components[name])),), ()
    if spec.proposing.mutate == "all":
        return names, ()
    # In turn, among siblings and down a lineage.
    return (names[(parent.depth + parent.proposals.total()) % len(names)],), ()


def _merged(parent: CandidateState, reference: CandidateState) -> tuple[Names, Names]:
    """Copy, at no cost, what the second parent alone changed since their last common ancestor.

    Only where there is nothing to copy does a model combine what both have changed.
    """
    ancestors = {reference, *reference.lineage()}
    line = [parent, *parent.lineage()]
    ancestor = next((candidate for candidate in line if candidate in ancestors), line[-1])
    own, theirs, old = (each.content.components for each in (parent, reference, ancestor))
    differing = tuple(name for name in own if own[name] != theirs[name])
    taken = tuple(name for name in differing if own[name] == old[name])
    return ((), taken) if taken else (differing, ())
