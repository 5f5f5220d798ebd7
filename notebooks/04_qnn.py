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
# A quantum neural network (QNN) replaces the layers of a network with a short program for a quantum computer, called a circuit. What does the paper's circuit compute, how is it trained, and how well does it predict a grid's voltages from its loads? This chapter follows sections IV and V-C of [Kaseb et al.](https://arxiv.org/abs/2311.06293), and assumes no quantum mechanics.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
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
    show_answer,
    show_explorer,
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
# A *qubit* is a quantum computer's bit. Its state is two complex numbers, the *amplitudes* $\alpha$ and $\beta$, with $|\alpha|^2 + |\beta|^2 = 1$ (the paper's Eq. 4). Think of them as two phasors, the complex numbers that hold [a voltage's magnitude and angle](01_power_flow.ipynb#the-equations). As with voltages, only the angle *between* them matters.
#
# No instrument shows the amplitudes. Measuring the qubit gives one bit: 0 with probability $|\alpha|^2$, and otherwise 1. Give a 0 the *sign* $+1$ and a 1 the sign $-1$. The average sign over many repeats is an *expectation value*, written $\langle Z \rangle$. It is a QNN's output.
#
# Two more numbers hold the angle between the phasors. They are formed as active and reactive power are, from one phasor times the other's conjugate:
#
# $$
# \begin{aligned}
# \langle X \rangle &= 2 \operatorname{Re}(\alpha^* \beta), \\
# \langle Y \rangle &= 2 \operatorname{Im}(\alpha^* \beta), \\
# \langle Z \rangle &= |\alpha|^2 - |\beta|^2 .
# \end{aligned}
# $$
#
# Their squares add up to 1, so the state is a point on a sphere, the *Bloch sphere*. Its height is $\langle Z \rangle$. Every qubit starts at the north pole, where it always gives 0.
#
# A *gate* is one step of a circuit. A gate on one qubit turns the sphere, and the paper gives each qubit the same three.
#
# 1. $H$, the *Hadamard gate*, makes the two amplitudes equal. That moves the point from the pole to the equator, at $(1, 0, 0)$.
# 2. $R_z(a)$ is a phase shifter: it advances $\beta$ against $\alpha$ by the angle $a$. The point turns about the $Z$ axis, to $(\cos a, \sin a, 0)$. This angle holds an input.
# 3. $R_y(w)$ turns the point about the $Y$ axis by the angle $w$. This angle is a *weight*, which training adjusts.
#
# The last is an ordinary rotation of two coordinates. With a prime for "afterwards",
#
# $$
# \begin{aligned}
# \langle X \rangle' &= \langle X \rangle \cos w + \langle Z \rangle \sin w, \\
# \langle Z \rangle' &= \langle Z \rangle \cos w - \langle X \rangle \sin w .
# \end{aligned}
# $$
#
# So the three gates end at $\langle X \rangle = \cos a \cos w$ and $\langle Z \rangle = -\cos a \sin w$. We check that with Qiskit, the quantum-computing library that the paper uses.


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
# Follow the path from the top. The input only moves the point along the equator, where a measurement cannot see it. It takes the weight to tilt that movement into a height.
#
# ## The paper's circuit
#
# The 4-bus system has three loads. Their active powers $p$ and reactive powers $q$, in per unit (pu), are the six inputs, or *features*. The six outputs are the magnitudes $v$ and angles $\delta$ of their voltages. The circuit has a qubit for each feature, and three parts.
#
# 1. The **feature map** writes feature $x_i$ into qubit $i$, as the angle $a_i = \arctan x_i$. The arctan keeps any load within a quarter turn.
# 2. The **ansatz**, or trial form, holds the 12 weights, in two columns of $R_y$ gates. Between them lies a chain of *controlled NOT* gates (CNOTs), the only gates that join two qubits. Each flips its *target* qubit between 0 and 1 if its *control* qubit is 1.
# 3. The **measurement** reads every qubit. The whole circuit is run many times, to give each average $\langle Z_i \rangle$.

# %%
inputs, weights = ParameterVector("a", 6), ParameterVector("w", 12)
circuit = QuantumCircuit(6)
circuit.h(range(6))  # the feature map
for i in range(6):
    circuit.rz(inputs[i], i)
for i in range(6):  # the ansatz
    circuit.ry(weights[i], i)
for i in reversed(range(5)):
    circuit.cx(i, i + 1)  # a CNOT: first its control, then its target
for i in range(6):
    circuit.ry(weights[6 + i], i)

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7.6, 3.6))
box = {"boxstyle": "square,pad=0.35", "facecolor": "white", "edgecolor": "0.2"}
places = iter([0, 1.15, 2.85, 4, 4.6, 5.2, 5.8, 6.4, 7.6])
for gate in circuit.data:
    rows = [circuit.find_bit(qubit).index for qubit in gate.qubits]
    if gate.name == "cx" or rows == [0]:  # a new column
        place = next(places)
    if gate.name == "cx":
        ax.plot([place, place], rows, "o-", color="0.1", markersize=6)
        ax.plot(place, rows[1], "o", color="white", mec="0.1", markersize=13)
        ax.plot(place, rows[1], "+", color="0.1", mec="0.1", markersize=13)
    else:
        angle = "".join(f"({each.vector.name}_{{{each.index}}})" for each in gate.params)
        symbol = {"h": "H", "rz": "R_z", "ry": "R_y"}[gate.name]
        ax.text(place, rows[0], f"${symbol}{angle}$", ha="center", va="center", bbox=box)
for i in range(6):
    ax.plot([-0.7, 9.5], [i, i], color="0.2", linewidth=0.8, zorder=1)
    ax.text(9.5, i, rf"$\langle Z_{i} \rangle$", ha="center", va="center", bbox=box)
    feature, output = ("p", "v") if i < 3 else ("q", r"\delta")
    ax.text(-0.8, i, f"qubit {i}: ${feature}_{i % 3 + 1}$", ha="right", va="center")
    ax.text(10.05, i, rf"$\to {output}_{i % 3 + 1}$", va="center")
for name, left, right, colour in [
    ("1. Feature map", -0.55, 1.9, "C5"),
    ("2. Ansatz", 2.05, 8.45, "C7"),
    ("3. Measurement", 8.6, 11.1, "C3"),
]:
    ax.axvspan(left, right, color=colour, alpha=0.25, linewidth=0, zorder=0)
    ax.text((left + right) / 2, -0.75, name, ha="center", weight="bold")
ax.set(xlim=(-2.3, 11.1), ylim=(5.55, -1.2))
ax.set_axis_off()
show_figure(
    figure,
    "circuit",
    "The QNN's circuit and its three parts, after the paper's Fig. 9. Beside each qubit stand the "
    "feature that it takes in and the output that it predicts.",
)

# %% [markdown]
# Read this as a timetable, and not as a wiring diagram: no current flows along the lines.
#
# | Symbol | Meaning |
# |---|---|
# | A horizontal line | One qubit, with time running from left to right. Qubits are numbered from 0. |
# | $H$ | The Hadamard gate, from the pole to the equator |
# | $R_z(a_i)$ | A turn about the $Z$ axis, by feature $i$'s angle |
# | $R_y(w_k)$ | A turn about the $Y$ axis, by weight $k$ |
# | ● joined to ⊕ | One CNOT. The dot is its control, and the circled cross its target. |
# | $\langle Z_i \rangle$ | The measurement of qubit $i$, averaged over many runs |
#
# An average sign lies between −1 and 1. So an ordinary computer stretches it to an *output range*: 0.85 to 1.15 pu for a magnitude, and ±8° for an angle. A prediction is the arctan, then the circuit, then this scaling.

# %%
middle, half = torch.tensor([[1, 0], [0.15, 8]], dtype=torch.float64).repeat_interleave(3, dim=1)


def predict(layer: torch.nn.Module, x: torch.Tensor) -> torch.Tensor:
    return middle + half * layer(torch.atan(x))


# The library builds the same circuit from Qiskit's `real_amplitudes`.
values = np.linspace(0.1, 1.8, 18)
library = power_flow_circuit(6).circuit.assign_parameters(np.r_[values[6:], values[:6]])
assert Operator(circuit.assign_parameters(values)).equiv(library)

# %% [markdown]
# ## What it computes
#
# ### Why six qubits have 64 amplitudes
#
# A quantum state has one amplitude for each outcome that a measurement could give. One qubit has two outcomes. Two qubits have four: 00, 01, 10 and 11. Each further qubit doubles the count, so six have $2^6 = 64$. The list of them all is the *state vector*.
#
# While the qubits are independent, the list holds nothing new. The amplitude of 01 is just the first qubit's $\alpha$ times the second one's $\beta$, as the chances of two coins multiply.
#
# A CNOT can end that. Put its control on the equator, and leave its target at 0. Afterwards the pair gives 00 or 11, each half the time, and never 01 or 10. No two independent coins do that, and the qubits are said to be *entangled*.

# %%
pair = QuantumCircuit(2)
pair.h(0)
pair.cx(0, 1)
assert np.allclose(Statevector(pair).probabilities(), [0.5, 0, 0, 0.5])  # 00, 01, 10, 11

state = Statevector(circuit.assign_parameters(values))  # any angles will do
assert len(state.data) == 64

# %% [markdown]
# In general, simulating entangled qubits takes the whole list, and fifty qubits have about $10^{15}$ amplitudes. That is the hope behind quantum computing. But this circuit's outputs can be found without the list, in three steps.
#
# ### Step 1: what one CNOT does
#
# Call the control $c$ and the target $t$. Write $Z_c$ and $Z_t$ for their signs, $\pm 1$, in a single run. There are four cases.
#
# | Bits before ($c$, $t$) | Bits after | $Z_c$ | $Z_t$ before | $Z_t$ after |
# |:-:|:-:|:-:|:-:|:-:|
# | 0, 0 | 0, 0 | +1 | +1 | +1 |
# | 0, 1 | 0, 1 | +1 | −1 | −1 |
# | 1, 0 | 1, 1 | −1 | +1 | −1 |
# | 1, 1 | 1, 0 | −1 | −1 | +1 |
#
# In every row the control keeps its sign, and the target's new sign is the *product* of the two old ones.
#
# We also need $\langle X \rangle$, because the last $R_y$ mixes it into the height. It too is the average of a sign: the one that a measurement along the $X$ axis would give, in place of $Z$. Split a qubit's two phasors into a part in phase and a part in opposition, like a common and a differential mode. The first part has $X = +1$, and the second $X = -1$.
#
# A flip swaps the two phasors. That leaves the in-phase part alone, and negates the opposed part: it multiplies each part by its own $X_t$. But a CNOT flips only where the control is 1, so this factor lands on the control's $\beta$. And negating $\beta$ negates the control's $X$. So for $X$ the roles are reversed, and the *control* takes the product:
#
# $$
# \begin{aligned}
# Z_c' &= Z_c, & Z_t' &= Z_c Z_t, \\
# X_t' &= X_t, & X_c' &= X_c X_t .
# \end{aligned}
# $$
#
# If the two qubits were independent before, the average of a product is the product of the averages. So a CNOT *multiplies expectation values*, and that is how one output comes to depend on several loads.


# %%
def averages(gates: QuantumCircuit, axis: str) -> list[float]:
    """Each qubit's ⟨X⟩ or ⟨Z⟩, from Qiskit's full state vector."""
    state = Statevector(gates)
    return [state.expectation_value(Pauli(axis), [i]).real for i in range(gates.num_qubits)]


pair = QuantumCircuit(2)
pair.ry(0.7, 0)  # the control
pair.ry(2.0, 1)  # the target
(x_c, x_t), (z_c, z_t) = averages(pair, "X"), averages(pair, "Z")
pair.cx(0, 1)
assert np.allclose(averages(pair, "Z"), [z_c, z_c * z_t])
assert np.allclose(averages(pair, "X"), [x_c * x_t, x_t])

# %% [markdown]
# ### Step 2: the chain
#
# Before the chain the qubits are independent, and each has had the three gates of the first section. A bar marks its coordinates at that moment:
#
# $$
# \begin{aligned}
# \bar X_i &= \cos a_i \cos w_i, \\
# \bar Z_i &= -\cos a_i \sin w_i .
# \end{aligned}
# $$
#
# The chain starts at the bottom of the diagram, and climbs. Qubit $i$ is a target once, and its control, qubit $i - 1$, is then still untouched. So its height becomes $\bar Z_{i-1} \bar Z_i$. Qubit 0 is never a target, which we cover by setting $\bar Z_{-1} = 1$.
#
# The $X$ signs pile up instead. The first CNOT gives qubit 4 the product $\bar X_4 \bar X_5$. The second multiplies that into qubit 3, and so on upwards. Qubit $i$ ends with $\bar X_i \bar X_{i+1} \cdots \bar X_5$.

# %%
a, w = values[:6], values[6:]
bloch_x, bloch_z = np.cos(a) * np.cos(w[:6]), -np.cos(a) * np.sin(w[:6])
chain_z = np.r_[1, bloch_z[:-1]] * bloch_z
chain_x = np.cumprod(bloch_x[::-1])[::-1]

# With its last weights at zero, the circuit ends after the chain.
after_chain = circuit.assign_parameters([*a, *w[:6], *np.zeros(6)])
assert np.allclose(chain_z, averages(after_chain, "Z"), atol=1e-12)
assert np.allclose(chain_x, averages(after_chain, "X"), atol=1e-12)

# %% [markdown]
# ### Step 3: the last rotation
#
# The last $R_y$ turns qubit $i$ by the weight $w_{6+i}$. By the rotation in the first section, the new height is the old height times the cosine, minus the old $X$ times the sine. That is the whole QNN:
#
# $$
# \begin{aligned}
# \langle Z_i \rangle = {} & \bar Z_{i-1} \bar Z_i \, \cos w_{6+i} \\
# & - \bar X_i \bar X_{i+1} \cdots \bar X_5 \, \sin w_{6+i} .
# \end{aligned}
# $$
#
# Our library's `QuantumLayer` turns a Qiskit circuit into a layer for torch, the neural-network library. It uses such a formula wherever the circuit has one. We check the formula and the layer against all 64 amplitudes.

# %%
by_hand = chain_z * np.cos(w[6:]) - chain_x * np.sin(w[6:])

observables = [SparsePauliOp.from_sparse_list([("Z", [i], 1)], 6) for i in range(6)]
assert np.allclose(by_hand, [state.expectation_value(z).real for z in observables], atol=1e-12)

layer = QuantumLayer(circuit, inputs, weights, seed=seed)
layer.weight.data = torch.tensor(w)
assert np.allclose(by_hand, layer(torch.tensor(a)).detach(), atol=1e-12)

# %% [markdown]
# ### Turn a qubit yourself
#
# The sliders set qubit 2's input angle and its first weight. Before you move them, use the formula to predict which outputs will respond.


# %% tags=["hide-input"]
def response(a_2: float, w_2: float) -> list[float]:
    """The six outputs for qubit 2's two angles, in degrees. All other angles are fixed."""
    degrees = np.repeat([10.0, -35, 45], 6)
    degrees[[2, 8]] = a_2, w_2
    return averages(circuit.assign_parameters(np.radians(degrees)), "Z")


def way(a_2: float, w_2: float) -> tuple[np.ndarray, np.ndarray]:
    """Qubit 2's coordinates during its Rz and during its first Ry, each (3, 20)."""
    turn, tilt = np.radians(np.linspace(0, [a_2, w_2], 20)).T
    x, y = np.cos(turn), np.sin(turn)
    return np.array([x, y, 0 * x]), np.array(
        [x[-1] * np.cos(tilt), 0 * y + y[-1], -x[-1] * np.sin(tilt)]
    )


def draw_response(a_2: float, w_2: float) -> Figure:
    figure = plt.figure(figsize=(6.6, 3.1), layout="none")
    sphere = figure.add_axes((0, 0.04, 0.42, 0.8), projection="3d")
    bloch_sphere(sphere)
    for path, colour in zip(way(a_2, w_2), ["C1", "C2"], strict=True):
        sphere.plot(*path, color=colour, linewidth=2.5)
    sphere.plot(*np.c_[[0, 0, 0], path[:, -1]], "o-", color="black", markevery=[1], linewidth=1)
    figure.text(0.21, 0.93, "Qubit 2, before the chain", ha="center")
    ax = figure.add_axes((0.54, 0.17, 0.44, 0.72))
    ax.bar(range(6), response(a_2, w_2), color=COLOURS["QNN"])
    ax.plot(at_zero, "_", color="black", mec="black", markersize=24, label="with both angles at 0°")
    ax.set(title="The circuit's outputs", xlabel="Qubit $i$", ylabel=r"$\langle Z_i \rangle$")
    ax.set(xticks=range(6), yticks=[-1, 0, 1], ylim=(-1, 1))
    ax.legend(loc="upper right", fontsize=8)
    return figure


input_angles, weight_angles, at_zero = [-70, -35, 0, 35, 70], [-90, -45, 0, 45, 90], response(0, 0)
states = pd.DataFrame(
    [
        (a_2, w_2, *way(a_2, w_2)[1][:, -1], i, z, at_zero[i])
        for a_2 in input_angles
        for w_2 in weight_angles
        for i, z in enumerate(response(a_2, w_2))
    ],
    columns=["a_2_degree", "w_2_degree", *"XYZ", "qubit", "output", "output_at_zero"],
)
show_explorer(
    draw_response,
    {
        "Input angle a₂": {f"{number(each)}°": each for each in input_angles},
        "Weight w₂": {f"{number(each)}°": each for each in weight_angles},
    },
    "response",
    "One qubit's two angles, and the response of the circuit's six outputs. On the sphere, the "
    "input turns the qubit along the equator, and the weight then tilts it. The other inputs stay "
    "at 10°, the other first weights at −35°, and the last weights at 45°.",
    states,
    start=[3, 1],
)

# %% [markdown]
# Outputs 0 to 2 depend on $\bar X_2$, and outputs 2 and 3 on $\bar Z_2$. Outputs 4 and 5 depend on neither, and never move. Now change the sign of the input angle: the point crosses the sphere, but no output changes.
#
# The formula says three things about this QNN.
#
# 1. **It offers no quantum speed-up.** A laptop evaluates these few products for any number of qubits.
# 2. **It cannot tell a load from a generator.** A feature enters only through $\cos(\arctan x) = 1/\sqrt{1 + x^2}$, which is the same for $x$ and $-x$, and flat near zero.
# 3. **Its trend is the wrong way round.** Both terms *shrink* towards zero as the loads grow, while a real voltage angle grows in size. On a range centred on 0°, only a near cancellation of the two terms can follow that trend. What is then left is too small to reach the angle's level.
#
# ## Gradients on a quantum computer
#
# Training moves each weight a little in the direction that lowers the error. For that it needs the *gradient*: the derivative of the error by every weight. A classical network works back through the values in its layers, which torch's *autograd* does for us. A quantum computer cannot, because it shows nothing of its inner state.
#
# But each weight appears in our formula through one cosine and one sine. With the other angles fixed, an output is a sine wave in it, $A \cos(w_k + \varphi) + B$, for some constants $A$, $\varphi$ and $B$. A quarter turn ahead the wave is $B - A \sin(w_k + \varphi)$, and a quarter turn behind it is $B + A \sin(w_k + \varphi)$. Half their difference is exactly the derivative. This is the *parameter-shift rule*:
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
tangent = pd.DataFrame({"tangent_w": w[6] + near, "tangent_z": wave.z[40] + shifted[6] * near})
left.plot(tangent.tangent_w, tangent.tangent_z, color="black", label="the rule's slope")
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
    pd.concat([wave, twelve, tangent], axis=1),
)

# %% [markdown]
# On the left, the two shifted points lie half a period apart, yet they give the exact tangent between them. Large shifts suit a quantum computer, whose outputs are too noisy for a small finite difference. On the right, a weight that the formula leaves out of $\langle Z_0 \rangle$ has no gradient.
#
# ## The same steps as Qiskit's own network
#
# The rule costs two circuits for each weight and each row. Qiskit Machine Learning's `EstimatorQNN` runs them one by one, and at that pace the paper's 8,000 steps take many hours. So we take a few real steps with it, and the same steps with our layer, from the same weights.
#
# The error to lower, or *loss*, is the mean squared error (MSE) of the six outputs. The optimiser Adam turns each gradient into a step.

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
    table.reset_index(),
    "reference_steps",
    f"The loss on four rows at each step. Afterwards the weights differ by {number(gap)} at most, "
    "with Qiskit's kept in single precision.",
    formats=dict.fromkeys(table, "{:.5f}".format),
)

# %% [markdown]
# The two columns agree, so our layer can stand in for Qiskit's.
#
# ## The whole training
#
# Now the paper's experiment. It trains on 128 load cases, or *rows*, some of them [corrupted](02_datasets.ipynb#corruption), in batches of 16. One pass over them is an *epoch*. We repeat everything for several seeds, each with its own rows and first weights.
#
# The paper names no learning rate, or step size, for the QNN. So we start with the one that it gives for its [classical network](03_nn_sensitivity.ipynb#which-settings). By default we use exact expectation values; the [next chapter](05_shots_and_noise.ipynb) shows what measuring them changes.
#
# Two baselines set the scale. *Mean* ignores the loads, and always predicts the average voltages. *Linear regression* makes each output a weighted sum of the loads, plus a constant.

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
for name, style in [("Mean", "--"), ("Linear regression", ":")]:
    curves[name] = level = interval(scores[scores.model == name].train_mse).value
    ax.axhline(level, color=COLOURS[name], linestyle=style, label=name)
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
# A model is of some use only once its curve is below the mean's line. A curve that is still falling at the end asks for larger steps, which we try next.
#
# ## Other readings of the QNN
#
# The paper leaves several things open, and we should not blame the circuit for our own *reading* of them. Here are three. [The comparison](07_comparison.ipynb#crossing-the-open-choices) crosses them with more.
#
# - **The learning rate.** We *tune* it: each seed's validation rows, which are kept apart from both training and testing, choose one.
# - **The encoding.** The text says $R_z(\arctan x)$, but Qiskit's `ZFeatureMap`, which it names, turns twice as far.
# - **The output ranges.** The paper derives them from its data's bounds plus a margin. We apply that rule to our own training rows, with a margin of 10%. The printed ranges are for three loads whose usual voltages lie within them, and any other grid uses the rule.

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
# Further left is better, and each grid line is a factor of ten. Compare the rows with the printed ranges and with the rule's, to see how much hangs on the scaling alone.
#
# An MSE does not say *how* a model is wrong. For that we plot its predictions against the truth.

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
    points.assign(perfect_model=points.true_degree),
)

# %% [markdown]
# A level cloud means that the model gives much the same angle whatever the loads. A cloud that slopes against the line is the reversed trend that the formula predicts for a range centred on 0°. And no weights can give an angle outside the output range.
#
# ## What this means for an engineer
#
# The last figure gathers the experiment. The distance between the two QNN rows is what tuning gains, and the baselines show whether that is enough.

# %% tags=["hide-input"]
summary = pd.concat(
    [
        first[:n_seeds].assign(reading="QNN, untuned"),
        best.reset_index().assign(reading="QNN, tuned"),
        first[n_seeds:].replace({"reading": {"Mean": "Always predict the mean"}}),
    ]
)[["model", "reading", "seed", "test_mse"]]
figure, ax = plt.subplots(figsize=(6.4, 2.2))
dots(ax, summary, "test_mse", "reading")
ax.set_xlabel("Mean squared error of the voltages (pu² and degrees²)")
show_figure(
    figure,
    "against_baselines",
    "The error of the quantum neural network (QNN) and of two simple baselines, on load cases that "
    "they were not trained on. Further left is better. Tuning chooses the QNN's learning rate and "
    "its input and output scalings. Dots are independent repeats, and diamonds are their geometric "
    "means, with 95% intervals.",
    summary,
)


# %% tags=["remove-input"]
def answer(tuned: pd.Series, mse: pd.DataFrame) -> str:
    """From each seed's test MSE: the tuned QNN's, and a column for each model of the first run."""
    ratio = interval(tuned / mse["Linear regression"])
    finding = ratio.against(
        1,
        "After tuning, the quantum neural network predicts voltages better than linear regression",
        "Even after tuning, the quantum neural network predicts voltages worse than linear regression",
        "After tuning, the quantum neural network is not clearly better or worse than linear regression",
    )
    after, before = (
        interval(errors / mse["Mean"]).against(1, "better", "worse", "not clearly better or worse")
        for errors in (tuned, mse["QNN"])
    )
    return (
        f"**{finding}.** Its mean squared error is {number(ratio.value)} times as large (95% "
        f"interval: {number(ratio.low)} to {number(ratio.high)}). Compared with always predicting "
        f"the mean, it is {before} without tuning, and {after} with it. The circuit reduces to a "
        "short formula that a laptop evaluates, so it offers no quantum speed-up."
    )


show_answer(answer(best.test_mse, mse), figure="against_baselines")

# %% [markdown]
# A QNN is a curve fit, whose family of curves is set by its gates. Judge it as you would any other fit. Ask whether those curves can have the shape of the physics, and whether the output range covers every voltage that you care about. Then compare it with linear regression on the same rows.
#
# The chapter shows the limits of this one circuit, with two weights for each qubit and a fixed scaling. It does not show limits of quantum models in general, and nothing here ran on quantum hardware. The [hybrid network](06_qcnn.ipynb) lets classical layers choose the scaling, and [the fair trial](13_fair_trial.ipynb#the-quantum-side) builds stronger circuits.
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
