import numpy as np
import pandapower as pp
import pandapower.networks as pn
import pandas as pd
import pytest

from gridqml.grid import load_grid, read_profiles, solve
from gridqml.grid.profiles import read_series


@pytest.fixture(scope="module")
def grid():
    net = pn.case9()
    net.load["name"], net.load["scaling"] = ["Bäckerei", "twin", "twin"], 0.5
    pp.create_sgen(net, 4, 10, 2, scaling=0, index=7)
    return load_grid(net)


@pytest.fixture
def year():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.uniform(20, 60, (300, 3)).round(4), columns=["Bäckerei", "load 1", "sgen 7"]
    )
    table.insert(0, "time", pd.date_range("2026-01-05", periods=300, freq="12h"))
    table.loc[:250, "sgen 7"] = 0
    return table


def read(grid, tmp_path, text, encoding="utf-8"):
    (tmp_path / "year.csv").write_bytes(text.encode(encoding))
    return read_profiles(grid, tmp_path / "year.csv")


def test_the_power_that_flows_is_the_power_that_was_measured(grid, year, tmp_path):
    profiles = read(grid, tmp_path, year.to_csv(index=False))
    net, (p, q, sgen_p, sgen_q) = profiles.grid.net, profiles.cases[:4]
    flow = solve(profiles.grid, p, q, sgen_p_mw=sgen_p, sgen_q_mvar=sgen_q)
    net.load["p_mw"], net.load["q_mvar"] = p[-1], q[-1]
    net.sgen["p_mw"], net.sgen["q_mvar"] = sgen_p[-1], sgen_q[-1]
    pp.runpp(net, numba=False, lightsim2grid=False)
    np.testing.assert_allclose(flow.vm_pu[-1], net.res_bus.vm_pu, atol=1e-8)
    np.testing.assert_allclose(
        [*net.res_load.p_mw[:2], *net.res_sgen.p_mw], year.iloc[-1, 1:].tolist()
    )
    np.testing.assert_allclose(
        net.res_load.q_mvar / net.res_load.p_mw, grid.net.load.q_mvar / grid.net.load.p_mw
    )
    assert net.res_load.p_mw[2] == grid.net.res_load.p_mw[2] and grid.net.sgen.scaling[7] == 0


GERMAN = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M", "lineterminator": "\r\n"}


@pytest.mark.parametrize(
    ("save", "encoding"),
    [
        (lambda t: t.to_csv(index=False, **GERMAN), "cp1252"),
        (
            lambda t: "Profile 2026;;;\n;;;\n" + t.to_csv(index=False, **GERMAN) + ";;;\n",
            "utf-8-sig",
        ),
        (lambda t: t.to_csv(index=False, sep="\t", decimal=","), "utf-16"),
        (lambda t: t.to_csv(index=False, decimal=",", date_format="%m/%d/%Y %I:%M %p"), "utf-8"),
        (lambda t: t[::-1].to_csv(index=False, date_format="%d/%m/%Y %H:%M"), "utf-8"),
        (lambda t: t.drop(columns="time").to_csv(index=False), "utf-8"),
        (
            lambda t: (
                t.assign(**{"load 1": t["load 1"] * 1e3})
                .to_csv(index=False)
                .replace("load 1", "load_1 [kW]")
            ),
            "utf-8",
        ),
        (lambda t: t.to_csv(index=False).replace("\n", "\n,MW,MW,MW\n", 1), "utf-8"),
    ],
    ids=["german", "title", "utf-16", "american", "reversed", "no time", "kW", "units"],
)
def test_a_file_reads_the_same_however_it_is_saved(grid, year, tmp_path, save, encoding):
    clean = read(grid, tmp_path, year.to_csv(index=False)).cases[:4]
    for ours, expected in zip(
        read(grid, tmp_path, save(year), encoding).cases[:4], clean, strict=True
    ):
        np.testing.assert_allclose(ours, expected, rtol=1e-12)


def test_excel_reactive_columns_and_gaps(grid, year, tmp_path):
    year["load 1 q_kvar"] = 500.0
    year.loc[5, "load 1"] = np.nan
    year.to_excel(tmp_path / "year.xlsx", index=False)
    profiles = read_profiles(grid, tmp_path / "year.xlsx")
    assert (profiles.incomplete, profiles.measured) == (1, 3)
    np.testing.assert_allclose(profiles.cases.p_mw[:, 1], year["load 1"].dropna())
    assert (profiles.cases.q_mvar[:, 1] == 0.5).all()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("Bäckerei", "Backerei", "'Backerei'.*matches no.*'Bäckerei'"),
        ("load 1", "load 9", "'load 9'.*matches no"),
        ("load 1", "twin", "name of 2 elements"),
        ("load 1", "load 0", "repeats"),
        ("load 1", "load 1 [kV]", "unit 'kv'"),
        ("2026-01-06 00:00:00,", "2026-01-06 00:00:00,x", "line 4: 'x.*not a number"),
        ("2026-01-06 00:00:00", "2026-01-66 00:00:00", "line 4:.*not a time"),
        ("2026-06-01 00:00:00", "2026-06-01 00:00:00,1", "line 296: this is an uneven row"),
    ],
)
def test_refusals(grid, year, tmp_path, old, new, reason):
    with pytest.raises(ValueError, match=reason):
        read(grid, tmp_path, year.to_csv(index=False).replace(old, new))


def test_too_little_and_ambiguous_commas(grid, year, tmp_path):
    for text, reason in [
        (year[:9].to_csv(index=False), "9 complete rows"),
        ("", "no table"),
        (
            "t,load 1\n" + "".join(f'{k},"1,{k + 100}"\n' for k in range(60)),
            "decimals or thousands",
        ),
    ]:
        with pytest.raises(ValueError, match=reason):
            read(grid, tmp_path, text)


def test_a_load_may_be_named_like_a_time_and_in_another_case(tmp_path):
    net = pn.case9()
    net.load["name"] = ["T 1", "T", "Date palms"]
    rows = np.random.default_rng(0).uniform(1, 9, (60, 3)).round(2)
    frame = pd.DataFrame(rows, columns=["T 1", "T", "DATE PALMS"])
    for profiles in (
        read(load_grid(net), tmp_path, frame.to_csv()),
        read_profiles(load_grid(net), frame),
    ):
        np.testing.assert_allclose(profiles.cases.p_mw, rows)


def test_energy_is_divided_by_the_step_and_not_by_a_gap(grid, year, tmp_path):
    year = year.drop(index=[7, 8, 100])[["time", "load 1"]]
    energy = year.assign(**{"load 1": 12e3 * year["load 1"]}).set_axis(
        ["time", "load 1 kWh"], axis=1
    )
    np.testing.assert_allclose(read_profiles(grid, energy).cases.p_mw[:, 1], year["load 1"])
    for rows in (energy.drop(columns="time"), energy.iloc[np.r_[:100, 100:290:2]]):
        with pytest.raises(ValueError, match="is an energy"):
            read_profiles(grid, rows)


def test_hours_that_start_again_each_day_keep_their_order(grid, year, tmp_path):
    hours = year.assign(time=np.arange(300) % 24 + 1).rename(columns={"time": "Hour"})
    dated = hours.assign(Date=year.time[0] + pd.to_timedelta(np.arange(300) // 24, "D"))
    for table in (hours, dated):
        profiles = read(grid, tmp_path, table.to_csv(index=False))
        np.testing.assert_allclose(profiles.cases.p_mw[:, 1], year["load 1"])


def test_thousands_are_read_where_they_leave_no_doubt(grid, tmp_path):
    def loads(values, mark):
        rows = (f"01.01.2026 00:{k:02};{v:,}\n".replace(",", mark) for k, v in enumerate(values))
        return read(grid, tmp_path, "Zeit;load 1\n" + "".join(rows)).cases.p_mw[:, 1].tolist()

    assert loads(range(970, 1030), ",") == loads(range(970, 1030), ".") == [*range(970, 1030)]
    for values, mark in [(range(1000, 1060), "."), (range(997, 1117, 2), ",")]:
        with pytest.raises(ValueError, match="decimals or thousands"):
            loads(values, mark)


def test_units_in_a_row_a_column_or_a_suffix(grid, year, tmp_path):
    table = year[["time", "load 1"]].to_csv(index=False)
    for text, factor in [
        (table.replace("\n", "\n-,kW\n", 1), 1e-3),
        (table.replace("load 1", "load 1 W"), 1e-6),
    ]:
        np.testing.assert_allclose(
            read(grid, tmp_path, text).cases.p_mw[:, 1], factor * year["load 1"]
        )
    with pytest.raises(ValueError, match="holds units"):
        read_profiles(grid, year.assign(UNITS="kWh"))


def test_an_id_that_is_also_another_loads_name_is_reported(year):
    net = pn.case9()
    net.load["name"] = ["Load 1", "Load 2", "Load 3"]
    with pytest.warns(UserWarning, match="read as an id, and not as the name 'Load 1'"):
        profiles = read_profiles(load_grid(net), year[["time", "load 1"]])
    np.testing.assert_allclose(profiles.cases.p_mw[:, 1], year["load 1"])


def test_a_meters_running_total_is_no_energy_per_row(grid, year):
    energy = year[["time"]].assign(**{"load 1 [MWh]": 12 * year["load 1"]})
    np.testing.assert_allclose(read_profiles(grid, energy).cases.p_mw[:, 1], year["load 1"])
    energy["load 1 [MWh]"] = energy["load 1 [MWh]"].cumsum()
    with pytest.raises(ValueError, match=r"'load 1'.*running total"):
        read_profiles(grid, energy)


def test_the_files_own_units_are_kept_for_the_report(grid, year):
    year.columns = ["time", "load 0 [KWH]", "load 1", "sgen 7 q_mvar"]
    assert read_series(grid.net, year).units == {
        ("p_mw", 0): "kWh",
        ("p_mw", 1): "",
        ("sgen_q_mvar", 0): "Mvar",
    }
