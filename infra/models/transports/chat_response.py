"""Reading the body of a chat completion in OpenAI's form."""

import json
from typing import Any

from evofleet.infra.models import prices
from evofleet.infra.models.failures import of_ending
from evofleet.infra.models.request import Request
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.data.messages import message as message_of
from evofleet.pipelines.data.tool_calls import as_sent, calls_in
from evofleet.pipelines.text import well_formed

# A provider needs these back in the next request, with the calls that they led to.
_REASONING = ("thinking_blocks", "reasoning_content", "reasoning_details")


def reply_of(body: dict[str, Any], request: Request, listing: prices.Listing) -> Reply:
    """Return the text, tokens and cost in a response's body."""
    choice, usage = body["choices"][0], body.get("usage") or {}
    if failure := of_ending(choice.get("finish_reason")):
        raise failure
    read, written, total = (
        int(usage.get(f"{name}_tokens") or 0) for name in ("prompt", "completion", "total")
    )
    written = max(written, total - read)  # some servers count reasoning only in the total
    cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
    model, cost = request.model, None
    if model.price and read + written:
        cost = model.price.of(read, written)
    elif read + written:
        cost = prices.cost_of(listing, read, cached, written)
    return Reply(
        text=well_formed(_content(choice["message"])),
        refusal=well_formed(_refusal(choice["message"])),
        cut_off=choice.get("finish_reason") == "length",
        tokens=read + written,
        cost=cost,
        truncated_at=request.truncation(read),
        calling=calling(choice["message"]),
        written=written if request.kind == "turn" else 0,
    )


def calling(message: dict[str, Any]) -> str:
    """Return a message that calls tools as it is to be sent back, in JSON, or else ""."""
    calls = []
    for place, given in enumerate(message.get("tool_calls") or ()):
        (call,) = calls_in({"tool_calls": [given]})
        # Some servers give no id, or the arguments as an object. Gemini adds a signature.
        (usual,) = as_sent([call._replace(id=call.id or f"call_{place}")])
        if isinstance(arguments := given["function"].get("arguments"), str) and arguments:
            usual["function"]["arguments"] = arguments
        calls.append({name: v for name, v in given.items() if v and name != "index"} | usual)
    if not calls:
        return ""
    whole = message_of("assistant", _content(message) or None) | {"tool_calls": calls}
    whole |= {name: message[name] for name in _REASONING if message.get(name)}
    return well_formed(json.dumps(whole, ensure_ascii=False))


def _content(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else _parts(content, "text")


def _refusal(message: dict[str, Any]) -> str:
    content = message.get("content")
    in_parts = _parts(content, "refusal") if isinstance(content, list) else ""
    return message.get("refusal") or in_parts


def _parts(content: list[dict[str, str]], kind: str) -> str:
    return "".join(part[kind] for part in content if part["type"] == kind)
