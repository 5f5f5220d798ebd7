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
# Is it the noise of today's machines that keeps these networks from use? [Kaseb et al.](https://arxiv.org/abs/2311.06293) say so near the end of their paper, and expect quieter machines to make them viable. We run the trained models on simulations of IBM's machines, each built from that machine's own calibration, and count what they would cost. With an account you can [measure on a real one](../book/reference/devices.md).

# %% tags=["hide-input"]
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from qiskit import QuantumCircuit
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from gridqml import grid, learn, quantum, report, trial
from gridqml.notebook import confirm, draw_seeds, experiment, open_chapter
from gridqml.parameters import Backend, Count, DeviceRows, Jobs, Price, Scheduler, Seconds, Seed
from gridqml.parameters import SeedCount, Shots
from gridqml.runtime import Stream, in_parallel

# %% tags=["parameters"]
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 5  # independent repeats
steps: Count = 8000  # of Adam, on batches of 16, for each fit
test_rows: DeviceRows = 32  # of each seed, that go through each simulated machine
n_herons: Count = 3  # how many Heron machines are simulated, of the 7 that we list
shots: Shots = 1024  # measurements of each circuit
price_per_hour: Price = 5000  # of a machine's time, in US dollars
backend: Backend = "fake_boston"  # your machine: any that IBM ships as a model, or a real ibm_...
device_rows: DeviceRows = 12  # of the first seed, that go through your machine
qpu_seconds: Seconds = 0  # the most that this chapter may take of a real machine
n_jobs: Jobs = None  # processes to run on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place

# %% tags=["hide-input"]
page, quick = open_chapter("16_devices", "0.4.0", globals())

# %% [markdown]
# ## What a device is
#
# A superconducting quantum computer is a chip of a hundred or so qubits, and it resembles a grid in one way: each qubit is wired to only a few neighbours. A gate on two qubits can act only along such a *coupling*. Every gate is slightly wrong, and so is every reading. The maker measures those errors about daily, and calls the result the *calibration*.
#
# IBM ships one day's calibration of many of its machines with its client. We look closely at one machine from each of three generations: an Eagle, a Heron and a Nighthawk. Each is named after a city. Machines of one generation differ too, so we also test more Herons. The first three of those in the next cell are one of each revision of that chip.

# %%
MACHINES = {"Eagle": "fake_brussels", "Heron": "fake_boston", "Nighthawk": "fake_miami"}
machines = {family: quantum.Device(name) for family, name in MACHINES.items()}
herons = ["boston", "torino", "fez", "aachen", "pittsburgh", "kingston", "marrakesh"]
page.calibrations(machines)

# %% [markdown]
# You can also [name a machine yourself](#Your-machine). We connect to it now, so that a missing account stops the chapter before any training. This sends nothing. It sets the budget, which lasts until this cell runs again.
#
# A function that is marked `@experiment` takes its arguments from the notebook's variables of the same names. Its results remember them, so that no figure or answer can mix two runs.


# %%
@experiment
def open_machine(backend, qpu_seconds):
    with report.showing_warnings():
        return {"device": quantum.Device(backend, qpu_seconds)}


yours = open_machine()

# %% [markdown]
# ## The models
#
# We train three quantum networks on the 4-bus system, exactly and without noise, and tune each on validation rows. Only their predictions then go through a machine. The paper's QNN and QCNN predict the voltages themselves. They get the input ranges and the start that [Part I found](06_qcnn.ipynb) to help them. [The re-uploading QNN](13_fair_trial.ipynb#The-quantum-side) predicts only what a *plane*, a linear fit, gets wrong.


# %%
def candidates(seed: int, steps: int) -> dict[str, list]:
    training = {"steps": steps, "anneal": True, "weight_decay": 0, "random_state": seed}
    qnn = partial(learn.QNN, encoding=2, ranges="columns", learning_rate=0.03, **training)
    qcnn = partial(learn.QCNN, standardised=True, relu_before=False, initialisation="He")
    reuploading = replace(trial.quantum_contenders()[2], knob=(1e-3, 0.1))
    return {
        "QNN": [qnn(input_span=span) for span in (0.75, 1, 1.25, 1.5)],
        "QCNN": [qcnn(learning_rate=rate, **training) for rate in (0.005, 0.01, 0.02, 0.04)],
        "Re-uploading QNN": trial.Rules(budget=4, steps=steps).candidates(reuploading, seed),
    }


# %%
def tune_all(feeder: grid.Grid, seed: int, steps: int) -> tuple[grid.Dataset, dict]:
    """One seed's rows, and the best candidate of each model."""
    data, _ = grid.trial_rows(feeder, seed, 128)

    def error(model, x, y) -> float:
        return learn.relative_error(model.predict(x), y, data.train.y)

    return data, {
        name: learn.tune(options, data.train, data.validation, error).model
        for name, options in candidates(seed, steps).items()
    }


@experiment
def train_models(seed, n_seeds, steps):
    feeder = grid.load_grid("4-bus")
    jobs = [(feeder, each, steps) for each in draw_seeds(seed, n_seeds)]
    return {"fitted": in_parallel(tune_all, jobs, n_jobs)}


trained = train_models()

# %% [markdown]
# To study the machine by itself, we cut each model open at its circuit. The `Relay` below stands in for the circuit. It records the angles that the model sends, and returns any *means*, the averages of measurements on the qubits, that we give it. The [quantum features](09_quantum_data.ipynb#From-a-state-to-nine-numbers) of the second paper are a fourth task, whose result is the means themselves.


# %%
class Relay(quantum.SamplingEngine):
    """Notes a circuit and its angles, and answers its ``model`` with the given ``means``."""

    means = 0.0

    def sampler(self, gates: QuantumCircuit, products: list, wires: list) -> object:
        def sample(angles: np.ndarray, generators: list) -> np.ndarray:
            self.gates, self.angles = gates, angles[0]
            return np.zeros((*angles.shape[:2], len(products))) + self.means

        return sample


def relays(data: grid.Dataset, models: dict, rows: int) -> dict[str, Relay]:
    """A relay for each task, which has seen its circuit and its angles for so many test rows."""
    seen, x = {name: Relay() for name in [*models, "Quantum features"]}, data.test.x[:rows]
    for name, model in models.items():
        seen[name].model = learn.on_backend(model, seen[name])
        seen[name].model.predict(x)
    samples = Stream.DEVICE_SHOTS.rng(data.seed).uniform([-10, -1], [10, 1], (len(x), 2))
    quantum.QuantumFeatures(seed=data.seed).measure(samples, None, 0, seen["Quantum features"])
    return seen


# %% [markdown]
# ## Laying a circuit out
#
# A machine runs only a few kinds of gate. The *transpiler* rewrites a circuit in those, and picks the qubits with the least error. Where two qubits of a gate are not neighbours, it must *route* them together by swaps, each of which costs three two-qubit gates.


# %%
def place(device: quantum.Device, gates: QuantumCircuit, on: list | None = None) -> QuantumCircuit:
    """The gates and their measurements, on the given qubits or else on the best."""
    return device.transpile(quantum.with_measurements(gates), on)


@experiment
def lay_out(trained, machines):
    gates = relays(*trained.fitted[0], rows=1)["QNN"].gates
    placed = {family: place(device, gates) for family, device in machines.items()}
    added = max(each.num_nonlocal_gates() for each in placed.values()) - gates.num_nonlocal_gates()
    return {"machines": machines, "placed": placed, "added_gates": added}


layouts = lay_out()
page.chip_maps(layouts)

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
def batches(device: quantum.Device, relay: Relay, extrapolate: bool = True) -> list[tuple]:
    """A task at the usual noise and at triple noise, and its qubits prepared in 0 and in 1."""
    usual = place(device, relay.gates)
    triple = usual.copy_empty_like()
    for step in usual.data:
        for _ in range(3 if step.name in ("ecr", "cz", "cx") else 1):
            triple.append(step)
    zeros, ones = QuantumCircuit(usual.num_clbits), QuantumCircuit(usual.num_clbits)
    ones.x(ones.qubits)
    qubits = quantum.measured_qubits(usual)
    known = [(place(device, each, qubits), np.zeros((1, 0))) for each in (zeros, ones)]
    noisy = [usual, triple] if extrapolate else [usual]
    return [quantum.as_batch(each, relay.angles) for each in noisy] + known


def corrected(counts: list) -> dict[str, np.ndarray]:
    """From the counts of those batches, the means with no correction, with one, and with both."""
    *noisy, zeros, ones = map(quantum.z_means, counts)
    read = [(2 * z - zeros - ones) / (zeros - ones).clip(1e-3) for z in noisy]
    means = {"none": noisy[0], "readout": read[0]}
    return means | {"both": (3 * read[0] - read[1]) / 2} if len(read) == 2 else means


# %% [markdown]
# ## Three sources of error
#
# A prediction can be wrong because the **model** is, because a finite number of **shots** gives a noisy mean, or because the **device** shifts that mean. A simulation can part them. A billion shots on the noisy machine leave only the device's error, and a perfect machine with few shots leaves only theirs. To save time, the extrapolation and the quantum features run on the first three machines alone.


# %%
def perfect(relay: Relay, shots: int | None = None, seed: int = 0) -> np.ndarray:
    """The means on a machine without noise."""
    layer = quantum.QuantumLayer(relay.gates, relay.gates.parameters, [], shots=shots, seed=seed)
    return layer(torch.tensor(relay.angles)).detach().numpy()


def all_means(
    relay: Relay, device: quantum.Device | None, shots: int, seed: int
) -> dict[tuple, np.ndarray]:
    """A task's means, by source of error and correction. No device means a perfect machine."""
    if device is None:
        exact, sampled = perfect(relay), perfect(relay, shots, seed)
        return {("model", "none"): exact, ("shots", "none"): sampled, ("all", "none"): sampled}
    work = batches(device, relay, extrapolate=device.backend.name in MACHINES.values())
    rng = Stream.DEVICE_SHOTS.rng(seed, 1)
    return {
        (source, correction): z
        for source, count in [("device", 10**9), ("all", shots)]
        for correction, z in corrected(device.counts(work, count, rng)).items()
    }


# %% [markdown]
# The relay hands each set of means back to its model, which turns them into voltages. We measure the shots' and the device's errors from the exact model's prediction, and the others from the truth. Two classical fits set the scale: a plane and a quadratic.


# %%
def rms(values: np.ndarray) -> float:
    return np.mean(values**2) ** 0.5


def polynomial_error(degree: int, train: grid.Rows, test: grid.Rows) -> float:
    fit = make_pipeline(StandardScaler(), PolynomialFeatures(degree), LinearRegression())
    return learn.relative_error(fit.fit(*train).predict(test.x), test.y, train.y)


# %%
def on_machine(name: str, fitted: list[tuple], rows: int, shots: int) -> pd.DataFrame:
    device, found = None if name == "perfect" else quantum.Device(name), []
    for data, models in fitted:
        x, truth = test = data.test.take(np.s_[:rows])
        fits = [polynomial_error(degree, data.train, test) for degree in (1, 2)]
        for task, relay in relays(data, models, rows).items():
            if task not in models and device and name not in MACHINES.values():
                continue
            exact = perfect(relay)
            for (source, correction), z in all_means(relay, device, shots, data.seed).items():
                relay.means, error = z, np.nan
                if task in models:  # the quantum features predict no voltages
                    target = truth if source in ("model", "all") else models[task].predict(x)
                    error = learn.relative_error(relay.model.predict(x), target, data.train.y)
                found.append((task, data.seed, source, correction, rms(z - exact), error, *fits))
    columns = ["model", "seed", "source", "correction", "z_error", "error", "plane", "quadratic"]
    return pd.DataFrame(found, columns=columns).assign(machine=name)


# %% [markdown]
# A hybrid can [stall](06_qcnn.ipynb) in training, and then predicts the same voltages whatever its circuit returns. Noise cannot reach such a fit, so we leave it out. If there were any, the next caption counts them.


# %%
def without_stalls(errors: pd.DataFrame) -> pd.DataFrame:
    is_deaf = (errors.source == "device") & (errors.error == 0)
    stalled = is_deaf.groupby([errors.model, errors.seed]).transform("any")
    if errors.seed.mask(stalled).groupby(errors.model).nunique().min() < 2:
        raise ValueError("Stalls leave a network fewer than two fits to average. Raise n_seeds.")
    return errors[~stalled]


@experiment
def simulate(trained, machines, herons, n_herons, test_rows, shots):
    families = {device.backend.name: family for family, device in machines.items()}
    families |= {f"fake_{name}": "Heron" for name in herons[:n_herons]}
    jobs = [(name, trained.fitted, test_rows, shots) for name in ["perfect", *families]]
    errors = pd.concat(in_parallel(on_machine, jobs, n_jobs), ignore_index=True)
    return {"errors": without_stalls(errors.assign(family=errors.machine.map(families)))}


simulated = simulate()
page.sources_of_error(simulated)

# %% [markdown]
# Errors add roughly as squares, so the largest source mostly sets the total. The re-uploading QNN's circuit carries only a small correction, so an error in that circuit stays small too.
#
# The next table looks at the circuit's means themselves, and at what the two corrections do for them. Each column draws its own shots, so small differences between columns are chance.

# %%
page.corrections(simulated)

# %% [markdown]
# ## When noise takes over
#
# The shots' error falls as one over the root of their number, and the noise stays. So if $N$ shots give an error $e_\text{shots}$, the two are equal at
#
# $$
# N_\text{equal} = N \left( \frac{e_\text{shots}}{e_\text{noise}} \right)^2
# $$
#
# shots. Past that number noise dominates the machine's error, and more shots gain little. The model's own error comes on top of both.


# %%
@experiment
def find_crossings(simulated):
    errors, shots = simulated.errors.dropna(subset="error"), simulated.settings["shots"]
    sampling = errors.query("source == 'shots'")[["model", "seed", "error"]]
    noise = errors.query("source == 'device' and correction != 'both'")
    both = noise.merge(sampling, on=["model", "seed"], suffixes=("", "_of_shots"))
    return {"crossings": both.assign(shots=shots * (both.error_of_shots / both.error) ** 2)}


crossed = find_crossings()
page.crossings(crossed)

# %% [markdown]
# ## The floor that shots set
#
# A perfect machine would still sample. One shot gives $+1$ or $-1$, with a mean of $z$, so its variance is $1 - z^2$. The mean of $N$ shots is then out by $\sqrt{(1 - z^2)/N}$.
#
# Now take a perfect model with a **linear read-out**, as the paper's QNN has: its $z$ from $-1$ to $1$ covers three standard deviations $\sigma$ of a voltage either way. The voltage is $3\sigma z$ from its mean, and $z^2$ is $1/9$ on average. So its error, as a share $e$ of the spread $\sigma$, is
#
# $$
# e = 3\sqrt{\frac{1 - 1/9}{N}} = \sqrt{\frac{8}{N}}, \qquad \text{and so} \qquad N = \frac{8}{e^2} .
# $$
#
# Ten times the accuracy takes a hundred times the shots.
#
# The factor 8 belongs to that read-out. A **geared read-out** does better, as the dials of an old electricity meter do. It uses two qubits as a coarse and a fine dial. As the voltage crosses its range of six standard deviations, the coarse qubit turns through half a circle, and the fine one $g$ times as far. The coarse dial only has to say which turn the fine one is on. Half of the shots measure the sine of the fine dial's angle, and half its cosine, which gives that angle with a variance of $1.5/N$ on average. One radian of it stands for $6\sigma/(\pi g)$, and so
#
# $$
# N = \frac{1.5}{e^2} \left( \frac{6}{\pi g} \right)^2 \approx \frac{5.5}{g^2 e^2} .
# $$
#
# It needs at least $2g^2$ shots, or the first qubit slips by a turn. It also needs a circuit that produces those two angles exactly, and we trained none of our networks to do so. Let us check both formulas by drawing shots.


# %%
def shots_for(error: np.ndarray, gear: int | None = None) -> np.ndarray:
    """The shots for an error, as a share of the spread. With no gear, the read-out is linear."""
    if gear is None:
        return 8 / error**2
    return np.maximum(1.5 * (6 / (np.pi * gear * error)) ** 2, 2 * gear**2)


def read_out(voltages: np.ndarray, shots: int, gear: int | None, rng: np.random.Generator):
    """Voltages from −3 to 3, in units of their spread, as so many shots give them."""

    def mean(z: np.ndarray, count: int) -> np.ndarray:
        return 2 * rng.binomial(count, (1 + z) / 2) / count - 1

    if gear is None:
        return 3 * mean(voltages / 3, shots)
    angle = voltages * np.pi / 6
    coarse = np.arcsin(mean(np.sin(angle), shots))
    fine = np.arctan2(*(mean(part(gear * angle), shots // 2) for part in (np.sin, np.cos)))
    turns = np.round((gear * coarse - fine) / (2 * np.pi))
    return (fine + 2 * np.pi * turns) / gear * 6 / np.pi


# %%
gear = 4
draws = Stream.DEVICE_SHOTS.rng(seed, 2)
voltages = draws.standard_normal(100_000).clip(-3, 3)
drawn = {g: rms(read_out(voltages, 4096, g, draws) - voltages) for g in (None, gear)}
fits = [np.isclose(shots_for(error, g), 4096, rtol=0.04) for g, error in drawn.items()]
confirm(all(fits), "Both formulas give the number of shots that we drew.")

# %% [markdown]
# Put a rival's error in place of $e$, and the formulas give the shots that a perfect quantum model needs just to tie with it. The rivals, fitted here on other rows than before, are a plane, a quadratic, and a solver whose voltages are right to $10^{-8}$ pu. Under a heavier load the power flow is less linear, so the fitted rivals are worse, and fewer shots tie with them.
#
# A circuit that learns only the plane's residuals has a smaller range to cover. For it, $e$ is the rival's error as a share of the plane's.


# %%
def rivals_at(feeder: grid.Grid, seed: int, loading: float, degrees: dict[str, int]) -> list[tuple]:
    """Each rival's error, and the plane's, as shares of the voltages' spread."""
    cases = grid.sample_cases(feeder, 512, Stream.LOADS.rng(seed))
    train, test = (grid.state_rows(feeder, cases.take(np.s_[k::2], loading)) for k in (0, 1))
    errors = {name: polynomial_error(degree, train, test) / 100 for name, degree in degrees.items()}
    errors["Solver"] = 1e-8 / np.hsplit(train.y, 2)[0].var(0).mean() ** 0.5
    plane = polynomial_error(1, train, test) / 100
    return [(name, seed, loading, error, plane) for name, error in errors.items()]


@experiment
def find_ties(degrees, gear, seed, n_seeds, shots):
    feeder, found = grid.load_grid("4-bus"), []
    for each in draw_seeds(seed, n_seeds):
        for loading in (0.25, 0.5, 1, 1.5, 2, 2.5):
            found += rivals_at(feeder, each, loading, degrees)
    ties = pd.DataFrame(found, columns=["model", "seed", "loading", "error", "plane"])
    ties["shots"], ties["geared"] = shots_for(ties.error), shots_for(ties.error, gear)
    ties["on_residuals"] = shots_for(ties.error / ties.plane)
    return {"ties": ties, "degrees": degrees, "gear": gear}


degrees = {"Plane": 1, "Quadratic": 2}
floor = find_ties()
page.shots_to_tie(floor)

# %% [markdown]
# Where a line lies above the dotted one, a model with that read-out cannot reach that rival with those shots, however well it is trained and however quiet the machine. On the right the plane is reached at once, but only because the plane itself is doing the work.
#
# So the least number of shots depends on the read-out. A higher gear lowers it further, and a train of gears is [phase estimation](17_linear_solvers.ipynb). Each asks for a circuit that holds the voltage that much more finely.
#
# ## Hours and money
#
# A shot takes the machine's wait, plus the circuit. To predict takes one circuit for each case. To train takes two more for each angle that needs a gradient, by the [parameter-shift rule](05_shots_and_noise.ipynb), for each of the paper's 128 rows in each of its 1,000 epochs.


# %%
@experiment
def count_costs(trained, machines, shots, price_per_hour):
    data, models = trained.fitted[0]
    tasks, found = relays(data, models, rows=1), []
    for name, model in models.items():
        per_row = trial.circuit_cost(model).to_train / learn.learner(model).rows_seen_
        for family, device in machines.items():
            seconds = shots * device.shot_seconds(place(device, tasks[name].gates))
            found.append((name, family, 256 * seconds, 128 * 1000 * per_row * seconds))
    seconds = pd.DataFrame(found, columns=["model", "machine", "to_predict", "to_train"])
    return {"seconds": seconds, "price_per_second": price_per_hour / 3600}


costs = count_costs()
page.hours_and_money(costs)

# %% [markdown]
# ## Your machine
#
# The parameter `backend` names any other machine that IBM ships as a model, or a real one. The first seed's tasks go to it together, split into jobs only where its limits demand it. On a real machine nothing is sent unless `qpu_seconds` covers all of it, and repeating the same run costs nothing. Other rows, shots or seeds are a new job, which is paid for in full.
#
# The cell that calls `measure()` is the only one that can send a job.


# %%
def summarise(relay: Relay, usual: QuantumCircuit, counts: list, shots: int) -> dict[str, object]:
    """A task's qubits, and its error in ⟨Z⟩: expected of the shots, and with each correction."""
    exact = perfect(relay)
    errors = {correction: rms(z - exact) for correction, z in corrected(counts).items()}
    expected = np.mean((1 - exact**2) / shots) ** 0.5
    return {"qubits": quantum.measured_qubits(usual), "shots": expected} | errors


# %%
@experiment
def measure(yours, trained, seed, device_rows, shots):
    machine, tasks = yours.device, relays(*trained.fitted[0], device_rows)
    fitting = [name for name in tasks if tasks[name].gates.num_qubits <= machine.backend.num_qubits]
    with report.showing_warnings():
        work = {name: batches(machine, tasks[name]) for name in fitting}
    together = [batch for task in work.values() for batch in task]
    found = machine.counts(together, shots, Stream.DEVICE_SHOTS.rng(seed, 3))
    counts = {name: found[4 * k : 4 * k + 4] for k, name in enumerate(work)}
    rows = {name: summarise(tasks[name], work[name][0][0], counts[name], shots) for name in work}
    return {
        "summary": pd.DataFrame.from_dict(rows, orient="index"),
        "counts": counts,
        "too_wide": [name for name in tasks if name not in fitting],
        "is_local": machine.is_local,
        "allowance": machine.allowance(together, shots),
    }


measured = measure()

# %%
page.your_machine(measured)

# %% [markdown]
# ## Is noise the obstacle?
#
# If it is, then a machine without noise should make the paper's networks useful. So we compare each network on each machine with the same network on a perfect one, at the same number of shots, and with the classical fits.


# %%
def ratios_of(errors: pd.DataFrame) -> pd.DataFrame:
    """From one model's rows with no correction, a row of intervals for each machine."""
    error = errors.pivot(index="seed", columns=["source", "machine"], values="error")
    rivals = errors.groupby("seed")[["plane", "quadratic"]].first()
    ratios = {
        "noise_over_shots": error["device"].div(error["shots", "perfect"], axis=0),
        "over_perfect": error["all"].div(error["all", "perfect"], axis=0),
        "over_plane": error["all"].div(rivals.plane, axis=0),
        "over_quadratic": error["all"].div(rivals.quadratic, axis=0),
    }
    return pd.DataFrame(
        {key: {name: report.interval(each[name]) for name in each} for key, each in ratios.items()}
    )


# %% [markdown]
# We call noise an obstacle if, on every machine, it clearly causes more error than the shots do in one of the paper's two networks. Failing that, we ask whether both networks clearly lose to the linear fit even on a perfect machine. If they do, noise is not what holds them back.


# %%
def is_noise_the_obstacle(papers_networks: list[pd.DataFrame]) -> bool | None:
    """None if that is not clear."""
    for ratios in papers_networks:
        if all(ratio.low > 1 for ratio in ratios.noise_over_shots.drop("perfect")):
            return True
    if all(ratios.over_plane["perfect"].low > 1 for ratios in papers_networks):
        return False
    return None


@experiment
def compare(simulated):
    plain = simulated.errors[simulated.errors.correction == "none"].dropna(subset="error")
    ratios = {name: ratios_of(errors) for name, errors in plain.groupby("model", sort=False)}
    return {"ratios": ratios, "is_obstacle": is_noise_the_obstacle([ratios["QNN"], ratios["QCNN"]])}


compared = compare()
page.ratios(simulated | compared)

# %% tags=["remove-input"]
page.answer(simulated | crossed | compared)

# %% [markdown]
# ## What this means for an engineer

# %% tags=["remove-input"]
page.advice(floor)

# %% [markdown]
# A power flow is useful only when it is precise, and precision takes very many shots. So give a circuit only the small correction that a classical model leaves, or a task that needs little precision. When you are quoted a machine's noise, ask which machine, and at how many shots.
#
# These machines are simulated. The simulation has each gate's and each reading's error on one day, but not the drift between calibrations, the disturbance of one qubit by another, or the decay of a qubit that idles. A real machine will most likely do worse. The models were trained exactly, on one small grid. Training under shots, or for longer, can lower the QCNN's error, and training under noise might absorb some of the device's shift.
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked. None of these uses a real machine.
#
# **1.** How high must the gear be, for the chapter's `shots` to tie with the quadratic at the base load? The shots fall as the square of the gear. Ignore the first qubit's slips.

# %% tags=["exercise"]
my_gear = ...
page.check_gear(my_gear, floor)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
base = floor.ties.query("model == 'Quadratic' and loading == 1")
error = report.interval(base.error).value
needed = 6 / (np.pi * error) * (1.5 / floor.settings["shots"]) ** 0.5  # the formula, solved for g
page.check_gear(needed, floor, solution=True)

# %% [markdown]
# **2.** The Nighthawk is the newest of the three generations. How many times as long as the Heron does it take for a prediction? One column of the first table is enough.

# %% tags=["exercise"]
my_factor = ...
page.check_slowdown(my_factor, costs)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
# A shot is nearly all waiting, so divide the two entries of the table's column "Wait".
wait = {name: each.backend.configuration().default_rep_delay for name, each in machines.items()}
page.check_slowdown(wait["Nighthawk"] / wait["Heron"], costs, solution=True)

# %% [markdown]
# **3.** A better rival raises the floor. Add a cubic fit to a copy of `degrees`, and find the ties again. How many more shots does it ask of a perfect quantum model? The settings in `quick` keep that to a moment.

# %% tags=["exercise"]
my_degrees = ...
page.check_cubic(find_ties(quick, degrees=my_degrees))

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
page.check_cubic(find_ties(quick, degrees={"Quadratic": 2, "Cubic": 3}), solution=True)
