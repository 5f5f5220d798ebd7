# ---
# jupyter:
#   gridqml:
#     cost: 15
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
# Should an operator replace the power flow with a learned model, and would a quantum one be any better? We give classical and quantum models the same data and tuning, set the exact solver beside them, and look for where each fails. To ask this of [your own grid](../book/reference/own-grid.md), type `gridqml run fair_trial -p network my_feeder.json`.

# %% tags=["hide-input"]
import io
import time
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import BoundaryNorm, ListedColormap
from qiskit.circuit.library import efficient_su2, z_feature_map
from sklearn.base import BaseEstimator

from gridqml.grid import (
    Rows,
    draw_cases,
    evenly,
    fixed_elements,
    largest_overload,
    load_grid,
    read_profiles,
    solve,
    trial_rows,
)
from gridqml.learn import (
    Dense,
    Layer,
    NotSaveable,
    Quantum,
    relative_error,
    save_model,
    tune,
    use_cluster,
)
from gridqml.parameters import (
    Budget,
    Count,
    Device,
    Jobs,
    LocalBackend,
    ModelsFile,
    Network,
    OptionalRowCount,
    Price,
    Qubits,
    RowCounts,
    Scheduler,
    Seconds,
    Seed,
    SeedCount,
    Share,
    Shots,
    SpeedUp,
    TableFile,
    TextEncoding,
    Tolerated,
    Voltage,
    VoltageBand,
    check,
    draw_seeds,
)
from gridqml.quantum import Circuit
from gridqml.report import (
    COLOURS,
    about,
    dots,
    duration,
    escape,
    interval,
    lines,
    listed,
    literal,
    number,
    offer,
    offer_model,
    palette,
    say,
    show_advice,
    show_answer,
    show_figure,
    show_source,
    show_table,
    showing_warnings,
    use_style,
)
from gridqml.runtime import Stream, in_parallel
from gridqml.trial import (
    Contender,
    Limits,
    Rules,
    classical_contenders,
    load_contenders,
    quantum_contenders,
    reuploading_circuit,
    run_trial,
    with_ablations,
)

# %% tags=["parameters"]
network: Network = "33-bus"  # the grid: 4-bus, 33-bus, a pandapower or SimBench name, or a file
scenarios: TableFile = ""  # a file of profiles; if empty, the grid's own, or random loads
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
speed_up: SpeedUp = 3  # how many times as fast as the solver a model must be, to be worth using
impedance_error: Tolerated = 0.2  # the most by which an impedance is off, where the data are wrong
meter_noise_pu: Tolerated = 0.002  # the standard deviation of a measured voltage there
backend: LocalBackend = ""  # a model of a machine, such as fake_boston, to test the circuits on too
shots: Shots = 4096  # measurements of each circuit, there and for the cost on hardware
shot_seconds: Seconds = 2.5e-4  # the time that a device takes for one shot
price_per_hour: Price = 5000  # of a device's time, in your currency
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
# Part I asked whether a paper holds. This chapter goes beyond the papers, and adds two stronger quantum models.
#
# A row now covers the whole grid: the power drawn at every bus, and the voltage at every bus. Set points, taps and switches that change in the profiles are inputs too. Without profiles, the loads are [drawn as in the paper](02_datasets.ipynb#drawing-loads). With them, the rows are split by time. Each seed picks its training rows from the first 60% and its validation rows from the next 20%, and is tested on all of the last 20%. With fewer rows than loads not even a linear fit is determined, so a large grid gets more rows.
#
# A last set of rows, *heavier loads*, is test rows with every load raised. We take the largest of a few factors at which the grid still has solutions. Any case that has none is left out.

# %%
grid = load_grid(network)
with showing_warnings():
    has_profiles = scenarios or grid.carries_profiles
    profiles = read_profiles(grid, scenarios or None, encoding) if has_profiles else None
source, grid = (profiles, profiles.grid) if profiles else (grid, grid)

seeds = draw_seeds(seed, n_seeds)
n_train = n_train or int(np.clip(2 * len(grid.load_rows), 512, 2048))
most_rows = max(n_train, *curve_sizes)
overload = largest_overload(source, seed, most_rows)
data, stress = trial_rows(source, seeds[0], most_rows, overload)
test_cases = draw_cases(source, Stream.LOADS.rng(seeds[0]), most_rows)[2]
fixed = fixed_elements(grid, profiles.cases if profiles else test_cases)

# %% tags=["hide-input"]
net, n = grid.net, len(grid.state_buses)
beyond = stress.x[:, :n].sum(axis=1) > data.train.x[:n_train, :n].sum(axis=1).max()
origin = "The loads are drawn at random."
if profiles:
    origin = (
        f"The profiles give {len(profiles.times):,} times for {profiles.measured} elements. Rows "
        f"left out for an empty cell: {profiles.incomplete}."
    )
say(
    f"The grid **{escape(grid.name)}** has {len(net.bus):,} buses, {len(net.load):,} loads, "
    f"{len(net.sgen):,} static generators and {len(net.storage):,} storage units. Buses without "
    f"supply, which are left out: {np.isnan(grid.base_voltage[0]).sum()}. So a row has "
    f"{data.train.x.shape[1]:,} features and {2 * n:,} outputs. {origin} The main trial trains on "
    f"{min(n_train, len(data.train.x)):,} rows and tests on {len(data.test.x):,}. The heavier loads "
    f"are {overload:g} times as large. In {np.mean(beyond):.0%} of those cases the total exceeds "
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
# The first linear fit takes some of the curvature for slope, so we fit it once more at the end, to what both parts leave.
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
# - The **quantum kernel** is kernel ridge regression with the overlap of two states, $|\langle \psi(x) | \psi(x') \rangle|^2$, as its kernel. That is the [fidelity kernel](10_kernel_labelling.ipynb#two-ideas-of-alike). It needs no training by gradients.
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
contenders = classical_contenders(source, components) + quantum_contenders(components, device)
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
# `run_trial` does the same for every contender, and adds the checks that follow below. `Limits` makes the harder tests of [a later section](#where-a-model-stops-being-valid). We run both for each seed.

# %%
rules = Rules(
    n_train, curve_sizes, budget, steps, corruption, voltage_limits, device, backend, shots
)


def one_seed(each: int) -> tuple:
    data, stress = trial_rows(source, each, most_rows, overload)
    harder = Limits(source, each, rules)
    outcome = run_trial(contenders, rules, data, stress, each == seeds[0], harder.conditions())
    switched = harder.after_switching(contenders)
    misled = harder.on_wrong_data(contenders, impedance_error, meter_noise_pu)
    limits, outages = pd.concat([outcome.limits, switched, misled]), harder.outages["test"]
    others = outages, outcome.on_backend, data.unsolved, outcome.predictions
    return outcome.scores, outcome.curves, limits, *others


scores, curves, limits, outages, on_device, unsolved, predictions = zip(
    *in_parallel(one_seed, [(s,) for s in seeds], n_jobs), strict=True
)
scores, curves, limits = map(pd.concat, (scores, curves, limits))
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
    axes, ["test_error", "stress_error"], ["Test rows", "Heavier loads"], strict=True
):
    dots(ax, shown, column, hue="family")
    ax.set(title=title, xlabel="Error (% of the spread)")
show_figure(
    figure,
    "scores",
    f"Every model's error, where lower is better, after {budget} settings each and {steps:,} steps for a network. Small "
    "dots are seeds, and bars are 95% intervals. Scenarios without a solution, which reached no "
    f"model: {sum(unsolved):,} over all seeds. That includes any in which a bus has no supply.",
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
    "interval wholly below 1 means that the model beats that copy, which may also just be a weak one.",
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
    "vm_worst": "Typical worst (pu)",
    "va_mean": "Mean (°)",
    "va_worst": "Typical worst (°)",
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
# An operator uses a power flow to find *violations*: a voltage outside its band, or a line or transformer above its rating. A missed one is a risk, and a false alarm is a cost. We count them for each bus or branch in each case, over the test rows and those with heavier loads.

# %% tags=["hide-input"]
kinds = {
    "voltage": f"voltages outside {voltage_limits[0]:g} to {voltage_limits[-1]:g} pu",
    "loading": "overloaded lines or transformers",
}
real = {
    k: scores.groupby("seed")[f"{k}_real"].first().sum() for k in kinds if f"{k}_real" in scores
}
counted = [f"{kind}_{what}" for kind in real for what in ("real", "missed", "false")]
totals = scores.groupby("model")[counted].sum().loc[order]
headings = {"missed": "missed", "false": "false alarms"}
table = pd.DataFrame({
    f"{kind.capitalize()}: {heading}": totals[f"{kind}_{what}"]
    for kind in real for what, heading in headings.items()
    if real[kind] or totals[f"{kind}_{what}"].any()
}, order)  # fmt: skip
found = " ".join(
    "Branches are not checked, because only pandapower models this grid, or its taps, lines or slack move."
    if kind not in real
    else f"Over all seeds there are {real[kind]:,} {words}."
    if real[kind]
    else f"There are no {words}, so no model can miss one."
    for kind, words in kinds.items()
)
if table.empty:
    offer(scores[["model", "seed", *counted]], "violations", f"{found} None raises a false alarm.")
else:
    show_table(
        table.reset_index(names="Model"),
        "violations",
        found,
        scores[["model", "seed", *counted]],
        formats="{:,}".format,
    )

# %% [markdown]
# A stand-in is only worth having if it is faster than the solver that it replaces. A classical model is timed in the lean form in which it is saved, from the power at each bus, and the solver from the power of each element. For a quantum model the time below is that of our simulation. On hardware the cost is the number of circuits, each of which needs a thousand or more [shots](05_shots_and_noise.ipynb#from-counts-to-a-number).


# %%
def seconds_per_case(method: str, count: int) -> float:
    cases, started = test_cases.take(np.arange(count) % len(test_cases.p_mw)), time.perf_counter()
    solve(grid, **cases._asdict(), method=method)
    return (time.perf_counter() - started) / count


SOLVER, batch = "Exact solver", 2048 if grid.equations else 8
seconds = {SOLVER: min([seconds_per_case("auto", batch) for _ in range(5)])}
seconds["… with a new Jacobian at every step"] = seconds_per_case("newton", min(batch, 32))

# %% tags=["hide-input"]
costs = typical[["seconds_per_case", "circuits_to_train", "circuits_per_case"]]
costs = pd.concat([pd.Series(seconds, name="seconds_per_case").to_frame(), costs]) * [1e6, 1, 1]
costs.columns = ["Time per case (µs)", "Circuits to train once", "Circuits per case"]
show_table(
    costs.reset_index(names="Model"),
    "costs",
    "The cost of each model, on a batch of up to 2,048 cases. Times are the best of a few runs on a "
    "busy machine, so only large ratios mean anything.",
)

# %% [markdown]
# ## More rows, worse rows, and unseen loads
#
# Quantum models are often said to need less data. Each model keeps the setting that it chose above, and is fitted again on more and more rows: clean ones, and ones in which a share has [corruption](02_datasets.ipynb#corruption): large errors in its loads and voltages.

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
    ax.set(
        title={"out of range": "Heavier loads"}.get(condition, condition.capitalize()),
        xlabel="Training rows",
        xscale="log",
    )
    ax.set_xticks(drawn.n_train.unique(), [f"{size:,}" for size in drawn.n_train.unique()])
    ax.minorticks_off()
axes[0].set_ylabel("Error (% of the spread)")
figure.legend(handles=list(axes[0].lines), loc="outside lower center", ncols=4)
show_figure(
    figure,
    "learning_curves",
    "Each model's error against the number of training rows, with the quantum models dashed. On the right the models of the left panel are "
    f"tested at {overload:g} times the load. The linear fit is not determined until there are more rows "
    "than independent loads, and models that start from it may share its error until then.",
    curves,
)

# %% [markdown]
# ## Where a model stops being valid
#
# A model that is accurate on rows like its training rows has passed the easy test. An operator needs the power flow most on the unusual day. So each model, as it was trained, also meets these cases:
#
# - **High generation:** a quarter of the load, with every static generator a quarter above its highest output. On a grid without any, each load's bus generates that load's base power.
# - **Near the nose:** 95% of the most load that the grid can carry, where the map is far from linear.
# - **One tap step,** up or down, on all tap changers. On a grid without any, the slack's voltage moves by 1.25%, as a step upstream would move it.
# - **A line out.** Where that cuts off part of a feeder, we close a *tie*, a line that is normally open, if one restores supply: the one that keeps the voltages best.
# - **Controls on,** if your grid's file has controllers or reactive limits that change the voltages. The models learn the plain power flow, which leaves those out. This test takes cases in which they act, and solves the grid with them.
#
# A model that has never seen a tap or a line change cannot be blamed for missing it. So we **train every learner again, on switching.** It now trains on one tap step and on six outages, and is tuned on two other outages. It sees the state of each tap and line that changed, and the power flow linearised for that very topology, and it only has to correct that. The tests are **two tap steps**, and **unseen outages** of four further lines. Whole outages are held out, since a model could memorise one that it had seen in other rows.
#
# So far the solver is exact by definition. But its impedances come from a database, and databases have errors. That is an operator's real reason to learn from measurements. For **wrong grid data**, each real impedance differs from the one on file by a random share, and the learners train again on measurements of the real grid. Those are generous: the loads are known exactly, and every bus has a noisy meter of magnitude and angle. The solver may use those too: the *solver with a correction* adds a ridge regression of its own errors on the loads. All are tested against the real voltages. In both of these new trainings, the validation rows also choose the ridge of the linear fit that many models start from.

# %% tags=["hide-input"]
names_in_order = [SOLVER, "Solver with a correction", *order]
conditions = list(limits.condition.unique())
worst = limits.pivot_table("worst_pu", "model", "condition", "max").reindex(
    names_in_order, columns=conditions
)
worst = worst.dropna(axis=1, how="all")
worst.loc[SOLVER] = worst.loc[SOLVER].fillna(0)  # its voltages are the truth of those tests
retrained = worst.columns.isin(["Two tap steps", "Unseen outages", "Wrong grid data"])

shades = ListedColormap(["#4393c3", "#b3d6e8", "#fac5a8", "#ef8a62", "#c93a35", "#7d0a22"])
figure, ax = plt.subplots(figsize=(7.8, 1.2 + 0.19 * len(worst)))
sns.heatmap(
    (worst / tolerance_pu).clip(0, 99), norm=BoundaryNorm([0, 0.1, 1, 3, 10, 30, 100], 6), cmap=shades, cbar=False, ax=ax,
    annot=worst.map(lambda pu: f"{1e3 * pu:.2g}" if pu < 0.0995 else f"{1e3 * pu:,.0f}" if pu < 10 else "> 9,999"),
    fmt="", annot_kws={"size": 8.5}, linewidths=0.5, yticklabels=list(map(literal, worst.index)),
    xticklabels=["\n".join(name.rsplit(" ", 1)) for name in worst],
)  # fmt: skip
ax.axvline((~retrained).sum(), color="black", linewidth=2)
ax.tick_params(labelsize=8, length=0, labeltop=True, labelbottom=False, labelrotation=0)
ax.set(xlabel="", ylabel="")
ax.grid(False)
show_figure(
    figure,
    "limits",
    "Each model's worst error in a voltage magnitude, in thousandths of a pu, over all buses, cases "
    f"and seeds. Blue is within your tolerance of {1e3 * tolerance_pu:g}, and red is beyond it. Right of "
    "the line, the learners were trained again for that test.",
    limits,
)

# %% [markdown]
# Read along a row to see how far a model can be trusted. A blue first column says little about the rest. In the two tests of switching every learner starts from the linearised flow, so even the mean is about as good as that flow, and the question is who improves on it. In the last column, compare the learners with the corrected solver, and not with the bare one.
#
# An error matters most where it hides a violation. The next table counts those for each test.

# %% tags=["hide-input"]
missed = limits.pivot_table("missed", "model", "condition", "sum").reindex(
    worst.index, columns=worst.columns
)
missed.loc[SOLVER] = missed.loc[SOLVER].fillna(0)
to_find = (
    limits.groupby(["condition", "seed"]).real.first().groupby("condition").sum()[worst.columns]
)
table = pd.concat([to_find.to_frame("Real violations").T, missed]).loc[:, to_find > 0]
caption = "Voltage violations that each model misses, by bus and case, over all seeds."
if quiet := list(to_find.index[to_find == 0]):
    caption += f" There are none to miss in these tests: {listed(quiet).lower()}."
if lost := [outage for each in outages for outage in each]:
    caption += (
        f" Of the {len(lost)} outages tested, {sum(bool(o.tie_lines or o.tie_switches) for o in lost)} "
        f"close a tie. Those that leave buses without supply: {sum(o.unsupplied_buses > 0 for o in lost)}"
        + (
            f", with up to {max(o.unsupplied_buses for o in lost)} buses and "
            f"{number(max(o.unsupplied_mw for o in lost))} MW. No model is scored at those buses."
            if any(o.unsupplied_buses for o in lost)
            else "."
        )
    )
if table.empty:
    offer(limits, "missed", caption)
else:
    show_table(table.reset_index(names="Model"), "missed", caption, limits, formats=number)

# %% [markdown]
# ## Quantum or classical?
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
    verdict = "Yes, in simulation"
elif duel.low > 1 and lowest in ranked["classical"]:
    answer = "**On this grid the best classical model beats every quantum one.**"
    verdict = "No"
else:
    answer = "**On this grid neither side wins.**"
    verdict = "Not clearly"
if profiles and 0.6 * len(profiles.times) < 1.25 * n_train:  # so the intervals are too narrow
    answer = "**These profiles are too short to tell: the seeds share nearly all their rows.**"
    verdict = "The profiles are too short to tell"
winner = (
    f"The winner is *{escape(first)}*, with"
    if lead.high < 1 and lowest == first
    else f"There is no single winner: *{escape(first)}* has"
)
upset = ""
if lowest != first:
    upset = f" The lowest test error is that of *{escape(lowest)}*, at {interval(error[lowest])}%."
say(
    f"{answer} The best quantum model is *{escape(quantum)}*, at {interval(error[quantum])}% of the "
    f"spread. The best classical one is *{escape(classical)}*, at {interval(error[classical])}%. The ratio "
    f"of their errors is {duel}. {winner} {lead} times the error of the runner-up, *{escape(second)}*."
    f"{upset}\n\nNone of these circuits is hard to simulate, so even a win would be one for "
    "the circuit's *form*, and not yet a reason to use quantum hardware."
)

# %% [markdown]
# So far every circuit was exact. With `-p backend fake_boston`, or another of [IBM's machines as a model](16_devices.ipynb), the quantum models also predict under that machine's noise, and are ranked again. That is slow, so each takes only a few test rows, and its classical rival is scored on the same ones.

# %% tags=["hide-input"]
under_noise = ""
if backend:
    noisy = pd.concat(on_device).reset_index(drop=True)
    rival = noisy[noisy.model == classical].set_index(["seed", "rows"]).error
    noisy = noisy[noisy.on_backend].join(rival.rename("rival"), ["seed", "rows"])
    ranks = noisy.groupby("model").apply(
        lambda own: interval(own.error / own.rival), include_groups=False
    )
    table = [
        (name, own.rows.iloc[0], interval(own.exact), interval(own.error), ranks[name])
        for name, own in sorted(
            noisy.groupby("model"), key=lambda pair: np.nan_to_num(ranks[pair[0]].value, nan=np.inf)
        )
    ]
    caption = f"The quantum models on **{escape(backend)}** with {shots:,} shots, best first. Errors are in percent of the spread."
    if wide := [c.name for c in contenders if c.side == "quantum" and c.name not in ranks]:
        caption += f" Left out, with no circuit or one too wide for that: {escape(listed(wide))}."
    columns = ["Model", "Rows", "Exact", "On the machine", f"… ÷ {classical}"]
    show_table(pd.DataFrame(table, columns=columns), "on_backend", caption, noisy)
    if table:
        under_noise = f" Under the noise of {escape(backend)}, the best is *{escape(table[0][0])}*, at {table[0][4]} times."

# %% [markdown]
# ## The decision
#
# The solver is the default, because it needs no training and holds wherever the grid's data do. A model is a candidate to replace it only if it passes three tests on the test rows of every seed: no error above your tolerance, no missed violation of the voltage band, and a worthwhile gain in speed. Where your grid's controllers or reactive limits act, it must pass the first two with those on as well. Of the models that pass, we take the fastest. The answer at the top of this page follows from that rule. The rule leaves out one strong rival: the solver itself, stopped after a few iterations, when its error is already within your tolerance. Any model would miss a voltage that lies barely past its limit, given enough cases, so in service raise the alarm a margin inside the band.


# %%
def decide(models: pd.DataFrame, solver_seconds: float, tolerance: float, least: float) -> str:
    """From each model's worst error, missed violations and seconds, the name of what to use."""
    accurate = models[(models.worst_pu <= tolerance) & (models.missed == 0)]
    passing = accurate[accurate.seconds * least <= solver_seconds]
    return passing.seconds.idxmin() if len(passing) else "Exact solver"


deciding = limits[limits.condition.isin(["Test rows", "Controls on"])]
deciding = deciding.fillna({"worst_pu": np.inf})  # the real grid has no solution in those cases
entrants = deciding.groupby("model").agg({"worst_pu": "max", "missed": "sum"}).astype(float)
entrants = entrants.assign(seconds=typical.seconds_per_case).loc[
    ranked.index.get_level_values("model")
]
choice = decide(entrants, seconds[SOLVER], tolerance_pu, speed_up)


# %% [markdown]
# ## A model to take away
#
# We save the model that the rule chose, or else the learned model with the lowest validation error, as the first seed fitted it. The file holds arrays and text, and no code. `gridqml predict best.model year.csv` [runs it on new profiles](../book/reference/own-grid.md#taking-it-away), and marks each row that is unlike its training rows. `gridqml solve` gives the exact voltages in the same table.

# %%
by_name = {contender.name: contender for contender in contenders}
chosen = scores[scores.seed == seeds[0]].set_index("model")

learned = [name for name in entrants.index if not by_name[name].formula]
for saved in sorted(learned, key=lambda name: name != choice):
    candidate = rules.candidates(by_name[saved], seeds[0])[chosen.candidate[saved]]
    (model,) = in_parallel(candidate.fit, [train])
    try:
        save_model(model, file := io.BytesIO(), replace(data, train=train), saved)
        break
    except NotSaveable as reason:
        say(f"**Note:** *{escape(saved)}* is passed over. {escape(reason)}")

sample = evenly(len(data.test.x))
assert abs(model.predict(data.test.x[sample]) - predictions[0][saved])[:, :n].max() < 1e-6
offer_model(file.getvalue(), "best", f"The saved model is *{escape(saved)}*.")


# %% tags=["remove-input"]
def plain(name: str) -> str:
    twin = name.removesuffix(", classical twin")
    return f"*{escape(name)}*" if twin == name else f"a classical copy of the *{escape(twin)}*"


def pu(error: float) -> str:
    return f"{about(error)} pu"


def what_to_use(
    choice: str, models: pd.DataFrame, solver: float, tolerance: float, least: float, real: int
) -> str:
    rule = f"stay within {tolerance:g} pu ({100 * tolerance:g}% of the voltage), miss no violation, and be {least:g} times as fast"
    if choice in models.index:
        own = models.loc[choice]
        return (
            f"**Before you use a learned model, try a solver that stops after two or three iterations.** It needs no training and may well be faster, but this trial does not time it. "
            f"Of the learned models, {plain(choice)} passes in ordinary conditions, where a model must {rule} as the exact solver. It is "
            f"{about(solver / own.seconds)} times as fast, which saves {duration(1e6 * (solver - own.seconds))} in a million cases."
        )
    within = models[models.worst_pu <= tolerance]
    accurate = within[within.missed == 0]
    if len(accurate):
        why = f"The fastest accurate one takes {duration(1e6 * accurate.seconds.min())}."
    elif len(within):
        why = f"The best within that tolerance misses {within.missed.min():,.0f} of {real:,} violations."
    else:
        why = f"The closest is out by {pu(models.worst_pu.min())}."
    return f"**Keep the exact solver.** It takes {duration(1e6 * solver)} for a million cases. To replace it, a model must {rule}. {why}"


def where_it_holds(errors: pd.Series, tolerance: float) -> str:
    """One model's tests, by their worst errors."""
    words = {"Test rows": "ordinary conditions", "Near the nose": "loads near collapse"}
    words["Controls on"] = "the grid with its controllers and reactive limits on"
    errors = errors.rename(lambda name: words.get(name, name.lower()))
    within = list(errors.index[errors <= tolerance])
    fails = [f"{name} ({pu(error)})" for name, error in errors.drop(within).items()]
    parts = [f"is within the tolerance for {listed(within)}"] if within else []
    return ", and ".join(parts + ([f"fails for {listed(fails)}"] if fails else []))


def on_hardware(circuits: float) -> str:
    total = circuits * shots
    count = f"{about(total / 1e6)} million" if total >= 1e6 else f"{total:,.0f}"
    return f"{count} shots, {duration(total * shot_seconds)} and {about(total * shot_seconds / 3600 * price_per_hour)} in money"


judged = saved if choice == SOLVER else choice
real_in_tests = int(deciding.groupby(["condition", "seed"]).real.first().sum())
with_controls = (
    " Your grid's controllers or reactive limits act, so the models were also judged with those on, which slows the solver."
    * ("Controls on" in conditions)
)
subject = f"The solver holds wherever the grid's data are right. The saved model, {plain(saved)},"
validity = f"{subject if choice == SOLVER else 'That model'} {where_it_holds(worst.loc[judged, ~retrained], tolerance_pu)}."
if "Wrong grid data" in worst:
    misled = worst["Wrong grid data"].dropna()
    validity += f" With impedances off by up to {impedance_error:.0%}, the solver is out by {pu(misled[SOLVER])}"
    if "Solver with a correction" in misled:
        validity += f", or by {pu(misled['Solver with a correction'])} once corrected from meters at every bus"
    validity += "."
to_train, per_case = typical.loc[quantum, ["circuits_to_train", "circuits_per_case"]]
cost = f"*{escape(quantum)}* reports no count of its circuits."
if per_case > 0:
    cost = (
        f"One fit of *{escape(quantum)}* would take {on_hardware(to_train)}, and each case "
        f"{on_hardware(per_case)}. That is at {price_per_hour:,g} an hour, with {shots:,} shots (runs) "
        f"of each circuit at {number(1e6 * shot_seconds)} µs."
    )
constant = [
    f"{count:,} {kind.removesuffix('s') if count == 1 else kind}"
    + f" with {number(mw)} MW" * bool(np.isfinite(mw))
    for kind, count, mw in fixed.itertuples(index=False)
]
show_answer(
    f"1. {what_to_use(choice, entrants, seconds[SOLVER], tolerance_pu, speed_up, real_in_tests)}{with_controls}\n"
    f"2. **Where it holds, and where it fails.** {validity}\n"
    f"3. **Does a quantum model help? {verdict}.** The leading one, *{escape(quantum)}*, has "
    f"{number(duel.value)} times the error of its leading classical rival, {plain(classical)} (95% "
    f"interval: {number(duel.low)} to {number(duel.high)}).{under_noise}\n"
    f"4. **On quantum hardware.** {cost}\n\n"
    f"This is for **{escape(grid.name)}**, with {'its profiles' if profiles else 'random loads'}. "
    + (
        f"These stayed fixed in the main trial: {listed(constant)}."
        if constant
        else "Nothing stayed fixed."
    ),
    figure="limits",
)
offer(fixed, "fixed", "What stayed fixed in the trial's rows, with the sum of its powers.")
offer(
    entrants.assign(chosen=entrants.index == choice).reset_index(), "decision", "What the rule saw."
)

# %% [markdown]
# ## What this means for an engineer

# %% tags=["remove-input"]
unusable = "No learned model that we tried there is both accurate and fast enough to replace it. "
show_advice(
    "engineer",
    f"**Time the exact power flow solver before you train anything.** On the **{escape(grid.name)}** grid it takes {duration(1e6 * seconds[SOLVER])} "
    f"for a million cases. {unusable if choice == SOLVER else ''}The best quantum model "
    f"{duel.against(1, 'is more accurate than', 'is less accurate than', 'ties with')} its classical rival.",
)

# %% [markdown]
# On a batch the solver is far faster than its reputation. A small error on test rows says nothing of the day on which a line trips, so check a model against the solver whenever the grid leaves its training range. If you doubt your grid's data, try correcting the solver from measurements before you replace it.
#
# The trial covers balanced, steady flows, and its models learn them with controllers and reactive limits switched off. Its tests of switching use a few outages, and its wrong data are only wrong impedances. It does not try refitting those impedances from the measurements, which may well beat every correction here.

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
# The first seed's rows and predictions, to take elsewhere. A column's name gives its quantity, its unit and its bus's id. Of a long test period they hold 256 rows, evenly spaced.

# %% tags=["hide-input"]
layout, tested = data.layout, Rows(data.test.x[sample], data.test.y[sample])
parts = {"train": train, "validation": data.validation, "test": tested, "out of range": stress}
dataset = {
    k: pd.DataFrame(np.c_[x * layout.units, y], columns=layout.feature_names + layout.output_names)
    for k, (x, y) in parts.items()
}
predicted = {k: pd.DataFrame(y, columns=layout.output_names) for k, y in predictions[0].items()}
predicted = pd.concat(predicted, names=["model", "row"]).reset_index()
if profiles:
    predicted.insert(
        2, "time", pd.Series(data.test_times[sample]).astype(str)[predicted.row].values
    )
offer(
    pd.concat(dataset, names=["split", "row"]).reset_index(),
    "dataset",
    "The main trial's rows, with the power drawn at each bus.",
)
offer(predicted, "predictions", "Every model's predictions for those test rows.")
