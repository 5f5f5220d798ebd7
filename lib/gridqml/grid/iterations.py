"""Two ways to move many cases to their solutions. Arrays hold a column for each case."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import splu

from gridqml.grid.equations import Equations, parts, polar

TOLERANCE = 1e-10
"""A case has converged when the base Jacobian puts it this near a solution, in pu and radians."""

_MAX_ITERATIONS = 30
_DIVERGED = 1e3


class Attempt(NamedTuple):
    """Where each case ended, whether that is a solution, and how many steps it took."""

    vm: np.ndarray
    va: np.ndarray
    solved: np.ndarray
    steps: np.ndarray


def chord(equations: Equations, vm: np.ndarray, va: np.ndarray, demand: np.ndarray) -> Attempt:
    """Newton's method on the base case's Jacobian alone. A case whose steps stop shrinking fails.

    ``vm`` and ``va`` may be one column, for all cases. Steps are in single precision and
    mismatches in double, so each step also mends the rounding of the last. An angle is held as the
    tangent t of half its distance from the base case's, which gives its phasor with no sine.
    Anderson's correction makes up for some of what a fixed Jacobian misses.
    """
    n_pq, n_free, count = equations.n_pq, equations.n_free, demand.shape[2]
    cases, base_angle = np.arange(count), np.angle(equations.base)
    state = np.stack([vm, np.tan((va - base_angle) / 2)])
    step, slope = _chord_step(equations, state, demand)
    state = final = np.broadcast_to(state, demand.shape).copy()
    size = last = abs(step).max(0, initial=0)
    move, going = step, np.ones(count, bool)
    solved, steps = np.zeros(count, bool), (size > TOLERANCE).astype(int)
    for iteration in range(_MAX_ITERATIONS):
        move[:, ~going] = 0
        state[0, :n_pq] -= move[n_free:]
        state[1, :n_free] -= move[:n_free] * slope[:n_free]

        # Steps shrink by a steady factor, so the next would be size² / last. 30 is a margin.
        done = going & (np.fmin(size, 30 * size * (size / last)) < TOLERANCE)
        solved[cases[done]] = True
        going &= ~done & (size < (last if iteration > 2 else _DIVERGED))
        if going.mean() < 0.5:
            if state is not final:
                final[..., cases] = state
            cases, size, state, demand, step, move, going = (
                array.compress(going, -1)
                for array in (cases, size, state, demand, step, move, going)
            )
            if not len(cases):
                break
        earlier, (step, slope) = step, _chord_step(equations, state, demand)
        last, size, move = size, abs(step).max(0), _anderson(step, earlier, move)
        steps[cases] += going
    else:
        final[..., cases] = state
    return Attempt(final[0], base_angle + 2 * np.arctan(final[1]), solved, steps)


def _chord_step(
    equations: Equations, state: np.ndarray, demand: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The step in angles and magnitudes from a state (vm, t), and dt / dθ there."""
    vm, t = state
    slope = t * t
    slope += 1
    slope *= 0.5
    voltage = np.empty_like(state)
    np.divide(vm, slope, out=voltage[0])
    np.multiply(voltage[0], t, out=voltage[1])
    voltage[0] -= vm
    return equations.rough_factor.solve(equations.mismatch(voltage, vm, demand, np.float32)), slope


def _anderson(step: np.ndarray, earlier: np.ndarray, move: np.ndarray) -> np.ndarray:
    """Correct a step by how the last ``move`` changed it from the ``earlier`` one."""
    change = step - earlier
    along, square = (np.einsum("ij,ij->j", each, change) for each in (step, change))
    change += move
    change *= -along / (square + 1e-37)
    return np.add(change, step, out=change)


def newton(equations: Equations, vm: np.ndarray, va: np.ndarray, demand: np.ndarray) -> Attempt:
    """Newton–Raphson, with a new Jacobian at every step."""
    vm, va = (np.broadcast_to(part, demand.shape[1:]).copy() for part in (vm, va))
    solved, steps = np.zeros(vm.shape[1], bool), np.zeros(vm.shape[1], int)
    cases = np.arange(vm.shape[1])
    for iteration in range(_MAX_ITERATIONS + 1):
        state = vm[:, cases], va[:, cases], demand[..., cases]
        voltage = parts(polar(state[0], state[1] - np.angle(equations.base)))
        mismatch = equations.mismatch(voltage, state[0], state[2])
        error = abs(equations.base_factor.solve(mismatch)).max(0, initial=0)
        solved[cases], steps[cases] = error < TOLERANCE, iteration
        going = ~solved[cases] & (error < _DIVERGED) & (state[0].min(0) > 0)
        if not going.any() or iteration == _MAX_ITERATIONS:
            break
        cases = cases[going]
        step = _newton_step(equations.jacobian, *(each[..., going] for each in (*state, mismatch)))
        va[: equations.n_free, cases] -= step[: equations.n_free]
        vm[: equations.n_pq, cases] -= step[equations.n_free :]
    return Attempt(vm, va, solved, steps)


def _newton_step(jacobian: Callable, *arrays: np.ndarray) -> np.ndarray:
    """One sparse factorisation for all cases. A singular case gets NaN, and spares the rest."""
    *state, mismatch = arrays
    cases = mismatch.shape[1]
    try:
        return splu(jacobian(*state)).solve(mismatch.T.ravel()).reshape(cases, -1).T
    except RuntimeError:
        if cases == 1:
            return np.full_like(mismatch, np.nan)
        halves = zip(*(np.array_split(array, 2, axis=-1) for array in arrays), strict=True)
        return np.hstack([_newton_step(jacobian, *half) for half in halves])
