# ---
# jupyter:
#   gridqml:
#     cost: 10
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
# # The classical network
#
# A comparison with a quantum model is only as good as its classical side. How good is the paper's neural network (NN), and are its depth and its training well chosen? This chapter repeats the search in section V-B of [Kaseb et al.](https://arxiv.org/abs/2311.06293), and assumes no machine learning.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm

from gridqml.grid import corrupt, load_grid, make_dataset
from gridqml.learn import (
    LINEAR,
    MEAN,
    NN,
    choose,
    choose_once,
    count_weights,
    score,
    sweep,
    train,
    use_cluster,
)
from gridqml.parameters import (
    Depths,
    Device,
    Dropouts,
    Epochs,
    Jobs,
    LearningRates,
    Network,
    Scheduler,
    Seed,
    SeedCount,
    Share,
    WeightDecays,
    check,
    draw_seeds,
)
from gridqml.report import (
    COLOURS,
    VERDICTS,
    Claim,
    Interval,
    compared,
    declare,
    dots,
    interval,
    judge,
    lines,
    number,
    say,
    show_answer,
    show_figure,
    show_table,
    show_verdict,
    use_style,
)

# %% tags=["parameters"]
network: Network = "4-bus"  # the grid: 4-bus, 4-bus-generator, 33-bus, a pandapower name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 6  # independent repeats
epochs: Epochs = 1000  # passes over the training rows
corruption: Share = 0.1  # the share of training rows that are corrupted
depths: Depths = [2, 3, 4, 5, 6, 7, 8]  # hidden layers to try; 2 and 7 are always tried
learning_rates: LearningRates = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1]  # rates to search
weight_decays: WeightDecays = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1]  # weight decays to search
dropouts: Dropouts = [0.0, 0.01, 0.02]  # shares of dropped units to search
n_jobs: Jobs = None  # processes to train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({"Mean": "grey", "Linear regression": "orange", "NN": "blue", "Standardised NN": "sky"})

# %% [markdown]
# ## The network
#
# A neural network is a curve fit with many adjustable coefficients, called *weights*. It knows nothing of Ohm's law. We show it solved cases, and adjust the weights until the voltages that it computes from the loads match the solver's.
#
# It is built of *units*, arranged in *layers*. A unit takes a weighted sum of the previous layer's values, and adds a constant, its *bias*. If the result is negative, it passes on zero, as an ideal diode would. That rule is the *rectified linear unit* (ReLU).

# %% tags=["hide-input"]
widths = [6, 6, 12, 12, 12, 12, 12, 6, 6]
heights = [np.arange(count) - (count - 1) / 2 for count in widths]
figure, (left, right) = plt.subplots(1, 2, figsize=(7.6, 2.9), width_ratios=[3, 1])
for k, units in enumerate(heights):
    if k:
        links = [[(k - 1, a), (k, b)] for a in heights[k - 1] for b in units]
        left.add_collection(LineCollection(links, color="0.75", linewidth=0.3, zorder=0))
    colour = {0: "white", len(widths) - 1: "black"}.get(k, COLOURS["NN"])
    left.scatter(np.full(len(units), k), units, 45, colour, edgecolors="black", linewidths=0.6)
left.set_xticks(range(9), ["$x$\nloads", *(f"$h_{k}$" for k in range(1, 8)), "$f(x)$\nvoltages"])
left.set(yticks=[], frame_on=False)
left.grid(False)
right.plot([-1, 0, 1], [0, 0, 1], color=COLOURS["NN"])
right.set(title="One unit (ReLU)", xlabel="Weighted sum + bias", ylabel="Output")
show_figure(
    figure,
    "architecture",
    "The paper's network for the 4-bus grid. White circles are the inputs: the active and reactive "
    "power of three loads. Black circles are the outputs: three voltage magnitudes and three "
    "angles. Each blue circle is a unit that responds as on the right, and each grey line is one "
    "weight.",
)

# %% [markdown]
# Values flow from left to right. The blue layers are called *hidden*, because the data do not say what they should hold, and their number is the network's *depth*. The bend in the ReLU is essential. Without it, the layers would multiply out to one matrix, and the network would be linear regression. With it, the network can follow a curve by many straight pieces.
#
# Collect the weights that lead into hidden layer $k$ in a matrix $W_k$, and its biases in a vector $b_k$. The values $h_k$ of its units then follow from the layer before. The first layer starts from the loads $x$, and a last one with no ReLU gives the prediction $f(x)$:
#
# $$
# \begin{aligned}
# h_0 &= x, \\
# h_k &= \max(0,\ h_{k-1} W_k + b_k), \\
# f(x) &= h_7 W_8 + b_8 .
# \end{aligned}
# $$
#
# With $n$ loads there are $2n$ inputs and $2n$ outputs. The first and last hidden layers have $2n$ units, and the others $4n$. On a grid larger than the paper's we stop at 64 and 128 units.
#
# ### How it learns
#
# The weights start as small random numbers, so the first predictions are useless. *Training* lowers their mean squared error (MSE). Each of the $N$ training rows is one solved case, with loads $x_j$ and true voltages $y_j$. We square the errors, and average over the rows and the $2n$ outputs (the paper's Eq. 3):
#
# $$
# \mathrm{MSE} = \frac{1}{2nN} \sum_{j=1}^{N} \lVert f(x_j) - y_j \rVert^2 .
# $$
#
# The derivative of the MSE with respect to a weight says which way that weight should move. *Gradient descent* moves every weight a little in its downhill direction, and repeats. Unlike Newton–Raphson, it does not solve for the size of the step, so it needs thousands of steps rather than a handful.
#
# The paper uses *Adam*, a form of gradient descent that scales each weight's step by the recent size of its derivative. A step looks at a *batch* of 16 rows. One pass over all the training rows is an *epoch*.
#
# Three settings, or *hyperparameters*, are chosen by the user rather than learned:
#
# - The *learning rate* is the size of a step. Too small a rate never arrives, and too large a one overshoots.
# - *Weight decay* pulls the weights towards zero, which favours a smoother fit.
# - *Dropout* silences a random share of the units at each step, so that the network cannot rely on any one.
#
# The last two guard against *overfitting*: matching the training rows, faults and all, while missing new cases. A network that does well on new cases is said to *generalise*. We measure that on the [test rows](02_datasets.ipynb#the-split), which take no part in training or in any choice.
#
# ## What we test
#
# The paper makes four claims about this network. The folded cell gives each its statistic and its tolerance, before anything is trained. A verdict rests on the 95% interval over several *seeds*: repeats with fresh data and fresh starting weights. [How a claim is judged](../book/reference/claims.md) gives the rule in full.

# %% tags=["claims"]
paper = {"network": "4-bus", "epochs": 1000, "corruption": 0.1}
decades = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1]
claims = {
    "depth": Claim(
        "pf-depth",
        "Paper 1, V-B1, Fig. 8",
        "A shallower network generalises less well",
        "Test MSE, 2 hidden layers ÷ 7",
        null=1,
        side="above",
        tolerance=0.1,
        requires=paper,
        family="classical",
    ),
    "best depth": Claim(
        "pf-depth-best",
        "Paper 1, V-B2, Fig. 8",
        "Seven is the best depth from 2 to 8",
        "Test MSE, 7 hidden layers ÷ the one depth that all seeds' validation rows choose",
        paper_value=1,
        tolerance=0.1,
        requires=paper | {"depths": [2, 3, 4, 5, 6, 7, 8]},
        family="classical",
        value_from="ours",
    ),
    "settings": Claim(
        "pf-hyperparameters",
        "Paper 1, V-B2",
        "The best settings are a learning rate of 1.5e-4, a weight decay of 3e-3 and no dropout",
        "Test MSE, those settings ÷ the ones that all seeds' validation rows choose",
        paper_value=1,
        tolerance=0.1,
        requires=paper | {"learning_rates": decades, "weight_decays": decades},
        family="classical",
        value_from="ours",
        summary="median",
    ),
    "level": Claim(
        "pf-nn-mse",
        "Paper 1, V-B2",
        "The NN ends at a test MSE of 2.83, and a training MSE of 2.41",
        "The NN's test MSE",
        paper_value=2.83,
        tolerance=0.7,
        requires=paper,
        family="classical",
    ),
}
declare(claims.values())

# %% [markdown]
# ## The experiment
#
# We train a network of each depth on the [corrupted rows](02_datasets.ipynb#corruption), with the paper's hyperparameters. Two baselines give the errors a scale: always predicting the mean, and linear regression.
#
# The paper leaves open how its data were corrupted, so we also try two other *readings* of its words. `sweep` lists a run for every combination, and `train` carries them out.

# %%
grid = load_grid(network)
clean = [make_dataset(grid, each) for each in draw_seeds(seed, n_seeds)]
noisy = [corrupt(dataset, corruption) for dataset in clean]
entries = [corrupt(dataset, corruption, share_of="entries") for dataset in clean]

networks = [NN(depth) for depth in sorted({*depths, 2, 7})]
fits = train(
    sweep([MEAN, LINEAR, *networks], noisy, reading="default")
    + sweep(networks, entries, reading="a share of the entries is corrupted")
    + sweep(networks, clean, reading="no corruption"),
    epochs,
    n_jobs=n_jobs,
    device=device,
)
scores = score(fits)
default = scores[scores.reading == "default"]
seven = default[default.hidden_layers == 7]

# %% [markdown]
# A trained network is nothing more than its matrices. Here are the layers' equations in code, for the first seed's seven-layer network, checked against the library:

# %%
fit = fits[seven.index[0]]
*hidden_layers, (last_weight, last_bias) = fit.estimator.weights_

h = x = fit.run.dataset.test.x
for weight, bias in hidden_layers:
    h = np.maximum(0, h @ weight[0] + bias[0])
prediction = h @ last_weight[0] + last_bias[0]

assert np.allclose(prediction, fit.predict(x), atol=1e-3)

# %% [markdown]
# ## How deep?
#
# More layers can follow more intricate curves, but they also have more weights to learn from the same few rows. The paper finds that shallower networks generalise less well, and settles on seven hidden layers.

# %% tags=["hide-input"]
shown = default.assign(
    label=[
        m if m != "NN" else f"NN, {d:.0f} layers"
        for m, d in default[["model", "hidden_layers"]].values
    ]
)
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.6), sharex=True, sharey=True)
for ax, column, name in zip(axes, ["train_mse", "test_mse"], ["Training", "Test"], strict=True):
    dots(ax, shown, column, "label")
    ax.set_xlabel(f"{name} MSE (pu² and degrees²)")
show_figure(
    figure,
    "depth",
    "Training and test error against depth, after the paper's Fig. 8. For that figure's scale, "
    f"divide by the test MSE at seven layers, {interval(seven.test_mse)}. Small dots are seeds, and "
    "bars are 95% intervals. The training rows hold the corruption, and the test rows do not.",
    scores,
)

# %% [markdown]
# Further left is better. If depth helped, the diamonds in the right panel would move left as layers are added. Compare any such trend with the scatter of the seeds within one row, and with the two baselines at the top.
#
# To test whether seven is best, we need a rival that was picked without a look at the test rows. That is what the *validation* rows are for. Those of all the seeds choose one depth together, and we then compare seven with that depth on the test rows. If seven is the one chosen, the ratio is exactly 1.


# %%
def over_chosen(claimed: pd.DataFrame, chosen: pd.DataFrame) -> pd.Series:
    return claimed.set_index("seed").test_mse / chosen.set_index("seed").test_mse


against_two, against_chosen, picks = {}, {}, {}
for reading, rows in scores[scores.model == "NN"].groupby("reading", sort=False):
    mse = rows.pivot(index="seed", columns="hidden_layers", values="test_mse")
    against_two[reading], picks[reading] = mse[2] / mse[7], choose_once(rows, ["hidden_layers"])
    against_chosen[reading] = over_chosen(rows[rows.hidden_layers == 7], picks[reading])

against_chosen["a choice for each seed"] = over_chosen(
    seven, choose(default[default.model == "NN"])
)

# %% tags=["hide-input"]
show_verdict(claims["depth"], against_two.pop("default"), parameters, against_two)
note = f"The seeds choose {picks['default'].hidden_layers.iloc[0]:.0f} hidden layers."
show_verdict(claims["best depth"], against_chosen.pop("default"), parameters, against_chosen, note)
baseline = {name: default[default.model == name].test_mse.values for name in ["Mean", LINEAR.name]}
width = x.shape[1]
say(
    f"The seven-layer network has {count_weights(NN(), width):,} weights. Its test MSE is "
    f"{compared(seven.test_mse, baseline[LINEAR.name])} that of linear regression, which has "
    f"{width * (width + 1):,} weights: the ratio is {interval(seven.test_mse / baseline[LINEAR.name])}."
)

# %% [markdown]
# ### Can the best candidate pass?
#
# Why not let each seed choose its own depth? Because it would also choose its luckiest training, and even the best depth loses to the luckiest of seven. A test that a true claim cannot pass tells us nothing.
#
# We can check both tests on made-up errors whose truth is known. Seven candidates scatter from training to training by about 30%. The claimed one is either truly the best, with a quarter less error than the rest, or a third worse than they are.


# %%
def verdicts_when(claimed: float, rng: np.random.Generator, count: int) -> dict[str, str]:
    """One made-up study of `count` seeds, in which candidate 0 has `claimed` times the others' error."""
    rows = pd.MultiIndex.from_product([range(count), range(7)], names=["seed", "candidate"])
    rows = rows.to_frame(index=False).assign(model="NN")
    luck = np.where(rows.candidate == 0, claimed, 1) * rng.lognormal(0, 0.3, len(rows))
    for split in ["validation_mse", "test_mse"]:
        rows[split] = luck * rng.lognormal(0, 0.05, len(rows))
    ways = {"One choice": choose_once(rows, ["candidate"]), "A choice for each seed": choose(rows)}
    return {
        way: judge(is_best, over_chosen(rows[rows.candidate == 0], chosen), {})["verdict"]
        for way, chosen in ways.items()
    }


is_best, rng = (
    Claim("made-up", "", "", "", paper_value=1, tolerance=0.1),
    np.random.default_rng(seed),
)
studies = {
    truth: pd.DataFrame([verdicts_when(claimed, rng, n_seeds) for _ in range(100)])
    for truth, claimed in {"It is the best": 3 / 4, "It is a third worse": 4 / 3}.items()
}

# %% tags=["hide-input"]
table = pd.concat({truth: rows.apply(pd.Series.value_counts).T for truth, rows in studies.items()})
table = table.reindex(columns=[VERDICTS[0], *VERDICTS[2:4]]).fillna(0).astype(int)
show_table(
    table.rename(columns=str.capitalize).reset_index(names=["The truth", "The test"]),
    "known_truth",
    f"The verdicts of 100 made-up studies with {n_seeds} seeds each. A fair test gives *reproduced* "
    "where the claimed candidate is the best, and not where it is worse.",
)

# %% [markdown]
# The first two rows show how often each test recognises a true claim. The last two show how often it is fooled by a false one. Many *inconclusive* verdicts mean that there are too few seeds to tell.
#
# ### What depth is doing here
#
# Where the map from loads to voltages is [nearly linear](02_datasets.ipynb#how-nearly-linear-is-the-map), any of these networks can represent it. But a fresh network's outputs lie near zero, the voltages do not, and Adam moves each weight by about the learning rate per step. Much of the training may go into merely reaching the average voltages. Depth could then matter through the speed of training alone.
#
# *Standardising* removes that distance. From each input and output we subtract its mean over the training rows, and divide by its standard deviation. It is like a per-unit system with a base and an offset for every column. Predictions are converted back before they are scored. These runs also use Adam's usual rate of $10^{-3}$, with no weight decay.

# %%
standardised = [
    NN(each.hidden_layers, standardised=True, name="Standardised NN") for each in networks
]
runs = sweep(standardised, noisy, learning_rate=1e-3, weight_decay=0)
eased = score(train(runs, epochs, n_jobs=n_jobs, device=device))

# %% tags=["hide-input"]
both = pd.concat([default[default.model == "NN"], eased])
figure, ax = plt.subplots(figsize=(6.4, 3.2))
lines(ax, both, "hidden_layers", "test_mse")
for name, values in baseline.items():
    ax.axhline(interval(values).value, color=COLOURS[name], linestyle="--", label=name)
ax.set(xlabel="Hidden layers", ylabel="Test MSE (pu² and degrees²)")
figure.legend(loc="outside right center")
mse = eased.pivot(index="seed", columns="hidden_layers", values="test_mse")
show_figure(
    figure,
    "standardised",
    "The same networks, with and without standardised data. Once standardised, the error with two "
    f"hidden layers is {compared(mse[2], mse[7])} that with seven, and "
    f"{interval(mse[2] / seven.test_mse.values)} times that of the paper's network. Bands are "
    "95% intervals over seeds, and dashed lines are the baselines.",
    pd.concat([both, default[default.model != "NN"]]),
)

# %% [markdown]
# The distance between the two solid lines is the effect of standardising and of those hyperparameters together. The slope along each line is the effect of depth. A network has earned its extra weights only where it lies below the dashed line of linear regression.
#
# ## Which settings?
#
# No formula gives good hyperparameters, so the usual way is a *grid search*: train with every combination, and keep the best. The paper searches the learning rate and the weight decay from $10^{-6}$ to $10^{-1}$, and dropout from 0 to 2%.
#
# It picks by the training and test errors. Picking on test rows flatters the winner, because its luck on those rows becomes part of its score. So we pick on the validation rows, with one choice for all the seeds. The paper's own settings are among the candidates.

# %%
runs = sweep(
    NN(), noisy, learning_rate=learning_rates, weight_decay=weight_decays, dropout=dropouts
)
search = score(train(runs, epochs, n_jobs=n_jobs, device=device))
candidates = pd.concat([search, seven], ignore_index=True)
settings = ["learning_rate", "weight_decay", "dropout"]
together, chosen = choose_once(candidates, settings), choose(candidates).sort_values("seed")

# %% tags=["hide-input"]
typical = search.groupby(["dropout", "weight_decay", "learning_rate"]).validation_mse.median()
size = (min(7.8, 1.6 + 2.6 * len(dropouts)), 3.1)
figure, axes = plt.subplots(1, len(dropouts), figsize=size, sharey=True, squeeze=False)
scale = LogNorm(typical.min(), typical.max())
for ax, dropout in zip(axes[0], dropouts, strict=True):
    cells = typical[dropout].unstack().rename(index="{:.0e}".format, columns="{:.0e}".format)
    numbers = {"annot": True, "fmt": ".2g", "annot_kws": {"size": 6.5}}
    sns.heatmap(cells, norm=scale, cmap="viridis_r", cbar=False, ax=ax, **numbers)
    ax.set(title=f"Dropout {100 * dropout:g}%", xlabel="Learning rate", ylabel=None)
    ax.tick_params(labelsize=7.5)
    ax.tick_params("x", rotation=45)
    ax.tick_params("y", rotation=0)
axes[0, 0].set_ylabel("Weight decay")
figure.colorbar(ax.collections[0], ax=axes, label="Validation MSE")
show_figure(
    figure,
    "search",
    f"The median validation error over seeds at each of {len(typical)} settings; lighter is better. "
    f"The paper's settings give {number(seven.validation_mse.median())}, and the best cell "
    f"{number(typical.min())}.",
    search,
)

# %% [markdown]
# Each cell is one combination. Move along a row to see the effect of the learning rate, down a column for weight decay, and from panel to panel for dropout. A setting matters if the colour changes along its direction. The table shows whether the seeds agree on the best cell.

# %% tags=["hide-input"]
names = {"seed": "Seed", "learning_rate": "Learning rate", "weight_decay": "Weight decay"}
names |= {"dropout": "Dropout", "test_mse": "Test MSE"}
each = chosen[list(names)].rename(columns=names)
each["With the paper's settings"] = seven.test_mse.values
alike = each.drop(columns="Seed").groupby(["Learning rate", "Weight decay", "Dropout"])
table = pd.concat([alike.size().rename("Seeds"), alike.median()], axis=1).reset_index()
show_table(
    table.sort_values("Seeds", ascending=False, kind="stable"),
    "chosen",
    "The settings that each seed would choose by itself, and those seeds' median test MSE.",
    each,
)

# %% [markdown]
# The paper also wants the training and held-out errors to be close. As a second reading we therefore choose by the larger of the training and validation errors. A third lets each seed make its own choice.

# %%
cautious = candidates.assign(validation_mse=candidates[["train_mse", "validation_mse"]].max(axis=1))
other = {
    "chosen by the larger of two errors": over_chosen(seven, choose_once(cautious, settings)),
    "a choice for each seed": over_chosen(seven, chosen),
}

# %% tags=["hide-input"]
pick = together.iloc[0]
note = (
    f"The seeds choose a rate of {pick.learning_rate:g}, a decay of {pick.weight_decay:g} and a "
    f"dropout of {pick.dropout:g}."
)
_ = show_verdict(claims["settings"], over_chosen(seven, together), parameters, other, note)

# %% [markdown]
# ## The paper's error of 2.83
#
# Every advantage that the paper reports is measured against this network, so its error matters. The paper ends with a training MSE of 2.41 and a test MSE of 2.83. We first look for the training error on our *learning curves*, which show the error after each epoch.

# %% tags=["hide-input"]
curves = pd.DataFrame({fits[k].run.dataset.seed: fits[k].history for k in seven.index})
curves.index = pd.RangeIndex(1, epochs + 1, name="epoch")
figure, ax = plt.subplots(figsize=(6.4, 3.2))
ax.semilogy(curves, color=COLOURS["NN"], linewidth=1)
ax.lines[0].set_label("NN, each seed")
ax.axhline(2.41, color="black", linestyle=":", label="The paper's final error")
mean_level = interval(default[default.model == "Mean"].train_mse).value
ax.axhline(mean_level, color=COLOURS["Mean"], linestyle="--", label="Mean")
ax.set(xlabel="Epoch", ylabel="Training MSE (pu² and degrees²)")
ax.legend()
passed = [curve.idxmax() for _, curve in (curves < 2.41).items() if curve.any()]
when = f", between epochs {min(passed)} and {max(passed)}" if passed else ""
show_figure(
    figure,
    "training",
    f"The seven-layer network's training error. In {len(passed)} of {n_seeds} seeds it falls below "
    f"the paper's final 2.41{when}. Ignoring the loads and predicting the mean gives {number(mean_level)}.",
    curves.reset_index().assign(**{"The paper's final error": 2.41, "Mean": mean_level}),
)

# %% [markdown]
# A curve that reaches the dashed line has only matched a guess of the average voltages. What it learns about the loads shows below that line. See on which side the paper's dotted line lies.
#
# The next figure gathers the test errors of this chapter's models.

# %% tags=["hide-input"]
summary = pd.concat(
    [
        default[default.model == "Mean"].assign(label="Always the mean"),
        default[default.model == LINEAR.name].assign(label="Linear regression"),
        seven.assign(label="The paper's network, 7 layers"),
        together.assign(label="7 layers, best settings found"),
        eased[eased.hidden_layers == 2].assign(label="2 layers, standardised data"),
    ]
)[["label", "model", "seed", "test_mse"]]
figure, ax = plt.subplots(figsize=(6.8, 2.7))
dots(ax, summary, "test_mse", "label")
ax.set_xlabel("Test MSE (pu² and degrees²)")
if grid.scales:  # the paper's error is for its 4-bus grid
    ax.axvline(2.83, color="black", linestyle=":", label="The error that the paper reports")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1))
    summary["paper_test_mse"] = 2.83
show_figure(
    figure,
    "summary",
    "How well three neural networks and two simple baselines predict a grid's voltages; further "
    "left is better. The axis is the mean squared error (MSE) on unseen cases, over magnitudes in "
    "per unit (pu) and angles in degrees. *Standardised* data are rescaled to a mean of 0 and a "
    "spread of 1. A small dot is one random repeat, and a diamond and its bar are the geometric "
    "mean and its 95% interval.",
    summary,
)

# %% [markdown]
# The middle row is the paper's network as we train it. The rows below it show what other choices give, and the rows above it what needs no network at all.
#
# The paper may also compute its MSE in another way. Eq. 3 as printed could sum over the outputs instead of averaging, so we try that. We also try the training error averaged over all epochs, which is a quantity that the paper computes elsewhere.

# %%
by_reading = scores[scores.hidden_layers == 7].groupby("reading", sort=False).test_mse
levels = {reading: values for reading, values in by_reading if reading != "default"}
levels["the outputs are summed"] = width * seven.test_mse
levels["the training MSE, averaged over the epochs"] = seven.epoch_mean

# %% tags=["hide-input"]
_ = show_verdict(claims["level"], seven.test_mse, parameters, levels)
say(f"With the outputs summed, the test MSE is {interval(width * seven.test_mse)}.")

# %% tags=["remove-input"]
if grid.scales:
    say(
        f"On these data a test MSE of 2.83 is {number(2.83 / interval(baseline['Mean']).value)} "
        "times that of predicting the mean. If the paper's data are like ours and its MSE is "
        "computed as ours is, its NN had not yet learned the voltages' average. Its data are not "
        "public, so we cannot tell which of the two conditions fails."
    )


# %% tags=["hide-input"]
def answer(over_linear: Interval, depth: Interval, level: Interval | None) -> str:
    """From ratios of test MSEs, NN ÷ linear and 2 layers ÷ 7, and the NN's own on the paper's grid."""
    if np.isnan(over_linear.value):
        return "**The paper's network has no finite error in this run.** It cannot be ranked."
    rank = over_linear.against(1, "beats", "loses to", "is not clearly better or worse than")
    deeper = depth.against(1, "worse than", "better than", "not clearly better or worse than")
    text = (
        f"**The paper's neural network {rank} plain linear regression.** On unseen cases its "
        f"squared error is {number(over_linear.value)} times as large (95% interval "
        f"{number(over_linear.low)} to {number(over_linear.high)}). Its seven hidden layers are "
        f"{deeper} two."
    )
    if level is None:
        return text
    side = level.against(2.83, "below", "above", "not clearly different from")
    return f"{text} The error that we measure, {number(level.value)}, is {side} the paper's 2.83."


two = default[default.hidden_layers == 2]
conclusion = answer(
    interval(seven.test_mse / baseline[LINEAR.name]),
    interval(two.test_mse.values / seven.test_mse.values),
    interval(seven.test_mse) if grid.scales else None,
)

# %% tags=["remove-input"]
show_answer(conclusion, figure="summary")

# %% [markdown]
# ## What this means for an engineer
#
# When a new method is said to beat a neural network, ask how that network compares with linear regression and with the mean. A poorly trained network is easy to beat, and one error alone does not reveal it.
#
# When you train one yourself, standardise the data, start with few layers, and search the learning rate first. Choose on validation rows, and repeat with several seeds before you trust a difference.
#
# This chapter does not show that neural networks are unsuited to power flow. It tests one small design, with few training rows, on loads near the base case. More data, or loads nearer to the grid's limit, could change the order of the models. An inconclusive verdict does not show that two choices are equally good, only that these seeds cannot tell them apart.
#
# [The comparison](07_comparison.ipynb#where-could-the-papers-errors-have-come-from) looks for models whose errors match the paper's. First we need the NN's rivals, starting with the [quantum network](04_qnn.ipynb).
#
# ## Exercises
#
# **1.** With no more than the learning rate per step, how far can one weight move in the whole training? Compare that with the mean angle that the last layer must produce.

# %% tags=["solution"]
steps = epochs * 128 // 16
angles = noisy[0].train.y[:, width // 2 :]
say(
    f"{steps:,} steps of 1.5e-4 make {number(steps * 1.5e-4)}, and the mean angle is "
    f"{number(angles.mean())}°. Where the angle is the larger in size, the output bias alone "
    "cannot get there, and the hidden layers have to carry the offset as well."
)

# %% [markdown]
# **2.** The MSE mixes pu and degrees. Does the paper's network predict the *magnitudes* better than the mean does?

# %% tags=["solution"]
mean_error = default[default.model == "Mean"].vm_mae.values
say(
    f"Its mean error is {interval(seven.vm_mae)} pu, which is "
    f"{compared(seven.vm_mae, mean_error)} the mean predictor's {interval(mean_error)} pu."
)
