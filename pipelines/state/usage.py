"""What a run has used so far."""

from dataclasses import dataclass


@dataclass
class Usage:
    """A running sum of calls, and of their tokens and dollars."""

    calls: int = 0
    tokens: float = 0
    cost: float = 0

    def add(self, calls: int, tokens: float, cost: float) -> None:
        self.calls += calls
        self.tokens += tokens
        self.cost += cost


@dataclass(frozen=True)
class UsageCounters:
    """The counters that Redis keeps. A call is counted from the moment that it is reserved."""

    evals: int = 0
    reflections: int = 0
    judgements: int = 0
    turns: int = 0  # the model calls of episodes; `evals` then counts the episodes
    trials: int = 0  # first calls of models that are functions; these two cost `eval_cost`
    cache_hits: int = 0
    tokens: int = 0
    reflection_tokens: int = 0  # these two are among `tokens`
    judgement_tokens: int = 0
    seconds: float = 0
    call_millis: int = 0  # of all answered calls, added up
    eval_cost: float = 0
    reflection_cost: float = 0
    judgement_cost: float = 0
    held_cost: float = 0  # the most that calls without a reply may yet be billed
    lost_cost: float = 0  # the part of that which is held for calls that will never have a reply
    lost_evals: int = 0  # such calls among `evals`
    eval_hold: float = 0  # what an evaluation reserves on average, the first few aside
    reflection_hold: float = 0  # what the latest reflection reserved
    saving: float = 0  # what providers' prompt caches took off the cost
    unpriced: int = 0  # replies whose cost is unknown
    unsettled: int = 0  # calls without a reply: open, timed out, or lost with their worker
    open_evals: int = 0
    open_reflections: int = 0
    open_judgements: int = 0
    open_turns: int = 0
    open_trials: int = 0
    waiting: int = 0  # open jobs that wait for a worker to mutate or to evaluate
    neighbours: int = 0  # other runs under way
    capacity: int = 0  # the open calls that the limiter lets the task model have; 0 until known

    @property
    def cost(self) -> float:
        return self.eval_cost + self.reflection_cost + self.judgement_cost

    @property
    def open_calls(self) -> int:
        """The slots in use. An episode and the call that it waits for take one between them."""
        others = self.open_reflections + self.open_judgements + self.open_trials
        return max(self.open_evals, self.open_turns) + others
