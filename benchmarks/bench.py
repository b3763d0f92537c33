"""The table and the plot of docs/performance.md: python -m benchmarks.bench [FOLDER]

Each race and measurement is kept in the folder, and only what it lacks is run.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import plotly.graph_objects as go
from playwright.sync_api import sync_playwright
from plotly.subplots import make_subplots

from benchmarks import overhead
from benchmarks.contest import ENTRANTS, figures

_TUNED = [name for name in ENTRANTS if name.startswith("GEPA, tuned")]
_COLOURS = ("#2f5fd0", "#5fb0e8", "#c9761a", "#e3b04b", "#8a8f99", "#12734a")
_PLOTTED = {"routing": 600, "noisy": 300, "wide": 1200, "notes": 300}  # seconds


def middle(runs: list[dict], field: str) -> float:
    return median(run[field] for run in runs)


def truth_at(runs: list[dict], seconds: float) -> float:
    """Of what each run would have returned then."""
    return median([truth for at, truth in run["curve"] if at <= seconds][-1] for run in runs)


def race_table(races: dict) -> Iterator[tuple]:
    yield (
        "World",
        "Entrant",
        "Reached",
        "Seconds",
        "Range",
        "Task calls",
        "Reported",
        "True",
        "Slots",
    )
    for world in _PLOTTED:
        for name, runs in ((n, own[world]) for n, own in races.items() if world in own):
            times = [run["seconds"] for run in runs]
            yield (
                *(f"`{world}`", name, f"{sum(run['reached'] for run in runs)} of {len(runs)}"),
                *(f"{median(times):,.0f}", f"{min(times):,.0f} to {max(times):,.0f}"),
                f"{middle(runs, 'task'):,.0f}",
                *(f"{middle(runs, field):.2f}" for field in ("claimed", "truth")),
                f"{middle(runs, 'slots_used'):.0%}",
            )


def goals(races: dict, costs: dict) -> Iterator[tuple[str, float, str, float]]:
    """Each with its figure, and the bound that it must keep."""
    ours, thrifty = races["evofleet"], races["evofleet, thrifty"]["routing"]
    tuned = {
        world: min((races[name][world] for name in _TUNED), key=lambda r: middle(r, "seconds"))
        for world in ours
    }

    def ratio(field: str, over: list[dict], under: list[dict]) -> float:
        return middle(over, field) / middle(under, field)

    for world, runs in ours.items():
        sooner = ratio("seconds", tuned[world], runs)
        yield (
            f"Times sooner than tuned GEPA, `{world}`",
            sooner,
            "at least",
            4 + (world == "routing"),
        )
    routing, gepa = ours["routing"], tuned["routing"]
    for name, least in (("GEPA, defaults", 17), ("TurboGEPA", 1)):
        sooner = ratio("seconds", races[name]["routing"], routing)
        yield f"Times sooner than {name}", sooner, "at least", least
    for world, runs in ours.items():
        calls = ratio("task", runs, tuned[world])
        yield f"Task calls over tuned GEPA's, `{world}`", calls, "at most", 1
    yield "The same when thrifty, `routing`", ratio("task", thrifty, gepa), "at most", 0.5
    yield "Times sooner when thrifty", ratio("seconds", gepa, thrifty), "at least", 2
    gaps = (median(abs(r["claimed"] - r["truth"]) for r in runs) for runs in ours.values())
    yield "Reported against true, in the worst world", max(gaps), "at most", 0.04
    leads = (
        truth_at(runs, at) - truth_at(tuned[world], at)
        for world, runs in ours.items()
        for at in range(int(middle(runs, "seconds")) + 1)
    )
    yield "Least lead in true quality over tuned GEPA, while running", min(leads), "at least", 0
    slots = min(middle(runs, "slots_used") for runs in ours.values())
    yield "Share of slots in use, in the worst world", slots, "at least", 0.85
    yield from _overheads(**costs)


def _overheads(throughput: dict, rows: dict, candidates: dict) -> Iterator[tuple]:
    own = throughput["evofleet"]
    yield "Seconds from launch to the first request", own["startup"], "at most", 2
    yield "Evaluations a second", own["rate"], "at least", 500
    yield "The same over GEPA's", own["rate"] / throughput["GEPA"]["rate"], "at least", 5
    for noun, (small, large) in (("rows", rows.values()), ("candidates", candidates.values())):
        for field, cost in (("cpu", "CPU time"), ("megabytes", "Memory")):
            yield f"{cost} for 10 times the {noun}", large[field] / small[field], "at most", 12
    slow = candidates["10000"]["p99_ms"]
    yield "Milliseconds a decision at 10,000 candidates, 99th percentile", slow, "at most", 10


def goal_table(races: dict, costs: dict) -> Iterator[tuple]:
    yield "Measure", "Figure", "Goal", ""
    for measure, figure, side, bound in goals(races, costs):
        met = figure >= bound if side == "at least" else figure <= bound
        yield measure, f"{figure:.3g}", f"{side} {bound}", "met" if met else "**missed**"


def plot(races: dict, file: Path) -> None:
    figure = make_subplots(2, 2, subplot_titles=list(_PLOTTED), vertical_spacing=0.16)
    for place, (world, span) in enumerate(_PLOTTED.items()):
        for (name, own), colour in zip(races.items(), _COLOURS, strict=True):
            if runs := own.get(world):
                x = range(min(span, int(max(run["seconds"] for run in runs)) + 2))
                look = {"line": {"color": colour, "shape": "hv"}, "showlegend": not place}
                line = go.Scatter(x=list(x), y=[truth_at(runs, at) for at in x], name=name, **look)
                figure.add_trace(line, place // 2 + 1, place % 2 + 1)
    figure.update_xaxes(title="seconds").update_yaxes(title="true quality", range=[0.1, 0.9])
    margin = {"l": 10, "r": 10, "t": 40, "b": 10}
    figure.update_layout(template="plotly_white", width=1000, height=620, margin=margin)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(figure.to_html(config={"displayModeBar": False}))
        page.locator(".plotly-graph-div").screenshot(path=file)


def main() -> None:
    folder = Path(sys.argv[1] if sys.argv[1:] else "build/bench")
    races, costs = {name: figures(folder, name) for name in ENTRANTS}, {}
    for part in (overhead.throughput, overhead.rows, overhead.candidates):
        if not (file := folder / f"{part.__name__}.json").exists():
            file.write_text(json.dumps(part()))
        costs[part.__name__] = json.loads(file.read_text())
    for header, *rows in (goal_table(races, costs), race_table(races)):
        for cells in (header, ["---"] * len(header), *rows):
            print(f"| {' | '.join(cells)} |")
        print()
    plot(races, folder / "race.png")


if __name__ == "__main__":
    main()
