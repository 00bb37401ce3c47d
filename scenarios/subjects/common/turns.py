"""What the loops that are written by hand share: a check of each turn before its calls run."""

from collections.abc import Iterable

CALLS_MAX = 20
_made: list[object] = []


def check_turn(ids: Iterable[object], made: list[object] = _made) -> None:
    """Gives up on a model that sends a call twice, or that never stops."""
    made += ids
    if len(set(made)) < len(made) or len(made) > CALLS_MAX:
        raise RuntimeError("the model repeats itself")
