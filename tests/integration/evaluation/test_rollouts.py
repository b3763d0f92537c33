"""The rollout seam: a new kind is one module and one line, and old kinds are stored as before."""

import asyncio
import sys
from dataclasses import replace
from typing import get_args

import msgpack
import pytest

import evofleet
from evofleet.client.build.plan import plan_run
from evofleet.client.runs import control
from evofleet.infra.models.gateway import Answer
from evofleet.infra.store.calls import Reply
from evofleet.infra.store.codec import pack
from evofleet.pipelines.config.spec import Scoring
from evofleet.testing import Response
from evofleet.workers.evaluation.kinds import rollout_kind
from evofleet.workers.evaluation.rollout import Episode, Rollout
from tests.support import ONCE, Runner, knows, log_of, wait_for


@pytest.mark.parametrize("kind", get_args(Scoring.model_fields["kind"].annotation))
def test_each_released_kind_has_a_rollout_and_is_stored_in_format_1(kind):
    scoring = Scoring(kind=kind, name="any")
    assert Rollout in rollout_kind(scoring).__mro__
    version, payload = msgpack.unpackb(pack(scoring))
    assert version == 1
    assert "rollout" not in payload


def test_a_run_that_names_its_rollout_is_kept_from_released_workers():
    assert msgpack.unpackb(pack(Scoring(kind="builtin", name="exact", rollout="new")))[0] == 2


@pytest.mark.parametrize(
    ("costs", "spend"),
    [((), {}), ((0.5, 0.25), {"tokens": 20, "cost": 0.75}), ((0.5, None), {"tokens": 20})],
)
def test_an_episode_has_a_cost_only_if_all_its_calls_have_one(costs, spend):
    calls = tuple(Answer(Reply(text="", tokens=10, cost=cost), 1) for cost in costs)
    assert Episode(calls=calls, seconds=1).spend == spend


def test_a_new_rollout_waits_for_a_worker_that_has_it_and_then_scores_rows(services, serve):
    run, provider = Runner(services.redis()), serve()
    answers = knows(provider)
    reply = next(iter(answers.values()))
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    provider.script = lambda request: (
        None if request.is_reflection else Response(reply, body={"usage": usage})
    )
    plan = plan_run(run.options(provider, **ONCE))
    scoring = plan.spec.scoring.model_copy(update={"rollout": "ask_twice"})
    started = plan.started.model_copy(
        update={"spec": plan.spec.model_copy(update={"scoring": scoring})}
    )

    def logged(kind):
        return [entry for entry in log_of(run.url, plan.name) if entry.kind == kind]

    services.start("evofleet", "scheduler")
    older = services.start("evofleet", "worker")
    services.await_workers()
    asyncio.run(control.submit(replace(plan, started=started)))
    (warning,) = wait_for(lambda: logged("warned"))
    assert (
        "left work for a newer one: this evofleet has no rollout named 'ask_twice'" in warning.text
    )
    assert provider.stats.first_request is None
    older.terminate()
    assert older.wait() == 0

    services.start(sys.executable, "-m", "tests.integration.evaluation.toy_rollout", "worker")
    seed = evofleet.Run(plan.name, redis=run.url).result().seed
    val = provider.world.val
    assert 0 < seed.val.score == pytest.approx(sum(r["answer"] == reply for r in val) / len(val))
    assert {trace.output for trace in run.traces(seed.id, "val", len(val))} == {f"{reply}!"}
    assert {entry.outcome.objectives["tokens"] for entry in logged("scored")} == {20}
    assert "Traceback" not in services.logs()
