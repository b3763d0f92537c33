"""The warnings that a reader should see before relying on a result."""

from collections import Counter
from collections.abc import Iterator

from evofleet.pipelines.config.spec import Limits
from evofleet.pipelines.reporting.gain import children_tested
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.evaluation_stats import EvaluationStats
from evofleet.pipelines.state.proposal_stats import ProposalStats
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.pipelines.stats.must_pass import failed
from evofleet.pipelines.stats.score_range import ROUNDING
from evofleet.pipelines.strategies import COMPRESSION, TEMPERATURE
from evofleet.pipelines.text import clip, count

_FAULTS = {
    "scorer": "could not be scored, and count as the lowest score",
    "provider": "were refused or not answered by the provider, and are left out of scores",
}


def warnings_of(state: RunState, best: CandidateState, tested: int) -> Iterator[str]:
    """Yield a result's warnings. `tested` is the number of test rows that were scored."""
    yield from of_seeds_must_pass(state)
    yield from _about_best(state, best)
    if state.spec.one_problem and state.spec.sizes.val == 1 and not state.is_deterministic:
        yield "The evaluator gave one text different scores. Set samples, so that luck cannot win."
    if state.lifecycle.searched_after_test or children_tested(state.population) > 1:
        yield (
            "Test is no longer untouched: the search went on after it was scored. The gain's "
            "interval is corrected for each prompt that was tested, but the test score may be "
            "optimistic."
        )
    yield from of_failures(state.evaluations)
    yield from _about_proposals(state.proposals)
    if state.lifecycle.halted and state.lifecycle.halted.state == "finished":
        yield from _unfinished_work(state, tested)


def of_seeds_must_pass(state: RunState) -> Iterator[str]:
    """Yield a warning if every seed fails a must-pass row, as soon as that is known."""
    seeds, rows = state.population.seeds, state.spec.must_pass
    if any(seed.missing(rows) for seed in seeds):
        return
    if fewest := min((len(failed(seed.outcomes, state.spec)) for seed in seeds), default=0):
        yield (
            f"The seed fails {fewest:,} of {count(len(rows), 'must-pass row')}. A prompt that "
            "fixes one and breaks none is preferred, even if it scores lower."
        )


def of_excess(limits: Limits, usage: UsageCounters) -> Iterator[str]:
    """Yield a warning if the run has cost more than its limit, or may have."""
    if limits.max_cost is None:
        return
    if (excess := usage.cost - limits.max_cost) > ROUNDING:
        yield f"The run has cost ${excess:.4g} more than its max_cost of ${limits.max_cost:g}."
    elif (excess := excess + usage.held_cost) > ROUNDING:
        yield (
            f"If the calls without a reply are billed in full, the run costs ${excess:.4g} more "
            f"than its max_cost of ${limits.max_cost:g}."
        )


def of_failures(evaluations: EvaluationStats) -> Iterator[str]:
    """Yield a warning for each kind of failed evaluation, with the first error of that kind."""
    for fault, effect in _FAULTS.items():
        if errors := [outcome.error for outcome in evaluations.failures if outcome.fault == fault]:
            first = clip(errors[0].strip().splitlines()[-1], 300)
            yield f"{len(errors):,} of the evaluations {effect}. The first: {first}"


def _about_proposals(proposals: ProposalStats) -> Iterator[str]:
    """Yield a warning if most proposals gave no child, as they were invalid or duplicates."""
    refusals = [each for each in proposals.refusals if each.job in proposals.childless]
    invalid = Counter({r.job: r.detail for r in refusals if r.reason == "invalid"}.values())
    refused, proposed = len({each.job for each in refusals}), proposals.by_island.total()
    if invalid.total() > proposed / 2:
        yield (
            f"{invalid.total()} of {count(proposed, 'proposal')} gave no usable "
            f"prompt. The commonest reason: {invalid.most_common(1)[0][0]}"
        )
    elif refused > proposed / 2:
        yield (
            f"{refused} of {count(proposed, 'proposal')} gave no new prompt, and "
            f"{refused - invalid.total()} of those repeated one that was tried before. Another "
            "reflection model, or a higher temperature in reflection_params, may vary them more."
        )


def _unfinished_work(state: RunState, tested: int) -> Iterator[str]:
    """Yield a warning for each piece of planned work that a finished run did not reach."""
    spec, tried = state.spec, state.proposals.strategies
    if tested < spec.sizes.test:
        yield f"The budget covered {tested} of the {spec.sizes.test} test rows."
    if (
        spec.search.staged
        and state.lifecycle.takes_temperature
        and not tried[TEMPERATURE].proposals
    ):
        yield "The run ended before any other temperature was tried."
    if spec.proposing.compress_every and not tried[COMPRESSION].proposals:
        yield "The run ended before any shorter variant was tried."


def _about_best(state: RunState, best: CandidateState) -> Iterator[str]:
    """Yield the warnings about the best candidate's score and text."""
    if unmet := state.archive.unmet(best):
        yield f"No prompt has passed every must-pass row. The best still fails {unmet:,}."
    if (evaluated := best.prefix["val"]) < (val := state.spec.sizes.val):
        yield (
            f"The best prompt was scored on only {evaluated:,} of the {val:,} val rows, as "
            "speed_bias allows. Its scoring stopped because it looked good, so the score is "
            "optimistic."
        )
    if best.record.leaks:
        rows = count(len(best.record.quoted), "training row")
        yield (
            f"The best prompt quotes {rows} with answers. "
            "Set refuse_leaks to rule such prompts out."
        )
    tagged = ["<answer>" in candidate.content.text for candidate in (best, *state.population.seeds)]
    if tagged[0] and not any(tagged[1:]):
        yield (
            "The best prompt has the model put its answer between <answer> tags. "
            "evofleet.answer_of(reply) takes it out."
        )
