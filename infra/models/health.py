"""Telling a provider that is down from one input that it cannot handle."""

from dataclasses import dataclass, field


@dataclass
class Health:
    """One model at one endpoint, as this process has found it."""

    answers: int = 0
    _failing: set[int] = field(default_factory=set)  # inputs, since the last answer

    def answered(self) -> None:
        self.answers += 1
        self._failing.clear()

    def failed(self, input: str) -> None:
        self._failing.add(hash(input))

    def is_down(self, answers_before: int) -> bool:
        """Nothing was answered since that count, and the trouble is not one input's alone."""
        return self.answers == answers_before and (not self.answers or len(self._failing) > 1)
