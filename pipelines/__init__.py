"""The method's data and pure functions. Nothing here does I/O.

From the top layer down:

    reporting    results, reports and events, built from a run's state
    strategies   ways to propose children; `reply_parsing` reads the reflection model's reply
    state        a run's log entries, and the run state that they add up to
    scoring      metrics and the LLM judge; `answer_extraction` reads the task model's reply
    editing      edits, editable regions and three-way merges of a candidate's text
    stats        paired comparisons and intervals
    config       a run's validated options
    data         examples, candidates, chat messages and outcomes

`chain` builds a job's Celery chain, for the queues in `queue_names`. `errors`, `records` and `text`
serve every layer.
"""
