"""Plot the true gain of the best so far against dollars and against time, with 95% intervals."""

import argparse
import json
from itertools import cycle
from pathlib import Path
from statistics import fmean, quantiles

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from benchmarks.priced.summary import margin
from benchmarks.screenshot import save

_AXES = ("seconds", "dollars")  # in the order of a curve's points
_COLOURS = ("47,95,208", "201,118,26", "138,143,153", "18,115,74", "155,107,214")
_POINTS = 200


def gain_at(run: dict, axis: str, spent: float) -> float:
    """Return the true gain of what a run would have returned once it had spent this much."""
    if spent >= run[axis]:
        return run["gain"]
    return [0, *(point[2] for point in run["curve"] if point[_AXES.index(axis)] <= spent)][-1]


def draw(entrants: dict[str, list[dict]], file: Path) -> None:
    """Draw each entrant's mean curve, up to where nine in ten of its runs have ended."""
    figure = make_subplots(1, 2, shared_yaxes=True, horizontal_spacing=0.04)
    for column, axis in enumerate(("dollars", "seconds"), 1):
        for (name, runs), colour in zip(entrants.items(), cycle(_COLOURS)):
            end = quantiles((run[axis] for run in runs), n=10, method="inclusive")[-1]
            x = [end * step / _POINTS for step in range(_POINTS + 1)]
            gains = [[gain_at(run, axis, spent) for run in runs] for spent in x]
            low, high = ([fmean(g) + side * margin(g) for g in gains] for side in (-1, 1))
            band = {"fill": "toself", "fillcolor": f"rgba({colour},0.15)", "mode": "none"}
            line = {"name": name, "line_color": f"rgb({colour})", "showlegend": column == 1}
            area = go.Scatter(x=x + x[::-1], y=low + high[::-1], showlegend=False, **band)
            figure.add_traces([area, go.Scatter(x=x, y=list(map(fmean, gains)), **line)], 1, column)
        figure.update_xaxes(title=axis, col=column)
    figure.update_yaxes(title="true gain of the best so far", col=1)
    figure.update_layout(legend={"orientation": "h", "y": 1.1})
    save(figure, file, height=420)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("files", nargs="+", metavar="NAME:FILE", help="of benchmarks.priced")
    parser.add_argument("--seeds", nargs=2, type=int, default=[1, 100], metavar=("FROM", "TO"))
    args, entrants = parser.parse_args(), {}
    for name, file in (each.split(":", 1) for each in args.files):
        runs = {run["case"]: run for run in map(json.loads, Path(file).read_text().splitlines())}
        seeds = {case: int(case.rpartition("/")[2]) for case in runs}
        entrants[name] = [runs[c] for c in runs if args.seeds[0] <= seeds[c] <= args.seeds[1]]
    draw(entrants, args.image)


if __name__ == "__main__":
    main()
