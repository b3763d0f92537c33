"""Cases as a request shows them: whole where they fit, since a clipped trace may lose the cause."""

from collections.abc import Iterator, Sequence

from evofleet.pipelines.strategies.protocol import Case
from evofleet.pipelines.text import clip, quoted, without_binary

_FEWEST = 3  # cases, which are clipped if they do not fit


def blocks(cases: Sequence[Case], room: int, fewest: int = _FEWEST) -> Iterator[str]:
    """Yield the first cases that fit in about `room` characters, each as a quoted block."""
    shown: list[dict[str, str]] = []
    used = 0
    for fields in map(_fields, cases):
        used += sum(map(len, fields.values()))
        if used > room and len(shown) >= fewest:
            break
        shown.append(fields)
    limit = _longest_field([len(text) for fields in shown for text in fields.values()], room)
    for fields in shown:
        yield quoted("case", "\n".join(f"{name}: {clip(t, limit)}" for name, t in fields.items()))


def _fields(case: Case) -> dict[str, str]:
    fields = {
        "Input": case.input,
        "Other columns": case.context,
        "Episode": case.episode,
        "Reply": case.output,
        "Expected": case.answer,
        "From the logs": case.logged,
        "Feedback": case.feedback,
        "A judge's diagnosis": case.diagnosis,
        "Score": "none, as scoring failed" if case.score is None else f"{case.score:.7g}",
    }
    return {name: without_binary(text) for name, text in fields.items() if text}


def _longest_field(lengths: list[int], room: int) -> int:
    """Return the limit at which the fields fill `room`. Long ones get what short ones leave."""
    for place, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - place)
        if length > share:
            return max(share, 40)
        room -= length
    return max(lengths, default=0)
