"""Reads answers that are not plain text: lists of right answers, decimal commas and checks."""

import re
from dataclasses import replace

from evofleet.client.data.columns import key, named
from evofleet.client.data.layouts import (
    ALIASES,
    ANSWER_OBJECTS,
    CHECK_COLUMN,
    CHECKS,
    PLAIN_CHECKS,
)
from evofleet.client.data.row import Findings, Row
from evofleet.client.data.values import text_in
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import clip

_CHECK = re.compile(rf"(not-)?(({CHECKS})(:|$)|({PLAIN_CHECKS})(\([\d.]+\))?:(?=[^\s:]))")
_ANY_CHECK = re.compile(rf"(not-)?({CHECKS}|{PLAIN_CHECKS})(\([\d.]+\))?:")
_DECIMAL_COMMA = re.compile(r"[-+−]?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?([eE][-+]?\d+)?( ?[%€])?")  # noqa: RUF001
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}( ?[%€])?")  # noqa: RUF001


def with_aliases(row: Row) -> Row:
    """Return the row with the first of its right answers as the answer, and the rest as aliases."""
    column = named(ALIASES, row.names) and named(ALIASES, row.cells)
    listed = _listed(row)
    if listed == []:
        raise BadInput(f"{row.where}: the row has no answer: {row.answer_column!r} is empty")
    if row.answer is None or not (listed or column):
        return row
    more = _texts(row.cells[column]) if column else None
    answer, *aliases = dict.fromkeys([*(listed or [row.answer]), *(more or [])])
    return replace(row, answer=answer, aliases=tuple(aliases)).with_parts({column: "aliases"})


def is_unanswerable(row: Row) -> bool:
    """Return whether the row is one of SQuAD 2's questions that their text does not answer."""
    return (
        key(row.answer_column or "") == "answers" and "context" in row.names and _listed(row) == []
    )


def _listed(row: Row) -> list[str] | None:
    if row.answer_column is None or not (row.answer or "").startswith(("[", "{")):
        return None
    value = row.cells[row.answer_column]
    return None if isinstance(value, str) else _texts(value)


def _texts(value: object) -> list[str] | None:
    """Return the right answers that a value lists, or None if it is one structured answer."""
    if isinstance(value, dict):
        keys = next((keys for marks, keys in ANSWER_OBJECTS if marks <= value.keys()), None)
        return [text for name in keys for text in _texts(value[name]) or []] if keys else None
    if not isinstance(value, list):
        return [text.strip()] if (text := text_in(value)) else []
    is_sequence = len(value) > 1 and not any(isinstance(item, str | dict) for item in value)
    items = [None if isinstance(item, list) else _texts(item) for item in value]
    if is_sequence or None in items:
        return None
    return [text for item in items for text in item or []]


def refuse_checks(rows: list[Row]) -> None:
    """Raise if an answer is one of promptfoo's checks, which no reply would ever equal."""
    for row in rows:
        answer, is_own = row.answer or "", key(row.answer_column or "") == CHECK_COLUMN
        if _CHECK.match(answer) or (is_own and _ANY_CHECK.match(answer)):
            raise BadInput(
                f"{row.where}: {clip(answer, 80)!r} is a promptfoo check, and not an answer. Keep "
                "only the expected text, and choose the check with --metric, such as contains or "
                "regex, or with --rubric"
            )


def with_decimal_points(rows: list[Row], findings: Findings) -> list[Row]:
    """Return the rows with points for decimal commas, if some answer can be read no other way."""
    numbers = [row for row in rows if _DECIMAL_COMMA.fullmatch(row.answer or "")]
    commas = [row for row in numbers if "," in (row.answer or "")]
    if not commas or 2 * len(numbers) <= len(rows):
        return rows
    proof = next((row for row in commas if not _THOUSANDS.fullmatch(row.answer or "")), None)
    others = (row for row in rows if not _DECIMAL_COMMA.fullmatch(row.answer or ""))
    against = next((row for row in others if re.search(r"\d", row.answer or "")), None)
    if proof and not against:
        findings.notes.append(f"A comma in an answer is a decimal mark, as in {proof.answer}.")
        return [_with_point(row) for row in rows]
    if proof and against and findings.has_semicolons:  # elsewhere, `1,2` is as likely a list
        findings.warnings.append(
            f"{proof.where}: {proof.answer!r} seems to have a decimal comma, but "
            f"{against.answer!r} at {against.where} does not, so no comma is read as one. "
            "Write decimals with a point."
        )
    elif findings.has_semicolons and not against:
        findings.warnings.append(
            f"{commas[0].where}: the comma in {commas[0].answer!r} could be a decimal mark, but "
            "is read as a thousands separator. Write decimals with a point."
        )
    return rows


def _with_point(row: Row) -> Row:
    if not (row.answer and _DECIMAL_COMMA.fullmatch(row.answer)):
        return row
    answer = re.sub(r"[.\s](?=\d)", "", row.answer).replace(",", ".")
    # This alias tells the metric that replies may have decimal commas, so a whole number needs one.
    typed = row.answer if "," in row.answer else re.sub(r"\d+", r"\g<0>,0", answer, count=1)
    return replace(row, answer=answer, aliases=(*row.aliases, typed))
