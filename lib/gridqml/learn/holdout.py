"""Which rows of a table train, which validate and which test: by rows, by time or by groups."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split

from gridqml.learn.stacks import Pair


@dataclass(frozen=True, eq=False)
class Split:
    """The positions of the rows that fit a model, that choose its settings, and that test it.

    No row may be in two of them. ``by_rows``, ``by_time`` and ``by_groups`` give them about 60%,
    20% and 20% of the rows.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def __post_init__(self) -> None:
        for first, second in combinations(vars(self), 2):
            if len(shared := np.intersect1d(getattr(self, first), getattr(self, second))):
                raise ValueError(
                    f"{len(shared):,} rows are among both the {first} and the {second} rows, such "
                    f"as row {shared[0]}. A score on rows that a model has seen flatters it."
                )

    @classmethod
    def by_rows(cls, count: int, seed: int = 0, classes: ArrayLike | None = None) -> Self:
        """``count`` independent rows, shuffled. Each part gets its share of any ``classes``."""
        rest, test = hold_out(np.arange(count), 0.2, seed, classes)
        return cls(*hold_out(rest, 0.25, seed, classes), test)

    @classmethod
    def by_time(cls, times: ArrayLike) -> Self:
        """The earliest rows train, and the latest test. Rows of one time stay together."""
        if pd.api.types.is_string_dtype(pd.Series(times)):
            raise ValueError("The times are text, which sorts wrongly. Use pandas.to_datetime.")
        return cls(*_in_order(_numbered(times, "times")))

    @classmethod
    def by_groups(cls, groups: ArrayLike, seed: int = 0) -> Self:
        """Whole groups, such as sites or days, shuffled. No group is in two of the parts."""
        numbers = _numbered(groups, "groups")
        return cls(*_in_order(np.random.default_rng(seed).permutation(numbers.max() + 1)[numbers]))

    def rows(self, x: Any, y: Any) -> tuple[Pair, Pair, Pair]:
        """The features and targets of each part, from arrays or from pandas' tables."""
        train, validation, test = (
            (x.take(rows, axis=0), y.take(rows, axis=0)) for rows in vars(self).values()
        )
        return train, validation, test


def hold_out(
    rows: np.ndarray, share: float, seed: int, classes: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rest of some rows, and a random share of them. ``classes`` are the whole table's."""
    strata = None if classes is None else np.asarray(classes)[rows]
    rest, held = train_test_split(rows, test_size=share, random_state=seed % 2**32, stratify=strata)
    return rest, held


def _numbered(values: ArrayLike, name: str) -> np.ndarray:
    """Each row's place among the sorted, distinct values."""
    numbers, distinct = pd.factorize(pd.Series(values), sort=True)
    if (numbers < 0).any():
        raise ValueError(f"The {name} have no value in row {numbers.argmin()}.")
    if len(distinct) < 3:
        raise ValueError(
            f"A split needs 3 different {name} or more, and there are {len(distinct)}."
        )
    return numbers


def _in_order(numbers: np.ndarray) -> list[np.ndarray]:
    """The rows of the lowest numbers, of the next and of the highest, with at least one each."""
    sizes = np.bincount(numbers)
    middles = (sizes.cumsum() - sizes / 2) / len(numbers)
    first = np.searchsorted(middles, 0.6).clip(1, len(sizes) - 2)
    second = np.searchsorted(middles, 0.8).clip(first + 1, len(sizes) - 1)
    parts = np.digitize(numbers, [first, second])
    return [np.flatnonzero(parts == part) for part in range(3)]
