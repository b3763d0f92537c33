from hypothesis import given, settings
from hypothesis import strategies as st

from evofleet.schedulers.limits.rung_sizes import child_evals, least_evals
from evofleet.schedulers.proposal import temperature_stage
from tests.unit.builders import on_both_gates, seeds_and_gates, spec
from tests.unit.runs import Run

FIXED_LADDER = {
    "ladder": st.sampled_from(["conservative", "aggressive", "none"]),
    "gate": st.just("halving"),
    "keep": st.integers(1, 2),
}
OPTIONS = {
    "mutations": st.just(2),
    "merge_every": st.just(1),
    "compress_every": st.just(1),
    "queue_limit": st.just(1),
    "staged": st.just(True),
}


@settings(max_examples=30)
@given(
    seed=st.integers(0, 10**6),
    sizes=st.tuples(st.integers(1, 40), st.integers(1, 60), st.integers(0, 20)),
    spare=st.integers(0, 400),
    islands=st.integers(1, 4),
    concurrency=st.sampled_from([None, 1, 8, 64]),
    step=st.sampled_from([-0.2, 0, 0.1]),
    options=st.fixed_dictionaries({"gate": st.just("sequential")}, optional=OPTIONS)
    | st.fixed_dictionaries({}, optional=OPTIONS | FIXED_LADDER),
)
def test_every_run_ends_in_budget_with_full_scores(
    seed, sizes, spare, islands, concurrency, step, options
):
    shape = spec(*sizes, **options).sizes
    least = least_evals(shape, 1)
    budget = spare + (
        temperature_stage.least_evals(least, shape) if options.get("staged") else least
    )
    budget += 2 * child_evals(shape) * ("compress_every" in options)
    limits = {"max_evals": budget, "concurrency": concurrency}
    run = Run(spec(*sizes, limits=limits, islands=islands, **options), step, seed)
    best = run.result.best
    assert run.state.lifecycle.halted.state == "finished"
    assert run.usage.evals == run.evals <= budget
    assert run.refused_evals == 0  # the planner admits no row that the budget cannot pay for
    assert (best.val.n, best.test.n if best.test else 0) == sizes[1:]
    assert best.val.score >= run.result.seed.val.score
    assert run.state.proposals.by_island.total() or run.result.stop_reason == "perfect"


@on_both_gates
def test_a_stagnant_rung_has_its_best_forced_up_and_the_run_converges(gate):
    run = Run(spec(force_after=2, epoch=1, patience=8, gate=gate), step=-0.9, start=0.9)
    assert run.verdicts()["forced"] >= 1
    assert run.result.stop_reason == "converged"
    assert run.result.best.text == "seed"


@on_both_gates
def test_nothing_is_forced_before_its_time(gate):
    run = Run(spec(force_after=50, epoch=1, patience=8, gate=gate), step=-0.9, start=0.9)
    assert run.verdicts()["forced"] == 0


@on_both_gates
def test_the_rounds_limit_counts_for_each_island(gate):
    run = Run(spec(islands=3, parents=2, limits={"max_rounds": 2}, gate=gate), step=0)
    assert run.state.proposals.by_island == {0: 4, 1: 4, 2: 4}
    assert run.result.stop_reason == "max_rounds"


@on_both_gates
def test_rounds_overlap(gate):
    run = Run(spec(parents=1, limits={"max_rounds": 9}, gate=gate), step=0)
    open_rounds, most = {}, 0
    for entry in run.log:
        if entry.kind == "admitted" and entry.job.proposal:
            open_rounds[entry.job.id] = entry.job.round
        elif entry.kind == "closed":
            open_rounds.pop(entry.job, None)
        most = max(most, len(set(open_rounds.values())))
    assert most > 1


@on_both_gates
def test_reflection_never_sees_val_and_test_waits_for_the_selection(gate):
    run = Run(spec(test=10, limits={"max_evals": 500}, gate=gate), step=0.05)
    jobs = [entry.job for entry in run.log if entry.kind == "admitted"]
    seen = {row for j in jobs if j.proposal for row in j.proposal.traces + j.proposal.spares}
    assert {row.partition(":")[0] for row in seen} == {"train"}
    before = run.log[: run.log.index(run.state.lifecycle.selected)]
    assert not any(entry.kind == "scored" and entry.row.startswith("test") for entry in before)


def test_pure_noise_rarely_shows_a_gain():
    runs = [Run(spec(limits={"max_evals": 600}), step=0, seed=seed) for seed in range(20)]
    assert sum(run.result.best.id != run.result.seed.id for run in runs) >= 5
    assert sum(run.result.gain.shown for run in runs) <= 1


def test_what_is_reserved_for_a_large_val_validates_the_leader():
    for seed, gate in seeds_and_gates(15):
        tight = spec(val=300, limits={"max_evals": 1200}, gate=gate)
        assert len(Run(tight, step=0.04, seed=seed, start=0.25).state.archive.candidates) > 1
