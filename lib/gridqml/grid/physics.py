"""What the grid's own equations say about rows of features and voltages."""

from functools import cached_property

import numpy as np
from scipy.sparse.linalg import splu

from gridqml.grid import pandapower_internals as internals
from gridqml.grid.equations import Equations, polar, wrapped
from gridqml.grid.grids import Grid
from gridqml.grid.layout import Layout
from gridqml.grid.quantities import Cases, at_base
from gridqml.grid.ratings import branch_tables, is_overloaded, read_ratings
from gridqml.grid.topologies import by_topology


class Physics:
    """For one topology of a grid that the fast solver models.

    Args:
        buses: The positions in ``net.bus`` that rows cover. By default the ``state_buses``.
    """

    def __init__(self, grid: Grid, buses: np.ndarray | None = None) -> None:
        if grid.equations is None:
            raise ValueError(f"Only pandapower models the grid {grid.name!r}.")
        self._grid, self._buses = grid, grid.state_buses if buses is None else buses
        self._equations: Equations = grid.equations
        self._nodes, self._base_mva = grid.equations.node_of_bus[self._buses], grid.net.sn_mva

    @cached_property
    def _base_x(self) -> np.ndarray:
        return Layout.of(self._grid).features(at_base(self._grid.net, 1))

    def linearised(self, x: np.ndarray) -> np.ndarray:
        """The voltages after one Newton step from the base case. It needs no training rows."""
        return self.step(x - self._base_x)

    def step(self, change: np.ndarray, set_points: Cases | None = None) -> np.ndarray:
        """The same for a ``change`` in each bus's p and q, and with other set points if given."""
        equations, (unknown, free) = self._equations, (self._equations.n_pq, self._equations.n_free)
        p, q, angle, magnitude = np.zeros((4, len(equations.base) + 1, len(change)))
        for total, part in zip((p, q), np.hsplit(change, 2), strict=True):
            np.add.at(total, self._nodes, part.T)  # the last row takes the buses without supply
        mismatch = np.r_[p[:free], q[:unknown]]
        if set_points:
            vm, demand = equations.operating_point(set_points)
            mismatch += equations.mismatch(vm, np.angle(equations.base), demand)
            magnitude[:-1] = abs(equations.base) - vm
        angle[:free], magnitude[:unknown] = np.split(equations.base_factor.solve(mismatch), [free])
        base = self._grid.base_voltage[:, self._buses].ravel()
        return base - np.r_[magnitude[self._nodes], np.degrees(angle[self._nodes])].T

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
        net = self._grid.net
        live = internals.solved_case(net)["branch_is"][read_ratings(net).rows[0]]
        wanted = live & (branch_tables(net) == "line")
        return self._equations.loading_percent(self.voltage(y))[wanted].T

    def overloads(self, y: np.ndarray) -> np.ndarray:
        """Whether each branch is overloaded, as ``gridqml solve`` counts it: (rows, branches)."""
        return is_overloaded(self._grid.net, self._equations.loading_percent(self.voltage(y)).T)


class Linearised:
    """From a ``layout``'s features to voltages, by one Newton step from each topology's base case.

    Where only pandapower models a topology, it takes no step. A bus without supply gets NaN.
    """

    def __init__(self, grid: Grid, layout: Layout | None = None) -> None:
        self._powers = Layout.of(grid)
        self.grid, self.layout = grid, layout or self._powers
        self._base = at_base(grid.net, 1)
        self._base_x = self._powers.features(self._base)
        self._physics = Physics(grid) if grid.equations and not self.layout.settings else None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self._physics:
            return self._physics.step(x - self._base_x)
        return self._by_topology(x[:, : self._base_x.size], self.layout.settings_of(x))

    def of_cases(self, cases: Cases) -> np.ndarray:
        """The same from cases, whatever the layout."""
        return self._by_topology(self._powers.features(cases), cases)

    def _by_topology(self, powers: np.ndarray, settings: Cases) -> np.ndarray:
        buses, base = self.grid.state_buses, self.grid.base_voltage
        y, change = np.empty(powers.shape), powers - self._base_x
        given = settings.given("set point", "topology")
        cases = self._base.take(np.zeros(len(y), int))._replace(**given)
        for rows, variant in by_topology(self.grid, cases):
            if variant.equations:
                held = cases.take(rows) if cases.given("set point") else None
                y[rows] = Physics(variant, buses).step(change[rows], held)
            else:
                y[rows] = variant.base_voltage[:, buses].ravel()
        y[:, len(buses) :] = wrapped(y[:, len(buses) :], base[1, buses])
        return y
