"""One attempt at a call, by either transport, at a server that answers any path as it is told."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from evofleet.infra.models.request import Request
from evofleet.infra.models.routing import Routes, load_litellm
from evofleet.pipelines.config.spec import Model

KEYS = ("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AZURE_API_KEY", "OPENROUTER_API_KEY")


@pytest.fixture
def google_login(monkeypatch):
    """Stands in for Google's login, which would ask Google's servers. Set `error` to fail it."""
    load_litellm()
    from litellm.llms.vertex_ai.vertex_llm_base import VertexBase

    login = SimpleNamespace(error=None)

    def token(*_, **__):
        if login.error:
            raise login.error
        return "token-of-a-test", "project"

    async def token_async(*_, **__):
        return token()

    monkeypatch.delattr(VertexBase, "load_auth")  # so that no other path reaches the real one
    monkeypatch.setattr(VertexBase, "get_access_token", token)
    monkeypatch.setattr(VertexBase, "get_access_token_async", token_async)
    monkeypatch.setenv("VERTEXAI_PROJECT", "project")
    monkeypatch.setenv("VERTEXAI_LOCATION", "us-central1")
    return login


@pytest.fixture
def attempt(monkeypatch, google_login):
    for name in (*KEYS, "GROQ_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(name, "key-of-a-test")
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")

    def send(
        name,
        transport,
        body,
        status=200,
        headers=None,
        *,
        messages=None,
        own=(),
        guards_keys=False,
        **model,
    ):
        async def answer(incoming):
            send.received = await incoming.json()
            send.headers = str(incoming.headers) + incoming.query_string
            text = body if isinstance(body, str) else json.dumps(body)
            return web.json_response(text=text, status=status, headers=headers)

        async def call():
            async with RawTestServer(answer) as server:
                url, routes = str(server.make_url("/v1")), Routes(guards_keys=guards_keys)
                given = Model(name=name, api_base=url, transport=transport, **model)
                chat = messages or [{"role": "user", "content": "Hello."}]
                try:
                    route = await routes.of(given)
                    return await route.send(Request("eval", given, chat, True, own_texts=own))
                finally:
                    await routes._pool.session.close()

        return asyncio.run(call())

    return send
