"""``gridqml solve`` and ``gridqml predict``."""

import numpy as np
import pandapower as pp
import pandas as pd
import pytest
from click.testing import CliRunner

from gridqml.cli import main
from gridqml.grid import load_grid, read_profiles, trial_rows
from gridqml.io import writing
from gridqml.learn import Huber, save_model


def run(*arguments, fails=False):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == fails, result.output
    return result.output


@pytest.fixture(scope="module")
def made():
    net, rng = load_grid("33-bus").net, np.random.default_rng(0)
    pp.create_storage(net, 17, 0.0, 1.0)
    net.line["max_i_ka"], net.load["scaling"] = 0.18, 0.9
    year = pd.DataFrame({"time": pd.date_range("2026-01-01", periods=200, freq="h")})
    year[["load 3", "load 20", "storage 0"]] = rng.uniform([0, 0, -0.2], 0.2, (200, 3))
    year["ext_grid 0 vm_pu"] = rng.uniform(1.02, 1.04, 200)
    return net, year, trial_rows(read_profiles(load_grid(net), year), 0)[0]


@pytest.fixture
def year(made, tmp_path, monkeypatch):
    net, year, data = made
    monkeypatch.chdir(tmp_path)
    pp.to_json(net, "net.json")
    year.to_csv("year.csv", index=False)
    save_model(Huber().fit(*data.train), "best.model", data)
    return year.copy()


def test_solve_gives_runpps_voltages_and_counts_the_violations(year, made):
    year.loc[5, "load 3"], year.loc[6, "load 3"] = np.nan, 500
    year[::-1].to_csv("year.csv", index=False)
    printed = run("solve", "net.json", "year.csv", "--voltage-limits", "0.96", "1.035")
    table, net = pd.read_csv("voltages.csv", parse_dates=["time"]), pp.from_json("net.json")
    net.load.loc[[3, 20], "q_mvar"] *= (
        year.loc[9, ["load 3", "load 20"]].to_numpy(float) / net.load.p_mw[[3, 20]]
    )
    net.load.loc[[3, 20], ["p_mw", "scaling"]] = [[year["load 3"][9], 1], [year["load 20"][9], 1]]
    net.storage["p_mw"], net.ext_grid["vm_pu"] = year.iloc[9, 3:]
    pp.runpp(net, numba=False, lightsim2grid=False)
    vm = table.filter(like="vm_pu")
    np.testing.assert_allclose(vm.loc[9], net.res_bus.vm_pu, atol=1e-7)
    assert table.time.equals(year.time) and vm.index[vm.isna().any(axis=1)].tolist() == [5, 6]
    assert f"{((vm < 0.96) | (vm > 1.035)).sum().sum():,} violations of 0.96 to 1.035" in printed
    assert "overloads, counted by line" in printed and "Rows with no solution: 1." in printed


def test_predict_gives_the_same_table_with_no_power_flow_and_marks_new_rows(
    year, made, monkeypatch
):
    year.loc[0, "load 20"], year["load 5"] = 0.3, 0.9 * made[0].load.p_mw[5]
    year.to_csv("year.csv", index=False)
    run("solve", "net.json", "year.csv", "--out", "exact.csv")
    monkeypatch.delattr(pp, "runpp")
    monkeypatch.delattr("gridqml.grid.power_flow._solve")
    printed = run("predict", "best.model", "year.csv")
    ours, exact = pd.read_csv("voltages.csv"), pd.read_csv("exact.csv")
    outside = ours.pop("outside_training_range")
    assert outside[0] and not outside[1:120].any() and f"{outside.sum()} of 200 rows" in printed
    assert list(ours) == list(exact) and ours.time.equals(exact.time)
    np.testing.assert_allclose(ours.filter(like="vm_pu"), exact.filter(like="vm_pu"), atol=1e-3)
    expected = Huber().fit(*made[2].train).predict(made[2].test.x)
    np.testing.assert_allclose(ours[made[2].layout.output_names][160:], expected, atol=1e-7)


@pytest.mark.parametrize(
    ("column", "value", "named"),
    [("load 5", 0.3, "p_mw of load 5"), ("line 3 in_service", 0, "in_service of line 3")],
)
def test_predict_refuses_what_the_model_never_saw_vary(year, column, value, named, tmp_path):
    year.assign(**{column: value}).to_csv("other.csv", index=False)
    assert named in run("predict", "best.model", "other.csv", fails=True)
    assert not (tmp_path / "voltages.csv").exists()


@pytest.mark.parametrize("command", [("solve", "net.json"), ("predict", "best.model")])
def test_no_input_is_overwritten_and_no_half_file_is_left(year, command, tmp_path, monkeypatch):
    (tmp_path / "link.csv").symlink_to("year.csv")
    (tmp_path / "voltages.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for out in ("year.csv", "link.csv", command[1]):
        assert "also an input" in run(*command, "year.csv", "--out", out, fails=True)
    assert "no folder" in run(*command, "year.csv", "--out", "absent/v.csv", fails=True)
    assert "absent.csv" in run(*command, "absent.csv", fails=True)

    def full_disk(*rows, strict):
        yield next(zip(*rows, strict=strict))
        raise OSError("No space left on device")

    monkeypatch.setattr(writing, "zip", full_disk, raising=False)
    assert "No space left" in run(*command, "year.csv", fails=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_predict_holds_constants_to_their_trained_values_and_marks_new_switching(year, made):
    net = pp.from_json("net.json")
    net.line.loc[35, "in_service"] = True
    year["load 17"], year["ext_grid 0 vm_pu"] = 0.6, 1.02
    year["line 35 in_service"], year["line 12 in_service"] = (
        np.arange(200) % 3 != k for k in (0, 1)
    )
    data = trial_rows(read_profiles(load_grid(net), year), 0)[0]
    save_model(Huber().fit(*data.train), "best.model", data)
    year.loc[3, "line 12 in_service"] = False  # both are out, which cuts off buses
    year.to_csv("year.csv", index=False)
    run("predict", "best.model", "year.csv")
    assert pd.read_csv("voltages.csv").outside_training_range[:120].to_numpy().nonzero()[
        0
    ].tolist() == [3]
    for column, named in [
        ("load 17", "p_mw of load 17 stayed at 0.6"),
        ("ext_grid 0 vm_pu", "at 1.02"),
    ]:
        year.drop(columns=column).to_csv("less.csv", index=False)
        assert named in run("predict", "best.model", "less.csv", fails=True)


def test_a_table_of_features_may_hold_nothing_that_would_be_ignored(year, made):
    layout, x = made[2].layout, made[2].test.x
    table = pd.DataFrame(x * layout.units, columns=layout.feature_names)
    table.to_csv("rows.csv", index=False)
    run("predict", "best.model", "rows.csv")
    table.assign(in_service_line_5=0).to_csv("rows.csv", index=False)
    assert "'in_service_line_5' is none" in run("predict", "best.model", "rows.csv", fails=True)


def test_a_net_with_profiles_must_be_set_as_the_models_was(year):
    net, times = pp.from_json("net.json"), year.time.dt.strftime("%d.%m.%Y %H:%M")
    net.load["profile"] = "H"
    net["profiles"] = {
        "load": pd.DataFrame({"time": times, "H_pload": year["load 3"], "H_qload": 1.0})
    }
    pp.to_json(net, "own.json")
    data = trial_rows(read_profiles(load_grid("own.json")), 0)[0]
    save_model(Huber().fit(*data.train), "best.model", data)
    run("predict", "best.model", "own.json")
    net.line.loc[4, "in_service"] = False
    pp.to_json(net, "own.json")
    assert "in_service of line 4" in run("predict", "best.model", "own.json", fails=True)


def test_senseless_switching_and_a_bus_that_only_the_profiles_supply_are_refused(year):
    net = pp.from_json("net.json")
    pp.create_gen(net, 1, 0.1, vm_pu=0.99)
    pp.create_switch(net, 0, 1, "b", closed=False)
    net.line.loc[16, "in_service"] = False
    pp.to_json(net, "net.json")
    year = year.drop(columns="ext_grid 0 vm_pu")
    year.assign(**{"switch 0 closed": 1}).to_csv("year.csv", index=False)
    assert "With a change to switch 0" in run("solve", "net.json", "year.csv", fails=True)
    with pytest.raises(ValueError, match="give supply to bus 17"):
        trial_rows(read_profiles(load_grid(net), year.assign(**{"line 16 in_service": 1})), 0)
