"""Simulated models on loopback, to test an integration with no network, key or cost."""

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
