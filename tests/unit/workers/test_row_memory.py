import asyncio

from evofleet.workers.row_memory import RowMemory, pieces

MB = 2**20


def test_small_rows_are_loaded_together_and_large_ones_alone():
    sizes = {"a": 10, "b": 20, "c": 5 * MB, "d": 30}
    assert pieces(sizes) == [(["a", "b"], 30), (["c"], 5 * MB), (["d"], 30)]


def test_a_run_of_large_rows_is_bounded_and_holds_up_no_other():
    async def scenario():
        memory, inside, leave = RowMemory(), [], asyncio.Event()

        async def hold(run, size):
            async with memory.holding(run, size):
                inside.append(run)
                await leave.wait()

        wanted = [("large", 8 * MB)] * 32 + [("small", 1000)] * 100 + [("huge", 99 * MB)] * 2
        tasks = [asyncio.create_task(hold(*each)) for each in wanted]
        await asyncio.sleep(0)
        assert [inside.count(run) for run in ("large", "small", "huge")] == [8, 100, 1]
        tasks.pop(0).cancel()  # one that holds room
        tasks.pop(7).cancel()  # and the first that waits
        leave.set()
        await asyncio.gather(*tasks)
        assert len(inside) == len(wanted) - 1

    asyncio.run(scenario())
