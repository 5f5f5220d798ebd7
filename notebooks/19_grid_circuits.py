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
from functools import cache, reduce
from itertools import product
from typing import NamedTuple

import networkx as nx
import numba
import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy import linalg
from sklearn import base, decomposition

from gridqml import fdi, grid, learn, quantum, report, trial
from gridqml.notebook import confirm, draw_seeds, experiment, open_chapter
from gridqml.parameters import BusCounts, ChannelCounts, ClusterSize, Count, Draws, Epochs, Jobs
from gridqml.parameters import LocalBackend, Network, Ridge, Scheduler, Seed, SeedCount, ShotCounts
from gridqml.parameters import Shots, Snapshots, Spans, Times
from gridqml.runtime import Stream, in_parallel
from gridqml.runtime.clocks import process_time

# %% tags=["parameters"]
network: Network = "case14"  # the grid: 4-bus, 33-bus, a pandapower.networks name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 5  # independent repeats; twice as many fresh ones confirm the result
buses: BusCounts = [6, 8]  # the sizes of the device, in qubits
meters: ChannelCounts = [1, 3]  # the channels at each bus: active power, reactive power, voltage
durations: Times = [1.0, 4.0, 8.0, 16.0]  # how long the device evolves
steps_per_time: Count = 4  # Trotter steps in each unit of that time
n_rows: Snapshots = 600  # snapshots: half train, a sixth choose settings, and a third test
cluster_size: ClusterSize = 4  # the most qubits that a cheap imitation simulates together
n_draws: Draws = 16  # the runs that it averages
label_ridge: Ridge = 1.1  # of the geometric difference; a small one makes rougher labels
epochs: Epochs = 200  # for the paper's network
backend: LocalBackend = "fake_boston"  # the machine whose noise we model
noisy_buses: Count = 6  # the most qubits that learn with noise, up to 8
noisy_steps_per_time: Count = 2  # fewer Trotter steps gather less noise
shots: Shots = 1024  # measurements along each of the three axes
shot_counts: ShotCounts = [4, 32, 256, 8192]  # others to try, in the race
raced_buses: BusCounts = [6, 8, 14]  # the sizes at which machine and imitations race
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
# A small device cannot cover a large grid. Its *site* is the best-connected load and the buses nearest to it. We make a site for each size in `buses` and `raced_buses`. Where one size is enough, we use the largest of up to eight buses, as the `main` one.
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
def wire(network, buses, raced_buses, n_rows, steps_per_time):
    whole_grid = grid.load_grid(network)
    attacker = grid.Attacker(whole_grid)
    graph = nx.from_scipy_sparse_array(abs(whole_grid.equations.susceptance))
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    order = np.array(nx.bfs_tree(graph, max(attacker.targets, key=graph.degree)))

    def site(nodes: np.ndarray) -> Site:
        j = nx.to_numpy_array(graph, nodes)
        return Site(attacker, nodes, j / j.max(), n_rows, steps_per_time)

    sites, raced = ({len(order[:n]): site(order[:n]) for n in ns} for ns in (buses, raced_buses))
    main = sites[max((n for n in sites if n <= 8), default=min(sites))]
    picture = {"grid": whole_grid, "graph": graph, "order": order}
    return {"sites": sites, "main": main, "raced_sites": raced} | picture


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
# A machine cannot apply all the terms at once. It takes short *Trotter steps*: half of each drive, a gate on each line, and the other half. Taking the lines backwards in every second step cancels much of the error. `evolve` takes those steps, for the device and for every imitation of it.


# %%
def evolve(qubits: "Qubits", times: list[float]) -> np.ndarray:
    """The features (times, rows, buses, 3): each qubit's means of Z, X and Y."""
    ends, found = [max(1, round(time * qubits.rate)) for time in times], {}
    for step in range(1, max(ends) + 1):
        qubits.drive(0.5 if step == 1 or step - 1 in ends else 1)  # two halves make a whole
        qubits.couple(order=1 if step % 2 else -1)
        if step in ends:
            qubits.drive(0.5)
            found[step] = qubits.means()
    return np.array([found[end] for end in ends], float)


# %% [markdown]
# The state has an axis for each qubit, and a last one for the snapshots, so that all are simulated together. A gate mixes small groups of its entries, in a loop that Numba compiles.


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
    """The arguments for `apply`, less the entries that this gate leaves alone."""
    entries = state.reshape(-1, state.shape[-1])
    index = np.arange(len(entries)).reshape(state.shape[:-1])
    places = np.moveaxis(index, qubits, range(-len(qubits), 0)).reshape(-1, len(gate))
    moved = (gate != np.eye(len(gate), dtype="f")[..., None]).any((1, 2))
    gate = gate if moved.all() else gate[moved][:, moved]
    each_row = np.repeat(gate.astype(state.dtype), entries.shape[1] // gate.shape[2], axis=2)
    return entries, places[:, moved].copy(), each_row, np.argwhere(gate.any(2)).copy()


# %%
# The matrices 1, Z, X and Y.
PAULI = np.array([[[1, 0], [0, 1]], [[1, 0], [0, -1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]]], "F")


def turns(x: np.ndarray, time: float) -> np.ndarray:
    """The gates (buses, 2, 2, rows) that turn each qubit about its drive."""
    half = np.ascontiguousarray(x.T * time / 2, np.float32)
    angle = np.linalg.norm(half, axis=0)
    p, q, v = half * np.sinc(angle / np.pi)
    stay, flip = np.cos(angle) - 1j * p, v - 1j * q
    return np.moveaxis([[stay, -flip.conj()], [flip, stay.conj()]], 2, 0)


def exchange(angle: float) -> np.ndarray:
    """A line's gate (4, 4, 1). Two qubits that differ trade a part of their amplitudes."""
    differ = np.array([0, 1, -1, 0])
    return (np.eye(4) + np.outer(differ, differ) * (np.exp(2j * angle) - 1) / 2)[..., None]


def lines(setup: Setup) -> list[tuple[list[int], float]]:
    """Each line's two qubits, and its gate's angle."""
    return [(ab, setup.j[*ab] / setup.rate) for ab in np.argwhere(np.triu(setup.j)).tolist()]


# %%
def side_by_side(qubits: np.ndarray, n_rows: int) -> np.ndarray:
    """The state of qubits that are not entangled, once for each row."""
    return np.repeat(reduce(np.multiply.outer, qubits)[..., None], n_rows, axis=-1)


def means_between(bra: np.ndarray, ket: np.ndarray) -> np.ndarray:
    """(rows, buses, 3): the real part of ⟨bra|Z|ket⟩ for each qubit, and likewise of X and Y."""
    bra, rows, found = bra.conj(), ket.shape[-1], []
    for k in range(ket.ndim - 1):
        pairs = bra.reshape(2**k, 2, 1, -1, rows) * ket.reshape(2**k, 1, 2, -1, rows)
        found.append(np.tensordot(pairs.sum((0, 3)), PAULI[1:], [[0, 1], [1, 2]]).real)
    return np.stack(found, axis=1)


# %%
class Qubits:
    def __init__(self, setup: Setup, state: np.ndarray | None = None) -> None:
        self.state = side_by_side(setup.start.astype("F"), len(setup.x)) if state is None else state
        self.rate = setup.rate
        self.drives = {share: self.on_each(turns(setup.x, share / self.rate)) for share in (0.5, 1)}
        self.lines = [placed(exchange(angle), pair, self.state) for pair, angle in lines(setup)]

    def on_each(self, gates: np.ndarray) -> list[tuple]:
        return [placed(gate, [k], self.state) for k, gate in enumerate(gates)]

    def drive(self, share: float) -> None:
        for gate in self.drives[share]:
            apply(*gate)

    def couple(self, order: int) -> None:
        for gate in self.lines[::order]:
            apply(*gate)

    def means(self) -> np.ndarray:
        return means_between(self.state, self.state)


# %% [markdown]
# We check that against the same gates in Qiskit, on a ring of four buses with random drives.


# %%
def in_qiskit(setup: Setup, steps: int) -> QuantumCircuit:
    """The circuit for the first snapshot."""
    circuit, drive = QuantumCircuit(len(setup.j)), QuantumCircuit(len(setup.j))
    for k, (p, q, v) in enumerate(setup.x[0] / setup.rate / 2):
        circuit.prepare_state(setup.start[k], k)
        drive.rv(q, v, p, k)
    for step in range(steps):
        circuit.compose(drive, inplace=True)
        for pair, angle in lines(setup)[:: -1 if step % 2 else 1]:
            for gate in (circuit.rxx, circuit.ryy, circuit.rzz):
                gate(angle, *pair)
        circuit.compose(drive, inplace=True)
    return circuit


def means_of(state: Statevector) -> np.ndarray:
    axes, qubits = [SparsePauliOp(axis) for axis in "ZXY"], range(state.num_qubits)
    return np.real([[state.expectation_value(axis, [k]) for axis in axes] for k in qubits])


# %%
rng = np.random.default_rng(0)
ring_j = np.array([[0, 1, 0, 0.3], [1, 0, 0.6, 0], [0, 0.6, 0, 0.2], [0.3, 0, 0.2, 0]])
ring = Setup(ring_j, random_start(4, rng), rng.normal(size=(50, 4, 3)), rate=4, seed=0)

(ours,) = evolve(Qubits(ring), [2])
by_qiskit = means_of(Statevector(in_qiskit(ring, steps=2 * ring.rate)))
confirm(np.allclose(ours[0], by_qiskit, atol=1e-5), "Our features are those of Qiskit's circuit.")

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
    train, validation, (test_x, test_signs) = parts.rows(np.stack(kernels, axis=1), signs)
    candidates = [GramRidge(*each) for each in product(range(len(kernels)), (0.01, 0.1, 1))]
    best = learn.tune(candidates, train, validation, squared_hinge)
    return Score(best.error, 100 * np.mean(test_signs * best.model.predict(test_x) > 0))


# %% [markdown]
# The classical rivals are of three kinds, which we keep apart.
#
# **Those that see only data.** The *RBF kernel* compares whole snapshots by their distance. The *graph kernel* also knows the grid's lines. It compares two snapshots line by line, by the readings at both ends or by their difference.


# %%
def rbf_kernels(x: np.ndarray, widths: tuple = (0.2, 0.6, 2, 6), square: bool = False) -> list:
    """One for each width: of every row with the training rows, or else with all."""
    flat, n_train = (x - x[0]).reshape(len(x), -1).astype("f"), len(split(len(x)).train)
    norms, others = np.vecdot(flat, flat), slice(None if square else n_train)
    apart = norms[:, None] + norms[others] - 2 * flat @ flat[others].T
    return [np.exp(apart * (-width / apart[:n_train, :n_train].mean())) for width in widths]


def graph_kernels(j: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
    """Means over the lines, for three widths: of both ends, and then of their difference."""
    ends = [x[:, line] for line in np.argwhere(np.triu(j))]
    views = ends, [np.diff(pair, axis=1) for pair in ends]
    return [k for view in views for k in np.mean([rbf_kernels(v, (0.6, 2, 6)) for v in view], 0)]


def data_kernels(setup: Setup) -> list[np.ndarray]:
    return rbf_kernels(setup.x) + graph_kernels(setup.j, setup.x)


# %% [markdown]
# **One that simulates the device exactly.** That is `Qubits` itself, so it ties with a perfect quantum machine by construction. Its cost doubles with every qubit.
#
# **Those that know the device, and imitate it.** They have its start, couplings and time, but simulate only a small *cluster* of strongly coupled buses at once. We call them *cheap*, since their cost grows only in step with the grid, though on a few buses the exact simulation is cheaper still. Each averages several runs, or *draws*.


# %%
def cluster_around(bus: int, j: np.ndarray, size: int, among: list[int]) -> list[int]:
    members = [bus]
    while len(members) < min(size, len(among)):
        members.append(max(np.setdiff1d(among, members), key=j[members].sum(0).take))
    return sorted(members)


def part(setup: Setup, members: list[int]) -> Setup:
    j, start, x, rate, seed = setup
    return Setup(j[np.ix_(members, members)], start[members], x[:, members], rate, seed)


def evenly(draws: int, n: int) -> np.ndarray:
    """(draws, buses): for each bus, evenly spread numbers between 0 and 1, in a random order."""
    spread = np.tile((np.arange(draws) + 0.5) / draws, (n, 1))
    return Stream.GRID_CIRCUITS.rng(0, 2).permuted(spread, axis=1).T


def directions(start: np.ndarray) -> np.ndarray:
    """Each qubit's means of 1, Z, X and Y."""
    return np.einsum("ia,kab,ib->ik", start.conj(), PAULI, start).real


# %% [markdown]
# The first imitation has *sampled neighbours*. Each bus gets a cluster of its own. Every needle outside it is frozen, along its drive or against it, with the chances that a measurement would give. A frozen needle only adds to its neighbours' drives.


# %%
def sampled_neighbours(setup: Setup, times: list[float], size: int, draws: int) -> np.ndarray:
    j, x, everyone = setup.j, setup.x, list(range(len(setup.j)))
    axes = x / np.copysign(np.linalg.norm(x, axis=2, keepdims=True), x[..., :1])
    chances = (1 + np.vecdot(axes, directions(setup.start)[:, 1:])) / 2
    frozen = np.where(evenly(draws, len(j))[:, None] < chances, 1, -1)[..., None] * axes

    @cache
    def simulate(*members: int) -> np.ndarray:
        pushed = np.concatenate(x + j * ~np.isin(everyone, members) @ frozen)  # draw after draw
        found = evolve(Qubits(part(setup._replace(x=pushed), list(members))), times)
        return np.mean(np.split(found, draws, axis=1), axis=0)

    clusters = {bus: cluster_around(bus, j, size, everyone) for bus in everyone}
    return np.stack([simulate(*c)[:, :, c.index(bus)] for bus, c in clusters.items()], axis=2)


# %% [markdown]
# The second follows the cluster form of the *truncated Wigner method*, by [Wurtz, Polkovnikov and Sels](https://arxiv.org/abs/1804.10217). It cuts the device into clusters, which push on each other through their needles' mean directions. To imitate quantum uncertainty, each draw jitters those needles sideways at the start, by as much as a measurement would find.
#
# A jittered needle is longer than a qubit's can be, so a cluster carries its jitter in a second state. We depart from the published method twice, so that a few draws go further. We drop all products of two needles' jitters, and we read the features from the first state alone.


# %%
def jittered(setup: Setup, angles: np.ndarray) -> Qubits:
    """Two states, along an extra axis. `angles` (rows, buses) say which way each needle jitters."""
    plain = shaken = side_by_side(setup.start, 1)
    for k, (up, down) in enumerate(setup.start.conj()):
        flipped = setup.start.copy()
        flipped[k] = -down, up
        shaken = shaken + 2**0.5 * np.exp(1j * angles[:, k]) * side_by_side(flipped, 1)
    return Qubits(setup, np.stack(np.broadcast_arrays(plain, shaken), axis=-2, dtype="F").copy())


# %%
class WignerClusters:
    def __init__(self, setup: Setup, size: int, angles: np.ndarray) -> None:
        self.clusters, self.between, self.rate = [], setup.j.astype(np.float32), setup.rate
        left = list(range(len(setup.j)))
        while left:
            members = cluster_around(left[0], setup.j, size, left)
            left = [bus for bus in left if bus not in members]
            self.clusters.append((members, jittered(part(setup, members), angles[:, members])))
            self.between[np.ix_(members, members)] = 0

    def drive(self, share: float) -> None:
        for _, qubits in self.clusters:
            qubits.drive(share)

    def couple(self, order: int) -> None:
        pushes = turns(self.between @ self.means(with_jitter=True), 1 / self.rate)
        for members, qubits in self.clusters:
            for gate in qubits.on_each(pushes[members]) + qubits.lines[::order]:
                apply(*gate)

    def means(self, with_jitter: bool = False) -> np.ndarray:
        buses = np.concatenate([members for members, _ in self.clusters])
        states = (np.moveaxis(qubits.state, -2, 0) for _, qubits in self.clusters)
        found = [means_between(plain, shaken if with_jitter else plain) for plain, shaken in states]
        return np.concatenate(found, axis=1)[:, buses.argsort()]


# %% [markdown]
# The two err in different ways, so their mean is a third imitation. A cluster that holds the whole device must copy it exactly.


# %%
def wigner(setup: Setup, times: list[float], size: int, draws: int) -> np.ndarray:
    angles = np.repeat(2 * np.pi * evenly(draws, len(setup.j)), len(setup.x), axis=0)
    repeated = setup._replace(x=np.tile(setup.x, (draws, 1, 1)))
    found = evolve(WignerClusters(repeated, size, angles), times)
    return np.mean(np.split(found, draws, axis=1), axis=0)


def imitations(setup: Setup, times: list[float], size: int, draws: int) -> dict[str, np.ndarray]:
    one, other = sampled_neighbours(setup, times, size, draws), wigner(setup, times, size, draws)
    return {"Sampled neighbours": one, "Wigner clusters": other, "Mean of both": (one + other) / 2}


copies = imitations(ring, [2], size=4, draws=2).values()
confirm(np.allclose([*copies], ours, atol=1e-5), "Clusters of four copy the ring of four.")

# %% [markdown]
# Now the labels. The paper's [recipe](10_kernel_labelling.ipynb#The-hardest-labels) picks the labels that are easiest for the quantum features, relative to a classical kernel. The *geometric difference* $g$ measures how far apart the two kernels are. We build the labels against the nearest of four classical kernels, and flip 5% of them. So 95% is the best possible accuracy, and 50% is a guess.


# %%
def built_labels(features: np.ndarray, setup: Setup, ridge: float) -> tuple[np.ndarray, float]:
    """The labels that suit these features, and g."""
    projected = fdi.projected_gram(features.reshape(len(features), -1))
    classical = rbf_kernels(setup.x, square=True)
    g = [fdi.geometric_difference(kernel, projected, ridge) for kernel in classical]
    return fdi.make_labels(classical[np.argmin(g)], projected, setup.seed, ridge=ridge), min(g)


# %% [markdown]
# ## Does the grid's wiring matter?
#
# First we run the paper's own pipeline: $g$, labels, and [its neural network](12_detection.ipynb) with and without the features. Three control devices get the same treatment, each on the labels that it builds. They are the paper's chain, the grid's graph *rewired* by shuffling its buses, and qubits with no couplings at all.


# %%
def papers_chain(setup: Setup, times: list[float]) -> list[np.ndarray]:
    """For the same input it turns four times as fast as our drive, so it gets a quarter as long."""
    x = setup.x[..., setup.x.any((0, 1))].reshape(len(setup.x), -1)
    if x.shape[1] > 8:
        x = decomposition.PCA(8, svd_solver="full").fit(x[split(len(x)).train]).transform(x)
    return [quantum.QuantumFeatures(x.shape[1], setup.seed, time / 4)(x) for time in times]


def devices(setup: Setup, times: list[float]) -> dict[str, list]:
    """The features of the grid's device and of each control, at each time."""
    j, order = setup.j, Stream.GRID_CIRCUITS.rng(setup.seed, 3).permutation(len(setup.j))
    wirings = {"The grid's lines": j, "Rewired": j[order][:, order], "No couplings": 0 * j}
    found = {name: evolve(Qubits(setup._replace(j=each)), times) for name, each in wirings.items()}
    return found | {"The paper's chain": papers_chain(setup, times)}


# %%
def pipeline(site: Site, seed: int, time: float, ridge: float) -> list[trial.Task]:
    """For each device, the network's two tasks: with its features, and with the bare readings."""
    setup, _ = draw(site, seed, channels=1)
    tasks, from_data, parts = [], data_kernels(setup), split(site.n_rows)
    for name, (features,) in devices(setup, [time]).items():
        labels, g = built_labels(features, setup, ridge)
        lead = score(rbf_kernels(features), labels).accuracy - score(from_data, labels).accuracy
        for sees, inputs in [("features", features), ("readings", setup.x[..., 0])]:
            columns = {"device": name, "sees": sees, "g": g, "lead": lead}
            flat = inputs.reshape(site.n_rows, -1)
            tasks.append(trial.Task(flat, labels, parts.train, parts.test, seed, columns))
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
# ## A machine's shots and noise
#
# A real machine has two handicaps. It estimates each feature from a number of *shots*, and its gates are noisy. Noise needs a larger state: the mean of every product of $X$, $Y$ and $Z$, which is $4^n$ numbers in place of $2^n$. There, a gate's error just shrinks each mean that involves its qubits.
#
# Every gate adds noise, so a noisy machine may take fewer and longer Trotter steps than the device that makes the labels. It gives up some accuracy in each step to lose less to noise, and `noisy_steps_per_time` sets that balance.


# %%
class Noise(NamedTuple):
    """The share of a mean that survives a line's gate, a step's wait, and the reading."""

    gate: float
    wait: float
    reading: float
    rate: int  # the steps that this machine takes in each unit of time


def on_means(gate: np.ndarray, survives: float) -> np.ndarray:
    """What a noisy gate (m, m, ...) on one or two qubits does to the means."""
    basis = PAULI if len(gate) == 2 else np.kron(PAULI, PAULI)
    matrix = np.einsum("aij,jk...,bkl,il...->ab...", basis, gate, basis, gate.conj()).real
    matrix[1:] *= survives
    return np.where(abs(matrix) > 1e-6, matrix / len(gate), 0)


# %%
class NoisyQubits(Qubits):
    def __init__(self, setup: Setup, noise: Noise) -> None:
        self.state = side_by_side(directions(setup.start).astype("f"), len(setup.x))
        self.rate, self.reading, self.drives = noise.rate, noise.reading, {}
        setup = setup._replace(rate=noise.rate)
        for share in (0.5, 1):
            gates = turns(setup.x, share / self.rate)
            self.drives[share] = self.on_each([on_means(gate, noise.wait**share) for gate in gates])
        noisy = [(on_means(exchange(angle), noise.gate), pair) for pair, angle in lines(setup)]
        self.lines = [placed(gate, pair, self.state) for gate, pair in noisy]

    def means(self) -> np.ndarray:
        """They are the state's entries in which all the other qubits have the matrix 1."""
        alone = np.eye(self.state.ndim - 1, dtype=int)[..., None] * [1, 2, 3]
        return self.reading * np.moveaxis(self.state[tuple(alone)], -1, 0)


# %% [markdown]
# To find that noise we lay two Trotter steps out on a [simulated IBM machine](16_devices.ipynb#Laying-a-circuit-out), and share their errors among the lines. Idle qubits fade too, at the machine's coherence time.


# %%
def noise_of(machine: quantum.Device, setup: Setup) -> tuple[Noise, float]:
    """The device's noise on this machine, and the seconds that a Trotter step takes."""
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
    return Noise(of_gate, of_wait, 1 - 2 * np.mean(misreads), setup.rate), seconds


# %%
@experiment
def study_machine(wired, seed, backend, noisy_buses, noisy_steps_per_time):
    machine, noises, step_seconds = quantum.Device(backend or "fake_boston"), {}, {}
    for n, site in (wired.sites | wired.raced_sites).items():
        setup, _ = draw(site, draw_seeds(seed, 1)[0], channels=3)
        coarser = setup._replace(rate=min(setup.rate, noisy_steps_per_time))
        noises[n], step_seconds[n] = noise_of(machine, coarser)
    one_reading = machine.transpile(quantum.with_measurements(QuantumCircuit(1)))
    timing = {"step_seconds": step_seconds, "shot_seconds": machine.shot_seconds(one_reading)}
    learning = {n: noises[n] for n in noises if n <= min(noisy_buses, 8)}
    return {"machine": machine.backend.name, "noises": noises, "learning": learning} | timing


hardware = study_machine()
page.noise(wired | hardware)

# %% [markdown]
# ## A map of the settings
#
# A *setting* is a number of buses, a number of channels and an evolution time. In each, we hold a *contest*: every learner tries the labels that the grid's device builds. A learner on a machine trains on the counted and noisy features, so it may adapt to them. *Cheap imitation* is whichever rival the validation rows prefer, of the imitations and those that see only data.


# %%
def on_machines(setup: Setup, times: list[float], noise: Noise | None) -> dict[str, np.ndarray]:
    """The features that a machine would find with endless shots: without noise, and with it."""
    machines = {"Without noise": Qubits(setup), "With noise": noise and NoisyQubits(setup, noise)}
    return {name: evolve(qubits, times) for name, qubits in machines.items() if qubits}


def counted(features: np.ndarray, shots: int, seed: int) -> np.ndarray:
    ones = Stream.GRID_CIRCUITS.rng(seed, 4).binomial(shots, (1 + features.clip(-1, 1)) / 2)
    return 2 * ones / shots - 1


class Contest(NamedTuple):
    site: Site
    channels: int
    noise: Noise | None
    times: list[float]
    ridge: float
    shots: int
    effort: tuple[int, int]  # the imitations' cluster size, and their draws


# %%
SETTING = ["buses", "channels", "time"]


def compete(contest: Contest, seed: int) -> pd.DataFrame:
    """Every learner's score, at each time."""
    site, channels, noise, times, ridge, shots, effort = contest
    setup, _ = draw(site, seed, channels)
    machines, cheap = on_machines(setup, times, noise), imitations(setup, times, *effort)
    exact, from_data, rows = machines["Without noise"], data_kernels(setup), []
    features = cheap | {"Exact simulation": exact}
    for name, endless in machines.items():
        features[name] = [counted(each, shots, seed) for each in endless]
    for k, time in enumerate(times):
        labels, g = built_labels(exact[k], setup, ridge)
        scores = {"Data only": score(from_data, labels)}
        scores |= {name: score(rbf_kernels(each[k]), labels) for name, each in features.items()}
        scores["Cheap imitation"] = min(scores[name] for name in ["Data only", *cheap])
        rows += [(len(site.j), channels, time, seed, g, name, *s) for name, s in scores.items()]
    return pd.DataFrame(rows, columns=[*SETTING, "seed", "g", "learner", *Score._fields])


# %%
@experiment
def try_settings(
    wired, hardware, seed, n_seeds, meters, durations, label_ridge, shots, cluster_size, n_draws
):
    contests, rules = {}, (durations, label_ridge, shots, (cluster_size, n_draws))
    for (n, site), channels in product(reversed(wired.sites.items()), meters):
        contests[n, channels] = Contest(site, channels, hardware.learning.get(n), *rules)
    jobs = list(product(contests.values(), draw_seeds(seed, n_seeds)))
    return {"contests": contests, "tried": pd.concat(in_parallel(compete, jobs, n_jobs))}


mapped = try_settings()
page.map_of_leads(mapped)

# %% [markdown]
# ## The most promising settings, on fresh seeds
#
# The largest of many leads is flattered by luck. So we take the setting in which the *validation* rows put the device furthest ahead of cheap imitation, and run it again on seeds that the map never saw. Noise may favour another setting, so we choose once without it and once with it. Each setting then runs both ways. For that we look only at devices that are small enough to learn with noise, and too large to fit into one cluster.


# %%
def most_promising(scores: pd.DataFrame, cluster_size: int) -> dict[str, tuple]:
    """For each machine, the setting in which it is furthest ahead on the validation rows."""
    large = scores[scores.buses >= min(cluster_size + 1, scores.buses.max())]
    errors = large.pivot_table("validation_error", SETTING, "learner").dropna()
    machines = errors.filter(["Without noise", "With noise"])
    return machines.rsub(errors["Cheap imitation"], axis=0).idxmax().to_dict()


@experiment
def repeat_promising(mapped, seed, n_seeds, cluster_size):
    chosen = most_promising(mapped.tried, cluster_size)
    distinct = dict.fromkeys(chosen.values())
    contests = [mapped.contests[n, channels]._replace(times=[t]) for n, channels, t in distinct]
    jobs = list(product(contests, draw_seeds(seed, 3 * n_seeds)[n_seeds:]))
    return {"chosen": chosen, "fresh": pd.concat(in_parallel(compete, jobs, n_jobs))}


repeated = repeat_promising()
page.fresh_leads(repeated)

# %% [markdown]
# ## Error against cost
#
# A lead over small clusters may only mean that they were too small. So we race the machine against ever larger clusters, and against the exact simulation, as the device grows. We keep the channels and the time of each chosen setting. The machine buys accuracy with shots, which it needs along three axes for every snapshot. A learner does not mind if all the features shrink alike, so we measure the error that is left after the best rescaling. The imitation here is the mean of both kinds.


# %%
def error_left(found: np.ndarray, exact: np.ndarray) -> float:
    """In percent of how much the exact features vary from one snapshot to another."""
    found, exact = (np.ravel(each - each.mean(axis=1, keepdims=True)) for each in (found, exact))
    scale = np.linalg.lstsq(found[:, None], exact)[0]
    return 100 * np.linalg.norm(scale * found - exact) / np.linalg.norm(exact)


def on_one_core(setup: Setup, time: float, draws: int) -> tuple[np.ndarray, list[tuple]]:
    """The exact features, and each classical method's size, seconds for a snapshot, and error."""
    n, n_rows, began = len(setup.j), len(setup.x), process_time()
    exact = evolve(Qubits(setup), [time])
    rows = [("Exact simulation", n, (process_time() - began) / n_rows, 0)]
    for size in range(2, min(n, 9), 2):
        began, found = process_time(), imitations(setup, [time], size, draws)["Mean of both"]
        rows += [("Imitation", size, (process_time() - began) / n_rows, error_left(found, exact))]
    return exact, rows


# %%
@experiment
def race(wired, hardware, repeated, seed, shots, shot_counts, n_draws):
    settings, rows = dict.fromkeys(setting[1:] for setting in repeated.chosen.values()), []
    for (channels, time), (n, site) in product(settings, wired.raced_sites.items()):
        setup, _ = draw(site, draw_seeds(seed, 1)[0], channels)
        setup = setup._replace(x=setup.x[:32])
        exact, found = on_one_core(setup, time, n_draws)
        steps = {"Without noise": time * setup.rate, "With noise": time * hardware.noises[n].rate}
        machines = on_machines(setup, [time], hardware.noises[n] if n <= 8 else None)
        for (name, endless), count in product(machines.items(), sorted({*shot_counts, shots})):
            error = error_left(counted(endless, count, setup.seed), exact)
            one_shot = 3 * (hardware.shot_seconds + steps[name] * hardware.step_seconds[n])
            found.append((name, count, count * one_shot, error))
        rows += [(n, channels, time, *row) for row in found]
    return {"costs": pd.DataFrame(rows, columns=[*SETTING, "method", "effort", "seconds", "error"])}


raced = race()
page.costs(raced)

# %% [markdown]
# ## Labels that nobody built for it
#
# All those labels were made to suit the device. [Stealthy attacks](15_stealthy_attacks.ipynb#The-test-for-bad-data) are not. Our attacker shifts the estimated angle at one of the device's own buses, and forges every meter to match. That chapter has [other attackers](15_stealthy_attacks.ipynb#Three-attackers) too, whom we do not try here. The seeds are new, and every learner gets the same readings.
#
# Both sides get help. A needle cannot feel a turn about its own axis, so a random start would lose part of the attack. Here all start along $Y$, which loses only the voltage. Their features are exact, may be compared line by line too, and have their time chosen on validation rows. The imitations get the same help. In return, the classical kernels may leave the voltage out. The paper's chain keeps its random start. Last, we count the grid device's features from shots, still without noise.
#
# Both sides may also *focus* their RBF kernel on the directions in which the attacked training rows vary most, relative to all of them. We keep three, since the attacker has three buses to choose from. The classical kernel focuses on the powers, and a device on the $Z$ and $X$ of its needles, which the powers move.


# %%
def focused_kernels(x: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    flat, train = x.reshape(len(x), -1), split(len(x)).train
    of_attacked, of_all = np.cov(flat[train][labels[train] == 1].T), np.cov(flat[train].T)
    _, axes = linalg.eigh(of_attacked, of_all + 1e-6 * np.eye(len(of_all)))
    return rbf_kernels(flat @ axes[:, -3:], (0.6, 2))


def classical_kernels(setup: Setup, labels: np.ndarray, channels: int) -> dict[str, list]:
    j, x, powers = setup.j, setup.x, setup.x[..., : min(2, channels)]
    plain = rbf_kernels(x) + rbf_kernels(powers) + focused_kernels(powers, labels)
    return {"RBF kernel": plain, "Graph kernel": graph_kernels(j, x) + graph_kernels(j, powers)}


def feature_kernels(
    j: np.ndarray, labels: np.ndarray, brief: np.ndarray, longer: np.ndarray
) -> list[np.ndarray]:
    plain = rbf_kernels(brief) + rbf_kernels(longer)
    if brief.ndim == 2:  # the paper's chain has no lines or buses
        return plain + focused_kernels(brief, labels)
    return plain + graph_kernels(j, brief) + focused_kernels(brief[..., :2], labels)


# %%
def detect(setup: Setup, labels: np.ndarray, channels: int, shots: int, effort: tuple) -> dict:
    """Every learner's score."""
    times, from_data = [0.25, 1], classical_kernels(setup, labels, channels)
    cheap, found = imitations(setup, times, *effort), devices(setup, times)
    found["With shots"] = counted(found["The grid's lines"], shots, setup.seed)
    scores = {name: score(kernels, labels) for name, kernels in from_data.items()}
    for name, features in (cheap | found).items():
        scores[name] = score(feature_kernels(setup.j, labels, *features), labels)
    scores["Data only"] = min(scores[name] for name in from_data)
    return scores | {"Cheap imitation": min(scores[name] for name in from_data | cheap)}


# %%
needle = np.array([1, 1j])  # the amplitudes of a qubit that points along Y


@experiment
def attack(wired, seed, n_seeds, meters, attack_sizes, needle, shots, cluster_size, n_draws):
    start, jobs, rows = np.tile(needle / np.linalg.norm(needle), (len(wired.main.j), 1)), [], []
    cases = list(product(draw_seeds(seed, 5 * n_seeds)[3 * n_seeds :], attack_sizes))
    for each, size in cases:
        setup, labels = draw(wired.main, each, max(meters), size)
        jobs += [(setup._replace(start=start), labels, max(meters), shots, (cluster_size, n_draws))]
    for case, scores in zip(cases, in_parallel(detect, jobs, n_jobs), strict=True):
        rows += [(*case, name, each.accuracy) for name, each in scores.items()]
    attacks = pd.DataFrame(rows, columns=["seed", "size", "learner", "accuracy"])
    return {"attacks": attacks, "needle": needle}


attacked = attack()
page.attacks(attacked)

# %% [markdown]
# ## All the leads together
#
# A lead is clear if its 95% interval excludes zero. To be of use, a quantum computer would need a clear lead on the attacks, with shots, over every classical rival, the exact simulation included. On so few buses that is all but impossible, since the simulation gives what a perfect machine would. So we also ask the easier question: whether the simulated circuit leads the other rivals.


# %%
@experiment
def judge(attacked):
    accuracy = attacked.attacks.pivot_table("accuracy", "seed", "learner")
    exact, rivals = "The grid's lines", ["Data only", "Cheap imitation"]
    return {
        "circuit_leads": all(report.beats(accuracy, exact, each) for each in rivals),
        "machine_leads": all(report.beats(accuracy, "With shots", k) for k in [*rivals, exact]),
    }


judged = judge()
page.leads(repeated | attacked)

# %% tags=["remove-input"]
page.answer(repeated | attacked | judged)

# %% [markdown]
# ## What this means

# %% tags=["remove-input"]
page.advice(repeated | attacked | judged)

# %% [markdown]
# This is one Hamiltonian on a few buses, with a few hundred training rows. A rival with more rows, or a better imitation, could erase any lead here. As in the paper, the labels were computed from all the rows, test rows included. We smoothed them, with `label_ridge`, so that they can be learned. The noise is a simple model of one machine, with no error mitigation, so a cleverer circuit could lose less to it. So could more `shots`, since noise shrinks the features, and small features take more shots to measure. On the attacks we did not tune the strength of the drive, and a weaker one keeps the features closer to the readings. Only the devices of up to `noisy_buses` learn with noise. Each qubit's shots are drawn apart from the others'. No grid that we know of obeys this Hamiltonian: a quantum sensor might, which is the paper's own hope.
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** With one channel, the sum over all buses of one kind of feature is the same for every snapshot. Is it that of $Z$, of $X$ or of $Y$, and why? Compute it for the ring.

# %% tags=["exercise"]
(p_only,) = evolve(Qubits(ring._replace(x=ring.x * [1, 0, 0])), [4])  # (snapshots, buses, Z X Y)
my_sums = ...  # one for each snapshot
page.check_conserved(my_sums, p_only)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
page.check_conserved(p_only[:, :, 0].sum(axis=1), p_only, solution=True)

# %% [markdown]
# **2.** For how long do Wigner clusters of two follow the ring? Find the first of these times at which the standard deviation of their error exceeds a third of the features' own.

# %% tags=["exercise"]
spans = [0.5, 1, 2, 4, 8, 16]
by_qubits, by_pairs = evolve(Qubits(ring), spans), wigner(ring, spans, size=2, draws=16)
my_time = ...  # both arrays are (times, snapshots, buses, 3)
page.check_pairs(my_time, spans, by_qubits, by_pairs)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
too_far = (by_pairs - by_qubits).std((1, 2, 3)) > by_qubits.std((1, 2, 3)) / 3
page.check_pairs(spans[too_far.argmax()], spans, by_qubits, by_pairs, solution=True)

# %% [markdown]
# **3.** A stealthy attack shifts a bus's angle, and so changes mainly the active powers. Which starting direction hides that from the qubits? Run the attacks again from it. The amplitudes are `[1, 0]` along $Z$, `[1, 1]` along $X$ and `[1, 1j]` along $Y$, scaled to a length of 1. The settings in `quick` keep that to seconds.

# %% tags=["exercise"]
my_attacks = ...  # attack(quick, wired=wire(quick), needle=np.array([..., ...]))
page.check_blind_start(my_attacks)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
along_z = attack(quick, wired=wire(quick), needle=np.array([1, 0]))
page.check_blind_start(along_z, solution=True)
