from evofleet.pipelines.candidates import Candidate, Entry
from evofleet.pipelines.members import Member
from evofleet.schedulers.components import to_change
from tests.policies.builders import spec

SPEC = spec().model_copy(update={"components": ("a", "b", "c")})


def member(parent, **changes):
    texts = (parent.entry.candidate.components if parent else dict.fromkeys("abc", "")) | changes
    entry = Entry(id=str(texts), candidate=Candidate(components=texts), island=0, screen=())
    return Member(entry, parent, {0}, depth=parent.depth + 1 if parent else 0)


def test_components_take_turns_down_a_lineage_and_among_siblings():
    seed = member(None)
    child = member(seed, a="1")
    assert [to_change(SPEC, "reflection", [m])[0] for m in (seed, child)] == [("a",), ("b",)]
    child.proposals["reflection"] += 1
    assert to_change(SPEC, "reflection", [child]) == (("c",), ())


def test_a_merge_copies_what_the_mate_alone_changed_and_else_asks_a_model():
    ancestor = member(member(None), c="shared")
    parent = member(ancestor, a="1")
    assert to_change(SPEC, "merge", [parent, member(ancestor, a="2", b="2")]) == ((), ("b",))
    assert to_change(SPEC, "merge", [parent, member(ancestor, a="2")]) == (("a",), ())
