"""A pytest plugin that sorts the tests into those that need a service and those that need none.

A test gets the marker `service` if it uses the fixture `needs_services`, directly or through
another fixture. (A parameter that alone needs a service is marked by hand.) `make test-fast` runs
the others. One of those that starts a server, a fleet or local mode fails, so the marker cannot
be forgotten.
"""

import os

import pytest

from tests.services import Services

_FIXTURE = "needs_services"


@pytest.fixture(scope="session")
def needs_services():
    """Declare that a test or a fixture starts Redis, and perhaps workers, RabbitMQ or a browser."""


def pytest_itemcollected(item):
    if _FIXTURE in item.fixturenames:
        item.add_marker("service")


def _refuse(*_, **__):
    pytest.fail(f"This test uses a service. Give it, or its fixture, the fixture {_FIXTURE}.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Refuse to start services. It is a hook, so that it covers fixtures of a wider scope too."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("service"):
            patch.setattr(Services, "__init__", _refuse)
        return (yield)


@pytest.fixture(autouse=True)
def _no_undeclared_service(request):
    """Make local mode fail, in subprocesses too, and catch a service that was asked for late."""
    if request.node.get_closest_marker("service"):
        yield
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVOFLEET_HOME", f"{os.devnull}/this test lacks the fixture {_FIXTURE}")
        yield
    if _FIXTURE in request.fixturenames:  # by getfixturevalue, which collection cannot see
        _refuse()
