import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import RawTestServer

import evofleet
from evofleet.client.build.problem import read_problem
from evofleet.client.dry_run import dry_run
from evofleet.pipelines.reporting.formatting import spend_text
from evofleet.testing import SEED_PROMPT, World
from tests.integration.providers.anthropic_server import MODEL, AnthropicServer
from tests.support import TINY

pytestmark = pytest.mark.xdist_group("litellm")
BACKGROUND = " ".join(f"Note {n} is about the shop." for n in range(290))  # about 2,000 tokens


def test_a_long_prompt_is_written_to_anthropics_cache_once_and_the_saving_is_reported(run):
    world = World(replace(TINY, val=80, test=20, task_seconds=0.02))
    anthropic = AnthropicServer(world, BACKGROUND)

    async def optimize():
        async with RawTestServer(anthropic) as server:
            provider = SimpleNamespace(world=world, url=str(server.make_url("")))
            models = {"task_model": MODEL, "reflection_model": MODEL}
            limits = {"max_rounds": 1, "parents": 1, "max_cost": 0.8}
            prompt = f"{SEED_PROMPT}\n{BACKGROUND}"
            options = run.options(provider, prompt=prompt, test=world.test, **models, **limits)
            alone = {"reflection_model": None, "strategies": ["examples"]}
            tried = await dry_run(read_problem(options | alone | {"prompt": f"Try. {prompt}"}))
            anthropic.bill = anthropic.bill_without_cache = 0
            return await evofleet.aoptimize(**options), tried.forecast

    result, forecast = asyncio.run(optimize())
    spend = result.spend
    assert result.best.val.score > result.seed.val.score
    assert len(anthropic.writes) == len(set(anthropic.writes)) > 2
    assert 0.5 < (forecast.cost / forecast.evals) / (spend.cost / spend.evals) < 2
    assert spend.cost == pytest.approx(anthropic.bill)
    assert spend.cost + spend.prompt_cache_saving == pytest.approx(anthropic.bill_without_cache)
    assert anthropic.bill <= 0.4 * anthropic.bill_without_cache
    assert f"prompt cache saved ${spend.prompt_cache_saving:.4f}" in spend_text(spend)
    assert result.seed.cost_per_1000 > 1000 * 1900 * 3e-6  # what it costs to serve without a cache
