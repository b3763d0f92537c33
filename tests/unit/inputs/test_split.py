from collections import Counter

import pytest

from tests.unit.inputs.reading import read


def rows(size, label=str, **cells):
    return [{"input": f"ticket {n}", "answer": label(n), **cells} for n in range(size)]


def split(train, **options):
    return read(train, whole=False, **options)


def inputs(data, side):
    return {row.input for row in data.splits[side]}


@pytest.mark.parametrize("size", [60, 400, 3000])
@pytest.mark.parametrize("label", [str, lambda n: "ab"[n % 2]])
def test_rows_keep_their_sides_when_others_are_added_and_all_are_reordered(size, label):
    before, after = split(rows(size, label)), split(rows(size + 6, label)[::-1])
    assert inputs(before, "train") <= inputs(after, "train")
    assert inputs(before, "val") <= inputs(after, "val")
    assert min(size // 3, 180) <= len(after.splits["val"]) <= 300


def test_a_set_that_outgrows_the_cap_moves_rows_only_from_val_to_train():
    before, after = split(rows(500)), split(rows(1000))
    assert inputs(before, "train") < inputs(after, "train")
    assert 180 <= len(after.splits["val"]) <= 300


def test_the_split_follows_the_seed_and_not_the_order_of_the_file():
    assert split(rows(40)).examples() == split(rows(40)[::-1]).examples()
    assert inputs(split(rows(40)), "val") != inputs(split(rows(40), random_seed=1), "val")


@pytest.mark.parametrize("mark", ["hard", "must_pass"])
def test_marked_rows_train_unless_all_are_marked(mark):
    data = split(rows(20, **{mark: "yes"}) + rows(40)[10:])
    assert {f"ticket {n}" for n in range(20)} <= inputs(data, "train")
    assert 6 <= len(split(rows(20, **{mark: "yes"})).splits["val"]) <= 14


@pytest.mark.parametrize("seed", range(20))
def test_a_rare_class_is_on_both_sides(seed):
    labelled = rows(100, lambda n: "fraud" if n < 2 else "odd" if n < 8 else "ok")
    held_out = Counter(row.answer for row in split(labelled, random_seed=seed).splits["val"])
    assert held_out["fraud"] == 1
    assert 2 <= held_out["odd"] <= 4
    assert len(split(rows(2), random_seed=seed).splits["val"]) == 1


def test_the_sides_of_a_previous_run_win_over_the_hash_the_marks_and_the_cap():
    before = split(rows(500), random_seed=7)
    after = split(rows(500, hard=True) + rows(1500)[500:], previous=before.examples())
    assert inputs(before, "train") < inputs(after, "train")
    assert inputs(before, "val") <= inputs(after, "val")
    assert len(after.splits["val"]) <= 300


def test_a_previous_run_that_sent_options_another_way_still_gives_the_sides():
    asked = rows(30, lambda n: n % 2, choices=["x", "y"])
    before = split(asked, context_columns=["choices"], random_seed=7)
    after = split(asked, previous=before.examples())
    assert {row.json for row in before.splits["val"]} == {row.json for row in after.splits["val"]}


def test_every_window_of_a_stratified_split_has_the_labels_in_proportion():
    data = read(rows(100, lambda n: "fraud" if n < 10 else "odd" if n < 40 else "ok"))
    ordered = data.stratified().splits["train"]
    assert sorted(row.json for row in ordered) == sorted(row.json for row in data)
    for start in range(81):
        window = Counter(row.answer for row in ordered[start : start + 20])
        assert window == {"fraud": 2, "odd": 6, "ok": 12}
