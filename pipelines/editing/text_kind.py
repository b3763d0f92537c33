"""Telling code from prose, by the share of its lines that look like code."""

import re

_CODE_LINE = re.compile(
    r"\s*(?:def|class|import|from \S+ import|return|fn|func|function|let|const|var|#include|#!"
    r"|SELECT|FROM|WHERE|JOIN|GROUP BY|ORDER BY|WITH)\b"
    r"|\s*[\w.\[\], ]{1,60}(?<!\s)\s*[-+*/:]?=(?!=)"  # an assignment
    r"|\s*[\w.]+\(.*\)[;,]?\s*$"  # a call
    r"|\s*(?:if|elif|else|for|while|try|except|with)\b.*:\s*$"
    r"|.*(?:\);|\) ?\{)\s*$"
)
_CODE_SHARE = 0.3
_LINES, _WIDTH = 400, 200  # that are read


def is_code(text: str) -> bool:
    """Return whether `text` is a program or a query. Fenced examples in a prompt do not count."""
    outside = "".join(text.split("```")[::2])
    lines = [line[:_WIDTH] for line in outside.splitlines() if line.strip()][:_LINES]
    return sum(bool(_CODE_LINE.match(line)) for line in lines) > _CODE_SHARE * len(lines)
