"""Scoring: from the task model's reply to a score and feedback.

`answer_extraction` finds the answer that a reply states. `number_extraction`, `label_extraction`,
`choice_extraction` and `math_extraction` read it as a number, a label, a letter or mathematics.
`metrics` and `json_metrics` are the built-in metrics, `metric_selection` says which suits the
data, and `released` has those of older runs. `llm_judge` has the judge model's requests.
`objectives`, `side_info` and `opt_state` serve users' own metrics and evaluators.

The reflection model's replies are parsed in `strategies.reply_parsing`.
"""
