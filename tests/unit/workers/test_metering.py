import asyncio
from types import SimpleNamespace

from evofleet.infra.models.gateway import Answer
from evofleet.infra.models.request import Request
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.config.spec import Model
from evofleet.workers.evaluation.metering import MeteredEpisode
from tests.virtual_clock import run_on_virtual_clock


def test_equal_requests_that_time_out_together_each_get_their_own_reply():
    paid = []

    async def send(request, route):
        paid.append(request.sample)
        await asyncio.sleep(10)
        return Answer(Reply(text=request.sample), 10)

    async def vote():
        for is_retry in (False, True):
            try:
                async with asyncio.timeout(6):
                    return (await episode.send(request, is_retry=is_retry)).text
            except TimeoutError:
                await asyncio.sleep(1)
        return None

    async def votes():
        return await asyncio.gather(vote(), vote(), vote())

    agent, scoring = SimpleNamespace(max_turns=9), SimpleNamespace(timeout=None)
    spec = SimpleNamespace(agent=agent, scoring=scoring, has_episodes=True)
    episode = MeteredEpisode(SimpleNamespace(lease=SimpleNamespace(spec=spec), send=send), "s", {})
    messages = [{"role": "user", "content": "Vote."}]
    request = Request("turn", Model(name="openai/task"), messages, capped=False, sample="s")
    assert sorted(run_on_virtual_clock(votes())) == paid == ["s", "s/2", "s/3"]
