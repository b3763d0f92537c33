"""Using a provider's prompt cache for the prefix that all of a candidate's requests share."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from math import inf
from os.path import commonprefix
from typing import Any, NamedTuple

from evofleet.infra.models.prices import Listing, rates_of
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.pipelines.data.messages import Message
from evofleet.pipelines.records import digest

_USUAL_MINIMUM = 1024  # tokens, below which a provider caches nothing
_BYTES_A_TOKEN = 3  # low, as a mark on a prefix that is too short costs nothing
_ANTHROPICS_MARK = {"cache_control": {"type": "ephemeral"}}
_OPENAIS_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_LIFETIME = 300  # seconds that a provider keeps a prefix after its last use, at least
_PREFILL = 5  # seconds, by which a provider has read a request, though it may not have replied
_MOST_PREFIXES = 4096


class Prefix(NamedTuple):
    """A request's shared prefix ends after so many characters of the message at this place."""

    place: int
    length: int


def prefix_of(request: Request, listing: Listing) -> Prefix | None:
    """Return the start of a request that is the candidate's own text, if it is worth caching."""
    if not (request.own_texts and (_mark(request, listing) or _has_discount(listing))):
        return None
    prefix, size = None, len(str(request.model.params.get("tools", "")))
    for place, message in enumerate(request.messages):
        text = message.get("content")
        if not (isinstance(text, str) and (length := _shared(text, request.own_texts))):
            break
        prefix, size = Prefix(place, length), size + len(text[:length].encode())
        if length < len(text):
            break
    return prefix if size >= _least_bytes(listing) else None


def least_cost(request: Request, route: Route) -> float:
    """Return a low estimate of a call's cost, with any prefix read from the provider's cache."""
    price, rates = route.price(request.model), rates_of(route.listing, request.model.price, 0)
    if rates and prefix_of(request, route.listing):
        price = price.model_copy(update={"input": 1e6 * rates.cache_read})
    return request.floor(price)


def marked(request: Request, listing: Listing) -> tuple[Sequence[Message], dict[str, Any]]:
    """Return the messages with the mark that the provider needs, and more fields for the body.

    OpenAI would also write each whole request to its cache, at a surcharge. Only an agent's next
    turn reads that back, so other calls turn it off.
    """
    mark, messages, params = _mark(request, listing), request.messages, request.model.params
    if not mark or _is_marked(request):
        return messages, {}
    is_long = request.size + len(str(params.get("tools", ""))) >= _least_bytes(listing)
    is_explicit = mark is _OPENAIS_MARK and is_long and request.kind != "turn"
    fields = {"prompt_cache_options": {"mode": "explicit"}} if is_explicit else {}
    if (prefix := prefix_of(request, listing)) is None:
        return messages, fields
    place, length = prefix
    text = messages[place]["content"]
    parts = [{"type": "text", "text": text[:length]} | mark]
    parts += [{"type": "text", "text": text[length:]}] if text[length:] else []
    return [*messages[:place], messages[place] | {"content": parts}, *messages[place + 1 :]], fields


def _shared(text: str, own_texts: Sequence[str]) -> int:
    """Return the length of the text if it is an own one, or else of the lines that start one."""
    if text in own_texts:
        return len(text)
    same = max(len(commonprefix([text, own])) for own in own_texts)  # noqa: RUF071  (no paths)
    lines = text[: text.rfind("\n", 0, same) + 1]
    # Providers refuse a part that is blank.
    return len(lines) if lines.strip() and text[len(lines) :].strip() else 0


def _mark(request: Request, listing: Listing) -> dict[str, Any] | None:
    """Return the mark that ends a prefix for this model. Most providers need none."""
    name = request.model.name
    if name.startswith("anthropic/") or ("claude" in name and _has_discount(listing)):
        return _ANTHROPICS_MARK
    return _OPENAIS_MARK if listing.get("supports_prompt_cache_breakpoint") else None


def _has_discount(listing: Listing) -> bool:
    return bool(listing.get("cache_read_input_token_cost"))


def _least_bytes(listing: Listing) -> int:
    return _BYTES_A_TOKEN * int(listing.get("prompt_cache_min_tokens", _USUAL_MINIMUM))


def _is_marked(request: Request) -> bool:
    """Return whether the user manages the cache, by a parameter or by marks of their own."""
    contents = (message.get("content") for message in request.messages)
    parts = chain(request.messages, *(each for each in contents if isinstance(each, list)))
    given = json.dumps(request.model.params)
    marks = {*_ANTHROPICS_MARK, *_OPENAIS_MARK, "prompt_cache_options"}
    return any(f'"{name}"' in given for name in marks) or any(marks & p.keys() for p in parts)


@dataclass
class _Warmup:
    warm_until: float = -inf
    first_call: asyncio.Lock = field(default_factory=asyncio.Lock)


class Warmups:
    """Lets one call with a new prefix go first, as calls that arrive together each pay to write."""

    def __init__(self) -> None:
        self._of = lru_cache(_MOST_PREFIXES)(lambda key: _Warmup())

    @asynccontextmanager
    async def turn(
        self, run: str, request: Request, route: Route
    ) -> AsyncIterator[Callable[[], None]]:
        """Wait until the request may be sent, and yield what to call when it is.

        A run waits only for its own calls, as another's may be waiting for its budget.
        """
        if (prefix := prefix_of(request, route.listing)) is None:
            yield lambda: None
            return
        *before, last = request.messages[: prefix.place + 1]
        start, tools = last["content"][: prefix.length], request.model.params.get("tools")
        warmup = self._of(digest(run, route.model, route.endpoint, tools, before, start))
        loop = asyncio.get_running_loop()
        with ExitStack() as first:
            await warmup.first_call.acquire()
            first.callback(warmup.first_call.release)
            if warmup.warm_until > loop.time():
                first.close()

            def sent() -> None:
                warmup.warm_until = loop.time() + _LIFETIME
                loop.call_later(_PREFILL, first.close)

            yield sent
