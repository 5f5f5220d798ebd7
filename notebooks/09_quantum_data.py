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
# # Quantum data on the grid
#
# What would a grid's data have to look like for a quantum learner to win? [Nader, Dubois and Kundur](https://doi.org/10.3389/fenrg.2023.1061602) imagine a meter that steers a quantum device, and an attacker who forges its samples. What does that device do to a sample, and does it take a quantum computer to find out? This chapter follows sections 2 to 5 of their work, which is "the paper" throughout Part II, and *Paper 2* in the verdicts.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import Pauli, Statevector, partial_trace
from scipy.linalg import expm

from gridqml.fdi import Waveforms
from gridqml.parameters import Seed, Share, Shots, Time, Wavelength, check
from gridqml.quantum import QuantumFeatures, hardware_noise
from gridqml.report import (
    COLOURS,
    bloch_sphere,
    number,
    say,
    show_answer,
    show_figure,
    show_table,
    use_style,
)

# %% tags=["parameters"]
seed: Seed = 0  # draws the waveform and the random rotations
wavelength: Wavelength = 5.0  # the shortest wavelength in the waveform
time: Time = 1.0  # how long the circuit's evolution runs
shots: Shots = 1024  # measurements per circuit
noise_level: Share = 0.01  # the depolarising error of each gate

# %% tags=["hide-input"]
parameters = check(globals())
use_style({"Classical network": "blue", "Quantum features": "vermilion"})

# %% [markdown]
# ## The attack
#
# A grid is run from its meters. In a *false-data injection* an attacker changes what a meter reports, so that whatever relies on the meter does the wrong thing. The paper looks ahead to a grid in which a meter's samples steer some quantum device. The attacker picks samples that look like ordinary noise but upset that device.
#
# A detector has to tell the two kinds apart, one sample at a time. A *sample* is two numbers: a time $x$, and the voltage or current $y$ that the meter read then. This is a change of [notation](../book/notation.md) from Part I, where $x$ and $y$ were a model's inputs and outputs.

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7.6, 3))
quantum, classical = COLOURS["Quantum features"], COLOURS["Classical network"]
boxes = {
    "grid": (0, 1, "Voltage or\ncurrent", "0.3"),
    "meter": (1, 1, "Meter", "0.3"),
    "attacker": (1, 2, "Attacker", "black"),
    "device": (2.3, 1, "Quantum\ndevice", quantum),
    "quantum": (3.7, 1, "Detector on\nquantum features", quantum),
    "classical": (3.7, 0, "Classical\ndetector", classical),
}
patches = {}
for name, (x, y, text, colour) in boxes.items():
    box = {"boxstyle": "round,pad=0.6", "facecolor": "white", "edgecolor": colour, "linewidth": 2}
    patches[name] = ax.text(x, y, text, ha="center", va="center", bbox=box).get_bbox_patch()
arrows = [("grid", "meter"), ("attacker", "meter"), ("meter", "device"), ("device", "quantum")]
for start, end in [*arrows, ("meter", "classical")]:
    style = {"arrowstyle": "-|>", "color": "0.3", "patchA": patches[start], "patchB": patches[end]}
    bend = {"connectionstyle": "angle,angleA=90,angleB=0"} if end == "classical" else {}
    ax.annotate("", boxes[end][:2], boxes[start][:2], arrowprops=style | bend)
for x, y, text in [
    (1.35, 1.5, "false samples"),
    (1.62, 1.1, "$(x, y)$"),
    (2.88, 1.1, "state"),
    (2.3, 0.1, "$(x, y)$"),
]:
    ax.text(x, y, text, ha="center")
ax.text(3.7, 0.45, "normal or false?", ha="center", style="italic")
ax.set(xlim=(-0.45, 4.3), ylim=(-0.4, 2.35))
ax.set_axis_off()
show_figure(
    figure,
    "scenario_diagram",
    "An attacker feeds false samples to a meter that steers a quantum device, after the paper's "
    "Figs. 1 and 2. A sample is a time $x$ and a reading $y$. One detector sees the sample itself, "
    "and the other sees what it does to the quantum device.",
)

# %% [markdown]
# Follow the two routes from the meter. Both detectors start from the same two numbers, so the upper one has no extra information. It can win only if the device puts those numbers into a form that is easier to learn from.
#
# ## Why quantum data?
#
# The paper is sceptical of quantum learning on ordinary data, such as the loads and voltages of Part I. Once the cost of loading the data is counted, the known speed-ups are modest: $n$ operations in place of $n^2$, say. And correcting a quantum computer's errors makes each operation far slower. So a modest speed-up pays only on problems too large to run at all.
#
# Data that *come from* a quantum process are different. A classical learner may have to simulate the process to make sense of them, at a cost that doubles with each qubit. No such device is on the grid today, so the paper makes one up. Its aim is to show that a quantum learner *can* win: its labels are built to favour that learner, and it says so.
#
# ## Two coupled qubits
#
# The device is built from one part, a coupling between two [qubits](04_qnn.ipynb#a-qubit-is-a-pair-of-phasors). Two qubits have four amplitudes, one for each of the outcomes 00, 01, 10 and 11. We write the vector of them as $|\psi\rangle$. The state $|01\rangle$ is the vector in which that one outcome has amplitude 1.
#
# A linear electrical network obeys $\dot s = A s$, where $s$ holds its currents and voltages. After a time $t$ its state is the matrix exponential $e^{At}$ times the state at the start. A quantum system obeys the same kind of equation, with $-\mathrm{j}\mathcal{H}$ in the place of $A$:
#
# $$
# |\psi(t)\rangle = e^{-\mathrm{j} t \mathcal{H}}\, |\psi(0)\rangle .
# $$
#
# The matrix $\mathcal{H}$ is the *Hamiltonian*, and stands for the system's energy. Its eigenvalues are real, so the state oscillates and never decays, like a network of inductors and capacitors with no resistance.
#
# Hamiltonians are written with the three *Pauli matrices*, which act on one qubit's two amplitudes:
#
# $$
# \begin{gathered}
# X = \begin{pmatrix} 0 & 1 \\ 1 & 0 \end{pmatrix}, \quad
# Y = \begin{pmatrix} 0 & -\mathrm{j} \\ \mathrm{j} & 0 \end{pmatrix}, \\
# Z = \begin{pmatrix} 1 & 0 \\ 0 & -1 \end{pmatrix}.
# \end{gathered}
# $$
#
# You have met them as the axes of the Bloch sphere. For amplitudes $\psi = (\alpha, \beta)$, the product $\psi^\dagger Z \psi$ is $|\alpha|^2 - |\beta|^2$, the height $\langle Z \rangle$. The dagger is the conjugate transpose, and $X$ and $Y$ give the other two coordinates in the same way. The paper couples qubit $k$ to its neighbour equally along all three axes:
#
# $$
# \mathcal{H}_k = X_k X_{k+1} + Y_k Y_{k+1} + Z_k Z_{k+1} .
# $$
#
# Here $X_k X_{k+1}$ applies $X$ to both qubits. As a matrix it is the Kronecker product, `np.kron`. The paper's print has lost the plus signs, which we restore.
#
# Add up the three matrices, and something simple appears. The sum is $2\,\mathrm{SWAP} - I$, where $I$ is the identity and SWAP exchanges the two qubits' states. We check that, and then let the coupling act on two qubits that start at opposite poles.

# %%
X, Y, Z = (Pauli(axis).to_matrix() for axis in "XYZ")
coupling = np.kron(X, X) + np.kron(Y, Y) + np.kron(Z, Z)
swap = np.eye(4)[[0, 2, 1, 3]]  # exchanges the amplitudes of 01 and 10
assert np.allclose(coupling, 2 * swap - np.eye(4))

durations = np.linspace(0, np.pi, 201)
states = np.array([expm(-1j * t * coupling) @ [0, 1, 0, 0] for t in durations])
signs = [[1, 1], [1, -1], [-1, 1], [-1, -1]]  # of 00, 01, 10 and 11: a 0 counts +1
heights = abs(states) ** 2 @ signs
assert np.allclose(heights[:, 0], np.cos(4 * durations))

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(6.4, 2.6))
ax.plot(durations, heights[:, 0], label="starts as 0")
ax.plot(durations, heights[:, 1], "--", label="starts as 1")
ax.set_xticks(np.pi / 4 * np.arange(5), ["0", "π/4", "π/2", "3π/4", "π"])
ax.set(
    xlabel="Time $t$ for which the coupling acts (no unit)", ylabel=r"Height $\langle Z \rangle$"
)
figure.legend(loc="outside upper right", ncols=2)
show_figure(
    figure,
    "exchange",
    "Two coupled qubits exchange their states, again and again. Each line is one qubit's height on "
    "its Bloch sphere.",
    pd.DataFrame({"t": durations, "z_from_0": heights[:, 0], "z_from_1": heights[:, 1]}),
)

# %% [markdown]
# The two qubits trade places, as two coupled resonators pass their energy to and fro. Two swaps undo each other, so $\mathrm{SWAP}^2 = I$, and Euler's formula holds for it as for a number:
#
# $$
# e^{-\mathrm{j} t \mathcal{H}_k} = e^{\mathrm{j} t} \left( I \cos 2t - \mathrm{j}\, \mathrm{SWAP} \sin 2t \right).
# $$
#
# The factor in front turns all amplitudes alike, and no measurement sees it. At $t = \pi/4$ only the swap is left, and at $t = \pi/2$ the qubits are back where they began. Where the lines cross, the state is half swapped, and the two qubits are entangled.
#
# ## The device
#
# The device is a chain of three qubits, and so has two couplings. A sample sets their strengths: $x$ that between qubits 0 and 1, and $y$ that between qubits 1 and 2. The whole Hamiltonian is $x \mathcal{H}_0 + y \mathcal{H}_1$.
#
# A quantum computer offers gates on one or two qubits, so it cannot apply both couplings in one gate. Nor can it apply all of one and then all of the other. They share the middle qubit, so their order matters. The remedy is to alternate them in short turns, each pair of which is a *Trotter step*. As with the time step of a transient simulation, shorter steps give a smaller error. The paper takes ten (its Eq. 2):
#
# $$
# \begin{aligned}
# |\psi(x, y)\rangle &= (\text{step})^{10}\; U\, |000\rangle, \\
# \text{step} &= e^{-\mathrm{j}\, t y \mathcal{H}_1 / 10}\; e^{-\mathrm{j}\, t x \mathcal{H}_0 / 10} .
# \end{aligned}
# $$
#
# Read this from the right. $|000\rangle$ is the starting state, a vector of eight amplitudes, and everything to its left is an $8 \times 8$ matrix. $U$ turns each qubit by random angles, drawn once for all samples. Without it the three qubits would be alike, and swapping them would change nothing.
#
# The *evolution time* $t$ is a setting of the device, and by default we take it to be 1. Do not confuse it with the sample's time $x$, which the device treats as a strength. In Qiskit, the gate $R_{XX}(a)$ is $e^{-\mathrm{j} a X_k X_{k+1} / 2}$, and likewise for $Y$ and $Z$. The order of these three does not matter, so together they make one coupling exactly.

# %%
chain = QuantumFeatures(columns=2, seed=seed, time=time)

sample = Parameter("x"), Parameter("y")
step = QuantumCircuit(3)
for k in range(2):
    for gate in (step.rxx, step.ryy, step.rzz):
        gate(2 * time / 10 * sample[k], k, k + 1)

circuit = chain.rotations()
for _ in range(10):
    circuit.compose(step, inplace=True)

# %% tags=["hide-input"]
drawn = chain.rotations()
drawn.barrier()
show_figure(
    drawn.compose(step).draw("mpl", fold=-1, scale=0.62),
    "circuit",
    "The device's circuit: the random rotations, and the first of the ten Trotter steps.",
)

# %% [markdown]
# Each horizontal line is a qubit, $q_0$ to $q_2$, and time runs from left to right. Left of the grey divider is $U$: each box turns one qubit about one axis, by the angle in radians that it shows. To the right, a box across two lines is $R_{XX}$ or $R_{YY}$, and two joined dots are $R_{ZZ}$. The sample enters only through their angles. Nothing in this circuit is trained.
#
# ## From a state to nine numbers
#
# The detector does not get the whole state. It gets each qubit's *reduced* state: the point $(\langle X \rangle, \langle Y \rangle, \langle Z \rangle)$ that describes that qubit when the others are ignored. Three qubits give nine *quantum features*, written $\phi(x, y)$.
#
# A qubit that is entangled with the others has no sharp direction of its own, so its point lies inside the Bloch sphere. The half-swapped qubits above are the extreme case: each sits at the centre.
#
# In the code, `partial_trace` does the ignoring. We compute the features along one random waveform, of the [kind that the paper searches](11_waveform_evolution.ipynb#a-family-of-waveforms), and check the library against Qiskit.


# %%
def nine_features(row: np.ndarray) -> list[float]:
    state = Statevector(circuit.assign_parameters(row))
    reduced = [partial_trace(state, [k for k in range(3) if k != qubit]) for qubit in range(3)]
    return [rho.expectation_value(Pauli(axis)).real for rho in reduced for axis in "XYZ"]


family = Waveforms(wavelength, noise="once")
rows = family.rows(family.draw(np.random.default_rng(seed), 1)[0])
bloch = chain(rows)  # the library does all 1,000 rows at once

assert np.allclose(bloch[::100], [nine_features(row) for row in rows[::100]], atol=1e-9)

# %% tags=["hide-input"]
figure = plt.figure(figsize=(7.6, 4.6))
cells = figure.add_gridspec(2, 3, height_ratios=[1, 2])
ax = figure.add_subplot(cells[0, :])
ax.scatter(*rows.T, c=rows[:, 0], s=4, cmap="viridis")
ax.set(xlabel="Time $x$ (no unit)", ylabel="Reading $y$")
for qubit, path in enumerate(np.hsplit(bloch, 3)):
    ax = figure.add_subplot(cells[1, qubit], projection="3d")
    bloch_sphere(ax, zoom=1.3)
    ax.scatter(*path.T, c=rows[:, 0], s=3, cmap="viridis", depthshade=False)
    ax.set_title(f"Qubit {qubit}")
names = [f"{axis}{qubit}" for qubit in range(3) for axis in "XYZ"]
show_figure(
    figure,
    "bloch_paths",
    "A waveform, and the path that it traces in each qubit's Bloch sphere, coloured by time. Where "
    "colours mingle, samples that are far apart in time look alike to the device.",
    pd.DataFrame(np.c_[rows, bloch], columns=["x", "y", *names]),
)

# %% [markdown]
# Follow the colours. The waveform passes from dark to light once, but a qubit's path may pass the same place in many colours.
#
# ## What the device does to time
#
# The exchange of two qubits explains the loops. A coupling of strength $x$ that acts for a time $t$ does what one of strength 1 does in a time $tx$. So it returns qubits 0 and 1 whenever $tx$ has grown by $\pi/2$. The device winds the time axis up like a coil, with a period of $\pi / (2t)$.
#
# That is exact only where $y$ is zero, since the second coupling disturbs the first. To see how much of it survives on a waveform, we take all pairs of samples a given time apart, and average the distance between their nine features.

# %%
distances = np.linalg.norm(bloch[:, None] - bloch, axis=-1)
lags = pd.DataFrame({"lag": rows[:350, 0] - rows[0, 0]})
lags["distance"] = [np.diagonal(distances, k).mean() for k in lags.index]

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(6.4, 2.8))
ax.plot(lags.lag, lags.distance, color=quantum)
period = np.pi / 2 / time
ax.vlines(
    np.arange(period, lags.lag.max(), period), 0, lags.distance.max(), "0.4", ":", linewidth=1
)
ax.set(xlabel="Time between two samples (no unit)", ylabel="Mean distance of their features")
show_figure(
    figure,
    "recurrence",
    "How different two samples of a waveform look to the quantum device, against the time between "
    "them. Zero means that it cannot tell them apart. Dotted lines mark any multiples of the "
    f"device's period, {number(period)}, that fall in this range.",
    lags.assign(period=period),
)

# %% [markdown]
# Look for dips at the dotted lines. In a dip, samples that are far apart in time look alike to the device. A learner that sees only $(x, y)$ has to discover this period, while a learner that sees the features is given it. That is the quantum learner's head start in the chapters that follow.
#
# ## Measuring the features
#
# So far we have read the features off the amplitudes, which only a simulator can do. Hardware gives one bit for each qubit, along one axis at a time. So each sample needs three circuits, for $X$, $Y$ and $Z$, and each must be run many times and averaged. One run is a [shot](05_shots_and_noise.ipynb#from-counts-to-a-number).
#
# We take such counts for 40 samples from Aer, Qiskit's simulator. We do it once with perfect gates, and once with a [depolarising error](05_shots_and_noise.ipynb#four-hardware-errors), which now and then replaces a qubit's state by a random one.

# %%
few = rows[::25]
measured = {
    "Shots alone": chain.measure(few, shots, seed),
    f"With {100 * noise_level:g}% depolarising": chain.measure(
        few, shots, seed, noise_model=hardware_noise("depolarising", noise_level)
    ),
}

# %% tags=["hide-input"]
exact = chain(few)
table = pd.DataFrame(
    [
        (name, np.sqrt(np.mean((z - exact) ** 2)), (z * exact).sum() / (exact**2).sum())
        for name, z in measured.items()
    ],
    columns=["Measured", "RMS error", "Share of the signal that is left"],
)
show_table(
    table,
    "measured",
    f"Features from {shots:,} shots against the exact ones, whose root-mean-square (RMS) size is "
    f"{number(np.sqrt(np.mean(exact**2)))}. The noise strikes after every gate, and the ten steps "
    "compile to 60 controlled-NOT (CNOT) gates.",
)


# %% tags=["remove-input"]
def describe_device(lags: pd.DataFrame, period: float, error: float, left: float) -> str:
    """The answer, from the features' distance at each lag and the share that noise leaves."""
    if 8 * lags.lag[1] <= period <= lags.lag.max():
        half, whole = np.interp([period / 2, period], lags.lag, lags.distance)
        verb = "nearly repeat" if whole < half / 2 else "change"
        pattern = (
            f"These *quantum features* {verb} as time goes on: samples one period apart differ "
            f"{whole / half:.0%} as much as samples half a period apart."
        )
    else:
        pattern = (
            f"The period of these *quantum features*, {number(period)}, is too "
            f"{'long' if period > lags.lag.max() else 'short'} to show in our samples."
        )
    return (
        "**The device turns each sample into nine numbers, and an ordinary computer can work them "
        f"out exactly.** {pattern} On a simulated quantum computer with an error of "
        f"{100 * error:g}% in each gate, {max(left, 0):.0%} of their signal is left."
    )


show_answer(describe_device(lags, period, noise_level, table.iloc[-1, -1]), figure="recurrence")

# %% [markdown]
# The last column is the slope of the measured features against the exact ones, so 1 means that nothing is lost. Shots only scatter a feature about its true value, and more of them cure that. Depolarising pulls every qubit towards the centre of its sphere, and no number of shots brings it back.
#
# ## What this means for an engineer
#
# Think of the device as a fixed nonlinear filter, with two numbers in and nine out. It adds no information to a meter's sample. Like a Fourier transform, it can make some patterns easier to see, and others harder.
#
# Three qubits are eight complex numbers, so this filter runs on any computer. Keep that in mind through Part II. A result in favour of the quantum features shows that they suit the labels. It does not show that a quantum computer is needed.
#
# Nor does this chapter show that a real device would behave so. The chain is an invention, its time has no unit, and its period has nothing to do with the grid's frequency. And no sample has yet been called false. The [next chapter](10_kernel_labelling.ipynb) makes those labels.
#
# ## Exercises
#
# **1.** Swapping qubits cannot change the *sum* of their three Bloch vectors. Check that, and count the features that are really free.

# %% tags=["solution"]
total = bloch.reshape(-1, 3, 3).sum(axis=1)
say(
    f"Over all samples the sum moves by {number(np.ptp(total, axis=0).max())}. The nine features "
    f"span {np.linalg.matrix_rank(bloch - bloch.mean(axis=0), tol=1e-8)} directions."
)

# %% [markdown]
# **2.** How far are ten Trotter steps from letting both couplings act at once?

# %% tags=["solution"]
error = bloch - QuantumFeatures(2, seed, time, steps=2000)(rows)
near = abs(rows[:, 0]) < 2
say(
    f"Against 2,000 steps, the features' RMS error is {number(np.sqrt(np.mean(error[near] ** 2)))} "
    f"for $|x| < 2$, and {number(np.sqrt(np.mean(error[~near] ** 2)))} beyond. That does the "
    "argument no harm: the device *is* the ten-step circuit."
)
