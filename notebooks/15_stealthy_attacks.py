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
# A control room already checks its meters, against the grid's own equations. So the false data that matter are those that obey the equations. Can a learner catch what that check cannot, and does a quantum kernel help? This chapter follows neither paper: it joins the [power flow](01_power_flow.ipynb) of Part I to the [kernels](10_kernel_labelling.ipynb) of Part II.

# %% tags=["hide-input"]
import copy
import logging
import warnings
from collections.abc import Callable
from itertools import cycle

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
from gridqml.grid import Attacker, Meters, base_cases, load_grid
from gridqml.learn import use_cluster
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
    beats,
    describe_best,
    escape,
    interval,
    leaders,
    listed,
    literal,
    number,
    palette,
    percent_interval,
    say,
    show_advice,
    show_answer,
    show_figure,
    show_table,
    showing_warnings,
    use_style,
)
from gridqml.runtime import Stream, in_parallel
from gridqml.trial import Detector, alarm_scores, load_detectors, recall_at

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
# Operators act on what they believe the grid is doing. If false readings show an overloaded line as safe, nobody relieves it. Their defence is that readings have to agree with each other: the power that flows into a *bus*, a node of the grid, must also flow out.
#
# No meter is exact, so the control room installs more than it needs. We meter the voltage magnitude and the active and reactive power at every bus, and the flow on every line.
#
# The *state* $V$ is the magnitude and angle of the voltage at every bus. It fixes every flow, so the grid's equations give $h_k(V)$, what meter $k$ would read if it were exact. The real reading $z_k$ has an error with a standard deviation of $\sigma_k$. We divide each disagreement by that deviation, so that a poor meter counts for less, and sum the squares into the *misfit* $J$. The *estimate* $\hat{V}$ is the state with the smallest misfit:
#
# $$
# \begin{aligned}
# J(V) &= \sum_k \left( \frac{z_k - h_k(V)}{\sigma_k} \right)^2 , \\
# \hat{V} &= \arg\min_V J(V) .
# \end{aligned}
# $$
#
# The Gauss–Newton method finds it much as [Newton–Raphson](01_power_flow.ipynb#newtonraphson) solves a power flow. It replaces $h$ by its tangent at the present guess, solves that linear least-squares problem, and repeats. The tangent's derivatives form the Jacobian, which we take by finite differences. Here it is on a standard test grid, the IEEE 14-bus system.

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
say(f"Its voltage magnitudes are within {number(gap)} per unit of ours.")

# %% [markdown]
# ## The test for bad data
#
# If the errors are only noise, each meter adds about 1 to $J$ at the true state. Fitting the state absorbs one such unit for each unknown. So the smallest $J$ is near the number of *spare* meters, those beyond the number of unknowns. More exactly, it follows a chi-squared distribution with that many degrees of freedom.
#
# The control room raises an alarm when $J$ exceeds a value that noise alone would rarely reach. This is the *residual test*. The share of normal readings that trip it anyway is its *false-alarm rate*.
#
# A **crude attack** changes one meter. That contradicts its neighbours, and $J$ jumps. A **stealthy attack**, an idea due to [Liu, Ning and Reiter](../book/bibliography.md), picks a false state $V'$, and changes every affected meter to match:
#
# $$
# z' = z + h(V') - h(\hat{V}) .
# $$
#
# Subtract $h(V')$ from both sides, and $z' - h(V') = z - h(\hat{V})$. Every meter disagrees with the false state exactly as much as it did with the true estimate. So the smallest misfit cannot rise, however large the lie, and the test has nothing to see.
#
# That takes an attacker who knows the grid's model and the estimate. Ours shifts the voltage angle at one bus. Power flows along differences of angle, so this makes it seem to flow where it does not.
#
# The *size* of an attack is its largest change to any one meter, in that meter's standard deviations. An attack of size 1 is thus as small as the noise. A *snapshot* is one reading of every meter, and we draw new loads for each.

# %%
grid = load_grid(network)
attacker, seeds = Attacker(grid, meter_noise, load_spread), draw_seeds(seed, n_seeds)
meters = attacker.meters
spare = len(meters.sigma) - len(meters.base)
threshold = stats.chi2.ppf(1 - false_alarms, spare)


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
z, estimates = attacker.snapshots(5 * snapshots, rng)
target, size = rng.choice(attacker.targets), 15

crude = z.copy()
crude[:, meters.nodes + target] += size * meters.sigma[meters.nodes + target]  # its active power
attack = z, estimates, np.full(len(z), target), np.full(len(z), size)
forged = stealthy(*attack)
assert np.allclose(forged, attacker.forge(*attack))  # the library's, which we use from here on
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
    f"the crude attacks, and {alarms['Stealthy attack']:.1%} of the stealthy ones. The stealthy "
    "attack is drawn as an outline, so that it shows where it coincides with no attack.",
    misfits.assign(Alarm=threshold).join(
        pd.DataFrame({"Chi-squared at": bins, "Chi-squared": stats.chi2.pdf(bins, spare)}),
        how="outer",
    ),
)

# %% [markdown]
# Whatever lies to the right of the dotted line raises an alarm. See which attack moves the misfit across it, and which leaves the distribution where noise put it. The next figure shows where in the grid each one acts.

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
        "linewidths": np.where(shown == target, 3, 1),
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
    "numbers are the buses' ids, and the target has a thick ring. The top row shows what the "
    "attacker gains, and the bottom row what the control room can see.",
    pd.concat(maps),
)

# %% [markdown]
# A dark bus in the top row is one about which the control room is misled. A dark bus in the bottom row is a clue that points to the attack. The attacker wants the first without the second.

# %% [markdown]
# ## Catching what obeys the equations
#
# A stealthy state is *possible*, but it may not be *usual*: it implies loads that this grid does not normally have. So history can catch what physics cannot. In each seed the attacker has up to three buses to choose from, and shifts one of them up or down in half of the snapshots.
#
# Seven detectors compete. Two of them have never seen an attack: the **residual test** above, and the **distance from normal**. That is the *Mahalanobis distance* $d$ from the normal training snapshots, whose mean is $\mu$ and whose covariance matrix is $C$:
#
# $$
# d^2 = (z - \mu)^\top C^{-1} (z - \mu) .
# $$
#
# Dividing by $C$ measures each direction in units of how much the readings usually vary along it. A change that the loads often cause counts for little, and one that they never cause counts for much.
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
# Three of the learners are the [classical ones of Part II](12_detection.ipynb#is-the-classical-learner-a-fair-one): nearest neighbours, gradient boosting, and a support-vector machine (SVM). An SVM judges a snapshot by its likeness to the training snapshots. Its *kernel* $k(a, b)$ is the measure of likeness between two inputs $a$ and $b$. The classical choice is the radial basis function (RBF), $e^{-\gamma \lVert a - b \rVert^2}$, which falls with distance at a rate $\gamma$.
#
# The other two put a [quantum kernel](10_kernel_labelling.ipynb#two-ideas-of-alike) into the same SVM. The inputs set the gates of [Part II's circuit](09_quantum_data.ipynb#the-device), which leaves its qubits in a quantum state.
#
# - The **projected kernel** measures each qubit, and applies the RBF to the averages of those measurements.
# - The **fidelity kernel** compares the two whole quantum states. It is 1 if they are the same, and 0 if a measurement could always tell them apart.
#
# Each learner has nine settings to try, and a classical one's include scikit-learn's default. For the kernels those are three *widths*, factors that multiply the inputs (so a larger one narrows the kernel), and three penalties on training errors. [Detectors of your own](../book/reference/own-model.md), from the file that `models` names, get the same inputs.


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
    trees = {"learning_rate": [0.03, 0.1, 0.3], "max_depth": [2, 3, None]}
    options = {
        "Nearest neighbours": (KNeighborsClassifier(), {"n_neighbors": range(1, 35, 4)}),
        "Gradient boosting": (HistGradientBoostingClassifier(), trees),
    }
    default = (2 * components) ** -0.5  # gives the RBF kernel scikit-learn's γ, 1 / inputs
    for name, kernel in kernels.items():
        widths = [at_width(kernel, default * share) for share in (1 / 9, 1 / 3, 1)]
        options[name] = SVC(), {"kernel": widths, "C": [1, 10, 100]}
    return [Detector(name, *option, scalers=[None]) for name, option in options.items()]


with showing_warnings():
    yours = load_detectors(models, taken=COLOURS)

# %% [markdown]
# A third of the snapshots train, a third choose each learner's setting, and a third test. The choice goes by the *area under the ROC curve* (receiver operating characteristic), which is the chance that an attack scores higher than a normal snapshot.
#
# As [in a recording](14_recordings.ipynb#rare-attacks), each detector's alarm is then set with hindsight, so that all raise the same share of false alarms on the test snapshots.


# %%
def contest(each: int, size: float) -> list[dict]:
    z, labels = attacker.history(3 * snapshots, size, Stream.SNAPSHOTS.rng(each))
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
figure, ax = plt.subplots(figsize=(7.6, 4.2 + 0.1 * len(yours)))
colours, sizes = palette(results.model), sorted(set(attack_sizes))
shifts = np.linspace(-0.33, 0.33, len(colours))
for (name, rows), shift, marker in zip(
    results.groupby("model", sort=False), shifts, cycle("Xvos^DP")
):
    mean, low, high = zip(
        *(percent_interval(v) for _, v in rows.groupby("size").caught), strict=True
    )
    places = np.arange(len(sizes)) + shift
    ax.vlines(places, low, high, color=colours[name], linewidth=1.2)
    ax.plot(places, mean, marker, color=colours[name], markersize=6, label=literal(name))
ax.axhline(100 * false_alarms, color="0.4", linestyle=":", linewidth=1, label="A guess")
ax.set(xlabel="Size of the attack (standard deviations of a meter's noise)", ylim=(-3, 103))
ax.set_ylabel(f"Caught at {100 * false_alarms:g}% false alarms (%)")
ax.set_xticks(range(len(sizes)), [f"{size:g}" for size in sizes])
ax.set_xticks(np.arange(len(sizes) - 1) + 0.5, minor=True)
ax.grid(False, axis="x")
ax.grid(True, "minor", axis="x", color="0.8")
figure.legend(loc="outside lower center", ncols=3 if yours else 4)
show_figure(
    figure,
    "detectors",
    "The share of stealthy attacks that each detector catches, for each size of attack. Detectors "
    "stand side by side, since their scores can coincide, and bars are 95% intervals over repeats. The "
    "residual test is the control room's own check. The projected and fidelity kernels are quantum "
    "versions of the *RBF SVM*, a classical support-vector machine.",
    results.assign(guess=100 * false_alarms),
)

# %% [markdown]
# Compare heights within a group. A detector on the dotted line does no better than a guess, which catches as large a share as its false alarms.
#
# ### Which detector leads at which size?
#
# Each seed attacks different buses, and some buses are easier to watch than others. That lengthens all the bars together, so their overlap is a poor test. Within a seed, though, all detectors face the same snapshots. We therefore subtract their scores seed by seed, and take the 95% interval of that *paired* difference.
#
# One detector clearly beats another if that interval lies above zero. A *leader* clearly beats every other. If there is none, the detectors that nobody clearly beats *tie* for first place.


# %%
by_size = {
    size: rows.pivot_table("caught", "seed", "model", sort=False)
    for size, rows in results.groupby("size")
}
caught = results.pivot_table("caught", "seed", "model", sort=False)  # averaged over the sizes

# %% tags=["hide-input"]
judged = {f"Size {size:g}": scores for size, scores in by_size.items()} | {"Average": caught}
means = pd.DataFrame({size: scores.mean() for size, scores in judged.items()})
show_table(
    means.rename_axis("Detector").reset_index(),
    "by_size",
    f"The mean share of attacks caught, in percent, at {100 * false_alarms:g}% false alarms.",
    formats="{:.1f}".format,
)
table = []
for size, scores in judged.items():
    tied = leaders(scores)
    gains = (scores[f"{kernel} kernel"] - scores["RBF SVM"] for kernel in ["Projected", "Fidelity"])
    outcome = "A tie" if tied[1:] else "A leader"
    table.append((size, outcome, "; ".join(tied), *(interval(gain, log=False) for gain in gains)))
columns = ["Attack", "Outcome", "In first place", "Projected − RBF", "Fidelity − RBF"]
show_table(
    pd.DataFrame(table, columns=columns),
    "leaders",
    "The leader, or the detectors that tie, with the highest mean first. The last two columns are "
    "what each quantum kernel adds to the classical one in the same SVM, in points, with 95% "
    "intervals. A tie is no proof of equality: more seeds may break it.",
)

# %% [markdown]
# If the residual test is among those in first place, no detector has shown that it improves on the control room's check at that size. Among so many intervals, an odd one may miss zero by chance, so look for a pattern across the sizes.

# %% [markdown]
# ## Does $g$ predict where a quantum kernel helps?
#
# It would save work to know beforehand whether a quantum kernel is worth trying. The [geometric difference](10_kernel_labelling.ipynb#the-hardest-labels) $g$ measures how differently two kernels arrange the same inputs. It needs no labels, so it can be computed before a learner is trained.
#
# A small $g$ rules an advantage out. A large one says that *some* labels would favour the quantum kernel, but not that ours do. For each quantum kernel, at the width that it chose, we take the [smallest $g$ over a classical family](12_detection.ipynb#is-the-classical-learner-a-fair-one), and set it against the kernel's lead over the classical SVM.

# %%
auc = results.pivot(index=["seed", "size"], columns="model", values="auc")
quantum = results.dropna(subset="g").set_index(["seed", "size"])
quantum["lead"] = quantum.auc.values - auc["RBF SVM"][quantum.index].values
agreement = [stats.spearmanr(rows.g, rows.lead).statistic for _, rows in quantum.groupby("seed")]

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(6.6, 3.1))
for (name, rows), marker in zip(quantum.groupby("model", sort=False), "DP", strict=True):
    ax.scatter(rows.g, rows.lead, s=22, color=COLOURS[name], marker=marker, label=name)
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
    quantum.reset_index().assign(no_lead=0),
)

# %% [markdown]
# Points above the line are wins for a quantum kernel. If $g$ predicted them, the points would climb to the right.

# %% [markdown]
# ## The result


# %% tags=["hide-input"]
say(
    f"**Averaged over the sizes.** {describe_best(caught, 'caught')} The residual test catches "
    f"{percent_interval(caught['Residual test'])}%.\n\nAgainst the same SVM with a classical kernel, "
    f"the projected kernel differs by {interval(caught['Projected kernel'] - caught['RBF SVM'], log=False)} "
    f"points, and the fidelity kernel by {interval(caught['Fidelity kernel'] - caught['RBF SVM'], log=False)}."
)


# %% tags=["hide-input"]
def answer(by_size: dict[float, pd.DataFrame], false_alarms: float) -> str:
    """``by_size`` holds the share caught at each size, as a table of seeds by detectors."""

    def at(sizes: list[float]) -> str:
        return f"at size{'s' * (len(sizes) > 1)} {listed([f'{size:g}' for size in sizes])}"

    ahead, wins, places = [], [], {}
    for size, scores in by_size.items():
        tied = leaders(scores)
        ahead += [size] * beats(scores, "RBF SVM", "Residual test")
        wins += [size] * (set(tied) <= {"Projected kernel", "Fidelity kernel"})
        place = "is a tie" if tied[1:] else f"goes to *{escape(tied[0])}*"
        places.setdefault(place, []).append(size)
    learning = (
        "A classical learner catches stealthy attacks that the control room's check misses"
        if ahead
        else "Our standard classical learner does not clearly beat the control room's check"
    )
    kernels = (
        f"only quantum kernels hold first place {at(wins)}"
        if wins
        else "neither quantum kernel is the clear winner at any size of attack"
    )
    largest = by_size[max(by_size)].mean()
    return (
        f"**{learning}, and {kernels}.** At size {max(by_size):g}, which moves a meter by that many "
        f"times its noise, this learner (a support-vector machine) catches {largest['RBF SVM']:.0f}% "
        f"of the attacks and the check {largest['Residual test']:.0f}%, both with "
        f"{100 * false_alarms:g}% false alarms. "
        + (f"It is clearly ahead of the check {at(ahead)}. " if ahead else "")
        + f"Among all {len(largest)} detectors, first place "
        + ", and ".join(f"{place} {at(sizes)}" for place, sizes in places.items())
        + "."
    )


# %% tags=["remove-input"]
show_answer(answer(by_size, false_alarms), figure="detectors")

# %% [markdown]
# ## What this means for an engineer

# %% tags=["remove-input"]
largest = by_size[max(by_size)].mean()
show_advice(
    "engineer",
    "**Against an attacker who knows the grid, compare the readings with their history.** The control room's usual check "
    f"catches {largest['Residual test']:.0f}% of our largest stealthy attacks, at {100 * false_alarms:g}% false alarms. Flagging readings that are far from usual catches "
    f"{largest['Distance from normal']:.0f}%, a classical learner that has seen attacks {largest['RBF SVM']:.0f}%, and the better "
    f"quantum kernel {largest[['Projected kernel', 'Fidelity kernel']].max():.0f}%.",
)

# %% [markdown]
# A passed residual test shows that the readings agree with each other. It does not show that they are true. To catch an attacker who knows the grid's model, you need something more: meters that cannot be altered, or a record of what is usual.
#
# The distance from normal is the cheapest way to use that record, since it needs no examples of attacks. The learners do need them, and were trained on attacks of the very size, and at the very buses, that they were tested on. Expect less from them against a new attack. An attacker who also knows what is usual could stay inside it, and then no detector here would help.
#
# The chapter does not show that quantum kernels fail or succeed in general. It tries one small circuit, simulated without noise, on a few inputs that a classical step chose. The loads are random draws and the snapshots have no order, so a real grid's daily pattern plays no part.
#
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
