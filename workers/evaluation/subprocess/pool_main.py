"""The program of a `ProcessPool`. Each line of JSON on stdin gets one on stdout."""

import json
import resource
import signal
import sys
from pkgutil import resolve_name


def main(name: str, seconds: float, memory: int) -> None:
    """Answer until stdin closes. The kernel ends the process if a call takes more CPU time."""
    answers, sys.stdout = sys.stdout, sys.stderr
    function = resolve_name(name)()  # its imports do not count against the first call
    if memory:
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    for line in sys.stdin.buffer:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            answer = {"value": function(*json.loads(line))}
        except MemoryError:
            answer = {"error": "it takes too much memory"}
        except Exception as error:  # noqa: BLE001  (handed to the worker)
            answer = {"error": f"{type(error).__name__}: {error}"}
        signal.setitimer(signal.ITIMER_PROF, 0)
        answers.write(json.dumps(answer) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
