# ---
# jupyter:
#   gridqml:
#     cost: 1
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: gridqml,-jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Power flow
#
# Given what every customer draws, what is the voltage everywhere in the grid? That is the power-flow problem, and every model in Part I tries to stand in for its solution. This chapter sets out the equations, solves them with Newton–Raphson, and finds where solutions stop existing. It follows section II of [Kaseb et al.](https://arxiv.org/abs/2311.06293), which is "the paper" throughout Part I, and *Paper 1* in the verdicts.
#
# The book joins two fields. The [glossary](../book/glossary.md) explains the words of each to a reader from the other, and [Notation](../book/notation.md) lists the symbols.

# %% tags=["hide-input"]
import copy

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandapower as pp
import pandapower.topology
import pandas as pd
from numpy.typing import ArrayLike

from gridqml.grid import PowerFlow, load_grid, sample_loads, solve
from gridqml.parameters import Count, Network, Seed, check
from gridqml.report import escape, number, say, show_figure, show_table, use_style

# %% tags=["parameters"]
network: Network = "4-bus"  # the grid: 4-bus, 4-bus-generator, 33-bus, a pandapower name or a file
seed: Seed = 0  # draws the load scenarios
n_checks: Count = 30  # scenarios that are checked against pandapower, on each grid

# %% tags=["hide-input"]
parameters = check(globals())
use_style()

# %% [markdown]
# ## Two small grids
#
# A grid is a graph. Its nodes are *buses*, and its edges are lines and transformers. The voltage at bus $i$ is a sine wave, described by its magnitude $v_i$ and its phase angle $\delta_i$. Magnitudes are given in *per unit* (pu), as a share of the nominal voltage, and operators typically keep them within 5 to 10% of 1.
#
# The paper uses two [textbook grids](../book/bibliography.md). One is a meshed transmission system of four buses, which it modifies without saying how. We remove its generator and the load at its first bus, which leaves the three loads that the paper's six features need. We call that `4-bus`. A second version, `4-bus-generator`, fits the paper's words as well: it keeps the generator at the power that it has in the textbook's solution, so the load at bus 4 is negative. [The comparison](07_comparison.ipynb) runs on both. The other grid is a distribution feeder of 33 buses.

# %%
grids = {name: load_grid(name) for name in dict.fromkeys(["4-bus", "33-bus", network])}
grid = grids[network]

# %% tags=["hide-input"]
# Each row of buses: its first and last bus, and where it starts.
rows = [(0, 17, 0, 0), (18, 21, 1, -1), (22, 24, 2, 1), (25, 32, 5, 1)]
layouts = {
    "4-bus": {0: (0, 1), 1: (1, 1), 2: (0, 0), 3: (1, 0)},
    "33-bus": {bus: (x + bus - a, y) for a, b, x, y in rows for bus in range(a, b + 1)},
}
figure, axes = plt.subplots(1, 2, figsize=(7.8, 2.3), width_ratios=[1, 4.5])
voltages = []
for ax, name, size in zip(axes, ["4-bus", "33-bus"], [300, 150], strict=True):
    net = grids[name].net
    graph = nx.Graph(pp.topology.create_nxgraph(net))
    places = layouts[name]
    slack = list(net.ext_grid.bus)
    nx.draw_networkx_edges(graph, places, ax=ax, edge_color="0.45")
    for buses, shape in ((slack, "s"), ([bus for bus in graph if bus not in slack], "o")):
        shade = {"node_color": net.res_bus.vm_pu[buses], "vmin": 0.89, "vmax": 1, "cmap": "viridis"}
        nodes = nx.draw_networkx_nodes(graph, places, buses, size, node_shape=shape, ax=ax, **shade)
    for bus, place in places.items():
        ink = "black" if net.res_bus.vm_pu[bus] > 0.955 else "white"
        ax.annotate(bus + 1, place, ha="center", va="center", fontsize=7.5, color=ink)
    ax.set_title(f"{name}: {net.load.p_mw.sum():g} MW")
    ax.margins(x=0.2 if name == "4-bus" else 0, y=0.15)
    ax.set_axis_off()
    voltages.append(net.res_bus[["vm_pu", "va_degree"]].assign(grid=name, bus=net.bus.index + 1))
figure.colorbar(nodes, ax=axes, label="Voltage (pu)", pad=0.01)
show_figure(
    figure,
    "grids",
    "The two grids, with each bus coloured by its voltage at the base loads. Power enters at the "
    "square bus, and every other bus has a load. The voltage sags along the way.",
    pd.concat(voltages),
)

# %% [markdown]
# ## The equations
#
# The lines are summed up in the admittance matrix $Y$, with entries $g_{ij} + \mathrm{j}\,b_{ij}$. Here $\mathrm{j}$ is the imaginary unit. *Active* power $p$ does work, while *reactive* power $q$ only swings to and fro within each cycle, but loads the lines too. Ohm's and Kirchhoff's laws give both, as they flow into the grid at each bus (the paper's Eqs. 1–2):
#
# $$
# \begin{aligned}
# p_i &= \sum_j v_i v_j \left(g_{ij} \cos\delta_{ij} + b_{ij} \sin\delta_{ij}\right), \\
# q_i &= \sum_j v_i v_j \left(g_{ij} \sin\delta_{ij} - b_{ij} \cos\delta_{ij}\right),
# \end{aligned}
# \qquad \delta_{ij} = \delta_i - \delta_j .
# $$
#
# With complex voltages $V_i = v_i e^{\mathrm{j}\delta_i}$ both fit on one line: $p + \mathrm{j}q = V \odot \overline{YV}$. Going from voltages to powers is easy. The problem is the way back, because it is the powers that we know.
#
# Each bus has four quantities, and two of them are given:
#
# | Bus | Given | Unknown | What it is |
# |---|---|---|---|
# | Slack | $v$, $\delta$ | $p$, $q$ | The supply, which makes up the balance |
# | PQ | $p$, $q$ | $v$, $\delta$ | A load |
# | PV | $p$, $v$ | $q$, $\delta$ | A generator that holds its voltage; the paper's grids have none |
#
# ## Newton–Raphson
#
# Start *flat*, with every voltage at 1 pu and 0°. Compute the mismatch $(\Delta p, \Delta q)$ between the powers that this guess implies and the given ones. Then follow the *Jacobian*, the matrix of their derivatives, to where the mismatch would vanish if the equations were linear, and repeat:
#
# $$
# \begin{pmatrix} \delta \\ v \end{pmatrix} \leftarrow \begin{pmatrix} \delta \\ v \end{pmatrix} - \left[ \frac{\partial (p, q)}{\partial (\delta, v)} \right]^{-1} \begin{pmatrix} \Delta p \\ \Delta q \end{pmatrix}.
# $$
#
# Here it is for the paper's grids, whose slack bus comes last in our order of the buses.


# %%
def newton_raphson(admittance: np.ndarray, injected: np.ndarray, steps: int = 6) -> tuple:
    """The voltages, and the largest mismatch before each step."""
    n = len(injected) - 1
    v, delta, mismatches = np.ones(n + 1), np.zeros(n + 1), []
    for _ in range(steps):
        voltage = v * np.exp(1j * delta)
        terms = voltage[:, None] * np.conj(admittance * voltage)  # the terms of both sums
        power = terms.sum(axis=1)
        by_angle = 1j * (np.diag(power) - terms)
        by_magnitude = (np.diag(power) + terms) / v
        slopes = np.hstack([by_angle[:n, :n], by_magnitude[:n, :n]])
        mismatch = (power - injected)[:n]
        step = np.linalg.solve(np.r_[slopes.real, slopes.imag], np.r_[mismatch.real, mismatch.imag])
        delta[:n] -= step[:n]
        v[:n] -= step[n:]
        mismatches.append(abs(mismatch).max())
    return v, np.degrees(delta), mismatches


# %%
convergence, gaps = [], []
for name in ["4-bus", "33-bus"]:
    net, equations = grids[name].net, grids[name].equations
    injected = -equations.load_to_node @ (net.load.p_mw + 1j * net.load.q_mvar).to_numpy()
    v, delta, mismatches = newton_raphson(equations.admittance.toarray(), injected)
    gaps.append(abs(v[equations.node_of_bus] - net.res_bus.vm_pu).max())
    convergence += [(name, step, mismatch) for step, mismatch in enumerate(mismatches)]
assert max(gaps) < 1e-7

# %% tags=["hide-input"]
convergence = pd.DataFrame(convergence, columns=["grid", "step", "mismatch_pu"])
figure, ax = plt.subplots(figsize=(5.5, 3))
for name, rows in convergence.groupby("grid", sort=False):
    ax.semilogy(rows.step, rows.mismatch_pu, marker="o", label=name)
ax.set(xlabel="Steps taken", ylabel="Largest power mismatch (pu)")
ax.legend()
show_figure(
    figure,
    "convergence",
    "Newton–Raphson's mismatch from a flat start. The number of correct digits roughly doubles "
    "with each step, until rounding stops it. The final voltages are within "
    f"{number(max(gaps))} pu of pandapower's.",
    convergence,
)

# %% [markdown]
# That is the method that a learned model has to compete with: a handful of steps, each one sparse linear solve, and an answer as exact as the computer's arithmetic. [The fair trial](13_fair_trial.ipynb#what-an-engineer-checks) times the two side by side.
#
# ## Thousands at once
#
# Training data need many solutions of one grid. The library's `solve` takes a row of loads for each case. It factorises the base case's Jacobian once and iterates all the cases on it, which takes more steps but far cheaper ones. Any case that stalls gets full Newton–Raphson. We check it against [pandapower](https://www.pandapower.org), on loads that vary at random.

# %%
checks = []
for name, each in grids.items():
    p_mw, q_mvar = sample_loads(each, n_checks, np.random.default_rng(seed))
    flow = solve(each, p_mw, q_mvar)

    net = copy.deepcopy(each.net)
    for case in np.flatnonzero(flow.converged):
        net.load["p_mw"], net.load["q_mvar"] = p_mw[case], q_mvar[case]
        pp.runpp(net, numba=False, lightsim2grid=False, tolerance_mva=1e-9, max_iteration=50)
        reference = net.res_bus.loc[net.bus.index]
        vm_gap = abs(flow.vm_pu[case] - reference.vm_pu).max()
        va_gap = abs(flow.va_degree[case] - reference.va_degree).max()
        checks.append((name, vm_gap, va_gap))

# %% tags=["hide-input"]
checks = pd.DataFrame(checks, columns=["grid", "vm_pu", "va_degree"])
largest = checks.groupby("grid", sort=False).agg({"vm_pu": ["size", "max"], "va_degree": "max"})
largest.columns = ["Cases solved", "Magnitude (pu)", "Angle (degrees)"]
show_table(
    largest.reset_index(names="Grid"),
    "against_pandapower",
    "The largest difference from pandapower, over all buses and cases.",
    checks,
)

# %% [markdown]
# ## Where solutions end
#
# A line can carry only so much. As the loads grow, the voltage falls, so the same power needs more current, which lowers the voltage further. Beyond a certain load the equations have no solution at all, and a real grid would collapse. We scale all loads together, and close in on that limit by bisection.

# %%
base_p, base_q = grid.net.load.p_mw.to_numpy(), grid.net.load.q_mvar.to_numpy()


def at(factors: ArrayLike, **options: object) -> PowerFlow:
    return solve(grid, np.outer(factors, base_p), np.outer(factors, base_q), **options)


limit, beyond = 1.0, 1024.0
for _ in range(30):
    middle = (limit + beyond) / 2
    limit, beyond = (middle, beyond) if at(middle).converged[0] else (limit, middle)

factors = limit * (1 - np.linspace(0.003, 0.97, 60) ** 2)  # from the limit downwards
upper = at(factors, method="newton")

# %% [markdown]
# Below the limit there is a second solution, at a low voltage and a high current. The two meet at the limit. To reach the second one, we mirror a solution about that point and hand it to Newton–Raphson as its start. Then we walk down the branch, starting each case from the one before.

# %%
nose = at(limit)
start, lower = (2 * nose.vm_pu - upper.vm_pu[0], 2 * nose.va_degree - upper.va_degree[0]), []
for factor in factors:
    start = at(factor, start=start, method="newton")
    if not start.converged[0]:
        break
    lower.append(start.vm_pu[0])

# %% tags=["hide-input"]
weakest = np.nanargmin(nose.vm_pu[0])
curve = pd.DataFrame({"load_factor": factors, "upper_pu": upper.vm_pu[:, weakest]})
curve["lower_pu"] = pd.Series([vm_pu[weakest] for vm_pu in lower], dtype=float)
curve["iterations"] = upper.iterations
figure, (left, right) = plt.subplots(1, 2, width_ratios=[3, 2])
left.plot(factors, curve.upper_pu, label="operating solution")
left.plot(factors, curve.lower_pu, "--", label="low-voltage solution")
left.set(ylabel="Voltage at the weakest bus (pu)", ylim=(0, None))
left.legend(loc="center left")
right.plot(factors, curve.iterations, drawstyle="steps-mid")
right.set(ylabel="Newton–Raphson steps", ylim=(0, None))
right.yaxis.get_major_locator().set_params(integer=True)
for ax in (left, right):
    ax.axvspan(limit, 1.2 * limit, color="0.85", linewidth=0)
    ax.set(xlabel="Load, as a multiple of the base case", xlim=(0, 1.2 * limit))
show_figure(
    figure,
    "nose_curve",
    f"The nose curve of the {escape(network)} grid, and the steps that its operating solution "
    f"takes. Solutions end at {number(limit)} times the base load, where the weakest bus is at "
    f"{number(nose.vm_pu[0, weakest])} pu. In the grey band `solve` marks a case as not converged, "
    "and gives NaN for its voltages.",
    curve,
)

# %% tags=["remove-input"]
three = at([0.7, 1, 1.3]).vm_pu[:, weakest]
say(
    "Near the base load the curve is much straighter. Between 0.7 and 1.3 times that load the "
    f"weakest bus moves by {number(abs(three[0] - three[2]))} pu, and the curve strays from a "
    f"straight line by {number(abs(three[1] - (three[0] + three[2]) / 2))} pu."
    if np.isfinite(three).all()
    else "This grid has no solution at 1.3 times its base load."
)

# %% [markdown]
# The [next chapter](02_datasets.ipynb) draws its data from that stretch, so how straight it is decides how hard the learning task is.
#
# ## Exercises
#
# **1.** The lines of the 33-bus feeder lose the difference between what the slack bus supplies and what the loads draw. Compute that loss from the solved voltages and $Y$.

# %% tags=["solution"]
feeder = grids["33-bus"]
voltage = feeder.equations.base[:, 0]
losses_kw = (
    1e3 * feeder.net.sn_mva * (voltage * np.conj(feeder.equations.admittance @ voltage)).sum()
)
say(
    f"The injections sum to {losses_kw.real:.2f} kW. "
    f"pandapower's line losses are {1e3 * feeder.net.res_line.pl_mw.sum():.2f} kW."
)

# %% [markdown]
# **2.** Capacitors beside the loads supply reactive power on the spot. How far does the lowest voltage rise if they cancel every load's $q$?

# %% tags=["solution"]
before, after = np.nanmin(solve(grid, [base_p, base_p], [base_q, 0 * base_q]).vm_pu, axis=1)
say(f"The lowest voltage goes from {before:.3f} pu to {after:.3f} pu.")
