"""The program that compares mathematics: a pair of expressions a line in, a verdict a line out."""

import json
import signal
import sys

from evofleet.pipelines.scoring.math_equality import equal_mathematics


def main(seconds: float) -> None:
    """Answer until stdin closes. The kernel ends the process if a pair takes more CPU time."""
    answers, sys.stdout = sys.stdout, sys.stderr
    equal_mathematics("x + 1", "1 + x")  # the imports do not count against the first pair
    for line in sys.stdin:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        equal = equal_mathematics(*json.loads(line))
        signal.setitimer(signal.ITIMER_PROF, 0)
        answers.write(f"{json.dumps(equal)}\n")


if __name__ == "__main__":
    main(float(sys.argv[1]))
