"""Compares the best prompts of two runs, on the rows that both were scored on."""

from collections import Counter
from typing import NamedTuple

from evofleet.client.runs.reader import RunReader
from evofleet.infra.store import reads
from evofleet.pipelines.config.fingerprint import Identity, fingerprint_of
from evofleet.pipelines.data.examples import Split
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.reporting.gain import children_tested, for_looks
from evofleet.pipelines.reporting.row_groups import shared_rows
from evofleet.pipelines.reporting.schemas.result import Gain
from evofleet.pipelines.stats import intervals
from evofleet.pipelines.stats.paired import compare

_GRADING = ("the metric", "the rubric's judge")
_MOST_ROWS, _AT_ONCE = 10_000, 100


class Paired(NamedTuple):
    """The second run's best against the first's."""

    split: Split
    rows: int
    better: int
    worse: int
    gain: Gain | None  # None where no interval would hold


class Comparison(NamedTuple):
    differences: list[str]  # the settings and data that the runs do not share
    paired: Paired | None  # None unless they share their metric and some rows


async def compare_runs(first: RunReader, second: RunReader) -> Comparison:
    own, other = [await _identity(each) for each in (first, second)]
    differences = list(dict.fromkeys((*own.changes(other), *other.changes(own))))
    splits: tuple[Split, ...] = () if set(differences) & set(_GRADING) else ("test", "val")
    for split in splits:
        if paired := await _paired(first, second, split):
            return Comparison(differences, paired)
    return Comparison(differences, None)


async def _identity(reader: RunReader) -> Identity:
    head = await reader.view.run.head()
    return head.identity if head else Identity(parts={})


async def _paired(first: RunReader, second: RunReader, split: Split) -> Paired | None:
    """Pair the rows. Each best was chosen on val, so only test gives an interval."""
    theirs, own = [await _outcomes(each, split) for each in (first, second)]
    states = first.view.state, second.view.state
    lowest = min(state.score_range.low for state in states)
    pair = compare(own, theirs, own, failure_score=lowest, credits=False)
    if not pair.count:
        return None
    gain = None
    if (
        split == "test"
        and pair.count > 1
        and not states[0].spec.one_problem
        and not states[0].archive.set_metric
    ):
        looks = for_looks(max(children_tested(state.population) for state in states))
        low, high = intervals.gain_interval(pair, looks.tails)
        figures = {
            "mean": pair.mean,
            "low": low,
            "high": high,
            "n": pair.count,
            "copies": pair.copies,
        }
        gain = Gain(**figures, shown=low > 0, on="test", comparisons=looks.comparisons)
    return Paired(split, pair.count, len(pair.wins), len(pair.losses), gain)


async def _outcomes(reader: RunReader, split: Split) -> dict[str, Outcome]:
    """Return the best's outcomes by their rows' content, as each run numbers its rows itself."""
    best, found = reader.view.state.best, dict[str, Outcome]()
    if best is None:
        return found
    seen = Counter[str]()
    rows = shared_rows(best, best, split)[:_MOST_ROWS]
    for start in range(0, len(rows), _AT_ONCE):
        for row in await reads.examples(reader.view.run, rows[start : start + _AT_ONCE]):
            content, input = fingerprint_of(row), row.copy_of or row.id
            seen[content] += 1  # a row that is repeated counts as often as in each run's score
            outcome = best.outcomes[row.id].model_copy(update={"copy_of": input})
            found[f"{content}/{seen[content]}"] = outcome
    return found
