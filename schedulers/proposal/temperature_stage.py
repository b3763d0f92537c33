"""Temperature: the probe that comes before any use of one, and a staged run's two stages."""

from math import ceil

from evofleet.pipelines.config.spec import Sizes
from evofleet.pipelines.state.log_entries import Staged
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import TEMPERATURE
from evofleet.pipelines.strategies.temperature import neighbours
from evofleet.schedulers.limits.budget import Budget
from evofleet.schedulers.limits.rung_sizes import child_evals
from evofleet.schedulers.limits.stop_conditions import Stop, out_of_means
from evofleet.schedulers.proposal.next_proposal import ProposalRequest

TEXT_SHARE = 0.7  # of the evaluations, the money and the time

_FINALISTS = 5
_PROBE = 0.5  # not 1, which a model that takes no other still accepts


def probe_due(state: RunState) -> float | None:
    """The temperature to try, where the run will use one and has not yet asked."""
    if state.lifecycle.takes_temperature is not None:
        return None
    carried = any(seed.content.temperature is not None for seed in state.population.seeds)
    return _PROBE if carried or state.spec.search.staged else None


def in_text_stage(state: RunState) -> bool:
    return bool(
        state.spec.search.staged
        and state.lifecycle.takes_temperature
        and not state.lifecycle.finalists
    )


def finalists(state: RunState) -> Staged:
    archive = state.archive
    best_first = sorted(archive.elites, key=lambda m: -archive.quality(m))
    return Staged(finalists=tuple(candidate.id for candidate in best_first[:_FINALISTS]))


def next_order(state: RunState, budget: Budget) -> ProposalRequest | Stop:
    """As many temperatures as can be paid for, of the best finalist that has not had them."""
    for finalist in state.lifecycle.finalists or ():
        if not finalist.proposals[TEMPERATURE]:
            variants = len(neighbours(finalist.content.temperature))
            while (stop := out_of_means(budget, variants)) and variants > 1:
                variants -= 1
            return stop or ProposalRequest(finalist.island, TEMPERATURE, [finalist], variants)
    return Stop("converged", "The finalists were tried at other temperatures.")


def least_evals(unstaged: int, sizes: Sizes) -> int:
    """With it, each stage can pay for one child."""
    test, child = 2 * sizes.test, child_evals(sizes)
    return test + ceil(max((unstaged - test) / TEXT_SHARE, child / (1 - TEXT_SHARE)))
