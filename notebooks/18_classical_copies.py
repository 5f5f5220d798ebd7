# ---
# jupyter:
#   gridqml:
#     cost: 7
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
# # Classical copies
#
# A quantum circuit offers no advantage if a laptop can copy it, or if it cannot be trained or measured. Does any of the book's circuits escape both? We try three ways to copy a circuit, and count the measurements that it needs. [Your own circuits](../book/reference/own-model.md#can-a-laptop-copy-it) can take the same test.

# %% tags=["hide-input"]
import math
import timeit
import warnings
from collections.abc import Callable
from fractions import Fraction
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from qiskit import QuantumCircuit
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator
from scipy import linalg
from scipy.spatial.distance import pdist

from gridqml.grid import load_grid, trial_rows
from gridqml.learn import HeldCircuit, held_circuits
from gridqml.parameters import (
    Count,
    Depths,
    ModelsFile,
    QubitCounts,
    Rate,
    RowCount,
    Seed,
    SeedCount,
    Spans,
    Widths,
    check,
    draw_seeds,
)
from gridqml.quantum import (
    Circuit,
    FidelityKernel,
    QuantumFeatures,
    QuantumLayer,
    basic_gates,
    power_flow_circuit,
)
from gridqml.report import (
    about,
    duration,
    escape,
    interval,
    lines,
    listed,
    offer,
    say,
    show_advice,
    show_answer,
    show_figure,
    show_table,
    use_style,
)
from gridqml.runtime import Stream
from gridqml.trial import Rules, load_contenders, load_detectors, reuploading_circuit

# %% tags=["parameters"]
models: ModelsFile = ""  # a Python file with your own `contenders` or `detectors`
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 5  # independent repeats, each with its own random weights
tolerance: Rate = 0.05  # the error that a copy may have, as a share of the outputs' spread
most_values: Count = 100_000  # the largest grid of values that an exact copy may ask for
rows: RowCount = 512  # of data, from which random features learn
input_ranges: Spans = [0.1, 0.3, 1.0, 3.14]  # the inputs vary by up to so much either way
widths: Widths = [8, 24, 64]  # qubits of the chains that matrix product states copy
uploads: Depths = [3, 5, 7]  # how often those chains take in their inputs
gradient_qubits: QubitCounts = [4, 6, 8, 10, 12]  # for the gradients and the kernels
gradient_depths: Depths = [3, 7]  # fixed numbers of uploads, for the gradients

# %% tags=["hide-input"]
parameters = check(globals())
use_style({"Fidelity kernel": "violet", "Projected kernel": "vermilion"})
seeds, widest = draw_seeds(seed, n_seeds), max(input_ranges)

# %% [markdown]
# ## What a copy must do
#
# A circuit is a function. Numbers go in as the angles of its gates, and the means of its measurements come out. A *copy* is a classical program that gives the same outputs for new inputs. Classical layers before or after the circuit need no copying.
#
# We test four circuits: [paper 1's](04_qnn.ipynb), [paper 2's](09_quantum_data.ipynb), and the two of [the fair trial](13_fair_trial.ipynb#the-quantum-side). Their trainable *weights* are drawn at random. One is a *kernel*, which scores how similar an input is to a few reference cases.
#
# The outputs of a wide circuit often lie near zero, so a copy that always answers zero would seem accurate. We therefore divide each output's error by that output's own spread. A score of 100% is no better than a constant.

# %%
axes_of_three = ["I" * (2 - k) + axis + "I" * k for k in range(3) for axis in "XYZ"]
circuits = {
    "Paper 1's circuit": HeldCircuit(power_flow_circuit(6)),
    "Paper 2's features": HeldCircuit(QuantumFeatures(2, seed).circuit(), axes_of_three),
    "Re-uploading circuit": HeldCircuit(reuploading_circuit(6, 3, True)),
    "Kernel circuit": HeldCircuit(reuploading_circuit(6, 2, False), is_kernel=True),
}


def function_of(
    held: HeldCircuit, circuit: QuantumCircuit, inputs: list, anchors: np.ndarray
) -> Callable:
    """From rows of values for ``inputs`` to the outputs. A kernel compares with the ``anchors``."""
    if held.is_kernel:
        kernel = FidelityKernel(Circuit(circuit, inputs, []))
        return lambda x: kernel(x, anchors)
    layer = QuantumLayer(circuit, inputs, [], observables=held.observables)
    return lambda x: layer(torch.tensor(x)).detach().numpy()


def score(copy: np.ndarray, truth: np.ndarray) -> float:
    """The error in percent of each output's spread, as a root mean square over the outputs."""
    varies = truth.std(0) > 1e-13
    return (
        100 * np.sqrt(np.mean(((copy - truth)[:, varies] / truth.std(0)[varies]) ** 2))
        if varies.any()
        else 0
    )


# %% tags=["hide-input"]
with warnings.catch_warnings(action="ignore"):  # a file may define only one of the two lists
    contenders, detectors = load_contenders(models, circuits), load_detectors(models, circuits)
data = trial_rows(load_grid("4-bus"), seed, 32)[0].train if models else None
fitted = [(c.name, Rules(budget=2, steps=1).candidates(c, seed)[0].fit(*data)) for c in contenders]
for detector in (each for each in detectors if not each.ablation):
    rows_and_labels = data.x, np.arange(len(data.x)) % 2
    fitted.append((detector.name, detector.tune(rows_and_labels, rows_and_labels, "accuracy")[0]))
without = []
for name, model in fitted:
    found = [held for held in held_circuits(model) if held.circuit.input_params]
    without += [f"*{escape(name)}*"] * (not found)
    for k, held in enumerate(found):
        if not any(
            held.circuit.circuit == other.circuit.circuit and held[1:] == other[1:]
            for other in found[:k]
        ):
            circuits[f"{name} ({len(circuits) + 1})" if name in circuits else name] = held
if without:
    say(
        f"We found no circuit to test in {listed(without)}. We look in a `QuantumLayer`, a `Quantum` layer and a fidelity kernel, and not inside other libraries."
    )

# %% [markdown]
# ## An exact copy from a Fourier series
#
# A gate that turns by an angle $\theta$ mixes its amplitudes with $\cos(\theta/2)$ and $\sin(\theta/2)$. An output is a product of two amplitudes, so it has the form $a + b\cos\theta + c\sin\theta$: a DC offset and a fundamental. If an input enters $d$ gates, the products reach the $d$-th harmonic, and stop there.
#
# So a circuit is a finite Fourier series, whose frequencies follow from its gates alone. As with a band-limited waveform, $2d + 1$ samples over one period fix it exactly. With several inputs we sample a grid, and the fast Fourier transform gives every coefficient.
#
# In code, we first sort the gates' angles into *axes*. Angles that are whole multiples of a common one share an axis. Any other, such as a product of two inputs, gets its own.


# %%
def find_axes(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coordinates (rows, axes) and whole multiples (axes, gates) whose product is how the angles vary."""
    axes, ratios = [], []
    for gate, angle in enumerate((angles - angles.mean(0)).T):
        if abs(angle).max() < 1e-12:
            continue
        for axis, own in zip(axes, ratios, strict=True):
            ratio = Fraction(angle @ axis / (axis @ axis)).limit_denominator(12)
            if np.allclose(angle, float(ratio) * axis, atol=1e-11, rtol=0):
                own[gate] = ratio
                break
        else:
            axes.append(angle)
            ratios.append({gate: Fraction(1)})
    units = [math.lcm(*(ratio.denominator for ratio in own.values())) for own in ratios]
    multiples = [
        [int(own.get(gate, 0) * unit) for gate in range(angles.shape[1])]
        for own, unit in zip(ratios, units, strict=True)
    ]
    return np.transpose(axes) / units, np.array(multiples)


# %% [markdown]
# Harmonics can cancel between gates, so we sweep each axis once to see which are really there. If the grid is still too large, we refuse it. Its size is a product over the axes, so each input that is added multiplies it by three or more.


# %%
def fourier_copy(
    function: Callable, angles: np.ndarray, most: float
) -> tuple[int, int, np.ndarray | None]:
    """The values that it needs, the terms that it has, and its outputs at these rows of angles."""
    coordinates, multiples = find_axes(angles)
    fundamentals, counts = [], []
    for along in multiples:
        count = 2 * abs(along).sum() + 1  # what the gates allow
        line = function(
            angles.mean(0)
            + coordinates[0] @ multiples
            + np.outer(2 * np.pi * np.arange(count) / count, along)
        )
        harmonics = np.flatnonzero(
            abs(np.fft.rfft(line, axis=0)).max(1) > 1e-14 * count * max(1, abs(line).max())
        )
        fundamentals.append(math.gcd(*harmonics) or 1)
        counts.append(2 * int(harmonics.max(initial=0)) // fundamentals[-1] + 1)
    if (values := math.prod(counts)) > most:
        return values, 0, None

    varies = np.array(counts) > 1
    counts, fundamentals = np.array(counts)[varies], np.array(fundamentals)[varies]
    places = np.indices(counts).reshape(len(counts), values).T
    samples = function(
        angles.mean(0) + 2 * np.pi * places / (counts * fundamentals) @ multiples[varies]
    )
    terms = (
        np.fft.fftn(samples.reshape(*counts, -1), axes=range(len(counts))).reshape(values, -1)
        / values
    )
    kept = abs(terms).max(1) > 1e-15 * max(1, abs(samples).max()) * counts.max(initial=1) ** 0.5
    frequencies = ((places + counts // 2) % counts - counts // 2)[kept] * fundamentals
    return (
        values,
        kept.sum(),
        (np.exp(1j * coordinates[:, varies] @ frequencies.T) @ terms[kept]).real,
    )


# %% [markdown]
# ## A copy from data alone
#
# An exact copy chooses where to sample. A learner may have only examples, and know nothing of the gates. *Random Fourier features* then guess the frequencies: we draw many at random, and fit the amplitudes of their sines and cosines by ridge regression. Validation rows choose how high the frequencies go.


# %%
def random_features(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> float:
    """The score on the last 128 rows. The 128 before them validate, and the rest train."""
    directions, mean, scores = rng.normal(size=(x.shape[1], 512)), y[:-256].mean(0), []
    for width in (0.3, 1, 3, 6):
        phases = width * (x / x[:-256].std() / x.shape[1] ** 0.5) @ directions
        waves = np.c_[np.cos(phases), np.sin(phases)]
        gram = waves @ waves[:-256].T / 512
        for ridge in (1e-8, 1e-4, 0.1):
            factor = linalg.cho_factor(gram[:-256] + ridge * np.eye(len(x) - 256))
            copy = mean + gram[-256:] @ linalg.cho_solve(factor, y[:-256] - mean)
            scores.append((score(copy[:128], y[-256:-128]), score(copy[128:], y[-128:])))
    return min(scores)[1]


# %% [markdown]
# ## A copy from a matrix product state
#
# The third copy simulates the gates, but compresses the state. Cut a row of qubits in two, and write the amplitudes as a matrix, with a row for each state of the left part. If the parts are only weakly *entangled*, so that each says little about the other, that matrix has a low rank. A *matrix product state* keeps a limited rank at every cut, called the *bond dimension* $\chi$.
#
# It stores about $2\chi^2$ numbers for each qubit, where the whole state has $2^n$. A CX gate, the usual gate on two qubits, across a cut at most doubles the rank there. So for a *chain*, whose gates join only neighbours, the cost depends on the depth and little on the width. Gates between distant qubits cross many cuts, and are far harder. Qiskit's simulator, Aer, has the method built in.


# %%
def by_mps(held: HeldCircuit, gates: QuantumCircuit, angles: np.ndarray, bond: int) -> np.ndarray:
    """The outputs at rows of angles. A kernel's are the overlaps with the first four rows."""
    circuit, n = gates.copy(), gates.num_qubits
    if held.is_kernel:
        circuit.save_statevector()
    elif held.observables is None:
        for k in range(n):
            circuit.save_expectation_value(SparsePauliOp("Z"), [k], label=str(k))
    else:
        for k, observable in enumerate(map(SparsePauliOp, held.observables)):
            circuit.save_expectation_value(observable, range(observable.num_qubits), label=str(k))
    aer = AerSimulator(
        method="matrix_product_state",
        matrix_product_state_max_bond_dimension=bond,
        matrix_product_state_truncation_threshold=1e-30,
    )
    result = aer.run(
        circuit,
        parameter_binds=[dict(zip(gates.parameters, angles.T.tolist(), strict=True))],
        shots=1,
    ).result()
    saved = [result.data(row) for row in range(len(angles))]
    if held.is_kernel:
        states = np.array([own["statevector"].data for own in saved])
        return abs(states @ states[:4].conj().T) ** 2
    return np.array([[own[str(k)] for k in range(len(own))] for own in saved])


# %% [markdown]
# ## The three copies on each circuit
#
# Every copy is scored against our own simulator, on inputs that it has not seen.


# %%
def read_out(held: HeldCircuit, qubits: int) -> HeldCircuit:
    """The same, with its observables written out on so many qubits, which routing may have raised."""
    circuit = held.circuit.circuit
    own = len(circuit.layout.final_index_layout()) if circuit.layout else circuit.num_qubits
    observables = held.observables or ["I" * (own - 1 - k) + "Z" + "I" * k for k in range(own)]
    return held._replace(
        observables=[SparsePauliOp(o).apply_layout(None, qubits) for o in observables]
    )


def attempts(held: HeldCircuit, each: int) -> dict:
    rng, (circuit, inputs, weights) = Stream.COPIES.rng(each), held.circuit
    drawn = rng.uniform(-np.pi, np.pi, len(weights))
    circuit = circuit.assign_parameters(dict(zip(weights, drawn, strict=True)))
    anchors, x = np.split(rng.uniform(-1, 1, (4 + rows + 256, len(inputs))), [4])
    gates, formulas = basic_gates(circuit)

    def angles_at(x: np.ndarray) -> np.ndarray:
        return np.array(
            [[f.bind_all(dict(zip(inputs, row, strict=True))) for f in formulas] for row in x]
        )

    def outputs(span: float, x: np.ndarray) -> np.ndarray:
        return function_of(held, circuit, inputs, span * anchors)(span * x)

    probes = np.r_[anchors, x[:24], np.sign(anchors[:1]), -np.sign(anchors[:1])]
    spans = [
        span
        for span in input_ranges
        if np.isfinite(a := angles_at(span * probes)).all() and np.isrealobj(a)
    ]
    if not spans:  # as with a logarithm, which takes no negative input
        return {}
    angles, truth = angles_at(spans[-1] * probes[:28]), outputs(spans[-1], x[:24])
    found = {span: random_features(x, outputs(span, x), rng) for span in spans}

    bare = read_out(held, gates.num_qubits)
    of_angles = function_of(bare, gates, list(gates.parameters), angles[:4])
    most = min(most_values, 2**28 >> min(gates.num_qubits, 24))  # a wide circuit is slow to sample
    values, terms, copy = fourier_copy(of_angles, angles, most)
    found |= {
        "values": values,
        "terms": terms,
        "exact": np.nan if copy is None else score(copy[4:], truth),
    }

    bonds = [2**k for k in range(min(gates.num_qubits // 2, 6))]  # all short of the whole state
    good = (b for b in bonds if score(by_mps(bare, gates, angles, b)[4:], truth) < 100 * tolerance)
    found |= {"bond": next(good, np.inf), "shots": shots_to_see(bare, truth)}
    return found | {"qubits": gates.num_qubits, "range": spans[-1]}


def sizes_of(held: HeldCircuit) -> np.ndarray:
    """The most that one shot of each observable can differ from its constant part."""
    return np.array(
        [abs(o.coeffs[(o.paulis.x | o.paulis.z).any(1)]).sum() or 1 for o in held.observables]
    )


def shots_to_see(held: HeldCircuit, outputs: np.ndarray) -> float:
    """The shots at which a typical output's sampling error falls to its spread over the inputs."""
    noise = np.mean(outputs * (1 - outputs), 0) if held.is_kernel else sizes_of(held) ** 2
    varies = outputs.std(0) > 1e-13
    return np.median(noise[varies] / outputs.var(0)[varies]) if varies.any() else np.nan


# %% tags=["hide-input"]
copies = pd.DataFrame(
    [
        {"model": name, "seed": each} | attempts(held, each)
        for name, held in circuits.items()
        for each in seeds
    ]
)
if untested := [f"*{escape(name)}*" for name in copies.model[copies.qubits.isna()].unique()]:
    say(
        f"We could not test {listed(untested)}: some angles are not defined for inputs on both sides of zero."
    )
copies = copies[copies.groupby("model").qubits.transform("count") == n_seeds]
worst = copies.groupby("model", sort=False).agg("max")


def count(value: float) -> str:
    return f"{value:,.0f}" if value < 1e12 else f"about 1e{math.log10(value):.0f}"


table = [
    (name, len(circuits[name].circuit.input_params), own["values"], *((own.terms, own.exact / 100) if own.terms else (None, None)))
    for name, own in worst.iterrows()
]  # fmt: skip
show_table(
    pd.DataFrame(
        table, columns=["Circuit", "Inputs", "Values needed", "Frequencies", "Error ÷ spread"]
    ),
    "fourier",
    "The exact copies, in the worst of the seeds. An error near 10⁻¹⁴ is the computer's rounding, and a dash means that we refused so many values.",
    copies.rename(columns=str),
    formats={"Values needed": count, "Frequencies": count},
)
learned = (
    copies.melt(["model", "seed"], input_ranges, "span", "error").astype({"span": float}).dropna()
)
figure, ax = plt.subplots(figsize=(7.2, 3.2))
lines(ax, learned.assign(error=learned.error.clip(1e-3)), "span", "error")
ax.axhline(100 * tolerance, color="0.3", linestyle=":")
ax.set(
    xscale="log",
    xlabel="The inputs vary by up to (radians, either way)",
    ylabel="Error (% of the outputs' spread)",
)
figure.legend(loc="outside right center")
show_figure(
    figure,
    "random_features",
    f"Copies by random Fourier features, from {rows:,} examples. Under the dotted line a copy counts as good. Bands are 95% intervals over seeds.",
    learned,
)

# %% [markdown]
# A circuit with few inputs, each of which turns it only a little, is nearly a low polynomial and easy to learn. Over a whole period this learner needs examples all through a space with a dimension for each input. One that looked for a few whole-number frequencies could need far fewer. So read each line at the range that your own inputs have.
#
# ### Wider and deeper
#
# Six qubits are easy by any method, so what of a larger circuit? We grow the re-uploading circuit, a chain in which each *upload* takes in the inputs again. Each upload but the last adds one CX at every cut, so $u$ uploads are exact at a bond dimension of $2^{u-1}$.


# %%
def chain_errors(width: int, depth: int, each: int) -> list[tuple]:
    held = HeldCircuit(reuploading_circuit(width, depth, True))
    gates, _ = basic_gates(held.circuit.circuit)
    angles = Stream.COPIES.rng(each, 1).uniform(-np.pi, np.pi, (12, gates.num_parameters))
    started, enough = timeit.default_timer(), min(2 ** (depth - 1), 2 ** (width // 2))
    truth = by_mps(held, gates, angles, enough)
    seconds = (timeit.default_timer() - started) / len(angles)
    if width <= 16:  # where the whole state fits, we check that
        assert np.allclose(
            truth, function_of(held, gates, list(gates.parameters), None)(angles), atol=1e-7
        )
    bonds = [2**k for k in range(enough.bit_length() - 1)]
    errors = [score(by_mps(held, gates, angles, bond), truth) for bond in bonds]
    return [
        (width, depth, each, *own, seconds, np.median(truth.std(0)))
        for own in zip([*bonds, enough], [*errors, 0], strict=True)
    ]


# %% tags=["hide-input"]
sizes = {
    "uploads": [(12, depth) for depth in uploads],
    "qubits": [(width, min(uploads)) for width in widths],
}
chains = [
    row
    for size in dict.fromkeys(sizes["uploads"] + sizes["qubits"])
    for each in seeds
    for row in chain_errors(*size, each)
]
chains = pd.DataFrame(
    chains, columns=["qubits", "uploads", "seed", "bond", "error", "seconds", "spread"]
)
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.3), sharey=True)
for ax, (varied, own) in zip(axes, sizes.items(), strict=True):
    shown = chains[[size in own for size in zip(chains.qubits, chains.uploads, strict=True)]]
    shown = shown.assign(
        model=[f"{k} {varied}" for k in shown[varied]], error=shown.error.clip(0.01)
    )
    lines(ax, shown, "bond", "error")
    ax.axhline(100 * tolerance, color="0.3", linestyle=":")
    ax.set_xscale("log", base=2)
    ax.set_xticks(shown.bond.unique(), shown.bond.unique())
    title = "Deeper, on 12 qubits" if varied == "uploads" else f"Wider, with {min(uploads)} uploads"
    ax.set(xlabel="Bond dimension (the copy's size)", title=title)
    ax.legend(loc="upper right" if varied == "uploads" else "lower left")
axes[0].set_ylabel("Error (% of the outputs' spread)")
axes[0].set_yticks([0.01, 1, 100], ["≤ 0.01", "1", "100"])
show_figure(
    figure,
    "mps",
    "How large a compressed classical copy of a circuit must be. An *upload* is one layer of the circuit. A deeper "
    f"circuit (left) needs a larger copy to bring its error under the dotted line of {100 * tolerance:g}%, and a wider one (right) needs little more. Each line ends "
    "where the copy is exact, and bands are 95% intervals over seeds.",
    chains,
)
wide = chains[(chains.qubits == max(widths)) & (chains.uploads == min(uploads))]
say(
    f"The chain of {max(widths)} qubits with {min(uploads)} uploads is copied exactly at a bond dimension of "
    f"{wide.bond.max()}. All its outputs for one row take {duration(wide.seconds.median())}."
)

# %% [markdown]
# Past 16 qubits the reference is the uncompressed copy itself, which we checked on the narrower chains. However wide a chain is, that bond dimension is enough. So to escape all three copies, it needs many inputs, many qubits and many layers. The next section shows what that costs.
#
# ## Can it be trained, and measured?
#
# At random angles, a deep circuit spreads its state over all $2^n$ amplitudes, so any one measurement averages to nearly zero. Its gradients vanish too. This is a *barren plateau*.
#
# A machine gets a gradient as half the difference of two means, each from $S$ shots, so its variance is about $1/(2S)$. To tell a gradient of variance $V$ from that noise takes $S = 1/(2V)$ shots. We take the weight whose gradient is largest, which is generous. We also try the usual remedy, which is to keep all the angles small.


# %%
SMALL = 0.1  # radians


def gradient_variance(
    held: HeldCircuit, rng: np.random.Generator, span: float = np.pi
) -> np.ndarray:
    """For each output, the largest variance of a weight's gradient, over angles within ±``span``."""
    circuit, inputs, weights = held.circuit
    values = torch.tensor(
        rng.uniform(-span, span, (48, len(inputs) + len(weights))), requires_grad=True
    )
    outputs = QuantumLayer(circuit, [*inputs, *weights], [], observables=held.observables)(values)
    gradients = [torch.autograd.grad(own, values, retain_graph=True)[0] for own in outputs.sum(0)]
    return np.array([own[:, len(inputs) :].var(0).max() for own in gradients])


# %% [markdown]
# Kernels have no weights, but they fail in the same way, which is called *concentration*: all rows come to look equally unlike. The *fidelity kernel* compares whole states, and the *projected kernel* compares the qubits one by one. We try both on paper 2's circuit, and count the shots at which the sampling error falls to the spread of what is measured.


# %%
def concentration(qubits: int, span: float, each: int) -> list[tuple]:
    chain = QuantumFeatures(qubits - 1, each)
    x = Stream.COPIES.rng(each, 2).uniform(-span, span, (32, qubits - 1))
    fidelity, features = FidelityKernel(chain.circuit())(x, x)[np.triu_indices(32, 1)], chain(x)
    projected = np.exp(-pdist(features, "sqeuclidean") / 2)
    return [
        ("Fidelity kernel", fidelity.std(), np.mean(fidelity * (1 - fidelity)) / fidelity.var()),
        ("Projected kernel", projected.std(), np.mean(1 - features**2) / features.var(0).mean()),
    ]


# %% tags=["hide-input"]
plateaus, kernels = [], []
DEEP, GENTLE = "Deep: 2 uploads a qubit", "Deep, with small angles"
for n in gradient_qubits:
    kinds = {f"{k} uploads": (k, np.pi) for k in gradient_depths} | {
        DEEP: (2 * n, np.pi),
        GENTLE: (2 * n, SMALL),
    }
    for name, (depth, span) in kinds.items():
        held = HeldCircuit(
            reuploading_circuit(width := max(n, 2), depth, True),
            [("Z" + "I" * k).rjust(width, "I") for k in (0, width // 2)],
        )
        for each in seeds:
            variances = gradient_variance(held, Stream.COPIES.rng(each, 3), span)
            plateaus += [
                (name, depth, n, each, *own)
                for own in zip(["first", "middle"], variances, strict=True)
            ]
plateaus = pd.DataFrame(
    plateaus, columns=["model", "uploads", "qubits", "seed", "read", "variance"]
)
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.3), sharey=True)
for ax, (read, own) in zip(axes, plateaus.groupby("read"), strict=True):
    lines(ax, own, "qubits", "variance")
    ax.set(title=f"Reading the {read} qubit", xlabel="Qubits", xticks=gradient_qubits)
axes[0].set_ylabel("Variance of the largest gradient")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
show_figure(
    figure,
    "gradients",
    "The gradients of the re-uploading chain, at random angles unless they are marked as small. A straight, falling line is a barren plateau: each qubit "
    "multiplies the shots by the same factor. Bands are 95% intervals over seeds.",
    plateaus.assign(shots=1 / (2 * plateaus.variance)),
)

spans = sorted({min(input_ranges, key=lambda span: abs(span - 0.3)), widest})
for n, span, each in product(sorted({min(max(n, 2), 13) for n in gradient_qubits}), spans, seeds):
    kernels += [(n, span, each, *own) for own in concentration(n, span, each)]
kernels = pd.DataFrame(kernels, columns=["qubits", "range", "seed", "model", "spread", "shots"])
figure, axes = plt.subplots(1, len(spans), figsize=(7.6, 3.1), sharey=True, squeeze=False)
for ax, (span, own) in zip(axes.flat, kernels.groupby("range"), strict=True):
    lines(ax, own, "qubits", "spread")
    ax.set(title=f"Inputs within ±{span:g}", xlabel="Qubits", xticks=own.qubits.unique())
axes[0, 0].set_ylabel("Spread of the kernel's values")
axes[0, 0].legend()
show_figure(
    figure,
    "kernels",
    "How much each kernel's values differ between pairs of rows. Bands are 95% intervals over seeds.",
    kernels,
)


def growth(own: pd.DataFrame) -> tuple:
    """The shots at the most qubits, and the factor for each further qubit."""
    logs = np.log(own.pivot_table("shots", "qubits", "seed")).tail(3)
    factors = np.exp((logs.iloc[-1] - logs.iloc[0]) / max(1, np.ptp(logs.index)))
    return np.exp(logs.iloc[-1].mean()), interval(factors)


plateaus["shots"] = 1 / (2 * plateaus.variance)
gradients = plateaus[plateaus.read == "middle"].groupby("model", sort=False)
costs = {f"Gradient ({name.lower()})": growth(own) for name, own in gradients}
costs |= {
    f"{name}, within ±{span:g}": growth(own)
    for (name, span), own in kernels.groupby(["model", "range"])
}
show_table(
    pd.DataFrame(
        [(k, *own) for k, own in costs.items()],
        columns=[
            "To measure",
            f"Shots at {max(gradient_qubits)} qubits",
            "Factor for each qubit more",
        ],
    ),
    "shots",
    "The shots at which the noise merely equals the signal. An error of a tenth takes a hundred times as many. The factor "
    "is over the three largest sizes, with its 95% interval, gradients are those of the middle qubit, and the projected kernel's shots are for one feature.",
)

# %% [markdown]
# A factor near 1 means that width is free. At a fixed depth the factor falls towards 1 on a wide enough chain, because distant qubits matter less and less. But a fixed depth is also what a compressed copy exploits.
#
# ### Deep, but with small angles
#
# If small angles keep a deep circuit's gradients, do they also make it easy to copy? We try the two copies that could apply, with every input and weight that small.


# %%
def small_angles(qubits: int, each: int) -> tuple[float, float]:
    """The scores of random features, and of a matrix product state of half the full bond dimension."""
    held, rng = (
        HeldCircuit(reuploading_circuit(qubits, 2 * qubits, True)),
        Stream.COPIES.rng(each, 5),
    )
    circuit, inputs, weights = held.circuit
    circuit = circuit.assign_parameters(
        dict(zip(weights, rng.uniform(-SMALL, SMALL, len(weights)), strict=True))
    )
    x = rng.uniform(-SMALL, SMALL, (rows + 256, len(inputs)))
    truth, (gates, formulas) = function_of(held, circuit, inputs, None)(x), basic_gates(circuit)
    angles = x[:8, [inputs.index(*f.parameters) for f in formulas]]
    return random_features(x, truth, rng), score(
        by_mps(held, gates, angles, 2 ** (qubits // 2 - 1)), truth[:8]
    )


# %% tags=["hide-input"]
tried = min(max(*gradient_qubits, 2), 10)
by_data, by_state = map(
    interval, np.transpose([small_angles(tried, each) for each in seeds]).clip(1e-9)
)
gentle_shots, gentle_factor = costs[f"Gradient ({GENTLE.lower()})"]
deep_shots, deep_factor = costs[f"Gradient ({DEEP.lower()})"]
escapes = min(by_data.low, by_state.low) > 100 * tolerance and 10 * gentle_shots < deep_shots
say(
    f"On {tried} qubits, random features are out by {by_data}% of the spread, and a matrix product state of half the full bond "
    f"dimension by {by_state}%. "
    + (
        "So these two methods fail on it, at a size that is still easy to simulate in full, and its gradients take under a tenth of the shots that random angles do."
        if escapes
        else "So we have not shown that it escapes both the copies and the plateau."
    )
    + f" The shots grow by a factor of {gentle_factor} with each qubit. A score of 100% is no better than a constant."
)

# %% [markdown]
# That does not make it hard to copy. With all its angles at zero the circuit is only CX gates, which are easy to simulate. *Pauli propagation*, a method that we have not tried, expands about such circuits and may well copy this one. Nor have we shown that it learns anything of use.
#
# ## The report cards


# %% tags=["hide-input"]
def copied_by(own: pd.Series) -> list[str]:
    """The copies that work in every seed, over the widest range of inputs."""
    errors = {
        "a Fourier series": own.exact,
        "random features": own[own["range"]],
        "a compressed state": 0 if own.bond < np.inf else 100,
    }
    return [name for name, error in errors.items() if error < 100 * tolerance]


def card(name: str, own: pd.Series, held: HeldCircuit) -> str:
    qubits, good = int(own.qubits), [span for span in input_ranges if own[span] < 100 * tolerance]
    title = f"**{escape(name)}**, on {qubits} qubit{'s' * (qubits > 1)}, with inputs within ±{own['range']:g}"
    if np.isnan(own.shots):
        return f"{title}: its outputs do not depend on its inputs."
    gradient = 0
    if held.circuit.weight_params:
        variances = gradient_variance(held, Stream.COPIES.rng(seed, 4), own["range"])
        gradient = max(variances / sizes_of(read_out(held, qubits)) ** 2)
    findings = {
        "Fourier series": f"exact, from {count(own['values'])} values"
        if own.terms
        else f"refused, since it needs {count(own['values'])} values",
        "Random features": f"good for inputs within ±{max(good):g}"
        if good
        else "good in none of the ranges",
        "Matrix product state": f"good at a bond dimension of {own.bond:.0f}, where the whole state needs {2 ** (qubits // 2):,}"
        if own.bond < np.inf
        else f"no bond dimension under {min(2 ** (qubits // 2), 64)} is good, where the whole state needs {2 ** (qubits // 2):,}",
        "Shots until a typical output's signal equals its noise": count(max(1, own.shots)),
    } | (
        {"The same for its largest gradient": count(max(1, 1 / (2 * gradient)))}
        if gradient > 1e-24
        else {}
    )
    outcome = (
        f"copied by {listed(copied_by(own))}" if copied_by(own) else "none of the three copies it"
    )
    return f"{title}: {outcome}." + "".join(
        f"\n- *{what}:* {text}." for what, text in findings.items()
    )


winners = {name: copied_by(own) for name, own in worst.iterrows()}
for name, own in worst.iterrows():
    say(card(name, own, circuits[name]))
offer(
    worst.drop(columns="seed")
    .rename(columns=str)
    .assign(copied_by=list(map("; ".join, winners.values())))
    .reset_index(),
    "cards",
    f"Each card gives the worst of {n_seeds} seeds. A good copy is within {100 * tolerance:g}% of the spread.",
)

# %% [markdown]
# **A copy that fails does not prove that a circuit is hard.** It shows only that these three methods failed at these sizes. Every circuit on these cards also runs exactly on this computer, or we could not have scored its copies. Trained weights may be easier to copy than random ones, and a well-chosen start can avoid a plateau.


# %% tags=["remove-input"]
def verdict(winners: dict[str, list[str]]) -> str:
    escaped = [f"*{escape(name)}*" for name, own in winners.items() if not own]
    if not escaped:
        return f"A laptop copies all {len(winners)} circuits that we tested."
    return f"A laptop copies {len(winners) - len(escaped)} of the {len(winners)} circuits, and {listed(escaped)} only by simulating the whole state."


deep_at_50 = deep_shots * max(deep_factor.value, 1) ** (50 - max(gradient_qubits))
first, second = (count(worst["values"].iloc[k]) for k in (0, 1))
papers = (
    f"Those of the two papers are Fourier series, which {first} and {second} samples rebuild exactly. "
    * bool(worst.terms[:2].all())
)
show_answer(
    f"**{verdict(winners)}** {papers}More qubits alone do not help: a chain of {max(widths)} qubits with {min(uploads)} layers is simulated exactly in "
    f"{duration(wide.seconds.median())}.\n\nMany layers defeat that shortcut, but make the circuit hard to train. From a random start, each extra qubit of such a "
    f"circuit multiplies the measurements for a training step by {about(deep_factor.value)}. At 50 qubits that would be about $10^{{{np.log10(deep_at_50):.0f}}}$.",
    figure="mps",
)

# %% [markdown]
# ## What this means

# %% tags=["remove-input"]
show_advice(
    "engineer",
    f"**If a small quantum circuit works for you, run it on an ordinary computer.** All {len(worst)} circuits that we tested run there exactly, and "
    f"{int((worst.terms > 0).sum())} of them reduce to a Fourier series that needs no simulator at all.",
)
show_advice(
    "researcher",
    "**Try to copy your circuit before you run it on a machine,** with `gridqml run classical_copies -p models mine.py`. "
    f"A shallow chain of qubits is easy to copy, even with {max(widths)} of them, and a deep one is hard to train from a random start.",
)

# %% [markdown]
# ## Exercises
#
# **1.** The exact copy of paper 1's circuit samples a grid of values. How many would the same circuit need on the 33-bus feeder, with a qubit for each of its 64 inputs?

# %% tags=["solution"]
say(
    f"Each input enters one gate, so it takes three values along each axis: $3^{{64}}$, or {about(3.0**64)}. Yet that circuit has one CX at each cut, "
    "so a matrix product state with a bond dimension of 2 is exact. One copy's failure says nothing of another's."
)

# %% [markdown]
# **2.** Qiskit's ZZ feature map turns by products of its inputs. Does it have an exact copy on three qubits?

# %% tags=["solution"]
zz = zz_feature_map(3)
found = attempts(HeldCircuit(Circuit(zz, list(zz.parameters), []), is_kernel=True), seed)
say(
    f"Each of the three products gets an axis of its own, beside the three inputs, and the grid has {count(found['values'])} values. "
    + (
        f"The copy's error is {about(found['exact'] / 100)} of the spread."
        if found["terms"]
        else "That is more than `most_values` allows."
    )
)
