"""Temperature: the probe that comes before any use of one, and a staged run's two stages."""

from math import ceil

from evofleet.pipelines.facts import Staged
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.spec import Sizes
from evofleet.pipelines.strategies import TEMPERATURE
from evofleet.pipelines.strategies.temperature import neighbours
from evofleet.schedulers.budget import Budget
from evofleet.schedulers.proposals import Order
from evofleet.schedulers.sizing import child_evals
from evofleet.schedulers.stops import Stop, out_of_means

TEXT_SHARE = 0.7  # of the evaluations, the money and the time

_FINALISTS = 5
_PROBE = 0.5  # not 1, which a model that takes no other still accepts


def probe_due(ledger: Ledger) -> float | None:
    """The temperature to try, where the run will use one and has not yet asked."""
    if ledger.takes_temperature is not None:
        return None
    carried = any(seed.entry.candidate.temperature is not None for seed in ledger.seeds)
    return _PROBE if carried or ledger.spec.search.staged else None


def in_text_stage(ledger: Ledger) -> bool:
    return bool(ledger.spec.search.staged and ledger.takes_temperature and not ledger.finalists)


def finalists(ledger: Ledger) -> Staged:
    archive = ledger.archive
    best_first = sorted(archive.elites, key=lambda m: -archive.quality(m, ledger.scale))
    return Staged(finalists=tuple(member.id for member in best_first[:_FINALISTS]))


def next_order(ledger: Ledger, budget: Budget) -> Order | Stop:
    """As many temperatures as can be paid for, of the best finalist that has not had them."""
    for finalist in ledger.finalists or ():
        if not finalist.proposals[TEMPERATURE]:
            variants = len(neighbours(finalist.entry.candidate.temperature))
            while (stop := out_of_means(budget, variants)) and variants > 1:
                variants -= 1
            return stop or Order(finalist.entry.island, TEMPERATURE, [finalist], variants)
    return Stop("converged", "The finalists were tried at other temperatures.")


def least_evals(unstaged: int, sizes: Sizes) -> int:
    """With it, each stage can pay for one child."""
    test, child = 2 * sizes.test, child_evals(sizes)
    return test + ceil(max((unstaged - test) / TEXT_SHARE, child / (1 - TEXT_SHARE)))
