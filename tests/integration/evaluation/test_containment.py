"""What one run's code or settings do stays with that run, and leaves no key behind."""

import pytest

import evofleet
from evofleet.testing import Response
from tests.integration.evaluation import evaluators
from tests.support import API_KEY, ONCE, log_of

CAUSES = {
    "interrupt": "KeyboardInterrupt",
    "cancel": "CancelledError",
    "cancel a future": "CancelledError",
    "fail": "the candidate is wrong",
    "unprintable": "KeyError: 'no text'",
    "endless": "did not return within metric_timeout",
}


@pytest.mark.parametrize(
    ("evaluator", "causes"),
    [
        (evaluators.ends_badly, CAUSES),
        (evaluators.ends_badly_async, CAUSES | {"block": "did not return within metric_timeout"}),
    ],
    ids=["sync", "async"],
)
def test_a_row_fails_with_its_true_cause_and_later_runs_work(run, serve, evaluator, causes):
    provider, fine = serve(script=lambda _: Response("No.")), [{"does": "nothing"}]
    rows = fine + [{"does": does} for does in causes]
    result = run(provider, evaluator=evaluator, train=fine, val=rows, metric_timeout=2, **ONCE)
    assert (result.seed.val.n, result.seed.val.failed) == (len(rows), len(causes))
    outcomes = run.state.population.by_id[result.seed.id].outcomes.values()
    errors = [outcome.error for outcome in outcomes if outcome.error]
    for cause in causes.values():
        assert sum(cause in error for error in errors) == list(causes.values()).count(cause)
    assert run(provider, evaluator=evaluator, train=fine, val=fine, **ONCE).seed.val.score == 1


def test_a_batch_that_is_a_generator_runs_as_the_users_code(run, serve):
    rows = [{"n": n} for n in range(2)]
    provider = serve(script=lambda _: Response("No."))
    result = run(provider, batch_evaluator=evaluators.lazy_batch, train=rows, val=rows, **ONCE)
    assert result.seed.val.score == 0.5
    assert ["LAZY" in trace.feedback for trace in run.traces(result.seed.id, "val", 2)] == [
        True
    ] * 2


def test_a_runaway_schema_fails_its_row(run, serve):
    sentence = '"The quick brown fox jumps over the lazy dog and then runs far away."'
    provider = serve(
        script=lambda r: Response(sentence if r.texts[-1] == "long" else '"two words"')
    )
    rows = [{"input": "short"}, {"input": "long"}]
    schema = {"type": "string", "pattern": r"^(\w+\s?)+$"}
    val = run(provider, json_schema=schema, train=rows[:1], val=rows, **ONCE).seed.val
    assert (val.score, val.failed) == (0.5, 1)
    (failure,) = run.state.evaluations.failures
    assert "JSON schema: it takes more than 2 s" in failure.error


@pytest.mark.parametrize(
    "code", [{"metric": evaluators.leaking_metric}, {"evaluator": evaluators.leaking_evaluator}]
)
def test_a_key_that_user_code_prints_returns_or_raises_is_blanked(run, serve, fleet, code):
    ways = ("text", "info", "objective", "no number", "raise")
    rows = [{"input": f"Row {way}", "does": way} for way in ways]
    strategies = [evaluators.LeakingStrategy]
    result = run(serve(), **code, train=rows, val=rows, strategies=strategies, **ONCE)
    assert result.seed.val.failed == 2
    database = fleet.database
    hashes = database.scan_iter(f"evofleet:{{{run.last}}}:*", count=10_000, _type="hash")
    stored = str([log_of(run.url, run.last), *map(database.hgetall, hashes)])
    everything = stored + result.model_dump_json() + fleet.logs()
    for place in ("Sign in with", "used", "PRINTED", "WRITTEN"):
        assert f"{place} [OPENAI_API_KEY]" in everything
    assert API_KEY[:10] not in everything
    assert API_KEY[-10:] not in everything


def test_a_new_run_that_a_worker_refuses_is_not_kept(run, serve, fleet):
    with pytest.raises(evofleet.BadInput, match="--allow-module"):
        run(serve(), metric="operator:contains")
    assert not list(fleet.database.scan_iter(f"evofleet:{{{run.last}}}:*", count=10_000))
    assert fleet.database.zscore("evofleet:runs", run.last) is None


def test_a_run_that_existed_outlives_a_refusal(run, serve):
    provider = serve()
    handle = run.submit(provider, metric="operator:contains")
    with pytest.raises(evofleet.RunFailed):
        handle.result()
    with pytest.raises(evofleet.BadInput, match="--allow-module"):
        run(provider, metric="operator:contains", name=handle.name)
    assert handle.status().status == "failed"


def test_a_refusal_after_a_paid_call_keeps_the_run_and_its_spend(run, serve):
    models = {"judge_model": evaluators.teacher_model, "reflection_model": evaluators.length}
    with pytest.raises(evofleet.BadInput, match="a first, short call of a model failed"):
        run(serve(), **models, rubric="Is it right?")
    assert run.view.usage.tokens > 0
