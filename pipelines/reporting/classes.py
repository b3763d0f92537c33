"""How the seed and the best do on each class, where the answers are labels."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import hypot
from statistics import fmean

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.reporting.schemas.result import Classes, ClassFigures
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.stats.paired import compare
from evofleet.pipelines.stats.score_range import ScoreRange
from evofleet.pipelines.stats.set_metrics import OF_ONE_CLASS, SetMetric, confusion_of
from evofleet.pipelines.text import clip, count

_MUCH_WORSE = 0.25  # of the score range
_ERRORS = 1.4  # standard errors, which two lost rows make and one does not
_MOST_NAMED = 3


def states_classes(spec: Spec, rows: Sequence[str], *candidates: CandidateState) -> bool:
    """Return whether replies name classes. Under a rubric they may be free text that names none."""
    if not (spec.predicts_classes and spec.scoring.traits.uses_judge):
        return spec.predicts_classes
    return any(each.outcomes[row].predicted for each in candidates for row in rows)


def classes_of(candidate: CandidateState, rows: Sequence[str]) -> Classes:
    """Return a candidate's confusion matrix on these rows, and each class's figures."""
    confusion = confusion_of(candidate.outcomes, rows)
    matrix = defaultdict[str, dict[str, int]](dict)
    for (expected, predicted), times in sorted(confusion.items()):
        matrix[expected][predicted] = times
    terms = {name: SetMetric(ratio).terms(confusion) for name, ratio in OF_ONE_CLASS.items()}
    figures = [
        ClassFigures(
            label=label,
            rows=sum(matrix.get(label, {}).values()),
            **{name: of_class.get(label, (0, 0))[0] for name, of_class in terms.items()},
        )
        for label in sorted(terms["f1"])
    ]
    return Classes(confusion=matrix, figures=figures)


def much_worse(
    seed: CandidateState,
    best: CandidateState,
    splits: Mapping[str, Sequence[str]],
    scores: ScoreRange,
) -> Iterator[str]:
    """Yield a warning for each split in which the best lost much of some class's score."""
    for split, rows in splits.items():
        by_label = defaultdict[str, list[str]](list)
        for row in rows:
            by_label[best.outcomes[row].label].append(row)
        by_label.pop("", None)
        losses = {}
        for label, own in by_label.items():
            pair = compare(
                best.outcomes, seed.outcomes, own, failure_score=scores.low, credits=False
            )
            is_clear = pair.total < -_ERRORS * hypot(*pair.differences)
            if is_clear and pair.mean <= -_MUCH_WORSE * scores.span:
                fall = (
                    f"from {fmean(pair.rival, pair.sizes):.2f} to {fmean(pair.own, pair.sizes):.2f}"
                )
                losses[f"{clip(label, 60)!r} {fall} on {count(len(own), 'row')}"] = pair.mean
        if worst := sorted(losses, key=losses.__getitem__)[:_MOST_NAMED]:
            more = f", and {len(losses) - len(worst)} more" * (len(losses) > len(worst))
            yield (
                f"The best is much worse than the seed on some classes of {split}. The mean score "
                f"fell for {', '.join(worst)}{more}. Must-pass rows would protect them, and so "
                "may a metric that counts each class."
            )
