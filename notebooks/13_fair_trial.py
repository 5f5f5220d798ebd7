# ---
# jupyter:
#   gridqml:
#     cost: 9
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
# # A fair trial, on your grid
#
# Part I asked whether a paper holds. An engineer's question is another: on my grid, does any quantum model beat the best classical one, and is either good enough to use? This chapter goes beyond the papers. It builds the strongest quantum models that we can, gives every model the same rows and the same tuning, and checks them as an operator would.
#
# To run it on [your own grid or measurements](../book/reference/own-grid.md), type `gridqml run fair_trial -p network my_feeder.json`.

# %% tags=["hide-input"]
import time
import warnings
from collections.abc import Callable
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from gridqml.grid import (
    Cases,
    Dataset,
    Physics,
    Rows,
    load_grid,
    read_profiles,
    sample_cases,
    solve,
    state_rows,
)
from gridqml.learn import (
    QCNN,
    Contender,
    Dense,
    Huber,
    KernelRegressor,
    Layer,
    Quantum,
    Rules,
    Twin,
    hidden,
    in_parallel,
    run_trial,
    use_cluster,
)
from gridqml.parameters import (
    Budget,
    Count,
    Device,
    Jobs,
    Network,
    OptionalRowCount,
    Qubits,
    RowCounts,
    Scheduler,
    Seed,
    SeedCount,
    Share,
    TableFile,
    TextEncoding,
    Voltage,
    VoltageBand,
    check,
    draw_seeds,
)
from gridqml.quantum import Circuit, fidelity_kernel, power_flow_circuit
from gridqml.report import (
    dots,
    escape,
    interval,
    lines,
    number,
    offer,
    say,
    show_figure,
    show_table,
    use_style,
)

# %% tags=["parameters"]
network: Network = "33-bus"  # the grid: 4-bus, 33-bus, a pandapower.networks name or a file
scenarios: TableFile = ""  # a file of measured profiles; if empty, loads are drawn at random
encoding: TextEncoding = ""  # of that file's text, such as cp1251; if empty, UTF-8 or Western
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 6  # independent repeats
n_train: OptionalRowCount = None  # training rows; if none, two for each load, from 512 to 2,048
curve_sizes: RowCounts = [32, 128, 512, 2048]  # training rows of the learning curves
budget: Budget = 6  # settings that each model may try on the validation rows
steps: Count = 640  # of Adam, on batches of 16, for each fit of a network
components: Qubits = 6  # inputs, and qubits, of the circuits that have no closed form
corruption: Share = 0.1  # the share of training rows that are corrupted, in that condition
voltage_limits: VoltageBand = [0.95, 1.05]  # in pu; a voltage outside them is a violation
tolerance_pu: Voltage = 0.002  # the largest error in a magnitude that you could live with
n_jobs: Jobs = None  # processes to run the seeds on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["remove-cell"]
parameters = check(globals())
use_cluster(scheduler)
use_style()

# %% [markdown]
# ## The grid and its rows
#
# A row now covers the whole grid: the power drawn at every bus, and the voltage at every bus. Without a file of profiles, the loads are [drawn as in the paper](02_datasets.ipynb#drawing-loads). With one, the rows are split by time: the first 60% train, the next 20% validate and the last 20% test, and each seed picks its rows from within those blocks. With fewer rows than loads no model could even find a plane, so a large grid gets more rows.
#
# A last set of rows, *out of range*, is the test rows with heavier loads. We take the largest of a few factors at which the grid still has solutions.

# %%
grid = load_grid(network)
with warnings.catch_warnings(record=True, action="always", category=UserWarning) as noticed:
    profiles = read_profiles(grid, scenarios, encoding) if scenarios else None
for warning in noticed:
    say(f"**Note:** {escape(str(warning.message))}")
grid = profiles.grid if profiles else grid
seeds = draw_seeds(seed, n_seeds)
n_train = n_train or int(np.clip(2 * len(grid.load_rows), 512, 2048))


def draw(rng: np.random.Generator) -> list[Cases]:
    """Cases to train, to validate and to test on."""
    counts = [max(n_train, *curve_sizes), 128, 256]
    if profiles is None:
        return [sample_cases(grid, k, rng) for k in counts]
    times = np.arange(len(profiles.cases.p_mw))
    blocks = np.split(times, [len(times) * 3 // 5, len(times) * 4 // 5])
    return [
        profiles.cases.take(rng.permutation(b)[:k]) for b, k in zip(blocks, counts, strict=True)
    ]


# %% [markdown]
# We solve each case, and drop any that has no solution.

# %%
probe = draw(np.random.default_rng([seed, 13]))[1].take(np.s_[:20])
for overload in [1.5, 1.25, 1.1, 1.05, 1.02]:
    if len(state_rows(grid, probe.take(np.s_[:], overload)).x) >= 0.8 * len(probe.p_mw):
        break


def make_data(each: int) -> tuple[Dataset, Rows]:
    cases = draw(np.random.default_rng([each, 1]))
    cases.append(cases[2].take(np.s_[:], overload))
    *splits, stress = rows = [state_rows(grid, part) for part in cases]
    unsolved = sum(len(c.p_mw) - len(r.x) for c, r in zip(cases, rows, strict=True))
    if min(len(split.x) for split in splits) < 10:
        raise ValueError(f"Too few scenarios are left: {unsolved} have no solution.")
    return Dataset(grid, each, *splits, unsolved), stress


data, stress = make_data(seeds[0])

# %% tags=["remove-input"]
net, n = grid.net, len(grid.state_buses)
beyond = stress.x[:, :n].sum(axis=1) > data.train.x[:n_train, :n].sum(axis=1).max()
source = "The loads are drawn at random."
if profiles:
    source = (
        f"The file gives {len(profiles.cases.p_mw):,} times for {profiles.measured} elements. Rows "
        f"left out for an empty cell: {profiles.incomplete}."
    )
say(
    f"The grid **{escape(grid.name)}** has {len(net.bus):,} buses, {len(net.load):,} loads and "
    f"{len(net.sgen):,} static generators. Buses without supply, which are left out: "
    f"{np.isnan(grid.base_voltage[0]).sum()}. So a row has {2 * n:,} features and {2 * n:,} outputs. "
    f"{source} The main trial trains on {min(n_train, len(data.train.x)):,} rows, and the rows out "
    f"of range have {overload:g} times the load. In {np.mean(beyond):.0%} of them the total exceeds "
    "that of every training row."
    + (
        ""
        if grid.equations
        else " The grid holds something that only pandapower models, so pandapower solves it, and "
        "the linearised power flow, the mismatch and the line loadings are not available."
    )
)

# %% [markdown]
# ## The classical side
#
# The *linearised* power flow takes one Newton step from the base case. It needs the grid's model, but no data. Ridge and [Huber](02_datasets.ipynb#how-nearly-linear-is-the-map) regression learn a plane from data alone.
#
# The map is nearly a plane, and a flexible model wastes its effort in finding that plane again. So our own nonlinear models, classical and quantum, start from Huber's plane, and learn only what it leaves over:
#
# $$
# f(x) = \text{plane}(x) + \text{model}(x).
# $$
#
# Kernel ridge regression, which is the mean of a Gaussian process, does that with the [RBF kernel](10_kernel_labelling.ipynb#two-ideas-of-alike). The NN does it with two hidden layers of 64 units, so it is not Part I's seven-layer network. The quadratic model takes the products of a few *components*: the principal components of the plane's prediction, which are the directions in which the loads move the voltages most.


# %%
def rbf(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return rbf_kernel(a, b, gamma=0.5)


def quadratic(ridge: float) -> Pipeline:
    return make_pipeline(PolynomialFeatures(2), Ridge(ridge))


def nn(n_in: int, n_out: int) -> list[Layer]:
    return [*hidden(n_in, 64, 64), Dense(64, n_out, hidden=False)]


spreads = (0.1, 3)  # a kernel's knob: how far apart the rows lie, in units of its width
contenders = [
    Contender("Mean", "classical", lambda _: DummyRegressor()),
    *(
        [Contender("Linearised", "classical", formula=Physics(grid).linearised)]
        if grid.equations
        else []
    ),
    Contender("Ridge regression", "classical", Ridge, knob=(1e-5, 1)),
    Contender("Huber regression", "classical", Huber, knob=(1e-5, 1)),
    Contender(
        "Kernel ridge", "classical", lambda s: KernelRegressor(rbf, s), knob=spreads, on_plane=True
    ),
    Contender(
        "Quadratic", "classical", quadratic, knob=(1e-4, 100), on_plane=True, components=components
    ),
    Contender("NN", "classical", layers=nn, on_plane=True),
]

# %% [markdown]
# ## The quantum side
#
# The paper's [QNN](04_qnn.ipynb#the-papers-circuit) enters with a qubit for every feature, and its [QCNN](06_qcnn.ipynb) with six, between layers of at most 128 units. Both learn the whole map, as in the paper, with no plane to start from. Part I found what holds them back, and our two further models are built to remove it.
#
# - The **re-uploading QNN** has a trainable linear map before its circuit, so it chooses its own input scaling. It feeds the inputs in three times, between entangling layers, so that it can form products of them. A linear read-out lets every qubit reach every bus.
# - The **quantum kernel** is kernel ridge regression with the overlap of two states, $|\langle \psi(x) | \psi(x') \rangle|^2$, as its kernel. That is the [fidelity kernel](10_kernel_labelling.ipynb#two-ideas-of-alike). It has no gradients that could vanish.
#
# Both start from the same plane as their classical rivals. Neither circuit has the [closed form](04_qnn.ipynb#what-it-computes) that our simulator knows, so we keep both narrow. They take the same few components as the quadratic model. All circuits run with exact values and no noise, which is the best case for them.


# %%
def reuploading(uploads: int, weighted: bool) -> Circuit:
    x = np.reshape(
        ParameterVector("x", components * (uploads if weighted else 1)), (-1, components)
    )
    w = np.reshape(ParameterVector("w", components * uploads * weighted), (-1, components))
    circuit = QuantumCircuit(components)
    for k in range(uploads):
        for qubit in range(components):
            circuit.ry(x[k % len(x), qubit], qubit)
            if weighted:
                circuit.rx(w[k, qubit], qubit)
        if k < uploads - 1:
            circuit.cx(range(components - 1), range(1, components))
    return Circuit(circuit, list(x.flat), list(w.flat))


# %% [markdown]
# Each model is built from its circuit by a function, so that the next section can swap the circuit for something else.


# %%
def networks(core: Callable[[Circuit, bool], Layer]) -> list[Contender]:
    """The three networks, with ``core`` turning each one's circuit into a layer."""

    def sandwich(n_in: int, n_out: int) -> list[Layer]:
        middle = core(reuploading(3, weighted=True), False)
        return [Dense(n_in, 3 * n_in, hidden=False), middle, Dense(n_in, n_out, hidden=False)]

    return [
        Contender("QNN", "quantum", layers=lambda n, _: [core(power_flow_circuit(n), True)]),
        Contender(
            "QCNN",
            "quantum",
            layers=lambda n, _: QCNN().around(core(power_flow_circuit(6), True), n),
        ),
        Contender(
            "Re-uploading QNN", "quantum", layers=sandwich, on_plane=True, components=components
        ),
    ]


def kernel_model(make_kernel: Callable[[], Callable]) -> Contender:
    def regressor(spread: float) -> KernelRegressor:
        return KernelRegressor(make_kernel(), spread)

    return Contender(
        "Quantum kernel", "quantum", regressor, knob=spreads, on_plane=True, components=components
    )


feature_map = reuploading(2, weighted=False)
contenders += [*networks(Quantum), kernel_model(lambda: fidelity_kernel(feature_map, device))]

# %% tags=["hide-input"]
show_figure(
    reuploading(3, weighted=True).circuit.draw("mpl", fold=-1, scale=0.5),
    "circuit",
    "The re-uploading QNN's circuit. The quantum kernel's has two uploads and no weights.",
)

# %% [markdown]
# ## Is it the circuit that helps?
#
# If a quantum model does well, the credit may belong to the classical parts around it. So each gets two *ablations*. One loses its entangling gates, so that its qubits no longer interact. In the other, a classical layer with as many weights replaces the circuit; for the kernel, that is RBF on the same components. This *twin* is an ordinary classical model, and competes as one.

# %%
bare = networks(lambda circuit, arctan: Quantum(circuit.unentangled(), arctan))
bare.append(kernel_model(lambda: fidelity_kernel(feature_map.unentangled(), device)))
twins = [*networks(lambda circuit, _: Twin(circuit)), kernel_model(lambda: rbf)]

contenders += [
    replace(c, name=f"{c.name}, unentangled", side="ablation", curves=False) for c in bare
]
contenders += [
    replace(c, name=f"{c.name}, classical twin", side="classical", curves=False) for c in twins
]

# %% [markdown]
# To enter [a model of your own](../book/reference/own-grid.md), add it in this cell. It will appear in every table.

# %%
# from sklearn.neighbors import KNeighborsRegressor
# contenders.append(
#     Contender("Mine", "classical", lambda k: KNeighborsRegressor(round(k)), knob=(1, 16))
# )

# %% [markdown]
# ## The trial
#
# Every model gets the same budget of settings, and the validation rows pick one. A setting is a value of the model's one knob, together with an input scaling: *centred*, with mean 0, or *uncentred*, from 0 to 1. The knob's values take the two scalings in turn. The second matters to the paper's circuit, which cannot tell $x$ from $-x$. A network's knob is its learning rate, and every network takes the same number of steps. Both kinds of kernel also pick their ridge, by leaving out training rows.
#
# The score is the RMS error as a percentage of the voltages' own spread, with magnitudes and angles weighted alike. Predicting the mean scores about 100.

# %%
rules = Rules(n_train, curve_sizes, budget, steps, corruption, voltage_limits, device)


def one_seed(each: int) -> tuple:
    data, stress = make_data(each)
    outcome = run_trial(contenders, rules, data, stress, keep=each == seeds[0])
    return outcome.scores, outcome.curves, data.unsolved, outcome.predictions


scores, curves, unsolved, predictions = zip(
    *in_parallel(one_seed, [(s,) for s in seeds], n_jobs), strict=True
)
scores, curves = pd.concat(scores), pd.concat(curves)
error = scores.pivot(index="seed", columns="model", values="test_error").clip(1e-9)

# %% tags=["hide-input"]
shown = scores.assign(
    family=scores.model.str.removesuffix(", unentangled").str.removesuffix(", classical twin")
)
shown = shown.sort_values(
    "family", key=lambda f: f.map(list(shown.family.unique()).index), kind="stable"
)
figure, axes = plt.subplots(
    1, 2, figsize=(7.8, 1 + 0.25 * len(contenders)), sharex=True, sharey=True
)
for ax, column, title in zip(
    axes, ["test_error", "stress_error"], ["Test rows", "Out of range"], strict=True
):
    dots(ax, shown, column, hue="family")
    ax.set(title=title, xlabel="Error (% of the spread)")
show_figure(
    figure,
    "scores",
    f"Every model's error, after {budget} settings each and {steps:,} steps for a network. Small "
    "dots are seeds, and bars are 95% intervals. Scenarios without a solution, which reached no "
    f"model: {sum(unsolved):,} over all seeds.",
    scores,
)

# %% tags=["hide-input"]
ablated = [c.name for c in twins]
table = [
    (
        name,
        *(
            interval(error[name] / error[f"{name}, {kind}"])
            for kind in ["unentangled", "classical twin"]
        ),
    )
    for name in ablated
]
show_table(
    pd.DataFrame(table, columns=["Model", "÷ unentangled", "÷ classical twin"]),
    "ablations",
    "Each quantum model's test error over that of its two ablations, with 95% intervals. An "
    "interval wholly below 1 means that the entanglement, or the circuit, helps.",
)

# %% [markdown]
# ## What an engineer checks
#
# An average hides the case that matters, so we also take the worst error at any bus. The *mismatch* asks whether the predicted voltages are physical: it is the largest error in the power that they imply at any bus, averaged over the cases. Short lines turn a tiny error in voltage into a large one in power.

# %% tags=["hide-input"]
order = list(shown.model.unique())
typical = scores.groupby("model").median(numeric_only=True).loc[order]
names = {
    "vm_mean": "Mean (pu)",
    "vm_worst": "Worst (pu)",
    "va_mean": "Mean (°)",
    "va_worst": "Worst (°)",
}
names["mismatch_mva"] = "Mismatch (MVA)"
show_table(
    typical[list(names)].rename(columns=names).reset_index(names="Model"),
    "errors",
    "Errors on the test rows, as medians over seeds; the data hold every seed. The grid's base load "
    f"is {number(net.res_load.p_mw.sum())} MW.",
    scores[["model", "seed", *names]],
)

# %% [markdown]
# An operator uses a power flow to find *violations*: a voltage outside its band, or a line above its rating. A missed one is a risk, and a false alarm is a cost. We count them for each bus or line in each case, over the test rows and those out of range.

# %% tags=["hide-input"]
counted = [
    f"{kind}_{what}" for kind in ("voltage", "loading") for what in ("real", "missed", "false")
]
counted = [column for column in counted if column in scores]
totals = scores.groupby("model")[counted].sum().loc[order]
table = totals.drop(columns=totals.filter(like="real")).map("{:,}".format)
table.columns = [
    c.replace("_false", ": false alarms").replace("_", ": ").capitalize() for c in table
]
real = totals.iloc[0]
show_table(
    table.reset_index(names="Model"),
    "violations",
    f"Violations over all seeds. There are {real.voltage_real:,} real ones of the band from "
    f"{voltage_limits[0]:g} to {voltage_limits[-1]:g} pu"
    + (f", and {real.loading_real:,} of a line's rating." if grid.equations else "."),
    scores[["model", "seed", *counted]],
)

# %% [markdown]
# A stand-in is only worth having if it is faster than the solver that it replaces. For a quantum model the time below is that of our simulation. On hardware the cost is the number of circuits, each of which needs a thousand or more [shots](05_shots_and_noise.ipynb#from-counts-to-a-number).

# %%
cases = draw(np.random.default_rng([seeds[0], 1]))[2]
seconds = {}
for name, method in [("Newton–Raphson", "newton"), ("… on one Jacobian, in a batch", "auto")]:
    started = time.perf_counter()
    solve(grid, **cases._asdict(), method=method)
    seconds[name] = (time.perf_counter() - started) / len(cases.p_mw)

# %% tags=["hide-input"]
costs = typical[["seconds_per_case", "circuits_to_train", "circuits_per_case"]]
costs = pd.concat([pd.Series(seconds, name="seconds_per_case").to_frame(), costs]) * [1e6, 1, 1]
costs.columns = ["Time per case (µs)", "Circuits to train once", "Circuits per case"]
show_table(
    costs.reset_index(names="Model"),
    "costs",
    f"The cost of each model, on a batch of {len(cases.p_mw)} cases. Each is timed once, "
    "so only large ratios mean anything.",
)

# %% [markdown]
# ## More rows, worse rows, and unseen loads
#
# Quantum models are often said to need less data. Each model keeps the setting that it chose above, and is fitted again on more and more rows: clean ones, and ones with [corruption](02_datasets.ipynb#corruption).

# %% tags=["hide-input"]
# Scenarios without a solution leave each seed's largest set a few rows short, by its own number.
drawn = curves.assign(n_train=curves.n_train.clip(upper=curves.groupby("seed").n_train.max().min()))
figure, axes = plt.subplots(1, 3, figsize=(7.8, 4.4), sharey=True)
for ax, condition in zip(axes, ["clean", "corrupted", "out of range"], strict=True):
    lines(ax, drawn[drawn.condition == condition], "n_train", "error")
    for line in ax.lines:
        quantum = any(c.name == line.get_label() and c.side == "quantum" for c in contenders)
        line.set(linestyle="--" if quantum else "-", marker="s" if quantum else "o", markersize=3.5)
    ax.set(title=condition.capitalize(), xlabel="Training rows", xscale="log")
    ax.set_xticks(drawn.n_train.unique(), [f"{size:,}" for size in drawn.n_train.unique()])
    ax.minorticks_off()
axes[0].set_ylabel("Error (% of the spread)")
figure.legend(handles=list(axes[0].lines), loc="outside lower center", ncols=4)
show_figure(
    figure,
    "learning_curves",
    "Each model's error against the number of training rows, with the quantum models dashed. On the right the models of the left panel are "
    f"tested at {overload:g} times the load. The plane is not determined until there are more rows "
    "than independent loads, and models that start from it share its error until then.",
    curves,
)

# %% [markdown]
# ## The result
#
# The validation rows, averaged over all seeds, name each side's champion, and the test rows judge between them. A model wins only if the 95% interval of its error, divided by its rival's, lies wholly below 1. The validation rows can pick the wrong rival, so a winner, or a winning side, must also have the lowest test error of all but the unentangled models.

# %%
validation = np.log(scores.validation_error.clip(1e-9)).groupby([scores.side, scores.model]).mean()
ranked = validation.drop("ablation").sort_values()
classical, quantum = ranked["classical"].index[0], ranked["quantum"].index[0]
first, second = ranked.index.get_level_values("model")[:2]

duel = interval(error[quantum] / error[classical])
lead = interval(error[first] / error[second])
lowest = np.log(error[ranked.index.get_level_values("model")]).mean().idxmin()

# %% tags=["remove-input"]
if duel.high < 1 and lowest in ranked["quantum"]:
    answer = "**On this grid a quantum model beats the best classical one.**"
elif duel.low > 1 and lowest in ranked["classical"]:
    answer = "**On this grid the best classical model beats every quantum one.**"
else:
    answer = "**On this grid neither side wins.**"
winner = (
    f"The winner is *{escape(first)}*, with"
    if lead.high < 1 and lowest == first
    else f"There is no single winner: *{escape(first)}* has"
)
upset = ""
if lowest != first:
    upset = f" The lowest test error is that of *{escape(lowest)}*, at {interval(error[lowest])}%."
worst = scores.groupby("model").vm_worst.max()
usable = " ".join(
    f"The worst magnitude error of *{escape(name)}* in any seed is {number(worst[name])} pu, which "
    f"is {'within' if worst[name] <= tolerance_pu else 'beyond'} your tolerance of {tolerance_pu:g}."
    for name in (classical, quantum)
)
say(
    f"{answer} The quantum champion is *{escape(quantum)}*, at {interval(error[quantum])}% of the "
    f"spread. The classical one is *{escape(classical)}*, at {interval(error[classical])}%. The ratio "
    f"of their errors is {duel}. {winner} {lead} times the error of the runner-up, *{escape(second)}*."
    f"{upset}"
    f"\n\n{usable} The batched solver is exact, and takes "
    f"{number(min(seconds.values()) / typical.seconds_per_case[first])} times as long as *{escape(first)}*."
    f"\n\nNone of these circuits is hard to simulate, so even a win would be one for "
    "the circuit's *form*, and not yet a reason to use quantum hardware."
)

# %% [markdown]
# The [next chapter](14_recordings.ipynb) asks the same of Part II, on a three-phase recording.
#
# ## Exercises
#
# **1.** How much of the champions' accuracy is owed to the plane that they start from?

# %% tags=["solution"]
say(
    " ".join(
        f"*{escape(name)}* has {interval(error[name] / error['Huber regression'])} times "
        "the plane's error."
        for name in (classical, quantum)
    )
)

# %% [markdown]
# **2.** Were the knobs' ranges wide enough? A model that keeps choosing an end of its range might do better beyond it.

# %% tags=["solution"]
ends = {
    c.name: np.isclose(scores[scores.model == c.name].knob.values[:, None], c.knob)
    for c in contenders
}
say(
    " ".join(
        f"*{escape(name)}* chose an end in {ends[name].any(axis=1).sum()} of {n_seeds} seeds."
        for name in (classical, quantum)
        if name != "Linearised"  # it has no knob
    )
    + " If that is most of them, widen its `knob`, and its rival's too."
)

# %% [markdown]
# ## The data
#
# The first seed's rows and predictions, to take elsewhere. A column's name gives its quantity, its unit and its bus's id.

# %% tags=["hide-input"]
ids = net.bus.index[grid.state_buses]
powers = [f"{quantity}_bus_{bus}" for quantity in ("p_mw", "q_mvar") for bus in ids]
states = [f"{quantity}_bus_{bus}" for quantity in ("vm_pu", "va_degree") for bus in ids]
parts = {
    "train": Rows(*(a[:n_train] for a in data.train)),
    "validation": data.validation,
    "test": data.test,
}
parts["out of range"] = stress
dataset = {
    k: pd.DataFrame(np.c_[x * net.sn_mva, y], columns=powers + states)
    for k, (x, y) in parts.items()
}
predicted = {name: pd.DataFrame(y, columns=states) for name, y in predictions[0].items()}
offer(
    pd.concat(dataset, names=["split", "row"]).reset_index(),
    "dataset",
    "The main trial's rows, with the power drawn at each bus.",
)
offer(
    pd.concat(predicted, names=["model", "row"]).reset_index(),
    "predictions",
    "Every model's predictions for the test rows.",
)
