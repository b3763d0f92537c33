import pytest

import evofleet
from evofleet.client.build import scoring
from evofleet.testing import Response
from tests.support import ONCE, knows


def score(run, serve, cases, **options):
    """Run on rows that each have an answer or other columns, and a reply."""
    rows = [{"input": f"question {n}", **columns} for n, (columns, _) in enumerate(cases)]

    def script(request):
        if request.is_reflection:
            return Response("No.")
        asked = request.texts[-1]
        return Response(next(c[1] for r, c in zip(rows, cases, strict=True) if r["input"] in asked))

    return run(serve(script=script), train=rows, val=rows, test=None, **ONCE, **options)


def test_equal_mathematics_is_right_by_default(run, serve):
    pairs = [("16", "2^4"), ("3\\sqrt{5}", "\\sqrt{45}"), ("\\frac{1}{2}", "0.5"), ("2x", "x")]
    result = score(run, serve, [({"answer": a}, f"So $\\boxed{{{b}}}$.") for a, b in pairs])
    assert (result.metric, result.seed.val.score) == ("math", 0.75)


def test_rows_are_graded_by_their_options_and_aliases(run, serve):
    options = {"choices": ["glass", "wool", "copper"], "answer": 2}
    cases = [(options, "Copper."), (options, "C"), (options, "wool")]
    cases += [({"answer": ["sodium", "natrium"]}, "The answer is natrium.")]
    assert score(run, serve, cases).seed.val.score == 0.75


def test_a_cell_that_is_no_number_is_named(run, serve):
    result = score(run, serve, [({"answer": a}, f"Answer: {a}") for a in ("1", "2", "n/a", "4")])
    assert (result.metric, result.seed.val.score) == ("numeric", 1)
    assert any("Check 'n/a' at " in note for note in result.notes)


def test_a_promptfoo_check_is_refused(run, serve):
    with pytest.raises(evofleet.BadInput, match="'icontains:hola' is a promptfoo check"):
        score(run, serve, [({"answer": "icontains:hola"}, "Hola")] * 2)


def test_a_seed_whose_answers_go_unread_brings_a_warning_on_its_first_rung(run, serve):
    def script(request):
        return Response("No." if request.is_reflection else f"Queue {answers[request.texts[-1]]}!")

    provider = serve(script=script)
    answers = knows(provider)
    result = run(provider, metric="exact", **ONCE)
    (warning,) = [text for text in result.warnings if "The seed scores" in text]
    first = run.state.spec.sizes.minibatch
    assert f"with the metric exact, but {first} of {first} replies hold" in warning
    assert "One is 'Queue " in warning
    assert "The metric numeric would" in warning


def test_a_resumed_run_keeps_the_grading_that_it_began_with(run, serve, monkeypatch):
    provider = serve()
    with monkeypatch.context() as release:
        release.setitem(scoring._BUILTIN, "grading", 1)
        began = run(provider, **ONCE)
    resumed = run(provider, name=began.run, max_rounds=2, parents=1)
    assert resumed.spend.evals > began.spend.evals
    assert run.state.spec.scoring.grading == 1
