"""Batches of power flows, beside lightsim2grid, power-grid-model and pandapower."""

import copy
import warnings
from functools import partial

import numpy as np
import pandapower as pp
from timing import Job, Race

from gridqml.grid import Grid, load_grid, sample_loads, solve

CASES, TOLERANCE_PU, SPREAD = 5000, 1e-8, 0.1
LIGHTSIM = ("NR_KLU", "NRSing_KLU", "NRSing_KLUStaticPivot", "FDPF_XB_KLU", "FDPF_BX_KLU")


def _lightsim2grid(grid: Grid, p: np.ndarray, q: np.ndarray) -> dict[str, Job]:
    """Each of its fast algorithms, started from the base case as we are."""
    from lightsim2grid.injectionSweep import InjectionSweepCPP
    from lightsim2grid.network import init_from_pandapower

    with warnings.catch_warnings(action="ignore"):
        model = init_from_pandapower(copy.deepcopy(grid.net))
    start = grid.base_voltage[0] * np.exp(1j * np.radians(grid.base_voltage[1]))

    def run(sweep: InjectionSweepCPP) -> np.ndarray:
        sweep.modify_load_p(p)
        sweep.modify_load_q(q)
        sweep.compute(start, 100, TOLERANCE_PU * grid.net.sn_mva)
        return sweep.get_voltages()

    peers = {}
    for algorithm in LIGHTSIM:
        model.change_algorithm(algorithm)
        sweep = InjectionSweepCPP(model)
        sweep.change_algorithm(algorithm)
        peers[f"lightsim2grid, {algorithm}"] = partial(run, sweep)
    return peers


def _power_grid_model(grid: Grid, p: np.ndarray, q: np.ndarray) -> dict[str, Job]:
    """Both of its iterative methods, on columnar data. It has no generator that holds a voltage."""
    from power_grid_model import PowerGridModel, initialize_array

    net, ids = grid.net, iter(range(10**9))
    if len(net.gen) or len(net.trafo):
        return {}

    def table(kind: str, rows: int, **columns: object) -> np.ndarray:
        array = initialize_array("input", kind, rows)
        for name, values in ({"id": [next(ids) for _ in range(rows)]} | columns).items():
            array[name] = values
        return array

    line, source = net.line[net.line.in_service], net.ext_grid
    ends = {"from_node": line.from_bus, "to_node": line.to_bus, "from_status": 1, "to_status": 1}
    ohms = {"r1": line.r_ohm_per_km * line.length_km, "x1": line.x_ohm_per_km * line.length_km}
    tables = {
        "node": table("node", len(net.bus), u_rated=1e3 * net.bus.vn_kv),
        "line": table("line", len(line), **ends, **ohms, c1=0, tan1=0),
        "source": table("source", 1, node=source.bus, status=1, u_ref=source.vm_pu, sk=1e40),
        "sym_load": table(
            "sym_load",
            len(net.load),
            node=net.load.bus,
            status=1,
            type=0,
            p_specified=0,
            q_specified=0,
        ),
    }
    run = partial(
        PowerGridModel(tables).calculate_power_flow,
        update_data={"sym_load": {"p_specified": 1e6 * p, "q_specified": 1e6 * q}},
        output_component_types={"node": ["u_pu", "u_angle"]},
        error_tolerance=TOLERANCE_PU,
        threading=-1,
    )
    methods = ("newton_raphson", "iterative_current")
    return {f"power-grid-model, {m}": partial(run, calculation_method=m) for m in methods}


def flows(name: str) -> Race:
    net = load_grid(name).net
    # lightsim2grid reads case118's negative magnetising currents differently, by 0.014 pu.
    net.trafo["i0_percent"] = net.trafo.i0_percent.clip(0)
    grid = load_grid(net)
    p, q = sample_loads(grid, CASES, np.random.default_rng(0), SPREAD)
    flow, done = solve(grid, p, q), CASES if len(net.bus) < 1000 else CASES // 10
    peers = _lightsim2grid(grid, p[:done], q[:done]) | _power_grid_model(grid, p[:done], q[:done])
    ours = flow.vm_pu[:done] * np.exp(1j * np.radians(flow.va_degree[:done]))
    assert flow.converged.all()
    for peer, run in peers.items():
        if isinstance(theirs := run(), dict):
            theirs = theirs["node"]["u_pu"] * np.exp(1j * theirs["node"]["u_angle"])
        np.testing.assert_allclose(ours, theirs, atol=1e-7, rtol=0, err_msg=peer)
    work = f"{CASES:,} power flows, {len(net.bus):,} buses"
    return Race(work, 3, lambda: solve(grid, p, q), peers, done / CASES)


def flows_in_pandapower() -> Race:
    grid, looped = load_grid("33-bus"), 50
    p, q = sample_loads(grid, CASES, np.random.default_rng(0), SPREAD)
    net, recycled = copy.deepcopy(grid.net), {"bus_pq": True, "trafo": False, "gen": False}
    pp.runpp(net, lightsim2grid=False, tolerance_mva=1e-9)

    def loop() -> list[np.ndarray]:
        voltages = []
        for net.load["p_mw"], net.load["q_mvar"] in zip(p[:looped], q[:looped], strict=True):
            pp.runpp(net, lightsim2grid=False, tolerance_mva=1e-9, recycle=recycled)
            voltages.append(net.res_bus.vm_pu.to_numpy().copy())
        return voltages

    np.testing.assert_allclose(solve(grid, p, q).vm_pu[:looped], loop(), atol=1e-8, rtol=0)
    work, peers = (
        "The same on 33 buses, against pandapower",
        {"runpp, with numba and recycling": loop},
    )
    return Race(work, 0, lambda: solve(grid, p, q), peers, looped / CASES)
