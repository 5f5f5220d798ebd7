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
# A model is most needed when the grid is in trouble, which is also where it has seen no data. How do the networks do on a larger grid under extreme voltages, and do their predictions help the exact solver, Newton–Raphson? This chapter follows sections V-D and VI of [Kaseb et al.](https://arxiv.org/abs/2311.06293)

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
    escape,
    interval,
    number,
    say,
    show_answer,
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
#
# A *feeder* is the tree of lines that carries power from a substation to its customers. [This one](01_power_flow.ipynb#two-small-grids) has 33 buses, or nodes: the substation and 32 loads. The voltage is measured in per unit (pu), as a share of its nominal value. It is 1 pu at the substation, and sags with distance along each branch.
#
# The models are those of [the comparison](07_comparison.ipynb): a classical neural network (NN), a pure quantum one (QNN), and a hybrid (QCNN) that has a quantum circuit as its middle layer. Each is given the loads, and predicts the voltage's magnitude and angle at every load. We score it by the mean squared error (MSE).
#
# The paper makes two claims here. Under extreme voltages, the QCNN's largest MSE is about a third of the NN's. And a quantum model's prediction can serve as the solver's first guess. The folded cell gives the rule by which each is judged.

# %% tags=["claims"]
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
# Each load draws an active power $p$, which does work, and a reactive power $q$, which flows to and fro. So 32 loads give 64 input features, and the QNN needs a qubit for each.
#
# A simulator normally keeps a *state vector*, with one amplitude for every pattern of zeros and ones that the qubits could show. For 64 qubits that is $2^{64}$ numbers, far beyond any computer's memory. The paper runs only the [hybrid network](06_qcnn.ipynb) here, whose circuit stays small on any grid. But the QNN's outputs have a [closed form](04_qnn.ipynb#what-it-computes) that needs no state vector, so we can run it too.
#
# Will it notice the loads? A feature $x$ turns its qubit by the angle $\arctan x$, and the closed form holds only that angle's cosine. In a right triangle with legs $1$ and $x$, the cosine is one over the hypotenuse:
#
# $$
# \begin{aligned}
# \cos(\arctan x) &= \frac{1}{\sqrt{1 + x^2}} \\
# &\approx 1 - \frac{x^2}{2} \quad \text{for small } x.
# \end{aligned}
# $$
#
# A feeder's loads are small numbers in per unit, and their squares are far smaller. A feature of 0.01 moves the cosine by only 0.00005.
#
# That is hard to measure. Each run of a circuit, or *shot*, reads $+1$ or $-1$ from a qubit, and the output $\langle Z \rangle$ is the average reading. After $S$ shots, that average still has a sampling error of up to $1/\sqrt{S}$. To see a change of size $d$ therefore takes about $1/d^2$ shots.
#
# We measure $d$ as the standard deviation of the outputs over the training rows. We do so with the features as they are, and with each one rescaled to run from 0 to some *span*.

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
    responses.assign(deviation_in_per_unit=response(x), sampling_error=1024**-0.5),
)

# %% [markdown]
# Wherever a line lies below the dotted one, the loads move the outputs by less than the sampling error does. The curve first rises as the square of the span, as the formula says. At large spans the arctan levels off, and most rows look alike again.
#
# ## Training
#
# The NN, the QCNN and the QNN get the paper's settings. These are hard on all three: the inputs are small, and weight decay pulls towards zero the large weights that would make up for that.
#
# So each network also gets a version that is set up to learn. It has rescaled inputs and outputs, the Adam optimiser's usual learning rate of $10^{-3}$, and no weight decay. *Standardised* means that each column is shifted and scaled to a mean of 0 and a deviation of 1. The *scaled* QNN tries several spans, and keeps the one that does best on the validation rows. Only the paper's QCNN runs with shots.
#
# Two baselines stand beside them. *Mean* ignores the loads, and always predicts the mean of the training rows. *Linear regression* fits each voltage as a weighted sum of the loads.
#
# That sum suits a feeder. A line of resistance $R$ and reactance $X$ that carries the powers $P$ and $Q$ lowers the voltage by about $RP + XQ$, in per unit. If we neglect losses, each line carries the sum of the loads beyond it. Adding the drops from the substation to bus $i$ then gives its magnitude:
#
# $$
# v_i \approx 1 - \sum_j \left( R_{ij}\, p_j + X_{ij}\, q_j \right).
# $$
#
# The sum is over all the loads $j$. $R_{ij}$ and $X_{ij}$ are the resistance and the reactance of the lines that the paths to $i$ and to $j$ share.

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
counted = "; ".join(
    f"in {count} of {n_seeds} seeds for {', '.join(models.index)}"
    for count, models in learners.drop("Mean").groupby(learners, sort=False)
)
show_figure(
    figure,
    "ordinary",
    "Test error on ordinary rows, like those that the models were trained on. Dots are seeds, "
    "and diamonds are their geometric means, with 95% intervals. "
    f"The error is at most half the mean predictor's {counted}.",
    scores,
)
say(
    f"The scaled QNN's test MSE is {interval(mse['Scaled QNN'] / mse['Mean'])} times the mean "
    f"predictor's, and {compared(mse['Scaled QNN'], mse['QNN'])} the unscaled one's."
)

# %% [markdown]
# Read each model against the grey row, since one that is level with it does no better than ignoring the loads. Then compare each network with its rescaled version just below it, to see how much of its error is due to the settings.
#
# Scaling lets the QNN's circuit respond, but cannot change its form. Each output is a product over two neighbouring features, plus a product over all later ones with no weight of its own for any of them. The sum above needs a separate weight for every pair of a bus and a load.
#
# ## Extreme conditions
#
# So far the test rows were like the training rows. Now the models must *extrapolate*, to loads unlike any that they have seen. The sum above shows two ways to leave the usual band of voltages, commonly 0.95 to 1.05 pu.
#
# - **Under-voltage.** Heavy loads deepen every drop, as on a cold evening. We multiply the loads by `heavy_load`, which is 2 by default.
# - **Over-voltage.** A negative load is generation, such as rooftop solar at noon. Power then flows back to the substation, and each drop becomes a rise. We multiply the loads by `reverse_flow`, which is −1 by default.
#
# The paper does not say how it made its extremes, so these two are our reading. Each seed draws 128 cases of each kind, with the usual spread, and cases with no solution are left out. No model is trained again. For each case we take the MSE of the magnitudes over the buses, and we keep each model's worst case.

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
rows_of_panels = {
    "the paper's settings": ["Mean", "NN", "QCNN"],
    "standardised or linear": ["Linear regression", "Standardised NN", "Standardised QCNN"],
}
styles = [
    {"linestyle": "--", "linewidth": 1.4, "zorder": 3},
    {"linestyle": "", "marker": "o", "mfc": "none", "ms": 6.5, "mew": 1.1},
    {"linestyle": "", "marker": "x", "ms": 3.8, "mew": 1.3},
]
figure, axes = plt.subplots(2, 2, figsize=(7.8, 5), sharex=True, sharey=True)
buses, profiles, keys = pd.Index(grid.bus_numbers[grid.load_buses], name="bus"), [], {}
for column, condition in zip(axes.T, conditions, strict=True):
    x, y = extremes[condition, datasets[0].seed]
    for ax, title in zip(column, rows_of_panels, strict=True):
        ax.set_title(f"{condition.capitalize()}: {title}")
    if not len(x):
        continue
    case = [abs(y[:, :n] - 1).max(axis=1).argmax()]
    profile = pd.DataFrame({"Newton–Raphson": y[case][0, :n]}, index=buses)
    for ax, names in zip(column, rows_of_panels.values(), strict=True):
        (keys["Newton–Raphson (exact)"],) = ax.plot(profile["Newton–Raphson"].sort_index(), color=COLOURS["Newton–Raphson"], linewidth=2)  # fmt: skip
        for name, style in zip(names, styles, strict=True):
            profile[name] = fits[name, datasets[0].seed].predict(x[case])[0, :n]
            (keys[name],) = ax.plot(profile[name].sort_index(), color=COLOURS[name], **style)
    order = ["Newton–Raphson", "NN", "QCNN", "Standardised NN", "Standardised QCNN", "Mean", "Linear regression"]  # fmt: skip
    profiles.append(profile[order].sort_index().reset_index().assign(condition=condition))
plt.setp(axes[-1], xlabel="Bus")
plt.setp(axes[:, 0], ylabel="Voltage magnitude (pu)")
figure.legend(keys.values(), keys.keys(), loc="outside lower center", ncols=4)
profiles = pd.concat(profiles)
show_figure(
    figure,
    "profiles",
    "The exact voltage at each bus (black) and the models' predictions, in one extreme case of each "
    "kind, after the paper's Fig. 13. Circles are the classical network (NN) and crosses the hybrid "
    "(QCNN). The lower panels train them on rescaled data, and add linear regression. A cross "
    "inside a circle means that the two coincide: in the upper panels they differ by at most "
    f"{number(abs(profiles['NN'] - profiles['QCNN']).max())} pu, where 1 pu is the nominal voltage. "
    "*Mean* is a constant guess that ignores the loads.",
    profiles,
)
solved = sum(len(rows.x) for rows in extremes.values())
say(
    "These are the first seed's most extreme cases. Over all seeds, "
    f"{solved:,} of {128 * len(extremes):,} extreme cases have a solution."
)

# %% [markdown]
# Compare left with right. A model that follows the loads moves with the black line, and one that has learned only a typical profile draws the same shape on both sides. The black line jumps where the numbering of the buses passes from the end of one branch to the start of another.
#
# One case can mislead, so the claim is judged on every seed. Its statistic is the QCNN's worst MSE over the NN's, across both conditions. As other readings, we take each condition alone, and the two standardised networks.

# %%
largest = worst.groupby(["seed", "model"]).worst_vm_mse.max().unstack()
readings = {"both standardised": largest["Standardised QCNN"] / largest["Standardised NN"]}
for condition, rows in worst.groupby("condition"):
    alone = rows.pivot(index="seed", columns="model", values="worst_vm_mse")
    readings[f"{condition} only"] = alone["QCNN"] / alone["NN"]

# %% tags=["hide-input"]
table = worst.groupby(["model", "condition"], sort=False).worst_vm_mse.agg(interval)
show_table(
    table.unstack(sort=False).rename(columns=str.capitalize).reset_index(names="Model"),
    "worst_case",
    "The magnitude MSE of the worst case, in pu², with 95% intervals over seeds. The paper has 0.032 "
    "for the NN and 0.011 for the QCNN.",
    worst,
)

# %% tags=["hide-input"]
note = f"The mean predictor's is {number(interval(largest['Mean'] / largest['NN']).value)} times the NN's."
_ = show_verdict(extreme_claim, largest["QCNN"] / largest["NN"], parameters, readings, note)

# %% [markdown]
# ## A head start for Newton–Raphson
#
# A rough prediction might still be of use. [Newton–Raphson](01_power_flow.ipynb#newtonraphson) solves the power flow by improving a guess. At each step it replaces the equations by their linear approximation, whose matrix is the *Jacobian*, and solves that. Its usual first guess is the *flat start*, with every voltage at nominal. The paper suggests starting from a model's prediction instead.
#
# How much can that save? A linear approximation leaves out the terms of second order. So near the solution, the error $e_k$ after step $k$ is squared by the next:
#
# $$
# e_{k+1} \approx C\, e_k^2 ,
# $$
#
# where $C$ depends on the grid. With $C = 1$, an error of $10^{-1}$ becomes $10^{-2}$, then $10^{-4}$, then $10^{-8}$. Each step doubles the correct digits. To save one step a start needs twice as many correct digits, and to save two it needs four times as many.
#
# We count the steps that each start needs on the ordinary test rows, with a new Jacobian at every step, until the voltages are within $10^{-10}$ of the solution. Where a start fails, the solver begins again from the flat start, and those steps count too. One more start needs no training at all: the solution of the *base case*, in which every load has its listed value.

# %%
base = grid.base_voltage


def steps(x: np.ndarray, start: np.ndarray | None) -> tuple[float, float]:
    """The mean number of steps, and the share of rows that do not reach the normal solution."""
    loads = np.zeros((2, len(x), len(grid.net.load)))
    loads[:, :, grid.load_rows] = grid.net.sn_mva * np.array(np.hsplit(x, 2))
    flow = solve(grid, *loads, start=start, method="newton")
    again = solve(grid, *loads, method="newton").iterations if not flow.normal.all() else 0
    return np.mean(flow.iterations + ~flow.normal * again), np.mean(~flow.normal)


counts = []
for dataset in datasets:
    x = dataset.test.x
    counts += [
        ("Flat start", dataset.seed, *steps(x, None)),
        ("Base case", dataset.seed, *steps(x, base)),
    ]
    for name in scores.model.unique():
        start = np.repeat(base[:, None], len(x), axis=1)  # a bus with no load keeps its base value
        start[:, :, grid.load_buses] = np.hsplit(fits[name, dataset.seed].predict(x), 2)
        counts.append((name, dataset.seed, *steps(x, start)))
counts = pd.DataFrame(counts, columns=["start", "seed", "steps", "failed"])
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
    "The steps that Newton–Raphson needs from each start. Dots are seeds, diamonds are their "
    "means, and bars are 95% intervals. Where the seeds agree, the diamond hides them.",
    counts,
)
failed = counts.groupby("start", sort=False).failed.mean()
if failed.any():
    shares = ", ".join(
        f"{name} {number(100 * share)}%" for name, share in failed[failed > 0].items()
    )
    say(f"Some starts fail on a share of the rows, where the solver had to begin again: {shares}.")

# %% [markdown]
# The claim compares the QCNN with the top row, the flat start. The harder test is the second row, since a model is worth training only if it beats a start that costs nothing.

# %% tags=["hide-input"]
note = (
    f"The base case's solution, which needs no model, saves {number(saved['Base case'].mean())}, "
    f"and linear regression {number(saved['Linear regression'].mean())}."
)
if learners["QCNN"] == 0:
    note += " The QCNN does not halve the mean predictor's error: its start is a typical profile."
readings = {"the standardised QCNN": saved["Standardised QCNN"]}
_ = show_verdict(start_claim, saved["QCNN"], parameters, readings, note)


# %% tags=["remove-input"]
def answer(grid: str, largest: pd.DataFrame, saved: pd.DataFrame, failed: float) -> str:
    """From each seed's worst MSE by model, and its steps saved by start, and the QCNN's failed share."""
    hybrid = interval(largest["QCNN"] / largest["NN"]).against(
        1, "more accurate than", "less accurate than", "not clearly different from"
    )
    beats = [interval(largest["Linear regression"] / largest[m]).high < 1 for m in ["NN", "QCNN"]]
    follows = [interval(largest[m] / largest["Mean"]).high < 1 for m in ["NN", "QCNN"]]
    clauses = [f"the paper's hybrid quantum-classical network is {hybrid} its classical one"]
    clauses += ["neither clearly beats a constant guess"] * (not any(follows))
    clauses += ["plain linear regression beats both"] * all(beats)
    conclusion = ", and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))
    out_by = {name: f"{number(100 * interval(mse).value ** 0.5)}%" for name, mse in largest.items()}
    better = interval(saved["QCNN"] - saved["Base case"], log=False).against(
        0, "no better", "better", "not clearly better"
    )
    start = (
        f"saves {saved['QCNN'].mean():.2f} steps on average, which is {better} than the "
        f"{saved['Base case'].mean():.2f} saved by starting from the usual voltages, with no model"
    )
    if failed:
        start = f"fails to lead to the solution in {number(100 * failed)}% of the cases"
    return (
        f"**Under extreme voltages on the {escape(grid)} grid, {conclusion}.** In its worst case, "
        f"the hybrid's voltages are typically out by {out_by['QCNN']} of the nominal voltage, "
        f"against {out_by['NN']} for the classical network, {out_by['Mean']} for a constant guess "
        f"and {out_by['Linear regression']} for linear regression. As the exact solver's first "
        f"guess, the hybrid's prediction {start}."
    )


show_answer(answer(grid.name, largest, saved, failed["QCNN"]), figure="profiles")

# %% [markdown]
# ## What this means for an engineer
#
# Test a learned model on the conditions that you fear, and not only on those that it was trained on. It gives no warning when the loads leave its training range. A model that returns a typical profile will report ordinary voltages in the very hour when they are not.
#
# Keep two baselines in every such test. The mean shows whether a model follows the loads at all. Linear regression has the form of the feeder's own voltage drops, so it is the one to beat. For a solver's start, try the base case's solution before you train anything.
#
# This chapter does not show how the networks would do if they had been trained on extreme cases, or tuned for this grid. [The fair trial](13_fair_trial.ipynb) gives every model the same tuning. Our extremes multiply all the loads by one factor, and the paper's may differ. We count the solver's steps and not its time, to which the prediction's own cost would have to be added.
#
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
