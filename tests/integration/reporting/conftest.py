from dataclasses import dataclass, replace

import pytest
from playwright.sync_api import expect

import evofleet
from evofleet.testing import SEED_PROMPT, Provider, Stats, World
from tests.integration.reporting.browsing import TOKEN, chromium, start_dashboard
from tests.services import end
from tests.support import TINY, Runner

MARKUP = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>"
FORMULA = '=HYPERLINK("x") '
WORLD = replace(TINY, topics=12, train=24, val=24, test=20, lessons=2, harm=0.5, task_seconds=0.01)


@dataclass
class Finished:
    handle: evofleet.Run
    result: evofleet.Result
    provider: Provider
    usage: Stats  # the provider's, as the run ended
    heard: list  # by its callback

    @property
    def name(self):
        return self.handle.name


@pytest.fixture(scope="session")
def finished(fleet):
    """One run with every kind of step, and with text that a page or a spreadsheet could run."""
    world, heard, runner = World(WORLD), [], Runner(fleet.url)
    for row in (*world.train, *world.val, *world.test):
        row["input"] = f"{FORMULA}{row['input']} {MARKUP}"
    with Provider(world) as provider:
        result = runner(
            provider,
            prompt=f"{SEED_PROMPT} {MARKUP}",
            test=world.test,
            task_price=(1, 2),
            reflection_price=(10, 20),
            islands=2,
            parents=1,
            migrate_every=1,
            merge_every=2,
            compress_every=2,
            max_rounds=7,
            on_event=heard.append,
        )
        handle = evofleet.Run(runner.last, redis=fleet.url)
        yield Finished(handle, result, provider, replace(provider.stats), heard)


@pytest.fixture(scope="session")
def address(fleet):
    server = start_dashboard(fleet, EVOFLEET_DASHBOARD_TOKEN=TOKEN)
    yield server.address
    end(server)


# Playwright keeps an event loop running in this thread, so no other module may share it.
@pytest.fixture(scope="module")
def browser(needs_services):
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def signed_in(browser, address):
    """A page that got in by keyboard, and what went wrong in it."""
    page, troubles = browser.new_page(permissions=["clipboard-read"]), []
    page.on("pageerror", troubles.append)
    page.on("request", lambda r: r.url.startswith((address, "blob:")) or troubles.append(r.url))
    page.goto(address)
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(f"{TOKEN}\n")
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    return page, troubles


@pytest.fixture
def page(signed_in):
    page, troubles = signed_in
    yield page
    assert not troubles
    expect(page.get_by_role("alert")).to_be_hidden()
