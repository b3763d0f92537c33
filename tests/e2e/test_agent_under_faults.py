"""An agent in a third party's framework, under a budget, provider faults and a kill."""

import random
import signal

import evofleet
from evofleet.infra.durations import SCALE_FOR_TESTS
from evofleet.testing import Response
from tests.agents import scripted_agent
from tests.support import wait_for

BUDGET, SLOTS = 0.03, 8
ROWS = [{"input": f"Question {n}: what has shop{n % 12} spent?", "answer": 0} for n in range(20)]


def test_the_providers_bill_is_within_the_budget_and_equals_ours(services, serve):
    rng, answered = random.Random(0), []

    def script(request):
        if rng.random() < 0.2:
            return Response("Busy.", status=rng.choice((429, 503)))
        if request.is_reflection:
            return Response(f"<prompt>Rule {rng.random()}.</prompt>")
        answered.append(repr(request.body["messages"]))
        return scripted_agent(request)

    provider = serve(script=script)
    services.env |= {SCALE_FOR_TESTS: "0.25"}
    services.redis()
    services.start("evofleet", "scheduler")
    worker = services.start("evofleet", "worker", "--allow-module", "examples")
    run = evofleet.submit(
        "Answer.",
        evaluator="examples.pydantic_ai_agent:answers_it",
        train=ROWS[:10],
        val=ROWS[10:],
        api_base=provider.url,
        **{f"{role}_model": f"openai/{role}" for role in ("task", "reflection")},
        **{f"{role}_price": (2, 2) for role in ("task", "reflection")},
        **{f"{role}_params": {"max_tokens": 100} for role in ("task", "reflection")},
        max_cost=BUDGET,
        concurrency=SLOTS,
        redis=services.url,
    )
    wait_for(lambda: provider.stats.task >= 15)
    worker.send_signal(signal.SIGKILL)
    services.start("evofleet", "worker", "--allow-module", "examples")
    result, stats = run.result(), provider.stats
    bill, spend = 2 * (stats.input_tokens + stats.output_tokens) / 1e6, result.spend
    assert (result.stop_reason, result.seed.val.n, result.seed.val.failed) == ("max_cost", 10, 0)
    assert spend.cost - 1e-9 <= bill <= BUDGET
    assert stats.faults > 5
    assert len(answered) - len(set(answered)) <= SLOTS  # only calls in flight are paid twice
    assert abs(stats.task - spend.episode_calls) <= SLOTS
    assert bill - spend.cost <= SLOTS * 2 * 200 / 1e6 + 1e-9
