import asyncio
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet.pipelines.config.spec import Rules
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.state.jobs import Job
from evofleet.pipelines.strategies.children import vet
from evofleet.pipelines.strategies.few_shot import FewShot
from evofleet.pipelines.strategies.protocol import Child, FullBrief
from tests.unit.builders import entry, example, spec

JOB = Job(id=1, purpose="search", island=0, round=1, rows=("train:0",))
ROWS = [example(n, f"What is the capital of country number {n}?", f"City{n}") for n in range(4)]
MARKED = "fixed\n# EVOLVE-BLOCK-START\nfree\n# EVOLVE-BLOCK-END"
QUOTES = " ".join(f"{row.input} {row.answer}." for row in ROWS)


def vetted(parent, child, earlier=(), **rules):
    known = [Candidate.of(text) for text in (parent, *earlier)]
    proposed = Child(Candidate.of(child))
    return vet(proposed, JOB, "reflection", [entry(parent)], ROWS, known, Rules(**rules))


@pytest.mark.parametrize(
    ("parent", "child", "rules", "reason"),
    [
        ("Answer {question}", "Answer it", {}, "placeholder {question}"),
        ("Greet {{ name }}", "Greet {name}", {}, "placeholder {{name}}"),
        ("Track it.", "Track {{user_parcel}}.", {}, "added the placeholder {{user_parcel}}"),
        ("Track it.", "Track it for {user}.", {}, "added the placeholder {user}"),
        (MARKED, MARKED.replace("fixed", "moved"), {}, "outside the editable regions"),
        ("Go.", "Go. Be brief!", {"earlier": ["Go. Be brief."]}, "nearly the same"),
        ("Be kind. Never lie.", "Be kind. Rarely lie.", {"protect": ["Never lie."]}, "protected"),
        ("Short.", "x" * 51, {"max_length": 50}, "limit of 50"),
        ("Answer.", QUOTES, {"refuse_leaks": True}, "quotes training rows"),
    ],
)
def test_a_child_that_breaks_a_rule_is_refused(parent, child, rules, reason):
    assert reason in vetted(parent, child, **rules).detail


@pytest.mark.parametrize(
    ("parent", "added"),
    [
        ("Solve {question}", " End with \\boxed{answer}."),
        ("Use \\boxed{answer}.", " Write \\frac{a}{b}."),
        ("x = f'{a}'", "\ny = f'{b}'"),
    ],
)
def test_single_braces_are_plain_text_in_latex_and_code(parent, added):
    assert vetted(parent, parent + added).candidate.text == parent + added


def test_a_child_may_respace_a_placeholder():
    assert vetted("Greet {{ name }}", "Greet {{name}} warmly").candidate.text.endswith("warmly")


def test_quoted_rows_are_flagged_unless_the_user_wrote_them():
    assert vetted("Answer.", QUOTES).leaks
    assert not vetted(QUOTES, f"{QUOTES} Be brief.").leaks


def test_the_input_follows_the_prompt_and_its_few_shot_examples():
    candidate = Candidate.of("Be {tone}. Not {answer}.").with_examples([ROWS[0]])
    request = candidate.request(example(9, "Why?", "secret", Tone="calm"))
    assert [(message["role"], message["content"]) for message in request] == [
        ("system", "Be calm. Not {answer}."),
        ("user", ROWS[0].input),
        ("assistant", "City0"),
        ("user", "Why?"),
    ]


def test_a_prompt_that_places_the_input_is_the_user_message():
    request = Candidate.of('Q: {{ Question }} as {"a": 1}').request(example(0, "{answer}?", "x"))
    assert request == [{"role": "user", "content": 'Q: {answer}? as {"a": 1}'}]


@given(st.integers(0, 1000))
def test_few_shot_examples_are_added_swapped_and_dropped_within_the_limit(seed):
    spares = [example(n, f"input {n}", "ab"[n % 2]) for n in range(12)]
    options, rng, steps = spec(max_examples=6), Random(seed), Counter()

    async def descend(parent):
        for _ in range(80):
            brief = FullBrief(options, parent, [], [], spares, [], rng)
            (child,) = await FewShot().propose(brief, ask=None)
            assert len(set(child.examples)) == len(child.examples) <= 6
            steps[max(-1, min(1, len(child.examples) - len(parent.examples)))] += 1
            parent = child

    asyncio.run(descend(Candidate.of("Label it.")))
    assert set(steps) == {-1, 0, 1}
