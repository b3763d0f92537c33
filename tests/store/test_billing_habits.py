"""The guarantee of `max_cost`, held against the own bill of providers with seeded habits."""

import asyncio
import json
from dataclasses import dataclass, field
from random import Random

import pytest

from benchmarks.virtual import run_with_models
from evofleet.infra.models.transports.chat_response import http_failure, parsed_reply
from tests.store.test_virtual_runs import OPTIONS, ROWS

PRICE = (1, 2)
ODD_USAGES = [
    lambda read, written: {"prompt_tokens": str(read), "completion_tokens": float(written)},
    lambda read, written: {"input_tokens": read, "output_tokens": written},
    lambda read, written: {"prompt_tokens": read, "total_tokens": read + written},
    lambda read, written: {"prompt_tokens": None, "total_tokens": read + written},
]
UNUSABLE = [None, {}, "n/a", {"prompt_tokens": -1, "completion_tokens": 0}, {"prompt_tokens": 9}]


@dataclass
class Habits:
    """A provider. Each share is that of its calls with the habit."""

    rng: Random
    hidden: int = 0  # tokens of reasoning, billed beyond max_tokens
    hidden_from: int = 0  # the call at which they begin
    markup: float = 1  # of its price over the one that the run knows; it then reports its cost
    lost: float = 0  # billed, and answered with 504
    refused: float = 0  # not billed, and answered with 503
    filtered: float = 0
    odd: float = 0  # with usage in another form
    silent: float = 0  # without usable usage
    bill: float = 0
    calls: int = 0
    excesses: list = field(default_factory=list)  # of each call over its ceiling
    open_excess: float = 0
    peak_excess: float = 0  # of the calls that were open at one time

    async def __call__(self, request):
        rng, params = self.rng, request.model.params
        if rng.random() < self.refused:
            raise http_failure(503, "Overloaded.", {}, request, {})
        self.calls += 1
        read = request.size // 4 + 8
        written = min(rng.randint(20, 300), params["max_tokens"])
        written += self.hidden * (self.calls > self.hidden_from)
        cost = self.markup * request.model.price.of(read, written)
        self.bill += cost
        self.excesses.append(excess := max(0, cost - request.ceiling(request.model.price)))
        self.open_excess += excess
        self.peak_excess = max(self.peak_excess, self.open_excess)
        await asyncio.sleep(rng.uniform(1, 3) * (5 if request.kind == "reflection" else 1))
        self.open_excess -= excess
        if rng.random() < self.lost:
            raise http_failure(504, "The upstream timed out.", {}, request, {})
        return parsed_reply(json.dumps(self._body(request, read, written, cost)), request, {})

    def _body(self, request, read, written, cost):
        rng, usage = self.rng, {"prompt_tokens": read, "completion_tokens": written}
        if rng.random() < self.odd:
            usage = rng.choice(ODD_USAGES)(read, written)
        usage |= {"cost": cost} if self.markup != 1 else {}
        ending = "content_filter" if rng.random() < self.filtered else "stop"
        if ending == "stop" and rng.random() < self.silent:
            usage = rng.choice(UNUSABLE)
        reflects = request.kind == "reflection"
        text = f"<prompt>Rule {self.calls}.</prompt>" if reflects else rng.choice(["yes", "no"])
        return {
            "choices": [{"finish_reason": ending, "message": {"content": text}}],
            "usage": usage,
        }


def run(provider, **limits):
    prices = {"task_price": PRICE, "reflection_price": PRICE}
    test = [{"input": f"test {row['input']}", "answer": "yes"} for row in ROWS[:10]]
    return run_with_models(
        OPTIONS | prices | {"test": test} | limits, provider, slots=64, pause=0.5
    )


def drawn(seed):
    """Return a provider and limits. One that breaks its bound says what its calls cost.

    The budget pays for 300 to 500 calls.
    """
    rng = Random(seed)
    habits = {"refused": 0.1, "filtered": 0.05, "odd": 0.5}
    if seed % 2:
        habits |= {"lost": 0.3, "silent": rng.choice([0.2, 1])}
    else:
        habits |= {"hidden": rng.choice([1000, 3000]), "hidden_from": 150, "markup": 3}
    provider = Habits(rng, **{name: v for name, v in habits.items() if rng.random() < 0.6})
    written = 512 if provider.lost or provider.silent else 160 + provider.hidden
    limits = {
        "max_cost": rng.uniform(300, 500) * provider.markup * PRICE[1] * written / 1e6,
        "concurrency": rng.choice([2, 16, 64]),
        "task_params": rng.choice([{}, {"max_tokens": 300}]),
    }
    return provider, limits


def check_guarantee(seed):
    provider, limits = drawn(seed)
    ended, budget = run(provider, **limits), limits["max_cost"]
    spend = ended.status.spend
    assert provider.bill <= spend.cost + spend.unanswered_cost + 1e-6
    assert provider.bill <= budget + provider.peak_excess + 1e-6
    assert ended.status.stop_reason == "max_cost"
    assert spend.cost + spend.unanswered_cost >= 0.85 * budget
    if not (provider.lost or provider.silent):
        assert provider.bill >= 0.85 * budget
    warnings = " ".join(ended.status.warnings)
    assert ("reserves more" in warnings) == any(provider.excesses)


@pytest.mark.parametrize("seed", range(16))
def test_the_bill_keeps_to_the_guarantee_and_the_budget_is_used(seed):
    check_guarantee(seed)


def test_a_seed_gives_the_same_run_whatever_is_retried():
    first, second = (
        run(Habits(Random(0), refused=0.3), max_cost=1, max_evals=120) for _ in range(2)
    )
    assert first.status == second.status


@pytest.mark.parametrize("max_cost", [0.02, 0.1, 1])
def test_a_provider_that_breaks_its_bound_from_the_start_costs_one_calls_excess(max_cost):
    provider = Habits(Random(0), hidden=20_000)
    ended = run(provider, max_cost=max_cost, concurrency=64, task_params={"max_tokens": 16})
    assert provider.bill <= max_cost + max(provider.excesses)
    assert ended.status.spend.cost == pytest.approx(provider.bill)
    over = f"has cost ${provider.bill - max_cost:.4g} more than its max_cost"
    assert (over in " ".join(ended.status.warnings)) == (max_cost == 0.02)


def test_billed_errors_count_against_max_evals_and_test_is_still_scored():
    provider = Habits(Random(0), lost=0.33)
    ended = run(provider, max_cost=10, max_evals=400)
    assert 340 <= provider.calls - ended.usage.reflections <= 400
    assert ended.result.best.test.n == 10


def test_a_long_streak_of_faults_fails_the_run():
    provider = Habits(Random(0))

    async def exhausted(request):
        if request.kind == "eval" and provider.calls > 60:
            raise http_failure(400, "Your plan has ended.", {}, request, {})
        return await provider(request)

    ended = run(exhausted, max_cost=1)
    assert ended.status.status == "failed"
    assert "answered none of the last" in ended.status.error
    assert "Your plan has ended." in ended.status.error
    assert ended.usage.reflections < 16


@pytest.mark.parametrize("seed", range(2))
def test_rows_of_mixed_length_leave_enough_for_test(seed):
    def rows(name, size):
        return [
            {"input": f"{name} {n} " + "x" * 20_000 * (n % 3 == 0), "answer": "yes"}
            for n in range(size)
        ]

    sets = {"train": rows("train", 15), "val": rows("val", 15), "test": rows("test", 40)}
    limits = {"max_cost": 1, "task_params": {"max_tokens": 16}, "random_seed": seed}
    assert run(Habits(Random(seed)), **sets, **limits).result.best.test.n == 40
