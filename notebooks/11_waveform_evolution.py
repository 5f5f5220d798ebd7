# ---
# jupyter:
#   gridqml:
#     cost: 6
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
# # Evolving a waveform
#
# The paper [labels a waveform's samples](10_kernel_labelling.ipynb) as normal or false so as to favour a quantum learner, as far as those samples allow. Its own contribution is to search for the waveform that allows the most. Does that search, differential evolution, do better than guessing? This chapter follows section 6 of [Nader, Dubois and Kundur](https://doi.org/10.3389/fenrg.2023.1061602).

# %% tags=["hide-input"]
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator

from gridqml.fdi import Fitness, Waveforms, make_labels, projected_gram, rbf_gram, search
from gridqml.learn import use_cluster
from gridqml.parameters import (
    Device,
    Evaluations,
    Jobs,
    Noise,
    OptionalEvaluations,
    Points,
    Ridge,
    Scheduler,
    Seed,
    SeedCount,
    Share,
    Spread,
    Wavelength,
    Wavelengths,
    check,
    draw_seeds,
)
from gridqml.quantum import QuantumFeatures
from gridqml.report import (
    Claim,
    compared,
    declare,
    interval,
    labelled,
    lines,
    median_interval,
    number,
    say,
    show_answer,
    show_figure,
    show_table,
    show_verdict,
    use_style,
)
from gridqml.runtime import in_parallel

# %% tags=["parameters"]
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 6  # independent repeats
wavelengths: Wavelengths = [1.0, 2.5, 5.0]  # a waveform is evolved for each
points: Points = 1000  # samples of each evolved waveform
evaluations: Evaluations = 300  # of g, in each of those searches
long_search: OptionalEvaluations = None  # evaluations of one further, longer search
race_wavelength: Wavelength = 1.0  # where the searches are compared
race_points: Points = 300  # samples of a waveform there
race_evaluations: Evaluations = 500  # of g, for each search there
noise: Noise = "printed"  # ε inside the sum, as Eq. 4 prints it, or added once
spread: Spread = "deviation"  # what 1 / (2m + 1) is of the coefficients
ridge: Ridge = 1e-3  # added to the classical Gram matrix's diagonal
flips: Share = 0.05  # the share of labels that are inverted
n_jobs: Jobs = None  # processes to search on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
parameters = check(globals())
use_cluster(scheduler)
use_style()

# %% [markdown]
# ## A family of waveforms
#
# A search needs something to vary, and a score to raise. The score is the last chapter's [geometric difference](10_kernel_labelling.ipynb#the-hardest-labels) $g$. It says how much harder some labels can be for a classical learner than for one that sees the quantum features. It depends on where the samples lie, and so on the waveform.
#
# What varies is the waveform's shape. A grid's voltage is a sum of *harmonics*, sine waves at whole multiples of one frequency, with some noise on top. The paper builds its waveforms in the same way, as a Fourier series on an interval of length $L = 20$. At the time $x_i$ of sample $i$, the reading is (its Eqs. 3–5)
#
# $$
# \begin{aligned}
# y_i = a_0 + \sqrt{2} \sum_{j=1}^{m} \Big[ & a_j \cos\frac{2\pi j x_i}{L} \\
# & + b_j \sin\frac{2\pi j x_i}{L} + \varepsilon_i \Big] .
# \end{aligned}
# $$
#
# Here $a_0$ is a constant offset, and $a_j$ and $b_j$ set the size and phase of harmonic $j$. Each sample has a disturbance $\varepsilon_i$ of its own. Harmonic $j$ has a wavelength of $L / j$, and the series stops at a shortest wavelength $\lambda$, which is set by hand. So the number of harmonics, $m$, is $L / \lambda$ rounded down.

# %% tags=["hide-input"]
examples = []
figure, axes = plt.subplots(
    len(wavelengths), figsize=(7.2, 0.6 + 1.2 * len(wavelengths)), sharex=True, squeeze=False
)
for (ax,), each in zip(axes, wavelengths[::-1], strict=True):
    waves = Waveforms(each, points, noise=noise, spread=spread)
    drawn = waves.draw(np.random.default_rng(seed), 1)[0]
    example = pd.DataFrame(waves.rows(drawn), columns=["x", "y"])
    drawn[-points:] = 0
    example["harmonics"] = waves.rows(drawn)[:, 1]
    ax.plot(example.x, example.y, ".", color="0.6", markersize=2, label="samples")
    ax.plot(example.x, example.harmonics, label="the harmonics alone")
    ax.set(title=f"$\\lambda$ = {each:g}, $m$ = {waves.harmonics}", ylabel="Reading $y$")
    examples.append(example.assign(wavelength=each))
ax.set_xlabel("Time $x$ (no unit)")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper right", ncols=2, markerscale=3)
show_figure(
    figure,
    "family",
    "A random waveform for each shortest wavelength, before any search.",
    pd.concat(examples),
)

# %% [markdown]
# A shorter wavelength lets the line turn more often. Now look at the scatter about it, and at where $\varepsilon_i$ stands in the equation. Inside the sum it is counted $m$ times, so a short wavelength also means much more noise. The paper's text suggests that it is added once. By default we follow the print, and we try both.
#
# One waveform is one vector, $\theta = (a, b, \varepsilon)$, with more entries than there are samples. The search starts from normal draws, with a standard deviation of $1/(2m+1)$ for $a$ and $b$, and 0.01 for $\varepsilon$. It stays within four deviations.
#
# Our copy of the paper lacks its Table 1, so those sizes and the population of 50 below are second hand, from a [public reproduction](../book/bibliography.md). The series is that of Filip et al., who mean $1/(2m+1)$ as a variance; the [next chapter](12_detection.ipynb#other-readings) tries that too. Here is the equation in code, checked against the library.

# %%
seeds = draw_seeds(seed, n_seeds)
family = Waveforms(race_wavelength, race_points, noise=noise, spread=spread)
theta = family.draw(np.random.default_rng(seed), 1)[0]

m, x = family.harmonics, np.linspace(-10, 10, race_points)
a, b, epsilon = np.split(theta, [m + 1, 2 * m + 1])
phases = 2 * np.pi * np.outer(x, np.arange(1, m + 1)) / 20
y = a[0] + np.sqrt(2) * (np.cos(phases) @ a[1:] + np.sin(phases) @ b)
y += (np.sqrt(2) * m if noise == "printed" else 1) * epsilon

assert np.allclose(np.c_[x, y], family.rows(theta))

# %% [markdown]
# ## Differential evolution
#
# *Differential evolution* is a search that needs only the score of each candidate, its *fitness*, and no derivatives. It keeps a *population* of 50 waveforms, and challenges each member in turn.
#
# 1. **Mutation.** Pick three other members, $\theta_1$, $\theta_2$ and $\theta_3$. Move the first by half the difference of the other two. The result, $\theta_1 + (\theta_2 - \theta_3) / 2$, is the *mutant*.
# 2. **Crossover.** Build a *trial* waveform, entry by entry. Take the mutant's entry with a chance of 70%, and otherwise the member's own.
# 3. **Selection.** Compute the trial's $g$. If it is larger than the member's, the trial takes the member's place.
#
# One pass through the population is a *generation*. The picture shows one challenge, as if $\theta$ had only two entries.

# %% tags=["hide-input"]
spots = {"$\\theta_1$": (3, 2.2), "$\\theta_2$": (2.4, 1.1), "$\\theta_3$": (0, 0.1)}
spots |= {"mutant": (4.2, 2.7), "member": (5.6, 0.6), "trial": (4.2, 0.6)}
figure, ax = plt.subplots(figsize=(6, 2.9))
for name, spot in spots.items():
    ax.plot(*spot, "o", color={"mutant": "C1", "trial": "C3"}.get(name, "C0"), markersize=8)
    ax.annotate(
        name, spot, (0, -17 if name == "trial" else 8), textcoords="offset points", ha="center"
    )
one, two, three, mutant, member, trial = spots.values()
for start, end, dashes in [
    (three, two, "-"),
    (one, mutant, "-"),
    (mutant, trial, (0, (4, 4))),
    (member, trial, (0, (4, 4))),
]:
    arrow = {"arrowstyle": "-|>", "color": "0.3", "linestyle": dashes, "shrinkA": 6, "shrinkB": 6}
    ax.annotate("", end, start, arrowprops=arrow)
ax.text(1.3, 0.35, "a difference")
ax.text(3.35, 2.1, "half of it")
ax.text(4.3, 1.7, "same first entry")
ax.text(4.65, 0.25, "same second entry")
ax.set(xlim=(-0.4, 6.5), ylim=(-0.2, 3.2), xticks=[], yticks=[])
ax.set(xlabel="First entry of $\\theta$", ylabel="Second entry")
show_figure(
    figure,
    "evolution_diagram",
    "One step of differential evolution. Each dot is a waveform. The solid arrows make the mutant, "
    "and the dashed ones show where this trial gets each of its entries.",
)

# %% [markdown]
# The step is a difference between members. So it is long while the population is spread out, and shrinks as the population closes in. Its direction is a guess, though, and among hundreds of entries few guesses point steeply uphill. The whole method takes a few lines.

# %%
fitness = Fitness(family, QuantumFeatures(seed=seeds[0]), ridge)
rng, limits = np.random.default_rng(seed), 4 * family.deviations

population = family.draw(rng)
fit = np.array([fitness(member) for member in population])
first = fit.copy()
for _ in range(3):  # generations
    for i, member in enumerate(population):
        one, two, three = population[rng.choice(np.delete(np.arange(50), i), 3, replace=False)]
        mutant = np.clip(one + (two - three) / 2, -limits, limits)
        trial = np.where(rng.random(len(member)) < 0.7, mutant, member)
        if (g := fitness(trial)) > fit[i]:
            population[i], fit[i] = trial, g

# %% tags=["remove-input"]
say(
    f"Three generations take the mean $g$ from {number(first.mean())} to {number(fit.mean())}, and "
    f"the best from {number(first.max())} to {number(fit.max())}."
)

# %% [markdown]
# A member is only ever replaced by a fitter one, so neither number can fall. That $g$ rises is therefore no evidence for the method. From here on we use scipy's version of this loop, as the paper does.
#
# ## What we test
#
# The paper compares its search with no other, so this test is ours: a search has earned its place if it beats guessing, for the same work. The paper lets it run for six hours, which says little about another machine. We count *evaluations* instead, the number of times that $g$ is computed.

# %% tags=["hide-input"]
claim = Claim(
    "fdi-evolution",
    "Paper 2, section 6, Figs. 4–6",
    "Differential evolution finds waveforms whose geometric difference is larger",
    "The best g, differential evolution ÷ random search, at equal evaluations",
    null=1,
    side="above",
    tolerance=0.1,
    requires={"race_points": 300},
    family="waveforms",
    summary="median",
    uninformative="The paper compares its search with no other. The race against random search is ours.",
)
declare([claim])

# %% [markdown]
# ## Against other searches
#
# We give three rivals the same number of evaluations. To afford the repeats, all run by default on fewer samples than the paper's 1,000.
#
# - **Random search** keeps drawing waveforms as the first population was drawn, and keeps the best. This is the guessing that evolution has to beat.
# - **Uniform random search** draws anywhere within the bounds, so its entries are larger on average.
# - **Gradient ascent** computes how $g$ changes with each entry of $\theta$, and steps uphill.
#
# The last needs a derivative. Recall the two [Gram matrices](10_kernel_labelling.ipynb#two-ideas-of-alike), $G^C$ and $G^Q$, which score how alike each pair of samples is to the classical and to the quantum learner. Write $C = G^C + rI$ for the first with its ridge, the small number $r$ on its diagonal.
#
# The last chapter found $g^2$ as the largest eigenvalue of $\sqrt{G^Q}\, C^{-1} \sqrt{G^Q}$. Moving a factor from one end of a product to the other keeps its eigenvalues, so $C^{-1} G^Q$ has the same ones. With $u$ its top eigenvector, $G^Q u = g^2 C u$, and so
#
# $$
# g^2 = \frac{u^\top G^Q\, u}{u^\top C\, u} .
# $$
#
# No other $u$ makes this ratio larger. At a maximum a small change of $u$ has no effect, so only the changes of the two matrices count. Scale $u$ so that the denominator is 1, and the quotient rule gives
#
# $$
# \mathrm{d}(g^2) = u^\top \left( \mathrm{d}G^Q - g^2\, \mathrm{d}G^C \right) u .
# $$
#
# Automatic differentiation, torch's *autograd*, carries this back to every entry of $\theta$ at once. We charge gradient ascent three evaluations for each $g$ with its gradient. Each seed draws a new quantum device, on which all four searches run.

# %%
methods = ["differential evolution", "random search", "uniform random search", "gradient ascent"]
other_noise = "once" if noise == "printed" else "printed"
other = Waveforms(race_wavelength, race_points, noise=other_noise, spread=spread)
entries = [(family, each, method) for method in methods for each in seeds]
entries += [(other, each, method) for method in methods[:2] for each in seeds]

jobs = [(waves, each, race_evaluations, method, 1.0, ridge) for waves, each, method in entries]
race = dict(zip(entries, in_parallel(partial(search, device=device), jobs, n_jobs), strict=True))


# %% tags=["hide-input"]
def best(method: str, waves: Waveforms = family) -> np.ndarray:
    return np.array([race[waves, each, method].history[-1] for each in seeds])


evolved = best("differential evolution")
other_name = {"once": "ε added once", "printed": "ε as printed"}[other_noise]
readings = {
    "against uniform random search": evolved / best("uniform random search"),
    other_name: best("differential evolution", other) / best("random search", other),
}

# %% tags=["hide-input"]
marks = np.unique(np.geomspace(1, race_evaluations, 60).round().astype(int))
curves = pd.DataFrame(
    [
        (method, each, k, race[family, each, method].history[k - 1])
        for method in methods
        for each in seeds
        for k in marks
    ],
    columns=["method", "seed", "evaluations", "g"],
)
figure, ax = plt.subplots(figsize=(6.8, 3.6))
curves["relative"] = curves.g / curves.seed.map(
    dict(zip(seeds, best("random search"), strict=True))
)
lines(ax, curves, "evaluations", "relative", hue="method")
for line, dashes in zip(ax.lines, ["-", "--", ":", "-."], strict=True):
    line.set_linestyle(dashes)
ax.yaxis.set_major_formatter("{x:g}")
ax.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
ax.minorticks_off()
ax.set(
    xscale="log",
    xlabel="Waveforms scored (evaluations of $g$)",
    ylabel="Best $g$ ÷ random search's final",
)
figure.legend(loc="outside lower center", ncols=2)
climbs = curves[curves.method == "gradient ascent"].pivot(
    index="evaluations", columns="seed", values="g"
)
passes = (climbs > evolved).all(axis=1)
show_figure(
    figure,
    "race",
    "Four searches for a waveform with a large geometric difference $g$, the room for a quantum "
    "learner's advantage. Each line is the best $g$ so far, as a multiple of what random search ends "
    f"at: the geometric mean of {n_seeds} repeats, in a band for its 95% interval. Evolution and random search "
    "start from the same 50 waveforms, so their lines coincide at first. One lucky repeat can lift "
    "a line above the median repeat.",
    curves,
)

# %% tags=["remove-input"]
say(
    f"These searches ran at $\\lambda$ = {race_wavelength:g}, on {race_points} samples. Each seed's "
    "device has a level of its own, which is why we divide by what its random search ends at, "
    f"{interval(best('random search'))}. Gradient ascent ends "
    f"{compared(best('gradient ascent'), evolved)} differential evolution, at "
    f"{interval(best('gradient ascent') / evolved)} times its $g$."
    + (
        f" Within {passes.idxmax()} evaluations it has passed evolution's final value in every seed."
        if passes.any()
        else ""
    )
)

# %% [markdown]
# Read the figure at its right edge, where every search has done the same work. A search whose whole band ends above 1 has done better than guessing. One lucky seed can lift a mean, so the verdict takes the median seed.

# %% tags=["hide-input"]
gain = evolved / best("random search")
note = (
    f"The best seed has {number(gain.max())}. "
    f"Each search had {race_evaluations:,} evaluations on {race_points:,} points. The paper's had six "
    "hours on 1,000 points, and a longer search may do better."
)
_ = show_verdict(claim, gain, parameters, readings, note)


# %% tags=["remove-input"]
def describe_race(
    evolved: np.ndarray, guessed: np.ndarray, climbed: np.ndarray, budget: int
) -> str:
    """The answer, from each seed's best g by evolution, random search and gradient ascent."""
    gain, climb = median_interval(evolved / guessed), interval(climbed / evolved)
    words = "does worse than", "does better than", "does not clearly beat"
    return (
        f"**In {budget:,} tries, the paper's search {gain.against(1, *words)} random guessing.** A "
        "waveform's score is its geometric difference, the room that it leaves for a quantum "
        f"learner's advantage. In the median repeat, the search ends at {number(gain.value, True)} "
        f"times the score of the best guess (95% interval {number(gain.low, True)} to "
        f"{number(gain.high, True)}). Gradient ascent, which follows the score uphill, "
        f"{climb.against(1, *words)} the paper's search, with {number(climb.value, True)} times "
        "its score on average."
    )


show_answer(
    describe_race(evolved, best("random search"), best("gradient ascent"), race_evaluations),
    figure="race",
)

# %% [markdown]
# ## The evolved waveforms
#
# Now the paper's own searches, one for each wavelength. By default they have its number of samples, but a far smaller budget than its six hours. We label each winner's samples by the last chapter's recipe. These are the data on which the [next chapter](12_detection.ipynb) trains its detectors, so the results are kept on disk.

# %%
families = [Waveforms(each, points, noise=noise, spread=spread) for each in wavelengths[::-1]]
entries = [(waves, each) for waves in families for each in seeds]
jobs = [(waves, each, evaluations, "differential evolution", 1.0, ridge) for waves, each in entries]
found = dict(zip(entries, in_parallel(partial(search, device=device), jobs, n_jobs), strict=True))

# %% tags=["hide-input"]
figure, axes = plt.subplots(
    len(families), figsize=(7.4, 0.6 + 1.7 * len(families)), sharex=True, squeeze=False
)
shown = []
for (ax,), waves in zip(axes, families, strict=True):
    rows = found[waves, seeds[0]].rows
    grams = rbf_gram(rows), projected_gram(QuantumFeatures(seed=seeds[0])(rows))
    labels = make_labels(*grams, seeds[0], flips, ridge)
    labelled(ax, rows, labels, size=10)
    g = found[waves, seeds[0]].history[-1]
    ax.set(title=f"$\\lambda$ = {waves.wavelength:g}, $g$ = {number(g)}", ylabel="Reading $y$")
    shown.append(
        pd.DataFrame(
            {"wavelength": waves.wavelength, "x": rows[:, 0], "y": rows[:, 1], "label": labels}
        )
    )
ax.set_xlabel("Time $x$ (no unit)")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper right", ncols=2, markerscale=2)
show_figure(
    figure,
    "waveforms",
    "The first seed's evolved waveforms with their labels, after the paper's Figs. 4 to 6.",
    pd.concat(shown),
)

# %% [markdown]
# Look at whether the two kinds of sample form patches or stripes, which a classical learner could find too. Then compare these waveforms with the random ones at the start of the chapter.
#
# How much of their $g$ is the search's doing? Read the table from left to right. The step to "Best of the first 50" is luck of the draw, since evolution has not yet begun. Only the last step is its work.

# %% tags=["hide-input"]
progress = pd.DataFrame(
    [
        (waves.wavelength, each, *result.history[[0, min(49, evaluations - 1), -1]])
        for (waves, each), result in found.items()
    ],
    columns=["wavelength", "seed", "first", "population", "evolved"],
)
table = progress.groupby("wavelength", sort=False)[["first", "population", "evolved"]].agg(interval)
table.columns = [
    "One random waveform",
    "Best of the first 50",
    f"After {evaluations:,} evaluations",
]
show_table(
    table.reset_index(names="λ"),
    "progress",
    "The geometric difference as each search goes on, with 95% intervals over seeds.",
    progress,
)

# %% [markdown]
# The intervals include the differences between the seeds' devices, which every column shares. Would a much longer search change the picture? The `full` profile runs one, and so does setting `long_search`.

# %% tags=["hide-input"]
if long_search:
    longer = search(
        families[-1], seeds[0], long_search, "differential evolution", 1.0, ridge, device
    )
    say(
        f"At $\\lambda$ = {families[-1].wavelength:g} the first seed reaches "
        f"{number(found[families[-1], seeds[0]].history[-1])} after {evaluations:,} "
        f"evaluations, and {number(longer.history[-1])} after {long_search:,}."
    )

# %% [markdown]
# ## What this means for an engineer
#
# Any search that keeps its best candidate draws a rising curve. Before you credit the method, give random search the same number of evaluations. And if the score is a smooth function that you can differentiate, try its gradient before a method that ignores it.
#
# A large $g$ is room for an advantage, on labels made to use that room. It is not a detection rate. The [next chapter](12_detection.ipynb#does-evolution-matter) measures whether evolving a waveform changes what the detectors achieve.
#
# This chapter does not show what six hours of evolution would find, or what other settings of the method would. Nor are these waveforms a grid's. A real voltage is one strong sine wave with small harmonics, while here all the harmonics are drawn alike.
#
# ## Exercises
#
# **1.** What do the searches actually change? Measure the size of $\varepsilon$ in each one's best waveform, in units of its starting deviation.

# %% tags=["solution"]
sizes = {
    method: np.mean(
        [race[family, each, method].theta[-race_points:].std() / 0.01 for each in seeds]
    )
    for method in methods
}
say(
    "; ".join(f"{method}: {size:.1f}" for method, size in sizes.items()).capitalize()
    + ". A random draw has 1, and the bounds allow 4."
)

# %% [markdown]
# **2.** How large can $g$ be at all? Bound it with the largest eigenvalue of $G^Q$ and the smallest of $G^C + rI$.

# %% tags=["solution"]
rows = race[family, seeds[0], "gradient ascent"].rows
top = np.linalg.eigvalsh(projected_gram(QuantumFeatures(seed=seeds[0])(rows)))[-1]
say(
    rf"$g \le \sqrt{{\lVert G^Q \rVert / r}}$, which is {number(np.sqrt(top / ridge))} for the "
    f"first seed's climbed waveform. Its $g$ is {number(best('gradient ascent')[0])}. The ridge "
    "sets the scale."
)
