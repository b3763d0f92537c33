from types import SimpleNamespace

import pytest

from evofleet import BadInput
from evofleet.infra.redaction import redact
from evofleet.pipelines.config.spec import Model
from evofleet.workers.user_code.allowlist import FleetAllowlist

UNKNOWN = SimpleNamespace(provider="acme", endpoint="", has_key=False, transport="litellm")


def test_a_provider_needs_a_key_of_its_own_or_the_operators_word():
    model = Model(name="acme/large")
    with pytest.raises(BadInput, match=r"no ACME_API_KEY.*--allow-endpoint acme"):
        FleetAllowlist().check_model(model, UNKNOWN)
    FleetAllowlist(endpoints=("acme",)).check_model(model, UNKNOWN)


def test_an_allowed_endpoint_may_pin_its_scheme():
    allowlist = FleetAllowlist.of((), "other.test, https://LLM.test/")
    allowlist.check_model(Model(name="acme/large", api_base="https://llm.test/v1"), UNKNOWN)
    with pytest.raises(BadInput, match="may not call"):
        allowlist.check_model(Model(name="acme/large", api_base="http://llm.test/v1"), UNKNOWN)


@pytest.mark.parametrize(
    "url", ["https://hush@gw/v1", "redis://me:hush@gw", "https://gw/v1?x=1&api-key=hush"]
)
def test_a_secret_in_a_url_is_blanked(url):
    assert "hush" not in redact(f"cannot reach {url} now")
    assert "gw" in redact(url)
