"""Whether two expressions are equal mathematics, by math-verify."""

import logging
import re
from typing import Any

_PLAIN_ROOT = re.compile(r"(?<!\\)(?:sqrt|√) ?(?:\(([^()]*)\)|(\d+|[a-z]))")
_BASE = re.compile(r"\d[A-Z]*[})]?_\{? ?(\d+)")


def equal_mathematics(expected: str, given: str) -> bool:
    """Return whether two expressions, in LaTeX or plain text, are equal.

    It works on any thread, because math-verify's own deadline, a signal, is off. Some expressions
    take forever, so a worker calls it in a process that it can kill.
    """
    bases = [set(_BASE.findall(each)) for each in (expected, given)]
    if all(bases) and bases[0] != bases[1]:  # math-verify drops the 8 of 52_8
        return False

    from math_verify import verify  # slow to import

    logging.getLogger("math_verify").setLevel(logging.ERROR)  # it warns that its deadline is off
    return bool(verify(_parsed(expected), _parsed(given), timeout_seconds=None))


def _parsed(expression: str) -> Any:
    from math_verify import LatexExtractionConfig, parse

    latex = _PLAIN_ROOT.sub(r"\\sqrt{\1\2}", expression.replace("**", "^"))
    latex = re.sub(r"(?<![\\a-z])pi\b|π", r"\\pi ", latex)
    config = LatexExtractionConfig(boxed_match_priority=0)
    return parse(f"$\\boxed{{{latex}}}$", [config], parsing_timeout=None)
