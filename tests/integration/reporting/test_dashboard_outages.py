"""A page that stays open while Redis or the dashboard's server is in trouble."""

import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.integration.reporting.browsing import TOKEN, start_dashboard
from tests.services import Services, end, free_port
from tests.support import Runner

DURABLE = ("--appendonly", "yes")


@pytest.fixture(scope="module")
def idle(default_provider, needs_services):
    """A Redis with a dashboard, and with no worker or scheduler."""
    with Services() as services:
        services.redis(*DURABLE)
        services.dashboard = start_dashboard(services)
        yield services


@pytest.fixture
def page(browser, idle):
    page = browser.new_page()
    page.goto(f"{idle.dashboard.address}/#/fleet")
    yield page
    page.close()
    assert "Traceback" not in idle.logs()


@contextmanager
def stopped(services):
    services.server.terminate()
    services.server.wait()
    try:
        yield
    finally:
        services.redis(*DURABLE)


@contextmanager
def frozen(services):
    services.server.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        services.server.send_signal(signal.SIGCONT)


def test_the_fleet_page_warns_of_no_worker_and_of_a_full_redis(page, idle):
    expect(page.get_by_text("No worker is running. Start evofleet worker")).to_be_visible()
    expect(page.get_by_text("No scheduler is running.")).to_be_visible()
    idle.database.config_set("maxmemory", 1)
    try:
        expect(page.get_by_text("Redis is full, so work is paused.")).to_be_visible()
        expect(page.get_by_role("alert")).to_be_hidden()
    finally:
        idle.database.config_set("maxmemory", 0)
    expect(page.get_by_text("Redis is full")).to_be_hidden()


@pytest.mark.parametrize(("outage", "button"), [(stopped, "Pause"), (frozen, "Cancel")])
def test_an_outage_is_named_and_a_button_pressed_in_it_does_nothing(
    page, idle, default_provider, outage, button
):
    handle, errors = Runner(idle.url).submit(default_provider), []

    def answer(dialog):
        if dialog.type == "alert":
            errors.append(dialog.message)
        dialog.accept()

    page.on("dialog", answer)
    page.get_by_role("link", name=handle.name).first.click()
    expect(page.get_by_role("button", name=button)).to_be_visible()
    with outage(idle):
        with page.expect_event("dialog", lambda dialog: dialog.type == "alert"):
            page.get_by_role("button", name=button).click()
        expect(page.get_by_role("alert")).to_contain_text("Redis does not answer")
    expect(page.get_by_role("alert")).to_be_hidden()
    (error,) = errors
    assert error.startswith("Redis does not answer, so nothing was changed.")
    with page.expect_response("**/api/runs/*"):  # a retry would have come by the next poll
        pass
    assert handle.status().status == "running"

    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()


def test_a_restart_with_another_token_asks_for_it(page, idle):
    port = free_port()

    def check_that_it_asks():
        expect(page.get_by_role("heading", name="This dashboard needs its token")).to_be_visible()
        expect(page.get_by_role("alert")).to_be_hidden()

    def paste(token):
        page.evaluate("text => navigator.clipboard.writeText(text)", token)
        page.get_by_label("Token").press("ControlOrMeta+v")
        page.get_by_role("button", name="Open").click()

    heading = page.get_by_role("heading", name="Queues and workers")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    first = start_dashboard(idle, port, EVOFLEET_DASHBOARD_TOKEN=f"{TOKEN}\n")
    page.goto(f"{first.address}/#/fleet")
    check_that_it_asks()
    paste(f"{TOKEN}\n")
    expect(heading).to_be_visible()

    end(first)
    expect(page.get_by_role("alert")).to_have_text("The dashboard's server does not answer.")
    start_dashboard(idle, port, EVOFLEET_DASHBOARD_TOKEN=f"{TOKEN}-new")
    check_that_it_asks()
    for wrong in (TOKEN, f"“{TOKEN}-new”"):  # no header can hold the second
        paste(wrong)
        expect(page.get_by_role("heading", name="That token is wrong")).to_be_visible()
        expect(page.get_by_label("Token")).to_be_empty()
        expect(page.get_by_role("alert")).to_be_hidden()
    paste(f" {TOKEN}-new\r\n")
    expect(heading).to_be_visible()
