"""A circuit's gate angles as a differentiable function of its inputs and weights."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import sympy
import torch
from qiskit.circuit import Parameter, ParameterExpression
from scipy import sparse
from torch import Tensor

from gridqml.runtime.arrays import Array, Constants, library, like, linear_map

Formula = tuple[Callable, list[int]]
"""An expression in torch, and the positions of its parameters among the inputs and weights."""


class Angles:
    """Angles that are linear in the inputs (members, rows, n) and the weights (members, w).

    Attributes:
        by_row: Whether any of them depends on an input.
    """

    def __init__(self, coefficients: sparse.csr_array, offsets: np.ndarray, n_inputs: int) -> None:
        self._coefficients, self._offsets, self._n_inputs = coefficients, offsets, n_inputs
        self.by_row = coefficients[:, :n_inputs].nnz > 0
        self._by_weight = coefficients[:, n_inputs:].nnz > 0 or not self.by_row
        self._shift = Constants(offsets) if offsets.any() else None

    @cached_property
    def _maps(self) -> list[Callable[[Array], Array]]:
        parts = self._coefficients[:, : self._n_inputs], self._coefficients[:, self._n_inputs :]
        return [linear_map(matrix) for matrix in (*parts, *(part.T for part in parts))]

    def select(self, positions: np.ndarray) -> "Angles":
        """Some of them. Position -1 gives an angle of zero."""
        coefficients = sparse.vstack(
            [self._coefficients, sparse.csr_array((1, self._coefficients.shape[1]))], "csr"
        )
        return Angles(
            coefficients[positions], np.append(self._offsets, 0)[positions], self._n_inputs
        )

    def __call__(self, inputs: Array, weights: Array) -> Array:
        """(members, rows, angles), with a single row unless ``by_row``."""
        angles = self._maps[0](inputs) if self.by_row else self._maps[1](weights[:, None])
        if self.by_row and self._by_weight:
            angles = angles + self._maps[1](weights[:, None])
        angles = like(angles, inputs)
        return angles + self._shift.like(inputs)[0] if self._shift else angles

    def for_every_row(self, inputs: Array, weights: Array) -> Array:
        """(members, rows, angles)"""
        shape = *inputs.shape[:2], len(self._offsets)
        return library(inputs).broadcast_to(self(inputs, weights), shape)

    def add_gradient(self, gradient: Array, by_input: Array, by_weight: Array) -> None:
        """Carry a gradient at the angles back, and add it to those at the inputs and weights."""
        if self.by_row:
            by_input += self._maps[2](gradient)
        if self._by_weight:
            by_weight += self._maps[3](gradient.sum(1, keepdims=True))[:, 0]


def free_angles(count: int) -> Angles:
    """Angles that are the inputs themselves."""
    return Angles(sparse.csr_array(sparse.eye_array(count)), np.zeros(count), count)


def to_parameters(
    gradients: Sequence[tuple[Angles, Array]], inputs: Array, weights: Array
) -> Sequence[Array]:
    """From gradients at several sets of angles to those at the inputs and at the weights."""
    totals = [library(inputs).zeros_like(array) for array in (inputs, weights)]
    for angles, gradient in gradients:
        angles.add_gradient(gradient, *totals)
    return totals


def read_angles(
    expressions: Sequence[ParameterExpression],
    input_params: Sequence[Parameter],
    weight_params: Sequence[Parameter],
) -> tuple[Angles, list[Formula]]:
    """Nearly all expressions are linear in one parameter. Each of the rest becomes a formula.

    The angles take their inputs through ``with_formulas``.
    """
    position = {parameter: k for k, parameter in enumerate([*input_params, *weight_params])}
    linear = [_is_affine(expression) for expression in expressions]
    extra, formulas = linear.count(False), list[Formula]()
    columns, coefficients, offsets = (
        np.zeros(len(linear), int),
        np.ones(len(linear)),
        np.zeros(len(linear)),
    )
    for k, expression in enumerate(expressions):
        used = sorted(expression.parameters, key=position.__getitem__)
        if linear[k]:
            columns[k] = extra + position[used[0]]
            coefficients[k] = complex(expression.gradient(used[0])).real
            offsets[k] = float(expression.bind({used[0]: 0}))
        else:
            symbols = [sympy.Symbol(parameter.name) for parameter in used]
            # sympy would write its own sign as a Python condition, which no tensor can pass.
            symbolic = expression.sympify().replace(sympy.sign, sympy.Function("signum"))
            formula = sympy.lambdify(symbols, symbolic, [_TORCH], dummify=True)
            columns[k] = len(formulas)
            formulas.append((formula, [position[parameter] for parameter in used]))
    shape = len(linear), extra + len(position)
    matrix = sparse.csr_array((coefficients, (np.arange(len(linear)), columns)), shape)
    return Angles(matrix, offsets, extra + len(input_params)), formulas


def with_formulas(formulas: Sequence[Formula], inputs: Tensor, weights: Tensor) -> Tensor:
    """The inputs, behind a column for each formula's value."""
    if not formulas:
        return inputs
    repeated = weights[..., None, :].expand(*inputs.shape[:-1], -1)
    each = torch.cat([inputs, repeated], -1).unbind(-1)
    zero = 0 * each[0]  # makes a tensor of a formula whose parameters cancel
    values = [zero + formula(*(each[k] for k in used)) for formula, used in formulas]
    return torch.cat([torch.stack(values, -1), inputs], -1)


def _is_affine(expression: ParameterExpression) -> bool:
    if expression.is_symbol():
        return True
    if len(expression.parameters) > 1:
        return False
    polynomial = expression.sympify().as_poly(*expression.sympify().free_symbols)
    return polynomial is not None and polynomial.is_linear and polynomial.is_univariate


_TORCH = {
    name: getattr(torch, name)
    for name in ("sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "sqrt")
} | {"signum": torch.sign, "Abs": torch.abs, "conjugate": torch.conj, "pi": np.pi, "E": np.e}
