"""A change from the dashboard, with Redis stopping in the middle of it."""

import asyncio

import pytest

from evofleet.dashboard import outages
from evofleet.infra.redis_url import Address
from evofleet.infra.store.connection import Store
from evofleet.pipelines.errors import StackError
from tests.services import end


def test_the_error_does_not_claim_that_nothing_changed(services):
    address = Address(services.redis())

    async def change():
        end(services.server)
        async with Store.open(address) as store:
            await store.redis.set("paused", 1)

    with pytest.raises(StackError, match=r"Redis does not answer.*may still take effect"):
        asyncio.run(outages.changing(address, change))
