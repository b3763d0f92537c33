"""The marker that declares a field as a run option.

The command line imports this module to show its help, so nothing slow is imported here.
"""

from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import Literal

# How a flag's text is read: `repeated` gives a list, `numbers` is split at commas, and `pairs`
# is repeated NAME=VALUE.
Form = Literal["switch", "int", "float", "text", "repeated", "numbers", "pairs"]


class Topic(StrEnum):
    """A panel of `--help-all`, and a table in docs/options.md."""

    DATA = "Prompt and data"
    MODELS = "Models"
    SCORING = "Scoring"
    EVALUATORS = "Evaluators, in place of a task model"
    AGENTS = "Tools and agents"
    LIMITS = "Limits"
    PROPOSALS = "Proposals"
    ROUNDS = "Rounds and islands"
    PROMOTION = "Pruning and promotion"
    CONVERGENCE = "Convergence check"
    RULES = "Rules for children"
    RUN = "Run"


@dataclass(frozen=True)
class Option:
    """Declares a field as an option: a flag, a run-file key, a Python keyword and a manual row.

        patience: Annotated[Count, Option(Topic.CONVERGENCE, "Epochs without a better score.")] = 6

    The field gives the name, type, range and default, so `help` repeats none of them. After a
    change, run `python -m scripts.generate_options`.
    """

    topic: Topic
    help: str
    metavar: str | None = None  # N for an int, X for a float, and otherwise NAME
    _: KW_ONLY
    common: bool = False  # plain `--help` shows it
    verify: bool = False  # `verify` takes it too
    # What a user gets, where that differs from the field's default. A stored field's own default
    # can never change, since it says what older records meant.
    default: object = None
    default_text: str | None = None  # describes a default that depends on the run; {} is its value
    path: bool = False  # in a run file, it is relative to that file
    # The rest are needed only where they do not follow from the field's name and type.
    flag: str | None = None
    form: Form | None = None
    python: str | None = None  # its annotation in `evofleet.Options`
