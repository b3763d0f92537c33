"""The limiter's window against providers that are described by a formula."""

from random import Random
from statistics import fmean

import pytest

from evofleet.infra.store.adaptive_concurrency import Pace, Sample, adapt


def windows(provider, epochs=80, pace=None, window=16, demand=10**6):
    """`provider` gives the latency and the share of 429s with so many calls open."""
    pace, rng, seen = pace or Pace(), Random(1), []
    for epoch in range(epochs):
        peak = min(window, demand)
        calls = min(8 * peak, max(32, 2 * peak))
        latency, share = provider(peak, epoch)
        throttled = sum(rng.random() < share for _ in range(calls))
        noise = rng.lognormvariate(0, 0.4 / calls**0.5)
        sample = Sample(
            window=window,
            peak=peak,
            started=calls,
            throttled=throttled,
            cooling=throttled,
            latency=latency * noise if throttled < calls else None,
        )
        pace = adapt(pace, sample)
        seen.append(window := pace.window)
    return seen


def refusing(capacity, seconds=1):
    """Each slot beyond its capacity meets a 429 a second."""

    def provider(open_calls, _):
        excess = max(0, open_calls - capacity)
        return seconds, excess / (excess + min(open_calls, capacity) / seconds)

    return provider


@pytest.mark.parametrize("capacity", [4, 24, 300])
def test_it_finds_a_provider_that_queues(capacity):
    later = windows(lambda calls, _: (max(1, calls / capacity), 0))[20:]
    assert fmean(min(1, window / capacity) for window in later) > 0.9
    assert fmean(later) < 1.6 * capacity


@pytest.mark.parametrize("seconds", [0.2, 5])
@pytest.mark.parametrize("capacity", [6, 24, 300])
def test_it_finds_a_provider_that_refuses(capacity, seconds):
    provider = refusing(capacity, seconds)
    later = windows(provider)[20:]
    assert fmean(min(1, window / capacity) for window in later) > 0.75
    assert fmean(provider(window, 0)[1] for window in later) < 0.15


@pytest.mark.parametrize("share", [0.01, 0.1, 0.2])
def test_429s_that_have_nothing_to_do_with_load_do_not_choke_it(share):
    assert fmean(windows(lambda *_: (0.5, share), window=32, demand=32)[20:]) > 24


def test_prompts_that_grow_slower_are_no_overload():
    later = windows(lambda _, epoch: (1 + epoch / 5, 0), window=32, demand=32)
    assert fmean(later) > 28


def test_it_recovers_after_a_storm():
    seen = windows(lambda calls, epoch: refusing(1 if epoch < 10 else 200)(calls, epoch), 30)
    assert min(seen) <= 2
    assert max(seen[10:]) >= 150


def test_a_window_that_is_not_used_up_does_not_grow():
    assert set(windows(lambda *_: (1, 0), demand=10)) == {16}
