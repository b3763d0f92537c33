"""Each policy of the scheduler, by its effect on a whole run."""

from collections import Counter
from statistics import fmean

import pytest

from evofleet.client.options.settings import PRESETS
from evofleet.pipelines.config.spec import Judging
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.run_state import RunState
from evofleet.schedulers.promotion.ladder.thresholds import threshold_for
from evofleet.schedulers.proposal import parent_selection, score_estimates
from tests.unit.builders import on_both_gates, seeds_and_gates, spec
from tests.unit.runs import Run


def mixed(job, rng):
    return rng.choice([-0.2, -0.1, 0.04])


def rounds(count, **options):
    return spec(100, 100, limits={"max_rounds": count}, **options)


def test_the_bandit_moves_effort_to_the_strategy_that_gains():
    def only_induction_gains(job, rng):
        return 0.3 if job.proposal.strategy == "induction" else -0.1

    def share(step):
        both = rounds(6, strategies=("reflection", "induction"))
        jobs = [j for s in range(5) for j in Run(both, step, s, start=-0.2).proposals()]
        return fmean(job.proposal.strategy == "induction" for job in jobs)

    assert share(only_induction_gains) > share(0) + 0.2


def test_of_two_that_gain_alike_the_bandit_prefers_the_cheaper():
    class Billed(Run):
        def bill(self, job):
            return log_entries.Billed(job=job.id, calls=10 * (job.proposal.strategy == "thinking"))

    both = rounds(10, strategies=("thinking", "induction"))
    jobs = [job for seed in range(5) for job in Billed(both, 0, seed).proposals()]
    tried = Counter(job.proposal.strategy for job in jobs)
    assert tried["induction"] > 2 * tried["thinking"]


@pytest.mark.parametrize("share", [0, 0.3, 0.8])
def test_rules_get_the_share_that_was_set(share):
    run = Run(rounds(30, strategies=("reflection", "format"), rule_share=share), 0)
    by_rule = fmean(job.proposal.strategy == "format" for job in run.proposals())
    assert by_rule == pytest.approx(share, abs=0.1)


def test_each_drawn_parent_gets_its_mutations():
    jobs = Run(rounds(5, parents=2, mutations=3), 0.03).proposals()
    drawn = [{job.proposal.parents[0] for job in jobs[i : i + 3]} for i in range(0, 30, 3)]
    assert [len(ids) for ids in drawn] == [1] * 10
    assert len(set.union(*drawn)) > 1
    assert Counter(job.round for job in jobs) == dict.fromkeys(range(1, 6), 6)


@pytest.mark.parametrize("mates", [0, 2])
def test_reflection_sees_one_parent_or_several(mates):
    jobs = Run(rounds(5, mates=mates), 0.03).proposals()
    assert max(len(job.proposal.parents) for job in jobs) == 1 + mates


@pytest.mark.parametrize(
    ("options", "most"), [({"keep": 1}, 1), ({"keep": 3}, 3), ({"gate": "halving"}, 4)]
)
def test_only_a_rounds_best_improvements_move_up(options, most):
    run = Run(rounds(5, parents=10, force_after=99, **options), 0.1, start=0.1)
    cuts = [entry for entry in run.entries("judged") if entry.by == "cohort" and entry.rung == 1]
    assert cuts
    assert any(child.rung > 0 for child in run.state.population.seeds[0].children)
    for cohort in run.state.proposals.rounds.values():
        kept = [child.minibatch_gain for child in cohort if child.rung > 0]
        assert len(kept) <= most
        left = [child.minibatch_gain for child in cohort if child.rung == 0]
        assert all(gain > 0 and gain >= max(left) for gain in kept)


def test_the_queue_is_bounded_and_keeps_its_best():
    run, state, longest = Run(rounds(15, queue_limit=3), 0.02), RunState(), 0
    for entry in run.log:
        state.apply(entry)
        if entry.kind == "admitted" and entry.job.proposal:
            longest = max(longest, len(state.population.queued))
    assert longest <= 3
    assert any(entry.by == "queue" for entry in run.entries("judged"))
    assert run.result.best.val.score > run.result.seed.val.score


def test_a_lineage_that_just_improved_goes_ahead_of_its_equal():
    run = Run(rounds(3), 0.1, start=0.1)
    seed = run.state.population.seeds[0]
    climber = next(m for m in run.state.population.by_id.values() if m.parent is seed and m.rung)
    flat = next(m for m in run.state.population.by_id.values() if m.depth == 3 and m.rung)
    estimate = dict.fromkeys((flat, *flat.lineage(), climber), 0.6) | {seed: 0.2}
    order = score_estimates.leaders([flat, climber], estimate, 1)
    assert order.index(climber) < order.index(flat)


def test_a_parent_whose_children_never_gain_is_dropped():
    def good_then_bad(job, rng):
        return 0.01 if job.round < 3 else -2

    run = Run(rounds(40, patience=99, low_epochs=99), good_then_bad, start=0.6)
    flat = [
        candidate
        for candidate in run.state.population.by_id.values()
        if parent_selection.is_flat(candidate)
    ]
    _, *dropped = sorted(len(candidate.children) for candidate in flat)[::-1]
    assert dropped
    assert fmean(dropped) < 20


def test_rung_tolerances_hold_on_each_rung_and_on_the_last():
    options = {"rungs": (0.2, 0.5, 1), "rung_tolerances": (0.08, 0.05, 0.02), "force_after": 1}
    run = Run(rounds(12, **options), mixed)
    seed, checked = run.state.population.seeds[0], set()
    for rung, tolerance in enumerate((0.08, 0.08, 0.05, 0.02)):
        assert threshold_for(run.state, seed, "reflection", rung).lead == -tolerance
        for entry in run.entries("judged"):
            parent = run.state.population.by_id[entry.candidate].parent
            if entry.rung == rung == 0 and parent and entry.against == parent.id:
                assert (entry.verdict == "pruned") == (entry.gain < -tolerance)
                checked.add(entry.verdict)
    assert checked == {"pruned", "promoted"}


def test_an_absent_parents_lead_is_shrunk_towards_the_baseline():
    run = Run(rounds(6, rungs=(0.2, 0.5, 1), rung_tolerances=(0, 0, 0)), 0.1, start=0.1)
    state, base = run.state, run.result.seed.val.score
    parent = next(
        m for m in state.population.by_id.values() if m.depth == 2 and not m.prefix["val"]
    )
    thresholds = [threshold_for(state, parent, "reflection", rung) for rung in (1, 2, 3)]
    ahead = parent.mean(state.score_range, score_estimates.train_offset(state.archive)) - base
    record = run.result.best.val.score - base
    assert {threshold.against for threshold in thresholds} == {run.result.seed.id}
    assert [each.min_gain for each in thresholds] == pytest.approx(
        [0.7 * ahead, 0.85 * ahead, min(ahead, record)]
    )


def test_the_minibatch_follows_the_prune_rate_when_told_to():
    def last_minibatch(step, start, **options):
        return len(Run(rounds(8, **options), step, start=start).proposals()[-1].rows)

    assert (
        last_minibatch(-2, 0.9, adapt=True)
        < last_minibatch(-2, 0.9)
        < last_minibatch(0, 0, adapt=True)
    )
    assert last_minibatch(-2, 0.9, screen=16) == 16


def test_more_siblings_are_open_at_once_where_most_are_pruned():
    def most_open(**options):
        state, most = RunState(), 0
        for entry in Run(rounds(30, **options), -2, start=0.9).log:
            state.apply(entry)
            most = max(most, sum(job.candidate is None for job in state.jobs.open.values()))
        return most

    assert most_open(adapt=True) > most_open()


def test_the_ladder_saves_most_of_what_scoring_in_full_would_cost():
    laddered, full = (
        Run(rounds(15, ladder=name), mixed, start=0.5) for name in ("balanced", "none")
    )
    assert all(candidate.prefix["val"] == 100 for candidate in full.state.population.by_id.values())
    assert laddered.evals < 0.4 * full.evals


@on_both_gates
def test_speed_bias_ends_sooner_and_says_that_its_score_is_partial(gate):
    def run(bias):
        return Run(
            spec(100, 400, limits={"target": 0.6}, speed_bias=bias, gate=gate), 0.3, start=0.3
        )

    sure, hasty = run(0), run(1)
    assert hasty.evals < sure.evals
    assert (sure.result.best.val.n, sure.result.warnings) == (400, [])
    score = hasty.result.best.val
    assert 120 <= score.n == 400 - score.missing == hasty.result.gain.n < 400
    assert f"only {score.n} of the 400 val rows" in hasty.result.warnings[0]
    assert hasty.result.best.id not in [prompt.id for prompt in hasty.result.frontier]


@on_both_gates
def test_cases_cover_the_set_and_favour_rows_tagged_as_hard(gate):
    run = Run(rounds(25, gate=gate), 0, start=0, hard=("train:70", "train:71"))
    shown = Counter(row for job in run.proposals() for row in job.proposal.traces)
    assert len(shown) > 80
    assert {row for row, _ in shown.most_common(2)} == {"train:70", "train:71"}


def test_a_strategy_hears_of_its_parents_last_eight_children():
    history = Run(rounds(6, force_after=99), -2, start=0.9).proposals()[-1].proposal.history
    rejected = next(attempt for attempt in history if attempt.fate == "rejected")
    assert len(history) == 8
    assert rejected.scores[0] == 0 < rejected.scores[1]
    assert [row.partition(":")[0] for row in rejected.broke] == ["train"] * 2


def test_successes_join_the_failures_where_the_judge_is_to_see_them():
    run = spec(100, 100, limits={"max_rounds": 3}, strategies=("judge",))
    run = run.model_copy(update={"judging": Judging(judge="qa", judge_successes=True)})
    cases = [(len(job.proposal.traces), job.proposal.failures) for job in Run(run, 0).proposals()]
    assert (10, 8) in cases


def test_a_candidate_scored_on_all_of_val_is_archived():
    for seed in range(4):
        candidates = Run(rounds(20), 0.02, seed, start=0.3).state.population.by_id.values()
        complete = [each for each in candidates if each.prefix["val"] == 100]
        assert len(complete) > 1  # the seed always is
        assert {each.status for each in complete} <= {"archived", "pruned"}


def test_an_easier_train_set_is_allowed_for():
    class EasyTrain(Run):
        def outcome(self, candidate, row):
            usual = super().outcome(candidate, row)
            return (
                Outcome(score=1) if row.startswith("train") and self.rng.random() < 0.4 else usual
            )

    state = EasyTrain(rounds(20), 0).state
    assert score_estimates.train_offset(state.archive) == pytest.approx(-0.2, abs=0.08)


@pytest.mark.parametrize("limits", [{"max_rounds": 1}, {"max_evals": 340}, {"max_evals": 900}])
def test_a_small_limit_leaves_the_second_stage_its_share(limits):
    for seed, gate in seeds_and_gates(8):
        run = Run(spec(limits=limits, staged=True, gate=gate), 0.05, seed, start=0.2)
        assert run.proposals()[-1].proposal.strategy == "temperature"


def test_enough_is_left_to_compress_the_final_best():
    for seed, gate in seeds_and_gates(8):
        options = spec(limits={"max_evals": 700}, compress_every=99, gate=gate)
        run = Run(options, lambda job, rng: 0.03, seed, start=0.2)
        assert run.proposals()[-1].proposal.strategy == "compression"
        assert list(run.state.population.by_id.values())[-1].status in ("archived", "pruned")


def test_a_staged_run_turns_to_temperatures_at_seven_tenths_of_its_budget():
    run = Run(spec(limits={"max_evals": 3000}, staged=True, patience=99), 0.01, start=0.2)
    (staged,) = run.entries("staged")
    before = run.log[: run.log.index(staged)]
    assert 0.6 * 3000 < sum(entry.kind == "scored" for entry in before) < 0.75 * 3000
    later = [job.proposal for job in run.proposals() if log_entries.Admitted(job=job) not in before]
    assert [(p.strategy, p.parents) for p in later] == [
        ("temperature", (id,)) for id in staged.finalists
    ]
    assert len(staged.finalists) == 5


def test_reflection_gets_relatives_failures_on_rows_that_its_parent_lacks():
    state, borrowed = RunState(), 0
    for entry in Run(rounds(6), 0.05, start=0.6).log:
        if entry.kind == "admitted" and (proposal := entry.job.proposal):
            assert proposal.failures + len(proposal.borrowed) <= 8
            for row, relative in proposal.borrowed.items():
                assert row.startswith("train")
                assert row not in state.population.by_id[proposal.parents[0]].outcomes
                assert state.population.by_id[relative].outcomes[row].score == 0
            borrowed += len(proposal.borrowed)
        state.apply(entry)
    assert borrowed


def test_a_thrifty_run_has_one_proposal_open_and_spends_less():
    def towards_the_target(preset):
        options = spec(100, 100, limits={"target": 0.8}, preset=preset, **PRESETS.get(preset, {}))
        return [Run(options, 0.12, seed, start=0.2) for seed in range(4)]

    fast, thrifty, state = towards_the_target("fast"), towards_the_target("thrifty"), RunState()
    assert {run.result.stop_reason for run in thrifty} == {"target"}
    assert sum(run.evals for run in thrifty) < 0.8 * sum(run.evals for run in fast)
    for entry in thrifty[0].log:
        state.apply(entry)
        assert sum(job.candidate is None for job in state.jobs.open.values()) <= 1


def test_a_large_archive_keeps_few_elites_and_among_them_all_that_matter():
    state = Run(spec(20, 12, limits={"max_rounds": 15}, ladder="none", patience=99), mixed).state
    archive = state.archive
    wanted = {archive.best, *archive.length_frontier(), *archive.grid().values()}
    assert wanted <= set(archive.elites)
    assert len(archive.elites) < 40 < len(archive.candidates)
    assert archive.quality(archive.best) == max(
        archive.quality(candidate) for candidate in archive.candidates
    )
