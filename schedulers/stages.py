"""Temperature: the probe that comes before any use of one, and a staged run's two stages."""

from evofleet.pipelines.facts import Staged
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.strategies import TEMPERATURE
from evofleet.schedulers.proposals import Order

TEXT_SHARE = 0.7  # of each limit

_FINALISTS = 5
_MOST_VARIANTS = 5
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
    best_first = sorted(archive.members, key=lambda m: -archive.quality(m, ledger.scale))
    return Staged(finalists=tuple(member.id for member in best_first[:_FINALISTS]))


def next_order(ledger: Ledger) -> Order | None:
    """All the temperatures of the best finalist that has not had them."""
    for finalist in ledger.finalists or ():
        if not finalist.proposals[TEMPERATURE]:
            return Order(finalist.entry.island, TEMPERATURE, [finalist], _MOST_VARIANTS)
    return None
