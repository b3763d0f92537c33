import asyncio

from evofleet.infra.models.prompt_cache import Warmups
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.pipelines.config.spec import Model
from tests.virtual_clock import run_on_virtual_clock

PROMPT = "Follow this rule.\n" * 300
CHAT = [{"role": "system", "content": PROMPT}, {"role": "user", "content": "Row."}]
REQUEST = Request("eval", Model(name="anthropic/any"), CHAT, False, own_texts=(PROMPT,))
ROUTE = Route("litellm", "anthropic/any", "", True, send=None)


def starts(*calls):
    """Return when each call got its turn. A call is a run, and seconds or None for a cache hit."""
    warmups = Warmups()

    async def call(run, seconds):
        async with warmups.turn(run, REQUEST, ROUTE) as sent:
            began = asyncio.get_running_loop().time()
            if seconds is not None:
                sent()
                await asyncio.sleep(seconds)
        return round(began)

    async def together():
        return await asyncio.gather(*(call(*each) for each in calls))

    return run_on_virtual_clock(together())


def test_the_first_call_that_is_sent_goes_alone_and_holds_up_only_its_own_run():
    assert starts(("a", None), ("a", 2), ("a", 2), ("a", 2), ("b", 2)) == [0, 0, 2, 2, 0]


def test_a_slow_first_call_is_waited_for_only_until_it_has_been_read():
    assert starts(("a", 60), ("a", 1)) == [0, 5]
