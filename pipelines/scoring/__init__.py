"""Scoring: from the task model's reply to a score and feedback.

`answer_extraction` parses a reply into its answer, and `number_extraction` finds the number in it.
`metrics` and `json_metrics` are the built-in metrics, and `llm_judge` has the judge model's
requests. `objectives`, `side_info` and `opt_state` serve users' own metrics and evaluators.

The reflection model's replies are parsed in `strategies.reply_parsing`.
"""
