import asyncio
import json
import subprocess
from dataclasses import replace
from itertools import count

import pytest

import evofleet
from evofleet.testing import SEED_PROMPT, Response
from tests import scorers
from tests.support import API_KEY, EVOFLEET, NOISE, TINY, log_of, reflecting


def test_a_run_finds_a_better_prompt_and_its_usage_is_what_the_provider_counted(
    run, serve, database
):
    provider, seen, others = serve(), [], set(database.keys())
    result = run(provider, test=provider.world.test, target=0.9, progress=seen.append)
    assert (result.status, result.stop_reason) == ("finished", "target")
    assert result.best.val.score >= 0.9 > result.seed.val.score
    assert provider.world.truth(result.best.text) > 0.7
    assert (result.gain.shown, result.gain.on, result.best.test.n) == (True, "test", 10)
    assert result.best.id in [prompt.id for prompt in result.frontier]
    assert result.grid[0].id == result.best.id
    assert len({prompt.cell for prompt in result.grid}) == len(result.grid)
    assert seen[-1].best == result.best.val
    stats, spend = provider.stats, result.spend
    assert (spend.evals, spend.reflections) == (stats.task, stats.reflection)
    assert spend.tokens == stats.input_tokens + stats.output_tokens
    assert [key for key in set(database.keys()) - others if not key.startswith(b"evofleet:")] == []
    leftovers = ("jobs", "steps", "children", "holders", "leases", "owner", "calls", "open:eval")
    assert not database.exists(*(f"evofleet:{{{result.run}}}:{name}" for name in leftovers))


def test_the_four_steps_are_celery_tasks(run, serve, database):
    with database.monitor() as monitor:
        run(serve(), max_rounds=1, parents=1, islands=2, migrate_every=1)
        database.echo("the end")
        commands = []
        while "the end" not in (command := monitor.next_command()["command"]):
            commands.append(command)
    sent = "".join(command for command in commands if command.startswith("LPUSH evofleet:broker:"))
    for step in ("mutate", "evaluate_shard", "promote", "migrate"):
        assert f'"task": "evofleet.{step}"' in sent


def test_four_islands_each_get_children_and_exchange_their_elites(run, serve):
    provider = serve(replace(TINY, topics=12, lessons=1))
    run(provider, islands=4, parents=1, migrate_every=1, max_rounds=4, concurrency=4)
    children = [
        candidate for candidate in run.state.population.by_id.values() if not candidate.is_seed
    ]
    assert {child.island for child in children} == {0, 1, 2, 3}
    migrants = [child for child in children if len(child.islands) > 1]
    assert migrants
    assert all((child.island + 1) % 4 in child.islands for child in migrants)
    assert provider.stats.repeats == 0


@pytest.mark.parametrize(("topology", "reached"), [("ring", {0, 1}), ("broadcast", {0, 1, 2})])
def test_seeds_start_on_islands_of_their_own_and_migrate_by_the_topology(
    run, serve, topology, reached
):
    provider = serve(
        NOISE, script=lambda r: r.is_reflection and Response(f"<prompt>{next(n)}</prompt>")
    )
    n, options = count(), {"migrate_every": 1, "migrants": 9, "parents": 1, "max_rounds": 3}
    run(provider, prompt=["A.", "B.", "C."], islands=3, topology=topology, **options)
    seed = run.state.population.seeds[0]
    moves = [
        f for f in log_of(run.url, run.last) if f.kind == "migrated" and f.candidate == seed.id
    ]
    assert {0, *(move.target for move in moves if move.source == 0)} == reached
    assert len({move.target for move in moves}) == len(moves)
    assert provider.stats.repeats == 0


def test_few_shot_examples_help_with_no_reflection_model_and_the_result_replays(run, serve):
    requests = []

    def learns_from_turns(request):
        requests.append(request.body["messages"])
        *turns, ticket = request.texts[1:]
        shown = {
            asked.split()[6]: told for asked, told in zip(turns[::2], turns[1::2], strict=True)
        }
        return Response(shown.get(ticket.split()[6], "no idea"))

    provider = serve(script=learns_from_turns)
    result = run(provider, reflection_model=None, strategies=None, target=0.75)
    assert (result.stop_reason, result.spend.reflections) == ("target", 0)
    assert result.best.text == SEED_PROMPT
    assert result.best.messages(provider.world.val[0]["input"]) in requests
    train = [row["input"] for row in provider.world.train]
    assert result.best.examples
    assert all(turn["content"] in train for turn in result.best.examples[::2])


def test_an_evaluator_scores_the_text_itself(run, serve):
    words, requests = count(2), []

    def wordier(request):
        requests.append(request.texts[0])
        return Response(f"<prompt>{'word ' * next(words)}</prompt>")

    result = run(serve(script=wordier), prompt="one", evaluator=scorers.word_count, target=1)
    assert len(result.best.text.split()) >= 6
    assert "more words are better" in requests[0]


def test_the_best_of_several_seeds_is_the_baseline(run, serve):
    provider = serve(script=reflecting("No."))
    row = provider.world.val[0]
    informed = f"Tickets about {row['input'].split()[6][:-1]} go to queue {row['answer']}."
    assert run(provider, prompt=[SEED_PROMPT, informed], max_rounds=1).seed.text == informed


def test_each_role_gets_its_own_parameters_and_the_key(run, serve):
    calls, keys = set(), set()

    def spy(request):
        body = request.body
        calls.add(
            (body["model"], body.get("temperature"), body.get("max_tokens"), body.get("top_k"))
        )
        keys.add(request.headers["Authorization"])

    result = run(
        serve(script=spy),
        task_params={"temperature": 0, "max_tokens": 8, "top_k": 5},
        reflection_params={"temperature": 0.9},
        max_rounds=1,
        parents=1,
    )
    assert keys == {f"Bearer {API_KEY}"}
    assert calls == {("task", 0, 8, 5), ("reflection", 0.9, None, None)}
    assert result.best.params == {"temperature": 0, "max_tokens": 8, "top_k": 5}


def test_optimize_and_aoptimize_work_inside_a_running_loop(run, serve):
    provider = serve(NOISE)

    async def notebook():
        blocking = evofleet.optimize(**run.options(provider, max_rounds=1, parents=1))
        return blocking, await evofleet.aoptimize(**run.options(provider, max_rounds=1, parents=1))

    assert [result.status for result in asyncio.run(notebook())] == ["finished"] * 2


def test_the_commands_read_a_run_and_keep_its_text_harmless(run, serve, redis_url):
    def command(*arguments):
        return subprocess.run([EVOFLEET, *arguments, "--redis", redis_url], capture_output=True)

    result = run(serve(script=reflecting("No.")), prompt="[red]Route\tit\x1b[2J", max_rounds=1)
    assert json.loads(command("result", result.run, "--json").stdout) == result.model_dump(
        mode="json"
    )
    assert b"\n[red]Route\tit\\x1b[2J\n" in command("result", result.run).stdout
    assert b"finished: it used its rounds" in command("status", result.run).stdout
    assert json.loads(command("runs", "--json").stdout)["runs"][0]["run"] == result.run
    unknown = command("status", "nothing")
    assert (unknown.returncode, unknown.stderr) == (2, b"Error: there is no run named 'nothing'\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "operator:eq"}, "--allow-module"),
        ({"metric": "tests.scorers:contains"}, "--allow-module"),
        ({"metric": lambda output, row: 1}, "top-level function"),
        ({"reflection_model": "no-such-provider"}, "Write provider/model"),
    ],
)
@pytest.mark.xdist_group("litellm")
def test_a_worker_refuses_what_it_may_not_or_cannot_run(run, serve, options, message):
    provider = serve()
    with pytest.raises(evofleet.BadInput, match=message):
        run(provider, **options)
    assert provider.stats.first_request is None
