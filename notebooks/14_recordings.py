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
# Do quantum features help to find false data in a voltage recording, when attacks are rare, or when the attacker has never heard of the quantum device? Part II used invented waveforms, as many false samples as true ones, and labels that were built for the quantum learner. We drop those conditions one at a time. The chapter goes beyond the experiment in section 7 of [Nader, Dubois and Kundur](https://doi.org/10.3389/fenrg.2023.1061602), who leave rare attacks and several channels to future work.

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
from gridqml.learn import Huber, use_cluster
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
    beats,
    describe_best,
    dots,
    escape,
    interval,
    leaders,
    listed,
    literal,
    number,
    offer,
    palette,
    percent_interval,
    say,
    show_advice,
    show_answer,
    show_figure,
    show_table,
    showing_warnings,
    use_style,
)
from gridqml.runtime import Stream
from gridqml.trial import RIVALS, Task, load_detectors, recall_at, train_detectors, train_rivals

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
# A recorder in a substation measures voltages or currents thousands of times a second. Each quantity is a *channel*, and one instant's readings are a *sample*. An attacker who reaches the link to the control room can replace some samples with false ones. A *detector* gives each sample a score, and raises an alarm when the score is high.
#
# By default the recording is a generated one. Its channels are three *phases*: a line's three alternating (AC) voltages, a third of a cycle apart. It has noise, harmonics, which distort the wave, and a short *sag*, a dip such as a distant fault causes. None of these is an attack, so a good detector ignores them.
#
# To run the chapter on [a recording of your own](../book/reference/own-recording.md), type `gridqml run recordings -p recording fault.cfg -p channels "[Va, Vb, Vc]"`. If a column of it marks real attacks, name that with `-p labels attack`. To enter [detectors of your own](../book/reference/own-model.md), add `-p models mine.py`.

# %% tags=["hide-input"]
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

# %% [markdown]
# A [Gram matrix](10_kernel_labelling.ipynb#two-ideas-of-alike), which compares every sample with every other, grows with the square of their number. So we work on a window of the recording.
#
# Each channel is centred and divided by its own amplitude there, so that nothing depends on whether the file is in volts or kilovolts. A sinusoid's amplitude is $\sqrt{2}$ times its standard deviation. We call the scaled readings $y$, and stretch the time $x$ to run from −10 to 10, as in the paper.

# %%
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
missing = whole[names].isna().sum().sum()
gaps = (
    f" Missing values in those channels: {missing:,}. Samples left out of the window for that "
    f"reason: {len(part) - len(samples):,}."
)
show_figure(
    figure,
    "recording",
    "The recording's first channel with the window shaded, and the window itself. "
    f"{source} has {len(whole):,} samples. The window holds {len(samples):,} of them, from "
    f"{samples.index[0]:.4g} to {samples.index[-1]:.4g} s, for {', '.join(map(escape, names))}."
    f"{gaps if missing else ''}",
    samples.reset_index(allow_duplicates=True),
)
offer(
    pd.DataFrame({"time_s": starts, "lowest": outline.min(), "highest": outline.max()}),
    "recording_outline",
    "The outline in the upper panel.",
)

# %% [markdown]
# Look for any stretch of the window where the readings change their size or shape. Such a disturbance is what an attack has to be told apart from.

# %% [markdown]
# ## Splitting by time
#
# A detector learns from *training* samples, has its settings chosen on *validation* samples, and is scored on *test* samples that it has never seen. The usual way to share them out is at random.
#
# In a recording that is too kind, because neighbouring samples are nearly equal. Almost every test sample then has a near copy in the training set, and a detector can pass by remembering. So we cut the window into 15 blocks of time, and deal out whole blocks: five to test, and ten to train, of which three validate. We keep the random split as well, to see how much it flatters.

# %%
block = np.arange(len(y)) * 15 // len(y)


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


# %% tags=["hide-input"]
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
# We begin with the paper's own recipe. Each sample sets the gates of a small quantum circuit, the [device](09_quantum_data.ipynb#the-device). The averages of measurements on its qubits are the sample's *quantum features*. With several channels a sample has more numbers, and the device gets one more qubit for each.
#
# The recipe alters no reading. It calls half of the samples false, and [chooses that half](10_kernel_labelling.ipynb#the-hardest-labels) to be easy to recognise from the quantum features, and hard from the raw samples. The *geometric difference* measures how much room there is for such a choice.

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

# %% [markdown]
# The [two networks](12_detection.ipynb#the-experiment) of Part II then learn the labels: one from the raw samples, and one from the quantum features. Beside them stand [three classical rivals](12_detection.ipynb#is-the-classical-learner-a-fair-one). One is a support-vector machine (SVM), which judges a sample by its likeness to training samples. Its radial basis function (RBF) kernel makes that likeness fall with distance. The other two look for periods in the labels.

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
# Read the left column first, since it is the test on unseen time. A detector that moves to the right under a random split gains from having seen a test sample's neighbours.

# %% [markdown]
# ## Rare attacks
#
# Real attacks are rare, and then accuracy is useless: at one false sample in a hundred, a detector that never raises an alarm scores 99%. The paper's recipe gives each sample a score, and calls the upper half false. We keep it, on all the channels and with no labels inverted, but call only a smaller share at the top false.
#
# Three numbers describe an alarm better than accuracy does. The *recall* $r$ is the share of false samples that it catches. The *false-alarm rate* $f$ is the share of normal samples that trip it. The *precision* is the share of its alarms that are right. If a share $s$ of the samples is false, right alarms come at the rate $sr$ and wrong ones at $(1 - s)f$, so
#
# $$
# \text{precision} = \frac{s\,r}{s\,r + (1 - s)\,f} .
# $$
#
# Lowering the alarm's threshold raises both $r$ and $f$, which traces the *precision–recall curve*. To compare detectors by one number, we set every threshold to give the same $f$ on the test samples, and report the recall as the share *caught*. That sets each alarm with hindsight; in service it would have to be set beforehand.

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
figure, panels = plt.subplot_mosaic(
    [[str(end) for end in ends], ["caught"] * len(ends)], figsize=(7.6, 6 + 0.1 * len(yours))
)
*axes, below = panels.values()
recalls, drawn = np.linspace(0.02, 1, 50), {}
for ax, percent in zip(axes, ends, strict=True):
    for model, rows in rare[rare.percent == percent].groupby("model", sort=False):
        curves = [
            precision_recall_curve(*pair) for pair in zip(rows.truth, rows.scores, strict=True)
        ]
        precision = np.array([[p[r >= level].max() for level in recalls] for p, r, _ in curves])
        drawn[percent, model] = pd.DataFrame(precision, rows.seed, recalls).stack()
        ax.plot(recalls, precision.T, color=COLOURS[model], linewidth=0.5, alpha=0.3)
        ax.plot(recalls, precision.mean(axis=0), color=COLOURS[model])
    ax.set(title=f"{percent:g}% false", xlabel="Recall", ylabel="Precision", ylim=(0, 1.03))
percents, entries = sorted(rare.percent.unique()), rare.groupby("model", sort=False)
for shift, (model, rows) in zip(np.linspace(-0.25, 0.25, len(entries)), entries, strict=True):
    at = rows.groupby("percent").caught
    _, low, high = zip(*(percent_interval(values) for _, values in at), strict=True)
    places = np.searchsorted(percents, at.mean().index) + shift
    below.vlines(places, low, high, color=COLOURS[model], linewidth=1.2)
    below.plot(places, at.mean(), "o", color=COLOURS[model], label=literal(model))
below.set(xlabel="False samples (%)", ylabel="Caught (%)", ylim=(-3, 103))
below.set_xticks(range(len(percents)), [f"{percent:g}" for percent in percents])
below.set_title(f"At {100 * false_alarms:g}% false alarms")
below.grid(False, axis="x")
figure.legend(loc="outside lower center", ncols=3)
fewest = min(truth.sum() for truth in rare.truth)
left_out = (
    " Pairs of a seed and a share that were left out, because their false samples fell into fewer "
    f"than three blocks: {clustered}."
)
show_figure(
    figure,
    "rare",
    "Precision against recall at the largest and the smallest share, with a thin line for each seed "
    "and a thick one for their mean. Below is the share that is caught, with 95% intervals. Curves coincide where detectors are equally "
    f"precise. A test set holds as few as {fewest} false samples, so the rare "
    f"end is noisy.{left_out if clustered else ''}",
    rare.drop(columns=["truth", "scores"]),
)
offer(
    pd.concat(drawn, names=["percent", "model", "seed", "recall"]).reset_index(name="precision"),
    "precision_recall",
    "The precision–recall curves themselves.",
)

# %% [markdown]
# A perfect detector's curve runs along the top of its panel, and a guess lies level at the share of false samples. In the lower panel, compare the detectors within each group. Labels that the recipe built still favour the quantum features, so a lead on those is no surprise.

# %% [markdown]
# ## Attacks that were not built for the detector
#
# A real attacker does simpler things. We alter the first channel in short bursts, which cover a fifth of the window, in five ways.
#
# An AC wave repeats, so what is normal depends on the position within the cycle, the *phase angle* $\varphi$. To give every detector a fair start, we find the grid's frequency, and replace the time by that angle. The frequency comes from all the window's unaltered samples, as if the defender had it from another meter. Samples may be missing, so we put each at its true time, take the peak of the spectrum, and refine it by least squares.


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


unaltered = given == 0 if labels else np.ones(len(y), bool)
frequency, explained, is_wave = fit_wave(time[unaltered], y[unaltered, 0])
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
# Each attack has the same size $a$, as a share of the amplitude. Within a burst it replaces the true reading $y$:
#
# | Attack | The false reading | What it imitates |
# |---|---|---|
# | Scaling | $(1 + a)\,y$ | A higher voltage |
# | Bias | $y + a$ | A sensor's offset |
# | Ramp | $y + 2au$, as $u$ runs from 0 to 1 through the burst | A drift |
# | Replay | The reading from one cycle and $a$ radians earlier | A shift of phase |
# | Harmonic | $y + a \sin 3\varphi$ | Distortion at three times the frequency |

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

# %% tags=["hide-input"]
if labels:
    shapes = pd.DataFrame({"time_s": time, "reading": wave, "false": given})
    figure, ax = plt.subplots(figsize=(7.6, 2.6))
    ax.plot(time, wave, color="0.5", linewidth=0.6)
    ax.plot(time[given == 1], wave[given == 1], ".", color="black", markersize=3)
    ax.set(xlabel="Time in the window (s)", ylabel="Scaled reading")
    caption = "The first channel, with a black dot on each sample that your labels mark as false."
else:
    cycle = time < (1 / frequency if is_wave else time[-1] / 10)
    shapes = pd.DataFrame({"time_s": time, "reading": wave} | attacks)[cycle]
    figure, axes = plt.subplots(2, len(attacks), figsize=(7.8, 3.4), sharex=True, sharey="row")
    for (top, bottom), attack in zip(axes.T, attacks, strict=True):
        top.plot(shapes.time_s, shapes.reading, color="0.6", linewidth=2)
        top.plot(shapes.time_s, shapes[attack], color="black", linewidth=0.8)
        top.set_title(attack)
        bottom.plot(shapes.time_s, shapes[attack] - shapes.reading, color="black", linewidth=1)
    axes[0, 0].set_ylabel("Scaled reading")
    axes[1, 0].set_ylabel("False − true")
    figure.supxlabel("Time in the window (s)", size="medium")
    caption = (
        "Each attack in black over the true samples in grey, and below it the difference. Here it "
        "covers the whole stretch, and in the experiment only the bursts. The ramp starts again "
        f"with each burst. The size $a$ is {attack_size:g}."
    )
show_figure(figure, "attack_shapes", caption, shapes)

# %% [markdown]
# Notice how little a false sample need differ from a true one. Where an attack leaves a sample nearly unchanged, no detector that looks at one sample can catch it.
#
# Each learner sees the phase angle and all the channels. We scale a cycle to $\pi/2$, after which [the device nearly repeats itself](09_quantum_data.ipynb#what-the-device-does-to-time). That gives the quantum features a hint that a cycle ends where it began.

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
# The five classical learners are [those of Part II](12_detection.ipynb#is-the-classical-learner-a-fair-one), without its Gaussian process, which reads only one channel. The quantum entry is here the same SVM, with the same tuning, on the device's features. So any difference between it and the RBF SVM is due to the features alone.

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

# %% [markdown]
# ### Which detector leads on which attack?
#
# An average over attacks can hide a detector that is strong on one and weak on the rest. So we judge each attack apart.
#
# Within a seed, all detectors face the same attack on the same split. We therefore subtract their scores seed by seed, and take the 95% interval of that *paired* difference. One detector clearly beats another if that interval lies above zero. A *leader* clearly beats every other. If there is none, the detectors that nobody clearly beats *tie* for first place.


# %%
blocked = real[real.split == "blocks"]
by_attack = {
    attack: rows.pivot_table("caught", "seed", "model", sort=False)
    for attack, rows in blocked.groupby("attack", sort=False)
}
caught = blocked.pivot_table("caught", "seed", "model", sort=False)  # averaged over the attacks

# %% tags=["hide-input"]
judged = by_attack | ({} if labels else {"Average": caught})
across = min(2, len(judged))
down = -(-len(judged) // across)
figure, axes = plt.subplots(
    down, across, figsize=(7.6, 0.4 + down * (0.5 + 0.19 * caught.shape[1])), sharey=True
)
for ax, (attack, scores) in zip(np.ravel(axes), judged.items(), strict=True):
    dots(ax, scores[caught.columns].melt(), "value", log=False, summary=percent_interval)
    for model in leaders(scores):
        row = caught.columns.get_loc(model)
        ax.axhspan(row - 0.5, row + 0.5, color="gold", alpha=0.2, linewidth=0, zorder=0)
    ax.set(title=attack, xlim=(-3, 103))
figure.supxlabel(f"False samples caught at {100 * false_alarms:g}% false alarms (%)", size="medium")
show_figure(
    figure,
    "attacks",
    "The share of false samples that each detector catches, "
    f"{'on your labels' if labels else 'for each way of forging the readings'}. Dots are "
    "repeats, and diamonds are means with 95% intervals. Shaded rows hold first place, alone or in a "
    "tie. *RBF SVM* is a standard classical learner, a support-vector machine, and *Quantum "
    "features* is the same learner on the outputs of a quantum circuit.",
    real,
)

# %% [markdown]
# Further right is better. Where several rows are shaded, the seeds cannot rank those detectors. Even a row with a low mean is shaded if its distance from the others varies widely between seeds. The tables give the same result in numbers.

# %% tags=["hide-input"]
means = pd.DataFrame({attack: scores.mean() for attack, scores in judged.items()})
show_table(
    means.rename_axis("Detector").reset_index(),
    "by_attack",
    f"The mean share of false samples caught, in percent, at {100 * false_alarms:g}% false alarms.",
    formats="{:.1f}".format,
)
table = []
for attack, scores in judged.items():
    tied = leaders(scores)
    gain = interval(scores["Quantum features"] - scores["RBF SVM"], log=False)
    table.append((attack, "A tie" if tied[1:] else "A leader", "; ".join(tied), gain))
show_table(
    pd.DataFrame(table, columns=["Attack", "Outcome", "In first place", "Quantum − SVM (points)"]),
    "leaders",
    "The leader, or the detectors that tie, with the highest mean first. The last column is what the "
    "quantum features add to the RBF SVM, with its 95% interval. A tie is no proof of equality: "
    "more seeds may break it.",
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
# An interval above zero marks a score that a random split would have overstated.

# %% [markdown]
# ## The result
#
# Here are the three experiments side by side, all on the split by blocks.


# %% tags=["hide-input"]
by_blocks = pipeline[pipeline.split == "blocks"]
for used, rows in by_blocks.groupby("used", sort=False):
    accuracy = rows.pivot(index="seed", columns="model", values="percent")
    say(f"**On {which_labels}, {used}.** {describe_best(accuracy, 'accuracy')}")
if not labels and (unequal := rare[rare.percent < 50]).seed.nunique() > 1:
    say(
        "**On such labels, averaged over the shares below a half.** "
        + describe_best(unequal.pivot_table("caught", "seed", "model"), "caught")
    )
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


# %% tags=["hide-input"]
def standing(word: str, contests: dict[str, pd.DataFrame]) -> str:
    """Where the quantum features lead, tie and trail. ``word`` goes before the contests' names."""
    places = {}
    for name, scores in contests.items():
        first = leaders(scores)
        place = "tie for first place" if first[1:] else "beat every other detector"
        if better := [k for k in first if beats(scores, k, "Quantum features")]:
            place = f"trail *{escape(better[0])}*"
        places.setdefault(place, []).append(name.lower())
    return ", and ".join(f"{place} {word} {listed(where)}" for place, where in places.items())


def answer(by_attack: dict, built: dict, false_alarms: float) -> str:
    """Both hold tables of seeds by detectors. With a reader's labels, none are ``built``."""
    mean = sum(by_attack.values()) / len(by_attack)
    ours, plain = mean["Quantum features"], mean["RBF SVM"]
    gain = interval(ours - plain, log=False)
    effect = gain.against(0, "a clear loss", "a clear gain", "no clear difference")
    size = (
        f"{100 * false_alarms:g}% false alarms, a support-vector machine catches "
        f"{ours.mean():.0f}% of the false samples with these features and {plain.mean():.0f}% without: {effect} "
        f"(95% interval {number(gain.low)} to {number(gain.high)} points)."
    )
    if not built:
        return f"**Quantum features {standing('on', {'your labels': mean})}.** At {size}"
    wins = sum(leaders(scores) == ["Quantum features"] for scores in by_attack.values())
    return (
        f"**Quantum features are the clear winner on {wins or 'none'} of the {len(by_attack)} "
        f"ordinary attacks that we try.** They {standing('on', by_attack)}. Averaged over the attacks, at {size} "
        "Where the paper's recipe picks the false samples to suit them, they "
        f"{standing('with', built)}."
    )


built = {
    used: rows.pivot(index="seed", columns="model", values="percent")
    for used, rows in by_blocks.groupby("used", sort=False)
}

# %% tags=["remove-input"]
show_answer(answer(by_attack, {} if labels else built, false_alarms), figure="attacks")

# %% [markdown]
# ## What this means for an engineer

# %% tags=["remove-input"]
overall = sum(by_attack.values()) / len(by_attack)
helps = beats(overall, "Quantum features", "RBF SVM")
show_advice(
    "engineer",
    f"**To find false samples in a recorded waveform, {'try quantum features beside' if helps else 'start with'} a classical detector.** "
    f"At {100 * false_alarms:g}% false alarms, a standard learner (a support-vector machine) catches {overall['RBF SVM'].mean():.0f}% of them. "
    f"With a circuit's features it catches {overall['Quantum features'].mean():.0f}%, which is {'a clear' if helps else 'no clear'} gain.",
)

# %% [markdown]
# Judge a detector on attacks that were made without it in mind, and on time that it has not seen. Ask for the share caught at a false-alarm rate that your operators can bear, and ask for it attack by attack. To learn what quantum features add, compare with the same learner without them.
#
# Put a residual detector into every such trial. It needs no examples of attacks, whereas each learner here was trained on the very kind that it was tested on.
#
# The chapter does not show how any detector fares on another recording, on a new kind of attack, or with a threshold that was fixed beforehand. The quantum features are exact and simulated, with no hardware noise. Every detector judges one sample at a time, and one that watched a whole burst could do better.
#
# These detectors also see only one place in the grid. The [next chapter](15_stealthy_attacks.ipynb) gives them all of its meters, and an attacker who knows its equations.
#
# ## Exercises
#
# **1.** A sag or a switching event is no attack, but it strays from the sinusoid too. How large must an attack be to stand out from this window's own disturbances?

# %% tags=["solution"]
own = abs(wave - sinusoid @ np.linalg.lstsq(sinusoid[unaltered], wave[unaltered])[0])[unaltered]
say(
    f"Half of the true samples lie within {number(np.median(own))} of the fit. But the "
    f"alarm has to stand at {number(np.quantile(own, 1 - false_alarms))} to keep to the "
    f"false-alarm rate{'' if labels else f', and our attacks have a size of {attack_size:g}'}. Move "
    "the window with `window_start`, and compare."
)

# %% [markdown]
# **2.** At one false sample in a thousand, what share of the best detector's alarms would be right?

# %% tags=["solution"]
recall = caught.mean().max() / 100
say(
    f"{0.001 * recall / (0.001 * recall + 0.999 * false_alarms):.0%}. When attacks are rare, the "
    "false-alarm rate decides whether anyone listens."
)
