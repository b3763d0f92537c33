"""Running an evaluator in a subprocess: the worker's side, and the two programs that it starts."""
