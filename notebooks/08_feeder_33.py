# ---
# jupyter:
#   gridqml:
#     cost: 11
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
# # The 33-bus feeder
#
# A model is most needed when the grid is in trouble, which is also where it has seen no data. How do the networks do on a larger grid under extreme voltages, and do their predictions help Newton–Raphson? This chapter follows sections V-D and VI of [Kaseb et al.](https://arxiv.org/abs/2311.06293), and adds the pure QNN at a width that the paper could not simulate.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

from gridqml.grid import corrupt, load_grid, make_dataset, make_rows, sample_loads, solve
from gridqml.learn import (
    LINEAR,
    MEAN,
    NN,
    QCNN,
    QNN,
    choose,
    learned,
    score,
    sweep,
    train,
    use_cluster,
)
from gridqml.parameters import (
    Device,
    Epochs,
    Jobs,
    LoadFactor,
    Network,
    OptionalShots,
    Scheduler,
    Seed,
    SeedCount,
    Share,
    Spans,
    check,
    draw_seeds,
)
from gridqml.quantum import QuantumLayer, power_flow_circuit
from gridqml.report import (
    COLOURS,
    Claim,
    compared,
    declare,
    dots,
    interval,
    number,
    say,
    show_figure,
    show_table,
    show_verdict,
    use_style,
)
from gridqml.runtime import Stream

# %% tags=["parameters"]
network: Network = "33-bus"  # the grid: 4-bus, 33-bus, a pandapower.networks name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 5  # independent repeats
epochs: Epochs = 1000  # passes over the training rows
shots: OptionalShots = 1024  # measurements of the QCNN's circuit; none is exact
corruption: Share = 0.1  # the share of training rows that are corrupted
heavy_load: LoadFactor = 2.0  # the loads under under-voltage, as a multiple of the base case
reverse_flow: LoadFactor = -1.0  # the same under over-voltage; a negative load is generation
input_spans: Spans = [0.3, 1.0, 3.0]  # of the scaled QNN's inputs; validation rows choose
n_jobs: Jobs = None  # processes to train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({
    "Mean": "grey", "Linear regression": "orange", "NN": "blue", "Standardised NN": "sky",
    "QNN": "vermilion", "Scaled QNN": "purple", "QCNN": "green", "Standardised QCNN": "mint",
    "Newton–Raphson": "black",
})  # fmt: skip

# %% [markdown]
# ## What we test

# %% tags=["hide-input"]
paper = {"network": "33-bus", "epochs": 1000, "shots": 1024, "corruption": 0.1}
extreme_claim = Claim(
    "pf-extreme",
    "Paper 1, V-D, Fig. 13",
    "Under extreme voltages the QCNN's largest MSE is 0.011 pu, and the NN's 0.032",
    "The magnitude MSE of the worst case, QCNN ÷ NN",
    paper_value=0.34,
    null=1,
    requires=paper | {"heavy_load": 2.0, "reverse_flow": -1.0},
    family="robustness",
    value_from="derived",
    uninformative="At the paper's settings neither network follows the loads on this grid, so the test compares two near-constant guesses.",
)
start_claim = Claim(
    "pf-warm-start",
    "Paper 1, VI",
    "A quantum model's prediction gives Newton–Raphson a useful start",
    "Newton–Raphson steps saved against a flat start, from the QCNN's prediction",
    null=0,
    side="above",
    tolerance=0.25,
    log=False,
    requires=paper,
    family="hybrid",
    uninformative="Any typical voltage profile passes this test, whether or not a model has learned anything.",
)
declare([extreme_claim, start_claim])

# %% [markdown]
# ## A circuit with a qubit for every feature
#
# The 33-bus feeder has 32 loads, so 64 features. A state vector of 64 qubits would hold $2^{64}$ amplitudes, which is why the paper runs only the [hybrid network](06_qcnn.ipynb) here. But the QNN's [closed form](04_qnn.ipynb#what-it-computes) needs no state vector, so we can run it.
#
# First, its inputs. The circuit sees a feature only as $\cos(\arctan x) \approx 1 - x^2/2$, and a feeder's loads are small numbers in per unit. We measure how much the outputs vary over the training rows, as they are and with each feature scaled to run from 0 to some span.

# %%
grid = load_grid(network)
datasets = [corrupt(make_dataset(grid, each), corruption) for each in draw_seeds(seed, n_seeds)]
x = datasets[0].train.x
width, n = x.shape[1], x.shape[1] // 2

layer = QuantumLayer(*power_flow_circuit(width), seed=seed)


def response(x: np.ndarray) -> float:
    return layer(torch.atan(torch.tensor(x))).std(dim=0).mean().item()


unit = (x - x.min(axis=0)) / np.ptp(x, axis=0).clip(1e-12)
responses = pd.DataFrame({"span": np.geomspace(0.003, 100, 28)})
responses["deviation"] = [response(span * unit) for span in responses.span]

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(6.2, 3))
ax.loglog(responses.span, responses.deviation, color=COLOURS["Scaled QNN"], label="scaled features")
ax.axhline(response(x), color=COLOURS["QNN"], label="features in per unit")
ax.axhline(1024**-0.5, color="black", linestyle=":", label="sampling error at 1,024 shots")
ax.set(xlabel="Span of each feature", ylabel=r"Deviation of $\langle Z \rangle$ over rows")
figure.legend(loc="outside right center")
show_figure(
    figure,
    "response",
    f"How strongly an untrained circuit of {width} qubits responds to the loads. In per unit its "
    f"outputs vary by {number(response(x))}, and it would take about {number(response(x) ** -2)} "
    "shots to see that.",
    responses,
)

# %% [markdown]
# ## Training
#
# The NN, the QCNN and the QNN get the paper's settings. Small inputs and weight decay are hard on all three, so each also gets a version that is set up to learn: scaled inputs and outputs, Adam's usual rate of $10^{-3}$, and no weight decay. Only the paper's QCNN runs with shots.

# %%
as_printed = [NN(), QCNN(shots=shots), QNN()]
scaled = [
    NN(standardised=True, name="Standardised NN"),
    QCNN(standardised=True, name="Standardised QCNN"),
    *[QNN(ranges="columns", input_span=span, name="Scaled QNN") for span in input_spans],
]
runs = sweep(as_printed, datasets) + sweep(scaled, datasets, learning_rate=1e-3, weight_decay=0)
every_fit = train(runs + sweep([MEAN, LINEAR], datasets), epochs, n_jobs=n_jobs, device=device)
scores = choose(score(every_fit)).sort_values("model", key=lambda m: m.map(list(COLOURS).index))
fits = {(row.model, row.seed): every_fit[row.Index] for row in scores.itertuples()}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.3), sharey=True)
for ax, column, label in zip(
    axes, ["vm_mse", "va_mse"], ["Magnitudes (pu²)", "Angles (degrees²)"], strict=True
):
    dots(ax, scores, column)
    ax.set_xlabel(f"Test MSE: {label.lower()}")
mse = scores.pivot(index="seed", columns="model", values="test_mse")
learners = learned(scores, scores[scores.model == "Mean"]).groupby(scores.model, sort=False).sum()
counted = ", ".join(f"{name} {count}" for name, count in learners.drop("Mean").items())
show_figure(
    figure,
    "ordinary",
    "Test error on ordinary rows, like those that the models were trained on. Seeds, of "
    f"{n_seeds}, that at least halve the mean predictor's error: {counted}.",
    scores,
)
say(
    f"The scaled QNN's test MSE is {interval(mse['Scaled QNN'] / mse['Mean'])} times the mean "
    f"predictor's, and {compared(mse['Scaled QNN'], mse['QNN'])} the unscaled one's. Scaling lets "
    "the circuit respond, but cannot change its form. Each output is a product over two neighbouring "
    "features, plus a product over all later ones with no weight of its own for any of them, while "
    "a voltage is a weighted sum over all the loads."
)

# %% [markdown]
# ## Extreme conditions
#
# The paper does not say how it made its extremes. For under-voltage we raise the loads beyond the training range. For over-voltage we turn them into generation, as rooftop solar does at noon. Each seed draws 128 cases of each kind, with the usual spread. Cases with no solution are left out.

# %%
conditions = {"under-voltage": heavy_load, "over-voltage": reverse_flow}
extremes, worst = {}, []
for dataset in datasets:
    rng = Stream.EXTREMES.rng(dataset.seed)
    for condition, factor in conditions.items():
        p_mw, q_mvar = sample_loads(grid, 128, rng)
        extremes[condition, dataset.seed] = make_rows(grid, factor * p_mw, factor * q_mvar)
if not any(len(rows.x) for rows in extremes.values()):
    raise ValueError("No extreme case has a solution. Set heavy_load and reverse_flow nearer to 1.")

for (name, each), fit in fits.items():
    for condition in conditions:
        x, y = extremes[condition, each]
        if len(x):
            per_case = np.mean((fit.predict(x) - y)[:, :n] ** 2, axis=1)
            worst.append((name, each, condition, per_case.max()))
worst = pd.DataFrame(worst, columns=["model", "seed", "condition", "worst_vm_mse"])

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.8, 3.6))
buses, profiles = pd.Index(grid.bus_numbers[grid.load_buses]), []
styles = {"NN": "-", "QCNN": "--", "Standardised NN": "-", "Standardised QCNN": "--"}
styles |= {"Mean": ":", "Linear regression": ":"}
for ax, condition in zip(axes, conditions, strict=True):
    x, y = extremes[condition, datasets[0].seed]
    ax.set(title=condition.capitalize(), xlabel="Bus", ylabel="Voltage magnitude (pu)")
    if len(x):
        case = [abs(y[:, :n] - 1).max(axis=1).argmax()]
        profile = {"Newton–Raphson": y[case][0, :n]}
        profile |= {name: fits[name, datasets[0].seed].predict(x[case])[0, :n] for name in styles}
        profile = pd.DataFrame(profile, index=buses.rename("bus")).sort_index()
        for name in profile:
            style = {
                "linestyle": styles.get(name, "-"),
                "linewidth": 1.4 if name in styles else 2.6,
            }
            ax.plot(profile[name], color=COLOURS[name], label=name, **style)
        profiles.append(profile.reset_index().assign(condition=condition))
figure.legend(handles=axes[0].lines or axes[1].lines, loc="outside lower center", ncols=4)
solved = sum(len(rows.x) for rows in extremes.values())
show_figure(
    figure,
    "profiles",
    "The voltage along the feeder in the first seed's most extreme case of each kind, after the "
    "paper's Fig. 13. A model that follows the mean draws the same profile in both panels. Over all "
    f"seeds, {solved:,} of {128 * len(extremes):,} extreme cases have a solution.",
    pd.concat(profiles),
)

# %% tags=["hide-input"]
table = worst.groupby(["model", "condition"], sort=False).worst_vm_mse.agg(interval)
show_table(
    table.unstack(sort=False).rename(columns=str.capitalize).reset_index(names="Model"),
    "worst_case",
    "The magnitude MSE of the worst case, in pu², with 95% intervals over seeds. The paper has 0.032 "
    "for the NN and 0.011 for the QCNN.",
    worst,
)

# %%
largest = worst.groupby(["seed", "model"]).worst_vm_mse.max().unstack()
readings = {"both standardised": largest["Standardised QCNN"] / largest["Standardised NN"]}
for condition, rows in worst.groupby("condition"):
    alone = rows.pivot(index="seed", columns="model", values="worst_vm_mse")
    readings[f"{condition} only"] = alone["QCNN"] / alone["NN"]

# %% tags=["hide-input"]
note = f"The mean predictor's is {number(interval(largest['Mean'] / largest['NN']).value)} times the NN's."
_ = show_verdict(extreme_claim, largest["QCNN"] / largest["NN"], parameters, readings, note)

# %% [markdown]
# ## A head start for Newton–Raphson
#
# The paper suggests using a prediction as the [solver's](01_power_flow.ipynb#newtonraphson) starting point. We count the steps that each start needs on the ordinary test rows, with a new Jacobian at every step, until the voltages are within $10^{-10}$ of the solution. One more start needs no training at all: the solution of the base case.

# %%
base = grid.base_voltage


def steps(x: np.ndarray, start: np.ndarray | None) -> float:
    loads = np.zeros((2, len(x), len(grid.net.load)))
    loads[:, :, grid.load_rows] = grid.net.sn_mva * np.array(np.hsplit(x, 2))
    return solve(grid, *loads, start=start, method="newton").iterations.mean()


counts = []
for dataset in datasets:
    x = dataset.test.x
    counts += [
        ("Flat start", dataset.seed, steps(x, None)),
        ("Base case", dataset.seed, steps(x, base)),
    ]
    for name in scores.model.unique():
        start = np.repeat(base[:, None], len(x), axis=1)  # a bus with no load keeps its base value
        start[:, :, grid.load_buses] = np.hsplit(fits[name, dataset.seed].predict(x), 2)
        counts.append((name, dataset.seed, steps(x, start)))
counts = pd.DataFrame(counts, columns=["start", "seed", "steps"])
by_start = counts.pivot(index="seed", columns="start", values="steps")
saved = by_start.rsub(by_start["Flat start"], axis=0)

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(6.4, 3.4))
dots(
    ax,
    counts.assign(model=counts.start.where(counts.start.isin(COLOURS), "Newton–Raphson")),
    "steps",
    "start",
    log=False,
)
ax.set_xlabel("Mean number of Newton–Raphson steps")
show_figure(
    figure,
    "warm_start",
    "The steps that Newton–Raphson needs from each start. Each step about doubles the correct "
    "digits, so a start has to be far better to save one more.",
    counts,
)
note = (
    f"The base case's solution, which needs no model, saves {number(saved['Base case'].mean())}, "
    f"and linear regression {number(saved['Linear regression'].mean())}."
)
if learners["QCNN"] == 0:
    note += " The QCNN does not halve the mean predictor's error: its start is a typical profile."
readings = {"the standardised QCNN": saved["Standardised QCNN"]}
_ = show_verdict(start_claim, saved["QCNN"], parameters, readings, note)

# %% [markdown]
# That ends the first paper. [The verdicts](../book/verdicts.md) gather its claims, and [Part II](09_quantum_data.ipynb) turns to the second.
#
# ## Exercises
#
# **1.** An MSE in pu² hides its size. What typical voltage error does the paper's better figure, 0.011, stand for? Compare it with a band of ±0.05 pu.

# %% tags=["solution"]
say(
    f"Its square root is {0.011**0.5:.3f} pu, about twice the band's half-width. Linear "
    "regression's worst case above stands for "
    f"{number(interval(largest['Linear regression']).value ** 0.5)} pu."
)

# %% [markdown]
# **2.** Could any training make the unscaled QNN see over-voltage? Compare its prediction for a load with that for the same amount of generation.

# %% tags=["solution"]
fit, x = fits["QNN", datasets[0].seed], datasets[0].test.x
say(
    f"The predictions differ by {number(abs(fit.predict(x) - fit.predict(-x)).max())} at most. The "
    "circuit is an even function whatever its weights are, so no training can."
)
