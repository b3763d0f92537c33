"""Simulated models on loopback, to test an integration with no network or cost.

A `World` is a task with its data and its simulated models, and a `Provider` serves those over HTTP.
"""

from evofleet.testing.provider import Provider, Request, Response, Stats
from evofleet.testing.world import SEED_PROMPT, SETTINGS, Setting, World

__all__ = [
    "SEED_PROMPT",
    "SETTINGS",
    "Provider",
    "Request",
    "Response",
    "Setting",
    "Stats",
    "World",
]
