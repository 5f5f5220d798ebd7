"""Finding a model's circuits, replacing them, and giving a network a circuit of one's own."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from qiskit.circuit.library import real_amplitudes, z_feature_map, zz_feature_map
from qiskit.quantum_info import Statevector

from gridqml.grid import load_grid, make_dataset
from gridqml.learn import (
    QCNN,
    QNN,
    KernelRegressor,
    Quantum,
    Sequential,
    held_circuits,
    on_backend,
    score,
    sweep,
    train,
)
from gridqml.learn.circuit_walk import parts_of
from gridqml.learn.stacks import stacks
from gridqml.learn.twins import Twin
from gridqml.quantum import Circuit, ExactEngine, FidelityKernel, QuantumLayer, power_flow_circuit


@pytest.fixture(scope="module")
def data():
    return make_dataset(load_grid("4-bus"), 0, 32)


def test_a_circuit_is_found_and_moved_wherever_a_model_keeps_it():
    kernels = [FidelityKernel(zz_feature_map(2)) for _ in range(5)]
    model = SimpleNamespace(
        in_tuple=(1, kernels[0]),
        nested={"a": [kernels[1]], "again": kernels[0]},
        bound=partial(kernels[2], b=np.zeros((1, 2))),
        argument=partial(id, kernels[3]),
        method=kernels[4].__call__,
        module=torch.nn.Sequential(QuantumLayer(*power_flow_circuit(2))),
    )
    model.itself = model
    assert [held.is_kernel for held in held_circuits(model)] == [True] * 5 + [False]
    moved = on_backend(model, ExactEngine(7))
    assert [circuit.engine.shots for circuit in parts_of(moved)] == [7] * 6
    assert moved.in_tuple[1] is moved.nested["again"] and moved.itself is moved
    assert moved.bound(np.zeros((3, 2))).shape == (3, 1)
    assert parts_of(model)[:5] == kernels and not parts_of(model)[5].engine.shots


def test_a_kernels_unentangled_ablation_keeps_its_shots(data):
    def gram(engine):
        kernel = FidelityKernel(zz_feature_map(2), engine=engine)
        model = KernelRegressor(kernel, ablation="unentangled").fit(*data.train)
        return model.kernel_(model.x_[:6], model.x_[:6])

    measured, exact = gram(ExactEngine(8)), gram(None)
    np.testing.assert_allclose(measured * 8, np.round(measured * 8), atol=1e-9)
    assert 0.01 < abs(measured - exact).max() < 0.6


def test_a_circuit_inside_a_layer_of_ones_own_is_ablated_and_the_original_is_left(data):
    class Wrapped:
        inner = None

        def initial(self, rng):
            return self.inner.initial(rng)

        def __call__(self, *arguments):
            return self.inner(*arguments)

    wrapped = Wrapped()
    wrapped.inner = bare = Quantum(power_flow_circuit(6))
    for ablation in ["unentangled", "classical twin", None]:
        first, second = (
            Sequential(lambda *_, k=layer: [k], epochs=1, random_state=0, ablation=ablation)
            .fit(*data.train)
            .predict(data.test.x)
            for layer in (wrapped, bare)
        )
        np.testing.assert_array_equal(first, second)
    assert len(parts_of(bare)) == 1 and parts_of(bare)[0].circuit.circuit.depth() > 6


@pytest.mark.parametrize(
    ("n_in", "n_out", "n_weights", "rounded"), [(3, 3, 6, 6), (2, 5, 7, 10), (7, 2, 0, 8)]
)
def test_a_twin_has_the_circuits_weights_and_a_right_gradient(n_in, n_out, n_weights, rounded):
    twin, rng = Twin(n_in, n_out, n_weights), np.random.default_rng(0)
    assert set(twin.sources.flat) == set(range(n_in)) and twin.n_weights == rounded
    x, w, factors = (
        rng.normal(size=shape) for shape in [(2, 4, n_in), (2, rounded), (2, 4, n_out)]
    )
    outputs, backward = twin.with_backward(x, w)
    by_hand = np.tanh((x[1][:, twin.sources] * w[1].reshape(-1, n_out)).sum(1))
    np.testing.assert_allclose(outputs[1], by_hand)

    tensors = [torch.tensor(each[1], requires_grad=True) for each in (x, w)]
    twin(*tensors).backward(torch.tensor(factors[1]))
    for ours, tensor in zip(backward(factors), tensors, strict=True):
        np.testing.assert_allclose(ours[1], tensor.grad, atol=1e-12)


@pytest.mark.parametrize("kind", [QNN, QCNN])
def test_the_papers_circuit_given_by_hand_trains_as_the_default_does(kind, data):
    models = [kind(), kind(circuit=power_flow_circuit(6))]
    runs = sweep(models, [data], learning_rate=[1e-3, 1e-2])
    scores = score(train(runs, 2))
    np.testing.assert_array_equal(scores.test_mse[:2], scores.test_mse[2:])
    assert scores.encoding.isna().tolist() == [False, False, True, True]
    assert stacks([run.model for run in runs], [data.train] * 4) == [[0, 1], [2, 3]]


def test_a_qnn_runs_the_very_circuit_that_it_is_given(data):
    circuit, inputs, weights = power_flow_circuit(6)
    circuit.cx(5, 0)
    x, y = data.train.x, data.train.y[:, :4]
    model = QNN(circuit=Circuit(circuit, inputs, weights), ranges=(-1, 1), epochs=1).fit(x, y)
    values = [*np.arctan(x[0]), *model.weights_[0][0][0].tolist()]
    state = Statevector(circuit.assign_parameters(dict(zip(inputs + weights, values, strict=True))))
    z = [state.probabilities([qubit]) @ [1, -1] for qubit in range(4)]
    np.testing.assert_allclose(model.predict(x)[0], z, atol=1e-9)


def test_a_qcnn_fits_its_layers_to_the_circuit(data):
    features, ansatz = z_feature_map(2), real_amplitudes(3, reps=1)
    circuit = Circuit(ansatz.compose(features, front=True), features.parameters, ansatz.parameters)
    model = QCNN(circuit=circuit, epochs=1).fit(*data.train)
    assert [each.shape[1] for each in model.layer_outputs(data.test.x)[3:5]] == [2, 3]


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (QNN(circuit=power_flow_circuit(4)), "4 inputs and 4 qubits.*the 6 features"),
        (QNN(circuit=zz_feature_map(6)), r"Circuit\(circuit, inputs, weights\)"),
        (QNN(encoding=2, circuit=power_flow_circuit(6)), "encoding shapes the paper's circuit"),
        (QCNN(3, circuit=power_flow_circuit(4)), "qubits shapes the paper's circuit"),
    ],
)
def test_a_circuit_that_does_not_fit_is_refused(model, reason, data):
    with pytest.raises(ValueError, match=reason):
        model.fit(*data.train)
