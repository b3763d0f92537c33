"""The metric of tool calls, descriptions as components, and transcripts."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet import Output, ToolCall
from evofleet.pipelines.data.descriptions import descriptions_in, with_descriptions
from evofleet.pipelines.data.messages import message
from evofleet.pipelines.data.tool_calls import as_answer, as_sent
from evofleet.pipelines.data.transcripts import Transcript
from evofleet.pipelines.scoring.tool_call_metric import by_calls

OSLO, ROME = (ToolCall("weather", {"city": city, "days": 2}) for city in ("Oslo", "Rome"))
CALLS = st.lists(
    st.builds(
        ToolCall, st.sampled_from("ab"), st.dictionaries(st.sampled_from("xyz"), st.integers(0, 2))
    ),
    max_size=4,
)


@pytest.mark.parametrize(
    ("made", "expected", "score", "feedback"),
    [
        ([ROME, OSLO], [OSLO, ROME], 1, ""),
        ([ToolCall("weather", {"days": 2.0, "city": "oslo", "unit": None})], [OSLO], 1, ""),
        ([ROME], [OSLO], 0.75, 'In the call of weather, city is "Rome", and should be "Oslo".'),
        ([OSLO._replace(arguments={"city": "Oslo"})], [OSLO], 0.75, "days is missing."),
        ([OSLO], [OSLO._replace(arguments={"city": "Oslo"})], 0.75, "days should be left out."),
        ([OSLO._replace(arguments="{")], [OSLO], 0.5, "are not a JSON object."),
        ([ROME], [OSLO, ROME], 0.5, 'It did not call weather({"city": "Oslo", "days": 2}).'),
        ([OSLO, OSLO], [OSLO], 0.5, "which was not expected."),
        ([ToolCall("time", {})], [OSLO], 0, "It called time({}), which was not expected."),
        ([OSLO], [], 0, "where no tool should be called."),
        ([], [], 1, ""),
    ],
)
def test_calls_get_partial_credit_and_a_reason(made, expected, score, feedback):
    given, said = by_calls(made, as_answer(expected))
    assert (given, said.endswith(feedback), bool(said)) == (score, True, bool(feedback))


@given(CALLS, CALLS, st.randoms())
def test_only_the_expected_calls_score_one_in_any_order(made, expected, rng):
    assert by_calls(rng.sample(expected, len(expected)), as_answer(expected)) == (1, "")
    score, feedback = by_calls(made, as_answer(expected))
    same = sorted((c.name, sorted(c.arguments.items())) for c in made) == sorted(
        (c.name, sorted(c.arguments.items())) for c in expected
    )
    assert (0 <= score <= 1, score == 1, not feedback) == (True, same, same)


def test_an_output_is_a_text_that_keeps_its_calls():
    output = pickle.loads(
        pickle.dumps(Output.of(message("assistant", None) | {"tool_calls": as_sent([OSLO])}))
    )
    assert (output, output.tool_calls) == (as_answer([OSLO]), [OSLO])


def test_descriptions_are_found_at_any_depth_and_nothing_else_changes():
    fields = {
        "description": {"type": "string", "description": "A field of that name."},
        "stops": {"type": "array", "items": {"properties": {"city": {"type": "string"}}}},
        "home": {"$ref": "#/$defs/Place"},
        "when": {
            "anyOf": [{"properties": {"at": {"description": t}}} for t in ("A day.", "An hour.")]
        },
    }
    schema = {
        "type": "object",
        "properties": fields,
        "$defs": {"Place": {"description": "A place."}},
    }
    params = {"tools": [{"function": {"name": "trip", "parameters": schema}}], "top_p": 1}
    found = descriptions_in(params)
    names = [
        "",
        ".description",
        ".stops",
        ".stops.city",
        ".when",
        ".when.at",
        ".when.at#2",
        ".Place",
    ]
    assert list(found) == [f"tools.trip{name}" for name in names]
    assert with_descriptions(params, found) == params
    new = {name: name.upper() for name in found}
    assert descriptions_in(with_descriptions(params, new)) == new
    assert descriptions_in(params) == found


def test_a_transcript_holds_each_message_once_and_a_long_one_loses_its_middle():
    transcript, chat = Transcript({}), [message("user", "Go.")]
    for turn in range(100):
        transcript.add(chat, reply := message("assistant", f"{turn} " + "word " * 2000))
        chat = [*chat, reply, message("tool", "secret")]
    turns = transcript.turns(lambda text: text.replace("secret", "?"))
    assert [turn.text[:3] for turn in (*turns[:3], turns[40], turns[-1])] == [
        "Go.",
        "0 w",
        "?",
        "120",
        "99 ",
    ]
    assert sum(len(turn.text) for turn in turns) < 24_000
