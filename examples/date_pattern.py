"""Optimize a regular expression. Each match has its own process, as a pattern can run for ever.

python -m examples.date_pattern REFLECTION_MODEL
"""

import re
import sys

import evofleet

DATES = ["2024-01-31", "1999-12-01", "2031-06-30", "2000-10-10"]
OTHERS = ["2024-13-01", "2024-00-10", "24-01-31", "2024-1-5", "2024-01-32", "2024-01-00"]
ROWS = [{"text": text, "is_date": text in DATES} for text in DATES + OTHERS]


def sorts_it_rightly(pattern, row):
    matched = re.fullmatch(pattern, row["text"]) is not None
    return matched == row["is_date"], {"matched": matched}


if __name__ == "__main__":
    result = evofleet.optimize(
        r"[\d-]+",
        evaluator="examples.date_pattern:sorts_it_rightly",
        isolate=True,
        metric_timeout=10,
        train=ROWS,
        objective="A Python regular expression that matches dates of the form YYYY-MM-DD alone.",
        reflection_model=sys.argv[1],
        target=1,
        max_evals=300,
    )
    print(f"{result.seed.val.score:.2f} -> {result.best.val.score:.2f}", result.best.text, sep="\n")
