"""The priced worlds have the magnitudes that they state."""

from random import Random
from statistics import fmean, stdev

import pytest

from benchmarks.priced.models import Models
from benchmarks.replay.table import TABLES, Table
from benchmarks.subtle import Subtle, check


def child_of(world, parent, shown=()):
    reply, _ = world.reflect("\n".join([parent, *(row["input"] for row in shown)]))
    return reply.strip("`\n")


def scores(world, prompt, rows):
    return [check(world.answer(prompt, row["input"]), row)[0] for row in rows]


def test_the_best_recorded_prompt_gains_what_is_stated():
    tables = [Table(file, seed) for file in TABLES for seed in (1, 2)]
    possible = fmean(table.best() - table.truth(table.seed_prompt) for table in tables)
    assert (len(TABLES), possible) == (26, pytest.approx(0.065, abs=0.001))


def test_a_subtle_child_is_close_to_its_parent_and_half_of_the_rows_never_change():
    leads, agreeing, unchanged = [], [], []
    for world in map(Subtle, range(8)):
        children = [child_of(world, world.seed_prompt) for _ in range(12)]
        parent = scores(world, world.seed_prompt, world.val)
        by_child = [scores(world, child, world.val) for child in children]
        same = [[a == b for a, b in zip(own, parent, strict=True)] for own in by_child]
        leads += [world.truth(child) - world.truth(world.seed_prompt) for child in children]
        agreeing += map(fmean, same)
        unchanged += map(all, zip(*same, strict=True))
        assert len(set(parent)) > 100  # the scores are continuous
    assert stdev(leads) == pytest.approx(0.02, abs=0.005)
    assert fmean(agreeing) == pytest.approx(0.83, abs=0.03)
    assert fmean(unchanged) == pytest.approx(0.5, abs=0.05)


def test_the_best_of_a_subtle_lineage_gains_little_and_is_long():
    gains, lengths = [], []
    for world in map(Subtle, range(10)):
        best = world.seed_prompt
        for _ in range(12):
            best = max(best, child_of(world, best, world.train[:6]), key=world.truth)
        gains.append(world.truth(best) - world.truth(world.seed_prompt))
        lengths.append(len(best))
    assert fmean(gains) == pytest.approx(0.05, abs=0.015)
    assert len(world.seed_prompt) == pytest.approx(300, abs=10)
    assert 4000 < fmean(lengths) < 5500


def test_failures_help_a_subtle_child_a_little_and_much_on_those_rows():
    world = Subtle(1)
    seed = world.seed_prompt
    failures = [row for row in world.train if scores(world, seed, [row])[0] < 0.9][:12]
    blind, taught = ([child_of(world, seed, rows) for _ in range(200)] for rows in ((), failures))
    fitted, unfitted = (
        fmean(fmean(scores(world, child, failures)) for child in side) for side in (taught, blind)
    )
    assert 0.003 < fmean(map(world.truth, taught)) - fmean(map(world.truth, blind)) < 0.015
    assert fitted - unfitted > 0.1


def test_calls_are_billed_by_tokens_and_a_child_that_is_never_evaluated_is_counted():
    world = Subtle(1)
    models = Models(world, Random(0), task_price=1, reflection_price=2)
    first, second = (models.call("reflection", [{"content": world.seed_prompt}]) for _ in range(2))
    task = models.call("task", [{"content": first.text.strip("`\n")}, {"content": "x" * 400}])
    assert first.output_tokens == len(first.text) // 4 + 1000
    assert first.cost == pytest.approx((2.5 * first.input_tokens + 20 * first.output_tokens) / 1e6)
    assert task.cost == pytest.approx((0.4 * task.input_tokens + 1.6 * task.output_tokens) / 1e6)
    assert models.dollars == pytest.approx(first.cost + second.cost + task.cost)
    assert models.unused_reflections == 1
