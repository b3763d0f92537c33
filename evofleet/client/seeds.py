"""The candidates that a run starts from."""

from evofleet.client.dataset import Dataset
from evofleet.client.settings import Settings
from evofleet.pipelines.candidates import TEMPERATURE, Candidate, Entry
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.rungs import screen_rows
from evofleet.pipelines.spec import Sizes
from evofleet.pipelines.text import well_formed

_LONGEST_PROMPT = 10**6


def seed_candidates(settings: Settings) -> list[Candidate]:
    """Without a prompt, the seed is no instruction at all: a gain needs a baseline."""
    if not all(seed.text.strip() for seed in settings.prompt):
        raise BadOption("prompt", "is empty")
    if any(len(seed.text) > _LONGEST_PROMPT for seed in settings.prompt):
        raise BadOption("prompt", f"is longer than {_LONGEST_PROMPT:,} characters")
    given = [(seed.text, seed.temperature) for seed in settings.prompt] or [("", None)]
    seeds = [
        Candidate.of(well_formed(text)).with_temperature(
            settings.temperature if own is None else own
        )
        for text, own in given
    ]
    if settings.staged or any(seed.temperature is not None for seed in seeds):
        if settings.task_model is None:
            raise BadOption("temperature", "there is no task model for it to apply to")
        if TEMPERATURE in settings.task_params:
            raise BadOption("task_params", "fixes the temperature, which this run is to explore")
    return list({seed.id: seed for seed in seeds}.values())


def check_can_induce(settings: Settings, data: Dataset) -> None:
    has_answers = any(row.answer for row in data.splits["train"])
    if not (settings.reflection_model and settings.task_model and has_answers):
        raise BadOption(
            "prompt",
            "is required, unless a reflection model can write one for a task model from the "
            "train rows' answers",
        )


def seed_entries(
    seeds: list[Candidate], islands: int, sizes: Sizes, hard: tuple[str, ...]
) -> list[Entry]:
    """They are dealt out over the islands, and again until each island has one."""
    return [
        Entry(
            id=seed.id,
            candidate=seed,
            island=place % islands,
            shared_with=tuple(range(place + len(seeds), islands, len(seeds))),
            screen=screen_rows(0, sizes, hard=hard),
        )
        for place, seed in enumerate(seeds)
    ]
