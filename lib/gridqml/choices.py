"""Errors for a name that is none of those allowed."""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin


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


def check_choices(settings: Any) -> None:
    """Check each field of a dataclass whose annotation is a ``bool`` or lists its values."""
    for name, allowed in _choices(type(settings)).items():  # type: ignore[arg-type]
        check_choice(name, getattr(settings, name), allowed)


@cache
def _choices(kind: type) -> dict[str, list[Any]]:
    listed = {field.name: _values(field.type) for field in fields(kind)}
    return {name: values for name, values in listed.items() if values}


def _values(annotation: Any) -> list[Any]:
    """All the values that an annotation allows, or none if they cannot be listed."""
    if get_origin(annotation) in (Union, UnionType):
        members = list(map(_values, get_args(annotation)))
        return [value for values in members for value in values] if all(members) else []
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [True, False] if annotation is bool else [None] if annotation is NoneType else []
