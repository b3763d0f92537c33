"""Figures in words, so that the terminal and the web pages say the same."""

from collections.abc import Sequence
from datetime import datetime

from evofleet.pipelines import figures
from evofleet.pipelines.reporting.schemas.report import MOST_REPEATS, Health, Report
from evofleet.pipelines.reporting.schemas.result import (
    Classes,
    ClassFigures,
    Gain,
    Prompt,
    Result,
    Score,
    Spend,
    Status,
)
from evofleet.pipelines.text import count

CLASS_COLUMNS = ("rows", "precision", "recall", "F1", "most often taken for")
_MOST_CONFUSED = 30  # rows of a confusion matrix
_SMALL_SHARE = 0.05  # scores that all lie below it get a scale of their own
_STOPS = {
    "target": "it reached the target",
    "perfect": "every val row is right",
    "converged": "it converged",
    "max_evals": "its budget of evaluations has no room for another child",
    "max_cost": "its budget of money has no room for another child",
    "max_seconds": "it used its time",
    "max_rounds": "it used its rounds",
}
_VERBS = {
    "running": "is running",
    "paused": "is paused",
    "interrupted": "was interrupted",
    "cancelled": "was cancelled",
}


def score_text(score: Score | None) -> str:
    """Format a score with its interval and row count, as in "0.850 (0.77 to 0.91, n=100)".

    One row or sample has no interval, since it says nothing of the spread.
    """
    return "-" if score is None else f"{score_figure(score)} ({interval_text(score)})"


def score_figure(score: Score | None) -> str:
    """Format a score alone, with the digits that it has beside its interval."""
    if score is None:
        return "-"
    if score.n == 1:
        return figures.mean(score.score)
    return figures.estimate(score.score, score.low, score.high).value


def interval_text(score: Score) -> str:
    rows = f"{score.n} of {score.n + score.missing}" if score.missing else score.n
    copies = f", and {score.copies} copies" if score.copies else ""
    if score.n == 1:
        return f"n={rows}{copies}"
    _, low, high = figures.estimate(score.score, score.low, score.high)
    return f"{low} to {high}, n={rows}{copies}"


def gain_figure(gain: Gain) -> str:
    """Format a gain's mean with its sign."""
    if gain.n == 1:
        return figures.mean(gain.mean, "+")
    return figures.estimate(gain.mean, gain.low, gain.high, "+").value


def gain_text(gain: Gain, rows: str | None = None) -> str:
    """Say whether a gain is significant, with its interval. `rows` replaces the split's name."""
    picked = f", corrected for picking among {gain.comparisons}" if gain.comparisons > 1 else ""
    _, low, high = figures.estimate(gain.mean, gain.low, gain.high, "+")
    interval = f"95% interval {low} to {high}, n={gain.n}{picked}"
    if gain.n == 1:
        interval = "exact" if gain.low == gain.high else "n=1, too few for an interval"
    verdict = "Gain" if gain.shown else "Loss" if gain.high < 0 else "No gain was shown"
    return f"{verdict}: {gain_figure(gain)} on {rows or gain.on} ({interval})."


def rows_needed_text(gain: Gain) -> str | None:
    """Say about how many rows, or repeats of a single problem, would settle a gain, and how."""
    if gain.rows_needed is None:
        return None
    size = "as large as measured" if gain.mean > 0 else "at the top of this interval"
    if gain.unit == "rows":
        what, how = "new rows", "Pass them to `evofleet verify` with `--data FILE`."
    elif gain.rows_needed <= MOST_REPEATS:
        what, how = "repeats", f"Run `evofleet verify` with `--repeats {gain.rows_needed}`."
    else:
        what, how = "repeats", f"`evofleet verify` takes at most `--repeats {MOST_REPEATS}`."
    return (
        f"About {gain.rows_needed:,} {what} in total would settle it: "
        f"they would show a gain {size} 4 times in 5. {how}"
    )


def serving_text(result: Result) -> str | None:
    """Say what 1,000 calls take with the seed and with the best, where that is known."""

    def usage(prompt: Prompt) -> str:
        tokens, cost = prompt.tokens_per_1000, prompt.cost_per_1000
        parts = (tokens and f"{tokens:,} tokens", cost is not None and dollars(cost))
        return " and ".join(part for part in parts if isinstance(part, str))

    seed, best = usage(result.seed), usage(result.best)
    if not (seed and best):
        return None
    if result.best.id == result.seed.id:
        return f"1,000 calls take {seed}."
    return f"1,000 calls take {seed} with the seed, and {best} with the best."


def class_lines(seed: Classes, best: Classes) -> list[tuple[str, ...]]:
    """Return each class's label and `CLASS_COLUMNS`, the best's weakest class first."""
    before = {each.label: each for each in seed.figures}

    def line(own: ClassFigures) -> tuple[str, ...]:
        old = before.get(own.label)
        pairs = (
            (getattr(old, name, 0), getattr(own, name)) for name in ("precision", "recall", "f1")
        )
        cells = (f"{a:.2f}" if a == b else f"{a:.2f} → {b:.2f}" for a, b in pairs)
        wrong = {k: n for k, n in best.confusion.get(own.label, {}).items() if k != own.label}
        top = max(wrong, key=wrong.__getitem__, default=None)
        mistake = "" if top is None else f"{top or 'no label'} ({wrong[top]})"
        return own.label, f"{own.rows:,}", *cells, mistake

    return [line(each) for each in sorted(best.figures, key=lambda each: each.f1)]


def headline(run: Result | Status) -> str:
    """Say in a sentence what state a run is in, and why it stopped if it finished."""
    reason = f": {_STOPS[run.stop_reason]}" if run.stop_reason and run.status == "finished" else ""
    verb = _VERBS.get(run.status, run.status)
    return f"Run {run.run} {verb}{reason}. {run.stop_detail if reason else ''}".strip()


def pace_text(report: Report) -> str:
    """Say how long the run took to reach its target and to find its best candidate."""
    to_target, rate = report.seconds_to_target, report.gain_per_second
    target = "" if to_target is None else f"The target took {to_target:,.1f} s. "
    gain = f", a gain of {float(f'{rate:.2g}'):,g} a second on val" if rate else ""
    return f"{target}The best was found after {report.seconds_to_best:,.1f} s{gain}."


def health_cells(check: Health) -> tuple[str, str, str]:
    """Return a health check's outcome, figure and threshold, as cells of a table."""
    is_share = 0 < check.bar < 1
    form = "{:.0%}" if is_share else "{:.3g}"
    outcome = {True: "ok", False: "low", None: "n/a"}[check.ok]
    figure = "-" if check.figure is None else form.format(check.figure)
    return outcome, figure, f"{'at least' if is_share else 'above'} {form.format(check.bar)}"


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.4f}"


def spend_text(spend: Spend) -> str:
    """Say what a run has used."""
    parts = [
        count(spend.evals, "evaluation"),
        *([count(spend.episode_calls, "call") + " in them"] if spend.episode_calls else []),
        count(spend.reflections, "reflection"),
        *([count(spend.judgements, "judgement")] if spend.judgements else []),
        count(spend.cache_hits, "cache hit"),
        count(spend.tokens, "token"),
        "no known price" if spend.cost is None else f"${spend.cost:,.4f}",
        f"{spend.seconds:,.0f} s",
    ]
    sentences = [", ".join(parts)]
    if spend.prompt_cache_saving > 0:
        sentences.append(f"The provider's prompt cache saved ${spend.prompt_cache_saving:,.4f}")
    if spend.unanswered:
        most = f", for up to ${spend.unanswered_cost:,.4f}" if spend.unanswered_cost else ""
        calls = count(spend.unanswered, "call")
        sentences.append(f"Tokens and cost leave out {calls} without a reply{most}")
    return ". ".join(sentences) + "."


def row_noun(gain: Gain) -> str:
    """Return what a gain's `n` counts."""
    return rows_noun(gain.on, gain.n, are_repeats=gain.unit == "repeats")


def rows_noun(split: str, rows: int, *, are_repeats: bool) -> str:
    """Return the word for these rows. A single problem is one row, however often it is scored."""
    return "repeat" if are_repeats and rows > 1 else f"{split} row"


def date_text(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"


def confusion_labels(classes: Classes) -> tuple[list[str], list[str]]:
    """Return the rows and columns of a confusion matrix. Of many classes, it has the weakest."""
    weakest = sorted(classes.figures, key=lambda each: each.f1)
    expected = sorted([each.label for each in weakest if each.rows][:_MOST_CONFUSED])
    predicted = {label for row in expected for label in classes.confusion[row]}
    return expected, [*expected, *sorted(predicted - set(expected), key=lambda x: (not x, x))]


def axis_of(scores: Sequence[Score]) -> tuple[float, float]:
    """Return the ends of a scale for these scores: 0 and 1 where that shows them."""
    ends = [end for s in scores for end in ((s.low, s.high) if s.n > 1 else (s.score,))]
    low, high = min(ends), max(ends)
    if low >= 0 and _SMALL_SHARE <= high <= 1:
        return 0, 1
    return (low, high) if low < high else (min(0, low), max(0, high) or (0 if low else 1))
