"""What a reflection request says, from a brief alone."""

import asyncio
from dataclasses import replace
from random import Random

import pytest

from evofleet import Case, NoChild, Sibling
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.state.jobs import TrainScore
from evofleet.pipelines.strategies.components import in_use
from evofleet.pipelines.strategies.protocol import FullBrief, Room
from evofleet.pipelines.strategies.reflection import Reflection
from evofleet.pipelines.strategies.requests.failures import groups, summary_requests
from tests.unit.builders import spec

LONG = "\n".join(f"Rule {n} holds for each ticket of its kind." for n in range(120))
EDIT = "<<<<<<< SEARCH\n{}\n=======\nNo rule\n>>>>>>> REPLACE"


def failure(n, answer="sales", output="billing", feedback="Wrong label."):
    return Case(f"ticket {n}", answer, output, 0, feedback)


FAILURES = [failure(n) for n in range(12)] + [failure(n, "legal", "tech") for n in range(12, 17)]
SUCCESS = Case("easy one", "tech", "tech", 1, "")


def brief(text="Route it.", run=None, failures=FAILURES, **fields):
    usual = {
        "failures": len(failures[:8]),
        "other_failures": failures[8:],
        "score": TrainScore(mean=0.65, rows=48, failed=len(failures)),
    }
    cases = [*failures[:8], SUCCESS]
    return FullBrief(
        run or spec(), Candidate.of(text), [], cases, [], [], Random(0), **usual | fields
    )


def exchange(given, *replies):
    """Return the requests that reflection makes, and its children."""
    requests, answers = [], iter(replies or ["<prompt>New.</prompt>"])

    async def ask(text):
        requests.append(text)
        return next(answers)

    return requests, asyncio.run(Reflection().propose(given, ask))


def request(given):
    return exchange(given)[0][0]


def one_problem(**options):
    return spec(kind="evaluator", **options).model_copy(update={"one_problem": True})


def test_the_whole_picture_comes_before_the_cases_and_the_successes():
    parts = [
        "It scores 0.65 on 48 train rows, and falls short on 17.",
        "- 12 rows: expected 'sales', and the reply was 'billing'\n  - ticket 8",
        "- 5 rows: expected 'legal', and the reply was 'tech'",
        "# Failures",
        "# Successes, which must stay\n<case>\nInput: easy one",
    ]
    places = list(map(request(brief()).index, parts))
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("cases", "titles"),
    [
        ([failure(n, output=f"It is {n}") for n in range(4)], ["expected 'sales'"]),
        (
            [Case("x", None, "", None, f"Traceback\n line {n}\nKeyError: {n}") for n in range(3)],
            ["KeyError: #"],
        ),
        (
            [Case("x", "a", "", 0, f"Got b (0.{n}), not a.") for n in range(3)],
            ["Got b (#), not a."],
        ),
        ([failure(n, f"{n}" * 99, "x", f"Off by {n}.") for n in range(3)], ["Off by #."]),
        ([failure(n, word, word[::-1], word) for n, word in enumerate(["ab", "cd"])], []),
    ],
)
def test_failures_are_grouped_by_what_recurs(cases, titles):
    assert [group.title for group in groups(cases)] == titles


@pytest.mark.parametrize("run", [spec(objective="Few misroutes."), one_problem(objective="High.")])
def test_no_two_requests_on_a_parent_are_alike_and_all_start_alike(run):
    requests = [request(brief(run=run, turn=turn)) for turn in range(30)]
    assert len(set(requests)) == 30
    directions = {text.partition("# Your task")[2].split(". ", 1)[1] for text in requests[1:4]}
    assert len(directions) == 3
    assert len({text.partition("</current>")[0] for text in requests}) == 1


def test_a_request_for_one_group_shows_that_groups_cases_first():
    assert "# Failures\n<case>\nInput: ticket 12\n" in request(brief(turn=3))


def test_code_is_called_code_and_one_problem_has_no_other_cases():
    text = request(brief("def f():\n    return 1", one_problem()))
    assert "# The current code" in text
    assert "other cases" not in text
    assert "prompt" not in text.replace("prompt>", "")
    assert "other cases" in request(brief())


def test_the_task_models_tools_and_format_are_shown_and_its_other_parameters_are_not():
    params = {
        "tools": [{"function": {"name": "refund"}}],
        "response_format": {"type": "json_object"},
        "extra_headers": {"X-Key": "hidden"},
    }
    text = request(
        brief(run=spec().model_copy(update={"task_model": Model(name="m", params=params)}))
    )
    assert all(part in text for part in ("system message", '"refund"', "json_object"))
    assert "hidden" not in text


def test_a_parent_without_failures_is_not_told_to_fix_them():
    for turn in range(4):
        assert "failure" not in request(brief(failures=[], turn=turn)).partition("# Your task")[2]


def test_a_lesson_has_its_summary_its_evidence_and_its_crash():
    kept = Sibling("reflection", "Name the desks", "kept", (0.95, 0.8), [], rows=20)
    crashed = Sibling("reflection", "Try all", "rejected", (0, 1), [], 3, 3, "CPU limit exceeded")
    mate = {"mates": [Candidate.of("Other.")], "history": [crashed]}
    text = request(replace(brief(lineage=[kept], about_mates={"Other.": kept}), **mate))
    assert "- Name the desks. It scored 0.95, and its parent 0.8, on 20 rows." in text
    assert "Scoring failed 3 times. Feedback: CPU limit exceeded" in text
    assert "0.95, and the current prompt 0.8, on 20 rows.\n<other>\nOther." in text


def test_long_rows_are_shown_whole_and_fewer_unless_three_do_not_fit():
    long = [replace(failure(n), input=f"{n}{'word ' * 1200}") for n in range(8)]
    for evidence, whole in ((120_000, 8), (24_000, 3), (9000, 0)):
        text = request(brief(failures=long, room=Room(evidence)))
        assert text.count("word " * 1200) == whole
        assert text.count("Score: 0") == max(3, whole)
    assert len(request(brief(failures=long, room=Room(120_000, 7000)))) <= 7000


def test_an_image_in_a_case_becomes_its_size():
    image = failure(0, feedback=f"url: data:image/png;base64,{'iVBO' * 3000}.")
    assert "data:image/png;base64,[9,000 bytes]." in request(brief(failures=[image]))


def test_failures_are_summarised_in_batches_of_their_square_root():
    requests = list(summary_requests(brief(failures=[failure(n) for n in range(100)])))
    assert [text.count("<case>") for text in requests] == [10] * 10


def test_only_a_long_text_is_asked_for_as_edits_and_a_whole_one_is_taken_too():
    (asked,), (child,) = exchange(brief(LONG))
    assert "<<<<<<< SEARCH" in asked
    assert child.candidate.text == "New."
    assert "SEARCH" not in request(brief()) + request(brief(LONG, turn=4))


def test_an_edit_that_fails_is_sent_back_once_with_the_reason():
    bad, good = EDIT.format("Rule 999"), f"<summary>Drop 7</summary>\n{EDIT.format('Rule 7 holds')}"
    (first, second), (child,) = exchange(brief(LONG), bad, good)
    assert second.startswith(first)
    assert "does not occur: 'Rule 999'" in second
    assert child == (Candidate.of(LONG.replace("Rule 7 holds", "No rule")), "Drop 7")
    with pytest.raises(NoChild, match="second try"):
        exchange(brief(LONG), bad, bad)


def test_a_component_that_never_ran_gives_its_turn_to_one_that_did():
    traced = [replace(failure(0), info={"used": [{"Inputs": 1}], "idle": []})]
    parent = Candidate(components={"used": "a", "idle": "b"})
    given = replace(brief(failures=traced), parent=parent)
    assert in_use(given, ["idle"]) == in_use(given, ["used", "idle"]) == ["used"]
    assert in_use(replace(brief(), parent=parent), ["idle"]) == ["idle"]
