"""Many power flows of one grid at once."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gridqml.grid.equations import Equations
from gridqml.grid.iterations import Attempt, chord, newton
from gridqml.grid.networks import Grid, run_pandapower

_FEWEST_CASES = 64
_CHUNK = 2**15  # nodes × cases that are iterated together, to stay within the cache


@dataclass(frozen=True, eq=False)
class PowerFlow:
    """Solved cases. Voltages are NaN in a case with no solution, and at a bus without supply.

    Attributes:
        vm_pu, va_degree: (cases, rows of ``grid.net.bus``).
        converged: (cases,).
        iterations: (cases,), over every attempt at the case.
    """

    vm_pu: np.ndarray
    va_degree: np.ndarray
    converged: np.ndarray
    iterations: np.ndarray


Start = PowerFlow | tuple[ArrayLike, ArrayLike]


def solve(
    grid: Grid,
    p_mw: ArrayLike,
    q_mvar: ArrayLike,
    start: Start | None = None,
    method: Literal["auto", "newton"] = "auto",
    sgen_p_mw: ArrayLike | None = None,
    sgen_q_mvar: ArrayLike | None = None,
) -> PowerFlow:
    """Solve the AC power flow for each row of loads.

    Args:
        grid: From ``load_grid``.
        p_mw, q_mvar: (cases, rows of ``grid.net.load``), meant as pandapower means those columns:
            positive for consumption, and before each load's ``scaling``.
        start: An earlier result, or a pair ``(vm_pu, va_degree)``, each for all cases or for
            each, with a column for each row of ``grid.net.bus``. Set points override it.
        method: ``newton`` takes a new Jacobian at every step, from a flat start unless ``start``
            is given. ``auto`` starts at the base case, reuses its Jacobian for all cases, and
            hands those that stall to ``newton``.
        sgen_p_mw, sgen_q_mvar: (cases, rows of ``grid.net.sgen``), positive for generation. By
            default the static generators keep their base values.
    """
    if method not in ("auto", "newton"):
        raise ValueError(f"Unknown method {method!r}. The methods are: auto, newton.")
    p = _powers(grid, "load", "p_mw", p_mw)
    powers = (
        p,
        _powers(grid, "load", "q_mvar", q_mvar, len(p)),
        _powers(grid, "sgen", "p_mw", sgen_p_mw, len(p)),
        _powers(grid, "sgen", "q_mvar", sgen_q_mvar, len(p)),
    )
    shape = (len(p), len(grid.net.bus))
    given = None if start is None else _start(start, shape)
    flow = PowerFlow(
        np.full(shape, np.nan),
        np.full(shape, np.nan),
        np.zeros(len(p), bool),
        np.zeros(len(p), int),
    )
    if (equations := grid.equations) is None:
        _through_pandapower(grid, powers, given, flow)
        return flow

    attempts = [(chord if method == "auto" else newton, method == "newton" and not given)]
    if method == "auto" or not given:
        attempts.append((newton, False))
    per_chunk = max(_FEWEST_CASES, _CHUNK // len(equations.base))
    for iterate, flat in attempts:
        pending = np.flatnonzero(~flow.converged)
        for cases in (pending[k : k + per_chunk] for k in range(0, len(pending), per_chunk)):
            vm, va = _first_guess(equations, flat, [part[cases] for part in given or ()])
            with np.errstate(all="ignore"):  # cases with no solution overflow
                demand = equations.demand(*(part[cases].T for part in powers))
                _record(flow, cases, iterate(equations, vm, va, demand), equations.node_of_bus)
    return flow


def _first_guess(
    equations: Equations, flat: bool, given: Sequence[np.ndarray]
) -> Sequence[np.ndarray]:
    """Magnitudes and angles at the nodes: those given by bus, a flat start, or the base case's."""
    base = np.repeat(equations.base, len(given[0]) if given else 1, 1)
    vm, va = abs(base), np.angle(base)
    free_vm, free_va = vm[: equations.n_pq], va[: equations.n_free]
    if flat:
        free_vm[:], free_va[:] = 1, equations.flat_angle[: equations.n_free]
    for free, guess in zip((free_vm, free_va), given, strict=False):
        known = (equations.node_of_bus >= 0) & (equations.node_of_bus < len(free))
        free[equations.node_of_bus[known]] = guess[:, known].T
    return vm, va


def _record(flow: PowerFlow, cases: np.ndarray, attempt: Attempt, nodes: np.ndarray) -> None:
    solved = attempt.solved & (attempt.vm.min(0) > 0)
    flow.converged[cases] = solved
    flow.iterations[cases] += attempt.steps
    degrees = 180 / np.pi * attempt.va
    degrees -= 360 * np.rint(degrees / 360)
    for result, by_node in ((flow.vm_pu, attempt.vm), (flow.va_degree, degrees)):
        by_bus = by_node[nodes]
        by_bus[nodes < 0] = by_bus[:, ~solved] = np.nan
        result[cases] = by_bus.T


def _through_pandapower(
    grid: Grid, powers: Sequence[np.ndarray], start: tuple[np.ndarray, ...] | None, flow: PowerFlow
) -> None:
    net = copy.deepcopy(grid.net)
    for case, own in enumerate(zip(*powers, strict=True)):
        net.load["p_mw"], net.load["q_mvar"], net.sgen["p_mw"], net.sgen["q_mvar"] = own
        options = {}
        if start:
            options = {"init_vm_pu": start[0][case], "init_va_degree": np.degrees(start[1][case])}
        flow.converged[case] = run_pandapower(net, **options)
        flow.iterations[case] = net._ppc.get("iterations") or 0
        if flow.converged[case]:
            result = net.res_bus.loc[net.bus.index]
            flow.vm_pu[case], flow.va_degree[case] = result.vm_pu, result.va_degree


def _powers(
    grid: Grid, table: str, column: str, values: ArrayLike | None, cases: int | None = None
) -> np.ndarray:
    name, base = column if table == "load" else f"sgen_{column}", grid.net[table][column]
    if values is None and table == "sgen":
        return np.broadcast_to(base.to_numpy(float), (cases or 0, len(base)))
    array = np.atleast_2d(np.asarray(values, float))
    if array.ndim != 2 or array.shape[1] != len(base):
        raise ValueError(
            f"{name} must have the shape (cases, {len(base)}), a column for each row of "
            f"grid.net.{table}, not {np.asarray(values).shape}."
        )
    if cases not in (None, len(array)):
        raise ValueError(f"p_mw holds {cases} cases, but {name} holds {len(array)}.")
    if not np.isfinite(array).all():
        case, load = np.argwhere(~np.isfinite(array))[0]
        raise ValueError(f"{name}[{case}, {load}] is {array[case, load]}, not a finite number.")
    return array


def _start(start: Start, shape: tuple[int, int]) -> tuple[np.ndarray, ...]:
    """Magnitudes, and angles in radians. Where one is NaN, it starts at 1 pu or 0°."""
    try:
        pair = (start.vm_pu, start.va_degree) if isinstance(start, PowerFlow) else start
        vm, va = (np.broadcast_to(np.asarray(part, float), shape) for part in pair)
    except (TypeError, ValueError):
        raise ValueError(
            f"start must be an earlier result or a pair (vm_pu, va_degree) that fits {shape}: "
            "a row for each case and a column for each row of grid.net.bus."
        ) from None
    return np.nan_to_num(vm, nan=1), np.radians(np.nan_to_num(va))
