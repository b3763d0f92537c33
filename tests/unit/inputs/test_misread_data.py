"""Data that could be misread in silence: decimal commas, encodings and workbooks."""

import openpyxl
import pytest

from evofleet import BadInput
from evofleet.pipelines.scoring.metrics import grade
from tests.unit.inputs.test_layouts import in_order, read, saved


@pytest.mark.parametrize("metric", ["numeric", "math"])
@pytest.mark.parametrize(
    ("cell", "right", "wrong"),
    [
        ("0,75", ["0.75", r"\boxed{0{,}75}"], ["75"]),
        ("2.500,00", ["2500", "2,500.00", "2 500,00"], ["2,5", "0"]),
        ("4,5", ["The answer is 4,5", "It is 4,50."], ["4", "45"]),
        ("19,99 €", ["19,99", "19.99"], ["1999"]),
        ("3,142", ["3.142"], ["3142", "3.142,0"]),
        ("1.000", ["1000"], ["1"]),
        ("-1,5", ["-1.5"], ["1,5"]),
        ("7", ["7,00"], ["3,7", "The answer is 7,5"]),
    ],
)
def test_a_reply_may_have_a_decimal_comma_where_the_answers_do(
    tmp_path, metric, cell, right, wrong
):
    data = read(saved(tmp_path, f"input;answer\na;{cell}\nb;0,5\n"))
    row = in_order(data)[0]
    replies = [cell, *right, *wrong]
    passed = [r for r in replies if grade(metric, r, row.answer, (), aliases=row.aliases)[0]]
    assert passed == [cell, *right]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    ("word", "written", "given", "warnings"),
    [
        ("Größe", "utf-8", "cp1252", 1),
        ("Größe", "cp1252", "cp1252", 0),
        ("size", "utf-8", "cp1252", 0),
        ("Größe", "utf-8", "UTF8", 0),
    ],
)
def test_utf_8_that_is_read_as_another_encoding_warns(
    tmp_path, name, word, written, given, warnings
):
    text = f"input,answer\n{word},1" if name == "a.csv" else f'{{"input": "{word}", "answer": 1}}'
    (tmp_path / name).write_text(text, written)
    data = read(tmp_path / name, encoding=given)
    assert ["valid UTF-8 too" in each for each in data.warnings] == [True] * warnings


def workbook(folder, titles, value=1, form="General"):
    book = openpyxl.Workbook()
    for title in titles:
        sheet = book.create_sheet(title)
        sheet.append(["question", "answer", "share"])
        sheet.append([f"in {title}", value, 0.125])
        sheet["B2"].number_format, sheet["C2"].number_format = form, "0%"
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


@pytest.mark.parametrize(
    ("value", "form", "exact"),
    [(0.125, "0%", "12.5%"), (1234.5, "#,##0", "1234.5"), (0.25, "0%", ""), (0.1 + 0.2, "0.0", "")],
)
def test_an_answer_that_its_format_rounds_brings_a_warning(tmp_path, value, form, exact):
    warnings = read(workbook(tmp_path, ["Rows"], value, form)).warnings
    assert [f"holds {exact}," in each for each in warnings] == [True] * bool(exact)


def test_sets_that_share_a_workbook_take_the_sheets_of_their_names(tmp_path):
    path = workbook(tmp_path, ["Test", "Train"])
    splits = read(path, test=path).splits
    assert [splits[name][0].input for name in ("train", "test")] == ["in Train", "in Test"]
    with pytest.raises(BadInput, match="would get the same sheet"):
        read(path, test=path, sheet="Train")
    with pytest.raises(BadInput, match="Name the sheets Train, Val and Test"):
        read(workbook(tmp_path, ["March", "April"]), test=path)
