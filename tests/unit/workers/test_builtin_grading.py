import asyncio

import pytest

from evofleet.pipelines.config.spec import GRADING, Scoring
from evofleet.pipelines.data.examples import Example
from evofleet.workers.evaluation.builtin import grade_builtin
from evofleet.workers.evaluation.subprocess.math_process import MathProcess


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
    async def compare():
        process = MathProcess(seconds=1)
        pairs = [("2", "9^{9^{9^{9}}}"), ("3\\sqrt{5}", "\\sqrt{45}"), ("x", "y")]
        try:
            return await asyncio.gather(*(process.equal(*pair) for pair in pairs))
        finally:
            process.close()

    assert asyncio.run(compare()) == [False, True, False]
