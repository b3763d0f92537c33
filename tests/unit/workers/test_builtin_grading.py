import asyncio
import json
import subprocess
import sys

import pytest

from evofleet.pipelines.config.spec import GRADING, Scoring
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.workers.evaluation.builtin import are_equal, grade_builtin
from evofleet.workers.evaluation.subprocess.pool import ProcessPool
from evofleet.workers.evaluation.subprocess.pool_functions import comparing


@pytest.mark.parametrize(
    ("metric", "reply", "answer", "released"),
    [
        ("label", "It is not False. So the answer is True.", "True", 0),
        ("numeric", "The answer is 12, since each crate holds 3.", "3", 1),
        ("exact", "Paris.", "Paris", 0),
        ("contains", "Not Rome. The answer is Paris.", "Rome", 1),
        ("choice", "The answer is (A) or (B).", "A", 1),
        ("json", 'Here: {"a": 1}', '{"a": 1}', 0),
    ],
)
def test_a_released_run_keeps_its_grading(metric, reply, answer, released):
    stored = Scoring(kind="builtin", name=metric, labels=("True", "False"))
    new = stored.model_copy(update={"grading": GRADING})
    example = Example(id="", input="", answer=answer, row="{}")
    scores = [asyncio.run(grade_builtin(each, example, reply))[0] for each in (stored, new)]
    assert scores == [released, 1 - released]


def test_an_endless_comparison_fails_alone():
    pool = ProcessPool(comparing, seconds=1)
    pairs = [("2", "9^{9^{9^{9}}}"), ("3\\sqrt{5}", "\\sqrt{45}"), ("x", "y")]
    assert [are_equal(*pair, pool) for pair in pairs] == [False, True, False]


def by_schema(schema, reply, run="", grading=GRADING):
    scoring = Scoring(
        kind="builtin", name="schema", json_schema=json.dumps(schema), grading=grading
    )
    example = Example(id="", input="", answer=None, row="{}")
    return grade_builtin(scoring, example, json.dumps(reply), run)


def test_a_runaway_pattern_fails_its_row_and_delays_no_other_run():
    words = {"pattern": r"^(\w+\s?)+$"}
    sentence = "The quick brown fox jumps over the lazy dog and then runs far away."

    async def grade():
        await by_schema(words, "a process is ready", "theirs")
        # The first of these takes the idle process, so the other run must start its own.
        runaways = [asyncio.create_task(by_schema(words, sentence, "ours")) for _ in range(50)]
        await asyncio.sleep(0)
        assert await by_schema(words, "two words", "theirs") == (1, "")
        assert not runaways[-1].done()
        for later in runaways[1:]:
            later.cancel()
        with pytest.raises(Unusable, match="JSON schema: it takes more than 2 s of processor time"):
            await runaways[0]

    asyncio.run(grade())


@pytest.mark.parametrize("grading", [1, GRADING])
def test_a_schema_grades_in_either_version_and_a_broken_one_fails_the_row(grading):
    graded = asyncio.run(by_schema({"type": "object"}, [], grading=grading))
    assert graded == (0, "At $: [] is not of type 'object'.")
    with pytest.raises(Unusable, match=r"JSON schema: .*/nowhere"):
        asyncio.run(by_schema({"$ref": "#/nowhere"}, [], grading=grading))


def test_a_regular_expression_that_cannot_be_compiled_within_the_limits_fails_its_row():
    scoring = Scoring(kind="builtin", name="regex", grading=GRADING)
    example = Example(id="", input="", answer="((a{999}){999}){999}", row="{}")
    with pytest.raises(Unusable, match=r"regular expression: it takes (too much memory|more than)"):
        asyncio.run(grade_builtin(scoring, example, "a"))


def test_a_pool_works_under_gevent():
    program = """
from gevent import monkey
monkey.patch_all()
import asyncio
from evofleet.workers.evaluation.subprocess.jinja_renderer import render
from evofleet.workers.evaluation.subprocess.run_queues import in_queue_of
print(asyncio.run(in_queue_of("run", lambda: render("{{ a }}", {"a": 7}))))
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=60) == b"7\n"
