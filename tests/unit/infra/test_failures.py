from random import Random

import pytest

from evofleet.infra.models.failures import CallFailed, backoff, retry_after
from evofleet.infra.models.health import Health
from evofleet.infra.models.provider_errors import ErrorBody, failure_of
from evofleet.infra.redaction import redact
from tests.support import API_KEY


@pytest.mark.parametrize(
    ("status", "detail", "kind"),
    [
        (429, "slow down", "transient"),
        (503, "overloaded", "transient"),
        (400, "bad image", "rejected"),
        (429, "You exceeded your quota: insufficient_quota", "fatal"),
        (400, "Your credit balance is too low", "fatal"),
        (400, "You have reached your specified workspace API usage limits.", "fatal"),
        (429, "Limiting requests for now (not your usage limit)", "transient"),
        (400, "API key expired.", "fatal"),
        (400, "API Key not found.", "fatal"),
        (400, "The token count (9) exceeds the maximum number of tokens allowed (8).", "too_long"),
    ],
)
def test_a_status_is_retried_or_fails_one_example_or_stops_the_run(status, detail, kind):
    assert failure_of(status, ErrorBody(detail)).kind == kind


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("0.5", 0.5), ("Thu, 01 Jan 1970 00:00:30 GMT", 20), ("soon", 0), (None, 0)],
)
def test_retry_after_is_read_in_either_form(header, seconds):
    assert retry_after({"retry-after": header} if header else {}, now=10) == seconds


def test_the_backoff_grows_and_never_undercuts_retry_after():
    failure = CallFailed("transient", "", retry_after=5)
    waits = [backoff(attempt, failure, Random(0)) for attempt in range(7)]
    assert waits[0] == 5
    assert waits == sorted(waits)
    assert 30 < waits[-1] <= 40


def test_keys_and_passwords_are_redacted():
    text = redact(f"bad key {API_KEY} at redis://me:hunter2@host/0")
    assert text == "bad key [OPENAI_API_KEY] at redis://me:[password]@host/0"


def test_an_outage_is_told_from_one_bad_input():
    health = Health()
    health.failed("a")
    assert health.is_down(answers_before=0)
    health.answered()
    health.failed("a")
    health.failed("a")
    assert not health.is_down(answers_before=1)
    health.failed("b")
    assert health.is_down(answers_before=1)
    assert not health.is_down(answers_before=0)
