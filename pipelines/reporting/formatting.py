"""Figures in words, as both the terminal and the pages give them."""

from evofleet.pipelines.reporting.schemas.report import Health, Report
from evofleet.pipelines.reporting.schemas.result import Gain, Result, Score, Status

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
    if score is None:
        return "-"
    rows = f"{score.n} of {score.n + score.missing}" if score.missing else score.n
    return f"{score.score:.3f} ({score.low:.2f} to {score.high:.2f}, n={rows})"


def gain_text(gain: Gain, rows: str | None = None) -> str:
    picked = f", corrected for picking among {gain.comparisons}" if gain.comparisons > 1 else ""
    interval = f"95% interval {gain.low:+.2f} to {gain.high:+.2f}, n={gain.n}{picked}"
    interval = "exact" if gain.low == gain.high and gain.n == 1 else interval
    verdict = "Gain" if gain.shown else "No gain was shown"
    return f"{verdict}: {gain.mean:+.3f} on {rows or gain.on} ({interval})."


def headline(run: Result | Status) -> str:
    reason = f": {_STOPS[run.stop_reason]}" if run.stop_reason and run.status == "finished" else ""
    verb = _VERBS.get(run.status, run.status)
    return f"Run {run.run} {verb}{reason}. {run.stop_detail if reason else ''}".strip()


def verdict(result: Result) -> str:
    if result.best.id != result.seed.id:
        return gain_text(result.gain)
    if result.status == "finished":
        return "No gain: no child beat the seed."
    return "No gain yet: no child has beaten the seed on all of val."


def pace_text(report: Report) -> str:
    to_target, rate = report.seconds_to_target, report.gain_per_second
    target = "" if to_target is None else f"The target took {to_target:,.1f} s. "
    gain = f", a gain of {float(f'{rate:.2g}'):,g} a second on val" if rate else ""
    return f"{target}The best was found after {report.seconds_to_best:,.1f} s{gain}."


def health_cells(check: Health) -> tuple[str, str, str]:
    """Its outcome, its figure and its bar."""
    is_share = 0 < check.bar < 1
    form = "{:.0%}" if is_share else "{:.3g}"
    outcome = {True: "ok", False: "low", None: "n/a"}[check.ok]
    figure = "-" if check.figure is None else form.format(check.figure)
    return outcome, figure, f"{'at least' if is_share else 'above'} {form.format(check.bar)}"


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.4f}"
