"""Load scenarios and the datasets made from them, as in section V of Kaseb et al."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from gridqml.choices import check_choice
from gridqml.grid.equations import wrapped
from gridqml.grid.flows import PowerFlow
from gridqml.grid.grids import Grid
from gridqml.grid.layout import Layout
from gridqml.grid.power_flow import solve
from gridqml.grid.quantities import Cases, at_base
from gridqml.runtime import Stream

POOL = 5000
_SPLIT = {"validation": 128, "test": 256}


class Rows(NamedTuple):
    """Cases of a grid with n loads.

    Attributes:
        x: (rows, 2n): every load's p, then every load's q, in per unit.
        y: (rows, 2n): the voltage magnitude at every load's bus in pu, then its angle in degrees.
    """

    x: np.ndarray
    y: np.ndarray

    def take(self, rows: Any = slice(None)) -> "Rows":
        """Some of the rows. They are C-contiguous, so that worker processes round as we do."""
        return Rows(np.ascontiguousarray(self.x[rows]), np.ascontiguousarray(self.y[rows]))


@dataclass(frozen=True, eq=False)
class Dataset:
    """One seed's rows.

    Attributes:
        unsolved: How many scenarios were drawn and left out, because they have no solution.
        labels: How the training rows were made. They become columns of a table of results.
        layout: What the columns mean, if the rows cover the whole grid.
        test_times: Those of the test rows, if they come from profiles.
    """

    grid: Grid
    seed: int
    train: Rows
    validation: Rows
    test: Rows
    unsolved: int
    labels: dict[str, object] = field(default_factory=dict)
    layout: Layout | None = None
    test_times: np.ndarray | None = None


def sample_loads(
    grid: Grid, cases: int, rng: np.random.Generator, spread: float = 0.3
) -> tuple[np.ndarray, np.ndarray]:
    """Draw each load's apparent power from a normal about its base value, at its power factor.

    A negative draw is drawn again, and q keeps its sign.

    Returns:
        ``p_mw`` and ``q_mvar``, each (cases, rows of ``grid.net.load``).
    """
    factor = rng.normal(1, spread, (cases, len(grid.net.load)))
    while (negative := factor < 0).any():
        factor[negative] = rng.normal(1, spread, negative.sum())
    return factor * grid.net.load.p_mw.to_numpy(), factor * grid.net.load.q_mvar.to_numpy()


def sample_cases(grid: Grid, count: int, rng: np.random.Generator, spread: float = 0.3) -> Cases:
    """Loads from ``sample_loads``, with all else at its base values."""
    p_mw, q_mvar = sample_loads(grid, count, rng, spread)
    return base_cases(grid, count)._replace(p_mw=p_mw, q_mvar=q_mvar)


def base_cases(grid: Grid, count: int = 1) -> Cases:
    """The base case, ``count`` times."""
    return at_base(grid.net, count)


def outputs(grid: Grid, flow: PowerFlow, buses: np.ndarray | None = None) -> np.ndarray:
    """What a model predicts: each case's magnitudes, then its angles, or NaN if it is unsolved.

    An angle stays near the base case's, so that it does not jump where it passes 180°.

    Args:
        buses: Positions in ``net.bus``. By default the ``state_buses``.
    """
    buses = grid.state_buses if buses is None else buses
    angles = wrapped(flow.va_degree[:, buses], grid.base_voltage[1, buses])
    return np.ascontiguousarray(np.hstack([flow.vm_pu[:, buses], angles]))


def make_rows(grid: Grid, p_mw: np.ndarray, q_mvar: np.ndarray) -> Rows:
    """Solve scenarios, and lay out those that have a solution as features and labels."""
    flow, loads = solve(grid, p_mw, q_mvar), grid.load_rows
    x = np.hstack([p_mw[:, loads], q_mvar[:, loads]]) / grid.net.sn_mva
    return Rows(x, outputs(grid, flow, grid.load_buses)).take(flow.converged)


def state_rows(grid: Grid, cases: Cases) -> Rows:
    """Solve the cases, and lay out those that have a solution, by ``grid.state_buses``.

    The features are the buses' powers alone. A bus that loses its supply has voltages of NaN.
    """
    flow = solve(grid, **cases._asdict())
    return Rows(Layout.of(grid).features(cases), outputs(grid, flow)).take(flow.converged)


def make_dataset(
    grid: Grid, seed: int, n_train: int = 128, draw_loads: Callable = sample_loads
) -> Dataset:
    """Draw clean rows from a pool of 5,000 scenarios: 256 to test, 128 to validate, and the rest.

    With one seed, every ``n_train`` has the same validation and test rows, and a larger training
    set holds the smaller ones. ``draw_loads(grid, cases, rng)`` gives the pool's p and q.
    """
    needed = n_train + sum(_SPLIT.values())
    if n_train < 1 or needed > POOL:
        raise ValueError(f"n_train must be from 1 to {POOL - sum(_SPLIT.values())}, not {n_train}.")
    rng = Stream.LOADS.rng(seed)
    p_mw, q_mvar = draw_loads(grid, POOL, rng)
    order = rng.permutation(POOL)

    parts: list[Rows] = []
    drawn = 0
    while (missing := needed - sum(len(part.x) for part in parts)) > 0:  # solve only what is drawn
        if drawn + missing > POOL:
            raise ValueError(
                f"Fewer than {needed} of the {POOL} scenarios of {grid.name!r} have a solution."
            )
        cases = order[drawn : drawn + missing]
        parts.append(make_rows(grid, p_mw[cases], q_mvar[cases]))
        drawn += missing
    ends = np.cumsum([_SPLIT["test"], _SPLIT["validation"]])
    x, y = (np.split(np.concatenate(arrays), ends) for arrays in zip(*parts, strict=True))
    test, validation, train = map(Rows, x, y)
    labels: dict[str, object] = {"n_train": n_train, "corruption": 0.0, "share_of": "rows"}
    return Dataset(grid, seed, train, validation, test, drawn - needed, labels)


def corrupt(
    dataset: Dataset, level: float, share_of: Literal["rows", "entries"] = "rows"
) -> Dataset:
    """Add ± a uniform error to a share ``level`` of the training rows, or of their entries.

    The grid's ``scales`` give the largest errors: 1 in x and 0.1 in y on the 4-bus systems, as in
    the paper. Without them, they are 3 and 0.3 standard deviations of each column. With one seed, a
    higher level keeps the errors of a lower one and adds more.
    """
    if not 0 <= level <= 1:
        raise ValueError(f"The corruption level must be from 0 to 1, not {level}.")
    check_choice("share_of", share_of, ["rows", "entries"])
    rng = Stream.CORRUPTION.rng(dataset.seed)
    x, y = dataset.train
    clean = np.hstack([x, y])
    widths = x.shape[1], y.shape[1]
    if scales := dataset.grid.scales:
        size = np.repeat(scales.corruption, widths)
    else:
        size = 3 * np.repeat([1, 0.1], widths) * clean.std(0)
    errors = rng.uniform(-1, 1, clean.shape)
    errors *= size
    rank = rng.permutation(len(x) if share_of == "rows" else clean.size).reshape(len(x), -1)
    dirty = np.add(clean, errors, out=clean, where=rank < round(level * rank.size))
    labels = dataset.labels | {"corruption": level, "share_of": share_of}
    return replace(dataset, train=Rows(*np.hsplit(dirty, widths[:1])).take(), labels=labels)
