"""The dashboard, over HTTP and in a headless browser."""

import re
from dataclasses import replace

import httpx
import pytest
from playwright.sync_api import expect

from evofleet.dashboard.guard import Guard
from evofleet.pipelines.errors import BadInput
from tests.integration.reporting.browsing import TOKEN
from tests.integration.reporting.conftest import MARKUP
from tests.support import HARD, wait_for

pytestmark = pytest.mark.xdist_group("reporting")


def test_from_the_runs_to_a_candidate_by_keyboard(page, address, finished):
    best = finished.result.best
    page.goto(f"{address}/#/")
    page.get_by_role("link", name=finished.name).press("Enter")
    expect(page.locator(".chart .main-svg:first-child")).to_have_count(6)
    assert page.evaluate("scrollY") == 0
    expect(page.locator(".interval.best").last).to_contain_text(f"{best.test.score:.3f}")
    expect(page.get_by_role("img", name="Lineage")).to_contain_text("island 1")
    expect(page.get_by_role("img", name="Lineage")).to_contain_text("migration")
    page.get_by_role("link", name=best.id[:8]).first.press("Enter")
    expect(page.locator("ins").first).to_be_visible()
    expect(page.locator("del").last).to_contain_text(MARKUP)
    expect(page.locator(".row").first).to_contain_text(MARKUP)
    assert page.title().startswith(best.id[:8])
    assert not page.locator("main img, main script").count()


def test_it_follows_the_systems_colours_until_told_otherwise(page):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.get_by_role("button", name="Light / dark").press("Enter")
    assert brightness() > 200


def test_a_live_run_is_paused_and_cancelled(page, address, run, serve):
    handle = run.submit(serve(replace(HARD, task_seconds=0.5)))
    page.goto(f"{address}/#/fleet")
    expect(page.get_by_role("cell", name="scheduler", exact=True)).to_be_visible()
    page.get_by_role("link", name=handle.name).first.click()
    page.get_by_role("button", name="Pause").press("Enter")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    assert handle.status().status == "paused"
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel").click()
    wait_for(lambda: handle.status().status == "cancelled")


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {}, 200),
        ("GET", {"Authorization": "Bearer wrong"}, 401),
        ("GET", {"Host": "rebound.example"}, 403),
        ("GET", {"Origin": "http://other.example"}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("POST", {}, 403),
    ],
)
def test_it_checks_the_token_host_and_origin(address, finished, method, headers, status):
    path = f"/api/runs/{finished.name}" + "/cancel" * (method == "POST")
    headers = {"Authorization": f"Bearer {TOKEN}"} | headers
    assert httpx.request(method, address + path, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("host", "names", "token"), [("0.0.0.0", [], None), ("::1", ["x"], None), ("::", [], "short")]
)
def test_only_loopback_does_without_a_token(host, names, token):
    assert Guard.of("127.0.0.1", [], None).refusal("GET", "/api/runs", {"Host": "[::1]:8"}) is None
    with pytest.raises(BadInput, match="EVOFLEET_DASHBOARD_TOKEN"):
        Guard.of(host, names, token)
