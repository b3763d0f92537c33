"""Every format but JSONL, and what Python programs hold their rows in."""

import csv
import io
import json
import zipfile
from dataclasses import replace
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet import BadInput
from evofleet.client.build.plan import plan_run
from evofleet.client.data import excel
from evofleet.client.data.columns import Columns
from evofleet.client.data.rows import read_rows

USUAL = Columns(None, None, needs_input=True, needs_answer=True)
PAIRS = [("Bond, James", "007"), ('a "b"; c', "NA"), ("two\nlines", "1,000")]
RECORDS = [{"question": question, "answer": answer} for question, answer in PAIRS]


def delimited(separator=",", header=("question", "answer"), rows=PAIRS):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([header, *rows])
    return file.getvalue()


def pairs(source):
    return [(row.input, row.answer) for row in read_rows("train", source, USUAL)]


def saved(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.csv", delimited(), "utf-8-sig"),
        ("a.CSV", delimited(";"), "utf-8"),
        ("a.csv", "sep=;\r\n" + delimited(";"), "utf-8"),
        ("a.tsv", delimited("\t"), "utf-8"),
        ("a.txt", delimited("\t"), "utf-16"),
        ("a.csv", "Tickets, March\n,\n\n" + delimited() + ",\n\n", "utf-8"),
        ("a.csv", delimited(header=(" Question ", "Expected Output")), "utf-8"),
        ("a.csv", delimited(rows=PAIRS[:1]) + delimited(rows=PAIRS[1:]), "utf-8"),
        (
            "a.csv",
            delimited(header=("", "text", "label", ""), rows=[(1, *p) for p in PAIRS]),
            "utf-8",
        ),
        ("a.json", json.dumps(RECORDS, indent=2), "utf-8"),
        ("a.json", json.dumps({"version": 1, "data": RECORDS}), "utf-8"),
        ("a.json", "\n".join(map(json.dumps, RECORDS)), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_keeps_what_was_typed(tmp_path, name, text, encoding):
    assert pairs(saved(tmp_path, name, text, encoding)) == PAIRS


def test_tabs_without_quoting_keep_their_quotation_marks(tmp_path):
    assert pairs(saved(tmp_path, "a.tsv", 'text\tlabel\n"Hi" he said\tx\n')) == [
        ('"Hi" he said', "x")
    ]


CELL = st.text(',;|\t"\n ab', min_size=1).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_cells_survive_any_separator(tmp_path_factory, rows, separator):
    file = saved(tmp_path_factory.getbasetemp(), "any.csv", delimited(separator, rows=rows))
    assert pairs(file) == rows


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.csv", "text,label\nok,a\nBond, James,b\n", r"a\.csv:3: the row has more cells"),
        ("a.csv", 'text,label\n"open,a\nok,b\n', r"a\.csv:2: .*must be closed"),
        ("a.csv", "text,label,Label\nok,a,b\n", "'label' twice"),
        ("a.csv", "mail,queue\nok,a\n", "it needs 'input'.* has \\['mail', 'queue'\\]"),
        ("a.csv", "text,label\nok\n", r"a\.csv:2: the row has no answer"),
        ("a.csv", "text,label\n", "there are no rows"),
        ("a.xlsx", "text,label\n", "no .xlsx workbook"),
        ("a.parquet", "text,label\n", "no Parquet file"),
        ("a.xls", "", "save it as"),
    ],
)
def test_a_file_that_cannot_be_read_for_sure_is_refused(tmp_path, name, text, problem):
    with pytest.raises(BadInput, match=problem):
        pairs(saved(tmp_path, name, text))


def test_a_workbook_is_read_as_it_shows(tmp_path, monkeypatch):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Rows")
    for row in (["Tickets"], [], ["Question", "Answer"]):
        sheet.append(row)
    cells = [(7, "000"), (1000, "#,##0"), (0.5, "0%"), (42.0, "General"), ("NA", "@")]
    for value, form in [*cells, (date(2024, 2, 1), "d/m/yy")]:
        sheet.append(["q", value])
        sheet.cell(sheet.max_row, 2).number_format = form
    book.save(file := tmp_path / "a.xlsx")
    assert [answer for _, answer in pairs(file)] == [
        "007",
        "1,000",
        "50%",
        "42",
        "NA",
        "2024-02-01",
    ]
    book.copy_worksheet(sheet)
    book.save(file)
    with pytest.raises(BadInput, match="both the sheets 'Rows' and 'Rows Copy'"):
        pairs(file)
    monkeypatch.setattr(excel, "_LARGEST_UNPACKED", 2**20)
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(2**21))
    with pytest.raises(BadInput, match="unpacks to more than"):
        pairs(file)


def test_frames_parquet_and_hugging_face_data_sets(tmp_path):
    import datasets
    import pandas as pd

    frame = pd.DataFrame(RECORDS, index=[5, 3, 9]).assign(at=pd.Timestamp(0), gap=[1, None, 2])
    frame.to_parquet(tmp_path / "a.parquet")
    frame[["question", "answer"]].to_json(tmp_path / "a.json")
    assert pairs(frame) == pairs(tmp_path / "a.parquet") == pairs(tmp_path / "a.json") == PAIRS
    numbered = datasets.Dataset.from_list(RECORDS).class_encode_column("answer")
    assert pairs(numbered) == PAIRS
    with pytest.raises(BadInput, match="one split of a data set"):
        pairs(datasets.DatasetDict(train=numbered))


def request_for(row, prompt="Route it.", **options):
    plan = plan_run({"prompt": prompt, "train": [row], "val": [row], **MODELS, **options})
    return plan.seeds[0].candidate.request(plan.rows[0])


MODELS = {"task_model": "openai/task", "reflection_model": "openai/reflection"}


def test_further_columns_fill_placeholders_or_come_before_the_input():
    row = {"input": "Who?", "answer": "Ann", "Context": "Ann did.", "tone": "dry", "why": "secret"}
    system, user = request_for(row, "Be {tone}.")
    assert (system["content"], user["content"]) == ("Be dry.", "Context: Ann did.\n\nWho?")
    assert request_for(row, "Read {context}")[-1]["content"] == "Who?"
    assert request_for(row, context_columns="tone")[-1]["content"] == "tone: dry\n\nWho?"


def test_a_chat_keeps_its_turns_and_its_last_reply_is_the_answer():
    said = [("system", "Be kind."), ("user", "Hi"), ("assistant", "Yes?"), ("user", "Help")]
    chat = [{"role": role, "content": text} for role, text in [*said, ("assistant", "billing")]]
    assert request_for({"messages": chat}) == [
        {"role": "system", "content": "Route it.\n\nBe kind."},
        *chat[1:4],
    ]


def test_an_image_is_sent_from_beside_its_file(run, serve, tmp_path):
    from PIL import Image

    for shade in (0, 255):
        Image.new("L", (2, 2), shade).save(tmp_path / f"{shade}.png")
    file = saved(tmp_path, "a.csv", "image,label\n0.png,dark\n255.png,light\n")
    provider, seen = serve(), []
    provider.script = lambda request: seen.append(request.body["messages"][-1]["content"])
    run(provider, train=file, val=file, max_rounds=1, parents=1)
    urls = {part["image_url"]["url"] for parts in seen if isinstance(parts, list) for part in parts}
    assert [url[:22] for url in urls] == ["data:image/png;base64,"] * 2
    with pytest.raises(BadInput, match=r"b\.csv:2: an image must be a PNG"):
        pairs(saved(tmp_path, "b.csv", "image,label\na.csv,dark\n"))


@pytest.mark.parametrize(
    ("name", "text", "first"),
    [
        ("a.tsv", 'text\tlabel\n"I love it\tpos\nmeh\tneg\nawful"\tneg\n', ('"I love it', "pos")),
        ("a.csv", "label,text\ncode,    return x\n", ("    return x", "code")),
        ("a.csv", 'label, text\nyes, "a, b"\n', ("a, b", "yes")),
        (
            "a.json",
            '{"columns": ["text", "label"], "index": [0], "data": [["a", "b"]]}',
            ("a", "b"),
        ),
        ("a.jsonl", '{"text": "a", "label": "b", "tests": [{"x": 1}, {"x": 2}]}', ("a", "b")),
    ],
)
def test_marks_spaces_and_lists_in_a_row_stay_in_it(tmp_path, name, text, first):
    assert pairs(saved(tmp_path, name, text))[0] == first


@pytest.mark.parametrize(
    ("text", "needs_input", "first"),
    [
        (",path,wanted\n0,a.py,yes\n1,b.pyi,no\n", False, {"path": "a.py", "wanted": "yes"}),
        ("text,kind\nimage,question\n", True, {"text": "image", "kind": "question"}),
    ],
)
def test_no_row_is_taken_for_the_header(tmp_path, text, needs_input, first):
    columns = Columns(None, None, needs_input, needs_answer=False)
    assert json.loads(read_rows("train", saved(tmp_path, "a.csv", text), columns)[0].json) == first


def test_two_answers_are_refused_even_where_none_is_needed():
    with pytest.raises(BadInput, match="could be the answer"):
        read_rows(
            "train",
            [{"text": "a", "answer": "b", "label": "c"}],
            replace(USUAL, needs_answer=False),
        )


def test_a_workbook_rounds_as_excel_does_whatever_its_other_sheets_hold(tmp_path):
    book = excel.openpyxl.Workbook()
    for row in (("text", "label"), ("a", 0.125)):
        book.active.append(row)
    book.active["B2"].number_format = "0.00"
    book.create_sheet("Summary").append(["#DIV/0!"])
    book.save(tmp_path / "a.xlsx")
    assert pairs(tmp_path / "a.xlsx") == [("a", "0.13")]


def test_parquets_short_floats_and_days_read_as_they_were_typed(tmp_path):
    import pyarrow.parquet

    columns = {
        "text": [datetime.fromisoformat("2024-02-01")],
        "label": pyarrow.array([0.1], "float32"),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    assert pairs(tmp_path / "a.parquet") == [("2024-02-01", "0.1")]


def test_plain_objects_are_told_apart_by_their_attributes():
    class Case:
        def __init__(self, number):
            self.number = number

    rows = read_rows("train", map(Case, (1, 2)), replace(USUAL, needs_input=False), {})
    assert [row.input for row in rows] == ["{'number': 1}", "{'number': 2}"]
