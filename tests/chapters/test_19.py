"""Chapter 19's simulator and imitations, its choice of settings, its answer and its exercises."""

from functools import reduce
from itertools import product

import numpy as np
import pandas as pd
import pytest
from qiskit.quantum_info import DensityMatrix, SparsePauliOp, Statevector
from qiskit_aer.noise import depolarizing_error
from scipy.linalg import expm

from gridqml import report
from gridqml.notebook import Results


@pytest.fixture(scope="module")
def ours(method):
    return method(19)


@pytest.fixture(scope="module")
def setup(ours):
    """Two strongly coupled pairs, (0, 2) and (1, 3), with three lines between them."""
    rng = np.random.default_rng(0)
    j = np.array([[0, 0.3, 1, 0.2], [0, 0, 0.4, 0.8], [0, 0, 0, 0], [0, 0, 0, 0]])
    return ours.Setup(j + j.T, ours.random_start(4, rng), rng.normal(size=(3, 4, 3)), 4, 0)


def exact(ours, setup, times):
    return ours.evolve(ours.Qubits(setup), times)


def hamiltonian(j, x):
    terms = [(2 * axis, ab, j[*ab] / 2) for ab in np.argwhere(np.triu(j)) for axis in "XYZ"]
    terms += [("ZXY"[axis], [k], size / 2) for (k, axis), size in np.ndenumerate(x)]
    return SparsePauliOp.from_sparse_list(terms, len(j)).to_matrix()


def test_the_features_are_qiskits_at_every_time_and_approach_the_exact_evolution(ours, setup):
    times = [0.25, 1, 1.75]
    for time, found in zip(times, exact(ours, setup, times), strict=True):
        circuit = ours.in_qiskit(setup._replace(x=setup.x[1:]), round(4 * time))
        np.testing.assert_allclose(found[1], ours.means_of(Statevector(circuit)), atol=1e-5)
    state = expm(-2j * hamiltonian(setup.j, setup.x[0])) @ reduce(np.kron, setup.start[::-1])
    truth = ours.means_of(Statevector(state))
    coarse, fine = (
        abs(exact(ours, setup._replace(rate=rate), [2])[0, 0] - truth).max() for rate in (8, 32)
    )
    assert fine < 1e-3 and coarse / fine == pytest.approx(16, rel=0.3)


@pytest.mark.parametrize("channels", [[1, 0, 0], [1, 1, 1]])
def test_the_noise_is_that_of_a_density_matrix(ours, setup, channels):
    setup, state = setup._replace(x=setup.x * channels), DensityMatrix.from_label("0000")
    for step in (circuit := ours.in_qiskit(setup, 3)).data:
        qubits = [circuit.find_bit(q).index for q in step.qubits]
        state = state.evolve(step.operation, qubits)
        if chance := {"rzz": 0.05, "rv": 1 - 0.9**0.5}.get(step.name):
            error = depolarizing_error(chance, len(qubits)).to_quantumchannel()
            state = state.evolve(error, qubits)
    noise = ours.Noise(0.95, 0.9, 0.8, setup.rate)  # the machine keeps to its own, longer steps
    found = ours.on_machines(setup._replace(rate=8), [0.75], noise)["With noise"]
    np.testing.assert_allclose(found[0, 0] / 0.8, ours.means_of(state), atol=1e-5)


def test_the_imitations_are_exact_when_no_line_is_cut(ours, setup):
    in_pairs = setup._replace(j=setup.j * (setup.j > 0.5))
    for each, size in [(setup, 4), (setup, 8), (in_pairs, 2), (setup._replace(j=0 * setup.j), 1)]:
        for found in ours.imitations(each, [0.5, 2], size, 3).values():
            np.testing.assert_allclose(found, exact(ours, each, [0.5, 2]), atol=1e-5)


@pytest.mark.parametrize("name", ["Sampled neighbours", "Wigner clusters"])
def test_a_fast_neighbour_acts_as_a_frozen_needle_and_each_imitation_feels_it(ours, setup, name):
    """A strong drive pins a neighbour up or down. The Wigner method matches to first order."""
    x = np.array([[[0.3, 0, 0], [60, 0, 0]]])
    pair = ours.Setup(np.array([[0, 1.0], [1, 0]]), setup.start[:2], x, 200, 0)
    time = 1.5 if name == "Sampled neighbours" else 0.4
    truth, alone = (
        exact(ours, each, [time])[0, 0, 0] for each in (pair, pair._replace(j=0 * pair.j))
    )
    found = ours.imitations(pair, [time], 1, 64)[name][0, 0, 0]
    assert abs(found - truth).max() < 0.15 * abs(alone - truth).max()


def test_wigner_clusters_follow_their_equations_for_dense_matrices(ours, setup):
    """Each pair's density matrix, with jitter and without, moves in the other's mean field."""
    paulis = [SparsePauliOp(axis).to_matrix() for axis in "ZXY"]
    spins = np.array(
        [[np.kron(np.eye(2), p) for p in paulis], [np.kron(p, np.eye(2)) for p in paulis]]
    )
    clusters, dt, draws = [[0, 2], [1, 3]], 1 / setup.rate, []
    between = setup.j * (setup.j < 0.5)

    def means(states):
        return np.einsum("kaij,cji->cka", spins, states).real.reshape(4, 3)[[0, 2, 1, 3]]

    for angles in 2 * np.pi * ours.evenly(3, 4):
        pure, jitter = [], []
        for (up, down), angle in zip(setup.start, angles, strict=True):
            pure.append(np.outer([up, down], np.conj([up, down])))
            across = np.exp(1j * angle) * np.outer(np.conj([-down, up]), np.conj([up, down]))
            jitter.append((across + across.conj().T) / 2**0.5)
        plain = np.array([np.kron(pure[b], pure[a]) for a, b in clusters])
        shaken = plain + [
            np.kron(jitter[b], pure[a]) + np.kron(pure[b], jitter[a]) for a, b in clusters
        ]
        assert np.linalg.norm(means(shaken), axis=1) == pytest.approx(3**0.5)
        for stage in ["drive", "push", "couple", "drive"] * 6:
            x = {"drive": setup.x[0] / 2, "push": between @ means(shaken)}.get(
                stage, 0 * setup.x[0]
            )
            j = setup.j * (stage == "couple")
            u = np.array([expm(-1j * dt * hamiltonian(j[np.ix_(c, c)], x[c])) for c in clusters])
            plain, shaken = (u @ each @ u.conj().mT for each in (plain, shaken))
        draws.append(means(plain))
    np.testing.assert_allclose(ours.wigner(setup, [1.5], 2, 3)[0, 0], np.mean(draws, 0), atol=1e-5)


def test_an_error_is_what_no_rescaling_removes(ours):
    exact, other = np.random.default_rng(0).normal(size=(2, 1, 4000, 2, 3))
    errors = [ours.error_left(each, exact) for each in (0.1 * exact + 3, exact + other, 0 * exact)]
    assert errors == pytest.approx([0, 100 / 2**0.5, 100], abs=1)


def test_a_learner_is_chosen_on_validation_rows_alone(ours):
    x = np.random.default_rng(1).normal(size=(300, 2))
    labels, kernels = (x[:, 0] * x[:, 1] > 0).astype(int), ours.rbf_kernels(x)
    apart = ((x[:, None] - x[:150]) ** 2).sum(2)
    np.testing.assert_allclose(kernels[2], np.exp(-2 * apart / apart[:150].mean()), atol=1e-5)
    error, accuracy = ours.score(kernels, labels)
    labels[200:] ^= 1
    assert accuracy > 90 and ours.score(kernels, labels) == pytest.approx((error, 100 - accuracy))


def test_the_focus_finds_an_attack_among_many_readings_from_the_training_labels_alone(ours):
    rng, labels = np.random.default_rng(2), np.arange(600) % 2
    x = rng.normal(size=(600, 20)) + 10 * rng.normal(size=(600, 1))
    x[:, 3] += 6 * labels * rng.choice([-1, 1], 600)
    focused = ours.focused_kernels(x, labels)
    assert ours.score(focused, labels).accuracy > 95
    labels[300:] = 0
    np.testing.assert_array_equal(ours.focused_kernels(x, labels), focused)


def test_a_setting_is_chosen_on_validation_rows_among_those_that_can_run_both_ways(ours):
    errors = {(4, 1, 1): [0, 0], (6, 1, 1): [4, 4], (6, 1, 4): [2, 9], (8, 1, 4): [0]}
    rows = [
        (*setting, name, error, 10 * error)
        for setting, some in errors.items()
        for name, error in zip(["Cheap imitation", *WAYS], [5, *some], strict=False)
    ]
    scores = pd.DataFrame(rows, columns=[*ours.SETTING, "learner", *ours.Score._fields])
    assert ours.most_promising(scores, 4) == {"Without noise": (6, 1, 4), "With noise": (6, 1, 1)}
    assert ours.most_promising(scores, 6) == {"Without noise": (8, 1, 4)}


WAYS = ["Without noise", "With noise"]
IMITATIONS = ["Sampled neighbours", "Wigner clusters", "Mean of both", "Cheap imitation"]
# Each is skewed, so that its mean is not its median.
WIN, TIE, LOSS = np.array([[8, 8, 8, 8, 13], [-1, -1, -1, 3, 5], [-16, -16, -16, -16, -21]])
LONG, BRIEF = (6, 1, 16.0), (6, 3, 2.0)


def tidy(accuracies, **columns):
    table = pd.DataFrame(accuracies, range(5)).rename_axis(index="seed", columns="learner")
    return table.stack().reset_index(name="accuracy").assign(**columns)


def scored(quiet=WIN, noisy=LOSS, natural=TIE, data=40, second=BRIEF, shots=0):
    """The leads over cheap imitation: in the first setting, and on the attacks."""
    rivals = dict.fromkeys([*IMITATIONS, "Exact simulation"], 70) | {"Data only": data}
    ways = WAYS if second else WAYS[:1]
    leads = {setting: [TIE, TIE] for setting in [second] if second} | {LONG: [quiet, noisy]}
    fresh = pd.concat(
        tidy(
            rivals | dict(zip(ways, 70 + np.array(each), strict=False)), buses=n, channels=c, time=t
        )
        for (n, c, t), each in leads.items()
    )
    others = [
        "RBF kernel",
        "Graph kernel",
        "Data only",
        *IMITATIONS,
        "Rewired",
        "The paper's chain",
    ]
    ours = {"The grid's lines": 80 + natural, "With shots": 80 + natural + shots}
    attacks = tidy(dict.fromkeys(others, 80) | ours | {"No couplings": 76 + natural}, size=8)
    chosen = dict(zip(ways, [LONG, second], strict=False))
    return Results({"shots": 100}, chosen=chosen, fresh=fresh, attacks=attacks)


@pytest.fixture
def results(ours):
    def judged(**case):
        found = scored(**case)
        return found | Results(**ours.judge.__wrapped__(found))

    return judged


@pytest.fixture
def findings(monkeypatch):
    found = []
    monkeypatch.setattr(
        report, "show_finding", lambda _, text, quantum_wins: found.append((text, quantum_wins))
    )
    return found


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({"natural": WIN}, "On stealthy attacks the circuit beats"),
        ({"quiet": TIE, "noisy": WIN}, "built for it, and a laptop"),
        ({}, "built for it, and a laptop"),
        ({"second": None}, "built for it, and a laptop"),
        ({"quiet": TIE}, "did not clearly beat cheap"),
        ({"quiet": TIE, "data": 70}, "no lead held up"),
    ],
)
def test_the_headline_follows_the_leads(page, results, shown, case, words):
    page("grid_circuits").answer(results(**case))
    assert words in shown[0].split("**")[1]


@pytest.mark.parametrize("second", [BRIEF, LONG, None])
def test_one_named_setting_is_reported_with_and_without_noise(page, results, shown, second):
    chapter, found = page("grid_circuits"), results(second=second)
    chapter.answer(found)
    chapter.fresh_leads(found)
    assert "6 buses, with one reading at each and an evolution time of 16" in shown[0]
    assert "with 100 measurements for each feature" in shown[0]
    for text in (shown[0], shown[-1]):
        assert "it leads by 9 percentage points without noise" in text
        assert ("trails by 17 percentage points with noise" in text) == bool(second)
    assert ("rows chose 6 buses, with 3 readings" in shown[0]) == (second == BRIEF)
    assert ("ahead or behind, with noise or without" in shown[-1]) == (second == BRIEF)


def test_the_answers_leads_are_those_of_its_figure(page, results, shown, undrawn):
    chapter, found = page("grid_circuits"), results(natural=LOSS)
    chapter.leads(found)
    chapter.answer(found)
    assert shown[-1].count("percentage points") == 5
    assert set(undrawn(shown[-1])) <= {"6", "16", "3", "2", "100"}  # the settings


@pytest.mark.parametrize(("shots", "wins"), [(0, False), (2, True)])
def test_a_win_must_beat_the_exact_simulation_too(page, results, findings, shots, wins):
    page("grid_circuits").answer(results(natural=WIN, shots=shots))
    ((text, quantum_wins),) = findings
    assert quantum_wins == wins and "right 89.0% of the time" in text and "80.0%" in text


@pytest.mark.parametrize(
    ("natural", "headline", "words"),
    [
        (WIN, "try a", "so the circuit is clearly better"),
        (TIE, "Do not", "too close to call"),
        (LOSS, "Do not", "so the circuit is clearly worse"),
    ],
)
def test_the_advice_follows_the_attacks(page, results, shown, natural, headline, words):
    page("grid_circuits").advice(results(natural=natural))
    assert (
        headline in shown[0] and f"80.0%, {words}. Removing its wiring makes it worse" in shown[0]
    )
    assert "leads by 9 percentage points without noise, and trails by 17" in shown[1]


def test_the_races_sentences_quote_its_points(page, shown, undrawn):
    rows = []
    for n, exact_seconds in [(8, 0.002), (14, 70)]:
        rows += [(n, "Exact simulation", n, exact_seconds, 0)]
        rows += [(n, "Imitation", size, size / 1000, n * size + 1) for size in (2, 4)]
        for way, shots in product(WAYS if n == 8 else WAYS[:1], [100, 400]):
            rows += [(n, way, shots, shots / 40, len(way) * 33 / shots**0.5)]
    costs = pd.DataFrame(rows, columns=["buses", "method", "effort", "seconds", "error"])
    page("grid_circuits").costs(Results({"shots": 100}, costs=costs.assign(channels=1, time=16)))
    race, verdict = shown[-1].split("\n\n")
    assert set(undrawn(race)) <= {"1", "16", "14", "8", "100"}  # the settings
    assert "on 14 buses, the closest imitation is out by 29%" in race
    assert "error of 33%, against 17%" in race and "In 1 of the 2 panels" in verdict


def test_wrong_answers_get_a_hint(page, shown, ours, setup):
    chapter, times = page("grid_circuits"), [0.5, 8]
    (features,) = exact(ours, setup._replace(x=setup.x * [1, 0, 0]), [4])
    chapter.check_conserved(features[:, :, 1].sum(axis=1), features)
    chapter.check_pairs(0.5, times, exact(ours, setup, times), ours.wigner(setup, times, 2, 4))
    chapter.check_blind_start(Results(needle=np.array([1, 1])))
    assert len(shown) == 3 and all("Not yet" in text and "kind of" not in text for text in shown)
