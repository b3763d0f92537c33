import asyncio

from evofleet.infra.store.auto_pipeline import AutoPipeline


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
