import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet.pipelines.strategies.protocol import NoChild
from evofleet.pipelines.strategies.reply_parsing import read_reply
from evofleet.pipelines.text import trimmed

WITH_CODE = "Reply like this:\n```json\n{}\n```\nAnd nothing else."
WITH_BARE_CODE = "Reply like this:\n```\n42\n```\nAnd nothing else."


def prompts_in(reply, **context):
    return [each.text for each in read_reply(reply, **context)]


@pytest.mark.parametrize(
    ("reply", "prompts"),
    [
        ("Here:\n<prompt>\nBe brief.\n</prompt>", ["Be brief."]),
        ("```text\nBe brief.\n```", ["Be brief."]),
        (f"<prompt>{WITH_CODE}</prompt>", [WITH_CODE]),
        (f"```\n{WITH_CODE}\n```", [WITH_CODE]),
        (f"```\n{WITH_BARE_CODE}\n```", [WITH_BARE_CODE]),
        ("<prompt>One.</prompt> or <PROMPT>Two.</PROMPT>", ["One.", "Two."]),
        ("First:\n```\nOne.\n```\nSecond:\n```\nTwo.\n```", ["One.", "Two."]),
        ("<think><prompt>Draft.</prompt></think><prompt>Final.</prompt>", ["Final."]),
        ("<prompt>Reason in <think> tags.</prompt>", ["Reason in <think> tags."]),
        ("It goes between <prompt> and </prompt>:\n<prompt>Real.</prompt>", ["Real."]),
    ],
)
def test_prompts_are_read_whole(reply, prompts):
    assert prompts_in(reply, wanted=len(prompts)) == prompts


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "empty"),
        ("I cannot help with that.", "no prompt"),
        ("<prompt>...</prompt>", "no prompt"),
        ("<think>Let me see <prompt>Draft.</prompt>", "unclosed <think>"),
        ("<prompt>Be bri", "unclosed <prompt>"),
        ("```\nBe bri", "unclosed fence"),
    ],
)
def test_a_broken_reply_gives_no_prompt_and_says_why(reply, reason):
    with pytest.raises(NoChild, match=reason):
        prompts_in(reply)


@given(st.text("ab `\n{}#").filter(lambda text: "b" in text))
def test_any_tagged_prompt_comes_back_unchanged(text):
    assert prompts_in(f"Sure.\n<prompt>\n{text}\n</prompt>\nDone.") == [trimmed(text)]
