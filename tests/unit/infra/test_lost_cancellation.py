"""A cancellation that comes during a Redis command ends the task."""

import asyncio

import pytest

from evofleet.infra.redis_url import Address
from evofleet.infra.store.connection import Store


def test_a_cancellation_that_comes_as_a_write_ends_is_kept(tmp_path):
    cleaned = []

    async def work(client):
        task = asyncio.current_task()

        async def write():
            task.cancel()

        async def clean():
            return "up"

        try:
            await client.retrying(lambda: asyncio.wait_for(write(), 30))  # as redis-py writes
        finally:
            cleaned.append(await client.retrying(clean))

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(work(Store(Address(f"unix://{tmp_path}/sock")).redis))
    assert cleaned == ["up"]
