"""Chapter 18's copies on circuits whose answers are known, its wording, and its exercises."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import SparsePauliOp, Statevector, random_unitary
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator, noise

from gridqml.learn import HeldCircuit
from gridqml.notebook import Results
from gridqml.parameters import ParameterError
from gridqml.publish.chapters import read_chapters, resolve
from gridqml.quantum import Circuit, QuantumFeatures, power_flow_circuit
from gridqml.report import Interval
from gridqml.trial import reuploading_circuit

ROOT = Path(__file__).parents[2]
X = ParameterVector("x", 2)


@pytest.fixture(scope="module")
def ours(method):
    return method(18)


def attempts(ours, held, strings=1):
    return ours.try_copies(held, 0, rows=32, spans=[0.5, 3], limits=(5000, strings), tolerance=0.05)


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
    assert found["bond"] > 2 and found[3] > 50 and found["strings"] == np.inf


def with_every_gate(seed):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(3)
    steps = [(name, 1, []) for name in ("h", "x", "y", "z", "s", "sdg", "sx", "t", "tdg")]
    steps += [(name, 2, []) for name in ("cx", "cz", "swap", "ecr")] + [("ccx", 3, [])]
    steps += [("rx", 1, [X[0]]), ("ry", 1, [X[0] * X[1]]), ("p", 1, [X[1]]), ("rz", 1, [0.4])]
    steps += [("cry", 2, [X[1]]), ("rxx", 2, [X[0]]), ("u", 1, [X[1], 1, X[0]])]
    steps += [("unitary", 2, [random_unitary(4, seed)])]
    for k in rng.permutation(len(steps)):
        name, width, arguments = steps[k]
        qubits = rng.permutation(3)[:width].tolist()
        getattr(circuit, name)(*arguments, *([qubits] if name == "unitary" else qubits))
    return circuit


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("is_kernel", [False, True])
def test_pauli_propagation_with_every_string_equals_qiskit(ours, seed, is_kernel):
    circuit, x = with_every_gate(seed), np.random.default_rng(seed).uniform(-3, 3, (5, 2))
    read = [SparsePauliOp("IYZ"), SparsePauliOp(["XXI", "III", "ZYX", "XXI"], [1, 2, -0.5, 3])]
    held, angles_at = ours.by_angles(HeldCircuit(Circuit(circuit, list(X), []), read, is_kernel))
    states = [Statevector(circuit.assign_parameters(row)) for row in x]
    truth = [[state.expectation_value(each).real for each in read] for state in states]
    if is_kernel:
        truth = [[abs(state.inner(anchor)) ** 2 for anchor in states[:4]] for state in states]
    np.testing.assert_allclose(ours.pauli_copy(held)(angles_at(x), 4**3), truth, atol=1e-10)


def test_pauli_propagation_takes_more_qubits_than_a_machine_word_has_bits(ours):
    circuit, x = QuantumCircuit(70), np.array([[0.3, 1], [2, -1]])
    circuit.ry(X[0], 0)
    circuit.cx(range(69), range(1, 70))
    circuit.rx(X[1], 69)
    read = [SparsePauliOp(axis + "I" * 69) for axis in "ZY"]
    copy = ours.pauli_copy(HeldCircuit(Circuit(circuit, list(X), []), read))(x, 4)
    np.testing.assert_allclose(copy, np.cos(x[:, :1]) * np.c_[np.cos(x[:, 1]), -np.sin(x[:, 1])])


def test_a_sixteenth_of_the_strings_copies_a_deep_chain_only_if_its_angles_are_small(ours):
    chain, rng = reuploading_circuit(6, 12, True), np.random.default_rng(0)
    held, _ = ours.by_angles(HeldCircuit(chain, [SparsePauliOp("IIZIII")]))
    copy, exact, x = ours.pauli_copy(held), ours.function_of(held), rng.uniform(-1, 1, (12, 144))
    small, large = (ours.score(copy(span * x, 256), exact(span * x)) for span in (0.1, 3))
    assert small < 5 and large > 50


def test_a_machines_error_is_that_of_aers_noise_and_of_drawn_shots(ours):
    chain, rng = reuploading_circuit(4, 8, True), np.random.default_rng(0)
    circuit = chain.circuit.assign_parameters(rng.uniform(-0.1, 0.1, 64))
    exact = Statevector(circuit).expectation_value(SparsePauliOp("IZII")).real
    circuit.save_expectation_value(SparsePauliOp("IZII"), range(4))
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.depolarizing_error(4 / 3 * 0.01, 2), "cx")
    noisy = AerSimulator(method="density_matrix", noise_model=model).run(circuit).result().data()
    left = ours.fading(chain, 2, 0.01)
    assert left == pytest.approx(noisy["expectation_value"] / exact, abs=0.004) and left < 0.9
    truth = rng.uniform(0.5, 0.9, 20_000)
    drawn = 2 * rng.binomial(50, (1 + left * truth) / 2) / 50 - 1
    for divisor in (1, left):
        expected = ours.score(drawn[:, None] / divisor, truth[:, None])
        assert ours.machine_score(truth, left, divisor, 50) == pytest.approx(expected, rel=0.02)


def test_a_copy_that_answers_zero_scores_badly_however_small_the_outputs(ours):
    truth = np.random.default_rng(0).normal(size=(500, 2)) * [1, 1e-9]
    assert ours.score(truth * [1, 0], truth) == pytest.approx(100 / 2**0.5, rel=0.02)


def test_random_features_learn_a_smooth_function_and_not_noise(ours):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (500, 2))
    scores = ours.random_features(
        x, {"sine": np.sin(3 * x), "noise": rng.normal(size=x.shape)}, rng
    )
    assert scores["sine"] < 1 and scores["noise"] > 90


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
    copied = ours.copy_circuits(settings, gathered=gathered, most_values=100, most_strings=64)
    graded = ours.grade_circuits(settings, gathered=gathered, copied=copied)
    found = {name: getattr(copied, name) for name in ("copies", "worst", "untested")}
    page("classical_copies").copies(Results(settings, circuits=circuits, **found))
    page("classical_copies").report_cards(Results(settings, cards=graded.cards))
    untested, _, _, count, _, plain, constant, _ = shown
    assert "random features copy 2 of them if the inputs stay within ±0.5, and" in count
    assert r"could not test *\<log\>*" in untested and "do not depend on its inputs" in constant
    assert "exact, from 3 values" in plain and "largest gradient" in plain
    assert "*Pauli propagation:* good with" in plain and "has 8 amplitudes" in plain


def test_the_bond_dimension_that_is_needed_is_read_from_the_drawn_line(page, shown):
    errors = {1: [90, 90, 90], 2: [1, 1, 40], 4: [0, 0, 0]}  # at 2, the mean would be too large
    rows = [(12, 3, s, b, e, 1e-3, 0) for b, each in errors.items() for s, e in enumerate(each)]
    columns = ["qubits", "uploads", "seed", "bond", "error", "seconds", "gap"]
    results = Results(chains=pd.DataFrame(rows, columns=columns), deeper=[(12, 3)], wider=[(12, 3)])
    page("classical_copies").compressed_chains(results, 0.05)
    assert "has a bond dimension of 2 for 3 uploads." in shown[-2]


def raced(error=3.0, widths=(8, 16)):
    """Skewed over the seeds, so that a mean, a median and a geometric mean all differ."""
    ways = [
        ("Exact simulation", 1, 0, 0.026),
        ("Pauli propagation", 4, 70, 0.001),
        ("Pauli propagation", 16, error, 0.17),
        ("Perfect machine", 100, 280, 0.025),
        ("Noisy machine", 100, 640, 0.025),
        ("Noisy machine, corrected", 100, 470, 0.025),
    ]
    rows = [
        (qubits, seed, name, size, error * skew * qubits / 16, seconds * skew**5)
        for qubits in widths
        for seed, skew in enumerate([0.9, 0.9, 0.95, 1, 1.4])
        for name, size, error, seconds in ways
    ]
    race = pd.DataFrame(rows, columns=["qubits", "seed", "model", "size", "error", "seconds"])
    return Results({"tolerance": 0.05, "most_strings": 16}, race=race, small=0.1)


@pytest.mark.parametrize(
    ("error", "outcome"), [(3, "which meets"), (5, "not clearly above"), (33, "misses")]
)
def test_the_race_is_worded_from_the_points_of_its_figure(page, shown, undrawn, error, outcome):
    page("classical_copies").small_angles(raced(error))
    result, outlook = shown[-2:]
    assert outcome in result and undrawn(result) == ["16"]  # which is the panel's title
    assert undrawn(outlook) == ["16", "8", "16"]  # the strings and the titles


def test_settings_that_would_run_for_hours_are_refused_and_the_full_profile_is_not(page):
    (chapter,) = (each for each in read_chapters(ROOT) if each.name == "18_classical_copies")
    names = {}
    for cell in [cell for cell in chapter.notebook.cells if cell.cell_type == "code"][:2]:
        exec(cell.source, names)
    refuse = page("classical_copies").refuse_hours
    refuse(names | resolve(ROOT, [chapter], "full", {})[chapter.name] | {"uploads": [3, 32]})
    refuse(names | {"uploads": [9]})  # the manual says that the limit lies between 9 and 10
    for cause, changes in {
        "uploads and widths": {"uploads": [10]},
        "rows and input_ranges": {"rows": 4096, "n_seeds": 200},
        "gradient_qubits": {"gradient_qubits": [16], "n_seeds": 1000},
        "deep_qubits": {"deep_qubits": [20], "n_seeds": 1000},
    }.items():
        with pytest.raises(ParameterError, match=rf"about [\d.,]+ (hours|days|years).*{cause}"):
            refuse(names | changes)


@pytest.mark.parametrize(
    ("methods", "lowest", "finding"),
    [
        (["random features"], 1.9, "**A laptop copies all 2 circuits that we tested.**"),
        ([], 0.9, r"1 of the 2 circuits, and *\<b\>* only"),
    ],
)
def test_the_answer_names_what_was_not_copied(page, shown, methods, lowest, finding):
    cards = {"copied_by": [["a Fourier series"], methods], "values": [729, 1e9], "terms": [144, 0]}
    costs = {"factor": [Interval(2, lowest, 4)], "shots_at_50": 1e15}
    results = Results(
        cards=pd.DataFrame(cards, ["a", "<b>"]),
        papers=["a"],
        wider=[(8, 3), (64, 3)],
        chains=pd.DataFrame({"qubits": [8, 64], "uploads": 3, "bond": 4, "seconds": [1e-3, 0.01]}),
        gradient_costs=pd.DataFrame(costs, ["deep"]),
    )
    page("classical_copies").answer(results | raced())
    (text,) = shown
    assert finding in text and "which 729 samples" in text
    assert ("$10^{15}$" in text) == (lowest > 1) != ("could not show" in text)
    assert "On 16 qubits, Pauli propagation takes 180 ms" in text
    assert "64 qubits with 3 layers of gates exactly, in 10 ms" in text


def test_wrong_answers_get_a_hint(page, shown):
    checks = page("classical_copies")
    checks.check_feeder_values(3 * 64)
    checks.check_zz_values(25, {"values": 125})
    checks.check_reading_all(Results(priced=("middle", "IZI")))
    hints = ["the axes multiply", "an axis too", "You read `IZI`"]
    assert all("Not yet" in text and hint in text for text, hint in zip(shown, hints, strict=True))
