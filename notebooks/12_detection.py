# ---
# jupyter:
#   gridqml:
#     cost: 90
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
# # The detection gap
#
# Does a detector find false data more accurately if a quantum circuit prepares its inputs? Section 7 of [Nader, Dubois and Kundur](https://doi.org/10.3389/fenrg.2023.1061602) says yes: a neural network that sees such *quantum features* beats the same network on the raw samples of a waveform, by over 25 percentage points on its fastest waveform. We recompute its Tables 2 to 4. Then we ask whether that gap survives a better classical learner, and where it comes from.

# %% tags=["hide-input"]
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from gridqml import fdi, report, trial
from gridqml.notebook import Results, draw_seeds, experiment, open_chapter
from gridqml.parameters import Device, Epochs, Evaluations, Folds, Jobs, ModelsFile, Noise, Points
from gridqml.parameters import Ridge, Scheduler, ScoredFolds, Seed, SeedCount, Share, Shots
from gridqml.parameters import Spread, Times, Wavelengths
from gridqml.quantum import QuantumFeatures, hardware_noise
from gridqml.report import Claim, interval, median_interval
from gridqml.runtime import in_parallel, progress

# %% tags=["parameters"]
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 10  # independent repeats
reading_seeds: SeedCount = 6  # how many of them also run the other readings
wavelengths: Wavelengths = [1.0, 2.5, 5.0]  # a waveform is evolved for each; these three always
points: Points = 1000  # samples of each waveform
evaluations: Evaluations = 300  # of g, in each search
reading_evaluations: Evaluations = 75  # of g, in each search under another reading
epochs: Epochs = 500  # passes over the training rows
folds: Folds = 10  # of the cross-validation
scored_folds: ScoredFolds = 1  # how many of them each seed trains and scores
noise: Noise = "printed"  # ε inside the sum, as Eq. 4 prints it, or added once
spread: Spread = "deviation"  # what 1 / (2m + 1) is of the coefficients
ridge: Ridge = 1e-3  # added to the classical Gram matrix's diagonal
flips: Share = 0.05  # the share of labels that are inverted
times: Times = [10.0]  # evolution times of longer circuits, which make their own labels
shots: Shots = 1024  # measurements per circuit, where the features are measured
noise_level: Share = 0.01  # the depolarising error of each gate there
models: ModelsFile = ""  # a Python file that defines a list of your own `detectors`
n_jobs: Jobs = None  # processes to search and train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
page, quick = open_chapter("12_detection", "0.4.0", globals())

# %% [markdown]
# ## What we test
#
# The last three chapters built a puzzle. A *sample* is a time $x$ and a reading $y$ from a waveform, whose *wavelength* $\lambda$ says how fast it wiggles. A circuit of three qubits, the *device*, turns each sample into nine quantum features. Half of the samples are then labelled false, in a pattern that is chosen to be simple in those features and hard in $(x, y)$. A detector has to learn that pattern from examples.
#
# Its *accuracy* is the share of test samples that it labels rightly, so a guess scores 50%. The *gap* is the accuracy with quantum features minus that without, in percentage points.
#
# Each seed repeats the whole experiment with its own device, waveforms and networks, and gives one gap.
#
# Now and then a seed draws a device that gives almost no gap, for [a reason that we show below](#Why-some-seeds-have-no-gap). The seeds thus fall into two clusters, so we sum up accuracies and gaps by their medians. A change from one wavelength to another has no such clusters, and keeps its mean. These are the paper's five claims, and what each needs in order to count as reproduced.

# %% tags=["claims"]
paper = {"points": 1000, "epochs": 500, "folds": 10, "flips": 0.05}
gap = {"log": False, "requires": paper, "family": "detection-gap", "summary": "median"}
change = {"log": False, "requires": paper, "family": "waveforms"}
# fmt: off
claims = [
    Claim("fdi-gap-5", "Paper 2, section 7, Table 2", "At λ = 5 quantum features are about 7 points more accurate", "The gap at λ = 5", 7, 0, **gap),
    Claim("fdi-gap-2.5", "Paper 2, Table 3 (second hand)", "At λ = 2.5 they are about 20 points more accurate", "The gap at λ = 2.5", 20, 0, value_from="derived", **gap),
    Claim("fdi-gap-1", "Paper 2, abstract, section 7", "At λ = 1 they are over 25 points more accurate", "The gap at λ = 1", 25, 0, or_more=True, **gap),
    Claim("fdi-trend", "Paper 2, section 7", "A shorter wavelength widens the gap", "The gap at λ = 1 − that at λ = 5", 18, 0, value_from="derived", **change),
    Claim("fdi-stable", "Paper 2, section 7", "With quantum features the accuracy hardly depends on the wavelength", "That accuracy at λ = 1 − at λ = 5, in points", 0, tolerance=5, value_from="ours", **change),
]
# fmt: on
report.declare(claims)

# %% [markdown]
# ## The experiment
#
# If `models` names a file with [detectors of your own](../book/reference/own-model.md), they see the raw samples, and join the tables below. We read it first, so that a mistake in it shows at once.

# %%
CLASSICAL, QUANTUM, BEST = "Classical network", "Quantum features", "Best classical"


@experiment
def read_detectors(models):
    with report.showing_warnings():
        taken = [CLASSICAL, QUANTUM, BEST, *trial.RIVALS]
        return {"yours": trial.load_detectors(models, taken)}


entered = read_detectors()

# %% [markdown]
# We [evolve a waveform](11_waveform_evolution.ipynb#The-evolved-waveforms) for each wavelength and seed. That is a search for the waveform with the largest *geometric difference* $g$, which measures how much a quantum learner could gain on the labels that suit it best.


# %%
def evolve(
    families: list[fdi.Waveforms], seeds: list[int], budget: int, ridge: float
) -> dict[tuple[float, int], np.ndarray]:
    """The best waveform's samples, by wavelength and seed."""
    jobs = [(family, each, budget) for family in families for each in seeds]
    found = in_parallel(partial(fdi.search, ridge=ridge, device=device), jobs, n_jobs)
    keys = [(family.wavelength, each) for family, each, _ in jobs]
    return {key: search.rows for key, search in zip(keys, found, strict=True)}


# %% [markdown]
# The device gives each sample its [quantum features](09_quantum_data.ipynb#From-a-state-to-nine-numbers), and those decide its [label](10_kernel_labelling.ipynb#The-hardest-labels). If you change `make_device`, the labels and the detectors follow. The search above keeps to the paper's device, and no claim is judged.


# %%
class Puzzle(NamedTuple):
    rows: np.ndarray  # the samples (x, y)
    labels: np.ndarray  # 1 for false data
    seed: int
    about: dict  # columns for the tables of results


def make_device(seed: int, time: float) -> QuantumFeatures:
    return QuantumFeatures(seed=seed, time=time)


def quantum_features(rows: np.ndarray, seed: int, time: float) -> np.ndarray:
    return replace(make_device(seed, time), device=device)(rows)


def is_papers(rows: np.ndarray) -> bool:
    ours, papers = quantum_features(rows, 0, 1), QuantumFeatures(seed=0, time=1)(rows)
    return ours.shape == papers.shape and np.allclose(ours, papers)


# %%
def label(
    waveforms: dict,
    flips: float,
    ridge: float,
    gamma: float = 1.0,
    time: float = 1.0,
    setting: str = "default",
) -> list[Puzzle]:
    puzzles = []
    for (wavelength, seed), rows in progress(waveforms.items()):
        features = quantum_features(rows, seed, time)
        grams = fdi.rbf_gram(rows, gamma, device), fdi.projected_gram(features, device)
        g = fdi.geometric_difference(*grams, ridge)
        about = {"setting": setting, "wavelength": wavelength, "time": time, "g": g}
        puzzles.append(Puzzle(rows, fdi.make_labels(*grams, seed, flips, ridge), seed, about))
    return puzzles


# %%
@experiment
def make_puzzles(seed, n_seeds, wavelengths, points, evaluations, noise, spread, ridge, flips):
    seeds, lengths = draw_seeds(seed, n_seeds), sorted({*wavelengths, 1, 2.5, 5})
    families = [fdi.Waveforms(each, points, noise=noise, spread=spread) for each in lengths]
    waveforms = evolve(families, seeds, evaluations, ridge)
    puzzles = label(waveforms, flips, ridge)
    return {
        "seeds": seeds,
        "families": families,
        "waveforms": waveforms,
        "puzzles": puzzles,
        "changed": "" if is_papers(puzzles[0].rows) else "the device",
    }


made = make_puzzles()
page.labelled_waveforms(made)

# %% [markdown]
# The false samples lie on the same curve as the normal ones, because labelling alters no reading. Look at how the two kinds alternate along the curve: that is the pattern to be learnt.
#
# The paper scores by *cross-validation*: the samples are shuffled and dealt into *folds*, and each fold in turn is held out as the test. The folds within a seed share their data, so they do not count as repeats, and time is better spent on more seeds than on scoring every fold. By default each seed scores only its first fold, and `scored_folds` asks for more.
#
# Most comparisons further down instead hold out one stretch of time, as long as a fold, so that the detector meets time that it has never seen. A `Task` is a puzzle with its rows for training and for testing.


# %%
def shuffled_folds(puzzles: list[Puzzle], folds: int, scored: int = 1) -> list[trial.Task]:
    tasks = []
    for rows, labels, seed, about in puzzles:
        splits = StratifiedKFold(folds, shuffle=True, random_state=seed % 2**32).split(rows, labels)
        for fold, (train, test) in enumerate(list(splits)[:scored]):
            columns = about | {"unseen": False, "fold": fold}
            tasks.append(trial.Task(rows, labels, train, test, seed, columns))
    return tasks


def unseen_time(puzzles: list[Puzzle], folds: int) -> list[trial.Task]:
    tasks = []
    for rows, labels, seed, about in puzzles:
        places = np.arange(len(rows))
        test = np.array_split(places, folds)[np.random.default_rng(seed).integers(folds)]
        train = np.delete(places, test)
        validation = np.array_split(train, 5)[2]  # the middle fifth, for learners that are tuned
        columns = about | {"unseen": True, "fold": 0}
        tasks.append(trial.Task(rows, labels, train, test, seed, columns, validation))
    return tasks


# %% [markdown]
# Two networks then face the same task: one sees the two numbers $(x, y)$, and one the nine features.
#
# Both networks have hidden layers of 128, 64, 32 and 16 units, and end in a *sigmoid*, an S-shaped curve from 0 to 1, that gives the chance $\hat{l}$ of false data. The label $l^b$ is 1 for a false sample and 0 for a normal one. Training lowers the *cross-entropy*, which is minus the logarithm of the chance that the network gave to the right label:
#
# $$
# -l^b \ln \hat{l} - (1 - l^b) \ln(1 - \hat{l}) .
# $$
#
# The optimiser is Adam, on batches of 128 rows. Inputs are standardised on the training rows alone.


# %%
def seeing(x: np.ndarray, task: trial.Task, **columns: object) -> trial.Task:
    """The same labels and split, for a learner that sees `x`."""
    return replace(task, x=x, columns=task.columns | columns)


def totals(tested: pd.DataFrame) -> pd.DataFrame:
    """Each test's accuracy and rates, without the label and the score of every sample."""
    return tested.drop(columns=["truth", "scores"], errors="ignore")


def train_network(tasks: list[trial.Task], epochs: int) -> pd.DataFrame:
    return totals(trial.train_detectors(tasks, epochs, n_jobs=n_jobs, device=device))


def train_both(tasks: list[trial.Task], epochs: int) -> pd.DataFrame:
    pairs = []
    for task in tasks:
        features = quantum_features(task.x, task.seed, task.columns["time"])
        pairs += [seeing(task.x, task, model=CLASSICAL), seeing(features, task, model=QUANTUM)]
    return train_network(pairs, epochs)


def tune_others(tasks: list[trial.Task], detectors: list) -> pd.DataFrame:
    """Other detectors see the raw samples, and validation rows choose their settings."""
    return totals(trial.train_rivals(tasks, n_jobs, detectors))


# %%
def accuracies(scores: pd.DataFrame) -> pd.DataFrame:
    """Each seed's mean accuracy in percent, with columns by model, and then by wavelength."""
    return 100 * scores.pivot_table("accuracy", "seed", ["model", "wavelength"])


@experiment
def cross_validate(made, entered, folds, scored_folds, epochs):
    tasks = shuffled_folds(made.puzzles, folds, scored_folds)
    networks = train_both(tasks, epochs)
    return {
        "folded": pd.concat([networks, tune_others(tasks, entered.yours)]),
        "accuracy": accuracies(networks),
        "first_fold": networks[networks.fold == 0],
        "unseen": train_both(unseen_time(made.puzzles, folds), epochs),
    }


validated = cross_validate()

# %% [markdown]
# ## The paper's tables
#
# *Precision* is the share of alarms that are right, *recall* is the share of false samples that are caught, and F1 combines the two: twice their product, divided by their sum. The paper inverts 5% of the labels at random, which caps any detector's accuracy near 95%. Our copy of the paper lacks its tables, so their values are second hand, from a [public reproduction](../book/bibliography.md).

# %%
page.papers_tables(validated)

# %% [markdown]
# In each table, compare each of our two networks with the paper's row beneath it. A gap can differ from the paper's because of either side, and we [look at each](#How-good-is-the-classical-network?) further down.
#
# ### Why some seeds have no gap
#
# Each seed draws its own random rotations, which prepare the qubits. The time $x$ acts by [swapping the first two qubits](09_quantum_data.ipynb#What-the-device-does-to-time), so if the rotations happen to leave those two pointing the same way, the device barely feels $x$. The labels then follow $y$ alone, and the classical network learns them too.


# %%
@experiment
def find_angles(made):
    angles = {}
    for each in made.seeds:
        first, second, _ = quantum_features(np.zeros((1, 2)), each, 1).reshape(3, 3)  # ⟨X, Y, Z⟩
        angles[each] = np.degrees(np.arccos(np.clip(first @ second, -1, 1)))
    return {"angles": pd.Series(angles)}


prepared = find_angles()
page.rotations(validated | prepared)

# %% [markdown]
# ## Is the classical learner a fair one?
#
# Giving both sides one architecture looks fair. But such a network joins flat pieces together, and is slow to learn a pattern that alternates quickly. A gap over it may say more about that network than about classical learning. So we add six learners on $(x, y)$.
#
# Three are from the textbook. [Nearest neighbours](10_kernel_labelling.ipynb#Random-in-one-space,-grouped-in-the-other?) lets the closest training samples vote. A support-vector machine (SVM) weighs training samples by a *kernel*, a measure of likeness: here the radial basis function (RBF), which falls with distance. Gradient boosting sums small decision trees. All three judge a sample by the training samples near it, so they cannot carry a pattern into unseen time.
#
# The other three can, because they look for periods. They see the training labels alone, and know nothing of the device.
#
# - The **periodic SVM** finds the frequency $\omega$ at which the labels vary most strongly in time. It then learns on $(\cos \omega x, \sin \omega x, x, y)$, so that samples one period apart are neighbours. Since $\omega$ may be a harmonic, it also tries a half, a third and a quarter of it.
# - The **sum of sinusoids** writes the *log-odds* of false data, $\ln(\hat{l} / (1 - \hat{l}))$, as $b + \sum_k a_k \cos(\omega_k x + \nu_k y + \phi_k)$. Each term is a wave, with an amplitude $a_k$, frequencies $\omega_k$ and $\nu_k$ along the two axes, and a phase $\phi_k$; $b$ is a constant. It adds two terms at a time, at the peaks of its errors' spectrum, and then adjusts all the terms together, up to 16 of them.
# - The **periodic Gaussian process** is a kernel method that learns its kernel. It finds the period whose harmonics stand out most, and uses the kernel $\sum_{k, \nu} S(k, \nu) \cos(k \omega \Delta x + \nu \Delta y)$, over whole numbers $k$, where $\Delta x$ and $\Delta y$ are the differences between two samples. The weights $S$ of its thousands of frequencies are fitted to the training labels.
#
# A fifth of the training rows chooses each learner's settings, and which of the six is *best*. Where the test rows are a stretch of time, so is that fifth. So few rows can pick wrongly: one of the six alone, or an average of several, may do better on the test rows. We test on unseen time at every wavelength, and at $\lambda = 1$ also on the first shuffled fold.
#
# The *lead* of the quantum features over a learner is their accuracy minus its own. We subtract within each seed, and then take the median, so a lead need not equal the distance between two median accuracies.

# %%
CONTEST = ["unseen", "wavelength", "time"]


def choose_best(rivals: pd.DataFrame) -> pd.DataFrame:
    chosen = rivals.groupby([*CONTEST, "seed"]).validation_score.idxmax()
    return rivals.loc[chosen].assign(model=BEST)


def seed_leads(scores: pd.DataFrame) -> pd.DataFrame:
    """The lead in points: a row for each contest and seed, and a column for each learner."""
    percent = 100 * scores.pivot_table("accuracy", [*CONTEST, "seed"], "model")
    return percent.rsub(percent[QUANTUM], axis=0)


# %% [markdown]
# For [a later section](#Is-there-a-gap-that-survives?), a circuit that runs for longer also labels the $\lambda = 1$ waveforms anew, and gives the network its features.


# %%
@experiment
def hold_contests(made, entered, validated, times, ridge, flips, folds, epochs):
    shortest = {(1.0, each): made.waveforms[1, each] for each in made.seeds}
    longer = []
    for time in sorted({*times} - {1}):
        longer += unseen_time(label(shortest, flips, ridge, time=time), folds)
    networks = [validated.first_fold, validated.unseen, train_both(longer, epochs)]

    shuffled = shuffled_folds([p for p in made.puzzles if p.about["wavelength"] == 1], folds)
    unseen = unseen_time(made.puzzles, folds) + longer
    with_alarms = trial.train_rivals(shuffled + unseen, n_jobs, list(trial.RIVALS))
    rivals = totals(with_alarms)
    others = [rivals, choose_best(rivals), tune_others(shuffled + unseen, entered.yours)]
    everyone = pd.concat(networks + others, ignore_index=True)
    everyone["percent"] = 100 * everyone.accuracy

    longest = max(1, *times)
    tasks = [t for t in unseen if t.columns["wavelength"] == 1 and t.columns["time"] == longest]
    found = {"everyone": everyone, "leads": seed_leads(everyone), "with_alarms": with_alarms}
    return found | {"longest": longest, "tasks": tasks}


contests = hold_contests()
page.rivals(contests)

# %% [markdown]
# The table measures, seed by seed, how close the classical learners come to the quantum features. An interval that includes zero shows no clear lead.

# %%
page.fair_gap(contests | entered)

# %% [markdown]
# ### With both sides tuned
#
# That contest leans the other way: the classical learners are tuned, and the network on the quantum features is not. So we also give those features to the RBF SVM, with the same search as it has on $(x, y)$, and test it on unseen time at $\lambda = 1$.
#
# A small lead could then come from picking the wrong rival. So the classical side needs no pick here: the three periodic learners *vote* on each sample, and the majority decides. Ten or twenty seeds are still too few to show a lead of a point or so: [Limits](../book/reference/limits.md) reports a longer check.


# %%
def lead_over_best(scores: pd.DataFrame, contests: Results) -> pd.Series:
    """Each row's lead over the best classical learner of its contest and seed."""
    keys = [*CONTEST, "seed"]
    best = contests.everyone.query("model == @BEST").set_index(keys).percent
    return 100 * scores.accuracy - scores.join(best, on=keys).percent


def vote(voters: pd.DataFrame) -> float:
    """The accuracy of the majority of some learners, which were tested on the same rows."""
    alarms = np.mean([scores > 0 for scores in voters.scores], axis=0) > 0.5
    return np.mean(alarms == voters.truth.iloc[0])


# %%
PERIODIC = ["Periodic SVM", "Sum of sinusoids", "Periodic Gaussian process"]


@experiment
def tune_on_features(made, contests, folds):
    tasks = unseen_time([p for p in made.puzzles if p.about["wavelength"] == 1], folds)
    featured = [seeing(quantum_features(task.x, task.seed, 1), task) for task in tasks]
    tuned = tune_others(featured, ["RBF SVM"])
    voters = contests.with_alarms.query("unseen and wavelength == time == 1 and model in @PERIODIC")
    voted = tuned.seed.map({each: vote(rows) for each, rows in voters.groupby("seed")})
    tuned = tuned.assign(over_best=lead_over_best(tuned, contests), vote=voted)
    return {"tuned": tuned.assign(lead=100 * (tuned.accuracy - voted))}


evened = tune_on_features()
page.both_tuned(evened)

# %% [markdown]
# ## Is there a gap that survives?
#
# The device [repeats itself](09_quantum_data.ipynb#What-the-device-does-to-time) whenever $tx$ grows by about $\pi/2$, and $y$ acts through $ty$ in the same way. Here $t$ is the *evolution time*, for which the circuit runs; it has nothing to do with the evolution of the waveforms. The paper gives no $t$, and we have taken 1.
#
# A longer circuit is not a better detector of the same false data. It sets a new puzzle: its labels are made anew, and change faster along both axes. A classical learner then has more frequencies to find, from the same number of samples, while the network is handed the very circuit that made the labels.

# %%
page.longer_evolution(contests)

# %% [markdown]
# ### With another circuit
#
# No defender is handed the circuit that decides which data are false. So we keep the labels of the longest circuit, and give the network the features of three others.
#
# - **Its time 1% off.** The gates are the same, but run for 1% too long.
# - **Only its layout known.** The gates are the same, but the learner knows neither the evolution time nor the random rotations. It has to find the time, and it puts side by side the features of eight draws of rotations of its own.
# - **Another layout.** Likewise, but the circuit has half as many [Trotter steps](09_quantum_data.ipynb#The-device).
#
# To find the time, the learner scans up to one and a half times the true one, on the training rows alone. A time is good if samples with like features have like labels. Samples that are close in $x$ do not count, since they say nothing about unseen time.


# %%
def scan_time(circuit: QuantumFeatures, task: trial.Task, most: float) -> QuantumFeatures:
    """The circuit, at the time where a sample most often shares its nearest neighbour's label."""
    rows, labels = task.x[task.train], task.labels[task.train]
    too_close = abs(rows[:, :1] - rows[:, 0]) < np.ptp(rows[:, 0]) / 20
    barred = np.where(too_close, np.inf, 0).astype(np.float32)

    def agreement(root: float) -> float:
        features = replace(circuit, time=root**2)(rows).astype(np.float32)
        distances = barred + (features**2).sum(axis=1) - 2 * features @ features.T
        return np.mean(labels[distances.argmin(axis=1)] == labels)

    step = 0.015  # of the time's square root, since the peak is wider at long times
    roots = np.arange(step, most**0.5, step)
    for _ in range(3):  # each pass looks more closely around the last one's best five
        best = sorted(roots, key=agreement)[-5:]
        step /= 4
        roots = np.add.outer(best, step * np.arange(-2, 3)).ravel()
    return replace(circuit, time=best[-1] ** 2)


def other_circuits(task: trial.Task) -> dict[str, list[QuantumFeatures]]:
    time, redrawn = task.columns["time"], make_device(task.seed + 1, 1)
    halved = replace(redrawn, steps=max(1, redrawn.steps // 2))
    circuits = {"its time 1% off": [make_device(task.seed, 1.01 * time)]}
    for name, layout in {"only its layout known": redrawn, "another layout": halved}.items():
        found = scan_time(layout, task, 1.5 * time)
        circuits[name] = [replace(found, seed=found.seed + draw) for draw in range(8)]
    return circuits


# %%
@experiment
def swap_circuits(contests, epochs):
    found, swapped = in_parallel(other_circuits, [(t,) for t in contests.tasks], n_jobs), []
    for task, circuits in zip(contests.tasks, found, strict=True):
        for name, draws in circuits.items():
            features = np.hstack([circuit(task.x) for circuit in draws])
            swapped.append(seeing(features, task, circuit=name, its_time=draws[0].time))
    scores = train_network(swapped, epochs)
    return {"swapped": scores.assign(lead=lead_over_best(scores, contests))}


mismatched = swap_circuits()
page.headline(validated | contests | evened | mismatched | entered)

# %% [markdown]
# ### With measured features
#
# A real device gives no exact features. Each is an average over a limited number of runs, or *shots*, and the gates make errors. So we go back to the longest circuit, which made its own labels, and give the network its *measured* features: from shots alone, and from the simulator Aer with a [depolarising error](05_shots_and_noise.ipynb#Four-hardware-errors) after every gate. The network is trained and tested on those features, and the labels still come from the exact circuit.


# %%
@experiment
def measure_features(contests, reading_seeds, shots, noise_level, epochs):
    tasks, errors = contests.tasks[:reading_seeds], hardware_noise("depolarising", noise_level)
    machines = {
        f"{shots:,} shots": ("exact", None),
        f"and {100 * noise_level:g}% depolarising": ("aer", errors),
    }
    measured = []
    for name, machine in machines.items():
        jobs = [
            (make_device(t.seed, contests.longest), t.x, shots, t.seed, *machine) for t in tasks
        ]
        for task, x in zip(tasks, in_parallel(QuantumFeatures.measure, jobs, n_jobs), strict=True):
            measured.append(seeing(x, task, model=QUANTUM, measured=name))
    return {"measured": train_network(measured, epochs)}


with_shots = measure_features()
page.measured(with_shots | contests | entered)

# %% [markdown]
# ## Other readings
#
# We now return to the paper's own two networks. Its text leaves five things open that could change their gap. Each way of settling them is a *reading*, and we rerun the experiment under each.
#
# - [Where $\varepsilon$ stands](11_waveform_evolution.ipynb#A-family-of-waveforms) in Eq. 4, where it is the waveform's noise, and whether $1/(2m+1)$ is the standard deviation or the variance of the random coefficients of its $m$ harmonics.
# - The [ridge](10_kernel_labelling.ipynb#The-hardest-labels) on the classical kernel, a number that is added to its matrix's diagonal to keep the inverse stable. Ours is small. The tutorial of TensorFlow Quantum, whose notation the paper follows, uses 1.1 in a related formula.
# - That kernel's width. We take $\gamma = 1$, and also try a much wider kernel, $\gamma = 0.03$.
# - How far the search got. The paper gives its length in hours, so we try both ridges after a search and on the first random draw. The wide kernel is slow to search with, and gets only the draw.
# - Whether the folds are shuffled, or are stretches of time.
#
# To save time, these readings have their own number of seeds and a shorter search. With fewer seeds the intervals are wider, and that alone can change a verdict.

# %%
UNEVOLVED = "no evolution"


def other_shapes(noise: str, spread: str) -> dict[str, dict]:
    """The two readings of Eq. 4 that the main experiment did not take."""
    name, noise = ("ε added once", "once") if noise == "printed" else ("ε as printed", "printed")
    spread = "variance" if spread == "deviation" else "deviation"
    return {name: {"noise": noise}, f"1/(2m+1) is the {spread}": {"spread": spread}}


# %%
@experiment
def try_readings(
    made, validated, reading_seeds, reading_evaluations, noise, spread, ridge, flips, folds, epochs
):
    few, puzzles = made.seeds[:reading_seeds], []
    for name, shape in other_shapes(noise, spread).items():
        families = [replace(family, **shape) for family in made.families]
        waveforms = evolve(families, few, reading_evaluations, ridge)
        puzzles += label(waveforms, flips, ridge, setting=name)
    drawn = evolve(made.families, few, 1, ridge)  # the first random draw
    puzzles += label(drawn, flips, ridge, setting=UNEVOLVED)
    ridged = evolve(made.families, few, reading_evaluations, 1.1)
    puzzles += label(ridged, flips, 1.1, setting="a ridge of 1.1")
    puzzles += label(drawn, flips, 1.1, setting=f"a ridge of 1.1, {UNEVOLVED}")
    puzzles += label(drawn, flips, ridge, gamma=0.03, setting=f"γ = 0.03, {UNEVOLVED}")
    scores = train_both(shuffled_folds(puzzles, folds), epochs)
    readings = {name: accuracies(rows) for name, rows in scores.groupby("setting", sort=False)}
    readings["a stretch of time is held out"] = accuracies(validated.unseen)
    return {"readings": readings, "unevolved": scores[scores.setting == UNEVOLVED]}


reread = try_readings()

# %% [markdown]
# ### How good is the classical network?
#
# A gap is large if the quantum side is good, or if the classical side is bad. So before any verdict we set each side's accuracy beside the paper's.
#
# The labels are built to be as hard as possible for one classical kernel. A larger ridge or a wider kernel makes that kernel weaker, so that smoother labels may already defeat it, and a network learns those more easily.

# %%
page.classical_level(validated | reread)

# %% [markdown]
# ## Does evolution matter?
#
# If the search is what makes the gap, then a waveform drawn at random should show less of one. We compare the two on the first fold of the same seeds, and average over the wavelengths.
#
# The test has a ceiling: where the classical network is near chance before any search, the gap has no room to widen, and a larger $g$ cannot show.


# %%
def gap_and_g(scores: pd.DataFrame) -> pd.DataFrame:
    """Each seed's gap in points, and its g, averaged over the wavelengths."""
    percent = 100 * scores.pivot_table("accuracy", "seed", "model")
    g = scores.groupby("seed").g.mean()
    return pd.DataFrame({"gap": percent[QUANTUM] - percent[CLASSICAL], "g": g})


@experiment
def weigh_evolution(validated, reread):
    before = gap_and_g(reread.unevolved)
    after = gap_and_g(validated.first_fold).loc[before.index]
    return {
        "gap_before": median_interval(before.gap, log=False),
        "gain": interval(after.gap - before.gap, log=False),
        "growth": interval(after.g / before.g),
    }


evolution = weigh_evolution()
page.effect_of_evolution(evolution)

# %% [markdown]
# ## The verdicts
#
# The paper's claims are about its two networks, so they are judged on those. Under each reading, a seed gives one value for each claim: the three gaps, how much the gap widens from $\lambda = 5$ to $\lambda = 1$, and how much the quantum side changes between them. The leads over stronger rivals stand beside the verdicts as *controls*, which get no verdict themselves.


# %%
def statistics(accuracy: pd.DataFrame) -> dict[str, pd.Series]:
    gap, quantum = accuracy[QUANTUM] - accuracy[CLASSICAL], accuracy[QUANTUM]
    return {
        "fdi-gap-5": gap[5],
        "fdi-gap-2.5": gap[2.5],
        "fdi-gap-1": gap[1],
        "fdi-trend": gap[1] - gap[5],
        "fdi-stable": quantum[1] - quantum[5],
    }


# %%
def controls(results: Results) -> dict[str, dict[str, report.Interval]]:
    median, best = partial(median_interval, log=False), results.leads[BEST]
    leads = {"over the best classical learner": median(best[False, 1, 1])}
    for time, lead in best[True, 1].groupby("time"):  # on unseen time, at λ = 1
        leads[f"the same on unseen time, t = {time:g}"] = median(lead)
    leads["on unseen time, with both sides tuned"] = median(results.tuned.lead)
    for name, lead in results.swapped.groupby("circuit", sort=False).lead:
        leads[f"t = {results.longest:g}, with {name}"] = median(lead)
    level = median(results.accuracy[CLASSICAL][5]).within(0, 100)
    return {
        "fdi-gap-5": {"the classical network's accuracy": level},
        "fdi-gap-1": leads,
        "fdi-trend": {
            "what evolution adds to the gap": results.gain,
            "what evolution multiplies g by": results.growth,
        },
    }


# %%
results = made | validated | contests | evened | mismatched | reread | evolution
records = [
    report.show_verdict(
        claim,
        statistics(results.accuracy)[claim.id],
        results.settings,
        {name: statistics(accuracy)[claim.id] for name, accuracy in results.readings.items()},
        page.note(claim.id, results),
        controls(results).get(claim.id),
        results.changed,
    )
    for claim in claims
]
page.readings(records)

# %% [markdown]
# Read along each row. Where its colour changes, the verdict depends on how we settle what the paper leaves open, or on fewer seeds, if `reading_seeds` gives that reading fewer.

# %% tags=["remove-input"]
page.answer(made | validated | contests | evened | mismatched)

# %% [markdown]
# ## What a gap means here
#
# The labels were made from the quantum features, so a learner that is handed those features has been told where to look. A gap measures the worth of that knowledge, against learners that have to find the pattern from the samples.
#
# It does not measure the worth of a quantum computer. The device has three qubits, and every exact feature on this page was computed classically. A classical defender who knows the device's circuit can do the same, and then *is* the quantum learner. An advantage would need a device too large to simulate, or one whose state cannot be predicted from its inputs. Neither the paper nor this chapter tests that.
#
# ## What this means for an engineer
#
# When a detector is said to beat "the classical method", ask which one, and how hard it was tuned. Set it against learners that suit the data, such as ones that look for periods in a periodic signal. Test on a stretch of time that none of them has seen, since that is what a detector meets in service.
#
# Ask also where the labels came from. No attacker forged these samples, and no meter recorded them. So the chapter does not show that quantum features would catch a real attack, nor that they would miss one.
#
# Part III asks what is left when nobody builds the labels for the detector: [in a recording](14_recordings.ipynb), and [in a grid's meter readings](15_stealthy_attacks.ipynb).
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** Half of these samples are false, but attacks are rare. A detector labels 91% of the false samples rightly, and 91% of the normal ones. What is its precision if one sample in 1,000 is false?

# %% tags=["exercise"]
my_precision = ...  # as a share, from 0 to 1
page.check_precision(my_precision)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
caught, false_alarms = 0.001 * 0.91, 0.999 * 0.09
page.check_precision(caught / (caught + false_alarms), solution=True)

# %% [markdown]
# **2.** Why a median? Take the gaps at $\lambda = 1$, and pretend that the first seed had drawn a device with no gap. What are their mean and their median then?

# %% tags=["exercise"]
gaps = statistics(validated.accuracy)["fdi-gap-1"].to_numpy()
my_mean, my_median = ..., ...
page.check_median(gaps, my_mean, my_median)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
real = statistics(validated.accuracy)["fdi-gap-1"].to_numpy()
spoiled = np.r_[0, real[1:]]
page.check_median(real, spoiled.mean(), np.median(spoiled), solution=True)

# %% [markdown]
# **3.** How well must the defender know our default circuit? The next cell trains the network on features of your choice, beside the true ones, for random waveforms at $\lambda = 1$. Give it those of a device whose evolution time is 10% too long. The settings in `quick` keep that to seconds.


# %%
@experiment
def try_features(features_of, seed, n_seeds, points, ridge, flips, folds, epochs):
    drawn = evolve([fdi.Waveforms(1, points)], draw_seeds(seed, n_seeds), 1, ridge)
    tasks = shuffled_folds(label(drawn, flips, ridge), folds)
    mine = [seeing(features_of(task.x, task.seed, 1), task, model="Mine") for task in tasks]
    scores = pd.concat([train_both(tasks, epochs), train_network(mine, epochs)])
    return {"accuracy": accuracies(scores), "task": tasks[0], "features": mine[0].x}


# %% tags=["exercise"]
my_features = ...  # a function of (rows, seed, time), as quantum_features is
page.check_wrong_clock(try_features(quick, features_of=my_features))


# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
def too_long(rows: np.ndarray, seed: int, time: float) -> np.ndarray:
    return quantum_features(rows, seed, 1.1 * time)


page.check_wrong_clock(try_features(quick, features_of=too_long), solution=True)
