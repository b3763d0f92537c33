"""The scheduler: what a run does next, and the service that carries it out.

`planner` makes each decision from three kinds of pure policy: `promotion` (which rows to score,
and who is promoted or pruned), `proposal` (which parent and strategy make the next child) and
`limits` (budgets, concurrency and when to stop). Only `service` does I/O.
"""
