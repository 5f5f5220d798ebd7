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
# A quantum computer does not return $\langle Z \rangle$. It returns bits, and some of them are wrong. How many repeats does the QNN need, and what do hardware errors do to it? This chapter follows sections V-C1 and V-C2 of [Kaseb et al.](https://arxiv.org/abs/2311.06293), on the 4-bus system, with real counts from the simulator Qiskit Aer.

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
    compared,
    declare,
    interval,
    lines,
    number,
    say,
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
# ## What we test

# %% tags=["hide-input"]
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
# We train the [QNN](04_qnn.ipynb) three ways: with exact expectation values, with shots, and in a stronger form, with [output ranges that fit our data](04_qnn.ipynb#other-readings-of-the-qnn) and a larger learning rate.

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
# One run of the circuit, a *shot*, gives one bit for each qubit. The estimate of $\langle Z_i \rangle$ is the share of shots in which bit $i$ is 0, minus the share in which it is 1. It is a poll, and it has a poll's error. After $S$ shots,
#
# $$
# \operatorname{Var} \widehat{\langle Z_i \rangle} = \frac{1 - \langle Z_i \rangle^2}{S}.
# $$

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
# `QuantumLayer` does the same for a batch of rows when its engine is `aer`. This function puts a trained QNN on any engine, and returns its $\langle Z \rangle$ on the test rows.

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
# Like the paper, we compare the predictions from counts with the exact ones. We use 64 test rows for each seed.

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
    ax.set(xlabel="Shots $S$", ylabel="RMS sampling error (pu and degrees)")
axes[0].legend()
slope = np.polyfit(np.log(shown.shots), np.log(shown.rms), 1)[0]
show_figure(
    figure,
    "shots",
    "The error that sampling adds to the predictions, after the paper's Fig. 10, on a linear and "
    f"on a logarithmic axis. The fitted exponent is {number(slope)}, where the law has −0.5.",
    sampling,
)
note = (
    "The sampling law makes this true of any circuit, and the error never stops falling. At 1,024 "
    f"shots the sampling MSE alone is {number(interval(by_shots[1024] / mse['linear']).value)} "
    "times linear regression's whole test MSE."
)
_ = show_verdict(enough_shots, by_shots[1024] / by_shots[16], parameters, note=note)

# %% [markdown]
# ## Training with shots
#
# In training, every value and every shifted circuit of the [parameter-shift rule](04_qnn.ipynb#gradients-on-a-quantum-computer) is a poll of its own. Aer would need hours for them all. So the `exact` engine, given `shots`, draws the values as joint counts of all six qubits, and draws each gradient from a normal distribution with the mean and variance that the shifted circuits would give. Here are both engines, many times over, on one row.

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
    "Training with shots and without, from the same first weights, for each seed. The test MSE "
    f"with shots is {interval(mse['shots'] / mse['exact'])} times that without.",
    curves.reset_index(),
)

# %% [markdown]
# ## Four hardware errors
#
# The paper names four errors and a level from 0 to 10%, and refers elsewhere for their definitions. Its text does not say what its Fig. 11 shows; we take the claim to be that they do harm. Our errors, at level $\eta$:
#
# | Error | What happens | One qubit's $\langle Z \rangle = \cos w$, after $R_y(w)$, becomes |
# |---|---|---|
# | Measurement | Each bit is read wrongly with probability $\eta$ | $(1 - 2\eta)\cos w$ |
# | Gate imperfection | Each rotation turns $\eta\pi$ too far | $\cos(w + \eta\pi)$ |
# | Depolarising | After each gate, its qubits become random with probability $\eta$ | $(1 - \eta)\cos w$ |
# | Amplitude damping | After each gate, each of its qubits decays to 0 with probability $\eta$ | $\eta + (1 - \eta)\cos w$ |
#
# We run the QNN that was trained without noise under each of them.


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
for name, column, style in [("Mean", "mean", "--"), ("Linear regression", "linear", ":")]:
    ax.axhline(mse[column].mean(), color=COLOURS[name], linestyle=style, label=name)
ax.set(xlabel="Level of the error (%)", ylabel="Test MSE (pu² and degrees²)")
figure.legend(loc="outside right center")
factors = "; ".join(f"{error}, {interval(values)}" for error, values in growth(noisy).items())
show_figure(
    figure,
    "hardware_noise",
    "The QNN's test error under each hardware error, after the paper's Fig. 11. Bands are 95% "
    f"intervals over seeds. At 10% it has grown by these factors: {factors}.",
    noisy.drop(columns="z"),
)
readings = {"a QNN with fitted ranges and a learning rate of 1e-3": growth(stronger).mean(axis=1)}
note = f"Without any noise its error is already {compared(mse['exact'], mse['mean'])} the mean's."
_ = show_verdict(noise_hurts, growth(noisy).mean(axis=1), parameters, readings, note)

# %% [markdown]
# ## What readout correction wins back
#
# A measurement error only shrinks $\langle Z \rangle$ by the factor $1 - 2\eta$. If $\eta$ is known, from calibrating the device, dividing by that factor removes the bias. The price is sampling noise that is larger by the same factor.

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
        (f"{100 * level:g}%", interval(rows.test_mse / start), interval(rows.corrected / start))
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
)

# %% [markdown]
# The other three errors act inside the circuit, where a correction of the read-out does not reach. From here on Part I keeps the shots and leaves the hardware errors out, which favours the quantum models. The [next chapter](06_qcnn.ipynb) builds the second of them.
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
