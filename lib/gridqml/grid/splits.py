"""The rows of a fair trial, which cover the whole grid: drawn at random, or from profiles."""

import numpy as np

from gridqml.grid.cases import Cases, sample_cases, state_rows
from gridqml.grid.networks import Grid
from gridqml.grid.profiles import Profiles
from gridqml.grid.scenarios import Dataset, Rows
from gridqml.runtime import Stream


def draw_cases(source: Grid | Profiles, rng: np.random.Generator, n_train: int) -> list[Cases]:
    """Cases to train on, 128 to validate on, and 256 to test on.

    Profiles are split by time, into their first 60%, their next 20% and their last 20%. The cases
    are picked from within those blocks, and are fewer where a block is short.
    """
    counts = [n_train, 128, 256]
    if isinstance(source, Grid):
        return [sample_cases(source, count, rng) for count in counts]
    times = np.arange(len(source.cases.p_mw))
    blocks = np.split(times, [len(times) * 3 // 5, len(times) * 4 // 5])
    return [source.cases.take(rng.permutation(b)[:k]) for b, k in zip(blocks, counts, strict=True)]


def largest_overload(source: Grid | Profiles, seed: int, n_train: int = 512) -> float:
    """The largest of a few factors on the loads, up to 1.5, at which most cases have a solution."""
    grid = source if isinstance(source, Grid) else source.grid
    probe = draw_cases(source, Stream.OVERLOAD.rng(seed), n_train)[1].take(np.s_[:20])
    for factor in [1.5, 1.25, 1.1, 1.05]:
        if len(state_rows(grid, probe.take(np.s_[:], factor)).x) >= 0.8 * len(probe.p_mw):
            return factor
    return 1.02


def trial_rows(
    source: Grid | Profiles, seed: int, n_train: int = 512, overload: float | None = None
) -> tuple[Dataset, Rows]:
    """One seed's dataset, and its test cases under heavier loads. Unsolvable cases are left out.

    Args:
        overload: The factor on those loads. By default it is the ``largest_overload``.
    """
    grid = source if isinstance(source, Grid) else source.grid
    cases = draw_cases(source, Stream.LOADS.rng(seed), n_train)
    cases.append(cases[2].take(np.s_[:], overload or largest_overload(source, seed, n_train)))
    train, validation, test, stress = rows = [state_rows(grid, part) for part in cases]
    unsolved = sum(len(c.p_mw) - len(r.x) for c, r in zip(cases, rows, strict=True))
    if min(len(split.x) for split in (train, validation, test)) < 10:
        raise ValueError(f"Too few scenarios are left: {unsolved} have no solution.")
    return Dataset(grid, seed, train, validation, test, unsolved), stress
