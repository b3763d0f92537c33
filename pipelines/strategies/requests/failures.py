"""The whole picture of how a parent does: its score, and its failures in groups."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from math import ceil, sqrt
from typing import NamedTuple

from evofleet.pipelines.scoring.answer_extraction import answer_of
from evofleet.pipelines.state.jobs import TrainScore
from evofleet.pipelines.strategies.protocol import Case, FullBrief
from evofleet.pipelines.strategies.requests import cases, classes, task
from evofleet.pipelines.text import clip, count, quoted, tidy, without_binary

_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?|0x[0-9a-f]+")
_MEASURE = re.compile(r"(?<![\w.])-?\d+\.\d+(?:e[-+]?\d+)?")
_LONGEST_LABEL, _LONGEST_TITLE, _LONGEST_INPUT = 60, 240, 300  # characters
_MOST_GROUPS, _INPUTS_A_GROUP = 15, 6


class Group(NamedTuple):
    """Failures that went wrong in the same way."""

    title: str
    cases: list[Case]


def all_of(brief: FullBrief) -> list[Case]:
    return [*brief.cases[: brief.failures], *brief.other_failures]


def groups(failures: Sequence[Case]) -> list[Group]:
    """Return the failures that recur, the commonest first.

    They are grouped in the most specific way that puts at least half of them in some group.
    """
    for title_of in _TITLES:
        by_title = defaultdict[str, list[Case]](list)
        for case in failures:
            by_title[title_of(case)].append(case)
        found = [Group(*each) for each in by_title.items() if each[0] and len(each[1]) > 1]
        if found and 2 * sum(len(group.cases) for group in found) >= len(failures):
            return sorted(found, key=lambda group: (-len(group.cases), group.title))
    return []


def overview(brief: FullBrief, found: Sequence[Group], shown: Sequence[Case], room: int) -> str:
    """Return the parent's score and its groups of failures, with inputs that are not `shown`."""
    lines = [f"# How the current {task.noun(brief)} does"]
    if brief.score:
        lines += [_score(brief, brief.score), *classes.figures(brief.spec.scoring, brief.score)]
    if found:
        lines.append(f"Of {count(len(all_of(brief)), 'failure')}, these kinds recur:")
    listed = found[:_MOST_GROUPS]
    for group in listed:
        lines.append(f"- {count(len(group.cases), 'row')}: {group.title}")
        inputs = (_one_line(c.input, _LONGEST_INPUT) for c in group.cases if c not in shown)
        items = [f"  - {text}" for text in dict.fromkeys(inputs) if text][:_INPUTS_A_GROUP]
        ends = accumulate(map(len, items))
        lines += [item for item, end in zip(items, ends, strict=True) if end <= room / len(listed)]
    for summary in brief.summaries:
        limit = room // len(brief.summaries)
        lines.append(f"A summary of some of them:\n{quoted('findings', clip(summary, limit))}")
    return "\n".join(lines)


def summary_requests(brief: FullBrief) -> Iterator[str]:
    """Yield a request for each of about √n batches of the n failures, with like ones together.

    A model that reads a hundred cases at once finds less than one that reads ten, as the authors
    of GEPA's Combee report.
    """
    failures = all_of(brief)
    alike = [case for group in groups(failures) for case in group.cases]
    ordered = [*alike, *(case for case in failures if case not in alike)]
    size, room = ceil(sqrt(len(ordered))), min(brief.room.evidence, brief.room.request // 2)
    for start in range(0, len(ordered), size):
        yield "\n\n".join(
            [
                f"The {task.noun(brief)} below failed on the cases that follow it.",
                *task.purpose(brief, room),
                *task.current(brief, room),
                *cases.blocks(ordered[start : start + size], room, fewest=size),
                "In at most 150 words, say what causes these failures, how many each cause "
                "explains, and which facts or rules would fix them. Do not rewrite anything.",
            ]
        )


def _score(brief: FullBrief, score: TrainScore) -> str:
    mean, rows, failed = score.mean, score.rows, score.failed
    if brief.spec.one_problem:
        return f"It scores {mean:.7g}{f', as the mean of {rows} runs' if rows > 1 else ''}."
    return f"It scores {mean:.4g} on {count(rows, 'train row')}, and falls short on {failed}."


def _confusion(case: Case) -> str:
    given = tidy(answer_of(case.output))
    is_label = _expected(case) and 0 < len(given) <= _LONGEST_LABEL and case.score is not None
    return f"{_expected(case)}, and the reply was {given!r}" if is_label else _error(case)


def _expected(case: Case) -> str:
    if case.score is None:
        return _error(case)
    is_label = case.answer and len(case.answer) <= _LONGEST_LABEL
    return f"expected {tidy(case.answer or '')!r}" if is_label else ""


def _error(case: Case) -> str:
    """Return the last line of a failed evaluation's error, which names the exception."""
    if case.score is not None or not case.feedback.strip():
        return ""
    return _masked(case.feedback.strip().splitlines()[-1], _NUMBER)


def _evaluators_feedback(case: Case) -> str:
    """Return the feedback less its measurements, where no reply shows what went wrong."""
    return _error(case) or ("" if case.output else _masked(case.feedback, _MEASURE))


def _feedback(case: Case) -> str:
    return _error(case) or _masked(case.feedback, _NUMBER)


def _first_line(case: Case) -> str:
    return _error(case) or _masked(case.feedback.strip().partition("\n")[0], _NUMBER)


def _masked(text: str, numbers: re.Pattern[str]) -> str:
    return numbers.sub("#", _one_line(text, _LONGEST_TITLE))


def _one_line(text: str, limit: int) -> str:
    return tidy(clip(without_binary(text), limit))


_TITLES: tuple[Callable[[Case], str], ...] = (
    _confusion,
    _evaluators_feedback,
    _expected,
    _feedback,
    _first_line,
)
