"""Arguments that take one of a few values. Any other value is refused, with those values."""

from collections.abc import Collection
from dataclasses import fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin


def check_choice(name: str, value: Any, allowed: Collection[Any]) -> None:
    """Refuse a ``value`` of the argument ``name`` that is not among the ``allowed`` ones."""
    if value not in [*allowed]:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")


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
