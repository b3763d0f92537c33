"""Temperature: the probe that comes before any use of one, and a staged run's two stages."""

from math import ceil

from evofleet.pipelines.config.spec import Sizes, Spec
from evofleet.pipelines.state.archive import Archive
from evofleet.pipelines.state.lifecycle import Lifecycle
from evofleet.pipelines.state.log_entries import Staged
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import builtins_with
from evofleet.pipelines.strategies.temperature import neighbours
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits.budget import Budget
from evofleet.schedulers.limits.rung_sizes import child_evals
from evofleet.schedulers.limits.stop_conditions import Stop, out_of_budget
from evofleet.schedulers.proposal.next_proposal import ProposalRequest


def probe_due(state: RunState) -> float | None:
    """Return a temperature to try on the model, if the run will use one and has not yet asked."""
    if state.lifecycle.takes_temperature is not None:
        return None
    carried = any(seed.content.temperature is not None for seed in state.population.seeds)
    return TUNING.probe_temperature if carried or state.spec.search.staged else None


def in_text_stage(spec: Spec, lifecycle: Lifecycle) -> bool:
    return bool(spec.search.staged and lifecycle.takes_temperature and not lifecycle.finalists)


def finalists(archive: Archive) -> Staged:
    """End the text stage, with the best of the archive as its finalists."""
    best_first = sorted(archive.elites, key=lambda each: -archive.quality(each))
    return Staged(finalists=tuple(candidate.id for candidate in best_first[: TUNING.finalists]))


def next_request(lifecycle: Lifecycle, budget: Budget) -> ProposalRequest | Stop:
    """Propose as many temperatures as can be paid for, for the best finalist without any."""
    (strategy,) = builtins_with(lambda traits: traits.varies_temperature)
    for finalist in lifecycle.finalists or ():
        if not finalist.proposals[strategy]:
            variants = len(neighbours(finalist.content.temperature))
            while (stop := out_of_budget(budget, variants)) and variants > 1:
                variants -= 1
            return stop or ProposalRequest(finalist.island, strategy, [finalist], variants)
    return Stop("converged", "The finalists were tried at other temperatures.")


def least_evals(unstaged: int, sizes: Sizes) -> int:
    """Count the evaluations with which each of the two stages can pay for one child."""
    test, child = 2 * sizes.test, child_evals(sizes)
    return test + ceil(
        max((unstaged - test) / TUNING.text_stage_share, child / (1 - TUNING.text_stage_share))
    )
