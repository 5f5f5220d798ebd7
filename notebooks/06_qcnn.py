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
# The hybrid quantum-classical neural network (QCNN) puts the QNN's circuit between classical layers. It is the paper's best model, and it works on a grid of any size with a fixed number of qubits. Does the gradient get through the circuit, and how many qubits should it have? This chapter follows sections IV-B and V-C3 of [Kaseb et al.](https://arxiv.org/abs/2311.06293)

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

# %% tags=["hide-input"]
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
# Take the seven hidden layers of the [classical network](03_nn_sensitivity.ipynb#the-network), and make the middle one the [circuit](04_qnn.ipynb#the-papers-circuit):
#
# $$
# f(x) = \mathrm{decoder}\Big(\big\langle Z \big\rangle_{\arctan(\mathrm{encoder}(x)),\ w}\Big).
# $$
#
# The *encoder* is the layers before the circuit, and the *decoder* those after it. The encoder learns which angles to feed the circuit, and the decoder learns how to turn $\langle Z \rangle$ into voltages. So the QNN's fixed input and output scalings are gone. The layers on either side of the circuit have $2n$ units. If the circuit has another width, a linear map joins them to it.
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
figure, ax = plt.subplots(figsize=(7.6, 2.9))
sizes = [1, 1, 2, 1, 0, 1, 2, 1, 1]
places = [0, 1, 2, 3, 4.6, 6.2, 7.2, 8.2, 9.2]
heights = [(np.arange(6 * (size or 1)) - (6 * (size or 1) - 1) / 2) for size in sizes]
for k, (place, size, ys) in enumerate(zip(places, sizes, heights, strict=True)):
    if size:
        colour = "0.35" if k in (0, 8) else COLOURS["NN"]
        ax.scatter([place] * len(ys), ys, s=55, color=colour, zorder=3)
        ax.text(place, -7.2, f"{width if k in (0, 8) else size * narrow}", ha="center")
    if size and k < 8 and sizes[k + 1]:
        pairs = np.array([(a, b) for a in ys for b in heights[k + 1]]).T
        ax.plot(places[k : k + 2], pairs, color="0.8", linewidth=0.4)
ax.hlines(heights[4], 3, 6.2, color="0.3", linewidth=0.8, zorder=1)
for place, name in [(3.8, "feature map"), (4.6, "ansatz"), (5.4, "measurement")]:
    ax.add_patch(plt.Rectangle((place - 0.28, -3.3), 0.56, 6.6, color=COLOURS["QCNN"], zorder=2))
    ax.text(place, 0, name, rotation=90, ha="center", va="center", color="white", weight="bold")
ax.text(4.6, -7.2, "6 qubits", ha="center")
for place, name in [
    (0, "$p, q$"),
    (2, "encoder"),
    (4.6, "circuit"),
    (7.2, "decoder"),
    (9.2, r"$v, \delta$"),
]:
    ax.text(place, 6.6, name, ha="center")
ax.set(ylim=(-7.8, 7.8))
ax.set_axis_off()
show_figure(
    figure,
    "architecture",
    "The QCNN, after the paper's Fig. 5, with each layer's width below it. Of its "
    f"{count_weights(QCNN(), width):,} weights, 12 are in the circuit.",
)

# %% [markdown]
# ## Does the gradient get through?
#
# To train the encoder, the chain rule needs the circuit's derivative by its *inputs*, as well as by its weights. The [parameter-shift rule](04_qnn.ipynb#gradients-on-a-quantum-computer) gives both, since an input is also a gate's angle. But Qiskit's `EstimatorQNN` computes the former only if it is asked with `input_gradients=True`. Otherwise the encoder gets no gradient, and no error says so.
#
# We compare the gradient at every layer three ways: with our fast engine, through `EstimatorQNN` with input gradients, and with the path cut as Qiskit's default cuts it. We take the first random start in which no layer is silent.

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
# ## How many qubits?
#
# We train a QCNN at each width, with the classical network's settings. This wide sweep uses exact gradients by default, which [the comparison](07_comparison.ipynb#the-experiment) checks against training with shots. The paper trains each network once, so our default reading uses the first start alone. The further starts are a second reading.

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
    "Error against the number of qubits, in pu² and degrees², after the paper's Fig. 12. The paper "
    f"divides by the test MSE at six qubits, here {median_interval(six)}. Small dots are seeds, "
    "diamonds are medians, and bars are their 95% intervals.",
    scores,
)

# %% [markdown]
# The validation rows of all the seeds choose one width together, [as they did for the depth](03_nn_sensitivity.ipynb#can-the-best-candidate-pass). As a further reading, each seed chooses its own.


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
# ## Why some trainings stall
#
# A deep, narrow ReLU network can *stall*: its output stops depending on its input, and the best that it can then learn is the mean. We call a run stalled if its test MSE is more than half the mean predictor's, and compare the widths on the runs that did learn.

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
# What causes it? There are four suspects, and we remove them from the six-qubit QCNN, singly and in pairs.
#
# - **Weight decay** pulls every weight towards zero. If the data pull on a weight more faintly than that, it is erased before it has learned anything.
# - **The labels' mean** is large beside their spread. The first steps chase that mean, and can push all of a layer's units below zero, where a ReLU passes on neither a signal nor a gradient. To remove this, we *centre* the labels: we subtract the training rows' mean.
# - **The circuit's flat point.** Its outputs depend on an angle $\theta$ through $\cos \theta$, which has no slope at zero. A fresh encoder gives angles near zero, and the ReLU before the circuit sets many to exactly zero. We remove that ReLU, or move the angles onto the cosine's slope by adding $\pi/4$.
# - **Small first weights.** PyTorch's default shrinks a signal at every ReLU layer, so little is left after six of them. He's rule draws larger weights, which keep its size.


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
ax.axvline(100 * stalled["nothing changed"].mean(), color="0.5", linestyle=":")
ax.set_yticks(range(stalled.shape[1]), stalled.columns)
ax.set(xlabel="Trainings that stall (%)", xlim=(-1, None), ylim=(stalled.shape[1] - 0.5, -0.5))
show_figure(
    figure,
    "stall_causes",
    f"How often the QCNN stalls under each change, in {stall_seeds} seeds, with 95% intervals.",
    trials[["change", "seed", "test_mse", "stalled"]],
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
    f"Kept off the flat point altogether, it stalls in {rate_interval(stalled['no ReLU, and flat point moved'])}%, "
    f"and the NN in {rate_interval(stalled['the NN, for comparison'])}%."
)

# %% [markdown]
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

# %% [markdown]
# To read the figure, compare each pair of changes with its two parts. A cause can hide behind another: if two different things would each stall a network, then removing one changes little, and only removing both shows it. Removing one can even do harm: the labels' mean is also the strongest pull on the first weights, so with centred labels the decay may erase them.
#
# The NN has the same decay and the same labels, but no flat point. As far as moving off that point brings the QCNN down to the NN's rate, its stalls come from how we feed the circuit, and not from its being quantum. Those are choices that the paper leaves open, and that we made. That is why [the comparison](07_comparison.ipynb#crossing-the-open-choices) crosses those choices, and counts the stalls apart.

# %% [markdown]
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
