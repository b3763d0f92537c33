"""The program that renders Jinja. Each line of JSON on stdin gets one on stdout."""

import json
import resource
import signal
import sys

from evofleet.pipelines.data.jinja import SECONDS, BadTemplate, render

_MEMORY = 512 * 2**20  # bytes


def main() -> None:
    """Answer until stdin closes. The kernel ends a render that its own deadline cannot."""
    if sys.platform == "linux":  # macOS rejects this limit
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    for line in sys.stdin.buffer:
        signal.setitimer(signal.ITIMER_PROF, 2 * SECONDS)
        try:
            answer = {"text": render(*json.loads(line))}
        except BadTemplate as error:
            answer = {"error": str(error)}
        sys.stdout.write(json.dumps(answer) + "\n")


if __name__ == "__main__":
    main()
