"""What the command line knows of one run option."""

from typing import NamedTuple

from evofleet.pipelines.config.option import Form, Topic


class Flag(NamedTuple):
    """A row of the generated flag table. `Option` describes the fields."""

    topic: Topic
    spelling: str
    form: Form
    metavar: str | None
    help: str
    default: str  # in words; empty where there is none
    common: bool = False
    verify: bool = False
    path: bool = False
