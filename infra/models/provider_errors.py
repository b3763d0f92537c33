"""The one table that says what a provider's error means, whichever transport brought it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from evofleet.infra.models.failures import CallFailed, Kind, detail_of
from evofleet.pipelines.text import json_or_none

_DEEPEST = 8  # levels of an error's JSON that are read
_CODE_FIELDS = {"code", "type", "status", "reason", "error_type", "quotaId"}
_ECHO = re.compile(r"""['"]input['"]:|input_value=""")  # the request follows, and may say anything
_ABOUT_REQUEST = (400, 422)
# A gateway gave up on the model, which may have finished and been paid. A 500 or a 503 is the
# provider's own refusal.
_MAYBE_BILLED = {408, 499, 502, 504, *range(520, 528)}
_TRANSIENT = {408, 409, 424, 425, 429, 499}
_TOO_LONG, _FILTERED = "the request is too long", "the provider's content filter stopped it"
_UNPAID, _BAD_KEY = (
    "the account needs payment or a higher limit",
    "the API key is missing or was refused",
)


class Rule(NamedTuple):
    """A rule matches an error by any one of its codes, its wording or its status."""

    kind: Kind
    cause: str
    codes: str = ""  # a pattern for the whole of a `code`, `type`, `status` or `reason`
    wording: str = ""  # a pattern within the message, for providers that give no such code
    wording_statuses: Collection[int] = _ABOUT_REQUEST
    status: int | None = None
    unless: str = ""  # a part of the message that rules it out


RULES = (
    Rule(
        "fatal",
        _UNPAID,
        codes="insufficient_quota|billing_(error|not_active|hard_limit_reached|disabled)"
        "|budget_exceeded|payment_required",
        wording=r"insufficient (quota|credit|balance|funds)|insufficient_quota|credit balance"
        r"|reached your .{0,30}usage limits",
        wording_statuses=(200, 400, 403, 429),
        status=402,
        unless="#token-limit",  # DashScope gives its limit on tokens a minute this code
    ),
    Rule("fatal", "the account's quota for the day is used up", codes=r"\w*PerDay[\w-]*"),
    Rule(
        "fatal",
        _BAD_KEY,
        codes="invalid_api_key|api_key_invalid|authentication_error|unauthenticated",
        wording="API.key.(invalid|not valid|not found|expired)",
        status=401,
    ),
    Rule(
        "filtered",
        _FILTERED,
        codes="content_filter|content_policy_violation|invalid_prompt|moderation(_blocked)?"
        "|ResponsibleAIPolicyViolation",
        wording="content.(policy|filter|management)|safety system",
    ),
    Rule("too_long", _TOO_LONG, wording=r"^request too large", wording_statuses=(429,)),
    Rule(
        "too_long",
        _TOO_LONG,
        codes="context_length_exceeded|string_above_max_length|request_too_large"
        "|exceed_context_size_error",
        wording="context.(length|window|size|limit)|maximum (context|model length)"
        "|(prompt|input) is too long|too many input tokens|exceeds the maximum number of tokens",
        status=413,
    ),
    Rule("cut_off", "the reply reached max_tokens", wording="could not finish the message because"),
    Rule("fatal", "a parameter is not supported", codes="unsupported_(parameter|value)"),
    Rule("fatal", "the key may not use this model", codes="failed_precondition", status=403),
    Rule(
        "fatal",
        "the model or the endpoint is unknown",
        codes="model_not_found|DeploymentNotFound",
        wording="not a valid model|model identifier is invalid",
        status=404,
    ),
    Rule("fatal", "the proxy wants a user and a password in its URL", status=407),
)


@dataclass(frozen=True)
class ErrorBody:
    """What an error's body says, in any provider's layout."""

    message: str
    codes: tuple[str, ...] = ()
    retry_delay: float = 0  # seconds
    usage: object = None  # where the failed call was billed

    @property
    def detail(self) -> str:
        """The message with its most specific code, as it is shown and stored."""
        named = [code for code in self.codes if not code.isdecimal() and code != "error"]
        return detail_of(self.message + (f" ({named[0]})" if named else ""))


def read_error(text: str) -> ErrorBody:
    """Parse an error's body. One that is no JSON is its own message."""
    fields = list(_fields(json_or_none(text), _DEEPEST))
    said = [v for name, v in fields if name in ("message", "error", "detail", "raw") and _says(v)]
    codes = sorted(
        ((name, str(v)) for name, v in fields if name in _CODE_FIELDS and _is_code(v)),
        key=lambda field: field[0] != "code",
    )
    flagged = ["moderation"] * any(name == "reasons" and value for name, value in fields)
    delays = (re.fullmatch(r"(\d{1,9}(\.\d+)?)s", str(v)) for n, v in fields if n == "retryDelay")
    return ErrorBody(
        message=": ".join(dict.fromkeys(said)) or text,
        codes=(*(code for _, code in codes), *flagged),
        retry_delay=next((float(delay[1]) for delay in delays if delay), 0),
        usage=next((value for name, value in fields if name == "usage"), None),
    )


def failure_of(status: int, error: ErrorBody, wait: float = 0) -> CallFailed:
    """Return the failure for an error. `wait` is the seconds that its headers ask for."""
    rule, detail = _rule_for(status, error), error.detail
    if rule is None:
        kind: Kind = "transient" if status in _TRANSIENT or status >= 500 else "rejected"
        message = f"HTTP {status}: {detail}"
    else:
        kind = rule.kind
        message = f"{rule.cause}{f' (HTTP {status})' if kind == 'fatal' else ''}: {detail}"
    billed = kind == "cut_off" or (kind == "transient" and status in _MAYBE_BILLED)
    wait = wait or error.retry_delay
    return CallFailed(kind, message, maybe_billed=billed, retry_after=wait, status=status)


def late_failure(error: ErrorBody, *, has_usage: bool) -> CallFailed:
    """Return the failure in the body of a 200.

    A proxy that has already sent its status can report an error only there.
    """
    status = next((int(code) for code in error.codes if re.fullmatch(r"[45]\d\d", code)), 200)
    if 400 <= status < 500:
        return failure_of(status, error)
    rule, began = _rule_for(status, error), status >= 500 or has_usage  # the model may have worked
    message = f"it answered with an error: {error.detail}"
    return CallFailed(rule.kind if rule else "transient", message, maybe_billed=began)


def _rule_for(status: int, error: ErrorBody) -> Rule | None:
    """Return the first rule that matches a code, or else the wording, or else the status."""
    own_words = _ECHO.split(error.message[:2000])[0]
    rules = [rule for rule in RULES if not (rule.unless and rule.unless in own_words)]
    by_code = (
        rule
        for rule in rules
        if rule.codes and any(re.fullmatch(rule.codes, code, re.IGNORECASE) for code in error.codes)
    )
    by_wording = (
        rule
        for rule in rules
        if rule.wording and status in rule.wording_statuses
        if re.search(rule.wording, own_words, re.IGNORECASE)
    )
    by_status = (rule for rule in RULES if rule.status == status)
    return next(iter((*by_code, *by_wording, *by_status)), None)


def _fields(value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """Yield the fields at every level, also of an upstream error that is quoted as `raw`."""
    if depth and isinstance(value, list):
        for inner in value:
            yield from _fields(inner, depth - 1)
    elif depth and isinstance(value, dict):
        for name, given in value.items():
            inner = (name == "raw" and isinstance(given, str) and json_or_none(given)) or given
            if name not in ("input", "body", "choices"):  # these repeat the request or the reply
                yield name, inner
                yield from _fields(inner, depth - 1)


def _says(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_code(value: object) -> bool:
    return isinstance(value, str | int) and 0 < len(str(value)) <= 100
