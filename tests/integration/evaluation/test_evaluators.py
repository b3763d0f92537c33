import json
import re
import sys

import pytest

import evofleet
from evofleet.testing import Response
from tests.integration.evaluation import evaluators
from tests.services import COMMAND
from tests.support import ONCE

ROWS = {"train": [{"n": n} for n in range(4)], "val": [{"n": n} for n in range(10, 14)]}
NO_DATA = {"train": None, "val": None}


def rewriting(serve, rewrite):
    """A provider that rewrites the current text so, and the requests that it gets."""
    asked = []

    def script(request):
        asked.append(request.texts[-1])
        current = re.search(r"<current>\n(.*)\n</current>", asked[-1], re.DOTALL)[1]
        return Response(f"<prompt>{rewrite(current)}</prompt>")

    return serve(script=script), asked


@pytest.mark.parametrize(
    "kind",
    [
        {"evaluator": evaluators.chatty},
        {"evaluator": evaluators.chatty_async},
        {"evaluator": evaluators.chatty_async, "isolate": True},
        {"command": COMMAND},
    ],
    ids=["sync", "async", "isolated", "command"],
)
def test_each_cases_info_and_print_reach_reflection(run, serve, kind):
    provider, asked = rewriting(serve, lambda text: f"{text}!")
    result = run(provider, prompt="Hi", **kind, **ROWS, **ONCE, objective="MY AIM")
    assert (result.best.text, result.best.val.score) == ("Hi!", pytest.approx(0.1))
    cases = re.findall(r"<case>(.*?)</case>", asked[0], re.DOTALL)
    assert len(cases) == 2
    for case in cases:
        assert re.findall(r"INFO (\d+)", case) == re.findall(r"PRINTED (\d+)", case) != []
    assert "MY AIM" in asked[0]


def test_a_batch_is_grouped_and_each_pair_gets_its_own_result(run, serve):
    provider, _ = rewriting(serve, lambda text: f"{text}!")
    result = run(provider, prompt="Hi", batch_evaluator=evaluators.chatty_batch, **ROWS, **ONCE)
    assert result.best.text == "Hi!"
    assert result.spend.evals == run.state.evaluations.successes
    told = [trace.feedback.split() for trace in run.traces(result.seed.id, "val", 4)]
    assert sorted(words[1] for words in told) == ["10", "11", "12", "13"]
    assert max(int(words[-1]) for words in told) > 1


def test_a_batch_with_a_wrong_count_stops_the_run(run, serve):
    with pytest.raises(evofleet.RunFailed, match=r"returned \d results for \d pairs"):
        run(serve(), batch_evaluator=evaluators.one_short, **ROWS)


def test_opt_states_hold_the_best_earlier_results(run, serve):
    provider, asked = rewriting(serve, lambda text: f"{text}x")
    scoring = {"batch_evaluator": evaluators.beats_the_record, "concurrency": 1}
    run(provider, prompt="x", **scoring, **NO_DATA, target=5)
    records = json.loads(re.search(r"records: (.*)", asked[-1])[1])
    assert records == sorted(records, reverse=True)
    assert {1, 2} <= set(records)


def test_a_single_instance_needs_no_data_and_its_gain_is_exact(run, serve):
    provider, _ = rewriting(serve, lambda text: f"{text}x")
    result = run(provider, prompt="x", evaluator=evaluators.length, **NO_DATA, target=5)
    best, gain = result.best, result.gain
    assert best.val.low == best.val.high == len(best.text) >= 5
    # This model has one rewrite for each parent, so timing decides how many are duplicates.
    warnings = [text for text in result.warnings if "gave no new prompt" not in text]
    assert (gain.low, gain.shown, warnings) == (len(best.text) - 1, True, [])


def test_an_objective_can_stand_in_for_the_seed(run, serve):
    provider, _ = rewriting(serve, lambda text: "Long.")
    options = {"evaluator": evaluators.length, "objective": "Be long.", **NO_DATA}
    assert run(provider, prompt=None, **options, **ONCE).best.text == "Long."


def test_samples_of_a_single_instance_give_an_interval(run, serve):
    provider, _ = rewriting(serve, lambda text: f"{text}x")
    val = run(provider, evaluator=evaluators.coin, samples=40, **NO_DATA, **ONCE).seed.val
    assert val.n == 40
    assert val.low < val.score < val.high < val.low + 0.35


def test_samples_are_averaged_in_each_row_and_count_in_the_budget(run, serve):
    provider, _ = rewriting(serve, lambda text: f"{text}x")
    result = run(provider, evaluator=evaluators.coin, samples=5, max_evals=200, **ROWS)
    state = run.state
    assert result.seed.val.n == 4
    assert 5 * state.evaluations.successes <= result.spend.evals <= 200
    assert {o.score for m in state.population.by_id.values() for o in m.outcomes.values()} - {0, 1}


def test_a_serial_evaluator_is_alone_across_runs(run, serve, tmp_path):
    rows = [{"room": str(tmp_path / "room"), "n": n} for n in range(40)]
    options = {"evaluator": evaluators.needs_the_room, "serial": True, "train": rows, "val": rows}
    handles = [run.submit(serve(), **options, **ONCE) for _ in range(2)]
    assert [handle.result().seed.val.score for handle in handles] == [0.5, 0.5]


def test_a_process_that_hangs_crashes_or_grows_fails_its_row_alone(run, serve):
    rows = [{"does": does} for does in ("nothing", "hang", "crash", "grow", "outage")]
    limits = {"isolate": True, "memory_mb": 256, "metric_timeout": 8}
    provider = serve(script=lambda _: Response("No."))
    result = run(
        provider, evaluator=evaluators.dangerous, train=rows[:1], val=rows, **limits, **ONCE
    )
    assert (result.seed.val.n, result.seed.val.failed, result.seed.val.missing) == (4, 3, 1)
    errors = " ".join(failure.error for failure in run.state.evaluations.failures)
    for cause in ("metric_timeout (8 s)", "Segmentation fault", "MemoryError", "service is down"):
        assert cause in errors
    traces = run.traces(result.seed.id, "val", 5)
    assert ["before the end" in trace.feedback for trace in traces] == [True] * 5


def test_a_fleet_runs_only_the_commands_that_its_operator_allowed(run, serve, tmp_path):
    command = [sys.executable, "-c", f"open({str(tmp_path / 'ran')!r}, 'w')"]
    with pytest.raises(evofleet.BadInput, match="--allow-command"):
        run(serve(), command=command, **ROWS)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("mutate", "changed"), [("one", 1), ("all", 2)])
def test_one_component_or_all_are_rewritten_each_with_its_own_info(run, serve, mutate, changed):
    provider, asked = rewriting(serve, lambda text: f"good {text}")
    seed, options = {"plan": "A", "act": "B"}, {"evaluator": evaluators.both_parts, **ROWS}
    best = run(provider, prompt=seed, mutate=mutate, **options, **ONCE).best
    assert sum(best.components[name] == f"good {text}" for name, text in seed.items()) == changed
    assert len(asked) == changed
    for request in asked:
        (part,) = set(re.findall(r"the part '(\w+)'", request))
        assert set(re.findall(r"ABOUT (\w+)", request)) == {part}


def test_models_may_be_functions(run, serve):
    rows = [{"input": f"q{n}", "answer": "7"} for n in range(4)]
    models = {"task_model": evaluators.echo_model, "reflection_model": evaluators.teacher_model}
    provider = serve()
    result = run(provider, **models, train=rows, val=rows)
    assert (result.best.text, result.stop_reason, provider.stats.task) == ("Say 7.", "perfect", 0)


@pytest.mark.parametrize(
    ("adapter", "row", "record"),
    [
        ("default", {"input": "France?", "answer": "Paris", "additional_context": {}}, "Lyon"),
        (
            "rag",
            {"query": "France?", "ground_truth_answer": "Paris", "relevant_doc_ids": ["1"]},
            "Generated Outputs",
        ),
    ],
)
def test_an_adapter_of_gepas_runs_unchanged(run, serve, adapter, row, record):
    provider, asked = rewriting(serve, lambda text: "Name the capital. {query} {context}")
    rows = [row | {"metadata": {"n": n}} for n in range(4)]
    options = {
        "adapter": f"tests.integration.evaluation.evaluators:gepa_{adapter}",
        "train": rows,
        "val": rows,
    }
    result = run(provider, prompt={"answer_generation": "{query} {context}"}, **options, **ONCE)
    assert result.best.val.score > result.seed.val.score
    assert record in asked[0]


def test_an_adapter_may_propose_by_itself(run, serve):
    rows = [{"input": f"{n}?", "answer": "Paris", "additional_context": {}} for n in range(4)]
    options = {"adapter": evaluators.self_proposing, "strategies": None, "reflection_model": None}
    result = run(serve(), prompt={"p": "Hi."}, **options, train=rows, val=rows, **ONCE)
    assert result.best.components == {"p": "Name the capital. Lyon"}
