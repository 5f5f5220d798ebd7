# ---
# jupyter:
#   gridqml:
#     cost: 28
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
# # The comparison
#
# This is the paper's main result: on the 4-bus system, the hybrid network (QCNN) beats the quantum one (QNN), and both beat the classical one (NN). They are said to generalise better, to resist corrupted data, to need fewer rows and to train more steadily. We recompute all of it, from sections V-A and V-D of [Kaseb et al.](https://arxiv.org/abs/2311.06293)

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from gridqml.grid import Dataset, corrupt, load_grid, make_dataset
from gridqml.learn import (
    HUBER,
    LINEAR,
    MEAN,
    NN,
    QCNN,
    QNN,
    Run,
    choose,
    learned,
    score,
    sweep,
    train,
    use_cluster,
)
from gridqml.parameters import (
    Count,
    Device,
    Epochs,
    Jobs,
    LearningRates,
    Network,
    OptionalShots,
    RowCounts,
    Scheduler,
    Seed,
    SeedCount,
    Share,
    Shares,
    check,
    draw_seeds,
)
from gridqml.report import (
    COLOURS,
    Claim,
    compared,
    declare,
    dots,
    draw_readings,
    interval,
    lines,
    number,
    say,
    show_figure,
    show_table,
    show_verdict,
    use_style,
)

# %% tags=["parameters"]
network: Network = "4-bus"  # the grid: 4-bus, 33-bus, a pandapower.networks name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 8  # independent repeats
epochs: Epochs = 1000  # passes over the training rows
shots: OptionalShots = 1024  # measurements per circuit; none is exact
corruption: Share = 0.1  # the share of training rows that are corrupted
corruption_levels: Shares = [0.01, 0.05, 0.1]  # for robustness; 0.01 and 0.1 are always tried
train_sizes: RowCounts = [128, 256, 512]  # the NN's training rows; 128 and 512 are always tried
learning_rates: LearningRates = [1.5e-4, 1e-3, 1e-2]  # rates for the validation rows to choose from
starts: Count = 3  # random starts for each network, for the validation rows to choose from
n_jobs: Jobs = None  # processes to train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["remove-cell"]
parameters = check(globals())
use_cluster(scheduler)
use_style()

# %% [markdown]
# ## What we test
#
# Every statistic is a ratio of two errors on the same rows, so 1 means no difference, and "41% lower" is 0.59. We compute it for each seed, and take the geometric mean with its 95% interval. [How a claim is judged](../book/reference/claims.md) gives the rule in full.

# %% tags=["hide-input"]
paper = {"network": "4-bus", "epochs": 1000, "shots": 1024, "corruption": 0.1}
# fmt: off
declared = [
    ("test-qnn", "V-A1", "The QNN tests 41% better than the NN", "Test MSE, QNN ÷ NN", 0.59),
    ("test-qcnn", "V-A1", "The QCNN tests 52% better than the NN", "Test MSE, QCNN ÷ NN", 0.48),
    ("qcnn-best", "abstract", "The QCNN is the best of the three", "Test MSE, QCNN ÷ the better of NN and QNN", 0.81),
    ("robust-qnn", "V-A2, Fig. 6", "Corruption harms the QNN less than the NN", "Growth of test MSE from 1% to 10% corruption, QNN ÷ NN", None),
    ("robust-qcnn", "V-A2, Fig. 6", "Corruption harms the QCNN less than the NN", "Growth of test MSE from 1% to 10% corruption, QCNN ÷ NN", None),
    ("robust-nn", "V-A2, Fig. 6", "Corruption up to doubles the NN's error", "The NN's test MSE, 10% corruption ÷ 1%", 2),
    ("data-size", "V-A3, Fig. 7", "Four times the rows do not let the NN catch the QCNN", "Test MSE, QCNN on 128 rows ÷ NN on 512", None),
    ("train-qnn", "V-A4", "The QNN's training error ends 48% below the NN's", "Final training MSE, QNN ÷ NN", 0.52),
    ("train-qcnn", "V-A4", "The QCNN's training error ends 54% below the NN's", "Final training MSE, QCNN ÷ NN", 0.46),
    ("epoch-mean-qnn", "V-A5", "Over the epochs, the QNN's training error averages 39% less", "Mean of the training curve, QNN ÷ NN", 0.61),
    ("epoch-mean-qcnn", "V-A5", "Over the epochs, the QCNN's training error averages 45% less", "Mean of the training curve, QCNN ÷ NN", 0.55),
    ("epoch-std-qnn", "V-A5", "Over the epochs, the QNN's training error varies 25% less", "Deviation of the training curve, QNN ÷ NN", 0.75),
    ("epoch-std-qcnn", "V-A5", "Over the epochs, the QCNN's training error varies 34% less", "Deviation of the training curve, QCNN ÷ NN", 0.66),
    ("ranking-voltage", "Table II", "The QCNN's magnitudes are out by 0.00267 pu, the NN's by 0.144", "Mean magnitude error, QCNN ÷ NN", 0.019),
    ("ranking-angle", "Table II", "The QCNN's angles are out by 0.0123°, the NN's by 0.318°", "Mean angle error, QCNN ÷ NN", 0.039),
    ("linear-worst", "Table II", "The NN beats linear regression", "Mean angle error, NN ÷ linear regression", 0.33),
]
# fmt: on
claims = {
    key: Claim(
        f"pf-{key}",
        f"Paper 1, {source}",
        statement,
        statistic,
        paper_value=value,
        null=1,
        requires=paper,
        **({} if value else {"side": "below", "tolerance": 0.1}),
    )
    for key, source, statement, statistic, value in declared
}
declare(claims.values())

# %% [markdown]
# ## The experiment
#
# The default reading gives all three networks the settings that the paper states for its [NN](03_nn_sensitivity.ipynb). The circuits of the [QNN](04_qnn.ipynb) and the [QCNN](06_qcnn.ipynb) are trained and tested with [shots](05_shots_and_noise.ipynb#training-with-shots) and parameter-shift gradients. Beside them stand the [baselines](02_datasets.ipynb#how-nearly-linear-is-the-map), and a small classical network as a practitioner would set it up: standardised, with its learning rate and weight decay chosen on the validation rows.

# %%
grid = load_grid(network)
seeds = draw_seeds(seed, n_seeds)
clean = [make_dataset(grid, each) for each in seeds]


def at(*levels: float, share_of: str = "rows") -> list[Dataset]:
    return [corrupt(dataset, level, share_of) for level in sorted({*levels}) for dataset in clean]


def run(runs: list[Run]) -> pd.DataFrame:
    return score(train(runs, epochs, n_jobs=n_jobs, device=device))


# %%
# Counts need the state vector, so on a wide grid the QNN falls back on exact values.
qnn_shots = shots if clean[0].train.x.shape[1] <= 12 else None
models = [NN(), QNN(shots=qnn_shots), QCNN(shots=shots), MEAN, LINEAR, HUBER]
every_level = at(*corruption_levels, corruption, 0.01, 0.1)
fits = train(sweep(models, every_level), epochs, n_jobs=n_jobs, device=device)

small = NN(hidden_layers=2, standardised=True, name="Standardised NN")
practical = run(sweep(small, every_level, learning_rate=learning_rates, weight_decay=[0, 3e-3]))
default = pd.concat([score(fits), choose(practical, by=["corruption"])], ignore_index=True)
headline = default[default.corruption == corruption]

# %% [markdown]
# The paper leaves several things open, and a verdict should not hang on our guess. So we run the other readings too, with exact gradients to save time. Each takes the models that it does not change from the default. One gives the quantum models the best of all these trials and leaves the NN untuned, which is as kind to the paper as we can be.

# %%
exact, ends, one = [NN(), QNN(), QCNN()], at(corruption, 0.01, 0.1), at(corruption)
tried = run(
    sweep(exact, ends, learning_rate=sorted({*learning_rates, 1.5e-4}), trial="rates")
    + sweep(exact, one, start=range(1, starts), trial="starts")
    + sweep([*exact, LINEAR], at(corruption, 0.01, 0.1, share_of="entries"), trial="entries")
    + sweep(QNN(ranges="rule"), ends, learning_rate=learning_rates, trial="ranges")
    + sweep([QNN(encoding=2), QCNN(encoding=2)], one, trial="encoding")
    + sweep(QCNN(extra_layer=True), one, trial="layers")
    + sweep(NN(hidden_layers=0, name="Linear regression"), one, trial="descent")
)

# %% [markdown]
# Each reading is then a selection from those runs. Wherever there is a choice, the validation rows make it.

# %%
trial = {name: tried[tried.trial == name] for name in ["rates", "starts", "entries", "ranges"]}
untuned = trial["rates"][trial["rates"].learning_rate == 1.5e-4]
tuned = choose(trial["rates"], by=["model", "corruption"])
quantum = tried.query("model in ['QNN', 'QCNN'] and corruption == @corruption")
at_best = choose(quantum[quantum.trial != "entries"])  # of all those trials, by validation rows

changes = {
    "exact gradients": untuned,
    "learning rates tuned for all": tuned,
    "learning rates tuned for the quantum models only": tuned[tuned.model != "NN"],
    f"the best of {starts} starts for all": choose(
        pd.concat([untuned[untuned.corruption == corruption], trial["starts"]], ignore_index=True)
    ),
    "a share of the entries is corrupted": trial["entries"],
    "QNN ranges by the rule, and tuned": choose(trial["ranges"], by=["corruption"]),
    "doubled encoding": tried[tried.trial == "encoding"],
    "seven classical layers in the QCNN": tried[tried.trial == "layers"],
    "only the quantum models at their best": at_best,
    "linear regression trained by Adam": tried[tried.trial == "descent"],
}

# %% [markdown]
# Last, the NN gets more training rows from the same pool, with the same validation and test rows.

# %%
sizes = sorted({*train_sizes, 512} - {128})
larger = [corrupt(make_dataset(grid, each, size), corruption) for size in sizes for each in seeds]
classical = headline[headline.model.isin(["NN", "Mean", "Linear regression"])]
by_size = pd.concat([classical, run(sweep([NN(), MEAN, LINEAR], larger))])
nn_512 = by_size[(by_size.model == "NN") & (by_size.n_train == 512)].set_index("seed").test_mse

# %% [markdown]
# Here are all sixteen statistics, for one reading. A reading counts for a claim only if it changes a model that the claim is about.


# %%
def statistics(changed: pd.DataFrame) -> dict[str, pd.Series]:
    rows = pd.concat([default[~default.model.isin(changed.model)], changed])

    def column(name: str, level: float = corruption) -> pd.DataFrame:
        table = rows[rows.corruption == level].pivot(index="seed", columns="model", values=name)
        return table.reindex(index=seeds, columns=default.model.unique())

    test, angle = column("test_mse"), column("va_mae")
    growth = column("test_mse", 0.1) / column("test_mse", 0.01)
    ratios = {
        "qcnn-best": test["QCNN"] / test[["NN", "QNN"]].min(axis=1),
        "robust-nn": growth["NN"],
        "data-size": test["QCNN"] / nn_512,
        "ranking-voltage": column("vm_mae")["QCNN"] / column("vm_mae")["NN"],
        "ranking-angle": angle["QCNN"] / angle["NN"],
        "linear-worst": angle["NN"] / angle["Linear regression"],
    }
    tables = {"test": test, "robust": growth, "train": column("train_mse")}
    tables |= {"epoch-mean": column("epoch_mean"), "epoch-std": column("epoch_std")}
    for key, table in tables.items():
        ratios |= {f"{key}-{name.lower()}": table[name] / table["NN"] for name in ["QNN", "QCNN"]}
    return ratios


# %%
for_all = [name for name in changes if name.endswith(("for all", "corrupted"))]
samples, readings = statistics(default), {key: {} for key in claims}
for name, changed in changes.items():
    for key, values in statistics(changed).items():
        # The NN on 512 rows has the default settings only, so no reading "for all" covers it.
        was_run = values.notna().any() and not (key == "data-size" and name in for_all)
        if was_run and not np.allclose(values, samples[key], rtol=1e-9):
            readings[key][name] = values

# %% tags=["remove-input"]
mse = headline.pivot(index="seed", columns="model", values="test_mse")
stalls = (~learned(headline, headline[headline.model == "Mean"])).groupby(headline.model).sum()
records = []


def verdicts(*keys: str) -> None:
    for key in keys:
        model, note = key.rpartition("-")[2].upper(), ""
        if key.startswith(("robust", "epoch-std")) and stalls.get(model, 0):
            note = (
                f"In {stalls[model]} of {n_seeds} seeds the {model} does not halve the mean "
                "predictor's error, and a model that does not learn is trivially robust and stable."
            )
        if key == "ranking-voltage":
            magnitude = headline.pivot(index="seed", columns="model", values="vm_mae")
            ratio = interval(magnitude["Mean"] / magnitude["NN"]).value
            note = f"A model that only predicts the mean has {number(ratio)}."
        records.append(show_verdict(claims[key], samples[key], parameters, readings[key], note))


no_shots = untuned[untuned.corruption == corruption].pivot(index="seed", columns="model")
say(
    "Leaving out the shots is a fair shortcut only if it changes little. The test MSE with "
    f"{f'{shots:,} shots' if shots else 'the default setting'} over that with exact gradients is "
    f"{interval(mse['QNN'] / no_shots.test_mse['QNN'])} for the QNN, and "
    f"{interval(mse['QCNN'] / no_shots.test_mse['QCNN'])} for the QCNN."
    + (
        " On this grid the QNN is too wide for shots, and runs without."
        if qnn_shots != shots
        else ""
    )
)

# %% [markdown]
# ## Generalisation

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.8, 3.2), sharey=True)
panels = {
    "test_mse": "Test MSE (both)",
    "vm_mse": "Magnitudes (pu²)",
    "va_mse": "Angles (degrees²)",
}
for ax, (column, label) in zip(axes, panels.items(), strict=True):
    dots(ax, headline, column)
    ax.set_xlabel(label)
winner = np.log(mse).mean().idxmin()
show_figure(
    figure,
    "test_error",
    "Each model's test error, and its two halves. Small dots are seeds, and bars are 95% intervals. "
    f"The lowest is that of {winner}, at {interval(mse[winner])}. Seeds that fail to halve the mean "
    f"predictor's error, of {n_seeds}: NN {stalls['NN']}, QNN {stalls['QNN']}, QCNN {stalls['QCNN']}.",
    headline,
)
verdicts("test-qnn", "test-qcnn", "qcnn-best")

# %% [markdown]
# ## Robustness to corrupted rows

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7, 3.6))
lines(ax, default.assign(percent=100 * default.corruption), "percent", "test_mse")
ax.set(xlabel="Corrupted training rows (%)", ylabel="Test MSE (pu² and degrees²)")
figure.legend(loc="outside right center")
at_ten = default[(default.model == "QNN") & (default.corruption == 0.1)].test_mse
show_figure(
    figure,
    "robustness",
    "Test error against corruption, after the paper's Fig. 6. The paper divides by the QNN's error "
    f"at 10%, here {interval(at_ten)}. A flat line is a virtue only if it is also low.",
    default,
)
verdicts("robust-qnn", "robust-qcnn", "robust-nn")

# %% [markdown]
# ## More training rows

# %% tags=["hide-input"]
constant = headline[headline.model == "QCNN"]
span = [constant.assign(n_train=size) for size in (by_size.n_train.min(), by_size.n_train.max())]
figure, ax = plt.subplots(figsize=(7, 3.2))
lines(ax, pd.concat([by_size, *span]), "n_train", "test_mse")
ax.lines[-1].set(marker="", linestyle="--", label="QCNN on 128 rows")
ax.set(xlabel="Training rows", ylabel="Test MSE (pu² and degrees²)", xticks=[128, *sizes])
figure.legend(loc="outside right center")
show_figure(
    figure,
    "training_rows",
    "Test error against the number of training rows, after the paper's Fig. 7. The number of "
    "epochs is fixed, so more rows also mean more steps.",
    by_size,
)
verdicts("data-size")

# %% [markdown]
# ## Training error and stability
#
# The paper calls a training stable if the mean and the standard deviation of its error over the epochs are small. Both mostly measure how long the first descent takes, and not whether the curve is smooth.

# %% tags=["hide-input"]
histories = {
    (row.model, row.seed): fits[row.Index].history
    for row in headline[headline.model.isin(["NN", "QNN", "QCNN"])].itertuples()
}
curves = pd.DataFrame(histories, index=pd.RangeIndex(1, epochs + 1, name="epoch"))
figure, axes = plt.subplots(1, 3, figsize=(7.8, 3.2), sharey=True)
for ax, name in zip(axes, ["NN", "QNN", "QCNN"], strict=True):
    ax.semilogy(curves[name], color=COLOURS[name], linewidth=1)
    for other in ["Mean", "Linear regression"]:
        level = interval(headline[headline.model == other].train_mse).value
        ax.axhline(level, color=COLOURS[other], linestyle="--", label=other)
    ax.set(title=name, xlabel="Epoch")
axes[0].set_ylabel("Training MSE (pu² and degrees²)")
figure.legend(handles=ax.lines[-2:], loc="outside lower center", ncols=2)
show_figure(
    figure,
    "training_curves",
    "The training error of the NN, the QNN and the QCNN over the epochs, for every seed. A curve that "
    "settles on the grey line has learned the mean and nothing else.",
    curves.melt(ignore_index=False).set_axis(["model", "seed", "train_mse"], axis=1).reset_index(),
)
verdicts("train-qnn", "train-qcnn")
verdicts("epoch-mean-qnn", "epoch-mean-qcnn", "epoch-std-qnn", "epoch-std-qcnn")

# %% [markdown]
# ## Errors in pu and degrees
#
# We read the paper's Table II as the mean and the standard deviation of the absolute error on the test rows.

# %% tags=["hide-input"]
printed = {
    "Linear regression": [0.885, 0.0674, 0.953, 0.0402],
    "NN": [0.144, 0.0402, 0.318, 0.0324],
    "QNN": [6.1e-3, 0.0308, 0.0226, 0.0298],
    "QCNN": [2.67e-3, 0.0103, 0.0123, 0.024],
}
table = []
for name, rows in headline.groupby("model", sort=False):
    vm, va = (interval(rows[f"{part}_mae"]) for part in ("vm", "va"))
    table.append((name, vm, interval(rows.vm_std).value, va, interval(rows.va_std).value))
    if name in printed:
        table.append(("… in the paper", *map(float, printed[name])))
columns = ["Model", "Mean (pu)", "Deviation (pu)", "Mean (°)", "Deviation (°)"]
show_table(
    pd.DataFrame(table, columns=columns),
    "table_ii",
    "The paper's Table II for its 4-bus system, beside ours. Brackets hold 95% intervals over seeds.",
    headline[["model", "seed", "vm_mae", "vm_std", "va_mae", "va_std"]],
)
verdicts("ranking-voltage", "ranking-angle", "linear-worst")

# %% [markdown]
# ## Do the verdicts depend on our reading?

# %% tags=["hide-input"]
figure, outcomes = draw_readings(records)
turning = outcomes.groupby("claim").verdict.nunique().gt(1).sum()
show_figure(
    figure,
    "readings",
    f"Each claim's ratio and verdict under every reading. For {turning} of the {len(records)} claims "
    "the verdict is not the same throughout. A blank means that the reading does not touch the "
    "claim, or was not run for it.",
    outcomes,
)

# %% [markdown]
# ## What would it take to get the paper's ratios?
#
# A ratio can be small because its numerator is good, or because its denominator is bad. The paper's NN ends at a test MSE of 2.83, which [we set beside our own training curves](03_nn_sensitivity.ipynb#the-papers-error-of-283). To see what a weaker NN would do to the ratios, we stop our NN early, at several points, and hold the two quantum models at their best.

# %%
stops = sorted({max(1, round(share * epochs)) for share in [0.05, 0.1, 0.15, 0.2, 0.3, 0.5]})
early = [score(train(sweep(NN(), one), stop)).assign(stop=stop) for stop in stops]
early = pd.concat([*early, headline[headline.model == "NN"].assign(stop=epochs)])
best = at_best.pivot(index="seed", columns="model", values="test_mse")

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7, 3.2))
lines(ax, early, "stop", "test_mse")
for name in ["QNN", "QCNN"]:
    ax.axhline(interval(best[name]).value, color=COLOURS[name], label=f"{name} at its best")
ax.axhline(2.83, color="black", linestyle=":", label="The paper's NN")
ax.set(xlabel="Epochs that the NN is given", ylabel="Test MSE (pu² and degrees²)", xscale="log")
figure.legend(loc="outside right center")
show_figure(
    figure,
    "stopped_early",
    "The NN's test error when it is stopped early, beside each quantum model under the reading that "
    "its validation rows prefer. Wherever the blue curve is above a line, that model looks better.",
    early,
)
say(
    f"At their best the QNN reaches {interval(best['QNN'])} and the QCNN {interval(best['QCNN'])}. "
    f"The paper's percentages imply {number(0.59 * 2.83)} and {number(0.48 * 2.83)}. Our fully "
    f"trained NN reaches {interval(mse['NN'])}: the best QNN's error is "
    f"{compared(best['QNN'], mse['NN'])} that, and the best QCNN's is "
    f"{compared(best['QCNN'], mse['NN'])} it, although only the quantum models were tuned. "
    f"Huber regression reaches {interval(mse['Huber regression'])}."
)

# %% [markdown]
# The [next chapter](08_feeder_33.ipynb) moves to the paper's larger grid. [The fair trial](13_fair_trial.ipynb) leaves the paper's settings behind, and gives every model the same tuning.
#
# ## Exercises
#
# **1.** The mean square of an error is its squared mean plus its variance. What MSE does the paper's Table II imply for its NN, and how does that fit the 2.83 in its text?

# %% tags=["solution"]
implied = np.sum(np.square(printed["NN"])) / 2
say(
    f"Half the outputs are magnitudes and half are angles, so the MSE is {implied:.3f}. That is "
    f"{2.83 / implied:.0f} times less than 2.83. As we read them, the two cannot describe one run."
)

# %% [markdown]
# **2.** The paper reports one run of each model. If you drew one NN and one QCNN at random from our seeds, how often would the QCNN look better, and by how much at most?

# %% tags=["solution"]
pairs = np.divide.outer(mse["QCNN"].values, mse["NN"].values)
say(
    f"In {np.mean(pairs < 1):.0%} of the {pairs.size} pairs. The ratio runs from "
    f"{number(pairs.min())} to {number(pairs.max())}, which is why one run cannot settle a claim."
)
