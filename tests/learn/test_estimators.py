"""The models as scikit-learn's own tools see them."""

import pickle

import numpy as np
import pytest
import torch
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from gridqml import learn
from gridqml.learn import (
    NN,
    QCNN,
    QNN,
    CircuitClassifier,
    CircuitRegressor,
    Dense,
    DetectorNetwork,
    Huber,
    KernelClassifier,
    KernelRegressor,
    Preprocessed,
    Sequential,
    TorchRegressor,
    WideRidge,
)
from gridqml.quantum import QuantumLayer, power_flow_circuit

CIRCUIT = power_flow_circuit(2)
MODELS = [
    NN(epochs=3),
    QNN(epochs=2),
    QCNN(2, epochs=2),
    CircuitRegressor(*CIRCUIT, observables=["ZZ", "IZ"], epochs=12, learning_rate=0.05),
    TorchRegressor(torch.nn.Linear, epochs=12, learning_rate=0.05),
    Huber(),
    KernelRegressor(),
    KernelClassifier(),
    KernelRegressor(zz_feature_map(2), 0.3),
    DetectorNetwork(epochs=15),
    CircuitClassifier(*CIRCUIT, epochs=12, learning_rate=0.1),
    WideRidge(),
]
EXCEPTIONS = {
    MODELS[4]: dict.fromkeys(
        ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
        "A module runs in float32, whose rounding can depend on the rows that share a batch.",
    ),
    MODELS[8]: {"check_regressors_train": "Two qubits see only two components of ten features."},
}


def name(model):
    return type(model).__name__


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", MODELS, ids=name)
def test_scikit_learns_checks(model):
    results = check_estimator(model, expected_failed_checks=EXCEPTIONS.get(model), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 40 and failed == {}


@pytest.fixture(scope="module")
def rows():
    x = np.random.default_rng(0).normal(5, 2, (60, 3))
    return x, 1e4 + 100 * x @ [[1, 0], [1, -1], [0, 1]]


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_a_search_over_a_pipeline_then_pickle(model, rows):
    x, y = rows[0], rows[1][:, 0] > 11_000 if is_classifier(model) else rows[1]
    parameter = next(k for k in ["learning_rate", "spread", "alpha"] if k in model.get_params())
    grid = {f"{name(model).lower()}__{parameter}": [0.01, 0.1]}
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=2, error_score="raise")
    predicted = search.fit(x, y).predict(x)
    assert predicted.shape == y.shape
    again = pickle.loads(pickle.dumps(search)).predict(x)
    np.testing.assert_allclose(again, predicted, rtol=1e-11)  # a BLAS may round a copy differently


@pytest.mark.parametrize(
    "model",
    [
        NN(2, standardised=True, learning_rate=0.01, weight_decay=0, epochs=200),
        CircuitRegressor(*power_flow_circuit(3)),
        TorchRegressor(torch.nn.Linear),
    ],
    ids=name,
)
def test_a_model_owns_its_scaling(model, rows):
    fitted = clone(model).set_params(random_state=0).fit(*rows)
    assert fitted.score(*rows) > 0.95
    np.testing.assert_allclose(fitted.predict(rows[0][:1]), fitted.predict(rows[0])[:1], 1e-6)


@pytest.mark.parametrize("targets", [1, 3, 5])
def test_the_qnn_takes_any_number_of_targets(targets, rows):
    x, y = rows[0] / 10, np.tile(rows[1][:, :1], targets)
    model = QNN(epochs=1, random_state=0).fit(x, y)
    circuit, inputs, weights = power_flow_circuit(max(3, targets))
    values = [*np.resize(np.arctan(x[0]), len(inputs)), *model.weights_[0][0][0].tolist()]
    state = Statevector(circuit.assign_parameters(dict(zip(inputs + weights, values, strict=True))))
    z = np.array([state.probabilities([qubit]) @ [1, -1] for qubit in range(targets)])
    np.testing.assert_allclose(model.predict(x)[0], (y.max() + y.min()) / 2 + 0.6 * np.ptp(y) * z)


def test_a_torch_module_trains_as_our_own_layers_do(rows):
    x, y = (StandardScaler().fit_transform(part) for part in rows)
    settings = {"steps": 25, "anneal": True, "learning_rate": 0.05, "weight_decay": 0.01}
    layers = Sequential(lambda a, b: [Dense(a, b, hidden=False)], random_state=3, **settings)
    weight, bias = clone(layers).set_params(steps=1, learning_rate=1e-30).fit(x, y).weights_[0]
    linear = torch.nn.Linear(3, 2)
    linear.load_state_dict({"weight": torch.tensor(weight[0].T), "bias": torch.tensor(bias[0, 0])})
    module = TorchRegressor(linear, standardised=False, random_state=3, **settings).fit(x, y)
    np.testing.assert_allclose(module.predict(x), layers.fit(x, y).predict(x), atol=1e-4)
    np.testing.assert_array_equal(linear.bias.detach(), bias[0, 0])  # the user's own is untouched


def test_the_seed_decides_a_module_and_torchs_own_generator_is_left_alone(rows):
    def module(n_in, n_out):
        return torch.nn.Sequential(
            torch.nn.Linear(n_in, 2),
            torch.nn.BatchNorm1d(2),
            torch.nn.Dropout(0.2),
            QuantumLayer(*CIRCUIT, shots=64),
            torch.nn.Linear(2, n_out),
        )

    TorchRegressor(module, epochs=1, batch_size=59).fit(*rows)  # which leaves a batch of one
    state = torch.get_rng_state()
    models = [TorchRegressor(module, steps=5, random_state=seed).fit(*rows) for seed in (0, 0, 1)]
    first, again, other, repeated = (model.predict(rows[0]) for model in [*models, models[0]])
    assert np.array_equal(first, again) and np.array_equal(first, repeated)
    assert not np.allclose(first, other, rtol=1e-6) and torch.equal(state, torch.get_rng_state())


def test_a_feature_map_classifies_as_qiskits_kernel_in_an_svm_does(rows):
    x, labels = rows[0], rows[1][:, 0] > 11_000
    ours = KernelClassifier(zz_feature_map(3), spread=0.6, C=5).fit(x[:40], labels[:40])
    z = StandardScaler().fit(x[:40]).transform(x) * 0.6 / 3**0.5
    theirs = SVC(C=5, kernel=FidelityStatevectorKernel(feature_map=zz_feature_map(3)).evaluate)
    expected = theirs.fit(z[:40], labels[:40]).decision_function(z[40:])
    np.testing.assert_allclose(ours.decision_function(x[40:]), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (NN(epochs=0), "whole numbers above 0"),
        (QNN(ranges="wide"), "ranges is 'printed'"),
        (QCNN(ablation="none"), "ablation must be 'unentangled', 'classical twin' or None"),
        (KernelRegressor(ablation="twin"), "ablation must be"),
        (NN(standardised=True, inputs="minmax"), "inputs must be"),
        (QNN(input_span=1, inputs="minmax"), "inputs must be"),
        (NN(standardised="no"), "standardised must be True or False"),
        (QCNN(extra_layer="False"), "extra_layer must be"),
        (Preprocessed(Huber(), "centered"), "scaling must be 'centred' or 'uncentred'"),
        (TorchRegressor(lambda a, b: None), "must give a torch.nn.Module"),
    ],
)
def test_a_bad_setting_is_refused(model, reason, rows):
    with pytest.raises(ValueError, match=reason):
        model.fit(*rows)


def test_any_setting_but_the_shots_makes_a_network_no_longer_the_papers():
    assert learn.are_as_printed([learn.NN(), learn.QNN(shots=64), learn.QCNN()])
    own_circuit = learn.QNN(circuit=power_flow_circuit(6).unentangled())
    for other in (learn.QNN(encoding=2), learn.NN(hidden_layers=2), own_circuit, learn.LINEAR):
        assert not learn.are_as_printed([learn.NN(), other])


def test_a_kernel_model_predicts_in_blocks_and_makes_its_training_states_once(monkeypatch):
    x = np.random.default_rng(0).normal(size=(30, 2))
    model = KernelRegressor(zz_feature_map(2)).fit(x[:8], x[:8, 0])
    states = [Statevector(zz_feature_map(2).assign_parameters(row)).data for row in model.x_]
    dense, whole = abs(np.conj(states) @ np.transpose(states)) ** 2 @ model.dual_, model.predict(x)
    sizes, real = [], model.kernel_._states
    monkeypatch.setattr(
        model.kernel_, "_states", lambda rows: sizes.append(len(rows)) or real(rows)
    )
    monkeypatch.setattr("gridqml.learn.kernel_models._GRAM_ENTRIES", 8 * 10)
    monkeypatch.setattr("gridqml.quantum.fidelity._AMPLITUDES", 4 * 7)
    np.testing.assert_allclose(model.predict(x), whole, atol=1e-8)
    np.testing.assert_allclose(whole[:8], dense, atol=1e-8)
    assert sizes == [7, 3] * 3
