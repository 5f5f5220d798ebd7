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

import matplotlib.pyplot as plt
import networkx as nx
import numba
import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy import linalg
from scipy.sparse.linalg import expm_multiply
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.metrics import euclidean_distances

from gridqml.fdi import geometric_difference, make_labels, projected_gram
from gridqml.grid import Attacker, load_grid
from gridqml.learn import Split, tune, use_cluster
from gridqml.parameters import (
    BusCounts,
    ChannelCounts,
    Count,
    Epochs,
    Jobs,
    LocalBackend,
    Network,
    Ridge,
    Scheduler,
    Seed,
    SeedCount,
    ShotCounts,
    Shots,
    Snapshots,
    Spans,
    Times,
    check,
    draw_seeds,
)
from gridqml.quantum import Device, QuantumFeatures, with_measurements
from gridqml.report import (
    Interval,
    about,
    dots,
    duration,
    escape,
    interval,
    lines,
    listed,
    percent_interval,
    say,
    show_advice,
    show_answer,
    show_figure,
    show_table,
    use_style,
)
from gridqml.runtime import Stream, in_parallel
from gridqml.trial import Task, train_detectors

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
parameters = check(globals())
use_cluster(scheduler)
use_style({"Quantum features": "vermilion", "RBF kernel": "green", "Graph kernel": "blue"})
every_seed = draw_seeds(seed, 5 * n_seeds)
seeds, fresh_seeds, attack_seeds = (
    own.tolist() for own in np.split(np.array(every_seed), [n_seeds, 3 * n_seeds])
)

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
# $H$ is the *Hamiltonian*, which says how the state moves, and $X$, $Y$ and $Z$ are a needle's three axes. The first sum is the [paper's coupling](09_quantum_data.ipynb#the-device), by which two needles trade their directions. Its strength $J_{ij}$ is now the line's susceptance, as a share of the largest. The second sum turns each needle about an axis that its bus's readings set: active power $p$, reactive power $q$ and voltage $v$. We call that turning the *drive*, and those readings the *channels*. With one channel, only $p$ acts. The whole circuit is the *device*, and a *machine* is a quantum computer that runs it.
#
# As in the paper, the needles start in random directions, and evolve for a time $t$. Their mean directions at the end are the *quantum features*. The readings come from our power flow at random loads, through the [meters of the control room](15_stealthy_attacks.ipynb#state-estimation).

# %%
grid = load_grid(network)
attacker = Attacker(grid)
graph = nx.from_scipy_sparse_array(abs(grid.equations.susceptance))
graph.remove_edges_from(list(nx.selfloop_edges(graph)))
order = np.array(
    nx.bfs_tree(graph, max(attacker.targets, key=graph.degree))
)  # from the best-connected load
buses = sorted({min(n, len(order)) for n in buses})
train, validation, test = np.split(np.arange(n_rows), [n_rows // 2, 2 * n_rows // 3])


def couplings(n: int) -> np.ndarray:
    j = nx.to_numpy_array(graph, order[:n])
    return j / j.max()


def drives(z: np.ndarray, n: int, channels: int) -> np.ndarray:
    """(rows, buses, 3): p, q and v, standardised on the training rows. Unused channels are 0."""
    first = attacker.meters.nodes
    x = z[:, order[:n, None] + [first, (first + z.shape[1]) // 2, 0]]
    return (x - x[train].mean(0)) / x[train].std(0) * (np.arange(3) < channels)


def draw(each: int, n: int, channels: int, attack: float = 0) -> tuple:
    """One seed's starting directions, its drives, and which rows are attacked."""
    among = np.intersect1d(attacker.targets, order[:n])
    z, attacked = attacker.history(n_rows + 50, attack, Stream.GRID_CIRCUITS.rng(each), among)
    if len(z) < n_rows:
        raise ValueError(f"Too many power flows of {grid.name!r} have no solution at random loads.")
    start = Stream.GRID_CIRCUITS.rng(each, 1).normal(size=(n, 2, 2)) @ [1, 1j]
    return (
        start / np.linalg.norm(start, axis=1)[:, None],
        drives(z[:n_rows], n, channels),
        attacked[:n_rows],
    )


# %% tags=["hide-input"]
main = max([n for n in buses if n <= 8] or [buses[0]])
near = graph.subgraph(order[:20])
places, used = nx.kamada_kawai_layout(near, weight=None), graph.subgraph(order[:main])
numbers = dict(zip(grid.equations.node_of_bus, grid.bus_numbers, strict=True))
strongest = max(w for *_, w in used.edges(data="weight"))
wires = [(numbers.get(i), numbers.get(j), w / strongest) for i, j, w in used.edges(data="weight")]
figure, ax = plt.subplots(figsize=(6, 3))
nx.draw_networkx(
    near,
    places,
    ax=ax,
    labels={k: numbers.get(k, "") for k in near},
    node_color="0.9",
    edge_color="0.8",
    font_size=8,
)
nx.draw_networkx(
    used,
    places,
    ax=ax,
    with_labels=False,
    node_color="#F4B183",
    edge_color="#D55E00",
    width=[0.5 + 6 * w for *_, w in wires],
)
ax.set_axis_off()
show_figure(
    figure,
    "wiring",
    f"The {main} buses of **{escape(grid.name)}** that get a qubit, in orange, with their ids in the grid's file, which may count from 0. A thicker line is a stronger coupling.",
    pd.DataFrame(wires, columns=["bus", "neighbour", "coupling"]),
)

# %% [markdown]
# ### From the Hamiltonian to gates
#
# A machine cannot apply all the terms at once. It takes short *Trotter steps*: half of each drive, a gate on each line, and the other half. Taking the lines backwards in every second step cancels much of the error.
#
# We simulate those gates for all snapshots together. Noise needs more than a state vector: the mean of every product of $X$, $Y$ and $Z$, which is $4^n$ numbers in place of $2^n$. There, a gate's error just shrinks each mean that involves its qubits.

# %%
PAULI = np.array(
    [[[1, 0], [0, 1]], [[1, 0], [0, -1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]]]
)  # 1, Z, X, Y
PAIRS = np.array([np.kron(a, b) for a in PAULI for b in PAULI])


@numba.njit(fastmath=True)
def apply(state: np.ndarray, places: np.ndarray, gate: np.ndarray, acts: np.ndarray) -> None:
    """In place, ``gate`` (m, m, rows) mixes each group of m entries of ``state`` (entries, rows)."""
    old = np.empty_like(gate[0])
    for group in places:
        for a, place in enumerate(group):
            new, entry = state[place], old[a]
            for row in range(len(new)):
                entry[row], new[row] = new[row], 0
        for a, b in acts:
            new, factor, entry = state[group[a]], gate[a, b], old[b]
            for row in range(len(new)):
                new[row] += factor[row] * entry[row]


def turns(x: np.ndarray, time: float) -> np.ndarray:
    """The drives' gates: (buses, rows, 2, 2)."""
    angle = np.linalg.norm(x.swapaxes(0, 1), axis=2)[..., None, None] * time / 2
    along = np.tensordot(x.swapaxes(0, 1), PAULI[1:], 1) * time / 2
    return np.cos(angle) * PAULI[0] - 1j * np.sinc(angle / np.pi) * along


def exchange(angle: float) -> np.ndarray:
    """A line's gate. XX + YY + ZZ is twice the swap of two qubits, less 1."""
    return np.cos(angle) * np.eye(4) - 1j * np.sin(angle) * np.eye(4)[[0, 2, 1, 3]]


# %%
def evolve(
    j: np.ndarray,
    start: np.ndarray,
    x: np.ndarray,
    times: list,
    rate: int,
    noise: tuple | None = None,
) -> list:
    """The features (rows, 3 · buses) at each time, with ``rate`` steps to the unit.

    ``noise`` is the share of a mean that survives a line's gate, a step's wait and the reading.
    """
    n, size = len(j), 4 if noise else 2
    index = np.arange(size**n).reshape([size] * n)

    def placed(gate: np.ndarray, qubits: tuple, survives: float) -> tuple:
        if noise:  # what the gate does to the means
            basis = PAIRS if len(qubits) == 2 else PAULI
            moved = gate[..., None, :, :] @ basis @ gate.conj().mT[..., None, :, :]
            gate = np.einsum("aij,...bji->...ab", basis, moved).real / len(basis[0])
            gate[..., 1:, :] *= survives
        gate = np.broadcast_to(gate, (len(x), *gate.shape[-2:])).transpose(1, 2, 0)
        places = np.moveaxis(index, qubits, range(-len(qubits), 0)).reshape(-1, len(gate))
        return (
            places.copy(),
            gate.astype(state.dtype, "C"),
            np.argwhere(abs(gate).max(2) > 1e-9).copy(),
        )

    def read() -> np.ndarray:
        if noise:
            return noise[2] * state[np.outer(4 ** np.arange(n)[::-1], [1, 2, 3]).ravel()].T.astype(
                float
            )
        means = []
        for k in range(n):
            up, down = state.reshape(2**k, 2, -1, len(x)).swapaxes(0, 1)
            across = 2 * (up.conj() * down).sum((0, 1))
            means += [2 * (up.conj() * up).real.sum((0, 1)) - 1, across.real, across.imag]
        return np.array(means, float).T

    first = np.einsum("ia,kab,ib->ik", start.conj(), PAULI, start).real if noise else start
    state = np.repeat(reduce(np.kron, first)[:, None].astype("f" if noise else "F"), len(x), 1)
    of_gate, of_wait, _ = noise or (1, 1, 1)
    half, whole = (
        [placed(u, (k,), of_wait**share) for k, u in enumerate(turns(x, share / rate))]
        for share in (0.5, 1)
    )
    bonds = [placed(exchange(j[a, b] / rate), (a, b), of_gate) for a, b in np.argwhere(np.triu(j))]
    ends, found = [max(1, round(t * rate)) for t in times], {0: None}
    for step in range(1, max(ends) + 1):
        before = half if step - 1 in found else whole  # two halves in a row make a whole
        for gate in before + bonds[:: 1 if step % 2 else -1] + half * (step in ends):
            apply(state, *gate)
        if step in ends:
            found[step] = read()
    return [found[end] for end in ends]


# %% [markdown]
# We check that against the same gates in Qiskit. Then we compare it with the exact evolution $e^{-iHt}$, to see how many steps it needs.


# %%
def in_qiskit(
    j: np.ndarray, start: np.ndarray, x: np.ndarray, steps: int, rate: int
) -> QuantumCircuit:
    circuit, drive = QuantumCircuit(len(j)), QuantumCircuit(len(j))
    for k, (needle, gate) in enumerate(zip(start, turns(x[None], 0.5 / rate)[:, 0], strict=True)):
        circuit.prepare_state(needle, k)
        drive.unitary(gate, k)
    for step in range(steps):
        circuit.compose(drive, inplace=True)
        for a, b in np.argwhere(np.triu(j)).tolist()[:: -1 if step % 2 else 1]:
            for gate in (circuit.rxx, circuit.ryy, circuit.rzz):
                gate(j[a, b] / rate, a, b)
        circuit.compose(drive, inplace=True)
    return circuit


def means_of(state: Statevector) -> np.ndarray:
    return np.array(
        [
            state.expectation_value(SparsePauliOp(axis), [k]).real
            for k in range(state.num_qubits)
            for axis in "ZXY"
        ]
    )


def exactly(j: np.ndarray, start: np.ndarray, x: np.ndarray, time: float) -> np.ndarray:
    terms = [(2 * axis, [a, b], j[a, b] / 2) for a, b in np.argwhere(np.triu(j)) for axis in "XYZ"]
    terms += [(axis, [k], x[k, c] / 2) for k in range(len(j)) for c, axis in enumerate("ZXY")]
    h = SparsePauliOp.from_sparse_list(terms, len(j)).to_matrix(sparse=True)
    return means_of(Statevector(expm_multiply(-1j * time * h, reduce(np.kron, start[::-1]))))


j, (start, x, _) = couplings(main), draw(seeds[0], main, max(meters))
ours = evolve(j, start, x[:1], [2], 4)[0][0]
assert np.allclose(ours, means_of(Statevector(in_qiskit(j, start, x[0], 8, 4))), atol=1e-5)

# %% tags=["hide-input"]
truth = np.array([[exactly(j, start, row, t) for row in x[:6]] for t in durations])
rates = sorted({1, 2, 4, 8, 16, 32, steps_per_time})
trotter = pd.DataFrame(
    {
        rate: 100
        * (evolve(j, start, x[:6], durations, rate) - truth).std((1, 2))
        / truth.std((1, 2))
        for rate in rates
    },
    durations,
)
needed = [
    next((round(t * rate) for rate in rates if trotter.loc[t, rate] < 5), None) for t in durations
]
table = {
    "Time": durations,
    "Steps for an error under 5%": needed,
    "Our steps": [max(1, round(t * steps_per_time)) for t in durations],
    "Our error (%)": trotter[steps_per_time].values,
}
show_table(
    pd.DataFrame(table),
    "trotter",
    f"Trotter steps on {main} buses. The error is that of the features, as a share of their size, on six snapshots. "
    "Labels and learners all use the circuit of gates, so this error only limits how closely that circuit follows $H$.",
    trotter.rename_axis("time").reset_index(),
    formats={"Steps for an error under 5%": "{:,.0f}".format},
)

# %% [markdown]
# ## Labels, learners and rivals
#
# The paper's [recipe](10_kernel_labelling.ipynb#the-hardest-labels) picks the labels that are easiest for the quantum features, relative to a classical kernel. The *geometric difference* $g$ measures how far apart the two kernels are. We build the labels against the nearest of four classical kernels, and flip 5% of them. So 95% is the best possible accuracy, and 50% is a guess.
#
# Every learner is the same kernel ridge classifier. Only its *kernel*, the measure of likeness between two snapshots, differs, and validation rows choose the width and the ridge. The classical rivals are of three kinds, which we keep apart:
#
# - **Those that see only data.** The *RBF kernel* compares whole snapshots by their distance. The *graph kernel* also knows the grid's lines. It compares two snapshots line by line, by the readings at both ends or by their difference.
# - **Those that know the device, and imitate it cheaply.** They have its start, couplings and time, and their cost grows only in step with the grid, so they would stay cheap on a large one. One treats each qubit as a real compass needle. Another averages 32 such runs from jittered starts, which imitates quantum uncertainty (the *truncated Wigner* method). The others simulate each bus exactly, but within a *cluster* of one, three or four strongly coupled buses. On four buses, the last is the device itself.
# - **One that simulates the device exactly.** That is `evolve` itself, so it ties with a perfect quantum machine by construction. Its cost doubles with every qubit.


# %%
def rbf_kernels(features: np.ndarray) -> list[np.ndarray]:
    apart = euclidean_distances(features.reshape(len(features), -1), squared=True).astype("f")
    return [
        np.exp(apart * (-width / apart[: len(train), : len(train)].mean()))
        for width in (0.2, 0.6, 2, 6)
    ]


def graph_kernels(j: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
    ends = [x[:, line] for line in np.argwhere(np.triu(j))]
    views = ends, [np.diff(pair, axis=1) for pair in ends]
    return [
        kernel for view in views for kernel in np.mean([rbf_kernels(each)[1:] for each in view], 0)
    ]


def needles(j: np.ndarray, start: np.ndarray, x: np.ndarray, times: list, runs: int) -> list:
    """The mean directions of classical needles, each of which turns about its drive and its neighbours."""
    s = np.einsum("ia,kab,ib->ki", start.conj(), PAULI[1:], start).real[..., None]
    if runs > 1:  # jitter across each needle, by as much as a measurement would find
        jitter = np.cross(
            s, Stream.GRID_CIRCUITS.rng(0, 2).normal(size=(3, len(j), runs // 2)), axis=0
        )
        jitter *= 2**0.5 / np.linalg.norm(jitter, axis=0)
        s = s + np.concatenate([jitter, -jitter], 2)
    s, drive, j = (
        np.repeat(s[..., None], len(x), 3).astype("f"),
        x.T[:, :, None].astype("f", "C"),
        j.astype("f"),
    )

    def change(s: np.ndarray) -> np.ndarray:
        field = drive + (j @ s.reshape(3, len(j), -1)).reshape(s.shape)
        return np.array([field[k - 2] * s[k - 1] - field[k - 1] * s[k - 2] for k in range(3)])

    found = []
    for span in np.diff([0, *times]).tolist():
        for step in [span / (count := int(4 * span) + 1)] * count:  # by Runge and Kutta's method
            a = change(s)
            b = change(s + step / 2 * a)
            c = change(s + step / 2 * b)
            s = s + step / 6 * (a + 2 * b + 2 * c + change(s + step * c))
        found.append(s.mean(2).T.reshape(len(x), -1))
    return found


def clusters(j: np.ndarray, start: np.ndarray, x: np.ndarray, times: list, size: int) -> list:
    """Each bus's features, from a small device of it and its most strongly coupled neighbours."""
    found = []
    for bus in range(len(j)):
        own = [bus]
        while len(own) < min(size, len(j)):
            own.append(np.where(np.isin(range(len(j)), own), -1, j[own].sum(0)).argmax())
        own.sort()
        features = np.array(evolve(j[own][:, own], start[own], x[:, own], times, steps_per_time))
        found.append(features[..., 3 * own.index(bus) :][..., :3])
    return list(np.concatenate(found, 2))


class GramRidge(BaseEstimator):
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


def score(kernels: list[np.ndarray], labels: np.ndarray) -> tuple[float, float]:
    """The validation error of the best kernel and ridge, and its test accuracy in percent."""
    x, signs = np.stack([each[:, : len(train)] for each in kernels], 1), 2 * labels.astype("f") - 1
    *learning, (x, signs) = Split(train, validation, test).rows(x, signs)
    candidates = [GramRidge(*each) for each in product(range(len(kernels)), (0.01, 0.1, 1))]
    best = tune(candidates, *learning, squared_hinge)
    return best.error, 100 * np.mean(signs * best.model.predict(x) > 0)


def built_labels(features: np.ndarray, x: np.ndarray, each: int) -> tuple[np.ndarray, float]:
    quantum, classical = projected_gram(features), rbf_kernels(x)
    g = [geometric_difference(kernel, quantum, label_ridge) for kernel in classical]
    return make_labels(classical[np.argmin(g)], quantum, each, ridge=label_ridge), min(g)


# %% [markdown]
# ## Does the grid's wiring matter?
#
# First we run the paper's own pipeline: $g$, labels, and [its neural network](12_detection.ipynb) with and without the features. Three control devices get the same treatment, each on the labels that it builds. They are the paper's chain, the grid's graph *rewired* by shuffling its buses, and qubits with no couplings at all.


# %%
def devices(each: int, start: np.ndarray, x: np.ndarray, times: list) -> dict[str, list]:
    """The features of the grid's device and of the controls, at each time."""
    j, n, flat = couplings(len(start)), len(start), x[..., x.any((0, 1))].reshape(len(x), -1)
    shuffles = Stream.GRID_CIRCUITS.rng(each, 3).permuted(np.tile(range(n), (20, 1)), axis=1)
    shuffled = next((own for own in shuffles if not np.allclose(j[own][:, own], j)), shuffles[0])
    wirings = {"The grid's lines": j, "Rewired": j[shuffled][:, shuffled], "No couplings": 0 * j}
    found = {
        name: evolve(wiring, start, x, times, steps_per_time) for name, wiring in wirings.items()
    }
    flat = (
        flat if flat.shape[1] <= 8 else PCA(8, svd_solver="full").fit(flat[train]).transform(flat)
    )
    # For the same input, the chain turns four times as fast as our drive.
    chains = (QuantumFeatures(flat.shape[1], each, t / 4) for t in times)
    return found | {"The paper's chain": [chain(flat) for chain in chains]}


def pipeline(each: int, time: float) -> list[Task]:
    start, x, _ = draw(each, main, 1)
    tasks, data_only = [], rbf_kernels(x) + graph_kernels(couplings(main), x)
    for name, (features,) in devices(each, start, x, [time]).items():
        labels, g = built_labels(features, x, each)
        lead = score(rbf_kernels(features), labels)[1] - score(data_only, labels)[1]
        for sees, inputs in [("features", features), ("readings", x[..., 0])]:
            about_it = {"device": name, "sees": sees, "g": g, "lead": lead}
            tasks.append(Task(inputs, labels, train, test, each, about_it))
    return tasks


# %% tags=["hide-input"]
middle = min(durations, key=lambda time: abs(time - 4))
tasks = [
    task
    for own in in_parallel(pipeline, [(each, middle) for each in seeds], n_jobs)
    for task in own
]
piped = train_detectors(tasks, epochs)[["device", "sees", "seed", "g", "lead", "accuracy"]]
table = []
for name, rows in piped.groupby("device", sort=False):
    with_them, without = (rows[rows.sees == k] for k in ("features", "readings"))
    gap = 100 * (with_them.accuracy.values - without.accuracy.values)
    table.append(
        (name, interval(without.g), interval(gap, log=False), interval(without.lead, log=False))
    )
show_table(
    pd.DataFrame(
        table, columns=["Device", "g", "Lead, in the paper's network", "Lead, in kernels"]
    ),
    "controls",
    f"The lead of each device's features over learners that see only data, in points of accuracy, on its own labels. "
    f"There are {main} buses, one channel and a time of {middle:g}. Brackets are 95% intervals over seeds.",
    piped,
)
leads = piped.pivot_table("lead", "seed", "device", sort=False)
changes = [
    f"{interval(leads.iloc[:, 0] - leads[name], log=False).against(0, 'smaller than', 'larger than', 'not clearly different from')} that of *{name}*"
    for name in leads.columns[1:]
]
say(
    f"Compared seed by seed, the last column's lead with the grid's lines is {listed(changes)}. Each device is scored on labels of its own "
    "making, so none of this says that the grid's wiring suits the grid's data."
)

# %% [markdown]
# ## The map
#
# Now we vary the qubits, the channels and the time. A real machine adds two handicaps. It estimates each feature from a number of *shots*, and its gates are noisy. To find that noise we lay two Trotter steps out on a [simulated IBM machine](16_devices.ipynb#laying-a-circuit-out), and share their errors among the lines. Idle qubits fade too, at the machine's coherence time. The learner trains on the noisy features, so it may adapt to them.


# %%
def noise_of(machine: Device, n: int) -> tuple[tuple[float, float, float], float]:
    """The noise for ``evolve``, and the seconds that a Trotter step takes."""
    j, target = couplings(n), machine.backend.target
    start, x, _ = draw(seeds[0], n, 3)
    circuit = machine.transpile(with_measurements(in_qiskit(j, start, x[0], 2, steps_per_time)))
    used = [
        (step.name, tuple(circuit.find_bit(q).index for q in step.qubits))
        for step in circuit.data
        if step.name != "barrier"
    ]
    gates = sum(target[name][on].error or 0 for name, on in used if name != "measure")
    read = [on for name, on in used if name == "measure"]
    seconds = circuit.remove_final_measurements(inplace=False).estimate_duration(target) / 2
    coherence = np.median([target.qubit_properties[q].t2 or np.nan for (q,) in read])
    misread = np.mean([target["measure"][on].error for on in read])
    # A pair of qubits is fully scrambled 4/3 as often as its gate is wrong.
    return (
        np.exp(-4 / 3 * gates / np.count_nonzero(j)),
        np.exp(-seconds / coherence),
        1 - 2 * misread,
    ), seconds


def counted(features: np.ndarray, shots: int, each: int) -> np.ndarray:
    ones = Stream.GRID_CIRCUITS.rng(each, 4).binomial(shots, (1 + features.clip(-1, 1)) / 2)
    return 2 * ones / shots - 1


machine = Device(backend or "fake_boston")
noises = {n: noise_of(machine, n) for n in buses if n <= min(noisy_buses, 8)}


def contest(
    each: int,
    n: int,
    channels: int,
    times: list,
    counts: list,
    controls: bool = False,
    noisy: bool = True,
) -> list[dict]:
    """At each time, every learner's accuracy on the labels that the grid's device builds."""
    j, (start, x, _) = couplings(n), draw(each, n, channels)
    exact = evolve(j, start, x, times, steps_per_time)
    cheap = [needles(j, start, x, times, runs) for runs in (1, 32)]
    cheap += [clusters(j, start, x, times, size) for size in (1, 3, 4)]
    cheap.append(np.concatenate([cheap[1], cheap[-1]], axis=2))  # two imitations together
    machines = {"Shots": exact} | (
        {"Noise": evolve(j, start, x, times, steps_per_time, noises[n][0])}
        if noisy and n in noises
        else {}
    )
    others = list(devices(each, start, x, times).items())[1:] if controls else []
    data_only, rows = rbf_kernels(x) + graph_kernels(j, x), []
    for k, time in enumerate(times):
        labels, g = built_labels(exact[k], x, each)
        blind = score(data_only, labels)
        informed = min(blind, *(score(rbf_kernels(own[k]), labels) for own in cheap))
        row = {
            "Data only": blind[1],
            "Cheap imitation": informed[1],
            "Exact": score(rbf_kernels(exact[k]), labels)[1],
        }
        for (name, own), count in product(machines.items(), counts):
            row[f"{name} {count}"] = score(rbf_kernels(counted(own[k], count, each)), labels)[1]
        row |= {name: score(rbf_kernels(own[k]), labels)[1] for name, own in others}
        rows.append({"seed": each, "buses": n, "channels": channels, "time": time, "g": g} | row)
    return rows


# %% tags=["hide-input"]
swept = max(noises, default=buses[0]), max(meters)  # the setting at which the shots vary too
every_count = sorted({*shot_counts, shots})
jobs = [
    (each, n, c, durations, every_count if (n, c) == swept else [shots])
    for n in buses[::-1]
    for c in meters
    for each in seeds
]
results = pd.DataFrame([row for own in in_parallel(contest, jobs, n_jobs) for row in own])
MEASURED, NOISY = f"Shots {shots}", f"Noise {shots}"
results = results.reindex(columns=list(dict.fromkeys([*results, NOISY])))
panels = {
    "Perfect machine, over data only": ("Exact", "Data only"),
    "Perfect machine, over cheap imitation": ("Exact", "Cheap imitation"),
    f"With {shots:,} shots, over cheap imitation": (MEASURED, "Cheap imitation"),
    "With shots and noise, over cheap imitation": (NOISY, "Cheap imitation"),
}
cells = results.groupby(["buses", "channels", "time"])
maps = {
    title: cells.apply(
        lambda own, a=a, b=b: interval(own[a] - own[b], log=False), include_groups=False
    )
    for title, (a, b) in panels.items()
}
figure, axes = plt.subplots(
    2, 2, figsize=(7.4, 2 + 0.5 * len(buses) * len(meters)), sharex=True, sharey=True
)
for ax, (title, leads) in zip(axes.flat, maps.items(), strict=True):
    table = leads.unstack("time")
    ax.imshow(table.map(lambda lead: lead.value), cmap="RdBu_r", vmin=-60, vmax=60, aspect="auto")
    for (row, column), lead in np.ndenumerate(table.values):
        clear = lead.low > 0 or lead.high < 0
        text = "" if np.isnan(lead.value) else str(round(lead.value)).replace("-", "−")
        ax.text(
            column,
            row,
            text,
            ha="center",
            va="center",
            weight="bold" if clear else "normal",
            color="black" if clear else "0.45",
        )
    ax.set_xticks(range(len(durations)), [f"{t:g}" for t in durations])
    ax.set_yticks(
        range(len(table)), [f"{n} buses, {c} channel{'s' * (c > 1)}" for n, c in table.index]
    )
    ax.set_title(title, size=9.5)
    ax.grid(False)
figure.supxlabel("Evolution time", size=10)
show_figure(
    figure,
    "map",
    "The quantum features' lead in points of accuracy, on labels that were built for them. Red is a lead, and a bold "
    "number's 95% interval excludes zero. *Data only* is the best classical learner that sees just the readings, and "
    "*cheap imitation* may also run a rough model of the device. An exact simulation of it would leave no lead anywhere. "
    "Blank cells are too large to simulate with noise.",
    results,
)

# %% [markdown]
# Read the panels in order, as each takes something away. Among so many cells, an odd one is bold by chance, and a few seeds cannot tell a lead of two points from none. The first is the paper's kind of comparison. The second asks how much of that lead our imitations miss, and the last two ask how much a machine could deliver. A longer run, with `--profile full`, draws a finer map, up to all 14 buses.
#
# ### Where shots and noise erase the lead

# %% tags=["hide-input"]
own = results[(results.buses == swept[0]) & (results.channels == swept[1])]
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.1), sharex=True, sharey=True)
erased = []
for ax, (kind, title) in zip(
    axes,
    {"Shots": "A machine without noise", "Noise": "With the machine's noise"}.items(),
    strict=True,
):
    rows = [
        own.assign(machine=kind, shots=c, lead=own[f"{kind} {c}"] - own["Cheap imitation"])
        for c in every_count
        if f"{kind} {c}" in own
    ]
    if rows:
        erased.append(pd.concat(rows)[["machine", "seed", "time", "shots", "lead"]])
        lines(
            ax,
            erased[-1].assign(model=[f"Time {t:g}" for t in erased[-1].time]),
            "shots",
            "lead",
            log=False,
        )
    ax.axhline(0, color="0.3", linestyle=":")
    ax.set(xscale="log", xlabel="Shots along each axis", title=title)
axes[0].set_ylabel("Lead over cheap imitation (points)")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
show_figure(
    figure,
    "shots",
    f"The lead against the number of shots, on {swept[0]} buses with {swept[1]} channel{'s' * (swept[1] > 1)}. "
    "Bands are 95% intervals over seeds.",
    pd.concat(erased),
)
if noises:
    (of_gate, of_wait, _), step_seconds = noises[swept[0]]
    say(
        f"On the simulated machine, **{escape(machine.backend.name)}**, a line's gate scrambles its two qubits with a chance of {100 * (1 - of_gate):.1f}%, "
        f"routing included, and a qubit fades by {100 * (1 - of_wait):.1f}% in each step. A long evolution is harder to "
        "imitate, but it also gives these errors time to shrink the features, which then take more shots to read."
    )

# %% [markdown]
# ## The best cells, on fresh seeds
#
# The best of many cells is flattered by luck. So we take the cell with the largest lead on a machine without noise, and the one on the noisy machine, and run both again on seeds that the map never saw. Devices of four buses or fewer are left out, since a cluster copies them exactly. The control devices now compete too, on the grid device's labels.

# %% tags=["hide-input"]
kinds = {"Without noise": MEASURED} | ({"With noise": NOISY} if noises else {})
RIVALS = ["Data only", "Cheap imitation", "The paper's chain", "Rewired", "No couplings", "Exact"]
best, confirmed, fresh = {}, {}, []
for kind, column in kinds.items():
    run = results.dropna(subset=column)
    run = run[run.buses >= min(5, run.buses.max())]
    gains = (run[column] - run["Cheap imitation"]).groupby([run.buses, run.channels, run.time])
    n, channels, time = best[kind] = gains.mean().idxmax()
    jobs = [
        (each, int(n), int(channels), [float(time)], [shots], True, column == NOISY)
        for each in fresh_seeds
    ]
    own = pd.DataFrame([row for (row,) in in_parallel(contest, jobs, n_jobs)])
    confirmed[kind] = {name: interval(own[column] - own[name], log=False) for name in RIVALS}
    fresh.append(own.assign(machine=kind))


def setting(n: int, channels: int, time: float) -> str:
    return (
        f"{n} buses, {channels} channel{'s' * int(channels > 1)} and an evolution time of {time:g}"
    )


show_table(
    pd.DataFrame(confirmed)
    .rename({"Exact": "Exact simulation"})
    .rename(columns=lambda kind: f"{kind} ({setting(*best[kind])})")
    .rename_axis("Lead over")
    .reset_index(),
    "fresh",
    f"The grid device's lead on fresh seeds, in points, with {shots:,} shots. Each column has its own setting. "
    "The rivals have neither shots nor noise.",
    pd.concat(fresh),
)
_, channels, time = best["Without noise"]

# %% [markdown]
# Do not rely on a small lead over our imitations. They ignore the buses outside each cluster, and imitations that take those into account do better.
#
# That leaves the exact simulation, and the question of which is faster. The machine needs its shots along three axes for every snapshot. The simulation's time doubles with each qubit, so we can tell where the two would meet.

# %% tags=["hide-input"]
start, x, _ = draw(fresh_seeds[0], main, int(channels))
simulated = min(
    timeit.repeat(
        lambda: evolve(couplings(main), start, x, [time], steps_per_time), number=1, repeat=3
    )
) / len(x)
one_shot = machine.shot_seconds(machine.transpile(with_measurements(QuantumCircuit(1))))
on_machine = 3 * shots * (one_shot + time * steps_per_time * noise_of(machine, main)[1])
meet = next(k for k in range(1, 200) if simulated * 2.0 ** (k - main) * k / main > on_machine)
say(
    f"On {main} buses, one core simulates a snapshot in {duration(simulated)}, and the machine takes {duration(on_machine)}. They would meet "
    f"at about {meet} buses. More cores, a graphics card or a cleverer simulation would all move that point up. It compares only speed: a larger device also meets more noise."
)

# %% [markdown]
# ## Labels that nobody built for it
#
# All those labels were made to suit the device. [Stealthy attacks](15_stealthy_attacks.ipynb#the-test-for-bad-data) are not. We aim them at the device's own buses, on new seeds, and give every learner the same readings.
#
# Both sides get help. A needle cannot feel a turn about its own axis, so a random start would lose part of the attack. Here all start along $Y$, which loses only the voltage. Their features are exact, may be compared line by line too, and have their time chosen on validation rows. In return, the classical kernels may leave the voltage out, and the RBF kernel may *whiten* the readings, which removes their correlations. The paper's chain keeps its random start.


# %%
def attacked(each: int, size: float) -> list[dict]:
    j, (_, x, labels) = couplings(main), draw(each, main, max(meters), size)
    powers = x[..., : min(2, max(meters))]
    flat = powers.reshape(len(x), -1)
    whitened = PCA(whiten=True, svd_solver="full").fit(flat[train]).transform(flat)
    kernels = {
        "RBF kernel": rbf_kernels(x) + rbf_kernels(powers) + rbf_kernels(whitened),
        "Graph kernel": graph_kernels(j, x) + graph_kernels(j, powers),
    }
    along_y = np.tile([1, 1j], (main, 1)) / 2**0.5
    for name, (brief, longer) in devices(each, along_y, x, [0.25, 1]).items():
        kernels[name] = rbf_kernels(brief) + rbf_kernels(longer)
        if name != "The paper's chain":  # whose qubits are not buses
            kernels[name] += graph_kernels(j, brief.reshape(len(x), main, 3))
    scores = {name: score(own, labels) for name, own in kernels.items()}
    scores["Better classical"] = min(scores["RBF kernel"], scores["Graph kernel"])
    return [
        {"seed": each, "size": size, "learner": name, "accuracy": own[1]}
        for name, own in scores.items()
    ]


# %% tags=["hide-input"]
jobs = [(each, size) for each in attack_seeds for size in attack_sizes]
attacks = pd.DataFrame([row for own in in_parallel(attacked, jobs, n_jobs) for row in own])
attacks["model"] = attacks.learner.where(attacks.learner.str.contains("kernel"), "Quantum features")
figure, axes = plt.subplots(
    1, len(attack_sizes), figsize=(7.4, 2.9), sharex=True, sharey=True, squeeze=False
)
for ax, (size, rows) in zip(
    axes.flat, attacks[attacks.learner != "Better classical"].groupby("size"), strict=True
):
    dots(ax, rows, "accuracy", "learner", log=False, summary=percent_interval)
    ax.set(title=f"Attacks of {size:g} times a meter's noise", xlabel="Accuracy (%)")
show_figure(
    figure,
    "attacks",
    "Accuracy on stealthy attacks, where 50% is a guess. The top two learners are classical, and the rest use a quantum "
    "device. Dots are seeds, and diamonds are means with 95% intervals.",
    attacks,
)
mean = attacks.pivot_table("accuracy", "seed", "learner", sort=False)
natural = {
    name: interval(mean["The grid's lines"] - mean[name], log=False)
    for name in mean
    if name != "The grid's lines"
}
show_table(
    pd.DataFrame(natural.items(), columns=["Rival", "Lead of the grid's device (points)"]),
    "attack_leads",
    "Averaged over the sizes, and paired seed by seed. *Better classical* is whichever of the two kernels the validation rows prefer.",
)


# %% tags=["remove-input"]
def verdict(built: dict[str, dict[str, Interval]], natural: dict[str, Interval]) -> str:
    """From the device's leads over each rival: on labels built for it, by machine, and on attacks."""
    if all(lead.low > 0 for lead in natural.values()):
        return "Yes: on stealthy attacks it beats every rival that we tried, though a laptop can simulate it."
    wins = any(
        all(lead.low > 0 for name, lead in leads.items() if name != "Exact")
        for leads in built.values()
    )
    start = "We found none in which it beats every rival."
    if wins:
        return f"{start} It beats our cheap imitations only on labels built for it, and a laptop that simulates it exactly does as well."
    if any(leads["Data only"].low > 0 for leads in built.values()):
        return f"{start} On labels built for it, it beats learners that see only data, but not clearly those that imitate it."
    return f"{start} Even on labels built for it, no lead held up on fresh seeds."


def points(lead: Interval) -> str:
    size = f"{abs(lead.value):.{0 if abs(lead.value) >= 1.5 else 1}f} points"
    return lead.against(0, f"trail by {size}", f"lead by {size}", "have no clear lead")


quiet = confirmed["Without noise"]
show_answer(
    f"**{verdict(confirmed, natural)}** We reran the best cell of the map below on fresh seeds, without noise, and with {setting(*best['Without noise'])}. In percentage points of "
    f"accuracy, the circuit's features {points(quiet['Data only'])} against classical learners that see only the readings. They {points(quiet['Cheap imitation'])} against "
    f"our cheap classical imitations of the circuit, which are not the strongest known.\n\nOn stealthy attacks on the grid's meters, which nobody built for them, they "
    f"{points(natural['Graph kernel'])} against a classical learner that knows the same lines."
    + f" They {points(natural['No couplings'])} against the same circuit with no wiring.",
    figure="map",
)

# %% [markdown]
# ## What this means

# %% tags=["remove-input"]
helps = all(lead.low > 0 for lead in natural.values())
show_advice(
    "engineer",
    f"**{'Try a simulated circuit that is wired like your grid' if helps else 'Do not expect a circuit to detect more because it is wired like your grid'}.** "
    f"On stealthy attacks such a circuit's features {points(natural['Better classical'])} against a classical learner. They "
    f"{points(natural['No couplings'])} against the same circuit with no wiring at all.",
)
show_advice(
    "researcher",
    f"**A circuit that is wired like a grid needs three things at once: a real task that suits it, about {meet} qubits or more, and little noise.** "
    "With fewer qubits, one core simulates it faster than a machine runs it. "
    "A good classical imitation may keep up with a larger circuit too. Look for the real task first, since that takes no quantum machine.",
)

# %% [markdown]
# This is one Hamiltonian on a few buses, with a few hundred training rows. A rival with more rows, or a better imitation, could erase any lead here. The labels see the test rows' readings, as the paper's do, and we smoothed them, with `label_ridge`, enough to be learned. The noise is a simple model of one machine, with no error mitigation, and each qubit's shots are drawn apart from the others'. No grid that we know of obeys this Hamiltonian: a quantum sensor might, which is the paper's own hope.
#
# ## Exercises
#
# **1.** With one channel, the sum of all the $Z$ features is the same for every snapshot. Why, and does the simulation agree?

# %% tags=["solution"]
start, x, _ = draw(seeds[0], main, 1)
total = evolve(couplings(main), start, x, [middle], steps_per_time)[0][:, ::3].sum(1)
say(
    "A drive about $Z$ leaves $Z$ alone, and a coupling only moves it from one bus to another, much as a lossless "
    f"line moves power. Over the snapshots the sum varies by {about(total.std())}, which is rounding."
)

# %% [markdown]
# **2.** For how long do the classical needles follow the qubits?

# %% tags=["solution"]
spans = [0.5, 1, 2, 4, 8]
pairs = zip(
    spans,
    evolve(couplings(main), start, x, spans, 8),
    needles(couplings(main), start, x, spans, 32),
    strict=True,
)
errors = [
    f"{100 * np.std(rough - exact) / exact.std():.0f}% at time {t:g}" for t, exact, rough in pairs
]
say(
    f"Their error, as a share of the features' size, is {listed(errors)}. It grows as the qubits become entangled."
)
