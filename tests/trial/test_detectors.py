from dataclasses import replace

import numpy as np
import pytest
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gridqml.learn.detector_network import cross_entropy
from gridqml.quantum import Circuit, power_flow_circuit
from gridqml.trial import (
    RIVALS,
    Detector,
    Task,
    alarm_scores,
    recall_at,
    train_detectors,
    train_rivals,
)


def task(seed, scale=1.0):
    x = np.random.default_rng(seed).normal(size=(400, 2))
    labels = (x[:, 0] * x[:, 1] > 0).astype(int)
    return Task(x * [1, scale] + 50, labels, np.arange(300), np.arange(300, 400), seed, {"a": seed})


def test_the_loss_is_torchs():
    logits, labels = (
        torch.tensor([-200, -1, 0.5, 200], requires_grad=True),
        torch.tensor([1, 0, 1, 0.0]),
    )
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    loss.sum().backward()
    ours = cross_entropy(logits.detach().numpy(), labels.numpy())
    np.testing.assert_allclose(ours, [loss.detach(), logits.grad], rtol=1e-6)


def test_the_network_learns_and_its_metrics_are_right():
    tasks = [task(0), task(1, scale=1e4)]
    scores = train_detectors(tasks, epochs=60)
    assert scores.a.tolist() == [0, 1] and (scores.accuracy > 0.9).all()
    predicted, truth = train_detectors(tasks[1:], 60).scores[0] > 0, tasks[1].labels[300:] == 1
    assert scores.accuracy[1] == np.mean(predicted == truth)
    assert scores.precision[1] == pytest.approx(truth[predicted].mean())
    assert scores.recall[1] == pytest.approx(predicted[truth].mean())


def test_test_rows_reach_neither_the_scaler_nor_the_training():
    first = task(0)
    x, labels = first.x.copy(), first.labels.copy()
    x[350:], labels[300:] = 1e6, 0
    both = train_detectors([first, replace(first, x=x, labels=labels)], 5).scores
    np.testing.assert_allclose(both[0][:50], both[1][:50], rtol=1e-6)


def test_each_rival_finds_the_scale_that_it_needs():
    scores = train_rivals([task(0, scale=1e4)])
    assert len(scores) == 5 and (scores.accuracy > 0.9).all()


def test_recall_at_a_false_alarm_rate():
    truth = np.repeat([0, 1], [100, 4])
    assert recall_at(truth, np.r_[np.arange(100), 200, 97.5, 90.5, -1], 0.05) == 0.5
    assert recall_at(truth, np.zeros(104), 0.05) == pytest.approx(0.05)


@pytest.mark.parametrize("columns", [2, 12, 60])
@pytest.mark.parametrize(
    ("detector", "default"),
    [
        (RIVALS["RBF SVM"], SVC()),
        (RIVALS["Periodic SVM"], SVC(C=3)),
        (Detector("Map", zz_feature_map(2)).ablations()[1], SVC()),
        (RIVALS["Nearest neighbours"], KNeighborsClassifier()),
    ],
)
def test_a_stock_search_includes_scikit_learns_default(detector, default, columns):
    x, labels = make_classification(80, columns, n_redundant=0, random_state=0)
    x = StandardScaler().fit_transform(x)
    if detector.name.startswith("Map"):  # whose twin sees two principal components
        x = StandardScaler().fit_transform(x[:, :2])
    expected = alarm_scores(default.fit(x, labels), x)
    models = (clone(detector.classifier).set_params(**s) for s in ParameterGrid(detector.settings))
    assert min(abs(alarm_scores(m.fit(x, labels), x) - expected).max() for m in models) < 5e-3


def test_the_boosting_search_includes_scikit_learns_default():
    default = HistGradientBoostingClassifier().get_params()
    settings = RIVALS["Gradient boosting"].settings
    assert all(default[name] in values for name, values in settings.items())


def test_the_stock_svm_keeps_up_with_an_untuned_one_on_wide_rows():
    x, labels = make_classification(900, 40, n_informative=12, random_state=0)
    untuned = SVC().fit(x[:300], labels[:300]).score(x[300:], labels[300:])
    wide = Task(x, labels, np.arange(300), np.arange(300, 900), 0)
    assert train_rivals([wide], names=["RBF SVM"]).accuracy[0] > untuned - 0.03


def two_rotations(*names):
    circuit = QuantumCircuit(1)
    circuit.rx(Parameter(names[0]), 0)
    circuit.rz(Parameter(names[1]), 0)
    return circuit


def test_a_circuit_with_weights_is_no_feature_map():
    trainable = zz_feature_map(2).compose(real_amplitudes(2))
    for circuit in [trainable, power_flow_circuit(2), two_rotations("x", "theta")]:
        with pytest.raises(ValueError, match="trainable weights"):
            Detector("Mine", circuit)
    declared = Circuit(trainable, list(trainable.parameters), [])
    for circuit, inputs in [(declared, 10), (two_rotations("time", "value"), 2)]:
        assert Detector("Mine", circuit).classifier.kernel.n_inputs == inputs


def test_an_unknown_rival_or_score_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match=r"'RBF SVM'.*not 'SVM'"):
        train_rivals([task(0)], names=["SVM"])
    with pytest.raises(ValueError, match=r"'roc_auc'.*not 'auc'"):
        train_rivals([task(0)], names=["RBF SVM"], by="auc")
