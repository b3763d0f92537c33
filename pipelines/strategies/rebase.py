"""The strategy that applies a useful edit of one candidate to another, with no model call."""

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.editing.rebase import rebased
from evofleet.pipelines.strategies.protocol import Ask, Child, FullBrief, NoChild


class Rebase:
    """Rebase saves an edit whose parent was overtaken while it was written and scored.

    The mates are the candidate that has the edit, and that one's parent.
    """

    async def propose(self, brief: FullBrief, ask: Ask) -> list[Child]:
        edited, base = brief.mates
        if child := rebased_child(base, edited, brief.parent):
            return [Child(child, brief.about_mates[edited.text].change)]
        raise NoChild("the edit conflicts with the parent")


def rebased_child(base: Candidate, edited: Candidate, onto: Candidate) -> Candidate | None:
    """Return `onto` with the edit from `base` to `edited`, or None if any component conflicts."""
    texts = {}
    for name, own in onto.components.items():
        if (text := rebased(base.components[name], edited.components[name], own)) is None:
            return None
        texts[name] = text
    return onto.with_components(texts)
