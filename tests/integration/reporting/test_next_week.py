"""A run that starts from last week's, with a few rows more."""

import asyncio
from dataclasses import replace

import pytest

from evofleet.client.runs.prepare import read_previous_run
from evofleet.testing import SEED_PROMPT
from tests.support import HARD, ONCE, recording

PRICED = {"max_cost": 50, "task_price": (1, 1), "reflection_price": (1, 1)}


def sides(run, name):
    rows = asyncio.run(read_previous_run(run.url, name)).searched
    return {row.input: row.id.partition(":")[0] for row in rows}


@pytest.mark.parametrize(
    "given",
    [
        {},
        PRICED,
        {"strategies": ["examples"], "reflection_model": None},
        {"rubric": "Right?", "judge_model": "openai/judge"},
    ],
    ids=["plain", "max_cost", "few-shot", "rubric"],
)
def test_rows_keep_their_sides_and_no_reply_is_paid_for_twice(run, serve, given):
    provider = serve(replace(HARD, topics=8, train=30, imitate=1))
    rows, requests = provider.world.train, recording(provider)
    given = {"val": None, **ONCE, **given}
    first = run(provider, prompt=SEED_PROMPT, train=rows[6:], **given)
    assert first.best.id != first.seed.id
    paid = {tuple(request.texts) for request in requests if not request.is_reflection}
    requests.clear()
    # Another seed would draw other sides, were the previous run's not kept.
    second = run(provider, prompt=None, from_run=first.run, train=rows, random_seed=1, **given)
    before, after = sides(run, first.run), sides(run, second.run)
    assert before.items() < after.items()
    assert not paid & {tuple(request.texts) for request in requests}
    with_best = [
        request.texts[-1]
        for request in requests
        if request.body["messages"] == first.best.messages(request.texts[-1])
    ]
    new_in_val = {text for text in after.keys() - before.keys() if after[text] == "val"}
    assert sorted(text for text in with_best if after[text] == "val") == sorted(new_in_val) != []
