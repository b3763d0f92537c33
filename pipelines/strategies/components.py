"""How a strategy, which knows one text, works on one component of a candidate."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.descriptions import TOOLS
from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.strategies.protocol import Case, Child, FullBrief

_MOST_SUSPECTS = 4


def focused(brief: FullBrief, name: str) -> FullBrief:
    """Return `brief` with the component `name` as the parent, and the others as context."""
    own = brief.parent.components
    mates = {mate.components[name]: mate for mate in reversed(brief.mates)}
    mates.pop(own[name], None)
    about = brief.about_mates
    return replace(
        brief,
        parent=Candidate.of(own[name]).with_template(brief.parent.template_of(name)),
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
    if brief.spec.agent.optimize_tools and len(chosen) == 1:
        return [_suspect(brief, *chosen)]
    cases = [*brief.cases, *brief.other_failures]
    traced = [case.info for case in cases if case.info]
    names = brief.parent.components
    used = [name for name in names if any(info.get(name) != [] for info in traced)] or [*names]
    return [name for name in chosen if name in used] or [used[brief.turn // 2 % len(used)]]


def _suspect(brief: FullBrief, chosen: str) -> str:
    """Return the prompt or a description that the failures point to, in place of the `chosen`.

    Tools have too many descriptions to take in turn. Every third proposal still does, since no
    failure names a tool that is never called.
    """
    prompt, *descriptions = names = list(brief.parent.components)
    failures = [*brief.cases[: brief.failures], *brief.other_failures]
    blamed = Counter(name for case in failures for name in _named_in(case, descriptions))
    suspects = [name for name, _ in blamed.most_common(_MOST_SUSPECTS)]
    if brief.turn % 3 == 2 or not suspects:
        return chosen
    return [prompt, *suspects][names.index(chosen) % (1 + len(suspects))]


def _named_in(case: Case, descriptions: Sequence[str]) -> list[str]:
    """Return the descriptions whose subjects the feedback names or, failing that, the episode."""

    def named(text: str) -> list[str]:
        words = set(re.findall(r"[\w-]+", text))
        paths = ((name, name.partition("#")[0].split(".")[1:]) for name in descriptions)
        return [name for name, path in paths if path and words.issuperset(path)]

    found = named(case.feedback) or named(case.episode)
    # A call that is missing or unwanted is shown with its arguments, which are not at fault.
    tools = [name for name in found if name.count(".") == 1 and name.startswith(TOOLS)]
    miscalled = tuple(name for name in tools if f"{name.partition('.')[2]}(" in case.feedback)
    return [name for name in found if not name.startswith(tuple(f"{t}." for t in miscalled))]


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
