"""Which phase a run is in, and what it has told its user."""

from evofleet.pipelines.config.spec import Limits
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.log_entries import Halted, Selected, Started


class Lifecycle:
    """The view of a run that holds its start, its stages and its end."""

    def __init__(self) -> None:
        self.notes: tuple[str, ...] = ()
        self.warnings: list[str] = []
        self.hard_rows: tuple[str, ...] = ()  # the train rows that the user tagged
        self.takes_temperature: bool | None = None  # until the probe
        self.finalists: list[CandidateState] | None = None  # until the temperature stage
        self.selected: Selected | None = None
        self.halted: Halted | None = None
        self.reopened_after_test = False  # it was reopened when a test score was known
        self.searched_after_test = False  # and a train or val row was scored after that
        self._limits = Limits()

    def start(self, started: Started) -> bool:
        """Record a start or a resume, and return whether it reopens a search that had ended.

        It does where the run had finished, or where the limit that ended the search has changed.
        """
        ended_by, limits = self.selected.reason if self.selected else "", started.spec.limits
        lifted = ended_by in Limits.model_fields and (
            getattr(self._limits, ended_by) != getattr(limits, ended_by)
        )
        reopens = lifted or (self.halted is not None and self.halted.state == "finished")
        if reopens:
            self.selected = None
        if reopens or not started.spec.search.staged:
            self.finalists = None
        self.notes, self.hard_rows = started.notes, started.hard
        self.halted, self._limits = None, limits
        self.warnings += [text for text in started.warnings if text not in self.warnings]
        return reopens
