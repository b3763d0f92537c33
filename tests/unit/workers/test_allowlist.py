import sys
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


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The package `pk`, in which any import leaves a mark."""
    mark = f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
    sources = {
        "__init__": "",
        "__main__": "def x(): ...",
        "manage": "def main():\n    x = 1\n    return x",
        "tools/inner": "if True:\n    def score(): ...",
        "starred": "from pk.tools.inner import *",
    }
    (tmp_path / "pk/tools").mkdir(parents=True)
    for name, source in sources.items():
        (tmp_path / f"pk/{name}.py").write_text(mark + source)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "ran"
    for name in [name for name in sys.modules if name.partition(".")[0] == "pk"]:
        del sys.modules[name]


@pytest.mark.parametrize("name", ["pk.manage:x", "pk.tools.inner:x", "pk.__main__:x", "pk:x"])
def test_a_name_that_a_module_lacks_is_refused_before_any_import(package, name):
    with pytest.raises(BadInput, match=f"load {name}"):
        FleetAllowlist(modules=("pk",)).load(name)
    assert not package.exists()


@pytest.mark.parametrize("name", ["pk.tools.inner:score", "pk.starred:score"])
def test_an_allowed_package_allows_its_modules(package, name):
    assert FleetAllowlist(modules=("pk",)).load(name).__name__ == "score"
    assert package.exists()
