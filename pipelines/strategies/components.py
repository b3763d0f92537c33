"""How a strategy, which knows one text, works on one component of a candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.strategies.protocol import Case, Child, FullBrief


def focused(brief: FullBrief, name: str) -> FullBrief:
    """Return `brief` with the component `name` as the parent, and the others as context."""
    own = brief.parent.components
    mates = {mate.components[name]: mate for mate in reversed(brief.mates)}
    mates.pop(own[name], None)
    about = brief.about_mates
    return replace(
        brief,
        parent=Candidate.of(own[name]),
        mates=[Candidate.of(text) for text in reversed(mates)],
        about_mates={text: about[mate.text] for text, mate in mates.items() if mate.text in about},
        cases=[_case(case, name) for case in brief.cases],
        other_failures=[_case(case, name) for case in brief.other_failures],
        borrowed=[_case(case, name) for case in brief.borrowed],
        component=name,
        others={other: text for other, text in own.items() if other != name},
    )


def in_use(brief: FullBrief, chosen: Sequence[str]) -> list[str]:
    """Return the `chosen` components that the traces show to run, or else one that does.

    A component has not run where every case has an empty list of calls under its name.
    """
    cases = [*brief.cases, *brief.other_failures]
    traced = [case.info for case in cases if case.info]
    names = brief.parent.components
    used = [name for name in names if any(info.get(name) != [] for info in traced)] or [*names]
    return [name for name in chosen if name in used] or [used[brief.turn // 2 % len(used)]]


def assembled(parent: Candidate, written: Mapping[str, Sequence[Child]]) -> list[Child]:
    """Return children of `parent` with the new texts of its components.

    The first child has each component's first text, the second each one's second, and so on.
    """

    def child(place: int) -> Child:
        parts = {name: new[place] for name, new in written.items() if new[place:]}
        texts = {name: part.candidate.text for name, part in parts.items()}
        summaries = (f"{name}: {part.summary}" for name, part in parts.items() if part.summary)
        return Child(parent.with_components(texts), " ".join(summaries))

    return [child(place) for place in range(max(map(len, written.values()), default=1))]


def _case(case: Case, name: str) -> Case:
    """Return `case` with the side info under this component's name added to its feedback."""
    own = as_text(case.info[name]) if name in case.info else ""
    return replace(case, feedback="\n".join(filter(None, (case.feedback, own))))
