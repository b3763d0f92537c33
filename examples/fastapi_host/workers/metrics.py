"""Runs name this metric by its import path, so its module is on the app's allowlist."""


def names_the_queue(output, row):
    return row["answer"] in output, f"The right queue is {row['answer']}."
