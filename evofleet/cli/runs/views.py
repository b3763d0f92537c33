"""Draws a run's status and result in a terminal."""

import json
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from evofleet.cli.terminal import new_table, out, plain, say
from evofleet.client.runs.reader import Listed
from evofleet.pipelines.data.descriptions import is_description
from evofleet.pipelines.figures import exact
from evofleet.pipelines.reporting.formatting import (
    CLASS_COLUMNS,
    class_lines,
    date_text,
    headline,
    score_figure,
    score_text,
    spend_text,
)
from evofleet.pipelines.reporting.schemas.result import (
    Classes,
    Prompt,
    Result,
    Status,
    StrategyRecord,
)
from evofleet.pipelines.reporting.standing import is_searching
from evofleet.pipelines.reporting.verdict import short_verdict, verdict_of
from evofleet.pipelines.text import count

_MOST_CLASSES = 12
_STYLES = {"good": "bold green", "warn": "bold yellow", "bad": "bold red"}


def status_view(status: Status) -> RenderableType:
    limits, spend = status.limits, status.spend
    best = score_text(status.best)
    if status.status == "running" and not status.best:
        best = "evaluating the seed" if spend.seconds else "waiting for a worker"
    figures = Table.grid(padding=(0, 2))
    target = "" if limits.target is None else f"target {limits.target:g}"
    figures.add_row("best on val", Text(best, "bold"), target)
    figures.add_row("seed on val", score_text(status.seed))
    for name, used, limit, form in (
        ("evaluations", spend.evals, limits.max_evals, "{:,}"),
        (
            "cost",
            spend.cost if spend.tokens or limits.max_cost else None,
            limits.max_cost,
            "${:,.4f}",
        ),
        ("seconds", spend.seconds, limits.max_seconds, "{:,.0f}"),
        ("round", status.rounds, limits.max_rounds, "{:,}"),
        ("open calls", status.open_calls, limits.concurrency, "{:,}"),
    ):
        if used is not None and limit:
            bar = ProgressBar(total=limit, completed=used, width=20)
            figures.add_row(name, f"{form.format(used)} of {form.format(limit)}", bar)
        elif used is not None:
            figures.add_row(name, form.format(used))
    if status.migrations:
        figures.add_row("migrations", f"{status.migrations:,}")
    has_stopped = not is_searching(status.status, status.stop_reason)
    undecided = ("unfinished",) if has_stopped else ("queued", "evaluating")
    ladder = new_table("rung", *undecided, "pruned", "passed")
    for rung in status.rungs:
        waiting = (rung.queued + rung.measuring,) if has_stopped else (rung.queued, rung.measuring)
        counts = (*waiting, rung.pruned, rung.passed)
        ladder.add_row(count(rung.rows, f"{rung.split} row"), *map(str, counts))
    return Group(figures, "", ladder, *_strategies(status.strategies))


def _strategies(records: Sequence[StrategyRecord]) -> list[RenderableType]:
    table = new_table("strategy", "proposals", "children", "passed minibatch", "archived")
    for record in records:
        counts = (record.proposals, record.children, record.screened, record.archived)
        table.add_row(plain(record.name), *(f"{n:,}" for n in counts))
    return ["", table] if records else []


def runs_view(listed: Sequence[Listed]) -> RenderableType:
    scored, used_up = ("gain", "seed on val", "best on val"), ("evaluations", "cost", "seconds")
    table = new_table("run", "created", "status", *scored, *used_up)
    for status, result, created in listed:
        scores = (short_verdict(result)[1], *map(score_figure, (status.seed, status.best)))
        spend = status.spend
        cost = "-" if spend.cost is None else f"${spend.cost:,.4f}"
        used = (f"{spend.evals:,}", cost, f"{spend.seconds:,.0f}")
        table.add_row(plain(status.run), date_text(created), status.status, *scores, *used)
    return table


def show_result(result: Result) -> None:
    best, seed = result.best, result.seed
    title = "Best prompt" if result.status == "finished" else "Best prompt so far"
    out.print(Group(*_strategies(result.strategies)))
    say(out, f"\n{title}{'' if best.id == seed.id else f', made by {best.strategy}'}", "bold")
    _show_prompt(best)
    _show_parameters(result)
    if (short := result.compressed) and short.id != best.id:
        sizes = f"{short.length:,} characters against {best.length:,}"
        say(out, f"\nA shorter one, with {sizes}, scores {score_text(short.val)} on val", "bold")
        _show_prompt(short)
    show_scores(result)
    show_verdict(result)
    say(out, headline(result))
    say(out, spend_text(result.spend))


def _show_parameters(result: Result) -> None:
    """Show what the best has changed of the request, beside the prompt."""
    best, seed = result.best, result.seed
    if best.params == seed.params:
        return
    changed = [name for name, text in best.components.items() if text != seed.components[name]]
    if not (descriptions := list(filter(is_description, changed))):
        say(out, f"\nIts scores hold with these parameters: {json.dumps(best.params)}", "bold")
        return
    say(out, "\nIts scores hold with these new descriptions:", "bold")
    for name in descriptions:
        say(out, f"{name}: {best.components[name]}")
    say(out, f"`evofleet export {result.run} --what prompt` has them in place, ready to use.")


def show_scores(result: Result) -> None:
    best, seed = result.best, result.seed
    splits = ("val", "test") if best.test else ("val",)
    # Several objectives are shown beside the score that was made of them.
    several = best.objectives.keys() - {"tokens", "cost"} != {"score"} or "ranked" in result.metric
    objectives = [name for name in best.objectives if several]
    scores = new_table("" if several else result.metric, *splits, *objectives)
    if several:
        say(out, f"\nThe score is {result.metric}. Each objective is its mean on val.")
    for name, prompt in (("seed", seed), ("best", best)):
        means = (exact(prompt.objectives[n]) if n in prompt.objectives else "-" for n in objectives)
        scores.add_row(name, *(score_text(getattr(prompt, split)) for split in splits), *means)
    out.print("", scores, "", sep="\n")
    if seed.classes and best.classes:
        _show_classes(seed.classes, best.classes, result.gain.on)


def show_verdict(result: Result) -> None:
    verdict = verdict_of(result)
    for line in (verdict.sentence, verdict.gain):
        say(out, line, _STYLES[verdict.tone])
    for line in verdict.details:
        say(out, line)


def _show_classes(seed: Classes, best: Classes, split: str) -> None:
    lines = class_lines(seed, best)
    say(out, f"By class on {split}, from the seed to the best:")
    table = new_table("class", *CLASS_COLUMNS)
    for label, *cells in lines[:_MOST_CLASSES]:
        table.add_row(plain(label), *map(plain, cells))
    out.print(table)
    hidden = len(lines) - _MOST_CLASSES
    say(out, f"The {hidden} other classes have a higher F1.\n" if hidden > 0 else "")


def _show_prompt(prompt: Prompt) -> None:
    text = plain(prompt.text or "(no instruction)").plain
    out.file.write(f"{text}\n")  # rich would turn its tabs into spaces
    if not prompt.examples:
        return
    examples = count(len(prompt.examples) // 2, "few-shot example")
    if prompt.template:
        say(out, f"\nIts scores depend on {examples}. `export --what prompt` has them.", "bold")
        return
    say(out, f"\nIts scores depend on {examples}. Send these messages:", "bold")
    lines = [f"  {json.dumps(m, ensure_ascii=False)}" for m in prompt.messages("YOUR INPUT")]
    say(out, "\n".join(["[", ",\n".join(lines), "]"]))
