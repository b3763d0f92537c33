import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet.pipelines.editing.search_replace import EditFailed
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
        ("<prompt>A.</prompt>\nEverything inside the `<prompt>` tags is ready.", ["A."]),
        ("<prompt>A.</prompt>\nEverything inside the <prompt> tags is ready.", ["A."]),
        ("<prompt>\nRead the <prompt> tag.\n</prompt>", ["Read the <prompt> tag."]),
        ("The flaw:\n```\nx = 1\n```\nThe new text:\n```\nx = 2\ny = 3\n```", ["x = 2\ny = 3"]),
        ("It said\n```\nfoo\n```\nSo here is a new prompt.\n```\nBe brief.\n```", ["Be brief."]),
        ("```\nRead <prompt>{x}</prompt> well.\n```", ["Read <prompt>{x}</prompt> well."]),
        ("```xml\n<prompt>A.</prompt>\n```", ["A."]),
        ("<summary>Add <think></summary><prompt>A </think>.</prompt>", ["A </think>."]),
        ("<prompt>\n    a = 1\n    return a\n</prompt>", ["    a = 1\n    return a"]),
        ("<prompt>\n```python\n    return 1\n```\n</prompt>", ["    return 1"]),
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


def test_a_quotation_of_the_parent_is_no_child_however_long_or_however_it_is_followed():
    parent = "A long first rule.\nA long second rule."
    reply = f"```\n{parent}\n```\nThat is wordy. This is better.\n```\nBe brief.\n```"
    assert prompts_in(reply, parent=parent) == ["Be brief."]


EDIT = "<<<<<<< SEARCH\nold\n=======\n{}\n>>>>>>> REPLACE"


@pytest.mark.parametrize(
    ("reply", "written"),
    [
        (f"<summary>Fix it</summary>\n{EDIT.format('new')}", [("a new b", "Fix it")]),
        (f"Here:\n```diff\n{EDIT.format('new')}\n```", [("a new b", "")]),
        (EDIT.format("<prompt>x</prompt>"), [("a <prompt>x</prompt> b", "")]),
        (f"<prompt>\n{EDIT.format('new')[1:]}\n</prompt>", [("a new b", "")]),
        (f"```\n{EDIT.format('new').replace('< ', '<')}\n```", [("a new b", "")]),
        (f"{EDIT.format('new')}\nI gave edits, not <prompt>all</prompt>.", [("a new b", "")]),
        (EDIT.format("<think> x </think>"), [("a <think> x </think> b", "")]),
        (f"Hm.</think>\n{EDIT.format('new')}", [("a new b", "")]),
        (f"{EDIT.format('new')}\nThe result:\n<prompt>All.</prompt>", [("All.", "")]),
        ("<prompt>Use <summary>x</summary>.</prompt>", [("Use <summary>x</summary>.", "")]),
        (
            "\n".join(f"<summary>{n}</summary><prompt>\n{EDIT.format(n)}\n</prompt>" for n in "12"),
            [("a 1 b", "1"), ("a 2 b", "2")],
        ),
    ],
)
def test_edits_and_summaries_are_read(reply, written):
    assert read_reply(reply, parent="a old b") == written


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("<prompt><<<<<<< SEARCH old ======= new >>>>>>> REPLACE</prompt>", "needs a line"),
        ("```diff\n- a old b\n+ a new b\n```", "it is a diff"),
        ("<prompt>\na new\n... (rest unchanged) ...\n</prompt>", "leaves out a part"),
        ("<prompt>\nx = 1\n# the rest of the code stays the same\n</prompt>", "leaves out a part"),
    ],
)
def test_a_part_of_a_text_is_sent_back_and_is_no_prompt(reply, reason):
    with pytest.raises(EditFailed, match=reason):
        read_reply(reply, "a old b")


@given(st.text("ab `\n{}#").filter(lambda text: "b" in text))
def test_any_tagged_prompt_comes_back_unchanged(text):
    assert prompts_in(f"Sure.\n<prompt>\n{text}\n</prompt>\nDone.") == [trimmed(text)]
