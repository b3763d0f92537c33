"""How a strategy, which knows one text, works on one component of a candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.strategies.protocol import Case, FullBrief


def focused(brief: FullBrief, name: str) -> FullBrief:
    """Return `brief` with the component `name` as the parent, and the others as context."""
    own = brief.parent.components
    texts = dict.fromkeys(mate.components[name] for mate in brief.mates)
    return replace(
        brief,
        parent=Candidate.of(own[name]),
        mates=[Candidate.of(text) for text in texts if text != own[name]],
        cases=[_case(case, name) for case in brief.cases],
        borrowed=[_case(case, name) for case in brief.borrowed],
        component=name,
        others={other: text for other, text in own.items() if other != name},
    )


def assembled(parent: Candidate, texts: Mapping[str, Sequence[str]]) -> list[Candidate]:
    """Return children of `parent` with the new `texts` of its components.

    The first child has each component's first text, the second each one's second, and so on.
    """
    return [
        parent.with_components({name: new[place] for name, new in texts.items() if new[place:]})
        for place in range(max(map(len, texts.values()), default=1))
    ]


def _case(case: Case, name: str) -> Case:
    """Return `case` with the side info under this component's name added to its feedback."""
    own = as_text(case.info[name]) if name in case.info else ""
    return replace(case, feedback="\n".join(filter(None, (case.feedback, own))))
