"""Ignoring a dependency's warnings in one thread, while all other threads keep theirs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ignoring = ContextVar("ignoring", default=False)


class _MatchesWhileIgnoring(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _ignoring.get()


class _Ignored(Warning, metaclass=_MatchesWhileIgnoring):
    """As a filter's category, it matches every warning inside ``ignoring_warnings``, else none."""


@contextmanager
def ignoring_warnings() -> Iterator[None]:
    """Ignore this thread's warnings.

    ``warnings.catch_warnings`` swaps the filters of the whole process, so two threads that overlap
    in it can leave its "ignore" in place for good. This filter does nothing outside the block.
    """
    warnings.simplefilter("ignore", _Ignored)
    token = _ignoring.set(True)
    try:
        yield
    finally:
        _ignoring.reset(token)
