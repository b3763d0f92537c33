"""What a failed call means: try again, fail this example, or stop the run."""

import re
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from random import Random
from typing import Literal

from evofleet.infra.models.billing import Bill
from evofleet.infra.redaction import redact
from evofleet.pipelines.text import clip, well_formed

Kind = Literal["transient", "unreachable", "rejected", "filtered", "too_long", "cut_off", "fatal"]

_BROKEN_OFF = {"abort", "error", "insufficient_system_resource", "network_error"}
_NUMBER = re.compile(r"\s*\d+(\.\d*)?\s*")
_THROTTLED = {429, 529}
_LONGEST_BACKOFF, _LONGEST_RETRY_AFTER = 32, 600


class CallFailed(Exception):
    """A call to a model failed.

    The kinds "transient" and "unreachable" are retried, "fatal" stops the run, and the others fail
    one request. "cut_off" is a reply that reached its limit, which some providers report as an
    error. `maybe_billed` says that the provider may have charged for the call, and `bill` what it
    did charge, where the response says so.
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
        self.kind, self.maybe_billed = kind, maybe_billed
        self.retry_after = min(retry_after, _LONGEST_RETRY_AFTER)
        self.bill: Bill | None = None
        self.throttled = kind == "transient" and status in _THROTTLED


def of_ending(*finish_reasons: object) -> CallFailed | None:
    """Return the failure that a reply's `finish_reason` reports despite status 200, if any."""
    for reason in (str(each).lower() for each in finish_reasons):
        if reason == "content_filter":
            message = "the provider's content filter stopped it"
            return CallFailed("filtered", message, maybe_billed=True)
        if reason in _BROKEN_OFF:
            return CallFailed("transient", f"the reply ended with {reason!r}", maybe_billed=True)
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


def retry_after(headers: Mapping[str, str], now: float) -> float:
    """Return the seconds that a response's headers ask to wait, or 0 where none is readable."""
    if _NUMBER.fullmatch(millis := headers.get("retry-after-ms", "")):
        return float(millis) / 1000
    if _NUMBER.fullmatch(header := headers.get("retry-after", "")):
        return float(header)
    try:
        return max(0, parsedate_to_datetime(header).timestamp() - now)
    except ValueError:
        return 0


def backoff(attempt: int, failure: CallFailed, rng: Random) -> float:
    """Return the wait before a retry: about 1, 2, 4 ... seconds, and at least Retry-After."""
    return max(failure.retry_after, min(_LONGEST_BACKOFF, 2.0**attempt) * rng.uniform(0.5, 1.25))
