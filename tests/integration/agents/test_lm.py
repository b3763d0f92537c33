"""An evaluator's own model calls, through `lm` and the worker's endpoint."""

import json
import sys
from itertools import count

import pytest

import evofleet
from evofleet.testing import SEED_PROMPT, Response
from tests.integration.agents import code
from tests.support import API_KEY, ONCE, recording

PRICES = {"task_price": (1000, 1000), "reflection_price": (0.001, 0.001)}


def agent(run, provider, evaluator, **options):
    return run(provider, evaluator=evaluator, task_model="openai/task", **options)


def scored(run, provider, evaluator, rows, **options):
    """Run for one round with no child, and return the result and the seed's traces on `rows`."""
    own = provider.script or (lambda _: None)
    provider.script = lambda request: Response("No.") if request.is_reflection else own(request)
    result = agent(run, provider, evaluator, train=rows[:1], val=rows, **ONCE, **options)
    return result, run.traces(result.seed.id, "val", len(rows))


@pytest.mark.parametrize("concurrency", [1, 8])
def test_every_call_is_counted_and_traced_and_an_episode_is_one_evaluation(run, serve, concurrency):
    sent = recording(provider := serve())
    options = {"concurrency": concurrency, "max_evals": 60, "task_params": {"top_p": 0.9}}
    options["prompt"] = f"{SEED_PROMPT} It is long enough not to be repeated in a trace."
    result = agent(run, provider, code.asks_twice, **options, **PRICES)
    spend, stats = result.spend, provider.stats
    assert spend.evals <= 60 < spend.episode_calls == stats.task
    assert (spend.tokens, stats.repeats) == (stats.input_tokens + stats.output_tokens, 0)
    assert stats.peak_concurrency <= concurrency
    assert result.best.cost_per_1000 > 0
    assert {"top_p": 0.9, "temperature": 0.5}.items() <= sent[0].body.items()
    assert sent[0].headers["Authorization"] == f"Bearer {API_KEY}"
    (trace, *_) = run.traces(result.best.id, "val", 1)
    roles = ["system", "user", "assistant", "user", "assistant"]
    assert [turn.role for turn in trace.episode] == roles
    assert trace.episode[0].text == "[the current prompt]"
    assert "\n[assistant] ### " in next(each for each in sent if each.is_reflection).texts[0]


def test_one_model_in_both_roles_does_not_wait_for_itself(run, serve):
    provider = serve(script=lambda _: Response("<prompt>Go.</prompt>", seconds=0.01))
    options = {"reflection_model": "openai/task", "concurrency": 2, "max_rounds": 1}
    assert agent(run, provider, code.asks_twice, **options).spend.reflections == 4


@pytest.mark.parametrize("isolate", [False, True])
def test_a_repeated_request_gets_a_new_reply_and_a_repeated_episode_pays_nothing(
    run, serve, isolate
):
    number = count()
    provider = serve(script=lambda _: Response(str(next(number))))
    result, _ = scored(run, provider, code.samples_three, [{"input": "Pick."}], isolate=isolate)
    assert (result.seed.val.score, result.spend.evals, provider.stats.task) == (3, 2, 3)


def test_the_budget_holds_and_an_episode_that_it_cut_short_is_no_score(run, serve):
    provider = serve()
    options = {"max_cost": 8, "task_params": {"max_tokens": 8}, **PRICES}
    result = agent(run, provider, code.hides_errors, **options)
    assert result.stop_reason == "max_cost"
    assert 4 < result.spend.cost <= 8
    for candidate in run.state.population.by_id.values():
        for row in candidate.outcomes.values():
            assert row.objectives["tokens"] >= 3 * 25  # all three calls


@pytest.mark.parametrize("status", [400, 500])
def test_an_episode_that_the_provider_cut_short_is_no_score_whatever_it_returns(run, serve, status):
    provider = serve(
        script=lambda r: Response("Bad.", status=status) if "b 2" in r.texts[0] else None
    )
    rows = [{"input": name} for name in "abc"]
    result, _ = scored(run, provider, code.hides_errors, rows, retries=0)
    assert (result.seed.val.n, result.seed.val.missing) == (2, 1)


def test_a_refused_key_fails_the_run_although_the_agent_hides_it(run, serve):
    provider = serve(script=lambda _: Response("Wrong key.", status=401))
    with pytest.raises(evofleet.RunFailed, match="API key"):
        agent(run, provider, code.hides_errors)


def test_an_agent_that_never_stops_costs_one_row_and_slow_replies_do_not_time_out(run, serve):
    provider = serve(script=lambda _: Response("Yes.", seconds=1))
    rows = [{"input": "a"}, {"input": "loop"}]
    result, _ = scored(run, provider, code.never_stops, rows, max_turns=4, metric_timeout=3)
    assert (result.seed.val.score, result.seed.val.failed, provider.stats.task) == (0.5, 1, 4)


def test_a_blocking_call_in_a_coroutine_does_not_use_up_other_rows_time(run, serve):
    provider = serve(script=lambda _: Response("Yes.", seconds=0.7))
    rows = [{"input": name} for name in "abcde"]
    result, _ = scored(run, provider, code.blocks_on_it, rows, metric_timeout=2)
    assert result.seed.val.score == 1


def test_a_client_that_times_out_pays_once_and_never_scores_its_impatience(run, serve):
    provider = serve(script=lambda _: Response("Yes.", seconds=2.5))
    options = {"task_model": "openai/task", "api_base": provider.url, "redis": run.url}
    rows = [{"retries": 20}, {"retries": 0}]
    score = evofleet.verify(
        prompt="Go.", data=rows, evaluator=code.impatient, **options
    ).candidate.score
    assert (score.score, provider.stats.repeats) == (1, 0)


def test_a_retry_gets_the_reply_that_it_missed_and_a_repeat_gets_another(run, serve):
    provider = serve(script=lambda _: Response(str(provider.stats.task)))
    _, (trace,) = scored(run, provider, code.retries_after_its_reply_was_sent, [{"input": "Hi."}])
    assert trace.feedback == "0 0 1"


def test_openais_client_can_stream_a_tool_call(run, serve):
    provider = serve(script=lambda _: Response("Wait.", tool_calls=[("find", {"a": 1})]))
    _, (trace,) = scored(run, provider, code.streams, [{"input": "Hi."}])
    assert json.loads(trace.feedback) == ["Wait.", [["find", '{"a": 1}']], True]


def test_the_endpoint_serves_only_a_running_evaluation_and_what_it_can_meter(run, serve):
    cases = [
        ("own", {"n": 1, "user": None}, "200"),
        ("own", {"model": "judge"}, "200"),
        ("earlier", {}, "401"),
        ("provider's", {}, "401"),
        ("own", {"model": "gpt-5"}, "400 The model 'gpt-5' is not one of the run's"),
        ("own", {"n": 5}, "400 evofleet cannot meter a call with the parameter n"),
        ("own", {"api_base": "x"}, "400 evofleet cannot meter a call with the parameter api_base"),
        ("own", {"max_tokens": "9"}, "400 max_tokens must"),
        ("own", {"tools": [{"type": "web_search"}]}, "400 Each tool must be a function"),
        ("own", {"messages": [{"role": "user", "content": [{"type": "file"}]}]}, "400 messages"),
        ("own", {"path": "/responses"}, "404 evofleet serves only POST /chat/completions"),
    ]
    rows = [
        {"key": key, "path": body.pop("path", "/chat/completions"), "body": body, "wanted": wanted}
        for key, body, wanted in cases
    ]
    provider = serve()
    _, traces = scored(run, provider, code.posts, rows, judge_model="openai/judge", serial=True)
    assert sorted(t.feedback[:3] for t in traces) == sorted(row["wanted"][:3] for row in rows)
    assert all(any(t.feedback.startswith(row["wanted"]) for t in traces) for row in rows)
    assert (provider.stats.task, provider.stats.judgement) == (1, 1)


def test_a_command_finds_the_model_in_its_environment(serve, needs_services):
    program = """
import json, os, urllib.request as http
body = {"model": os.environ["OPENAI_MODEL"], "messages": [{"role": "user", "content": "Hi."}]}
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
reply = json.load(http.urlopen(http.Request(url, json.dumps(body).encode(), headers)))
print(reply["choices"][0]["message"]["content"])
"""
    provider = serve(script=lambda _: Response("7"))
    options = {"task_model": "openai/task", "api_base": provider.url}
    verified = evofleet.verify(prompt="Go.", command=[sys.executable, "-Sc", program], **options)
    assert (verified.candidate.score.score, verified.spend.episode_calls) == (7, 1)


def test_a_function_model_is_tried_before_anything_is_spent(run, serve):
    provider = serve()
    with pytest.raises(evofleet.BadInput, match=r"first, short call.*must return text"):
        run(provider, reflection_model=code.lists_it)
    assert provider.stats.task == 0
