"""Reading the body of a chat completion in OpenAI's form."""

from typing import Any

from evofleet.infra.models import prices
from evofleet.infra.models.failures import of_ending
from evofleet.infra.models.request import Request
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.text import well_formed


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
    )


def _content(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else _parts(content, "text")


def _refusal(message: dict[str, Any]) -> str:
    content = message.get("content")
    in_parts = _parts(content, "refusal") if isinstance(content, list) else ""
    return message.get("refusal") or in_parts


def _parts(content: list[dict[str, str]], kind: str) -> str:
    return "".join(part[kind] for part in content if part["type"] == kind)
