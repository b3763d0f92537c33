"""The flags of `evofleet optimize`, as one table. Their defaults and ranges are the spec's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import Parameter
from typing import Annotated, Any, NamedTuple

import typer

from evofleet.pipelines.errors import BadInput, BadOption


class Flag(NamedTuple):
    option: str
    kind: Any
    metavar: str | None
    help: str
    spelling: str | None = None  # where it is not the option's name

    @property
    def name(self) -> str:
        return self.spelling or f"--{self.option.replace('_', '-')}"


_PLACEHOLDERS = "--keep-placeholders/--no-keep-placeholders"
_PRICE = "Dollars for a million input and output tokens, where litellm lists none."
_METRICS = "exact, contains, numeric, label, choice, regex, f1, json, schema or module:function."
_STRATEGIES = (
    "reflection, judge, induction, thinking, examples, format, clarity or module:name. Repeatable."
)

PANELS = {
    "Prompt and data": [
        Flag("prompt", list[str], "TEXT", "A starting prompt. Repeatable."),
        Flag("prompt_file", list[str], "FILE", "A starting prompt in a file. Repeatable."),
        Flag("from_run", str, "RUN", "Start from an earlier run's frontier."),
        Flag("temperature", float, "T", "A starting temperature, which the search explores."),
        Flag("objective", str, "TEXT", "What a good prompt achieves, for reflection."),
        Flag("background", str, "TEXT", "What else reflection should know."),
        Flag("train", str, "FILE", "Rows to learn from: CSV, TSV, xlsx, JSON, JSONL, Parquet."),
        Flag("val", str, "FILE", "Rows to select on. Default: split off train."),
        Flag("test", str, "FILE", "Rows that are scored once, at the end."),
        Flag("input_column", str, "NAME", "Default: input, question or text."),
        Flag("answer_column", str, "NAME", "Default: answer, label or expected."),
        Flag("image_column", str, "NAME", "Default: image, images or image_url."),
        Flag(
            "context_columns",
            list[str],
            "NAME",
            "Sent before the input. Repeatable.",
            "--context-column",
        ),
    ],
    "Models": [
        Flag("task_model", str, "MODEL", "The litellm model that follows the prompt."),
        Flag("reflection_model", str, "MODEL", "The litellm model that rewrites the prompt."),
        Flag(
            "judge_model", str, "MODEL", "For a rubric or a judge. Default: the reflection model."
        ),
        Flag("api_base", str, "URL", "The endpoint of all models."),
        Flag("task_api_base", str, "URL", "The endpoint of the task model alone."),
        Flag("reflection_api_base", str, "URL", "The endpoint of the reflection model alone."),
        Flag("judge_api_base", str, "URL", "The endpoint of the judge model alone."),
        Flag("task_params", list[str], "K=V", "As in temperature=0. Repeatable.", "--task-param"),
        Flag("reflection_params", list[str], "K=V", "Repeatable.", "--reflection-param"),
        Flag("judge_params", list[str], "K=V", "Repeatable.", "--judge-param"),
        Flag("task_price", str, "IN,OUT", _PRICE),
        Flag("reflection_price", str, "IN,OUT", _PRICE),
        Flag("judge_price", str, "IN,OUT", _PRICE),
        Flag("timeout", float, "SECONDS", "The deadline of one call. Default: 300."),
        Flag("retries", int, "N", "After a 429, 5xx or timeout. Default: 6."),
        Flag(
            "transport", str, "NAME", "direct or litellm. Default: direct for compatible servers."
        ),
    ],
    "Scoring": [
        Flag("metric", str, "NAME", _METRICS),
        Flag("json_schema", str, "FILE", "A reply is right where it fits this schema."),
        Flag("samples", int, "N", "Scores to average for each row. Default: 1."),
        Flag("rubric", str, "TEXT", "Have the judge model score each reply by this."),
        Flag("scoring_fn", str, "WHAT", "Rank on accuracy,tokens=-0.001, or a module:function."),
        Flag("metric_timeout", float, "SECONDS", "For your function, a row. Default: 60."),
    ],
    "Any text, without a task model": [
        Flag("evaluator", str, "NAME", "A module:function that scores the text itself."),
        Flag("batch_evaluator", str, "NAME", "A module:function that scores a list of pairs."),
        Flag("command", str, "LINE", "A program that does so, with JSON on stdin and stdout."),
        Flag("adapter", str, "NAME", "The module:name of an adapter for gepa."),
        Flag("program", str, "NAME", "The module:name of a DSPy program, for --metric."),
        Flag(
            "serial",
            bool,
            None,
            "One call at a time, over the whole fleet.",
            "--serial/--no-serial",
        ),
        Flag("isolate", bool, None, "A process for each call, which may hang or crash."),
        Flag("memory_mb", int, "MB", "For each such process."),
    ],
    "Limits": [
        Flag("target", float, "SCORE", "Stop at this score on all of val."),
        Flag("max_evals", int, "N", "Paid evaluations, test included."),
        Flag("max_cost", float, "USD", "Dollars, for all models."),
        Flag("max_seconds", float, "SECONDS", "Running time, from the first task."),
        Flag("max_rounds", int, "N", "Rounds of proposals an island."),
        Flag("concurrency", int, "N", "Open calls at once. Default: what the provider takes."),
        Flag("priority", int, "1..100", "Its share of a busy fleet or provider. Default: 4."),
    ],
    "Proposing": [
        Flag("strategies", list[str], "NAME", _STRATEGIES, "--strategy"),
        Flag("rule_share", float, "SHARE", "Of proposals, for edits that cost no call."),
        Flag("mates", int, "N", "Other strong prompts that reflection sees. Default: 2."),
        Flag("children", int, "N", "Prompts to ask for in one call. Default: 1."),
        Flag("max_examples", int, "N", "Worked examples in a prompt. Default: 12."),
        Flag("mutate", str, "WHICH", "Of named components: one (the default) in turn, or all."),
        Flag("merge_every", int, "N", "Rounds between merges. Default: never."),
        Flag("merge_uplift", float, "X", "A merge's least gain. Default: 0.01."),
        Flag("compress_every", int, "N", "Rounds between shorter variants. Default: never."),
        Flag("compress_tolerance", float, "X", "The score that one may lose. Default: 0.005."),
        Flag("compress_tokens", int, "N", "Its greatest length. Default: 2048."),
        Flag("judge", str, "NAME", "Diagnose cases: qa, rag, coding, generic or module:function."),
        Flag("judge_rate", float, "SHARE", "Of the cases, to diagnose. Default: 1."),
        Flag("judge_successes", bool, None, "Diagnose successes as well as failures."),
    ],
    "Rounds and islands": [
        Flag("preset", str, "NAME", "fast, or thrifty for fewer calls. Default: fast."),
        Flag("leaders", int, "N", "The best candidates to draw parents from. Default: 2."),
        Flag("parents", int, "N", "Parents drawn in an island's round. Default: 4."),
        Flag("mutations", int, "N", "Proposals from each. Default: 1."),
        Flag("keep", str, "WHICH", "Of a round's improvements: all, best or a number."),
        Flag("islands", int, "N", "Populations that exchange their elites. Default: 1."),
        Flag("topology", str, "NAME", "ring or broadcast. Default: ring."),
        Flag("migrate_every", int, "N", "Rounds between migrations. Default: 2."),
        Flag("migrants", int, "N", "Elites in a migration. Default: 2."),
        Flag("staged", bool, None, "Spend 70% on the text, then 30% on temperatures."),
        Flag("random_seed", int, "N", "Orders the rows and seeds the choices. Default: 0."),
    ],
    "The ladder": [
        Flag("ladder", str, "NAME", "balanced (the default), conservative, aggressive or none."),
        Flag("screen", int, "N", "Train rows on the first rung. Default: by the ladder."),
        Flag("rungs", str, "A,B", "Val rungs: shares up to 1, or counts of rows."),
        Flag("tolerance", float, "X", "A child may trail by X / sqrt(rows). Default: 0.25."),
        Flag("rung_tolerances", str, "A,B", "Or by this much, on each val rung."),
        Flag("gate", str, "NAME", "parent or halving. Default: parent."),
        Flag("halving_share", float, "SHARE", "Of a cohort, that moves up. Default: 0.4."),
        Flag("halving_gain", float, "X", "The least gain that moves up. Default: 0.01."),
        Flag("adapt", bool, None, "Follow the prune rate. Default: off.", "--adapt/--no-adapt"),
        Flag("speed_bias", float, "0..1", "Let part of val show the target. Default: 0."),
        Flag("force_after", int, "N", "Idle rounds before a rung's best moves up. Default: 3."),
        Flag("queue_limit", int, "N", "Candidates in an island's queue. Default: 64."),
    ],
    "Convergence": [
        Flag("epoch", int, "N", "Rounds in an epoch. Default: 5."),
        Flag("patience", int, "N", "Epochs without a better score. Default: 6."),
        Flag("low_epochs", int, "N", "Epochs in a row with next to no progress. Default: 3."),
    ],
    "Rules for children": [
        Flag("protect", list[str], "TEXT", "A passage that must stay. Repeatable."),
        Flag("max_length", int, "N", "Characters, with worked examples. Default: 20000."),
        Flag("keep_placeholders", bool, None, "A child must keep each {name}.", _PLACEHOLDERS),
        Flag("refuse_leaks", bool, None, "Refuse a prompt that quotes train rows at length."),
        Flag("validators", list[str], "NAME", "A module:function. Repeatable.", "--validator"),
    ],
    "Run": [
        Flag("name", str, "RUN", "Names the run. The same command with it resumes."),
        Flag("redis", str, "URL", "A fleet's Redis, as EVOFLEET_REDIS_URL. Default: private."),
    ],
}
FLAGS = {flag.option: flag for flags in PANELS.values() for flag in flags}


def flag_of(option: str) -> str:
    return FLAGS[option].name if option in FLAGS else f"--{option.replace('_', '-')}"


def parameters(*wanted: str) -> Iterator[Parameter]:
    """Of the panels and the options that are named, or of all."""
    for panel, flags in PANELS.items():
        for flag in (f for f in flags if not wanted or {panel, f.option} & set(wanted)):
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


@contextmanager
def naming_flags(where: Callable[[str], str] = flag_of) -> Iterator[None]:
    """Has an error name its option as the user wrote it."""
    try:
        yield
    except BadOption as error:
        raise BadInput(f"{where(error.option)}: {error.problem}") from error
