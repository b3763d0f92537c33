"""How to tell a provider that is down from one that cannot handle a single input."""

from dataclasses import dataclass, field


@dataclass
class Health:
    """Health tracks the answers and failures of one model at one endpoint, in this process."""

    answers: int = 0
    _failing: set[int] = field(default_factory=set)  # inputs, since the last answer

    def answered(self) -> None:
        self.answers += 1
        self._failing.clear()

    def failed(self, input: str) -> None:
        self._failing.add(hash(input))

    def is_down(self, answers_before: int) -> bool:
        """Return whether the provider has answered nothing since it had `answers_before`.

        If it has ever answered, more than one input must have failed too.
        """
        return self.answers == answers_before and (not self.answers or len(self._failing) > 1)
