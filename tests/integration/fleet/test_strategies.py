"""Each way of proposing, by its effect on a real run."""

from dataclasses import replace

import pytest

import evofleet
from evofleet.testing import SEED_PROMPT, Response
from tests import scorers
from tests.support import NOISE, ONCE, TINY, knows, recording, reflecting


def children(run, strategy):
    return [m for m in run.state.population.by_id.values() if m.strategy == strategy]


def test_a_run_without_a_seed_induces_one_from_labelled_rows(run, serve):
    provider = serve()
    requests = recording(provider)
    result = run(provider, prompt=None, target=0.9)
    assert (result.stop_reason, result.seed.text, result.gain.shown) == ("target", "", True)
    assert result.seed.messages("Hi") == [{"role": "user", "content": "Hi"}]
    assert children(run, "induction")
    first = next(request.texts[0] for request in requests if request.is_reflection)
    assert any(f"{row['input']}\nAnswer: {row['answer']}" in first for row in provider.world.train)
    assert not any(row["input"] in first for row in provider.world.val)


def test_induction_is_not_shown_the_parent(run, serve):
    provider = serve()
    requests = recording(provider)
    run(provider, prompt="A parent's words.", strategies=["induction"], **ONCE)
    (asked,) = [request.texts[0] for request in requests if request.is_reflection]
    assert "A parent's words." not in asked


def test_thinking_gives_a_prompt_whose_answer_block_is_scored(run, serve):
    provider = serve()
    result = run(provider, strategies=["thinking"], target=0.9)
    reply = provider.world.answer(result.best.text, provider.world.val[0]["input"])
    assert result.stop_reason == "target"
    assert reply.startswith("<think>")
    assert evofleet.answer_of(reply).startswith("### ")
    assert any("answer_of" in warning for warning in result.warnings)


def test_a_rule_edit_fixes_the_format_without_a_reflection_model(run, serve):
    def chatty(request):
        answer = knows(provider)[request.texts[-1]]
        return Response(answer if "final number" in request.texts[0] else f"{answer}, 9 in 10.")

    provider = serve(script=chatty)
    result = run(provider, prompt="Route it.", reflection_model=None, strategies=["format"])
    assert (result.stop_reason, result.best.strategy) == ("perfect", "format")


def test_one_call_gives_several_children_and_sees_the_objective_and_background(run, serve):
    provider = serve(replace(TINY, topics=12, lessons=1))
    requests = recording(provider)
    result = run(provider, children=3, objective="Few misroutes.", background="A bank.", **ONCE)
    (asked,) = [request.texts[0] for request in requests if request.is_reflection]
    assert "Few misroutes." in asked
    assert "A bank." in asked
    assert (
        result.spend.reflections,
        len(run.state.population.by_id) + len(run.state.proposals.refusals),
    ) == (1, 4)


@pytest.mark.parametrize(
    ("merged", "kept"), [("Knows even odd.", True), ("Knows even too.", False)]
)
def test_a_merge_is_kept_only_where_it_beats_the_better_parent(run, serve, merged, kept):
    def script(request):
        if request.is_reflection:
            return Response(
                f"<prompt>{merged}</prompt>" if "Combine" in request.texts[0] else "No."
            )
        return Response(
            request.texts[-1] * (("even", "odd")[int(request.texts[-1]) % 2] in request.texts[0])
        )

    rows = [{"input": str(n), "answer": str(n)} for n in range(24)]
    seeds, options = ["Knows even.", "Knows odd."], {"max_rounds": 3, "force_after": 1}
    result = run(
        serve(script=script), prompt=seeds, train=rows[:12], val=rows[12:], merge_every=1, **options
    )
    (child,) = children(run, "merge")
    assert set(child.record.parents) == {seed.id for seed in run.state.population.seeds}
    assert (child.status, result.best.text == merged) == ("archived" if kept else "pruned", kept)


@pytest.mark.parametrize(("shorter", "kept"), [("Key.", True), ("Nothing.", False)])
def test_a_shorter_variant_is_kept_only_if_it_is_as_good(run, serve, shorter, kept):
    def script(request):
        if request.is_reflection:
            return Response(
                f"<prompt>{shorter}</prompt>" if "shorter" in request.texts[0] else "No."
            )
        return Response(knows(provider)[request.texts[-1]] if "Key." in request.texts[0] else "0")

    provider, seed = serve(script=script), "Much ado, and more. Key."
    result = run(provider, prompt=seed, compress_every=2)
    assert (result.stop_reason, result.best.val.score) == ("perfect", 1)
    assert (result.compressed.text, result.compressed.val.n) == (shorter if kept else seed, 12)
    assert len(children(run, "compression")) == 1


def test_a_variant_past_the_token_limit_is_refused(run, serve):
    provider = serve(script=reflecting("<prompt>Shorter, yet not short.</prompt>"))
    result = run(provider, compress_every=1, compress_tokens=3, target=0)
    assert result.compressed is None
    assert "within 3 tokens" in run.state.proposals.refusals[-1].detail


@pytest.mark.parametrize("tutor", [scorers.Tutor, scorers.PlainTutor])
def test_the_users_strategy_asks_the_model_within_the_run(run, serve, tutor):
    def writes_a_rule(request):
        if not request.is_reflection:
            return None
        objective, ticket, queue = request.texts[0].split("|")
        return Response(f"{objective} about {ticket.split()[6][:-1]} go to queue {queue}.")

    provider = serve(script=writes_a_rule)
    result = run(provider, strategies=[tutor], objective="Tickets", target=0.7)
    assert (result.stop_reason, result.best.strategy) == ("target", "tutor")
    assert result.spend.reflections == provider.stats.reflection
    assert [(record.name, record.archived > 0) for record in result.strategies] == [("tutor", True)]


@pytest.mark.parametrize(
    "options", [{"strategies": [scorers.Tutor]}, {"strategies": ["judge"], "judge": "qa"}]
)
def test_a_run_that_a_strategy_stopped_resumes_without_it(run, serve, options):
    provider = serve(script=reflecting(Response("no", status=401)))
    with pytest.raises(evofleet.RunFailed, match="API key"):
        run(provider, **options)
    provider.script = None
    assert run(provider, name=run.last, target=0.5).stop_reason == "target"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"validators": [scorers.no_shouting]}, "it shouts"),
        ({"validators": [scorers.broken_validator]}, "KeyError: 'validator bug'"),
        ({"strategies": [scorers.Broken]}, "not a list of texts"),
    ],
)
def test_the_users_code_refuses_a_child_or_fails_with_its_reason(run, serve, options, reason):
    result = run(serve(NOISE), **{"strategies": ["tests.scorers:Shout"]} | options, **ONCE)
    assert reason in run.state.proposals.refusals[0].detail
    assert [prompt.text for prompt in result.frontier] == [SEED_PROMPT]
    assert any(reason in warning for warning in result.warnings)
