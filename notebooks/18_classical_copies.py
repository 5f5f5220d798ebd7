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
# A quantum circuit offers no advantage if a laptop can copy it, or if it cannot be trained or measured. Does any of the circuits that we have met so far escape both? We try four ways to copy a circuit, and count the measurements that it needs. [Your own circuits](../book/reference/own-model.md#Can-a-laptop-copy-it?) can take the same test.

# %% tags=["hide-input"]
import math
import warnings
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import torch
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Pauli, PauliList, SparsePauliOp
from qiskit_aer import AerSimulator
from scipy import linalg, spatial

from gridqml import grid, learn, quantum, report, trial
from gridqml.notebook import confirm, draw_seeds, experiment, open_chapter
from gridqml.parameters import Count, Depths, ModelsFile, QubitCounts, Rate, RowCount, Seed
from gridqml.parameters import SeedCount, SimulatedWidths, Spans, Widths
from gridqml.runtime import Stream, progress
from gridqml.runtime.clocks import process_time

# %% tags=["parameters"]
models: ModelsFile = ""  # a Python file with your own `contenders` or `detectors`
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 5  # independent repeats, each with its own random weights
tolerance: Rate = 0.05  # the error that a copy may have, as a share of the outputs' spread
most_values: Count = 100_000  # the largest grid of values that an exact copy may ask for
most_strings: Count = 16_384  # the most Pauli strings that a copy may keep for one output
rows: RowCount = 512  # of data, from which random features learn
input_ranges: Spans = [0.1, 0.3, 1.0, 3.14]  # the inputs vary by up to so much either way
widths: Widths = [8, 24, 64]  # qubits of the chains that matrix product states copy
uploads: Depths = [3, 5, 7]  # how often those chains take in their inputs
gradient_qubits: QubitCounts = [4, 6, 8, 10, 12]  # for the gradients and the kernels
gradient_depths: Depths = [3, 7]  # fixed numbers of uploads, for the gradients
deep_qubits: SimulatedWidths = [8, 12, 16]  # of the deep chains with small angles
gate_error: Rate = 0.0013  # of a machine's gates on two qubits

# %% tags=["hide-input"]
page, quick = open_chapter("18_classical_copies", "0.4.0", globals())
page.refuse_hours(globals())

# %% [markdown]
# ## What a copy must do
#
# A circuit is a function. Numbers go in as the angles of its gates, and the means of its measurements come out. A *copy* is a classical program that gives the same outputs for new inputs. Classical layers before or after the circuit need no copying.
#
# We test four circuits: [paper 1's](04_qnn.ipynb), [paper 2's](09_quantum_data.ipynb), and the two of [the fair trial](13_fair_trial.ipynb#The-quantum-side). Their trainable *weights* are drawn at random. One is a *kernel*, which scores how similar an input is to a few reference cases.


# %%
def papers_circuits(seed: int) -> dict[str, learn.HeldCircuit]:
    """Each circuit with what is read from it, which by default is Z on every qubit."""
    every_axis = ["I" * (2 - k) + axis + "I" * k for k in range(3) for axis in "XYZ"]
    features = quantum.QuantumFeatures(2, seed).circuit()
    return {
        "Paper 1's circuit": learn.HeldCircuit(quantum.power_flow_circuit(6)),
        "Paper 2's features": learn.HeldCircuit(features, every_axis),
    }


def trial_circuits() -> dict[str, learn.HeldCircuit]:
    return {
        "Re-uploading circuit": learn.HeldCircuit(trial.reuploading_circuit(6, 3, True)),
        "Kernel circuit": learn.HeldCircuit(trial.reuploading_circuit(6, 2, False), is_kernel=True),
    }


# %% [markdown]
# If `models` names a file of yours, its circuits join them. A model builds its circuit when it is fitted, so we fit each one briefly on the 4-bus system, and then look inside.


# %%
def fit_briefly(models: str, seed: int, taken: list[str]) -> list[tuple[str, object]]:
    """The name and the fitted model of each contender and detector in the file."""
    with warnings.catch_warnings(action="ignore"):  # a file may define only one of the two lists
        contenders = trial.load_contenders(models, taken)
        detectors = [each for each in trial.load_detectors(models, taken) if not each.ablation]
    x, y = grid.trial_rows(grid.load_grid("4-bus"), seed, 32)[0].train
    rules, labelled = trial.Rules(budget=2, steps=1), (x, np.arange(len(x)) % 2)
    fitted = [(each.name, rules.candidates(each, seed)[0].fit(x, y)) for each in contenders]
    fitted += [(each.name, each.tune(labelled, labelled, "accuracy")[0]) for each in detectors]
    return fitted


def circuits_in(model: object) -> list[learn.HeldCircuit]:
    """Those that take inputs, each once."""
    found, seen = [], []
    for held in learn.held_circuits(model):
        identity = held.circuit.circuit, held.observables, held.is_kernel
        if held.circuit.input_params and identity not in seen:
            found.append(held)
            seen.append(identity)
    return found


# %%
@experiment
def gather_circuits(models, seed):
    papers = papers_circuits(seed)
    circuits, without = papers | trial_circuits(), []
    for name, model in fit_briefly(models, seed, list(circuits)) if models else []:
        if not (found := circuits_in(model)):
            without.append(name)
        for held in found:
            circuits[f"{name} ({len(circuits) + 1})" if name in circuits else name] = held
    return {"circuits": circuits, "papers": list(papers), "without_circuits": without}


gathered = gather_circuits()
page.models_without_circuits(gathered)

# %% [markdown]
# Our own simulator gives the true outputs.
#
# The outputs of a wide circuit often lie near zero, so a copy that always answers zero would seem accurate. We therefore divide each output's error by that output's own spread. A score of 100% is no better than a constant.


# %%
def with_random_weights(held: learn.HeldCircuit, rng: np.random.Generator) -> learn.HeldCircuit:
    circuit, inputs, weights = held.circuit
    drawn = dict(zip(weights, rng.uniform(-np.pi, np.pi, len(weights)), strict=True))
    return held._replace(circuit=quantum.Circuit(circuit.assign_parameters(drawn), inputs, []))


def function_of(held: learn.HeldCircuit, anchors: np.ndarray | None = None) -> Callable:
    """From rows of inputs to rows of outputs. A kernel compares each row with the ``anchors``."""
    if held.is_kernel:
        kernel = quantum.FidelityKernel(held.circuit)
        return lambda x: kernel(x, anchors)
    layer = quantum.QuantumLayer(*held.circuit, observables=held.observables)
    return lambda x: layer(torch.tensor(x)).detach().numpy()


def score(copy: np.ndarray, truth: np.ndarray) -> float:
    """The error in percent of each output's spread, as a root mean square over the outputs."""
    if not (varies := truth.std(0) > 1e-13).any():
        return 0
    return 100 * np.sqrt(np.mean(((copy - truth)[:, varies] / truth.std(0)[varies]) ** 2))


# %% [markdown]
# ## An exact copy from a Fourier series
#
# A gate that turns by an angle $\theta$ mixes its amplitudes with $\cos(\theta/2)$ and $\sin(\theta/2)$. An output is a product of two amplitudes, so it has the form $a + b\cos\theta + c\sin\theta$: a DC offset and a fundamental. If an input enters $d$ gates, the products reach the $d$-th harmonic, and stop there.
#
# So a circuit is a finite Fourier series, whose frequencies follow from its gates alone, as [Schuld, Sweke and Meyer](https://arxiv.org/abs/2008.08605) showed. As with a band-limited waveform, $2d + 1$ samples over one period fix it exactly. With several inputs we sample a grid, and the fast Fourier transform gives every coefficient.
#
# In code, we first give every gate's angle an input of its own, so that we can turn it by itself.


# %%
def by_angles(held: learn.HeldCircuit) -> tuple[learn.HeldCircuit, Callable]:
    """The circuit with its gates' angles for inputs, and the function from old inputs to those."""
    circuit, inputs, _ = held.circuit
    gates, formulas = quantum.basic_gates(circuit)

    def angles_at(x: np.ndarray) -> np.ndarray:
        bindings = [dict(zip(inputs, row, strict=True)) for row in x]
        return np.array([[formula.bind_all(each) for formula in formulas] for each in bindings])

    return held._replace(circuit=quantum.Circuit(gates, list(gates.parameters), [])), angles_at


# %% [markdown]
# Then we sort the angles into *axes*. Angles that are whole multiples of a common one share an axis. Any other, such as a product of two inputs, gets its own.


# %%
def find_axes(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coordinates (rows, axes) and whole multiples (axes, gates) whose product is how the angles vary."""
    axes, ratios = [], []  # for each axis, its gates' angles as fractions of it
    for gate, angle in enumerate((angles - angles.mean(0)).T):
        if abs(angle).max() < 1e-12:
            continue
        for axis, of_gate in zip(axes, ratios, strict=True):
            ratio = Fraction(angle @ axis / (axis @ axis)).limit_denominator(12)
            if np.allclose(angle, float(ratio) * axis, atol=1e-11, rtol=0):
                of_gate[gate] = ratio
                break
        else:
            axes.append(angle)
            ratios.append({gate: Fraction(1)})
    units = [math.lcm(*(ratio.denominator for ratio in of_gate.values())) for of_gate in ratios]
    multiples = [
        [int(of_gate.get(gate, 0) * unit) for gate in range(angles.shape[1])]
        for of_gate, unit in zip(ratios, units, strict=True)
    ]
    return np.transpose(axes) / units, np.array(multiples)


# %% [markdown]
# Harmonics can cancel between gates, so we sweep each axis once to see which are really there. If the grid is still too large, we refuse it. Its size is a product over the axes, so each input that is added multiplies it by three or more.


# %%
def sweep_axis(function: Callable, start: np.ndarray, along: np.ndarray) -> tuple[int, int]:
    """The fundamental frequency along one axis, and the samples that its harmonics need."""
    count = 2 * abs(along).sum() + 1  # what the gates allow
    line = function(start + np.outer(2 * np.pi * np.arange(count) / count, along))
    rounding = 1e-14 * count * max(1, abs(line).max())
    harmonics = np.flatnonzero(abs(np.fft.rfft(line, axis=0)).max(1) > rounding)
    fundamental = math.gcd(*harmonics) or 1
    return fundamental, 2 * int(harmonics.max(initial=0)) // fundamental + 1


# %%
def fourier_copy(
    function: Callable, angles: np.ndarray, most: float
) -> tuple[int, int, np.ndarray | None]:
    """The values that it needs, the terms that it has, and its outputs at these rows of angles."""
    coordinates, multiples = find_axes(angles)
    centre = angles.mean(0)
    sweeps = [sweep_axis(function, centre + coordinates[0] @ multiples, each) for each in multiples]
    if (values := math.prod(count for _, count in sweeps)) > most:
        return values, 0, None

    fundamentals, counts = np.array(sweeps, int).reshape(-1, 2).T
    varies = counts > 1
    fundamentals, counts = fundamentals[varies], counts[varies]
    places = np.indices(counts).reshape(len(counts), values).T  # a row for each point of the grid
    samples = function(centre + 2 * np.pi * places / (counts * fundamentals) @ multiples[varies])
    spectrum = np.fft.fftn(samples.reshape(*counts, -1), axes=range(len(counts)))
    terms = spectrum.reshape(values, -1) / values
    kept = abs(terms).max(1) > 1e-15 * max(1, abs(samples).max()) * counts.max(initial=1) ** 0.5
    frequencies = ((places + counts // 2) % counts - counts // 2)[kept] * fundamentals
    waves = np.exp(1j * coordinates[:, varies] @ frequencies.T)
    return values, kept.sum(), (waves @ terms[kept]).real


# %% [markdown]
# ## A copy from data alone
#
# An exact copy chooses where to sample. A learner may have only examples, and know nothing of the gates. *Random Fourier features* then guess the frequencies: we draw many at random, and fit the amplitudes of their sines and cosines by ridge regression. Validation rows choose how high the frequencies go.


# %%
def random_features(x: np.ndarray, targets: dict, rng: np.random.Generator) -> dict:
    """Each target's score on the last 128 rows. The 128 before them validate, and the rest train."""
    directions, scores = rng.normal(size=(x.shape[1], 512)), {key: [] for key in targets}
    for width in (0.3, 1, 3, 6):
        phases = width * (x / x[:-256].std() / x.shape[1] ** 0.5) @ directions
        waves = np.c_[np.cos(phases), np.sin(phases)]
        gram = waves @ waves[:-256].T / 512
        for ridge in (1e-8, 1e-4, 0.1):
            factor = linalg.cho_factor(gram[:-256] + ridge * np.eye(len(x) - 256))
            for key, y in targets.items():
                mean = y[:-256].mean(0)
                copy = mean + gram[-256:] @ linalg.cho_solve(factor, y[:-256] - mean)
                scores[key].append((score(copy[:128], y[-256:-128]), score(copy[128:], y[-128:])))
    return {key: min(pairs)[1] for key, pairs in scores.items()}


# %% [markdown]
# ## A copy from a matrix product state
#
# The third copy simulates the gates, but compresses the state. Cut a row of qubits in two, and write the amplitudes as a matrix, with a row for each state of the left part. If the parts are only weakly *entangled*, so that each says little about the other, that matrix has a low rank. A *matrix product state* keeps a limited rank at every cut, called the *bond dimension* $\chi$.
#
# It stores about $2\chi^2$ numbers for each qubit, where the whole state has $2^n$. A CX gate, the usual gate on two qubits, across a cut at most doubles the rank there. So for a *chain*, whose gates join only neighbours, the cost depends on the depth and little on the width. Gates between distant qubits cross many cuts, and are far harder. Qiskit's simulator, Aer, has the method built in.


# %%
def by_mps(held: learn.HeldCircuit, angles: np.ndarray, bond: int) -> np.ndarray:
    """The outputs at rows of angles. A kernel's are the overlaps with the first four rows."""
    circuit = held.circuit.circuit.copy()
    if held.is_kernel:
        circuit.save_statevector()
    elif held.observables is None:
        for k in range(circuit.num_qubits):
            circuit.save_expectation_value(SparsePauliOp("Z"), [k], label=str(k))
    else:
        for k, observable in enumerate(map(SparsePauliOp, held.observables)):
            circuit.save_expectation_value(observable, range(observable.num_qubits), label=str(k))
    aer = AerSimulator(
        method="matrix_product_state",
        matrix_product_state_max_bond_dimension=bond,
        matrix_product_state_truncation_threshold=1e-30,
    )
    bindings = dict(zip(held.circuit.input_params, angles.T.tolist(), strict=True))
    result = aer.run(circuit, parameter_binds=[bindings], shots=1).result()
    saved = [result.data(row) for row in range(len(angles))]
    if held.is_kernel:
        states = np.array([row["statevector"].data for row in saved])
        return abs(states @ states[:4].conj().T) ** 2
    return np.array([[row[str(k)] for k in range(len(row))] for row in saved])


# %% [markdown]
# ## A copy by Pauli propagation
#
# The fourth copy holds no state. It takes what is measured, and carries it backwards through the gates. What is measured is a sum of *Pauli strings*, which are products of X, Y and Z on some of the qubits, such as $Z_0 X_2$.
#
# *Clifford gates*, such as CX and the Hadamard gate, only change one string into another. So we move them all to the end of the circuit, which leaves a list of rotations, each about a string of its own. We write a string as one whole number, whose upper bits say which qubits it flips, and whose lower bits say which signs it reads.

# %%
AXES = {"rx": "X", "ry": "Y", "rz": "Z", "p": "Z", "t": "Z", "tdg": "Z"}
FIXED_ANGLES = {"t": np.pi / 4, "tdg": -np.pi / 4}


def as_rotations(held: learn.HeldCircuit, read: PauliList) -> tuple[np.ndarray, np.ndarray, list]:
    """The strings of the rotations and then of what is read, their signs, and the angles."""
    circuit, strings, angles = held.circuit.circuit, read, []
    identity = Pauli("I" * (n := circuit.num_qubits))
    for step in reversed(circuit.data):
        qubits = [circuit.find_bit(qubit).index for qubit in step.qubits]
        if step.name in AXES:
            strings = strings.insert(0, identity.compose(AXES[step.name], qubits))
            angles.insert(0, FIXED_ANGLES.get(step.name) or step.params[0])
        else:
            strings = strings.evolve(step.operation, qubits)
    bits = 2 ** np.arange(2 * n, dtype=np.int64 if n < 32 else object)
    return np.c_[strings.z, strings.x] @ bits, 1.0 - strings.phase, angles


# %% [markdown]
# A rotation by $\theta$ about the string $G$ leaves a string $P$ alone if the two commute. Otherwise it splits it:
#
# $$P \to P \cos\theta + iGP \sin\theta$$


# %%
def rotate(
    strings: np.ndarray, sizes: np.ndarray, axis: int, angle: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """Carry sorted strings on n qubits, and their sizes (strings, rows), through a rotation."""
    flips, reads, ones = axis >> n, axis % 2**n, np.bitwise_count
    splits = np.flatnonzero(ones(strings & (reads << n | flips)) & 1)
    old, new = strings[splits], strings[splits] ^ axis
    power_of_i = ones(old >> n & old) + 2 * ones(old >> n & reads) + 3 * ones(new >> n & new)
    signs = 1.0 - ((power_of_i + (flips & reads).bit_count() + 1) & 3).astype(float)
    moved = sizes[splits] * np.outer(signs, np.sin(angle))
    sizes[splits] *= np.cos(angle)
    places = np.searchsorted(strings, new) % len(strings)
    is_known = strings[places] == new
    sizes[places[is_known]] += moved[is_known]
    return np.concatenate([strings, new[~is_known]]), np.concatenate([sizes, moved[~is_known]])


# %% [markdown]
# At the circuit's start every qubit is 0, so the output is the sum of the sizes of the strings that flip no qubit. Each rotation may double the strings, so we keep only the `most` that matter. Size alone is a poor guide, since most flips are never undone. We weigh each string by the chance that the remaining rotations undo its flips, from a table of at most $2^{14}$ entries. Gates that cannot reach the output, outside its *light cone*, add no strings.


# %%
def propagate(
    strings: np.ndarray, sizes: np.ndarray, axes: list[int], angles: np.ndarray, n: int, most: int
) -> np.ndarray:
    """One output for each row, from a sum of strings and from angles (rotations, rows)."""
    entries = np.arange(2 ** min(n, 14))

    def entry(string: np.ndarray | int) -> np.ndarray:
        return np.asarray(((string >> n) ^ (string >> n + 14)) & len(entries) - 1, int)

    undone = [(entries == 0).astype(np.float32)]
    for axis, chance in zip(axes, np.mean(np.sin(angles) ** 2 / 2, 1).tolist(), strict=True):
        undone.append((1 - chance) * undone[-1] + chance * undone[-1][entries ^ entry(axis)])
    sizes = np.outer(sizes, np.ones(angles.shape[1]))
    for k in reversed(range(len(axes))):
        worth = np.einsum("sr,sr->s", sizes, sizes) * undone[k + 1][entry(strings)]
        kept = np.sort(np.argpartition(-worth, min(most, len(worth) - 1))[:most])
        kept = kept[np.argsort(strings[kept], kind="stable")]  # quick, as most are in order
        strings, sizes = rotate(strings[kept], sizes.take(kept, 0), axes[k], angles[k], n)
    return sizes[strings >> n == 0].sum(0)


# %% [markdown]
# A kernel runs one row's rotations, undoes another's, and reads the chance that every qubit is 0. That is the mean of all $2^n$ strings of Z, so a wide kernel is out of this method's reach.


# %%
def pauli_copy(held: learn.HeldCircuit) -> Callable[[np.ndarray, int], np.ndarray]:
    """A function like ``by_mps``, of rows of angles and of the most strings to keep."""
    n = held.circuit.circuit.num_qubits
    sums = [each.simplify(0, 0) for each in held.observables]
    strings, signs, gates = as_rotations(held, SparsePauliOp.sum(sums).paulis)
    ends = len(gates) + np.cumsum([0, *map(len, sums)])
    parts = zip(np.split(strings, ends)[1:-1], np.split(signs, ends)[1:-1], sums, strict=True)
    reads = [(part, sign * each.coeffs.real) for part, sign, each in parts]
    axes = strings[: len(gates)].tolist()

    def copy(rows: np.ndarray, most: int) -> np.ndarray:
        columns = dict(zip(held.circuit.input_params, rows.T, strict=True))
        angles = [np.full(len(rows), columns.get(gate, gate), float) for gate in gates]
        angles = np.reshape(angles, (-1, len(rows))) * signs[: len(gates), None]
        if not held.is_kernel:
            return np.transpose([propagate(*read, axes, angles, n, most) for read in reads])
        zeros = np.arange(2**n), np.full(2**n, 0.5**n)
        pairs = [np.r_[angles, 0 * angles - angles[::-1, [k]]] for k in range(4)]
        return np.transpose([propagate(*zeros, axes + axes[::-1], each, n, most) for each in pairs])

    return copy


# %% [markdown]
# ## The four copies on each circuit
#
# Every copy is scored on inputs that it has not seen. We also count the *shots*, or repeated runs, that a machine would need before an output's change with the inputs shows above its sampling error.


# %%
def observables_of(held: learn.HeldCircuit, qubits: int) -> list[SparsePauliOp]:
    """What is read, written out on so many qubits. Routing a circuit may have added some."""
    circuit = held.circuit.circuit
    n = len(circuit.layout.final_index_layout()) if circuit.layout else circuit.num_qubits
    observables = held.observables or ["I" * (n - 1 - k) + "Z" + "I" * k for k in range(n)]
    return [SparsePauliOp(each).apply_layout(None, qubits) for each in observables]


def shot_variances(observables: list[SparsePauliOp]) -> np.ndarray:
    """The most that one shot of each observable can differ from its constant part, squared."""
    varying = [each.coeffs[(each.paulis.x | each.paulis.z).any(1)] for each in observables]
    return np.array([abs(coefficients).sum() or 1 for coefficients in varying]) ** 2


def shots_to_see(held: learn.HeldCircuit, truth: np.ndarray) -> float:
    """The shots at which a typical output's sampling error falls to its spread over the inputs."""
    noise = np.mean(truth * (1 - truth), 0) if held.is_kernel else shot_variances(held.observables)
    varies = truth.std(0) > 1e-13
    return np.median(noise[varies] / truth.var(0)[varies]) if varies.any() else np.nan


# %% [markdown]
# The three copies that know the gates face the widest range of inputs. The first four rows of angles are a kernel's reference cases, or *anchors*, and the others are scored.


# %%
def string_counts(most: int) -> list[int]:
    """The sizes of Pauli propagation that we try, each four times the one before."""
    return [most >> k for k in reversed(range(0, most.bit_length(), 2))]


def copy_from_gates(
    held: learn.HeldCircuit, angles: np.ndarray, truth: np.ndarray, limits: tuple, tolerance: float
) -> dict[str, float]:
    """The Fourier copy's size and score, and the smallest good size of each of the other two."""
    qubits, (most_values, most_strings) = held.circuit.circuit.num_qubits, limits
    most_values = min(most_values, 2**28 >> min(qubits, 24))  # a wide circuit is slow to sample
    values, terms, copy = fourier_copy(function_of(held, angles[:4]), angles, most_values)
    exact = np.nan if copy is None else score(copy[4:], truth)

    def smallest(method: Callable, sizes: list[int]) -> float:
        good = (size for size in sizes if score(method(angles, size)[4:], truth) < 100 * tolerance)
        return next(good, np.inf)

    bond = smallest(partial(by_mps, held), [2**k for k in range(min(qubits // 2, 6))])
    counts = [c for c in string_counts(most_strings) if c >= 2**qubits or not held.is_kernel]
    strings = smallest(pauli_copy(held), counts)
    return {"values": values, "terms": terms, "exact": exact, "bond": bond, "strings": strings}


def are_defined(angles: np.ndarray) -> bool:
    """They may not be: a logarithm, for one, takes no negative input."""
    return np.isfinite(angles).all() and np.isrealobj(angles)


# %%
def try_copies(
    held: learn.HeldCircuit, seed: int, rows: int, spans: list, limits: tuple, tolerance: float
) -> dict:
    """Random features' score under each span of inputs, and then the other findings by name."""
    rng = Stream.COPIES.rng(seed)
    fixed = with_random_weights(held, rng)
    anchors, x = np.split(rng.uniform(-1, 1, (4 + rows + 256, len(held.circuit.input_params))), [4])
    turned, angles_at = by_angles(fixed)
    probes = np.r_[anchors, x[:24], np.sign(anchors[:1]), -np.sign(anchors[:1])]
    spans = [span for span in spans if are_defined(angles_at(span * probes))]
    if not spans:
        return {}
    outputs = {span: function_of(fixed, span * anchors)(span * x) for span in spans}
    found = random_features(x, outputs, rng)

    widest, qubits = max(spans), turned.circuit.circuit.num_qubits
    turned = turned._replace(observables=observables_of(held, qubits))
    angles, truth = angles_at(widest * np.r_[anchors, x[:24]]), outputs[widest][:24]
    found |= copy_from_gates(turned, angles, truth, limits, tolerance)
    return found | {"shots": shots_to_see(turned, truth), "qubits": qubits, "range": widest}


# %%
@experiment
def copy_circuits(
    gathered, seed, n_seeds, rows, input_ranges, most_values, most_strings, tolerance
):
    attempts, limits = [], (most_values, most_strings)
    for name, each in progress(list(product(gathered.circuits, draw_seeds(seed, n_seeds)))):
        held = gathered.circuits[name]
        found = try_copies(held, each, rows, input_ranges, limits, tolerance)
        attempts.append({"model": name, "seed": each} | found)
    copies = pd.DataFrame(attempts)
    untested = list(copies.model[copies.qubits.isna()].unique())
    copies = copies[~copies.model.isin(untested)]
    worst = copies.drop(columns="seed").groupby("model", sort=False).max()
    return {"copies": copies, "worst": worst, "untested": untested}


copied = copy_circuits()
page.copies(gathered | copied)

# %% [markdown]
# A circuit with few inputs, each of which turns it only a little, is nearly a low polynomial and easy to learn. Over a whole period this learner needs examples all through a space with a dimension for each input. One that looked for a few whole-number frequencies could need far fewer.
#
# ### Wider and deeper
#
# Six qubits are few, so what of a larger circuit? We grow the re-uploading circuit, a chain in which each *upload* takes in one more input on every qubit. Each upload but the last adds one CX at every cut, so $u$ uploads are exact at a bond dimension of $2^{u-1}$.


# %%
def timed(function: Callable, rows: np.ndarray, *more: int) -> tuple[np.ndarray, float]:
    """The outputs, and the processor's seconds for each row."""
    started = process_time()
    return function(rows, *more), (process_time() - started) / len(rows)


def compress_chain(width: int, depth: int, seed: int) -> list[dict[str, float]]:
    """A row for each bond dimension, up to the one that is exact."""
    chain, _ = by_angles(learn.HeldCircuit(trial.reuploading_circuit(width, depth, True)))
    shape = 12, len(chain.circuit.input_params)
    angles = Stream.COPIES.rng(seed, 1).uniform(-np.pi, np.pi, shape)
    enough = min(2 ** (depth - 1), 2 ** (width // 2))
    truth, seconds = timed(partial(by_mps, chain), angles, enough)
    gap = abs(truth - function_of(chain)(angles)).max() if width <= 16 else np.nan
    bonds = [2**k for k in range(enough.bit_length() - 1)]
    errors = {bond: score(by_mps(chain, angles, bond), truth) for bond in bonds} | {enough: 0}
    exact = {"seconds": seconds, "spread": np.median(truth.std(0)), "gap": gap}
    return [{"bond": bond, "error": error} | exact for bond, error in errors.items()]


# %%
@experiment
def grow_chains(seed, n_seeds, widths, uploads):
    deeper, wider = [(12, each) for each in uploads], [(each, min(uploads)) for each in widths]
    sizes, chains = dict.fromkeys(deeper + wider), []
    for (width, depth), each in progress(list(product(sizes, draw_seeds(seed, n_seeds)))):
        which = {"qubits": width, "uploads": depth, "seed": each}
        chains += [which | row for row in compress_chain(width, depth, each)]
    return {"chains": pd.DataFrame(chains), "deeper": deeper, "wider": wider}


page.refuse_hours(globals())  # again, in case `uploads` has changed since the first check
grown = grow_chains()
page.compressed_chains(grown, tolerance)
confirm(grown.chains.gap.max() < 1e-6, "Up to 16 qubits, the exact copy matches our simulator.")

# %% [markdown]
# Past 16 qubits the reference is the uncompressed copy itself, which we checked on the narrower chains. However wide a chain is, that bond dimension is enough. So to escape this copy, it needs both many qubits and many layers. The next section shows what that costs.
#
# ## Can it be trained, and measured?
#
# At random angles, a deep circuit spreads its state over all $2^n$ amplitudes, so any one measurement averages to nearly zero. Its gradients vanish too. This is the *barren plateau* of [McClean et al.](https://arxiv.org/abs/1803.11173)
#
# A machine gets a gradient as half the difference of two means, each from $S$ shots, so its variance is about $1/(2S)$. To tell a gradient of variance $V$ from that noise takes $S = 1/(2V)$ shots. We take the weight whose gradient is largest, which is generous. We also try the usual remedy, which is to keep all the angles small.


# %%
SMALL = 0.1  # radians


def gradient_variance(
    held: learn.HeldCircuit, rng: np.random.Generator, span: float = np.pi
) -> np.ndarray:
    """For each output, the largest variance of a weight's gradient, over angles within ±``span``."""
    circuit, inputs, weights = held.circuit
    angles = torch.tensor(rng.uniform(-span, span, (48, len(inputs) + len(weights))))
    layer = quantum.QuantumLayer(circuit, [*inputs, *weights], [], observables=held.observables)
    totals = layer(angles.requires_grad_()).sum(0)
    gradients = [torch.autograd.grad(total, angles, retain_graph=True)[0] for total in totals]
    return np.array([each[:, len(inputs) :].var(0).max() for each in gradients])


def read_outs(qubits: int) -> dict[str, str]:
    """What we measure, as Pauli strings with qubit 0 on the right. The last one is priced."""
    places = {"first": 0, "middle": qubits // 2}
    return {name: ("Z" + "I" * k).rjust(qubits, "I") for name, k in places.items()}


# %% [markdown]
# We try chains of a fixed depth, and chains whose depth grows with their width. The three largest sizes show by what factor each further qubit multiplies the shots.


# %%
def growth(table: pd.DataFrame) -> pd.Series:
    """The shots at the most qubits, the factor for each further qubit, and the shots at 50."""
    logs = np.log(table.pivot_table("shots", "qubits", "seed")).tail(3)
    factor = report.interval(np.exp((logs.iloc[-1] - logs.iloc[0]) / max(1, np.ptp(logs.index))))
    shots = np.exp(logs.iloc[-1].mean())
    at_50 = shots * max(factor.value, 1) ** (50 - logs.index[-1])
    return pd.Series({"shots": shots, "factor": factor, "shots_at_50": at_50})


def chains_to_try(qubits: int, depths: list[int]) -> list[tuple[str, str, int, float]]:
    """Each one's kind, its name, its uploads and the span of its angles."""
    return [
        *(("fixed", f"{depth} uploads", depth, np.pi) for depth in depths),
        ("deep", "Deep: 2 uploads a qubit", 2 * qubits, np.pi),
        ("small", "Deep, with small angles", 2 * qubits, SMALL),
    ]


# %%
@experiment
def measure_gradients(seed, n_seeds, gradient_qubits, gradient_depths, read_outs):
    found, seeds = [], draw_seeds(seed, n_seeds)
    for n in progress(gradient_qubits):
        reads = read_outs(width := max(n, 2))
        for kind, name, depth, span in chains_to_try(n, gradient_depths):
            circuit = trial.reuploading_circuit(width, depth, True)
            chain = learn.HeldCircuit(circuit, [*reads.values()])
            for each in seeds:
                variances = gradient_variance(chain, Stream.COPIES.rng(each, 3), span)
                for read, variance in zip(reads, variances, strict=True):
                    found.append((kind, name, depth, n, each, read, variance, 1 / (2 * variance)))
    columns = ["kind", "model", "uploads", "qubits", "seed", "read", "variance", "shots"]
    gradients, priced = pd.DataFrame(found, columns=columns), list(reads)[-1]
    groups = gradients[gradients.read == priced].groupby(["kind", "model"], sort=False)
    costs = groups[["qubits", "seed", "shots"]].apply(growth).reset_index("model")
    return {"gradients": gradients, "gradient_costs": costs, "priced": (priced, reads[priced])}


plateaus = measure_gradients()
page.gradients(plateaus)

# %% [markdown]
# Kernels have no weights, but they can fail in the same way, which is called *concentration*: all rows come to look equally unlike. The *fidelity kernel* compares whole states, and the *projected kernel* compares the qubits one by one. We try both on paper 2's circuit, and count the shots at which the sampling error falls to the spread of what is measured.


# %%
def concentration(qubits: int, span: float, seed: int) -> list[tuple[str, float, float]]:
    """Each kernel's name, the spread of its values, and the shots that it takes to see that."""
    chain = quantum.QuantumFeatures(qubits - 1, seed)
    x = Stream.COPIES.rng(seed, 2).uniform(-span, span, (32, qubits - 1))
    fidelity = quantum.FidelityKernel(chain.circuit())(x, x)[np.triu_indices(32, 1)]
    features = chain(x)
    projected = np.exp(-spatial.distance.pdist(features, "sqeuclidean") / 2)
    return [
        ("Fidelity kernel", fidelity.std(), np.mean(fidelity * (1 - fidelity)) / fidelity.var()),
        ("Projected kernel", projected.std(), np.mean(1 - features**2) / features.var(0).mean()),
    ]


# %%
@experiment
def measure_kernels(seed, n_seeds, gradient_qubits, input_ranges):
    sizes = sorted({min(max(n, 2), 13) for n in gradient_qubits})
    narrow = min(input_ranges, key=lambda span: abs(span - 0.3))
    cases = product(sizes, sorted({narrow, max(input_ranges)}), draw_seeds(seed, n_seeds))
    found = [(*case, *kernel) for case in progress(list(cases)) for kernel in concentration(*case)]
    kernels = pd.DataFrame(found, columns=["qubits", "range", "seed", "model", "spread", "shots"])
    costs = kernels.groupby(["model", "range"])[["qubits", "seed", "shots"]].apply(growth)
    return {"kernels": kernels, "kernel_costs": costs}


concentrated = measure_kernels()
page.kernels(concentrated)
page.shots(plateaus | concentrated)

# %% [markdown]
# A factor near 1 means that width is free. At a fixed depth the factor falls towards 1 on a wide enough chain, because distant qubits matter less and less. But a fixed depth is also what a compressed copy exploits. Each further layer makes both the copy and the gradients dearer, and on a wide chain we have not mapped which becomes too dear first.
#
# ### Deep, but with small angles
#
# If small angles keep a deep circuit's gradients, do they also make it easy to copy? Each split then makes a string much smaller, which suits Pauli propagation. We take the chain with two uploads for each qubit, keep every input and weight within ±`SMALL`, and read the middle qubit. Then we race the copy against a quantum machine, and against an exact simulation of the whole state.
#
# A machine makes errors too. The mean of $S$ shots of an output $z$ has a variance of $(1 - z^2)/S$. Noise also fades the output at each CX that touches its string. The output varies little beside its size, so even a slight fading scores badly. It can be *corrected* by dividing by the share that is left, which magnifies the error of the shots. We flatter the machine: we count no other noise, and fade all of the output alike, so that the correction is exact. Its default `gate_error`, and its wait between shots, are those of the quietest [model of a real machine](16_devices.ipynb) in this book.


# %%
SHOT_SECONDS = 250e-6


def fading(chain: quantum.Circuit, qubit: int, gate_error: float) -> float:
    """The share of one qubit's Z that noise leaves, in a chain whose angles are small."""
    string, touched = {qubit}, 0
    for step in reversed(chain.circuit.get_instructions("cx")):
        control, target = (chain.circuit.find_bit(each).index for each in step.qubits)
        touched += control in string or target in string
        string ^= {control} if target in string else set()
    return (1 - 4 / 3 * gate_error) ** touched  # a pair is scrambled 4/3 as often as a gate fails


def machine_score(truth: np.ndarray, left: float, divisor: float, shots: int) -> float:
    """The score to expect if noise leaves this share of the output, and we divide what we read."""
    read = left * truth
    squared = (read / divisor - truth) ** 2 + (1 - read**2) / shots / divisor**2
    return 100 * np.sqrt(squared.mean()) / truth.std()


# %%
def race(n: int, seeds: list[int], most: int, gate_error: float) -> list:
    """For each seed and way to get the output: its size, its score and its seconds for a row."""
    circuit, inputs, weights = chain = trial.reuploading_circuit(n, 2 * n, True)
    read = [SparsePauliOp(read_outs(n)["middle"])]
    held = learn.HeldCircuit(quantum.Circuit(circuit, inputs + weights, []), read)
    (turned, angles_at), exact = by_angles(held), function_of(held)
    exact(np.zeros((1, circuit.num_parameters)))  # the first call compiles
    by_strings, left, found = pauli_copy(turned), fading(chain, n // 2, gate_error), []
    machines = {"Perfect machine": (1, 1), "Noisy machine": (left, 1)}
    machines["Noisy machine, corrected"] = left, left
    for seed in progress(seeds, desc=f"{n} qubits"):
        x = Stream.COPIES.rng(seed, 5).uniform(-SMALL, SMALL, (12, circuit.num_parameters))
        x[:, len(inputs) :] = x[0, len(inputs) :]  # all rows have the same weights
        (truth, seconds), angles = timed(exact, x), angles_at(x)
        found.append((n, seed, "Exact simulation", 2**n, 0, seconds))
        for strings in string_counts(most)[-4:]:
            copy, seconds = timed(by_strings, angles, strings)
            found.append((n, seed, "Pauli propagation", strings, score(copy, truth), seconds))
        for name, shots in product(machines, 10 ** np.arange(2, 8)):
            error = machine_score(truth, *machines[name], shots)
            found.append((n, seed, name, shots, error, shots * SHOT_SECONDS))
    return found


# %%
@experiment
def race_small_angles(seed, n_seeds, deep_qubits, most_strings, gate_error):
    seeds = draw_seeds(seed, n_seeds)
    found = [row for n in deep_qubits for row in race(n, seeds, most_strings, gate_error)]
    columns = ["qubits", "seed", "model", "size", "error", "seconds"]
    return {"race": pd.DataFrame(found, columns=columns), "small": SMALL}


raced = race_small_angles()
page.small_angles(raced | copied)

# %% [markdown]
# The exact simulation's time doubles with each qubit, so on a much wider chain only the copy and the machine are left in the race. Three things would help a machine. It reads all its qubits in the same shots, where Pauli propagation pays for each output. The time that we charge for a shot is a wait for the qubits to reset, which another design could shorten. And a machine without noise could use [amplitude estimation](17_linear_solvers.ipynb#The-quantum-side), which repeats the circuit many times within one shot. An error of $\varepsilon$ then takes about $1/\varepsilon$ passes through the circuit, where averaging takes $1/\varepsilon^2$. That could close the gap to the copy. The classical side could improve too: ours is a few lines of NumPy on one core, which share their work among twelve rows.
#
# Small angles are no lasting cure for the plateau. The chain has $4n^2$ rotations, and each that splits the output's string multiplies it by a cosine. So a much wider chain needs smaller angles still, which helps the copy. Between small angles and random ones lies a range that we have not mapped: raise `SMALL` to see how soon the copy fails. Nor have we shown that any of these chains learns anything of use.
#
# ## The report cards
#
# A circuit counts as copied if a method meets the `tolerance` in every seed, over the widest range of inputs. Pauli propagation must do so with fewer strings than the whole state has amplitudes. The card also gives the shots for its largest gradient.


# %%
def copied_by(worst: pd.Series, tolerance: float) -> list[str]:
    is_good = {
        "a Fourier series": worst.exact < 100 * tolerance,
        "random features": worst[worst["range"]] < 100 * tolerance,
        "a compressed state": worst.bond < np.inf,
        "Pauli propagation": worst.strings < 2**worst.qubits,
    }
    return [method for method in is_good if is_good[method]]


def gradient_shots(held: learn.HeldCircuit, worst: pd.Series, seed: int) -> float:
    """NaN if the circuit has no weights, or they change nothing."""
    if not held.circuit.weight_params:
        return np.nan
    variances = gradient_variance(held, Stream.COPIES.rng(seed, 4), worst["range"])
    largest = max(variances / shot_variances(observables_of(held, int(worst.qubits))))
    return 1 / (2 * largest) if largest > 1e-24 else np.nan


# %%
@experiment
def grade_circuits(gathered, copied, seed, input_ranges, tolerance):
    cards = {}
    for name, worst in copied.worst.iterrows():
        learned = [span for span in input_ranges if worst[span] < 100 * tolerance]
        cards[name] = {
            "copied_by": copied_by(worst, tolerance),
            "learned_within": max(learned, default=np.nan),
            "gradient_shots": gradient_shots(gathered.circuits[name], worst, seed),
        }
    return {"cards": copied.worst.join(pd.DataFrame.from_dict(cards, orient="index"))}


graded = grade_circuits()
page.report_cards(graded)

# %% [markdown]
# **A copy that fails does not prove that a circuit is hard.** It shows only that these four methods failed at these sizes. Every circuit on these cards also runs exactly on this computer, or we could not have scored its copies. Trained weights may be easier to copy than random ones, and a well-chosen start can avoid a plateau.

# %% tags=["remove-input"]
page.answer(gathered | graded | grown | plateaus | raced)

# %% [markdown]
# ## What this means

# %% tags=["remove-input"]
page.advice(graded | raced)

# %% [markdown]
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** The exact copy of paper 1's circuit samples a grid of values. How many would the same circuit need on the 33-bus feeder, with a qubit for each of its 64 inputs?

# %% tags=["exercise"]
my_count = ...
page.check_feeder_values(my_count)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
page.check_feeder_values(3**64, solution=True)

# %% [markdown]
# **2.** Qiskit's ZZ feature map also turns by products of its inputs. Look at `zz.draw()`, count the axes and the gates on each, and predict how many values its exact copy needs.

# %% tags=["exercise"]
zz = zz_feature_map(2)
zz_kernel = learn.HeldCircuit(quantum.Circuit(zz, list(zz.parameters), []), is_kernel=True)
zz_copies = try_copies(zz_kernel, seed=0, rows=16, spans=[3], limits=(1000, 4), tolerance=0.05)
my_values = ...
page.check_zz_values(my_values, zz_copies)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
page.check_zz_values((2 * 2 + 1) ** 3, zz_copies, solution=True)

# %% [markdown]
# **3.** A shallow chain kept its gradients when we read one qubit. Does it if we read the product of all the qubits' signs? Write a function like `read_outs` for that, and measure again. The settings in `quick` keep that to seconds.

# %% tags=["exercise"]
my_read_outs = ...  # for 3 qubits it should return {"product": "ZZZ"}
page.check_reading_all(measure_gradients(quick, read_outs=my_read_outs))


# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
def read_all(qubits: int) -> dict[str, str]:
    return {"product": "Z" * qubits}


page.check_reading_all(measure_gradients(quick, read_outs=read_all), solution=True)
