"""The judge, the rubric and several objectives."""

from dataclasses import replace

import pytest

import evofleet
from evofleet.testing import Response
from tests import scorers
from tests.support import NOISE, ONCE, TINY, knows, recording

JUDGED = {"judge": "qa", "judge_model": "openai/judge", "strategies": ["judge"]}


def test_diagnoses_teach_what_failures_alone_do_not_and_are_paid_for(run, serve):
    opaque = replace(TINY, insight=0)
    assert run(serve(opaque), max_rounds=2).best.val.score == 0
    provider = serve(opaque)
    requests = recording(provider)
    prices = {f"{role}_price": (1, 1) for role in ("task", "reflection", "judge")}
    result = run(provider, target=0.9, **JUDGED, **prices)
    stats, decided = provider.stats, "".join(r.texts[0] for r in requests if r.is_judgement)
    assert result.stop_reason == "target"
    assert (result.spend.judgements, result.spend.evals) == (stats.judgement, stats.task)
    assert result.spend.cost == pytest.approx((stats.input_tokens + stats.output_tokens) / 1e6)
    assert any(row["input"] in decided for row in provider.world.train)
    assert not any(row["input"] in decided for row in provider.world.val)


def test_the_judge_sees_failures_only_unless_asked_and_only_its_share(run, serve):
    def diagnosed(right, **options):
        def script(request):
            ticket = request.texts[-1]
            if request.is_reflection or request.is_judgement:
                return Response("No.")
            return Response(ticket if right and int(ticket) < 40 else "none")

        rows = [{"input": str(n), "answer": str(n)} for n in range(44)]
        data = {"train": rows[:40], "val": rows[40:]}
        return run(serve(script=script), **data, **JUDGED, **ONCE, **options).spend.judgements

    assert diagnosed(right=True) == 0
    assert diagnosed(right=True, judge_successes=True) == 3
    assert 0 < diagnosed(right=False, judge_rate=0.5) < diagnosed(right=False) == 8


def test_a_judge_that_fails_or_praises_moves_no_score(run, serve):
    for verdict in (Response("no", status=400), Response("Perfect. <score>10</score>")):
        provider = serve(replace(TINY, lessons=0), script=lambda r, v=verdict: r.is_judgement and v)
        result = run(provider, **JUDGED, **ONCE)
        assert provider.stats.judgement + provider.stats.faults > 0
        assert (result.status, result.best.val.score) == ("finished", 0)
        assert any("no diagnosis" in text for text in result.warnings) == (verdict.status == 400)


def test_the_users_function_can_be_the_judge(run, serve):
    provider = serve()
    requests = recording(provider)
    result = run(provider, judge=scorers.says_why, strategies=["judge"], **ONCE)
    assert any("diagnosis: DIAGNOSIS of Ticket" in request.texts[0] for request in requests)
    assert result.spend.judgements == 0


def test_a_rubric_scores_rows_that_have_no_answer_within_a_cost_limit(run, serve):
    provider = serve()
    rows = {
        s: [{"input": row["input"]} for row in getattr(provider.world, s)] for s in ("train", "val")
    }
    prices = {f"{role}_price": (10, 10) for role in ("task", "reflection", "judge")}
    options = {"rubric": "The right queue.", "judge_model": "openai/judge", "max_cost": 2}
    result = run(provider, **rows, **options, **prices, target=0.9)
    stats = provider.stats
    assert (result.metric, result.stop_reason, result.seed.val.score) == ("rubric", "target", 0)
    assert (result.spend.evals, result.spend.judgements) == (stats.task, stats.judgement)
    assert result.spend.cost == pytest.approx((stats.input_tokens + stats.output_tokens) / 1e5)


def test_an_edited_rubric_marks_cached_replies_and_the_money_goes_as_far(run, serve):
    provider, options = serve(), {"judge_model": "openai/judge", "max_cost": 2, "target": 0.9}
    options |= {f"{role}_price": (10, 10) for role in ("task", "reflection", "judge")}
    run(provider, rubric="The right queue.", **options)
    again = run(provider, rubric="The right queue, and no other.", **options | {"max_cost": 0.7})
    assert (again.stop_reason, again.spend.cache_hits > 12) == ("target", True)


def test_a_rubrics_judge_that_gives_no_mark_gives_no_zero(run, serve):
    def script(request):
        unmarked = provider.world.val[0]["input"] in request.texts[0]
        return request.is_judgement and Response("Hm." if unmarked else "<score>8</score>")

    provider = serve(NOISE, script=script)
    seed = run(provider, rubric="Polite.", judge_model="openai/judge", **ONCE).seed.val
    assert (seed.score, seed.n, seed.missing) == (pytest.approx(0.8), 11, 1)


@pytest.mark.parametrize(
    ("options", "winner"),
    [
        ({"scoring_fn": evofleet.maximize_metric("right")}, "Wordy."),
        ({"scoring_fn": "right,words=-0.01"}, "Terse."),
        ({"scoring_fn": scorers.fewest_words}, "Terse."),
        ({"scoring_fn": evofleet.maximize_metric(tokens=-0.001), "metric": "contains"}, "Terse."),
        ({"scoring_fn": "score,cost=-9", "metric": "contains", "task_price": (1, 1)}, "Terse."),
    ],
)
def test_a_scoring_function_ranks_on_objectives_tokens_and_cost(run, serve, options, winner):
    def script(request):
        if request.is_reflection:
            return Response("<prompt>Terse.</prompt>")
        answer = knows(provider)[request.texts[-1]]
        return Response(
            answer if request.texts[0] == "Terse." else f"It may well be {answer} I say"
        )

    provider = serve(script=script)
    # Under the default gate, a tie would go to the terse prompt whatever the scoring function.
    usual = {"prompt": "Wordy.", "metric": scorers.right_and_brief, "gate": "parent"}
    result = run(provider, **usual | options, **ONCE)
    assert result.best.text == winner
    assert "ranked by" in result.metric
    words = None if "metric" in options else {"Terse.": 1, "Wordy.": 7}[winner]
    assert result.best.objectives.get("words") == words
    assert result.best.objectives["tokens"] > 0


def test_several_objectives_without_a_way_to_rank_them_stop_the_run_with_the_cause(run, serve):
    with pytest.raises(evofleet.RunFailed, match="scoring_fn says what to rank on"):
        run(serve(), metric=scorers.right_and_brief)
