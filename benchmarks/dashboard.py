"""Time the dashboard on a run of 5,000 candidates: python -m benchmarks.dashboard"""

import asyncio
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from random import Random
from statistics import median

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.overhead import planned_run
from evofleet.infra.redis_url import Address
from evofleet.infra.store.codec import pack
from evofleet.infra.store.connection import Store
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.money import nanos
from evofleet.infra.store.protocols import result_field
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.config.fingerprint import Identity
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.data.outcomes import Trace
from evofleet.pipelines.state.log_entries import Entered, LogEntry, Scored, Started
from evofleet.schedulers.service.summaries import SummaryWriter
from tests.services import Services, end
from tests.support import wait_for
from tests.unit.builders import example

_REPEATS = 3
_RULE = "- Send a ticket about a late refund to billing, whatever else it mentions.\n"
_TOKEN_PRICE, _MILLIS_APART = 4e-7, 20
_CHARTS_DRAWN = "[...document.querySelectorAll('[data-chart]')].filter(c => c.drawn).length == 6"
# Resolves once the condition holds and the frame that shows it has been painted.
_PAINTED = """() => new Promise((done) => {
  const painted = () => setTimeout(() => done(performance.now()));
  const check = () => (%s) ? painted() : requestAnimationFrame(check);
  requestAnimationFrame(check);
})"""


def as_of_a_model(log: Iterable[LogEntry]) -> Iterator[LogEntry]:
    """Add what the planner's script lacks: models, long prompts, and each call's usage and time."""
    rng, lengths = Random(0), {}
    for entry in log:
        update: dict[str, object] = {}
        if isinstance(entry, Started):
            models = dict.fromkeys(("task_model", "reflection_model"), Model(name="openai/task"))
            update = {"spec": entry.spec.model_copy(update=models)}
        elif isinstance(entry, Entered):
            content = Candidate.of(f"{entry.record.candidate.text}\n{_RULE * rng.randint(2, 30)}")
            lengths[entry.record.id] = content.length
            update = {"entry": entry.record.model_copy(update={"candidate": content})}
        elif isinstance(entry, Scored):
            tokens = float(lengths[entry.candidate] // 4 + rng.randint(20, 300))
            spend = {"tokens": tokens, "cost": tokens * _TOKEN_PRICE * rng.uniform(1, 2)}
            outcome = entry.outcome.model_copy(update={"objectives": spend})
            update = {"outcome": outcome, "seconds": rng.uniform(0.3, 2)}
        yield entry.model_copy(update=update)


async def _create(url: str, started: Started, seed: Entered) -> None:
    sizes = started.spec.sizes
    ids = (*first_rows("train", sizes.train), *first_rows("val", sizes.val))
    rows = [example(0, f"Ticket {id}", "billing").model_copy(update={"id": id}) for id in ids]
    async with Store.open(Address(url)) as store:
        await RunStore(store, "large").create(started, Identity(parts={}), [seed.record], rows)


def store_large_run(services: Services, log: list[LogEntry]) -> None:
    """Create the run as a submit does, and add what its workers and its scheduler would have."""
    asyncio.run(_create(services.url, *log[:2]))
    key, began = "evofleet:{large}:".__add__, int(1000 * time.time())
    scored, trace = [each for each in log if each.kind == "scored"], pack(Trace(output="billing"))
    records = [each.record for each in log if each.kind == "entered"]
    with services.database.pipeline(transaction=False) as writes:
        for number, entry in enumerate(log[2:], 1):
            writes.xadd(key("log"), {"fact": pack(entry)}, f"{began + _MILLIS_APART * number}-0")
        outcomes = {result_field(each.candidate, each.row): pack(each.outcome) for each in scored}
        writes.hset(key("scores"), mapping=outcomes)
        writes.hset(key("traces"), mapping=dict.fromkeys(outcomes, trace))
        writes.hset(key("entries"), mapping={record.id: pack(record) for record in records})
        meta = {
            "state": "finished",
            "evals": len(scored),
            "successes": len(scored),
            "reflections": len(records) - 1,
            "tokens": int(sum(each.outcome.objectives["tokens"] for each in scored)),
            "eval_cost": nanos(sum(each.outcome.objectives["cost"] for each in scored)),
            "millis": _MILLIS_APART * len(log),
        }
        writes.hset(key("meta"), mapping=meta).hdel(key("meta"), "ticked")
        writes.srem("evofleet:active", "large").execute()
    print(f"{len(records):,} candidates, {len(scored):,} evaluations, {len(log):,} log entries")


@contextmanager
def _fresh(services: Services, browser: Browser) -> Iterator[tuple[str, Page, psutil.Process]]:
    """Yield a server that has served nothing, and a tab whose cache is empty."""
    server = services.start("evofleet", "dashboard", "--listen", "0")
    address = wait_for(lambda: re.search(r"http://\S+", server.log.read_text()))[0]
    with browser.new_context() as context:
        yield address, context.new_page(), psutil.Process(server.pid)
    end(server)


def _seconds_until(page: Page, condition: str) -> float:
    """Return the time from the start of the navigation, on the browser's clock."""
    return page.evaluate(_PAINTED % condition) / 1000


def _run(page: Page) -> dict[str, float]:
    readable = "document.querySelector('main')?.innerText.includes('late refund')"
    return {
        "verdict and best prompt": _seconds_until(page, readable),
        "all six charts": _seconds_until(page, _CHARTS_DRAWN),
    }


def _list(page: Page) -> dict[str, float]:
    listed = "document.querySelector('main a[href$=large]')"
    return {"list of runs": _seconds_until(page, listed)}


def measure(services: Services, browser: Browser) -> dict[tuple[str, str], float]:
    """Visit the run and the list twice, each on a server of its own. The second visit reloads."""
    seconds = {}
    for path, timed in (("runs/large", _run), ("", _list)):
        with _fresh(services, browser) as (address, page, server):
            for visit in ("first", "second"):
                page.goto("about:blank")
                if visit == "second":
                    wait_for(lambda: server.cpu_percent(0.5) < 5)  # until it has read the log
                before = sum(server.cpu_times()[:2])
                page.goto(f"{address}/#/{path}", wait_until="commit")
                times = timed(page)
                times[f"the server's CPU for /{path}"] = sum(server.cpu_times()[:2]) - before
                seconds |= {(visit, name): value for name, value in times.items()}
    return seconds


def report(services: Services, repeats: int = _REPEATS) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rounds = [measure(services, browser) for _ in range(repeats)]
    for visit, name in sorted(rounds[0]):
        times = [each[visit, name] for each in rounds]
        spread = f"{min(times):.2f} to {max(times):.2f}"
        print(f"{visit} visit, {name}: {median(times):.2f} s ({spread})")
    print(f"The load was {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


async def summarise(url: str, name: str) -> None:
    """Store the summary that the run's scheduler would have."""
    async with Store.open(Address(url)) as store:
        view = RunView(run := RunStore(store, name))
        await view.refresh()
        began = time.perf_counter()
        await SummaryWriter(run, view).write()
        print(f"With its summary, which took {time.perf_counter() - began:.2f} s to store:")


def main() -> None:
    with Services() as services:
        services.redis()
        store_large_run(services, list(as_of_a_model(planned_run(5000).log)))
        print("Without a summary:")
        report(services)
        asyncio.run(summarise(services.url, "large"))
        report(services)


if __name__ == "__main__":
    main()
