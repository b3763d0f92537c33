"""One contract for both transports."""

import socket

import pytest

import evofleet
from evofleet.infra.models.prices import listing_of
from evofleet.infra.models.routing import goes_direct
from evofleet.pipelines.config.spec import Model
from evofleet.testing import Response
from tests.support import API_KEY, ONCE, knows, recording, reflecting

pytestmark = pytest.mark.xdist_group("litellm")  # so that one worker alone imports it
OPENAI = "https://api.openai.com/v1"
both = pytest.mark.parametrize("transport", ["direct", "litellm"])


@both
def test_a_request_its_key_and_its_price(run, serve, transport):
    provider = serve()
    requests, params = recording(provider), {"top_p": 0.5, "extra_body": {"top_k": 3}}
    models = {"task_model": "openai/gpt-4.1-mini", "reflection_model": None, "task_params": params}
    result = run(provider, **models, strategies=["examples"], transport=transport, **ONCE)
    body, stats = dict(requests[0].body), provider.stats
    assert [message["role"] for message in body.pop("messages")] == ["system", "user"]
    assert body == {"model": "gpt-4.1-mini", "top_p": 0.5, "top_k": 3}
    assert requests[0].headers["Authorization"] == f"Bearer {API_KEY}"
    assert result.spend.tokens == stats.input_tokens + stats.output_tokens
    listed = (0.4 * stats.input_tokens + 1.6 * stats.output_tokens) / 1e6
    assert result.spend.cost == pytest.approx(listed)


@both
def test_each_kind_of_failure_has_its_effect(run, serve, transport):
    provider = serve()
    troubles = [
        Response("slow down", status=429),
        Response("oops", status=500),
        Response("This model's maximum context length is 8 tokens.", status=400),
        Response("", finish_reason="content_filter"),
        Response(None),
    ]
    first = dict(zip((row["input"] for row in provider.world.val), troubles, strict=False))
    provider.script = lambda r: first.pop(r.texts[-1], Response(knows(provider).get(r.texts[-1])))
    result = run(provider, transport=transport, **ONCE)
    assert (result.seed.val.n, result.seed.val.score) == (10, 0.9)
    causes = sorted(failure.error.split(": ")[1] for failure in run.state.evaluations.failures)
    assert causes == ["the provider's content filter stopped it", "the request is too long"]


@both
def test_content_in_parts_is_read_and_a_refusal_is_one(run, serve, transport):
    def script(request):
        parts = [{"type": "text", "text": text} for text in ("It is ", answers[request.texts[-1]])]
        refuses = request.texts[-1] == provider.world.val[0]["input"]
        message = {"content": None, "refusal": "I cannot."} if refuses else {"content": parts}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        return Response("", body={"choices": [choice]})

    provider = serve(script=script)
    answers = knows(provider)
    models = {"task_model": "openai/gpt-4.1-mini", "reflection_model": None}
    result = run(provider, **models, strategies=["examples"], transport=transport, **ONCE)
    assert (result.seed.val.n, result.seed.val.score) == (12, pytest.approx(11 / 12))
    assert result.spend.tokens == provider.stats.input_tokens + provider.stats.output_tokens
    assert any("refused to answer: 'I cannot.'" in warning for warning in result.warnings)
    assert not any("empty reply" in warning for warning in result.warnings)


@both
def test_a_refused_key_or_connection_stops_the_run(run, serve, transport):
    provider = serve(script=lambda _: Response(f"no {API_KEY}", status=401))
    with pytest.raises(evofleet.RunFailed, match=r"HTTP 401.*no \[OPENAI_API_KEY\]"):
        run(provider, transport=transport)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        with pytest.raises(evofleet.RunFailed, match="cannot connect"):
            run(provider, transport=transport, api_base=url, retries=0)


@both
@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("You have reached your specified API usage limits.", "needs payment"),  # Anthropic
        ("API key not valid.", "key is missing or was refused"),  # Gemini
    ],
)
def test_a_400_about_the_account_stops_the_run(run, serve, transport, message, cause):
    with pytest.raises(evofleet.RunFailed, match=cause):
        run(serve(script=lambda _: Response(message, status=400)), transport=transport)


@both
@pytest.mark.parametrize("price", [None, (0.4, 1.6)])
def test_reasoning_that_is_only_in_the_total_is_paid_for(run, serve, transport, price):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 2010}
    provider = serve(script=lambda _: Response("1", body={"usage": usage}))
    models = {"task_model": "openai/gpt-4.1-mini", "task_price": price, "reflection_model": None}
    spend = run(provider, **models, strategies=["examples"], transport=transport, **ONCE).spend
    assert spend.cost == pytest.approx(spend.evals * (10 * 0.4 + 2000 * 1.6) / 1e6)


@both
def test_a_refusal_inside_a_200_is_one(run, serve, transport):
    body = {"choices": None, "error": {"message": "Top up.", "code": 402}}
    with pytest.raises(evofleet.RunFailed, match="needs payment"):
        run(serve(script=lambda _: Response(body=body)), transport=transport)


@pytest.mark.parametrize(
    "error", ["No such route.", {"message": "No.", "code": "insufficient_quota"}]
)
def test_an_error_inside_a_200_uses_no_budget(run, serve, error):
    body = {"choices": None, "usage": None, "error": error}
    with pytest.raises(evofleet.RunFailed, match="it answered with an error"):
        run(serve(script=lambda _: Response(body=body)), retries=0)
    assert evofleet.Run(run.last, redis=run.url).status().spend.evals == 0


def test_empty_replies_are_warned_of_and_not_cached(run, serve):
    provider = serve(script=lambda _: Response(None))
    assert "gave an empty reply" in " ".join(run(provider, **ONCE).warnings)
    provider.script = lambda request: Response(knows(provider).get(request.texts[-1]))
    assert run(provider, **ONCE).seed.val.score == 1


def test_a_cost_without_usage_is_called_an_upper_bound(run, serve):
    provider = serve(script=lambda _: Response("1", body={"usage": None}))
    result = run(provider, task_price=(1, 1), reflection_price=(1, 1), max_cost=5, **ONCE)
    assert "upper bound" in " ".join(result.warnings)


def test_a_reply_in_parts_is_its_text(run, serve):
    def in_parts(request):
        text = knows(provider).get(request.texts[-1], "No.")
        parts = [{"type": "thinking", "thinking": "7"}, {"type": "text", "text": text}]
        return Response(body={"choices": [{"message": {"content": parts}}]})

    provider = serve(script=in_parts)
    assert run(provider, **ONCE).seed.val.score == 1


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ({"service_tier": "priority"}, "Give task_price"),
        ({"models": ["dearer"]}, "evofleet manages it"),
        ({"n_predict": -1}, "give max_tokens"),
    ],
)
def test_no_parameter_gets_round_the_ceiling_of_a_call(run, serve, body, advice):
    with pytest.raises(evofleet.BadInput, match=advice):
        run(serve(), task_params={"extra_body": body}, max_cost=1)


def test_the_direct_transport_follows_no_redirect(run, serve):
    other = serve()
    moved = Response("", status=307, headers={"Location": f"{other.url}/chat/completions"})
    with pytest.raises(evofleet.RunFailed, match="it redirects to"):
        run(serve(script=lambda _: moved))
    assert other.stats.first_request is None


@pytest.mark.parametrize(
    ("model", "direct"),
    [
        ({"name": "openai/own", "api_base": "http://gpu.test/v1"}, True),
        ({"name": "openrouter/maker/large"}, True),
        ({"name": "openai/gpt-6-luna", "api_base": OPENAI}, True),
        ({"name": "openai/gpt-6-luna", "api_base": OPENAI, "params": {"tools": []}}, False),
        ({"name": "openai/gpt-5-pro", "api_base": OPENAI}, False),
        ({"name": "openai/unlisted", "api_base": OPENAI}, False),
        ({"name": "openai/own", "params": {"drop_params": True}}, False),
        ({"name": "anthropic/large"}, False),
    ],
)
def test_the_transport_is_chosen_by_the_model(model, direct):
    assert goes_direct(Model(**model)) is direct


def test_a_transport_that_cannot_serve_is_refused():
    with pytest.raises(evofleet.BadInput, match="cannot use the direct transport"):
        goes_direct(Model(name="anthropic/large", transport="direct"))


@both
def test_a_key_that_a_reply_repeats_is_stored_nowhere(run, serve, transport, database):
    provider = serve(script=lambda request: Response(f"Got {request.headers['Authorization']}"))
    result = run(provider, transport=transport, **ONCE)
    assert {t.output for t in run.traces(result.seed.id, "val", 12)} == {"Got Bearer [api_key]"}
    assert API_KEY.encode() not in b"".join(database.hvals("evofleet:cache"))


def test_a_reply_that_is_cut_off_with_an_error_costs_one_proposal(run, serve):
    error = Response("Could not finish the message because max_tokens was reached.", status=400)
    assert run(serve(script=reflecting(error)), **ONCE).status == "finished"
    assert "cut off" in run.state.proposals.refusals[0].detail


def test_a_deprecated_model_is_warned_of_by_a_run_and_by_doctor(run, serve, cli):
    provider, date = serve(), listing_of("openai/gpt-5")["deprecation_date"]
    assert date in " ".join(run(provider, task_model="openai/gpt-5", **ONCE).warnings)
    checks = cli("doctor", "--task-model", "openai/gpt-5", "--api-base", provider.url)
    assert date in checks.output
