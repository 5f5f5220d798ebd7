"""Taps that pandapower would ignore, and DC lines that it would leave behind."""

import copy

import numpy as np
import pandapower as pp
import pandapower.networks as networks
import pandas as pd
import pytest
from pandapower.control import DiscreteTapControl

from gridqml.grid import base_cases, conditions, load_grid, read_profiles, solve


def substation(transformers=1, **columns):
    net = pp.create_empty_network()
    pp.create_ext_grid(net, high := pp.create_bus(net, 110))
    for _ in range(transformers):
        pp.create_load(net, low := pp.create_bus(net, 20), 5.0)
        pp.create_transformer(net, high, low, "25 MVA 110/20 kV")
    net.trafo = net.trafo.assign(**columns)
    return net


def tabulated(transformers=1, **columns):
    tabular = {"tap_changer_type": "Tabular", "tap_dependency_table": True}
    net = substation(transformers, **tabular, id_characteristic_table=0, **columns)
    rows = {"step": [-1, 0, 1], "voltage_ratio": [0.97, 1, 1.03], "angle_deg": 0.0}
    rows |= {"id_characteristic": 0, "vk_percent": 12.0, "vkr_percent": 0.3}
    net["trafo_characteristic_table"] = pd.DataFrame(rows)
    return net


def at_taps(grid, positions, name="trafo_tap_pos"):
    return solve(grid, **base_cases(grid, len(positions)).given(), **{name: positions})


FAULTS = {
    "lacks a tap_side": substation(tap_side=None),
    "lacks a tap_neutral": substation(tap_neutral=np.nan),
    "lacks a tap_changer_type": substation(tap_changer_type=None),
    "check its tap_step_percent": substation(tap_step_percent=0.0),
    "Tabular, but lacks a table": substation(tap_changer_type="Tabular"),
    "lack that position": tabulated(),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_position_that_would_be_ignored_is_refused_wherever_it_comes_from(cause):
    grid = load_grid(net := copy.deepcopy(FAULTS[cause]))
    with pytest.raises(ValueError, match=f"position 2 of trafo 0.*{cause}"):
        at_taps(grid, [[0], [2]])
    with pytest.raises(ValueError, match=cause):
        read_profiles(grid, pd.DataFrame({"trafo 0 tap_pos": np.resize([0, 2], 50)}))
    if "side" not in cause:  # which pandapower's controller refuses by itself
        DiscreteTapControl(grid.net, 0, 0.9, 0.95)
        with pytest.raises(ValueError, match=cause):
            solve(grid, **base_cases(grid).given(), run_control=True)
    net.trafo["tap_pos"] = 2
    with pytest.raises(ValueError, match=cause):
        load_grid(net)


def test_a_second_changer_is_checked_too_and_no_position_means_neutral():
    second = {"tap2_pos": 2, "tap2_neutral": 0, "tap2_side": "lv", "tap2_step_percent": 1.0}
    with pytest.raises(ValueError, match="lacks a tap2_changer_type"):
        load_grid(substation(**second))
    unset, neutral = (at_taps(load_grid(substation(tap_pos=at)), [[3]]) for at in (np.nan, 0))
    np.testing.assert_allclose(unset.vm_pu, neutral.vm_pu)


def test_a_table_works_at_the_positions_that_it_has_even_if_it_is_shared():
    alone = at_taps(load_grid(tabulated()), [[-1], [0], [1]]).vm_pu[:, 1]
    np.testing.assert_allclose(alone, [1 / 0.97, 1, 1 / 1.03], atol=2e-3)
    both = at_taps(grid := load_grid(tabulated(2)), [[-1, 1]]).vm_pu[0, 1:]
    np.testing.assert_allclose(both, alone[[0, 2]])
    stepped = conditions.with_tap_steps(grid, base_cases(grid, 2), [1, 2])
    assert stepped.trafo_tap_pos.tolist() == [[1, 1], [0, 0]]


def test_a_star_point_tap_needs_an_angle():
    net = networks.example_multivoltage()
    net.trafo3w[["tap_at_star_point", "tap_step_degree"]] = True, np.nan
    with pytest.raises(ValueError, match=r"trafo3w 0.*lacks a tap_step_degree"):
        at_taps(load_grid(net), [[2]], "trafo3w_tap_pos")
    net.trafo3w["tap_step_degree"] = 0.0
    vm_pu = at_taps(load_grid(net), [[0], [2]], "trafo3w_tap_pos").vm_pu
    assert abs(vm_pu[0] - vm_pu[1]).max() > 0.01


def test_simbenchs_untyped_taps_count_off_neutral_too():
    ours = load_grid(substation(tap_changer_type=None, tap_pos=2, autoTap=0))
    pp.runpp(typed := substation(tap_pos=2), numba=False, lightsim2grid=False)
    np.testing.assert_allclose(ours.base_voltage[0], typed.res_bus.vm_pu)


@pytest.mark.parametrize("resistor", [False, True])
def test_a_dc_line_at_a_generators_bus_counts_once(resistor):
    net = networks.case14()
    pp.create_dcline(net, net.gen.bus[0], 13, 5.0, 1.0, 0.1, net.gen.vm_pu[0], 1.04)
    if resistor:  # pandapower's first attempt then fails
        net.line.loc[14, "x_ohm_per_km"] = 0.0
    grid = load_grid(net)
    pp.runpp(net, numba=False, lightsim2grid=False, init="flat")
    assert grid.equations and len(grid.net.gen) == len(net.gen)
    flow = solve(grid, **base_cases(grid).given())
    np.testing.assert_allclose(flow.va_degree[0], net.res_bus.va_degree, atol=1e-6)
    with pytest.raises(ValueError, match="DC lines on one bus have different set points"):
        solve(grid, **base_cases(grid).given(), gen_vm_pu=[net.gen.vm_pu + 0.01])
