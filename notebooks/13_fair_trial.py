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
# To run it on [your own grid or measurements](../book/reference/own-grid.md), type `gridqml run fair_trial -p network my_feeder.json`. To enter [your own models](../book/reference/own-model.md), add `-p models mine.py`.

# %% tags=["hide-input"]
import time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from qiskit.circuit.library import efficient_su2, z_feature_map
from sklearn.base import BaseEstimator

from gridqml.grid import (
    Rows,
    draw_cases,
    largest_overload,
    load_grid,
    read_profiles,
    solve,
    trial_rows,
)
from gridqml.learn import (
    Contender,
    Dense,
    Layer,
    Quantum,
    Rules,
    classical_contenders,
    load_contenders,
    quantum_contenders,
    relative_error,
    reuploading_circuit,
    run_trial,
    tune,
    use_cluster,
    with_ablations,
)
from gridqml.parameters import (
    Budget,
    Count,
    Device,
    Jobs,
    ModelsFile,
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
from gridqml.quantum import Circuit
from gridqml.report import (
    COLOURS,
    dots,
    escape,
    interval,
    lines,
    literal,
    number,
    offer,
    palette,
    say,
    show_answer,
    show_figure,
    show_source,
    show_table,
    showing_warnings,
    use_style,
)
from gridqml.runtime import Stream, in_parallel

# %% tags=["parameters"]
network: Network = "33-bus"  # the grid: 4-bus, 33-bus, a pandapower.networks name or a file
scenarios: TableFile = ""  # a file of measured profiles; if empty, loads are drawn at random
encoding: TextEncoding = ""  # of that file's text, such as cp1251; if empty, UTF-8 or Western
models: ModelsFile = ""  # a Python file that defines a list of your own `contenders`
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

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({
    "Mean": "grey", "Huber regression": "brown", "NN": "blue", "QNN": "vermilion", "QCNN": "green",
    "Linearised": "black", "Ridge regression": "orange", "Kernel ridge": "sky",
    "Quadratic": "olive", "Re-uploading QNN": "purple", "Quantum kernel": "violet",
})  # fmt: skip

# %% [markdown]
# ## The grid and its rows
#
# A row now covers the whole grid: the power drawn at every bus, and the voltage at every bus. Without a file of profiles, the loads are [drawn as in the paper](02_datasets.ipynb#drawing-loads). With one, the rows are split by time: the first 60% train, the next 20% validate and the last 20% test, and each seed picks its rows from within those blocks. With fewer rows than loads not even a linear fit is determined, so a large grid gets more rows.
#
# A last set of rows, *out of range*, is the test rows with heavier loads. We take the largest of a few factors at which the grid still has solutions. Any case that has none is left out.

# %%
grid = load_grid(network)
with showing_warnings():
    profiles = read_profiles(grid, scenarios, encoding) if scenarios else None
grid = profiles.grid if profiles else grid

seeds = draw_seeds(seed, n_seeds)
n_train = n_train or int(np.clip(2 * len(grid.load_rows), 512, 2048))
most_rows = max(n_train, *curve_sizes)
overload = largest_overload(profiles or grid, seed, most_rows)
data, stress = trial_rows(profiles or grid, seeds[0], most_rows, overload)

# %% tags=["hide-input"]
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
# The *linearised* power flow takes one Newton step from the base case. It needs the grid's model, but no data. Ridge and [Huber](02_datasets.ipynb#how-nearly-linear-is-the-map) regression make a linear fit from data alone.
#
# Power flow is nearly linear, and a flexible model wastes its effort in learning that linear part again. So our own nonlinear models, classical and quantum, start from Huber's fit, and learn only its *residuals*, the errors that it leaves:
#
# $$
# f(x) = \text{linear}(x) + \text{model}(x).
# $$
#
# Kernel ridge regression, which is the mean of a Gaussian process, does that with the [RBF kernel](10_kernel_labelling.ipynb#two-ideas-of-alike). The NN does it with two hidden layers of 64 units, so it is not Part I's seven-layer network. The quadratic model takes the products of a few *components*: the principal components of the linear fit's prediction, which are the directions in which the loads move the voltages most.
#
# Each entrant is a `Contender`: a scikit-learn estimator, with the range (`knob`) of the one *hyperparameter* that we tune. `on_plane` makes it learn the residuals. You can import these contenders into a script of your own. This is their code.

# %% tags=["remove-input"]
show_source(classical_contenders)

# %% [markdown]
# ## The quantum side
#
# The paper's [QNN](04_qnn.ipynb#the-papers-circuit) enters with a qubit for every feature, and its [QCNN](06_qcnn.ipynb) with six, between layers of at most 128 units. Both learn the whole map, as in the paper, with no linear fit to start from. Part I found what holds them back, and our two further models are built to remove it.
#
# - The **re-uploading QNN** has a trainable linear map before its circuit, so it chooses its own input scaling. It feeds the inputs in three times, between entangling layers, so that it can form products of them. A linear read-out lets every qubit reach every bus.
# - The **quantum kernel** is kernel ridge regression with the overlap of two states, $|\langle \psi(x) | \psi(x') \rangle|^2$, as its kernel. That is the [fidelity kernel](10_kernel_labelling.ipynb#two-ideas-of-alike). It has no gradients that could vanish.
#
# Both start from the same linear fit as their classical rivals. Neither circuit has the [closed form](04_qnn.ipynb#what-it-computes) that our simulator knows, so we keep both narrow. They take the same few components as the quadratic model. All circuits run with exact values and no noise, which is the best case for them.

# %% tags=["remove-input"]
show_source(quantum_contenders)

# %% tags=["hide-input"]
show_figure(
    reuploading_circuit(components, 3, weighted=True).circuit.draw("mpl", fold=-1, scale=0.5),
    "circuit",
    "The re-uploading QNN's circuit. The quantum kernel's has two uploads and no weights.",
)

# %% [markdown]
# [Your own models](../book/reference/own-model.md) join them here, from the file that `models` names, or appended in this cell. They appear in every table.

# %%
contenders = classical_contenders(grid, components) + quantum_contenders(components, device)
with showing_warnings():
    yours = load_contenders(models, taken=[contender.name for contender in contenders])
contenders += yours

# from sklearn.neighbors import KNeighborsRegressor
# contenders.append(
#     Contender("Mine", "classical", lambda k: KNeighborsRegressor(round(k)), knob=(1, 16))
# )

# %% [markdown]
# ## Is it the circuit that helps?
#
# If a quantum model does well, the credit may belong to the classical parts around it. So each model with a circuit gets two *ablations*: copies with one part taken away. One loses its entangling gates, so that its qubits no longer interact. In the other, a classical layer with as many weights replaces the circuit; for the kernel, that is RBF on the same components. This *twin* is an ordinary classical model, and competes as one.

# %%
contenders = with_ablations(contenders, width=2 * n)

# %% [markdown]
# ## The trial
#
# One score judges every model. It is the root-mean-square (RMS) error as a percentage of the voltages' own spread, with magnitudes and angles weighted alike. Predicting the mean scores about 100. One loop tunes every model: it fits each candidate on the training rows, and keeps the one that scores best on the validation rows.

# %% tags=["remove-input"]
show_source(relative_error, tune)

# %% [markdown]
# Every model gets the same budget of candidates. Each is a value of the model's one hyperparameter, together with an input scaling: *centred*, with mean 0, or *uncentred*, from 0 to 1. The values take the two scalings in turn. The second matters to the paper's circuit, which cannot tell $x$ from $-x$. A network's hyperparameter is its learning rate, and every network takes the same number of steps, on the same batches. Both kinds of kernel also pick their ridge, by leaving out training rows. Here is the whole procedure for one contender and one seed.

# %%
train = Rows(data.train.x[:n_train], data.train.y[:n_train])


def score(model: BaseEstimator, x: np.ndarray, y: np.ndarray) -> float:
    return relative_error(model.predict(x), y, train.y)


ridge = next(contender for contender in contenders if contender.name == "Ridge regression")
candidates = [ridge.model(*setting, seed=seeds[0]) for setting in ridge.settings(budget)]
_, best, _ = tune(candidates, train, data.validation, score)
by_hand = score(best, *data.test)

# %% [markdown]
# `run_trial` does the same for every contender, and adds the checks that follow below. We run it for each seed.

# %%
rules = Rules(n_train, curve_sizes, budget, steps, corruption, voltage_limits, device)


def one_seed(each: int) -> tuple:
    data, stress = trial_rows(profiles or grid, each, most_rows, overload)
    outcome = run_trial(contenders, rules, data, stress, keep=each == seeds[0])
    return outcome.scores, outcome.curves, data.unsolved, outcome.predictions


scores, curves, unsolved, predictions = zip(
    *in_parallel(one_seed, [(s,) for s in seeds], n_jobs), strict=True
)
scores, curves = pd.concat(scores), pd.concat(curves)
error = scores.pivot(index="seed", columns="model", values="test_error").clip(1e-9)
assert np.isclose(error.loc[seeds[0], ridge.name], by_hand, rtol=1e-3, atol=1e-6)

# %% tags=["hide-input"]
shown = scores.assign(
    family=scores.model.str.removesuffix(", unentangled").str.removesuffix(", classical twin")
)
COLOURS.update(palette(shown.family))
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
    f"Every model's error, where lower is better, after {budget} settings each and {steps:,} steps for a network. Small "
    "dots are seeds, and bars are 95% intervals. Scenarios without a solution, which reached no "
    f"model: {sum(unsolved):,} over all seeds.",
    scores,
)

# %% tags=["hide-input"]
ablated = [c.name for c in contenders if f"{c.name}, unentangled" in error]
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
cases = draw_cases(profiles or grid, Stream.LOADS.rng(seeds[0]), most_rows)[2]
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
        is_quantum = any(
            literal(c.name) == line.get_label() and c.side == "quantum" for c in contenders
        )
        line.set(
            linestyle="--" if is_quantum else "-", marker="s" if is_quantum else "o", markersize=3.5
        )
    ax.set(title=condition.capitalize(), xlabel="Training rows", xscale="log")
    ax.set_xticks(drawn.n_train.unique(), [f"{size:,}" for size in drawn.n_train.unique()])
    ax.minorticks_off()
axes[0].set_ylabel("Error (% of the spread)")
figure.legend(handles=list(axes[0].lines), loc="outside lower center", ncols=4)
show_figure(
    figure,
    "learning_curves",
    "Each model's error against the number of training rows, with the quantum models dashed. On the right the models of the left panel are "
    f"tested at {overload:g} times the load. The linear fit is not determined until there are more rows "
    "than independent loads, and models that start from it share its error until then.",
    curves,
)

# %% [markdown]
# ## The result
#
# The validation rows, averaged over all seeds, name each side's best model, and the test rows judge between them. A model wins only if the 95% interval of its error, divided by its rival's, lies wholly below 1. The validation rows can pick the wrong rival, so a winner, or a winning side, must also have the lowest test error of all but the unentangled models.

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
show_answer(
    f"{answer} The best quantum model, *{escape(quantum)}*, has {duel} times the error of the best "
    f"classical one, *{escape(classical)}*. That one's error is {interval(error[classical])}% of the "
    "voltages' own spread. Brackets are 95% intervals over seeds.",
    figure="scores",
)
say(
    f"{answer} The best quantum model is *{escape(quantum)}*, at {interval(error[quantum])}% of the "
    f"spread. The best classical one is *{escape(classical)}*, at {interval(error[classical])}%. The ratio "
    f"of their errors is {duel}. {winner} {lead} times the error of the runner-up, *{escape(second)}*."
    f"{upset}"
    f"\n\n{usable} The exact solver takes {number(1e6 * min(seconds.values()))} µs for a case, and "
    f"*{escape(first)}* takes {number(1e6 * typical.seconds_per_case[first])} µs."
    f"\n\nNone of these circuits is hard to simulate, so even a win would be one for "
    "the circuit's *form*, and not yet a reason to use quantum hardware."
)

# %% [markdown]
# The [next chapter](14_recordings.ipynb) asks the same of Part II, on a three-phase recording.
#
# ## Exercises
#
# **1.** How much of the best models' accuracy is owed to the linear fit that they start from?

# %% tags=["solution"]
say(
    " ".join(
        f"*{escape(name)}* has {interval(error[name] / error['Huber regression'])} times "
        "the linear fit's error."
        for name in (classical, quantum)
    )
)

# %% [markdown]
# **2.** Were the hyperparameters' ranges wide enough? A model that keeps choosing an end of its range might do better beyond it.

# %% tags=["solution"]
tried = {c.name: [value for _, value in c.settings(budget)] for c in contenders}
at_an_end = {
    name: scores[scores.model == name].knob.isin([tried[name][0], tried[name][-1]]).sum()
    for name in (classical, quantum)
    if not np.isnan(tried[name][0])  # it has no hyperparameter
}
say(
    " ".join(f"*{escape(k)}* chose an end in {v} of {n_seeds} seeds." for k, v in at_an_end.items())
    + " If that is most of them, widen its `knob`, and its rival's too."
)

# %% [markdown]
# **3.** Enter a circuit from Qiskit's library, on four components of the residuals. How does it do on the first seed?

# %% tags=["solution"]
features, ansatz = z_feature_map(4), efficient_su2(4, reps=1)
library_circuit = Circuit(features.compose(ansatz), [*features.parameters], [*ansatz.parameters])


def around_it(n_in: int, n_out: int) -> list[Layer]:
    return [Dense(n_in, 4, hidden=False), Quantum(library_circuit), Dense(4, n_out, hidden=False)]


entry = Contender("EfficientSU2", "quantum", layers=around_it, on_plane=True, components=4)
outcome = run_trial([entry], Rules(n_train, [], budget, steps), data, stress)
say(
    f"Its error is {number(outcome.scores.test_error[0])}% of the spread, and that of the linear fit "
    f"alone is {number(error.loc[seeds[0], 'Huber regression'])}%. One seed settles nothing."
)

# %% [markdown]
# ## The data
#
# The first seed's rows and predictions, to take elsewhere. A column's name gives its quantity, its unit and its bus's id.

# %% tags=["hide-input"]
ids = net.bus.index[grid.state_buses]
powers = [f"{quantity}_bus_{bus}" for quantity in ("p_mw", "q_mvar") for bus in ids]
states = [f"{quantity}_bus_{bus}" for quantity in ("vm_pu", "va_degree") for bus in ids]
parts = {"train": train, "validation": data.validation, "test": data.test, "out of range": stress}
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
