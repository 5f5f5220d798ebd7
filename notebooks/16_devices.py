# ---
# jupyter:
#   gridqml:
#     cost: 8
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
# # On a quantum device
#
# Is it the noise of today's machines that keeps these networks from use? [Kaseb et al.](https://arxiv.org/abs/2311.06293) say so near the end of their paper, and expect quieter machines to make them viable. We run the trained models on simulations of three of IBM's machines, each built from that machine's own calibration, and count what they would cost. With an account you can [measure on a real one](../book/reference/devices.md).

# %% tags=["hide-input"]
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm
from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from gridqml.grid import Dataset, Rows, load_grid, sample_cases, state_rows, trial_rows
from gridqml.learn import QCNN, QNN, learner, on_backend, relative_error, tune, use_cluster
from gridqml.parameters import (
    Backend,
    Count,
    DeviceRows,
    Jobs,
    Price,
    Scheduler,
    Seconds,
    Seed,
    SeedCount,
    Shots,
    check,
    draw_seeds,
)
from gridqml.quantum import (
    Device,
    QuantumFeatures,
    QuantumLayer,
    SamplingEngine,
    as_batch,
    measured_qubits,
    with_measurements,
    z_means,
)
from gridqml.report import (
    Interval,
    about,
    dots,
    escape,
    interval,
    lines,
    listed,
    number,
    offer,
    say,
    show_advice,
    show_answer,
    show_figure,
    show_table,
    showing_warnings,
    use_style,
)
from gridqml.runtime import Stream, in_parallel
from gridqml.trial import Rules, circuit_cost, quantum_contenders

# %% tags=["parameters"]
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 5  # independent repeats
steps: Count = 8000  # of Adam, on batches of 16, for each fit
test_rows: DeviceRows = 32  # of each seed, that go through each simulated machine
shots: Shots = 1024  # measurements of each circuit
price_per_hour: Price = 5000  # of a machine's time, in your currency
backend: Backend = "fake_boston"  # your machine: any that IBM ships as a model, or a real ibm_...
device_rows: DeviceRows = 12  # of the first seed, that go through your machine
qpu_seconds: Seconds = 0  # the most that this chapter may take of a real machine
n_jobs: Jobs = None  # processes to run the seeds on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({
    "QNN": "vermilion", "QCNN": "green", "Re-uploading QNN": "purple", "Quantum features": "vermilion",
    "Plane": "orange", "Quadratic": "olive", "Solver": "black",
    "Eagle": "brown", "Heron": "sky", "Nighthawk": "violet",
})  # fmt: skip
with showing_warnings():
    yours = Device(backend, qpu_seconds)

# %% [markdown]
# ## What a device is
#
# A superconducting quantum computer is a chip of a hundred or so qubits, and it resembles a grid in one way: each qubit is wired to only a few neighbours. A gate on two qubits can act only along such a *coupling*. Every gate is slightly wrong, and so is every reading. The maker measures those errors about daily, and calls the result the *calibration*.
#
# IBM ships one day's calibration of many of its machines with its client. We take one machine from each of three generations: an Eagle, a Heron and a Nighthawk.

# %%
MACHINES = {"Eagle": "fake_brussels", "Heron": "fake_boston", "Nighthawk": "fake_miami"}
machines = {family: Device(name) for family, name in MACHINES.items()}


def pair_errors(device: Device) -> dict[tuple[int, int], float]:
    """The error of the gate on each coupled pair of qubits."""
    target = device.backend.target
    gates = [target[name] for name in ("ecr", "cz", "cx") if name in target]
    return {pair: calibration.error for gate in gates for pair, calibration in gate.items()}


# %% tags=["hide-input"]
table = [
    (
        f"{family} ({device.backend.name})",
        device.backend.num_qubits,
        str(device.backend.properties().last_update_date.date()),
        100 * np.median(list(pair_errors(device).values())),
        100 * np.median([reading.error for reading in device.backend.target["measure"].values()]),
        1e6 * device.backend.configuration().default_rep_delay,
    )
    for family, device in machines.items()
]
columns = [
    "Machine",
    "Qubits",
    "Calibrated",
    "Two-qubit error (%)",
    "Reading error (%)",
    "Wait (µs)",
]
show_table(
    pd.DataFrame(table, columns=columns),
    "machines",
    "The three machines, with their median errors. After each shot a machine waits for its qubits to "
    "return to 0, and that wait takes far longer than any of our circuits.",
)

# %% [markdown]
# ## The models
#
# We train three quantum networks on the 4-bus system, exactly and without noise, and tune each on validation rows. Only their predictions then go through a machine. The paper's QNN and QCNN predict the voltages themselves. They get the input ranges and the start that [Part I found](06_qcnn.ipynb) to help them. [The re-uploading QNN](13_fair_trial.ipynb#the-quantum-side) predicts only what a *plane*, a linear fit, gets wrong.

# %%
grid, seeds = load_grid("4-bus"), draw_seeds(seed, n_seeds)


def candidates(each: int) -> dict[str, list]:
    training = {"steps": steps, "anneal": True, "weight_decay": 0, "random_state": each}
    qnn = partial(QNN, encoding=2, ranges="columns", learning_rate=0.03, **training)
    qcnn = partial(QCNN, standardised=True, relu_before=False, initialisation="He", **training)
    return {
        "QNN": [qnn(input_span=span) for span in (0.75, 1, 1.25, 1.5)],
        "QCNN": [qcnn(learning_rate=rate) for rate in (0.005, 0.01, 0.02, 0.04)],
        "Re-uploading QNN": Rules(budget=4, steps=steps).candidates(quantum_contenders()[2], each),
    }


def trained(each: int) -> tuple[Dataset, dict]:
    data, _ = trial_rows(grid, each, 128)

    def score(model: BaseEstimator, x: np.ndarray, y: np.ndarray) -> float:
        return relative_error(model.predict(x), y, data.train.y)

    choices = candidates(each).items()
    return data, {
        name: tune(options, data.train, data.validation, score)[1] for name, options in choices
    }


fitted = dict(zip(seeds, in_parallel(trained, [(each,) for each in seeds], n_jobs), strict=True))

# %% [markdown]
# To study the machine by itself, we cut each model open at its circuit. This small engine notes which angles the model asks for, and answers with whatever means we hand it. The [quantum features](09_quantum_data.ipynb#from-a-state-to-nine-numbers) of the second paper are a fourth task, whose result is the means themselves.


# %%
class Relay(SamplingEngine):
    """Notes a circuit and its angles, and answers with the given ``means``."""

    means = 0.0

    def sampler(self, gates: QuantumCircuit, products: list, wires: list) -> object:
        def sample(angles: np.ndarray, generators: list) -> np.ndarray:
            self.gates, self.angles = gates, angles[0]
            return np.zeros((*angles.shape[:2], len(products))) + self.means

        return sample


def relays(each: int, models: dict, x: np.ndarray) -> dict[str, Relay]:
    """A relay for each task, which has seen that task's circuit and angles."""
    seen = {name: Relay() for name in [*models, "Quantum features"]}
    for name, model in models.items():
        on_backend(model, seen[name]).predict(x)
    samples = Stream.DEVICE_SHOTS.rng(each).uniform([-10, -1], [10, 1], (len(x), 2))
    QuantumFeatures(seed=each).measure(samples, None, 0, seen["Quantum features"])
    return seen


data, models = fitted[seeds[0]]
first = relays(seeds[0], models, data.test.x[:device_rows])

# %% [markdown]
# ## Laying a circuit out
#
# A machine runs only a few kinds of gate. The *transpiler* rewrites a circuit in those, and picks the qubits with the least error. Where two qubits of a gate are not neighbours, it must *route* them together by swaps, each of which costs three two-qubit gates.

# %%
paper = first["QNN"].gates
placed = {family: device.transpile(with_measurements(paper)) for family, device in machines.items()}
added = {
    k: routed.num_nonlocal_gates() - paper.num_nonlocal_gates() for k, routed in placed.items()
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.8, 3.1))
couplings = []
for ax, (family, device) in zip(axes, machines.items(), strict=True):
    xy, errors = np.array(device.backend.configuration().coords) * [1, -1], pair_errors(device)
    used = measured_qubits(placed[family])
    wires = LineCollection(xy[np.array([*errors])], array=100 * np.array([*errors.values()]), norm=LogNorm(0.1, 10), cmap="YlOrRd", linewidths=2.5)  # fmt: skip
    ax.add_collection(wires)
    ax.scatter(*xy.T, s=7, color="0.45", zorder=2)
    ax.scatter(*xy[used].T, s=42, color="black", edgecolors="white", zorder=3)
    ax.set(title=family, aspect="equal")
    ax.set_axis_off()
    couplings += [(family, *pair, error, set(pair) <= set(used)) for pair, error in errors.items()]
figure.colorbar(wires, ax=axes, label="Two-qubit error (%)", format="%g", shrink=0.8, extend="max")
show_figure(
    figure,
    "maps",
    "Each machine's qubits and couplings, with the six that the paper's circuit gets in black. "
    + (
        f"Routing adds up to {max(added.values())} two-qubit gates."
        if any(added.values())
        else "Its chain of CNOTs fits along neighbours, so routing adds no gate."
    ),
    pd.DataFrame(couplings, columns=["machine", "qubit", "neighbour", "error", "used"]),
)

# %% [markdown]
# The couplings differ widely, and the darkest are broken. A circuit of six qubits can pick the best corner of the chip, so it meets less error than the medians suggest. A wide one could not.
#
# ## Correcting what we measure
#
# Two standard corrections work on the measured means alone.
#
# **Readout correction.** A reading error shrinks and shifts a mean. So we prepare every qubit in 0, and then in 1, and measure the means $z_0$ and $z_1$, which should be $+1$ and $-1$. The straight line that restores those two corrects any other mean:
#
# $$
# z' = \frac{2z - z_0 - z_1}{z_0 - z_1} .
# $$
#
# **Zero-noise extrapolation.** A machine's two-qubit gate undoes itself, so three in a row do what one does, with three times that gate's error. From the mean at the usual noise and the mean at triple noise, a straight line leads back to none:
#
# $$
# z'' = \frac{3 z'_{\text{usual}} - z'_{\text{triple}}}{2} .
# $$
#
# That takes twice the circuits. It also multiplies the variance from shots by $(3^2 + 1^2)/2^2 = 2.5$, so the same sampling error takes five times the shots in all.


# %%
def batches(device: Device, relay: Relay) -> list[tuple]:
    """A task at the usual noise and at triple noise, and its qubits prepared in 0 and in 1."""
    usual = device.transpile(with_measurements(relay.gates))
    triple = usual.copy_empty_like()
    for step in usual.data:
        for _ in range(3 if step.name in ("ecr", "cz", "cx") else 1):
            triple.append(step)
    zeros, ones = QuantumCircuit(usual.num_clbits), QuantumCircuit(usual.num_clbits)
    ones.x(ones.qubits)
    known = [
        (device.transpile(with_measurements(each), measured_qubits(usual)), np.zeros((1, 0)))
        for each in (zeros, ones)
    ]
    return [as_batch(usual, relay.angles), as_batch(triple, relay.angles), *known]


def corrected(counts: list) -> dict[str, np.ndarray]:
    usual, triple, zeros, ones = map(z_means, counts)
    read = [(2 * z - zeros - ones) / (zeros - ones).clip(1e-3) for z in (usual, triple)]
    return {"none": usual, "readout": read[0], "both": (3 * read[0] - read[1]) / 2}


def perfect(relay: Relay, shots: int | None = None, seed: int = 0) -> np.ndarray:
    """The means on a machine without noise."""
    layer = QuantumLayer(relay.gates, relay.gates.parameters, [], shots=shots, seed=seed)
    return layer(torch.tensor(relay.angles)).detach().numpy()


# %% [markdown]
# ## Three sources of error
#
# A prediction can be wrong because the **model** is, because a finite number of **shots** gives a noisy mean, or because the **device** shifts that mean. A simulation can part them. A billion shots on the noisy machine leave only the device's error, and a perfect machine with few shots leaves only theirs.


# %%
def all_means(relay: Relay, devices: dict[str, Device], each: int) -> dict[tuple, np.ndarray]:
    """A task's means, by machine, source of error and correction."""
    means = {("perfect", "model", "none"): perfect(relay)}
    means["perfect", "shots", "none"] = means["perfect", "all", "none"] = perfect(
        relay, shots, each
    )
    rng = Stream.DEVICE_SHOTS.rng(each, 1)
    for family, device in devices.items():
        work = batches(device, relay)
        for source, count in [("device", 10**9), ("all", shots)]:
            for correction, z in corrected(device.counts(work, count, rng)).items():
                means[family, source, correction] = z
    return means


# %% tags=["hide-input"]
def fitted_polynomial(degree: int, train: Rows, test: Rows) -> float:
    """The error of a plane or a quadratic."""
    fit = make_pipeline(StandardScaler(), PolynomialFeatures(degree), LinearRegression())
    return relative_error(fit.fit(*train).predict(test.x), test.y, train.y)


def one_seed(each: int, data: Dataset, models: dict) -> pd.DataFrame:
    """The shots' and the device's errors are measured from the exact model, others from the truth."""
    x, truth = test = Rows(data.test.x[:test_rows], data.test.y[:test_rows])
    devices, rows = {family: Device(name) for family, name in MACHINES.items()}, []
    for task, relay in relays(each, models, x).items():
        exact = perfect(relay)
        for key, z in all_means(relay, devices, each).items():
            relay.means, error = z, np.nan
            if model := models.get(task):
                target = truth if key[1] in ("model", "all") else model.predict(x)
                error = relative_error(on_backend(model, relay).predict(x), target, data.train.y)
            rows.append((task, each, *key, np.mean((z - exact) ** 2) ** 0.5, error))
    columns = ["model", "seed", "machine", "source", "correction", "z_error", "error"]
    plane, quadratic = (fitted_polynomial(degree, data.train, test) for degree in (1, 2))
    return pd.DataFrame(rows, columns=columns).assign(plane=plane, quadratic=quadratic)


errors = pd.concat(in_parallel(one_seed, [(k, *fits) for k, fits in fitted.items()], n_jobs))
plane, quadratic = (errors.groupby("seed")[name].first() for name in ("plane", "quadratic"))

raw = errors[errors.correction == "none"].dropna()
names = {"model": "The model alone", "shots": f"{shots:,} shots alone"}
names |= {"device": "{}'s noise alone", "all": "In all, {} machine"}
raw = raw.assign(part=[names[s].format(m) for s, m in zip(raw.source, raw.machine, strict=True)])
raw = raw.sort_values("source", key=lambda sources: sources.map(list(names).index), kind="stable")
figure, axes = plt.subplots(1, 3, figsize=(7.8, 3.2), sharex=True, sharey=True)
for ax, name in zip(axes, models, strict=True):
    dots(ax, raw[raw.model == name], "error", "part")
    ax.axvline(interval(plane).value, color="0.3", linestyle=":")
    ax.axvline(interval(quadratic).value, color="0.3", linestyle="--", linewidth=1)
    ax.set_title(name)
axes[1].set_xlabel("Error (% of the voltages' spread)")
show_figure(
    figure,
    "sources",
    "Each model's error, by its source and in all, with no correction. Dots are seeds, and diamonds "
    "are means with 95% intervals. The dotted line is a linear fit's error, and the dashed one a quadratic's.",
    raw,
)

# %% [markdown]
# Independent errors add as squares, so the largest source nearly sets the total. In each panel, compare the first five rows to find it, and then see where the plane lies. The re-uploading QNN's circuit carries only a small correction, so an error in that circuit stays small too.
#
# The next table looks at the circuit's means themselves, and at what the two corrections do for them.

# %% tags=["hide-input"]
z = errors.pivot_table("z_error", "seed", ["model", "machine", "source", "correction"], sort=False)
typical = np.exp(np.log(z.clip(1e-9)).mean())
table = [
    (f"{task}, {family}", typical[task, "perfect", "shots", "none"], *(typical[task, family, s, c] for s in ("device", "all") for c in ("none", "readout", "both")))
    for task in first for family in MACHINES
]  # fmt: skip
columns = [
    "Task",
    "Shots alone",
    "Noise",
    "Noise, R",
    "Noise, R + Z",
    "Both",
    "Both, R",
    "Both, R + Z",
]
show_table(
    pd.DataFrame(table, columns=columns),
    "corrections",
    "The root-mean-square error in ⟨Z⟩, which runs from −1 to 1, as a mean over seeds. *Noise* is the "
    f"machine's alone, and *both* adds {shots:,} shots. R is the readout correction, and Z the "
    "extrapolation to zero noise.",
    errors,
    formats="{:.3f}".format,
)


def after_extrapolation(task: str) -> str:
    change = interval(z[task, "Heron", "all", "both"] / z[task, "Heron", "all", "readout"])
    return f"{change.against(1, 'lowers', 'raises', 'does not clearly change')} the error of the {task.replace('Quantum', 'quantum')} (a factor of {number(change.value)})"


say(
    f"On the Heron at {shots:,} shots, extrapolation {after_extrapolation('QNN')}, and "
    f"{after_extrapolation('Quantum features')}. It pays only where the device's error is larger than "
    "the sampling error that it magnifies."
)

# %% [markdown]
# ## The floor that shots set
#
# A perfect machine would still sample. One shot gives $+1$ or $-1$, with a mean of $z$, so its variance is $1 - z^2$. The mean of $N$ shots is then out by $\sqrt{(1 - z^2)/N}$.
#
# Now take a perfect model, whose $z$ from $-1$ to $1$ covers three standard deviations $\sigma$ of a voltage either way. The voltage is $3\sigma z$ from its mean, and $z^2$ is $1/9$ on average. So its error, as a share $e$ of the spread $\sigma$, is
#
# $$
# e = 3\sqrt{\frac{1 - 1/9}{N}} = \sqrt{\frac{8}{N}}, \qquad \text{and so} \qquad N = \frac{8}{e^2} .
# $$
#
# Ten times the accuracy takes a hundred times the shots. Let us check the formula by drawing shots.

# %%
rng = Stream.DEVICE_SHOTS.rng(seed, 2)
voltages = rng.standard_normal(100_000).clip(-3, 3)  # in units of their spread
read = 3 * (2 * rng.binomial(shots, (1 + voltages / 3) / 2) / shots - 1)
assert np.isclose((read - voltages).std(), (8 / shots) ** 0.5, rtol=0.02)

# %% [markdown]
# With a rival's error for $e$, that gives the shots with which the perfect quantum model merely ties. The rivals are a plane, a quadratic, and a solver whose voltages are right to $10^{-8}$ pu. A heavier load bends the map, which makes the fitted rivals worse and the tie cheaper.
#
# A circuit that learns only the plane's residuals has a smaller range to cover. For it, $e$ is the rival's error as a share of the plane's.


# %%
def rivals(each: int, loading: float) -> list[tuple]:
    cases = sample_cases(grid, 512, Stream.LOADS.rng(each))
    train, test = (state_rows(grid, cases.take(np.s_[k::2], loading)) for k in (0, 1))
    e = {
        "Plane": fitted_polynomial(1, train, test) / 100,
        "Quadratic": fitted_polynomial(2, train, test) / 100,
        "Solver": 1e-8 / np.hsplit(train.y, 2)[0].var(0).mean() ** 0.5,
    }
    return [(name, each, loading, 8 / e[name] ** 2, 8 * (e["Plane"] / e[name]) ** 2) for name in e]


ties = [row for each in seeds for k in (0.25, 0.5, 1, 1.5, 2, 2.5) for row in rivals(each, k)]
ties = pd.DataFrame(ties, columns=["model", "seed", "loading", "shots", "on_residuals"])

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.5), sharey=True)
titles = {"shots": "Predicting the voltages", "on_residuals": "Predicting the plane's residuals"}
for ax, (column, title) in zip(axes, titles.items(), strict=True):
    lines(ax, ties, "loading", column)
    ax.axhline(shots, color="0.3", linestyle=":")
    ax.set(title=title, xlabel="Load, as a multiple of the base case")
axes[0].set_ylabel("Shots to tie, for each case")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show_figure(
    figure,
    "floor",
    "The shots that a perfect model on a perfect machine needs to tie with each rival. Bands are 95% "
    f"intervals over seeds, and the dotted line is {shots:,} shots.",
    ties,
)
to_tie = ties[ties.loading == 1].groupby("model").shots.median()
say(
    f"At the base load a tie takes {number(to_tie['Plane'])} shots a case with the plane, "
    f"{number(to_tie['Quadratic'])} with the quadratic, and about $10^{{{np.log10(to_tie['Solver']):.0f}}}$ with the solver."
)

# %% [markdown]
# Where a line lies above the dotted one, such a model cannot reach that rival with those shots, however well it is trained and however quiet the machine. A narrower or a curved read-out changes the factor 8 somewhat, but not the square. On the right the plane is reached at once, but only because the plane itself is doing the work.
#
# ## Hours and money
#
# A shot takes the machine's wait, plus the circuit. To predict takes one circuit for each case. To train takes two more for each angle that needs a gradient, by the [parameter-shift rule](05_shots_and_noise.ipynb), for each of the paper's 128 rows in each of its 1,000 epochs.

# %%
costs = []
for name, model in models.items():
    per_row = circuit_cost(model).to_train / learner(model).rows_seen_
    for family, device in machines.items():
        seconds = shots * device.shot_seconds(
            device.transpile(with_measurements(first[name].gates))
        )
        costs.append((name, family, 256 * seconds, 128 * 1000 * per_row * seconds))
costs = pd.DataFrame(costs, columns=["model", "machine", "to_predict", "to_train"])


# %% tags=["hide-input"]
table = [
    (f"{c.model}, {c.machine}", c.to_predict, c.to_predict / 3600 * price_per_hour, c.to_train / 3600, c.to_train / 3600 * price_per_hour)
    for c in costs.itertuples()
]  # fmt: skip
show_table(
    pd.DataFrame(
        table, columns=["Model", "256 cases (s)", "… cost", "Training (hours)", "… cost "]
    ),
    "costs",
    f"The machine's own time at {shots:,} shots, without queues or loading, and its cost at "
    f"{price_per_hour:,g} an hour in your currency, for one fit without any tuning. That price is a round figure: set `price_per_hour` to your provider's.",
    costs,
    formats=about,
)

# %% [markdown]
# ## Your machine
#
# The parameter `backend` names any other machine that IBM ships as a model, or a real one. The first seed's tasks go to it together, split into jobs only where its limits demand it. On a real machine nothing is sent unless `qpu_seconds` covers all of it, and repeating the same run costs nothing. Other rows, shots or seeds are a new job, which is paid for in full.

# %%
fitting = {
    name: relay
    for name, relay in first.items()
    if relay.gates.num_qubits <= yours.backend.num_qubits
}
with showing_warnings():
    work = [batch for relay in fitting.values() for batch in batches(yours, relay)]
counts = yours.counts(work, shots, Stream.DEVICE_SHOTS.rng(seed, 3))

# %% tags=["hide-input"]
table, listing = [], []
for k, (name, relay) in enumerate(fitting.items()):
    task_counts, exact = counts[4 * k : 4 * k + 4], perfect(relay)
    found = [np.mean((means - exact) ** 2) ** 0.5 for means in corrected(task_counts).values()]
    qubits = ", ".join(map(str, measured_qubits(work[4 * k][0])))
    table.append((name, qubits, np.mean((1 - exact**2) / shots) ** 0.5, *found))
    for circuit, rows in zip(["usual", "triple noise", "zeros", "ones"], task_counts, strict=True):
        listing += [
            (name, circuit, i, f"0b{bits}", n)
            for i, row in enumerate(rows)
            for bits, n in row.items()
        ]
caption = (
    f"The error in ⟨Z⟩ on **{escape(yours.backend.name)}**, "
    f"{'simulated from its calibration' if yours.is_local else 'as measured on the real machine'}, for "
    f"{device_rows} rows of each task. On a real machine this needs a budget of {yours.allowance(work, shots):,} s."
)
if too_wide := [name for name in first if name not in fitting]:
    caption += f" It has too few qubits for the {listed(too_wide)}."
columns = ["Task", "Qubits", "Shots alone", "Measured", "With R", "With R + Z"]
if table:
    show_table(pd.DataFrame(table, columns=columns), "your_machine", caption)
    listing = pd.DataFrame(listing, columns=["task", "circuit", "row", "outcome", "count"])
    offer(listing, "counts", "Every count behind that table.")
else:
    say(f"**{escape(yours.backend.name)}** has too few qubits for any of the tasks.")

# %% [markdown]
# ## Is noise the obstacle?
#
# If it is, then a machine without noise should make the paper's networks useful. So we compare each network on the Heron with the same network on a perfect machine, at the same number of shots, and with the classical fits.

# %% tags=["hide-input"]
error = raw.pivot_table("error", "seed", ["model", "machine", "source"])
ratios = {
    name: {
        "Noise ÷ shots": interval(error[name, "Heron", "device"] / error[name, "perfect", "shots"]),
        "Heron ÷ perfect machine": interval(
            error[name, "Heron", "all"] / error[name, "perfect", "all"]
        ),
        "Perfect machine ÷ plane": interval(error[name, "perfect", "all"] / plane),
    }
    for name in models
}
show_table(
    pd.DataFrame(
        [(name, *by_kind.values()) for name, by_kind in ratios.items()],
        columns=["Model", *ratios["QNN"]],
    ),
    "answer",
    "Ratios of errors, with 95% intervals: the Heron's noise beside the shots, what that noise adds in "
    "all, and what remains without it.",
)


# %% tags=["remove-input"]
def verdict(noise_over_shots: list[Interval], over_plane: list[Interval]) -> str:
    """From those two ratios for each of the paper's networks."""
    if any(ratio.low > 1 for ratio in noise_over_shots):
        return "Noise is an obstacle, as the paper says: here it exceeds the error of the shots."
    if all(ratio.low > 1 for ratio in over_plane):
        return "Noise is not what holds the paper's networks back: on a machine with none, both still lose to a linear fit."
    return "Noise is not clearly what holds the paper's networks back."


noise, _, left = ([ratios[name][k] for name in ("QNN", "QCNN")] for k in ratios["QNN"])
on_top = error["Re-uploading QNN", "Heron", "all"]
training = costs.query("model == 'QNN' and machine == 'Heron'").to_train.item()
worst = max(
    interval(error["QCNN", k, "device"] / error["QCNN", "perfect", "shots"]).value for k in MACHINES
)
fit_gain, to_quadratic = (interval(on_top / rival).value for rival in (plane, quadratic))
show_answer(
    f"**{verdict(noise, left)}** On the 4-bus system, with a perfect machine and {shots:,} shots "
    f"(repeated measurements), the quantum network (QNN) has {about(left[0].value)} times a linear fit's "
    f"error, and the hybrid (QCNN) {about(left[1].value)} times. The noise of IBM's Heron machine causes "
    f"about {about(noise[1].value)} times as much error in the hybrid as those shots do, and that of the "
    f"noisiest of three machines {about(worst)} times. A circuit that only corrects the linear fit (the "
    f"re-uploading QNN) {'does beat' if fit_gain < 1 else 'does not beat'} that fit on the Heron, and has "
    f"{about(to_quadratic)} times a quadratic's error. Training the QNN would take "
    f"{about(training / 86400)} days of that machine.",
    figure="sources",
)

# %% [markdown]
# ## What this means for an engineer

# %% tags=["remove-input"]
show_advice(
    "researcher",
    "**Work out how many measurements your accuracy needs, before you worry about hardware noise.** Even a perfect quantum model of a power flow needs about "
    f"{about(to_tie['Quadratic'])} for each load case, to tie with a quadratic fit. In the first paper's hybrid network, the error from the noise of IBM's Heron "
    f"processor is {about(100 * noise[1].value)}% of that from taking only {shots:,} measurements. So give a circuit only the small correction "
    "that a classical model leaves, or a task that needs little precision.",
)

# %% [markdown]
# Ask of any quantum model how many shots its accuracy needs, before you ask how noisy the machine is. A power flow is useful only when it is precise, and precision from counting is dear.
#
# These machines are simulated. The simulation has each gate's and each reading's error, but not the drift between calibrations, the disturbance of one qubit by another, or the decay of a qubit that idles. A real machine will most likely do worse. The models were trained exactly, on one small grid. Training under shots, or for longer, can lower the QCNN's error, and training under noise might absorb some of the device's shift. The floor holds for means that are counted shot by shot. A future error-corrected machine could lower it by amplitude estimation, with far deeper circuits.
#
# ## Exercises
#
# **1.** At how many shots would the Heron's noise become the larger error for the QCNN?

# %% tags=["solution"]
say(
    f"The error of the shots falls as one over their root, so the two are equal at about "
    f"{about(shots / ratios['QCNN']['Noise ÷ shots'].value ** 2)} shots. Past that, more shots gain little without a correction."
)

# %% [markdown]
# **2.** The Nighthawk is the newest of the three. Why does it cost what it does?

# %% tags=["solution"]
times = costs[costs.model == "QNN"].set_index("machine").to_predict
say(
    f"Its shot takes {number(times['Nighthawk'] / times['Heron'])} times as long as the Heron's. That is "
    "its wait between shots, in the first table. The gates are a tiny part of the time on either."
)
