"""`doctor` on a Redis that may evict keys."""

import asyncio

import pytest

from evofleet.client.doctor import examine


def check_of_redis(url):
    async def first():
        return await anext(examine({"redis": url}))

    return asyncio.run(first())


@pytest.mark.parametrize(
    ("policy", "ok", "detail"),
    [
        ("noeviction", True, "it answers"),
        ("allkeys-lru", False, "delete parts of runs. Set noeviction"),
        ("allkeys-random", False, "delete parts of runs. Set noeviction"),
        ("volatile-lru", True, "may overlap. Set noeviction"),
    ],
)
def test_only_a_policy_that_evicts_runs_fails(services, policy, ok, detail):
    check = check_of_redis(services.redis("--maxmemory-policy", policy))
    assert (check.name, check.ok) == ("Redis", ok)
    assert check.detail.endswith(detail)


def test_a_user_who_may_not_ask_is_told_so(services):
    url = services.redis("--user", "default", "on", "nopass", "~*", "+@all", "-@dangerous")
    check = check_of_redis(url)
    assert check.ok
    assert "needs +info" in check.detail
