"""The errors that evofleet's callers see."""


class EvofleetError(Exception):
    """The base of every error that evofleet raises on purpose."""


class BadInput(EvofleetError, ValueError):
    """A file, row or option is wrong. Nothing was spent on it."""


class BadOption(BadInput):
    """One option is wrong. The command line names it as the user wrote it."""

    def __init__(self, option: str, problem: str) -> None:
        super().__init__(option, problem)
        self.option, self.problem = option, problem

    def __str__(self) -> str:
        return f"{self.option}: {self.problem}"


class RunFailed(EvofleetError):
    """The run stopped on an error. What it recorded is kept, and it can be resumed by name."""

    def __init__(self, run: str, cause: str) -> None:
        super().__init__(run, cause)
        self.run, self.cause = run, cause

    def __str__(self) -> str:
        return f"run {self.run} failed: {self.cause}"


class NoScore(Exception):
    """Raise this in a metric or evaluator when a failure is not the candidate's fault.

    An outage is the usual case. The row is then left out of scores, whereas any other exception
    counts as the lowest score.
    """


class StackError(EvofleetError):
    """Redis, a worker or the scheduler cannot be started or reached."""
