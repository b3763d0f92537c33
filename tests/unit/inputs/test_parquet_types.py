from decimal import Decimal

import pyarrow
import pyarrow.parquet

from evofleet.client.data.parquet import read_parquet


def test_measuring_the_texts_takes_every_kind_of_column(tmp_path):
    row = {
        "a.b": "text",
        "bytes": b"\0",
        "none": None,
        "price": Decimal("1.5"),
        "chat": [{"role": "user", "parts": ["a", None], "n": 1}],
        "image": {"bytes": b"x", "path": None},
    }
    table = pyarrow.Table.from_pylist([row] * 700)
    pairs = pyarrow.array([[("k", "v")]] * 700, pyarrow.map_(pyarrow.string(), pyarrow.string()))
    table = table.append_column("map", pairs)
    table = table.append_column("large", pyarrow.array(["l"] * 700, pyarrow.large_string()))
    table = table.append_column("label", pyarrow.array(["c"] * 700).dictionary_encode())
    table = table.append_column("json", pyarrow.array(["{}"] * 700, pyarrow.json_()))
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet", row_group_size=300)
    assert list(read_parquet(tmp_path / "a.parquet")) == table.to_pylist()
