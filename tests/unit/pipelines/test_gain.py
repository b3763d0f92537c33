"""The scores and the gain that a result reports, from a log of given scores."""

from random import Random

import pytest

from evofleet.pipelines.config.spec import Ladder
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.reporting.build_report import pruning_health
from evofleet.pipelines.reporting.formatting import (
    gain_text,
    rows_needed_text,
    score_text,
    serving_text,
)
from evofleet.pipelines.reporting.verdict import verdict_of
from evofleet.pipelines.state import log_entries as log
from evofleet.pipelines.state.jobs import Job, Proposal
from tests.unit.builders import spec
from tests.unit.pipelines.logs import SEED, Log
from tests.unit.runs import Run


def on_test(before, after, *others):
    run = Log([0.25, 0.5], [0.5, 0.5], *others, test=len(before))
    run.score(SEED, "test", before)
    run.score(run.children[0], "test", after)
    return run.result


def ends(*intervals):
    return [end for each in intervals for end in (each.low, each.high)]


def test_copies_give_the_interval_of_their_inputs_alone():
    before, after = [0] * 10 + [1] * 10, [1] * 4 + [0] * 7 + [1] * 9

    def five_times(scores):
        copies = [Outcome(score=s, copy_of=f"test:{place}") for place, s in enumerate(scores)]
        return scores + 4 * copies

    once, repeated = on_test(before, after), on_test(five_times(before), five_times(after))
    assert (repeated.gain.n, repeated.gain.copies, repeated.best.test.n) == (20, 80, 20)
    assert (repeated.gain.shown, repeated.best.test.missing) == (False, 0)
    assert ends(repeated.gain, repeated.best.test) == pytest.approx(ends(once.gain, once.best.test))


@pytest.mark.parametrize("failures", [0, 1])
def test_another_candidates_outlier_changes_no_interval(failures):
    before = [place / 125 for place in range(100)]
    after = [score + 0.2 for score in before]
    before[:failures] = [Outcome(fault="scorer", error="it raised")] * failures
    calm, wild = on_test(before, after), on_test(before, after, [-100, 0])
    assert (wild.gain, wild.best, wild.seed) == (calm.gain, calm.best, calm.seed)
    assert 0.16 < wild.gain.low < 0.2 < wild.gain.high < 0.23


def test_an_outlier_that_both_have_does_not_hide_a_gain():
    before = [-100, *(place / 125 for place in range(99))]
    assert on_test(before, [score + 0.2 for score in before]).gain.low > 0.16


@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (1, 100), (0.001, -5)])
@pytest.mark.parametrize("graded", [False, True])
@pytest.mark.parametrize("one_problem", [False, True])
def test_intervals_follow_a_metric_that_is_multiplied_or_shifted(
    factor, shift, graded, one_problem
):
    rng = Random(0)
    sides = [[rng.random() + lead for _ in range(40)] for lead in (0, 0.1, 0.2)]
    sides = sides if graded else [[float(score > 0.6) for score in side] for side in sides]
    plain = Log(*sides, one_problem=one_problem).result
    moved = Log(
        *([factor * s + shift for s in side] for side in sides), one_problem=one_problem
    ).result
    assert ends(moved.gain) == pytest.approx([factor * end for end in ends(plain.gain)])
    expected = [factor * end + shift for end in ends(plain.seed.val, plain.best.val)]
    assert ends(moved.seed.val, moved.best.val) == pytest.approx(expected, abs=factor * 1e-6)


def test_a_single_problems_interval_is_from_the_noise_of_its_repeats():
    gain = Log([0.96] * 3, [2.63, 2.63 + 1e-9, 2.63 - 1e-9], one_problem=True).result.gain
    assert gain.shown
    assert 0 < gain.high - gain.low < 1e-7
    assert gain.low < 1.67 < gain.high


def test_three_passes_against_three_failures_may_be_luck():
    assert not Log([0] * 3, [1] * 3, one_problem=True).result.gain.shown


def test_each_look_at_test_is_counted_and_said():
    before, after = [0] * 30 + [1] * 30, [1] * 8 + [0] * 23 + [1] * 29
    run = Log([0, 0], [0, 1], test=60)
    run.score(SEED, "test", before)
    run.score(run.children[0], "test", after)
    first = run.result
    run.state.extend([log.Halted(state="finished"), log.Started(spec=run.spec)])
    assert run.result.warnings == []
    run.child([0])
    assert "Test is no longer untouched" in run.result.warnings[0]
    run.score(run.child([1, 1]), "test", after)
    second = run.result
    assert (first.gain.comparisons, first.gain.shown, first.warnings) == (1, True, [])
    assert (second.gain.comparisons, second.gain.shown) == (2, False)
    assert "Test is no longer untouched" in second.warnings[0]


def test_the_rows_that_are_said_to_settle_a_gain_show_it_four_times_in_five():
    pairs = [(0, 1)] * 9 + [(1, 0)] * 3 + [(1, 1)] * 48
    gain, rng = on_test(*map(list, zip(*pairs, strict=True))).gain, Random(0)
    assert f"About {gain.rows_needed} new rows" in rows_needed_text(gain)
    samples = (zip(*rng.choices(pairs, k=gain.rows_needed), strict=True) for _ in range(100))
    again = [on_test(*sample).gain for sample in samples]
    assert 72 <= sum(each.shown for each in again) <= 92
    assert all(each.rows_needed is None for each in again if each.shown)


def test_a_result_gives_the_measured_tokens_and_dollars_of_1000_calls():
    def scores(score, **usage):
        return [Outcome(score=score, objectives=usage)] * 2

    result = Log(scores(0, tokens=100, cost=0.0002), scores(1, tokens=1200, cost=0.001)).result
    assert serving_text(result) == (
        "1,000 calls take 100,000 tokens and $0.2000 with the seed, "
        "and 1,200,000 tokens and $1.0000 with the best."
    )
    unpriced, unknown = Log(scores(0, tokens=100)).result, Log(scores(0)).result
    assert serving_text(unpriced) == "1,000 calls take 100,000 tokens."
    assert (unknown.best.tokens_per_1000, unknown.best.cost_per_1000) == (None, None)
    assert serving_text(unknown) is None


def test_a_data_set_is_settled_by_new_rows_and_a_single_problem_by_repeats():
    before, close, closer = [0.4, 0.5, 0.6], [0.7, 0.4, 0.6], [0.7, 0.2, 0.61]
    rows = rows_needed_text(Log(before, close).gain)
    assert "new rows in total" in rows
    assert "--data FILE" in rows
    assert "repeats" not in rows
    gain = Log(before, close, one_problem=True).gain
    assert f"About {gain.rows_needed} repeats in total" in rows_needed_text(gain)
    assert f"with `--repeats {gain.rows_needed}`" in rows_needed_text(gain)
    too_many = rows_needed_text(Log(before, closer, one_problem=True).gain)
    assert "at most `--repeats 1000`" in too_many


def test_a_run_that_tried_no_child_says_so_and_names_the_limit_to_raise():
    untried, said = Log([0, 1]).result, "No gain: the run ended before any child was tried."
    for reason, advice in (("max_seconds", " Raise max_seconds."), ("target", "")):
        assert verdict_of(untried.model_copy(update={"stop_reason": reason})).gain == said + advice
    tried = Run(spec(limits={"max_rounds": 1}), step=-0.9, start=0.9).result
    assert verdict_of(tried).gain == "No gain: no child beat the seed."


def test_one_sample_is_printed_without_an_interval():
    run = Log([0.461], [0.629], one_problem=True)
    assert score_text(run.result.seed.val) == "0.461 (n=1)"
    assert gain_text(run.gain) == "Gain: +0.168 on val (exact)."
    run.score(SEED, "train", [0.5])
    assert score_text(run.result.seed.val) == "0.461 (n=1)"
    assert gain_text(run.gain) == "No gain was shown: +0.168 on val (n=1, too few for an interval)."
    assert score_text(Log([1, 0]).result.seed.val) == "0.500 (0.09 to 0.91, n=2)"


def test_pruning_on_val_is_healthy_for_the_sequential_gate():
    run = Log([0, 1, 0], [0], [0, 0], [0, 1], [1, 1, 0], ladder=Ladder(gate="sequential"))
    check = pruning_health(run.state)
    assert (check.id, check.name) == ("pruning", "Pruned before all of val")
    assert (check.figure, check.ok, check.detail) == (0.75, True, "of 4 children")


def test_a_fixed_ladder_is_checked_on_its_first_rung():
    run = Run(spec(limits={"max_rounds": 1}, gate="parent"), step=-0.9, start=0.9)
    check = pruning_health(run.state)
    assert (check.name, check.figure) == ("Pruned at the first rung", 1)


@pytest.mark.parametrize(
    ("duplicates", "invalid", "said"),
    [
        (5, 0, []),
        (9, 0, ["9 of 10 proposals gave no new prompt, and 9 of those repeated one"]),
        (4, 3, ["7 of 10 proposals gave no new prompt, and 4 of those repeated one"]),
        (4, 6, ["6 of 10 proposals gave no usable prompt. The commonest reason: why"]),
    ],
)
def test_a_run_whose_proposals_were_mostly_refused_warns(duplicates, invalid, said):
    run, reasons = Log([0, 1]), ["duplicate"] * duplicates + ["invalid"] * invalid
    proposal = Proposal(
        strategy="reflection", parents=(SEED,), traces=(), failures=0, spares=(), history=()
    )
    for id in range(10):
        job = Job(id=id, purpose="search", island=0, round=1, rows=(), proposal=proposal)
        run.state.apply(log.Admitted(job=job))
    for id, reason in enumerate(reasons):
        run.state.extend([log.Refused(job=id, reason=reason, detail="why"), log.Closed(job=id)])
    assert [text.partition(" that was")[0] for text in run.result.warnings] == said
