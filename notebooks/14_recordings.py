# ---
# jupyter:
#   gridqml:
#     cost: 15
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
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lombscargle
from sklearn.metrics import average_precision_score

from gridqml import fdi, quantum, report, trial
from gridqml.notebook import Results, draw_seeds, experiment, open_chapter
from gridqml.parameters import Channels, Column, Device, Epochs, Jobs, ModelsFile, Rate, Rates
from gridqml.parameters import Recording, SampleRate, Scheduler, Seconds, Seed, SeedCount
from gridqml.parameters import TextEncoding, Window
from gridqml.runtime import Stream, progress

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
n_seeds: SeedCount = 20  # independent repeats
epochs: Epochs = 150  # passes over the training rows
shares: Rates = [0.01, 0.5]  # shares of the samples that are false
attack_size: Rate = 0.1  # of the wave's amplitude
false_alarms: Rate = 0.01  # the share of normal samples that may raise an alarm
n_jobs: Jobs = None  # processes to train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
page, quick = open_chapter("14_recordings", "0.4.0", globals())

# %% [markdown]
# ## The recording
#
# A recorder in a substation measures voltages or currents thousands of times a second. Each quantity is a *channel*, and one instant's readings are a *sample*. An attacker who reaches the link to the control room can replace some samples with false ones. A *detector* gives each sample a score, and raises an alarm when the score is high.
#
# By default the recording is a generated one. Its channels are three *phases*: a line's three alternating (AC) voltages, a third of a cycle apart. It has noise, harmonics, which distort the wave, and a short *sag*, a dip such as a distant fault causes. None of these is an attack, so a good detector ignores them.
#
# To run the chapter on [a recording of your own](../book/reference/own-recording.md), type `gridqml run recordings -p recording fault.cfg -p channels "[Va, Vb, Vc]"`. If a column of it marks real attacks, name that with `-p labels attack`. To enter [detectors of your own](../book/reference/own-model.md), add `-p models mine.py`.


# %%
def read(
    recording: str, encoding: str, sample_rate: float | None, labels: str
) -> tuple[pd.DataFrame, pd.Series]:
    """The channels, and the marks: 1 for a sample that the column `labels` calls false."""
    if recording:
        whole = fdi.read_recording(recording, encoding, sample_rate, labels)
    elif labels:
        raise ValueError("labels names a column of your own recording. Give that recording too.")
    else:
        whole = fdi.example_recording(0)
    marks = whole.pop(labels) if labels else pd.Series(0, whole.index)
    return whole, marks


def choose_channels(whole: pd.DataFrame, channels: list[str]) -> pd.DataFrame:
    names = list(dict.fromkeys(channels)) or list(whole.columns[whole.max() > whole.min()][:3])
    if unknown := [name for name in names if name not in whole]:
        raise ValueError(f"There is no channel {unknown[0]!r}. The channels are: {list(whole)}.")
    if not names:
        raise ValueError("Every channel of the recording is constant.")
    return whole[names]


# %% [markdown]
# A [Gram matrix](10_kernel_labelling.ipynb#Two-ideas-of-alike), which compares every sample with every other, grows with the square of their number. So we work on a window of the recording.
#
# Each channel is centred and divided by its own amplitude there, so that nothing depends on whether the file is in volts or kilovolts. A sinusoid's amplitude is $\sqrt{2}$ times its standard deviation. We call the scaled readings $y$, and stretch the time $x$ to run from −10 to 10, as in the paper.


# %%
def complete_samples(part: pd.DataFrame, marks: pd.Series) -> pd.DataFrame:
    samples = part[marks[part.index].notna()].dropna()
    if len(samples) < 200:
        raise ValueError(f"The window holds {len(samples)} complete samples, and 200 are needed.")
    if flat := [name for name in samples if np.ptp(samples[name]) == 0]:
        raise ValueError(
            f"A channel is constant within the window: {flat}. Choose others, or move it."
        )
    return samples


def scale(samples: pd.DataFrame) -> dict[str, np.ndarray]:
    """Rounded, so that the file's unit does not reach even the last digit."""
    time = samples.index.to_numpy() - samples.index[0]
    y = (samples - samples.mean()) / (2**0.5 * samples.std())
    return {"time": time, "x": (20 * time / time[-1] - 10).round(7), "y": y.to_numpy().round(7)}


# %%
@experiment
def load(recording, encoding, sample_rate, channels, labels, window_start, window, models):
    with report.showing_warnings():
        whole, marks = read(recording, encoding, sample_rate, labels)
        yours = trial.load_detectors(models, taken=page.PALETTE)
    whole = choose_channels(whole, channels)
    part = whole.loc[whole.index[0] + window_start :].iloc[:window]
    samples = complete_samples(part, marks)
    return scale(samples) | {
        "whole": whole,
        "marks": marks,
        "samples": samples,
        "incomplete": len(part) - len(samples),
        "given": marks[samples.index].to_numpy(int) if labels else None,
        "yours": yours,
    }


data = load()
page.recording(data)

# %% [markdown]
# ## Splitting by time
#
# A detector learns from *training* samples, has its settings chosen on *validation* samples, and is scored on *test* samples that it has never seen. The usual way to share them out is at random.
#
# In a recording that is too kind, because neighbouring samples are nearly equal. Almost every test sample then has a near copy in the training set, and a detector can pass by remembering. So we cut the window into 15 blocks of time, and deal out whole blocks: five to test, and ten to train, of which three validate.

# %%
TOO_FEW = "The false samples fall into too few blocks. Raise the window or the shares."


def blocks(count: int) -> np.ndarray:
    """The block that each of so many samples lies in."""
    return np.arange(count) * 15 // count


def pose(rows: np.ndarray, truth: np.ndarray, seed: int, **about: object) -> trial.Task:
    """The task of learning which rows are false. We deal until each part holds both kinds."""
    rng, block = Stream.BLOCKS.rng(seed), blocks(len(rows))
    for _ in range(1000):
        dealt = rng.permutation(15)[block]
        test, train = dealt < 5, dealt >= 5
        validation = train & (dealt < 8)
        if all(np.ptp(truth[part]) for part in (test, validation, train & ~validation)):
            return trial.Task(rows, truth, train, test, seed, about, validation)
    raise ValueError(TOO_FEW)


# %% [markdown]
# Each kind of sample must therefore reach three blocks. If you gave labels of your own, we check that now.


# %%
def is_clustered(truth: np.ndarray) -> bool:
    return min(len(set(blocks(len(truth))[truth == kind])) for kind in (0, 1)) < 3


def refuse_clustered(given: np.ndarray | None, marks: pd.Series) -> None:
    if given is not None and is_clustered(given):
        times = marks.index[marks == 1] - marks.index[0]
        raise ValueError(
            f"The window holds {given.sum()} false samples of {len(given)}, in "
            f"{len(set(blocks(len(given))[given == 1]))} of its 15 blocks, and each kind of sample "
            f"must reach 3 blocks. The recording's false samples lie from {times.min():g} to "
            f"{times.max():g} s after its start. Set window_start and window to suit them."
        )


refuse_clustered(data.given, data.marks)
page.your_labels(data)

# %% [markdown]
# ## Rare attacks
#
# Real attacks are rare, and then accuracy is useless: at one false sample in a hundred, a detector that never raises an alarm scores 99%.
#
# Three numbers describe an alarm better. The *recall* $r$ is the share of false samples that it catches. The *false-alarm rate* $f$ is the share of normal samples that trip it. The *precision* is the share of its alarms that are right. If a share $s$ of the samples is false, right alarms come at the rate $sr$ and wrong ones at $(1 - s)f$, so
#
# $$
# \text{precision} = \frac{s\,r}{s\,r + (1 - s)\,f} .
# $$
#
# Lowering the alarm's threshold raises both $r$ and $f$. To compare detectors by one number, we set every threshold to give the same $f$ on the test samples, and report the recall as the share *caught*. That sets each alarm with hindsight; in service it would have to be set beforehand.


# %%
def rate(tested: pd.DataFrame, false_alarms: float) -> pd.DataFrame:
    """Each test as the percentage caught, and the area under its precision–recall curve."""
    pairs = list(zip(tested.truth, tested.scores, strict=True))
    return tested.drop(columns=["truth", "scores"]).assign(
        caught=[100 * trial.recall_at(*pair, false_alarms) for pair in pairs],
        average_precision=[average_precision_score(*pair) for pair in pairs],
    )


# %% [markdown]
# ## The paper's recipe
#
# Each sample sets the gates of a small quantum circuit, the [device](09_quantum_data.ipynb#The-device). The averages of measurements on its qubits are the sample's *quantum features*. With several channels a sample has more numbers, and the device gets one more qubit for each.
#
# The paper's recipe alters no reading. It [gives each sample a score](10_kernel_labelling.ipynb#The-hardest-labels) that is easy to learn from the quantum features, and hard from the raw samples, and calls the upper half false. We do that too, and also call only a small share at the top false. Unlike the paper, we invert no labels.


# %%
def quantum_features(rows: np.ndarray, seed: int) -> np.ndarray:
    return quantum.QuantumFeatures(rows.shape[1], seed, device=device)(rows)


def recipe_labels(rows: np.ndarray, seed: int, shares: list[float]) -> dict[float, np.ndarray]:
    features = quantum_features(rows, seed)
    grams = fdi.rbf_gram(rows, device=device), fdi.projected_gram(features, device)
    scores = fdi.label_scores(*grams)
    return {share: (scores >= np.quantile(scores, 1 - share)).astype(int) for share in shares}


# %% [markdown]
# The [two networks](12_detection.ipynb#The-experiment) of Part II then learn the labels: one from the raw samples, and one from the quantum features. Beside them stand [three classical rivals](12_detection.ipynb#Is-the-classical-learner-a-fair-one?). One is a support-vector machine (SVM), which judges a sample by its likeness to training samples. Its radial basis function (RBF) kernel makes that likeness fall with distance. The other two look for periods in the labels. This is a side question, so it takes only half of the seeds.


# %%
def on_features(task: trial.Task) -> trial.Task:
    """The same task, with each row's quantum features in its place."""
    columns = task.columns | {"model": "Quantum features"}
    return replace(task, x=quantum_features(task.x, task.seed), columns=columns)


def train_all(tasks: list[trial.Task], yours: list, epochs: int) -> pd.DataFrame:
    both = tasks + [on_features(task) for task in tasks]
    networks = trial.train_detectors(both, epochs, n_jobs=n_jobs, device=device)
    rivals = ["RBF SVM", "Periodic SVM", "Sum of sinusoids", *yours]
    return pd.concat([networks, trial.train_rivals(tasks, n_jobs, rivals, "average_precision")])


# %%
@experiment
def follow_recipe(data, seed, n_seeds, epochs, shares, false_alarms):
    rows, tasks, clustered = np.c_[data.x, data.y], [], 0
    given = None if data.given is None else {round(data.given.mean(), 4): data.given}
    for each in progress(draw_seeds(seed, max(2, n_seeds // 2))):
        for share, truth in (given or recipe_labels(rows, each, shares)).items():
            if is_clustered(truth):
                clustered += 1
            else:
                about = {"model": "Classical network", "percent": 100 * share}
                tasks.append(pose(rows, truth, each, **about))
    if not tasks:
        raise ValueError(TOO_FEW)
    tested = train_all(tasks, data.yours, epochs)
    return {"by_share": rate(tested, false_alarms), "clustered": clustered}


recipe = follow_recipe()
page.rare_attacks(recipe)

# %% [markdown]
# The recipe builds its labels from the very circuit that the quantum learner is given, so a lead on those would be no surprise.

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
def forge(
    wave: np.ndarray, time: np.ndarray, frequency: float | None, a: float, stretches: int
) -> dict[str, np.ndarray]:
    """Each attack's false readings, over the whole window. With no AC wave there is no frequency."""
    into_burst = (np.arange(len(wave)) * stretches / len(wave)) % 1
    attacks = {"Scaling": (1 + a) * wave, "Bias": wave + a, "Ramp": wave + 2 * a * into_burst}
    if frequency:
        late = (2 * np.pi + a) / (2 * np.pi * frequency)  # a cycle, and a little more
        whole_cycles = max(1, frequency * time[-1] // 1) / frequency
        attacks["Replay"] = np.interp(time - late, time, wave, period=whole_cycles).round(7)
        attacks["Harmonic"] = wave + a * np.sin(3 * phase_angle(time, frequency))
    return attacks


def phase_angle(time: np.ndarray, frequency: float) -> np.ndarray:
    return (2 * np.pi * frequency * time).round(7)


def bursts(count: int, seed: int, stretches: int) -> np.ndarray:
    """1 for the samples in a fifth of the window's stretches, and 0 for the others."""
    stretch = np.arange(count) * stretches // count
    return (Stream.ATTACKS.rng(seed).permutation(stretches)[stretch] < stretches / 5).astype(int)


# %% [markdown]
# Each learner sees the phase angle and all the channels. We scale a cycle to $\pi/2$, after which [the device nearly repeats itself](09_quantum_data.ipynb#What-the-device-does-to-time). That gives the quantum features a hint that a cycle ends where it began.
#
# Labels of your own take the place of all five attacks.


# %%
def attack_window(
    data: Results, forge: Callable, size: float, seeds: list[int],
    attacked: int = 1, stretches: int = 150,
) -> dict:  # fmt: skip
    """A task for each seed and attack, which alters the first `attacked` channels."""
    time, y, is_forged = data.time, data.y, data.given is None
    unaltered = np.full(len(y), True) if is_forged else data.given == 0
    frequency, explained, is_wave = fit_wave(time[unaltered], y[unaltered, 0])
    clock = (
        phase_angle(time, frequency) % (2 * np.pi) / 4 if is_wave else (data.x + 10) * np.pi / 40
    )
    forgeries = [{"Your labels": y[:, 0]}]
    if is_forged:
        used = frequency if is_wave else None
        forgeries = [forge(wave, time, used, size, stretches) for wave in y.T[:attacked]]
    tasks, suspects = [], attacked if is_forged else y.shape[1]
    for each in seeds:
        truth = bursts(len(y), each, stretches) if is_forged else data.given
        for attack in forgeries[0]:
            altered = np.column_stack([*(one[attack] for one in forgeries), y[:, attacked:]])
            rows = np.c_[clock, np.where(truth[:, None], altered, y)]
            tasks.append(pose(rows, truth, each, attack=attack, suspects=suspects))
    found = {"frequency": frequency, "explained": explained, "is_wave": is_wave}
    return found | {"attacks": forgeries[0], "tasks": tasks, "is_forged": is_forged}


# %%
@experiment
def pose_attacks(data, forge, seed, n_seeds, attack_size):
    return attack_window(data, forge, attack_size, draw_seeds(seed, n_seeds))


posed = pose_attacks()
page.wave_found(posed)
page.attack_shapes(data | posed)

# %% [markdown]
# Where an attack leaves a sample nearly unchanged, no detector that looks at one sample can catch it.
#
# ### Detectors that learn no attack
#
# An engineer would first fit the attacked channel on the normal training samples, and raise the alarm when a sample's *residual*, its distance from that fit, is large. One such fit takes the first 13 **harmonics**, by [Huber regression](02_datasets.ipynb#How-nearly-linear-is-the-map?), so that a disturbance in the training samples does not bend it. Another takes a sinusoid and **all the other channels**, so that a change which they share is less of a surprise.


# %%
def harmonics(seen: np.ndarray, phase: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The wave that fits the `normal` rows, and a copy of it that comes a little earlier."""
    multiples = np.outer(np.r_[phase, phase + 0.1], range(1, 14))
    basis = np.c_[np.ones(len(multiples)), np.cos(multiples), np.sin(multiples)]
    weighted = rows = basis[normal]
    for _ in range(10):  # a residual of over twice the median counts in proportion less
        fit = np.linalg.solve(weighted.T @ rows + 1e-4 * np.eye(27), weighted.T @ seen[normal])
        sizes = abs(seen[normal] - rows @ fit) + 1e-12
        weighted = rows * np.minimum(1, 2 * np.median(sizes) / sizes)[:, None]
    return (basis @ fit).reshape(2, -1)


# %%
def fit_harmonics(
    seen: np.ndarray, others: np.ndarray, phase: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    return harmonics(seen, phase, normal)[0]


def fit_all_channels(
    seen: np.ndarray, others: np.ndarray, phase: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    basis = np.c_[np.ones(len(seen)), np.cos(phase), np.sin(phase), others]
    return basis @ np.linalg.lstsq(basis[normal], seen[normal])[0]


def fit_mean(seen: np.ndarray, _: np.ndarray, __: np.ndarray, normal: np.ndarray) -> np.ndarray:
    return np.full(len(seen), seen[normal].mean())


# %% [markdown]
# A sag defeats a fixed wave, since its true samples stray further than the false ones do. So two more fits follow the recording, and neither reads a test sample's label.
#
# - The **tracking** fit rescales and shifts the wave to match the cycle before a sample, and again the cycle after it, and keeps the nearer value. It minimises absolute errors, so a short burst hardly moves it, but an attack that fills much of a cycle will drag it along.
# - The **sag-aware** fit does that only near a sag that every other AC channel shows: a change of over 5% in its amplitude. Elsewhere it keeps the fixed wave, and with no such channel it always does.


# %%
def samples_per_cycle(phase: np.ndarray) -> int:
    """Kept between 16 and half the window, so that a fit always has enough."""
    return int(
        np.clip(round(2 * np.pi / np.median(np.diff(phase) % (2 * np.pi))), 16, len(phase) / 2)
    )


def fit_tracking(
    seen: np.ndarray, others: np.ndarray, phase: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    waves, cycle = harmonics(seen, phase, normal).T, samples_per_cycle(phase)
    cycles = sliding_window_view(np.c_[waves, seen], cycle, axis=0)  # one starts at each sample
    basis, target = np.split(cycles[..., :: 1 + cycle // 128], [2], axis=1)  # thinned, if dense
    weighted = basis
    for _ in range(10):  # least absolute errors, by reweighting
        gains = np.linalg.solve(weighted @ basis.mT + 1e-9 * np.eye(2), weighted @ target.mT)
        weighted = basis / abs(target - gains.mT @ basis).clip(0.005)
    starts = np.arange(len(seen)) - np.c_[[cycle - 1, 0]]
    before, after = np.sum(gains[starts.clip(0, len(gains) - 1), :, 0] * waves, axis=2)
    return np.where(abs(seen - before) < abs(seen - after), before, after)


# %%
def near_a_sag(others: np.ndarray, phase: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Whether each sample is within a quarter cycle of a sag or swell in all the AC channels."""
    half, witnesses = np.ones(samples_per_cycle(phase) // 2), []
    for channel in others.T:
        wave = harmonics(channel, phase, normal)[0]
        if np.var((channel - wave)[normal]) < np.var(channel[normal]) / 2:  # an AC wave
            gain = np.convolve(channel * wave, half, "same") / np.convolve(wave**2, half, "same")
            witnesses.append(np.convolve(abs(gain - 1) > 0.05, half, "same") > 0)
    return np.all(witnesses, axis=0) if witnesses else np.full(len(phase), False)


def fit_sags(
    seen: np.ndarray, others: np.ndarray, phase: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    tracking, fixed = (fit(seen, others, phase, normal) for fit in (fit_tracking, fit_harmonics))
    return np.where(near_a_sag(others, phase, normal), tracking, fixed)


# %% [markdown]
# A sample's score is the size of its own residual. Each fit is told which channels are attacked, as a learner is by its examples. Under labels of your own it watches them all.


# %%
def suspicion(residuals: np.ndarray) -> np.ndarray:
    """Each sample's score, from one channel's residuals in the order of time."""
    return abs(residuals)


def watch(task: trial.Task, fit: Callable, is_wave: bool, suspicion: Callable) -> np.ndarray:
    """Every sample's score under one kind of fit."""
    normal, readings, scores = task.train[task.labels[task.train] == 0], task.x[:, 1:], []
    phase = 4 * task.x[:, 0] * is_wave
    for channel in range(task.columns["suspects"]):
        seen, others = readings[:, channel], np.delete(readings, channel, axis=1)
        residuals = seen - fit(seen, others, phase, normal)
        scores.append(suspicion(residuals) / (np.median(abs(residuals[normal])) + 1e-9))
    return np.max(scores, axis=0)


# %%
def watch_all(tasks: list[trial.Task], is_wave: bool, suspicion: Callable) -> pd.DataFrame:
    fits, has_others = {"Distance from the mean": fit_mean}, tasks[0].x.shape[1] > 2
    if is_wave:
        fits = {"Harmonics' residual": fit_harmonics, "Tracking residual": fit_tracking}
        fits |= {"Sag-aware residual": fit_sags} if has_others else {}
    fits |= {"Residual on all channels": fit_all_channels} if has_others else {}
    tested = []
    for name, fit in progress(fits.items()):
        for task in tasks:
            scores, held = watch(task, fit, is_wave, suspicion), task.validation
            found = {"truth": task.labels[task.test], "scores": scores[task.test]}
            found["validation_score"] = average_precision_score(task.labels[held], scores[held])
            tested.append(task.columns | found | {"model": name, "seed": task.seed})
    return pd.DataFrame(tested)


@experiment
def try_residuals(posed, suspicion, false_alarms):
    return {"by_residual": rate(watch_all(posed.tasks, posed.is_wave, suspicion), false_alarms)}


watched = try_residuals()

# %% [markdown]
# The classical learner is the RBF SVM. The quantum entry is the same SVM, with the same tuning, on the device's features. So any difference between the two is due to the features alone. Both are shown examples of the attack, which no fit needs. On labels of your own, the [other learners of Part II](12_detection.ipynb#Is-the-classical-learner-a-fair-one?) join in.


# %%
def learn_all(tasks: list[trial.Task], others: list) -> pd.DataFrame:
    mapped = [on_features(task) for task in tasks]
    with_features = trial.train_rivals(mapped, n_jobs, ["RBF SVM"], "average_precision")
    classical = trial.train_rivals(tasks, n_jobs, ["RBF SVM", *others], "average_precision")
    return pd.concat([with_features.assign(model="Quantum features"), classical])


@experiment
def try_learners(data, posed, false_alarms):
    others = ["Nearest neighbours", "Gradient boosting", "Periodic SVM", "Sum of sinusoids"]
    tested = learn_all(posed.tasks, data.yours if posed.is_forged else others + data.yours)
    return {"by_learner": rate(tested, false_alarms)}


learned = try_learners()

# %% [markdown]
# ### Which detector leads on which attack?
#
# An average over attacks can hide a detector that is strong on one and weak on the rest. So we judge each attack apart.
#
# Within a seed, all detectors face the same attack on the same split. We therefore subtract their scores seed by seed, and take the 95% interval of that *paired* difference. One detector clearly beats another if that interval lies above zero. A *leader* clearly beats every other. If there is none, the detectors that nobody clearly beats *tie* for first place.

# %%
page.by_attack(learned | watched)

# %%
page.first_places(learned | watched)

# %% [markdown]
# ## Other events, and other attackers
#
# We wrote the last two fits with the generated sag in view, which flatters them. So we make four recordings that they were not designed for. In one, only the attacked phase sags, by 30%. In the others the wave jumps ahead by 10°, or rings for some milliseconds as a capacitor is switched in, or slows down as if a generator were lost. Each seed draws anew when its event begins.


# %%
def events(time: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Three phases like the generated ones, with another event in place of their sag."""
    rng = Stream.RECORDING.rng(seed, 1)
    since = time[:, None] - rng.uniform(0.2, 0.7) * time[-1]
    phase = 2 * np.pi * (50 * time[:, None] + rng.random() - np.arange(3) / 3)
    begun, noise = since >= 0, rng.normal(0, 0.01, phase.shape)

    def waves(angle: np.ndarray) -> np.ndarray:
        return np.sin(angle) + 0.03 * np.sin(5 * angle) + 0.02 * np.sin(7 * angle)

    ringing = begun * np.exp(-abs(since) / 0.005) * np.sin(2 * np.pi * 600 * since)
    clean = {
        "A sag on one phase": waves(phase) * (1 - begun * (since < 0.06) * [0.3, 0, 0]),
        "A phase jump": waves(phase + np.radians(10) * begun),
        "A capacitor's transient": waves(phase) + ringing * [0.5, -0.4, 0.2],
        "A drifting frequency": waves(phase - np.pi * begun * since**2),  # falls by 1 Hz a second
    }
    return {name: each + noise for name, each in clean.items()}


# %% [markdown]
# Two more conditions keep the chapter's window, and change the attacker. One alters two channels at once. The other's bursts are ten times as long, which is aimed at the tracking fit. The learners train afresh in every condition. To save time, the seeds take the five attacks in turn. A recording of your own gets only these two conditions.


# %%
def conditions(data: Results, is_generated: bool, seed: int) -> dict[str, tuple[Results, dict]]:
    """For each condition, a window, and the options of `attack_window`."""
    found, width = {}, data.y.shape[1]
    for name, y in events(data.time, seed).items() if is_generated else ():
        found[name] = Results(**scale(pd.DataFrame(y[:, :width], data.time)), given=None), {}
    if width > 1:
        found["Two channels attacked"] = data, {"attacked": 2}
    return found | {"Long bursts": (data, {"stretches": 15})}


# %%
@experiment
def try_elsewhere(
    data, posed, forge, suspicion, recording, seed, n_seeds, attack_size, false_alarms
):
    if not posed.is_forged:
        return {"by_condition": None}
    tasks = {}
    for turn, each in enumerate(progress(draw_seeds(seed, n_seeds))):
        for name, (window, options) in conditions(data, not recording, each).items():
            five = attack_window(window, forge, attack_size, [each], **options)["tasks"]
            task = five[turn % len(five)]
            tasks.setdefault(name, []).append(
                replace(task, columns=task.columns | {"condition": name})
            )
    tested = [learn_all(each, data.yours) for each in tasks.values()]
    tested += [watch_all(each, posed.is_wave, suspicion) for each in tasks.values()]
    return {"by_condition": rate(pd.concat(tested), false_alarms)}


elsewhere = try_elsewhere()
page.by_condition(elsewhere)

# %% [markdown]
# Nobody knows beforehand which event will come. So beside the RBF SVM, the answer at the top of this page sets the quantum features against one more rival, which the validation samples choose from the other detectors. It has the highest *average precision*, the mean precision over all recalls, across these conditions and the chapter's own, each counted once. That score flatters a learner that was tuned on it, and is not the share caught, so look at the figures too.


# %%
@experiment
def choose_rival(learned, watched, elsewhere):
    at_home = pd.concat([learned.by_learner, watched.by_residual]).assign(condition="As recorded")
    trials = pd.concat([at_home, elsewhere.by_condition])
    means = trials.pivot_table("validation_score", "condition", "model")
    return {"rival": means.mean().drop(["Quantum features", "RBF SVM"]).idxmax()}


chosen = choose_rival()

# %% tags=["remove-input"]
page.answer(recipe | learned | watched | elsewhere | chosen)

# %% [markdown]
# ## What this means for an engineer

# %% tags=["remove-input"]
page.advice(learned | watched | elsewhere | chosen)

# %% [markdown]
# Judge a detector on attacks that were made without it in mind, and on time that it has not seen. Ask for the share caught at a false-alarm rate that your operators can bear, and ask for it attack by attack. To learn what quantum features add, compare with the same learner without them.
#
# Put a residual detector into every such trial. It needs no examples of attacks, whereas each learner here was trained on the very kind that it was tested on. But a fit is only as good as its idea of normal, so try it on the disturbances that your own recorders have seen.
#
# On the five attacks, the seeds redraw the device, the bursts and the split, but share one window of one recording, so their intervals say nothing about another. Our other events are simulated too, and far tidier than a real fault. The chapter does not show how a detector fares on a new kind of attack, or with a threshold that was fixed beforehand. The quantum features are exact, with no hardware noise. The learners judge one sample at a time, whereas the two fits that follow the recording also read its neighbours, and so raise their alarm a cycle late. Where those fits beat the quantum features, then, they do so with more to go on: only the SVM without the features is a like-for-like rival.
#
# These detectors also see only one place in the grid. The [next chapter](15_stealthy_attacks.ipynb) gives them all of its meters, and an attacker who knows its equations.
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** A detector catches 65% of the false samples at 1% false alarms. If one sample in a thousand is false, what share of its alarms is right? Give a number between 0 and 1.

# %% tags=["exercise"]
my_precision = ...
page.check_precision(my_precision)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
page.check_precision(0.001 * 0.65 / (0.001 * 0.65 + 0.999 * 0.01), solution=True)

# %% [markdown]
# **2.** A sag is no attack, but it strays from the sinusoid too. The generated recording has one from 0.20 to 0.26 s. Move the window clear of it, and try the residual detectors again. Is it still worth allowing for sags? The settings in `quick` choose that recording, and keep this to seconds.

# %% tags=["exercise"]
my_window = load(quick, window=1200, window_start=...)
my_watch = try_residuals(quick, posed=pose_attacks(quick, data=my_window))
page.check_calm_window(my_window, my_watch)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
calm = load(quick, window=1200, window_start=1.0)
calm_posed = pose_attacks(quick, data=calm)
calm_watch = try_residuals(quick, posed=calm_posed)
page.check_calm_window(calm, calm_watch, solution=True)

# %% [markdown]
# **3.** An attack lasts for a burst, while noise changes from one sample to the next. Write a `suspicion` that looks at a sample's neighbours too. On your window from exercise 2, can you make the residual detectors catch more?

# %% tags=["exercise"]
my_suspicion = ...  # a function of the residuals; np.convolve gives a moving average
my_posed = pose_attacks(quick, data=my_window)
page.check_neighbours(try_residuals(quick, posed=my_posed, suspicion=my_suspicion), my_watch)


# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
def with_neighbours(residuals: np.ndarray) -> np.ndarray:
    return abs(np.convolve(residuals, [0.15, 0.7, 0.15], "same"))


smoothed = try_residuals(quick, posed=calm_posed, suspicion=with_neighbours)
page.check_neighbours(smoothed, calm_watch, solution=True)
