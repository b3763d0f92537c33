"""The simulated worlds of the race, by name."""

from dataclasses import replace

from benchmarks.notes import NOTES, Notes
from evofleet.testing import SETTINGS, World


def world_of(name: str, seed: int, speed: float = 1, **changes) -> World:
    """Return the world `name`. `speed` divides its latencies, to try settings in less time."""
    setting = NOTES if name == "notes" else SETTINGS[name]
    task, reflection = setting.task_seconds / speed, setting.reflection_seconds / speed
    setting = replace(setting, task_seconds=task, reflection_seconds=reflection, **changes)
    return (Notes if name == "notes" else World)(setting, seed)
