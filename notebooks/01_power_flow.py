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
# Given what every customer draws, what is the voltage everywhere in the grid? That is the power-flow problem, and every model in Part I tries to stand in for its solution. How hard is it to solve? This chapter assumes no knowledge of power systems. It follows section II of [Kaseb et al.](https://arxiv.org/abs/2311.06293), which is "the paper" throughout Part I, and *Paper 1* in the verdicts.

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
from gridqml.report import escape, number, say, show_answer, show_figure, show_table, use_style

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
# A town asks to connect a new factory. Its power will come through lines that already serve other customers, and the more a line carries, the more voltage is lost along it. If the voltage falls too far, motors overheat and equipment switches itself off. So the grid's operator computes the voltages before saying yes, and does so again for many hours of the year and for each line that might fail.
#
# For that purpose a grid is a graph. Its nodes are *buses*, the places where lines meet and customers connect. Its edges are lines and transformers. All that the customers at one bus draw is a *load*, measured in megawatts (MW). The loads that come with a grid's description are its *base case*.
#
# Voltages are given in *per unit* (pu), as a share of the voltage that the bus was built for. So 1 pu is normal everywhere, and operators typically stay within 5 to 10% of it. Powers can be given in per unit too, as a share of one agreed power.
#
# The paper uses two [textbook grids](../book/bibliography.md). One is a *transmission* system of four buses, the kind that carries bulk power between regions. The other is a distribution *feeder* of 33 buses, the kind that takes it from a substation to the streets.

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
# Start at a square and follow the colour. The transmission system is *meshed*: it has a loop, so power can reach a bus by two routes. The feeder is a tree, and its voltage falls along each branch. The bus with the lowest voltage is called the *weakest*.
#
# The paper modifies the four-bus system without saying how. We remove its generator and the load at its first bus. That leaves three loads of two numbers each, which are the six inputs of the paper's models. We call this grid `4-bus`.
#
# A second version, `4-bus-generator`, fits the paper's words as well. It keeps the generator at the power that it has in the textbook's solution, so the load at bus 4 is negative. [The comparison](07_comparison.ipynb) runs on both.
#
# ## Voltage and power are waves
#
# The grid carries alternating current: each voltage is a sine wave, at 50 or 60 cycles a second. All buses share one frequency, so two numbers describe the wave at bus $i$. They are its *magnitude* $v_i$ and its *phase angle* $\delta_i$, which says how far it runs ahead of a reference wave.
#
# Together they make one complex number, the *phasor* $V_i = v_i e^{\mathrm{j}\delta_i}$, where $\mathrm{j}$ is the imaginary unit. Like a quantum state, a grid is thus a vector of complex numbers in which only differences of phase matter. Unlike a quantum state, it is not normalised, and meters can read it without disturbing it.

# %% tags=["hide-input"]
phase = np.linspace(0, 720, 361)
lag = np.radians(35)
wave = np.cos(np.radians(phase))
figure, (left, right) = plt.subplots(1, 2, figsize=(7.6, 2.9))
left.plot(phase, wave, label="reference bus")
left.plot(phase, 0.8 * np.cos(np.radians(phase - 50)), "--", label="bus $i$")
arrow = {"arrowstyle": "<->", "color": "black", "shrinkA": 0, "shrinkB": 0}
left.annotate("", (410, 0), (410, 0.8), arrowprops=arrow)
left.annotate("", (360, 1.1), (410, 1.1), arrowprops=arrow)
left.text(404, 0.15, "$v_i$", ha="right")
left.text(385, 1.2, r"$\delta_i$", ha="center")
left.set(ylabel="Voltage ÷ its normal peak", ylim=(-1.1, 1.5))
drawn = 2 * wave * np.cos(np.radians(phase) - lag)
right.plot(phase, drawn, color="C3", label="voltage × current")
right.axhline(np.cos(lag), color="black", linestyle=":", label="its average, $p$")
right.fill_between(phase, drawn, where=drawn < 0, color="C1", linewidth=0, label="flows back")
right.set(ylabel="Power drawn (pu)")
for ax in (left, right):
    ax.set(xlabel="Time (degrees of a cycle)", xticks=range(0, 721, 180))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=0.8, fontsize=8)
show_figure(
    figure,
    "waves_diagram",
    "A sketch of two cycles of alternating current. Left: the voltage at a bus has a magnitude and "
    "an angle, which is negative here because the wave comes late. Right: the power drawn by a "
    "load whose current comes later than its voltage.",
)

# %% [markdown]
# On the right, the power dips below zero twice in each cycle. A motor's coils store energy and hand it back, so its current is out of step with the voltage.
#
# A load therefore takes two numbers as well. *Active* power $p$ is the average, which does work. *Reactive* power $q$ measures the part that only swings to and fro. It does no work, but its current loads the lines and lowers the voltage. Its unit is the megavar (Mvar), the counterpart of the MW.

# %% [markdown]
# ## The equations
#
# Three steps lead from the voltages to the powers. The first is Ohm's law. The current along a line is the difference $V_i - V_j$ between its ends, times the line's *admittance*: a complex number that says how easily it conducts.
#
# The second is Kirchhoff's law. The current $I_i$ that enters the grid at bus $i$ must leave along that bus's lines. Adding up their currents gives a sum that is linear in the voltages:
#
# $$
# I_i = \sum_j Y_{ij} V_j .
# $$
#
# $Y$ is the *admittance matrix*. An entry off its diagonal is minus the admittance between two buses, or zero if no line joins them. A diagonal entry adds up the admittances at one bus. So $Y$ is much like a graph's Laplacian, with complex weights.
#
# The third step is that power is voltage times current. For phasors, the current takes a complex conjugate, written as a bar, so that only the angle between the two waves counts:
#
# $$
# p_i + \mathrm{j}\,q_i = V_i \overline{I_i} = \sum_j V_i \overline{Y_{ij} V_j} .
# $$
#
# Now write $Y_{ij} = g_{ij} + \mathrm{j}\,b_{ij}$ and $\delta_{ij} = \delta_i - \delta_j$. Each term of the sum becomes $v_i v_j e^{\mathrm{j}\delta_{ij}} (g_{ij} - \mathrm{j}\,b_{ij})$. The real and imaginary parts are the *power-flow equations* (the paper's Eqs. 1–2):
#
# $$
# \begin{aligned}
# p_i &= \sum_j v_i v_j \left(g_{ij} \cos\delta_{ij} + b_{ij} \sin\delta_{ij}\right), \\
# q_i &= \sum_j v_i v_j \left(g_{ij} \sin\delta_{ij} - b_{ij} \cos\delta_{ij}\right).
# \end{aligned}
# $$
#
# These powers flow *into* the grid, so a load's are negative. Going from voltages to powers is easy. The problem is the way back, because it is the powers that we know, and the equations are quadratic in $V$.
#
# Each bus has four quantities and two equations, so two of the four must be given. Which two depends on its type:
#
# | Bus | Given | Unknown | What it is |
# |---|---|---|---|
# | Slack | $v$, $\delta$ | $p$, $q$ | The supply, which makes up the balance |
# | PQ | $p$, $q$ | $v$, $\delta$ | A load |
# | PV | $p$, $v$ | $q$, $\delta$ | A generator that holds its voltage; the paper's grids have none |
#
# The slack bus is the square in the picture of the grids, and its wave is the reference for all angles. Its power cannot be given in advance: it must also cover what the lines lose as heat, and that depends on the solution.
#
# ## Newton–Raphson
#
# No formula solves these equations on a general grid, so we improve a guess. Start *flat*, with every voltage at 1 pu and 0°. Compute the *mismatch* $(\Delta p, \Delta q)$: the powers that this guess implies, minus the given ones.
#
# The *Jacobian* is the matrix of the powers' derivatives with respect to the angles and magnitudes. If the equations were linear, its inverse would turn the mismatch into exactly the error of our guess. We subtract that, and repeat:
#
# $$
# \begin{pmatrix} \delta \\ v \end{pmatrix} \leftarrow \begin{pmatrix} \delta \\ v \end{pmatrix} - \left[ \frac{\partial (p, q)}{\partial (\delta, v)} \right]^{-1} \begin{pmatrix} \Delta p \\ \Delta q \end{pmatrix}.
# $$
#
# The derivatives come from the terms of the sum above. Differentiating a term by $\delta_i$ multiplies it by $\mathrm{j}$, and by $\delta_j$ multiplies it by $-\mathrm{j}$. Differentiating it by a magnitude divides it by that magnitude.
#
# Here is the method for the paper's grids. Their slack bus comes last in our order of the buses, and is left out of the update. We check the result against [pandapower](https://www.pandapower.org), an open-source power-flow program.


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
        jacobian = np.hstack([by_angle[:n, :n], by_magnitude[:n, :n]])
        mismatch = (power - injected)[:n]
        jacobian = np.r_[jacobian.real, jacobian.imag]  # the rows of p, then those of q
        step = np.linalg.solve(jacobian, np.r_[mismatch.real, mismatch.imag])
        delta[:n] -= step[:n]
        v[:n] -= step[n:]
        mismatches.append(abs(mismatch).max())
    return v, np.degrees(delta), mismatches


# %%
convergence, gaps = [], []
for name in ["4-bus", "33-bus"]:
    net, equations = grids[name].net, grids[name].equations
    injected = -equations.to_node["load"] @ (net.load.p_mw + 1j * net.load.q_mvar).to_numpy()
    v, delta, mismatches = newton_raphson(equations.admittance.toarray(), injected)
    gaps.append(abs(v[equations.node_of_bus] - net.res_bus.vm_pu).max())
    convergence += [(name, step, mismatch) for step, mismatch in enumerate(mismatches)]
assert max(gaps) < 1e-7

# %% tags=["hide-input"]
convergence = pd.DataFrame(convergence, columns=["grid", "step", "mismatch_pu"])
figure, ax = plt.subplots(figsize=(5.5, 3))
for (name, rows), style in zip(convergence.groupby("grid", sort=False), ["o-", "s--"], strict=True):
    ax.semilogy(rows.step, rows.mismatch_pu, style, label=name)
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
# The vertical axis is logarithmic, and the curves bend downwards on it: each step gains more digits than the last, because it roughly squares a small error. They level off at the limit of the computer's precision.
#
# That is the method that a learned model has to compete with. It takes a handful of steps, each one linear solve, and its answer is as exact as the computer's arithmetic. A bus has few lines, so on a large grid most of the Jacobian is zero, which keeps the solve cheap. [The fair trial](13_fair_trial.ipynb#what-an-engineer-checks) times the solver and the models side by side.
#
# ## Thousands at once
#
# Training data need many solutions of one grid. The library's `solve` takes a row of loads for each case. It factorises the base case's Jacobian once and iterates all the cases on it, which takes more steps but far cheaper ones. Any case that fails to converge gets full Newton–Raphson.
#
# Every later result rests on this solver, so we check it against pandapower too, on loads that vary at random.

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
# For scale, an operator cares about a hundredth of a per unit. Compare the table with that, and later with the errors of the learned models.
#
# ## Where solutions end
#
# A line can carry only so much. As the loads grow, the voltage falls, so the same power needs more current, which lowers the voltage further. Beyond a certain load the equations have no solution at all, and a real grid would suffer a *voltage collapse*.
#
# To find that limit, we multiply all the loads by one factor. We keep one factor that has a solution and one that has none, and halve the gap between them again and again.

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
# Like any quadratic, the equations can have more than one root. Below the limit there is a second solution, which delivers the same power at a low voltage and a high current. Grids are not run there.
#
# The two solutions meet at the limit. To reach the second one, we mirror a solution about that point and hand it to Newton–Raphson as its start. Then we walk down the branch, starting each case from the one before.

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
curve["iterations"], curve["limit_factor"] = upper.iterations, limit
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
    ax.set(xlabel="Load, as a multiple of the base load", xlim=(0, 1.2 * limit))
show_figure(
    figure,
    "nose_curve",
    f"The nose curve of the {escape(network)} grid: how the voltage at its weakest point falls as "
    "all customers draw more. Voltage is in per unit (pu), where 1 is normal. Grids run on the "
    f"solid line, which ends at {number(limit)} times the base load and "
    f"{number(nose.vm_pu[0, weakest])} pu. The dashed line is a second solution, and in the grey "
    "band there is none. On the right are the solver's steps to reach the solid line.",
    curve,
)

# %% [markdown]
# Follow the solid line to the tip of the "nose", where it turns vertical. There the Jacobian has no inverse, so look on the right for what happens to the solver's work close to it. Beyond the tip, `solve` marks a case as not converged, and gives NaN (not a number) for its voltages.


# %% tags=["hide-input"]
def answer(steps: int, name: str, limit: float, three: np.ndarray) -> str:
    """`three` holds the weakest bus's voltage at 0.7, 1 and 1.3 times the base load."""
    text = (
        f"**The standard method, Newton–Raphson, solves the paper's grids in {steps} steps at "
        "their usual demand, to nine decimal places.** That demand is the *base load*. On the "
        f"{escape(name)} grid there is a solution up to {number(limit)} times as much. "
    )
    if not np.isfinite(three).all():
        return text + "It cannot solve every load within 30% of the base load."
    fall, bend = abs(three[0] - three[2]), abs(three[1] - (three[0] + three[2]) / 2)
    if fall < 1e-9:
        return text + "Within 30% of the base load, the voltage at its weakest point does not move."
    shape = "almost a straight line" if bend < 0.05 * fall else "a clear curve"
    return text + (
        f"Within 30% of the base load, the voltage at its weakest point follows {shape}: it strays "
        f"from straight by {number(100 * bend / fall)}% of its change."
    )


three = at([0.7, 1, 1.3]).vm_pu[:, weakest]
steps = convergence[convergence.mismatch_pu < 1e-9].groupby("grid").step.min().max()

# %% tags=["remove-input"]
say(
    "Between 0.7 and 1.3 times the base load, the "
    f"weakest bus moves by {number(abs(three[0] - three[2]))} pu, and the curve strays from a "
    f"straight line by {number(abs(three[1] - (three[0] + three[2]) / 2))} pu."
    if np.isfinite(three).all()
    else "This grid has no solution at 1.3 times its base load."
)

# %% tags=["remove-input"]
show_answer(answer(steps, network, limit, three), figure="nose_curve")

# %% [markdown]
# The [next chapter](02_datasets.ipynb) draws most of its data from that stretch, so how straight it is decides how hard the learning task is.
#
# ## What this means for an engineer
#
# Power flow has an exact solver, and that solver reports when it fails. A learned model gives an approximation, and returns voltages even for loads that have no solution. It earns its place only by being faster over very many cases, or by working where the lines' admittances are unknown.
#
# A solution that exists need not be acceptable. Read off the nose curve where the voltage leaves the operator's band, and compare that load with the limit.
#
# This chapter does not show how a grid moves from one state to another, since power flow describes a steady state. It treats the three wires of a line as alike, and takes the lines' data as exact. Its limit is for loads that all grow together, and ignores that lines overheat and generators run out of reactive power.
#
# The [glossary](../book/glossary.md) explains each field's words to a reader from the other, and [Notation](../book/notation.md) lists the symbols.
#
# ## Exercises
#
# **1.** The lines of the 33-bus feeder lose the difference between what the slack bus supplies and what the loads draw. Use $Y$ and the solved voltages to compute that loss.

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
