"""The table of the layouts that data comes in. Nothing that it does not list is guessed."""

from dataclasses import dataclass
from string import ascii_lowercase

# The names of each part's column, in ranks. A rank counts only where the row has none of an earlier
# one, and two names of one rank are ambiguous.
KNOWN = {
    "input": (
        ("input", "question", "text"),
        ("messages", "conversation", "prompt", "query", "problem", "sentence"),
        ("conversations",),  # ShareGPT
        ("hypothesis", "sentence2", "ctx"),  # GLUE and HellaSwag
        ("instruction",),  # Alpaca and Dolly
    ),
    "answer": (
        ("answer", "label", "expected"),
        ("expected_output", "expected_answer", "ground_truth", "output", "target", "completion"),
        ("ideal", "answers", "answerkey", "correct_answer", "correct_label", "__expected"),
        ("correct",),  # AQuA
        ("response",),  # Dolly
        ("tool_calls", "expected_tool_calls"),
    ),
    "image": (("image", "images", "image_url"),),
}
GENERAL = 2  # the ranks that belong to no one layout
CONTEXT = ("instruction", "context", "passage", "premise", "sentence1", "choices", "options")
INSTEAD_OF_INPUT = "instruction"  # Alpaca leaves the input empty where this says it all
ALIASES = ("aliases", "answer_aliases")

YES = ("true", "yes", "y", "x", "1", "1.0")
HARD = {"hard": YES, "difficulty": ("hard",)}
MUST_PASS = {"must_pass": YES}


@dataclass(frozen=True)
class Nesting:
    """Where the columns are in a record that has no input of its own."""

    under: tuple[str, ...] = ()  # objects whose keys are columns
    each: tuple[str, ...] = ()  # lists within lists, the innermost of which holds the rows


NESTINGS = (
    Nesting(under=("item",)),  # OpenAI's evals
    Nesting(under=("vars",)),  # promptfoo
    Nesting(under=("inputs", "outputs")),  # LangSmith
    Nesting(under=("inputs", "expectations")),  # MLflow
    Nesting(under=("inputs",)),
    Nesting(each=("paragraphs", "qas")),  # SQuAD
)

# A chat's turns: the keys of the speaker and of what is said, and each speaker's role.
TURNS = (("role", "content"), ("from", "value"))
ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "gpt": "assistant",
    "function_call": "assistant",  # whose text is its calls
    **dict.fromkeys(("tool", "function", "observation"), "tool"),
}
TOOL_COLUMNS = ("tools", "functions")
SYSTEM_BESIDE = {"conversations": "system"}  # ShareGPT keeps a chat's system message in a column

# An answer that is an object: the keys that identify it, and those that hold the right answers.
ANSWER_OBJECTS = (
    ({"text", "answer_start"}, ("text",)),  # SQuAD
    ({"value", "aliases"}, ("value", "aliases")),  # TriviaQA
)

# Options are in one column, or in a series of columns from its start.
OPTION_LISTS = ("choices", "options", "endings")
OPTION_SERIES = tuple(
    tuple(f"{stem}{mark}" for mark in marks)
    for stem in ("", "choice", "choice_", "option", "option_", "ending", "answer_")
    for marks in (ascii_lowercase, range(26), range(1, 27))
    if stem or marks == ascii_lowercase
)
STEM = "stem"  # ARC and CommonsenseQA put the question and its options in one object

# A rated log has a rating and a reply. Under a name in THUMBS a value must be a thumb. A name in
# RATINGS may hold something else, such as stars, and is then no rating.
THUMBS = ("thumbs", "thumb", "thumbs_up", "thumbs_up_down", "liked")
RATINGS = ("rating", "user_rating", "vote", "helpful", "feedback", "user_feedback", "user_score")
REPLIES = (
    *("output", "response", "reply", "completion"),
    *("model_output", "model_response", "actual_output", "assistant_response", "bot_response"),
)
LAST_REPLY_NAME = "answer"  # in a log with none of those, this is what production answered
COMMENTS = ("comment", "comments", "user_comment", "feedback_text", "feedback", "user_feedback")
UP = (*YES, "+1", "+", "up", "thumbs_up", "thumbsup", "👍", "like", "liked", "good", "positive")
DOWN = (
    *("false", "no", "n", "0", "0.0", "-1", "-1.0", "down", "thumbs_down", "thumbsdown", "👎"),
    *("dislike", "disliked", "bad", "negative"),
)
UNRATED = ("", "none", "null", "nan", "n/a", "-", "neutral")

# promptfoo writes a check in the place of an answer, as in `icontains:hola`. The plain words are
# taken for checks only in its own column, or with no space after the colon.
CHECK_COLUMN = "__expected"
CHECKS = r"icontains(-\w+)?|contains-\w+|starts-with|llm-rubric|model-graded-\w+|is-(json|xml|sql)"
PLAIN_CHECKS = r"contains|equals|regex|similar|levenshtein|factuality|javascript|python|fn|grade"

TOTALS = ("total", "totals", "grand total", "sum", "average", "summe", "gesamt", "totale", "合計")
