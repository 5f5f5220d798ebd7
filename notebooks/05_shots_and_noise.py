# ---
# jupyter:
#   gridqml:
#     cost: 11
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
# # Shots and hardware noise
#
# A quantum computer does not return a number. It returns random bits, which must be averaged over many runs, or *shots*, and some of those bits are wrong. How many shots does the [quantum neural network](04_qnn.ipynb) (QNN) need, and what do hardware errors do to its predicted voltages? This chapter follows sections V-C1 and V-C2 of [Kaseb et al.](https://arxiv.org/abs/2311.06293), on the 4-bus system.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from qiskit_aer import AerSimulator
from tqdm import tqdm

from gridqml.grid import corrupt, load_grid, make_dataset
from gridqml.learn import LINEAR, MEAN, QNN, Fit, score, sweep, train, use_cluster
from gridqml.parameters import (
    Count,
    Device,
    Epochs,
    Jobs,
    Scheduler,
    Seed,
    SeedCount,
    Share,
    Shares,
    ShotCounts,
    Shots,
    check,
    draw_seeds,
)
from gridqml.quantum import ERRORS, QuantumLayer, hardware_noise, power_flow_circuit
from gridqml.report import (
    COLOURS,
    Claim,
    Interval,
    compared,
    declare,
    interval,
    lines,
    number,
    say,
    show_answer,
    show_figure,
    show_table,
    show_verdict,
    use_style,
)

# %% tags=["parameters"]
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 5  # independent repeats
epochs: Epochs = 1000  # passes over the training rows
corruption: Share = 0.1  # the share of training rows that are corrupted
shots: Shots = 1024  # measurements per circuit, in training and under noise
shot_counts: ShotCounts = [16, 64, 256, 1024, 4096, 16384]  # 16 and 1,024 are always tried
noise_levels: Shares = [0.025, 0.05, 0.1]  # of each error; 0 and 0.1 are always tried
test_rows: Count = 256  # how many of the 256 test rows go through Aer
n_jobs: Jobs = None  # processes to train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style({"Mean": "grey", "Linear regression": "orange", "QNN": "vermilion"})

# %% [markdown]
# ## Two kinds of error
#
# The QNN takes the loads as the angles of its gates. Each of its six qubits then gives a bit, which we count as $+1$ if it is 0 and as $-1$ if it is 1. The average of that sign is the expectation value $\langle Z \rangle$, and it is stretched to a voltage's magnitude, in per unit (pu), or to its angle. The last chapter computed it exactly. A real machine misses it in two ways, as any meter does.
#
# *Sampling error* is the meter's random scatter. It is there even on a perfect machine, and averaging more shots makes it smaller. *Hardware error*, or noise, is the meter's bias. It moves the average itself, so no number of shots removes it.
#
# The picture shows both, for one qubit and many shots.

# %% tags=["hide-input"]
true_z, misread, taken = 0.7, 0.1, np.unique(np.geomspace(4, 16384, 120).astype(int))
coins, polls = np.random.default_rng(seed), pd.DataFrame({"shots": taken, "true value": true_z})
figure, ax = plt.subplots(figsize=(6.8, 2.9))
for name, flips, colour in [
    ("perfect machine", 0, "C0"),
    (f"{misread:.0%} of bits misread", misread, "C1"),
]:
    for repeat in range(3):
        signs = np.where(coins.random(taken[-1]) < (1 + true_z) / 2, 1, -1)
        signs[coins.random(taken[-1]) < flips] *= -1
        polls[f"{name}, repeat {repeat}"] = average = signs.cumsum()[taken - 1] / taken
        ax.semilogx(taken, average, color=colour, linewidth=1, label="" if repeat else name)
ax.axhline(true_z, color="black", linestyle="--", linewidth=1, label="true value")
ax.set(xlabel="Shots so far", ylabel="Average sign so far")
ax.legend(loc="lower right")
show_figure(
    figure,
    "running_average",
    "The running average of one qubit's signs, three times on a perfect machine and three times on "
    "one that misreads some bits.",
    polls,
)

# %% [markdown]
# On the left, scatter hides the difference between the two machines. On the right, both have settled, but only one on the true value.
#
# ## What we test
#
# The paper says that the sampling error settles by 1,024 shots, and trains with that number. It also plots the QNN's error under four kinds of hardware error. We measure both by the mean squared error (MSE) of the predicted voltages.

# %% tags=["claims"]
paper = {"epochs": 1000, "corruption": 0.1, "test_rows": 256}
enough_shots = Claim(
    "pf-shots",
    "Paper 1, V-C1, Fig. 10",
    "By 1,024 shots the sampling error has levelled off",
    "Sampling MSE, 1,024 shots ÷ 16 shots",
    paper_value=0,
    tolerance=0.05,
    requires=paper,
    family="pure-quantum",
    value_from="ours",
    uninformative="It holds for any circuit, because the sampling MSE falls as one over the shots.",
)
noise_hurts = Claim(
    "pf-hardware-noise",
    "Paper 1, V-C2, Fig. 11",
    "Four kinds of hardware error, at up to 10%, make the QNN worse",
    "Test MSE of a QNN trained without noise, at 10% ÷ at 0%, averaged over the four errors",
    null=1,
    side="above",
    tolerance=0.1,
    requires=paper | {"shots": 1024},
    family="pure-quantum",
    uninformative="The paper plots these errors, but its text states no result. The claim is ours.",
)
declare([enough_shots, noise_hurts])

# %% [markdown]
# We need trained networks to measure. We train the QNN three ways: with exact expectation values, with shots, and in a stronger form, with [output ranges that fit our data](04_qnn.ipynb#other-readings-of-the-qnn) and a larger learning rate. Two classical baselines set the scale: always predicting the mean, and linear regression. Each seed repeats all this on load cases, or *rows*, of its own.

# %%
grid = load_grid("4-bus")
datasets = [corrupt(make_dataset(grid, each), corruption) for each in draw_seeds(seed, n_seeds)]
runs = (
    sweep(QNN(), datasets, training="exact")
    + sweep(QNN(shots=shots), datasets, training="shots")
    + sweep(QNN(ranges="rule"), datasets, learning_rate=1e-3, training="stronger")
    + sweep(MEAN, datasets, training="mean")
    + sweep(LINEAR, datasets, training="linear")
)
fits = train(runs, epochs, n_jobs=n_jobs, device=device)
scores = score(fits)
fitted = {name: [fits[k] for k in rows.index] for name, rows in scores.groupby("training")}
mse = scores.pivot(index="seed", columns="training", values="test_mse")

# %% [markdown]
# ## From counts to a number
#
# One shot gives one bit for each qubit. Measuring destroys the state, so the next shot runs the whole circuit again. A machine returns *counts*: how often it saw each string of six bits. The estimate of $\langle Z_i \rangle$ is the share of shots in which bit $i$ is 0, minus the share in which it is 1.
#
# This is an opinion poll, and it has a poll's error. A variance is the mean of the square minus the square of the mean. One shot's sign has the mean $\langle Z_i \rangle$, and its square is always 1, so its variance is $1 - \langle Z_i \rangle^2$. Averaging $S$ independent shots divides that by $S$. With a hat for the estimate,
#
# $$
# \operatorname{Var} \widehat{\langle Z_i \rangle} = \frac{1 - \langle Z_i \rangle^2}{S}.
# $$
#
# The typical error is the square root of this, so it falls as $1/\sqrt{S}$. One more correct digit costs a hundred times the shots.
#
# We get our counts from Aer, the simulator of the quantum-computing library Qiskit. It draws bits as a quantum computer would. Here is one trained QNN on one row.

# %%
circuit, inputs, weights = power_flow_circuit(6)
fit = fitted["exact"][0]
angles = np.arctan(fit.run.dataset.test.x[0])
values = dict(
    zip([*inputs, *weights], [*angles, *fit.estimator.weights_[0][0][0].tolist()], strict=True)
)

measured = circuit.assign_parameters(values).measure_all(inplace=False)
counts = AerSimulator().run(measured, shots=shots, seed_simulator=seed).result().get_counts()
bits = np.array([[int(bit) for bit in reversed(outcome)] for outcome in counts])  # qubit 0 is last
estimate = np.array(list(counts.values())) @ (1 - 2 * bits) / shots

# %% [markdown]
# Our library's `QuantumLayer` does the same for many rows at once. Its *engine* is what evaluates the circuit: `aer` takes counts, and `exact` computes the expectation values. The function `measure` puts a trained QNN on either, and returns its $\langle Z \rangle$ on the test rows. The last line checks our estimate against the exact value.

# %%
streams = np.random.default_rng(seed)  # a new stream of shots for every job


def measure(fit: Fit, rows: int = test_rows, **engine: object) -> np.ndarray:
    layer = QuantumLayer(circuit, inputs, weights, seed=streams.integers(2**32), **engine)
    layer.weight.data = torch.tensor(fit.estimator.weights_[0][0][0])
    return layer(torch.tensor(np.arctan(fit.run.dataset.test.x[:rows]))).detach().numpy()


def test_mse(fit: Fit, z: np.ndarray) -> float:
    return np.mean((fit.estimator.scaling_.y.invert(z) - fit.run.dataset.test.y[: len(z)]) ** 2)


assert np.allclose(estimate, measure(fit)[0], atol=6 / shots**0.5)

# %% [markdown]
# ## How many shots?
#
# Like the paper, we compare the predictions from counts with the same network's exact ones. The mean of their squared difference is the *sampling MSE*. It leaves out how far the network is from the true voltages.
#
# The variance above predicts it, once we allow for the output scaling. An angle is 8° times its expectation value, so its variance is 64 times as large. We use up to 64 test rows for each seed.

# %%
sampling = []
for fit in tqdm(fitted["exact"], leave=False):
    rows, stretch = min(64, test_rows), fit.estimator.scaling_.y.scale
    exact = measure(fit, rows)
    for count in sorted({*shot_counts, 16, 1024}):
        error = stretch * (measure(fit, rows, engine="aer", shots=count) - exact)
        law = np.mean(stretch**2 * (1 - exact**2)) / count
        sampling.append((fit.run.dataset.seed, count, np.mean(error**2), law))
sampling = pd.DataFrame(sampling, columns=["seed", "shots", "sampling_mse", "law"])
by_shots = sampling.pivot(index="seed", columns="shots", values="sampling_mse")

# %% tags=["hide-input"]
shown = sampling.assign(rms=sampling.sampling_mse**0.5, model="QNN")
law = sampling.groupby("shots").law.mean() ** 0.5
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3))
for ax, log in zip(axes, [False, True], strict=True):
    lines(ax, shown, "shots", "rms", log=log)
    ax.lines[0].set_label("Aer's counts")
    ax.plot(law, "--", color="black", linewidth=1, label=r"the $1/\sqrt{S}$ law")
    ax.set_xscale("log", base=2)
    ticks = law.index[:: -(-len(law) // 6)]
    ax.set_xticks(ticks, [f"{count:,}" for count in ticks], size=8)
    ax.set(xlabel="Shots $S$", ylabel="RMS error (pu and degrees)")
axes[0].legend()
slope = np.polyfit(np.log(shown.shots), np.log(shown.rms), 1)[0]
show_figure(
    figure,
    "shots",
    "The root-mean-square (RMS) error that sampling adds to the predictions, after the paper's "
    "Fig. 10, on a linear and on a logarithmic axis. Where the counts obey the law, the two lines "
    f"coincide. The fitted exponent is {number(slope)}, where the law has −0.5.",
    sampling,
)
note = (
    "The error never stops falling. At 1,024 shots "
    f"the sampling MSE alone is {number(interval(by_shots[1024] / mse['linear']).value)} "
    "times linear regression's whole test MSE."
)
_ = show_verdict(enough_shots, by_shots[1024] / by_shots[16], parameters, note=note)

# %% [markdown]
# Both panels hold the same numbers, and differ in their vertical axis. On the linear one a $1/\sqrt{S}$ curve seems to level off, wherever it is cut. On the logarithmic one it is a straight line, with no special point. So the number of shots has to come from the accuracy that you need, as in the first exercise.
#
# ## Training with shots
#
# Training needs the derivative of each output by each weight. The [parameter-shift rule](04_qnn.ipynb#gradients-on-a-quantum-computer) gets it from two more circuits, and each of those is a poll of its own. So every training step points in a slightly wrong direction.
#
# Aer would need hours for all those circuits. So the `exact` engine, given `shots`, imitates them. It draws the outputs as joint counts of all six qubits. It draws each gradient from a normal distribution, with the mean and variance that the shifted circuits would give.
#
# To check this short cut, we run both engines many times over on one row.

# %%
gradients = {}
for engine in ["aer", "exact"]:
    layer = QuantumLayer(circuit, inputs, weights, engine, shots, seed=seed)
    repeated = torch.tensor(np.tile(angles, (min(100, test_rows), 1)), requires_grad=True)
    layer(repeated).sum().backward()
    gradients[engine] = repeated.grad.numpy()

# %% tags=["hide-input"]
table = pd.DataFrame({"Derivative by": [f"angle {i}" for i in range(6)]})
for statistic, name in [(np.mean, "Mean"), (np.std, "Deviation")]:
    for engine, draws in gradients.items():
        table[f"{name}, {engine}"] = statistic(draws, axis=0)
show_table(
    table,
    "gradients",
    f"Parameter-shift gradients of the summed outputs at {shots:,} shots, over {len(repeated)} "
    f"repeats. With that many, a deviation is known to about {(2 * len(repeated)) ** -0.5:.0%}.",
)

# %% [markdown]
# Compare the columns in pairs. The means should agree, and so should the standard deviations, as closely as these few repeats allow. Now we can afford the whole training with shots.

# %% tags=["hide-input"]
curves = pd.DataFrame(
    {
        f"{name}, seed {fit.run.dataset.seed}": fit.history
        for name in ["shots", "exact"]
        for fit in fitted[name]
    },
    index=pd.RangeIndex(1, epochs + 1, name="epoch"),
)
figure, ax = plt.subplots(figsize=(6.4, 3.1))
ax.plot(curves.iloc[:, :n_seeds], color=COLOURS["QNN"], alpha=0.6, linewidth=3)
ax.plot(curves.iloc[:, n_seeds:], color="black", linewidth=0.7)
ax.legend(ax.lines[::n_seeds], [f"{shots:,} shots", "exact"])
ax.set(xlabel="Epoch", ylabel="Training MSE (pu² and degrees²)", ylim=(0, None))
show_figure(
    figure,
    "training",
    "Training with shots and without, from the same first weights, for each seed. Where shots "
    "make no difference, a thin line lies within its thick one. The test MSE "
    f"with shots is {interval(mse['shots'] / mse['exact'])} times that without.",
    curves.reset_index(),
)

# %% [markdown]
# Look for a thick line that leaves its thin one. Sampling errors in the gradient have no preferred direction, so over thousands of small steps they tend to cancel. A single prediction gets no such help.
#
# ## Four hardware errors
#
# The paper names four errors and a level from 0 to 10%, and refers elsewhere for their definitions. Its text does not say what its Fig. 11 shows; we take the claim to be that they do harm.
#
# The table gives our definitions, at level $\eta$. Its last column is the simplest example. One qubit starts at 0, and the gate $R_y(w)$ tilts it by the angle $w$, so that a perfect machine gives $\langle Z \rangle = \cos w$.
#
# | Error | What happens | $\cos w$ becomes |
# |---|---|---|
# | Measurement | Each bit is read wrongly with probability $\eta$ | $(1 - 2\eta)\cos w$ |
# | Gate imperfection | Each rotation turns $\eta\pi$ too far | $\cos(w + \eta\pi)$ |
# | Depolarising | After each gate, its qubits become random with probability $\eta$ | $(1 - \eta)\cos w$ |
# | Amplitude damping | After each gate, each of its qubits decays to 0 with probability $\eta$ | $\eta + (1 - \eta)\cos w$ |
#
# Each entry is a weighted average, or a changed angle. A misread bit has the opposite sign, so a share $1 - \eta$ of the shots average $\cos w$, and a share $\eta$ average $-\cos w$. A random qubit averages 0. A qubit that has decayed, like a capacitor that has lost its charge, always gives $+1$.
#
# In a meter's terms, measurement error and depolarising are errors of gain. Amplitude damping adds an offset, and gate imperfection is an error of phase. A measurement error strikes once, but the other three strike at gate after gate, and add up along the circuit.
#
# We take the QNN that was trained without noise, and run it under each error in turn.


# %%
def under_noise(fits: list[Fit], levels: list[float]) -> pd.DataFrame:
    results = []
    for fit in tqdm(fits, leave=False):
        noiseless = measure(fit, engine="aer", shots=shots)
        for error in ERRORS:
            results.append((fit.run.dataset.seed, error, 0.0, test_mse(fit, noiseless), noiseless))
            for level in levels:
                z = measure(
                    fit, engine="aer", shots=shots, noise_model=hardware_noise(error, level)
                )
                results.append((fit.run.dataset.seed, error, level, test_mse(fit, z), z))
    return pd.DataFrame(results, columns=["seed", "error", "level", "test_mse", "z"])


def growth(results: pd.DataFrame) -> pd.DataFrame:
    """Each seed's test MSE at 10% over that at 0%, with a column for each error."""
    table = results.pivot(index="seed", columns=["level", "error"], values="test_mse")
    return table[0.1] / table[0.0]


noisy = under_noise(fitted["exact"], sorted({*noise_levels, 0.1} - {0}))
stronger = under_noise(fitted["stronger"], [0.1])

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7, 3.3))
lines(ax, noisy.assign(percent=100 * noisy.level), "percent", "test_mse", hue="error", log=False)
baselines = {"Mean": mse["mean"].mean(), "Linear regression": mse["linear"].mean()}
for (name, level), style in zip(baselines.items(), ["--", ":"], strict=True):
    ax.axhline(level, color=COLOURS[name], linestyle=style, label=name)
ax.set(xlabel="Level of the error (%)", ylabel="Test MSE (pu² and degrees²)")
figure.legend(loc="outside right center")
factors = "; ".join(f"{error}, {interval(values)}" for error, values in growth(noisy).items())
show_figure(
    figure,
    "hardware_noise",
    "The mean squared error (MSE) of the quantum neural network's voltages under four kinds of "
    "hardware error, after the paper's Fig. 11. In the legend's order, bits are misread, gates turn "
    "too far, qubits become random, and qubits decay. Lower is better. Bands are 95% intervals over "
    "independent repeats. The level lines are two classical baselines: always predicting the "
    "mean, and linear regression.",
    noisy.drop(columns="z").assign(**baselines),
)
readings = {"a QNN with fitted ranges and a learning rate of 1e-3": growth(stronger).mean(axis=1)}
note = f"Without any noise its error is already {compared(mse['exact'], mse['mean'])} the mean's."
_ = show_verdict(noise_hurts, growth(noisy).mean(axis=1), parameters, readings, note)
say(f"At a level of 10%, the test MSE has grown by these factors: {factors}.")

# %% [markdown]
# All four curves start from the same point, the QNN with shots but no hardware error. Compare that point with the baselines first. The slopes then show which error costs most.
#
# ## What readout correction wins back
#
# A known error of gain can be calibrated out. A measurement error only shrinks $\langle Z \rangle$ by the factor $1 - 2\eta$. We can find $\eta$ by preparing known bits and counting how many are misread. Dividing by the factor then removes the bias.
#
# The price is that the scatter is divided by it too, and so grows. At $\eta = 0.5$ every bit is a coin toss, and nothing can be won back. Here we take $\eta$ as known exactly.

# %%
readout = noisy[(noisy.error == "measurement") & (noisy.level < 0.5)].copy()
by_seed = {fit.run.dataset.seed: fit for fit in fitted["exact"]}
readout["corrected"] = [
    test_mse(by_seed[row.seed], row.z / (1 - 2 * row.level)) for row in readout.itertuples()
]

# %% tags=["hide-input"]
start = readout[readout.level == 0].test_mse.values
table = pd.DataFrame(
    [
        (100 * level, interval(rows.test_mse / start), interval(rows.corrected / start))
        for level, rows in readout[readout.level > 0].groupby("level")
    ],
    columns=["Measurement error", "As measured", "Corrected"],
)
show_table(
    table,
    "readout_correction",
    "Test MSE as a multiple of that without measurement error, with 95% intervals. A value of 1 "
    "means that all was won back.",
    readout.drop(columns="z"),
    formats={"Measurement error": "{:g}%".format},
)

# %% [markdown]
# Compare the two columns: what remains above 1 after the correction is the larger scatter. The other three errors act inside the circuit, where a correction of the readout does not reach.


# %% tags=["remove-input"]
def answer(noise: Interval, sampling: Interval) -> str:
    """From two ratios of MSE: 10% noise over none, and 1,024 shots' over linear regression's."""
    finding = noise.against(
        1,
        "Hardware errors happen to improve this quantum neural network's voltages",
        "Hardware errors make the quantum neural network's voltages worse",
        "Hardware errors make no clear difference to this quantum neural network's voltages",
    )
    size = sampling.against(1, "smaller than", "larger than", "not clearly different from")
    first, second = (
        f"(95% interval: {number(each.low)} to {number(each.high)})" for each in (noise, sampling)
    )
    return (
        f"**{finding}.** At an error level of 10%, its mean squared error is {number(noise.value)} "
        f"times that of a perfect machine, averaged over four kinds of error {first}. Even a "
        "perfect machine adds a random error, which keeps falling with more shots. At the paper's "
        f"1,024 shots, that alone is {size} linear regression's whole mean squared error: "
        f"{number(sampling.value)} times as large {second}."
    )


show_answer(
    answer(interval(growth(noisy).mean(axis=1)), interval(by_shots[1024] / mse["linear"])),
    figure="hardware_noise",
)

# %% [markdown]
# ## What this means for an engineer
#
# Treat a quantum model's output as a meter reading, with a scatter and a bias. Decide what accuracy you need, and work out the shots from the variance. They are paid again for every prediction, while a classical model gives the same answer each time. Then ask about the machine's bias, which more shots will not cure.
#
# The chapter does not show what a particular quantum computer would do. Our errors are simulated, one kind at a time, and alike on every qubit and gate. A real machine has them all at once, at different levels. Nor did we train under hardware errors, which might let the weights absorb some of the bias.
#
# From here on Part I leaves the hardware errors out, which favours the quantum models. Its main comparisons keep the shots, and its wide searches use exact values. The [next chapter](06_qcnn.ipynb) builds the second of them.
#
# ## Exercises
#
# **1.** An angle is $8° \times \langle Z \rangle$. How many shots bring its sampling error down to the 0.0226° that the paper's Table II reports for the QNN, if $\langle Z \rangle$ is about 0.7?

# %% tags=["solution"]
needed = (1 - 0.7**2) * (2 / np.pi) * (8 / 0.0226) ** 2
at_1024 = 8 * np.sqrt((1 - 0.7**2) * (2 / np.pi) / 1024)
say(
    rf"The mean absolute value of a normal error is $\sqrt{{2/\pi}}$ of its deviation, so about "
    f"{round(needed, -3):,.0f} shots. At 1,024 shots even a perfect model would be out by "
    f"{at_1024:.2f}° on average."
)

# %% [markdown]
# **2.** Dividing by a constant fixed the measurement error. Could one constant also fix depolarising? Find how much each qubit's $\langle Z \rangle$ shrinks at 10%.

# %% tags=["solution"]
first = noisy[(noisy.seed == noisy.seed[0]) & (noisy.error == "depolarising")].set_index("level")
exact = measure(fitted["exact"][0])
shrunk = (first.z[0.1] * exact).sum(axis=0) / (exact**2).sum(axis=0)
say(
    f"The six qubits keep {', '.join(f'{share:.2f}' for share in shrunk)} of their values. The "
    "factor depends on how many gates lie behind each term of an output."
)
