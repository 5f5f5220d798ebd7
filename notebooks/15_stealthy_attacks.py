# ---
# jupyter:
#   gridqml:
#     cost: 6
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
# # Stealthy attacks
#
# A control room already checks its meters, against the grid's own equations. So the false data that matter are those that obey the equations. Can a learner catch what that check cannot, and does a quantum kernel help? This chapter joins the [power flow](01_power_flow.ipynb) of Part I to the [kernels](10_kernel_labelling.ipynb) of Part II.

# %% tags=["hide-input"]
import copy
import logging
import warnings
from collections.abc import Callable

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandapower as pp
import pandapower.estimation
import pandapower.topology
import pandas as pd
from scipy import linalg, stats
from sklearn.covariance import EmpiricalCovariance
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from gridqml.fdi import family_differences
from gridqml.grid import Meters, base_cases, load_grid, sample_cases
from gridqml.learn import Detector, alarm_scores, load_detectors, recall_at, use_cluster
from gridqml.parameters import (
    Device,
    Jobs,
    ModelsFile,
    Network,
    Qubits,
    Rate,
    Scheduler,
    Seed,
    SeedCount,
    Snapshots,
    Spans,
    check,
    draw_seeds,
)
from gridqml.quantum import FidelityKernel, QuantumFeatures
from gridqml.report import (
    COLOURS,
    describe_best,
    escape,
    interval,
    lines,
    number,
    percent_interval,
    say,
    show_figure,
    showing_warnings,
    use_style,
)
from gridqml.runtime import Stream, in_parallel

# %% tags=["parameters"]
network: Network = "case14"  # the grid: 4-bus, 33-bus, a pandapower.networks name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 6  # independent repeats
snapshots: Snapshots = 400  # to train on; as many validate, and as many test
load_spread: Rate = 0.1  # the loads' standard deviation, as a share of their base values
meter_noise: Rate = 0.02  # a power meter's standard deviation, as a share of the mean load
attack_sizes: Spans = [1.0, 2.0, 4.0, 8.0]  # the largest change to a meter, in its deviations
false_alarms: Rate = 0.05  # the share of normal snapshots that may raise an alarm
components: Qubits = 3  # inputs of the learners that are shown attacks
models: ModelsFile = ""  # a Python file that defines a list of your own `detectors`
n_jobs: Jobs = None  # processes to run the seeds on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({
    "Nearest neighbours": "orange", "RBF SVM": "green", "Gradient boosting": "purple",
    "Residual test": "black", "Distance from normal": "sky", "Projected kernel": "vermilion",
    "Fidelity kernel": "violet",
})  # fmt: skip

# %% [markdown]
# ## State estimation
#
# No meter is exact, so the control room installs more than it needs. We give every bus a meter for its voltage magnitude and its power, and every line one for its flow. The *state* $V$ is the voltages at all the buses, and $h(V)$ is what exact meters would read. From readings $z$ with errors of size $\sigma$, the *estimate* is the state with the smallest *misfit* $J$:
#
# $$
# \hat{V} = \arg\min_V J(V), \qquad J(V) = \sum_k \left( \frac{z_k - h_k(V)}{\sigma_k} \right)^2 .
# $$
#
# Gauss–Newton finds it much as [Newton–Raphson](01_power_flow.ipynb#newtonraphson) solves a power flow. Here it is on the IEEE 14-bus system, with the Jacobian by finite differences.

# %%
small = load_grid("case14")
meters = Meters(small, meter_noise)
z = meters.read(meters.states(base_cases(small)))[0]
z += np.random.default_rng(seed).normal(0, meters.sigma)

state = meters.base.copy()
for _ in range(10):
    nudges = 1e-6 * np.eye(len(state))
    jacobian = (meters.read(state + nudges) - meters.read(state - nudges)).T / 2e-6
    misfit = (z - meters.read(state[None])[0]) / meters.sigma
    state += np.linalg.lstsq(jacobian / meters.sigma[:, None], misfit)[0]

assert np.allclose(state, meters.estimate(z[None])[0], atol=1e-7)  # the library, for many at once

# %% [markdown]
# As a check, we hand the same readings to pandapower's estimator.

# %% tags=["hide-input"]
net, nodes = copy.deepcopy(small.net), small.equations.node_of_bus
in_mw = np.where(np.arange(len(z)) < 14, 1, net.sn_mva)
(v, p, q), (sv, sp, sq) = (np.split(a * in_mw, [14, 7 + len(z) // 2]) for a in (z, meters.sigma))
for bus, k in zip(net.bus.index, nodes, strict=True):
    for kind, value, deviation in [("v", v[k], sv[k]), ("p", -p[k], sp[k]), ("q", -q[k], sq[k])]:
        pp.create_measurement(net, kind, "bus", value, deviation, bus)
for k, line in enumerate(net.line.index, start=14):
    for kind, value, deviation in [("p", p[k], sp[k]), ("q", q[k], sq[k])]:
        pp.create_measurement(net, kind, "line", value, deviation, line, side="from")

logging.getLogger("pandapower").setLevel(logging.ERROR)
with warnings.catch_warnings(action="ignore"):
    pp.estimation.estimate(net, tolerance=1e-9, zero_injection=None)
gap = abs(net.res_bus_est.vm_pu - state[nodes]).max()
assert gap < 1e-6
say(f"Its voltage magnitudes are within {number(gap)} pu of ours.")

# %% [markdown]
# ## The test for bad data
#
# If the errors are only noise, the minimum of $J$ follows a chi-squared distribution, with as many degrees of freedom as there are meters beyond the number of unknowns. So the control room raises an alarm when $J$ exceeds that distribution's upper quantile. This is the *residual test*.
#
# A **crude attack** changes one meter. That contradicts its neighbours, and $J$ jumps. A **stealthy attack**, an idea due to [Liu, Ning and Reiter](../book/bibliography.md), picks a false state $V'$, and changes every affected meter to match:
#
# $$
# z' = z + h(V') - h(\hat{V}) .
# $$
#
# The misfit at $V'$ is then exactly the old misfit at $\hat{V}$. That takes an attacker who knows the grid's model and the estimate. Ours shifts the angle at one bus, which makes power seem to flow where it does not. We measure an attack by its largest change to any one meter, in that meter's standard deviations. A *snapshot* is one reading of every meter.

# %%
grid = load_grid(network)
meters, seeds = Meters(grid, meter_noise), draw_seeds(seed, n_seeds)
spare = len(meters.sigma) - len(meters.base)
threshold = stats.chi2.ppf(1 - false_alarms, spare)
targets = np.unique(grid.equations.node_of_bus[grid.load_buses])
targets = targets[targets < grid.equations.n_free]  # the slack's angle is the reference


def snapshot(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Noisy readings at random loads, and their estimates."""
    exact = meters.read(meters.states(sample_cases(grid, count, rng, load_spread)))
    z = rng.normal(exact, meters.sigma)
    estimates = meters.estimate(z)[0]
    solved = np.isfinite(estimates[:, 0])
    return z[solved], estimates[solved]


# %%
def stealthy(
    z: np.ndarray, estimates: np.ndarray, nodes: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """The readings, forged so that each snapshot's angle at its node seems shifted."""
    slopes = meters.jacobian[:, meters.nodes + nodes].toarray() / meters.sigma[:, None]
    reach = abs(slopes).max(axis=0)  # deviations per radian, at the meter that moves most
    shifted = estimates.copy()
    shifted[np.arange(len(z)), meters.nodes + nodes] += sizes / reach
    return z + meters.read(shifted) - meters.read(estimates)


# %% [markdown]
# We attack one bus both ways, in many snapshots, and estimate the state again.

# %%
rng = Stream.ATTACKS.rng(seed)
z, estimates = snapshot(5 * snapshots, rng)
target, size = rng.choice(targets), 15

crude = z.copy()
crude[:, meters.nodes + target] += size * meters.sigma[meters.nodes + target]  # its active power
forged = stealthy(z, estimates, np.full(len(z), target), np.full(len(z), size))
readings = {"No attack": z, "Crude attack": crude, "Stealthy attack": forged}
outcomes = {name: meters.estimate(each) for name, each in readings.items()}

# %% tags=["hide-input"]
misfits = pd.DataFrame({name: misfit for name, (_, misfit) in outcomes.items()})
figure, ax = plt.subplots(figsize=(7.2, 3))
bins = np.linspace(misfits.min().min(), misfits.max().max(), 90)
for name, style in zip(
    misfits, [{"alpha": 0.4}, {"alpha": 0.6}, {"histtype": "step", "lw": 1.5}], strict=True
):
    ax.hist(misfits[name].dropna(), bins, density=True, label=name, **style)
ax.plot(bins, stats.chi2.pdf(bins, spare), color="black", linewidth=1, label="Chi-squared")
ax.axvline(threshold, color="black", linestyle=":", label="Alarm")
ax.set(xlabel="Misfit $J$", ylabel="Density")
ax.legend(loc="upper right", ncols=2)
alarms = (~(misfits <= threshold)).mean()
show_figure(
    figure,
    "misfit",
    "The distribution of the misfit with no attack, a crude one and a stealthy one. Both attacks have "
    f"a size of {size} deviations. On {escape(grid.name)}, with "
    f"{spare:,} spare meters, the test is set to {false_alarms:.0%} false alarms and gives "
    f"{alarms['No attack']:.1%} over {len(z):,} snapshots. It catches {alarms['Crude attack']:.1%} of "
    f"the crude attacks, and {alarms['Stealthy attack']:.1%} of the stealthy ones.",
    misfits,
)

# %% tags=["hide-input"]
node_of = pd.Series(grid.equations.node_of_bus, grid.net.bus.index)
graph = nx.Graph(pp.topology.create_nxgraph(grid.net))
graph = graph.subgraph(list(nx.bfs_tree(graph, node_of.index[node_of == target][0]))[:30])
places, shown = nx.kamada_kawai_layout(graph, weight=None), node_of[list(graph)]
figure, axes = plt.subplots(2, 2, figsize=(7.6, 6))
maps = []
for column, name in zip(axes.T, ["Crude attack", "Stealthy attack"], strict=True):
    (before, *_), (after, *_) = outcomes["No attack"][0], outcomes[name][0]
    misfit = abs(readings[name][0] - meters.read(after[None])[0]) / meters.sigma
    moved = np.pad(np.degrees(abs(after - before)[meters.nodes :]), (0, meters.nodes))
    maps.append(
        pd.DataFrame(
            {
                "attack": name,
                "bus": shown.index,
                "moved_degree": moved[shown],
                "misfit_sigma": misfit[meters.nodes + shown],
            }
        )
    )
    column[0].set_title(f"{name}: $J$ = {outcomes[name][1][0]:.0f}, alarm at {threshold:.0f}")
labels = {
    "moved_degree": "Shift of the estimated angle (°)",
    "misfit_sigma": "Misfit of the bus's power meter (σ)",
}
for row, (quantity, label) in zip(axes, labels.items(), strict=True):
    scale = {
        "vmin": 0,
        "vmax": 1.3 * pd.concat(maps)[quantity].max(),
        "cmap": "Oranges",
        "edgecolors": "0.3",
    }
    for ax, values in zip(row, maps, strict=True):
        nx.draw_networkx_edges(graph, places, ax=ax, edge_color="0.5")
        drawn = nx.draw_networkx_nodes(
            graph, places, shown.index, 230, values[quantity], ax=ax, **scale
        )
        nx.draw_networkx_labels(graph, places, font_size=7, ax=ax)
        ax.set_axis_off()
    figure.colorbar(drawn, ax=row, label=label, shrink=0.9)
show_figure(
    figure,
    "network",
    "Maps of the buses around the target under a crude and a stealthy attack on one snapshot. The "
    "numbers are the buses' ids. The top row shows what the attacker gains, and the bottom row "
    "what the control room can see.",
    pd.concat(maps),
)

# %% [markdown]
# ## Catching what obeys the equations
#
# A stealthy state is *possible*, but it may not be *usual*: it implies loads that this grid does not normally have. So history can catch what physics cannot. In each seed the attacker has up to three buses to choose from, and shifts one of them up or down in half of the snapshots.


# %%
def history(each: int, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Snapshots, and their labels: 1 for an attack."""
    rng = Stream.SNAPSHOTS.rng(each)
    z, estimates = snapshot(3 * snapshots, rng)
    labels = rng.permutation(len(z)) % 2
    nodes = rng.choice(rng.permutation(targets)[:3], len(z))
    return stealthy(z, estimates, nodes, size * labels * rng.choice([-1, 1], len(z))), labels


# %% [markdown]
# Seven detectors compete. Two of them have never seen an attack: the **residual test** above, and the **distance from normal**. That is the *Mahalanobis distance* from the normal training snapshots, which measures each direction in units of how much the readings usually vary along it.
#
# The other five learn from attacks. A circuit takes only a few inputs, so all five get the same few: the directions in which the attacked training snapshots vary most, relative to the normal ones. This step is classical and uses the training labels, so it does part of every learner's work.


# %%
def summarise(z: np.ndarray, labels: np.ndarray, train: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each snapshot's squared distance from normal, and its inputs for the learners."""
    scaled = (z - z[train].mean(axis=0)) / meters.sigma
    normal, attacked = (
        EmpiricalCovariance().fit(scaled[train[labels[train] == k]]) for k in (0, 1)
    )
    usual = normal.covariance_ + np.eye(z.shape[1])  # a ridge of one meter's variance steadies it
    centred = scaled - normal.location_
    distance = np.sum(centred * np.linalg.solve(usual, centred.T).T, axis=1)

    top = [z.shape[1] - components, z.shape[1] - 1]
    x = scaled @ linalg.eigh(attacked.covariance_, usual, subset_by_index=top)[1]
    return distance, x / x[train].std()


# %% [markdown]
# Three of the learners are the [classical ones of Part II](12_detection.ipynb#is-the-classical-learner-a-fair-one). The other two put a [quantum kernel](10_kernel_labelling.ipynb#two-ideas-of-alike) into the same support-vector machine (SVM): the **projected** one, and the **fidelity** of the whole state, both on [that part's device](09_quantum_data.ipynb#the-device). Each learner has nine settings to try. [Detectors of your own](../book/reference/own-model.md), from the file that `models` names, get the same inputs.


# %%
def at_width(kernel: Callable, width: float) -> Callable:
    """The kernel, on inputs that are multiplied by a width."""

    def gram(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        scaled = width * a
        return kernel(scaled, scaled if a is b else width * b)

    return gram


def learners(each: int) -> list[Detector]:
    chain = QuantumFeatures(components, each, device=device)
    kernels = {
        "RBF SVM": lambda a, b: rbf_kernel(a, b, gamma=2),
        "Projected kernel": lambda a, b: rbf_kernel(chain(a), chain(b), gamma=1),
        "Fidelity kernel": FidelityKernel(chain.circuit(), device),
    }
    trees = {"learning_rate": [0.03, 0.1, 0.3], "max_depth": [2, 3, 5]}
    options = {
        "Nearest neighbours": (KNeighborsClassifier(), {"n_neighbors": range(1, 35, 4)}),
        "Gradient boosting": (HistGradientBoostingClassifier(max_iter=40), trees),
    }
    for name, kernel in kernels.items():
        widths = [at_width(kernel, width) for width in (0.05, 0.15, 0.45)]
        options[name] = SVC(), {"kernel": widths, "C": [0.3, 3, 30]}
    return [Detector(name, *option, scalers=[None]) for name, option in options.items()]


with showing_warnings():
    yours = load_detectors(models, taken=COLOURS)

# %% [markdown]
# A third of the snapshots train, a third choose each learner's setting, and a third test. The choice goes by the *area under the ROC curve*: the chance that an attack scores higher than a normal snapshot.
#
# As [in a recording](14_recordings.ipynb#rare-attacks), each detector's alarm is then set with hindsight, so that all raise the same share of false alarms on the test snapshots.


# %%
def contest(each: int, size: float) -> list[dict]:
    z, labels = history(each, size)
    train, validation, test = np.array_split(np.arange(len(z)), 3)
    distance, x = summarise(z, labels, train)

    misfit = np.nan_to_num(meters.estimate(z[test])[1], nan=1e300)  # no estimate is an alarm
    found, g = {"Residual test": misfit, "Distance from normal": distance[test]}, {}
    parts = [(x[rows], labels[rows]) for rows in (train, validation)]
    for detector in learners(each) + yours:
        model, _ = detector.tune(*parts, by="roc_auc", seed=each)
        found[detector.name] = alarm_scores(model, x[test])
        if detector.name in ["Projected kernel", "Fidelity kernel"]:  # for the next section
            g[detector.name] = family_differences(
                x[train], model[-1].kernel(x[train], x[train])
            ).g.min()
    return [
        {"model": name, "seed": each, "size": size, "g": g.get(name, np.nan)}
        | {"auc": roc_auc_score(labels[test], scores)}
        | {"caught": 100 * recall_at(labels[test], scores, false_alarms)}
        for name, scores in found.items()
    ]


jobs = [(each, size) for each in seeds for size in attack_sizes]
results = pd.DataFrame([row for rows in in_parallel(contest, jobs, n_jobs) for row in rows])

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7.6, 3.6))
lines(ax, results, "size", "caught", log=False, summary=percent_interval)
ax.set(xscale="log", xlabel="Size of the attack (deviations of a meter)", ylim=(0, 103))
ax.set_ylabel(f"Caught at {100 * false_alarms:g}% false alarms (%)")
ax.set_xticks(attack_sizes, [f"{size:g}" for size in attack_sizes])
ax.minorticks_off()
figure.legend(loc="outside right center")
show_figure(
    figure,
    "detectors",
    "The share of stealthy attacks that each detector catches, against their size. Bands are 95% intervals over seeds. "
    "A detector that guesses catches as large a share as its false alarms.",
    results,
)

# %% [markdown]
# ## Does $g$ predict where a quantum kernel helps?
#
# Given the inputs and two kernels, the [geometric difference](10_kernel_labelling.ipynb#the-hardest-labels) needs no labels, so it can be computed before a learner is trained. A small $g$ rules an advantage out. A large one says that *some* labels would favour the quantum kernel, but not that ours do. For each quantum kernel, at the width that it chose, we take the [smallest $g$ over a classical family](12_detection.ipynb#is-the-classical-learner-a-fair-one), and set it against the kernel's lead over the classical SVM.

# %%
auc = results.pivot(index=["seed", "size"], columns="model", values="auc")
quantum = results.dropna(subset="g").set_index(["seed", "size"])
quantum["lead"] = quantum.auc.values - auc["RBF SVM"][quantum.index].values
agreement = [stats.spearmanr(rows.g, rows.lead).statistic for _, rows in quantum.groupby("seed")]

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(6.6, 3.1))
for name, rows in quantum.groupby("model", sort=False):
    ax.scatter(rows.g, rows.lead, s=22, color=COLOURS[name], label=name)
ax.axhline(0, color="black", linewidth=1)
ax.set(
    xlabel="Smallest geometric difference $g$",
    ylabel="Lead in area under the ROC curve",
)
figure.legend(loc="outside right center")
link = interval(agreement, log=False).within(-1, 1)
finding = (
    "goes with a larger lead"
    if link.low > 0
    else "goes with a smaller lead"
    if link.high < 0
    else "does not clearly go with a larger lead"
)
show_figure(
    figure,
    "g_and_lead",
    "Each quantum kernel's lead over the RBF kernel against $g$, for every seed and size. The rank "
    f"correlation within a seed is {link}, so here a larger $g$ {finding}.",
    quantum.reset_index(),
)

# %% [markdown]
# ## The result

# %% tags=["remove-input"]
caught = results.pivot_table("caught", "seed", "model")
say(
    f"**Averaged over the sizes.** {describe_best(caught, 'caught')} The residual test catches "
    f"{percent_interval(caught['Residual test'])}%.\n\nAgainst the same SVM with a classical kernel, "
    f"the projected kernel differs by {interval(caught['Projected kernel'] - caught['RBF SVM'], log=False)} "
    f"points, and the fidelity kernel by {interval(caught['Fidelity kernel'] - caught['RBF SVM'], log=False)}."
    "\n\nThe learners were trained on attacks of the very size, and at the very buses, that they are tested on. The distance detector needs no examples of attacks. "
    "An attacker who also knows what is usual could stay inside it, and no detector here would help."
)

# %% [markdown]
# ## Exercises
#
# **1.** How many meters must the stealthy attacker control?

# %% tags=["solution"]
changes = abs(forged[0] - z[0]) / meters.sigma
say(
    f"{(changes > 1e-9).sum()} of {len(meters.sigma)}: the power meters at the bus, at its "
    "neighbours, and on the lines between them. Securing one adds to the misfit, but helps only if "
    f"the attack would move it well beyond its noise. Here {(changes > 3).sum()} move by more than "
    "3 deviations."
)

# %% [markdown]
# **2.** Try an attacker who knows what is usual, and reports a state that the grid really has at other times. What does the residual test see?

# %% tags=["solution"]
replayed = z + meters.read(np.roll(estimates, 1, axis=0)) - meters.read(estimates)
say(
    f"It raises an alarm for {np.mean(meters.estimate(replayed)[1] > threshold):.1%} of them. "
    "Each forged snapshot is a usual one, so only its order in time could give it away."
)
