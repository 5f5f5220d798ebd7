"""The whole grid's state as rows: what every bus draws, and the voltage at every bus.

With n the buses in ``grid.state_buses``, ``x`` is (rows, 2n): each one's p, then its q, in per
unit, with generation negative. ``y`` is (rows, 2n): magnitudes in pu, then angles in degrees.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import splu

from gridqml.grid.equations import Equations, polar
from gridqml.grid.networks import Grid
from gridqml.grid.power_flow import solve
from gridqml.grid.scenarios import Rows, row_major, sample_loads, voltages


class Cases(NamedTuple):
    """The arguments of ``solve``: a row for each case, and a column for each element."""

    p_mw: np.ndarray
    q_mvar: np.ndarray
    sgen_p_mw: np.ndarray
    sgen_q_mvar: np.ndarray

    def take(self, rows: ArrayLike | slice, load_factor: float = 1) -> "Cases":
        """Some of the cases, with their loads multiplied."""
        p, q, sgen_p, sgen_q = (array[rows] for array in self)  # type: ignore[index]
        return Cases(load_factor * p, load_factor * q, sgen_p, sgen_q)


def base_cases(grid: Grid, count: int = 1) -> Cases:
    """The base case, ``count`` times."""
    columns = (grid.net[table][name] for table in ("load", "sgen") for name in ("p_mw", "q_mvar"))
    return Cases(*(np.tile(column.to_numpy(float), (count, 1)) for column in columns))


def sample_cases(grid: Grid, count: int, rng: np.random.Generator, spread: float = 0.3) -> Cases:
    """Loads from ``sample_loads``, with the static generators at their base values."""
    return Cases(*sample_loads(grid, count, rng, spread), *base_cases(grid, count)[2:])


def state_rows(grid: Grid, cases: Cases) -> Rows:
    """Solve the cases, and lay out those that have a solution, by ``grid.state_buses``."""
    flow = solve(grid, **cases._asdict())
    return row_major(_demand(grid, cases)[flow.converged], voltages(grid, flow, grid.state_buses))


def _demand(grid: Grid, cases: Cases) -> np.ndarray:
    ids, parts = grid.net.bus.index[grid.state_buses], []
    for table, sign in ((grid.net.load, 1), (grid.net.sgen, -1)):
        places = ids.get_indexer(table.bus)
        live = np.flatnonzero((places >= 0) & table.in_service.to_numpy(bool))
        scale = sign * table.scaling.to_numpy(float)[live] / grid.net.sn_mva
        parts.append(sparse.csr_array((scale, (live, places[live])), (len(table), len(ids))))
    return np.hstack([cases[k] @ parts[0] + cases[k + 2] @ parts[1] for k in (0, 1)])


class Physics:
    """What the grid's own equations say about rows. It needs a grid that the fast solver models."""

    def __init__(self, grid: Grid) -> None:
        if grid.equations is None:
            raise ValueError(f"Only pandapower models the grid {grid.name!r}.")
        self._equations: Equations = grid.equations
        self._nodes = grid.equations.node_of_bus[grid.state_buses]
        self._base, self._base_mva = state_rows(grid, base_cases(grid)), grid.net.sn_mva

    def linearised(self, x: np.ndarray) -> np.ndarray:
        """The voltages after one Newton step from the base case. It needs no training rows."""
        equations, size = self._equations, (len(self._equations.base), len(x))
        p, q, angle, magnitude = np.zeros((4, *size))
        for total, change in zip((p, q), np.hsplit(x - self._base.x, 2), strict=True):
            np.add.at(total, self._nodes, change.T)
        step = equations.base_factor.solve(np.r_[p[: equations.n_free], q[: equations.n_pq]])
        angle[: equations.n_free], magnitude[: equations.n_pq] = np.split(step, [equations.n_free])
        return self._base.y - np.r_[magnitude[self._nodes], np.degrees(angle[self._nodes])].T

    def voltage(self, y: np.ndarray) -> np.ndarray:
        """At every node (nodes, rows). No current leaves those that are not buses."""
        equations, (vm, va) = self._equations, np.hsplit(y, 2)
        voltage = np.repeat(equations.base, len(y), 1)
        voltage[self._nodes] = polar(vm, np.radians(va)).T
        inner = np.setdiff1d(np.arange(equations.n_free), equations.node_of_bus)
        if len(inner):
            rows = equations.admittance[inner]
            voltage[inner] -= splu(rows[:, inner].tocsc()).solve(rows @ (voltage - equations.base))
        return voltage

    def mismatch_mva(self, predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
        """For each row, the largest error at any bus in the p or q that its voltages imply."""
        first, second = (
            v * (self._equations.admittance @ v).conj()
            for v in map(self.voltage, (predicted, true))
        )
        error = first - second
        error.imag[self._equations.n_pq :] = 0  # a generator supplies whatever q it takes
        return self._base_mva * abs(error[: self._equations.n_free]).max(0)

    def loading_percent(self, y: np.ndarray) -> np.ndarray:
        """The current in each line in service, as a share of its rating: (rows, lines)."""
        ends = abs(self._equations.line_loading @ self.voltage(y))
        return np.maximum(*np.vsplit(ends, 2)).T
