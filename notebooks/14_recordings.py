# ---
# jupyter:
#   gridqml:
#     cost: 14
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
# # False data in a recording
#
# Part II used invented waveforms, as many false samples as true ones, and labels built for the quantum learner. What is left of its gap on a three-phase recording, when attacks are rare, and when the attacker has never heard of the quantum device? This chapter takes up two things that [Nader, Dubois and Kundur](https://doi.org/10.3389/fenrg.2023.1061602) leave to future work: rare attacks, and several channels.
#
# By default the recording is a generated one: three *phases*, which are a line's three voltages a third of a cycle apart, with harmonics, noise and a short *sag*. To run the chapter on [a recording of your own](../book/reference/own-recording.md), type `gridqml run recordings -p recording fault.cfg -p channels "[Va, Vb, Vc]"`. If a column of it marks real attacks, name that with `-p labels attack`. To enter [detectors of your own](../book/reference/own-model.md), add `-p models mine.py`.

# %% tags=["hide-input"]
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.signal import lombscargle
from sklearn.metrics import average_precision_score, precision_recall_curve

from gridqml.fdi import (
    example_recording,
    geometric_difference,
    label_scores,
    make_labels,
    projected_gram,
    rbf_gram,
    read_recording,
)
from gridqml.learn import (
    RIVALS,
    Huber,
    Task,
    load_detectors,
    recall_at,
    train_detectors,
    train_rivals,
    use_cluster,
)
from gridqml.parameters import (
    Channels,
    Column,
    Device,
    Epochs,
    Jobs,
    ModelsFile,
    Rate,
    Rates,
    Recording,
    SampleRate,
    Scheduler,
    Seconds,
    Seed,
    SeedCount,
    TextEncoding,
    Window,
    check,
    draw_seeds,
)
from gridqml.quantum import QuantumFeatures
from gridqml.report import (
    COLOURS,
    describe_best,
    dots,
    escape,
    interval,
    lines,
    number,
    offer,
    palette,
    percent_interval,
    say,
    show_figure,
    show_table,
    showing_warnings,
    use_style,
)
from gridqml.runtime import Stream

# %% tags=["parameters"]
recording: Recording = ""  # a COMTRADE, CSV or Excel file; if empty, a generated one
encoding: TextEncoding = ""  # of the file's text, such as cp1251; if empty, UTF-8 or Western
sample_rate: SampleRate = None  # in Hz, in place of the file's own times
channels: Channels = []  # up to six channel names; if empty, the first three that vary
labels: Column = ""  # a column that marks the false samples; if empty, the chapter forges its own
models: ModelsFile = ""  # a Python file that defines a list of your own `detectors`
window_start: Seconds = 0.0  # where the window begins, after the recording's first sample
window: Window = 1200  # how many samples it holds
seed: Seed = 0  # redraws everything but the recording
n_seeds: SeedCount = 5  # independent repeats
epochs: Epochs = 150  # passes over the training rows
shares: Rates = [0.01, 0.05, 0.2, 0.5]  # shares of the samples that are false
attack_size: Rate = 0.1  # of the wave's amplitude
false_alarms: Rate = 0.01  # the share of normal samples that may raise an alarm
n_jobs: Jobs = None  # processes to train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({
    "Classical network": "blue", "Quantum features": "vermilion", "Nearest neighbours": "orange",
    "RBF SVM": "green", "Gradient boosting": "purple", "Periodic SVM": "sky",
    "Sum of sinusoids": "olive", "Sinusoid's residual": "black", "Harmonics' residual": "brown",
    "Residual on all channels": "grey",
})  # fmt: skip

# %% [markdown]
# ## The recording
#
# A [Gram matrix](10_kernel_labelling.ipynb#two-ideas-of-alike) grows with the square of the samples, so we work on a window of them. Each channel is divided by its own amplitude there, so that nothing depends on whether the file is in volts or kilovolts. The time $x$ is stretched to run from −10 to 10, as in the paper.

# %%
if labels and not recording:
    raise ValueError("labels names a column of your own recording. Give that recording too.")
with showing_warnings():
    whole = (
        read_recording(recording, encoding, sample_rate, labels)
        if recording
        else example_recording(0)
    )
    yours = load_detectors(models, taken=[*COLOURS, "Distance from the mean"])
COLOURS.update(palette(["Distance from the mean", *(detector.name for detector in yours)]))
marked = whole.pop(labels) if labels else pd.Series(0, whole.index)

names = list(dict.fromkeys(channels)) or list(whole.columns[whole.max() > whole.min()][:3])
if unknown := [name for name in names if name not in whole]:
    raise ValueError(
        f"There is no channel {unknown[0]!r}. The channels are: {list(whole.columns)}."
    )

part = whole.loc[whole.index[0] + window_start :, names].iloc[:window]
samples = part[marked[part.index].notna()].dropna()
if len(samples) < 200:
    raise ValueError(f"The window holds {len(samples)} complete samples, and 200 are needed.")
if flat := [name for name in names if np.ptp(samples[name]) == 0] or not names:
    raise ValueError(f"A channel is constant within the window: {flat}. Choose others, or move it.")

time = samples.index.to_numpy() - samples.index[0]
y = ((samples - samples.mean()) / (2**0.5 * samples.std())).to_numpy().round(7)
x = (20 * time / time[-1] - 10).round(7)
given = marked[samples.index].to_numpy(int) if labels else None
seeds = draw_seeds(seed, n_seeds)

# %% tags=["hide-input"]
figure, (top, bottom) = plt.subplots(2, figsize=(7.6, 4.6))
outline = whole[names[0]].groupby(np.arange(len(whole)) * min(len(whole), 800) // len(whole))
starts = whole.index[np.r_[0, outline.size().cumsum()[:-1]]]
top.fill_between(starts, outline.min(), outline.max(), color="C0", linewidth=0.6)
top.axvspan(samples.index[0], samples.index[-1], color="0.5", alpha=0.25)
top.set_ylabel(
    f"{names[0]} ({whole.attrs['units'][names[0]] or 'no unit given'})", parse_math=False
)
drawn = bottom.plot(samples.index, y, linewidth=0.8)
bottom.set(xlabel="Time (s)", ylabel="Scaled reading")
for text in figure.legend(
    drawn, [f" {name}" for name in names], loc="outside lower center", ncols=3
).texts:
    text.set_parse_math(False)
source = f"The file {escape(Path(recording).name)}" if recording else "The generated recording"
show_figure(
    figure,
    "recording",
    "The recording's first channel with the window shaded, and the window itself. "
    f"{source} has {len(whole):,} samples. The window holds {len(samples):,} of them, from "
    f"{samples.index[0]:.4g} to {samples.index[-1]:.4g} s, for {', '.join(map(escape, names))}. "
    f"Missing values in those channels: {whole[names].isna().sum().sum():,}. Samples left out of the "
    f"window for that reason: {len(part) - len(samples):,}.",
    samples.reset_index(allow_duplicates=True),
)

# %% [markdown]
# ## Splitting by time
#
# Neighbouring samples are nearly equal. With a random split, almost every test sample has a twin in the training set, and a detector can pass by remembering. So we cut the window into 15 blocks of time, and deal out whole blocks: five to test, and ten to train, of which three choose settings. We keep the random split as well, to see how much it flatters.

# %%
block = np.arange(len(y)) * 15 // len(y)


def is_clustered(truth: np.ndarray) -> bool:
    """Whether too few blocks hold one kind of sample to train, validate and test on it."""
    return min(len(np.unique(block[truth == kind])) for kind in (0, 1)) < 3


if labels and is_clustered(given):
    first, last = marked.index[marked == 1][[0, -1]] - whole.index[0]
    raise ValueError(
        f"The window holds {given.sum()} false samples of {len(given)}, in {len(set(block[given == 1]))} "
        "of its 15 blocks, and each kind of sample must reach 3 blocks. The recording's false samples "
        f"lie from {first:g} to {last:g} s after its start. Set window_start and window to suit them."
    )


def pose(
    inputs: np.ndarray, labels: np.ndarray, each: int, split: str = "blocks", **about: object
) -> Task:
    """Deal until each part holds both kinds of sample."""
    rng = Stream.BLOCKS.rng(each)
    for _ in range(1000):
        dealt = rng.permutation(15)[block] if split == "blocks" else rng.permutation(block)
        parts = [
            np.flatnonzero((low <= dealt) & (dealt < high))
            for low, high in [(0, 5), (5, 8), (8, 15)]
        ]
        if all(np.ptp(labels[rows]) for rows in parts):
            test, validation, rest = parts
            train = np.union1d(validation, rest)
            return Task(inputs, labels, train, test, each, about | {"split": split}, validation)
    raise ValueError("The false samples fall into too few blocks. Raise the window or the shares.")


# %% tags=["remove-input"]
if labels:
    say(
        f"**This run uses your labels.** The column *{escape(labels)}* marks {given.sum():,} of the "
        f"window's {len(given):,} samples as false. They take the place of the built labels and the "
        "forged attacks in all three experiments below, and nothing is altered. A detector that "
        f"always gives the commoner answer has an accuracy of {max(given.mean(), 1 - given.mean()):.1%}."
    )

# %% [markdown]
# ## The paper's pipeline
#
# First the [labels](10_kernel_labelling.ipynb#the-hardest-labels) and the [two networks](12_detection.ipynb#the-experiment) of Part II, beside [three of its classical rivals](12_detection.ipynb#is-the-classical-learner-a-fair-one): a tuned support-vector machine (SVM), and the two learners that look for periods in the labels. With several channels a row has more columns, and the [device](09_quantum_data.ipynb#the-device) gets a qubit more for each.

# %%
widths = {"one channel": 1} | ({f"{len(names)} channels": len(names)} if len(names) > 1 else {})
posed, differences, hardness = [], [], {}
for used, count in widths.items():
    rows = np.c_[x, y[:, :count]]
    for each in seeds:
        features = QuantumFeatures(1 + count, each, device=device)(rows)
        grams = rbf_gram(rows, device=device), projected_gram(features, device)
        truth = given if labels else make_labels(*grams, each)
        differences.append((used, each, geometric_difference(*grams)))
        hardness[each] = rows, features, label_scores(*grams)
        for model, inputs in [("Classical network", rows), ("Quantum features", features)]:
            posed += [
                pose(inputs, truth, each, split, model=model, used=used)
                for split in ["blocks", "random"]
            ]

# %%
rivals = ["RBF SVM", "Periodic SVM", "Sum of sinusoids", *yours]
raw = [task for task in posed if task.columns["model"] == "Classical network"]
pipeline = pd.concat(
    [
        train_detectors(posed, epochs, n_jobs=n_jobs, device=device),
        train_rivals(raw, n_jobs, rivals),
    ]
)
pipeline = pipeline.assign(percent=100 * pipeline.accuracy).drop(columns=["truth", "scores"])

# %% tags=["hide-input"]
figure, axes = plt.subplots(
    len(widths),
    2,
    figsize=(7.6, 0.6 + (1.8 + 0.3 * len(yours)) * len(widths)),
    sharex=True,
    sharey=True,
    squeeze=False,
)
for ax, ((used, split), rows) in zip(
    axes.flat, pipeline.groupby(["used", "split"], sort=False), strict=True
):
    dots(ax, rows, "percent", log=False, summary=percent_interval)
    ax.set_title(
        f"{used.capitalize()}, {'split by blocks' if split == 'blocks' else 'split at random'}"
    )
figure.supxlabel("Accuracy (%)", size="medium")
which_labels = "your labels" if labels else "labels built for the quantum features"
g = pd.DataFrame(differences, columns=["used", "seed", "g"]).groupby("used", sort=False).g
show_figure(
    figure,
    "pipeline",
    f"Each detector's accuracy on {which_labels}. Small dots are seeds, and bars are "
    f"95% intervals. The geometric difference is {' and '.join(f'{interval(v)} on {k}' for k, v in g)}.",
    pipeline,
)

# %% [markdown]
# ## Rare attacks
#
# Real attacks are rare, and then accuracy is useless: at one false sample in a hundred, a detector that never raises an alarm scores 99%. We keep the paper's recipe, on all the channels and with no flips, but call only the samples with the highest scores $l$ false.
#
# Two measures replace accuracy. The *precision–recall curve* shows how many alarms are right as more of the attacks are caught. The *recall at a fixed false-alarm rate* is the share that is caught with the alarm set so that just that share of the normal test samples trips it. That sets every detector's alarm with hindsight; in service it would have to be set beforehand.

# %%
posed, clustered = [], 0
for each, (rows, features, scores) in hardness.items():
    for share in [round(given.mean(), 4)] if labels else shares:
        truth = given if labels else (scores >= np.quantile(scores, 1 - share)).astype(int)
        if is_clustered(truth):
            clustered += 1
            continue
        for model, inputs in [("Classical network", rows), ("Quantum features", features)]:
            posed.append(pose(inputs, truth, each, model=model, percent=100 * share))


if not posed:
    raise ValueError("The false samples fall into too few blocks. Raise the window or the shares.")


# %%
def rated(results: pd.DataFrame) -> pd.DataFrame:
    pairs = list(zip(results.truth, results.scores, strict=True))
    caught = [100 * recall_at(*pair, false_alarms) for pair in pairs]
    return results.assign(
        caught=caught, average_precision=[average_precision_score(*pair) for pair in pairs]
    )


raw = [task for task in posed if task.columns["model"] == "Classical network"]
classical = train_rivals(raw, n_jobs, rivals, by="average_precision")
rare = rated(pd.concat([train_detectors(posed, epochs, n_jobs=n_jobs, device=device), classical]))

# %% tags=["hide-input"]
ends = sorted({rare.percent.min(), rare.percent.max()}, reverse=True)
figure, axes = plt.subplots(1, len(ends) + 1, figsize=(7.8, 3.2))
recalls, drawn = np.linspace(0.02, 1, 50), {}
for ax, percent in zip(axes, ends, strict=False):
    for model, rows in rare[rare.percent == percent].groupby("model", sort=False):
        curves = [
            precision_recall_curve(*pair) for pair in zip(rows.truth, rows.scores, strict=True)
        ]
        precision = np.array([[p[r >= level].max() for level in recalls] for p, r, _ in curves])
        drawn[percent, model] = pd.DataFrame(precision, rows.seed, recalls).stack()
        ax.plot(recalls, precision.T, color=COLOURS[model], linewidth=0.5, alpha=0.3)
        ax.plot(recalls, precision.mean(axis=0), color=COLOURS[model])
    ax.set(title=f"{percent:g}% false", xlabel="Recall", ylabel="Precision", ylim=(0, 1.03))
lines(axes[-1], rare, "percent", "caught", log=False, summary=percent_interval)
axes[-1].set(xscale="log", xlabel="False samples (%)", ylabel="Caught (%)", ylim=(0, 103))
axes[-1].set_xticks(rare.percent.unique(), [f"{p:g}" for p in rare.percent.unique()])
axes[-1].minorticks_off()
axes[-1].set_title(f"At {100 * false_alarms:g}% false alarms")
figure.legend(loc="outside lower center", ncols=3)
fewest = min(truth.sum() for truth in rare.truth)
show_figure(
    figure,
    "rare",
    "Precision against recall at the largest and the smallest share, with a thin line for each seed, "
    f"and the share that is caught. A test set holds as few as {fewest} false samples, so the rare "
    "end is noisy. Pairs of a seed and a share that were left out, because their false samples fell "
    f"into fewer than three blocks: {clustered}.",
    rare.drop(columns=["truth", "scores"]),
)
offer(
    pd.concat(drawn, names=["percent", "model", "seed", "recall"]).reset_index(name="precision"),
    "precision_recall",
    "The precision–recall curves themselves.",
)

# %% [markdown]
# ## Attacks that were not built for the detector
#
# A real attacker does simpler things. We alter the first channel in short bursts, which cover a fifth of the window, in five ways. To give every detector a fair start, we first find the grid's frequency, and replace the time by the phase within the cycle. The frequency comes from the whole, unaltered window, as if the defender had it from another meter. Samples may be missing, so we put each at its true time, take the peak of the spectrum, and refine it by least squares.


# %%
def fit_wave(time: np.ndarray, values: np.ndarray) -> tuple[float, float, bool]:
    """The best sinusoid's frequency, its share of the variance, and whether that is an AC wave."""
    step = np.median(np.diff(time))
    if time[-1] > 1e6 * step:
        raise ValueError("The window spans a very long gap. Move it with window_start.")
    evenly = np.bincount(np.rint(time / step).astype(int), values - values.mean())
    size = 4 * len(evenly)
    peak = 2 + abs(np.fft.rfft(evenly, size))[2:-2].argmax()
    nearby = (peak + np.linspace(-1.5, 1.5, 361)) / (size * step)
    shares = lombscargle(time, values, 2 * np.pi * nearby, normalize=True, floating_mean=True)
    best, share = nearby[shares.argmax()].round(6), shares.max()
    return best, share, share > 0.5 and best > 10 and best * time[-1] > 0.9


frequency, explained, is_wave = fit_wave(time, y[:, 0])
phase = (2 * np.pi * frequency * time).round(7)

# %% tags=["remove-input"]
found = (
    f"A sinusoid of {frequency:.2f} Hz explains {explained:.0%} of the first channel's variance."
)
say(
    found
    if is_wave
    else f"**This window holds no AC wave.** {found} We ask for over half, at over 10 Hz, for about a "
    "whole cycle. So we leave out the attacks and the detectors that need a wave, and the learners "
    "see the time in place of the phase."
)

# %% [markdown]
# The attacker scales the wave, adds a constant, adds a ramp, replays the cycle before with a small delay, or adds a third *harmonic*: a sinusoid at three times the frequency.

# %%
wave, burst = y[:, 0], np.arange(len(y)) * 150 // len(y)
into_burst = (np.arange(len(y)) * 150 / len(y)) % 1
late = (2 * np.pi + attack_size) / (2 * np.pi * frequency)  # a cycle, and a little more
attacks = {
    "Scaling": (1 + attack_size) * wave,
    "Bias": wave + attack_size,
    "Ramp": wave + 2 * attack_size * into_burst,
    "Replay": np.interp(
        time - late, time, wave, period=max(1, frequency * time[-1] // 1) / frequency
    ).round(7),
    "Harmonic": wave + attack_size * np.sin(3 * phase),
}
if not is_wave:
    del attacks["Replay"], attacks["Harmonic"]
if labels:
    attacks = {"Your labels": wave}
split_both_ways = "Your labels" if labels else "Ramp"

# %% [markdown]
# Each learner sees the phase and all the channels. We scale a cycle to $\pi/2$, after which [the device nearly repeats itself](09_quantum_data.ipynb#what-the-device-does-to-time). That gives the quantum features a hint that a cycle ends where it began.

# %%
posed, clock = [], phase % (2 * np.pi) / 4 if is_wave else (x + 10) * np.pi / 40
for each in seeds:
    truth = given if labels else (Stream.ATTACKS.rng(each).permutation(150)[burst] < 30).astype(int)
    for attack, forged in attacks.items():
        rows = np.c_[clock, np.where(truth, forged, wave), y[:, 1:]]
        splits = ["blocks", "random"] if attack == split_both_ways else ["blocks"]
        posed += [pose(rows, truth, each, split, attack=attack) for split in splits]


# %% [markdown]
# Some detectors learn no attack at all. They fit the first channel on the normal training samples, and raise the alarm when a sample's *residual*, its distance from that fit, is large.
#
# - The simplest fits a **sinusoid**.
# - A stronger one fits the first 13 **harmonics**, by [Huber regression](02_datasets.ipynb#how-nearly-linear-is-the-map), so that a disturbance in the training samples does not bend the fit.
# - Given several channels, a third fits a sinusoid and **all the other channels**, so that a sag which they share is less of a surprise.
#
# With your own labels the attack could be on any channel. Each channel is then fitted in the same way, and the largest residual counts, in units of that channel's usual one.

# %%
sinusoid = np.c_[np.ones(len(y)), np.cos(phase), np.sin(phase)]
multiples = np.outer(phase, range(1, 14))
bases = {
    "Sinusoid's residual": sinusoid,
    "Harmonics' residual": np.c_[np.cos(multiples), np.sin(multiples)],
}
if not is_wave:
    sinusoid = sinusoid[:, :1]  # a constant is all that is left of it
    bases = {"Distance from the mean": sinusoid}
if len(names) > 1:
    bases["Residual on all channels"] = sinusoid


def residual(task: Task, name: str) -> dict:
    normal, readings, errors = task.train[task.labels[task.train] == 0], task.x[:, 1:], []
    for channel in range(len(names) if labels else 1):
        basis, seen = bases[name], readings[:, channel]
        if name == "Residual on all channels":
            basis = np.c_[basis, np.delete(readings, channel, axis=1)]
        if name == "Harmonics' residual":
            fitted = Huber().fit(basis[normal], seen[normal]).predict(basis)
        else:
            fitted = basis @ np.linalg.lstsq(basis[normal], seen[normal])[0]
        errors.append(abs(seen - fitted) / (np.median(abs(seen - fitted)[normal]) + 1e-9))
    found = {"truth": task.labels[task.test], "scores": np.max(errors, axis=0)[task.test]}
    return task.columns | found | {"model": name, "seed": task.seed}


# %% [markdown]
# The five classical learners are [those of Part II](12_detection.ipynb#is-the-classical-learner-a-fair-one), without its Gaussian process, which reads only one channel. The quantum entry is here the same SVM, with the same tuning, on the device's features.

# %%
mapped = [replace(task, x=QuantumFeatures(task.x.shape[1], task.seed)(task.x)) for task in posed]
results = [
    train_rivals(mapped, n_jobs, ["RBF SVM"], by="average_precision").assign(
        model="Quantum features"
    ),
    train_rivals(posed, n_jobs, [*list(RIVALS)[:-1], *yours], by="average_precision"),
    pd.DataFrame([residual(task, name) for name in bases for task in posed]),
]
real = rated(pd.concat(results)).drop(columns=["truth", "scores"])

# %% tags=["hide-input"]
figure, axes = plt.subplots(
    2,
    len(attacks),
    figsize=(7.8, 4.8 + 0.3 * len(yours)),
    sharey="row",
    sharex="row",
    height_ratios=[1, 2],
    squeeze=False,
)
cycle = time < (1 / frequency if is_wave else time[-1] / 10)
for (top, bottom), (attack, forged) in zip(axes.T, attacks.items(), strict=True):
    if labels:
        top.plot(time, wave, color="0.5", linewidth=0.6)
        top.plot(time[given == 1], wave[given == 1], ".", color="black", markersize=3)
    else:
        top.plot(time[cycle], wave[cycle], color="0.5", linewidth=1)
        top.plot(time[cycle], forged[cycle], color="black", linewidth=1)
    top.set(title=attack, xticks=[], yticks=[])
    rows = real[(real.attack == attack) & (real.split == "blocks")]
    dots(bottom, rows, "caught", log=False, summary=percent_interval)
    bottom.set(xlim=(-5, 105), xticks=[0, 50, 100])
figure.supxlabel(f"Caught at {100 * false_alarms:g}% false alarms (%)", size="medium")
show_figure(
    figure,
    "attacks",
    "The attacks, in black over the true samples in grey, and how many of the false samples "
    "each detector catches. Where an attack leaves a "
    "sample nearly unchanged, no detector that looks at one sample can catch it.",
    real,
)

# %% [markdown]
# ## How much a random split flatters
#
# A random split changes two things. Neighbouring samples leak, which helps only a detector that can remember them. And every disturbance in the window reaches the test rows, which can raise the level at which any detector's alarm has to stand.

# %% tags=["hide-input"]
table = []
for task, rows, measure in [
    *((f"Accuracy, {used}", pipeline[pipeline.used == used], "percent") for used in widths),
    (f"{split_both_ways}: share caught", real[real.attack == split_both_ways], "caught"),
]:
    for model, own in rows.groupby("model", sort=False):
        both = own.pivot(index="seed", columns="split", values=measure)
        table.append(
            (task, model, both.blocks.mean(), interval(both.random - both.blocks, log=False))
        )
show_table(
    pd.DataFrame(
        table, columns=["Task", "Detector", "By blocks (%)", "A random split adds (points)"]
    ),
    "flattery",
    "What a random split adds to each detector's score, with 95% intervals.",
)

# %% [markdown]
# ## The result

# %% tags=["remove-input"]
by_blocks = pipeline[pipeline.split == "blocks"]
for used, rows in by_blocks.groupby("used", sort=False):
    accuracy = rows.pivot(index="seed", columns="model", values="percent")
    say(f"**On {which_labels}, {used}.** {describe_best(accuracy, 'accuracy')}")
if not labels and (unequal := rare[rare.percent < 50]).seed.nunique() > 1:
    say(
        "**On such labels, averaged over the shares below a half.** "
        + describe_best(unequal.pivot_table("caught", "seed", "model"), "caught")
    )
caught = real[real.split == "blocks"].pivot_table("caught", "seed", "model")
heading = (
    f"On your labels, at {100 * false_alarms:g}% false alarms"
    if labels
    else "On the plain attacks, averaged"
)
say(
    f"**{heading}.** {describe_best(caught, 'caught')} The quantum "
    f"features differ from the same SVM without them by "
    f"{interval(caught['Quantum features'] - caught['RBF SVM'], log=False)} points.\n\n"
    f"The seeds redraw the device{'' if labels else ', the attacks'} and the split, but share one window of one recording. "
    "So these intervals say nothing about another."
)

# %% [markdown]
# These detectors see one meter. The [last chapter](15_stealthy_attacks.ipynb) gives them all the meters of a grid, and an attacker who knows its equations.
#
# ## Exercises
#
# **1.** A sag or a switching event is no attack, but it strays from the sinusoid too. How large must an attack be to stand out from this window's own disturbances?

# %% tags=["solution"]
own = abs(wave - sinusoid @ np.linalg.lstsq(sinusoid, wave)[0])
say(
    f"Half of the true samples lie within {number(np.median(own))} of the fit. But the "
    f"alarm has to stand at {number(np.quantile(own, 1 - false_alarms))} to keep to the "
    f"false-alarm rate, and our attacks have a size of {attack_size:g}. Move the window with "
    "`window_start`, and compare."
)

# %% [markdown]
# **2.** At one false sample in a thousand, what share of the best detector's alarms would be right?

# %% tags=["solution"]
recall = caught.mean().max() / 100
say(
    f"{0.001 * recall / (0.001 * recall + 0.999 * false_alarms):.0%}. When attacks are rare, the "
    "false-alarm rate decides whether anyone listens."
)
