from zlib import crc32

import pytest

from evofleet.testing import SEED_PROMPT, Response
from tests.support import TINY, knows, recording


def best_when_cold(provider):
    """The colder it is, the more tickets it gets right."""

    def script(request):
        if request.is_reflection:
            return Response("No.")
        answer = knows(provider).get(request.texts[-1], "OK")
        cold = request.body.get("temperature", 1) <= crc32(request.texts[-1].encode()) % 7 / 7
        return Response(answer if cold else "0")

    return script


def test_a_seed_that_carries_a_temperature_explores_it(run, serve):
    provider = serve()
    provider.script = best_when_cold(provider)
    result = run(provider, prompt={"text": SEED_PROMPT, "temperature": 0.9}, max_rounds=6)
    assert (result.seed.params, result.best.text) == ({"temperature": 0.9}, SEED_PROMPT)
    assert result.best.params["temperature"] < 0.9
    assert result.best.val.score > result.seed.val.score
    assert result.spend.evals == provider.stats.task


def test_a_fixed_temperature_is_neither_probed_nor_explored(run, serve):
    provider = serve()
    requests = recording(provider)
    run(provider, task_params={"temperature": 0.9}, max_rounds=2)
    assert {r.body["temperature"] for r in requests if not r.is_reflection} == {0.9}


def test_a_staged_run_returns_both_frontiers(run, serve):
    provider = serve()
    provider.script = best_when_cold(provider)
    result = run(provider, staged=True, epoch=1, patience=1)
    assert [prompt.params for prompt in result.text_frontier] == [{}]
    assert result.temperature_frontier[0].params == result.best.params != {}
    assert result.best.val.score > result.text_frontier[0].val.score


@pytest.mark.parametrize("options", [{"temperature": 0.7}, {"staged": True}])
def test_one_probe_finds_a_model_that_rejects_a_temperature(run, serve, options):
    refusal = Response("Unsupported value: 'temperature' must be 1.", status=400)
    provider = serve(TINY, script=lambda request: "temperature" in request.body and refusal)
    result = run(provider, target=0.9, **options)
    assert (result.stop_reason, provider.stats.faults, result.best.params) == ("target", 1, {})
    assert any("rejects a temperature" in warning for warning in result.warnings)


@pytest.mark.xdist_group("litellm")
def test_a_model_that_litellm_knows_to_reject_one_costs_no_call(run, serve):
    provider = serve()
    result = run(
        provider, task_model="openai/gpt-5", transport="litellm", temperature=0.2, target=0.9
    )
    assert (result.stop_reason, provider.stats.faults) == ("target", 0)
    assert any("rejects a temperature" in warning for warning in result.warnings)
