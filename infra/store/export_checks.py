"""Checks that an export holds one whole run, as it may be damaged or come from a stranger.

The log comes first in an export, and says what every other part must and may hold.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, get_args

import msgpack

from evofleet.infra.store.codec import LARGEST_SPEC, unpack, unpack_entry
from evofleet.infra.store.protocols import result_field
from evofleet.pipelines.config.fingerprint import Identity
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import Example, Split, row_id
from evofleet.pipelines.data.outcomes import Outcome, Trace
from evofleet.pipelines.records import Record
from evofleet.pipelines.state.jobs import STEPS, Job
from evofleet.pipelines.state.log_entries import DeadLettered, Started
from evofleet.pipelines.state.run_state import RunState

_RECORDS: dict[str, type[Record]] = {
    "rows": Example,
    "entries": CandidateRecord,
    "scores": Outcome,
    "traces": Trace,
    "jobs": Job,
    "dead": DeadLettered,
}
HASHES = (*_RECORDS, "meta", "standing", "bests", "steps", "children", "admitted", "calls")
_POSITION = re.compile(rb"([0-9]{1,13})-([0-9]{1,9})")
_WHOLE_NUMBER = re.compile(rb"evals|reflections|tokens|failed_calls|successes|last_job|\w+_cost")
_MOST_ROWS = 1_000_000  # of all three sets
_MOST_JOBS = 20_000  # open at once, as scripts go through them all
_MOST_CALLS = 100_000  # that were never settled
_LONGEST_PLAIN = 4096  # bytes of a field, or of a value that is no record


def sorted_sets(islands: int) -> list[str]:
    """Return the names of a run's sorted sets."""
    return ["leases", *(f"{kind}:{n}" for kind in ("queue", "archive") for n in range(islands))]


class ExportChecks:
    """The checks of one export. They raise `ValueError`, or any error of decoding."""

    def __init__(self) -> None:
        self._state = RunState()
        self._sizes: dict[Split, int] = {}
        self._position = (0, 0)
        self._counts = Counter[str]()
        self._fields = defaultdict[str, set[str]](set)

    def checked(self, name: str, pairs: Iterable[tuple[bytes, Any]]) -> Iterator[tuple[bytes, Any]]:
        """Yield each pair of a part, once it has passed."""
        most = self._most_in(name)
        for field, value in pairs:
            self._counts[name] += 1
            if self._counts[name] > most or len(field) > _LONGEST_PLAIN:
                raise ValueError(f"its part {name} holds more than its log accounts for")
            if name == "log":
                self._check_entry(field, value)
            else:
                self._check_value(name, field, value)
                self._fields[name].add(field.decode())
            yield field, value

    def check_complete(self) -> None:
        """Check that every part holds all that the log refers to."""
        if not self._sizes:
            raise ValueError("it has no log")
        candidates, board = self._state.population.by_id, self._state.jobs
        results = [
            result_field(id, row) for id, each in candidates.items() for row in each.outcomes
        ]
        jobs = {str(job) for job in (*board.open, *board.dead)}
        needed: dict[str, Iterable[str]] = {
            "meta": ("identity", "spec", "state", "islands", "last_job"),
            "rows": (row_id(split, n) for split, size in self._sizes.items() for n in range(size)),
            "entries": candidates,
            "standing": candidates,
            "scores": results,
            "traces": results,
            "jobs": jobs,
            "steps": jobs,
            "leases": map(str, board.open),
            "dead": map(str, board.dead),
        }
        for name, fields in needed.items():
            if lacking := next((each for each in fields if each not in self._fields[name]), None):
                raise ValueError(f"its part {name} lacks {lacking!r}")
        if any(self._fields[name] - jobs for name in ("steps", "leases", "dead")):
            raise ValueError("it has a job that its log has not")

    def _most_in(self, name: str) -> float:
        """Return how many pairs a part may have. A scan of a hash may give one twice."""
        if name == "log" and self._counts.keys() <= {"log"}:
            return math.inf
        if name == "log" or not self._sizes:
            raise ValueError("it does not start with its whole log")
        if name not in (*HASHES, "said", *sorted_sets(self._state.spec.search.islands)):
            raise ValueError("it has a part that no run has")
        known = {"rows": sum(self._sizes.values()), "calls": _MOST_CALLS}
        return 2 * known.get(name, self._counts["log"]) + 100

    def _check_entry(self, position: bytes, packed: bytes) -> None:
        before, found = self._position, _POSITION.fullmatch(position)
        self._position = (int(found[1]), int(found[2])) if found else before
        if self._position <= before:
            raise ValueError("its log is out of order")
        entry = unpack_entry(packed)
        if isinstance(entry, Started):
            sizes = {split: getattr(entry.spec.sizes, split) for split in get_args(Split)}
            if sum(map(abs, sizes.values())) > _MOST_ROWS:
                raise ValueError(f"it claims more than {_MOST_ROWS:,} rows")
            if self._sizes not in ({}, sizes):
                raise ValueError("its number of rows changes")
            self._sizes = sizes
        elif not self._sizes:
            raise ValueError("its log has no start")
        self._state.apply(entry)
        if len(self._state.jobs.open) + len(self._state.jobs.dead) > _MOST_JOBS:
            raise ValueError(f"it has more than {_MOST_JOBS:,} open jobs")

    def _check_value(self, name: str, field: bytes, value: Any) -> None:
        if name in _RECORDS:
            record = unpack(_RECORDS[name], value)
            is_valid = str(getattr(record, "id", field.decode())) == field.decode()
        elif name == "meta":
            is_valid = self._is_valid_meta(field, value)
        elif name in HASHES:
            is_valid = len(value) <= _LONGEST_PLAIN and _is_valid_plain(name, value)
        else:
            is_valid = name == "said" or (isinstance(value, float) and math.isfinite(value))
        if not is_valid:
            raise ValueError(f"its part {name} has a wrong value for {field.decode()!r}")

    def _is_valid_meta(self, field: bytes, value: bytes) -> bool:
        spec, halted = self._state.spec, self._state.lifecycle.halted
        if len(value) > (LARGEST_SPEC if field == b"spec" else _LONGEST_PLAIN):
            return False
        match field:
            case b"spec":
                return unpack(Spec, value) == spec
            case b"identity":
                return bool(unpack(Identity, value).parts)
            case b"state":
                return value.decode() == (halted.state if halted else "running")
            case b"islands":
                return value == b"%d" % spec.search.islands
            case b"birth" | b"selected_at":
                return value.isascii()
            case _ if _WHOLE_NUMBER.fullmatch(field):
                return value.removeprefix(b"-").isdigit() and abs(int(value)) < 2**63
            case _:
                return math.isfinite(float(value))


def _is_valid_plain(name: str, value: bytes) -> bool:
    match name:
        case "steps":
            return value.decode() in STEPS
        case "admitted":
            return value.isdigit() and int(value) < 2**63
        case "bests":
            bests = msgpack.unpackb(value)
            return all(math.isfinite(score) and isinstance(field, str) for score, field in bests)
        case _:
            return value.isascii()
