# ---
# jupyter:
#   gridqml:
#     cost: 13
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
# # The hybrid network
#
# The hybrid quantum-classical neural network (QCNN) puts a small quantum circuit between the layers of an ordinary network, and predicts a grid's voltages from its loads. It is the paper's best model. Can it be trained through the circuit, and how many qubits should it have? This chapter follows sections IV-B and V-C3 of [Kaseb et al.](https://arxiv.org/abs/2311.06293)

# %% tags=["hide-input"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch.nn import Linear, Module, ReLU, Sequential

from gridqml.grid import Dataset, Rows, corrupt, load_grid, make_dataset
from gridqml.learn import (
    LINEAR,
    MEAN,
    NN,
    QCNN,
    Layer,
    Quantum,
    choose,
    choose_once,
    count_weights,
    hidden_widths,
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
    Network,
    OptionalShots,
    QubitCounts,
    Scheduler,
    Seed,
    SeedCount,
    Share,
    check,
    draw_seeds,
)
from gridqml.quantum import QuantumLayer, power_flow_circuit
from gridqml.report import (
    COLOURS,
    Claim,
    Interval,
    declare,
    dots,
    median_interval,
    number,
    rate_interval,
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
qubit_counts: QubitCounts = [1, 2, 3, 4, 5, 6, 7]  # circuit widths to try; 6 is always tried
shots: OptionalShots = None  # measurements per circuit; none is exact
starts: Count = 2  # random starts for each network, for the validation rows to choose from
stall_seeds: SeedCount = 30  # trainings under each change, in the experiment on stalls
n_jobs: Jobs = None  # processes to train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({"Mean": "grey", "Linear regression": "orange", "NN": "blue", "QCNN": "green"})

# %% [markdown]
# ## What we test
#
# The paper tries circuits of one to seven qubits, and selects six. We call that number the circuit's *width*. If six is best, then no other width that we could have chosen should predict clearly better. We measure that by the mean squared error (MSE) of the voltages, on load cases, or *rows*, that were kept out of training.

# %% tags=["claims"]
claim = Claim(
    "pf-qubits",
    "Paper 1, V-C3, Fig. 12",
    "Six is the best number of qubits for the QCNN, from 1 to 7",
    "Test MSE, 6 qubits ÷ the one number that all seeds' validation rows choose",
    paper_value=1,
    tolerance=0.1,
    requires={
        "network": "4-bus",
        "epochs": 1000,
        "corruption": 0.1,
        "qubit_counts": [*range(1, 8)],
    },
    family="hybrid",
    summary="median",
    value_from="ours",
)
declare([claim])

# %% [markdown]
# ## The architecture
#
# The pure [quantum neural network](04_qnn.ipynb) (QNN) has two handicaps. It needs a qubit for every input, so a larger grid needs a larger quantum computer. And its scalings are fixed: each load becomes a gate's angle in one set way, and each output is stretched over one set range.
#
# The hybrid leaves both jobs to classical layers. Take the seven hidden layers of the [classical neural network](03_nn_sensitivity.ipynb#the-network) (NN), and make the middle one the [circuit](04_qnn.ipynb#the-papers-circuit). The layers before it are the *encoder*, and those after it the *decoder*:
#
# $$
# \begin{aligned}
# a &= \arctan\big(\mathrm{encoder}(x)\big), \\
# z &= \mathrm{circuit}(a, w), \\
# \hat y &= \mathrm{decoder}(z).
# \end{aligned}
# $$
#
# Here $x$ holds the active powers $p$ and reactive powers $q$ of the $n$ loads. The encoder learns to turn them into the angles $a$, one for each qubit. The circuit, with its weights $w$, returns each qubit's expectation value $\langle Z \rangle$, a number between −1 and 1. The decoder learns to turn those numbers, $z$, into the prediction $\hat y$: the magnitudes $v$ and angles $\delta$ of the voltages.
#
# Each *unit* of a classical layer takes a weighted sum of the layer before, and adds a constant, its *bias*. In a hidden layer it then sets a negative result to zero, as an ideal diode would. That is the rectified linear unit (ReLU).
#
# The layers on either side of the circuit have $2n$ units. If the circuit has another width, a linear map joins them to it. So a fixed number of qubits serves a grid of any size.
#
# The paper can be read two ways. The caption of its Fig. 5 has the circuit *replace* a hidden layer, while its text keeps the number of classical hidden layers. We follow the caption, which trained more reliably in our first trials. [The comparison](07_comparison.ipynb#the-other-readings) runs both.

# %%
grid = load_grid(network)
datasets = [corrupt(make_dataset(grid, each), corruption) for each in draw_seeds(seed, n_seeds)]
width = datasets[0].train.x.shape[1]
narrow, wide = hidden_widths(width)  # 2n and 4n, up to 64 and 128


class Arctan(Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.atan(x)


def three_layers(n_in: int) -> list[Module]:
    sizes = [(n_in, narrow), (narrow, wide), (wide, narrow)]
    return [module for size in sizes for module in (Linear(*size), ReLU())]


def hybrid(circuit: Module) -> Sequential:
    join = [] if narrow == 6 else [Linear(narrow, 6)]
    encoder = Sequential(*three_layers(width), *join, Arctan())
    return Sequential(encoder, circuit, Sequential(*three_layers(6), Linear(narrow, width)))


torch.manual_seed(seed)
model = hybrid(QuantumLayer(*power_flow_circuit(6)))
assert sum(weight.numel() for weight in model.parameters()) == count_weights(QCNN(), width)


# %% tags=["hide-input"]
def diagram_layers(model: Sequential) -> pd.DataFrame:
    """A row for each column of dots in the diagram, with the weights that lead into it."""
    encoder, circuit, decoder = model
    before, after = (
        [each.out_features for each in part if isinstance(each, Linear)]
        for part in (encoder, decoder)
    )
    parts = ["input", *["encoder"] * len(before), "circuit", *["decoder"] * len(after)]
    units = [encoder[0].in_features, *before, decoder[0].in_features, *after]
    layers = pd.DataFrame({"part": parts, "units": units})
    lines_and_biases = (layers.units.shift(fill_value=-1) + 1) * layers.units
    return layers.assign(
        weights=lines_and_biases.mask(layers.part == "circuit", circuit.weight.numel())
    )


layers = diagram_layers(model)
assert layers.weights.sum() == count_weights(QCNN(), width)  # the diagram leaves no layer out

figure, ax = plt.subplots(figsize=(7.8, 3.2))
places = np.where(layers.part == "circuit", 2.6, 1).cumsum()
most = np.where(layers.units > max(narrow, width), 12, 6)  # a large grid's layers are cut short
heights = [np.arange(count) - (count - 1) / 2 for count in np.minimum(layers.units, most)]
for k, (part, units, count) in enumerate(layers.itertuples(index=False)):
    place, ys = places[k], heights[k]
    colour = {"input": "0.35", "circuit": COLOURS["QCNN"]}.get(part, COLOURS["NN"])
    ax.scatter([place] * len(ys), ys, s=55, color=colour, zorder=3)
    ax.text(place, -7.2, units, ha="center")
    if part == "circuit":
        ax.hlines(ys, places[k - 1], place, color="0.3", linewidth=0.8, zorder=1)
        for back, name in [(1.95, "feature map"), (1.3, "ansatz"), (0.65, "measurement")]:
            ax.bar(place - back, 7.4, 0.5, -3.7, color=colour, zorder=2)
            ax.text(place - back, 0, name, rotation=90, ha="center", va="center", color="white")
        ax.text(place, 3.3, "$z$", ha="center")
    elif k:
        pairs = np.array([(a, b) for a in heights[k - 1] for b in ys]).T
        ax.plot(places[k - 1 : k + 1], pairs, color="0.75", linewidth=0.4)
    if k:
        ax.text(places[k - 1 : k + 1].mean(), -8.6, f"{count:,}", ha="center")
for part in ["encoder", "circuit", "decoder"]:
    own = layers.index[layers.part == part]
    left, right = places[own[0] - 1] + 0.08, places[own[-1]] - 0.08
    ax.plot([left, left, right, right], [6, 6.4, 6.4, 6], color="0.35", linewidth=0.8)
    ax.text((left + right) / 2, 6.9, part, ha="center")
for place, height, name in [
    (places[0], 3.3, "$p, q$"),
    (places[-1], 3.3, r"$v, \delta$"),
    (0.1, -7.2, "Units"),
    (0.1, -8.6, "Weights"),
]:
    ax.text(place, height, name, ha="center")
ax.set(xlim=(-0.4, places[-1] + 0.4), ylim=(-9, 8))
ax.set_axis_off()
show_figure(
    figure,
    "architecture",
    "The QCNN, after the paper's Fig. 5, with each layer's units and weights below it. The weights, "
    f"biases included, add up to {layers.weights.sum():,}, of which 12 are in the circuit."
    + " Wide layers are drawn with fewer dots than they have units."
    * any(layers.units > most),
    layers,
)

# %% [markdown]
# Read it from left to right. A blue dot is a unit, and a grey line is one weight. So a layer of 12 units after one of 6 has $6 \times 12$ lines and 12 biases.
#
# The dark lines through the green boxes are the qubits. The *feature map* writes the angles into them, the *ansatz* turns them by the circuit's weights, and the *measurement* gives the green dots, $z$. Notice how few of the weights are quantum.
#
# ## Does the gradient get through?
#
# Training needs the *gradient*: the derivative of the error $L$ by every weight. A weight $u$ of the encoder acts on the error only through the angles, and then through the circuit's outputs. So by the chain rule,
#
# $$
# \frac{\partial L}{\partial u} = \frac{\partial L}{\partial z} \, \frac{\partial z}{\partial a} \, \frac{\partial a}{\partial u}.
# $$
#
# The outer factors belong to the decoder and the encoder, and are classical. The middle one is the circuit's derivative by its *inputs*, which the pure QNN never needed. If it is zero, the whole encoder gets no gradient.
#
# The [parameter-shift rule](04_qnn.ipynb#gradients-on-a-quantum-computer) gives it, since an input is a gate's angle just as a weight is. But Qiskit's own quantum layer, `EstimatorQNN`, computes it only if asked with `input_gradients=True`. Otherwise the encoder does not learn, and no error says so.
#
# We compare the gradient at every layer three ways: with our fast engine, through `EstimatorQNN` with input gradients, and with the path cut as Qiskit's default cuts it. A *start* is one draw of the random first weights. We take the first start in which every layer has a gradient.

# %%
x, y = (torch.tensor(rows[:2], dtype=torch.float32) for rows in datasets[0].train)


def gradients(start: int, engine: str = "exact", cut: bool = False) -> list[float]:
    torch.manual_seed(start)
    encoder, circuit, decoder = model = hybrid(QuantumLayer(*power_flow_circuit(6), engine))
    angles = encoder(x).detach() if cut else encoder(x)
    torch.mean((decoder(circuit(angles)) - y) ** 2).backward()
    weights = [weight for name, weight in model.named_parameters() if name.endswith("weight")]
    return [0.0 if weight.grad is None else weight.grad.norm().item() for weight in weights]


start = next(k for k in range(seed, seed + 100) if min(gradients(k)) > 0)
norms = {
    "Fast engine": gradients(start),
    "EstimatorQNN": gradients(start, "qiskit"),
    "Without input gradients": gradients(start, cut=True),
}
assert np.allclose(norms["Fast engine"], norms["EstimatorQNN"], rtol=1e-3)

# %% tags=["hide-input"]
before = len(norms["Fast engine"]) - 5
names = [f"encoder {k + 1}" for k in range(before)] + ["circuit"]
names += [f"decoder {k + 1}" for k in range(4)]
show_table(
    pd.DataFrame({"Layer": names} | norms),
    "gradients",
    "The size of the gradient at each layer's weights, before training. The first layer's is "
    f"{number(norms['Fast engine'][0] / norms['Fast engine'][-1])} times the last one's.",
)

# %% [markdown]
# The first two columns agree, and the third has zeros all through the encoder. Now read a column upwards, the way that the gradient travels. The smaller it becomes, the more faintly the data pull on that layer.
#
# ## How many qubits?
#
# Everything that the decoder learns about the loads must pass through the circuit, one number for each qubit. Too few qubits make a bottleneck. More of them add weights to train, and on hardware they add errors.
#
# We train a QCNN at each width, with the classical network's settings. Beside them stand the NN and two baselines: always predicting the mean, and linear regression. Each seed repeats all this on rows of its own.
#
# This wide sweep uses exact gradients by default, which [the comparison](07_comparison.ipynb#the-experiment) checks against training with shots. The paper trains each network once, so our default reading uses the first start alone. The further starts are a second reading.

# %%
hybrids = [QCNN(qubits, shots=shots) for qubits in sorted({*qubit_counts, 6})]
runs = sweep([*hybrids, NN()], datasets, start=range(starts)) + sweep([MEAN, LINEAR], datasets)
scores = score(train(runs, epochs, n_jobs=n_jobs, device=device))
scores["label"] = [
    f"QCNN, {row.qubits:.0f} qubit{'s' * (row.qubits > 1)}" if row.model == "QCNN" else row.model
    for row in scores.itertuples()
]
scores["learned"] = learned(scores, mean=scores[scores.model == "Mean"])
once, best_start = scores[~(scores.start > 0)], choose(scores, by=["label"])

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.8, 3.8), sharex=True, sharey=True)
panels = [(once, "train_mse", "Training MSE"), (once, "test_mse", "Test MSE")]
panels += [(best_start, "test_mse", f"Test MSE, best of {starts} starts")]
for ax, (rows, column, label) in zip(axes, panels, strict=True):
    dots(ax, rows, column, "label", summary=median_interval)
    ax.set_xlabel(label)
six = once[once.qubits == 6].test_mse
show_figure(
    figure,
    "qubits",
    "Error against the number of qubits, in pu² and degrees², after the paper's Fig. 12. For that figure's scale, "
    f"divide by the test MSE at six qubits, {median_interval(six)}. Small dots are seeds, "
    "diamonds are medians, and bars are their 95% intervals.",
    scores,
)

# %% [markdown]
# Further left is better. Compare the spread within a row with the differences between rows: a width is only better if it stands clear of that spread. We use medians, because a few failed trainings would pull a mean far away.
#
# Choosing a width by its test error would flatter it, so a third set of rows, the *validation* rows, makes the choice. Those of all the seeds choose one width together, [as they did for the depth](03_nn_sensitivity.ipynb#can-the-best-candidate-pass). As a further reading, each seed chooses its own.


# %%
def six_over(chosen: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    return rows[rows.qubits == 6].set_index("seed").test_mse / chosen.set_index("seed").test_mse


first, best = (rows[rows.model == "QCNN"] for rows in (once, best_start))
by_seed, together = choose(first), choose_once(first, ["qubits"])
readings = {
    f"the best of {starts} starts at each width": six_over(choose_once(best, ["qubits"]), best),
    "a choice for each seed": six_over(by_seed, first),
}

# %% tags=["hide-input"]
note = f"The seeds choose a width of {together.qubits.iloc[0]:.0f}."
_ = show_verdict(claim, six_over(together, first), parameters, readings, note)
say(
    f"By themselves, {(by_seed.qubits == 6).sum()} of the {n_seeds} seeds choose six qubits. Their "
    f"choices run from {by_seed.qubits.min():.0f} to {by_seed.qubits.max():.0f}."
)

# %% [markdown]
# A ratio above 1 means that six qubits did worse than the chosen width. If its interval is wide, the seeds disagree, and the next section shows how that can happen.
#
# ## Why some trainings stall
#
# A deep, narrow ReLU network can *stall*: its output stops depending on its input, and the best that it can then learn is the mean. Picture a layer whose diodes all block, for every row. Nothing passes forwards, and no gradient passes back to open them again.
#
# We call a run stalled if its test MSE is more than half that of predicting the mean. Here is every run of the sweep.

# %% tags=["hide-input"]
every = scores[["model", "label", "seed", "start", "test_mse"]].assign(
    stalled=scores.model.isin(["QCNN", "NN"]) & ~scores.learned
)
names = {"NN": "Classical network", "Mean": "Always predict the mean"}
figure, ax = plt.subplots(figsize=(6.8, 3.5))
for row, (_, rows) in enumerate(groups := every.groupby("label", sort=False)):
    ys, colour = row + np.linspace(-0.2, 0.2, len(rows)), COLOURS[rows.model.iloc[0]]
    for marker, kept in [("o", ~rows.stalled), ("x", rows.stalled)]:
        ax.plot(rows.test_mse[kept], ys[kept], marker, color=colour, mec=colour, markersize=4)
ax.plot([], [], "x", color="0.3", mec="0.3", label="a training that stalled")
ax.set_yticks(
    range(len(groups)), [names.get(name, name.replace("QCNN", "Hybrid")) for name, _ in groups]
)
ax.set(xscale="log", ylim=(len(groups) - 0.5, -0.5))
ax.set_xlabel("Mean squared error of the voltages (pu² and degrees²)")
figure.legend(loc="outside upper right")
show_figure(
    figure,
    "every_training",
    "The test error of the hybrid network with each number of qubits, beside the classical network "
    "and two simple baselines. Each mark is one training, and further left is better. A cross is a "
    "network that stalled: it failed to halve the error of always predicting the mean.",
    every,
)

# %% [markdown]
# Crosses that line up above the mean's dots are networks that learned the mean and nothing else. The table sets the stalled runs apart, to compare the widths on the runs that did learn.

# %% tags=["hide-input"]
networks = scores[scores.model.isin(["QCNN", "NN"])]
table = pd.DataFrame(
    [
        (
            name,
            len(rows),
            (~rows.learned).sum(),
            *rows.test_mse[rows.learned].quantile([0, 0.5, 1]),
        )
        for name, rows in networks.groupby("label", sort=False)
    ],
    columns=["Model", "Runs", "Stalled", "Lowest", "Median", "Highest"],
)
show_table(table, "stalls", "Stalled runs over all seeds and starts, and the others' test MSE.")

# %% [markdown]
# What causes a stall? There are four suspects, and we remove them from the six-qubit QCNN, singly and in pairs.
#
# - **Weight decay** pulls every weight towards zero. If the data pull on a weight more faintly than that, it is erased before it has learned anything.
# - **The labels' mean.** The labels are the true voltages, and their mean is large beside their spread. The first steps chase that mean, and can push all of a layer's units below zero, where a ReLU passes on neither a signal nor a gradient. To remove this, we *centre* the labels: we subtract the training rows' mean.
# - **The circuit's flat point.** Its outputs [depend on an angle](04_qnn.ipynb#what-it-computes) $a$ only through $\cos a$, which has no slope at zero. There the chain rule's middle factor vanishes. A fresh encoder gives angles near zero, and the ReLU before the circuit sets many to exactly zero. We remove that ReLU, or move the angles onto the cosine's slope by adding $\pi/4$.
# - **Small first weights.** The default of our network library, PyTorch, shrinks a signal at every ReLU layer, so little is left after six of them. He's rule, named after its author, draws larger weights, which keep its size.

# %% tags=["hide-input"]
cosine = pd.DataFrame({"encoder_output": np.linspace(-2, 2, 81)})
figure, ax = plt.subplots(figsize=(6.4, 2.5))
for name, shift, style in [("unchanged", 0, "-"), ("flat point moved", np.pi / 4, "--")]:
    cosine[name] = np.cos(np.arctan(cosine.encoder_output) + shift)
    ax.plot(cosine.encoder_output, cosine[name], style, marker="o", markevery=[40], label=name)
ax.set(xlabel="The encoder's output, before the arctan", ylabel=r"$\cos a$")
figure.legend(loc="outside right center")
show_figure(
    figure,
    "flat_point",
    "What the circuit sees of one of the encoder's outputs. The dots mark an output of zero.",
    cosine,
)

# %% [markdown]
# At its dot the solid curve is level, so a small change in the encoder changes nothing. The dashed curve has a slope there. Now we train the network under each change.


# %%
class MovedQCNN(QCNN):
    """The QCNN with π/4 added to every input angle."""

    def layers(self, n_in: int, n_out: int) -> list[Layer]:
        plain = power_flow_circuit(self.qubits)
        moved = plain.circuit.assign_parameters({x: x + np.pi / 4 for x in plain.input_params})
        return self.around(Quantum(plain._replace(circuit=moved)), n_in, n_out)


def centre(dataset: Dataset) -> Dataset:
    mean = dataset.train.y.mean(axis=0)
    parts = {name: getattr(dataset, name) for name in ["train", "validation", "test"]}
    return replace(dataset, **{name: Rows(x, y - mean) for name, (x, y) in parts.items()})


many = [corrupt(make_dataset(grid, each), corruption) for each in draw_seeds(seed, stall_seeds)]
centred = [centre(dataset) for dataset in many]
runs = [
    *sweep(QCNN(), many, change="nothing changed"),
    *sweep(QCNN(), many, weight_decay=0, change="no weight decay"),
    *sweep(QCNN(), centred, change="labels centred"),
    *sweep(QCNN(), centred, weight_decay=0, change="no weight decay, and labels centred"),
    *sweep(QCNN(relu_before=False), many, change="no ReLU before the circuit"),
    *sweep(MovedQCNN(name="QCNN"), many, change="flat point moved"),
    *sweep(MovedQCNN(relu_before=False, name="QCNN"), many, change="no ReLU, and flat point moved"),
    *sweep(QCNN(), many, initialisation="He", change="larger first weights"),
    *sweep(NN(), many, change="the NN, for comparison"),
]
fits = train(runs, epochs, n_jobs=n_jobs, device=device)
trials = score(fits)
trials["stalled"] = ~learned(trials, mean=score(train(sweep(MEAN, many), epochs)))
stalled = trials.pivot(index="seed", columns="change", values="stalled")[trials.change.unique()]

# %% [markdown]
# Every change runs on the same seeds. So we count the seeds that it rescues and those that it spoils. If it did nothing, each would be as likely as the other, like the two sides of a coin.


# %%
def rescued(before: pd.Series, after: pd.Series) -> Interval:
    """Of the seeds whose outcome changed, the percentage that no longer stall."""
    changed = before != after
    return rate_interval(before[changed]) if changed.any() else Interval(50, 0, 100)


effects = {
    name: rescued(stalled["nothing changed"], stalled[name]) for name in stalled.columns[1:-1]
}

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7.2, 3.2))
for row, (name, flags) in enumerate(stalled.items()):
    rate, colour = rate_interval(flags), COLOURS["NN" if name.startswith("the NN") else "QCNN"]
    ax.plot([rate.low, rate.high], [row, row], color=colour)
    ax.plot(rate.value, row, "o", color=colour)
unchanged = 100 * stalled["nothing changed"].mean()
ax.axvline(unchanged, color="0.5", linestyle=":")
ax.set_yticks(range(stalled.shape[1]), stalled.columns)
ax.set(xlabel="Trainings that stall (%)", xlim=(-1, None), ylim=(stalled.shape[1] - 0.5, -0.5))
show_figure(
    figure,
    "stall_causes",
    f"How often the QCNN stalls under each change, in {stall_seeds} seeds, with 95% intervals. "
    "The dotted line is the rate with nothing changed.",
    trials[["change", "seed", "test_mse", "stalled"]].assign(unchanged_percent=unchanged),
)


def what_helps(effects: dict[str, Interval]) -> str:
    words = {
        name: ours.against(50, "More", "Fewer", "No clear change in")
        for name, ours in effects.items()
    }
    return " ".join(
        f"**{word} stalls:** {'; '.join(name for name in words if words[name] == word)}."
        for word in ["Fewer", "More", "No clear change in"]
        if word in words.values()
    )


say(
    f"Unchanged, the QCNN stalls in {rate_interval(stalled['nothing changed'])}% of the seeds. {what_helps(effects)} "
    f"With no ReLU and the flat point moved, it stalls in {rate_interval(stalled['no ReLU, and flat point moved'])}%, "
    f"and the NN in {rate_interval(stalled['the NN, for comparison'])}%."
)

# %% [markdown]
# A change that helps lies left of the dotted line. Compare each pair of changes with its two parts. A cause can hide behind another: if two different things would each stall a network, then removing one changes little, and only removing both shows it.
#
# Removing one cause can even do harm: early in training, the labels' mean is also the strongest pull on the weights, so with centred labels the decay may erase them.
#
# The NN has the same decay and the same labels, but no flat point. As far as moving off that point brings the QCNN down to the NN's rate, its stalls come from how we feed the circuit, and not from its being quantum. Those are choices that the paper leaves open, and that we made. That is why [the comparison](07_comparison.ipynb#crossing-the-open-choices) crosses those choices, and counts the stalls apart.
#
# We can also look inside. A layer is *silent* if none of its units varies from one training row to the next. We look for one in the networks without weight decay, since decay would afterwards erase every layer of a stalled network.

# %%
undecayed = trials[trials.change == "no weight decay"]
silent = pd.Series(
    {
        k: any(
            np.ptp(out, axis=0).max() == 0
            for out in fits[k].estimator.layer_outputs(runs[k].dataset.train.x)
        )
        for k in undecayed.index
    }
)

# %% tags=["remove-input"]
say(
    f"Of the {undecayed.stalled.sum()} that stalled, {(silent & undecayed.stalled).sum()} have a "
    f"silent layer. Of the {(~undecayed.stalled).sum()} that learned, "
    f"{(silent & ~undecayed.stalled).sum()} have one."
)


# %% tags=["remove-input"]
def answer(tried: int, chosen: int, ratio: Interval, stalled: pd.DataFrame) -> str:
    """``ratio`` is the test MSE at six qubits over that at the width ``chosen``, of ``tried``."""
    if tried == 1:
        finding, detail = "and only the paper's six qubits were tried", ""
    elif chosen == 6:
        finding, detail = (
            f"and of {tried} sizes of circuit we choose six qubits, as the paper does",
            "",
        )
    else:
        finding = ratio.against(
            1,
            "and the paper's six qubits do better than the number that we would choose",
            "but the paper's six qubits are not the best number",
            "but we cannot tell whether the paper's six qubits are the best number",
        )
        detail = (
            f"The validation data choose {chosen}, and six give {number(ratio.value)} times that "
            f"choice's mean squared error (95% interval: {number(ratio.low)} to {number(ratio.high)}). "
        )
    plain, moved = stalled["nothing changed"], stalled["no ReLU, and flat point moved"]
    effect = rescued(plain, moved).against(
        50, "makes stalls more common", "makes stalls rarer", "makes no clear difference"
    )
    return (
        f"**The training signal gets through the circuit, {finding}.** {detail}"
        f"In a separate test with six qubits, {plain.mean():.0%} of {len(plain)} trainings stall: they "
        "fail to halve the error of always predicting the mean; of the classical network's, "
        f"{stalled['the NN, for comparison'].mean():.0%} do. The circuit does not respond to inputs "
        "near zero. Shifting them, and no longer clipping them at zero, "
        f"{effect}: {moved.mean():.0%} then stall."
    )


ratio = median_interval(six_over(together, first))
show_answer(answer(len(hybrids), int(together.qubits.iloc[0]), ratio, stalled), "every_training")

# %% [markdown]
# ## What this means for an engineer
#
# Never judge a network like this by one training. Train it from several starts, and check each against always predicting the mean. A stalled network raises no error, and its voltages look plausible, because they are the average ones. Check too that the gradient reaches the first layer.
#
# The chapter does not show that the circuit helps. Nearly all the weights are classical, and they might do as well with a classical layer in its place. [The fair trial](13_fair_trial.ipynb#is-it-the-circuit-that-helps) tests that. Nor does a best width on one grid, without hardware errors, carry over to another grid or to a real machine.
#
# All three networks are now in place, and [the comparison](07_comparison.ipynb) sets them against each other.
#
# ## Exercises
#
# **1.** Even one qubit can carry a good part of the task. Why? Find the share of the labels' variance that lies along their first principal component.

# %% tags=["solution"]
labels = datasets[0].test.y
variances = np.linalg.svd(labels - labels.mean(axis=0), compute_uv=False) ** 2
say(
    f"{variances[0] / variances.sum():.0%}. The voltages mostly rise and fall together. A network "
    f"that passes on only that one number can reach a test MSE of "
    f"{number(variances[1:].sum() / labels.size)}; compare that with the table above."
)

# %% [markdown]
# **2.** Does a second start help? Estimate how often the best of several starts would still stall, if the starts were independent, and compare that with the sweep over widths.

# %% tags=["solution"]
chance, kept = stalled["nothing changed"].mean(), best_start[best_start.qubits == 6]
say(
    f"If one start stalls in {chance:.0%} of the seeds, then all {starts} do in {chance**starts:.1%}. "
    f"In the sweep, the best of {starts} stalled in {(~kept.learned).sum()} of {len(kept)} seeds."
)
