"""What a failed call means: try again, fail this example, or stop the run."""

import re
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from random import Random
from typing import Literal

from evofleet.infra.redaction import redact
from evofleet.pipelines.text import clip, well_formed

Kind = Literal["transient", "unreachable", "rejected", "filtered", "too_long", "fatal"]

_FATAL = {
    401: "the API key is missing or was refused",
    402: "the account needs payment",
    403: "the key may not use this model",
    404: "the model or the endpoint is unknown",
}
# Some providers report an empty account as a 429 or a 400, and Gemini a bad key as a 400.
_UNPAID = re.compile(
    r"insufficient.(quota|credit|balance|funds)|credit balance|reached your .{0,30}usage limits",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"API.KEY.(INVALID|not valid|not found|expired)", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context.(length|window|size)|maximum context|(prompt|input) is too long"
    r"|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content.(policy|filter|management)|safety system", re.IGNORECASE)
_TRANSIENT = {408, 409, 425, 429}
_THROTTLED = {429, 529}
_LONGEST_BACKOFF, _LONGEST_RETRY_AFTER = 32, 600


class CallFailed(Exception):
    """A call to a model failed.

    The kinds "transient" and "unreachable" are retried, "fatal" stops the run, and the others fail
    one request. `maybe_billed` says that the provider may have charged for it.
    """

    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        maybe_billed: bool = False,
        retry_after: float = 0,
        status: int | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.maybe_billed, self.retry_after = kind, maybe_billed, retry_after
        self.throttled = kind == "transient" and status in _THROTTLED


def is_unpaid(detail: str) -> bool:
    """Return whether an error's text says that the account is out of credit."""
    return bool(_UNPAID.search(detail))


def _usual_status(status: int, detail: str) -> int:
    """Return the status under which most providers would report this error."""
    if is_unpaid(detail):
        return 402
    return 401 if status == 400 and _BAD_KEY.search(detail) else status


def classify(status: int, detail: str) -> tuple[Kind, str]:
    """Return the kind of failure that an HTTP status means, and a message naming the cause."""
    if cause := _FATAL.get(_usual_status(status, detail)):
        return "fatal", f"{cause} (HTTP {status}): {detail}"
    if status in _TRANSIENT or status >= 500:
        return "transient", f"HTTP {status}: {detail}"
    if status == 413 or _TOO_LONG.search(detail):
        return "too_long", f"the request is too long: {detail}"
    if _FILTERED.search(detail):
        return "filtered", f"the provider's content filter stopped it: {detail}"
    return "rejected", f"HTTP {status}: {detail}"


def of_status(status: int, detail: str, wait: float = 0) -> CallFailed:
    """Return the failure for an HTTP error. `wait` is its Retry-After, in seconds."""
    return CallFailed(*classify(status, detail), retry_after=wait, status=status)


def of_ending(finish_reason: object) -> CallFailed | None:
    """Return the failure that a reply's `finish_reason` reports despite status 200, if any."""
    if finish_reason == "content_filter":
        return CallFailed("filtered", "the provider's content filter stopped it", maybe_billed=True)
    if finish_reason == "error":
        return CallFailed("transient", "the reply holds no message", maybe_billed=True)
    return None


def detail_of(error: object) -> str:
    """Return an error as one short, redacted line that is safe to store."""
    return clip(well_formed(redact(" ".join(str(error).split()))), 600)


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error and each one behind it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def retry_after(header: str | None, now: float) -> float:
    """Return a Retry-After header in seconds, or 0 where it is absent or unreadable."""
    if header is None:
        return 0
    try:
        is_number = re.fullmatch(r"\s*[\d.]+\s*", header)
        seconds = float(header) if is_number else parsedate_to_datetime(header).timestamp() - now
    except ValueError:
        return 0
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)


def backoff(attempt: int, failure: CallFailed, rng: Random) -> float:
    """Return the wait before a retry: about 1, 2, 4 ... seconds, and at least Retry-After."""
    return max(failure.retry_after, min(_LONGEST_BACKOFF, 2.0**attempt) * rng.uniform(0.5, 1.25))
