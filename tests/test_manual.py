"""Runs the examples of the README and the manual, as they are written, against loopback."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from evofleet.testing import World
from tests.support import ROOT, TINY

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- (not run|file): (.*?) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
EXAMPLES = [
    pytest.param(page, language, code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, (mark, _, language, code) in enumerate(BLOCK.findall(page.read_text()))
    if language in RUNNERS and not mark
]


@pytest.mark.parametrize(("page", "language", "code"), EXAMPLES)
def test_an_example_runs(page, language, code, tmp_path, run):
    World(replace(TINY, train=24)).write(tmp_path)
    for mark, name, _, text in BLOCK.findall(page.read_text()):
        if mark == "file":
            (tmp_path / name).write_text(text)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    # The shared fleet saves starting a worker, but cannot import an example's own functions.
    if not re.search(r"--metric|evaluator=|validators=", code):
        env["EVOFLEET_REDIS_URL"] = run.url
    ended = subprocess.run(
        [*RUNNERS[language], code], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]
