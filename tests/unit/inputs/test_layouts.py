import json

import openpyxl
import pytest

from evofleet import BadInput
from evofleet.client.data.columns import Columns
from evofleet.client.data.rows import read_rows
from evofleet.pipelines.data.candidates import Candidate
from tests.unit.inputs.reading import in_order, read, saved

METALS = ["glass", "wool", "copper"]
ASKED = "Which?\n\nA. glass\nB. wool\nC. copper"
TURNS = [{"from": "human", "value": "Hi?"}, {"from": "gpt", "value": "Yes"}]
SPAN = {"text": "Oslo", "answer_start": 3}


def sent(example, prompt="Answer."):
    return Candidate.of(prompt).request(example)[-1]["content"]


@pytest.mark.parametrize(
    ("row", "message", "answers"),
    [
        ({"instruction": "Add.", "input": "1 2", "output": "3"}, "instruction: Add.\n\n1 2", ["3"]),
        ({"instruction": "Count.", "input": "", "output": "1"}, "Count.", ["1"]),
        (
            {"instruction": "Who?", "context": "Al.", "response": "Al"},
            "context: Al.\n\nWho?",
            ["Al"],
        ),
        ({"conversations": TURNS}, "Hi?", ["Yes"]),
        ({"input": [{"role": "user", "content": "Na?"}], "ideal": ["x", "y"]}, "Na?", ["x", "y"]),
        ({"item": {"input": "Hi?", "correct_label": "a"}}, "Hi?", ["a"]),
        ({"inputs": {"question": "Hi?"}, "outputs": {"answer": "a"}}, "Hi?", ["a"]),
        ({"vars": {"query": "Hi?"}, "expected": "a"}, "Hi?", ["a"]),
        ({"premise": "P.", "hypothesis": "H.", "label": "no"}, "premise: P.\n\nH.", ["no"]),
        (
            {
                "title": "t",
                "paragraphs": [
                    {"context": "C.", "qas": [{"question": "Q?", "answers": [SPAN] * 2}]}
                ],
            },
            "context: C.\n\nQ?",
            ["Oslo"],
        ),
        (
            {"question": "Q?", "answers": {"text": ["a", "b"], "answer_start": [1, 2]}},
            "Q?",
            ["a", "b"],
        ),
        ({"question": "Q?", "answer": {"value": "a", "aliases": ["b", "a"]}}, "Q?", ["a", "b"]),
        ({"question": "Q?", "answer": "a", "answer_aliases": ["b"]}, "Q?", ["a", "b"]),
        ({"question": "Sort.", "answer": [1, 2]}, "Sort.", ["[1, 2]"]),
        ({"question": "Q?", "answer": '["a", "b"]'}, "Q?", ['["a", "b"]']),
        ({"question": "Q?", "answer": [{"name": "a"}]}, "Q?", ['[{"name": "a"}]']),
    ],
)
def test_a_layout_gives_the_whole_question_and_every_right_answer(row, message, answers):
    (example,) = read([row]).examples()
    assert (sent(example), [example.answer, *example.aliases]) == (message, answers)


def test_a_list_is_one_answer_for_the_json_metric_and_for_the_users_own():
    rows = [{"input": "Q?", "answer": ["a", "b"]}]
    for data in (read(rows, metric="json"), read(rows, needs_answer=False)):
        assert [(row.answer, row.aliases) for row in data] == [('["a", "b"]', ())]


def test_lists_of_which_one_is_empty_are_whole_answers():
    data = read([{"input": "Q?", "answer": ["a", "b"]}, {"input": "R?", "answer": []}])
    assert [example.answer for example in in_order(data)] == ['["a", "b"]', "[]"]


def test_an_instruction_that_the_prompt_places_is_sent_once():
    prompt = "{instruction}|{input}"
    (example,) = read(
        [{"instruction": "Count.", "input": "", "output": "1"}], prompt=prompt
    ).examples()
    assert sent(example, prompt) == "Count.|"


def test_a_question_without_an_answer_in_its_text_is_left_out_with_a_warning():
    asked = [{"question": "Q?", "answers": [SPAN]}, {"question": "R?", "answers": []}]
    data = read([{"paragraphs": [{"context": "C.", "qas": asked}]}])
    assert [row.input for row in data] == ["Q?"]
    assert data.warnings[0].startswith("train[0], question 2: a question with no answer")


@pytest.mark.parametrize(
    "cells",
    [
        {"choices": METALS, "answer": 2},
        {"choices": json.dumps(METALS), "answer": "2"},
        {"choices": METALS, "answer": 3},
        {"choices": METALS, "answer": "2E+00"},
        {"options": METALS, "answer": "Copper"},
        {"options": METALS, "answer": "(c)"},
        {"options": METALS, "answer": "C. copper"},
        {"options": ["A)glass", "B)wool", "C)copper"], "correct": "C"},
        {"options": dict(zip("ABC", METALS, strict=True)), "answer": "C"},
        {"choices": {"text": METALS, "label": ["1", "2", "3"]}, "answerKey": "3"},
        {"choice0": "glass", "choice1": "wool", "choice2": "copper", "label": 2},
        {"Option 1": "glass", "Option 2": "wool", "Option 3": "copper", "label": "3"},
        {"A": "glass", "B": "wool", "C": "copper", "D": "", "answer": "C"},
        {
            "question": {"stem": "Which?", "choices": [{"text": m, "label": m[0]} for m in METALS]},
            "answerKey": "c",
        },
    ],
)
def test_options_are_sent_lettered_and_the_stored_row_stays_as_given(cells):
    row = {"question": "Which?"} | cells
    (example,) = read([row]).examples()
    assert (sent(example), example.answer, list(example.choices)) == (ASKED, "C", METALS)
    assert example.row == json.dumps(row)


def test_all_sets_together_show_whether_options_count_from_one():
    train, val = ([{"question": f"{n}?", "choices": METALS, "answer": n}] for n in (3, 1))
    data = read(train, val=val)
    assert [row.answer for row in data] == ["C", "A"]
    assert "counted from 1" in data.notes[0]


@pytest.mark.parametrize(("answer", "letter"), [(1, "B"), ("1", "C")])
def test_among_numbers_an_integer_is_a_place_and_a_text_is_an_option(answer, letter):
    (row,) = read([{"question": "Q?", "choices": ["3", "2", "1"], "answer": answer}])
    assert row.answer == letter


def test_an_answer_that_is_no_option_is_named():
    rows = [{"question": "Q?", "choices": METALS, "answer": a} for a in ("wool", "glass", "tin")]
    with pytest.raises(BadInput, match=r"train\[2\]: .* option's text, but 'tin'"):
        read(rows)
    example = in_order(read(rows, context_columns=["choices"]))[2]
    assert (sent(example), example.answer) == (f"choices: {json.dumps(METALS)}\n\nQ?", "tin")


@pytest.mark.parametrize("cells", [{"options": ["fast", "cheap"]}, {"a": 5, "b": 3}])
def test_columns_that_the_answers_do_not_choose_from_are_no_options(cells):
    (row,) = read([{"question": "Q?", "answer": 1 if "a" in cells else "Fly."} | cells])
    assert (row.input, row.choices) == ("Q?", ())


def test_option_columns_that_cannot_be_sent_bring_a_warning():
    data = read([{"question": "Q?", "A": "x", "B": "y", "C": "z", "answer": "first"}])
    assert "the columns 'A' to 'C' are not sent as options" in data.warnings[0]


def test_a_comma_among_mathematical_answers_is_no_decimal_mark():
    answers = ["1,2", "10,080", "7", r"\frac{1}{2}"]
    data = read([{"problem": "Solve.", "answer": answer} for answer in answers])
    assert ([example.answer for example in in_order(data)], data.warnings) == (answers, [])


def test_options_that_the_prompt_places_are_sent_once():
    prompt = "{question} (A) {A} (B) {B}"
    (example,) = read(
        [{"question": "Q?", "A": "x", "B": "y", "answer": "y"}], prompt=prompt
    ).examples()
    assert (sent(example, prompt), example.answer) == ("Q? (A) x (B) y", "B")


def test_a_chat_gets_its_options_once_however_often_it_is_read():
    row = {"messages": [{"role": "user", "content": "Which?"}], "choices": METALS, "answer": 2}
    (first,) = read([row]).examples()
    (again,) = read([row | {"messages": json.loads(first.chat)}]).examples()
    assert sent(first) == sent(again) == ASKED


def test_the_first_note_gives_every_column_its_part():
    row = {"ID": 1, "Question": "Q?", "passage": "P", "tone": "dry", "label": "a", "Must Pass": "x"}
    assert read([row], prompt="Be {tone}.").notes == [
        "Columns: input 'question'; answer 'label'; must-pass rows 'must pass'; "
        "context 'passage'; placeholders 'tone'; unused 'id'."
    ]


def test_must_pass_rows_bind_in_train_and_val_and_only_a_file_gives_a_place(tmp_path):
    path = saved(tmp_path, "input,answer,must_pass\na,1,TRUE\nb,2,no\n")
    marked = [{"input": "c", "answer": "3", "must_pass": True}]
    data = read(path, val=marked, test=marked)
    binding = [(e.input, e.where) for e in data.examples() if e.id in data.must_pass_rows()]
    assert binding == [("a", f"{path}:2"), ("c", "")]


@pytest.mark.parametrize(
    ("given", "answers", "warning"),
    [
        ("3,142 0,577 12 1.234,5 n/a", "3.142 0.577 12 1234.5 n/a", None),
        ("3,142 2,718", "3,142 2,718", "rows.csv:2: the comma in '3,142' could be a decimal mark"),
        ("0,577 1,5 2.5", "0,577 1,5 2.5", "rows.csv:2: '0,577' seems to have a decimal comma"),
        ("1,000 2,500 2.5", "1,000 2,500 2.5", None),
    ],
)
def test_a_decimal_comma_is_read_or_its_ambiguity_named(tmp_path, given, answers, warning):
    lines = (f"q{n};{answer}" for n, answer in enumerate(given.split()))
    data = read(saved(tmp_path, "\n".join(["input;answer", *lines])))
    assert [example.answer for example in in_order(data)] == answers.split()
    assert [warning in each for each in data.warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("last", "rows", "outcome"), [(",Total,3", 3, "read as data"), ("TOTAL:,,3", 2, "left out")]
)
def test_a_last_row_of_totals_brings_a_warning(tmp_path, last, rows, outcome):
    data = read(saved(tmp_path, f"id,input,answer\n,Total,1\n2,b,2\n{last}\n"))
    (warning,) = data.warnings
    assert (len(list(data)), "rows.csv:4" in warning, outcome in warning) == (rows, True, True)


@pytest.mark.parametrize(
    "cells",
    [{"expected": "icontains:hola"}, {"answer": "not-equals:a"}, {"__expected": "regex: a"}],
)
def test_a_promptfoo_check_is_refused(cells):
    with pytest.raises(BadInput, match=r"train\[0\]: .* is a promptfoo check"):
        read([{"input": "Hi"} | cells])


def test_an_answer_that_only_starts_like_a_check_is_kept():
    assert [row.answer for row in read([{"input": "Q", "answer": "python: 3"}])] == ["python: 3"]


def test_the_error_about_an_encoding_names_the_option_that_reads_it(tmp_path):
    (path := tmp_path / "rows.csv").write_bytes("input,answer\ncafé,€\n".encode("cp1252"))

    def rows(encoding):
        return read_rows("train", path, Columns(None, None, True, True, encoding=encoding))

    with pytest.raises(BadInput, match=r"rows\.csv:2: .*--encoding cp1252"):
        rows(None)
    with pytest.raises(BadInput, match="encoding: 'ansii' is not the name"):
        rows("ansii")
    assert [(row.input, row.answer) for row in rows("cp1252")] == [("café", "€")]


def test_the_error_about_two_sheets_names_the_option_that_chooses_one(tmp_path):
    book = openpyxl.Workbook()
    for title in ("May", "June"):
        sheet = book.create_sheet(title)
        sheet.append(["input", "answer"])
        sheet.append([title, "a"])
    book.save(path := tmp_path / "rows.xlsx")

    def rows(sheet):
        return read_rows("train", path, Columns(None, None, True, True, sheet=sheet))

    with pytest.raises(BadInput, match=r"'May' and 'June' .* --sheet"):
        rows(None)
    with pytest.raises(BadInput, match="no sheet 'July', only 'Sheet', 'May', 'June'"):
        rows("July")
    assert [row.input for row in rows("June")] == ["June"]


def test_an_encoding_reaches_the_reader_and_an_option_that_applies_to_no_file_is_refused(tmp_path):
    (path := tmp_path / "rows.csv").write_bytes("input,answer\ncafé,a\n".encode("cp1252"))
    assert [row.input for row in read(path, encoding="cp1252")] == ["café"]
    with pytest.raises(BadInput, match="sheet: applies only to"):
        read(path, sheet="May")
    with pytest.raises(BadInput, match="encoding: applies only to"):
        read([{"input": "Q", "answer": "a"}], encoding="cp1252")
