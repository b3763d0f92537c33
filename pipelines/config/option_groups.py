"""The options that score a candidate itself, in place of a task model and a metric."""

EVALUATORS = ("evaluator", "batch_evaluator", "command", "adapter", "program")
