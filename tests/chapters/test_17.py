"""Chapter 17's solvers against dense algebra, its answer, and its exercises."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from scipy import sparse

from gridqml.grid import base_cases, load_grid, solve
from gridqml.notebook import Results
from gridqml.report import Interval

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


def test_growth_finds_a_tie_only_where_the_ratio_clearly_falls(ours):
    buses = np.array([10.0, 100, 1000, 10_000])
    assert ours.growth(pd.Series(1e3 * buses**-0.5, buses))[1] == pytest.approx(1e6)
    assert np.isnan(ours.growth(pd.Series([5, 90, 2, 4], buses))[1])


@pytest.mark.parametrize(
    ("seconds", "finding", "keep"),
    [
        (4.5, "**No: up to 9,241 buses", "**Keep sparse LU"),
        (1e-4, "on 1 of these 2 grids, the largest of them with 9,241", "**For now, keep"),
    ],
)
def test_the_answer_and_the_advice_follow_the_times(ours, page, shown, seconds, finding, keep):
    classical = {"Sparse LU": [4e-5, 0.014], "LU, reused": [4e-6, 3e-4], "Dot product": 1e-6}
    listed = pd.DataFrame({ours.ALL_ANGLES: [1e-5, seconds]} | classical, [4, 9241])
    exponents = pd.Series([Interval(0.3, 0.1, 0.5)], pd.MultiIndex.from_tuples(ours.DUELS[:1]))
    results = Results(
        {"gate_seconds": 1e-6},
        listed=listed,
        yours=listed.head(1),
        sizes=pd.DataFrame({"grid": ["case9", "<mine>"], "yours": [False, True]}),
        duels=exponents.to_frame("exponent"),
        read_out_seconds=0.12,
    )
    page("linear_solvers").answer(results)
    page("linear_solvers").advice(results)
    answer, for_engineers, _ = shown
    assert finding in answer and "gap widens" in answer and "would take 120 ms" in answer
    assert r"On **\<mine\>**" in answer and for_engineers.startswith(keep)


def test_the_sentence_on_unequal_lines_gives_the_mean_that_is_drawn(page, shown, monkeypatch):
    module, drawn = page("linear_solvers"), []
    monkeypatch.setattr(module, "show_figure", lambda figure, *_: drawn.append(figure))
    rows = {"seed": [0, 0, 1, 1], "spread": [0, 30] * 2, "error": [0, 1, 0, 9]}
    module.unequal_lines(Results(unequal=pd.DataFrame(rows | {"extra_steps": 1, "eigenvalue": 5})))
    assert drawn[0].axes[1].lines[0].get_ydata()[-1] == 5 and "out by 5%" in shown[0]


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
