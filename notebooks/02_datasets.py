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
    show_answer,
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
# A grid's lines stay the same from hour to hour, while its customers' demand changes all the time. So an operator solves the same equations over and over, with different loads. A *surrogate* model tries to save that work. It sees some solved cases, and then predicts the voltages of new ones directly.
#
# The paper takes its cases from simulation. It starts from the grid's base case and varies each load at random. One such set of loads is a *scenario*.
#
# A load has two numbers: the active power $p$, which does work, and the reactive power $q$, which swings to and fro. From here on they are the powers that a load *draws*, so their sign is the opposite of that in the [power-flow equations](01_power_flow.ipynb#the-equations).
#
# Think of $(p, q)$ as an arrow. Its length is the *apparent power* $s = \sqrt{p^2 + q^2}$, which says how much is switched on. Its direction is set by the *power factor* $p/s$, which depends on the kind of equipment: it is 1 for a heater, and less for a motor.
#
# The paper keeps each arrow's direction, and changes only its length. It draws $s$ from a normal distribution $\mathcal{N}$ about the base value $s_0$, with a standard deviation of 30% of that value, independently for each load. The base powers $p_0$ and $q_0$ then grow or shrink by the same factor:
#
# $$
# \begin{aligned}
# s &\sim \mathcal{N}\!\left(s_0,\ (0.3\,s_0)^2\right), \\
# p &= p_0\, s / s_0, \\
# q &= q_0\, s / s_0.
# \end{aligned}
# $$
#
# About one draw in 2,300 is negative, and we draw it again. Written this way, a load that supplies reactive power also keeps its sign. A *pool* holds 5,000 such scenarios. Here is the recipe in full, checked against the library's `sample_loads`.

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
# Solving a scenario makes it a *row* of data. With $n$ loads, a row has $2n$ features $x$, which a model is given, and $2n$ labels $y$, which it must predict:
#
# $$
# \begin{aligned}
# x &= (p_1, \dots, p_n,\ q_1, \dots, q_n), \\
# y &= (v_1, \dots, v_n,\ \delta_1, \dots, \delta_n).
# \end{aligned}
# $$
#
# The labels are the voltage magnitude $v$ and the phase angle $\delta$ at each load's bus. Powers and magnitudes are in per unit (pu), that is, divided by a fixed base value, and angles are in degrees. The paper mentions no standardising, so we do none.
#
# The lines appear nowhere in a row. A model has to infer their effect from the examples, and what it learns holds for this one grid.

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

# %% [markdown]
# The left panel is what we drew, and the other two are the grid's response. A load pulls its voltage down and makes the wave come later, which is a negative angle. Compare the numbers along the last two axes: magnitudes and angles vary on different scales.
#
# That matters because the paper scores a model with one number, the mean squared error (MSE). It squares the error of each label and averages them all, so an error of 0.1 degrees counts as much as one of 0.1 pu. To an operator the first is slight, while the second can turn a normal voltage into an unacceptable one.

# %% tags=["remove-input"]
say(
    f"The magnitudes vary by {number(v.std(axis=0).mean())} pu and the angles by "
    f"{number(delta.std(axis=0).mean())}°, as standard deviations. The angles hold "
    f"{delta.var(axis=0).sum() / pool.y.var(axis=0).sum():.2%} of the variance that the MSE sees. "
    "So later chapters also report the two errors apart."
)

# %% [markdown]
# ## The split
#
# A model can memorise its examples, so it must be scored on rows that it has not seen. From the pool, 512 rows are drawn and split three ways:
#
# - 128 *training* rows, to which the model is fitted;
# - 128 *validation* rows, on which its hyperparameters are chosen;
# - 256 *test* rows, which give the final score.
#
# The training set is small on purpose, because the paper expects quantum models to need less data. But with so few rows, luck plays a part. We therefore repeat everything with several random *seeds*, and each seed draws a pool and a split of its own.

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
    f"The first seed's split. A scenario with no solution is replaced; over all {n_seeds} seeds, "
    f"that happened to {unsolved or 'none'}.",
)

# %% [markdown]
# The three parts come from one pool, so their means should be close. A model is thus tested on the same kind of loads that it was trained on.
#
# ## Corruption
#
# Real records hold faulty readings: a meter drifts, or a message arrives damaged. The paper imitates them by picking some of the training data and adding an error of either sign. The error's size is drawn evenly from 0 to 1 for a feature, and from 0 to 0.1 for a label.
#
# Those sizes suit the two 4-bus systems only: 1 pu is about a hundred times a load of the 33-bus feeder. On other grids the errors reach 3 standard deviations of a feature, and 0.3 of a label.
#
# The paper gives the level of corruption as a percentage, without saying of what. We read it as a share of the *rows*, so that a row is either clean or wrong in every entry. [The comparison](07_comparison.ipynb#the-experiment) also tries a share of the entries, which spreads the errors over more rows.
#
# The paper's headline results name no level, so by default we take 10%, the highest that it studies. Validation and test rows stay clean. The question is whether a model can learn the true grid from faulty records.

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
    rows["true_total_p_pu"], rows[f"true_{name}"] = true.T
rows = rows[sorted(rows, key=lambda name: name.startswith("true_"))]
axes[1].legend()
show_figure(
    figure,
    "corruption",
    f"One seed's training rows at the weakest bus, where the voltage is lowest, with "
    f"{moved.sum()} of {len(moved)} corrupted. A thin line leads from each corrupted row back to its true place.",
    rows,
)

# %% [markdown]
# The clean rows show the physics: how the voltage moves as the total load grows. They form a band rather than a line, because it also matters which bus draws the power. Now follow the thin lines. A sideways move is an error in the loads, and a vertical one is an error in the voltage.
#
# ## How nearly linear is the map?
#
# An error means little until we know what a simple method achieves. So before any neural network we try three *baselines*.
#
# The first always predicts the *mean* of the training rows' labels. It ignores the loads, so a model that cannot beat it has learned nothing.
#
# The second is *linear regression*. It predicts each label as a weighted sum of the features, plus a constant:
#
# $$
# \hat{y} = x W + b .
# $$
#
# The hat marks a prediction. The matrix $W$ and the vector $b$ are those with the lowest MSE on the training rows. There is a physical reason to try this. Near the base case, a small change of the loads moves the voltages in proportion, through the inverse of the [Jacobian](01_power_flow.ipynb#newtonraphson). Linear regression estimates that response from examples.
#
# Squared errors have a weakness: a row that is ten times as far from the fit counts a hundred times as much. A few corrupted rows can tilt the whole fit. The third baseline, *Huber regression*, is linear too, but beyond a threshold it counts an error by its size rather than its square. That is a standard answer to outliers.
#
# We fit all three to each seed's clean rows, and again to its corrupted ones. `sweep` lists those runs, `train` fits them, and `score` measures their errors.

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
    "How well three simple models predict a grid's voltages from its loads; further left is "
    "better. *Mean* ignores the loads, and *Huber regression* is a linear fit that resists faulty "
    "rows. The axis is the mean squared error (MSE) on unseen, clean cases, over voltage "
    "magnitudes in per unit (pu) and angles in degrees. A small dot is one random repeat, or seed. "
    "The diamond and its bar are the geometric mean over seeds and its 95% interval.",
    scores,
)

# %% [markdown]
# Read each panel from the top. The axis is logarithmic, so equal distances are equal ratios, and the distance from *Mean* is what a model has learned. Then compare the panels, to see how far corruption moves each model.
#
# The whole book draws errors in this way. Unless it names a median, it averages errors and ratios geometrically, so that a doubling and a halving cancel. A range in brackets after a number is its 95% interval over the seeds.


# %% tags=["hide-input"]
def answer(mse: pd.DataFrame, share: float) -> str:
    """`mse` has a row for each seed, and a column for each kind of rows and each model."""
    clean, dirty = mse["clean"], mse["corrupted"]
    linear, huber = "Linear regression", "Huber regression"
    left = interval(100 * clean[linear] / clean["Mean"])
    shape = left.against(
        5, "is almost linear", "is not well served by a linear fit", "may or may not be near linear"
    )
    text = (
        f"**The task {shape}: on clean data, linear regression has {number(left.value)}% of the "
        "squared error of always guessing the average voltages.** "
    )
    if share == 0:
        return text + "No training rows are corrupted in this run."
    harm = interval(dirty[linear] / clean[linear])
    change = f"makes that error {number(harm.value)} times as large"
    return text + (
        f"Corrupting {number(100 * share)}% of the training rows "
        f"{harm.against(1, change, change, 'does not clearly change that error')}. "
        "Trained on the same rows, Huber regression, a linear fit that resists faulty data, has an error "
        f"{compared(dirty[huber], dirty[linear])} linear regression's. "
        "These are the baselines that any neural network, quantum or not, has to beat."
    )


mse = scores.pivot(index="seed", columns=["rows", "model"], values="test_mse")

# %% tags=["remove-input"]
left_over = interval(mse["clean", "Linear regression"] / mse["clean", "Mean"]).value
dirty = mse["corrupted"]
say(
    f"On clean rows, linear regression leaves {number(100 * left_over)}% of the mean's error. "
    "Corruption multiplies linear regression's error by "
    f"{interval(dirty['Linear regression'] / mse['clean', 'Linear regression'])}, and Huber's by "
    f"{interval(dirty['Huber regression'] / mse['clean', 'Huber regression'])}. "
    "On corrupted rows Huber's error is "
    f"{compared(dirty['Huber regression'], dirty['Linear regression'])} linear regression's."
)

# %% tags=["remove-input"]
show_answer(answer(mse, corruption), figure="baselines")

# %% [markdown]
# ### When the loads vary more
#
# A linear fit does well for as long as the loads stay on the straight part of the [nose curve](01_power_flow.ipynb#where-solutions-end). Wider variation reaches into the bend, and only there does a nonlinear model have something to add.
#
# To see how much, we change the loads' standard deviation. At each value we fit linear regression to half of the solved rows, and test it on the other half. We divide its MSE by the labels' variance, so 100% is no better than the mean. Magnitudes and angles are scored apart, so that neither hides the other.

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
ax.set(xlabel="Standard deviation of the loads (% of base)", ylabel="Variance left unexplained (%)")
ax.legend()
show_figure(
    figure,
    "nonlinearity",
    "The share of the voltages' variance that linear regression cannot explain, on unseen clean "
    "rows. Bands are 95% intervals over seeds.",
    residuals.assign(paper_spread_percent=30),
)

# %% [markdown]
# Read the height of each curve at the dotted line. That share of the variance is the most that any model, however powerful, can gain over linear regression on the paper's clean data. The curves' slope shows how fast the room for gains grows with the spread.
#
# ## What this means for an engineer
#
# Fit a linear model before any other, and report its error beside every result. If the records may hold faults, fit a robust one as well. A network that beats another network has not yet shown that it is useful.
#
# Report magnitudes and angles apart, each in its own unit. A single MSE over both is ruled by whichever has the larger numbers.
#
# This chapter does not show that power flow is linear in general. Its loads are independent and keep their power factor, whereas real ones rise and fall together through the day. No line is ever switched out, and the faults are random rather than a meter that is always wrong in the same way. The paper's data are not public, so ours follow its description.
#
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
    f"{interval(gains / mse['clean', 'Linear regression'])} times the linear fit's."
)
