from evofleet.pipelines.data.candidates import Candidate, CandidateRecord
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.schedulers.proposal.component_selection import to_change
from tests.unit.builders import spec

SPEC = spec().model_copy(update={"components": ("a", "b", "c")})


def candidate(parent, **changes):
    texts = (parent.content.components if parent else dict.fromkeys("abc", "")) | changes
    entry = CandidateRecord(
        id=str(texts), candidate=Candidate(components=texts), island=0, screen=()
    )
    return CandidateState(entry, parent, {0}, depth=parent.depth + 1 if parent else 0)


def test_components_take_turns_down_a_lineage_and_among_siblings():
    seed = candidate(None)
    child = candidate(seed, a="1")
    assert [to_change(SPEC, "reflection", [m])[0] for m in (seed, child)] == [("a",), ("b",)]
    child.proposals["reflection"] += 1
    assert to_change(SPEC, "reflection", [child]) == (("c",), ())


def test_a_merge_copies_what_the_other_parent_alone_changed_and_else_asks_a_model():
    ancestor = candidate(candidate(None), c="shared")
    parent = candidate(ancestor, a="1")
    assert to_change(SPEC, "merge", [parent, candidate(ancestor, a="2", b="2")]) == ((), ("b",))
    assert to_change(SPEC, "merge", [parent, candidate(ancestor, a="2")]) == (("a",), ())
