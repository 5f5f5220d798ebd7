"""Many power flows of one grid at once."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import splu

from gridqml.grid.equations import Equations
from gridqml.grid.networks import Grid, run_pandapower

TOLERANCE = 1e-10
"""A case has converged when the base Jacobian puts it this near a solution, in pu and radians."""

_MAX_ITERATIONS = 30
_CHUNK = 2**15  # nodes × cases that are iterated together, to stay within the cache


@dataclass(frozen=True, eq=False)
class PowerFlow:
    """Solved cases. Voltages are NaN in a case with no solution, and at a bus without supply."""

    vm_pu: np.ndarray  # (cases, rows of grid.net.bus)
    va_degree: np.ndarray  # (cases, rows of grid.net.bus)
    converged: np.ndarray  # (cases,)
    iterations: np.ndarray  # (cases,), over every attempt at the case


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
    loads = p + 1j * _powers(grid, "load", "q_mvar", q_mvar, len(p))
    sgens = _powers(grid, "sgen", "p_mw", sgen_p_mw, len(p))
    sgens = sgens + 1j * _powers(grid, "sgen", "q_mvar", sgen_q_mvar, len(p))
    shape = (len(p), len(grid.net.bus))
    given = None if start is None else _start(start, shape)
    flow = PowerFlow(
        np.full(shape, np.nan),
        np.full(shape, np.nan),
        np.zeros(len(p), bool),
        np.zeros(len(p), int),
    )
    if grid.equations is None:
        _through_pandapower(grid, loads, sgens, given, flow)
        return flow

    equations = grid.equations
    buses = np.flatnonzero(equations.node_of_bus >= 0)
    nodes = equations.node_of_bus[buses]
    first = "given" if given else "base" if method == "auto" else "flat"
    attempts = [(first, True), *([("base", True)] if first == "flat" else [])]
    if method == "auto":
        attempts.insert(0, (first, False))

    for origin, newton in attempts:
        pending = np.flatnonzero(~flow.converged)
        per_chunk = max(8, _CHUNK // len(equations.base))
        for cases in (pending[k : k + per_chunk] for k in range(0, len(pending), per_chunk)):
            base = np.repeat(equations.base, len(cases), 1)
            vm, va = abs(base), np.angle(base)
            free_vm, free_va = vm[: equations.n_pq], va[: equations.n_free]
            if origin == "flat":
                free_vm[:], free_va[:] = 1, equations.flat_angle[: equations.n_free]
            elif given:
                for free, guess in zip((free_vm, free_va), given, strict=True):
                    known = nodes < len(free)
                    free[nodes[known]] = guess[cases][:, buses[known]].T
            demand = equations.load_to_node @ loads[cases].T + equations.other_demand
            demand -= equations.sgen_to_node @ sgens[cases].T
            with np.errstate(all="ignore"):  # cases with no solution overflow
                solved, steps = _iterate(equations, vm, va, demand, newton)
            flow.converged[cases], flow.iterations[cases] = solved, flow.iterations[cases] + steps
            place = np.ix_(cases[solved], buses)
            flow.vm_pu[place] = vm[:, solved][nodes].T
            flow.va_degree[place] = np.degrees(va[:, solved][nodes].T)
    flow.va_degree[:] -= 360 * np.round(flow.va_degree / 360)
    return flow


def _iterate(
    equations: Equations, vm: np.ndarray, va: np.ndarray, demand: np.ndarray, newton: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Move ``vm`` and ``va`` to the solutions. Returns which cases got there, and their steps."""
    solved, steps = np.zeros(vm.shape[1], bool), np.zeros(vm.shape[1], int)
    cases, magnitude, angle = np.arange(vm.shape[1]), vm, va
    limit = np.full(vm.shape[1], 1e3)
    for iteration in range(_MAX_ITERATIONS + 1):
        mismatch = equations.mismatch(magnitude, angle, demand)
        step = equations.base_step(mismatch)
        error = abs(step).max(0, initial=0)
        done = error < TOLERANCE
        going = ~done & (error < limit) & (magnitude.min(0) > 0) & (iteration < _MAX_ITERATIONS)
        if not newton and iteration > 1:
            limit = error  # an error that stops shrinking has stalled
        if not going.all():
            solved[cases[done]], steps[cases[~going]] = True, iteration
            vm[:, cases[done]], va[:, cases[done]] = magnitude[:, done], angle[:, done]
            cases, limit = cases[going], limit[going]
            magnitude, angle, demand, mismatch, step = (
                array[:, going] for array in (magnitude, angle, demand, mismatch, step)
            )
        if len(cases) == 0:
            break
        if newton:
            step = _newton_step(equations.jacobian, magnitude, angle, demand, mismatch)
        angle[: equations.n_free] -= step[: equations.n_free]
        magnitude[: equations.n_pq] -= step[equations.n_free :]
    return solved, steps


def _newton_step(jacobian: Callable, *arrays: np.ndarray) -> np.ndarray:
    """One sparse factorisation for all cases. A singular case gets NaN, and spares the rest."""
    *state, mismatch = arrays
    cases = mismatch.shape[1]
    try:
        return splu(jacobian(*state)).solve(mismatch.T.ravel()).reshape(cases, -1).T
    except RuntimeError:
        if cases == 1:
            return np.full_like(mismatch, np.nan)
        halves = zip(*(np.array_split(array, 2, axis=1) for array in arrays), strict=True)
        return np.hstack([_newton_step(jacobian, *half) for half in halves])


def _through_pandapower(
    grid: Grid,
    loads: np.ndarray,
    sgens: np.ndarray,
    start: tuple[np.ndarray, ...] | None,
    flow: PowerFlow,
) -> None:
    net = copy.deepcopy(grid.net)
    for case in range(len(loads)):
        for table, powers in ((net.load, loads[case]), (net.sgen, sgens[case])):
            table["p_mw"], table["q_mvar"] = powers.real, powers.imag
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
