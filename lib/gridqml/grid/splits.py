"""The rows of a fair trial, which cover the whole grid: drawn at random, or from profiles."""

import numpy as np

from gridqml.grid.grids import Grid
from gridqml.grid.layout import Layout
from gridqml.grid.power_flow import solve
from gridqml.grid.profiles import Profiles
from gridqml.grid.quantities import Cases
from gridqml.grid.scenarios import Dataset, Rows, outputs, sample_cases, state_rows
from gridqml.runtime import Stream

SAMPLE = 256
"""How many test cases are drawn at random, or picked for a check that is costly."""


def grid_of(source: Grid | Profiles) -> Grid:
    """A grid itself, or the one that some profiles apply to."""
    return source if isinstance(source, Grid) else source.grid


def draw_cases(source: Grid | Profiles, rng: np.random.Generator, n_train: int) -> list[Cases]:
    """Cases to train on, 128 to validate on, and 256 to test on.

    Profiles are split by time. The first two sets are picked from their first 60% and their next
    20%, and are fewer where a block is short. The test cases are all of the last 20%.
    """
    if isinstance(source, Grid):
        return [sample_cases(source, count, rng) for count in (n_train, 128, SAMPLE)]
    train, validation, test = _blocks(source)
    picked = rng.permutation(train)[:n_train], rng.permutation(validation)[:128], test
    return [source.cases.take(rows) for rows in picked]


def _blocks(profiles: Profiles) -> list[np.ndarray]:
    count = len(profiles.times)
    return np.split(np.arange(count), [count * 3 // 5, count * 4 // 5])


def evenly(count: int, most: int = SAMPLE) -> np.ndarray:
    """The positions of at most so many of ``count`` rows, spread over all of them."""
    return np.arange(min(count, most)) * count // min(count, most) if count else np.arange(0)


def trial_layout(source: Grid | Profiles) -> Layout:
    """What the columns of the trial's rows mean."""
    if isinstance(source, Grid):
        return Layout.of(source)
    return Layout.of(source.grid, source.cases, len(_blocks(source)[0]))


def largest_overload(source: Grid | Profiles, seed: int, n_train: int = 512) -> float:
    """The largest of a few factors on the loads, up to 1.5, at which most cases have a solution."""
    grid = grid_of(source)
    probe = draw_cases(source, Stream.OVERLOAD.rng(seed), n_train)[1].take(np.s_[:20])
    for factor in [1.5, 1.25, 1.1, 1.05]:
        if len(state_rows(grid, probe.take(np.s_[:], factor)).x) >= 0.8 * len(probe.p_mw):
            return factor
    return 1.02


def trial_rows(
    source: Grid | Profiles, seed: int, n_train: int = 512, overload: float | None = None
) -> tuple[Dataset, Rows]:
    """One seed's dataset, and up to 256 of its test cases under heavier loads.

    A case is left out if it has no solution, or if a bus loses its supply in it.

    Args:
        overload: The factor on those loads. By default it is the ``largest_overload``.
    """
    grid, layout = grid_of(source), trial_layout(source)
    cases = draw_cases(source, Stream.LOADS.rng(seed), n_train)
    overload = overload or largest_overload(source, seed, n_train)
    cases.append(cases[2].take(evenly(len(cases[2].p_mw)), overload))
    rows, kept = [], []
    for part in cases:
        flow = solve(grid, **part._asdict())
        if (woken := np.isfinite(flow.vm_pu).any(0) & np.isnan(grid.base_voltage[0])).any():
            raise ValueError(
                f"The profiles give supply to bus {grid.net.bus.index[woken][0]}, which has none "
                "in the grid as it is saved. Save the grid with that bus connected."
            )
        kept.append(np.isfinite(flow.vm_pu[:, grid.state_buses]).all(1))
        rows.append(Rows(layout.features(part), outputs(grid, flow)).take(kept[-1]))
    train, validation, test, stress = rows
    unsolved = sum(int((~each).sum()) for each in kept)
    if min(len(split.x) for split in (train, validation, test)) < 10:
        raise ValueError(f"Too few scenarios are left: {unsolved} have no solution or lose a bus.")
    times = (
        None if isinstance(source, Grid) else source.times.to_numpy()[_blocks(source)[2][kept[2]]]
    )
    return Dataset(grid, seed, train, validation, test, unsolved, {}, layout, times), stress
