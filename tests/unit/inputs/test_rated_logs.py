import pytest

from evofleet import BadInput
from tests.unit.inputs.reading import in_order, read


def log(up="up", down="down", reply="output", rating="thumbs", comment="feedback"):
    return [
        {"input": "a", reply: "Good.", rating: up, comment: ""},
        {"input": "b", reply: "Rude.", rating: down, comment: "Be polite."},
        {"input": "c", reply: "Unread.", rating: None, comment: None},
    ]


@pytest.mark.parametrize(
    "rows",
    [
        log(),
        log(True, False, rating="liked"),
        log(1, -1, reply="response", rating="rating", comment="Comment"),
        log("👍🏽", "👎", reply="Model Output", rating="Thumbs Up"),
        log("Thumbs up", "thumbs-down", reply="answer", rating="feedback", comment="comment"),
    ],
)
def test_only_a_liked_reply_is_an_answer(rows):
    data = read(rows)
    assert [
        (e.answer, e.logged.reply, e.logged.liked, e.logged.comment) for e in in_order(data)
    ] == [
        ("Good.", "Good.", True, ""),
        (None, "Rude.", False, "Be polite."),
        (None, "Unread.", None, ""),
    ]
    assert data.is_rated_log


def test_choosing_the_reply_as_the_answer_column_does_not_make_a_rejected_one_right():
    assert [e.answer for e in in_order(read(log(), answer_column="output"))] == [
        "Good.",
        None,
        None,
    ]


def test_the_rejected_end_of_a_chat_is_neither_sent_nor_the_answer():
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Rude."}]
    (row,) = read([{"messages": chat, "thumbs": "down"}])
    assert (row.answer, row.logged.reply, "Rude" in row.chat + row.input) == (None, "Rude.", False)


def test_corrections_and_liked_replies_together_are_gold_answers():
    fixes = ("", "Kind.", "Read.")
    data = read([row | {"expected_output": fix} for row, fix in zip(log(), fixes, strict=True)])
    assert [example.answer for example in in_order(data)] == ["Good.", "Kind.", "Read."]
    assert not data.is_rated_log


@pytest.mark.parametrize("name", ["output", "thumbs", "feedback"])
def test_no_part_of_the_log_can_be_sent_to_the_task_model(name):
    for options in ({"prompt": f"Mind {{{name}}}."}, {"context_columns": [name]}):
        with pytest.raises(BadInput, match=f"'{name}', but a log's reply"):
            read(log(), **options)


def test_a_metric_that_needs_answers_is_refused():
    with pytest.raises(BadInput, match=r"train\[1\]: the metric exact needs an answer"):
        read(log(), metric="exact")


def test_an_unknown_thumb_is_refused_and_stars_bring_a_warning():
    with pytest.raises(BadInput, match=r"train\[1\]: 'meh' in 'thumbs' is neither"):
        read(log(down="meh"))
    data = read(log(5, 1, rating="rating"))
    assert not data.is_rated_log
    assert "'5' in 'rating' is neither up nor down" in data.warnings[0]


def test_a_rating_without_a_reply_is_an_ordinary_column():
    (row,) = read([{"text": "Fine.", "rating": "positive", "label": "keep"}])
    assert (row.answer, row.logged) == ("keep", None)
