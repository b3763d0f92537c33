"""Parsing of the reflection model's reply into new prompts.

The task model's replies are parsed in `scoring.answer_extraction`.
"""

import re

from evofleet.pipelines.config.spec import MOST_CHILDREN
from evofleet.pipelines.strategies.protocol import NoChild

_TAG = re.compile(r"<(/?)prompt>", re.IGNORECASE)
_FENCE = re.compile(r"^ {0,3}(`{3,})([^`\n]*)$", re.MULTILINE)
_BETWEEN_PROMPTS = re.compile(r"\A\Z|\A(#+ |\*\*).*\Z|:\**\Z|\Aor\Z", re.IGNORECASE)


def prompts_in(reply: str) -> list[str]:
    """Return the prompts between `<prompt>` tags or, failing that, in fenced blocks.

    Raise `NoChild` for a reply with neither, which is a refusal or mere talk. Raise it too for one
    that leaves a tag or fence open: it was cut off, and half a prompt is worse than none.
    """
    answer = _after_thinking(reply).strip()
    if not answer:
        raise NoChild("the reply is empty")
    found = _tagged(answer) if _TAG.search(answer) else _fenced(answer)
    prompts = list(dict.fromkeys(text.strip() for text in found if text.strip(" \t\r\n.…")))
    if not prompts:
        raise NoChild("the reply holds no prompt")
    return prompts[:MOST_CHILDREN]


def unfenced(text: str) -> str:
    """Strip a code fence that encloses all of `text`.

    Models fence code even between tags, and no interpreter accepts that.
    """
    fences = list(_FENCE.finditer(text))
    whole = len(fences) == 2 and fences[0].start() == 0 and fences[1].end() == len(text)
    return text[fences[0].end() : fences[1].start()].strip() or text if whole else text


def _after_thinking(reply: str) -> str:
    """Drop the reply's leading thoughts. A `<think>` inside a prompt is part of it."""
    before, opened, _ = reply.partition("<think>")
    _, closed, after = reply.partition("</think>")
    if not opened or _TAG.search(before) or _FENCE.search(before):
        # Some servers write the opening tag themselves, so that only the closing one arrives.
        return after if closed and not opened and _TAG.search(after) else reply
    if not closed:
        raise NoChild("the reply has an unclosed <think>")
    return after


def _tagged(reply: str) -> list[str]:
    """Return the texts inside the outermost pairs of `<prompt>` tags.

    A tag that the reply only mentions beforehand has no pair, and is ignored.
    """
    opened: list[int] = []
    pairs: list[tuple[int, int]] = []
    for tag in _TAG.finditer(reply):
        if not tag[1]:
            opened.append(tag.end())
        elif opened:
            start = opened.pop()
            while pairs and pairs[-1][0] > start:
                pairs.pop()
            pairs.append((start, tag.start()))
    if opened and (not pairs or opened[-1] > pairs[-1][1]):
        raise NoChild("the reply has an unclosed <prompt>")
    # "between <prompt> and </prompt>" is the request's own phrase, said back.
    return [text for start, end in pairs if (text := reply[start:end]).strip(" `") != "and"]


def _fenced(reply: str) -> list[str]:
    """Return the texts of the outermost fenced blocks.

    Inside a block, a fence that names a language or is shorter opens a nested one.
    """
    opened: list[re.Match[str]] = []
    blocks: list[tuple[int, int]] = []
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
        blocks.append((blocks.pop()[0] if nested else start.end(), fence.start()))
        after_last = fence.end()
    if opened:
        raise NoChild("the reply has an unclosed fence")
    return [reply[start:end] for start, end in blocks]
