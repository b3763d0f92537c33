"""Shows a model a row's logged reply, rating and comment, each labelled for what it is."""

from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.text import clip, fold, quoted

_LENGTH = 6000  # characters of the reply, and of the comment
_VERDICTS = {
    True: "liked it",
    False: "rejected it, so it is not an answer to match",
    None: "did not rate it, so it may be wrong",
}


def feedback_on(example: Example) -> str:
    """Describe what a user made of an earlier reply to this row, if anything is known of that."""
    logged = example.logged
    if logged is None or (logged.liked is None and not logged.comment):
        return ""
    told = f"In production, a user got another reply to this input, and {_VERDICTS[logged.liked]}."
    parts = {"logged_reply": logged.reply, "user_comment": logged.comment}
    return "\n".join([told, *(quoted(tag, clip(t, _LENGTH)) for tag, t in parts.items() if t)])


def gold_answer(example: Example) -> str | None:
    """Return the row's answer, unless that is only a logged reply that was liked."""
    is_logged = example.logged and fold(example.answer_column or "") in example.logged.columns
    return None if is_logged else example.answer
