import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofleet import BadInput
from evofleet.client.data import files
from evofleet.client.data.columns import Columns
from evofleet.client.data.rows import read_rows

CLEAN = '{"input": "Zoë\u2028?", "answer": "a"}\n{"input": "two", "answer": 2}\n'
FIRST = '{"input": "one", "answer": "a"}\n'
USUAL = Columns(None, None, needs_input=True, needs_answer=True)


def read(tmp_path, data, columns=USUAL):
    path = tmp_path / "rows.jsonl"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return [(row.input, row.answer) for row in read_rows("train", path, columns)]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.strip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        f"\n \n{CLEAN}\n\n",
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("input", "Question").replace("answer", " LABEL "),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, data):
    assert read(tmp_path, data) == [("Zoë\u2028?", "a"), ("two", "2")]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"input": "x"}', "has no answer"),
        ('{"input": "x", "answer": null}', "has no answer"),
        ('{"input": "x", "answer": NaN}', "has no answer"),
        ('{"input": " ", "answer": "a"}', "has no input"),
        ('{"mail": "x", "answer": "a"}', "input_column"),
        ('{"input": "x", "answer": "a", "label": "b"}', "both 'answer' and 'label'"),
        ('{"input": "x", "answer": "a", "answer": "b"}', "appears twice"),
        ('{"input": "x", "answer": ', "not JSON"),
        ("input,answer", "not JSON"),
        ('[{"input": "x"}]', "must map column names"),
        ("7", "must map column names"),
        pytest.param('{"a":' * 40 + "1" + "}" * 40, "nested", id="deep"),
        pytest.param('{"a":' * 100_000, "nested", id="deeper"),
        pytest.param(json.dumps({"input": "x" * 2**20}), "longer than", id="long"),
    ],
)
def test_a_bad_row_is_named_with_its_file_and_line(tmp_path, line, problem):
    with pytest.raises(BadInput, match=f"rows.jsonl:3: .*{problem}"):
        read(tmp_path, f"{FIRST}\n{line}\n")


def test_a_missing_empty_oversized_or_undecodable_file_is_named(tmp_path, monkeypatch):
    with pytest.raises(BadInput, match=r"nowhere\.jsonl: cannot read it"):
        read_rows("train", tmp_path / "nowhere.jsonl", USUAL)
    with pytest.raises(BadInput, match=r"rows\.jsonl: there are no rows"):
        read(tmp_path, "\n")
    with pytest.raises(BadInput, match=r"rows\.jsonl:2: this is not UTF-8"):
        read(tmp_path, FIRST.encode() + '{"input": "é"}'.encode("latin-1"))
    monkeypatch.setattr(files, "LARGEST_FILE", 10)
    with pytest.raises(BadInput, match="larger than"):
        read(tmp_path, FIRST)


def test_columns_can_be_chosen(tmp_path):
    row = '{"Mail": "hi", "text": "no", "queue": 7}'
    assert read(tmp_path, row, Columns("mail", "queue", True, True)) == [("hi", "7")]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@given(JSON)
def test_any_json_value_may_ride_along_in_a_row(extra):
    (row,) = read_rows("train", [{"input": "x", "answer": "y", "extra": extra}], USUAL)
    assert list(json.loads(row.json.encode())) == ["input", "answer", "extra"]
