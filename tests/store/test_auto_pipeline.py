import asyncio

from evofleet.infra.store.auto_pipeline import AutoPipeline
from tests.virtual_clock import run_on_virtual_clock


def test_callers_share_a_trip_and_keep_their_own_results_errors_and_cancellations():
    trips = []

    async def send(commands):
        trips.append(commands)
        await asyncio.sleep(0)
        return [ValueError(n) if n == 2 else 10 * n for n in trips[-1]]

    async def main():
        auto_pipeline = AutoPipeline(send)
        calls = [auto_pipeline(number) for number in range(4)]
        calls[0].cancel()
        return await asyncio.gather(*calls, return_exceptions=True), await auto_pipeline(5)

    (cancelled, one, two, three), later = asyncio.run(main())
    assert (type(cancelled), one, type(two), three) == (asyncio.CancelledError, 10, ValueError, 30)
    assert (trips, later) == ([[1, 2, 3], [5]], 50)


def test_a_request_waits_for_others_no_longer_than_it_allows_and_a_batch_is_bounded():
    trips = []

    async def send(requests):
        trips.append((round(asyncio.get_running_loop().time() - began[0]), requests))
        return requests

    async def main():
        began.append(asyncio.get_running_loop().time())
        pipeline = AutoPipeline(send, most=10)
        await asyncio.gather(pipeline("a", 5), pipeline("b", 2), pipeline("c", 9))
        await asyncio.gather(pipeline("d", 5), pipeline("at once"))
        await asyncio.gather(*(pipeline(number, 5) for number in range(12)))

    began = []
    run_on_virtual_clock(main())
    assert trips == [(2, [*"abc"]), (2, ["d", "at once"]), (2, [*range(10)]), (2, [10, 11])]
