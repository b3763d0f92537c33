"""The shared views of a run, in the cases where a simple reading of its scores would mislead."""

import asyncio
import json
from uuid import uuid4

import pytest

import evofleet
from evofleet.client.comparison import compare_runs
from evofleet.client.runs.reader import open_run, read
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.reporting.standing import decision_text, evidence_on
from evofleet.pipelines.reporting.verdict import short_verdict, verdict_of
from evofleet.testing import Response
from tests.support import ONCE, reflecting

ROWS = [{"input": f"row {n}", "answer": "yes"} for n in range(20)]
SETS = {"train": [row | {"input": f"{row['input']}0"} for row in ROWS[10:]], "val": ROWS}


def answering(is_right, child="Child, and a good deal longer than the seed."):
    """A script in which `is_right` gets whether the prompt is the child, and the row's number."""

    def script(request):
        if request.is_reflection:
            return Response(f"<prompt>{child}</prompt>")
        right = is_right(request.texts[0] == child, int(request.texts[-1].split()[1]))
        return Response("No.", status=400) if right is None else Response("yes" if right else "no")

    return script


def test_a_weight_on_tokens_breaks_no_row(run, serve):
    provider = serve(script=answering(lambda is_child, n: is_child or n < 10))
    result = run(provider, prompt="Seed.", scoring_fn="score,tokens=-0.001", **SETS, **ONCE)
    changes = evofleet.Run(result.run, redis=run.url).report().changes
    assert (changes.fixed.count, changes.broken.count, changes.failing.count) == (10, 0, 0)


def test_a_child_that_broke_a_must_pass_row_has_that_row_as_evidence(run, serve):
    provider = serve(script=answering(lambda is_child, n: is_child != (n == 7)))
    val = [row | {"must_pass": n == 7} for n, row in enumerate(ROWS)]
    run(provider, prompt="Seed.", **SETS | {"val": val}, **ONCE)
    state = run.state
    _, child = state.population.by_id.values()
    assert "it broke a must-pass row" in decision_text(child, state, "finished")
    assert ("must-pass", 1) in [(each.part, each.broken) for each in evidence_on(child, state)]


def test_a_child_without_replies_says_so(run, serve):
    provider = serve(script=answering(lambda is_child, n: None if is_child else n < 10))
    run(provider, prompt="Seed.", **SETS, **ONCE)
    _, child = (state := run.state).population.by_id.values()
    rows = len(child.outcomes)
    assert f"no reply on {rows} of its {rows} rows" in decision_text(child, state, "finished")


def test_a_best_that_is_another_seed_is_no_finding_and_refused_proposals_are_named(run, serve):
    provider = serve(script=reflecting("No."))
    tied = verdict_of(run(provider, prompt=["A longer seed.", "Short."], **ONCE))
    assert tied.sentence == "The best prompt is another of the seeds."
    assert "no proposal gave a child" in verdict_of(run(provider, **ONCE)).gain


def test_an_export_warns_of_the_rows_own_tools(run, serve, cli):
    def tools(name):
        return [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}]

    rows = [row | {"tools": tools(f"find_{n}")} for n, row in enumerate(ROWS[:4])]
    result = run(serve(script=lambda _: Response("yes")), train=rows, val=rows, **ONCE)
    exported = cli("export", result.run, "--what", "prompt")
    assert "tools" not in json.loads(exported.stdout)["params"]
    assert "tools of their own" in exported.stderr


def test_a_comparison_weighs_repeated_rows_as_the_scores_do(run, serve):
    test = [{"input": f"row {n}", "answer": "yes"} for n in (*[500] * 30, *range(500, 512))]
    results = []
    for seed, is_right in enumerate((lambda _, n: n == 500, lambda _, n: n > 500)):
        options = {
            "test": test,
            "random_seed": seed,
            "name": uuid4().hex,
            "prompt": f"Seed {seed}.",
        }
        results.append(run(serve(script=answering(is_right)), **SETS, **options, **ONCE))

    async def compared():
        async with open_run(run.url, run.last) as (backend, _):
            views = (RunView(RunStore(backend.store, each.run)) for each in results)
            return await compare_runs(*[await read(backend, view) for view in views])

    gain, (first, second) = asyncio.run(compared()).paired.gain, results
    assert gain.mean == pytest.approx(second.best.test.score - first.best.test.score)
    assert (gain.mean < 0, gain.n, gain.shown) == (True, 12, False)


def test_a_gain_is_not_green_where_the_provider_refused_the_best(run, serve):
    def is_right(is_child, n):
        return None if is_child and n >= 520 else is_child

    test = [{"input": f"row {n}", "answer": "yes"} for n in range(500, 540)]
    result = run(serve(script=answering(is_right)), prompt="Seed.", test=test, **SETS, **ONCE)
    verdict = verdict_of(result)
    assert (result.gain.shown, result.unanswered_rows, verdict.tone) == (True, 20, "warn")
    assert verdict.sentence.endswith("beats the seed, but got no reply on 20 test rows.")
    assert short_verdict(result) == ("warn", "+1.000 on test, got no reply on 20 test rows")


def test_a_failed_must_pass_row_is_named_everywhere_and_one_in_test_is_warned_of(
    run, serve, cli, tmp_path
):
    val = [row | {"must_pass": n == 7} for n, row in enumerate(ROWS)]
    test = [{"input": f"row {n}", "answer": "yes", "must_pass": n == 500} for n in range(500, 520)]
    provider = serve(script=answering(lambda is_child, n: is_child and n != 7))
    result = run(provider, prompt="Seed.", test=test, **SETS | {"val": val}, **ONCE)
    assert short_verdict(result) == ("warn", "+1.000 on test, fails 1 must-pass row")
    assert "must_pass is set on 1 test row" in " ".join(result.warnings)
    assert "A must-pass row fails: input 'row 7'" in cli("report", result.run).stdout
    cli("report", result.run, "--html", str(file := tmp_path / "report.html"))
    assert "<p>row 7</p>" in file.read_text()


def test_an_export_warns_of_a_loss_on_test(run, serve, cli):
    test = [{"input": f"row {n}", "answer": "yes"} for n in range(500, 520)]
    provider = serve(script=answering(lambda is_child, n: is_child != (n >= 500)))
    result = run(provider, prompt="Seed.", test=test, **SETS, **ONCE)
    assert "scores below the seed" in cli("export", result.run).stderr
