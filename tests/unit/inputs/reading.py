"""Reads rows as a run does, for the tests of layouts, logs and the split."""

from evofleet.client.data.columns import Columns
from evofleet.client.data.dataset import Dataset
from evofleet.client.options.settings import read_settings
from evofleet.pipelines.data.messages import placeholders


def read(train, *, prompt="Answer.", whole=True, previous=(), needs_answer=True, **options):
    settings = read_settings({"train": train, **options})
    columns = Columns(settings.input_column, settings.answer_column, True, needs_answer)
    return Dataset.read(settings, columns, None, whole=whole, previous=previous).sent_with(
        placeholders(prompt)
    )


def in_order(data):
    """Return a data set's examples in the order in which they were given."""
    pairs = sorted(zip(data, data.examples(), strict=True), key=lambda pair: pair[0].where)
    return [example for _, example in pairs]


def saved(tmp_path, text, name="rows.csv"):
    (path := tmp_path / name).write_text(text, encoding="utf-8")
    return path
