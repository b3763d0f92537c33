"""How much a run may do: its budget, its concurrency, the sizes of its rungs, and when it stops."""
