"""The `lm` that an evaluator is handed: the run's task model, behind the worker's endpoint."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from evofleet.infra.event_loop import in_thread
from evofleet.pipelines.data.tool_calls import Output
from evofleet.pipelines.errors import EvofleetError


class CallRefused(EvofleetError):
    """A call through `lm` got no reply. `code` says why, as the endpoint's error does."""

    def __init__(self, message: str, code: str = "invalid_request") -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class LM:
    """The run's task model, for one evaluation.

    Call it, or give `base_url`, `api_key` and `model` to any client of OpenAI's Chat Completions
    API. Either way a call goes through the run's cache, rate limits, retries and budget, and into
    the row's trace. The key is not the provider's, and ends with the evaluation.
    """

    base_url: str
    api_key: str = field(repr=False)
    model: str

    def __call__(self, messages: str | Sequence[Mapping[str, Any]], /, **params: Any) -> Output:
        """Return the reply to a chat or to one user message. `params` are those of OpenAI's API.

        It raises `EvofleetError` if there is none. You need not catch that: an evaluation that the
        budget or the provider cut short gets no score, whatever it returns.
        """
        chat = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        body = {"model": self.model, **params, "messages": list(chat), "stream": False}
        return Output.of(post(self, "chat/completions", body)["choices"][0]["message"])

    async def acall(self, messages: str | Sequence[Mapping[str, Any]], /, **params: Any) -> Output:
        """Return what calling it returns, without blocking the event loop."""
        return await in_thread(partial(self, messages, **params))


def post(lm: LM, path: str, body: Mapping[str, Any]) -> Any:
    """Send JSON to the endpoint, and return its answer. No proxy setting can redirect it."""
    url, data = urlsplit(lm.base_url), json.dumps(body).encode()
    with closing(HTTPConnection(url.netloc)) as connection:
        connection.request(
            "POST", f"{url.path}/{path}", data, {"Authorization": f"Bearer {lm.api_key}"}
        )
        answer = json.load(response := connection.getresponse())
    if response.status != 200:
        raise CallRefused(answer["error"]["message"], answer["error"]["code"])
    return answer
