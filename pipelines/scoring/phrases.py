"""Finding whole words and phrases in a text."""

import re
from functools import lru_cache

# A letter or digit of a script that puts spaces between its words.
WORD = r"[^\W\u0e00-\u0eff\u2e80-\U0003ffff]"


@lru_cache(maxsize=256)
def finder(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """Compile a pattern that finds whole phrases, the longest first.

    It finds no "4" in "42" or "4.5", and no "spam" in "not spam" when both are phrases.
    """
    patterns = map(_whole, sorted(filter(None, phrases), key=len, reverse=True))
    return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)


def _whole(phrase: str) -> str:
    """Return a pattern for `phrase` that does not match inside a longer word or number."""
    before = f"(?<!{WORD})" if re.match(WORD, phrase[0]) else ""
    after = f"(?!{WORD})" if re.match(WORD, phrase[-1]) else ""
    if phrase[0].isdigit():
        before += r"(?<!\d[.,])(?<!(?<!\w)-)"
    if phrase[-1].isdigit():
        after += r"(?![.,]\d)"
    return before + re.escape(phrase) + after
