import json
import socket
import time
from collections import defaultdict

import pytest

import evofleet
from evofleet.testing import Response
from tests import scorers
from tests.support import API_KEY, NOISE, ONCE, knows, reflecting


def test_transient_failures_are_retried_and_never_scored(run, serve):
    arrivals = defaultdict(list)
    troubles = [
        Response("slow down", status=429, headers={"Retry-After": "2"}),
        Response("oops", status=500),
        Response("overloaded", status=503),
        Response("0", seconds=600),
    ]

    def script(request):
        if request.is_reflection:
            return Response("No.")
        arrivals[ticket := request.texts[-1]].append(time.monotonic())
        return first_try.pop(ticket, Response(answers[ticket]))

    provider = serve(script=script)
    answers, tickets = knows(provider), [row["input"] for row in provider.world.val]
    first_try = dict(zip(tickets, troubles, strict=False))
    result = run(provider, timeout=4, **ONCE)
    assert (result.seed.val.score, result.seed.val.n, result.stop_reason) == (1, 12, "perfect")
    refused, retried = arrivals[tickets[0]][:2]
    assert retried - refused >= 2
    assert provider.stats.faults == 3
    assert any("retried after: HTTP 429: slow down" in warning for warning in result.warnings)
    assert result.spend.evals == provider.stats.task
    assert result.spend.unanswered >= 1


@pytest.mark.parametrize(("failures", "asked", "n"), [(1, 2, 12), (99, 3, 11)])
def test_a_row_that_met_an_outage_is_tried_again_twice_at_most(run, serve, failures, asked, n):
    def script(request):
        if request.texts[-1] == provider.world.val[0]["input"]:
            tries.append(request)
            if len(tries) <= failures:
                return Response("overloaded", status=503, seconds=0.5)
        return Response(knows(provider).get(request.texts[-1], "No."))

    provider, tries = serve(script=script), []
    result = run(provider, retries=0, **ONCE)
    assert (result.status, result.seed.val.score, result.seed.val.n) == ("finished", 1, n)
    assert len(tries) == asked
    assert any("not answered" in warning for warning in result.warnings) == (n < 12)


def test_a_row_that_the_provider_rejects_is_left_out_said_and_not_cached(run, serve):
    def script(request):
        if request.texts[-1] == provider.world.val[0]["input"] and not fixed:
            return Response("cannot process this", status=400)
        return Response(knows(provider).get(request.texts[-1], "No."))

    provider, fixed = serve(script=script), False
    result = run(provider, **ONCE)
    assert (result.seed.val.score, result.seed.val.n, result.seed.val.missing) == (1, 11, 1)
    assert any("cannot process this" in warning for warning in result.warnings)
    fixed = True
    assert run(provider, **ONCE).seed.val.n == 12


@pytest.mark.parametrize(
    ("status", "role", "cause"),
    [
        (401, "task", "API key"),
        (402, "task", "payment"),
        (403, "reflection", "may not use this model"),
        (404, "reflection", "unknown"),
    ],
)
def test_a_fatal_status_stops_the_run_and_it_resumes_after_the_fix(
    run, serve, database, fleet, status, role, cause
):
    refusal = Response(f"no entry for {API_KEY}", status=status)
    provider = serve(NOISE, script=lambda request: request.body["model"] == role and refusal)
    with pytest.raises(evofleet.RunFailed, match=f"openai/{role} at .*{cause}") as failure:
        run(provider, **ONCE)
    assert provider.stats.faults <= 18  # no call was tried twice
    stored = database.xrange(f"evofleet:{{{run.last}}}:log")
    assert API_KEY not in f"{failure.value} {stored} {fleet.logs()}"
    provider.script = None
    assert run(provider, name=run.last, **ONCE).status == "finished"
    assert provider.stats.repeats == 0


def test_an_outage_fails_the_run_and_leaves_no_gap_after_a_resume(run, serve):
    provider = serve(NOISE)
    provider.script = lambda request: provider.stats.task >= 4 and Response("down", status=503)
    with pytest.raises(evofleet.RunFailed, match="gave up at attempt 2: HTTP 503"):
        run(provider, retries=1, **ONCE)
    provider.script = None
    assert run(provider, name=run.last, **ONCE).seed.val.n == 12


def test_a_coroutine_that_blocks_is_timed_out(run, serve):
    rows = {"train": [{"blocks": False}], "val": [{"blocks": True}]}
    options = {"evaluator": scorers.blocks_a_while, "metric_timeout": 3, "concurrency": 1}
    result = run(serve(script=reflecting("No.")), **rows, **options, **ONCE)
    assert result.seed.val.failed == 1


def test_an_endpoint_that_is_down_stops_the_run(run, serve):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}/v1"
        with pytest.raises(evofleet.RunFailed, match="cannot connect"):
            run(serve(), api_base=url, retries=0)


def test_a_run_whose_every_evaluation_raises_fails_with_the_traceback(run, serve):
    with pytest.raises(evofleet.RunFailed) as failure:
        run(serve(), evaluator=scorers.always_raises)
    assert "in always_raises" in failure.value.cause
    assert "KeyError: 'no such column, key [OPENAI_API_KEY]'" in failure.value.cause


def test_a_misbehaving_evaluator_fails_its_example_with_a_reason(run, serve):
    reasons = {
        "nan": "finite",
        "inf": "finite",
        "none": "returned None",
        "text": "returned '0.9'",
        "exit": "SystemExit(3)",
        "hang": "metric_timeout",
        "spin": "metric_timeout",
    }
    rows = {"train": [{"does": "well"}], "val": [{"does": does} for does in [*reasons, "well"]]}
    options = {"evaluator": scorers.misbehaves, "metric_timeout": 3, "concurrency": 1}
    result = run(serve(script=reflecting("No.")), **rows, **options, **ONCE)
    errors = [outcome.error for outcome in run.state.evaluations.failures]
    assert len(errors) == result.seed.val.failed == len(reasons)
    assert all(any(reason in error for error in errors) for reason in reasons.values())
    assert result.seed.val.score == -1
    assert json.dumps(result.model_dump(), allow_nan=False)


def test_a_candidate_that_only_fails_never_outranks_one_that_scores(run, serve):
    provider = serve(script=reflecting("<prompt>child</prompt>"))
    result = run(provider, evaluator=scorers.fails_for_children, force_after=1, epoch=1, patience=3)
    assert result.best.id == result.seed.id
    assert len(run.state.population.by_id) == 2


def test_slow_wrong_answers_still_count(run, serve):
    def script(request):
        if request.is_reflection:
            return Response("No.")
        ticket = request.texts[-1]
        return Response("0", seconds=1) if ticket in hard else Response(knows(provider)[ticket])

    provider = serve(script=script)
    hard = [row["input"] for row in provider.world.val[:6]]
    result = run(provider, target=0.9, **ONCE)
    assert (result.best.val.score, result.best.val.n) == (0.5, 12)
    assert result.stop_reason == "max_rounds"


def test_a_seed_that_scores_zero_brings_a_warning_with_a_case(run, serve):
    provider = serve(script=lambda request: Response("Queue unknown"))
    (warning,) = [text for text in run(provider, **ONCE).warnings if "scores 0" in text]
    assert "metric numeric" in warning
    assert "output 'Queue unknown'" in warning
    assert any(f"expected '{answer}'" in warning for answer in knows(provider).values())


def test_the_cache_serves_other_runs_and_never_falsely(run, serve):
    def script(request):
        return Response("No." if request.is_reflection else request.texts[-1])

    provider, elsewhere = serve(script=script), serve(script=script)
    rows = {"train": [{"input": "1", "answer": "1"}], "val": [{"input": "2", "answer": "3"}]}

    def paid(provider=provider, **options):
        result = run(provider, **rows | ONCE | options)
        return result.spend.evals, result.spend.cache_hits, result.seed.val.score

    assert paid() == (2, 0, 0)
    assert paid() == (0, 2, 0)
    assert paid(metric=scorers.lacks_answer) == (0, 2, 1)
    assert paid(task_model="openai/other") == (2, 0, 0)
    assert paid(task_params={"temperature": 0.5}) == (2, 0, 0)
    assert paid(elsewhere) == (2, 0, 0)
