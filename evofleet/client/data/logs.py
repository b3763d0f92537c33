"""Reads rated logs: rows with a reply from production, its thumbs and a comment."""

import re
from collections.abc import Collection
from dataclasses import replace

from evofleet.client.data.columns import Columns, key, named
from evofleet.client.data.layouts import (
    COMMENTS,
    DOWN,
    LAST_REPLY_NAME,
    RATINGS,
    REPLIES,
    THUMBS,
    UNRATED,
    UP,
)
from evofleet.client.data.row import Findings, Row
from evofleet.client.data.values import text_in
from evofleet.pipelines.data.examples import Logged
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import clip, fold

REPLY, RATING, COMMENT = PARTS = ("logged reply", "rating", "comment")
_LIKED = dict.fromkeys(UP, True) | dict.fromkeys(DOWN, False) | dict.fromkeys(UNRATED)
_DECORATION = re.compile("[\ufe0f\U0001f3fb-\U0001f3ff]")  # an emoji's style and skin tone
_BETWEEN_WORDS = re.compile(r"(?<=\w)[ -](?=\w)")


def beside_the_reply(names: Collection[str], columns: Columns) -> Collection[str]:
    """Return the columns among which the answer is sought. In a log, any but the reply is first."""
    if named(THUMBS + RATINGS, names) and (reply := named(REPLIES, names)):
        others = [name for name in names if name != reply]
        return others if columns.find("answer", others) else names
    return names


def rated(rows: list[Row], columns: Columns, findings: Findings) -> list[Row]:
    """Return the rows with their replies and ratings, if they are a rated log."""
    taken = {fold(name) for name in (columns.input, columns.answer) if name}
    names = frozenset[str]().union(*{row.names for row in rows})
    reply = named(REPLIES, names - {fold(columns.input or "")})
    is_chat = any(row.last_reply is not None for row in rows)
    own, unread = named([LAST_REPLY_NAME], names), None
    for wanted in THUMBS + RATINGS:
        rating = named([wanted], names - taken)
        if not rating or not (reply or own or is_chat):
            continue
        thumbs = [_spelling(_texts(row).get(rating)) for row in rows]
        odd = next((pair for pair in zip(rows, thumbs, strict=True) if pair[1] not in _LIKED), None)
        if odd is None and any(_LIKED[thumb] is not None for thumb in thumbs):
            comment = named(COMMENTS, names - taken - {rating})
            return [
                _logged(row, _LIKED[thumb], reply or own, rating, comment)
                for row, thumb in zip(rows, thumbs, strict=True)
            ]
        if odd:
            problem = f"{odd[0].where}: {clip(odd[1], 80)!r} in {rating!r} is neither up nor down"
            if wanted in THUMBS and columns.needs_input:
                raise BadInput(f"{problem}. Write up or down, true or false, or 1 or 0")
            unread = unread or problem
    if unread and rows[0].answer_column and fold(rows[0].answer_column) == reply:
        findings.warnings.append(
            f"{unread}, so the rows are not read as a rated log, and every {reply!r} is taken "
            "for a right answer. If some are not, add a column `thumbs`."
        )
    return rows


def has_gold(row: Row) -> bool:
    """Return whether the row has an answer other than a reply that was liked."""
    return row.answer is not None and (fold(row.answer_column or ""), REPLY) not in row.parts


def _logged(
    row: Row, liked: bool | None, reply: str | None, rating: str, comment: str | None
) -> Row:
    texts = _texts(row)
    in_column = texts.get(reply or "")
    is_own_chat = row.last_reply is not None and key(reply or "") not in REPLIES
    if is_own_chat and in_column != row.last_reply:  # then the column holds a real answer
        reply, in_column = None, None
    said = (in_column or row.last_reply or "").strip()
    written, own = (texts.get(comment or "") or "").strip(), filter(None, (reply, rating, comment))
    logged = Logged(reply=said, liked=liked, comment=written, columns=tuple(own))
    row = replace(row, logged=logged).with_parts({reply: REPLY, rating: RATING, comment: COMMENT})
    if has_gold(row):
        return row
    column = next((name for name in row.cells if fold(name) == reply), row.answer_column)
    return replace(row, answer=said if liked and said else None, answer_column=column)


def _texts(row: Row) -> dict[str, str | None]:
    return {fold(name): text_in(value) for name, value in row.cells.items()}


def _spelling(text: str | None) -> str:
    return _BETWEEN_WORDS.sub("_", _DECORATION.sub("", fold(text or "")))
