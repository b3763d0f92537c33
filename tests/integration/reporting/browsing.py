"""A dashboard in a headless browser."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support import wait_for

TOKEN = "a-token-for-the-tests"
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


def start_dashboard(services, listen="0", **env):
    """Return the process, with its `address`."""
    server = services.start("evofleet", "dashboard", "--listen", listen, **env)
    server.address = wait_for(lambda: re.search(r"http://\S+", server.log.read_text()))[0]
    return server
