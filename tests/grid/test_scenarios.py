import copy
from dataclasses import replace

import numpy as np
import pandapower as pp
import pytest

from gridqml.grid import corrupt, load_grid, make_dataset, sample_loads


@pytest.fixture(scope="module")
def four():
    return load_grid("4-bus")


def test_sampling_keeps_the_power_factor_and_the_signs(four):
    net = copy.deepcopy(four.net)
    net.load.loc[1, "q_mvar"] *= -1
    p, q = sample_loads(load_grid(net), 50_000, np.random.default_rng(0))
    s = np.hypot(p, q) / np.hypot(net.load.p_mw, net.load.q_mvar).to_numpy()
    assert (p > 0).all()
    np.testing.assert_allclose(q / p, np.tile(net.load.q_mvar / net.load.p_mw, (50_000, 1)))
    np.testing.assert_allclose([s.mean(0), s.std(0)], [[1] * 3, [0.3] * 3], atol=0.005)
    assert abs(np.corrcoef(s.T) - np.eye(3)).max() < 0.02


def test_the_split_is_disjoint_and_holds_real_power_flows(four):
    data = make_dataset(four, seed=0)
    splits = data.train, data.validation, data.test
    assert [rows.x.shape for rows in splits] == [(128, 6), (128, 6), (256, 6)]
    assert len(np.unique(np.vstack([rows.x for rows in splits]), axis=0)) == 512
    net = copy.deepcopy(four.net)
    net.load["p_mw"], net.load["q_mvar"] = data.test.x[7].reshape(2, 3) * 100
    pp.runpp(net, numba=False, lightsim2grid=False)
    expected = net.res_bus.loc[1:, ["vm_pu", "va_degree"]].to_numpy().T.ravel()
    np.testing.assert_allclose(data.test.y[7], expected, atol=1e-6)


def test_more_rows_keep_the_others_and_a_seed_redraws_all(four):
    small, large = make_dataset(four, 0), make_dataset(four, 0, n_train=512)
    np.testing.assert_allclose(large.train.x[:128], small.train.x)
    np.testing.assert_allclose(large.test, small.test)
    np.testing.assert_allclose(large.validation, small.validation)
    assert not np.isin(make_dataset(four, 1).test.x, small.test.x).any()


def test_scenarios_without_a_solution_are_counted_and_left_out(four):
    net = copy.deepcopy(four.net)
    net.load[["p_mw", "q_mvar"]] *= 2
    data = make_dataset(load_grid(net), 0)
    assert data.unsolved > 20
    assert len(data.train.y) == 128 and np.isfinite([data.train.y, data.validation.y]).all()


def test_the_grid_with_its_generator_has_the_textbooks_voltages():
    whole, grid = pp.networks.case4gs(), load_grid("4-bus-generator")
    for net in (whole, grid.net):
        pp.runpp(net, numba=False, lightsim2grid=False)
    voltages = ["vm_pu", "va_degree"]
    np.testing.assert_allclose(grid.net.res_bus[voltages], whole.res_bus[voltages], atol=1e-6)
    np.testing.assert_allclose(
        grid.net.load[["p_mw", "q_mvar"]].iloc[-1], [-238, -131.85], atol=0.01
    )
    assert (make_dataset(grid, 0).train.x[:, 2] < 0).mean() > 0.95


@pytest.mark.parametrize("name", ["4-bus", "4-bus-generator"])
def test_the_papers_sizes_follow_the_data_and_not_the_name(name):
    grid = load_grid(name)
    renamed, namesake = replace(grid, name="mine"), replace(load_grid(grid.net), name=name)
    for each, papers in [(grid, True), (renamed, True), (namesake, False)]:
        clean = make_dataset(each, 0)
        largest = abs(corrupt(clean, 1).train.y - clean.train.y).max(axis=0)
        assert np.allclose(largest, 0.1, atol=0.01) == papers


def test_corruption_touches_a_share_of_the_training_rows_only(four):
    clean = make_dataset(four, 0)
    low, high = corrupt(clean, 0.05), corrupt(clean, 0.1)
    dx, dy = np.array(high.train) - np.array(clean.train)
    assert dx.any(1).sum() == 13 and np.array_equal(dx != 0, dy != 0)
    assert 0.9 < abs(dx).max() <= 1 and 0.09 < abs(dy).max() <= 0.1 and dx.min() < 0 < dx.max()
    touched = (low.train.x != clean.train.x).any(1)
    assert touched.sum() == 6 and np.array_equal(low.train.x[touched], high.train.x[touched])
    assert high.test is clean.test and high.validation is clean.validation
    entries = np.array(corrupt(clean, 0.1, "entries").train) != np.array(clean.train)
    assert entries.sum() == round(0.1 * 128 * 12) and entries.any((0, 2)).sum() > 64


def test_corruption_follows_each_columns_spread_on_other_grids():
    clean = make_dataset(load_grid("33-bus"), 0)
    errors = abs(np.array(corrupt(clean, 1).train) - clean.train) / np.std(clean.train, 1)[:, None]
    np.testing.assert_allclose(errors.max(1), [[3] * 64, [0.3] * 64], rtol=0.1)


def test_refusals(four):
    with pytest.raises(ValueError, match="1 to 4616"):
        make_dataset(four, 0, n_train=5000)
    with pytest.raises(ValueError, match="0 to 1"):
        corrupt(make_dataset(four, 0), 10)


def test_a_dataset_takes_its_loads_from_the_given_recipe(four):
    def halved(grid, cases, rng):
        return np.multiply(0.5, sample_loads(grid, cases, rng))

    light, usual = make_dataset(four, 0, draw_loads=halved), make_dataset(four, 0)
    np.testing.assert_allclose(light.train.x, usual.train.x / 2)
