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
# Part I gave a quantum model an ordinary task. Part II turns the question around: what would a task have to look like for a quantum learner to win? This chapter sets out the attack that [Nader, Dubois and Kundur](https://doi.org/10.3389/fenrg.2023.1061602) imagine, and the circuit at its centre. It follows sections 2 to 5 of their work, which is "the paper" throughout Part II, and *Paper 2* in the verdicts.
#
# One change of [notation](../book/notation.md) comes with it: $x$ is now a time, and $y$ is a meter's reading at that time. The [glossary](../book/glossary.md) explains the terms.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import Pauli, Statevector, partial_trace

from gridqml.fdi import Waveforms
from gridqml.parameters import Seed, Share, Shots, Time, Wavelength, check
from gridqml.quantum import QuantumFeatures, hardware_noise
from gridqml.report import COLOURS, bloch_sphere, number, say, show_figure, show_table, use_style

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
# In a *false-data injection* an attacker changes what a meter reports, so that whatever relies on the meter does the wrong thing. The paper looks ahead to a grid in which a meter's samples steer some quantum device. The attacker picks samples that look like ordinary noise but upset that device. A detector has to tell the two kinds apart, one sample at a time.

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
    "scenario",
    "An attacker feeds false samples to a meter that steers a quantum device, after the paper's "
    "Figs. 1 and 2. A sample is a time $x$ and a reading $y$. One detector sees the sample itself, "
    "and the other sees what it does to the quantum device.",
)

# %% [markdown]
# ## Why quantum data?
#
# The paper is sceptical of quantum learning on ordinary data, for two reasons. The speed-ups that survive a fair account of loading the data are small polynomial ones. And error correction makes each quantum operation so much slower that a small speed-up pays only on problems too large to run at all.
#
# Data that *come from* a quantum process are different. A classical learner may have to simulate the process to make sense of them, at a cost that doubles with each qubit. No such device is on the grid today, so the paper makes one up. It is an existence argument: its labels are built to favour the quantum learner, and it says so.
#
# ## The device
#
# The device is a chain of three [qubits](04_qnn.ipynb#a-qubit-is-a-pair-of-phasors). Random rotations $U$, drawn once, prepare them. Then the sample's two numbers set how strongly neighbours interact (the paper's Eq. 2):
#
# $$
# |\psi(x, y)\rangle = \left[ e^{-\mathrm{j}\, t y \mathcal{H}_1 / 10}\; e^{-\mathrm{j}\, t x \mathcal{H}_0 / 10} \right]^{10} U\, |000\rangle,
# \qquad \mathcal{H}_k = X_k X_{k+1} + Y_k Y_{k+1} + Z_k Z_{k+1} .
# $$
#
# Read this from the right. $|000\rangle$ is the starting state, a vector of eight complex numbers, and everything to its left is an $8 \times 8$ matrix. $X_k$, $Y_k$ and $Z_k$ are the *Pauli matrices* of qubit $k$, whose averages are its three coordinates on the Bloch sphere. The *Hamiltonian* $\mathcal{H}$ is an energy, and $e^{-\mathrm{j}t\mathcal{H}}$ moves a state forward in time under it, as $e^{At}$ does for a linear electrical circuit.
#
# The two interactions are meant to act at once. Alternating them in ten short *Trotter steps* approximates that. The paper's print has lost the plus signs in $\mathcal{H}$, which we restore. The *evolution time* $t$ is a setting of the device, apart from the sample's time $x$, and by default we take it to be 1.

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
# ## From a state to nine numbers
#
# The detector does not get the whole state. It gets each qubit's *reduced* state: the point $(\langle X \rangle, \langle Y \rangle, \langle Z \rangle)$ that describes that qubit when the others are ignored. Three qubits give nine *quantum features*, $\phi(x, y)$. A qubit that is entangled with the others has no sharp direction of its own, so its point lies inside the Bloch sphere. We compute the features along one random waveform, of the [kind that the paper searches](11_waveform_evolution.ipynb#a-family-of-waveforms).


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
# ## What the device does to time
#
# The paths wind round and round, and one identity says why. $\mathcal{H}_k$ equals $2\,\mathrm{SWAP} - 1$, where SWAP exchanges the two qubits' states. So an interaction of strength $x$ swaps two qubits back and forth, and returns them whenever $tx$ has grown by $\pi/2$. The device folds the time axis up like a coil.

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
ax.set(xlabel="Time between two samples", ylabel="Mean distance of their features")
show_figure(
    figure,
    "recurrence",
    "How different two samples look to the device, against the time between them. The dotted lines "
    rf"are multiples of $\pi / 2t$ = {number(period)}. A learner that sees only $(x, y)$ has to "
    "discover this period, while a learner that sees the features is given it.",
    lags,
)

# %% [markdown]
# ## Measuring the features
#
# Hardware measures along one axis at a time, so each sample needs three circuits, each with many [shots](05_shots_and_noise.ipynb#from-counts-to-a-number). We take real counts from Qiskit Aer for 40 samples, without noise and with a [depolarising error](05_shots_and_noise.ipynb#four-hardware-errors).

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
    f"Features from {shots:,} shots against the exact ones, whose RMS size is "
    f"{number(np.sqrt(np.mean(exact**2)))}. The noise strikes after every gate, and the ten steps "
    "compile to 60 CNOTs.",
)

# %% [markdown]
# Everything in this chapter runs on a laptop, because three qubits are eight complex numbers. Keep that in mind through Part II. Its "quantum" features are a classical computation, and a gap in their favour shows that they suit the labels. It does not show that a quantum computer is needed. The [next chapter](10_kernel_labelling.ipynb) makes those labels.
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
# **2.** How far are ten Trotter steps from letting both interactions act at once?

# %% tags=["solution"]
error = bloch - QuantumFeatures(2, seed, time, steps=2000)(rows)
near = abs(rows[:, 0]) < 2
say(
    f"Against 2,000 steps, the features' RMS error is {number(np.sqrt(np.mean(error[near] ** 2)))} "
    f"for $|x| < 2$, and {number(np.sqrt(np.mean(error[~near] ** 2)))} beyond. That does the "
    "argument no harm: the device *is* the ten-step circuit."
)
