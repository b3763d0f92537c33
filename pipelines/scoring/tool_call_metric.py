"""The metric `tool_calls`: whether a reply makes the expected calls, in any order."""

from collections.abc import Sequence

from evofleet.pipelines.data.tool_calls import ToolCall, calls_from
from evofleet.pipelines.scoring.json_metrics import field_faults
from evofleet.pipelines.text import clip

TOOL_CALLS = "tool_calls"
_FOR_THE_NAME = 0.5  # of a call's credit; its arguments share the rest
_MOST_PAIRED, _MOST_COMPLAINTS = 100, 8


def by_calls(made: Sequence[ToolCall], answer: str) -> tuple[float, str]:
    """Return the score of the calls that were made, and what is wrong with them.

    Each expected call is paired with the closest call of that tool. The score is their credit over
    the larger number of calls, so one too many costs as much as one too few. An answer that is
    text expects no call.
    """
    expected = calls_from(answer) or []
    pairs = [
        (*_compared(wanted, call), i, j)
        for i, wanted in enumerate(expected[:_MOST_PAIRED])
        for j, call in enumerate(made[:_MOST_PAIRED])
        if call.name == wanted.name
    ]
    missing, extra = dict(enumerate(expected)), dict(enumerate(made))
    credit, complaints = 0.0, list[str]()
    for own, faults, i, j in sorted(pairs, key=lambda pair: -pair[0]):
        if i in missing and j in extra:
            del missing[i], extra[j]
            credit += own
            complaints += [f"In the call of {expected[i].name}, {fault}" for fault in faults]
    complaints += [f"It did not call {_shown(call)}." for call in missing.values()]
    unwanted = "which was not expected" if expected else "where no tool should be called"
    complaints += [f"It called {_shown(call)}, {unwanted}." for call in extra.values()]
    calls = max(len(expected), len(made))
    return credit / calls if calls else 1.0, " ".join(complaints[:_MOST_COMPLAINTS])


def _compared(wanted: ToolCall, call: ToolCall) -> tuple[float, list[str]]:
    """Return the credit of a call of the right tool, and the faults of its arguments."""
    if not (isinstance(call.arguments, dict) and isinstance(wanted.arguments, dict)):
        same = call.arguments == wanted.arguments
        return (1, []) if same else (_FOR_THE_NAME, ["the arguments are not a JSON object."])
    # In OpenAI's strict mode, an optional argument that is left out is null.
    right, given = (
        {name: value for name, value in each.arguments.items() if value is not None}
        for each in (wanted, call)
    )
    checks = [*field_faults(right, given, "")] if right else []
    checks += [f"{clip(name, 80)} should be left out." for name in given if name not in right]
    faults = list(filter(None, checks))
    return 1 - (1 - _FOR_THE_NAME) * len(faults) / (len(checks) or 1), faults


def _shown(call: ToolCall) -> str:
    return clip(str(call), 300)
