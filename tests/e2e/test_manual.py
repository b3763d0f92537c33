"""Runs the examples of the README and the manual, as they are written, against loopback."""

import csv
import os
import re
import subprocess
from dataclasses import replace

import pytest

from evofleet.testing import World
from tests.services import BIN
from tests.support import ROOT, TINY

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- (not run|file): (.*?) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
RUNNERS = {"sh": ["sh", "-ec"], "python": ["python", "-c"]}
TUTORIAL = ROOT / "docs/tutorial.md"
SEQUELS = [page for page in PAGES if "use the run of the [tutorial]" in page.read_text()]
# A reader follows each of these in one folder, from top to bottom.
READINGS = [[page, *SEQUELS * (page == TUTORIAL)] for page in PAGES if page not in SEQUELS]


def blocks(pages):
    return [block for page in pages for block in BLOCK.findall(page.read_text())]


def examples(pages):
    return [(kind, code) for mark, _, kind, code in blocks(pages) if kind in RUNNERS and not mark]


@pytest.mark.parametrize("pages", list(filter(examples, READINGS)), ids=lambda pages: pages[0].stem)
def test_the_examples_run(pages, tmp_path, run, preloaded):
    world = World(replace(TINY, train=24))
    world.write(tmp_path)
    for name, rows in (("tickets.csv", world.train), ("holdout.csv", world.test)):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *(row.values() for row in rows)])
    for mark, name, _, text in blocks(pages):
        if mark == "file":
            (tmp_path / name).write_text(text)
    path = os.pathsep.join(map(str, (preloaded, BIN, os.environ["PATH"])))
    for language, code in examples(pages):
        env = os.environ | {"PATH": path}
        # The shared fleet saves starting a worker, but cannot import an example's own functions.
        if not re.search(r"--metric|evaluator=|validators=", code):
            env["EVOFLEET_REDIS_URL"] = run.url
        ended = subprocess.run(
            [*RUNNERS[language], code], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert (ended.returncode, bool(ended.stdout)) == (0, True), f"{code}\n{ended.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
