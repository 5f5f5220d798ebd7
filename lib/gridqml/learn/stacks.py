"""Fitting many estimators, in stacks where they allow it."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone

from gridqml.runtime import in_parallel

Model = TypeVar("Model", bound=BaseEstimator)
Pair = Iterable[Any]
"""What unpacks to features (rows, columns) and their targets."""

_STACK_VALUES = 2**19  # a stack that handles more numbers in a step leaves the cache
_STACK_MEMBERS = 256  # more gain nothing, and a cluster needs jobs to share out


class Stackable(BaseEstimator):
    """An estimator that can be fitted along with others of its kind, faster than one by one."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit on features (rows, columns) and their targets."""
        self._fit_stack([self], [(X, y)])
        return self

    def _stack_key(self, rows: int, n_in: int, n_out: int) -> Hashable:
        """Equal for estimators that can share a stack, on data of these sizes."""
        raise NotImplementedError

    def _values_per_step(self, rows: int, n_in: int, n_out: int) -> float:
        """About how many numbers one member of a stack handles in a step of its training."""
        raise NotImplementedError

    @staticmethod
    def _fit_stack(models: Sequence[Any], data: Sequence[Any]) -> None:
        """Fit each model on its data, in place."""
        raise NotImplementedError


def stacks(models: Sequence[BaseEstimator], data: Sequence[Pair]) -> list[list[int]]:
    """The models' positions, grouped into stacks of one kind that fit the processor's cache."""
    kinds = defaultdict(list)
    sizes = [(*np.shape(x), np.size(y) // len(y)) for x, y in data]
    for k, (model, size) in enumerate(zip(models, sizes, strict=True)):
        kinds[type(model), model._stack_key(*size) if isinstance(model, Stackable) else k].append(k)
    groups = []
    for places in kinds.values():
        most = 1.0
        if len(places) > 1:
            values = models[places[0]]._values_per_step(*max(sizes[k] for k in places))
            most = np.clip(_STACK_VALUES // values, 1, _STACK_MEMBERS)
        groups += [part.tolist() for part in np.array_split(places, math.ceil(len(places) / most))]
    return groups


def fit_stack(models: Sequence[Model], data: Sequence[Pair]) -> list[Model]:
    """Fitted copies of the models in one of the ``stacks``."""
    copies = [clone(model, safe=False) for model in models]
    if isinstance(copies[0], Stackable):
        copies[0]._fit_stack(copies, data)
    else:
        copies[0].fit(*data[0])
    return copies


def fit_in_turn(models: Sequence[Model], data: Sequence[Pair]) -> Iterator[tuple[int, Model]]:
    """Each position with a fitted copy of its model. Only one stack is in memory at a time."""
    for stack in stacks(models, data):
        fitted = fit_stack([models[k] for k in stack], [data[k] for k in stack])
        yield from zip(stack, fitted, strict=True)


def fit_all(models: Sequence[Model], data: Sequence[Pair], n_jobs: int | None = 1) -> list[Model]:
    """A fitted copy of each model, with the stacks spread over ``n_jobs`` processes."""
    groups = stacks(models, data)
    jobs = [([models[k] for k in stack], [data[k] for k in stack]) for stack in groups]
    fitted = dict(zip(chain(*groups), chain(*in_parallel(fit_stack, jobs, n_jobs)), strict=True))
    return [fitted[k] for k in range(len(models))]
