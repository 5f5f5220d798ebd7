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
# # The datasets
#
# A model that stands in for power flow learns from solved cases. How does the paper draw them, what does it mean by noisy data, and how hard is the task that results? This chapter follows the opening of section V of [Kaseb et al.](https://arxiv.org/abs/2311.06293), and its section V-A2.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.linear_model import LinearRegression

from gridqml.grid import corrupt, load_grid, make_dataset, make_rows, sample_loads
from gridqml.learn import HUBER, LINEAR, MEAN, score, sweep, train
from gridqml.parameters import Network, Seed, SeedCount, Share, check, draw_seeds
from gridqml.report import (
    compared,
    dots,
    interval,
    lines,
    number,
    say,
    show_figure,
    show_table,
    use_style,
)

# %% tags=["parameters"]
network: Network = "4-bus"  # the grid: 4-bus, 4-bus-generator, 33-bus, a pandapower name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 8  # independent repeats
corruption: Share = 0.1  # the share of training rows that are corrupted

# %% tags=["hide-input"]
parameters = check(globals())
use_style({"Mean": "grey", "Linear regression": "orange", "Huber regression": "brown"})

# %% [markdown]
# ## Drawing loads
#
# From here on $p$ and $q$ are the powers that a load *draws*, so their sign is the opposite of that in the [power-flow equations](01_power_flow.ipynb#the-equations). Each load has an apparent power $s = \sqrt{p^2 + q^2}$ and a power factor $p/s$. The paper keeps the power factor, and draws $s$ from a normal distribution about its base value $s_0$, independently for each load:
#
# $$
# s \sim \mathcal{N}\!\left(s_0,\ (0.3\,s_0)^2\right), \qquad p = p_0\,\frac{s}{s_0}, \qquad q = q_0\,\frac{s}{s_0}.
# $$
#
# About one draw in 2,300 is negative, and we draw it again. Written this way, a load that supplies reactive power also keeps its sign. A pool holds 5,000 such scenarios.

# %%
grid = load_grid(network)
seeds = draw_seeds(seed, n_seeds)
loads = grid.net.load

rng = np.random.default_rng(seeds[0])
factor = rng.normal(1, 0.3, (5000, len(loads)))
while (negative := factor < 0).any():
    factor[negative] = rng.normal(1, 0.3, negative.sum())
p_mw, q_mvar = factor * loads.p_mw.to_numpy(), factor * loads.q_mvar.to_numpy()

assert np.array_equal([p_mw, q_mvar], sample_loads(grid, 5000, np.random.default_rng(seeds[0])))

# %% [markdown]
# Solving a scenario makes it a row. With $n$ loads, the features $x = (p_1 \dots p_n,\ q_1 \dots q_n)$ are in per unit. The labels $y = (v_1 \dots v_n,\ \delta_1 \dots \delta_n)$ are in per unit and degrees. The paper mentions no standardising, so we do none.

# %%
pool = make_rows(grid, p_mw, q_mvar)
n = pool.x.shape[1] // 2
v, delta = pool.y[:, :n], pool.y[:, n:]

# %% tags=["hide-input"]
shown = np.sort(np.argsort(v.mean(axis=0))[np.unique([0, n // 2, n - 1])])
buses = [f"bus {bus}" for bus in grid.bus_numbers[grid.load_buses[shown]]]
quantities = {"p_pu": pool.x[:, :n], "vm_pu": v, "va_degree": delta}
tidy = pd.DataFrame({name: values[:, shown].ravel() for name, values in quantities.items()})
tidy["load"] = np.tile(buses, len(v))
figure, axes = plt.subplots(1, 3, figsize=(7.6, 2.7), sharey=True)
labels = ["Active power (pu)", "Voltage magnitude (pu)", "Voltage angle (degrees)"]
for ax, name, label in zip(axes, quantities, labels, strict=True):
    sns.histplot(tidy, x=name, hue="load", element="step", bins=45, legend=ax is axes[0], ax=ax)
    ax.set(xlabel=label, ylabel="Scenarios")
sns.move_legend(axes[0], "upper right", title=None)
show_figure(
    figure,
    "pool",
    f"The pool's loads and voltages at {', '.join(buses)}. "
    f"Of the 5,000 scenarios, {len(v):,} have a solution, and only those become rows.",
    tidy,
)

# %% tags=["remove-input"]
say(
    f"The magnitudes vary by {number(v.std(axis=0).mean())} pu and the angles by "
    f"{number(delta.std(axis=0).mean())}°, as standard deviations. The paper's loss is the mean "
    "squared error (MSE) over both, and the angles hold "
    f"{delta.var(axis=0).sum() / pool.y.var(axis=0).sum():.2%} of the variance that it sees. "
    "So later chapters also report the two errors apart."
)

# %% [markdown]
# ## The split
#
# From the pool, 512 rows are drawn: 128 to train on, 128 to choose settings on, and 256 for the final test. The training set is small on purpose, because the paper expects quantum models to need less data. Each of our seeds draws a pool and a split of its own.

# %%
clean = [make_dataset(grid, each) for each in seeds]

# %% tags=["hide-input"]
splits = {name: getattr(clean[0], name) for name in ["train", "validation", "test"]}
table = pd.DataFrame(
    [
        (name, len(y), y[:, :n].min(), y[:, :n].mean(), y[:, n:].min(), y[:, n:].mean())
        for name, (_, y) in splits.items()
    ],
    columns=["Rows for", "Count", "Lowest v (pu)", "Mean v (pu)", "Lowest δ (°)", "Mean δ (°)"],
)
unsolved = sum(dataset.unsolved for dataset in clean)
show_table(
    table,
    "split",
    f"The first seed's split. Over all {n_seeds} seeds, {unsolved} drawn scenarios had no solution "
    "and were replaced.",
)

# %% [markdown]
# ## Corruption
#
# Real records hold faulty readings. The paper imitates them by picking some of the training data and adding an error of either sign, whose size is uniform up to 1 for a feature and up to 0.1 for a label. We read its level as a share of the *rows*; [the comparison](07_comparison.ipynb#the-experiment) also tries a share of the entries. Its headline results name no level, so by default we take 10%, the highest that it studies. Validation and test rows stay clean.
#
# Those sizes suit the two 4-bus systems only: 1 pu is about a hundred times a load of the 33-bus feeder. On other grids the errors reach 3 standard deviations of a feature, and 0.3 of a label.

# %%
noisy = [corrupt(dataset, corruption) for dataset in clean]

# %% tags=["hide-input"]
(x0, y0), (x1, y1) = clean[0].train, noisy[0].train
moved, weakest = (x0 != x1).any(axis=1), v.mean(axis=0).argmin()
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.2))
rows = pd.DataFrame({"corrupted": moved, "total_p_pu": x1[:, :n].sum(axis=1)})
for ax, column, name, label in zip(
    axes, [weakest, n + weakest], ["vm_pu", "va_degree"], labels[1:], strict=True
):
    true, seen = np.c_[x0[:, :n].sum(axis=1), y0[:, column]], np.c_[rows.total_p_pu, y1[:, column]]
    ax.scatter(*seen[~moved].T, s=12, label="clean")
    ax.scatter(*seen[moved].T, s=28, marker="X", label="corrupted")
    ax.plot(*np.array([true[moved], seen[moved]]).transpose(2, 0, 1), color="C1", linewidth=0.6)
    ax.set(xlabel="Total active load (pu)", ylabel=label)
    rows[name] = y1[:, column]
axes[1].legend()
show_figure(
    figure,
    "corruption",
    f"One seed's training rows at the weakest bus, with {moved.sum()} of {len(moved)} corrupted. "
    "A thin line leads from each corrupted row back to its true place.",
    rows,
)

# %% [markdown]
# ## How nearly linear is the map?
#
# Before any network, try the simplest things. Predicting the training rows' *mean* ignores the loads, so a model that cannot beat it has learned nothing. *Linear regression* fits a plane. *Huber regression* fits a plane too, but gives little weight to rows that lie far from it, which is the standard answer to corrupted data.

# %%
models = [MEAN, LINEAR, HUBER]
runs = sweep(models, clean, rows="clean") + sweep(models, noisy, rows="corrupted")
scores = score(train(runs, epochs=1))

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.6, 2.2), sharex=True, sharey=True)
for ax, (name, group) in zip(axes, scores.groupby("rows", sort=False), strict=True):
    dots(ax, group, "test_mse")
    ax.set(title=f"Trained on {name} rows", xlabel="Test MSE (pu² and degrees²)")
show_figure(
    figure,
    "baselines",
    "The test error of three baselines. As throughout the book, a small dot is one seed, and the "
    "diamond and its bar are the mean over seeds and its 95% interval. For errors and ratios that "
    "mean is the geometric one.",
    scores,
)

# %% tags=["remove-input"]
mse = scores.pivot(index="seed", columns=["rows", "model"], values="test_mse")
left_over = interval(mse["clean", "Linear regression"] / mse["clean", "Mean"]).value
dirty = mse["corrupted"]
say(
    f"On clean rows a plane leaves {number(100 * left_over)}% of the mean's error. Corruption "
    "multiplies linear regression's error by "
    f"{interval(dirty['Linear regression'] / mse['clean', 'Linear regression'])}, and Huber's by "
    f"{interval(dirty['Huber regression'] / mse['clean', 'Huber regression'])}; brackets hold 95% "
    "intervals. On corrupted rows Huber's error is "
    f"{compared(dirty['Huber regression'], dirty['Linear regression'])} linear regression's. "
    "These are the marks that any network, quantum or not, has to beat."
)

# %% [markdown]
# A plane does well for as long as the loads stay on the flat part of the [nose curve](01_power_flow.ipynb#where-solutions-end). We can see how much is left for a nonlinear model by changing the spread of the loads.

# %%
residuals = []
for each in seeds:
    for spread in [0.05, 0.1, 0.2, 0.3, 0.45, 0.6]:
        x, y = make_rows(grid, *sample_loads(grid, 512, np.random.default_rng(each), spread))
        half = len(x) // 2
        error = LinearRegression().fit(x[:half], y[:half]).predict(x[half:]) - y[half:]
        for name, columns in {"magnitudes": np.s_[:, :n], "angles": np.s_[:, n:]}.items():
            share = np.mean(error[columns] ** 2) / y[half:][columns].var(axis=0).mean()
            residuals.append((each, 100 * spread, name, 100 * share))

# %% tags=["hide-input"]
residuals = pd.DataFrame(residuals, columns=["seed", "spread_percent", "of", "left_percent"])
figure, ax = plt.subplots(figsize=(5.8, 3))
lines(ax, residuals, "spread_percent", "left_percent", hue="of")
ax.axvline(30, color="0.4", linestyle=":", label="the paper's spread")
ax.set(xlabel="Standard deviation of the loads (% of base)", ylabel="Variance left by a plane (%)")
ax.legend()
show_figure(
    figure,
    "nonlinearity",
    "The share of the voltages' variance that a plane cannot explain, on held-out clean rows. "
    "Bands are 95% intervals over seeds.",
    residuals,
)

# %% [markdown]
# With these baselines in hand, the [next chapter](03_nn_sensitivity.ipynb) trains the paper's classical network.
#
# ## Exercises
#
# **1.** How many independent directions do the clean features span? Why are there fewer than $2n$?

# %% tags=["solution"]
rank = np.linalg.matrix_rank(pool.x - pool.x.mean(axis=0))
say(
    f"{rank} of {2 * n}. The power factor is fixed, so each $q_i$ is a multiple of its $p_i$. Only "
    "a corrupted row breaks that rule, so a model could in principle recognise one."
)

# %% [markdown]
# **2.** Add the squares of the features to the linear regression. How much of its error on clean rows goes away?

# %% tags=["solution"]
gains = []
for dataset in clean:
    (x, y), (x_test, y_test) = dataset.train, dataset.test
    curved = LinearRegression().fit(np.c_[x, x**2], y).predict(np.c_[x_test, x_test**2])
    gains.append(np.mean((curved - y_test) ** 2))
say(
    "With the squares, the test MSE is "
    f"{interval(gains / mse['clean', 'Linear regression'])} times the plane's."
)
