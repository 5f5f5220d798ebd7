"""The conversions that a refusal recommends."""

import sys
import textwrap

import pandapower as pp
import pandapower.networks as pn
import pytest

from gridqml.grid import load_grid

UCTE = """\
##C 2007.05.01
##N
##ZDE
DAAA1 11 North        0 3 400.00 0.00000 0.00000 -200.00 0.00000 0.00000 -9000.0 9000.00 -9000.0
DBBB1 11 South        0 0        120.000 30.0000 0.00000 0.00000
##L
DAAA1 11 DBBB1 11 1 0 1.5000 15.000 0.000000   2000
##T
##R
"""
OPENDSS = """\
Clear
New Circuit.two basekv=400 bus1=a MVAsc3=1e9 MVAsc1=1e9
New Line.ab bus1=a bus2=b r1=1.5 x1=15 c1=0 c0=0 length=1 units=km
New Load.b bus1=b kv=400 kw=120000 kvar=30000
Set voltagebases=[400]
Calcv
"""


def advised_code(path, contents):
    path.write_text(contents)
    with pytest.raises(ValueError, match="in Python") as refusal:
        load_grid(path)
    return textwrap.dedent(str(refusal.value).partition("\n")[2])


@pytest.mark.parametrize(("name", "contents"), [("it's {a}.uct", UCTE), ("a.dss", OPENDSS)])
def test_the_advised_code_gives_the_grid(tmp_path, monkeypatch, name, contents):
    if name == "a.dss":
        pytest.importorskip("opendssdirect")
    monkeypatch.chdir(tmp_path)
    exec(advised_code(tmp_path / name, contents))
    drop = (120 * 1.5 + 30 * 15) / 400**2  # (PR + QX) / V², to first order
    net = load_grid("grid.json").net
    assert min(net.res_bus.vm_pu * net.bus.vn_kv) == pytest.approx(400 * (1 - drop), abs=0.04)


def test_the_converter_for_cgmes_is_installed(tmp_path):
    imported = {}
    exec(advised_code(tmp_path / "a.zip", "").partition("net =")[0], imported)
    assert callable(imported["from_cim"])


def test_the_largest_float_as_a_limit(tmp_path):
    net = pn.case9()
    net.gen["max_q_mvar"] = sys.float_info.max
    pp.to_json(net, tmp_path / "a.json")
    assert (load_grid(tmp_path / "a.json").net.gen.max_q_mvar > 1e300).all()
