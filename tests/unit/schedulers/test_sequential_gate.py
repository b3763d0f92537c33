"""The sequential gate: its verdict on a minibatch, and what it does to whole runs."""

from collections import Counter
from random import Random
from statistics import fmean

import pytest

from benchmarks.virtual import run_with_models
from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.jobs import SequentialTerms, Threshold
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.paired import compare
from evofleet.pipelines.stats.sequential import Belief, Noise, fitted, sample_of
from evofleet.schedulers.promotion.policy import Evidence
from evofleet.schedulers.promotion.sequential.policy import SequentialTest
from evofleet.schedulers.promotion.sequential.row_order import row_profiles
from evofleet.schedulers.proposal.strategy_selection import yield_of
from tests.unit.builders import outcomes, spec
from tests.unit.runs import Run


def sequential(train=40, val=40, **options):
    return spec(train, val, gate="sequential", **options)


def logged(run, kind):
    return [entry for entry in run.log if entry.kind == kind]


def verdict(child, parent, noise=0.12):
    terms = SequentialTerms(
        mean=0,
        variance=0.04**2,
        noise=noise,
        failure_score=0,
        batches=((20, 20), (80, 80), (200, 200)),
        break_even=2e-5,
    )
    threshold, rows = Threshold(against="parent", sequential=terms), first_rows("val", len(child))
    evidence = Evidence(sequential(), "c", 0, rows, outcomes(child), threshold, outcomes(parent))
    decided = SequentialTest().verdict(evidence)
    return decided and decided.verdict


def pair(own, rival):
    return compare(outcomes(own), outcomes(rival), first_rows("val", len(own)), failure_score=0)


def test_the_paired_variance_decides_between_a_steady_loser_and_a_close_call():
    assert verdict([0.43] * 12, [0.5] * 12, noise=0.01) == "pruned"
    assert verdict([1] * 5 + [0] * 7, [0] * 5 + [1] * 6 + [0]) == "promoted"


def test_a_clear_loser_is_pruned_only_on_its_whole_minibatch():
    assert verdict([0] * 12, [1] * 12) == "pruned"
    assert verdict([0] * 11 + [...], [1] * 12) is None
    assert verdict([1] * 11 + [...], [0] * 12) == "promoted"


def test_an_outage_on_the_minibatch_prunes_no_child():
    assert verdict(["503"] * 12, [1] * 12) == "promoted"


def test_a_lead_on_the_ordered_rows_does_not_buy_all_of_a_large_val():
    class Fades(Run):
        def outcome(self, candidate, row):
            split, place = row.split(":")
            is_seed = candidate == self.state.population.seeds[0].id
            right = int(place) % 2 or (not is_seed and int(place) % 50 == 0)
            return Outcome(score=bool(right) and (is_seed or split == "train" or int(place) < 1000))

    run = Fades(sequential(val=2000, parents=1, limits={"max_rounds": 1}), 0)
    seed, child = run.state.population.by_id.values()
    assert (run.state.best, child.status) == (seed, "pruned")
    assert 1000 < child.prefix["val"] < 1500


def test_rows_that_tell_candidates_apart_go_first_and_unchanged_ones_last():
    best = [1, 1, 1, 1]
    peers = [pair([1, 1, 0, 1], best), pair([1, 0, 0, 1], best), pair([1, 1, 0], best[:3])]
    profiles = row_profiles(first_rows("val", 4), peers)
    assert list(profiles) == ["val:2", "val:1", "val:3", "val:0"]
    whole = sample_of(pair([0, 1, 0, 1], best), profiles)
    assert (whole.total / whole.weight, whole.offset) == pytest.approx((-0.5, 0), abs=1e-9)


def test_the_prior_learns_what_children_gain():
    rng, start, usual = Random(1), Belief(0, 0.04**2), Noise(0.1, 20)
    children = [[rng.gauss(0.15, 0.3) for _ in range(100)] for _ in range(30)]
    samples = [sample_of(pair(child, [0] * 100)) for child in children]
    assert fitted(start, 4, samples, usual).mean == pytest.approx(0.15, abs=0.04)


def test_close_calls_get_more_rows_than_clear_losers():
    steps = {}

    def step(job, rng):
        return steps.setdefault(f"child {job.id}", rng.choice([0, -0.4]))

    run = Run(sequential(val=200, limits={"max_rounds": 5}), step, start=0.6)
    rows = {0: [], -0.4: []}
    for child in list(run.state.population.by_id.values())[1:]:
        rows[steps[child.content.text]].append(len(child.outcomes))
    assert fmean(rows[0]) > 2 * fmean(rows[-0.4])
    assert run.result.best.val.n == 200


def test_the_best_so_far_rises_long_before_the_target_is_reached():
    run, state, bests = (
        Run(sequential(60, 60, limits={"target": 0.9}), 0.1, start=0.1),
        RunState(),
        [],
    )
    for entry in run.log:
        state.apply(entry)
        bests.append(state.best and state.archive.quality(state.best))
    assert run.result.stop_reason == "target"
    assert bests[len(bests) // 2] > run.result.seed.val.score + 0.15


def test_with_one_slot_a_leader_is_validated_before_the_next_proposal():
    run = Run(sequential(8, 8, limits={"target": 1, "concurrency": 1}), 1, start=0)
    assert run.result.stop_reason == "target"
    assert len(run.proposals()) <= 4


@pytest.mark.parametrize("convert", [lambda s: 1024 * s, lambda s: s + 128], ids=["times", "plus"])
def test_a_scaled_or_shifted_metric_gets_the_same_search(convert):
    def verdicts(unit):
        class Graded(Run):
            def outcome(self, candidate, row):
                return Outcome(
                    score=unit(round(64 * self.rng.gauss(self.chance[candidate], 0.2)) / 64)
                )

        options = sequential(kind="metric", limits={"max_rounds": 4})
        run = Graded(options, lambda job, rng: rng.gauss(0, 0.08))
        return [(entry.candidate, entry.rung, entry.verdict) for entry in logged(run, "judged")]

    plain = verdicts(lambda score: score)
    assert {"pruned", "archived"} <= {verdict for _, _, verdict in plain[2:]}
    assert verdicts(convert) == plain


def test_the_bandit_tells_a_gaining_strategy_from_an_idle_and_a_harmful_one():
    gains = {"induction": 0.15, "thinking": 0, "format": -0.5}
    options = sequential(100, 100, strategies=tuple(gains), limits={"max_rounds": 4})
    runs = [
        Run(options, lambda job, _: gains[job.proposal.strategy], s, start=0.1) for s in range(3)
    ]
    good, idle, bad = (fmean(yield_of(run.state, name) for run in runs) for name in gains)
    assert good > 2 * idle
    assert good > 2 * bad


@pytest.mark.parametrize("gate", ["sequential", "parent"])
def test_minibatches_cover_train_and_hold_no_row_that_reflection_read(gate):
    def jobs(train):
        return Run(spec(train, 20, gate=gate, limits={"max_rounds": 4}), 0.02).proposals()

    large = Counter(row for job in jobs(5000) for row in job.rows)
    assert (len(large), max(large.values())) == (16 * 24, 1)
    for job in jobs(100):
        proposal = job.proposal
        read = {*proposal.traces, *proposal.borrowed, *proposal.spares}
        assert proposal.traces
        assert not read & set(job.rows)


def test_an_edit_is_rebased_once_and_judged_on_rows_that_its_author_never_saw():
    letters = iter("abcdefgh")

    def answer(request):
        prompt, row = request.messages[0]["content"], request.messages[-1]["content"]
        if request.kind == "reflection":
            letter = next(letters, "a")
            return f"<<<<<<< SEARCH\n=======\nKnow {letter}.\n>>>>>>> REPLACE", 9, 9, 20
        return "yes" if f"Know {row[0]}." in prompt else "no", 9, 9, 1

    rows = [{"input": f"{'abcd'[n % 4]}{n}", "answer": "yes"} for n in range(160)]
    models = {"task_model": "openai/task", "reflection_model": "openai/reflection"}
    options = {"prompt": "Go.", "train": rows[:80], "val": rows[80:], "strategies": ["reflection"]}
    run = run_with_models(options | models | {"max_rounds": 4}, answer, slots=32)
    everyone = run.state.population.by_id
    rebased = [each for each in everyone.values() if each.strategy == "rebased-edit"]
    assert run.result.best.val.score == 1
    assert rebased
    for child in rebased:
        assert child.minibatch == everyone[child.record.parents[1]].minibatch
        assert len(set(lines := child.content.text.splitlines())) == len(lines)


def priced(reflection_price, reflection_seconds=20, watch=lambda state: None, seed=0, **limits):
    """Run children that are each as good as the seed, and return the rows that each one got."""
    rng, children = Random(seed), iter(range(1, 10**6))

    def answer(request):
        if request.kind == "reflection":
            return f"<prompt>Rule {next(children)}.</prompt>", 100, 100, reflection_seconds
        return rng.choice(["yes", "no"]), 100, 100, 1

    rows = [{"input": f"row {n}", "answer": "yes"} for n in range(160)]
    options = {
        "prompt": "Seed.",
        "train": rows[:40],
        "val": rows[40:],
        "task_model": "openai/task",
        "reflection_model": "openai/reflection",
        "strategies": ["reflection"],
        "concurrency": 32,
    }
    if reflection_price:
        options |= {"task_price": (1, 1), "reflection_price": (reflection_price,) * 2}
    run = run_with_models(options | limits, answer, slots=32, watch=watch)
    return run, [len(each.outcomes) for each in run.state.population.by_id.values()][1:]


def test_a_child_gets_more_rows_where_reflection_costs_more_dollars():
    expensive, cheap = (
        [rows for seed in range(3) for rows in priced(price, seed=seed, max_rounds=3)[1]]
        for price in (1000, 0.1)
    )
    assert fmean(expensive) > 1.3 * fmean(cheap)


def test_without_prices_a_child_gets_more_rows_where_reflection_takes_longer():
    slow, quick = (
        [rows for seed in range(3) for rows in priced(None, seconds, seed=seed, max_rounds=3)[1]]
        for seconds in (250, 0.1)
    )
    assert fmean(slow) > 1.3 * fmean(quick)


@pytest.mark.parametrize(("seconds", "waits"), [(1, True), (20, False)])
def test_where_scoring_is_the_bottleneck_only_one_round_of_children_is_open(seconds, waits):
    under_test = []

    def watch(state):
        under_test.append(len(state.population.measuring) + len(state.population.queued))

    priced(None, seconds, watch, max_rounds=4)
    assert (max(under_test) <= 4) is waits


def test_under_a_time_limit_every_reflection_gives_a_child_that_is_scored():
    run, rows = priced(None, 20, max_seconds=90)
    assert run.result.stop_reason == "max_seconds"
    assert run.usage.reflections == len(rows) > 6
    assert min(rows) >= 12
