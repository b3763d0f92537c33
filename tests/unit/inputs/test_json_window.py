import json

import pytest

from evofleet import BadInput
from evofleet.client.data import json_rows
from evofleet.client.data.row import Findings

ROWS = [{"input": f"a, [b] {{{n}}} é\\", "answer": [n + 0.5, None, {}]} for n in range(40)]
TEXT = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.mark.parametrize("marks", range(12, 24))
def test_rows_and_errors_are_the_same_wherever_the_window_ends(tmp_path, monkeypatch, marks):
    def read(text):
        (path := tmp_path / "rows.jsonl").write_text(text)
        return [row for _, row in json_rows.read_json(path, None, Findings())]

    monkeypatch.setattr(json_rows, "_MOST_MARKS", marks)
    monkeypatch.setattr(json_rows, "_STEP", 1)
    assert read(TEXT) == ROWS
    with pytest.raises(BadInput, match=r"jsonl:41: not JSON .*line 41, column 7"):
        read(TEXT + '{"a": oops}\n' + TEXT)
    with pytest.raises(BadInput, match="save them as JSONL"):
        read(json.dumps(ROWS))
