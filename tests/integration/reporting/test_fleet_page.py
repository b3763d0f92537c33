"""The page of queues and workers, beside what the commands print."""

import json
import re
from dataclasses import replace

from playwright.sync_api import expect
from typer.testing import CliRunner

from evofleet.cli.app import app
from evofleet.testing import Response
from tests.integration.reporting.browsing import start_dashboard
from tests.integration.reporting.conftest import MARKUP
from tests.support import TINY, wait_for


def held(_):
    """A script whose replies come after the test has ended."""
    return Response("late", seconds=600)


def lines(text):
    """Its lines, without what only the layout or the clock decides."""
    text = re.sub(r"\d+ s\b", "some s", text.lower()).replace(": ", "\n").replace("`", "")
    return {" ".join(line.split()) for line in text.splitlines()} - {""}


def test_it_shows_all_that_the_commands_do(page, address, run, serve, cli, database):
    provider = serve(script=held)
    cli("limit", "openai/task", "--calls", "3", "--tpm", "2000000")
    cli("limit", f"openai/{MARKUP}", "--rpm", "60", "--api-base", provider.url)
    cli("cache", "--max-mb", "2000", "--max-days", "7")
    handle = run.submit(provider, priority=7)
    page.goto(f"{address}/#/fleet")
    try:
        for title, row in {
            "Schedulers and workers": r"worker alive threads \S+ \d+ of 256 \d+ s ago",
            "Celery queues": r"evofleet\.evaluate 0 1",
            "Runs": f"{handle.name} 7 ",
            "Work in flight": f"{handle.name} evaluate_shard ",
            "Limiter": "task 3 calls, 2,000,000 tpm 3 ",
            "Limits": "v1 60 rpm",
        }.items():
            table = page.get_by_role("region", name=title, exact=True)
            expect(table.get_by_role("row", name=re.compile(row)).first).to_be_visible()
        expect(page.get_by_role("cell", name=f"openai/{MARKUP}")).to_be_visible()
        expect(page.get_by_text("0 replies, 0.0 of 2,000 MB, kept for 7 days")).to_be_visible()

        def agree():
            printed = "".join(cli(name).stdout for name in ("workers", "queues", "limit", "cache"))
            shown = page.get_by_role("main").inner_text()
            return lines(printed) | {"queues and workers"} == lines(shown)

        wait_for(agree, every=0.5)
    finally:
        handle.cancel()
        database.delete("evofleet:limits")


def test_a_local_run_leaves_nothing_behind_however_it_ends(browser, services, serve):
    home = {"EVOFLEET_HOME": str(services.folder / "home")}
    provider = serve(replace(TINY, train=4, val=4), script=held)
    provider.world.write(services.folder)
    page = browser.new_page()
    page.goto(f"{start_dashboard(services, **home).address}/#/fleet")

    def optimize():
        return services.start(
            *(
                "evofleet",
                "optimize",
                "--name",
                "local",
                "--max-rounds",
                1,
                "--api-base",
                provider.url,
            ),
            *("--prompt-file", "seed.txt", "--train", "train.jsonl", "--val", "val.jsonl"),
            *("--task-model", "openai/task", "--reflection-model", "openai/reflection"),
            cwd=services.folder,
            **home,
        )

    def printed(command):
        return json.loads(CliRunner().invoke(app, [command, "--json"], env=home).stdout)

    def check_that_nothing_is_left():
        expect(page.get_by_text("None is running.")).to_be_visible()
        expect(page.get_by_text("None is under way.")).to_be_visible()
        expect(page.get_by_role("main")).not_to_contain_text(re.compile("Work in flight|silent"))
        assert printed("workers") == {"workers": [], "schedulers": [], "warnings": []}
        fleet = printed("queues")
        assert (fleet["runs"], [queue["workers"] for queue in fleet["queues"]]) == ([], [0] * 3)

    command = optimize()
    expect(page.get_by_role("row", name="worker alive local")).to_be_visible()
    expect(page.get_by_role("row", name="local evaluate_shard").first).to_be_visible()
    command.kill()
    check_that_nothing_is_left()

    provider.script = None
    assert optimize().wait() == 0
    check_that_nothing_is_left()
    page.close()
