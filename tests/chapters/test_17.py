"""Chapter 17's solvers against dense algebra, its answer, and its exercises."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from scipy import sparse

from gridqml.grid import base_cases, load_grid, solve
from gridqml.notebook import Results

RNG = np.random.default_rng(0)
TURN = np.linalg.qr(RNG.normal(size=(3, 3)))[0]
MATRICES = {
    "positive": TURN * [1, 2.3, 4] @ TURN.T,
    "indefinite": TURN * [-1, 2.3, -4] @ TURN.T,
    "not symmetric": RNG.normal(size=(3, 3)) + 3 * np.eye(3),
    "one unknown": np.array([[2.0]]),
}


@pytest.fixture(scope="module")
def ours(method):
    return method(17)


@pytest.mark.parametrize("name", MATRICES)
def test_the_gates_match_the_closed_form_and_a_long_clock_the_solution(ours, name):
    a = MATRICES[name]
    b = -np.arange(1.0, len(a) + 1)
    np.testing.assert_allclose(ours.hhl(a, b, 4, ours.by_gates), ours.hhl(a, b, 4), atol=1e-10)
    assert ours.error(ours.hhl(a, b, 14), np.linalg.solve(a, b)) < 1e-3


def test_counts_give_the_signs_and_the_length(ours):
    amplitudes = np.array([0.1, -0.02, -0.3])
    found = ours.measured(amplitudes, 1e10, np.random.default_rng(0))
    np.testing.assert_allclose(found, amplitudes, atol=1e-4)


@pytest.mark.parametrize("name", ["case14", "33-bus", "case118"])
def test_refinement_converges_from_counts_on_a_short_clock(ours, name):
    a, b = ours.scaled(*ours.dc_system(load_grid(name)))
    history = ours.refine(a, b, ours.short_clock(a), 0.3, np.random.default_rng(0))
    assert history.error.iloc[-1] <= 1e-8 and len(history) < 25


@pytest.mark.parametrize("name", ["case14", "case300", "create_kerber_vorstadtnetz_kabel_1"])
def test_condition_numbers_match_dense_ones_and_a_radial_grid_is_its_own_tree(ours, name):
    a, _ = ours.dc_system(load_grid(name))
    tree = ours.spanning_tree(a)
    values = abs(np.linalg.eigvals(np.linalg.solve(tree.toarray(), a.toarray())))
    assert ours.condition(a) == pytest.approx(np.linalg.cond(a.toarray()), rel=1e-3)
    assert ours.tree_condition(a, tree) == pytest.approx(values.max() / values.min(), rel=0.01)
    assert sparse.triu(tree, 1).count_nonzero() < a.shape[0]
    assert (values.max() < 1.001) == ("kerber" in name)


def test_vqls_finds_the_solution_given_shots(ours):
    a, b = np.diag([1, 0.5, 0.8, 0.6]), np.array([0.5, -0.5, 0.1, 0.7])
    psi, circuits = ours.vqls(a, b, 10**9, np.random.default_rng(0))
    truth = np.linalg.solve(a, b)
    assert ours.error(psi * (psi @ truth), truth) < 0.02 and circuits == 100 * 11 * 4


def test_another_clock_or_another_circuit_is_no_longer_the_papers(method, monkeypatch):
    ours = method(17)
    assert ours.is_papers(ours.five_bus_solver)
    assert not ours.is_papers(partial(ours.hhl, clock=5, top=30))

    def inverted_wrongly(*arguments):
        problem = ours.prepare(*arguments)
        return problem._replace(inverse=problem.inverse**1.2)

    with monkeypatch.context() as edit:
        edit.setitem(ours.hhl.__globals__, "prepare", inverted_wrongly)
        assert not ours.is_papers(ours.five_bus_solver)

    def never_undone(problem):
        circuit = ours.hhl_circuit(problem)
        del circuit.data[-1]
        return circuit

    monkeypatch.setitem(ours.by_gates.__globals__, "hhl_circuit", never_undone)
    assert not ours.is_papers(ours.five_bus_solver)


@pytest.mark.parametrize(
    ("name", "shuffled"), [("33-bus", True), ("case14", True), ("case300", False)]
)
def test_one_plan_refactorises_the_grid_also_after_its_lines_change(ours, name, shuffled):
    a, b = ours.dc_system(load_grid(name))
    rng = np.random.default_rng(1)
    order = rng.permutation(len(b)) if shuffled else ours.factorise(a).targets
    a, b = a[order][:, order], b[order]
    entries, starts, rows, targets = ours.plan_elimination(a)
    lines = np.triu(a.toarray(), 1)
    change = lines * rng.uniform(-0.3, 0.3, a.shape)
    if np.count_nonzero(lines) >= len(b):  # a meshed grid also loses a line that is in a loop
        spare = tuple(np.argwhere((lines != 0) & (ours.spanning_tree(a).toarray() == 0))[0])
        change[spare] = -lines[spare]
    changed = a.toarray() + change + change.T - np.diag((change + change.T).sum(1))
    columns = np.repeat(np.arange(len(b)), np.diff(starts))
    for values, dense in [(entries, a.toarray()), (changed[rows, columns], changed)]:
        found = ours.refactorise(b, values, starts, rows, targets)
        assert ours.error(found, np.linalg.solve(dense, b)) < 1e-8


def test_each_gift_saves_what_the_chapter_says(ours):
    kappas = {"kappa": 1e6, "scaled": 1e4, "tree": 100}
    expected = {  # runs × layers of a run, for 1,024 unknowns and an error of 1%
        "Ideal quantum": (1024 * 100, 100 * 100),
        "Without free loading": (1024 * 1124, 100 * 1124),
        "Without the tree": (1024 * 1000, 100 * 1000),
        "Without the square root": (1024 * 1000, 100 * 1000),
        "Without the quick read-out": (102_400 * 100, 100 * 100),
        "Quantum, only free loading": (102_400 * 1e5, 100 * 1e5),
        "No gift": (102_400 * 101_024, 100 * 101_024),
    }
    for name, gifts in ours.MACHINES.items():
        layers = ours.quantum_layers(1024, kappas, gifts, 0.01)
        assert tuple(layers.values()) == pytest.approx(expected[name])


def test_each_task_goes_to_the_fastest_method_that_can_do_it(ours, monkeypatch):
    timings = iter([3, 5, 4, 2 * 16, 1 * 16])  # the last two are of 16 cases
    monkeypatch.setitem(ours.measure_grid.__globals__, "cpu_seconds", lambda _: next(timings))
    _, rows = ours.measure_grid(load_grid("4-bus"), 0.01, 1e-6)
    assert [(method, seconds) for _, _, method, _, seconds in rows[:4]] == [
        ("conjugate gradients", 3),
        ("reusing the factors", 2),
        ("conjugate gradients", 3),
        ("a dot product", 1),
    ]


def race_of(ours, gate_seconds, buses=(100, 1000, 10_000)):
    """The ideal machine's total takes 1,000 √N layers, and the classical side 10 ns a bus."""
    rows = []
    for yours, n in [*((False, n) for n in buses), (True, 30)]:
        for answer, layers in [("All the angles", 7e3 * n), ("One total", 1e3 * n**0.5)]:
            row = {"yours": yours, "buses": n, "answer": answer}
            costs = [("Classical, new lines", "refactorising", n, 1e-8)]
            costs += [("Classical, new loads", "reusing the factors", n, 3e-10)]
            costs += [
                (model, "quantum", layers * n ** (k / 8), gate_seconds)
                for k, model in enumerate(ours.MACHINES)
            ]
            rows += [
                row | {"model": model, "method": how, "operations": count, "seconds": count * each}
                for model, how, count, each in costs
            ]
    methods = {"refactorising": 1e-4, "sparse LU": 5e-3, "conjugate gradients": 6e-3}
    sizes = {"grid": ["large", "<mine>"], "yours": [False, True], "buses": [buses[-1], 30]}
    times, sizes = pd.DataFrame(rows), pd.DataFrame(sizes | methods)
    raced = Results({"gate_seconds": gate_seconds}, times=times, sizes=sizes)
    return raced | ours.judge(raced=raced)


@pytest.mark.parametrize(
    ("gate_seconds", "verdict", "short", "wins"),
    [
        (1e-6, "**No: on every grid that we tried, up to 10,000 buses", "No:", False),
        (1e-9, "about match our fastest classical one at some task on 1 of", "Perhaps", False),
        (1e-10, "beat our fastest classical one at some task on 2 of these 3", "Perhaps", False),
        (1e-13, "on 3 of these 3 grids, the largest of them with 10,000", "At some tasks", True),
    ],
)
def test_the_answer_and_the_advice_follow_the_times(
    ours, page, shown, monkeypatch, gate_seconds, verdict, short, wins
):
    module, findings = page("linear_solvers"), []
    monkeypatch.setattr(module.report, "show_finding", lambda *a, **k: findings.append((*a, k)))
    module.answer(race_of(ours, gate_seconds))
    module.advice(race_of(ours, gate_seconds))
    (answer, for_engineers, _), ((_, finding, options),) = shown, findings
    assert verdict in answer and r"On **\<mine\>**" in answer
    assert finding.startswith(short) and options == {"quantum_wins": wins}
    assert for_engineers.startswith("**Keep" if short == "No:" else "**For now, keep")


def test_every_time_in_the_answer_and_the_advice_is_drawn(ours, page, shown, undrawn):
    module, results = page("linear_solvers"), race_of(ours, 1e-6)
    module.times(results)
    module.answer(results)
    module.advice(results)
    assert "largest grid in 100 µs" in shown[-3] and "its gates takes 1 µs" in shown[-3]
    assert undrawn(" ".join(shown[-3:]).replace("takes 1 µs", "")) == []
    module.gifts(results)
    assert "against 100 µs" in shown[-1] and undrawn(shown[-1]) == []


@pytest.mark.parametrize(
    ("gate_seconds", "buses", "outlook"),
    [
        (1e-6, (100, 1000, 10_000), "roughly 1,000,000 times as large"),
        (1e-9, (100, 1000, 10_000), "level or ahead already"),
        (1e-6, (100, 1000), "does not clearly gain"),
    ],
)
def test_a_tie_is_foreseen_only_where_the_ratio_clearly_falls(
    ours, page, shown, gate_seconds, buses, outlook
):
    raced = race_of(ours, gate_seconds, buses)
    page("linear_solvers").duels(raced | Results(**ours.extrapolate.__wrapped__(raced)))
    assert "does best at one total with new lines" in shown[-1] and outlook in shown[-1]
    assert ours.growth(pd.Series([5, 90, 2, 4], [10, 100, 1000, 10_000])).high > 0


def test_the_sentence_on_unequal_lines_gives_the_mean_that_is_drawn(page, shown, undrawn):
    rows = {"seed": [0, 0, 1, 1, 2, 2], "spread": [0, 30] * 3, "error": [0, 1.1, 0, 1.4, 0, 20]}
    unequal = pd.DataFrame(rows | {"extra_steps": 1, "eigenvalue": 5})
    page("linear_solvers").unequal_lines(Results(unequal=unequal))
    assert "out by 7.5%" in shown[-1] and undrawn("7.5%") == []


def test_the_worked_example_gives_the_share_kept_and_the_error(page, shown):
    amplitudes = np.array([[-0.6, 0.8], [-0.3, 0.45]])  # exact division gives −0.3 and 0.4
    page("linear_solvers").worked_example(np.array([2.0, 2]), amplitudes)
    assert "sum to 0.29" in shown[-1] and "out by 10%" in shown[-1]


def test_wrong_answers_get_a_hint(ours, page, shown):
    checks, four_bus = page("linear_solvers"), load_grid("4-bus")

    def newton(clock):
        solver = partial(ours.hhl, clock=clock)
        return solve(four_bus, *base_cases(four_bus)[:2], method="newton", linear_solver=solver)

    for clock in (2, 9, 40):
        checks.check_shortest_clock(clock, newton)
    for qubits in (2, 4):
        checks.check_loading(QuantumCircuit(qubits), np.ones(4))
    checks.check_unequal_lines(Results(unequal=pd.DataFrame({"spread": [0, 30], "error": [0, 4]})))
    hints = ["too few", "with fewer", "from 2 to 12", "not the powers", "you need 4", "is 4%"]
    assert all("Not yet" in text and hint in text for text, hint in zip(shown, hints, strict=True))
