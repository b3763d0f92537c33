"""The command that compares optimizers, its modelled clock and its statistics."""

import json
import subprocess
import sys

import pytest

from benchmarks.priced.plot import gain_at
from benchmarks.priced.run_gepa import makespan
from benchmarks.priced.summary import paired_ratio
from benchmarks.race import ROOT


def test_the_command_runs_both_optimizers_and_reuses_the_peers_runs(tmp_path):
    def compare(*entrants):
        flags = ["--worlds", "noisy", "--dollars", "0.15", "--jobs", "1", "--folder", tmp_path]
        command = [sys.executable, "-m", "benchmarks.priced", *entrants, *flags]
        return subprocess.check_output(command, cwd=ROOT, text=True).splitlines()

    _, _, gepa, evofleet = compare("gepa minibatch=6", "evofleet tuning.chunk_rows=8")
    assert evofleet.startswith("| noisy: evofleet tuning.chunk_rows=8 | 1 |")
    assert compare("gepa minibatch=6")[2] == gepa
    own, peer = (json.loads(file.read_text()) for file in sorted(tmp_path.glob("*/*.jsonl")))
    assert 0 < own["dollars"] <= 0.15 <= peer["dollars"]
    for run in (own, peer):
        assert run["curve"][-1][2] == pytest.approx(run["gain"])
        assert run["gain"] > 0


def test_a_step_of_gepa_lasts_until_its_last_call_has_ended_on_the_slots():
    assert [makespan([3, 1, 1, 4], slots) for slots in (1, 2, 4)] == [9, 6, 4]


def test_a_ratio_is_paired_and_has_no_bounds_where_the_divisor_may_be_zero():
    assert paired_ratio([2, 20, 200], [1, 10, 100]) == "2.00 (2.00 to 2.00)"
    assert paired_ratio([1, 1, 1], [-1, 1, 1]) == "-"


def test_the_plot_takes_the_best_so_far_and_then_the_result():
    run = {"curve": [(10, 0.1, 0), (20, 0.4, 0.03)], "seconds": 30, "dollars": 1, "gain": 0.02}
    assert [gain_at(run, "seconds", at) for at in (5, 25, 40)] == [0, 0.03, 0.02]
    assert gain_at(run, "dollars", 0.5) == 0.03
