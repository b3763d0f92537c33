import pytest

from evofleet.client.build.plan import plan_run

MODEL = {"task_model": "openai/m", "reflection_model": "openai/m", "prompt": "Answer."}
TRAIN = [{"input": f"train {n}", "answer": "a", "shop": "x"} for n in range(4)]


def score(candidate, example=None):
    return 0


def copies(val, **options):
    plan = plan_run({"train": TRAIN, "val": val, **options})
    return sum(row.copy_of is not None for row in plan.rows), plan


def test_copies_are_kept_marked_and_said():
    val = [{"id": n, "input": f"Row {n % 20}", "answer": "a"} for n in range(100)]
    marked, plan = copies(val, **MODEL)
    inputs = {row.id: row.input for row in plan.rows}
    assert (marked, plan.spec.sizes.val) == (80, 100)
    assert all(inputs[row.copy_of] == row.input for row in plan.rows if row.copy_of)
    assert "100 val rows have only 20 different inputs" in plan.started.warnings[0]


@pytest.mark.parametrize(
    ("options", "marked"),
    [
        (MODEL, 3),
        (MODEL | {"prompt": "Answer for {shop}."}, 2),
        (MODEL | {"context_columns": ["shop"]}, 2),
        ({"evaluator": score, "reflection_model": "openai/m", "prompt": "x"}, 1),
    ],
)
def test_rows_are_copies_if_all_that_is_seen_of_them_is_the_same(options, marked):
    cells = [("x", "a"), ("x", "a"), ("x", "b"), ("y", "a")]
    val = [{"input": "same", "shop": shop, "answer": answer} for shop, answer in cells]
    assert copies(val, **options)[0] == marked


def test_the_samples_of_one_problem_are_no_copies():
    plan = plan_run(
        {"evaluator": score, "reflection_model": "openai/m", "prompt": "x", "samples": 5}
    )
    assert not any(row.copy_of for row in plan.rows)
    assert not plan.started.warnings
