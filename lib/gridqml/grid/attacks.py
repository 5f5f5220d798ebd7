"""Noisy snapshots of a grid's meters, and stealthy attacks on them."""

import numpy as np

from gridqml.grid.estimation import Meters
from gridqml.grid.grids import Grid
from gridqml.grid.scenarios import sample_cases


class Attacker:
    """An attacker who shifts the estimated angle at a load, and forges every meter to match.

    Args:
        meter_noise: As for ``Meters``.
        load_spread: The loads' standard deviation, as a share of their base values.

    Attributes:
        targets: The nodes that have a load and an unknown angle.
    """

    def __init__(self, grid: Grid, meter_noise: float = 0.02, load_spread: float = 0.1) -> None:
        self._grid, self._spread = grid, load_spread
        self.meters: Meters = Meters(grid, meter_noise)
        assert grid.equations
        nodes = np.unique(grid.equations.node_of_bus[grid.load_buses])
        self.targets: np.ndarray = nodes[nodes < grid.equations.n_free]

    def snapshots(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Noisy readings at random loads, and their estimates, for the cases that have both."""
        states = self.meters.states(sample_cases(self._grid, count, rng, self._spread))
        z = rng.normal(self.meters.read(states), self.meters.sigma)
        estimates = self.meters.estimate(z)[0]
        solved = np.isfinite(estimates[:, 0])
        return z[solved], estimates[solved]

    def forge(
        self, z: np.ndarray, estimates: np.ndarray, nodes: np.ndarray, sizes: np.ndarray
    ) -> np.ndarray:
        """The readings, with each row's node attacked so that a meter moves by up to its size."""
        meters = self.meters
        slopes = meters.jacobian[:, meters.nodes + nodes].toarray() / meters.sigma[:, None]
        shifted = estimates.copy()
        shifted[np.arange(len(z)), meters.nodes + nodes] += sizes / abs(slopes).max(axis=0)
        return z + meters.read(shifted) - meters.read(estimates)

    def history(
        self, count: int, size: float, rng: np.random.Generator, among: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Readings, and labels that are 1 for the half of them that is attacked.

        Each attack goes up or down, at one of three nodes drawn from ``among`` or the ``targets``.
        """
        z, estimates = self.snapshots(count, rng)
        labels = rng.permutation(len(z)) % 2
        nodes = rng.choice(rng.permutation(self.targets if among is None else among)[:3], len(z))
        return self.forge(z, estimates, nodes, size * labels * rng.choice([-1, 1], len(z))), labels
