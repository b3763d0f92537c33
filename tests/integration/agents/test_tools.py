"""Runs whose task model has tools: one step, and evofleet's own loop."""

import json

import pytest

import evofleet
from evofleet.testing import Response
from examples.tool_descriptions import ROWS, TOOLS
from tests.agents import scripted_agent
from tests.integration.agents import code
from tests.support import ONCE, recording

QUESTIONS = [{"input": f"Question {n}?", "answer": "Done."} for n in range(2)]


def looping(*steps):
    """A model that makes these calls, one turn for each, and then repeats the last result."""

    def script(request):
        turn = sum(message["role"] == "assistant" for message in request.body["messages"])
        if request.is_reflection:
            return Response("No.")
        return Response(tool_calls=steps[turn]) if steps[turn:] else Response(request.texts[-1])

    return script


def converse(run, provider, **options):
    result = run(provider, **{"train": QUESTIONS, "val": QUESTIONS[:1], **ONCE} | options)
    (trace,) = run.traces(result.seed.id, "val", 1)
    return result, trace


@pytest.mark.parametrize("transport", ["direct", "litellm"])
def test_a_fine_tuning_file_is_sent_and_scored_as_it_is(run, serve, transport):
    call = {"id": "a", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    history = [
        {"role": "user", "content": "Is it paid?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "Which number?", "tool_call_id": "a"},
    ]
    gold = call | {"function": {"name": "find", "arguments": '{"number": "I-1"}'}}
    rows = [{"messages": [*history, {"role": "assistant", "tool_calls": [gold]}], "tools": TOOLS}]
    provider, sent = serve(), []

    def script(request):
        sent.append(request.body)
        return Response("No." * request.is_reflection, tool_calls=[("find", {"number": "i-1"})])

    provider.script = script
    result = run(provider, train=rows, val=rows, transport=transport, **ONCE)
    assert (result.metric, result.seed.val.score) == ("tool_calls", 1)
    assert not any("empty reply" in warning for warning in result.warnings)
    assert sent[0]["tools"] == result.seed.params["tools"] == TOOLS
    assert [m | {"content": m.get("content")} for m in sent[0]["messages"][1:]] == history


def test_an_export_for_chats_says_how_to_add_their_turns(run, serve, tmp_path, caplog):
    earlier = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    rows = [
        {"messages": [*earlier, {"role": "user", "content": f"Is {n} there?"}], "answer": "yes"}
        for n in range(4)
    ]
    result = run(serve(script=lambda _: Response("yes")), train=rows, val=rows)
    evofleet.Run(result.run, redis=run.url).export(tmp_path / "best.json", "prompt")
    (warning,) = (each.message for each in caplog.records if each.name == "evofleet.handle")
    assert "On 4 of 4 val rows" in warning
    assert "keep the row's other turns" in warning


def test_descriptions_are_optimized_verified_and_exported_ready_to_use(run, serve, cli):
    provider = serve(script=scripted_agent)
    result = run(provider, train=ROWS, val=ROWS, tools=TOOLS, optimize_tools=True, target=1)
    best = result.best
    assert (best.val.score, best.text) == (1, result.seed.text)
    assert best.messages("Hi.")[0] == {"role": "system", "content": best.text}
    assert "With the prefix P-." in json.dumps(best.params["tools"][0])
    for tool in (tools := json.loads(json.dumps(best.params["tools"]))) + (
        old := json.loads(json.dumps(TOOLS))
    ):
        del tool["function"]["description"]
        del tool["function"]["parameters"]["properties"]["number"]["description"]
    assert tools == old
    exported = json.loads(cli("export", result.run, "--what", "prompt").stdout)
    assert exported["params"] == best.params
    verified = evofleet.verify(run=result.run, redis=run.url)
    assert (verified.candidate.score.score, verified.baseline.score.score) == (
        1,
        result.seed.val.score,
    )
    again = run(
        provider,
        prompt=None,
        from_run=result.run,
        train=ROWS,
        val=ROWS,
        tools=TOOLS,
        optimize_tools=True,
        target=1,
    )
    assert again.best.params == best.params


def test_the_descriptions_of_a_response_format_are_optimized(run, serve):
    def script(request):
        if request.is_reflection:
            return Response("<prompt>In cents.</prompt>" * ("field total of" in request.texts[0]))
        return Response(json.dumps({"total": 100 if "cents" in json.dumps(request.body) else 1}))

    schema = {"type": "object", "properties": {"total": {"type": "integer"}}}
    params = {
        "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
    }
    rows = [{"input": f"Bill {n}: $1", "answer": {"total": 100}} for n in range(4)]
    options = {"task_params": params, "optimize_tools": True, "target": 1, "max_rounds": 3}
    result = run(serve(script=script), train=rows, val=rows, **options)
    fields = result.best.params["response_format"]["json_schema"]["schema"]["properties"]
    assert fields == {"total": {"type": "integer", "description": "In cents."}}


def test_a_call_that_nothing_runs_or_scores_is_not_blamed_on_the_server(run, serve):
    result, _ = converse(run, serve(script=looping([("find", {})])), tools=TOOLS, metric="exact")
    assert any("called a tool, and the metric exact" in warning for warning in result.warnings)
    assert not any("empty reply" in warning for warning in result.warnings)


@pytest.mark.parametrize("isolate", [False, True])
def test_results_and_errors_go_back_to_the_model_and_the_metric_sees_it_all(run, serve, isolate):
    first = [("weekday", {"day": "2024-02-29"}), ("halve", {"number": 0})]
    provider = serve(
        script=looping(first, [("nothing", {}), ("halve", "{"), ("halve", {"number": 3})])
    )
    options = {"tool_functions": [code.weekday, code.halve], "metric": code.describes}
    result, trace = converse(run, provider, train=QUESTIONS[:1], isolate=isolate, **options)
    assert [turn.text for turn in trace.episode if turn.role == "tool"] == [
        "Thursday",
        "Error: ZeroDivisionError: float division by zero",
        "Error: there is no tool nothing. The tools are: weekday, halve.",
        "Error: the arguments must be a JSON object, not {",
        '{"half":1.5}',
    ]
    text, calls, roles = json.loads(trace.feedback)
    assert (text, calls[0], len(calls), len(roles)) == ('{"half":1.5}', list(first[0]), 5, 8)
    assert result.seed.params["tools"][0]["function"]["description"] == "Name the day of the week."
    assert result.spend.episode_calls == provider.stats.task == 3
    assert result.spend.evals == 2  # the same row, in train and in val


def test_a_model_that_never_answers_stops_at_max_turns_and_reflection_reads_why(run, serve):
    provider, asked = serve(), []
    step = looping(*[[("weekday", {"day": "today"})]] * 9)
    provider.script = lambda request: asked.append(request) or step(request)
    result, trace = converse(run, provider, tool_functions=[code.weekday], max_turns=3)
    assert (result.seed.val.score, result.seed.val.failed) == (0, 0)
    assert "3 model calls, which is max_turns" in trace.feedback
    assert max(len(each.texts) for each in asked) == 6
    (reflection,) = (each.texts[0] for each in asked if each.is_reflection)
    assert '[assistant] weekday({"day": "today"})\n[tool] Error: ValidationError' in reflection


@pytest.mark.parametrize(
    ("tool", "isolate", "failed", "missing"),
    [("spin", False, 1, 0), ("spin", True, 1, 0), ("crash", True, 0, 0), ("outage", False, 0, 1)],
)
def test_a_tool_that_hangs_or_dies_costs_at_most_its_row(
    run, serve, tool, isolate, failed, missing
):
    def script(request):
        is_odd = request.texts[-1] == "Odd?"
        return Response(tool_calls=[(tool, {})]) if is_odd else Response("Done.")

    val = [*QUESTIONS, {"input": "Odd?", "answer": "Done."}]
    options = {
        "tool_functions": [getattr(code, tool)],
        "metric_timeout": 1 if tool == "spin" else 60,
    }
    result = evofleet.verify(
        prompt="Go.",
        data=val,
        task_model="openai/task",
        api_base=serve(script=script).url,
        isolate=isolate,
        redis=run.url,
        **options,
    )
    score = result.candidate.score
    assert (score.failed, score.missing, score.n) == (failed, missing, 3 - missing)


def test_a_tool_outside_the_allowlist_is_refused_before_any_call(run, serve):
    sent = recording(provider := serve())
    with pytest.raises(evofleet.BadInput, match="may not load textwrap:dedent"):
        converse(run, provider, tool_functions=["textwrap:dedent"])
    assert sent == []
