"""Race evofleet, GEPA and TurboGEPA over HTTP, in real time: python -m benchmarks.contest [FOLDER]

The rule worlds have their own short latencies here, and no prices. It takes about two hours, and
needs uv for TurboGEPA. Each race is kept in the folder, and only what it lacks is run.
"""

import json
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from benchmarks.priced.summary import header, row
from benchmarks.race import entrant, race
from benchmarks.screenshot import save
from benchmarks.worlds import world_of

SEEDS = (1, 2, 3, 4, 5, 6, 7, 8, 9)  # all settings were chosen on seeds from 101
_COLOURS = ("#2f5fd0", "#5fb0e8", "#9b6bd6", "#d0508f", "#c9761a", "#e3b04b", "#8a8f99", "#12734a")
_PLOTTED = {"routing": 600, "noisy": 300, "wide": 1200, "notes": 300}  # seconds


class Entrant(NamedTuple):
    """A script in entrants/, with its options and the races that it runs."""

    script: str
    options: str
    worlds: tuple[str, ...]
    at_once: int  # races that two cores carry without slowing one
    seeds: tuple[int, ...] = SEEDS
    seconds: float = 2400  # its limit
    changes: Mapping[str, object] = {}  # to the worlds' settings


_ALL, _ROUTING = ("routing", "noisy", "wide", "notes"), ("routing",)
_BEST = "--select current_best --minibatch"
ENTRANTS = {
    "evofleet": Entrant("evofleet", "", _ALL, 3),
    "evofleet, thrifty": Entrant("evofleet", "--preset thrifty", _ROUTING, 5),
    # Its reflection model takes nothing from the other prompts that it is shown. GEPA shows none.
    "evofleet, no merging": Entrant(
        "evofleet", "", ("routing", "notes"), 3, changes={"parents": 1}
    ),
    "evofleet, 40 s": Entrant("evofleet", "", _ALL, 3, seconds=40),
    "GEPA, tuned": Entrant("gepa", f"{_BEST} 12", _ALL, 36),
    "GEPA, tuned, 1x3": Entrant("gepa", f"{_BEST} 16 --pxn 1 3 --keep-best", _ALL, 36),
    "GEPA, defaults": Entrant("gepa", "", _ROUTING, 9),
    # Given a target, it stops once a running mean of as few as two rows passes it.
    "TurboGEPA": Entrant("turbo_gepa", "--speed-bias 0 --no-target", _ROUTING, 2, SEEDS[:5], 180),
}


def figures(folder: Path, name: str) -> dict[str, list[dict]]:
    """Return an entrant's figures by world, and first run the races that `folder` lacks."""
    who = ENTRANTS[name]
    folder.mkdir(parents=True, exist_ok=True)

    def one(world: str, seed: int) -> dict:
        file = folder / f"{world}-{name.replace(', ', '-')}-{seed}.json"
        if not file.exists():
            command, arena = entrant(who.script, who.options), world_of(world, seed, **who.changes)
            file.write_text(json.dumps(race(command, arena, seed, who.seconds)))
        return json.loads(file.read_text())

    with ThreadPoolExecutor(who.at_once) as pool:
        races = {w: [pool.submit(one, w, seed) for seed in who.seeds] for w in who.worlds}
    return {world: [each.result() for each in futures] for world, futures in races.items()}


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
    save(figure, file, height=620)


def main() -> None:
    folder = Path(sys.argv[1] if sys.argv[1:] else "build/race")
    races = {name: figures(folder, name) for name in ENTRANTS}
    for titles, *rows in (race_table(races), time_table(races)):
        print(header(*titles), *(row(*cells) for cells in rows), sep="\n", end="\n\n")
    plot(races, folder / "race.png")


if __name__ == "__main__":
    main()
