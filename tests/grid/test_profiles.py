import numpy as np
import pandapower as pp
import pandapower.networks as pn
import pandas as pd
import pytest

from gridqml.grid import load_grid, read_profiles, solve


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
    net, (p, q, sgen_p, sgen_q) = profiles.grid.net, profiles.cases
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
    clean = read(grid, tmp_path, year.to_csv(index=False)).cases
    for ours, expected in zip(read(grid, tmp_path, save(year), encoding).cases, clean, strict=True):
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
        ("2026-06-01 00:00:00", "2026-06-01 00:00:00,1", "uneven row.*line 296"),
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
