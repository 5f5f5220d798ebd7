"""The whole grid's state as rows: what every bus draws, and the voltage at every bus.

``Layout`` describes the columns.
"""

import numpy as np

from gridqml.grid.layout import Layout
from gridqml.grid.networks import Grid
from gridqml.grid.power_flow import solve
from gridqml.grid.quantities import Cases, at_base
from gridqml.grid.scenarios import Rows, row_major, sample_loads, voltages


def base_cases(grid: Grid, count: int = 1) -> Cases:
    """The base case, ``count`` times."""
    return at_base(grid.net, count)


def sample_cases(grid: Grid, count: int, rng: np.random.Generator, spread: float = 0.3) -> Cases:
    """Loads from ``sample_loads``, with all else at its base values."""
    p_mw, q_mvar = sample_loads(grid, count, rng, spread)
    return base_cases(grid, count)._replace(p_mw=p_mw, q_mvar=q_mvar)


def state_rows(grid: Grid, cases: Cases) -> Rows:
    """Solve the cases, and lay out those that have a solution, by ``grid.state_buses``.

    The features are the buses' powers alone. A bus that loses its supply has voltages of NaN.
    """
    flow = solve(grid, **cases._asdict())
    x = Layout.of(grid).features(cases)[flow.converged]
    return row_major(x, voltages(grid, flow, grid.state_buses))
