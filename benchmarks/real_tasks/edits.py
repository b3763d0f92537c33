"""How short a reply with edits is beside a rewrite, and how often its edits apply."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from evofleet.pipelines.editing.search_replace import OPENING, EditFailed
from evofleet.pipelines.strategies.reply_parsing import read_reply

_PARENT = re.compile(r"<current>\n(.*?)\n</current>", re.DOTALL)


class Answered(NamedTuple):
    """A reply to one of evofleet's requests for edits."""

    parent: str
    reply: str
    child: str | None  # None where an edit did not apply


def answered(folders: Iterable[Path]) -> Iterator[Answered]:
    """Yield the replies in these output folders whose requests asked for edits."""
    for file in sorted(file for folder in folders for file in folder.glob("replies/*.reply.txt")):
        request = file.with_name(file.name.replace("reply", "request")).read_text(encoding="utf-8")
        if OPENING in request:
            parent, reply = _PARENT.findall(request)[0], file.read_text(encoding="utf-8")
            try:
                yield Answered(parent, reply, read_reply(reply, parent, request)[0].text)
            except EditFailed:
                yield Answered(parent, reply, None)


def summary(replies: list[Answered]) -> str:
    """Describe the replies' tokens as a share of their children's, and the edits that applied."""
    from litellm import token_counter

    def share(some: list[Answered]) -> str:
        written = sum(token_counter(text=each.reply) for each in some)
        whole = sum(token_counter(text=each.child or each.parent) for each in some)
        return f"{written / whole:.0%} of the tokens of a rewrite"

    if not (edits := [each for each in replies if OPENING in each.reply]):
        return f"None of {len(replies)} requests for edits got any."
    lengths = [len(each.parent) for each in replies]
    blocks = sum(each.reply.count(OPENING) for each in edits)
    return (
        f"{len(replies)} requests for edits, on {min(lengths):,} to {max(lengths):,} characters: "
        f"{share(replies)}\n{len(edits)} replies with {blocks} edits: {share(edits)}, and "
        f"{sum(each.child is not None for each in edits)} applied"
    )
