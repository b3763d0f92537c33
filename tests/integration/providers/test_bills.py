"""What a reply says of its cost, and the marks for prompt caches, through both transports."""

import pytest

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.models.options import for_shortest_reply, with_reply_limit
from evofleet.infra.models.prices import listing_of
from evofleet.infra.models.routing import load_litellm
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.errors import BadInput
from tests.integration.providers.documented import ending

pytestmark = pytest.mark.xdist_group("litellm")
both = pytest.mark.parametrize("transport", ["direct", "litellm"])
TOKENS = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
PROMPT = "Follow this rule.\n" * 300
CLAUDE = {
    "type": "message",
    "model": "claude-sonnet-5",
    "role": "assistant",
    "content": [{"type": "text", "text": "Yes."}],
    "stop_reason": "end_turn",
    "usage": {
        "input_tokens": 10,
        "cache_read_input_tokens": 2000,
        "cache_creation_input_tokens": 100,
        "output_tokens": 5,
    },
}


def listed(model, **tokens):
    return sum(count * listing_of(model)[rate] for rate, count in tokens.items())


def paid(reply):
    return pytest.approx(reply.cost - reply.saving)


@both
@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0.25}, 0.25),
        ({"cost": 0}, 0),
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.21),
    ],
)
def test_a_reported_cost_wins(attempt, transport, usage, cost):
    body, price = ending("stop") | {"usage": TOKENS | usage}, {"input": 1, "output": 1}
    assert paid(attempt("openrouter/maker/model", transport, body, price=price)) == cost


@both
def test_the_service_tier_and_cache_writes_of_a_reply_set_its_rates(attempt, transport):
    details = {"prompt_tokens_details": {"cached_tokens": 300, "cache_write_tokens": 600}}
    body = ending("stop") | {"usage": TOKENS | details, "service_tier": "priority"}
    assert paid(attempt("openai/gpt-6-luna", transport, body)) == listed(
        "openai/gpt-6-luna",
        input_cost_per_token_priority=100,
        cache_read_input_token_cost_priority=300,
        cache_creation_input_token_cost_priority=600,
        output_cost_per_token_priority=100,
    )


@pytest.mark.parametrize(("provider", "transport"), [("openai", "direct"), ("azure", "litellm")])
def test_the_model_that_answered_sets_the_price(attempt, provider, transport):
    body = ending("stop") | {"usage": TOKENS, "model": "gpt-4o-2024-08-06"}
    served = f"{provider}/gpt-4o-2024-08-06"
    cost = listed(served, input_cost_per_token=1000, output_cost_per_token=100)
    assert paid(attempt(f"{provider}/gpt-4o-mini", transport, body)) == cost


@both
@pytest.mark.parametrize(("status", "body"), [(200, ending("content_filter")), (500, {})])
def test_a_failure_with_usage_has_a_bill(attempt, transport, status, body):
    with pytest.raises(CallFailed) as raised:
        attempt(
            "openai/any",
            transport,
            body | {"usage": TOKENS},
            status,
            price={"input": 1, "output": 2},
        )
    assert raised.value.bill.cost == pytest.approx(0.0012)


@both
def test_a_reply_without_usage_has_no_cost(attempt, transport):
    assert attempt("openai/gpt-4o", transport, ending("stop") | {"usage": None}).cost is None


def test_anthropic_gets_its_mark_and_is_paid_by_kind_of_token(attempt):
    chat = [{"role": "system", "content": PROMPT}, {"role": "user", "content": "Row."}]
    reply = attempt("anthropic/claude-sonnet-5", "litellm", CLAUDE, messages=chat, own=(PROMPT,))
    mark = {"cache_control": {"type": "ephemeral"}}
    assert attempt.received["system"] == [{"type": "text", "text": PROMPT} | mark]
    assert paid(reply) == listed(
        "anthropic/claude-sonnet-5",
        input_cost_per_token=10,
        cache_read_input_token_cost=2000,
        cache_creation_input_token_cost=100,
        output_cost_per_token=5,
    )
    uncached = listed("claude-sonnet-5", input_cost_per_token=2110, output_cost_per_token=5)
    assert reply.cost == pytest.approx(uncached)


@both
def test_openai_gets_its_mark_before_a_templates_input(attempt, transport):
    chat, own = [{"role": "user", "content": f"{PROMPT}Row: 7"}], (f"{PROMPT}Row: {{input}}",)
    attempt("openai/gpt-6-luna", transport, ending("stop"), messages=chat, own=own)
    assert attempt.received["prompt_cache_options"] == {"mode": "explicit"}
    assert attempt.received["messages"][0]["content"] == [
        {"type": "text", "text": PROMPT, "prompt_cache_breakpoint": {"mode": "explicit"}},
        {"type": "text", "text": "Row: 7"},
    ]


@pytest.mark.parametrize(
    ("model", "prompt", "params"),
    [
        ("openai/gpt-6-luna", "Short.", {}),
        ("openai/gpt-4o", PROMPT, {}),
        ("openai/own", PROMPT, {}),
        ("openai/gpt-6-luna", PROMPT, {"extra_body": {"prompt_cache_options": {"ttl": "30m"}}}),
    ],
)
def test_a_request_that_needs_no_mark_is_sent_as_it_is(attempt, model, prompt, params):
    chat = [{"role": "system", "content": prompt}, {"role": "user", "content": "Row."}]
    attempt(model, "direct", ending("stop"), messages=chat, own=(prompt,), params=params)
    sent = {"model": model.partition("/")[2], "messages": chat}
    assert attempt.received == sent | params.get("extra_body", {})


@pytest.mark.parametrize(
    "params",
    [{"reasoning_effort": "high"}, {"thinking": {"type": "enabled", "budget_tokens": 9000}}],
)
def test_claudes_reply_limit_lies_above_its_thinking_budget(attempt, params):
    model = Model(name="anthropic/claude-haiku-4-5", params=params)
    for limited in (with_reply_limit(model, "task").params, for_shortest_reply(params)):
        attempt(model.name, "litellm", CLAUDE, params=limited)
        assert attempt.received["max_tokens"] > attempt.received["thinking"]["budget_tokens"]


@pytest.mark.parametrize("name", ["anthropic/claude-opus-99-1", "openai/gpt-99-mini"])
def test_an_unlisted_model_of_a_known_family_has_no_price(name):
    load_litellm()
    from evofleet.infra.models.transports.via_litellm import route_of

    with pytest.raises(BadInput, match="litellm lists none"):
        route_of(model := Model(name=name)).price(model)


@both
def test_openais_organization_and_project_are_sent(attempt, transport, monkeypatch):
    monkeypatch.setenv("OPENAI_ORGANIZATION", "org-own")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-own")
    attempt("openai/gpt-6-luna", transport, ending("stop"))
    assert "'openai-organization': 'org-own'" in attempt.headers.lower()
    assert "'openai-project': 'proj-own'" in attempt.headers.lower()
