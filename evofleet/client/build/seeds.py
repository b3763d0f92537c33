"""Builds the candidates that a run starts from."""

from evofleet.client.data.dataset import Dataset
from evofleet.client.options.settings import Seed, Settings
from evofleet.pipelines.config.spec import Sizes
from evofleet.pipelines.data.candidates import PROMPT, TEMPERATURE, Candidate, CandidateRecord
from evofleet.pipelines.data.descriptions import is_description
from evofleet.pipelines.data.templates import Template
from evofleet.pipelines.editing import regions
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.state.rungs import minibatch_rows
from evofleet.pipelines.text import well_formed

_LONGEST_PROMPT = 10**6


def seed_candidates(settings: Settings, inherited: list[Candidate]) -> list[Candidate]:
    """Return the distinct seeds. Without a prompt the seed is empty, since a gain needs a baseline.

    The first prompts are the texts of the `inherited` candidates, which keep their few-shot
    examples, parameters and templates.
    """
    given = settings.prompt or (Seed(),)
    seeds = [_candidate(seed, settings) for seed in given]
    seeds[: len(inherited)] = [
        each.with_template(each.template or Template()) for each in inherited
    ]
    if settings.evaluators:  # which get the text as it is
        seeds = [seed.with_template(None) for seed in seeds]
    shapes = {(seed.components is None, *sorted(seed.components or ())) for seed in given}
    if len(shapes) > 1 and not settings.optimize_tools:  # which gives each the same
        raise BadOption("prompt", "each seed must have the same components")
    if settings.staged or any(seed.temperature is not None for seed in seeds):
        if settings.task_model is None:
            raise BadOption("temperature", "there is no task model for it to apply to")
        if settings.evaluators or settings.optimize_tools:
            problem = "is not explored beside an evaluator or optimize_tools. Set it in task_params"
            raise BadOption("staged" if settings.staged else "temperature", problem)
        if TEMPERATURE in settings.task_params:
            raise BadOption("task_params", "fixes the temperature, which this run is to explore")
    return list({seed.id: seed for seed in seeds}.values())


def _candidate(seed: Seed, settings: Settings) -> Candidate:
    texts = seed.components or {PROMPT: seed.text}
    if settings.prompt and not seed.components and not seed.text.strip():
        raise BadOption("prompt", "is empty")
    if sum(map(len, texts.values())) > _LONGEST_PROMPT:
        raise BadOption("prompt", f"is longer than {_LONGEST_PROMPT:,} characters")
    if any(map(regions.has_unpaired_markers, texts.values())):
        problem = f"needs a line {regions.END} after each line {regions.START}, and no other"
        raise BadOption("prompt", problem)
    if len(texts) > 1 and not settings.evaluators:
        texts = dict(sorted(texts.items(), key=lambda each: is_description(each[0])))
        if not all(map(is_description, [*texts][1:])):
            raise BadOption(
                "prompt", "has several components, so an evaluator must put them to use"
            )
        if not settings.optimize_tools:
            raise BadOption("optimize_tools", "is required, as the prompt comes with descriptions")
    candidate = Candidate(components={well_formed(k): well_formed(v) for k, v in texts.items()})
    own = seed.temperature
    candidate = candidate.with_template(seed.template)
    return candidate.with_temperature(settings.temperature if own is None else own)


def component_names(settings: Settings, seed: Candidate) -> tuple[str, ...]:
    """Return the names of a candidate's components, or none if it is a plain text."""
    if settings.optimize_tools:
        return tuple(seed.components)
    named = settings.prompt and settings.evaluators and settings.prompt[0].components
    if settings.adapter is not None and not named:
        raise BadOption("prompt", "must be a dict of the components that the adapter takes")
    if settings.mutate != "one" and len(named or ()) < 2:
        raise BadOption("mutate", "has no effect without several components")
    return tuple(map(well_formed, named or ()))


def check_can_induce(settings: Settings, data: Dataset) -> None:
    """Raise `BadOption` unless a first prompt can be written from the objective or from train."""
    if settings.optimize_tools:
        raise BadOption("prompt", "is required beside optimize_tools")
    if settings.evaluators:
        if not settings.objective:
            raise BadOption("prompt", "is required, unless an objective says what to write")
        return
    has_answers = any(row.answer for row in data.splits["train"])
    if not (settings.reflection_model and settings.task_model and has_answers):
        raise BadOption(
            "prompt",
            "is required, unless a reflection model can write one for a task model from the "
            "train rows' answers",
        )


def seed_entries(
    seeds: list[Candidate], islands: int, sizes: Sizes, hard: tuple[str, ...]
) -> list[CandidateRecord]:
    """Assign the seeds to the islands in turn, and repeat until each island has one."""
    return [
        CandidateRecord(
            id=seed.id,
            candidate=seed,
            island=place % islands,
            shared_with=tuple(range(place + len(seeds), islands, len(seeds))),
            screen=minibatch_rows(0, sizes, hard=hard),
        )
        for place, seed in enumerate(seeds)
    ]
