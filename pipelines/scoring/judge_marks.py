"""Finds the mark in a judge's reply, in the forms that models write it."""

import re

TOP_MARK = 10

_AS_ASKED = re.compile(r"<score>\s*(\d{1,2}(?:\.\d{1,4})?)\s*(?:/\s*10\s*)?</score>", re.IGNORECASE)
_LOOK = r"[\s*_`\[\]\"']{0,12}"  # spaces, Markdown, quotes and the brackets of [[9]]
_NUMBER = r"\d{1,3}(?:[.,]\d{1,4})?"
_MARK = rf"(?P<mark>-?{_NUMBER})"
_SCALE = rf"(?:{_LOOK}(?:(?:/|\(?out of){_LOOK}(?P<top>\d{{1,3}})(?:\.0)?\)?|(?P<percent>%)))"
_WHOLE = r"(?![.,]?\d|\w| ?[-–/] ?\d| (?:to|or) \d)"  # and so no range, such as 7-8  # noqa: RUF001
_NAME = r"(?:score|mark|rating|grade)"
_IS = rf"(?: ?\([^()\n]{{1,20}}\))?{_LOOK}(?:[:=]|\sis\b:?|\n){_LOOK}"
_STATED = rf"{_MARK}(?>{_SCALE}?){_WHOLE}"
# From the surest form to the least. A lesser one may be a quotation, or the mark of one criterion.
_FORMS = [
    re.compile(form, re.IGNORECASE | re.MULTILINE)
    for form in (
        rf"<score>\s*+{_LOOK}(?:{_NAME}{_IS})?{_STATED}\.?{_LOOK}\s*+</score>",
        rf"(?:^|[{{,])\s{{0,40}}[\"']{_NAME}[\"'] ?:{_LOOK}{_STATED}",
        rf"(?<![a-z])(?:overall|final|total)[ _]{_NAME}{_IS}{_STATED}",
        rf"^[ \t#>*_`-]{{0,12}}{_NAME}{_IS}{_STATED}",
        rf"(?<![a-z]){_NAME}{_IS}{_STATED}",
        rf"(?:\A{_LOOK}|(?<![\w/.,-])(?={_NUMBER}{_LOOK}(?:/|out of) ?10\b)){_STATED}"
        rf"{_LOOK}\.?{_LOOK}\Z",
    )
]


def find_mark(verdict: str) -> tuple[float, str] | None:
    """Return the last mark in the surest form, from 0 to 1, and the reply without its tags.

    A mark that is off its scale is none, and no earlier one stands in for it.
    """
    for form in _FORMS:
        if found := list(form.finditer(verdict.strip())):
            last = found[-1]
            mark = float(last["mark"].replace(",", "."))
            top = 100 if last["percent"] else int(last["top"] or TOP_MARK)
            reasons = _FORMS[0].sub("", verdict).strip()
            return (mark / top, reasons) if top and 0 <= mark <= top else None
    return None


def tagged_mark(verdict: str) -> tuple[float, str] | None:
    """Return the last mark that is exactly in the form asked for, even in the judge's thinking."""
    marks = _AS_ASKED.findall(verdict)
    if not marks or float(marks[-1]) > TOP_MARK:
        return None
    return float(marks[-1]) / TOP_MARK, _AS_ASKED.sub("", verdict.rpartition("</think>")[2]).strip()
