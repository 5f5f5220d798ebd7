# ---
# jupyter:
#   gridqml:
#     cost: 50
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
# Does a quantum circuit help a neural network to predict a grid's voltages? This chapter recomputes the main result of [Kaseb et al.](https://arxiv.org/abs/2311.06293), sections V-A and V-D: that on a 4-bus system a hybrid quantum-classical network (QCNN) beats a pure quantum one (QNN), and that both beat a classical one (NN).

# %% tags=["hide-input"]
from dataclasses import replace
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import real_amplitudes

from gridqml.grid import Dataset, corrupt, load_grid, make_dataset
from gridqml.learn import (
    HUBER,
    LINEAR,
    MEAN,
    NN,
    QCNN,
    QNN,
    Fit,
    Layer,
    Quantum,
    Run,
    Scale,
    Scaling,
    choose,
    learned,
    score,
    sweep,
    train,
    use_cluster,
)
from gridqml.parameters import (
    Combinations,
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
    WeightDecays,
    check,
    draw_seeds,
)
from gridqml.quantum import Circuit
from gridqml.report import (
    COLOURS,
    Claim,
    Interval,
    declare,
    dots,
    draw_readings,
    escape,
    interval,
    lines,
    median_interval,
    number,
    rate_interval,
    say,
    show_answer,
    show_explorer,
    show_figure,
    show_table,
    show_verdict,
    use_style,
)

# %% tags=["parameters"]
network: Network = "4-bus"  # the grid: 4-bus, 4-bus-generator, 33-bus, a pandapower name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 9  # independent repeats
epochs: Epochs = 1000  # passes over the training rows
shots: OptionalShots = 1024  # measurements per circuit; none is exact
corruption: Share = 0.1  # the share of training rows that are corrupted
corruption_levels: Shares = [0.01, 0.1]  # for robustness; 0.01 and 0.1 are always tried
train_sizes: RowCounts = [128, 256, 512]  # the NN's training rows; 128 and 512 are always tried
learning_rates: LearningRates = [1.5e-4, 1e-3, 3e-3, 1e-2]  # rates to cross; 1.5e-4 is always tried
weight_decays: WeightDecays = [0.0, 3e-3]  # weight decays to cross; 3e-3 is always tried
starts: Count = 2  # random starts, where a combination keeps the best of several
combinations: Combinations = 24  # how many combinations of the open choices are trained
other_combinations: Combinations = 6  # how many of them also run on the other 4-bus system
robustness_seeds: SeedCount = 50  # seeds for the closer look at the hybrid's robustness
n_jobs: Jobs = None  # processes to train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({
    "Mean": "grey", "Linear regression": "orange", "Huber regression": "brown", "NN": "blue",
    "Standardised NN": "sky", "QNN": "vermilion", "QCNN": "green",
})  # fmt: skip

# %% [markdown]
# ## What we test
#
# All three networks have one task. They are given the power that is drawn at each bus, or node, of the grid. They must predict the voltage there: its magnitude in per unit (pu), where 1 is nominal, and its angle in degrees. One such case, solved exactly, is a *row* of data.
#
# - The [NN](03_nn_sensitivity.ipynb) has seven ordinary hidden layers.
# - The [QNN](04_qnn.ipynb) is a quantum circuit alone. The loads set the angles by which its qubits turn, training sets further angles, and the qubits' average readings are the prediction.
# - The [QCNN](06_qcnn.ipynb) is the NN with that circuit in place of its middle layer.
#
# Each trains on 128 rows, of which some are corrupted on purpose. It is scored by its mean squared error (MSE) on clean test rows that it has never seen. The paper's headline is that the QCNN's error is 52% lower than the NN's. We write every such claim as a ratio:
#
# $$
# r = \frac{\text{test MSE of the QCNN}}{\text{test MSE of the NN}}.
# $$
#
# The paper has $r = 0.48$. A ratio of 1 means no difference, and less than 1 favours the QCNN.
#
# One training proves little, since the rows and the first weights are drawn at random. We repeat everything from several seeds, take the ratio within each seed, and give a 95% interval over them. Some of the QCNN's trainings [stall](06_qcnn.ipynb#why-some-trainings-stall), which splits its seeds into two clusters. A mean would describe neither, so we sum up its ratios by their median. The other ratios are geometric means.
#
# A claim is *reproduced* if the whole interval matches the paper's figure. It is *direction only* if the effect points the paper's way, at another size or at one that is still unsettled. [How a claim is judged](../book/reference/claims.md) gives the rule in full. The folded cell below lists all sixteen claims, each with its own rule.

# %% tags=["claims"]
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
about_qcnn = [key for key, _, _, statistic, _ in declared if "QCNN" in statistic]
families = {key: "hybrid" if key in about_qcnn else "pure-quantum" for key, *_ in declared}
families |= {key: "robustness" for key in families if key.startswith(("robust", "epoch-std"))}
families["linear-worst"] = "classical"
uninformative = {
    "robust-qnn": "A model that learns nothing passes this test, since corruption has nothing to spoil."
}
claims = {
    key: Claim(
        f"pf-{key}",
        f"Paper 1, {source}",
        statement,
        statistic,
        paper_value=value,
        null=1,
        requires=paper,
        family=families[key],
        summary="median" if key in about_qcnn else "mean",
        value_from="derived" if key == "qcnn-best" or source == "Table II" else "paper",
        uninformative=uninformative.get(key, ""),
        **({} if value else {"side": "below", "tolerance": 0.1}),
    )
    for key, source, statement, statistic, value in declared
}
declare(claims.values())

# %% [markdown]
# ## The experiment
#
# A *reading* is one way to settle what the paper leaves open. Our default reading gives all three networks the settings that the paper states for its NN. As on a quantum computer, a circuit's outputs are averages over repeated measurements, or [shots](05_shots_and_noise.ipynb#training-with-shots), and its gradients come from the parameter-shift rule.
#
# Four [baselines](02_datasets.ipynb#how-nearly-linear-is-the-map) give the errors a scale:
#
# - **Mean** ignores the loads, and always predicts the mean of the training rows.
# - **Linear regression** fits each voltage as a weighted sum of the loads.
# - **Huber regression** does the same, but gives little weight to outliers.
# - **Standardised NN** is a small network as a practitioner would set it up. Its inputs and outputs are rescaled, and its learning rate and weight decay are chosen on validation rows, which serve for neither training nor testing.
#
# The paper does not say how it modified its 4-bus system, and [two versions](01_power_flow.ipynb#two-small-grids) fit its words. The `network` parameter picks the *first grid*, on which the verdicts rest, and the other version runs beside it. Below, `sweep` lists a run for each model, dataset and setting, and `choose` keeps the run with the lowest validation error.

# %%
pair = ["4-bus", "4-bus-generator"]
grids = [load_grid(name) for name in dict.fromkeys([network, *(pair if network in pair else [])])]
home, seeds = grids[0].name, draw_seeds(seed, n_seeds)
clean = [make_dataset(grid, each) for grid in grids for each in seeds]
clean = [replace(each, labels=each.labels | {"grid": each.grid.name}) for each in clean]
noisy = [corrupt(dataset, corruption) for dataset in clean]


def at(*levels: float, share_of: str = "rows") -> list[Dataset]:
    """The first grid's datasets at each level of corruption."""
    own = clean[:n_seeds]
    return [corrupt(dataset, level, share_of) for level in sorted({*levels}) for dataset in own]


def run(runs: list[Run], batch_size: int = 16) -> pd.DataFrame:
    return score(train(runs, epochs, batch_size, n_jobs, device))


# %%
# Counts need the state vector, so on a wide grid the QNN falls back on exact values.
qnn_shots = shots if clean[0].train.x.shape[1] <= 12 else None
models = [NN(), QNN(shots=qnn_shots), QCNN(shots=shots), MEAN, LINEAR, HUBER]
every_level = at(*corruption_levels, corruption, 0.01, 0.1) + noisy[n_seeds:]
fits = train(sweep(models, every_level), epochs, n_jobs=n_jobs, device=device)

small = NN(hidden_layers=2, standardised=True, name="Standardised NN")
practical = run(sweep(small, every_level, learning_rate=learning_rates, weight_decay=weight_decays))
scores = pd.concat([score(fits), choose(practical, ["grid", "corruption"])], ignore_index=True)
default, on_each = scores[scores.grid == home], scores[scores.corruption == corruption]
headline = default[default.corruption == corruption]


# %% tags=["hide-input"]
def errors(rows: pd.DataFrame, grid: str = home, column: str = "test_mse") -> pd.DataFrame:
    """A row for each seed, and a column for each model."""
    return rows[rows.grid == grid].pivot(index="seed", columns="model", values=column)


def stalled(grid: str) -> pd.DataFrame:
    rows = on_each[on_each.grid == grid]
    return errors(rows.assign(stall=~learned(rows, rows[rows.model == "Mean"])), grid, "stall")


mse, stalls = errors(on_each), stalled(home)

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.8, 3.2), sharey=True)
panels = {
    "test_mse": "Test MSE (both)",
    "vm_mse": "Magnitudes (pu²)",
    "va_mse": "Angles (degrees²)",
}
for ax, (column, label) in zip(axes, panels.items(), strict=True):
    dots(ax, headline, column, summary=median_interval)
    ax.set_xlabel(label)
winner = mse.median().idxmin()
show_figure(
    figure,
    "test_error",
    "Each model's test error under the default reading, and its two halves. Small dots are seeds, "
    "diamonds are medians, and bars are their 95% intervals. The lowest is that of "
    f"{winner}, at {median_interval(mse[winner])}.",
    headline,
)

# %% [markdown]
# Read each network against the grey row. One that is not well to the left of it has learned little about the loads. The left panel is the average of the other two, so whichever holds the larger numbers decides the MSE.
#
# The QCNN's ratio mixes two things: how often it learns at all, and how good it is when it does. We call a training *stalled* if it fails to halve the error of always predicting the mean, and the table separates the two.

# %% tags=["hide-input"]
table = []
for grid in grids:
    own, stuck = errors(on_each, grid.name), stalled(grid.name)
    learn = ~(stuck["NN"] | stuck["QCNN"])
    ratio = median_interval((own["QCNN"] / own["NN"])[learn])
    table.append(
        (grid.name, *(rate_interval(stuck[m]) for m in ["NN", "QCNN"]), learn.sum(), ratio)
    )
columns = ["Grid", "NN stalls (%)", "QCNN stalls (%)", "Seeds where both learn", "QCNN ÷ NN there"]
show_table(
    pd.DataFrame(table, columns=columns),
    "stalls",
    f"Stalls in {n_seeds} seeds at the paper's settings, and the median ratio of test errors without "
    "them. Dashes mean that too few seeds are left to give it.",
)

# %% [markdown]
# ### Crossing the open choices
#
# So far we have tested one reading, and a poor result could be the fault of that reading. The paper leaves nine choices open that could matter. They interact: a change that does nothing alone may help along with another. So we vary them together. The first option of each is our default.
#
# - **The circuit** may turn a qubit by $\arctan x$ for an input $x$, as the text says, or twice as far, as the `ZFeatureMap` that it names does. That map also encodes its inputs twice, where the text describes once.
# - **The layer before the circuit** may keep or drop its rectified linear unit (ReLU), which sets negative values to zero.
# - **The QNN's output ranges,** which turn the qubits' readings into voltages, may be the printed ones or follow the paper's rule on our rows.
# - **The first weights** may be drawn as PyTorch draws them, or larger, by He's rule for ReLU networks. The **inputs** may be scaled.
# - **The learning rate and weight decay** are given for the NN only. And a network may be trained once, or from several random **starts** with the best one kept.

# %%
choices = {
    "encoding": [1, 2],
    "repetitions": [1, 2],
    "relu_before": [True, False],
    "ranges": ["printed", "rule"],
    "initialisation": ["torch", "He"],
    "inputs": ["per unit", "min-max", "standardised"],
    "learning_rate": list(dict.fromkeys([1.5e-4, *learning_rates])),
    "weight_decay": list(dict.fromkeys([3e-3, *weight_decays])),
    "starts": sorted({1, starts}),
}

# %% [markdown]
# There are too many combinations to train them all, so we pick some by a rule that never sees a result. We begin with the default. Then we keep adding the combination that has least in common with those already picked: the one with the smallest sum of squared counts of shared options. That tries each option, and each pair of options, about equally often.


# %%
def spread_out(choices: dict[str, list], count: int) -> pd.DataFrame:
    every = pd.DataFrame(product(*choices.values()), columns=list(choices))
    overlap, picked = np.zeros(len(every)), []
    for _ in range(min(count, len(every))):
        picked.append(overlap.argmin())
        overlap += (every == every.iloc[picked[-1]]).sum(axis=1).to_numpy() ** 2
        overlap[picked[-1]] = np.inf
    return every.iloc[picked].reset_index(drop=True)


design = spread_out(choices, combinations)

# %% [markdown]
# Each combination trains all three networks, from starts of its own. A network ignores the choices that do not apply to it, so all three get the same number of trainings. To save time, these runs use exact gradients, and the other grid gets only the first few combinations.

# %%
runs = []
for row in design.itertuples():
    circuit = {"encoding": row.encoding, "repetitions": row.repetitions, "inputs": row.inputs}
    runs += sweep(
        [NN(inputs=row.inputs), QNN(ranges=row.ranges, **circuit), QCNN(relu_before=row.relu_before, **circuit)],
        noisy if row.Index < other_combinations else noisy[:n_seeds],
        learning_rate=row.learning_rate,
        weight_decay=row.weight_decay,
        initialisation=row.initialisation,
        start=starts * row.Index + np.arange(row.starts),
        combination=row.Index,
    )  # fmt: skip
crossed = run(runs)
by_combination = choose(crossed, by=["grid", "model", "combination"])  # the best of its starts
tuned = choose(crossed, by=["grid", "model"])  # the best of them all

# %% [markdown]
# To *tune* a network is to keep, for each seed, the training with the lowest error on the validation rows. That gives three ways to compare the networks, and each answers a question of its own.
#
# 1. **The paper's settings:** does the result appear if we do what the paper says?
# 2. **Only the quantum models tuned:** *can* they beat the paper's NN?
# 3. **All tuned with equal budgets:** are they the better models?

# %%
ways = {
    "the paper's settings": on_each[on_each.model.isin(["NN", "QNN", "QCNN"])],
    "only the quantum models tuned": pd.concat(
        [on_each[on_each.model == "NN"], tuned[tuned.model != "NN"]]
    ),
    "all tuned with equal budgets": tuned,
}

# %% [markdown]
# ### The other readings
#
# A few more readings are run one at a time, and each takes the models that it does not change from the default. We drop the shots, or tune the learning rate alone. We corrupt single entries in place of whole rows. We add the circuit to all seven classical layers, and we train linear regression as if it were a network.
#
# For a later section, the NN also gets more training rows from the same pool, with the same validation and test rows.

# %%
exact, ends, one = [NN(), QNN(), QCNN()], at(corruption, 0.01, 0.1), at(corruption)
tried = run(
    sweep(exact, ends, learning_rate=choices["learning_rate"], trial="rates")
    + sweep([*exact, LINEAR], at(corruption, 0.01, 0.1, share_of="entries"), trial="entries")
    + sweep(QCNN(extra_layer=True), one, trial="layers")
    + sweep(NN(hidden_layers=0, name="Linear regression"), one, trial="descent")
)
rates = tried[tried.trial == "rates"]
changes = {
    "exact gradients": rates[rates.learning_rate == 1.5e-4],
    "learning rates tuned for all": choose(rates, by=["model", "corruption"]),
    "a share of the entries is corrupted": tried[tried.trial == "entries"],
    "seven classical layers in the QCNN": tried[tried.trial == "layers"],
    "linear regression trained by Adam": tried[tried.trial == "descent"],
}

sizes = sorted({*train_sizes, 512} - {128})
larger = [corrupt(make_dataset(grids[0], s, size), corruption) for size in sizes for s in seeds]
classical = headline[headline.model.isin(["NN", "Mean", "Linear regression"])]
by_size = pd.concat([classical, run(sweep([NN(), MEAN, LINEAR], larger))])
nn_512 = by_size[(by_size.model == "NN") & (by_size.n_train == 512)].set_index("seed").test_mse

# %% tags=["hide-input"]
no_shots = errors(changes["exact gradients"].query("corruption == @corruption"))
say(
    "Leaving out the shots is a fair shortcut only if it changes little. The test MSE with "
    f"{f'{shots:,} shots' if shots else 'the default setting'} over that with exact gradients is "
    f"{interval(mse['QNN'] / no_shots['QNN'])} for the QNN, and "
    f"{median_interval(mse['QCNN'] / no_shots['QCNN'])} for the QCNN. A single stall can come or go "
    "with so small a change, and move a median over few seeds."
    + " On this grid the QNN is too wide for shots, and runs without."
    * (qnn_shots != shots)
)

# %% [markdown]
# The paper's circuit has only two weights for each qubit, and no choice above changes that. So we also give the QNN a reading that goes beyond the paper's text. Its ansatz, the trainable part of the circuit, is repeated six times. Its input angles are small and lie on the cosine's slope, and its output ranges are wide. The circuit then works where it is nearly linear, as power flow is. These settings were found on the validation rows of other seeds.


# %%
class DeeperQNN(QNN):
    def layers(self, n_in: int, n_out: int) -> list[Layer]:
        inputs, circuit = ParameterVector("x", n_in), QuantumCircuit(n_in)
        for qubit, x in enumerate(inputs):
            circuit.h(qubit)
            circuit.rz(np.pi / 4 + 2 * x, qubit)
        ansatz = real_amplitudes(n_in, reps=6)
        return [Quantum(Circuit(circuit.compose(ansatz), list(inputs), list(ansatz.parameters)))]

    def scaling(self, x: np.ndarray, y: np.ndarray) -> Scaling:
        return Scaling(Scale(x.mean(0), 20 * x.std(0)), Scale(y.mean(0), 5 * np.ptp(y, axis=0)))


def sampling_mse(fit: Fit, shots: int) -> float:
    """What shots would add to the test MSE: each ⟨Z⟩ then has a variance of (1 − ⟨Z⟩²) / shots."""
    z = fit.estimator.layer_outputs(fit.run.dataset.test.x)[-1]
    return np.mean(fit.estimator.scaling_.y.scale**2 * (1 - z**2)) / shots


deeper = None
if clean[0].train.x.shape[1] <= 6:  # its state vector doubles with each qubit
    deeper_fits = train(
        sweep(DeeperQNN(name="QNN"), one, learning_rate=4e-3, weight_decay=0), epochs, device=device
    )
    deeper = score(deeper_fits).assign(sampling=[sampling_mse(fit, 1024) for fit in deeper_fits])
    changes["a deeper QNN, at small angles"] = deeper.dropna(axis=1, how="all")

# %% [markdown]
# The paper's Table II gives errors "relative to the ground truth", under headings of pu and degrees. We read them as absolute errors, and as another reading we divide each by the true value.


# %%
def relative_errors(fit: Fit) -> dict[str, float]:
    x, y = fit.run.dataset.test
    vm, va = np.hsplit(abs(fit.predict(x) - y) / abs(y).clip(1e-9), 2)
    return {"vm_mae": vm.mean(), "vm_std": vm.std(), "va_mae": va.mean(), "va_std": va.std()}


in_table = headline[headline.model != "Standardised NN"]
relative = pd.DataFrame([relative_errors(fits[k]) for k in in_table.index], in_table.index)
changes["Table II holds relative errors"] = in_table.assign(**relative)

# %% [markdown]
# ### From errors to ratios
#
# One function turns a reading's errors into all sixteen ratios, with a value for each seed. A reading counts for a claim only if it was run for the models that the claim is about, and changes one of them. Each verdict below is for the default reading, and also names the *most favourable* one: that with the best verdict, and then the value nearest to the paper's.


# %%
def statistics(rows: pd.DataFrame, nn_512: pd.Series, level: float) -> dict[str, pd.Series]:
    def column(name: str, level: float = level) -> pd.DataFrame:
        table = rows[rows.corruption == level].pivot(index="seed", columns="model", values=name)
        return table.reindex(nn_512.index, columns=["NN", "QNN", "QCNN", "Linear regression"])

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


# %% tags=["hide-input"]
for (way, rows), grid in product(ways.items(), grids):
    own = on_each[(on_each.grid == grid.name) & ~on_each.model.isin(rows.model)]
    label = way if grid.name == home else f"{grid.name}, {way}"
    changes[label] = pd.concat([rows[rows.grid == grid.name], own])


def under(reading: str) -> pd.DataFrame:
    """A reading's rows, with the default's for the models that it leaves alone."""
    changed = changes[reading]
    return pd.concat([default[~default.model.isin(changed.model)], changed])


samples, readings = statistics(default, nn_512, corruption), {key: {} for key in claims}
for name in changes:
    # The NN on 512 rows has the default's grid, data and settings only.
    same_nn = name in ["exact gradients", "only the quantum models tuned"] or "layers" in name
    for key, values in statistics(under(name), nn_512, corruption).items():
        was_run = values.notna().any() and (same_nn or key != "data-size")
        if was_run and not np.allclose(values, samples[key], rtol=1e-9):
            readings[key][name] = values

best = errors(tuned)
both_learn = ~(stalls["NN"] | stalls["QCNN"])
controls = {
    "test-qcnn": {
        "QCNN stalls, in percent": rate_interval(stalls["QCNN"]),
        "NN stalls, in percent": rate_interval(stalls["NN"]),
        "where both learn": median_interval(samples["test-qcnn"][both_learn]),
        "tuned QCNN ÷ Huber regression": median_interval(best["QCNN"] / mse["Huber regression"]),
    },
    "test-qnn": {
        "QNN ÷ predicting the mean": interval(mse["QNN"] / mse["Mean"]),
        "tuned QNN ÷ predicting the mean": interval(best["QNN"] / mse["Mean"]),
    },
    "linear-worst": {"NN ÷ Huber regression": interval(mse["NN"] / mse["Huber regression"])},
}
if deeper is not None:
    own = deeper.set_index("seed")
    controls["test-qnn"] |= {
        "deeper QNN ÷ NN": interval(own.test_mse / mse["NN"]),
        "deeper QNN ÷ tuned NN": interval(own.test_mse / best["NN"]),
        "deeper QNN with shots ÷ NN": interval((own.test_mse + own.sampling) / mse["NN"]),
    }
magnitude = errors(on_each, column="vm_mae")
notes = {
    "qcnn-best": f"The NN is the better of the two in {(mse['NN'] < mse['QNN']).sum()} of the {n_seeds} seeds, and there this repeats pf-test-qcnn.",
    "robust-qnn": f"The QNN fails to halve the mean predictor's error in {stalls['QNN'].sum()} of the {n_seeds} seeds.",
    "ranking-voltage": f"Predicting the mean gives {number(median_interval(magnitude['Mean'] / magnitude['NN']).value)} times the NN's magnitude error. The MSE hardly shows magnitudes, because the angles are the larger numbers.",
    "data-size": f"On 512 rows the NN has {interval(nn_512 / mse['NN'])} times its error on 128.",
}
records = []


def verdicts(*keys: str) -> None:
    for key in keys:
        given = readings[key], notes.get(key, ""), controls.get(key)
        records.append(show_verdict(claims[key], samples[key], parameters, *given))


# %% [markdown]
# ## Generalisation
#
# A model *generalises* if it does well on rows that it was not trained on. The test error measures that, so this section judges the headline ratio $r$.
#
# ### Does the lead depend on the settings?
#
# A *specification curve* shows the result under every combination that was tried, in order of size. Below each point stand the choices behind it. If a row's marks gather at one end, that choice matters.

# %% tags=["hide-input"]
curve = []
for (grid, combination), rows in by_combination.groupby(["grid", "combination"], sort=False):
    own = errors(rows, grid)
    for against, nn in {"the same": own["NN"], "the paper's": errors(on_each, grid)["NN"]}.items():
        curve.append((grid, combination, against, *median_interval(own["QCNN"] / nn)))
curve = pd.DataFrame(curve, columns=["grid", "combination", "nn_settings", "ratio", "low", "high"])
alike = curve[curve.nn_settings == "the same"]
order = pd.Index(alike[alike.grid == home].sort_values("ratio").combination)
marks = {
    "doubled encoding": design.encoding == 2,
    "encoded twice": design.repetitions == 2,
    "no ReLU before the circuit": ~design.relu_before,
    "He initialisation": design.initialisation == "He",
    **{f"{name} inputs": design.inputs == name for name in choices["inputs"][1:]},
    **{f"learning rate {r:g}": design.learning_rate == r for r in choices["learning_rate"][1:]},
    **{f"weight decay {d:g}": design.weight_decay == d for d in choices["weight_decay"][1:]},
    f"best of {starts} starts": design.starts > 1,
}
heights = [2] * len(grids) + [0.2 * len(marks)]
figure, axes = plt.subplots(len(heights), figsize=(7.8, 1 + sum(heights)), height_ratios=heights, sharex=True)  # fmt: skip
size, green = (5 if len(design) < 50 else 3), COLOURS["QCNN"]
for ax, grid in zip(axes, grids, strict=False):
    same, papers = (
        rows.set_index("combination").reindex(order).reset_index()
        for _, rows in curve[curve.grid == grid.name].groupby("nn_settings", sort=False)
    )
    ax.vlines(same.index, same.low, same.high, color=green, alpha=0.4)
    ax.plot(same.ratio, "o", color=green, ms=size, label="NN with the same settings")
    ax.plot(
        papers.ratio, "o", color="0.3", mfc="none", ms=size, label="NN with the paper's settings"
    )
    ax.axhline(1, color="black", linewidth=0.8, label="no difference")
    ax.axhline(0.48, color="black", linestyle=":", label="the paper's ratio, 0.48")
    ax.set(yscale="log", ylabel="Test MSE, QCNN ÷ NN")
    ax.set_title(grid.name, parse_math=False)
for ax in axes:
    ax.axvspan(order.get_loc(0) - 0.5, order.get_loc(0) + 0.5, color="0.88", zorder=0)
row, column = np.nonzero(pd.DataFrame(marks).loc[order].T.to_numpy())
axes[-1].plot(column, row, "s", color="0.25", ms=size)
axes[-1].set_yticks(range(len(marks)), marks)
axes[-1].set(
    ylim=(len(marks) - 0.5, -0.5), xticks=[], xlabel="Combinations, in the top panel's order"
)
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
show_figure(
    figure,
    "specification_curve",
    f"The QCNN's test error over the NN's, under {len(design)} combinations of the open choices. "
    "Below 1 the QCNN is better. Points are medians over seeds, and bars are 95% intervals. The "
    "grey column is our default, here with exact gradients. An unmarked choice is the default's.",
    curve.join(design, on="combination").assign(no_difference=1, paper_ratio=0.48),
)


def count_leads(curve: pd.DataFrame) -> str:
    return (
        f"the QCNN is clearly better in {(curve.high < 1).sum()} of the {len(curve)} combinations, "
        f"and clearly worse in {(curve.low > 1).sum()}"
    )


at_home = curve[curve.grid == home].groupby("nn_settings", sort=False)
same, papers = (count_leads(rows) for _, rows in at_home)
say(
    f"On `{home}`, against an NN with the same settings, {same}. Against the NN with the "
    f"paper's settings, {papers}. Each interval is for one combination, so among many a few may "
    "be clear by chance."
)

# %% [markdown]
# A filled point and the hollow one in its column share the same QCNN, and differ only in the NN. Where the hollow point lies lower, the settings have helped the NN too, and a comparison with the paper's NN would credit that gain to the circuit.
#
# Now we let the validation rows choose among the combinations, and compare in the three ways.

# %% tags=["hide-input"]
table = []
for grid, (way, rows) in product(grids, ways.items()):
    own = errors(rows, grid.name)
    hybrid, pure = own["QCNN"] / own["NN"], own["QNN"] / own["NN"]
    summaries = median_interval(hybrid), interval(hybrid), interval(pure)
    table.append(
        (grid.name, way.capitalize(), own["NN"].median(), own["QCNN"].median(), *summaries)
    )
columns = ["NN's MSE", "QCNN's MSE", "QCNN ÷ NN, median", "QCNN ÷ NN, mean", "QNN ÷ NN, mean"]
show_table(
    pd.DataFrame(table, columns=["Grid", "Comparison", *columns]),
    "three_ways",
    "The ratio of test errors, three ways. The paper has 0.48 for the QCNN and 0.59 for the QNN. "
    f"Each tuned network is the best of {design.starts.sum()} trainings"
    + f", or of {design.starts[:other_combinations].sum()} on the other grid"
    * (len(grids) > 1)
    + ". Ratios are taken seed by seed, so they are not the quotient of the two MSE columns. "
    "The geometric mean stands beside the median to show how much hangs on that choice. A wider search could move any of these.",
    pd.concat(ways, names=["comparison", None]).reset_index(0),
)

# %% tags=["hide-input"]
paper_ratios = {"QCNN": 0.48, "QNN": 0.59}
summaries = {"QCNN": median_interval, "QNN": interval}
leads = pd.concat(
    {
        (name, way): errors(rows)[name] / errors(rows)["NN"]
        for name, (way, rows) in product(paper_ratios, ways.items())
    },
    names=["model", "comparison"],
).reset_index(name="ratio")
figure, axes = plt.subplots(2, figsize=(7, 3.7), sharex=True)
for ax, name, kind in zip(axes, paper_ratios, ["Hybrid", "Pure quantum"], strict=True):
    dots(ax, leads[leads.model == name], "ratio", "comparison", summary=summaries[name])
    ax.axvline(1, color="black", linewidth=0.8, label="no difference")
    ax.axvline(paper_ratios[name], color="black", linestyle=":", label="the paper's ratio")
    ax.set_title(f"{kind} network ({name})")
ax.xaxis.set_major_formatter("{x:g}")
ax.set_xlabel("Test error ÷ the classical network's (lower is better)")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower right", ncols=2)
show_figure(
    figure,
    "headline_ratio",
    "Each quantum model's test error over the classical network's, compared in three ways. Left of "
    "the solid line the quantum model is better. A tuned network is the best of "
    f"{design.starts.sum()} trainings, chosen without the test rows. Dots are {n_seeds} independent "
    "repeats, diamonds are their median (above) or geometric mean (below), and bars are 95% intervals.",
    leads.assign(no_difference=1, paper_ratio=leads.model.map(paper_ratios)),
)


def who_leads(ratio: Interval) -> str:
    words = ratio.against(1, "the QCNN leads", "the NN leads", "neither clearly leads")
    return f"{words}, at a ratio of {ratio}"


typical_lead = {
    name: {way: summaries[name](own.ratio) for way, own in rows.groupby("comparison", sort=False)}
    for name, rows in leads.groupby("model")
}
say(
    " ".join(
        f"**{way.capitalize()}:** {who_leads(ratio)}."
        for way, ratio in typical_lead["QCNN"].items()
    )
)
verdicts("test-qnn", "test-qcnn", "qcnn-best")

# %% tags=["hide-input"]
over_huber = controls["test-qcnn"]["tuned QCNN ÷ Huber regression"]
say(f"For scale, the tuned QCNN's error is {over_huber} times that of Huber regression.")
if deeper is not None:
    say(
        "The deeper QNN's error is {deeper QNN ÷ NN} times that of the NN with the paper's settings, "
        "and {deeper QNN ÷ tuned NN} times the tuned NN's. That is with exact values. Its wide output "
        "ranges magnify sampling noise, and with 1,024 shots at test the first ratio becomes "
        "{deeper QNN with shots ÷ NN}.".format_map(controls["test-qnn"])
    )


# %% tags=["remove-input"]
def when_it_wins(ratios: list[Interval]) -> str:
    """Under which of the three ways, in their order, a quantum model's ratio is clearly below 1."""
    cases = ["at the paper's settings", "when it is tuned and the classical one is not", "when both are tuned"]  # fmt: skip
    wins = [case for case, ratio in zip(cases, ratios, strict=True) if ratio.high < 1]
    if not wins:
        return "does not clearly beat the classical one in any of our three comparisons"
    if wins == cases:
        return "beats the classical one in all three of our comparisons"
    return f"clearly beats the classical one only {' and '.join(wins)}"


def answer(grid: str, hybrid: list[Interval], pure: list[Interval], over_huber: Interval) -> str:
    plain, alone, alike = (
        f"{number(ratio.value)} times ({ratio.against(1, 'better', 'worse', 'no clear difference')})"
        for ratio in hybrid
    )
    linear = over_huber.against(1, "less accurate than", "more accurate than", "not clearly different from")  # fmt: skip
    loses = ": it is clearly worse in each" if all(ratio.low > 1 for ratio in pure) else ""
    return (
        f"**On the {escape(grid)} grid, the hybrid network {when_it_wins(hybrid)}.** The paper puts "
        f"its test error at 0.48 times the classical network's; we find {plain} with the paper's "
        f"settings, {alone} with only the quantum models tuned, and {alike} with all tuned. The "
        f"paper's pure quantum network {when_it_wins(pure)}{loses}. A linear fit that discounts "
        f"outliers is {linear} the tuned hybrid, whose error is {number(over_huber.value)} times the fit's."
    )


hybrid, pure = (list(typical_lead[name].values()) for name in ["QCNN", "QNN"])
show_answer(answer(home, hybrid, pure, over_huber), figure="headline_ratio")

# %% [markdown]
# ### The readings behind the headline ratio
#
# A ratio hides which of its two errors has moved. Here each seed is a point, with the NN's error across and the QCNN's error up. Move the first slider to change the reading. The second leaves out the seeds in which either network stalls.

# %% tags=["hide-input"]
names = [way if grid.name == home else f"{grid.name}, {way}" for grid in grids for way in ways]
behind = {}
for name in dict.fromkeys([*names, *readings["test-qcnn"]]):
    rows = under(name).query("corruption == @corruption")
    own = rows.pivot(index="seed", columns="model", values="test_mse")[["NN", "QCNN", "Mean"]]
    behind[name] = own.assign(
        both_learn=own[["NN", "QCNN"]].le(own["Mean"] / 2, axis=0).all(axis=1)
    )
behind = pd.concat(behind, names=["reading"])
drawn = np.ma.masked_invalid(behind[["NN", "QCNN", "Mean"]].to_numpy(float))
limits = np.array([drawn.min() / 2, drawn.max() * 2])


def draw_reading(reading: str, with_stalls: bool) -> plt.Figure:
    own = behind.loc[reading]
    kept = own[own.both_learn | with_stalls]
    ratio = median_interval(kept["QCNN"] / kept["NN"])
    figure, ax = plt.subplots(figsize=(6.4, 4.2), layout="none")
    figure.subplots_adjust(left=0.12, right=0.68, bottom=0.13, top=0.87)
    ax.loglog(behind["NN"], behind["QCNN"], ".", color="0.82", label="all the readings")
    ax.plot(kept["NN"], kept["QCNN"], "o", color=COLOURS["QCNN"], mec="black", ms=7, label="this reading")  # fmt: skip
    ax.plot(limits, limits, color="black", linewidth=0.8, label="no difference")
    ax.plot(limits, 0.48 * limits, ":", color="black", label="the paper's ratio, 0.48")
    ax.axhline(own["Mean"].median(), color=COLOURS["Mean"], linestyle="--", label="predicting the mean")  # fmt: skip
    ax.set(xlim=limits, ylim=limits, xlabel="The NN's test MSE", ylabel="The QCNN's test MSE")
    ax.minorticks_off()
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:g}")
    found = "no median to give" if np.isnan(ratio.value) else who_leads(ratio)
    title = f"{reading}\n{len(kept)} of {n_seeds} seeds: {found}"
    ax.set_title(title, loc="left", y=1, parse_math=False)
    figure.legend(loc="center right")
    return figure


show_explorer(
    draw_reading,
    {
        "Reading": {name: name for name in behind.index.unique("reading")},
        "Seeds": {"all": True, "only where both networks learn": False},
    },
    "headline_readings",
    "The QCNN's test error against the NN's, seed by seed, under each reading. Below the solid line "
    "the QCNN is better, and on the dotted line it is as much better as the paper says. The title "
    "gives the median ratio and its 95% interval. A reading that names no grid is on the first grid.",
    behind.reset_index().assign(no_difference=1, paper_ratio=0.48),
)

# %% [markdown]
# Watch the first three positions. From the first to the second, only the QCNN changes, so the points move vertically. From the second to the third, only the NN changes, so they move sideways. A point near or above the dashed line is a QCNN that has stalled.
#
# ## Robustness to corrupted rows
#
# Real records hold faulty measurements. A model is *robust* if they cost it little. We measure that by its growth $g$, and compare two models by the ratio of their growths:
#
# $$
# g = \frac{\text{test MSE at corruption 0.1}}{\text{test MSE at corruption 0.01}}.
# $$
#
# If two growths are close, a few seeds cannot tell which is larger. So for a closer look we also train the NN and the QCNN on many more seeds, with exact gradients. A stalled network has nothing to lose, so there we keep the seeds where both networks learn at both levels.


# %%
def growth_where_both_learn(rows: pd.DataFrame) -> pd.DataFrame:
    """Each network's test MSE at 10% corruption over that at 1%, with a row for each such seed."""
    mse = rows.pivot(index="seed", columns=["model", "corruption"], values="test_mse")
    learns = (mse["NN"] < mse["Mean"] / 2) & (mse["QCNN"] < mse["Mean"] / 2)
    kept = mse[learns.all(axis=1)]
    return kept.xs(0.1, axis=1, level=1) / kept.xs(0.01, axis=1, level=1)


many = [make_dataset(grids[0], each) for each in draw_seeds(seed, robustness_seeds)]
closer = run(
    sweep([NN(), QCNN(), MEAN], [corrupt(d, level) for d in many for level in (0.01, 0.1)])
)
grown = growth_where_both_learn(closer)

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7, 3.6))
percent = default.assign(percent=100 * default.corruption)
lines(ax, percent, "percent", "test_mse", summary=median_interval)
ax.set(xlabel="Corrupted training rows (%)", ylabel="Test MSE (pu² and degrees²)")
figure.legend(loc="outside right center")
at_ten = default[(default.model == "QNN") & (default.corruption == 0.1)].test_mse
show_figure(
    figure,
    "robustness",
    "The median test error against corruption, after the paper's Fig. 6. For that figure's scale, "
    f"divide by the QNN's error at 10%, {median_interval(at_ten)}. A flat line is a virtue only if it is also low.",
    default,
)
controls["robust-qcnn"] = {
    "where both learn": median_interval(grown["QCNN"] / grown["NN"]),
    "the QCNN's growth there": median_interval(grown["QCNN"]),
    "the NN's growth there": median_interval(grown["NN"]),
}
notes["robust-qcnn"] = (
    f"Among {robustness_seeds} seeds, in the {len(grown)} where both networks learn, it is {controls['robust-qcnn']['where both learn']}."
)

# %% [markdown]
# Look at a line's slope for its growth, and at its height for its accuracy. The three claims below are about the slope alone.

# %% tags=["hide-input"]
verdicts("robust-qnn", "robust-qcnn", "robust-nn")

# %% [markdown]
# The closer look gives the same comparison without the stalls.

# %% tags=["hide-input"]
show_table(
    pd.DataFrame(
        [controls["robust-qcnn"].values()],
        columns=["QCNN ÷ NN", "The QCNN's growth", "The NN's growth"],
    ),
    "robustness_closer",
    "The factor by which the test error grows from 1% to 10% corruption. These are medians over the "
    f"{len(grown)} of {robustness_seeds} seeds where both networks learn. Below 1, the first column "
    "favours the QCNN.",
    closer[["model", "seed", "corruption", "test_mse"]],
)

# %% [markdown]
# ## More training rows
#
# Solved cases can be scarce, so a model that needs fewer of them is worth having. The paper says that the NN, given four times the rows, still does not catch the QCNN.

# %% tags=["hide-input"]
constant = headline[headline.model == "QCNN"]
span = [constant.assign(n_train=size) for size in (by_size.n_train.min(), by_size.n_train.max())]
figure, ax = plt.subplots(figsize=(7, 3.2))
lines(ax, pd.concat([by_size, *span]), "n_train", "test_mse", summary=median_interval)
ax.lines[-1].set(marker="", linestyle="--", label="QCNN on 128 rows")
ax.set(xlabel="Training rows", ylabel="Test MSE (pu² and degrees²)", xticks=[128, *sizes])
figure.legend(loc="outside right center")
show_figure(
    figure,
    "training_rows",
    "The median test error against the number of training rows, after the paper's Fig. 7. The number of "
    "epochs is fixed, so more rows also mean more steps. Bands are 95% intervals.",
    pd.concat([by_size, constant]),
)

# %% [markdown]
# The claim holds if the blue line is still above the dashed one at 512 rows. If the blue line is flat, something other than a lack of rows limits the NN.

# %% tags=["hide-input"]
verdicts("data-size")

# %% [markdown]
# ## Training error and stability
#
# The *training error* is the MSE on the rows that a network learns from. We record it after each epoch, which is one pass over those rows. The paper calls a training stable if the mean and the standard deviation of this curve are small. Both mostly measure how long the first descent takes, and not whether the curve is smooth.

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
by_epoch = curves.melt(ignore_index=False).set_axis(["model", "seed", "train_mse"], axis=1)
baselines = headline[headline.model.isin(["Mean", "Linear regression"])][by_epoch.columns]
show_figure(
    figure,
    "training_curves",
    "The training error of the NN, the QNN and the QCNN over the epochs, for every seed. A curve that "
    "settles on the grey line has learned the mean and nothing else. The dashed lines are "
    "geometric means over the seeds.",
    pd.concat([by_epoch.reset_index(), baselines.assign(epoch=epochs)]),
)

# %% [markdown]
# The first two claims below compare where the curves end. The next two compare their average heights, and the last two their spread about that average.

# %% tags=["hide-input"]
verdicts("train-qnn", "train-qcnn")
verdicts("epoch-mean-qnn", "epoch-mean-qcnn", "epoch-std-qnn", "epoch-std-qcnn")

# %% [markdown]
# ## Errors in pu and degrees
#
# The MSE adds squared per-unit values to squared degrees, so it has no physical meaning. An operator wants to know how far out a voltage is, and the paper's Table II gives that for magnitudes and angles apart. For scale, a grid is commonly run within 0.05 pu of nominal.
#
# We read that table as the mean and the standard deviation of the absolute error on the test rows. The last two columns give the other reading, in which each error is a share of the true value.

# %% tags=["hide-input"]
printed = {
    "Linear regression": [0.885, 0.0674, 0.953, 0.0402],
    "NN": [0.144, 0.0402, 0.318, 0.0324],
    "QNN": [6.1e-3, 0.0308, 0.0226, 0.0298],
    "QCNN": [2.67e-3, 0.0103, 0.0123, 0.024],
}
table, shares = [], changes["Table II holds relative errors"]
for name, rows in in_table.groupby("model", sort=False):
    ours = [rows[column].median() for column in relative]
    table.append((name, *ours, *shares[shares.model == name][["vm_mae", "va_mae"]].median()))
    if name in printed:
        table.append(("… in the paper", *printed[name], *printed[name][::2]))
columns = ["Model", "Mean (pu)", "Deviation (pu)", "Mean (°)", "Deviation (°)"]
show_table(
    pd.DataFrame(table, columns=[*columns, "Relative mean, magnitudes", "Relative mean, angles"]),
    "table_ii",
    "The paper's Table II for its 4-bus system, beside our medians. The data hold every seed.",
    in_table[["model", "seed", *relative]].join(relative.add_prefix("relative_")),
)
vm_mean, vm_std, va_mean, va_std = printed["NN"]
squares = np.repeat([vm_mean**2 + vm_std**2, va_mean**2 + va_std**2], clean[0].test.y.shape[1] // 2)
implied = interval([np.mean(squares * each.test.y**2) for each in clean[:n_seeds]])
say(
    f"The table implies an MSE for the paper's NN: {number(squares.mean())} if its errors are absolute, "
    f"and {implied} if they are relative to voltages like ours. The paper's text gives 2.83."
    + " The relative reading comes within a factor of two, so on it the table and the text could describe one run."
    * (0.5 < implied.value / 2.83 < 2)
)
verdicts("ranking-voltage", "ranking-angle", "linear-worst")

# %% [markdown]
# ## Do the verdicts depend on our reading?
#
# This figure gathers every verdict of the chapter. Each row is a claim, and each column is a reading.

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
# A row of one colour is a verdict that holds however we read the paper. Where the colour changes, look up to see which reading changed it, and whether that reading treats the networks alike.

# %% [markdown]
# ## Where could the paper's errors have come from?
#
# A ratio can be small because its numerator is good, or because its denominator is bad. The paper's NN ends at a test MSE of 2.83, and its percentages then imply 1.67 for the QNN and 1.36 for the QCNN. We set those three numbers beside our networks on each grid, and beside three models that have had little or no training:
#
# - one that always predicts zero, as an untrained network nearly does;
# - one that predicts the mean;
# - an NN that takes one step in each epoch, where the paper's batches of 16 give eight.

# %%
one_step = run(sweep(NN(name="NN, one step an epoch"), noisy), batch_size=128)
zero = pd.DataFrame(
    [("Zero", each.seed, each.grid.name, np.mean(each.test.y**2)) for each in noisy],
    columns=["model", "seed", "grid", "test_mse"],
)
levels = pd.concat([zero, one_step, on_each[on_each.model.isin(["Mean", "QNN", "QCNN", "NN"])]])

# %% tags=["hide-input"]
reported = {"NN": 2.83, "QNN": 0.59 * 2.83, "QCNN": 0.48 * 2.83}
figure, axes = plt.subplots(1, len(grids), figsize=(7.8, 3.3), sharex=True, sharey=True, squeeze=False)  # fmt: skip
for ax, grid in zip(axes[0], grids, strict=True):
    dots(ax, levels[levels.grid == grid.name], "test_mse", summary=median_interval)
    for name, value in reported.items():
        ax.axvline(
            value, color=COLOURS[name], linestyle=":", label=f"The paper's {name}, {value:.2f}"
        )
    ax.set_title(grid.name, parse_math=False)
    ax.set_xlabel("Test MSE (pu² and degrees²)")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show_figure(
    figure,
    "levels",
    "Our test errors at the paper's settings, against the three that it reports or implies. Look "
    "for the rows that the dotted lines pass through.",
    levels[["grid", "model", "seed", "test_mse"]].assign(
        paper_test_mse=levels.model.map(reported).to_numpy()
    ),
)


def nearest(typical: pd.Series, value: float) -> str:
    name = abs(np.log(typical / value)).idxmin()
    return f"{value:.2f} is nearest to our *{name}* row, at {number(typical[name])}"


for grid in (grid for grid in grids if grid.scales):
    typical = errors(levels, grid.name).median()
    angles = np.hstack([np.hsplit(each.test.y, 2)[1].T for each in clean if each.grid is grid])
    say(
        f"On `{grid.name}`, the paper's {'; '.join(nearest(typical, v) for v in reported.values())}. "
        f"Predicting the mean gives {number(typical['Mean'])}. The paper says that its angles lie "
        f"within ±8°, and here {np.mean((abs(angles) > 8).any(axis=0)):.1%} of the test rows do not."
    )

# %% [markdown]
# Look for a grid on which predicting zero matches the paper's NN, and the mean is as good as its quantum models. There the paper's ratios need no model to have learned anything: two quantum models that predict about the mean, and an NN that has barely left its start, would give them. That is a candidate explanation, and no finding about the authors' work: their data may differ from both of our grids. [A few facts from them](../book/questions.md) would settle it.

# %% [markdown]
# ## What this means for an engineer
#
# When you are told that one model beats another, ask three things.
#
# - **Were both tuned alike?** A tuned model against an untuned one measures the tuning as well as the model.
# - **How do the mean and a linear fit do?** Near a grid's usual loading, power flow is almost linear. A network earns its cost only by beating that fit.
# - **How many trainings stand behind the number?** Where some trainings stall, one run can land in either cluster.
#
# Ask also for errors in pu and degrees, since one MSE can hide poor magnitudes behind good angles.
#
# This chapter does not show that no quantum model can do better. By default it tests one family of small circuits on two versions of one small grid, with a limited search. The circuits are simulated without hardware noise, and nothing here measures speed. Nor does it show what the authors ran: we had their text, and neither their code nor their data.
#
# The [next chapter](08_feeder_33.ipynb) moves to the paper's larger grid. [The fair trial](13_fair_trial.ipynb) leaves the paper's settings behind, and gives every model the same tuning.
#
# ## Exercises
#
# **1.** Which choices do the validation rows favour? For the tuned NN and QCNN, count the seeds that chose no weight decay, and those that chose a learning rate above the paper's.

# %% tags=["solution"]
for name in ["NN", "QCNN"]:
    rows = tuned[(tuned.model == name) & (tuned.grid == home)]
    say(
        f"Of the {n_seeds} tuned {name}s, {(rows.weight_decay == 0).sum()} have no weight decay, "
        f"and {(rows.learning_rate > 1.5e-4).sum()} have a higher learning rate."
    )

# %% [markdown]
# **2.** The paper reports one run of each model. If you drew one NN and one QCNN at random from our seeds, how often would the QCNN look better, and by how much at most?

# %% tags=["solution"]
pairs = np.divide.outer(mse["QCNN"].values, mse["NN"].values)
say(
    f"In {np.mean(pairs < 1):.0%} of the {pairs.size} pairs. The ratio runs from "
    f"{number(pairs.min())} to {number(pairs.max())}, which is why one run cannot settle a claim."
)
