"""Choosing the task model to ship."""

import pytest

import evofleet
from evofleet.testing import SEED_PROMPT, Response
from tests.support import knows, recording

pytestmark = pytest.mark.xdist_group("reporting")
MODELS = ["openai/large", "openai/tiny", "openai/small"]
PRICES = [(100, 100), (1, 1), (10, 10)]
USAGE = {"usage": {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10}}


@pytest.fixture
def provider(serve):
    """`tiny` is always wrong, `gone` does not exist, and the others are always right."""

    def answer(request):
        if (model := request.body["model"]) == "gone":
            return Response("The model `gone` does not exist", status=404)
        return Response("0" if model == "tiny" else knows(served)[request.texts[-1]], body=USAGE)

    served = serve(script=answer)
    return served


@pytest.fixture
def verify(run, provider):
    given = {"prompt": SEED_PROMPT, "api_base": provider.url, "redis": run.url}
    return lambda **options: evofleet.verify(data=iter(provider.world.test), **given | options)


def test_it_names_the_cheapest_model_that_passes(verify, provider):
    verified = verify(task_model=MODELS, task_price=PRICES, min_score=0.9)
    table = [(m.model, m.score.score, m.cost_per_1000, m.passed) for m in verified.models]
    assert table == [
        (MODELS[0], 1, 1, True),
        (MODELS[1], 0, 0.01, False),
        (MODELS[2], 1, 0.1, True),
    ]
    assert all(each.latency is not None for each in verified.models)
    assert (verified.cheapest, verified.model, verified.passed) == (MODELS[2], MODELS[2], True)
    assert (verified.spend.evals, provider.stats.task) == (30, 30)
    assert verified.spend.cost == pytest.approx(0.0111)
    assert "reaches down to 0.72" in verified.warnings[-1]


def test_the_command_shows_one_table_and_fails_if_no_model_passes(cli, provider, tmp_path):
    provider.world.write(tmp_path)
    given = f"verify --prompt x --data {tmp_path}/test.jsonl --api-base {provider.url}".split()
    given += ["--task-model", MODELS[0], "--task-price", "100,100"]
    given += ["--task-model", MODELS[2], "--task-price", "10,10"]
    shown = cli(*given, "--min-score", "0.7").stdout
    assert "openai/small  1.000 (0.72 to 1.00, n=10)      $0.1000" in shown
    assert "The cheapest model that passes is openai/small." in shown
    failed = cli(*given, "--min-score", "1.1", "--json", status=1)
    assert [each.partition(":")[0] for each in failed["failures"]] == [MODELS[0], MODELS[2]]
    assert failed["cheapest"] is None


def test_one_budget_covers_all_models(verify, provider):
    with pytest.raises(evofleet.BadInput, match="29 cannot pay for the 30"):
        verify(task_model=MODELS, max_evals=29)
    # Either model alone fits: its rows cost $0.01, and one call may cost $0.03.
    limits = {"max_cost": 0.045, "task_params": {"max_tokens": 1}, "concurrency": 1}
    verified = verify(task_model=MODELS[::2], task_price=[PRICES[0]] * 2, min_score=1, **limits)
    assert 10 < provider.stats.task < 20
    assert [each.passed for each in verified.models] == [True, False]


def test_a_model_is_not_called_once_the_budget_is_spent(verify, provider):
    usage = {"usage": {"prompt_tokens": 10**5, "completion_tokens": 1, "total_tokens": 10**5 + 1}}
    provider.script = lambda _: Response("0", body=usage)
    verified = verify(task_model=MODELS, task_price=PRICES, max_cost=1, concurrency=1)
    assert provider.stats.task == 1
    assert verified.models[2].failures == ["The budget ran out before its turn."]


def test_a_model_that_fails_or_has_no_price_does_not_cost_the_others_figures(verify):
    verified = verify(task_model=[MODELS[0], "openai/gone", MODELS[2]], min_score=0.5)
    assert [each.passed for each in verified.models] == [True, False, True]
    assert "does not exist" in verified.models[1].failures[0]
    assert (verified.passed, verified.cheapest) == (True, None)
    assert "No price is known for openai/large and openai/small" in verified.warnings[-1]


def test_the_runs_own_model_keeps_its_endpoint_and_price(finished, run, default_provider):
    calls = finished.provider.stats.task
    verified = evofleet.verify(finished.name, task_model=["openai/b", "openai/task"], redis=run.url)
    assert finished.provider.stats.task - calls == 40
    assert [each.cost_per_1000 is None for each in verified.models] == [True, False]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"task_model": []}, "one model or more"),
        ({"task_model": MODELS[:1] * 2}, "only once"),
        ({"task_model": MODELS, "task_price": (1, 2)}, "one price for each task model, so 3"),
        ({"task_model": MODELS[:2], "task_price": [(1, 2), (1,)]}, "must be two numbers"),
        ({"task_model": [MODELS[0], 7]}, "task_model"),
    ],
)
def test_a_bad_list_of_models_costs_nothing(verify, provider, given, message):
    requests = recording(provider)
    with pytest.raises(evofleet.BadInput, match=message):
        verify(**given)
    assert not requests


def test_optimize_warns_of_a_second_task_model(cli, provider, tmp_path):
    provider.world.write(tmp_path)
    requests = recording(provider)
    given = f"optimize --prompt x --train {tmp_path}/train.jsonl --api-base {provider.url}".split()
    ended = cli(*given, "--task-model", MODELS[0], "--task-model", MODELS[1], "--max-rounds", "1")
    assert (
        "Warning: A run has one task model, so only the last is used: openai/tiny" in ended.stderr
    )
    assert {request.body["model"] for request in requests} == {"tiny"}
