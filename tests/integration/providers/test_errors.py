"""Each provider's documented errors mean the same through both transports."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from google.auth import exceptions as google

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.models.key_hosts import is_foreign
from evofleet.infra.models.request import Request
from evofleet.infra.models.transports.openai_http import Pool, route_of
from evofleet.pipelines.config.spec import Model
from tests.integration.providers.documented import CASES, ending
from tests.support import API_KEY

pytestmark = pytest.mark.xdist_group("litellm")


@pytest.mark.parametrize("transport", ["direct", "litellm"])
@pytest.mark.parametrize(
    ("model", "case"),
    [
        pytest.param(model, case, id=f"{model.partition('/')[0]}-{place}-{case.status}")
        for model, cases in CASES.items()
        for place, case in enumerate(cases)
    ],
)
def test_a_documented_error(attempt, transport, model, case):
    name = model if transport == "litellm" else "openai/any"
    with pytest.raises(CallFailed) as raised:
        attempt(name, transport, case.body, case.status, case.headers)
    failure = raised.value
    assert (failure.kind, failure.retry_after) == (case.kind, case.wait), str(failure)
    assert failure.maybe_billed == case.maybe_billed


@pytest.mark.parametrize(
    ("error", "kind", "says"),
    [
        (google.DefaultCredentialsError("None found."), "fatal", "credentials are missing"),
        (google.RefreshError("invalid_grant"), "fatal", "credentials are missing"),
        (ValueError("Could not resolve project_id"), "fatal", "credentials are missing"),
        (ImportError("Install the SDK."), "fatal", "needs another package"),
        (google.RefreshError("Too busy.", retryable=True), "unreachable", "access token"),
        (google.TransportError("No route."), "unreachable", "access token"),
    ],
)
def test_a_failed_login_at_vertex_is_named_and_not_billed(attempt, google_login, error, kind, says):
    google_login.error = error
    with pytest.raises(CallFailed, match=says) as raised:
        attempt("vertex_ai/gemini-2.5-flash", "litellm", ending("stop"))
    assert (raised.value.kind, raised.value.maybe_billed) == (kind, False)
    assert str(raised.value).endswith(error.args[0])


@pytest.mark.parametrize(
    "model", ["gemini/gemini-2.5-flash", "azure/deployment", "anthropic/claude-sonnet-5"]
)
def test_a_missing_key_fails_at_once_and_is_not_billed(attempt, monkeypatch, model):
    monkeypatch.delenv(f"{model.partition('/')[0].upper()}_API_KEY")
    monkeypatch.delenv("GOOGLE_API_KEY", raising=False)
    with pytest.raises(CallFailed, match="missing") as raised:
        attempt(model, "litellm", ending("stop"))
    assert (raised.value.kind, raised.value.maybe_billed) == ("fatal", False)


@pytest.mark.parametrize(
    ("variable", "scheme", "status", "kind"),
    [
        ("HTTP_PROXY", "http", 200, None),
        ("ALL_PROXY", "http", 200, None),
        ("HTTPS_PROXY", "https", 407, "fatal"),
        ("HTTPS_PROXY", "https", 502, "unreachable"),
    ],
)
def test_a_proxy_without_a_scheme_is_used_and_its_refusal_is_not_billed(
    monkeypatch, variable, scheme, status, kind
):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)

    async def proxy(_):
        return web.json_response(ending("stop"), status=status)

    async def origin(_):
        return web.Response(status=404)

    async def call():
        pool = Pool()
        async with RawTestServer(proxy) as near, RawTestServer(origin) as far, pool.session:
            monkeypatch.setenv(variable, f"127.0.0.1:{near.port}")
            model = Model(name="openai/any", api_base=f"{scheme}://127.0.0.1:{far.port}/v1")
            return await route_of(model, pool).send(Request("eval", model, [], capped=False))

    if kind is None:
        assert asyncio.run(call()).text == "Half an"
        return
    with pytest.raises(CallFailed) as raised:
        asyncio.run(call())
    assert (raised.value.kind, raised.value.maybe_billed) == (kind, False)


@pytest.mark.parametrize("on_a_fleet", [True, False])
@pytest.mark.parametrize(
    ("model", "transport"),
    [
        ("openrouter/maker/model", "direct"),
        ("openrouter/maker/model", "litellm"),
        ("anthropic/claude-sonnet-5", "litellm"),
        ("gemini/gemini-2.5-flash", "litellm"),
        ("groq/model", "litellm"),
    ],
)
def test_a_fleet_sends_a_providers_key_to_no_other_host(attempt, model, transport, on_a_fleet):
    with pytest.raises(CallFailed, match="key is missing"):
        attempt(model, transport, "No.", 401, guards_keys=on_a_fleet)
    assert ("key-of-a-test" in attempt.headers) != on_a_fleet
    assert API_KEY not in attempt.headers


def test_a_gateway_that_the_operator_names_gets_the_key(monkeypatch):
    model = Model(name="anthropic/any", api_base="https://gateway.test/v1")
    assert is_foreign(model, "anthropic")
    monkeypatch.setenv("ANTHROPIC_API_BASE", "https://gateway.test")
    assert not is_foreign(model, "anthropic")
