from itertools import count

from evofleet.testing import SEED_PROMPT, Response
from tests import scorers
from tests.support import IN_TURN, NOISE, reflecting


def in_turn(replies, requests=None):
    turn = count()

    def script(request):
        if not request.is_reflection:
            return None
        if requests is not None:
            requests.append(request.texts[0])
        return replies[next(turn) % len(replies)]

    return script


def test_an_unusable_reply_gives_no_child_a_reason_and_no_evaluation(run, serve):
    replies = {
        "cut off": Response(
            "<prompt>Looks whole: {input} Be kind.</prompt>", finish_reason="length"
        ),
        "unclosed <think>": Response("<think>Hmm"),
        "unclosed <prompt>": Response("<prompt>Half"),
        "unclosed fence": Response("```\nHalf"),
        "no prompt": Response("I cannot help with that."),
        "empty": Response(None),
        "content filter": Response(None, finish_reason="content_filter"),
        "placeholder {input}": Response("<prompt>Be kind.</prompt>"),
        "protected passage": Response("<prompt>Be rude. {input}</prompt>"),
        "past the limit": Response(f"<prompt>Be kind. {{input}} {'x' * 100}</prompt>"),
    }
    provider = serve(NOISE, script=in_turn(list(replies.values())))
    rules = {"protect": ["Be kind."], "max_length": 100}
    result = run(provider, prompt="Be kind. {input}", max_rounds=len(replies), parents=1, **rules)
    state = run.state
    reasons = [refusal.detail for refusal in state.proposals.refusals]
    assert [sum(part in reason for reason in reasons) for part in replies] == [1] * len(replies)
    assert list(state.population.by_id) == [result.seed.id] == [result.best.id]
    assert any("gave no usable prompt" in warning for warning in result.warnings)


def test_a_reply_with_two_prompts_gives_two_children_and_code_stays_whole(run, serve):
    first = "Reply so:\n```json\n{}\n```\nThanks."
    provider = serve(NOISE, script=reflecting(f"<prompt>{first}</prompt><prompt>Two.</prompt>"))
    run(provider, max_rounds=1, parents=1)
    children = run.state.population.seeds[0].children
    assert [child.content.text for child in children] == [first, "Two."]
    assert all(child.verdict for child in children)


def test_a_rejected_child_is_not_evaluated_again_and_reflection_hears_of_it(run, serve):
    requests, worse = [], "Always say nothing."
    reflect = in_turn([Response(f"<prompt>{worse}</prompt>")], requests)

    def script(request):
        if request.texts[0] == SEED_PROMPT and answers[request.texts[-1]] != hardest:
            return Response(answers[request.texts[-1]])
        return reflect(request)

    provider = serve(script=script)
    answers = {row["input"]: row["answer"] for row in provider.world.train + provider.world.val}
    hardest = provider.world.val[0]["answer"]
    result = run(provider, epoch=1, patience=3, force_after=99, concurrency=2, **IN_TURN)
    state = run.state
    assert (result.stop_reason, result.best.text) == ("converged", SEED_PROMPT)
    assert (result.gain.mean, result.gain.shown) == (0, False)
    assert len(state.population.by_id) == 2
    assert {refusal.reason for refusal in state.proposals.refusals} == {"duplicate"}
    assert provider.stats.repeats == 0
    assert any(
        f'- Added "{worse}". It scored 0, and its parent ' in request for request in requests
    )
    assert any("It did worse on 'Ticket" in request for request in requests)
    assert "it was tried before" in requests[-1]


def test_reflection_reads_failures_on_train_and_never_val_or_test(run, serve):
    requests = []
    provider = serve(script=in_turn([Response("No.")], requests))
    world = provider.world
    run(provider, test=world.test, max_rounds=1, metric=scorers.has_answer)
    seen = "".join(requests)
    assert any(row["input"] in seen and f"wanted {row['answer']}" in seen for row in world.train)
    assert not any(row["input"] in seen for row in world.val + world.test)


def test_a_child_that_quotes_train_is_flagged_or_on_request_refused(run, serve):
    def memorizes(request):
        if request.is_reflection:
            return Response(f"<prompt>{quotes}</prompt>")
        return Response(answers[request.texts[-1]] if request.texts[0] == quotes else "0")

    provider = serve(script=memorizes)
    answers = {row["input"]: row["answer"] for row in provider.world.train + provider.world.val}
    quotes = " ".join(f"{row['input']} {row['answer']}" for row in provider.world.train)
    flagged = run(provider, max_rounds=1, parents=1)
    assert flagged.best.text == quotes
    assert any("training rows with answers" in warning for warning in flagged.warnings)
    assert run(provider, max_rounds=1, parents=1, refuse_leaks=True).best.text == SEED_PROMPT


def test_a_huge_trace_is_clipped_and_clipped_further_for_a_small_model(run, serve):
    requests = []
    too_long = Response("This model's maximum context length is 2048 tokens.", status=400)
    provider = serve(script=in_turn([too_long, Response("<prompt>Fits.</prompt>")], requests))
    run(provider, metric=scorers.long_feedback, max_rounds=1, parents=1)
    assert all("characters clipped]" in request for request in requests)
    assert len(requests[1]) < len(requests[0]) < 30_000
    assert len(run.state.population.by_id) == 2
