import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet.pipelines.config.spec import Ladder
from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.state.jobs import Threshold
from evofleet.schedulers.limits.rung_sizes import size_rungs
from evofleet.schedulers.promotion.ladder import gate
from evofleet.schedulers.promotion.policy import Evidence
from tests.unit.builders import outcomes, spec


def verdict(child, parent, rung=1, kind="builtin", **terms):
    threshold = parent and Threshold(against="parent", **terms or {"slack": 0.25})
    rows, theirs = first_rows("val", len(child)), outcomes(parent or [])
    decided = gate.verdict(
        Evidence(spec(kind=kind), "child", rung, rows, outcomes(child), threshold, theirs)
    )
    return decided and decided.verdict


def trailing(share, rows):
    lost = round(share * rows)
    return verdict([0] * lost + [1] * (rows - lost), [1] * rows)


def test_a_seed_always_moves_up():
    assert verdict([0] * 16, None) == "promoted"


def test_the_tolerance_shrinks_as_the_rung_grows():
    assert trailing(1 / 16, rows=16) == "promoted"
    assert trailing(2 / 16, rows=16) == "pruned"
    assert trailing(1 / 16, rows=64) == "pruned"


def test_the_last_rung_archives_whatever_completes_it():
    last = spec().sizes.last_rung
    assert verdict([0] * 40, None, rung=last) == "archived"
    assert verdict([1] * 39 + [...], [0] * 40, rung=last) is None


def test_a_straggler_holds_up_only_a_verdict_that_it_could_change():
    assert verdict([1] * 15 + [...], [0] * 16) == "promoted"
    assert verdict([1] * 8 + [...] * 8, [1] * 16) is None
    assert verdict([1] * 15 + [...], [0] * 16, kind="metric") is None


def test_a_providers_failure_counts_for_neither_side():
    assert verdict([1] * 8 + ["503"] * 8, [1] * 16) == "promoted"
    assert verdict([0] * 4 + [1] * 12, [1] * 8 + ["503"] * 8) == "pruned"
    assert verdict(["503"] * 16, [0] * 16) == "pruned"


def test_a_failure_never_outranks_a_negative_score():
    assert verdict([None] * 16, [-5, -1] * 8, kind="metric") == "pruned"


@given(
    st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=30),
    st.floats(-1, 1),
)
def test_an_early_verdict_is_the_one_that_all_rows_give(rows, lead):
    parent, terms = [int(score) for score, _, _ in rows], {"lead": lead, "slack": 0.25}
    early = verdict([... if slow else int(score) for _, score, slow in rows], parent, **terms)
    assert early in (None, verdict([int(score) for _, score, _ in rows], parent, **terms))


def test_a_threshold_can_ask_for_a_lead_or_allow_a_loss():
    assert verdict([1] * 25, [1] * 25, lead=0.01) == "pruned"
    assert verdict([1] * 23 + [0] * 2, [1] * 25, lead=-0.08) == "promoted"
    assert verdict([1] * 22 + [0] * 3, [1] * 25, lead=-0.08) == "pruned"


@pytest.mark.parametrize(
    ("preset", "minibatch", "rungs"),
    [("conservative", 18, (25, 50, 100)), ("aggressive", 8, (20, 100)), ("none", 12, (100,))],
)
def test_a_preset_shapes_the_ladder(preset, minibatch, rungs):
    sizes = size_rungs(100, 100, 0, Ladder(ladder=preset))
    assert (sizes.minibatch, sizes.rungs) == (minibatch, rungs)


@pytest.mark.parametrize(
    ("val", "given_rungs", "rungs"),
    [
        (5, (), (5,)),
        (100, (), (33, 100)),
        (500, (), (18, 55, 166, 500)),
        (100, (0.07, 50), (7, 50, 100)),
    ],
)
def test_rungs_are_sized_from_the_data_unless_given(val, given_rungs, rungs):
    assert size_rungs(100, val, 0, Ladder(rungs=given_rungs)).rungs == rungs
