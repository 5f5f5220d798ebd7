"""What a batch of power flows returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pandapower.auxiliary import pandapowerNet

from gridqml.grid.ratings import branch_tables


@dataclass(frozen=True, eq=False)
class PowerFlow:
    """Solved cases. Voltages are NaN in a case with no solution, and at a bus without supply.

    Attributes:
        vm_pu, va_degree: (cases, rows of ``grid.net.bus``).
        converged: (cases,).
        iterations: (cases,), over every attempt at the case. Checking its branch does not count.
        normal: (cases,), whether the solution is the one that a grid operates at. The equations
            also have low-voltage solutions, below the nose, which only ``newton`` can return.
    """

    vm_pu: np.ndarray
    va_degree: np.ndarray
    converged: np.ndarray
    iterations: np.ndarray
    normal: np.ndarray

    @classmethod
    def unsolved(cls, net: pandapowerNet, count: int) -> Self:
        """Room for so many cases."""
        vm_pu, va_degree = np.full((2, count, len(net.bus)), np.nan)
        converged, normal = np.zeros((2, count), bool)
        return cls(vm_pu, va_degree, converged, np.zeros(count, int), normal)

    def put(self, cases: Any, other: Self, among: Any = slice(None)) -> None:
        """Overwrite some cases with those of another result, or with some ``among`` them."""
        for name, values in vars(other).items():
            getattr(self, name)[cases] = values[among]


@dataclass(frozen=True, eq=False)
class Operation(PowerFlow):
    """Solved cases, with what an operator checks beside the voltages.

    Attributes:
        loading_percent: (cases, branches): the current as a share of the rating, for the rows of
            ``net.line``, ``net.trafo``, ``net.trafo3w``, ``net.impedance`` and ``net.switch`` in
            turn. It is 0 for one that is dead or has no rating, and NaN in an unsolved case.
        at_q_limit: (cases, rows of ``net.bus``): whether the generators that hold that bus's
            voltage are at a reactive limit, or beyond one that is not enforced.
        trafo_tap_pos, trafo3w_tap_pos: (cases, transformers), after the controllers have acted.
    """

    loading_percent: np.ndarray
    at_q_limit: np.ndarray
    trafo_tap_pos: np.ndarray
    trafo3w_tap_pos: np.ndarray

    @classmethod
    def unsolved(cls, net: pandapowerNet, count: int) -> Self:
        return cls(
            **vars(PowerFlow.unsolved(net, count)),
            loading_percent=np.full((count, len(branch_tables(net))), np.nan, np.float32),
            at_q_limit=np.zeros((count, len(net.bus)), bool),
            trafo_tap_pos=np.full((count, len(net.trafo)), np.nan),
            trafo3w_tap_pos=np.full((count, len(net.trafo3w)), np.nan),
        )


def outside_band(vm_pu: np.ndarray, limits: Sequence[float]) -> np.ndarray:
    """Whether each magnitude is a violation. A set point that lies on a limit is none."""
    rounded = np.round(vm_pu, 8)
    return (rounded < limits[0]) | (rounded > limits[-1])
