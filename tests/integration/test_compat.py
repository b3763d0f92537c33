"""Scripts for the peers, with only their imports changed. Their closures need local mode."""

from base64 import b64encode
from dataclasses import dataclass
from inspect import signature
from random import Random

import pytest

import evofleet
from evofleet.client.build.plan import plan_run
from evofleet.compat import gepa, turbo_gepa
from evofleet.compat.gepa import engine
from evofleet.compat.gepa import optimize_anything as oa
from evofleet.compat.turbo_gepa import default_adapter
from evofleet.dspy import GEPA
from evofleet.testing import SEED_PROMPT

ROWS = [{"input": f"{n}?", "answer": "x"} for n in range(4)]
MODELS = {"task_lm": "openai/task", "reflection_lm": "openai/reflection"}


class Asked(Exception):
    pass


@pytest.fixture
def translated(monkeypatch):
    """The plan that a call would run."""

    def stop(prompt, progress=None, **options):
        raise Asked(plan_run({"prompt": prompt, **options}))

    monkeypatch.setattr(engine, "optimize", stop)
    monkeypatch.setattr(default_adapter, "aoptimize", stop)

    def spec_of(function, *arguments, **options):
        with pytest.raises(Asked) as asked:
            function(*arguments, **options)
        return asked.value.args[0].spec

    return spec_of


def test_gepa_optimize(run, default_provider, monkeypatch):
    monkeypatch.setenv("EVOFLEET_REDIS_URL", run.url)
    world, stop = default_provider.world, gepa.ScoreThresholdStopper(0.9)
    seed = {"system_prompt": SEED_PROMPT}
    sets = {"valset": world.val, "test_set": world.test}
    result = gepa.optimize(seed, world.train, **sets, **MODELS, stop_callbacks=stop)
    assert world.truth(result.best_candidate["system_prompt"]) > 0.7
    assert result.val_aggregate_scores[result.best_idx] >= 0.9 > result.val_aggregate_scores[0]
    assert result.test_score == result.evofleet.best.test.score


def test_gepas_own_samplers_selectors_and_stoppers_are_translated(translated):
    from gepa.strategies.proposal_sampling import PxNSampling
    from gepa.strategies.proposal_selection import TopKImprovements
    from gepa.utils.stop_condition import MaxMetricCallsStopper, TimeoutStopCondition

    spec = translated(
        gepa.optimize,
        {"p": "Hi."},
        ROWS,
        **MODELS,
        max_metric_calls=500,
        stop_callbacks=[MaxMetricCallsStopper(300), TimeoutStopCondition(60)],
        sampling_strategy=PxNSampling(2, 3),
        selection_strategy=TopKImprovements(2),
        candidate_selection_strategy="current_best",
        cache_evaluation=True,
    )
    search, limits = spec.search, spec.limits
    assert (search.parents, search.mutations, search.keep, search.leaders) == (2, 3, 2, 1)
    assert (limits.max_evals, limits.max_seconds) == (300, 60)


def test_optimize_anything_with_objects_a_log_and_a_function_as_the_model(needs_services):
    @dataclass
    class Wish:
        word: str

    def evaluate(candidate, example):
        oa.log(f"wish={example.word}")
        return example.word in candidate, {"length": len(candidate)}

    def reflect(prompt):
        return f"```\n{prompt.partition('wish=')[2].split()[0]}\n```"

    config = oa.GEPAConfig(
        engine=oa.EngineConfig(max_metric_calls=20, parallel=False),
        reflection=oa.ReflectionConfig(reflection_lm=reflect),
    )
    result = oa.optimize_anything("?", evaluator=evaluate, dataset=[Wish("sun")], config=config)
    assert result.best_candidate == "sun"


def test_turbo_gepas_default_adapter(default_provider, needs_services):
    def eval_fn(output, expected, example):
        return {"quality": float(expected in output), "brief": len(output) < 9}

    rows = [turbo_gepa.DefaultDataInst(**row) for row in default_provider.world.train]
    config = turbo_gepa.Config(eval_concurrency=8, shards=(0.5, 1.0))
    config.target_quality = 0.9
    adapter = turbo_gepa.DefaultAdapter(
        rows,
        **MODELS,
        eval_fn=eval_fn,
        scoring_fn=lambda context: context.result.objectives["quality"],
        config=config,
    )
    result = adapter.optimize([turbo_gepa.Candidate(SEED_PROMPT)], max_evaluations=2000)
    assert result["best_quality"] >= 0.9
    assert result["best_prompt"] == result["pareto_entries"][0].candidate.text
    assert result["run_metadata"]["stop_reason"] == "target"


def test_turbo_gepas_judge_and_config_are_translated(translated):
    config = turbo_gepa.Config(n_islands=2, migration_k=3, variance_tolerance={0.5: 0.1, 1: 0.02})
    rows, judge = (
        [turbo_gepa.DefaultDataInst(**row) for row in ROWS],
        {"judge_model": "openai/judge"},
    )
    adapter = turbo_gepa.DefaultAdapter(
        rows, **MODELS, **judge, task_lm_temperature=0, config=config
    )
    spec = translated(adapter.optimize, ["Hi."], max_rounds=3)
    assert (spec.search.islands, spec.search.migrants, spec.limits.max_rounds) == (2, 3, 3)
    assert (spec.sizes.rungs, spec.ladder.rung_tolerances) == ((2, 4), (0.1, 0.02))
    assert (spec.proposing.strategies, spec.judging.judge) == (("reflection", "judge"), "generic")
    assert spec.task_model.params == {"temperature": 0}


def test_turbo_gepas_dspy_adapter(default_provider, needs_services):
    import dspy

    from evofleet.testing import Provider, Response

    def script(request):
        word = "yes" if "Agree" in request.texts[0] else "no"
        return Response(f"<answer>\n{word}\n</answer>")

    def feedback(predictor_output, **_):
        return turbo_gepa.ScoreWithFeedback(0, f"It said {predictor_output.answer}. Agree.")

    def reflect(prompt):
        return "<prompt>Agree.</prompt>" if "It said no. Agree." in prompt else ""

    rows = [dspy.Example(question=f"{n}?").with_inputs("question") for n in range(4)]
    adapter = turbo_gepa.DSpyAdapter(
        dspy.Predict("question -> answer"),
        lambda example, prediction, trace=None: prediction.answer == "yes",
        rows,
        feedback_map={"self": feedback},
    )
    with (
        Provider(default_provider.world, script=script) as provider,
        dspy.context(lm=dspy.LM("openai/task", "chat", api_base=provider.url, cache=False)),
    ):
        adapter.config.target_quality = 1
        result = adapter.optimize({"self": "Answer."}, reflection_lm=reflect, max_rounds=1)
    assert (result["best_program"].signature.instructions, result["best_quality"]) == ("Agree.", 1)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: gepa.optimize({"p": "x"}, ROWS, use_wandb=True), "use_wandb"),
        (lambda: gepa.optimize({"p": "x"}, ROWS, stop_callbacks=[len]), "stop_callbacks"),
        (lambda: gepa.optimize({"p": "x"}, ROWS, module_selector=len), "module_selector"),
        (lambda: gepa.optimize({"p": "x"}, ROWS, use_wanb=False), "use_wanb"),
        (lambda: oa.EngineConfig(max_worker=None), "max_worker"),
        (lambda: turbo_gepa.Config(islands=None), "islands"),
        (lambda: GEPA(len, auto="light", reflection_lm="m", use_mlflow=True), "use_mlflow"),
        (lambda: GEPA(len, auto="light", reflection_lm="m", threads=None), "threads"),
        (lambda: GEPA(len, auto="light", max_metric_calls=9, reflection_lm="m"), "auto"),
        (lambda: oa.GEPAConfig(refiner=object()), "refiner"),
        (lambda: setattr(turbo_gepa.Config(), "worker_count", 3), "worker_count"),
        (lambda: turbo_gepa.DefaultAdapter([], cache_dir="here"), "cache_dir"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(call, name):
    with pytest.raises(evofleet.BadInput, match=f"^{name}: "):
        call()


def test_every_argument_of_the_originals_is_known():
    import dspy
    import gepa as theirs
    from gepa import optimize_anything as their_oa

    for name in ("EngineConfig", "ReflectionConfig", "MergeConfig", "GEPAConfig"):
        getattr(oa, name)(**dict.fromkeys(signature(getattr(their_oa, name)).parameters))
    unset = dict.fromkeys(signature(theirs.optimize).parameters)
    with pytest.raises(evofleet.BadInput, match=r"^candidate_selection_strategy: .* honours only"):
        gepa.optimize(**unset | {"use_merge": False})
    usual = {name: each.default for name, each in signature(dspy.GEPA).parameters.items()}
    assert GEPA(**usual | {"auto": "heavy", "reflection_lm": "m"}).result is None


@pytest.mark.parametrize(
    "statement",
    [
        "gepa.examples.aime",
        "from evofleet.compat.gepa import examples",
        "from evofleet.compat.gepa.examples.aime import init_dataset",
    ],
)
def test_a_part_of_gepa_that_is_not_translated_says_what_to_import(statement):
    with pytest.raises(ImportError, match=r"import gepa\.examples itself"):
        exec(statement)


def test_a_dspy_predictor_that_never_runs_gets_no_reflection_and_an_image_no_room(
    default_provider, needs_services
):
    import dspy

    from evofleet.dspy import Optimizer
    from evofleet.testing import Provider, Response

    class Program(dspy.Module):
        def __init__(self):
            self.used = dspy.Predict(dspy.Signature("question, photo -> answer", "Runs."))
            self.idle = dspy.Predict(dspy.Signature("question -> answer", "Never runs."))

        def forward(self, question):
            data = b64encode(Random(0).randbytes(9000)).decode()
            photo = dspy.Image(url=f"data:image/png;base64,{data}")
            return self.used(question=question, photo=photo)

    asked = []

    def script(request):
        if request.is_reflection:
            asked.append(request.texts[0])
            return Response("No.")
        return Response("<answer>\nno\n</answer>")

    rows = [dspy.Example(question=f"{n}?").with_inputs("question") for n in range(4)]
    with (
        Provider(default_provider.world, script=script) as provider,
        dspy.context(lm=dspy.LM("openai/task", "chat", api_base=provider.url, cache=False)),
    ):
        options = {"reflection_model": "openai/reflection", "api_base": provider.url}
        Optimizer(metric=lambda gold, prediction: 0, max_rounds=1, **options).compile(
            Program(), trainset=rows, valset=rows
        )
    assert len(asked) == 4
    assert all("<current>\nRuns.\n" in text and "[9,000 bytes]" in text for text in asked)
