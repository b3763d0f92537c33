"""DSPy's own models under the run's budget, and programs that were written for DSPy or gepa."""

import json

import pytest

import evofleet
from evofleet.compat.gepa import optimize_anything as oa
from evofleet.testing import Response

OWN_KEY = "sk-given-in-code-77"
pytestmark = pytest.mark.xdist_group("dspy")


@pytest.fixture
def provider(serve, needs_services):
    def script(request):
        if request.headers["Authorization"] != f"Bearer {OWN_KEY}":
            return Response("Wrong key.", status=401)
        if request.is_reflection:
            return Response("<prompt>Agree.</prompt>")
        return Response(f"<answer>\n{'yes' if 'Agree' in request.texts[0] else 'no'}\n</answer>")

    return serve(script=script)


def lm_of(provider, name="task", key=OWN_KEY):
    import dspy

    return dspy.LM(f"openai/{name}", "chat", api_base=provider.url, api_key=key, max_tokens=50)


def rows(size=6):
    import dspy

    return [dspy.Example(question=f"{n}?").with_inputs("question") for n in range(size)]


def test_dspys_gepa_runs_with_its_own_arguments_and_every_call_is_metered(provider):
    import dspy

    from evofleet.dspy import GEPA

    def metric(gold, pred, trace=None, pred_name=None, pred_trace=None):
        dspy.utils.DummyLM([{"a": "b"}])("A model that evofleet was not told of.")
        return dspy.Prediction(score=pred.answer == "yes", feedback="Agree.")

    prices = {"task_price": (1, 1), "reflection_price": (1, 1), "max_cost": 1, "target": 1}
    optimizer = GEPA(
        metric=metric,
        auto="light",
        num_threads=4,
        track_stats=True,
        reflection_minibatch_size=3,
        reflection_lm=lm_of(provider, "reflection"),
        evofleet=prices,
    )
    with dspy.context(lm=lm_of(provider)):
        best = optimizer.compile(dspy.Predict("question -> answer"), trainset=rows(), valset=rows())
    result, stats = optimizer.result, provider.stats
    assert best.signature.instructions == "Agree."
    assert best.detailed_results.best_candidate.signature.instructions == "Agree."
    assert (result.spend.episode_calls, stats.repeats) == (stats.task, 0)
    assert result.spend.cost == pytest.approx(
        (stats.input_tokens + stats.output_tokens) / 1e6, rel=0.3
    )
    assert [w for w in result.warnings if "past the cache" in w and "dummy" in w]
    assert OWN_KEY not in json.dumps(result.model_dump())


def test_dspy_configure_reaches_an_evaluator_that_shares_one_predictor(provider):
    import dspy

    predictor = dspy.Predict("question -> answer")

    def evaluate(candidate, example):
        predictor.signature = predictor.signature.with_instructions(candidate)
        answer = predictor(question=example.question).answer
        assert predictor.signature.instructions == candidate
        return answer == "yes", {"output": answer}

    config = oa.GEPAConfig(
        engine=oa.EngineConfig(max_metric_calls=40, max_workers=32, cache_evaluation=True),
        reflection=oa.ReflectionConfig(reflection_lm=lm_of(provider, "reflection")),
    )
    with dspy.context(lm=lm_of(provider)):
        found = oa.optimize_anything(
            "Answer.",
            evaluator=evaluate,
            dataset=rows(),
            config=config,
            evofleet={"max_cost": 1, "reflection_price": (1, 1), "max_rounds": 1},
        )
    result = found.evofleet
    assert (found.best_candidate, result.best.val.failed, result.seed.val.failed) == (
        "Agree.",
        0,
        0,
    )
    assert result.spend.episode_calls == provider.stats.task == 12
    assert [warning for warning in result.warnings if "no known price" in warning]


def test_a_refused_key_of_dspys_fails_the_run_at_once(provider):
    import dspy

    from evofleet.dspy import Optimizer

    program = dspy.Predict("question -> answer")
    program.set_lm(lm_of(provider, key="sk-wrong-key-1234"))
    optimizer = Optimizer(
        metric=lambda *_: 1, reflection_model="openai/reflection", isolate=True, concurrency=1
    )
    with pytest.raises(evofleet.RunFailed, match="Wrong key"):
        optimizer.compile(program, trainset=rows(2), valset=rows(1))
    assert provider.stats.reflection == 0
