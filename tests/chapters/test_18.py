"""Chapter 18's copies on circuits whose answers are known, its wording, and its exercises."""

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import CouplingMap

from gridqml.learn import HeldCircuit
from gridqml.notebook import Results
from gridqml.quantum import Circuit, QuantumFeatures, power_flow_circuit
from gridqml.report import Interval

X = ParameterVector("x", 2)


@pytest.fixture(scope="module")
def ours(method):
    return method(18)


def attempts(ours, held):
    return ours.try_copies(held, seed=0, rows=32, spans=[0.5, 3], most=5000, tolerance=0.05)


def turning(*angles):
    circuit = QuantumCircuit(3)
    for k, angle in enumerate(angles):
        circuit.ry(angle, k % 3)
        circuit.rx(0.7, k % 3)
        circuit.cx(k % 3, (k + 2) % 3)
    return circuit


ROUTED = transpile(
    turning(*X), coupling_map=CouplingMap.from_line(7), initial_layout=[5, 2, 3], seed_transpiler=0
)


@pytest.mark.parametrize(
    ("circuit", "values"),
    [
        (power_flow_circuit(6), 729),
        (QuantumFeatures().circuit(), 441),
        (Circuit(turning(X[0], 2**0.5 * X[0], X[0] * X[1]), list(X), []), 27),
        (Circuit(turning(X[0] / 2, 1.5 * X[0] + 1, X[1].arcsin()), list(X), []), 27),
        (Circuit(ROUTED, list(X), []), 9),
    ],
)
def test_the_fourier_copy_is_exact(ours, circuit, values):
    found = attempts(ours, HeldCircuit(circuit))
    assert found["values"] <= values and found["exact"] < 1e-9
    assert found["values"] == values or values < 100


def test_a_wide_kernel_is_refused_by_size_and_no_product_state_copies_it(ours):
    zz = zz_feature_map(8)
    found = attempts(ours, HeldCircuit(Circuit(zz, list(zz.parameters), []), is_kernel=True))
    assert found["values"] > 1e20 and np.isnan(found["exact"])
    assert found["bond"] > 2 and found[3] > 50


def test_a_copy_that_answers_zero_scores_badly_however_small_the_outputs(ours):
    truth = np.random.default_rng(0).normal(size=(500, 2)) * [1, 1e-9]
    assert ours.score(truth * [1, 0], truth) == pytest.approx(100 / 2**0.5, rel=0.02)


def test_random_features_learn_a_smooth_function_and_not_noise(ours):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (500, 2))
    assert ours.random_features(x, np.sin(3 * x), rng) < 1
    assert ours.random_features(x, rng.normal(size=x.shape), rng) > 90


def test_shots_do_not_depend_on_an_observables_scale_or_offset(ours):
    circuit = Circuit(turning(*X), list(X), [])
    plain, moved = (
        attempts(ours, HeldCircuit(circuit, [observable]))["shots"]
        for observable in ("IIZ", SparsePauliOp(["IIZ", "III"], [0.01, 10]))
    )
    assert moved == pytest.approx(plain) and plain > 1


def test_the_gradient_of_one_rotation_has_a_variance_of_a_half(ours):
    circuit = QuantumCircuit(1)
    circuit.ry(X[0] + X[1], 0)
    held, rng = HeldCircuit(Circuit(circuit, X[:1], X[1:])), np.random.default_rng(0)
    assert np.mean([ours.gradient_variance(held, rng) for _ in range(20)]) == pytest.approx(
        0.5, 0.1
    )


def test_a_circuit_that_cannot_be_tested_is_named_and_the_others_get_their_cards(ours, page, shown):
    flat = QuantumCircuit(2)
    flat.rz(X[0], 0)
    circuits = {
        "plain": HeldCircuit(Circuit(turning(*X), X[:1], X[1:])),
        "<log>": HeldCircuit(Circuit(turning(X[0].log()), X[:1], [])),
        "flat": HeldCircuit(Circuit(flat, X[:1], [])),
    }
    settings = {"seed": 0, "n_seeds": 2, "rows": 32, "input_ranges": [0.5, 3], "tolerance": 0.05}
    gathered = Results(circuits=circuits)
    copied = ours.copy_circuits(settings, gathered=gathered, most_values=100)
    graded = ours.grade_circuits(settings, gathered=gathered, copied=copied)
    page("classical_copies").fourier_copies(gathered | copied)
    page("classical_copies").report_cards(Results(settings, cards=graded.cards))
    untested, _, _, plain, constant, _ = shown
    assert r"could not test *\<log\>*" in untested and "do not depend on its inputs" in constant
    assert "exact, from 3 values" in plain and "largest gradient" in plain


@pytest.mark.parametrize(
    ("methods", "finding"),
    [
        (["random features"], "**A laptop copies all 2 circuits that we tested.**"),
        ([], r"1 of the 2 circuits, and *\<b\>* only"),
    ],
)
def test_the_answer_names_what_was_not_copied(page, shown, methods, finding):
    cards = {"copied_by": [["a Fourier series"], methods], "values": [729, 1e9], "terms": [144, 0]}
    costs = {"factor": [Interval(2, 1.9, 2.1)], "shots_at_50": 1e15}
    results = Results(
        cards=pd.DataFrame(cards, ["a", "<b>"]),
        papers=["a"],
        wider=[(8, 3), (64, 3)],
        chains=pd.DataFrame({"qubits": [8, 64], "uploads": 3, "bond": 4, "seconds": [1e-3, 0.01]}),
        gradient_costs=pd.DataFrame(costs, ["deep"]),
    )
    page("classical_copies").answer(results)
    (text,) = shown
    assert finding in text and "which 729 samples" in text and "$10^{15}$" in text
    assert "64 qubits with 3 layers of gates exactly, in 10 ms" in text


def test_wrong_answers_get_a_hint(page, shown):
    checks = page("classical_copies")
    checks.check_feeder_values(3 * 64)
    checks.check_zz_values(25, {"values": 125})
    checks.check_reading_all(Results(priced=("middle", "IZI")))
    hints = ["the axes multiply", "an axis too", "You read `IZI`"]
    assert all("Not yet" in text and hint in text for text, hint in zip(shown, hints, strict=True))
