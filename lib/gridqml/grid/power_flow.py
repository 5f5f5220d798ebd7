"""Many power flows of one grid at once."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gridqml.grid import pandapower_internals as internals
from gridqml.grid.equations import Equations, polar
from gridqml.grid.iterations import Attempt, chord, newton
from gridqml.grid.networks import Grid, load_grid, run_pandapower

_FEWEST_CASES = 64
_SAME = 1e-4  # pu between two results that are one solution; at the nose they converge slowly
_CHUNK = 2**15  # nodes × cases that are iterated together, to stay within the cache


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
            hands those that stall to ``newton``. Where a ``start`` fails or leads to a low-voltage
            solution, it starts again from the base case.
        sgen_p_mw, sgen_q_mvar: (cases, rows of ``grid.net.sgen``), positive for generation. By
            default the static generators keep their base values.
    """
    if method not in ("auto", "newton"):
        raise ValueError(f"Unknown method {method!r}. The methods are: auto, newton.")
    if grid.edited:
        grid = load_grid(grid.net)
    p = _powers(grid, "load", "p_mw", p_mw)
    powers = (
        p,
        _powers(grid, "load", "q_mvar", q_mvar, len(p)),
        _powers(grid, "sgen", "p_mw", sgen_p_mw, len(p)),
        _powers(grid, "sgen", "q_mvar", sgen_q_mvar, len(p)),
    )
    given = None if start is None else _start(start, (len(p), len(grid.net.bus)))
    from_base = _solve(grid, powers, [(chord, False), (newton, False)], None)
    if method == "auto" and not given:
        return _only_normal(from_base)

    attempts = [(chord if method == "auto" else newton, not given)]
    if method == "auto" or not given:
        attempts.append((newton, False))
    flow = _solve(grid, powers, attempts, given, from_base)
    if method == "auto":
        again = ~flow.normal
        for name in ("vm_pu", "va_degree", "converged", "normal"):
            getattr(flow, name)[again] = getattr(from_base, name)[again]
        flow.iterations[again] += from_base.iterations[again]
        return _only_normal(flow)
    return flow


def _only_normal(flow: PowerFlow) -> PowerFlow:
    flow.converged[:] = flow.normal
    flow.vm_pu[~flow.normal] = flow.va_degree[~flow.normal] = np.nan
    return flow


def _solve(
    grid: Grid,
    powers: Sequence[np.ndarray],
    attempts: Sequence[tuple[Callable[..., Attempt], bool]],
    given: tuple[np.ndarray, ...] | None,
    from_base: PowerFlow | None = None,
) -> PowerFlow:
    """Try each iteration in turn, from a flat start if so marked, on the cases still unsolved.

    A solution is normal if the base case's Jacobian leads to it from the base case, or if it is
    the normal one in ``from_base``. Where neither settles it, its own Jacobian does.
    """
    count, shape = len(powers[0]), (len(powers[0]), len(grid.net.bus))
    vm_pu, va_degree = np.full((2, *shape), np.nan)
    converged, normal = np.zeros((2, count), bool)
    flow = PowerFlow(vm_pu, va_degree, converged, np.zeros(count, int), normal)
    if (equations := grid.equations) is None:
        if from_base and not given:
            return from_base
        _through_pandapower(grid, powers, given, flow)
        normal[:] = _same(flow, from_base, np.arange(count)) if from_base else converged
        return flow

    per_chunk = max(_FEWEST_CASES, _CHUNK // len(equations.base))
    for iterate, flat in attempts:
        pending = np.flatnonzero(~converged)
        for cases in (pending[k : k + per_chunk] for k in range(0, len(pending), per_chunk)):
            vm, va = _first_guess(equations, flat, [part[cases] for part in given or ()])
            with np.errstate(all="ignore"):  # cases with no solution overflow
                demand = equations.demand(*(part[cases].T for part in powers))
                attempt = iterate(equations, vm, va, demand)
                _record(flow, cases, attempt, equations.node_of_bus)
            if from_base:
                normal[cases], settled = _same(flow, from_base, cases), from_base.normal[cases]
            else:
                normal[cases] = settled = converged[cases] & (iterate is chord)
            if (unsure := converged[cases] & ~settled).any():
                state = (each[..., unsure] for each in (attempt.vm, attempt.va, demand))
                normal[cases[unsure]] = equations.as_base_case(*state)
    return flow


def _same(flow: PowerFlow, other: PowerFlow, cases: np.ndarray) -> np.ndarray:
    """Whether a case's solution is the normal one that ``other`` holds."""
    first, second = (polar(f.vm_pu[cases], np.radians(f.va_degree[cases])) for f in (flow, other))
    return flow.converged[cases] & other.normal[cases] & ~(abs(first - second) > _SAME).any(axis=1)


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
        flow.iterations[case] = internals.iterations(net)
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
