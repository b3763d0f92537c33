"""Parsing of the reflection model's reply into new texts.

The task model's replies are parsed in `scoring.answer_extraction`.
"""

import re
from typing import NamedTuple

from evofleet.pipelines.config.spec import MOST_CHILDREN
from evofleet.pipelines.editing import regions
from evofleet.pipelines.editing.search_replace import ANY_OPENING, EditFailed, blocks_in, edited
from evofleet.pipelines.strategies.protocol import NoChild
from evofleet.pipelines.text import clip, tidy, trimmed

_TAG = re.compile(r"<(/?)prompt>", re.IGNORECASE)
_TAG_LINE = re.compile(r"^[ \t]*<(/?)prompt>(?=[ \t\r]*$)", re.IGNORECASE | re.MULTILINE)
_FENCE = re.compile(r"^ {0,3}(`{3,})([^`\n]*)$", re.MULTILINE)
_BETWEEN_PROMPTS = re.compile(
    r"\A\Z|\A(#+ |\*\*).*\Z|:\**\Z|\Aor\Z"
    r"|\b(new|improved|revised|updated|better) (prompt|instruction|text|code|version)\b",
    re.IGNORECASE,
)
_ANSWER = re.compile(rf"<prompt>|<summary>|{ANY_OPENING.pattern}", re.IGNORECASE)
_SUMMARY = re.compile(r"<summary>([^<]{0,2000}(?:<(?!/?summary>)[^<]{0,2000}){0,20})</summary>")
_ELISION = re.compile(
    r"^\W{0,12}(?:\.\.\.|…|[(\[#])\W{0,4}(?:the )?(?:rest|remainder|remaining|everything else)\b"
    r".{0,40}\b(?:unchanged|the same|as before|omitted)\W{0,12}$",
    re.IGNORECASE | re.MULTILINE,
)
_LONGEST_SUMMARY = 300  # characters

_Span = tuple[int, int]


class Written(NamedTuple):
    """A new text, with the model's own summary of what it changed."""

    text: str
    summary: str


def read_reply(reply: str, parent: str = "", request: str = "", wanted: int = 1) -> list[Written]:
    """Return the new texts in a reply: between `<prompt>` tags, as edits, or in fenced blocks.

    Raise `NoChild` for a reply with none, which is a refusal or mere talk. Raise it too for one
    that leaves a tag or fence open: it was cut off, and half a text is worse than none. Raise
    `EditFailed` or `MissingRegions` for one that the model could correct.
    """
    answer = _after_thinking(reply).strip()
    if not answer:
        raise NoChild("the reply is empty")
    if spans := _texts_in(answer, request or parent, wanted):
        texts = [_applied(answer[start:end], parent) for start, end in spans]
    elif ANY_OPENING.search(answer):
        blocks = blocks_in(answer)
        texts, spans = [edited(parent, blocks)], [(blocks[0].start, blocks[-1].end)]
    else:
        raise NoChild("the reply holds no prompt")
    summaries = [
        clip(tidy(match[1]), _LONGEST_SUMMARY)
        for match in _SUMMARY.finditer(answer)
        if not any(start <= match.start() < end for start, end in spans) and match[1] != " and "
    ]
    if len(summaries) != len(texts):
        summaries = summaries[:1] if summaries and len(texts) == 1 else [""] * len(texts)
    return [Written(*each) for each in dict(zip(texts, summaries, strict=True)).items()]


def _texts_in(answer: str, known: str, wanted: int) -> list[_Span]:
    """Return where the tagged or fenced texts are, or nothing for a reply that has bare edits."""
    if ANY_OPENING.search(answer):
        spans = _tagged_beside_edits(answer)
    elif not (spans := _tagged(answer)) or _is_in_a_fenced_text(answer, spans[0][0]):
        blocks = _fenced(answer, known)
        new = [(a, b) for a, b in blocks if answer[a:b].strip() not in known] or blocks
        # Without tags, the longest are the new texts. The others illustrate the reasoning.
        spans = sorted(sorted(new, key=lambda span: span[0] - span[1])[:wanted])
    return [(a, b) for a, b in spans if answer[a:b].strip(" \t\r\n.…")][:MOST_CHILDREN]


def _tagged_beside_edits(answer: str) -> list[_Span]:
    """Return the tagged texts that hold edits, or that stand by themselves after them.

    A tag inside an edit belongs to the text that is edited, and one in a sentence is a mention.
    """
    if "</prompt>" not in answer:
        return []
    last = answer.rfind("REPLACE")
    return [
        (start, end)
        for start, end in _tagged(answer)
        if ANY_OPENING.search(answer, start, end)
        or (start > last and answer[:start].lower().endswith("\n<prompt>"))
    ]


def _is_in_a_fenced_text(answer: str, place: int) -> bool:
    """Return whether a fence is open at `place`, around more than a tagged reply."""
    fences = list(_FENCE.finditer(answer, 0, place))
    return len(fences) % 2 == 1 and not _ANSWER.match(answer[fences[-1].end() :].lstrip())


def _applied(block: str, parent: str) -> str:
    """Return the child that a tagged or fenced block stands for."""
    # Where the parent itself describes such edits, a new text may too.
    is_edit = ANY_OPENING.match if ANY_OPENING.search(parent) else ANY_OPENING.search
    if is_edit(block.lstrip()):
        return edited(parent, blocks_in(block))
    text = trimmed(block if "\n" in block else block.lstrip())
    text = text if parent.startswith("```") else _unfenced(text)
    if (gap := _ELISION.search(text)) and not _ELISION.search(parent):
        raise EditFailed(f"it leaves out a part of the text: {gap[0].strip()!r}")
    if _is_diff(text, parent):
        raise EditFailed("it is a diff, and neither edits in the form asked for nor a whole text")
    return regions.filled(parent, text)


def _is_diff(text: str, parent: str) -> bool:
    """Return whether `text` only adds lines with `+`, and removes some of the parent's with `-`."""
    lines = text.splitlines()
    removed = (line for line in lines if line.startswith("-") and line[1:].strip("- "))
    return (
        all(line[:1] in "+- @" for line in lines)
        and any(line.startswith("+") for line in lines)
        and any(line[1:].strip() in parent and line not in parent for line in removed)
    )


def _unfenced(text: str) -> str:
    """Strip a code fence that encloses all of `text`.

    Models fence code even between tags, and no interpreter accepts that.
    """
    fences = list(_FENCE.finditer(text))
    whole = len(fences) == 2 and fences[0].start() == 0 and fences[1].end() == len(text)
    return trimmed(text[fences[0].end() : fences[1].start()]) or text if whole else text


def _after_thinking(reply: str) -> str:
    """Drop the reply's leading thoughts. A `<think>` inside a prompt is part of it."""
    before, opened, _ = reply.partition("<think>")
    _, closed, after = reply.partition("</think>")
    if not opened or _ANSWER.search(before) or _FENCE.search(before):
        # Some servers write the opening tag themselves, so that only the closing one arrives.
        is_answered = _ANSWER.match(after.lstrip()) or "<prompt>" in after.lower()
        return after if closed and not opened and is_answered else reply
    if not closed:
        raise NoChild("the reply has an unclosed <think>")
    return after


def _tagged(reply: str) -> list[_Span]:
    """Return the places inside the outermost pairs of `<prompt>` tags.

    A reply may also mention the tags, before, in or after a text. So where they stand on lines of
    their own only those count, and an opening tag without a pair is ignored beside a whole text.
    """
    tags = list(_TAG_LINE.finditer(reply))
    if not tags or [tag[1] for tag in tags] != ["", "/"] * (len(tags) // 2):
        tags = [tag for tag in _TAG.finditer(reply) if not _is_quoted(reply, tag)]
    opened: list[int] = []
    pairs: list[_Span] = []
    for tag in tags:
        if not tag[1]:
            opened.append(tag.end())
        elif opened:
            start = opened.pop()
            while pairs and pairs[-1][0] > start:
                pairs.pop()
            pairs.append((start, tag.start()))
    # "between <prompt> and </prompt>" is the request's own phrase, said back.
    pairs = [(start, end) for start, end in pairs if reply[start:end].strip(" `") != "and"]
    if opened and not pairs:
        raise NoChild("the reply has an unclosed <prompt>")
    return pairs


def _is_quoted(reply: str, tag: re.Match[str]) -> bool:
    before, after = reply[tag.start() - 1 : tag.start()], reply[tag.end() : tag.end() + 2]
    return before == "`" and after.startswith("`") and after != "``"


def _fenced(reply: str, known: str) -> list[_Span]:
    """Return the places inside the outermost fenced blocks.

    Inside a block, a fence that names a language or is shorter opens a nested one.
    """
    opened: list[re.Match[str]] = []
    blocks: list[_Span] = []
    after_last = 0
    for fence in _FENCE.finditer(reply):
        if not opened or fence[2].strip() or len(fence[1]) < len(opened[-1][1]):
            opened.append(fence)
            continue
        start = opened.pop()
        if opened:
            continue
        # Bare fences cannot show nesting: what stands between two blocks tells whether it is
        # a caption for a second prompt or code inside the first.
        between = reply[after_last : start.start()].strip()
        nested = blocks and not start[2].strip() and not _BETWEEN_PROMPTS.search(between)
        nested = nested and reply[slice(*blocks[-1])].strip() not in known  # else it is a quotation
        blocks.append((blocks.pop()[0] if nested else start.end(), fence.start()))
        after_last = fence.end()
    if opened:
        raise NoChild("the reply has an unclosed fence")
    return blocks
