"""Lets a strategy, which knows one text, work on one of a candidate's named components."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.strategies.protocol import Case, FullBrief


def focused(brief: FullBrief, name: str) -> FullBrief:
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
    """A child of each component's first new text, one of each's second, and so on."""
    return [
        parent.with_components({name: new[place] for name, new in texts.items() if new[place:]})
        for place in range(max(map(len, texts.values()), default=1))
    ]


def _case(case: Case, name: str) -> Case:
    own = as_text(case.info[name]) if name in case.info else ""
    return replace(case, feedback="\n".join(filter(None, (case.feedback, own))))
