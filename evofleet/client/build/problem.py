"""Reads the problem: what is scored, on which rows, and how."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evofleet.client.build.classes import asked_set_metric, classes_in, with_set_metric
from evofleet.client.build.code import Code, Loader
from evofleet.client.build.default_rubric import with_default_rubric
from evofleet.client.build.evaluators import dspy_model, program_seed, scripts_of
from evofleet.client.build.models import model_of, with_default_models
from evofleet.client.build.previous_run import PreviousRun, placed
from evofleet.client.build.scoring import choose_scoring, needs_answers
from evofleet.client.build.seed_templates import with_templates
from evofleet.client.build.seeds import component_names, seed_candidates
from evofleet.client.build.tools import (
    described_seeds,
    of_expected_calls,
    tool_functions,
    with_tools,
)
from evofleet.client.data.columns import Columns
from evofleet.client.data.dataset import Dataset
from evofleet.client.options.conflicts import check_conflicts
from evofleet.client.options.settings import Seed, Settings, fleet_url, read_settings
from evofleet.infra import user_code
from evofleet.pipelines.config.spec import (
    AGENT_TURNS,
    TOOL_LOOP_TURNS,
    Agent,
    Evaluating,
    Model,
    Scoring,
    Spec,
)
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.text import count
from evofleet.workers.user_code.attachments import OBJECTS


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The part of a run's options that a search and a score-only run both have."""

    settings: Settings
    code: Code
    seeds: list[Candidate]
    data: Dataset
    model: Model | None
    scoring: Scoring
    fingerprint: str  # of the code that makes a score
    agent: Agent
    dspy_model: Model | None
    notes: list[str]
    redis: str | None = field(repr=False)
    given: frozenset[str]  # the options that the user set
    warnings: list[str]  # about the seeds
    given_ids: list[str]  # of the seeds as text, before their form is read

    @property
    def single_instance(self) -> bool:
        """Whether there is no data set, so that each row is a sample of one problem."""
        return self.settings.train is None

    @property
    def evaluating(self) -> Evaluating:
        settings = self.settings
        # gepa calls an adapter from one thread, so it may keep state.
        usual = settings.adapter is not None and "serial" not in settings.model_fields_set
        samples = 1 if self.single_instance else settings.samples
        return settings.group(Evaluating, samples=samples, serial=settings.serial or usual)

    def spec(self, **search: Any) -> Spec:
        """Return the problem's spec, with the other fields from `search`."""
        return Spec(
            task_model=self.model,
            scoring=self.scoring,
            evaluating=self.evaluating,
            input_slot=None if self.scoring.is_evaluator else self.data.input_slot,
            agent=self.agent,
            dspy_model=self.dspy_model,
            context=self.data.context,
            components=component_names(self.settings, self.seeds[0]),
            classes=classes_in(self.data, self.scoring),
            one_problem=self.single_instance,
            **search,
        )


def read_problem(
    options: Mapping[str, object],
    load: Loader = user_code.load,
    previous: PreviousRun | None = None,
    *,
    whole: bool = False,
) -> Problem:
    """Check the options, read the data, and load the user's code.

    `previous` is the run that `from_run` names. With `whole`, no val set is split off train.
    """
    settings, notes = with_default_models(read_settings(options))
    redis, asked = fleet_url(settings.redis), frozenset(settings.model_fields_set)
    code = Code(load, on_fleet=redis is not None)
    check_conflicts(settings)
    if settings.program is not None and not (settings.prompt or settings.from_run):
        own = Seed(components=program_seed(settings, code))
        settings = settings.model_copy(update={"prompt": (own,)})
    if set_metric := asked_set_metric(settings):
        settings = settings.model_copy(update={"metric": "label"})
    data, inherited = _data(settings, code, whole, previous), []
    data = data.stratified() if set_metric else data
    if settings.from_run:
        assert previous, "the caller reads the run that from_run names"
        inherited = [placed(candidate, data) for candidate in previous.frontier()]
        given = read_settings({"prompt": list(map(previous.seed_of, inherited))}).prompt
        settings = settings.model_copy(update={"prompt": given + settings.prompt})
        notes.append(f"It starts from {count(len(inherited), 'prompt')} of {settings.from_run}.")
    seeds = seed_candidates(settings, inherited)
    settings, rubric_notes = with_default_rubric(settings, data)
    scoring, picked = choose_scoring(settings, data, code)
    scoring = with_set_metric(scoring, set_metric, data) if set_metric else scoring
    of_dspy, dspy_warnings = dspy_model(settings, code)
    if of_dspy and of_dspy.price:  # which then needs no task model
        settings = settings.model_copy(update={"task_price": None})
    model = model_of(settings, "task", code)
    agent = _agent(settings, code, is_served=bool(settings.evaluators and (model or of_dspy)))
    scoring = (
        scoring.model_copy(update={"rollout": "tool_loop"}) if agent.tool_functions else scoring
    )
    fingerprint = user_code.fingerprint([*code.objects.values(), *scripts_of(settings.command)])
    given_ids = [seed.id for seed in seeds]
    told, warnings = list[str](), dspy_warnings
    if model and not settings.evaluators:
        model = with_tools(model, settings, agent, data, code)
        seeds, data, told, warnings = with_templates(seeds, settings, data)
        seeds = described_seeds(seeds, model) if agent.optimize_tools else seeds
        warnings += of_expected_calls(model, data, scoring)
    return Problem(
        settings=settings,
        code=code,
        seeds=seeds,
        data=data,
        model=model,
        scoring=scoring,
        fingerprint=fingerprint,
        agent=agent,
        dspy_model=of_dspy,
        notes=[*notes, *data.notes, *told, *rubric_notes, *picked],
        redis=redis,
        given=asked,
        warnings=[*data.warnings, *warnings],
        given_ids=given_ids,
    )


def _agent(settings: Settings, code: Code, *, is_served: bool) -> Agent:
    """Return the options of tools and episodes. `is_served` says if an evaluator is metered."""
    functions = tool_functions(settings, code)
    usual = TOOL_LOOP_TURNS if functions else AGENT_TURNS if is_served else None
    if settings.max_turns and not usual:
        raise BadOption("max_turns", "has no effect without tool_functions, an lm or DSPy")
    return settings.group(Agent, tool_functions=functions, max_turns=settings.max_turns or usual)


def _data(settings: Settings, code: Code, whole: bool, previous: PreviousRun | None) -> Dataset:
    if settings.train is None:
        return Dataset.single_instance(settings.samples)
    chosen = (settings.input_column, settings.answer_column)
    columns = Columns(
        *chosen, not settings.evaluators, needs_answers(settings), settings.image_column
    )
    objects: dict[str, object] = {}
    data = Dataset.read(
        settings,
        columns,
        None if code.on_fleet or settings.command else objects,
        whole=whole,
        previous=previous.searched if previous else (),
    )
    code.attach(OBJECTS, "train", objects)
    return data
