"""Chapter 19's simulator and imitations, its choice of settings, its answer and its exercises."""

import numpy as np
import pandas as pd
import pytest
from qiskit.quantum_info import DensityMatrix, Statevector
from qiskit_aer.noise import depolarizing_error

from gridqml.notebook import Results


@pytest.fixture(scope="module")
def ours(method):
    return method(19)


@pytest.fixture(scope="module")
def setup(ours):
    rng = np.random.default_rng(0)
    j = np.triu(rng.uniform(0.2, 1, (4, 4)), 1) * [1, 1, 0, 1]
    j[1, 2] = 0.5
    return ours.Setup(j + j.T, ours.random_start(4, rng), rng.normal(size=(3, 4, 3)), 4, 0)


def test_the_features_are_qiskits_at_every_time_and_approach_the_exact_evolution(ours, setup):
    times = [0.25, 1, 1.75]
    for time, found in zip(times, ours.evolve(setup, times), strict=True):
        circuit = ours.in_qiskit(setup._replace(x=setup.x[1:]), round(4 * time))
        np.testing.assert_allclose(found[1], ours.means_of(Statevector(circuit)), atol=1e-5)
    exact = ours.exactly(setup, 0, 2)
    coarse, fine = (
        abs(ours.evolve(setup._replace(rate=rate), [2])[0][0] - exact).max() for rate in (8, 32)
    )
    assert fine < 1e-3 and coarse / fine == pytest.approx(16, rel=0.3)


def test_the_noise_is_that_of_a_density_matrix(ours, setup):
    state, steps = DensityMatrix.from_label("0000"), 3
    for step in (circuit := ours.in_qiskit(setup, steps)).data:
        qubits = [circuit.find_bit(q).index for q in step.qubits]
        state = state.evolve(step.operation, qubits)
        if chance := {"rzz": 0.05, "unitary": 1 - 0.9**0.5}.get(step.name):
            state = state.evolve(
                depolarizing_error(chance, len(qubits)).to_quantumchannel(), qubits
            )
    (found,) = ours.evolve(setup, [steps / 4], ours.Noise(0.95, 0.9, 0.8))
    np.testing.assert_allclose(found[0] / 0.8, ours.means_of(state), atol=1e-5)


def test_the_imitations_are_right_where_they_should_be(ours, setup):
    uncoupled = setup._replace(j=0 * setup.j)
    whole, apart = ours.evolve(setup, [2]), ours.evolve(uncoupled, [2])
    brief = ours.evolve(setup._replace(rate=200), [0.02])
    np.testing.assert_allclose(ours.clusters(setup, [2], 4), whole, atol=1e-5)
    np.testing.assert_allclose(ours.clusters(setup, [2], 1), apart, atol=1e-5)
    np.testing.assert_allclose(ours.needles(uncoupled, [2], 32), apart, atol=0.01)
    np.testing.assert_allclose(ours.needles(setup, [0.02], 1), brief, atol=1e-3)


def test_a_learner_is_chosen_on_validation_rows_alone(ours):
    x = np.random.default_rng(1).normal(size=(300, 2))
    labels, kernels = (x[:, 0] * x[:, 1] > 0).astype(int), ours.rbf_kernels(x)
    error, accuracy = ours.score(kernels, labels)
    labels[200:] ^= 1
    assert accuracy > 90 and ours.score(kernels, labels) == pytest.approx((error, 100 - accuracy))


def test_the_largest_lead_is_sought_among_devices_that_ran_and_that_no_cluster_copies(ours):
    rows = pd.DataFrame({"buses": [4, 6, 6, 8], "channels": 1, "time": [1, 1, 4, 1]})
    rows = rows.assign(**{"Noisy": [99, 90, 70, np.nan], "Cheap imitation": [50, 89, 60, 50]})
    assert ours.largest_lead(rows, "Noisy") == (6, 1, 4)


WIN, TIE, LOSS = [8, 9, 10], [-1, 1, 3], [-4, -5, -6]
EVERY = {"Data only": WIN, "Cheap imitation": WIN, "Exact": TIE}
SOME = EVERY | {"Cheap imitation": TIE}


def results(quiet, noisy, natural):
    on_attacks = {"Graph kernel": natural, "Better classical": natural, "No couplings": WIN}
    return Results(
        chosen={"Without noise": (8, 1, 16.0), "With noise": (6, 3, 8.0)},
        fresh_leads={"Without noise": pd.DataFrame(quiet), "With noise": pd.DataFrame(noisy)},
        attack_leads=pd.DataFrame(on_attacks),
        meet=18,
    )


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
def test_the_answer_follows_the_leads(page, shown, quiet, noisy, natural, words):
    page("grid_circuits").answer(results(quiet, noisy, natural))
    assert words in shown[0].split("**")[1]
    assert "on 8 buses, with one reading at each and an evolution time of 16" in shown[0]


@pytest.mark.parametrize(
    ("natural", "headline", "words"),
    [
        (WIN, "Try a", "9 percentage points more accurate"),
        (TIE, "Do not expect", "not clearly more or less accurate"),
        (LOSS, "Do not expect", "5 percentage points less accurate"),
    ],
)
def test_the_advice_follows_the_attacks(page, shown, natural, headline, words):
    page("grid_circuits").advice(results(SOME, SOME, natural))
    assert headline in shown[0] and f"{words} than the better of two classical learners" in shown[0]
    assert "about 18 qubits" in shown[1]


def test_wrong_answers_get_a_hint(page, shown, ours, setup):
    chapter, times = page("grid_circuits"), [0.5, 8]
    (features,) = ours.evolve(setup._replace(x=setup.x * [1, 0, 0]), [4])
    chapter.check_conserved(features[:, 1::3].sum(axis=1), features)
    both = np.array([ours.evolve(setup, times), ours.needles(setup, times, 32)])
    chapter.check_needles(0.5, times, *both)
    chapter.check_blind_start(Results(needle=np.array([1, 1])))
    assert len(shown) == 3 and all("Not yet" in text and "kind of" not in text for text in shown)
