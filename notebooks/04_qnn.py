# ---
# jupyter:
#   gridqml:
#     cost: 4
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
# # The quantum neural network
#
# A quantum neural network (QNN) replaces the layers of a network with a circuit whose gates have adjustable angles. What does the paper's circuit compute, how is it trained, and how well can it do? This chapter follows sections IV and V-C of [Kaseb et al.](https://arxiv.org/abs/2311.06293), and assumes no quantum mechanics. The [glossary](../book/glossary.md) collects its terms.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import Operator, Pauli, SparsePauliOp, Statevector
from qiskit_machine_learning.connectors import TorchConnector
from qiskit_machine_learning.gradients import ParamShiftEstimatorGradient
from qiskit_machine_learning.neural_networks import EstimatorQNN

from gridqml.grid import corrupt, load_grid, make_dataset
from gridqml.learn import LINEAR, MEAN, QNN, choose, score, sweep, train, use_cluster
from gridqml.parameters import (
    Count,
    Device,
    Encoding,
    Engine,
    Epochs,
    Jobs,
    LearningRate,
    LearningRates,
    Network,
    OptionalShots,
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
    bloch_sphere,
    compared,
    dots,
    interval,
    number,
    say,
    show_figure,
    show_table,
    use_style,
)

# %% tags=["parameters"]
network: Network = "4-bus"  # the grid that the QNN is trained on
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 8  # independent repeats
epochs: Epochs = 1000  # passes over the training rows
corruption: Share = 0.1  # the share of training rows that are corrupted
learning_rate: LearningRate = 1.5e-4  # the paper gives one for its NN only
learning_rates: LearningRates = [1.5e-4, 1e-3, 1e-2]  # rates for the validation rows to choose from
encoding: Encoding = 1  # 1 turns by arctan x, as the paper's text says; 2 as ZFeatureMap does
engine: Engine = "exact"  # runs the main training; aer and qiskit take seconds for each step
shots: OptionalShots = None  # measurements per circuit in the main training; none is exact
reference_steps: Count = 3  # training steps through EstimatorQNN
n_jobs: Jobs = None  # processes to train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({"Mean": "grey", "Linear regression": "orange", "QNN": "vermilion"})
grid = load_grid(network)
# An engine that cannot take these shots, or a circuit of this width, is refused now.
_ = QNN(engine=engine, shots=shots).layers(*[2 * len(grid.load_rows)] * 2)

# %% [markdown]
# ## A qubit is a pair of phasors
#
# The state of a qubit is two complex numbers, its *amplitudes* $\alpha$ and $\beta$, with $|\alpha|^2 + |\beta|^2 = 1$ (the paper's Eq. 4). A *phasor* is the same kind of thing: the complex number that holds [a voltage's magnitude and angle](01_power_flow.ipynb#the-equations). As with voltages, only the angle *between* them matters. That leaves two degrees of freedom, so the state is a point on a sphere, the *Bloch sphere*, with coordinates called $\langle X \rangle$, $\langle Y \rangle$ and $\langle Z \rangle$.
#
# Measuring the qubit gives 0 with probability $|\alpha|^2$, and otherwise 1. Count a 0 as $+1$ and a 1 as $-1$, and the average over many repeats is the height on the sphere, $\langle Z \rangle = |\alpha|^2 - |\beta|^2$. That average is a QNN's output.
#
# A gate on one qubit turns the sphere. Every qubit starts at the north pole, and the paper gives each the same three gates. $H$ brings it to the equator. $R_z(a)$ turns it about the vertical axis by an angle $a$ that holds a feature. $R_y(w)$ tilts it by a weight $w$.


# %%
def bloch(a: float, w: float) -> list[float]:
    qubit = QuantumCircuit(1)
    qubit.h(0)
    qubit.rz(a, 0)
    qubit.ry(w, 0)
    return [Statevector(qubit).expectation_value(Pauli(axis)).real for axis in "XYZ"]


a, w = 0.9, -1.1
assert np.allclose(bloch(a, w), [np.cos(a) * np.cos(w), np.sin(a), -np.cos(a) * np.sin(w)])

# %% tags=["hide-input"]
t = np.linspace(0, 1, 40)
paths = {
    "$H$: from the pole to the equator": np.c_[np.sin(t * np.pi / 2), 0 * t, np.cos(t * np.pi / 2)],
    "$R_z(a)$: the feature": np.array([bloch(a * s, 0) for s in t]),
    "$R_y(w)$: the weight": np.array([bloch(a, w * s) for s in t]),
}
figure, ax = plt.subplots(figsize=(6.2, 3.6), subplot_kw={"projection": "3d"})
bloch_sphere(ax)
ax.text(0, 0.2, 1.1, "always 0")
ax.text(0, 0.2, -1.25, "always 1")
for name, path in paths.items():
    (line,) = ax.plot(*path.T, linewidth=2.5, label=name)
    ax.scatter(*path[-1], color=line.get_color(), s=30)
figure.legend(loc="outside right center")
show_figure(
    figure,
    "bloch_sphere",
    "One qubit's way over the Bloch sphere, after the paper's Fig. 2. Its final height, "
    r"$-\cos a \sin w$, is what a measurement averages to.",
    pd.DataFrame(np.vstack([*paths.values()]), columns=[*"XYZ"]).assign(
        gate=np.repeat(["H", "Rz", "Ry"], len(t))
    ),
)

# %% [markdown]
# ## The paper's circuit
#
# The 4-bus system has six features, so the circuit has six qubits. It has three parts.
#
# - The **feature map** writes feature $x_i$ into qubit $i$, as the angle $a_i = \arctan x_i$.
# - The **ansatz** holds the 12 weights. Between its two rows of $R_y$ gates lies a chain of CNOTs, each of which flips one qubit if its neighbour is 1. They *entangle* the qubits, so that an output can depend on several features.
# - The **output scaling** stretches each $\langle Z_i \rangle$ from $[-1, 1]$ to a range: 0.85 to 1.15 pu for a magnitude, and ±8° for an angle.

# %%
inputs, weights = ParameterVector("a", 6), ParameterVector("w", 12)
circuit = QuantumCircuit(6)
for i in range(6):
    circuit.h(i)
    circuit.rz(inputs[i], i)
circuit.barrier()
for i in range(6):
    circuit.ry(weights[i], i)
for i in reversed(range(5)):
    circuit.cx(i, i + 1)
circuit.barrier()
for i in range(6):
    circuit.ry(weights[6 + i], i)

# %% [markdown]
# A prediction is the circuit between the arctan and the output scaling.

# %%
middle, half = torch.tensor([[1, 0], [0.15, 8]], dtype=torch.float64).repeat_interleave(3, dim=1)


def predict(layer: torch.nn.Module, x: torch.Tensor) -> torch.Tensor:
    return middle + half * layer(torch.atan(x))


# The library builds the same circuit from Qiskit's `real_amplitudes`.
values = np.linspace(0.1, 1.8, 18)
library = power_flow_circuit(6).circuit.assign_parameters(np.r_[values[6:], values[:6]])
assert Operator(circuit.assign_parameters(values)).equiv(library)

# %% tags=["hide-input"]
show_figure(
    circuit.draw("mpl", fold=-1, scale=0.72),
    "circuit",
    "The QNN's circuit, after the paper's Fig. 9. Time runs from left to right, and every qubit is "
    "measured at the end.",
)

# %% [markdown]
# ## What it computes
#
# Six qubits have 64 amplitudes, and each further qubit doubles that. This circuit needs none of them. Before the CNOTs each qubit is a point $(\bar X_i, \bar Y_i, \bar Z_i)$ on its own sphere, as above. The chain then turns qubit $i$'s height into the product $\bar Z_{i-1} \bar Z_i$, and its first coordinate into $\bar X_i \bar X_{i+1} \cdots \bar X_5$. The last $R_y$ mixes the two:
#
# $$
# \langle Z_i \rangle = \cos w_{6+i}\; \bar Z_{i-1} \bar Z_i \;-\; \sin w_{6+i} \prod_{j \ge i} \bar X_j,
# \qquad \bar X_j = \cos a_j \cos w_j, \quad \bar Z_j = -\cos a_j \sin w_j ,
# $$
#
# with $\bar Z_{-1} = 1$. `QuantumLayer` turns a Qiskit circuit into a torch layer, and uses such a closed form wherever the circuit has one. We check the formula and the layer against Qiskit's full state vector.

# %%
a, w = values[:6], values[6:]
bloch_x, bloch_z = np.cos(a) * np.cos(w[:6]), -np.cos(a) * np.sin(w[:6])
by_hand = np.cos(w[6:]) * np.r_[1, bloch_z[:-1]] * bloch_z
by_hand -= np.sin(w[6:]) * np.cumprod(bloch_x[::-1])[::-1]

observables = [SparsePauliOp.from_sparse_list([("Z", [i], 1)], 6) for i in range(6)]
state = Statevector(circuit.assign_parameters(values))
assert np.allclose(by_hand, [state.expectation_value(z).real for z in observables], atol=1e-12)

layer = QuantumLayer(circuit, inputs, weights, seed=seed)
layer.weight.data = torch.tensor(w)
assert np.allclose(by_hand, layer(torch.tensor(a)).detach(), atol=1e-12)

# %% [markdown]
# The formula says three things about this QNN.
#
# 1. A laptop evaluates it at any width, so it offers no quantum speed-up.
# 2. The features enter only through $\cos(\arctan x) = 1/\sqrt{1 + x^2}$. So $f(x) = f(-x)$: the circuit cannot tell a load from a generator, and it is flat near $x = 0$.
# 3. With this encoding each of the two terms *shrinks* towards zero as the loads grow, while a real voltage angle grows in size. On a range centred on 0°, only a near cancellation of the terms can follow it, and that leaves too little to reach the angle's level.
#
# ## Gradients on a quantum computer
#
# A classical network gets its gradient by working back through the values in its layers, which torch's *autograd* does for us. A quantum computer cannot do that, because it shows nothing of its inner state. But an output is a sine wave in each gate's angle, and the slope of a sine wave follows exactly from two of its values. This is the *parameter-shift rule*:
#
# $$
# \frac{\partial \langle Z \rangle}{\partial w_k} = \frac{\langle Z \rangle_{w_k + \pi/2} - \langle Z \rangle_{w_k - \pi/2}}{2}.
# $$


# %%
def first_output(w: np.ndarray) -> float:
    return Statevector(circuit.assign_parameters([*a, *w])).expectation_value(observables[0]).real


shifted = [(first_output(w + s) - first_output(w - s)) / 2 for s in np.pi / 2 * np.eye(12)]
(autograd,) = torch.autograd.grad(layer(torch.tensor(a))[0], layer.weight)
assert np.allclose(shifted, autograd, atol=1e-12)

# %% tags=["hide-input"]
direction, turns = np.eye(12)[6], np.linspace(-np.pi, np.pi, 81)
wave = pd.DataFrame({"w": w[6] + turns, "z": [first_output(w + s * direction) for s in turns]})
twelve = pd.DataFrame({"weight": range(12), "autograd": autograd, "parameter_shift": shifted})
figure, (left, right) = plt.subplots(1, 2, figsize=(7.6, 3))
left.plot(wave.w, wave.z)
left.plot(wave.w[[20, 60]], wave.z[[20, 60]], "o", markersize=7, label="shifted by ±π/2")
near = np.array([-0.7, 0.7])
left.plot(w[6] + near, wave.z[40] + shifted[6] * near, color="black", label="the rule's slope")
left.set(xlabel="Weight $w_6$ (radians)", ylabel=r"$\langle Z_0 \rangle$")
left.legend(loc="lower right", fontsize=8)
right.bar(range(12), autograd, label="autograd")
right.plot(range(12), shifted, "o", color="C1", label="parameter shift")
right.set(
    xlabel="Weight $k$", ylabel=r"$\partial \langle Z_0 \rangle / \partial w_k$", xticks=range(12)
)
right.legend(loc="upper left", fontsize=8)
show_figure(
    figure,
    "parameter_shift",
    "The parameter-shift rule for one weight, and against torch's autograd for all twelve. The "
    f"largest difference is {number(abs(autograd.numpy() - shifted).max())}.",
    pd.concat([wave, twelve], axis=1),
)

# %% [markdown]
# ## The same steps as Qiskit's own network
#
# The rule costs two circuits for each weight and each row. Qiskit Machine Learning's `EstimatorQNN` runs them one by one, and at that pace the paper's 8,000 steps take many hours. So we take a few real steps with it, and the same steps with our layer, from the same weights.

# %%
estimator = StatevectorEstimator()
estimator_qnn = EstimatorQNN(
    circuit=circuit,
    observables=observables,
    input_params=list(inputs),
    weight_params=list(weights),
    estimator=estimator,
    gradient=ParamShiftEstimatorGradient(estimator),
    default_precision=0,
)
ours = QuantumLayer(circuit, inputs, weights, seed=seed)
theirs = TorchConnector(estimator_qnn, ours.weight.detach().numpy().copy())

# %%
x, y = map(torch.tensor, make_dataset(load_grid("4-bus"), seed).train)
losses = {"EstimatorQNN": [], "QuantumLayer": []}
for name, model in zip(losses, [theirs, ours], strict=True):
    adam = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(reference_steps):
        loss = torch.mean((predict(model, x[:4]) - y[:4]) ** 2)
        adam.zero_grad()
        loss.backward()
        adam.step()
        losses[name].append(loss.item())

gap = (theirs.weight - ours.weight).abs().max().item()
assert gap < 1e-4

# %% tags=["hide-input"]
table = pd.DataFrame(losses, index=pd.RangeIndex(1, reference_steps + 1, name="Step"))
show_table(
    table.map("{:.5f}".format).reset_index(),
    "reference_steps",
    f"The loss on four rows at each step. Afterwards the weights differ by {number(gap)} at most, "
    "with Qiskit's kept in single precision.",
)

# %% [markdown]
# ## The whole training
#
# Now the paper's experiment: 128 [corrupted rows](02_datasets.ipynb#corruption), Adam, batches of 16. The paper names no learning rate for the QNN, so we start with the one that it gives for its [classical network](03_nn_sensitivity.ipynb#which-settings). By default we use exact expectation values here; the [next chapter](05_shots_and_noise.ipynb) shows what measuring them changes.

# %%
datasets = [corrupt(make_dataset(grid, each), corruption) for each in draw_seeds(seed, n_seeds)]

qnn = QNN(encoding=encoding, engine=engine, shots=shots)
runs = sweep([qnn, MEAN, LINEAR], datasets, learning_rate=learning_rate)
fits = train(runs, epochs, n_jobs=n_jobs, device=device)
scores = score(fits)
mse = scores.pivot(index="seed", columns="model", values="test_mse")

# %% tags=["hide-input"]
curves = pd.DataFrame({fit.run.dataset.seed: fit.history for fit in fits[:n_seeds]})
curves.index = pd.RangeIndex(1, epochs + 1, name="epoch")
figure, ax = plt.subplots(figsize=(6.8, 3.1))
ax.semilogy(curves, color=COLOURS["QNN"], linewidth=1)
ax.lines[0].set_label("QNN, each seed")
for name in ["Mean", "Linear regression"]:
    level = interval(scores[scores.model == name].train_mse).value
    ax.axhline(level, color=COLOURS[name], linestyle="--", label=name)
ax.set(xlabel="Epoch", ylabel="Training MSE (pu² and degrees²)")
figure.legend(loc="outside right center")
show_figure(
    figure,
    "training",
    f"The QNN's training error over {epochs:,} epochs. Its test MSE ends at "
    f"{interval(mse['QNN'])}, which is {compared(mse['QNN'], mse['Mean'])} the "
    f"{interval(mse['Mean'])} of predicting the mean. Brackets hold 95% intervals over seeds.",
    curves.reset_index(),
)

# %% [markdown]
# ## Other readings of the QNN
#
# The paper leaves several things open, and we should not blame the circuit for our own reading of them. Here are three. [The comparison](07_comparison.ipynb#crossing-the-open-choices) crosses them with more.
#
# - **The learning rate.** We let each seed's validation rows choose one.
# - **The encoding.** The text says $R_z(\arctan x)$, but the `ZFeatureMap` that it names turns twice as far.
# - **The output ranges.** The paper derives them from its data's bounds plus a margin. We apply that rule to our own training rows, with a margin of 10%. Grids other than the two 4-bus systems always use the rule.

# %%
readings = {
    "as printed": QNN(),
    "doubled encoding": QNN(encoding=2),
    "ranges by the rule": QNN(ranges="rule"),
    "doubled, and by the rule": QNN(encoding=2, ranges="rule"),
}
runs = [
    run
    for name, each in readings.items()
    for run in sweep(each, datasets, learning_rate=learning_rates, reading=name)
]
tuned_fits = train(runs, epochs, n_jobs=n_jobs, device=device)
tuned = choose(score(tuned_fits), by=["reading"])
best = choose(tuned).set_index("seed")  # each seed's best reading, by its validation rows

# %% tags=["hide-input"]
first = scores.assign(reading=scores.model.replace("QNN", "QNN, as trained above"))
shown = pd.concat(
    [first[:n_seeds], tuned.assign(reading="Tuned, " + tuned.reading), first[n_seeds:]]
)
figure, ax = plt.subplots(figsize=(6.8, 2.9))
dots(ax, shown, "test_mse", "reading")
ax.set_xlabel("Test MSE (pu² and degrees²)")
show_figure(
    figure,
    "readings",
    "The QNN's test error under each reading, beside two baselines. With the best reading for each "
    f"seed it is {interval(best.test_mse / mse['Mean'])} times the mean predictor's, and "
    f"{interval(best.test_mse / mse['Linear regression'])} times linear regression's.",
    shown,
)

# %% [markdown]
# Plotting predictions against the truth shows what limits it.

# %% tags=["hide-input"]
x, y = datasets[0].test
n = x.shape[1] // 2
column = n + y[:, n:].mean(axis=0).argmin()
points = pd.DataFrame({"true_degree": y[:, column]})
figure, axes = plt.subplots(1, 2, figsize=(7.2, 3.3), sharex=True, sharey=True)
slopes = []
for ax, name in zip(axes, ["as printed", "ranges by the rule"], strict=True):
    points[name] = tuned_fits[tuned[tuned.reading == name].index[0]].predict(x)[:, column]
    ax.scatter(points.true_degree, points[name], s=10, color=COLOURS["QNN"])
    ax.axline((y[0, column],) * 2, slope=1, color="black", linewidth=1)
    ax.set(title=f"Tuned, {name}", xlabel="True angle (degrees)")
    slopes.append(number(np.polyfit(points.true_degree, points[name], 1)[0]))
axes[0].set(ylabel="Predicted angle (degrees)", ylim=axes[0].get_xlim())
outside = np.mean([(abs(each.test.y[:, n:]) > 8).any(axis=1) for each in datasets])
show_figure(
    figure,
    "predictions",
    "Predicted against true angle at the bus that lags most, on the first seed's test rows. A "
    f"perfect model would follow the line, with a slope of 1; these have {slopes[0]} and "
    f"{slopes[1]}."
    + (
        f" Over all seeds, {outside:.0%} of test rows have an angle beyond ±8°."
        if grid.scales
        else ""
    ),
    points,
)

# %% [markdown]
# These are limits of this one circuit, with its 12 weights and fixed scaling. They are not limits of quantum models in general. The [hybrid network](06_qcnn.ipynb) lets classical layers choose the scaling, and [the fair trial](13_fair_trial.ipynb#the-quantum-side) builds stronger circuits.
#
# ## Exercises
#
# **1.** It is common to centre features on zero. Check that this circuit gives the same output for a load above the mean as for one equally far below it.

# %% tags=["solution"]
centred = torch.tensor([0.3, -0.2, 0.1, 0.2, -0.1, 0.05], dtype=torch.float64)
difference = (predict(layer, centred) - predict(layer, -centred)).abs().max().item()
say(f"The two predictions differ by {number(difference)}. Centring would throw away every sign.")

# %% [markdown]
# **2.** How many circuit runs would a quantum computer need for the whole training? Each is repeated 1,024 times, and one repeat is a [shot](05_shots_and_noise.ipynb#from-counts-to-a-number).

# %% tags=["solution"]
circuits = epochs * 128 * (1 + 2 * 12)
say(
    f"Each row needs one circuit for its value and 24 for its gradient, so {circuits:,} circuits "
    f"and {circuits * 1024:,} shots. At 10,000 shots a second that is "
    f"{number(circuits * 1024 / 1e4 / 3600)} hours."
)
