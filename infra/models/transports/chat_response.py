"""Reading a response in OpenAI's form, as a reply or a failure."""

import json
import time
from collections.abc import Mapping
from typing import Any

from evofleet.infra.models.billing import bill_of
from evofleet.infra.models.failures import CallFailed, of_ending, retry_after
from evofleet.infra.models.prices import Listing
from evofleet.infra.models.provider_errors import failure_of, late_failure, read_error
from evofleet.infra.models.request import Request
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.data.messages import message as message_of
from evofleet.pipelines.data.tool_calls import as_sent, calls_in
from evofleet.pipelines.text import well_formed

# A provider needs these back in the next request, with the calls that they led to.
_REASONING = ("thinking_blocks", "reasoning_content", "reasoning_details")


def reply_of(body: dict[str, Any], request: Request, listing: Listing) -> Reply:
    """Return the text, tokens and cost in a response's body, or raise the failure in it."""
    if body.get("error") and not body.get("choices"):
        failure = late_failure(read_error(json.dumps(body)), has_usage=bool(body.get("usage")))
        raise _billed(failure, body, request, listing)
    choice = body["choices"][0]
    # litellm turns an ending that it does not know into "stop", and keeps the provider's own here.
    own = (choice.get("provider_specific_fields") or {}).get("native_finish_reason")
    if ending := of_ending(choice.get("finish_reason"), own):
        raise _billed(ending, body, request, listing)
    text, calls = well_formed(_content(choice["message"])), _calling(choice["message"])
    bill = bill_of(body, request.model, listing, has_text=bool(text or calls))
    return Reply(
        text=text,
        refusal=well_formed(_refusal(choice["message"])),
        cut_off=choice.get("finish_reason") == "length",
        tokens=bill.read + bill.written,
        cost=None if bill.cost is None else bill.cost + bill.saving,
        saving=bill.saving,
        truncated_at=request.truncation(bill.read),
        calling=calls,
        written=bill.written if request.kind == "turn" else 0,
    )


def parsed_reply(text: str, request: Request, listing: Listing) -> Reply:
    """Return the reply in the text of a 200, which may be anything."""
    try:
        return reply_of(json.loads(text), request, listing)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = f"no usable reply: {read_error(text).detail}"
        raise CallFailed("transient", message, maybe_billed=True) from None


def http_failure(
    status: int, text: str, headers: Mapping[str, str], request: Request, listing: Listing
) -> CallFailed:
    """Return the failure that a response with an error status reports."""
    error = read_error(text)
    failure = failure_of(status, error, retry_after(headers, time.time()))
    return _billed(failure, {"usage": error.usage}, request, listing)


def _billed(
    failure: CallFailed, body: dict[str, Any], request: Request, listing: Listing
) -> CallFailed:
    """Return the failure with what its response says that it cost."""
    bill = bill_of(body, request.model, listing, has_text=False)
    if bill.cost or bill.read + bill.written:
        failure.bill, failure.maybe_billed = bill, True
    return failure


def _calling(message: dict[str, Any]) -> str:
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
