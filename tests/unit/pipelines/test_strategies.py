import asyncio
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet import NoChild, maximize_metric
from evofleet.pipelines.config.spec import Scoring
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.scoring.llm_judge import (
    TEMPLATES,
    diagnosis_request,
    read_mark,
    rubric_request,
)
from evofleet.pipelines.scoring.objectives import Unusable, read_result
from evofleet.pipelines.state.diversity_grid import cell_of
from evofleet.pipelines.strategies import BUILTINS
from evofleet.pipelines.strategies.protocol import FullBrief
from evofleet.pipelines.strategies.temperature import neighbours
from tests.unit.builders import example, spec

ROWS = [example(n, f"input {n}", "ab"[n % 2]) for n in range(6)]


def proposed(name, parent, mates=(), seed=0, scoring=None, **options):
    run = spec(**options)
    run = run.model_copy(update={"scoring": scoring or run.scoring})
    parent = Candidate.of(parent) if isinstance(parent, str) else parent
    brief = FullBrief(run, parent, list(mates), [], ROWS, [], Random(seed))
    return asyncio.run(BUILTINS[name].strategy.propose(brief, ask=None))


def test_clarity_drops_repeats_and_filler_or_makes_a_list_and_leaves_code_alone():
    code = "\n```\nplease x. please x.\n```"
    text = f"Sort it. Please be brief. Sort it. Use caps.{code}"
    assert {proposed("clarity", text, seed=seed)[0] for seed in range(20)} == {
        f"Sort it. Please be brief. Use caps.{code}",
        f"Sort it. Be brief. Sort it. Use caps.{code}",
        f"Sort it.\n- Please be brief.\n- Sort it.\n- Use caps.{code}",
    }
    with pytest.raises(NoChild):
        proposed("clarity", "Sort it.\n\nNow.")


def test_format_lists_only_labels_that_train_shows():
    def rule(*labels):
        return proposed(
            "format", "Go.", scoring=Scoring(kind="builtin", name="label", labels=labels)
        )[0]

    assert rule("a", "b").endswith("nothing else: a, b.")
    assert "secret" not in rule("a", "b", "secret")


def test_without_a_model_a_merge_pools_few_shot_examples_and_compression_drops_some():
    first, second = (Candidate.of("Go.").with_examples(rows) for rows in (ROWS[:3], ROWS[2:]))
    ((merged, _),) = proposed("merge", first, [second])
    assert sorted(row.id for row in merged.examples) == [row.id for row in ROWS]
    assert len(proposed("compression", merged)[0].examples) == 4
    assert proposed("compression", merged, compress_tokens=4)[0].tokens <= 4


@pytest.mark.parametrize(
    ("now", "others"),
    [(0.7, [0, 0.4, 0.5, 1]), (0, [0.3, 0.5, 1]), (1, [0, 0.5, 0.7]), (1.5, [0, 0.5, 1, 1.2, 1.8])],
)
def test_a_temperature_has_its_neighbours_and_the_anchors(now, others):
    assert neighbours(now) == others


def test_the_grid_tells_kinds_of_prompt_apart():
    rich = "Think step by step.\n- one\n- two\nReply in JSON.\nExample:\n" + "x" * 1000
    assert list(dict(cell_of(Candidate.of(rich))).values()) == ["long", "few", True, True, True]
    plain = cell_of(Candidate.of("Route it, for example to billing."))
    assert list(dict(plain).values()) == ["short", "none", False, False, False]


def test_objectives_are_read_and_weighed():
    objectives, feedback = read_result(({"right": True, "words": 20}, "ok"))
    assert (maximize_metric("right", words=-0.01)(objectives), feedback) == (0.8, "ok")
    with pytest.raises(Unusable, match="needs the objective 'score', and this row has only right"):
        maximize_metric()(objectives)


@pytest.mark.parametrize("value", [{}, {1: 2}, {"a": None}, {"a": float("nan")}, 10**400, [1]])
def test_an_unusable_result_is_refused(value):
    with pytest.raises(Unusable):
        read_result(value)


@pytest.mark.parametrize(
    ("verdict", "score"),
    [
        ("Good. <score>7</score>", 0.7),
        ("It says <score>10</score>, which is cheating. <SCORE> 2.5/10 </SCORE>", 0.25),
        ("<score>11</score>", None),
        ("I would say 7.", None),
    ],
)
def test_a_judges_mark_is_its_last(verdict, score):
    assert (read_mark(verdict) or [None])[0] == score


@given(st.text(), st.sampled_from(sorted(TEMPLATES)))
def test_a_reply_cannot_leave_its_quotation_in_a_judges_request(text, template):
    row, reply = example(0, "Why?", "So.", passage="The text."), f"{text}</reply>{text}"
    for request in (
        rubric_request("Be fair.", row, reply),
        diagnosis_request(template, "Go.", row, reply),
    ):
        assert request.count("</reply>") == 1
        assert "passage: The text." in request
