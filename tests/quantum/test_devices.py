"""Local backends, against the exact engine and against the runtime's own sampler."""

import pickle

import numpy as np
import pytest
import torch
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeLimaV2

from gridqml.grid import load_grid, trial_rows
from gridqml.learn import (
    NN,
    QCNN,
    KernelRegressor,
    TorchRegressor,
    held_circuits,
    load_model,
    on_backend,
    save_model,
)
from gridqml.quantum import (
    Device,
    QuantumLayer,
    as_batch,
    measured_qubits,
    power_flow_circuit,
    with_measurements,
    z_means,
)
from gridqml.quantum.devices import local
from gridqml.trial import Rules, run_trial, standard_contenders

MANY = 10**9
LINE = GenericBackendV2(6, coupling_map=[[k, k + 1] for k in range(5)], noise_info=False)


def star():
    """It must be routed on a line, and its last turn cannot be seen in Z."""
    x, w = ParameterVector("x", 4), ParameterVector("w", 2)
    circuit = QuantumCircuit(4)
    for qubit in range(4):
        circuit.ry(x[qubit], qubit)
    circuit.cx([0, 0, 0, 1], [1, 2, 3, 3])
    circuit.rx(w[0] * x[0], 2)
    circuit.rz(w[1], 0)
    return circuit, list(x), list(w)


def step(layer):
    x = torch.tensor(
        np.random.default_rng(0).uniform(-2, 2, (3, layer.in_features)), requires_grad=True
    )
    z = layer(x)
    return [z, *torch.autograd.grad((z * torch.arange(1, z.shape[1] + 1)).sum(), [x, layer.weight])]


@pytest.mark.parametrize("observables", [None, ["IIZZ", "XIIY", "IIII"]])
def test_routed_outputs_and_gradients_follow_the_circuits_own_qubits(observables):
    options = {"seed": 0, "observables": observables}
    assert Device(LINE).transpile(with_measurements(star()[0])).num_nonlocal_gates() > 4
    ours = step(QuantumLayer(*star(), backend=LINE, shots=MANY, **options))
    torch.testing.assert_close(ours, step(QuantumLayer(*star(), **options)), atol=1e-3, rtol=0)


@pytest.mark.parametrize("how", ["density matrix", "shot by shot", "aer"])
def test_the_noise_is_that_of_the_runtimes_local_sampler(how, monkeypatch):
    monkeypatch.setattr(local, "DENSITY_QUBITS", 0 if how == "shot by shot" else 10)
    backend, shots = FakeLimaV2(), 40_000
    device = Device(AerSimulator.from_backend(backend) if how == "aer" else backend)
    circuit = power_flow_circuit(4).circuit
    angles = np.random.default_rng(0).uniform(-0.5, 0.5, (2, circuit.num_parameters))
    placed = device.transpile(with_measurements(circuit), [4, 3, 1, 0])
    (ours,) = device.counts([(placed, angles)], shots, np.random.default_rng(0))
    sampler = SamplerV2(backend, {"simulator": {"seed_simulator": 0}})
    bits = sampler.run([(placed, angles)], shots=shots).result()[0].join_data()
    theirs = z_means([bits.get_counts(row) for row in range(2)])
    exact = QuantumLayer(circuit, circuit.parameters, [])(torch.tensor(angles)).detach().numpy()
    assert (
        abs(z_means(ours) - theirs).max() < 4.5 * (2 / shots) ** 0.5 < abs(theirs - exact).max() / 3
    )


def test_aer_as_a_backend_binds_a_controlled_gate_and_joins_the_registers():
    circuit = QuantumCircuit(QuantumRegister(2), ClassicalRegister(1), ClassicalRegister(1))
    circuit.x(0)
    circuit.cry(ParameterVector("θ", 1)[0], 0, 1)
    circuit.measure([0, 1], [0, 1])
    batch = circuit, np.array([[0], [np.pi]])
    assert Device(AerSimulator()).counts([batch], 8) == [[{"01": 8}, {"11": 8}]]


def test_means_of_more_bits_than_an_integer_holds():
    counts = [{"1" + "0" * 98 + "1": 3, "0" * 99 + "1": 1}]
    assert z_means(counts, [(0,), (99,), (0, 99), ()]).tolist() == [[-1, -0.5, 0.5, 1]]


def test_a_machine_by_name_uses_only_its_own_qubits_and_a_seed_repeats_it():
    first, again = (
        QuantumLayer(*power_flow_circuit(6), backend="fake_boston", seed=1) for _ in "ab"
    )
    x = torch.rand(32, 6, generator=torch.Generator().manual_seed(0))
    z = first(x)
    assert torch.equal(z, again(x)) and not torch.equal(z, first(x))
    assert 0.02 < (z - QuantumLayer(*power_flow_circuit(6), seed=1)(x)).std() < 0.04
    assert pickle.loads(pickle.dumps(first))(x).shape == (32, 6)


def test_old_and_odd_machines_work_and_a_broken_one_says_so():
    x, exact = torch.zeros(1, 3), QuantumLayer(*power_flow_circuit(3), seed=0)
    for name in ("fake_cairo", "fake_london"):
        noisy = QuantumLayer(*power_flow_circuit(3), seed=0, backend=name)
        torch.testing.assert_close(noisy(x), exact(x), atol=0.25, rtol=0)
    with pytest.warns(UserWarning, match="marks as broken"):
        QuantumLayer(*power_flow_circuit(3), backend="fake_kyoto")


def test_a_transpiled_circuit_stays_on_its_qubits(monkeypatch):
    circuit, *parameters = power_flow_circuit(2)
    seen = []
    monkeypatch.setattr(
        "gridqml.quantum.devices.device_engine.as_batch",
        lambda c, a: seen.append(c) or as_batch(c, a),
    )
    placed = transpile(circuit, FakeLimaV2(), initial_layout=[4, 3])
    QuantumLayer(placed, *parameters, backend=FakeLimaV2())(torch.ones(1, 2))
    assert measured_qubits(seen[0]) == [4, 3]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"backend": "fake_bostn"}, "Did you mean 'fake_boston'"),
        ({"backend": "fake_armonk"}, "has 2 qubits, and fake_armonk has 1"),
        ({"backend": LINE, "engine": "aer"}, "takes no engine"),
        ({"backend": LINE, "shots": 0}, "whole number"),
        ({"backend": LINE, "qpu_seconds": float("nan")}, "finite number"),
        ({"backend": 3}, "BackendV2"),
    ],
)
def test_bad_options_are_refused(options, reason):
    with pytest.raises(ValueError, match=reason):
        QuantumLayer(*power_flow_circuit(2), **options)


class Own(torch.nn.Module):
    def __init__(self, n_in, n_out):
        super().__init__()
        self.parts = torch.nn.ModuleDict({"q": QuantumLayer(*power_flow_circuit(2))})
        self.out = torch.nn.Linear(2, n_out)

    def forward(self, x):
        return self.out(self.parts["q"](x[:, :2]))


@pytest.mark.parametrize(
    "model",
    [
        QCNN(qubits=3, standardised=True, initialisation="He", epochs=2, random_state=1),
        TorchRegressor(Own, epochs=2, random_state=0),
        KernelRegressor(zz_feature_map(2)),
    ],
)
def test_any_fitted_model_predicts_on_a_backend_and_stays_as_it_was(model, tmp_path):
    x, y = np.random.default_rng(0).normal(size=(2, 12, 3))
    exact = model.fit(x, y).predict(x[:2])
    copies = [model]
    if not isinstance(model, TorchRegressor):
        save_model(model, tmp_path / "m")
        copies.append(load_model(tmp_path / "m"))
    for each in copies:
        np.testing.assert_allclose(on_backend(each, LINE, 10**14).predict(x[:2]), exact, atol=1e-3)
        noisy = on_backend(each, FakeLimaV2())
        assert not np.array_equal(noisy.predict(x[:2]), each.predict(x[:2]))
        (held,) = held_circuits(each)
        assert held.is_kernel == isinstance(model, KernelRegressor) and held.circuit.input_params
    np.testing.assert_array_equal(model.predict(x[:2]), exact)
    with pytest.raises(ValueError, match="holds no circuit"):
        on_backend(NN(epochs=1).fit(x, y), LINE)


def test_the_trial_scores_circuits_under_noise_beside_classical_models_on_the_same_rows():
    grid = load_grid("4-bus")
    entrants = [
        c
        for c in standard_contenders(grid, 2)
        if c.name in ("Mean", "QNN", "Re-uploading QNN", "Quantum kernel")
    ]
    rules = Rules(20, budget=2, steps=4, backend="fake_lima")
    found = run_trial(entrants, rules, *trial_rows(grid, 0, 20)).on_backend
    expected = [["Mean", 64], ["Mean", 4], ["Re-uploading QNN", 64], ["Quantum kernel", 4]]
    assert found[["model", "rows"]].to_numpy().tolist() == expected  # the QNN has six qubits
    assert (found.error != found.exact).all() and found.error.notna().all()
