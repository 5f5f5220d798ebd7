import numpy as np
import pytest
from qiskit.quantum_info import DensityMatrix, Statevector
from qiskit_aer.noise import depolarizing_error

from gridqml.report import Interval

RNG = np.random.default_rng(0)
J = np.triu(RNG.uniform(0.2, 1, (4, 4)), 1) * [1, 1, 0, 1]
J[1, 2] = 0.5
J += J.T
START = RNG.normal(size=(4, 2, 2)) @ [1, 1j]
START /= np.linalg.norm(START, axis=1)[:, None]
X = RNG.normal(size=(3, 4, 3))


@pytest.fixture(scope="module")
def ours(chapter):
    rows = dict(
        zip(["train", "validation", "test"], np.split(np.arange(300), [150, 200]), strict=True)
    )
    return chapter(19, "PAULI = ", "class GramRidge", steps_per_time=4, **rows)


def test_the_features_are_qiskits_at_every_time_and_approach_the_exact_evolution(ours):
    for time, found in zip(
        [0.25, 1, 1.75], ours.evolve(J, START, X, [0.25, 1, 1.75], 4), strict=True
    ):
        circuit = ours.in_qiskit(J, START, X[1], round(4 * time), 4)
        np.testing.assert_allclose(found[1], ours.means_of(Statevector(circuit)), atol=1e-5)
    exact = ours.exactly(J, START, X[0], 2)
    coarse, fine = (abs(ours.evolve(J, START, X, [2], n)[0][0] - exact).max() for n in (8, 32))
    assert fine < 1e-3 and coarse / fine == pytest.approx(16, rel=0.3)


def test_the_noise_is_that_of_a_density_matrix(ours):
    state, steps = DensityMatrix.from_label("0000"), 3
    for step in (circuit := ours.in_qiskit(J, START, X[0], steps, 4)).data:
        qubits = [circuit.find_bit(q).index for q in step.qubits]
        state = state.evolve(step.operation, qubits)
        if chance := {"rzz": 0.05, "unitary": 1 - 0.9**0.5}.get(step.name):
            state = state.evolve(
                depolarizing_error(chance, len(qubits)).to_quantumchannel(), qubits
            )
    (found,) = ours.evolve(J, START, X, [steps / 4], 4, (0.95, 0.9, 0.8))
    np.testing.assert_allclose(found[0], 0.8 * ours.means_of(state), atol=1e-5)


def test_the_imitations_are_right_where_they_should_be(ours):
    whole, apart, brief = (
        ours.evolve(j, START, X, [t], n)[0]
        for j, t, n in [(J, 2, 4), (0 * J, 2, 4), (J, 0.02, 200)]
    )
    np.testing.assert_allclose(ours.clusters(J, START, X, [2], 4)[0], whole, atol=1e-5)
    np.testing.assert_allclose(ours.clusters(J, START, X, [2], 1)[0], apart, atol=1e-5)
    np.testing.assert_allclose(ours.needles(0 * J, START, X, [2], 32)[0], apart, atol=0.01)
    np.testing.assert_allclose(ours.needles(J, START, X, [0.02], 1)[0], brief, atol=1e-3)


def test_a_learner_is_chosen_on_validation_rows_alone(ours):
    x = np.random.default_rng(1).normal(size=(300, 2))
    labels, kernels = (x[:, 0] * x[:, 1] > 0).astype(int), ours.rbf_kernels(x)
    error, accuracy = ours.score(kernels, labels)
    labels[200:] ^= 1
    assert accuracy > 90 and ours.score(kernels, labels) == pytest.approx((error, 100 - accuracy))


WIN, TIE = Interval(9, 5, 13), Interval(1, -2, 4)
EVERY = {"Data only": WIN, "Cheap imitation": WIN, "Exact": TIE}
SOME = EVERY | {"Cheap imitation": TIE}


@pytest.mark.parametrize(
    ("quiet", "noisy", "natural", "words"),
    [
        (SOME, SOME, WIN, "Yes: on stealthy attacks"),
        (EVERY, EVERY, TIE, "built for it, and a laptop"),
        (EVERY, SOME, TIE, "beats our cheap imitations only"),
        (SOME, SOME, TIE, "not clearly those that imitate it"),
        (*[dict.fromkeys(EVERY, TIE)] * 2, TIE, "no lead held up"),
    ],
)
def test_the_answer_follows_the_leads(ours, quiet, noisy, natural, words):
    built = {"Without noise": quiet, "With noise": noisy}
    assert words in ours.verdict(built, {"Graph kernel": natural, "Rewired": WIN})
