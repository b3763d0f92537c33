"""This module lists which optimizers race in which worlds, and keeps each race's figures."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.race import entrant, race
from benchmarks.worlds import world_of

SEEDS = (1, 2, 3, 4, 5, 6, 7, 8, 9)  # all settings were chosen on seeds from 101


class Entrant(NamedTuple):
    """An Entrant is a script in entrants/, with its options and the races that it runs."""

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
