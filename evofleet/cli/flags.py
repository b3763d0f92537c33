"""The flags of `evofleet optimize`, as one table. Their defaults and ranges are the spec's."""

from collections.abc import Iterator
from inspect import Parameter
from typing import Annotated, Any, NamedTuple

import typer


class Flag(NamedTuple):
    option: str
    kind: Any
    metavar: str | None
    help: str
    spelling: str | None = None  # where the flag gives one item of the option

    @property
    def name(self) -> str:
        return self.spelling or f"--{self.option.replace('_', '-')}"


_PRICE = "Dollars for a million input and output tokens, where litellm lists none."

PANELS = {
    "Prompt and data": [
        Flag("prompt", list[str], "TEXT", "A starting prompt. Repeatable."),
        Flag("prompt_file", list[str], "FILE", "A starting prompt in a file. Repeatable."),
        Flag("train", str, "FILE", "JSONL rows to learn from."),
        Flag("val", str, "FILE", "JSONL rows to select on. Default: split off train."),
        Flag("test", str, "FILE", "JSONL rows that are scored once, at the end."),
        Flag("input_column", str, "NAME", "Default: input, question or text."),
        Flag("answer_column", str, "NAME", "Default: answer, label or expected."),
    ],
    "Models": [
        Flag("task_model", str, "MODEL", "The litellm model that follows the prompt."),
        Flag("reflection_model", str, "MODEL", "The litellm model that rewrites the prompt."),
        Flag("api_base", str, "URL", "The endpoint of both models."),
        Flag("task_api_base", str, "URL", "The endpoint of the task model alone."),
        Flag("reflection_api_base", str, "URL", "The endpoint of the reflection model alone."),
        Flag("task_params", list[str], "K=V", "As in temperature=0. Repeatable.", "--task-param"),
        Flag("reflection_params", list[str], "K=V", "Repeatable.", "--reflection-param"),
        Flag("task_price", str, "IN,OUT", _PRICE),
        Flag("reflection_price", str, "IN,OUT", _PRICE),
        Flag("timeout", float, "SECONDS", "The deadline of one call. Default: 300."),
        Flag("retries", int, "N", "After a 429, 5xx or timeout. Default: 6."),
    ],
    "Scoring": [
        Flag("metric", str, "NAME", "exact, contains, numeric, label or module:function."),
        Flag("evaluator", str, "NAME", "A module:function that scores the text itself."),
        Flag("metric_timeout", float, "SECONDS", "For your function, a row. Default: 60."),
    ],
    "Limits": [
        Flag("target", float, "SCORE", "Stop at this score on all of val."),
        Flag("max_evals", int, "N", "Paid evaluations, test included."),
        Flag("max_cost", float, "USD", "Dollars, for both models."),
        Flag("max_seconds", float, "SECONDS", "Running time, from the first task."),
        Flag("max_rounds", int, "N", "Rounds of proposals an island."),
        Flag("concurrency", int, "N", "Open calls at once. Default: 16."),
    ],
    "Search": [
        Flag("strategies", list[str], "NAME", "reflection or examples. Repeatable.", "--strategy"),
        Flag("islands", int, "N", "Populations that exchange their elites. Default: 1."),
        Flag("width", int, "N", "Proposals in an island's round. Default: 4."),
        Flag("screen", int, "N", "Train rows on the first rung. Default: 16."),
        Flag("rungs", str, "A,B", "Val rungs: shares up to 1, or counts of rows."),
        Flag("tolerance", float, "X", "How far a child may trail its parent. Default: 0.25."),
        Flag("force_after", int, "N", "Idle rounds before a rung's best moves up. Default: 3."),
        Flag("converge_after", int, "N", "Rounds without a better score. Default: 12."),
        Flag("migrate_every", int, "N", "Rounds between migrations. Default: 2."),
        Flag("migrants", int, "N", "Elites in a migration. Default: 2."),
        Flag("max_examples", int, "N", "Worked examples in a prompt. Default: 12."),
        Flag("random_seed", int, "N", "Orders the rows and seeds the choices. Default: 0."),
    ],
    "Rules for children": [
        Flag("protect", list[str], "TEXT", "A passage that must stay. Repeatable."),
        Flag("max_length", int, "N", "Characters, with worked examples. Default: 20000."),
        Flag("refuse_leaks", bool, None, "Refuse a prompt that quotes train rows at length."),
    ],
    "Run": [
        Flag("name", str, "RUN", "Names the run. The same command with it resumes."),
        Flag("redis", str, "URL", "A fleet's Redis, as EVOFLEET_REDIS_URL. Default: private."),
    ],
}
FLAGS = {flag.option: flag for flags in PANELS.values() for flag in flags}


def parameters() -> Iterator[Parameter]:
    for panel, flags in PANELS.items():
        for flag in flags:
            option = typer.Option(
                flag.name,
                metavar=flag.metavar,
                help=flag.help,
                show_default=False,
                rich_help_panel=panel,
            )
            annotation = Annotated[flag.kind | None, option]  # type: ignore[name-defined]
            yield Parameter(
                flag.option, Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
