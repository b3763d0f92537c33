"""What reflection is told and what becomes of its replies, in real runs."""

import re
from dataclasses import replace
from itertools import count

import pytest

import evofleet
from evofleet.testing import Response
from tests import scorers
from tests.support import HARD, IN_TURN, NOISE, ONCE, recording, reflecting

BODY = "    a = 0\n    b = 0\n    c = 0\n    d = 0"


def reflections(requests):
    return [request.texts[0] for request in requests if request.is_reflection]


def answering(provider, reply):
    """Have the reflection model answer by this function, and return the list of its requests."""
    asked = []

    def script(request):
        if not request.is_reflection:
            return None
        asked.append(request.texts[0])
        return reply(request.texts[0])

    provider.script = script
    return asked


def one_problem(run, provider, **options):
    return run(provider, train=None, val=None, evaluator=scorers.count_ones, **options)


def test_on_one_problem_no_two_requests_are_alike_and_later_ones_hear_of_a_crash(run, serve):
    provider, number = serve(), count(2)
    asked = answering(
        provider, lambda _: Response(f"<summary>Spin</summary><prompt>spin {next(number)}</prompt>")
    )
    one_problem(run, provider, prompt=BODY, max_rounds=3)
    assert len(set(asked)) == len(asked) == 12
    one_problem(run, provider, prompt=BODY, max_rounds=2, concurrency=1, random_seed=1, **IN_TURN)
    assert re.search(r"- Spin\. It scored 0, .*Scoring failed.*CPU limit", asked[-1], re.DOTALL)
    assert "Traceback" not in asked[-1]
    assert not any(each.rung for each in run.state.population.by_id.values() if each.parent)


def test_siblings_edits_are_combined_with_no_call_and_the_indentation_stays(run, serve):
    provider, names = serve(), iter("abcd")

    def edit(_):
        name = next(names, None)
        blocks = f"<<<<<<< SEARCH\n{name} = 0\n=======\n{name} = 1\n>>>>>>> REPLACE"
        return Response(f"<summary>Set {name}</summary>\n{blocks}" if name else "No.")

    answering(provider, edit)
    result = one_problem(
        run, provider, prompt=BODY, max_rounds=30, target=4, mutations=4, **IN_TURN
    )
    assert (result.best.text, result.best.strategy) == (BODY.replace("0", "1"), "rebased-edit")
    assert not run.state.proposals.strategies["rebased-edit"].usage.calls
    report = evofleet.Run(result.run, redis=run.url).report()
    assert sorted(step.change for step in report.steps) == [f"Set {name}" for name in "abcd"]
    assert set(report.refusals) <= {"the reply holds no prompt", "it was tried before"}


def test_a_near_duplicate_of_a_sibling_is_refused_before_any_evaluation(run, serve):
    provider, replies = serve(NOISE), iter(["Go. Be brief.", "go.  Be brief!"])
    answering(provider, lambda _: Response(f"<prompt>{next(replies)}</prompt>"))
    run(provider, prompt="Go.", max_rounds=1, parents=1, mutations=2, preset="thrifty")
    assert len(run.state.population.by_id) == 2
    assert "nearly the same" in run.state.proposals.refusals[0].detail


def test_a_server_that_truncates_in_silence_brings_a_warning_and_shorter_requests(run, serve):
    provider, number = serve(NOISE), count()

    def reply(text):
        usage = {"prompt_tokens": min(1024, len(text) // 4), "completion_tokens": 9}
        return Response(f"<prompt>Rule {next(number)}.</prompt>", body={"usage": usage})

    asked = answering(provider, reply)
    options = {"max_rounds": 3, "parents": 1, "preset": "thrifty"}
    result = run(provider, metric=scorers.wordy_feedback, **options)
    assert [len(text) > 4096 for text in asked] == [True, False, False, False]
    assert any("read only 1,024 tokens" in warning for warning in result.warnings)


@pytest.mark.parametrize(("price", "is_whole"), [(1, True), (100, False)])
def test_a_cheaper_reflection_model_reads_more_of_each_case(run, serve, price, is_whole):
    provider = serve(NOISE)
    requests = recording(provider)
    run(provider, metric=scorers.wordy_feedback, reflection_price=(price, price), **ONCE)
    (asked,) = reflections(requests)
    assert ("characters clipped" not in asked) is is_whole


@pytest.mark.parametrize(("price", "summarises"), [(0.0001, True), (100, False)])
def test_many_failures_are_summarised_where_the_price_allows(run, serve, price, summarises):
    provider, number = serve(replace(HARD, train=120)), count()
    asked = answering(
        provider,
        lambda text: Response(
            f"<prompt>{next(number)}</prompt>" if "<prompt>" in text else "Gist."
        ),
    )
    prices = {"task_price": (1, 1), "reflection_price": (price, price)}
    # Every row fails, so any parent's own minibatch holds enough, whichever replies come first.
    run(provider, max_rounds=3, parents=1, preset="thrifty", screen=30, **prices)
    assert any("<findings>\nGist." in text for text in asked) is summarises
    assert any("<prompt>" not in text for text in asked) is summarises


def test_only_a_marked_region_changes_and_unpaired_markers_are_refused(run, serve):
    seed = "keep = 0\n# EVOLVE-BLOCK-START\na = 0\n# EVOLVE-BLOCK-END"
    provider = serve(script=reflecting(f"<prompt>\n{seed.replace('0', '1')}\n</prompt>"))
    result = one_problem(run, provider, prompt=seed, **ONCE)
    assert result.best.text == seed.replace("a = 0", "a = 1")
    with pytest.raises(evofleet.BadInput, match="needs a line EVOLVE-BLOCK-END"):
        one_problem(run, provider, prompt=seed.rpartition("\n")[0])
