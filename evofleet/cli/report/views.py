"""Draws a report and a verification in a terminal."""

from evofleet.cli.runs.views import show_scores, show_verdict
from evofleet.cli.terminal import new_table, out, plain, say
from evofleet.pipelines import figures
from evofleet.pipelines.reporting import formatting
from evofleet.pipelines.reporting.schemas.report import (
    Changes,
    Edit,
    Report,
    RowChange,
    Verification,
)
from evofleet.pipelines.text import clip, count

_SIGNS = {"kept": ("  ", "dim"), "added": ("+ ", "green"), "removed": ("- ", "red")}
_LISTED, _CELL = 5, 100


def show_report(report: Report) -> None:
    result = report.result
    say(out, formatting.headline(result), "bold")
    show_verdict(result)
    _show_rows({"A must-pass row fails": report.must_pass_failures})
    show_scores(result)
    _show_diff(report.diff)
    if report.steps:
        say(out, "\nThe edits that led to it", "bold")
    for number, step in enumerate(report.steps, 1):
        say(out, f"{number}. {step.change} ({step.strategy}, {step.id})")
    _show_changes(report.changes, formatting.row_noun(result.gain))
    spend = new_table("role", "calls", "tokens", "cost")
    for role in report.spend:
        spend.add_row(
            role.role, f"{role.calls:,}", f"{role.tokens:,}", formatting.dollars(role.cost)
        )
    out.print("", spend, "", sep="\n")
    say(out, formatting.pace_text(report))
    yields = new_table("strategy", "proposals", "passed minibatch", "archived", "gain on val")
    for each in report.yields:
        counts = (each.proposals, each.screened, each.archived)
        yields.add_row(
            plain(each.strategy), *(f"{n:,}" for n in counts), figures.mean(each.gain, "+")
        )
    health = new_table("health", "", "figure", "wanted", "", words=5)
    for check in report.health:
        health.add_row(check.name, *formatting.health_cells(check), plain(check.detail, "dim"))
    out.print("", yields, sep="\n")
    for reason, times in report.refusals.items():
        say(out, f"Refused {count(times, 'time')}: {clip(reason, 3 * _CELL)}")
    out.print("", health, sep="\n")


def show_verification(verified: Verification) -> None:
    if len(verified.models) > 1:
        _show_models(verified)
    model = f" with {verified.model}" if verified.model else ""
    repeats = f", {verified.repeats} times each" if verified.repeats > 1 else ""
    say(out, f"On {verified.data}{model}{repeats}, outside the cache:\n", "bold")
    scores = new_table("", "id", verified.metric, words=2)
    for name, side in (("baseline", verified.baseline), ("candidate", verified.candidate)):
        if side:
            scores.add_row(name, side.id, formatting.score_text(side.score))
    out.print(scores, "", sep="\n")
    if gain := verified.gain:
        say(
            out,
            formatting.gain_text(gain, "these rows"),
            "bold green" if gain.shown else "bold yellow",
        )
        if advice := formatting.rows_needed_text(gain):
            say(out, advice)
    _show_changes(verified.changes, "row", compared=verified.baseline is not None)
    say(out, f"\nCoverage {verified.coverage:.0%}. {formatting.spend_text(verified.spend)}")
    for failure in verified.failures:
        say(out, f"Failed: {failure}", "bold red")


def _show_models(verified: Verification) -> None:
    table = new_table("model", verified.metric, "1,000 calls", "latency", "")
    for check in verified.models:
        table.add_row(
            plain(check.model),
            formatting.score_text(check.score),
            formatting.dollars(check.cost_per_1000),
            "-" if check.latency is None else f"{check.latency:.2f} s",
            "" if check.passed else plain("failed", "red"),
        )
    out.print(table, "", sep="\n")
    if verified.passed:  # or else the failures are listed last
        for check in verified.models:
            for failure in check.failures:
                say(out, f"{check.model}: {failure}")
    if verified.cheapest:
        say(out, f"The cheapest model that passes is {verified.cheapest}.\n", "bold green")


def _show_diff(edits: list[Edit]) -> None:
    say(out, "\nFrom the seed to the best", "bold")
    for edit in edits:
        sign, style = _SIGNS[edit.kind]
        for line in edit.text.strip("\n").splitlines():
            say(out, sign + line.rstrip(), style)


def _show_changes(changes: Changes, noun: str, *, compared: bool = True) -> None:
    moved = f"{changes.fixed.count:,} fixed, {changes.broken.count:,} broken, " * compared
    failing = f"{changes.failing.count:,} {'still failing' if compared else 'fell short'}"
    say(out, f"\nOf {count(changes.rows, noun)}: {moved}{failing}.", "bold")
    _show_rows({"Broken": changes.broken.first, "Fell short": changes.failing.first})


def _show_rows(groups: dict[str, list[RowChange]]) -> None:
    for title, rows in groups.items():
        for row in rows[:_LISTED]:
            said = {"input": row.input, "expected": row.expected, "got": row.after.output}
            said["feedback"] = "" if row.after.output and row.expected else row.after.feedback
            parts = [f"{name} {clip(text, _CELL)!r}" for name, text in said.items() if text]
            if parts:  # a single problem has no input, and its evaluator may give only a score
                place = f" at {row.where}" if row.where else ""
                say(out, f"{title}{place}: {', '.join(parts)}")
