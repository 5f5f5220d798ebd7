"""Errors for a name that is none of those allowed."""

import difflib
from collections.abc import Collection, Iterable


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0) -> str:
    """The question that offers the known name nearest to a misspelt one.

    It is empty if none is at least as similar as ``cutoff``, which lies between 0 and 1.
    """
    matches = difflib.get_close_matches(name, list(known), n=1, cutoff=cutoff)
    return f"Did you mean {matches[0]!r}?" if matches else ""


def check_choice(argument: str, value: object, allowed: Collection[object]) -> None:
    """Refuse any value but the allowed ones, so that a misspelt one never picks a default."""
    if value not in list(allowed):
        *others, last = map(repr, allowed)
        raise ValueError(f"{argument} must be {', '.join(others)} or {last}, not {value!r}.")
