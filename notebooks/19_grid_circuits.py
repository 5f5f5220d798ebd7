# ---
# jupyter:
#   gridqml:
#     cost: 30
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
# # Circuits that belong to the grid
#
# [Nader et al.](https://doi.org/10.3389/fenrg.2023.1061602) sort readings into two classes, normal and false, with the outputs of a chain of qubits that has nothing to do with a grid. Their section 8 calls a circuit that is modelled on the grid their "possibly most important" future work. Here is one, with a qubit for each bus. Is there any setting in which it sorts better than a classical computer? **This is our own new work, and nobody has reviewed it.**

# %% tags=["hide-input"]
import timeit
from functools import reduce
from itertools import product
from typing import NamedTuple

import networkx as nx
import numba
import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy import linalg, sparse
from sklearn import base, decomposition, metrics

from gridqml import fdi, grid, learn, quantum, trial
from gridqml.notebook import confirm, draw_seeds, experiment, open_chapter
from gridqml.parameters import BusCounts, ChannelCounts, Count, Epochs, Jobs, LocalBackend, Network
from gridqml.parameters import Ridge, Scheduler, Seed, SeedCount, ShotCounts, Shots, Snapshots
from gridqml.parameters import Spans, Times
from gridqml.runtime import Stream, in_parallel

# %% tags=["parameters"]
network: Network = "case14"  # the grid: 4-bus, 33-bus, a pandapower.networks name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 5  # independent repeats; twice as many fresh ones confirm the result
buses: BusCounts = [6, 8]  # the sizes of the device, in qubits
meters: ChannelCounts = [1, 3]  # the channels at each bus: active power, reactive power, voltage
durations: Times = [1.0, 4.0, 8.0, 16.0]  # how long the device evolves
steps_per_time: Count = 4  # Trotter steps in each unit of that time
n_rows: Snapshots = 600  # snapshots: half train, a sixth choose settings, and a third test
label_ridge: Ridge = 1.1  # of the geometric difference; a small one makes rougher labels
epochs: Epochs = 200  # for the paper's network
backend: LocalBackend = "fake_boston"  # the machine whose noise we model
noisy_buses: Count = 6  # the most qubits that are simulated with noise, up to 8
shots: Shots = 1024  # measurements along each of the three axes
shot_counts: ShotCounts = [4, 32, 256, 8192]  # others to try
attack_sizes: Spans = [8.0, 16.0]  # the largest change to a meter, in its deviations
n_jobs: Jobs = None  # processes to run the seeds on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place

# %% tags=["hide-input"]
page, quick = open_chapter("19_grid_circuits", "0.4.0", globals())

# %% [markdown]
# ## A qubit for each bus
#
# Picture a qubit as a compass needle that can point anywhere in space. We wire the needles as the grid is wired, and let each bus's meters push on its own:
#
# $$
# \begin{aligned}
# H = {} & \frac{1}{2} \sum_{\text{lines } ij} J_{ij} \left( X_i X_j + Y_i Y_j + Z_i Z_j \right) \\
# & + \frac{1}{2} \sum_{\text{buses } i} \left( p_i Z_i + q_i X_i + v_i Y_i \right) .
# \end{aligned}
# $$
#
# $H$ is the *Hamiltonian*, which says how the state moves, and $X$, $Y$ and $Z$ are a needle's three axes. The first sum is the [paper's coupling](09_quantum_data.ipynb#The-device), by which two needles trade their directions. Its strength $J_{ij}$ is now the line's susceptance, as a share of the largest. The second sum turns each needle about an axis that its bus's readings set: active power $p$, reactive power $q$ and voltage $v$. We call that turning the *drive*, and those readings the *channels*. With one channel, only $p$ acts. The whole circuit is the *device*, and a *machine* is a quantum computer that runs it.
#
# As in the paper, the needles start in random directions, and evolve for a time $t$. Their mean directions at the end are the *quantum features*. The readings come from our power flow at random loads, through the [meters of the control room](15_stealthy_attacks.ipynb#State-estimation).
#
# A small device cannot cover a large grid. Its *site* is the best-connected load and the buses nearest to it. We make a site for each size in `buses`. Where one size is enough, we use the largest of up to eight buses, as the `main` one.
#
# A function that is marked `@experiment` takes its arguments from the notebook's variables of the same names. Later experiments take this one's results, `wired`.


# %%
class Site(NamedTuple):
    attacker: grid.Attacker  # gives the meters' readings, with or without attacks
    nodes: np.ndarray  # those that get a qubit
    j: np.ndarray  # their couplings
    n_rows: int
    rate: int  # the circuit's steps in each unit of time


@experiment
def wire(network, buses, n_rows, steps_per_time):
    whole_grid = grid.load_grid(network)
    attacker = grid.Attacker(whole_grid)
    graph = nx.from_scipy_sparse_array(abs(whole_grid.equations.susceptance))
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    order = np.array(nx.bfs_tree(graph, max(attacker.targets, key=graph.degree)))
    sites = {}
    for n in buses:
        j = nx.to_numpy_array(graph, order[:n])
        sites[len(j)] = Site(attacker, order[:n], j / j.max(), n_rows, steps_per_time)
    main = sites[max((n for n in sites if n <= 8), default=min(sites))]
    return {"sites": sites, "main": main, "grid": whole_grid, "graph": graph, "order": order}


wired = wire()
page.wiring(wired)

# %% [markdown]
# Each seed draws its own starting directions and its own snapshots of the readings. Half of the snapshots train a learner, a sixth choose its settings, and a third test it. The drives are the readings, standardised on the training rows.


# %%
class Setup(NamedTuple):
    """A device, and the snapshots that drive it."""

    j: np.ndarray  # (buses, buses)
    start: np.ndarray  # (buses, 2): each qubit's amplitudes
    x: np.ndarray  # (rows, buses, 3): the drives p, q and v, with 0 for an unused channel
    rate: int
    seed: int


def split(n_rows: int) -> learn.Split:
    return learn.Split(*np.split(np.arange(n_rows), [n_rows // 2, 2 * n_rows // 3]))


def random_start(n: int, rng: np.random.Generator) -> np.ndarray:
    amplitudes = rng.normal(size=(n, 2, 2)) @ [1, 1j]
    return amplitudes / np.linalg.norm(amplitudes, axis=1)[:, None]


# %%
def draw(site: Site, seed: int, channels: int, size: float = 0) -> tuple[Setup, np.ndarray]:
    """One seed's setup, and which rows are attacked. An attack's `size` is 0 unless given."""
    attacker, nodes, j, n_rows, rate = site
    targets = np.intersect1d(attacker.targets, nodes)
    z, is_attacked = attacker.history(n_rows + 50, size, Stream.GRID_CIRCUITS.rng(seed), targets)
    if len(z) < n_rows:
        raise ValueError("Too many of the grid's power flows have no solution at random loads.")
    first_p = attacker.meters.nodes  # z holds the voltages, then all p, and then all q
    x = z[:n_rows, nodes[:, None] + [first_p, (first_p + z.shape[1]) // 2, 0]]
    training = x[split(n_rows).train]
    x = (x - training.mean(0)) / training.std(0) * (np.arange(3) < channels)
    start = random_start(len(j), Stream.GRID_CIRCUITS.rng(seed, 1))
    return Setup(j, start, x, rate, seed), is_attacked[:n_rows]


# %% [markdown]
# ### From the Hamiltonian to gates
#
# A machine cannot apply all the terms at once. It takes short *Trotter steps*: half of each drive, a gate on each line, and the other half. Taking the lines backwards in every second step cancels much of the error.

# %%
# The matrices 1, Z, X and Y.
PAULI = np.array([[[1, 0], [0, 1]], [[1, 0], [0, -1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]]])


def turns(x: np.ndarray, time: float) -> np.ndarray:
    """The drives' gates: (buses, rows, 2, 2)."""
    angle = np.linalg.norm(x.swapaxes(0, 1), axis=2)[..., None, None] * time / 2
    along = np.tensordot(x.swapaxes(0, 1), PAULI[1:], 1) * time / 2
    return np.cos(angle) * PAULI[0] - 1j * np.sinc(angle / np.pi) * along


def exchange(angle: float) -> np.ndarray:
    """A line's gate. XX + YY + ZZ is twice the swap of two qubits, less 1."""
    return np.cos(angle) * np.eye(4) - 1j * np.sin(angle) * np.eye(4)[[0, 2, 1, 3]]


# %% [markdown]
# We simulate those gates for all snapshots together. The state has an axis for each qubit, and a last one for the snapshots. A gate mixes small groups of its entries, in a loop that Numba compiles.


# %%
@numba.njit(fastmath=True)
def apply(state: np.ndarray, places: np.ndarray, gate: np.ndarray, nonzero: np.ndarray) -> None:
    """In place, `gate` (m, m, rows) mixes each group of m entries of `state` (entries, rows)."""
    old = np.empty_like(gate[0])
    for group in places:
        for a, place in enumerate(group):
            new, entry = state[place], old[a]
            for row in range(len(new)):
                entry[row], new[row] = new[row], 0
        for a, b in nonzero:
            new, factor, entry = state[group[a]], gate[a, b], old[b]
            for row in range(len(new)):
                new[row] += factor[row] * entry[row]


def placed(gate: np.ndarray, qubits: list[int], state: np.ndarray) -> tuple:
    """The arguments with which `apply` runs a gate on these qubits of the state."""
    entries = state.reshape(-1, state.shape[-1])
    index = np.arange(len(entries)).reshape(state.shape[:-1])
    gate = np.broadcast_to(gate, (state.shape[-1], *gate.shape[-2:])).transpose(1, 2, 0)
    places = np.moveaxis(index, qubits, range(-len(qubits), 0)).reshape(-1, len(gate))
    nonzero = np.argwhere(abs(gate).max(2) > 1e-9)
    return entries, places.copy(), gate.astype(state.dtype, "C"), nonzero.copy()


# %% [markdown]
# Noise needs more than a state vector: the mean of every product of $X$, $Y$ and $Z$, which is $4^n$ numbers in place of $2^n$. There, a gate's error just shrinks each mean that involves its qubits.


# %%
class Noise(NamedTuple):
    """The share of a mean that survives a line's gate, a step's wait, and the reading."""

    gate: float
    wait: float
    reading: float


def directions(start: np.ndarray) -> np.ndarray:
    """Each qubit's means of 1, Z, X and Y."""
    return np.einsum("ia,kab,ib->ik", start.conj(), PAULI, start).real


def on_means(gate: np.ndarray, survives: float) -> np.ndarray:
    """What a noisy gate on one or two qubits does to the means."""
    basis = PAULI if gate.shape[-1] == 2 else np.kron(PAULI, PAULI)
    moved = gate[..., None, :, :] @ basis @ gate.conj().mT[..., None, :, :]
    matrix = np.einsum("aij,...bji->...ab", basis, moved).real / gate.shape[-1]
    matrix[..., 1:, :] *= survives
    return matrix


# %% [markdown]
# `evolve` is the device. It starts the state, takes the steps, and reads the features at each of the times that we ask for.


# %%
def read(state: np.ndarray, noise: Noise | None) -> np.ndarray:
    """The features (rows, 3 · buses): each qubit's means of Z, X and Y."""
    n, rows = state.ndim - 1, state.shape[-1]
    if noise:  # they are among the state's own entries
        singles = np.outer(4 ** np.arange(n)[::-1], [1, 2, 3]).ravel()
        return noise.reading * state.reshape(-1, rows)[singles].T.astype(float)
    means = []
    for k in range(n):
        up, down = state.reshape(2**k, 2, -1, rows).swapaxes(0, 1)
        across = 2 * (up.conj() * down).sum((0, 1))
        means += [2 * (up.conj() * up).real.sum((0, 1)) - 1, across.real, across.imag]
    return np.array(means, float).T


# %%
def evolve(setup: Setup, times: list[float], noise: Noise | None = None) -> list[np.ndarray]:
    """The features at each time."""
    j, start, x, rate, _ = setup
    first = reduce(np.multiply.outer, directions(start) if noise else start)
    state = np.repeat(first[..., None].astype(np.float32 if noise else np.complex64), len(x), -1)
    of_gate, of_wait, _ = noise or (1, 1, 1)

    def prepare(gate: np.ndarray, qubits: list[int], survives: float) -> tuple:
        return placed(on_means(gate, survives) if noise else gate, qubits, state)

    half = [prepare(gate, [k], of_wait**0.5) for k, gate in enumerate(turns(x, 0.5 / rate))]
    whole = [prepare(gate, [k], of_wait) for k, gate in enumerate(turns(x, 1 / rate))]
    lines = [prepare(exchange(j[a, b] / rate), [a, b], of_gate) for a, b in np.argwhere(np.triu(j))]
    ends, found = [max(1, round(time * rate)) for time in times], {}
    for step in range(1, max(ends) + 1):
        drives = half if step == 1 or step - 1 in ends else whole  # two halves make a whole
        for gate in drives + lines[:: 1 if step % 2 else -1]:
            apply(*gate)
        if step in ends:
            for gate in half:
                apply(*gate)
            found[step] = read(state, noise)
    return [found[end] for end in ends]


# %% [markdown]
# We check that against the same gates in Qiskit, on a ring of four buses with random drives.


# %%
def in_qiskit(setup: Setup, steps: int) -> QuantumCircuit:
    """The circuit for the first snapshot."""
    j, start, x, rate, _ = setup
    circuit, drive = QuantumCircuit(len(j)), QuantumCircuit(len(j))
    for k, gate in enumerate(turns(x[:1], 0.5 / rate)[:, 0]):
        circuit.prepare_state(start[k], k)
        drive.unitary(gate, k)
    for step in range(steps):
        circuit.compose(drive, inplace=True)
        for a, b in np.argwhere(np.triu(j)).tolist()[:: -1 if step % 2 else 1]:
            for gate in (circuit.rxx, circuit.ryy, circuit.rzz):
                gate(j[a, b] / rate, a, b)
        circuit.compose(drive, inplace=True)
    return circuit


def means_of(state: Statevector) -> list[float]:
    pairs = product(range(state.num_qubits), "ZXY")
    return [state.expectation_value(SparsePauliOp(axis), [k]).real for k, axis in pairs]


# %%
rng = np.random.default_rng(0)
ring_j = np.array([[0, 1, 0, 0.3], [1, 0, 0.6, 0], [0, 0.6, 0, 0.2], [0.3, 0, 0.2, 0]])
ring = Setup(ring_j, random_start(4, rng), rng.normal(size=(50, 4, 3)), rate=4, seed=0)

(ours,) = evolve(ring, [2])
by_qiskit = means_of(Statevector(in_qiskit(ring, steps=2 * ring.rate)))
confirm(np.allclose(ours[0], by_qiskit, atol=1e-5), "Our features are those of Qiskit's circuit.")

# %% [markdown]
# Then we compare the grid's device with the exact evolution $e^{-iHt}$, to see how many steps it needs.


# %%
def exactly(setup: Setup, row: int, time: float) -> list[float]:
    j, start, x, *_ = setup
    terms = [(2 * axis, [a, b], j[a, b] / 2) for a, b in np.argwhere(np.triu(j)) for axis in "XYZ"]
    for k, drive in enumerate(x[row]):
        terms += [(axis, [k], size / 2) for axis, size in zip("ZXY", drive, strict=True)]
    h = SparsePauliOp.from_sparse_list(terms, len(j)).to_matrix(sparse=True)
    state = sparse.linalg.expm_multiply(-1j * time * h, reduce(np.kron, start[::-1]))
    return means_of(Statevector(state))


@experiment
def vary_steps(wired, seed, meters, durations):
    setup, _ = draw(wired.main, draw_seeds(seed, 1)[0], max(meters))
    truth = np.array([[exactly(setup, row, time) for row in range(6)] for time in durations])
    errors = {}
    for rate in sorted({1, 2, 4, 8, 16, 32, setup.rate}):
        stepped = evolve(setup._replace(x=setup.x[:6], rate=rate), durations)
        errors[rate] = 100 * (stepped - truth).std((1, 2)) / truth.std((1, 2))
    return {"errors": pd.DataFrame(errors, durations), "n_buses": len(setup.j)}


trotter = vary_steps()
page.trotter_steps(trotter)

# %% [markdown]
# ## Learners, rivals and labels
#
# Every learner is the same kernel ridge classifier. Only its *kernel*, the measure of likeness between two snapshots, differs, and validation rows choose the width and the ridge. One learner's *lead* over another is the difference in their test accuracy, in percentage points.


# %%
class GramRidge(base.BaseEstimator):
    """Kernel ridge regression on one kernel of x, which is (rows, kernels, training rows)."""

    def __init__(self, kernel: int, ridge: float) -> None:
        self.kernel, self.ridge = kernel, ridge

    def fit(self, x: np.ndarray, signs: np.ndarray) -> None:
        gram = x[:, self.kernel] + self.ridge * np.eye(len(x), dtype="f")
        factor = linalg.cho_factor(gram, check_finite=False)
        self.weights_ = linalg.cho_solve(factor, signs, check_finite=False)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.kernel] @ self.weights_


def squared_hinge(model: GramRidge, x: np.ndarray, signs: np.ndarray) -> float:
    return np.mean((1 - signs * model.predict(x)).clip(0) ** 2)


# %%
class Score(NamedTuple):
    """The least of several scores is the one that the validation rows prefer."""

    validation_error: float
    accuracy: float  # on the test rows, in percent


def score(kernels: list[np.ndarray], labels: np.ndarray) -> Score:
    """That of the kernel and the ridge which do best on the validation rows."""
    parts, signs = split(len(labels)), 2 * labels.astype(np.float32) - 1
    x = np.stack([kernel[:, : len(parts.train)] for kernel in kernels], 1)
    train, validation, (test_x, test_signs) = parts.rows(x, signs)
    candidates = [GramRidge(*each) for each in product(range(len(kernels)), (0.01, 0.1, 1))]
    best = learn.tune(candidates, train, validation, squared_hinge)
    return Score(best.error, 100 * np.mean(test_signs * best.model.predict(test_x) > 0))


# %% [markdown]
# The classical rivals are of three kinds, which we keep apart.
#
# **Those that see only data.** The *RBF kernel* compares whole snapshots by their distance. The *graph kernel* also knows the grid's lines. It compares two snapshots line by line, by the readings at both ends or by their difference.


# %%
def rbf_kernels(features: np.ndarray) -> list[np.ndarray]:
    """One for each of four widths."""
    flat, n_train = features.reshape(len(features), -1), len(split(len(features)).train)
    apart = metrics.euclidean_distances(flat, squared=True).astype(np.float32)
    usual = apart[:n_train, :n_train].mean()
    return [np.exp(apart * (-width / usual)) for width in (0.2, 0.6, 2, 6)]


def graph_kernels(j: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
    """Means over the lines, for three widths: of both ends, and then of their difference."""
    ends, kernels = [x[:, line] for line in np.argwhere(np.triu(j))], []
    for view in (ends, [np.diff(pair, axis=1) for pair in ends]):
        kernels.extend(np.mean([rbf_kernels(line)[1:] for line in view], 0))
    return kernels


def data_kernels(setup: Setup) -> list[np.ndarray]:
    return rbf_kernels(setup.x) + graph_kernels(setup.j, setup.x)


# %% [markdown]
# **Those that know the device, and imitate it cheaply.** They have its start, couplings and time, and their cost grows only in step with the grid, so they would stay cheap on a large one. One treats each qubit as a real compass needle. Another averages 32 such runs from jittered starts, which imitates quantum uncertainty (the *truncated Wigner* method).


# %%
def jittered(start: np.ndarray, runs: int) -> np.ndarray:
    """(3, buses, runs): the needles, moved sideways by as much as a measurement would find."""
    s = directions(start).T[1:, :, None]
    if runs == 1:
        return s
    normal = Stream.GRID_CIRCUITS.rng(0, 2).normal(size=(3, len(start), runs // 2))
    jitter = np.cross(s, normal, axis=0)
    jitter *= 2**0.5 / np.linalg.norm(jitter, axis=0)
    return s + np.concatenate([jitter, -jitter], 2)


# %%
def needles(setup: Setup, times: list[float], runs: int) -> list[np.ndarray]:
    """The mean directions of needles that turn about their drives and their neighbours."""
    s = np.repeat(jittered(setup.start, runs)[..., None], len(setup.x), 3).astype(np.float32)
    drive, j = setup.x.T[:, :, None].astype(np.float32, "C"), setup.j.astype(np.float32)

    def change(s: np.ndarray) -> np.ndarray:
        field = drive + (j @ s.reshape(3, len(j), -1)).reshape(s.shape)
        return np.array([field[k - 2] * s[k - 1] - field[k - 1] * s[k - 2] for k in range(3)])

    found = []
    for span in np.diff([0, *times]).tolist():
        count = int(4 * span) + 1
        step = span / count
        for _ in range(count):  # by Runge and Kutta's method
            a = change(s)
            b = change(s + step / 2 * a)
            c = change(s + step / 2 * b)
            s = s + step / 6 * (a + 2 * b + 2 * c + change(s + step * c))
        found.append(s.mean(2).T.reshape(len(setup.x), -1))
    return found


# %% [markdown]
# The other imitations simulate each bus exactly, but within a *cluster* of one, three or four strongly coupled buses. If the device has only four buses, a cluster of four copies it exactly.
#
# **One that simulates the device exactly.** That is `evolve` itself, so it ties with a perfect quantum machine by construction. Its cost doubles with every qubit.


# %%
def clusters(setup: Setup, times: list[float], size: int) -> list[np.ndarray]:
    """Each bus's features, from a small device of it and its most strongly coupled neighbours."""
    j, start, x, rate, seed = setup
    found = []
    for bus in range(len(j)):
        members = [bus]
        while len(members) < min(size, len(j)):
            pull = j[members].sum(0)
            pull[members] = -1
            members.append(pull.argmax())
        members.sort()
        small = Setup(j[members][:, members], start[members], x[:, members], rate, seed)
        first = 3 * members.index(bus)
        found.append(np.array(evolve(small, times))[..., first : first + 3])
    return list(np.concatenate(found, 2))


def imitations(setup: Setup, times: list[float]) -> list:
    """Each one's features at each time. The last joins those of two others."""
    plain, wigner = (needles(setup, times, runs) for runs in (1, 32))
    one, three, four = (clusters(setup, times, size) for size in (1, 3, 4))
    return [plain, wigner, one, three, four, np.concatenate([wigner, four], axis=2)]


# %% [markdown]
# Now the labels. The paper's [recipe](10_kernel_labelling.ipynb#The-hardest-labels) picks the labels that are easiest for the quantum features, relative to a classical kernel. The *geometric difference* $g$ measures how far apart the two kernels are. We build the labels against the nearest of four classical kernels, and flip 5% of them. So 95% is the best possible accuracy, and 50% is a guess.


# %%
def built_labels(features: np.ndarray, setup: Setup, ridge: float) -> tuple[np.ndarray, float]:
    """The labels that suit these features, and g."""
    projected, classical = fdi.projected_gram(features), rbf_kernels(setup.x)
    g = [fdi.geometric_difference(kernel, projected, ridge) for kernel in classical]
    return fdi.make_labels(classical[np.argmin(g)], projected, setup.seed, ridge=ridge), min(g)


# %% [markdown]
# ## Does the grid's wiring matter?
#
# First we run the paper's own pipeline: $g$, labels, and [its neural network](12_detection.ipynb) with and without the features. Three control devices get the same treatment, each on the labels that it builds. They are the paper's chain, the grid's graph *rewired* by shuffling its buses, and qubits with no couplings at all.


# %%
def other_wirings(setup: Setup) -> dict[str, Setup]:
    j, n = setup.j, len(setup.j)
    shuffles = Stream.GRID_CIRCUITS.rng(setup.seed, 3).permuted(np.tile(range(n), (20, 1)), axis=1)
    shuffled = (j[order][:, order] for order in shuffles)
    rewired = next((each for each in shuffled if not np.allclose(each, j)), j)
    return {"Rewired": setup._replace(j=rewired), "No couplings": setup._replace(j=0 * j)}


def papers_chain(setup: Setup, times: list[float]) -> list[np.ndarray]:
    """For the same input it turns four times as fast as our drive, so it gets a quarter as long."""
    x = setup.x[..., setup.x.any((0, 1))].reshape(len(setup.x), -1)
    if x.shape[1] > 8:
        x = decomposition.PCA(8, svd_solver="full").fit(x[split(len(x)).train]).transform(x)
    return [quantum.QuantumFeatures(x.shape[1], setup.seed, time / 4)(x) for time in times]


def controls(setup: Setup, times: list[float]) -> dict[str, list]:
    """Each control device's features, at each time."""
    features = {name: evolve(other, times) for name, other in other_wirings(setup).items()}
    return features | {"The paper's chain": papers_chain(setup, times)}


# %%
def pipeline(site: Site, seed: int, time: float, ridge: float) -> list[trial.Task]:
    """For each device, the network's two tasks: with its features, and with the bare readings."""
    setup, _ = draw(site, seed, channels=1)
    devices = {"The grid's lines": evolve(setup, [time])} | controls(setup, [time])
    tasks, from_data, parts = [], data_kernels(setup), split(site.n_rows)
    for name, (features,) in devices.items():
        labels, g = built_labels(features, setup, ridge)
        lead = score(rbf_kernels(features), labels).accuracy - score(from_data, labels).accuracy
        for sees, inputs in [("features", features), ("readings", setup.x[..., 0])]:
            columns = {"device": name, "sees": sees, "g": g, "lead": lead}
            tasks.append(trial.Task(inputs, labels, parts.train, parts.test, seed, columns))
    return tasks


@experiment
def run_pipeline(wired, seed, n_seeds, durations, label_ridge, epochs):
    time = min(durations, key=lambda each: abs(each - 4))
    jobs = [(wired.main, each, time, label_ridge) for each in draw_seeds(seed, n_seeds)]
    tasks = [task for some in in_parallel(pipeline, jobs, n_jobs) for task in some]
    return {"scores": trial.train_detectors(tasks, epochs), "time": time}


piped = run_pipeline()
page.control_devices(wired | piped)

# %% [markdown]
# ## A map of the settings
#
# A *setting* is a number of buses, a number of channels and an evolution time. We now try every combination, and map the quantum features' lead in each.
#
# A real machine adds two handicaps. It estimates each feature from a number of *shots*, and its gates are noisy. To find that noise we lay two Trotter steps out on a [simulated IBM machine](16_devices.ipynb#Laying-a-circuit-out), and share their errors among the lines. Idle qubits fade too, at the machine's coherence time.


# %%
def noise_of(machine: quantum.Device, setup: Setup) -> tuple[Noise, float]:
    """The noise for `evolve`, and the seconds that a Trotter step takes."""
    target = machine.backend.target
    circuit = machine.transpile(quantum.with_measurements(in_qiskit(setup, steps=2)))
    gate_errors, misreads, coherence = 0, [], []
    for step in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
        if step.name == "measure":
            misreads.append(target["measure"][qubits].error)
            coherence.append(target.qubit_properties[qubits[0]].t2 or np.nan)
        elif step.name != "barrier":
            gate_errors += target[step.name][qubits].error or 0
    seconds = circuit.remove_final_measurements(inplace=False).estimate_duration(target) / 2
    # A pair of qubits is fully scrambled 4/3 as often as its gate is wrong.
    of_gate = np.exp(-4 / 3 * gate_errors / np.count_nonzero(setup.j))
    of_wait = np.exp(-seconds / np.median(coherence))
    return Noise(of_gate, of_wait, reading=1 - 2 * np.mean(misreads)), seconds


# %%
@experiment
def study_machine(wired, seed, backend, noisy_buses):
    machine, first_seed = quantum.Device(backend or "fake_boston"), draw_seeds(seed, 1)[0]
    setups = {n: draw(site, first_seed, channels=3)[0] for n, site in wired.sites.items()}
    noisy = [n for n in setups if n <= min(noisy_buses, 8)]
    one_reading = machine.transpile(quantum.with_measurements(QuantumCircuit(1)))
    return {
        "machine_name": machine.backend.name,
        "noises": {n: noise_of(machine, setups[n])[0] for n in noisy},
        "step_seconds": noise_of(machine, setups[len(wired.main.j)])[1],
        "shot_seconds": machine.shot_seconds(one_reading),
    }


hardware = study_machine()

# %% [markdown]
# In a *contest*, every learner tries the labels that the grid's device builds. A learner on a machine trains on the counted and noisy features, so it may adapt to them. *Cheap imitation* is whichever rival the validation rows prefer, of the imitations and those that see only data.


# %%
def counted(features: np.ndarray, shots: int, seed: int) -> np.ndarray:
    ones = Stream.GRID_CIRCUITS.rng(seed, 4).binomial(shots, (1 + features.clip(-1, 1)) / 2)
    return 2 * ones / shots - 1


def on_machines(setup: Setup, times: list, counts: list, noise: Noise | None) -> dict[str, list]:
    """The device's features at each time: exact, from each count of shots, and with noise too."""
    found = {"Exact": evolve(setup, times)}
    machines = {"Shots": found["Exact"]} | ({"Noise": evolve(setup, times, noise)} if noise else {})
    for (name, features), count in product(machines.items(), counts):
        found[f"{name} {count}"] = [counted(each, count, setup.seed) for each in features]
    return found


class Contest(NamedTuple):
    site: Site
    channels: int
    times: list[float]
    shot_counts: list[int]
    noise: Noise | None
    with_controls: bool = False


# %%
def compete(contest: Contest, seed: int, ridge: float) -> pd.DataFrame:
    """A row for each time, with every learner's accuracy."""
    site, channels, times, counts, noise, with_controls = contest
    setup, _ = draw(site, seed, channels)
    devices = on_machines(setup, times, counts, noise)
    if with_controls:
        devices |= controls(setup, times)
    from_data, cheap, rows = data_kernels(setup), imitations(setup, times), []
    for k, time in enumerate(times):
        labels, g = built_labels(devices["Exact"][k], setup, ridge)
        data_only = score(from_data, labels)
        imitated = min(data_only, *(score(rbf_kernels(each[k]), labels) for each in cheap))
        row = {"seed": seed, "buses": len(site.j), "channels": channels, "time": time, "g": g}
        row |= {"Data only": data_only.accuracy, "Cheap imitation": imitated.accuracy}
        for name, features in devices.items():
            row[name] = score(rbf_kernels(features[k]), labels).accuracy
        rows.append(row)
    return pd.DataFrame(rows)


# %%
@experiment
def try_settings(
    wired, hardware, seed, n_seeds, meters, durations, label_ridge, shots, shot_counts
):
    swept = max(hardware.noises, default=min(wired.sites)), max(meters)  # here the shots vary too
    jobs = []
    for n, channels in product(reversed(wired.sites), meters):
        counts = sorted({*shot_counts, shots}) if (n, channels) == swept else [shots]
        contest = Contest(wired.sites[n], channels, durations, counts, hardware.noises.get(n))
        jobs += [(contest, each, label_ridge) for each in draw_seeds(seed, n_seeds)]
    accuracies = pd.concat(in_parallel(compete, jobs, n_jobs), ignore_index=True)
    return {"accuracies": accuracies, "swept": swept}


mapped = try_settings()
page.map_of_leads(mapped)

# %% [markdown]
# Read the panels in order, as each takes something away. The first is the paper's kind of comparison. The second asks how much of that lead our imitations miss, and the last two ask how much a machine could deliver. Among so many settings, an odd one is bold by chance, and a few seeds cannot tell a lead of two points from none. A longer run, with `--profile full`, draws a finer map, up to all 14 buses.
#
# ### Where shots and noise erase the lead

# %%
page.lead_against_shots(hardware | mapped)

# %% [markdown]
# ## The largest leads, on fresh seeds
#
# The largest of many leads is flattered by luck. So we find the setting with the largest lead over cheap imitation, and run it again on seeds that the map never saw. We do that once for a machine without noise and once for the noisy one, and the two settings may differ. Devices of four buses or fewer are left out, since a cluster copies them exactly. The control devices now compete too, on the grid device's labels.

# %%
RIVALS = ["Data only", "Cheap imitation", "The paper's chain", "Rewired", "No couplings", "Exact"]


def largest_lead(accuracies: pd.DataFrame, learner: str) -> tuple[int, int, float]:
    """The buses, channels and time at which a learner is furthest ahead of cheap imitation."""
    rows = accuracies.dropna(subset=learner)
    rows = rows[rows.buses >= min(5, rows.buses.max())]
    lead = rows[learner] - rows["Cheap imitation"]
    n, channels, time = lead.groupby([rows.buses, rows.channels, rows.time]).mean().idxmax()
    return int(n), int(channels), float(time)


# %%
@experiment
def repeat_largest(wired, hardware, mapped, seed, n_seeds, label_ridge, shots):
    machines = [("Without noise", f"Shots {shots}", {})]
    if hardware.noises:
        machines.append(("With noise", f"Noise {shots}", hardware.noises))
    chosen, leads, fresh = {}, {}, []
    for name, learner, noises in machines:
        n, channels, time = chosen[name] = largest_lead(mapped.accuracies, learner)
        contest = Contest(wired.sites[n], channels, [time], [shots], noises.get(n), True)
        jobs = [(contest, each, label_ridge) for each in draw_seeds(seed, 3 * n_seeds)[n_seeds:]]
        rows = pd.concat(in_parallel(compete, jobs, n_jobs), ignore_index=True)
        leads[name] = rows[RIVALS].rsub(rows[learner], axis=0)
        fresh.append(rows.assign(machine=name))
    return {"chosen": chosen, "fresh_leads": leads, "fresh": pd.concat(fresh)}


repeated = repeat_largest()
page.fresh_leads(repeated)

# %% [markdown]
# Do not rely on a small lead over our imitations. They ignore the buses outside each cluster, and imitations that take those into account do better.
#
# That leaves the exact simulation, and the question of which is faster. The machine needs its shots along three axes for every snapshot. The simulation's time doubles with each qubit, so we can tell where the two would meet.


# %%
@experiment
def race(wired, hardware, repeated, seed, shots):
    _, channels, time = repeated.chosen["Without noise"]
    setup, _ = draw(wired.main, draw_seeds(seed, 1)[0], channels)
    on_core = min(timeit.repeat(lambda: evolve(setup, [time]), number=1, repeat=3)) / len(setup.x)
    on_machine = 3 * shots * (hardware.shot_seconds + time * setup.rate * hardware.step_seconds)
    n, sizes = len(setup.j), np.arange(1, 200)
    core_is_slower = on_core * 2.0 ** (sizes - n) * sizes / n > on_machine
    return {"on_core": on_core, "on_machine": on_machine, "meet": sizes[core_is_slower].min()}


raced = race()
page.speeds(wired | raced)

# %% [markdown]
# ## Labels that nobody built for it
#
# All those labels were made to suit the device. [Stealthy attacks](15_stealthy_attacks.ipynb#The-test-for-bad-data) are not. We aim them at the device's own buses, on new seeds, and give every learner the same readings.
#
# Both sides get help. A needle cannot feel a turn about its own axis, so a random start would lose part of the attack. Here all start along $Y$, which loses only the voltage. Their features are exact, may be compared line by line too, and have their time chosen on validation rows. In return, the classical kernels may leave the voltage out, and the RBF kernel may *whiten* the readings, which removes their correlations. The paper's chain keeps its random start.


# %%
def classical_kernels(setup: Setup, channels: int) -> dict[str, list]:
    j, x, powers = setup.j, setup.x, setup.x[..., : min(2, channels)]
    flat = powers.reshape(len(x), -1)
    whitening = decomposition.PCA(whiten=True, svd_solver="full").fit(flat[split(len(x)).train])
    return {
        "RBF kernel": rbf_kernels(x) + rbf_kernels(powers) + rbf_kernels(whitening.transform(flat)),
        "Graph kernel": graph_kernels(j, x) + graph_kernels(j, powers),
    }


def quantum_kernels(setup: Setup) -> dict[str, list]:
    kernels, times = {}, [0.25, 1]
    for name, device in ({"The grid's lines": setup} | other_wirings(setup)).items():
        brief, longer = evolve(device, times)
        by_line = graph_kernels(setup.j, brief.reshape(setup.x.shape))
        kernels[name] = rbf_kernels(brief) + rbf_kernels(longer) + by_line
    brief, longer = papers_chain(setup, times)  # its qubits are not buses, so it has no lines
    return kernels | {"The paper's chain": rbf_kernels(brief) + rbf_kernels(longer)}


# %%
def detect(site: Site, seed: int, channels: int, size: float, needle: np.ndarray) -> pd.DataFrame:
    """Every learner's accuracy on attacks of one size, when all qubits start as `needle`."""
    setup, labels = draw(site, seed, channels, size)
    setup = setup._replace(start=np.tile(needle / np.linalg.norm(needle), (len(site.j), 1)))
    classical, devices = classical_kernels(setup, channels), quantum_kernels(setup)
    scores = {name: score(kernels, labels) for name, kernels in (classical | devices).items()}
    scores["Better classical"] = min(scores[name] for name in classical)
    rows = [
        (seed, size, name, each.accuracy, "Quantum features" if name in devices else name)
        for name, each in scores.items()
    ]
    return pd.DataFrame(rows, columns=["seed", "size", "learner", "accuracy", "model"])


# %%
needle = np.array([1, 1j])  # the amplitudes of a qubit that points along Y


@experiment
def attack(wired, seed, n_seeds, meters, attack_sizes, needle):
    cases = product(draw_seeds(seed, 5 * n_seeds)[3 * n_seeds :], attack_sizes)
    jobs = [(wired.main, each, max(meters), size, needle) for each, size in cases]
    attacks = pd.concat(in_parallel(detect, jobs, n_jobs), ignore_index=True)
    rivals = attacks.pivot_table("accuracy", "seed", "learner", sort=False)
    grids_device = rivals.pop("The grid's lines")
    return {"attacks": attacks, "attack_leads": rivals.rsub(grids_device, axis=0), "needle": needle}


attacked = attack()
page.attacks(attacked)

# %% tags=["remove-input"]
page.answer(repeated | attacked)

# %% [markdown]
# ## What this means

# %% tags=["remove-input"]
page.advice(raced | attacked)

# %% [markdown]
# This is one Hamiltonian on a few buses, with a few hundred training rows. A rival with more rows, or a better imitation, could erase any lead here. As in the paper, the labels were computed from all the rows, test rows included. We smoothed them, with `label_ridge`, so that they can be learned. The noise is a simple model of one machine, with no error mitigation, and each qubit's shots are drawn apart from the others'. No grid that we know of obeys this Hamiltonian: a quantum sensor might, which is the paper's own hope.
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** With one channel, the sum over all buses of one kind of feature is the same for every snapshot. Is it that of $Z$, of $X$ or of $Y$, and why? Compute it for the ring.

# %% tags=["exercise"]
(p_only,) = evolve(ring._replace(x=ring.x * [1, 0, 0]), [4])  # Z, X and Y of bus 0, then of bus 1 …
my_sums = ...  # one for each snapshot
page.check_conserved(my_sums, p_only)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
page.check_conserved(p_only[:, ::3].sum(axis=1), p_only, solution=True)

# %% [markdown]
# **2.** For how long do the classical needles follow the qubits? Find the first of these times at which the standard deviation of their error exceeds a third of the features' own.

# %% tags=["exercise"]
spans = [0.5, 1, 2, 4, 8]
by_qubits, by_needles = np.array(evolve(ring, spans)), np.array(needles(ring, spans, runs=32))
my_time = ...  # both arrays are (times, snapshots, features)
page.check_needles(my_time, spans, by_qubits, by_needles)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
too_far = (by_needles - by_qubits).std((1, 2)) > by_qubits.std((1, 2)) / 3
page.check_needles(spans[too_far.argmax()], spans, by_qubits, by_needles, solution=True)

# %% [markdown]
# **3.** A stealthy attack shifts a bus's angle, and so changes mainly the active powers. Which starting direction hides that from the qubits? Run the attacks again from it. The amplitudes are `[1, 0]` along $Z$, `[1, 1]` along $X$ and `[1, 1j]` along $Y$, scaled to a length of 1. The settings in `quick` keep that to seconds.

# %% tags=["exercise"]
my_attacks = ...  # attack(quick, wired=wire(quick), needle=np.array([..., ...]))
page.check_blind_start(my_attacks)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
along_z = attack(quick, wired=wire(quick), needle=np.array([1, 0]))
page.check_blind_start(along_z, solution=True)
