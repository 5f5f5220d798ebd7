# ---
# jupyter:
#   gridqml:
#     cost: 60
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
# Here is the paper's result: on its evolved waveforms, a network that sees quantum features detects false data more accurately than the same network on the raw samples, by over 25 points at the shortest wavelength. We recompute its Tables 2 to 4, from section 7 of [Nader, Dubois and Kundur](https://doi.org/10.3389/fenrg.2023.1061602). Then we ask what a referee would: where does the gap come from, and does it survive a better classical learner?

# %% tags=["hide-input"]
from dataclasses import replace
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import StratifiedKFold, train_test_split

from gridqml.fdi import (
    Waveforms,
    family_differences,
    geometric_difference,
    make_labels,
    projected_gram,
    rbf_gram,
    search,
)
from gridqml.learn import Task, in_parallel, train_detectors, train_rivals, use_cluster
from gridqml.parameters import (
    Device,
    Epochs,
    Evaluations,
    Folds,
    Jobs,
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
    declare,
    dots,
    draw_readings,
    interval,
    lines,
    say,
    show_figure,
    show_table,
    show_verdict,
    use_style,
)

# %% tags=["parameters"]
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 5  # independent repeats
wavelengths: Wavelengths = [1.0, 2.5, 5.0]  # a waveform is evolved for each; these three always
points: Points = 1000  # samples of each waveform
evaluations: Evaluations = 500  # of g, in each search
reading_evaluations: Evaluations = 75  # of g, in each search under another reading
epochs: Epochs = 500  # passes over the training rows
folds: Folds = 10  # of the cross-validation
noise: Noise = "printed"  # ε inside the sum, as Eq. 4 prints it, or added once
spread: Spread = "deviation"  # what 1 / (2m + 1) is of the coefficients
ridge: Ridge = 1e-3  # added to the classical Gram matrix's diagonal
flips: Share = 0.05  # the share of labels that are inverted
times: Times = [3.0, 10.0]  # longer evolution times for the circuit
shots: Shots = 1024  # measurements per circuit, where the features are measured
noise_level: Share = 0.01  # the depolarising error of each gate there
n_jobs: Jobs = None  # processes to search and train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["remove-cell"]
parameters = check(globals())
use_cluster(scheduler)
use_style()

# %% [markdown]
# ## What we test
#
# The *gap* is the accuracy with quantum features minus that without, in percentage points. Each seed draws its own device, search, flips, folds and weights, and gives one gap. The folds within a seed share their data, so they do not count as repeats.

# %% tags=["hide-input"]
paper = {"points": 1000, "epochs": 500, "folds": 10, "flips": 0.05}
common = {"log": False, "requires": paper}
# fmt: off
claims = [
    Claim("fdi-gap-5", "Paper 2, section 7, Table 2", "At λ = 5 quantum features are about 7 points more accurate", "The gap at λ = 5", 7, 0, **common),
    Claim("fdi-gap-2.5", "Paper 2, Table 3 (second hand)", "At λ = 2.5 they are about 20 points more accurate", "The gap at λ = 2.5", 20, 0, **common),
    Claim("fdi-gap-1", "Paper 2, abstract, section 7", "At λ = 1 they are over 25 points more accurate", "The gap at λ = 1", 25, 0, or_more=True, **common),
    Claim("fdi-trend", "Paper 2, section 7", "A shorter wavelength widens the gap", "The gap at λ = 1 − that at λ = 5", 18, 0, **common),
    Claim("fdi-stable", "Paper 2, section 7", "With quantum features the accuracy hardly depends on the wavelength", "That accuracy at λ = 1 − at λ = 5, in points", 0, tolerance=5, **common),
]
# fmt: on
declare(claims)

# %% [markdown]
# ## The experiment
#
# First we [evolve a waveform](11_waveform_evolution.ipynb#the-evolved-waveforms) for each wavelength and seed.

# %%
seeds = draw_seeds(seed, n_seeds)
families = [
    Waveforms(each, points, noise=noise, spread=spread)
    for each in sorted({*wavelengths, 1, 2.5, 5})
]


def evolve(families: list[Waveforms], budget: int) -> dict[tuple[float, int], np.ndarray]:
    """The best waveform's samples, by wavelength and seed."""
    jobs = [
        (f, each, budget, "differential evolution", 1.0, ridge) for f in families for each in seeds
    ]
    found = in_parallel(partial(search, device=device), jobs, n_jobs)
    return {
        (job[0].wavelength, job[1]): result.rows for job, result in zip(jobs, found, strict=True)
    }


evolved = evolve(families, evaluations)

# %% [markdown]
# The paper scores by *cross-validation*: the samples are dealt into *folds*, and each fold in turn is held out as the test. For the controls further down we also need two single splits: a random fifth, and one stretch of time.


# %%
def splits(labels: np.ndarray, each: int, split: str) -> list:
    places, state = np.arange(points), each % 2**32
    if split == "folds":
        return list(StratifiedKFold(folds, shuffle=True, random_state=state).split(places, labels))
    if split == "block":  # one stretch of time, as long as a fold
        test = np.array_split(places, folds)[np.random.default_rng(each).integers(folds)]
        return [(np.delete(places, test), test)]
    return [train_test_split(places, test_size=0.2, stratify=labels, random_state=state)]


# %% [markdown]
# Each waveform gets its [quantum features](09_quantum_data.ipynb#from-a-state-to-nine-numbers) and its [labels](10_kernel_labelling.ipynb#the-hardest-labels). Two networks then face the same labels on the same split: one sees the two numbers $(x, y)$, and one the nine features.

# %%
CLASSICAL, QUANTUM = "Classical network", "Quantum features"


def tasks(waveforms: dict, setting: str, split: str = "fifth", time: float = 1) -> list[Task]:
    """Label each waveform, split it, and pose it to both networks."""
    posed = []
    for (wavelength, each), rows in waveforms.items():
        features = QuantumFeatures(seed=each, time=time, device=device)(rows)
        grams = rbf_gram(rows, device=device), projected_gram(features, device)
        labels = make_labels(*grams, each, flips, ridge)
        about = {"setting": setting, "wavelength": wavelength, "time": time}
        about["g"] = geometric_difference(*grams, ridge)
        for train, test in splits(labels, each, split):
            held = np.array_split(train, 5)[2] if split == "block" else None  # to validate on
            for model, x in [(CLASSICAL, rows), (QUANTUM, features)]:
                posed.append(Task(x, labels, train, test, each, about | {"model": model}, held))
    return posed


# %% [markdown]
# Both networks have hidden layers of 128, 64, 32 and 16 units, and end in a sigmoid that gives the chance $\hat{l}$ of false data. The label $l^b$ is 1 for a false sample and 0 for a normal one. Adam lowers the *cross-entropy* $-l^b \ln \hat{l} - (1 - l^b) \ln(1 - \hat{l})$, on batches of 128 rows. Inputs are standardised on the training rows alone.


# %%
def detect(posed: list[Task]) -> pd.DataFrame:
    return train_detectors(posed, epochs, n_jobs=n_jobs, device=device).drop(
        columns=["truth", "scores"]
    )


folded = detect(tasks(evolved, "default", "folds"))

# %% [markdown]
# ## The paper's tables
#
# *Precision* is the share of alarms that are right, *recall* is the share of false samples that are caught, and F1 is their harmonic mean. Because of the flipped labels, no detector can expect to be perfect: the paper's 5% cap it near 95%. Our copy of the paper lacks its tables, so their values are second hand, from a [public reproduction](../book/bibliography.md).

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
over_folds = folded.groupby(["wavelength", "model", "seed"])[list(metrics)]
summary = (
    over_folds.agg(["mean", "std", stats.median_abs_deviation])
    .groupby(["wavelength", "model"])
    .mean()
)
for index, wavelength in enumerate([5, 2.5, 1], start=2):
    table = []
    for model in (CLASSICAL, QUANTUM):
        ours = summary.loc[wavelength, model]
        table.append([model, *("; ".join(f"{value:.3f}" for value in ours[m]) for m in metrics)])
        table.append(["… in the paper", *(f"{value:.3f}" for value in printed[wavelength, model])])
    show_table(
        pd.DataFrame(table, columns=[f"λ = {wavelength}", *metrics.values()]),
        f"table_{index}",
        f"The paper's Table {index}. Ours are the mean; standard deviation; and median absolute "
        f"deviation over {folds} folds, each averaged over the seeds. The paper's are second hand.",
        folded[folded.wavelength == wavelength],
    )

# %% [markdown]
# ## Other readings, and the controls
#
# Three readings could change the result: [where $\varepsilon$ stands](11_waveform_evolution.ipynb#a-family-of-waveforms) in Eq. 4, whether $1/(2m+1)$ is a deviation or a variance, and whether the folds are shuffled or are stretches of time. To save time, each gets one held-out split per seed, and the first two get a search with a budget of its own.
#
# Neither shortcut should be mistaken for a reading's effect, so we also run the default on one split, and with no search at all. One more control, a device that evolves for longer, runs here and is shown further down.

# %%
other_noise = {"printed": "once", "once": "printed"}[noise]
other_spread = {"deviation": "variance", "variance": "deviation"}[spread]
readings = {
    {"once": "ε added once", "printed": "ε as printed"}[other_noise]: {"noise": other_noise},
    f"1/(2m+1) is the {other_spread}": {"spread": other_spread},
}
posed = tasks(evolved, "evolved") + tasks(evolved, "a stretch of time is held out", "block")
for name, change in readings.items():
    posed += tasks(evolve([replace(f, **change) for f in families], reading_evaluations), name)
posed += tasks(evolve(families, 1), "never evolved")  # the first random draw

shortest = {key: rows for key, rows in evolved.items() if key[0] == 1}
for time in times:
    posed += tasks(shortest, "longer evolution", time=time)
held_out = detect(posed)

# %% [markdown]
# Under each reading, a seed gives one value of each of the five statistics.


# %%
def accuracies(results: pd.DataFrame, setting: str, by: str = "wavelength") -> pd.DataFrame:
    """Each seed's accuracy in percent, with columns by model, and then by wavelength."""
    rows = results[results.setting == setting]
    return 100 * rows.pivot_table("accuracy", "seed", ["model", by])


def statistics(accuracy: pd.DataFrame) -> list[pd.Series]:
    gap, quantum = accuracy[QUANTUM] - accuracy[CLASSICAL], accuracy[QUANTUM]
    return [gap[5], gap[2.5], gap[1], gap[1] - gap[5], quantum[1] - quantum[5]]


default = accuracies(folded, "default")
others = {name: accuracies(held_out, name) for name in [*readings, "a stretch of time is held out"]}
others["the default, on one split"] = accuracies(held_out, "evolved")

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(7.8, 3.9))
per_seed = default.melt(value_name="accuracy", ignore_index=False).reset_index()
lines(left, per_seed, "wavelength", "accuracy", log=False)
gaps = {
    name: table[QUANTUM] - table[CLASSICAL]
    for name, table in ({"default": default} | others).items()
}
gaps = pd.concat(gaps, names=["reading"]).melt(value_name="gap", ignore_index=False).reset_index()
lines(
    right,
    gaps[gaps.reading.isin(["default", *readings])],
    "wavelength",
    "gap",
    hue="reading",
    log=False,
)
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
both_networks = pd.concat({"default": default} | others).stack(future_stack=True)
show_figure(
    figure,
    "gap",
    "Both networks' accuracy, and the gap between them, against the wavelength. Bands are 95% "
    "intervals over seeds, and crosses are the paper's values.",
    gaps.join(both_networks, on=["reading", "seed", "wavelength"]),
)
records = [
    show_verdict(
        claim,
        statistics(default)[k],
        parameters,
        {name: statistics(table)[k] for name, table in others.items()},
        f"Each search had {evaluations:,} evaluations.",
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
# The gap can differ widely from seed to seed, because each draws its own wall of rotations. The time $x$ acts by [swapping the first two qubits](09_quantum_data.ipynb#what-the-device-does-to-time), so if the wall happens to leave those two pointing the same way, the device barely feels $x$, and the labels follow $y$ alone.

# %%
walls = np.array([QuantumFeatures(seed=each)(np.zeros((1, 2))).reshape(3, 3) for each in seeds])
apart = np.degrees(np.arccos((walls[:, 0] * walls[:, 1]).sum(axis=1).clip(-1, 1)))

# %% tags=["hide-input"]
table = pd.DataFrame({"Seed": seeds, "Angle between qubits 0 and 1 (°)": apart})
table["Gap, over all wavelengths (points)"] = (
    (default[QUANTUM] - default[CLASSICAL]).mean(axis=1).values
)
show_table(table.sort_values(table.columns[1]), "walls", "Each seed's wall, and its gap.")

# %% [markdown]
# ## Does evolution matter?
#
# If the search is what makes the gap, then a waveform drawn at random should show less of one. And if $g$ measures the potential for an advantage, the gap should grow with it.

# %%
pairs = held_out.pivot_table("accuracy", ["setting", "wavelength", "time", "seed", "g"], "model")
pairs = pairs.assign(gap=100 * (pairs[QUANTUM] - pairs[CLASSICAL])).reset_index()
both = pairs[pairs.setting.isin(["evolved", "never evolved"])]
by_seed = both.pivot_table(["gap", "g"], "seed", "setting")  # averaged over the wavelengths
gain = interval(by_seed["gap", "evolved"] - by_seed["gap", "never evolved"], log=False)

alike = both[["g", "gap"]] - both.groupby("wavelength")[["g", "gap"]].transform("mean")
within_seed = [stats.spearmanr(rows.g, rows.gap).statistic for _, rows in alike.groupby(both.seed)]

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7.2, 3.3))
for k, (wavelength, rows) in enumerate(both.groupby("wavelength")):
    for setting, face in [("evolved", f"C{k}"), ("never evolved", "white")]:
        own = rows[rows.setting == setting]
        ax.plot(
            own.g,
            own.gap,
            "o",
            color=f"C{k}",
            mfc=face,
            label=f"$\\lambda$ = {wavelength:g}, {setting}",
        )
ax.set(xlabel="Geometric difference $g$", ylabel="Gap (points)")
figure.legend(loc="outside right center")
show_figure(
    figure,
    "g_and_gap",
    "The gap against the geometric difference, with a point for each waveform. Once each "
    "wavelength's mean is taken out, their rank correlation within a seed is "
    f"{interval(within_seed, log=False).within(-1, 1)}.",
    pairs,
)
effect = (
    "widens it" if gain.low > 0 else "narrows it" if gain.high < 0 else "has no clear effect on it"
)
say(
    f"Evolution multiplies $g$ by {interval(by_seed['g', 'evolved'] / by_seed['g', 'never evolved'])}. "
    f"Without evolution the gap is {interval(by_seed['gap', 'never evolved'], log=False)} points, "
    f"averaged over the wavelengths. Evolution {effect}: the change is {gain} points."
)

# %% [markdown]
# ## Is the classical learner a fair one?
#
# Giving both sides one architecture looks fair, but a ReLU network is slow to learn a rapidly varying function of its inputs. So we add three textbook learners on $(x, y)$: [nearest neighbours](10_kernel_labelling.ipynb#random-in-one-space-grouped-in-the-other), a support-vector machine (SVM), which learns with the RBF kernel, and gradient boosting, which sums small decision trees.
#
# A fifth of the training rows chooses each one's settings, whether to standardise, and which of the three is *best*. Where the test rows are a stretch of time, so is that fifth.

# %%
wanted = ["evolved", "a stretch of time is held out", "longer evolution"]
raw = [
    task
    for task in posed
    if task.columns["model"] == CLASSICAL and task.columns["setting"] in wanted
]
rivals = train_rivals(raw, n_jobs).drop(columns=["truth", "scores"])

keys = ["setting", "wavelength", "time", "seed"]
best = rivals.loc[rivals.groupby(keys).validation_score.idxmax()].assign(model="Best classical")
everyone = pd.concat([held_out, rivals, best], ignore_index=True)

# %% tags=["hide-input"]
shown = everyone[everyone.model != "Best classical"].assign(
    percent=lambda rows: 100 * rows.accuracy
)
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.7), sharey=True)
for ax, setting, title in zip(
    axes, wanted, ["A random fifth held out", "A stretch of time held out"], strict=False
):
    lines(ax, shown[shown.setting == setting], "wavelength", "percent", log=False)
    ax.set(
        title=title,
        xlabel=r"Wavelength $\lambda$",
        xticks=[f.wavelength for f in families],
        ylim=(30, 100),
    )
axes[0].set_ylabel("Accuracy (%)")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show_figure(
    figure,
    "rivals",
    "The accuracy of both networks and three classical learners against the wavelength. On the left "
    "a test sample has training samples right beside it, as in shuffled folds. On the right the "
    "learner has to carry the pattern into unseen time.",
    everyone[everyone.setting.isin(wanted[:2])],
)

# %% tags=["hide-input"]
random, block = (accuracies(everyone, setting) for setting in wanted[:2])
table = [
    (
        f"{w:g}",
        interval(random[QUANTUM][w] - random[CLASSICAL][w], log=False),
        interval(random[QUANTUM][w] - random["Best classical"][w], log=False),
        interval(block[QUANTUM][w] - block["Best classical"][w], log=False),
    )
    for w in sorted({f.wavelength for f in families}, reverse=True)
]
columns = ["λ", "Over the network", "Over the best classical learner", "The same, on unseen time"]
show_table(
    pd.DataFrame(table, columns=columns),
    "fair_gap",
    "The lead of the quantum features, in points, with 95% intervals.",
)

# %% [markdown]
# The same objection applies to $g$, which compares the quantum kernel with one classical kernel of one width. [Huang et al.](../book/bibliography.md), whose measure it is, take the *smallest* $g$ over a family: the linear kernel, and RBF at nine widths. They also place the ridge differently, in a way that leaves out patterns which a kernel cannot fit at all. A kernel that can fit very little, such as the linear one, scores low for that reason alone, so we give the smallest $g$ in both forms.

# %%
jobs = [
    (rows, projected_gram(QuantumFeatures(seed=each)(rows)), ridge)
    for (_, each), rows in evolved.items()
]
family = pd.concat(dict(zip(evolved, in_parallel(family_differences, jobs, n_jobs), strict=True)))
family = family.rename_axis(["wavelength", "seed", "kernel"])
smallest = family.groupby(["wavelength", "seed"]).min()

# %% tags=["hide-input"]
papers_g = both[both.setting == "evolved"].groupby("wavelength").g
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
    f"Huang's form the smallest is most often that of this kernel: {stiffest}.",
    family.reset_index(),
)

# %% [markdown]
# ## Is there a gap that survives?
#
# A nearest neighbour works while the labels change slowly from one sample to the next. The device [repeats itself](09_quantum_data.ipynb#what-the-device-does-to-time) whenever $tx$ grows by about $\pi/2$, so a longer evolution time $t$ makes the labels change faster. We relabel the $\lambda = 1$ waveforms with devices that run for longer. At the longest time we also give the network *measured* features: from shots alone, and from Aer's counts with a [depolarising error](05_shots_and_noise.ipynb#four-hardware-errors) after every gate.

# %%
longest = times[-1]
exact = [
    t for t in posed if t.columns["setting"] == "longer evolution" and t.columns["time"] == longest
]
depolarising = hardware_noise("depolarising", noise_level)
hardware = {
    f"{shots:,} shots": ("exact", None),
    f"and {100 * noise_level:g}% depolarising": ("aer", depolarising),
}

# %%
entries = [(name, task) for name in hardware for task in exact if task.columns["model"] == QUANTUM]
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
timed = shown[shown.setting.isin(["evolved", "longer evolution"]) & (shown.wavelength == 1)]
figure, (left, right) = plt.subplots(1, 2, figsize=(7.8, 3.7), width_ratios=[3, 2])
lines(left, timed, "time", "percent", log=False)
left.set(xscale="log", xlabel="Evolution time $t$", ylabel="Accuracy (%)")
left.set_xticks(sorted({1, *times}), [f"{t:g}" for t in sorted({1, *times})])
figure.legend(loc="outside lower center", ncols=3)
there = everyone[(everyone.setting == "longer evolution") & (everyone.time == longest)]
rival = there[there.model == "Best classical"].assign(measured="best classical")
conditions = pd.concat(
    [there[there.model == QUANTUM].assign(measured="exact features"), measured, rival]
)
dots(right, conditions.assign(percent=100 * conditions.accuracy), "percent", "measured", log=False)
right.set(xlabel=f"Accuracy at $t$ = {longest:g} (%)")
show_figure(
    figure,
    "longer_evolution",
    "Accuracy against the device's evolution time, and with measured features. The labels always "
    "come from the exact device.",
    pd.concat([timed, measured]),
)

# %% tags=["remove-input"]
longer = accuracies(everyone, "longer evolution", by="time")
strongest = longer["Best classical"]
leads = {time: interval(longer[QUANTUM][time] - strongest[time], log=False) for time in times}
survivors = [f"{time:g}" for time, lead in leads.items() if lead.low > 0]
with_noise = 100 * measured.pivot(index="seed", columns="measured", values="accuracy")
say(
    "Over the classical learner that the validation rows chose, the quantum features lead by "
    + "; ".join(f"{lead} points at $t$ = {time:g}" for time, lead in leads.items())
    + (
        f". The gap is clear of zero at $t$ = {' and '.join(survivors)}. "
        if survivors
        else ". None is clear of zero. "
    )
    + f"At $t$ = {longest:g} the lead with measured features is "
    + ", ".join(
        f"{interval(with_noise[name] - strongest[longest], log=False)} with {name.removeprefix('and ')}"
        for name in hardware
    )
    + " as well."
)

# %% [markdown]
# ## What a gap means here
#
# The labels were made from the quantum features, so a learner that is handed those features has been told where to look. A gap measures the worth of that knowledge, against learners that have to find the pattern from the samples.
#
# It does not measure the worth of a quantum computer. The device has three qubits, and every exact feature on this page was computed classically. A classical defender who knows the device can do the same, and then *is* the quantum learner. An advantage would need a device too large to simulate, or one whose state cannot be predicted from its inputs. Neither the paper nor this chapter tests that.
#
# Part III asks what is left when nobody builds the labels for the detector: [in a recording](14_recordings.ipynb), and [in a grid's meter readings](15_stealthy_attacks.ipynb).
#
# ## Exercises
#
# **1.** What if the defender has the right kind of device, but not the same one? Give the network features from another wall of rotations, and from a device whose time is 10% off.

# %% tags=["solution"]
twins = []
for task in (task for task in exact if task.columns["model"] == QUANTUM):
    devices = {
        "another wall": (task.seed + 1, longest),
        "a time 10% off": (task.seed, 1.1 * longest),
    }
    for name, (wall, time) in devices.items():
        x = QuantumFeatures(2, wall, time)(shortest[1, task.seed])
        twins.append(replace(task, x=x, columns={"device": name}))
twins = detect(twins).groupby("device").accuracy
say(
    f"At $t$ = {longest:g} the true device gives {interval(longer[QUANTUM][longest], log=False)}%, "
    + ", and ".join(f"{name} {interval(100 * values, log=False)}%" for name, values in twins)
    + "."
)

# %% [markdown]
# **2.** Why not treat the folds as repeats? Compare the interval that they would give for the gap at $\lambda = 1$ with the one over seeds.

# %% tags=["solution"]
one = folded[folded.wavelength == 1]
by_fold = 100 * (
    one[one.model == QUANTUM].accuracy.values - one[one.model == CLASSICAL].accuracy.values
)
say(
    f"The first seed's folds give {interval(by_fold[:folds], log=False)}, and the seeds give "
    f"{interval(statistics(default)[2], log=False)}. The folds know nothing of how much the gap "
    "changes with another waveform and another device."
)
