"""Tools and tool calls in users' files, and the options that go with them."""

import json

import pytest

from evofleet.client.build.plan import plan_run
from evofleet.client.data.columns import Columns
from evofleet.client.data.rows import read_rows
from evofleet.pipelines.errors import BadInput
from examples.tool_descriptions import ROWS, TOOLS
from tests.integration.agents import code

BARE = [tool["function"] for tool in TOOLS]
FIND, LOOKUP = ({"name": name, "arguments": {"number": "1"}} for name in ("find", "lookup"))
MODELS = {"task_model": "openai/task", "reflection_model": "openai/reflection"}


def plan(rows, **options):
    return plan_run({"prompt": "Help.", "train": rows, "val": rows, **MODELS} | options)


def sent(call, id):
    function = call | {"arguments": json.dumps(call["arguments"])}
    return {"id": id, "type": "function", "function": function}


def turns(*said):
    return [{"from": speaker, "value": value} for speaker, value in said]


def tagged(tag, *values):
    return "\n".join(f"<{tag}>\n{json.dumps(value)}\n</{tag}>" for value in values)


ASKED = {"role": "user", "content": "Both?"}
HISTORY = [
    ASKED,
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [sent(FIND, "call_1_0"), sent(LOOKUP, "call_1_1")],
    },
    {"role": "tool", "content": "1", "tool_call_id": "call_1_0"},
    {"role": "tool", "content": "2", "tool_call_id": "call_1_1"},
]
LAYOUTS = {
    "openai": {
        "messages": [*HISTORY, {"role": "assistant", "tool_calls": [sent(FIND, "z")]}],
        "tools": TOOLS,
    },
    "an answer column": {"messages": HISTORY, "Tool Calls": [FIND], "Tools": json.dumps(TOOLS)},
    "sharegpt": {
        "conversations": turns(
            ("human", "Both?"),
            ("function_call", json.dumps([FIND, LOOKUP])),
            ("observation", "[1, 2]"),
            ("function_call", json.dumps(FIND)),
        ),
        "tools": json.dumps(BARE),
    },
    "hermes": {
        "conversations": turns(
            ("human", "Both?"),
            ("gpt", tagged("tool_call", FIND, LOOKUP)),
            ("tool", "<tool_response>1</tool_response><tool_response>2</tool_response>"),
            ("gpt", tagged("tool_call", FIND)),
        ),
        "tools": json.dumps(TOOLS),
    },
    "qwen": {
        "conversations": turns(
            ("human", "Both?"),
            ("gpt", tagged("tool_call", FIND, LOOKUP)),
            ("human", "<tool_response>1</tool_response><tool_response>2</tool_response>"),
            ("gpt", tagged("tool_call", FIND)),
        ),
        "tools": json.dumps(TOOLS),
    },
    "functions": {
        "messages": [*HISTORY, {"role": "assistant", "function_call": sent(FIND, "")["function"]}],
        "functions": BARE,
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_request_and_answer(layout):
    made = plan([LAYOUTS[layout]])
    request = made.seeds[0].candidate.request(made.rows[0])
    assert request == [{"role": "system", "content": "Help."}, *HISTORY]
    assert (json.loads(made.rows[0].answer), made.spec.scoring.name) == ([FIND], "tool_calls")
    assert made.spec.task_model.params == {"tools": TOOLS}
    assert made.spec.proposing.strategies == ("reflection",)


def test_a_template_fills_the_users_message_and_not_a_tools_result():
    made = plan([LAYOUTS["openai"]], prompt="Say: {messages}")
    assert made.seeds[0].candidate.request(made.rows[0]) == [
        ASKED | {"content": "Say: Both?"},
        *HISTORY[1:],
    ]


@pytest.mark.parametrize("saved", [TOOLS, BARE, {"model": "m", "tools": TOOLS}])
def test_a_file_of_tools_is_read_in_each_usual_form(tmp_path, saved):
    (file := tmp_path / "tools.json").write_text(json.dumps(saved), encoding="utf-8-sig")
    assert plan(ROWS, tools=file).spec.task_model.params == {"tools": TOOLS}


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("hammer, saw", {}),
        (["hammer"], {}),
        (TOOLS, {"prompt": "Use {tools}."}),
        (TOOLS, {"context_columns": ["tools"]}),
    ],
)
def test_a_column_of_tools_that_is_meant_as_text_stays_text(cell, options):
    made = plan([{"input": "Hi.", "answer": FIND, "tools": cell}], **options)
    assert (made.spec.task_model.params, made.rows[0].tools) == ({}, None)
    assert made.spec.scoring.name == "json"


@pytest.mark.parametrize(("more", "options"), [({}, {}), ({"tools": TOOLS}, {"metric": "exact"})])
def test_tags_stay_text_without_tools_or_under_a_metric_of_text(more, options):
    said = tagged("tool_call", FIND)
    made = plan([{"conversations": turns(("human", "Go."), ("gpt", said))} | more], **options)
    assert made.rows[0].answer == said


def test_rows_with_different_tools_keep_their_own_and_share_their_descriptions():
    rows = [{"input": "Hi.", "answer": [], "tools": [tool]} for tool in TOOLS]
    assert plan(rows, metric="tool_calls").spec.task_model.params == {}
    components = plan(rows, metric="tool_calls", optimize_tools=True).spec.components
    assert set(components) == {
        "prompt",
        *(f"tools.{n}{p}" for n in ("find", "lookup") for p in ("", ".number")),
    }


OTHER = [{"name": "find", "description": "Another."}]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, {"tools": TOOLS[:1]}, "calls find, which is none of the row's tools"),
        ([{"messages": LAYOUTS["openai"]["messages"]}], {}, "Define it with the option tools"),
        ([{"messages": [ASKED, HISTORY[2]], "answer": "a"}], {}, "result must follow"),
        ([{"messages": HISTORY[:3], "answer": "a"}], {}, "ends before each"),
        ([{"messages": [*HISTORY[:2], ASKED], "answer": "a"}], {}, "followed by its result"),
        ([{"conversations": turns(("human", "a"), ("function_call", "{"))}], {}, "needs a name"),
        (ROWS, {"tools": TOOLS * 2}, "two tools have the name"),
        (ROWS, {"tools": [{"type": "web_search"}]}, "a tool must be"),
        (ROWS, {"tools": [{"name": "a", "parameters": {"x": "int"}}]}, "must be a JSON schema"),
        (ROWS, {"tools": [code.weekday]}, "Give functions as tool_functions"),
        (ROWS, {"tools": "missing.json"}, "missing.json"),
        (ROWS, {"tools": TOOLS, "tool_functions": [code.weekday]}, "no tool has the name"),
        (ROWS, {"tools": TOOLS, "max_turns": 3}, "max_turns: has no effect"),
        ([{"input": "a", "answer": "b"}], {"optimize_tools": True}, "needs tools"),
        (
            [{"input": "a", "answer": "b", "tools": t} for t in (BARE, OTHER)],
            {"optimize_tools": True},
            "another of find",
        ),
        (ROWS, {"evaluator": code.describes}, "with no parameter lm"),
        (ROWS, {"evaluator": code.asks_twice, "task_model": None}, "task_model: is required"),
        (ROWS, {"evaluator": code.asks_twice, "tools": TOOLS}, "tools: has no use"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(rows, options, message):
    with pytest.raises(BadInput, match=message):
        plan(rows, **options)


@pytest.mark.parametrize(
    ("own", "column", "expected"),
    [
        ([], "Be brief.", ["Be brief."]),
        ([], " ", []),
        ([], None, []),
        ([("system", "Be kind.")], "Be brief.", ["Be kind."]),
    ],
)
def test_a_sharegpt_system_column_is_the_chats_system_message(own, column, expected):
    row = {"conversations": turns(*own, ("human", "Hi?"), ("gpt", "Yes")), "System": column}
    (read,) = read_rows("train", [row], Columns(None, None, True, True))
    chat = json.loads(read.chat)
    assert [turn["content"] for turn in chat] == [*expected, "Hi?"]
    assert [turn["role"] for turn in chat] == ["system"] * len(expected) + ["user"]
