"""What the reader of a result should know before relying on it."""

from collections import Counter
from collections.abc import Iterator

from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member
from evofleet.pipelines.strategies import COMPRESSION, TEMPERATURE
from evofleet.pipelines.text import clip, count

_FAULTS = {
    "scorer": "could not be scored, and count as the lowest score",
    "provider": "were refused or not answered by the provider, and are left out of scores",
}


def caveats(ledger: Ledger, best: Member, tested: int) -> Iterator[str]:
    yield from _of_the_best(ledger, best)
    if ledger.spec.one_problem and ledger.spec.sizes.val == 1 and not ledger.is_exact:
        yield "The evaluator gave one text different scores. Set samples, so that luck cannot win."
    yield from of_failures(ledger)
    childless = (r for r in ledger.refusals if r.reason == "invalid" and r.job in ledger.childless)
    invalid = Counter({r.job: r.detail for r in childless}.values())
    if invalid.total() > ledger.proposed.total() / 2:
        yield (
            f"{invalid.total()} of {count(ledger.proposed.total(), 'proposal')} gave no usable "
            f"prompt. The commonest reason: {invalid.most_common(1)[0][0]}"
        )
    if ledger.halted and ledger.halted.state == "finished":
        yield from _of_the_ending(ledger, tested)


def of_failures(ledger: Ledger) -> Iterator[str]:
    for fault, effect in _FAULTS.items():
        if errors := [outcome.error for outcome in ledger.failures if outcome.fault == fault]:
            first = clip(errors[0].strip().splitlines()[-1], 300)
            yield f"{len(errors):,} of the evaluations {effect}. The first: {first}"


def _of_the_ending(ledger: Ledger, tested: int) -> Iterator[str]:
    spec, tried = ledger.spec, ledger.tallies.strategies
    if tested < spec.sizes.test:
        yield f"The budget covered {tested} of the {spec.sizes.test} test rows."
    if spec.search.staged and ledger.takes_temperature and not tried[TEMPERATURE].proposals:
        yield "The run ended before any other temperature was tried."
    if spec.proposing.compress_every and not tried[COMPRESSION].proposals:
        yield "The run ended before any shorter variant was tried."


def _of_the_best(ledger: Ledger, best: Member) -> Iterator[str]:
    if (measured := best.prefix["val"]) < (val := ledger.spec.sizes.val):
        yield (
            f"The best prompt was scored on only {measured:,} of the {val:,} val rows, as "
            "speed_bias allows. Its scoring stopped because it looked good, so the score flatters."
        )
    if best.entry.leaks:
        yield (
            f"The best prompt quotes {count(len(best.entry.quoted), 'training row')} with answers. "
            "Set refuse_leaks to rule such prompts out."
        )
    tagged = ["<answer>" in member.entry.candidate.text for member in (best, *ledger.seeds)]
    if tagged[0] and not any(tagged[1:]):
        yield (
            "The best prompt has the model put its answer between <answer> tags. "
            "evofleet.answer_of(reply) takes it out."
        )
