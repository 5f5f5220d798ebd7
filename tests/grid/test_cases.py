"""The engineer's checks against pandapower's own results."""

import copy

import numpy as np
import pandapower as pp
import pytest

from gridqml.grid import Physics, base_cases, load_grid, state_rows


@pytest.fixture(scope="module", params=["33-bus", "case14", "mv_oberrhein", "example_multivoltage"])
def grid(request):
    return load_grid(request.param)


def test_line_loadings(grid):
    net = copy.deepcopy(grid.net)
    net.load[["p_mw", "q_mvar"]] *= 1.1
    pp.runpp(net, numba=False, lightsim2grid=False)
    ours = Physics(grid).loading_percent(state_rows(grid, base_cases(grid).take([0], 1.1)).y)
    np.testing.assert_allclose(
        ours[0], net.res_line.loading_percent[net.line.in_service], atol=1e-4
    )


def test_the_linearised_flow_is_right_to_second_order(grid):
    errors = []
    for change in (0.02, 0.01):
        cases = base_cases(grid).take([0], 1 + change)
        x, y = state_rows(grid, cases._replace(sgen_p_mw=(1 - change) * cases.sgen_p_mw))
        errors.append(abs(Physics(grid).linearised(x) - y).max())
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.1)


def test_the_mismatch_of_another_cases_voltages_is_the_difference_in_load():
    grid = load_grid("33-bus")
    cases = base_cases(grid, 2)
    cases.p_mw[1, 5] += 0.3
    cases.q_mvar[1, 5] += 0.4
    y = state_rows(grid, cases).y
    assert Physics(grid).mismatch_mva(y, y[[0, 0]]) == pytest.approx([0, 0.5], abs=1e-6)
