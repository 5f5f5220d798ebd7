"""``solve`` with the caller's own linear solver, and the matrices that it gets."""

import numpy as np
import pandapower as pp
import pytest
from scipy import sparse
from scipy.sparse.linalg import gmres, spsolve

from gridqml.grid import base_cases, load_grid, sample_loads, solve


def dense(matrix, right):
    return np.linalg.solve(matrix.toarray(), right)


@pytest.mark.parametrize("name", ["4-bus", "case14", "33-bus"])
def test_it_takes_every_step_of_each_case_alone(name):
    grid, shapes = load_grid(name), []
    p, q = sample_loads(grid, 3, np.random.default_rng(0), 0.1)

    def counted(matrix, right):
        assert sparse.issparse(matrix)
        shapes.append((matrix.shape, right.shape))
        step = dense(matrix, right)
        right[:] = np.nan  # which must not reach the solver
        return step + 0j

    ours, usual = (solve(grid, p, q, method="newton", linear_solver=f) for f in (counted, None))
    n = grid.equations.n_free + grid.equations.n_pq
    assert shapes == [((n, n), (n,))] * usual.iterations.sum() and ours.normal.all()
    np.testing.assert_allclose(ours.vm_pu, usual.vm_pu, atol=1e-12)
    np.testing.assert_allclose(ours.va_degree, usual.va_degree, atol=1e-10)


def test_an_inexact_solver_takes_longer_to_the_same_answer():
    grid = load_grid("case14")
    p, q, *_ = base_cases(grid)
    flow = solve(grid, p, q, method="newton", linear_solver=lambda a, b: 0.4 * dense(a, b))
    assert flow.iterations[0] > 30
    np.testing.assert_allclose(flow.vm_pu[0], grid.base_voltage[0], atol=1e-7)


@pytest.mark.parametrize("factor", [0, -1, np.nan])
def test_no_other_solver_rescues_a_useless_one_even_in_the_base_case(factor):
    grid = load_grid("4-bus")
    p, q, *_ = base_cases(grid)
    flow = solve(grid, p, q, method="newton", linear_solver=lambda a, b: factor * dense(a, b))
    assert not flow.converged.any() and np.isnan(flow.vm_pu).all()


def test_it_serves_every_topology():
    grid, calls = load_grid("case14"), []
    p, q, *_ = base_cases(grid, 2)
    lines = np.ones((2, len(grid.net.line)), bool)
    lines[1, 3] = False
    counted = {"method": "newton", "linear_solver": lambda a, b: calls.append(1) or dense(a, b)}
    flow, usual = (solve(grid, p, q, line_in_service=lines, **more) for more in (counted, {}))
    assert len(calls) == flow.iterations.sum()
    np.testing.assert_allclose(flow.vm_pu, usual.vm_pu, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"linear_solver": dense}, 'with method="newton"'),
        ({"linear_solver": "hhl", "method": "newton"}, "must be a function"),
        ({"linear_solver": lambda a, b: b[1:], "method": "newton"}, "must return 6 real numbers"),
        ({"linear_solver": lambda a, b: 1j * b, "method": "newton"}, "complex"),
        ({"linear_solver": gmres, "method": "newton"}, "returned a tuple"),
        ({"linear_solver": lambda a, b: None, "method": "newton"}, "must return"),
    ],
)
def test_what_cannot_be_used_is_refused(options, reason):
    grid = load_grid("4-bus")
    with pytest.raises(ValueError, match=reason):
        solve(grid, *base_cases(grid)[:2], **options)


def test_a_grid_that_only_pandapower_solves_is_refused():
    grid = load_grid("4-bus")
    vars(grid)["equations"] = None
    with pytest.raises(ValueError, match="cannot take a linear_solver"):
        solve(grid, *base_cases(grid)[:2], method="newton", linear_solver=dense)


def test_the_susceptance_gives_pandapowers_dc_power_flow():
    grid = load_grid("case14")
    equations, net, free = grid.equations, grid.net, grid.equations.n_free
    pp.rundcpp(net)
    injected, nodes = np.zeros(14), equations.node_of_bus
    injected[nodes] = -net.res_bus.p_mw / net.sn_mva
    angles = np.r_[spsolve(equations.susceptance[:free, :free], injected[:free]), 0]
    np.testing.assert_allclose(np.degrees(angles[nodes]), net.res_bus.va_degree, atol=1e-9)
