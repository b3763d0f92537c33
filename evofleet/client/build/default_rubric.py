"""Gives a run on rated logs its rubric, since such rows have no answers to compare with."""

from evofleet.client.build.scoring import needs_answers
from evofleet.client.data.dataset import Dataset
from evofleet.client.options.settings import Settings

# It names nothing of one run, so that next week's run finds the judge's marks in the cache.
RUBRIC = (
    "The reply would satisfy the user who sent the input: it is correct, does what was asked, and "
    "is clear. Where that user's feedback on another reply is shown, it has none of the faults "
    "that the user objected to, and keeps what the user liked."
)


def with_default_rubric(settings: Settings, data: Dataset) -> tuple[Settings, list[str]]:
    """Use the default rubric, with a note, for rated logs that no scoring is given for."""
    if not (data.is_rated_log and needs_answers(settings) and settings.metric is None):
        return settings, []
    note = (
        "The rows are rated replies without right answers, so a judge grades by a default "
        f'rubric: "{RUBRIC}" The option rubric replaces it.'
    )
    return settings.model_copy(update={"rubric": RUBRIC}), [note]
