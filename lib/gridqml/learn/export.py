"""What each kind of fitted model computes, written as steps."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
from qiskit.circuit import ParameterExpression
from qiskit.quantum_info import SparsePauliOp
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils import gen_batches
from torch import nn

from gridqml.grid import Linearised
from gridqml.io.saved.steps import ELEMENTWISE, OPERATORS, Step
from gridqml.learn.adam_models import LayeredModel, Network
from gridqml.learn.classifiers import LayeredClassifier
from gridqml.learn.detector_network import DetectorNetwork
from gridqml.learn.kernel_models import KernelClassifier, KernelModel, KernelRegressor
from gridqml.learn.layers import Dense, Quantum
from gridqml.learn.linear import WideRidge
from gridqml.learn.models import Formula, Regressor
from gridqml.learn.preprocessing import Preprocessed
from gridqml.learn.scaling import Scale
from gridqml.learn.torch_modules import TorchRegressor
from gridqml.learn.twins import Twin, rbf
from gridqml.quantum import (
    AerEngine,
    Circuit,
    ExactEngine,
    FidelityKernel,
    QiskitEngine,
    QuantumLayer,
)
from gridqml.quantum.compiled import CompiledCircuit, basic_gates
from gridqml.runtime.arrays import to_numpy


class NotSaveable(ValueError):
    """A model holds a part that only its own code can compute."""


def _refusal(part: object) -> NotSaveable:
    name = getattr(part, "__name__", type(part).__name__)
    return NotSaveable(f"It holds {name}, which cannot be saved as arrays and JSON.")


@singledispatch
def steps_of(model: Any) -> list[Step]:
    """The steps from a fitted model's features to its outputs, or to a classifier's score."""
    raise _refusal(model)


def _linear(weight: np.ndarray, bias: Any = 0.0) -> Step:
    return {"step": "linear", "weight": np.reshape(weight, (len(weight), -1)), "bias": bias}


def _apply(function: str) -> Step:
    return {"step": "apply", "function": function}


def _columns(positions: np.ndarray) -> Step:
    return {"step": "columns", "positions": positions}


def _scaled(scale: Scale) -> Step:
    factor = 1 / np.where(np.greater(scale.scale, 0), scale.scale, np.inf)
    return {"step": "scale", "factor": factor, "offset": -factor * scale.shift}


def _unscaled(scale: Scale) -> Step:
    return {"step": "scale", "factor": scale.scale, "offset": scale.shift}


@steps_of.register
def _(model: Ridge | LinearRegression | ElasticNet) -> list[Step]:
    return [_linear(model.coef_.T, model.intercept_)]


@steps_of.register
def _(model: DummyRegressor) -> list[Step]:
    nothing = np.zeros((1, model.n_outputs_))
    return [_columns(np.zeros(1, int)), _linear(nothing, np.ravel(model.constant_))]


@steps_of.register
def _(model: StandardScaler) -> list[Step]:
    shift = model.mean_ if model.with_mean else 0
    return [_scaled(Scale(shift, model.scale_ if model.with_std else 1))]


@steps_of.register
def _(model: PolynomialFeatures) -> list[Step]:
    return [{"step": "products", "powers": model.powers_}]


@steps_of.register
def _(model: Pipeline) -> list[Step]:
    parts = (part for _, part in model.steps if part not in (None, "passthrough"))
    return [step for part in parts for step in steps_of(part)]


@steps_of.register
def _(model: Regressor) -> list[Step]:
    return steps_of(model.estimator_)


@steps_of.register
def _(model: WideRidge) -> list[Step]:
    ridge = model.ridge_
    return [_columns(np.flatnonzero(model.varies_)), _linear(ridge.coef_.T, ridge.intercept_)]


@steps_of.register
def _(model: Formula) -> list[Step]:
    if not isinstance(flow := model.function, Linearised) or flow.layout.settings:
        raise _refusal(flow)
    width = len(flow.layout.units)
    base, blocks = flow(np.zeros((1, width))), gen_batches(width, 256)
    slopes = [flow(np.eye(k.stop - k.start, width, k.start)) - base for k in blocks]
    return [_linear(np.vstack(slopes), base[0])]


@steps_of.register
def _(model: Preprocessed) -> list[Step]:
    if model.axes_ is None:
        inputs = [_columns(np.arange(model.n_features_in_)[model.columns_])]
    else:
        inputs = [_linear(model.axes_), _scaled(model.component_scale_)]
    steps = [_scaled(model.input_scale_), *inputs, *steps_of(model.regressor_)]
    if fit := model.linear_:
        weight, bias = (model.residual_scale_ * part.astype(float) for part in model.refit_)
        if (patterns := model.patterns_) is not None:
            steps, weight, bias = [*steps, _linear(patterns)], weight @ patterns, bias @ patterns
        residuals = [*steps, _unscaled(Scale(0, model.residual_scale_))]
        columns, first = steps_of(fit.huber)
        linear = _linear(first["weight"] + weight, first["bias"] + bias)
        steps = [{"step": "sum", "branches": [[_scaled(fit.scale), columns, linear], residuals]}]
    return [*steps, _unscaled(model.output_scale_)]


@steps_of.register
def _(model: KernelRegressor) -> list[Step]:
    return [*_gram(model, model.x_), _linear(model.dual_)]


@steps_of.register
def _(model: KernelClassifier) -> list[Step]:
    if len(model.classes_) != 2:
        raise NotSaveable("A kernel classifier can be saved only with two classes.")
    svm = model.svm_
    return [*_gram(model, model.x_[svm.support_]), _linear(svm.dual_coef_.T, svm.intercept_)]


def _gram(model: KernelModel, rows: np.ndarray) -> list[Step]:
    if isinstance(model.kernel_, FidelityKernel) and not model.kernel_.engine:
        kernel = {"step": "fidelity"} | _gates(model.kernel_.feature_map, [])
    elif model.kernel_ is rbf:
        kernel = {"step": "rbf"}
    else:
        raise _refusal(model.kernel_)
    axes = [] if model.axes_ is None else [_linear(model.axes_)]
    inputs = [_scaled(model.input_scale_), *axes, _unscaled(Scale(0, model.scale_))]
    if model.readout_:
        inputs += [
            *_circuit(model.readout_, np.zeros(0), 0),
            _unscaled(Scale(0, model.bloch_scale_)),
        ]
    return [*inputs, kernel | {"rows": rows}]


@steps_of.register
def _(model: Network | TorchRegressor) -> list[Step]:
    steps = _layers(model) if isinstance(model, Network) else _module(model.module_, model.seed_)
    return [_scaled(model.scaling_.x), *steps, _unscaled(model.scaling_.y)]


@steps_of.register
def _(model: DetectorNetwork) -> list[Step]:
    return [_scaled(model.input_scale_), *_layers(model)]


@steps_of.register
def _(model: LayeredClassifier) -> list[Step]:
    log_odds = [_linear(np.array([-1.0, 1.0]))] * (len(model.classes_) == 2)
    return [_scaled(model.input_scale_), *_layers(model), *log_odds]


def _layers(model: LayeredModel) -> list[Step]:
    steps = []
    for layer, stacked in zip(model.layers_, model.weights_, strict=True):
        weights = [array[0] for array in stacked]
        if isinstance(layer, Dense):
            steps += [_linear(*weights), *[_apply("relu")] * layer.hidden]
        elif isinstance(layer, Quantum):
            steps += [_apply("atan")] * layer.takes_arctan
            steps += _circuit(layer._compiled, weights[0], model.seed_)
        else:
            raise _refusal(layer)
    return steps


def _twin(sources: np.ndarray, weights: np.ndarray) -> list[Step]:
    pairs = zip(sources, weights.reshape(sources.shape), strict=True)
    terms = [[_columns(inputs), _unscaled(Scale(0, factors))] for inputs, factors in pairs]
    return [{"step": "sum", "branches": terms}, _apply("tanh")]


def _module(module: nn.Module, seed: int) -> list[Step]:
    if type(module) is nn.Sequential:
        return [step for part in module for step in _module(part, seed)]
    if type(module) is nn.Linear:
        bias = 0.0 if module.bias is None else to_numpy(module.bias)
        return [_linear(to_numpy(module.weight).T, bias)]
    if type(module) is QuantumLayer:
        return _circuit(module._compiled, to_numpy(module.weight), seed)
    if type(module) in (nn.ReLU, nn.Tanh, nn.Sigmoid):
        return [_apply(type(module).__name__.lower())]
    if type(module) in (nn.Dropout, nn.Identity):
        return []
    raise _refusal(module)


def _circuit(compiled: CompiledCircuit | Twin, weights: np.ndarray, seed: int) -> list[Step]:
    if isinstance(compiled, Twin):
        return _twin(compiled.sources, weights)
    engine, observables = compiled.engine, compiled.observables
    if type(engine) not in (ExactEngine, AerEngine, QiskitEngine):
        raise _refusal(engine)
    if noise := getattr(engine, "noise_model", None):
        raise _refusal(noise)
    step = {"step": "circuit"} | _gates(compiled.circuit, weights.tolist())
    sums: list | None = None
    if observables is not None:
        listed = (SparsePauliOp(each).to_sparse_list() for each in observables)
        sums = [[(letters, on, factor.real) for letters, on, factor in terms] for terms in listed]
    elif compiled.n_outputs < step["qubits"]:  # a transpiled circuit has more than its own
        sums = [[("Z", [qubit], 1.0)] for qubit in range(compiled.n_outputs)]
    return [step | {"observables": sums, "shots": getattr(engine, "shots", None), "seed": seed}]


def _gates(circuit: Circuit, weights: Sequence[float]) -> Step:
    """Each gate's name, its qubits, and its angle: None, a number, or a formula of the inputs."""
    symbols: dict[str, Any] = {p.name: ["x", k] for k, p in enumerate(circuit.input_params)}
    symbols |= {p.name: ["Add", w] for p, w in zip(circuit.weight_params, weights, strict=True)}

    def formula(term: Any) -> Any:
        if term.is_Symbol or term.is_number:
            return symbols[term.name] if term.is_Symbol else float(term)
        if (name := type(term).__name__) not in OPERATORS | ELEMENTWISE:
            raise _refusal(type(term))
        return [name, *map(formula, term.args)]

    def angle(value: Any) -> Any:
        if not isinstance(value, ParameterExpression):
            return float(value)
        expression = expressions[value.index]
        if expression.is_symbol() and hasattr(expression, "name"):
            return symbols[expression.name]
        return ["Add", formula(expression.sympify())]

    gates, expressions = basic_gates(circuit.circuit)
    listed = []
    for gate in gates.data:
        qubits = [gates.find_bit(qubit).index for qubit in gate.qubits]
        listed.append([gate.name, qubits, angle(gate.params[0]) if gate.params else None])
    return {"qubits": gates.num_qubits, "gates": listed}
