"""Reading what the user's code returned. Its `__str__`, `__float__` or `__iter__` is code too."""

from collections.abc import Callable
from typing import TypeVar, cast

from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.workers.user_code.call import call_user

T = TypeVar("T")
_SCALARS = (str, int, float, bool, type(None))
_MOST_PLAIN = 200  # values that are looked at on the event loop


async def read_returned(read: Callable[[object], T], value: object, seconds: float | None) -> T:
    """Return `read(value)`, from a thread and under a deadline unless the value is plain data."""
    if _is_plain(value):
        return read(value)
    try:
        return cast(T, await call_user(read, value, seconds=seconds))
    except Unusable as failure:
        if isinstance(own := failure.__cause__, Unusable):  # which needs no traceback
            raise own from None
        raise


def _is_plain(value: object) -> bool:
    """Return whether `value` is small, and made of built-in types with no subclass among them."""
    found = [value]
    for each in found:
        if type(each) in _SCALARS:
            continue
        if type(each) not in (dict, list, tuple):
            return False
        assert isinstance(each, dict | list | tuple)
        if len(found) + len(each) > _MOST_PLAIN:
            return False
        found += [*each, *each.values()] if isinstance(each, dict) else each
    return True
