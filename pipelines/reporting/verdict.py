"""Whether to ship a run's best, and what to do next. The terminal and the pages say only this."""

from typing import Literal, NamedTuple, get_args

from evofleet.pipelines.reporting import formatting
from evofleet.pipelines.reporting.agreement import agreement_notes
from evofleet.pipelines.reporting.schemas.result import Result, Status
from evofleet.pipelines.state.log_entries import Limit
from evofleet.pipelines.text import count

Tone = Literal["good", "warn", "bad"]
_FEW = 0.05  # of the rows; with more of them unanswered, a gain is no reason to ship


class Verdict(NamedTuple):
    """A plain sentence, the gain behind it, and what else bears on shipping."""

    tone: Tone
    sentence: str
    gain: str
    details: list[str]


def verdict_of(result: Result) -> Verdict:
    tone, finding = _finding(result)
    sentence = f"{'' if result.status == 'finished' else 'so far, '}{finding}."
    details = (
        _must_pass_text(result),
        _unanswered_text(result),
        formatting.rows_needed_text(result.gain),
        formatting.serving_text(result),
        *agreement_notes(result.judge_agreement),
    )
    return Verdict(
        tone, sentence[0].upper() + sentence[1:], _gain_text(result), list(filter(None, details))
    )


def short_verdict(result: Result | None) -> tuple[Tone | None, str]:
    """Return a verdict in a few words, for a list. Only a gain that is shown has a figure."""
    if result is None:
        return None, "-"
    gain, (tone, _) = result.gain, _finding(result)
    has_figure = gain.shown or gain.high < 0
    words = f"{formatting.gain_figure(gain)} on {gain.on}" if has_figure else "none shown"
    caveats = _caveats(result)
    return tone if has_figure or caveats else None, ", ".join([words, *caveats])


def next_step(status: Status, *, is_local: bool) -> str | None:
    """Say how to go on with a run that has stopped, if more could come of it."""
    again = f"`evofleet resume {status.run}`"
    if is_local and status.status != "paused":
        again = f"its `evofleet optimize` command again with `--name {status.run}`"
    if status.status == "failed":
        return f"Fix the cause, and run {again}. Nothing that was paid for is lost."
    if status.status in ("paused", "interrupted", "cancelled"):
        return f"To go on, run {again}."
    if status.status == "finished" and (limit := status.stop_reason or "").startswith("max_"):
        return f"To search further, run {again}, and give a higher `--{limit.replace('_', '-')}`."
    return None


def _finding(result: Result) -> tuple[Tone, str]:
    best, seed, gain = result.best, result.seed, result.gain
    tone: Tone = "warn"
    if best.id == seed.id:
        finding = "the seed is the best prompt"
    elif best.strategy == seed.strategy:  # no child beat the seeds, of which there are several
        why = ", as it fails fewer must-pass rows" * (
            best.must_pass_failures < seed.must_pass_failures
        )
        finding = f"the best prompt is another of the seeds{why}"
    elif gain.high < 0:
        tone, finding = "bad", "the best prompt that was found scores below the seed"
    elif gain.shown:
        tone, finding = "good", "the best prompt beats the seed"
    else:
        finding = "the best prompt is not shown to beat the seed"
    if not (caveats := " and ".join(_caveats(result))):
        return tone, finding
    return (
        ("warn", f"{finding}, but {caveats}")
        if tone == "good"
        else (tone, f"{finding}, and {caveats}")
    )


def _caveats(result: Result) -> list[str]:
    """Return what speaks against the best and is no part of its gain."""
    caveats, on = [], result.gain.on
    if failures := result.best.must_pass_failures:
        caveats.append(f"fails {count(failures, 'must-pass row')}")
    if result.unanswered_rows > _FEW * (result.gain.n + result.gain.copies):
        caveats.append(f"got no reply on {count(result.unanswered_rows, f'{on} row')}")
    return caveats


def _unanswered_text(result: Result) -> str | None:
    if not (rows := result.unanswered_rows):
        return None
    where = count(rows, f"{result.gain.on} row")
    return f"The provider answered the seed and not the best on {where}. The gain leaves those out."


def _gain_text(result: Result) -> str:
    if result.best.id != result.seed.id:
        return formatting.gain_text(result.gain)
    if result.status != "finished":
        return "No gain yet: no child has beaten the seed on all of val."
    if any(strategy.children for strategy in result.strategies):
        return "No gain: no child beat the seed."
    if (
        any(strategy.proposals for strategy in result.strategies)
        and result.stop_reason not in get_args(Limit)  # which may end an open proposal
    ):
        return "No gain: no proposal gave a child that could be tried."
    limit = result.stop_reason or ""
    advice = f" Raise {limit}." if limit.startswith("max_") else ""
    return f"No gain: the run ended before any child was tried.{advice}"


def _must_pass_text(result: Result) -> str | None:
    if not (rows := result.must_pass_rows):
        return None
    own, seeds = (rows - each.must_pass_failures for each in (result.best, result.seed))
    if own == rows:
        return f"The best passes every must-pass row. The seed fails {rows - seeds:,}."
    return f"Of {count(rows, 'must-pass row')}, the best passes {own:,} and the seed {seeds:,}."
