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

import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import real_amplitudes
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, scale

from gridqml import grid, learn, quantum, report
from gridqml.learn import HUBER, LINEAR, MEAN, NN, QCNN, QNN
from gridqml.notebook import Results, draw_seeds, experiment, open_chapter
from gridqml.parameters import Combinations, Count, Device, Epochs, Jobs, LearningRates, Network
from gridqml.parameters import OptionalShots, RowCounts, Scheduler, Seed, SeedCount, Share, Shares
from gridqml.parameters import WeightDecays
from gridqml.report import Claim, declare, interval, median_interval, rate_interval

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
page, quick = open_chapter("07_comparison", "0.4.0", globals())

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
# One training proves little, since the rows and the first weights are drawn at random. We repeat everything from several seeds, take the ratio within each seed, and give a 95% interval over them. Some of the QCNN's trainings [stall](06_qcnn.ipynb#Why-some-trainings-stall), which splits its seeds into two clusters. A mean would describe neither, so we sum up its ratios by their median. The other ratios are geometric means.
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
# The paper does not say how it modified its 4-bus system, and [two versions](01_power_flow.ipynb#Two-small-grids) fit its words. The `network` parameter picks the *first grid*, on which the verdicts rest, and the other version runs beside it.


# %%
def make_datasets(
    network: str, seeds: list[int], levels: list[float], share_of: str = "rows", n_train: int = 128
) -> list[grid.Dataset]:
    """Each seed's rows on one grid, at each level of corruption."""
    system = grid.load_grid(network)
    clean = [grid.make_dataset(system, each, n_train) for each in seeds]
    named = [replace(each, labels=each.labels | {"grid": system.name}) for each in clean]
    return [grid.corrupt(each, level, share_of) for level in sorted({*levels}) for each in named]


def on_other_grid(network: str, seeds: list[int], corruption: float) -> list[grid.Dataset]:
    """The same on the other version of the 4-bus system. Any other grid runs alone."""
    other = {"4-bus": "4-bus-generator", "4-bus-generator": "4-bus"}.get(network)
    return make_datasets(other, seeds, [corruption]) if other else []


# %% [markdown]
# A *reading* is one way to settle what the paper leaves open. Our default reading gives all three networks the settings that the paper states for its NN. As on a quantum computer, a circuit's outputs are averages over repeated measurements, or [shots](05_shots_and_noise.ipynb#Training-with-shots), and its gradients come from the parameter-shift rule.
#
# Four [baselines](02_datasets.ipynb#How-nearly-linear-is-the-map?) give the errors a scale:
#
# - **Mean** ignores the loads, and always predicts the mean of the training rows.
# - **Linear regression** fits each voltage as a weighted sum of the loads.
# - **Huber regression** does the same, but gives little weight to outliers.
# - **Quadratic without outliers** adds the loads' squares and products to that fit. It first drops each row that Huber regression misses by over ten times its median miss, and is never told which rows were corrupted. On a wide grid it takes only the six combinations of loads that move the voltages most.


# %%
class TrimmedQuadratic(BaseEstimator):
    name = "Quadratic without outliers"

    def fit(self, x: np.ndarray, y: np.ndarray) -> "TrimmedQuadratic":
        kept = learn.Huber().fit(scale(x), y).row_weights_ > 0.2  # 2 × the median miss ÷ the row's
        terms = make_pipeline(PolynomialFeatures(2), LinearRegression())
        self.fit_ = learn.Preprocessed(terms, residuals=True, components=6).fit(x[kept], y[kept])
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.fit_.predict(x)


# %% [markdown]
# Below, `sweep` lists a run for each model, dataset and setting, and `score` gives each a row of errors. The first grid is also trained at other levels of corruption, for the section on robustness.


# %%
def train(runs: list[learn.Run], epochs: int) -> list[learn.Fit]:
    return learn.train(runs, epochs, n_jobs=n_jobs, device=device)


def by_model(rows: pd.DataFrame, column: str = "test_mse") -> pd.DataFrame:
    """A row for each seed, and a column for each model."""
    return rows.pivot(index="seed", columns="model", values=column)


# %%
@experiment
def train_default(network, seed, n_seeds, epochs, shots, corruption, corruption_levels):
    seeds = draw_seeds(seed, n_seeds)
    datasets = make_datasets(network, seeds, [*corruption_levels, corruption, 0.01, 0.1])
    datasets += on_other_grid(network, seeds, corruption)
    narrow = datasets[0].train.x.shape[1] <= 12  # a wider QNN is too large to simulate with shots
    networks = [NN(), QNN(shots=shots if narrow else None), QCNN(shots=shots)]
    baselines = [MEAN, LINEAR, HUBER, TrimmedQuadratic()]
    fits = train(learn.sweep(networks + baselines, datasets), epochs)
    scores = learn.score(fits)
    by_level = scores[scores.grid == datasets[0].grid.name]
    headline = by_level[by_level.corruption == corruption]
    return {
        "first_grid": datasets[0].grid.name,
        "edited": not learn.are_as_printed(networks),
        "headline": headline,
        "by_level": by_level,
        "by_grid": scores[scores.corruption == corruption],
        "fits": {row: fits[row] for row in headline.index},
        "datasets": [each for each in datasets if each.labels["corruption"] == corruption],
    }


default = train_default()
page.errors_by_model(default)

# %% [markdown]
# A network that is not well to the left of the grey row has learned little about the loads. The left panel is the average of the other two, so whichever holds the larger numbers decides the MSE.
#
# The QCNN's ratio mixes two things: how often it learns at all, and how good it is when it does. We call a training *stalled* if it fails to halve the error of always predicting the mean, and measure the two apart.


# %%
@experiment
def count_stalls(default):
    rows, mse = default.headline, by_model(default.headline)
    learned = learn.learned(rows, rows[rows.model == "Mean"])
    stalled = by_model(rows.assign(stalled=~learned), "stalled")
    both_learn = ~(stalled["NN"] | stalled["QCNN"])
    controls = {
        "QCNN stalls, in percent": rate_interval(stalled["QCNN"]),
        "NN stalls, in percent": rate_interval(stalled["NN"]),
        "where both learn": median_interval((mse["QCNN"] / mse["NN"])[both_learn]),
    }
    return {"stalled": stalled, "stall_controls": controls}


stalls = count_stalls()
page.stalls(stalls)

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
def open_choices(learning_rates: list[float], weight_decays: list[float], starts: int) -> dict:
    return {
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


# %% [markdown]
# Each combination trains all three networks, from starts of its own. A network ignores the choices that do not apply to it, so all three get the same number of trainings. To save time, these runs use exact gradients, and the other grid gets only the first few combinations.


# %%
def runs_of(choice: tuple, datasets: list[grid.Dataset], starts: int) -> list[learn.Run]:
    """The trainings of one combination, which is a row of the design."""
    shared = {"encoding": choice.encoding, "repetitions": choice.repetitions}
    networks = [
        NN(inputs=choice.inputs),
        QNN(inputs=choice.inputs, ranges=choice.ranges, **shared),
        QCNN(inputs=choice.inputs, relu_before=choice.relu_before, **shared),
    ]
    return learn.sweep(
        networks,
        datasets,
        learning_rate=choice.learning_rate,
        weight_decay=choice.weight_decay,
        initialisation=choice.initialisation,
        start=starts * choice.Index + np.arange(choice.starts),
        combination=choice.Index,
    )


# %% [markdown]
# To *tune* a network is to keep, for each seed, the training with the lowest error on the validation rows, which serve for neither training nor testing.


# %%
@experiment
def cross_choices(
    network, seed, n_seeds, epochs, corruption, learning_rates, weight_decays, starts,
    combinations, other_combinations,
):  # fmt: skip
    seeds = draw_seeds(seed, n_seeds)
    first = make_datasets(network, seeds, [corruption])
    both = first + on_other_grid(network, seeds, corruption)
    design = spread_out(open_choices(learning_rates, weight_decays, starts), combinations)
    runs = []
    for choice in design.itertuples():
        runs += runs_of(choice, both if choice.Index < other_combinations else first, starts)
    scores = learn.score(train(runs, epochs))
    return {
        "design": design,
        "by_combination": learn.choose(scores, by=["grid", "model", "combination"]),
        "tuned": learn.choose(scores, by=["grid", "model"]),
    }


crossed = cross_choices()

# %% [markdown]
# That gives three ways to compare the networks, and each answers a question of its own.
#
# 1. **The paper's settings:** does the result appear if we do what the paper says? If you change one of them, this way takes your value, and is called *none tuned*.
# 2. **Only the quantum models tuned:** *can* they beat the paper's NN?
# 3. **All tuned with equal budgets:** are they the better models?


# %%
def three_ways(
    untuned: pd.DataFrame, tuned: pd.DataFrame, is_papers: bool = True
) -> dict[str, pd.DataFrame]:
    first = "the paper's settings" if is_papers else "none tuned"
    only_quantum = [untuned[untuned.model == "NN"], tuned[tuned.model != "NN"]]
    return {
        first: untuned[untuned.model.isin(["NN", "QNN", "QCNN"])],
        "only the quantum models tuned": pd.concat(only_quantum),
        "all tuned with equal budgets": tuned,
    }


# %% [markdown]
# ### Networks that resist outliers
#
# No choice above shields a network from the corrupted rows, as Huber regression is shielded. So one more reading, *robust loss and a linear path in both*, goes beyond the paper. It rebuilds the NN and the QCNN alike, and we call them *robust*.
#
# - **A linear skip path** carries the loads past the network. Huber regression fits it, and the network learns only what it leaves, with the outliers' residuals shrunk.
# - **Huber's loss** takes the MSE's place in training. An error beyond `huber_delta` pulls on the weights no harder than one of that size.
#
# Neither has weight decay, and the QCNN drops the ReLU before its circuit. Each is tuned among the same number of trainings, with exact gradients.


# %%
robust = {"huber_delta": 0.01, "weight_decay": 0, "anneal": True}  # the rate falls to zero
rebuilt = {"NN": NN(**robust), "QCNN": QCNN(relu_before=False, **robust)}


@experiment
def train_robust(rebuilt, network, seed, n_seeds, epochs, corruption, learning_rates, starts):
    datasets, runs = make_datasets(network, draw_seeds(seed, n_seeds), [corruption]), []
    choices = {"learning_rate": learning_rates, "initialisation": ["torch", "He"]}
    for name, model in rebuilt.items():
        with_path = learn.Preprocessed(model, residuals=True)
        runs += learn.sweep(with_path, datasets, model=name, start=range(starts), **choices)
    return {"robust": learn.choose(learn.score(train(runs, epochs)))}


resistant = train_robust()

# %% [markdown]
# ### The other readings
#
# A few more readings are run one at a time, and each takes the models that it does not change from the default. We drop the shots, or tune the learning rate alone. We corrupt single entries in place of whole rows. We add the circuit to all seven classical layers, and we train linear regression as if it were a network.


# %%
@experiment
def try_readings(network, seed, n_seeds, epochs, corruption, learning_rates):
    seeds, levels = draw_seeds(seed, n_seeds), [corruption, 0.01, 0.1]
    rows, entries = (make_datasets(network, seeds, levels, each) for each in ["rows", "entries"])
    usual = [each for each in rows if each.labels["corruption"] == corruption]
    exact, rates = [NN(), QNN(), QCNN()], list(dict.fromkeys([1.5e-4, *learning_rates]))
    runs = learn.sweep(exact, rows, learning_rate=rates, study="rates")
    runs += learn.sweep([*exact, LINEAR], entries, study="entries")
    runs += learn.sweep(QCNN(extra_layer=True), usual, study="layers")
    runs += learn.sweep(NN(hidden_layers=0, name="Linear regression"), usual, study="descent")
    study = dict(list(learn.score(train(runs, epochs)).groupby("study")))
    changes = {
        "exact gradients": study["rates"].query("learning_rate == 1.5e-4 and model != 'NN'"),
        "learning rates tuned for all": learn.choose(study["rates"], by=["model", "corruption"]),
        "a share of the entries is corrupted": study["entries"],
        "seven classical layers in the QCNN": study["layers"],
        "linear regression trained by Adam": study["descent"],
    }
    return {"changes": changes}


tried = try_readings()
page.effect_of_shots(default | tried)

# %% [markdown]
# The paper's circuit has only two weights for each qubit, and no choice above changes that. So we also give the QNN a reading that goes beyond the paper's text. Its ansatz, the trainable part of the circuit, is repeated six times. Its input angles are small and lie on the cosine's slope, and its output ranges are wide. The circuit then works where it is nearly linear, as power flow is. These settings were found on the validation rows of other seeds.


# %%
class DeeperQNN(QNN):
    def layers(self, n_in: int, n_out: int) -> list[learn.Layer]:
        inputs, circuit = ParameterVector("x", n_in), QuantumCircuit(n_in)
        for qubit, x in enumerate(inputs):
            circuit.h(qubit)
            circuit.rz(np.pi / 4 + 2 * x, qubit)
        ansatz = real_amplitudes(n_in, reps=6)
        whole = quantum.Circuit(circuit.compose(ansatz), list(inputs), list(ansatz.parameters))
        return [learn.Quantum(whole)]

    def scaling(self, x: np.ndarray, y: np.ndarray) -> learn.Scaling:
        small_angles = learn.Scale(x.mean(0), 20 * x.std(0))
        wide_ranges = learn.Scale(y.mean(0), 5 * np.ptp(y, axis=0))
        return learn.Scaling(small_angles, wide_ranges)


# %% [markdown]
# It trains on exact values, and we work out what 1,024 shots would add to its error.


# %%
def sampling_mse(fit: learn.Fit, shots: int) -> float:
    """What shots would add to the test MSE: each ⟨Z⟩ then has a variance of (1 − ⟨Z⟩²) / shots."""
    z = fit.estimator.layer_outputs(fit.run.dataset.test.x)[-1]
    return np.mean(fit.estimator.scaling_.y.scale**2 * (1 - z**2)) / shots


@experiment
def train_deeper(network, seed, n_seeds, epochs, corruption):
    datasets = make_datasets(network, draw_seeds(seed, n_seeds), [corruption])
    if datasets[0].train.x.shape[1] > 6:  # its state vector doubles with each qubit
        return {"deeper": None}
    runs = learn.sweep(DeeperQNN(name="QNN"), datasets, learning_rate=4e-3, weight_decay=0)
    fits = learn.train(runs, epochs, device=device)
    scores = learn.score(fits).dropna(axis=1, how="all")
    return {"deeper": scores.assign(sampling=[sampling_mse(fit, 1024) for fit in fits])}


deep = train_deeper()

# %% [markdown]
# The paper's Table II gives errors "relative to the ground truth", under headings of pu and degrees. We read them as absolute errors, and as another reading we divide each by the true value.


# %%
def relative_errors(fit: learn.Fit) -> dict[str, float]:
    x, y = fit.run.dataset.test
    vm, va = np.hsplit(abs(fit.predict(x) - y) / abs(y).clip(1e-9), 2)
    return {"vm_mae": vm.mean(), "vm_std": vm.std(), "va_mae": va.mean(), "va_std": va.std()}


@experiment
def score_relative(default):
    errors = pd.DataFrame(map(relative_errors, default.fits.values()), index=list(default.fits))
    return {"relative": default.headline.loc[errors.index].assign(**errors)}


shares = score_relative()

# %% [markdown]
# For a later section, the NN also gets more training rows from the same pool, with the same validation and test rows.


# %%
@experiment
def train_on_more_rows(default, network, seed, n_seeds, epochs, corruption, train_sizes):
    larger = []
    for size in sorted({*train_sizes, 512} - {128}):
        larger += make_datasets(network, draw_seeds(seed, n_seeds), [corruption], n_train=size)
    scores = learn.score(train(learn.sweep([NN(), MEAN, LINEAR], larger), epochs))
    by_size = pd.concat([default.headline[default.headline.model.isin(scores.model)], scores])
    nn = by_size[by_size.model == "NN"].pivot(index="seed", columns="n_train", values="test_mse")
    return {"by_size": by_size, "nn_by_size": nn}


more_rows = train_on_more_rows()

# %% [markdown]
# ### From errors to ratios
#
# One function turns a reading's errors into all sixteen ratios, with a value for each seed. A ratio is NaN if the reading was not run for it.


# %%
def statistics(rows: pd.DataFrame, nn_by_size: pd.DataFrame, level: float) -> dict[str, pd.Series]:
    def column(name: str, level: float = level) -> pd.DataFrame:
        table = by_model(rows[rows.corruption == level], name)
        return table.reindex(nn_by_size.index, columns=["NN", "QNN", "QCNN", "Linear regression"])

    test, magnitude, angle = column("test_mse"), column("vm_mae"), column("va_mae")
    growth = column("test_mse", 0.1) / column("test_mse", 0.01)
    same_nn = test["NN"].equals(nn_by_size[128])  # only the default's NN was trained on 512 rows
    ratios = {
        "qcnn-best": test["QCNN"] / test[["NN", "QNN"]].min(axis=1),
        "robust-nn": growth["NN"],
        "data-size": test["QCNN"] / (nn_by_size[512] if same_nn else np.nan),
        "ranking-voltage": magnitude["QCNN"] / magnitude["NN"],
        "ranking-angle": angle["QCNN"] / angle["NN"],
        "linear-worst": angle["NN"] / angle["Linear regression"],
    }
    tables = {"test": test, "robust": growth, "train": column("train_mse")}
    tables |= {"epoch-mean": column("epoch_mean"), "epoch-std": column("epoch_std")}
    for key, table in tables.items():
        ratios |= {f"{key}-{name.lower()}": table[name] / table["NN"] for name in ["QNN", "QCNN"]}
    return ratios


# %% [markdown]
# Next we gather every reading's errors. The three ways count as readings too, on each grid, beside that grid's own baselines.


# %%
def every_reading(results: Results) -> dict[str, pd.DataFrame]:
    """Each reading's rows, with the default's for the models that it leaves alone."""
    changes = dict(results.changes)
    if results.deeper is not None:
        changes["a deeper QNN, at small angles"] = results.deeper
    changes["Table II holds relative errors"] = results.relative
    readings = {name: with_changes(results.by_level, rows) for name, rows in changes.items()}
    for way, rows in three_ways(results.by_grid, results.tuned).items():
        for name, untuned in results.by_grid.groupby("grid", sort=False):
            label = way if name == results.first_grid else f"{name}, {way}"
            readings[label] = with_changes(untuned, rows[rows.grid == name])
    unlike = dict.fromkeys(["train_mse", "epoch_mean", "epoch_std"], np.nan)  # its loss is no MSE
    return readings | {"robust loss and a linear path in both": results.robust.assign(**unlike)}


def with_changes(rows: pd.DataFrame, changed: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([rows[~rows.model.isin(changed.model)], changed])


# %% [markdown]
# *Controls* get no verdict, but say what a ratio is worth: they set a network beside the baselines.


# %%
def over_fits(results: Results) -> pd.DataFrame:
    mse, shielded = by_model(results.headline), by_model(results.robust)
    best = by_model(results.tuned[results.tuned.grid == results.first_grid])
    huber, quadratic = mse["Huber regression"], mse["Quadratic without outliers"]
    ratios = {
        ("QCNN", "tuned QCNN ÷ Huber regression"): best["QCNN"] / huber,
        ("QCNN", "robust QCNN ÷ Huber regression"): shielded["QCNN"] / huber,
        ("NN", "robust NN ÷ Huber regression"): shielded["NN"] / huber,
        ("QCNN", "robust QCNN ÷ quadratic without outliers"): shielded["QCNN"] / quadratic,
    }
    return pd.concat(ratios, names=["model", "comparison"]).reset_index(name="ratio")


# %%
def controls_of(results: Results) -> dict[str, dict[str, report.Interval]]:
    mse = by_model(results.headline)
    best = by_model(results.tuned[results.tuned.grid == results.first_grid])
    by_rival = over_fits(results).groupby("comparison", sort=False).ratio
    hybrid = {name: median_interval(ratios) for name, ratios in by_rival}
    qnn = {
        "QNN ÷ predicting the mean": interval(mse["QNN"] / mse["Mean"]),
        "tuned QNN ÷ predicting the mean": interval(best["QNN"] / mse["Mean"]),
    }
    if results.deeper is not None:
        deeper = results.deeper.set_index("seed")
        with_shots = deeper.test_mse + deeper.sampling
        qnn["deeper QNN ÷ NN"] = interval(deeper.test_mse / mse["NN"])
        qnn["deeper QNN ÷ tuned NN"] = interval(deeper.test_mse / best["NN"])
        qnn["deeper QNN with shots ÷ NN"] = interval(with_shots / mse["NN"])
    return {
        "test-qnn": qnn,
        "test-qcnn": results.stall_controls | hybrid,
        "linear-worst": {"NN ÷ Huber regression": interval(mse["NN"] / mse["Huber regression"])},
    }


# %% [markdown]
# A reading counts for a claim only if it was run for the models that the claim is about, and changes one of them. Each verdict below is for the default reading, and also names the *most favourable* one: that with the best verdict, and then the value nearest to the paper's.


# %%
@experiment
def take_ratios(default, stalls, crossed, resistant, tried, deep, shares, more_rows, corruption):
    results = default | stalls | crossed | resistant | tried | deep | shares
    samples = statistics(default.by_level, more_rows.nn_by_size, corruption)
    readings = {key: {} for key in samples}
    for name, rows in every_reading(results).items():
        for key, values in statistics(rows, more_rows.nn_by_size, corruption).items():
            if values.notna().any() and not np.allclose(values, samples[key], rtol=1e-9):
                readings[key][name] = values
    return {
        "samples": samples,
        "readings": readings,
        "controls": controls_of(results),
        "over_fits": over_fits(results),
        "changed": "a network" if default.edited else "",
    }


evidence = take_ratios()


# %%
def show_verdict(key: str, results: Results, controls: dict | None = None) -> None:
    samples, readings, note = results.samples[key], results.readings[key], page.note(key, results)
    controls = controls or results.controls.get(key)
    report.show_verdict(
        claims[key], samples, results.settings, readings, note, controls, results.changed
    )


# %% [markdown]
# ## Generalisation
#
# A model *generalises* if it does well on rows that it was not trained on. The test error measures that, so this section judges the headline ratio $r$.
#
# ### Does the lead depend on the settings?
#
# A *specification curve* shows the result under every combination that was tried, in order of size. Below each point stand the choices behind it. If a row's marks gather at one end, that choice matters.


# %%
@experiment
def compare(default, crossed):
    untuned, curve = by_model(default.headline), []
    on_first_grid = crossed.by_combination[crossed.by_combination.grid == default.first_grid]
    for combination, rows in on_first_grid.groupby("combination"):
        mse = by_model(rows)
        for against, nn in {"the same": mse["NN"], "the paper's": untuned["NN"]}.items():
            curve.append((combination, against, *median_interval(mse["QCNN"] / nn)))
    columns = ["combination", "nn_settings", "ratio", "low", "high"]
    is_papers = paper.items() <= default.settings.items() and not default.edited
    return {
        "curve": pd.DataFrame(curve, columns=columns),
        "ways": three_ways(default.by_grid, crossed.tuned, is_papers),
        "is_papers": is_papers,
    }


compared = compare()
page.specification_curve(default | crossed | compared)

# %% [markdown]
# A filled point and the hollow one in its column share the same QCNN, and differ only in the NN. Where the hollow point lies lower, the settings have helped the NN too, and a comparison with the paper's NN would credit that gain to the circuit.
#
# Now we let the validation rows choose among the combinations, and compare in the three ways.

# %%
page.three_ways(crossed | compared)

# %% [markdown]
# A ratio hides which of its two errors has moved, so the table gives both. The figure shows the first grid's ratios seed by seed, and adds the robust networks and the simple fits.

# %%
page.headline_ratio(default | crossed | resistant | compared | evidence)
for key in ["test-qnn", "test-qcnn", "qcnn-best"]:
    show_verdict(key, default | compared | evidence)
page.deeper_qnn(evidence)

# %% tags=["remove-input"]
page.answer(default | resistant | compared | evidence)

# %% [markdown]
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


rivals = [NN(), QCNN()]


@experiment
def look_closer(rivals, network, seed, robustness_seeds, epochs):
    datasets = make_datasets(network, draw_seeds(seed, robustness_seeds), [0.01, 0.1])
    scores = learn.score(train(learn.sweep([*rivals, MEAN], datasets), epochs))
    growth = growth_where_both_learn(scores)
    controls = {
        "where both learn": median_interval(growth["QCNN"] / growth["NN"]),
        "the QCNN's growth there": median_interval(growth["QCNN"]),
        "the NN's growth there": median_interval(growth["NN"]),
    }
    return {"many_seeds": scores, "growth": growth, "growth_controls": controls}


closer = look_closer()

# %%
page.robustness(default | stalls | closer | evidence)

# %% [markdown]
# A line's slope is its growth, and its height is its error. The three claims below are about the slope alone.

# %%
show_verdict("robust-qnn", stalls | evidence)
show_verdict("robust-qcnn", closer | evidence, closer.growth_controls)
show_verdict("robust-nn", evidence)

# %% [markdown]
# ## More training rows
#
# Solved cases can be scarce, so a model that needs fewer of them is worth having. The paper says that the NN, given four times the rows, still does not catch the QCNN.

# %%
page.training_rows(default | more_rows)
show_verdict("data-size", more_rows | evidence)

# %% [markdown]
# ## Training error and stability
#
# The *training error* is the MSE on the rows that a network learns from. We record it after each epoch, which is one pass over those rows. The paper calls a training stable if the mean and the standard deviation of this curve are small. Both mostly measure how long the first descent takes, and not whether the curve is smooth.

# %%
page.training_curves(default)

# %% [markdown]
# The first two claims below compare where the curves end. The next two compare their average heights, and the last two their spread about that average.

# %%
for measure in ["train", "epoch-mean", "epoch-std"]:
    show_verdict(f"{measure}-qnn", default | evidence)
    show_verdict(f"{measure}-qcnn", default | evidence)

# %% [markdown]
# ## Errors in pu and degrees
#
# The MSE adds squared per-unit values to squared degrees, so it has no physical meaning. An operator wants to know how far out a voltage is, and the paper's Table II gives that for magnitudes and angles apart. For scale, a grid is commonly run within 0.05 pu of nominal.
#
# We read that table as the mean and the standard deviation of the absolute error on the test rows. The last two columns give the other reading, in which each error is a share of the true value.

# %%
page.table_ii(default | shares)
for key in ["ranking-voltage", "ranking-angle", "linear-worst"]:
    show_verdict(key, default | evidence)

# %% [markdown]
# ## Do the verdicts depend on our reading?
#
# This figure gathers every verdict of the chapter. Each row is a claim, and each column is a reading.

# %%
page.readings(evidence, claims)

# %% [markdown]
# Where a row's colour changes, look up to see which reading changed it, and whether that reading treats the networks alike.
#
# ## Where could the paper's errors have come from?
#
# A ratio can be small because its numerator is good, or because its denominator is bad. The paper's NN ends at a test MSE of 2.83, and its percentages then imply 1.67 for the QNN and 1.36 for the QCNN. We set those three numbers beside our networks on each grid, and beside two models that ignore the loads. One predicts the mean, and the other always predicts zero, as an untrained network nearly does.


# %%
@experiment
def predict_zero(default):
    errors = [(each.grid.name, each.seed, np.mean(each.test.y**2)) for each in default.datasets]
    return {"zero": pd.DataFrame(errors, columns=["grid", "seed", "test_mse"]).assign(model="Zero")}


untrained = predict_zero()
page.levels(default | untrained)

# %% [markdown]
# If on some grid predicting zero matches the paper's NN, and the mean is as good as its quantum models, then the paper's ratios need no model to have learned anything: two quantum models that predict about the mean, and an NN that has barely left its start, would give them. That is a candidate explanation, and no finding about the authors' work: their data may differ from both of our grids. [A few facts from them](../book/questions.md) would settle it.
#
# ## What this means for an engineer
#
# When you are told that one model beats another, ask three things.
#
# - **Were both tuned alike?** A tuned model against an untuned one measures the tuning as well as the model.
# - **How do a linear fit and a quadratic do?** Near a grid's usual loading, power flow is almost linear. A network earns its cost only by beating those fits.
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
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** Which choices do the validation rows favour? `crossed.tuned` has a row for each tuned network. Count the QCNNs among them that have no weight decay.

# %% tags=["exercise"]
my_count = ...  # use the columns model and weight_decay
page.check_weight_decay(my_count, crossed)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
count = len(crossed.tuned.query("model == 'QCNN' and weight_decay == 0"))
page.check_weight_decay(count, crossed, solution=True)

# %% [markdown]
# **2.** The paper reports one run of each model. If you drew one NN and one QCNN at random from our seeds, in what share of the pairs would the QCNN look better?

# %% tags=["exercise"]
my_share = ...  # from 0 to 1; start from by_model(default.headline)
page.check_single_runs(my_share, default)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
single = by_model(default.headline)
share = np.mean([qcnn < nn for qcnn, nn in product(single["QCNN"], single["NN"])])
page.check_single_runs(share, default, solution=True)

# %% [markdown]
# **3.** What does the circuit add to the robust hybrid? Its *classical twin* has an ordinary layer with as many weights in the circuit's place. Train the two side by side. The settings in `quick` keep that to seconds.

# %% tags=["exercise"]
my_pair = ...  # like `rebuilt`, with two QCNNs, of which one has ablation="classical twin"
page.check_twin(train_robust(quick, rebuilt=my_pair), my_pair)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
pair = {"QCNN": rebuilt["QCNN"], "Twin": replace(rebuilt["QCNN"], ablation="classical twin")}
page.check_twin(train_robust(quick, rebuilt=pair), pair, solution=True)
