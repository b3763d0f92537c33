"""What is scored, on what, and how: the part of a run's options that a mere measurement has too."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evofleet.client.blocking import run_blocking
from evofleet.client.build.code import Code
from evofleet.client.build.code import Loader
from evofleet.client.options.conflicts import check_conflicts
from evofleet.client.data.dataset import Dataset
from evofleet.client.data.columns import Columns
from evofleet.client.runs.previous_run import placed
from evofleet.client.runs.previous_run import read_earlier
from evofleet.client.build.evaluators import program_seed
from evofleet.client.build.evaluators import scripts_of
from evofleet.client.build.models import model_of
from evofleet.client.build.models import with_default_models
from evofleet.client.build.scoring import choose_scoring
from evofleet.client.build.scoring import needs_answers
from evofleet.client.build.seeds import component_names
from evofleet.client.build.seeds import seed_candidates
from evofleet.client.options.settings import Seed
from evofleet.client.options.settings import Settings
from evofleet.client.options.settings import fleet_url
from evofleet.client.options.settings import read_settings
from evofleet.infra import user_code
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.config.spec import Evaluating
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.config.spec import Scoring
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.text import count
from evofleet.workers.user_code.attachments import OBJECTS


@dataclass(frozen=True)
class Task:
    settings: Settings
    code: Code
    seeds: list[Candidate]
    data: Dataset
    model: Model | None
    scoring: Scoring
    fingerprint: str  # of the code that makes a score
    notes: list[str]
    redis: str | None = field(repr=False)

    @property
    def one_problem(self) -> bool:
        return self.settings.train is None

    @property
    def evaluating(self) -> Evaluating:
        settings = self.settings
        # gepa calls an adapter from one thread, so it may keep state.
        usual = settings.adapter is not None and "serial" not in settings.model_fields_set
        samples = 1 if self.one_problem else settings.samples
        return settings.group(Evaluating, samples=samples, serial=settings.serial or usual)

    def spec(self, **search: Any) -> Spec:
        return Spec(
            task_model=self.model,
            scoring=self.scoring,
            evaluating=self.evaluating,
            input_slot=self.model and self.data.input_slot,
            context=self.data.context,
            components=component_names(self.settings),
            one_problem=self.one_problem,
            **search,
        )


def read_task(
    options: Mapping[str, object], load: Loader = user_code.load, *, whole: bool = False
) -> Task:
    settings, notes = with_default_models(read_settings(options))
    redis = fleet_url(settings.redis)
    code = Code(load, on_fleet=redis is not None)
    check_conflicts(settings)
    if settings.program is not None and not (settings.prompt or settings.from_run):
        own = Seed(components=program_seed(settings, code))
        settings = settings.model_copy(update={"prompt": (own,)})
    data, inherited = _data(settings, code, whole), []
    if settings.from_run:
        earlier = run_blocking(read_earlier(redis, settings.from_run))
        inherited = [placed(candidate, data) for candidate in earlier.frontier()]
        given = read_settings({"prompt": list(map(earlier.seed_of, inherited))}).prompt
        settings = settings.model_copy(update={"prompt": given + settings.prompt})
        notes.append(f"It starts from {count(len(inherited), 'prompt')} of {settings.from_run}.")
    seeds = seed_candidates(settings, inherited)
    scoring, picked = choose_scoring(settings, data, code)
    model = model_of(settings, "task", code)
    fingerprint = user_code.fingerprint([*code.objects.values(), *scripts_of(settings.command)])
    unfilled = data.unfilled([seed.text for seed in seeds]) if model else ()
    notes += [*data.notes, *unfilled, *picked]
    return Task(settings, code, seeds, data, model, scoring, fingerprint, notes, redis)


def _data(settings: Settings, code: Code, whole: bool) -> Dataset:
    if settings.train is None:
        return Dataset.one_problem(settings.samples)
    chosen = (settings.input_column, settings.answer_column)
    columns = Columns(
        *chosen, not settings.evaluators, needs_answers(settings), settings.image_column
    )
    objects: dict[str, object] = {}
    data = Dataset.read(
        settings, columns, None if code.on_fleet or settings.command else objects, whole=whole
    )
    code.attach(OBJECTS, "train", objects)
    return data
