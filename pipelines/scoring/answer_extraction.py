"""Finding the answer that the task model's reply states. Every built-in metric starts here."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NOUN = r"(?:answer(?: (?:choice|option))?|(?:correct|right|best) (?:choice|option))"
_ASIDE = r"(?: \([^()\n]{1,40}\)|,? (?:to|for) (?:th\w+|your) (?:question|problem)|, \w{1,12},)?"
_VERB = r"(?: (?:is|was|(?:would|should|must|will|seems to) be)\b[*_]{0,2} ?:?|[*_\"']{0,2} ?[:=])"
_STATES = re.compile(
    r"(?P<box>\\(?:boxed|fbox) ?\{)"
    # "### 1. Add them" is a heading.
    r"|(?P<hashes>(?<!#)#{3,4}(?=[\s*$€£]{0,8}(?:-?[$€£]?\.?\d(?!\d*[.)] +\S)|(?-i:[A-Z]) *$)))"
    rf"|\b(?P<final>final[ _](?=answer\W{{0,2}}:))?"
    rf"(?<!wrong )(?<!incorrect ){_NOUN}{_ASIDE}{_VERB}"
    r"|^[#* ]{0,8}(?P<heading>final )?answer[* ]{0,4}$"
    r"|答案[是为:\uff1a][:\uff1a]?",
    re.IGNORECASE | re.MULTILINE,
)
_CLASSIFIES = re.compile(
    r"\b(?:label|category|class|classification|sentiment|intent|verdict|prediction|decision"
    rf"|conclusion|output|result)(?: (?:of|for) th\w+ \w{{1,20}})?{_VERB}"
    r"|\b(?:classif|categori[sz]|label)\w{0,4}(?: \w{1,20}){0,3} as\b:?",
    re.IGNORECASE,
)
# These go on to talk about an answer, and do not give one.
_REMARK = re.compile(
    r"(?:(?:in)?correct|based on|dependent on|followed by|supported by"
    r"|derived|obtained|consistent with|because)\b ?[a-z]",
)
_LEAD_IN = re.compile(
    r"(?:\s|[*_]{2}(?=\s)|(?:therefore|thus|clearly|probably|(?:most )?likely|indeed|as follows"
    r"|I (?:think|believe)(?: it is)?)\b[,:]?(?=\s))*"
)
_NEXT_QUESTION = re.compile(r"\n(?:Q|Question|Problem):")
_JSON_VALUE = re.compile(r'"((?:[^"\\]|\\.)*)"|[^,}\n]*')
_BRACE = re.compile(r"\\.|[{}]")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b(?:St|Mr|Ms|Dr|vs)\.)[*\"')]{0,3}\s+(?![a-z])|(?<=。)|\n"
)
_REASON = re.compile(
    r"[,;]? \(?(?:since|because)\b|[,;] (?:as|which|not|but|so|given)\b| [—\u2013] "
)
_WRAPPING = "*_`\"'“”\u2018\u2019 \t\n"
# Bounds that keep the time linear in a reply that repeats itself.
_MOST_STATEMENTS, _LONGEST_STATEMENT = 20, 4000

HEDGE = r"[\s*)\]\"'$]{0,6}(?:,? ?\b(?:or|and)\b|/|,)[\s*(\[\"'$]{0,6}"  # between two answers


class Statement(NamedTuple):
    """A place where a reply says what its answer is."""

    text: str  # a box's content, or the rest of the paragraph after words such as "answer is"
    start: int  # of the words or the mark that announce it
    end: int
    boxed: bool = False

    @property
    def clause(self) -> str:
        """The answer without what follows it: later sentences, and a reason."""
        return self.text if self.boxed else without_reason(sentences(self.text)[0])


def answer_of(reply: str) -> str:
    """Return the answer in a reply: its last `<answer>` block, or all after its thinking.

    The built-in metrics score this part. It is empty where the reply ends inside a `<think>` block.
    """
    said = after_thinking(reply)
    _, opened, block = said.rpartition("<answer>")
    return (block.partition("</answer>")[0] if opened else said).strip()


def after_thinking(reply: str) -> str:
    """Return what follows the last `</think>`, or "" if the reply ends while thinking."""
    _, closed, said = reply.rpartition("</think>")
    still_thinking = "<think>" in said if closed else said.lstrip().startswith("<think>")
    return "" if still_thinking else said


def statements(text: str, *, of_labels: bool = False) -> list[Statement]:
    """Return where `text` states its answer, the most binding first.

    A box, `####` or "Final answer:" binds more than "the answer is", and a later statement more
    than an earlier one. With `of_labels`, words such as "Category:" count too, after those.
    """
    marks = list(_STATES.finditer(text))
    # A model that was shown examples may go on to invent a question, and answer that.
    if marks and (invented := _NEXT_QUESTION.search(text, marks[0].end())):
        marks = [mark for mark in marks if mark.start() < invented.start()]
    marks.sort(key=lambda mark: (_force(mark), mark.start()), reverse=True)
    marks += reversed(list(_CLASSIFIES.finditer(text))) if of_labels else ()
    found = (_statement(text, mark) for mark in marks[:_MOST_STATEMENTS])
    return [each for each in found if each.text and not _REMARK.match(each.text)]


def stated_texts(text: str) -> list[str]:
    """Return the readings of the answer that `text` states, the shortest last, if it states one."""
    for stated in statements(text)[:1]:
        line = stated.text.partition("\n")[0]
        readings = (stated.text, line, without_reason(line), sentences(line)[0], stated.clause)
        return [bare(each) for each in readings]
    return []


def conclusions(text: str) -> Iterator[str]:
    """Yield the parts that may be the answer on their own, in a reply that states none."""
    lines = [line for line in text.splitlines() if line.strip()] or [""]
    # The last of several such lines is an item of a list.
    if len(lines) == 1 or (len(lines[0].split()) > 3) != (len(lines[-1].split()) > 3):
        yield from (bare(lines[-1]), bare(lines[0]))


def sentences(text: str) -> list[str]:
    """Split `text` into its sentences and lines. There is at least one."""
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()] or [""]


def without_reason(sentence: str) -> str:
    """Return a sentence up to a clause such as "since ..." or ", not ..."."""
    reason = _REASON.search(sentence, 1)
    return sentence[: reason.start()] if reason else sentence


def bare(text: str) -> str:
    """Return `text` without Markdown or quotation marks around it, or a full stop after it."""
    text = re.sub(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", r"\1", text)
    return text.strip(_WRAPPING).rstrip(".。").strip(_WRAPPING) or text.strip()


def _force(mark: re.Match[str]) -> int:
    """Return how much a statement binds. What the answer "would be" may be only a supposition."""
    return 0 if "would" in mark[0] else 1 if mark.lastgroup is None else 2


def _statement(text: str, mark: re.Match[str]) -> Statement:
    rest = text[mark.end() : mark.end() + _LONGEST_STATEMENT]
    if mark.lastgroup == "box":
        content = _up_to_closing_brace(rest)
        return Statement(content.strip(), mark.start(), mark.end() + len(content), boxed=True)
    lead_in = _LEAD_IN.match(rest)
    skipped = lead_in.end() if lead_in else 0
    said = rest[skipped:].partition("\n\n")[0]
    if '"' in mark[0] and (value := _JSON_VALUE.match(said)):
        said = value[0] if value[1] is None else value[1].replace("\\\\", "\\")
    return Statement(said.strip(), mark.start(), mark.end() + skipped + len(said))


def _up_to_closing_brace(text: str) -> str:
    """Return `text` up to the brace that closes one which is open at its start."""
    depth = 1
    for brace in _BRACE.finditer(text):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return text[: brace.start()]
    return text
