"""Groups of options by name. The command line reads them, so nothing slow is imported here."""

EVALUATORS = ("evaluator", "batch_evaluator", "command", "adapter", "program")
VERIFYING = (
    *(
        f"{role}_{part}"
        for role in ("task", "judge")
        for part in ("model", "api_base", "params", "price")
    ),
    *("input_column", "answer_column", "image_column", "context_columns"),
    *("api_base", "timeout", "retries", "transport", "redis"),
    *("metric", "json_schema", "rubric", "scoring_fn", "metric_timeout"),
    *(*EVALUATORS, "serial", "isolate", "memory_mb"),
    *("max_evals", "max_cost", "concurrency", "priority"),
)
