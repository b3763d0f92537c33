"""Make the tables and the plot of docs/performance.md: python -m benchmarks.bench [FOLDER]

Each race and measurement is kept in the folder, and only what it lacks is run.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from math import inf
from pathlib import Path
from statistics import median

import plotly.graph_objects as go
from playwright.sync_api import sync_playwright
from plotly.subplots import make_subplots

from benchmarks import overhead
from benchmarks.contest import ENTRANTS, figures

Goal = tuple[str, float, str, float]  # a measure, its figure, and the bound that it must keep

_TUNED = [name for name in ENTRANTS if name.startswith("GEPA, tuned")]
_COLOURS = ("#2f5fd0", "#5fb0e8", "#9b6bd6", "#d0508f", "#c9761a", "#e3b04b", "#8a8f99", "#12734a")
_PLOTTED = {"routing": 600, "noisy": 300, "wide": 1200, "notes": 300}  # seconds


def middle(runs: list[dict], field: str) -> float:
    """Return the median of one field over `runs`."""
    return median(run[field] for run in runs)


def truth_at(runs: list[dict], seconds: float) -> float:
    """Return the median true quality of what each run would have returned at that time."""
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


def time_table(races: dict) -> Iterator[tuple]:
    ours = races["evofleet"]
    yield "", *(f"`{world}`" for world in ours)
    yield "Reflections", *(f"{middle(runs, 'reflection'):,.0f}" for runs in ours.values())
    parts = [[run["breakdown"] for run in runs] for runs in ours.values()]
    for field in parts[0][0]:
        yield field, *(f"{middle(runs, field):,.0f}" for runs in parts)


def to_target(runs: list[dict]) -> float:
    """Return the median seconds to the target. A run that missed it counts as infinite."""
    return median(run["seconds"] if run["reached"] else inf for run in runs)


def goals(races: dict, costs: dict) -> Iterator[Goal]:
    yield from _times(races)
    yield from _calls(races)
    yield from _truths(races)
    slots = min(middle(runs, "slots_used") for runs in races["evofleet"].values())
    yield "Share of slots in use, in the worst world", slots, "at least", 0.85
    yield from _overheads(**costs)


def _least_tuned(races: dict, world: str, field: str) -> float:
    """Return the lower median of the tuned GEPA entrants.

    One that ran out of time counts as if it had reached the target then.
    """
    return min(middle(races[name][world], field) for name in _TUNED)


def _times(races: dict) -> Iterator[Goal]:
    for world, runs in races["evofleet"].items():
        sooner = _least_tuned(races, world, "seconds") / to_target(runs)
        least = 5 if world == "routing" else 4
        yield f"Times sooner than tuned GEPA, `{world}`", sooner, "at least", least
    ours, turbo = races["evofleet"]["routing"], races["TurboGEPA"]["routing"]
    sooner = middle(races["GEPA, defaults"]["routing"], "seconds") / to_target(ours)
    yield "Times sooner than GEPA's defaults", sooner, "at least", 17
    level = median(
        next((at for at, truth in own["curve"] if truth >= theirs["truth"]), inf)
        for own, theirs in zip(ours, turbo, strict=False)
    )
    sooner = ENTRANTS["TurboGEPA"].seconds / level
    yield "Times sooner than TurboGEPA, at the true quality that it returns", sooner, "at least", 1


def _calls(races: dict) -> Iterator[Goal]:
    for world, runs in races["evofleet"].items():
        calls = middle(runs, "task") / _least_tuned(races, world, "task")
        yield f"Task calls over tuned GEPA's, `{world}`", calls, "at most", 1
    thrifty = races["evofleet, thrifty"]["routing"]
    calls = middle(thrifty, "task") / _least_tuned(races, "routing", "task")
    yield "The same when thrifty, `routing`", calls, "at most", 0.5
    sooner = _least_tuned(races, "routing", "seconds") / to_target(thrifty)
    yield "Times sooner when thrifty", sooner, "at least", 2


def _truths(races: dict) -> Iterator[Goal]:
    ours = races["evofleet"]
    gaps = (median(abs(r["claimed"] - r["truth"]) for r in runs) for runs in ours.values())
    yield "Reported against true, in the worst world", max(gaps), "at most", 0.04
    pairs = [(runs, races[name][world]) for world, runs in ours.items() for name in _TUNED]
    leads = (
        truth_at(own, at) - truth_at(theirs, at)
        for own, theirs in pairs
        for at in range(int(middle(own, "seconds")) + 1)
    )
    yield "Least lead in true quality over tuned GEPA, while running", min(leads), "at least", 0
    lead = min(
        middle(runs, "truth") - truth_at(races[name][world], middle(runs, "seconds"))
        for world, runs in races["evofleet, 40 s"].items()
        for name in _TUNED
    )
    yield "The same at the end of a time limit of 40 s", lead, "at least", 0
    lead = min(middle(own, "truth") - middle(theirs, "truth") for own, theirs in pairs)
    yield "The same once both have stopped", lead, "at least", 0


def _overheads(throughput: dict, rows: dict, candidates: dict) -> Iterator[Goal]:
    own = throughput["evofleet"]
    yield "Seconds from launch to the first request", own["startup"], "at most", 2
    yield "Evaluations a second", own["rate"], "at least", 500
    for name in ("GEPA", "GEPA without litellm"):
        yield f"The same over that of {name}", own["rate"] / throughput[name]["rate"], "at least", 5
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


def _points(runs: list[dict], span: int) -> dict:
    """Return an entrant's median curve, or its runs' end points if it reports no leaders."""
    if all(len(run["curve"]) == 1 for run in runs):
        ends = {"x": [run["seconds"] for run in runs], "y": [run["truth"] for run in runs]}
        return ends | {"mode": "markers"}
    x = list(range(min(span, int(max(run["seconds"] for run in runs)) + 2)))
    return {"x": x, "y": [truth_at(runs, at) for at in x], "mode": "lines"}


def plot(races: dict, file: Path) -> None:
    figure = make_subplots(2, 2, subplot_titles=list(_PLOTTED), vertical_spacing=0.16)
    for place, (world, span) in enumerate(_PLOTTED.items()):
        for (name, own), colour in zip(races.items(), _COLOURS, strict=True):
            if runs := own.get(world):
                look = {"name": name, "line": {"color": colour, "shape": "hv"}}
                trace = go.Scatter(**_points(runs, span), **look, showlegend=not place)
                figure.add_trace(trace, place // 2 + 1, place % 2 + 1)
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
    for header, *rows in (goal_table(races, costs), race_table(races), time_table(races)):
        for cells in (header, ["---"] * len(header), *rows):
            print(f"| {' | '.join(cells)} |")
        print()
    plot(races, folder / "race.png")


if __name__ == "__main__":
    main()
