"""What the list of runs and a run's page show. A long run stores it, so it opens without its log.

None of this is public, and a release reads only the summaries that it wrote itself.
"""

from typing import Any

from pydantic import JsonValue

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Split
from evofleet.pipelines.records import Record, Since
from evofleet.pipelines.reporting.schemas.report import Step
from evofleet.pipelines.reporting.schemas.result import Result, Score, Status


class Exportable(Record):
    """All that a candidate's files are made from, besides the run's rows."""

    content: Candidate
    params: dict[str, JsonValue]  # the task model's, tools included
    has_own_params: bool  # they are not the seed's
    is_best: bool
    has_request: bool  # evofleet itself sent it to the task model
    val_rows: int


class AgainstSeed(Record):
    """How many rows a candidate fixed, broke and still fails, against the seed."""

    split: Split
    rows: int
    noun: str
    is_seed: bool
    fixed: int
    broken: int
    failing: int


class Mention(Record):
    """A candidate in a list of candidates."""

    id: str
    strategy: str
    fate: str
    is_baseline: bool
    val: Score | None
    length: int


@Since(2)
class Summary(Record):
    """A run in the list of runs, and at the top of its page."""

    status: Status
    result: Result | None  # a brief one


@Since(2)
class Details(Record):
    """The rest of the page of a run that has a result."""

    best: Exportable
    model: str | None  # the task model's name
    against: AgainstSeed | None
    steps: list[Step]
    candidates: list[Mention]  # one page of them
    total: int  # of the candidates
    charts: dict[str, Any]
