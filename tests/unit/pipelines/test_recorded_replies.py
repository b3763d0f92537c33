"""Model-written replies from the circle-packing benchmark, one of each shape that it has seen."""

import ast
from pathlib import Path

import pytest

from evofleet.pipelines.editing.regions import keeps_frame
from evofleet.pipelines.strategies.reply_parsing import read_reply

FOLDER = Path(__file__).with_name("replies")
PARENT = (FOLDER / "program.txt").read_text()


@pytest.mark.parametrize(
    ("name", "summary", "added", "keeps_the_method"),
    [
        ("edits", "Add a Newton polish", "def gaps(", True),
        ("edits_after_remarks", "Add restarts", "def tighten(c):", True),
        ("region", "Replace SLSQP", "def linearise(", False),
        ("fenced", "", "def fill_hole(z, rng):", False),
    ],
)
def test_a_recorded_reply_gives_one_whole_program(name, summary, added, keeps_the_method):
    (child,) = read_reply((FOLDER / f"{name}.txt").read_text(), PARENT)
    ast.parse(child.text)
    assert keeps_frame(PARENT, child.text)
    assert child.summary.startswith(summary)
    assert added in child.text
    assert ("def optimise(c, iterations=70" in child.text) is keeps_the_method
