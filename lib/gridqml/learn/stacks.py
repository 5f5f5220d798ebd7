"""Fitting many estimators, in stacks where they allow it, and the one loop that tunes them."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from gridqml.runtime import in_parallel

Model = TypeVar("Model", bound=BaseEstimator)
Pair = tuple[np.ndarray, np.ndarray]
"""Features (rows, columns), and their targets."""

_STACK_VALUES = 2**19  # a stack that handles more numbers in a step leaves the cache
_STACK_MEMBERS = 256  # more gain nothing, and a cluster needs jobs to share out


class Stackable(BaseEstimator):
    """An estimator that can be fitted along with others of its kind, faster than one by one."""

    def _kind(self, rows: int, n_in: int, n_out: int) -> Hashable:
        """Equal for estimators that can share a stack, on data of these sizes."""
        raise NotImplementedError

    def _values_per_step(self, rows: int, n_in: int, n_out: int) -> float:
        raise NotImplementedError

    @staticmethod
    def _fit_stack(models: Sequence[Any], data: Sequence[Any]) -> None:
        raise NotImplementedError


def configured(model: Model, seed: int | None = None, **parameters: Any) -> Model:
    """An unfitted copy with these parameters. ``seed`` fills each empty ``random_state``."""
    if isinstance(model, Stackable):  # copies share their circuits, and so can share a stack
        copy = type(model)(**model.get_params(deep=False))
    else:
        copy = clone(model, safe=False)
    if seed is not None and isinstance(copy, BaseEstimator):
        unset = [k for k, v in copy.get_params().items() if "random_state" in k and v is None]
        parameters = (
            dict.fromkeys(unset, seed if isinstance(copy, Stackable) else seed % 2**32) | parameters
        )
    return copy.set_params(**parameters) if parameters else copy


def learner(model: Any) -> Any:
    """The estimator that does the learning, inside any pipeline or wrapper of one regressor."""
    if isinstance(model, Pipeline):
        return learner(model[-1])
    name = (
        "regressor"
        if isinstance(model, TransformedTargetRegressor)
        else getattr(model, "_wraps", "")
    )
    return learner(getattr(model, f"{name}_", getattr(model, name))) if name else model


def parts(model: Any) -> list[Any]:
    """A model, and all its parameters, down through the estimators among them."""
    return [model, *(model.get_params().values() if isinstance(model, BaseEstimator) else ())]


def stacks(models: Sequence[BaseEstimator], data: Sequence[Pair]) -> list[list[int]]:
    """The models' positions, grouped into stacks of one kind that fit the processor's cache."""
    kinds = defaultdict(list)
    sizes = [(*x.shape, y.size // len(y)) for x, y in data]
    for k, (model, size) in enumerate(zip(models, sizes, strict=True)):
        kinds[type(model), model._kind(*size) if isinstance(model, Stackable) else k].append(k)
    groups = []
    for places in kinds.values():
        most = 1.0
        if len(places) > 1:
            values = models[places[0]]._values_per_step(*max(sizes[k] for k in places))
            most = np.clip(_STACK_VALUES // values, 1, _STACK_MEMBERS)
        groups += [part.tolist() for part in np.array_split(places, math.ceil(len(places) / most))]
    return groups


def fit_stack(models: Sequence[Model], data: Sequence[Pair]) -> Sequence[Model]:
    """Fit one of the ``stacks``, in place."""
    if isinstance(models[0], Stackable):
        models[0]._fit_stack(models, data)
    else:
        models[0].fit(*data[0])
    return models


def fit_in_turn(models: Sequence[Model], data: Sequence[Pair]) -> Iterator[tuple[int, Model]]:
    """Each position with a fitted copy of its model. Only one stack is in memory at a time."""
    for stack in stacks(models, data):
        fitted = fit_stack([configured(models[k]) for k in stack], [data[k] for k in stack])
        yield from zip(stack, fitted, strict=True)


def fit_all(models: Sequence[Model], data: Sequence[Pair], n_jobs: int | None = 1) -> list[Model]:
    """The models, each fitted on its own data, with the stacks spread over ``n_jobs`` processes."""
    groups = stacks(models, data)
    jobs = [([models[k] for k in stack], [data[k] for k in stack]) for stack in groups]
    fitted = dict(zip(chain(*groups), chain(*in_parallel(fit_stack, jobs, n_jobs)), strict=True))
    return [fitted[k] for k in range(len(models))]


def tune(
    candidates: Sequence[Model],
    train: Pair,
    validation: Pair,
    error: Callable[[Model, np.ndarray, np.ndarray], float],
) -> tuple[int, Model, float]:
    """Fit every candidate on the training rows, and keep the best on the validation rows.

    Returns:
        Its position, its fitted copy, and its ``error(model, x, y)``. The earliest wins a tie, and
        one whose training diverged comes last.
    """
    fitted = fit_in_turn(candidates, [train] * len(candidates))
    scored = (
        (np.nan_to_num(error(model, *validation), nan=np.inf, posinf=np.inf), position, model)
        for position, model in fitted
    )
    least, position, best = min(scored)
    return position, best, float(least)
