"""Time the dashboard on a run of 5,000 candidates: python -m benchmarks.dashboard"""

import re
import shutil
import time

from playwright.sync_api import expect, sync_playwright

from benchmarks.overhead import planned_run
from evofleet.infra.store.codec import pack
from tests.services import Services
from tests.support import wait_for


def store_large_run(database) -> None:
    run = planned_run(5000)
    with database.pipeline(transaction=False) as writes:
        for number, entry in enumerate(run.log):
            writes.xadd("evofleet:{large}:log", {"fact": pack(entry)}, f"{10**12 + 20 * number}-0")
        meta = {"birth": "1", "state": "finished", "spec": pack(run.spec), "evals": run.evals}
        writes.hset("evofleet:{large}:meta", mapping=meta).zadd("evofleet:runs", {"large": 0})
        writes.execute()
    print(f"{len(run.state.population.by_id):,} candidates and {run.evals:,} evaluations")


def main() -> None:
    with Services() as services, sync_playwright() as playwright:
        services.redis()
        store_large_run(services.database)
        server = services.start("evofleet", "dashboard", "--listen", "0")
        address = wait_for(lambda: re.search(r"http://\S+", server.log.read_text()))[0]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for visit in ("first", "second"):
            page, began = browser.new_page(), time.monotonic()
            page.goto(f"{address}/#/runs/large")
            expect(page.locator(".chart .main-svg:first-child")).to_have_count(6, timeout=120_000)
            print(f"The {visit} visit had all its charts after {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    main()
