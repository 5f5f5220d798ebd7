"""A circuit's gate angles as a differentiable function of its inputs and weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy
import torch
from qiskit.circuit import Parameter, ParameterExpression
from scipy import sparse
from torch import Tensor

from gridqml.runtime.arrays import Array, Constants, library, like, linear_map, take

Formula = tuple[Callable, list[int]]
"""An expression in torch, and the positions of its parameters among the inputs and weights."""


@dataclass(frozen=True, eq=False)
class Angles:
    """Each angle is its coefficient times one input or weight, plus its offset.

    Attributes:
        columns: Each one's position among the inputs and then the weights.
        width: How many inputs and weights there are.
    """

    columns: np.ndarray
    coefficients: np.ndarray
    offsets: np.ndarray
    width: int

    def __call__(self, inputs: Array, weights: Array) -> Array:
        """Inputs (members, rows, n) and weights (members, w) to (members, rows, angles)."""
        xp, (columns, coefficients, offsets) = library(inputs), self._constants.like(inputs)
        repeated = xp.broadcast_to(weights[:, None], (*inputs.shape[:2], weights.shape[1]))
        return coefficients * take(xp.concatenate([inputs, repeated], 2), columns, 2) + offsets

    def to_parameters(self, gradient: Array, inputs: Array) -> Sequence[Array]:
        """From a gradient at the angles to those at the ``inputs`` and at the weights."""
        both = like(self._back(gradient), inputs)
        return both[..., : inputs.shape[2]], both[..., inputs.shape[2] :].sum(1)

    @cached_property
    def _constants(self) -> Constants:
        return Constants(self.columns, self.coefficients, self.offsets)

    @cached_property
    def _back(self) -> Callable[[Array], Array]:
        count = len(self.columns)
        places = self.columns, np.arange(count)
        return linear_map(sparse.csr_array((self.coefficients, places), (self.width, count)))


def free_angles(count: int) -> Angles:
    """Angles that are the inputs themselves."""
    return Angles(np.arange(count), np.ones(count), np.zeros(count), count)


def read_angles(
    expressions: Sequence[ParameterExpression],
    input_params: Sequence[Parameter],
    weight_params: Sequence[Parameter],
) -> tuple[Angles, list[Formula]]:
    """The angles, and a formula for each expression that is not linear in one parameter.

    ``with_formulas`` puts those formulas' values among the inputs, where the angles read them.
    """
    position = {parameter: k for k, parameter in enumerate([*input_params, *weight_params])}
    linear = [_is_affine(expression) for expression in expressions]
    extra, formulas = linear.count(False), list[Formula]()
    columns = np.zeros(len(linear), int)
    coefficients, offsets = np.ones(len(linear)), np.zeros(len(linear))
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
    return Angles(columns, coefficients, offsets, extra + len(position)), formulas


def with_formulas(formulas: Sequence[Formula], inputs: Tensor, weights: Tensor) -> Tensor:
    """A column for each formula's value, followed by the inputs."""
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
