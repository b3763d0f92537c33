"""Using a provider's prompt cache for the prefix that all of a candidate's requests share."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from itertools import chain
from os.path import commonprefix
from typing import Any, NamedTuple

from evofleet.infra.models.prices import Listing
from evofleet.infra.models.request import Request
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


class Warmups:
    """Lets one call with a new prefix go first, as calls that arrive together each pay to write."""

    def __init__(self) -> None:
        self._warm_until: dict[str, float] = {}  # the latest used come last
        self._under_way: dict[str, asyncio.Event] = {}

    @asynccontextmanager
    async def turn(
        self, request: Request, listing: Listing, endpoint: str
    ) -> AsyncIterator[Callable[[], None]]:
        """Wait until the request may be sent, and yield what to call when it is."""
        if (prefix := prefix_of(request, listing)) is None:
            yield lambda: None
            return
        *before, last = request.messages[: prefix.place + 1]
        model, loop = request.model, asyncio.get_running_loop()
        start = last["content"][: prefix.length]
        key = digest(model.name, endpoint, model.params.get("tools"), before, start)
        while first := self._under_way.get(key):
            await first.wait()
        own = asyncio.Event()
        if self._warm_until.get(key, 0) <= loop.time():
            self._under_way[key] = own

        def release() -> None:
            own.set()
            if self._under_way.get(key) is own:
                del self._under_way[key]

        def sent() -> None:
            self._warm_until.pop(key, None)
            self._warm_until[key] = loop.time() + _LIFETIME
            if len(self._warm_until) > _MOST_PREFIXES:
                del self._warm_until[next(iter(self._warm_until))]
            if self._under_way.get(key) is own:
                loop.call_later(_PREFILL, release)

        try:
            yield sent
        finally:
            release()
