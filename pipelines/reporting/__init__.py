"""What users see of a run's state.

`schemas` holds the public records. `build_result`, `build_report` and `build_events` fill them in,
with `scorecards` for each candidate's scores, `gain` for the gain and `result_warnings` for the
warnings. `diffs` compares two prompts, and `formatting` puts figures into words.
"""
