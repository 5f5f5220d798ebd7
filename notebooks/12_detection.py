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
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import StratifiedKFold

from gridqml.fdi import (
    Waveforms,
    family_differences,
    geometric_difference,
    make_labels,
    projected_gram,
    rbf_gram,
    search,
)
from gridqml.learn import use_cluster
from gridqml.parameters import (
    Device,
    Epochs,
    Evaluations,
    Folds,
    Jobs,
    ModelsFile,
    Noise,
    Points,
    Ridge,
    Scheduler,
    Seed,
    SeedCount,
    Share,
    Shots,
    Spread,
    Times,
    Wavelengths,
    check,
    draw_seeds,
)
from gridqml.quantum import QuantumFeatures, hardware_noise
from gridqml.report import (
    COLOURS,
    Claim,
    Interval,
    declare,
    dots,
    draw_readings,
    interval,
    labelled,
    lines,
    median_interval,
    number,
    percent_interval,
    say,
    show_answer,
    show_figure,
    show_table,
    show_verdict,
    showing_warnings,
    use_style,
)
from gridqml.runtime import in_parallel
from gridqml.trial import RIVALS, Task, load_detectors, train_detectors, train_rivals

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
scored_folds: Folds = 2  # how many of them each seed trains and scores
noise: Noise = "printed"  # ε inside the sum, as Eq. 4 prints it, or added once
spread: Spread = "deviation"  # what 1 / (2m + 1) is of the coefficients
ridge: Ridge = 1e-3  # added to the classical Gram matrix's diagonal
flips: Share = 0.05  # the share of labels that are inverted
times: Times = [3.0, 10.0]  # longer evolution times for the circuit
shots: Shots = 1024  # measurements per circuit, where the features are measured
noise_level: Share = 0.01  # the depolarising error of each gate there
models: ModelsFile = ""  # a Python file that defines a list of your own `detectors`
n_jobs: Jobs = None  # processes to search and train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({
    "Classical network": "blue", "Quantum features": "vermilion", "Nearest neighbours": "orange",
    "RBF SVM": "green", "Gradient boosting": "purple", "Periodic SVM": "sky",
    "Sum of sinusoids": "olive", "Periodic Gaussian process": "brown", "Best classical": "black",
})  # fmt: skip

# %% [markdown]
# ## What we test
#
# The last three chapters built a puzzle. A *sample* is a time $x$ and a reading $y$ from a waveform, whose *wavelength* $\lambda$ says how fast it wiggles. A circuit of three qubits, the *device*, turns each sample into nine quantum features. Half of the samples are then labelled false, in a pattern that is chosen to be simple in those features and hard in $(x, y)$. A detector has to learn that pattern from examples.
#
# Its *accuracy* is the share of test samples that it labels rightly, so a guess scores 50%. The *gap* is the accuracy with quantum features minus that without, in percentage points.
#
# Each seed repeats the whole experiment with its own device, waveforms and networks, and gives one gap.
#
# Now and then a seed draws a device that gives almost no gap, for [a reason that we show below](#why-some-seeds-have-no-gap). The seeds thus fall into two clusters, so we sum up a gap by its median. These are the paper's five claims, and what each needs in order to count as reproduced.

# %% tags=["hide-input"]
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
declare(claims)

# %% [markdown]
# ## The experiment
#
# First we [evolve a waveform](11_waveform_evolution.ipynb#the-evolved-waveforms) for each wavelength and seed. That is a search for the waveform with the largest *geometric difference* $g$, which measures how much a quantum learner could gain on the labels that suit it best.
#
# If `models` names a file with [detectors of your own](../book/reference/own-model.md), they see the raw samples, and join the tables below.

# %% tags=["hide-input"]
CLASSICAL, QUANTUM = "Classical network", "Quantum features"
with showing_warnings():
    yours = load_detectors(models, taken=[CLASSICAL, QUANTUM, *RIVALS, "Best classical"])

seeds = draw_seeds(seed, n_seeds)
families = [
    Waveforms(each, points, noise=noise, spread=spread)
    for each in sorted({*wavelengths, 1, 2.5, 5})
]


# %%
def evolve(
    families: list[Waveforms],
    seeds: list[int],
    budget: int,
    ridge: float = ridge,
    gamma: float = 1.0,
) -> dict[tuple[float, int], np.ndarray]:
    """The best waveform's samples, by wavelength and seed."""
    jobs = [(family, each, budget) for family in families for each in seeds]
    found = in_parallel(partial(search, ridge=ridge, gamma=gamma, device=device), jobs, n_jobs)
    return {
        (job[0].wavelength, job[1]): result.rows for job, result in zip(jobs, found, strict=True)
    }


evolved = evolve(families, seeds, evaluations)

# %% [markdown]
# The paper scores by *cross-validation*: the samples are shuffled and dealt into *folds*, and each fold in turn is held out as the test. The folds within a seed share their data, so they do not count as repeats, and time is better spent on more seeds than on scoring every fold.
#
# The comparisons further down use the first fold alone. Some of them instead hold out one stretch of time, as long as a fold, so that the detector meets time that it has never seen.


# %%
def splits(labels: np.ndarray, each: int, split: str) -> list:
    places = np.arange(points)
    if split == "unseen time":
        test = np.array_split(places, folds)[np.random.default_rng(each).integers(folds)]
        return [(np.delete(places, test), test)]
    dealt = StratifiedKFold(folds, shuffle=True, random_state=each % 2**32).split(places, labels)
    return list(dealt)[: scored_folds if split == "folds" else 1]


# %% [markdown]
# Each waveform gets its [quantum features](09_quantum_data.ipynb#from-a-state-to-nine-numbers) and its [labels](10_kernel_labelling.ipynb#the-hardest-labels). Two networks then face the same labels on the same split: one sees the two numbers $(x, y)$, and one the nine features.

# %%


def tasks(
    waveforms: dict,
    setting: str = "default",
    split: str = "first fold",
    time: float = 1,
    ridge: float = ridge,
    gamma: float = 1.0,
) -> list[Task]:
    """Label each waveform, split it, and pose it to both networks."""
    posed = []
    for (wavelength, each), rows in waveforms.items():
        features = QuantumFeatures(seed=each, time=time, device=device)(rows)
        grams = rbf_gram(rows, gamma, device), projected_gram(features, device)
        labels = make_labels(*grams, each, flips, ridge)
        about = {"setting": setting, "wavelength": wavelength, "time": time}
        about["g"] = geometric_difference(*grams, ridge)
        for fold, (train, test) in enumerate(splits(labels, each, split)):
            held = np.array_split(train, 5)[2] if split == "unseen time" else None  # to validate on
            about |= {"unseen": split == "unseen time", "fold": fold}
            for model, x in [(CLASSICAL, rows), (QUANTUM, features)]:
                posed.append(Task(x, labels, train, test, each, about | {"model": model}, held))
    return posed


in_folds = tasks(evolved, split="folds")

# %% tags=["hide-input"]
examples = {
    task.columns["wavelength"]: task
    for task in in_folds
    if task.seed == seeds[0] and task.columns["model"] == CLASSICAL
}
figure, axes = plt.subplots(2, figsize=(7.6, 4.2), sharex=True)
pictured = []
for ax, wavelength in zip(axes, [5, 1], strict=True):
    task = examples[wavelength]
    labelled(ax, task.x, task.labels, size=12)
    ax.set(title=f"$\\lambda$ = {wavelength}", ylabel="Reading $y$")
    points_drawn = pd.DataFrame(task.x, columns=["x", "y"])
    pictured.append(points_drawn.assign(wavelength=wavelength, false=task.labels))
ax.set_xlabel("Time $x$")
figure.legend(*ax.get_legend_handles_labels(), loc="outside right center", markerscale=2)
show_figure(
    figure,
    "labelled_waveforms",
    "The first seed's labelled samples at a long and a short wavelength. This is all that a "
    "classical detector sees.",
    pd.concat(pictured),
)

# %% [markdown]
# The false samples lie on the same curve as the normal ones, because labelling alters no reading. Look at how the two kinds alternate along the curve: that is the pattern to be learnt.
#
# Both networks have hidden layers of 128, 64, 32 and 16 units, and end in a *sigmoid*, an S-shaped curve from 0 to 1, that gives the chance $\hat{l}$ of false data. The label $l^b$ is 1 for a false sample and 0 for a normal one. Training lowers the *cross-entropy*, which is minus the logarithm of the chance that the network gave to the right label:
#
# $$
# -l^b \ln \hat{l} - (1 - l^b) \ln(1 - \hat{l}) .
# $$
#
# The optimiser is Adam, on batches of 128 rows. Inputs are standardised on the training rows alone.


# %%
def detect(posed: list[Task]) -> pd.DataFrame:
    return train_detectors(posed, epochs, n_jobs=n_jobs, device=device).drop(
        columns=["truth", "scores"]
    )


def tuned(posed: list[Task], detectors: list) -> pd.DataFrame:
    """The results of other detectors on the raw samples, each tuned on validation rows."""
    raw = [task for task in posed if task.columns["model"] == CLASSICAL]
    return train_rivals(raw, n_jobs, detectors).drop(columns=["truth", "scores"], errors="ignore")


folded = detect(in_folds)
in_tables = pd.concat([folded, tuned(in_folds, yours)])

# %% [markdown]
# ## The paper's tables
#
# *Precision* is the share of alarms that are right, *recall* is the share of false samples that are caught, and F1 combines the two: twice their product, divided by their sum. The paper inverts 5% of the labels at random, which caps any detector's accuracy near 95%. Our copy of the paper lacks its tables, so their values are second hand, from a [public reproduction](../book/bibliography.md).

# %% tags=["hide-input"]
metrics = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}
printed = {
    (5, CLASSICAL): [0.833, 0.868, 0.796, 0.829],
    (5, QUANTUM): [0.910, 0.914, 0.912, 0.912],
    (2.5, CLASSICAL): [0.707, 0.734, 0.655, 0.688],
    (2.5, QUANTUM): [0.903, 0.901, 0.911, 0.905],
    (1, CLASSICAL): [0.666, 0.656, 0.690, 0.670],
    (1, QUANTUM): [0.914, 0.904, 0.927, 0.915],
}
over_folds = in_tables.groupby(["wavelength", "model", "seed"])[list(metrics)]
summary = (
    over_folds.agg(["mean", "std", stats.median_abs_deviation])
    .groupby(["wavelength", "model"])
    .mean()
)
for index, wavelength in enumerate([5, 2.5, 1], start=2):
    table = []
    for model in in_tables.model.unique():
        mean, *spreads = summary.loc[wavelength, model].to_numpy().reshape(len(metrics), 3).T
        rows = {model: mean, "… in the paper": printed.get((wavelength, model))}
        rows |= dict(
            zip(["… our standard deviation", "… our median deviation"], spreads, strict=True)
        )
        table += [[k, *row] for k, row in rows.items() if row is not None]
    show_table(
        pd.DataFrame(table, columns=[f"λ = {wavelength}", *metrics.values()]),
        f"table_{index}",
        f"The paper's Table {index}. Ours are the mean, standard deviation and median absolute "
        f"deviation over {min(scored_folds, folds)} of the {folds} folds, each averaged over the seeds. "
        "The paper's are second hand.",
        in_tables[in_tables.wavelength == wavelength],
        formats="{:.3f}".format,
    )


# %% tags=["hide-input"]
def accuracies(results: pd.DataFrame, by: str = "wavelength") -> pd.DataFrame:
    """Each seed's accuracy in percent, with columns by model, and then by wavelength."""
    return 100 * results.pivot_table("accuracy", "seed", ["model", by])


default, first = accuracies(folded), folded[folded.fold == 0]
typical, few = partial(median_interval, log=False), seeds[:reading_seeds]

# %% [markdown]
# In each table, compare each of our two networks with the paper's row beneath it. A gap can differ from the paper's because of either side, and we [split that difference](#how-good-is-the-classical-network) further down.

# %% [markdown]
# ### Why some seeds have no gap
#
# Each seed draws its own random rotations, which prepare the qubits. The time $x$ acts by [swapping the first two qubits](09_quantum_data.ipynb#what-the-device-does-to-time), so if the rotations happen to leave those two pointing the same way, the device barely feels $x$. The labels then follow $y$ alone, and the classical network learns them too.

# %%
prepared = np.array([QuantumFeatures(seed=each)(np.zeros((1, 2))).reshape(3, 3) for each in seeds])
apart = np.degrees(np.arccos((prepared[:, 0] * prepared[:, 1]).sum(axis=1).clip(-1, 1)))

# %% tags=["hide-input"]
table = pd.DataFrame({"Seed": seeds, "Angle between qubits 0 and 1 (°)": apart})
table["Gap, over all wavelengths (points)"] = (
    (default[QUANTUM] - default[CLASSICAL]).mean(axis=1).values
)
show_table(
    table.sort_values(table.columns[1]), "rotations", "How each seed's qubits start, and its gap."
)

# %% [markdown]
# The table is sorted by the angle. Look for a small gap at the top, where the two qubits start most nearly alike.

# %% [markdown]
# ## Is the classical learner a fair one?
#
# Giving both sides one architecture looks fair. But such a network joins flat pieces together, and is slow to learn a pattern that alternates quickly. A gap over it may say more about that network than about classical learning. So we add six learners on $(x, y)$.
#
# Three are from the textbook. [Nearest neighbours](10_kernel_labelling.ipynb#random-in-one-space-grouped-in-the-other) lets the closest training samples vote. A support-vector machine (SVM) weighs training samples by a *kernel*, a measure of likeness: here the radial basis function (RBF), which falls with distance. Gradient boosting sums small decision trees. All three judge a sample by the training samples near it, so they cannot carry a pattern into unseen time.
#
# The other three can, because they look for periods. They see the training labels alone, and know nothing of the device.
#
# - The **periodic SVM** finds the frequency $\omega$ at which the labels vary most strongly in time. It then learns on $(\cos \omega x, \sin \omega x, x, y)$, so that samples one period apart are neighbours. Since $\omega$ may be a harmonic, it also tries a half, a third and a quarter of it.
# - The **sum of sinusoids** writes the *log-odds* of false data, $\ln(\hat{l} / (1 - \hat{l}))$, as $b + \sum_k a_k \cos(\omega_k x + \nu_k y + \phi_k)$. Each term is a wave, with an amplitude $a_k$, frequencies $\omega_k$ and $\nu_k$ along the two axes, and a phase $\phi_k$; $b$ is a constant. It adds two terms at a time, at the peaks of its errors' spectrum, and then adjusts all the terms together, up to 16 of them.
# - The **periodic Gaussian process** is a kernel method that learns its kernel. It finds the period whose harmonics stand out most, and uses the kernel $\sum_{k, \nu} S(k, \nu) \cos(k \omega \Delta x + \nu \Delta y)$, over whole numbers $k$, where $\Delta x$ and $\Delta y$ are the differences between two samples. The weights $S$ of its thousands of frequencies are fitted to the training labels.
#
# A fifth of the training rows chooses each learner's settings, and which of the six is *best*. Where the test rows are a stretch of time, so is that fifth. We also relabel the $\lambda = 1$ waveforms with devices that run for longer, for [the next section](#is-there-a-gap-that-survives).

# %%
shortest = {key: rows for key, rows in evolved.items() if key[0] == 1}
in_blocks = tasks(evolved, split="unseen time")
unseen = detect(in_blocks)
slower = [
    task
    for time in sorted({*times} - {1})
    for split in ["first fold", "unseen time"]
    for task in tasks(shortest, split=split, time=time)
]
contested = [task for task in in_folds + in_blocks + slower if task.columns["fold"] == 0]
rivals = tuned(contested, list(RIVALS))

keys = ["unseen", "wavelength", "time", "seed"]
best = rivals.loc[rivals.groupby(keys).validation_score.idxmax()].assign(model="Best classical")

# %% tags=["hide-input"]
everyone = pd.concat(
    [first, unseen, *([detect(slower)] if slower else []), rivals, best, tuned(contested, yours)]
)
everyone = everyone.reset_index(drop=True).assign(percent=lambda rows: 100 * rows.accuracy)


def lead(
    results: pd.DataFrame, over: str, unseen: bool, wavelength: float = 1, time: float = 1
) -> Interval:
    """The median lead of the quantum features over another learner, in points."""
    rows = results[(results.unseen == unseen) & (results.wavelength == wavelength)]
    accuracy = accuracies(rows, by="time")
    return typical(accuracy[QUANTUM][time] - accuracy[over][time])


# %% tags=["hide-input"]
def draw_rivals(rows: pd.DataFrame, x: str, label: str) -> plt.Figure:
    figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.9), sharey=True)
    titles = ["A shuffled fold held out", "A stretch of time held out"]
    for ax, title, (_, own) in zip(axes, titles, rows.groupby("unseen"), strict=True):
        lines(
            ax,
            own[own.model != "Best classical"],
            x,
            "percent",
            log=False,
            summary=percent_interval,
        )
        for line, marker, dashes in zip(
            ax.lines, cycle("oDv^sPX*"), cycle(["-", "-", "--", ":", "-."])
        ):
            line.set(marker=marker, linestyle=dashes)
        ax.set(title=title, xlabel=label, xscale="log", ylim=(30, 100))
        ax.set_xticks(own[x].unique(), [f"{value:g}" for value in own[x].unique()])
        ax.minorticks_off()
    axes[0].set_ylabel("Accuracy (%)")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


show_figure(
    draw_rivals(everyone[everyone.time == 1], "wavelength", r"Wavelength $\lambda$"),
    "rivals",
    "The mean accuracy of both networks and six classical learners against the wavelength. On the "
    "left a test sample has training samples right beside it. On the right the learner has to carry "
    "the pattern into unseen time. Lines coincide where learners do equally well, so each has its own marker.",
    everyone[everyone.time == 1],
)

# %% [markdown]
# Look at how close the highest classical line comes to the quantum features, and at which lines drop on the right. The table measures that distance seed by seed. An interval that includes zero shows no clear lead.

# %% tags=["hide-input"]
contests = [(CLASSICAL, False), ("Best classical", False), ("Best classical", True)]
contests += [(detector.name, unseen) for detector in yours for unseen in (False, True)]
table = [
    (f"{w:g}", *(lead(everyone, *contest, wavelength=w) for contest in contests))
    for w in sorted({f.wavelength for f in families}, reverse=True)
]
columns = ["λ", "Over the network", "Over the best classical learner", "The same, on unseen time"]
columns += [f"Over {name}{', on unseen time' * unseen}" for name, unseen in contests[3:]]
show_table(
    pd.DataFrame(table, columns=columns),
    "fair_gap",
    "The median lead of the quantum features, in points, with 95% intervals. Each seed has one "
    "test set here, so the lead over the network can differ from the gap in the verdicts, which "
    "averages all the scored folds.",
)

# %% [markdown]
# ### Is $g$ measured against a fair kernel?
#
# The same objection applies to $g$, which compares the quantum kernel with one classical kernel of one width. [Huang et al.](../book/bibliography.md), whose measure it is, take the *smallest* $g$ over a family: the linear kernel, and RBF at nine widths.
#
# They also place the ridge differently, in a way that leaves out patterns which a kernel cannot fit at all. A kernel that can fit very little, such as the linear one, scores low for that reason alone, so we give the smallest $g$ in both forms. Near 1, no labels can favour the quantum kernel; an advantage needs a $g$ that is comparable to the square root of the number of samples.

# %%
jobs = [
    (rows, projected_gram(QuantumFeatures(seed=each)(rows)), ridge)
    for (_, each), rows in evolved.items()
]
family = pd.concat(dict(zip(evolved, in_parallel(family_differences, jobs, n_jobs), strict=True)))
family = family.rename_axis(["wavelength", "seed", "kernel"])
smallest = family.groupby(["wavelength", "seed"]).min()

# %% tags=["hide-input"]
papers_g = first[first.model == QUANTUM].groupby("wavelength").g
table = [
    (f"{w:g}", interval(g), interval(smallest.g[w]), interval(smallest.huang[w]))
    for w, g in papers_g
]
stiffest = family.huang.groupby(["wavelength", "seed"]).idxmin().str[2].mode()[0]
show_table(
    pd.DataFrame(
        table[::-1],
        columns=[
            "λ",
            "Against RBF with γ = 1",
            "Smallest over the family",
            "The same, in Huang's form",
        ],
    ),
    "smallest_g",
    "The geometric difference against one classical kernel, and against the best of ten. In "
    f"Huang's form the kernel that most often gives the smallest is *{stiffest}*.",
    family.reset_index(),
)

# %% [markdown]
# ## Is there a gap that survives?
#
# The device [repeats itself](09_quantum_data.ipynb#what-the-device-does-to-time) whenever $tx$ grows by about $\pi/2$, and $y$ acts through $ty$ in the same way. Here $t$ is the *evolution time*, for which the circuit runs; it has nothing to do with the evolution of the waveforms. A longer $t$ makes the labels change faster along both axes. A classical learner then has more frequencies to find, from the same number of samples.

# %% tags=["hide-input"]
all_times = sorted({1, *times})
show_figure(
    draw_rivals(everyone[everyone.wavelength == 1], "time", "Evolution time $t$"),
    "longer_evolution",
    "Mean accuracy against the device's evolution time, at λ = 1. The paper gives no evolution time, "
    "and our default is 1.",
    everyone[everyone.wavelength == 1],
)
contests = [("Best classical", False), *((name, True) for name in ["RBF SVM", "Periodic SVM", "Sum of sinusoids", "Periodic Gaussian process", "Best classical"])]  # fmt: skip
contests += [(detector.name, True) for detector in yours]
table = [(f"{t:g}", *(lead(everyone, *contest, time=t) for contest in contests)) for t in all_times]
columns = ["Over the best, shuffled", "Over the RBF SVM", "Over the periodic SVM", "Over the sinusoids", "Over the Gaussian process", "Over the best"]  # fmt: skip
columns += [f"Over {detector.name}" for detector in yours]
show_table(
    pd.DataFrame(table, columns=["t", *columns]),
    "leads",
    "The median lead of the quantum features over classical learners, in points. The first column "
    "is on a shuffled fold, and all the others are on unseen time. *The best* is the one of the six "
    "that the validation rows choose, which need not be the best on the test rows.",
)


def what_survives(leads: dict[float, Interval]) -> str:
    clear = [f"{time:g}" for time, ours in leads.items() if ours.low > 0]
    return (
        f"On unseen time the quantum features clearly lead the best of these six at $t$ = {' and '.join(clear)}."
        if clear
        else "On unseen time the quantum features have no clear lead over the best of these six."
    )


leads = {time: lead(everyone, "Best classical", True, time=time) for time in all_times}
say(f"{what_survives(leads)} A learner that we have not tried could do better than these.")

# %% [markdown]
# In the figure above the table, a line that falls to the right is a learner that loses track of the faster pattern. The network with quantum features has the device to follow that pattern for it.

# %% tags=["hide-input"]
shown = [CLASSICAL, "Best classical", QUANTUM, *(detector.name for detector in yours)]
headline = everyone.query("wavelength == 1 and not unseen and model in @shown")
headline = headline.sort_values("model", key=lambda models: models.map(shown.index), kind="stable")
figure, axes = plt.subplots(
    len(all_times), figsize=(7.2, 0.5 + len(all_times) * (0.4 + 0.25 * len(shown))), sharex=True
)
for ax, (duration, rows) in zip(np.ravel(axes), headline.groupby("time"), strict=True):
    dots(ax, rows, "percent", log=False, summary=lambda values: typical(values).within(0, 100))
    ax.axvline(50, color="0.4", linestyle=":", linewidth=1)
    ax.set_title("Our default circuit" if duration == 1 else f"Run for {duration:g} times as long")
ax.set_xlabel("Samples labelled rightly (%)")
show_figure(
    figure,
    "headline",
    "The accuracy of the paper's classical network, of the best of six other classical learners, and "
    "of the network with quantum features. The wavelength is 1, and the test samples are drawn at "
    "random. Dots are repeats, diamonds are medians with 95% intervals, and the dotted line is a guess.",
    headline.assign(guess=50),
)

# %% [markdown]
# This figure sums up both sections. The paper's gap is the distance from the classical network to the quantum features. What survives of it is the distance from the best classical learner.
#
# ### With measured features
#
# A real device gives no exact features. Each is an average over a limited number of runs, or *shots*, and the gates make errors. So at the longest time we also give the network *measured* features: from shots alone, and from the simulator Aer with a [depolarising error](05_shots_and_noise.ipynb#four-hardware-errors) after every gate. The network is trained and tested on those features, and the labels still come from the exact device.

# %% tags=["hide-input"]
longest = all_times[-1]
exact = [
    task
    for task in contested
    if task.seed in few
    and [task.columns[k] for k in ["model", "unseen", "wavelength", "time"]]
    == [QUANTUM, False, 1, longest]
]

# %%
hardware = {
    f"{shots:,} shots": ("exact", None),
    f"and {100 * noise_level:g}% depolarising": (
        "aer",
        hardware_noise("depolarising", noise_level),
    ),
}
entries = [(name, task) for name in hardware for task in exact]
jobs = [
    (QuantumFeatures(2, t.seed, longest), shortest[1, t.seed], shots, t.seed, *hardware[name])
    for name, t in entries
]
measured = [
    replace(task, x=x, columns=task.columns | {"measured": name})
    for (name, task), x in zip(
        entries, in_parallel(QuantumFeatures.measure, jobs, n_jobs), strict=True
    )
]
measured = detect(measured)

# %% tags=["hide-input"]
there = everyone.query("time == @longest and wavelength == 1 and not unseen and seed in @few")
exactly = there[there.model == QUANTUM].assign(measured="exact features")
rival = there[there.model == "Best classical"].assign(measured="best classical")
own = there[there.model.isin([detector.name for detector in yours])]
conditions = pd.concat(
    [
        exactly,
        measured.assign(percent=100 * measured.accuracy),
        rival,
        own.assign(measured=own.model),
    ]
)
figure, ax = plt.subplots(figsize=(6.5, 2.2 + 0.3 * len(yours)))
dots(ax, conditions, "percent", "measured", log=False, summary=percent_interval)
ax.set(xlabel=f"Accuracy at $t$ = {longest:g} (%)")
show_figure(
    figure,
    "measured",
    "Accuracy on a shuffled fold with exact and with measured features. Small dots are seeds, and "
    "diamonds are means with 95% intervals.",
    conditions,
)

# %% [markdown]
# If measuring costs little, the rows with shots stay level with the exact features. A lead outlasts the noise only if they also stay to the right of the best classical learner.

# %% [markdown]
# ## Other readings
#
# We now return to the paper's own two networks. Its text leaves five things open that could change their gap. Each way of settling them is a *reading*, and we rerun the experiment under each.
#
# - [Where $\varepsilon$ stands](11_waveform_evolution.ipynb#a-family-of-waveforms) in Eq. 4, where it is the waveform's noise, and whether $1/(2m+1)$ is the standard deviation or the variance of the random coefficients of its $m$ harmonics.
# - The [ridge](10_kernel_labelling.ipynb#the-hardest-labels) on the classical kernel, a number that is added to its matrix's diagonal to keep the inverse stable. Ours is small. The tutorial of TensorFlow Quantum, whose notation the paper follows, uses 1.1 in a related formula.
# - That kernel's width. We take $\gamma = 1$, and also try a much wider kernel, $\gamma = 0.03$.
# - How far the search got. The paper gives its length in hours, so we try the ridges and widths both after a search and on the first random draw.
# - Whether the folds are shuffled, or are stretches of time.
#
# To save time, these readings have their own number of seeds and a shorter search. With fewer seeds the intervals are wider, and that alone can change a verdict.

# %% tags=["hide-input"]
other_noise = {"printed": "once", "once": "printed"}[noise]
other_spread = {"deviation": "variance", "variance": "deviation"}[spread]
shapes = {
    {"once": "ε added once", "printed": "ε as printed"}[other_noise]: {"noise": other_noise},
    f"1/(2m+1) is the {other_spread}": {"spread": other_spread},
}
kernels = {"a ridge of 1.1": {"ridge": 1.1}, "γ = 0.03": {"gamma": 0.03}}

# %%
posed = []
for name, shape in shapes.items():
    posed += tasks(evolve([replace(f, **shape) for f in families], few, reading_evaluations), name)
drawn = evolve(families, few, 1)  # the first random draw
posed += tasks(drawn, "no evolution")
for name, kernel in kernels.items():
    posed += tasks(evolve(families, few, reading_evaluations, **kernel), name, **kernel)
    posed += tasks(drawn, f"{name}, no evolution", **kernel)
reread = detect(posed)

# %% [markdown]
# Under each reading, a seed gives one value of each of the five statistics that the claims are about: the three gaps, how much the gap widens from $\lambda = 5$ to $\lambda = 1$, and how much the quantum side changes between them.


# %%
def statistics(accuracy: pd.DataFrame) -> list[pd.Series]:
    gap, quantum = accuracy[QUANTUM] - accuracy[CLASSICAL], accuracy[QUANTUM]
    return [gap[5], gap[2.5], gap[1], gap[1] - gap[5], quantum[1] - quantum[5]]


# %% tags=["hide-input"]
others = {name: accuracies(rows) for name, rows in reread.groupby("setting", sort=False)}
others["a stretch of time is held out"] = accuracies(unseen)
every_reading = {"default": default} | others

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(7.8, 3.9))
per_seed = default.melt(value_name="accuracy", ignore_index=False).reset_index()
lines(left, per_seed, "wavelength", "accuracy", log=False, summary=typical)
gaps = {name: table[QUANTUM] - table[CLASSICAL] for name, table in every_reading.items()}
gaps = pd.concat(gaps, names=["reading"]).melt(value_name="gap", ignore_index=False).reset_index()
shown = gaps[gaps.reading.isin(["default", "a ridge of 1.1, no evolution"])]
lines(right, shown, "wavelength", "gap", hue="reading", log=False, summary=typical)
for model in (CLASSICAL, QUANTUM):
    left.plot(
        [5, 2.5, 1],
        [100 * printed[w, model][0] for w in (5, 2.5, 1)],
        "x",
        color=COLOURS[model],
        markersize=8,
    )
right.plot([5, 2.5, 1], [7, 20, 25], "x", color="black", markersize=8, label="the paper")
for ax, label in [(left, "Accuracy (%)"), (right, "Gap (points)")]:
    ax.set(xlabel=r"Wavelength $\lambda$", ylabel=label, xticks=[f.wavelength for f in families])
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=2, columnspacing=1)
left.set_ylim(max(0, left.get_ylim()[0]), min(100, left.get_ylim()[1]))
both_networks = pd.concat(every_reading).stack(future_stack=True)
show_figure(
    figure,
    "gap",
    "Both networks' accuracy, and the gap between them, against the wavelength. Lines are medians "
    "over seeds, bands are their 95% intervals, and crosses are the paper's values. The right panel "
    "adds one other reading to our default.",
    gaps.join(both_networks, on=["reading", "seed", "wavelength"]).assign(
        paper_gap=gaps.wavelength.map({5: 7, 2.5: 20, 1: 25}),
        paper_classical=gaps.wavelength.map(
            {w: 100 * printed[w, CLASSICAL][0] for w in (5, 2.5, 1)}
        ),
        paper_quantum=gaps.wavelength.map({w: 100 * printed[w, QUANTUM][0] for w in (5, 2.5, 1)}),
    ),
)

# %% [markdown]
# On the left, see which of our networks lies near its crosses. On the right, the paper's trend is a gap that falls as the wavelength grows.

# %% [markdown]
# ### How good is the classical network?
#
# A gap is large if the quantum side is good, or if the classical side is bad. So before any verdict we set each side's accuracy beside the paper's.
#
# The labels are built to be as hard as possible for one classical kernel. A larger ridge or a wider kernel makes that kernel weaker, so that smoother labels may already defeat it, and a network learns those more easily.

# %% tags=["hide-input"]
in_paper = {w: 100 * printed[w, CLASSICAL][0] for w in (5, 2.5, 1)}
table = [("The paper", *in_paper.values(), 18)]
same_seeds = {f"default, on the {len(few)} seeds below": default.loc[few]} if few != seeds else {}
for name, accuracy in ({"default": default} | same_seeds | others).items():
    levels = (percent_interval(accuracy[CLASSICAL][w]) for w in in_paper)
    table.append((name, *levels, interval(statistics(accuracy)[3], log=False)))
show_table(
    pd.DataFrame(table, columns=["Reading", "λ = 5", "λ = 2.5", "λ = 1", "The trend (points)"]),
    "classical_level",
    "The classical network's mean accuracy in percent, and the *trend*: how much wider the gap is at "
    f"λ = 1 than at λ = 5. The default and the last row have {n_seeds} seeds and searches of "
    f"{evaluations:,} evaluations. The others have {len(few)} seeds, and {reading_evaluations:,} "
    "evaluations where they evolve. These are means, which one easy device lifts above the medians "
    "in the figure.",
    both_networks.rename_axis(["reading", "seed", "wavelength"]).reset_index(),
)


def explain_gap(classical: pd.Series, quantum: pd.Series) -> str:
    """Splits the difference between our gap at λ = 5 and the paper's into its two sides."""
    return (
        f"At λ = 5 our classical network scores {percent_interval(classical)}%, and the paper's 83.3%. "
        f"Our quantum side scores {percent_interval(quantum)}%, and the paper's 91.0%. So our mean gap "
        f"differs from the paper's by {interval(83.3 - classical, log=False)} points from the classical "
        f"side, and by {interval(quantum - 91, log=False)} from the quantum side. Against a classical "
        f"network as good as the paper's, our gap would be {interval(quantum - 83.3, log=False)} points, "
        "where the paper has about 7."
    )


say(explain_gap(default[CLASSICAL][5], default[QUANTUM][5]))

# %% [markdown]
# ## Does evolution matter?
#
# If the search is what makes the gap, then a waveform drawn at random should show less of one. And if $g$ measures the potential for an advantage, the gap should grow with it. We compare the two on the first fold of the same seeds.
#
# The test has a ceiling: where the classical network is near chance before any search, the gap has no room to widen, and a larger $g$ cannot show.

# %% tags=["hide-input"]
both = pd.concat([first[first.seed.isin(few)], reread[reread.setting == "no evolution"]])
both = both.pivot_table("accuracy", ["setting", "wavelength", "seed", "g"], "model")
both = both.assign(gap=100 * (both[QUANTUM] - both[CLASSICAL])).reset_index()
by_seed = both.pivot_table(["gap", "g"], "seed", "setting")  # averaged over the wavelengths
gain = interval(by_seed["gap", "default"] - by_seed["gap", "no evolution"], log=False)
growth = interval(by_seed["g", "default"] / by_seed["g", "no evolution"])

alike = both[["g", "gap"]] - both.groupby("wavelength")[["g", "gap"]].transform("mean")
within_seed = [stats.spearmanr(rows.g, rows.gap).statistic for _, rows in alike.groupby(both.seed)]

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7.2, 3.3))
for k, (wavelength, rows) in enumerate(both.groupby("wavelength")):
    for setting, name, face in [
        ("default", "evolved", f"C{k}"),
        ("no evolution", "random", "white"),
    ]:
        own, label = rows[rows.setting == setting], f"$\\lambda$ = {wavelength:g}, {name}"
        ax.plot(own.g, own.gap, "o", color=f"C{k}", mfc=face, label=label)
ax.set(xlabel="Geometric difference $g$", ylabel="Gap (points)")
figure.legend(loc="outside right center")
show_figure(
    figure,
    "g_and_gap",
    "The gap against the geometric difference, with a point for each waveform. Once each "
    "wavelength's mean is taken out, their rank correlation within a seed is "
    f"{interval(within_seed, log=False).within(-1, 1)}.",
    both,
)
say(
    f"Evolution multiplies $g$ by {growth}. Without evolution the gap is "
    f"{typical(by_seed['gap', 'no evolution'])} points, averaged over the wavelengths. Evolution "
    f"{gain.against(0, 'narrows it', 'widens it', 'has no clear effect on it')}: the change is "
    f"{gain} points."
)

# %% [markdown]
# If the search mattered, the filled points would lie above the hollow ones, as well as to their right.

# %% [markdown]
# ## The verdicts
#
# The paper's claims are about its two networks, so they are judged on those. The leads over stronger rivals stand beside them as notes.

# %% tags=["hide-input"]
table = [
    (
        f"{w:g}",
        typical(default[CLASSICAL][w]).within(0, 100),
        typical(default[QUANTUM][w]).within(0, 100),
        typical(ours),
        theirs,
    )
    for w, ours, theirs in zip(
        [5, 2.5, 1], statistics(default), ["about 7", "about 20", "over 25"], strict=False
    )
]
columns = ["λ", "Classical network (%)", "Quantum features (%)", "Gap (points)", "The paper's gap"]
show_table(
    pd.DataFrame(table, columns=columns),
    "claimed_gaps",
    "What the verdicts rest on: both accuracies and the gap, as medians over seeds with 95% intervals.",
)

# %% tags=["hide-input"]
controls = {
    "fdi-gap-5": {"the classical network's accuracy": percent_interval(default[CLASSICAL][5])},
    "fdi-gap-1": {"over the best classical learner": lead(everyone, "Best classical", False)}
    | {f"the same on unseen time, t = {time:g}": ours for time, ours in leads.items()},
    "fdi-trend": {"what evolution adds to the gap": gain, "what evolution multiplies g by": growth},
}
notes = {
    "fdi-gap-5": f"Our classical network scores {percent_interval(default[CLASSICAL][5])}%, and the paper's 83%.",
    "fdi-gap-1": f"Over the best of six classical learners the lead is {lead(everyone, 'Best classical', False)} points, and {leads[1]} on unseen time.",
}
records = [
    show_verdict(
        claim,
        statistics(default)[k],
        parameters,
        {name: statistics(table)[k] for name, table in others.items()},
        f"{notes.get(claim.id, '')} Each search had {evaluations:,} evaluations.".strip(),
        controls.get(claim.id),
    )
    for k, claim in enumerate(claims)
]

# %% tags=["hide-input"]
figure, outcomes = draw_readings(records)
show_figure(
    figure,
    "readings",
    "Each claim's value, in points, and its verdict under every reading.",
    outcomes,
)

# %% [markdown]
# Read along each row. Where its colour changes, the verdict depends on how we settle what the paper leaves open, or on that reading's fewer seeds.


# %% tags=["hide-input"]
def answer(gap: Interval, fair: Interval, elsewhere: dict[str, Interval]) -> str:
    """The leads at λ = 1 over the network and the best rival, and over that rival elsewhere."""

    def verb(ours: Interval) -> str:
        return ours.against(0, "lose to", "beat", "do not clearly beat")

    def way(ours: Interval) -> str:
        return "below" if ours.value < 0 else "above"

    none = "Tested alike, our other wavelengths and circuits give no clear lead over that learner"
    link = "and" if (gap.low > 0) == (fair.low > 0) else "but"
    clear = [f"{where} ({ours.value:+.3g})" for where, ours in elsewhere.items() if ours.low > 0]
    others = (
        "They do lead that learner clearly " if fair.low <= 0 else "They also lead that learner "
    ) + " and ".join(filter(None, [", ".join(clear[:-1]), *clear[-1:]]))
    return (
        f"**In the paper's headline case, quantum features {verb(gap)} its classical network, {link} "
        f"{verb(fair)} the best of six other classical learners.** At that case's wavelength of 1, "
        f"their accuracy is {number(abs(gap.value))} percentage points {way(gap)} the network's (the "
        f"paper has over 25 above), and {number(abs(fair.value))} {way(fair)} the best learner's. "
        f"{others if clear else none}. "
        "The false samples were chosen to suit the quantum features, and an ordinary computer "
        "simulates the circuit, so nothing here shows a need for a quantum computer."
    )


elsewhere = {
    f"at a wavelength of {w:g}": lead(everyone, "Best classical", False, wavelength=w)
    for w in sorted({family.wavelength for family in families} - {1})
} | {
    f"with the circuit run {t:g} times as long": lead(everyone, "Best classical", False, time=t)
    for t in sorted({*times} - {1})
}

# %% tags=["remove-input"]
show_answer(
    answer(typical(statistics(default)[2]), lead(everyone, "Best classical", False), elsewhere),
    figure="headline",
)

# %% [markdown]
# ## What a gap means here
#
# The labels were made from the quantum features, so a learner that is handed those features has been told where to look. A gap measures the worth of that knowledge, against learners that have to find the pattern from the samples.
#
# It does not measure the worth of a quantum computer. The device has three qubits, and every exact feature on this page was computed classically. A classical defender who knows the device's circuit and its evolution time can do the same, and then *is* the quantum learner. An advantage would need a device too large to simulate, or one whose state cannot be predicted from its inputs. Neither the paper nor this chapter tests that.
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
# **1.** What if the defender has the right kind of device, but not the same one? Give the network features from other random rotations, and from a device whose time is 10% off.

# %% tags=["solution"]
twins = []
for task in exact:
    devices = {
        "other rotations": (task.seed + 1, longest),
        "a time 10% off": (task.seed, 1.1 * longest),
    }
    for name, (drawn_by, time) in devices.items():
        x = QuantumFeatures(2, drawn_by, time)(shortest[1, task.seed])
        twins.append(replace(task, x=x, columns={"device": name}))
twins = detect(twins).groupby("device").accuracy
say(
    f"At $t$ = {longest:g} the true device gives {percent_interval(exactly.percent)}%, "
    + ", and ".join(f"{name} {percent_interval(100 * values)}%" for name, values in twins)
    + "."
)

# %% [markdown]
# **2.** Why a median? Take the gaps at $\lambda = 1$, and pretend that the first seed had drawn a device with no gap. What happens to the mean and to the median?

# %% tags=["solution"]
real = statistics(default)[2].to_numpy()
spoiled = np.r_[0, real[1:]]
say(
    f"The mean goes from {interval(real, log=False)} to {interval(spoiled, log=False)}, and the "
    f"median from {typical(real)} to {typical(spoiled)}. A mean mixes two kinds of device in "
    "whatever proportion the seeds happened to draw. The median describes the usual kind."
)
