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
# The [labels](10_kernel_labelling.ipynb) favour the quantum learner as far as the samples allow. The paper's own contribution is to go one step further, and search for the waveform that allows the most. Does its search find one, and would a simpler search do as well? This chapter follows section 6 of [Nader, Dubois and Kundur](https://doi.org/10.3389/fenrg.2023.1061602).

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
    number,
    say,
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
# ## What we test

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
# ## A family of waveforms
#
# A waveform is a Fourier series on an interval of length $L = 20$, with a separate disturbance $\varepsilon_i$ at each sample (the paper's Eqs. 3–5):
#
# $$
# y_i = a_0 + \sqrt{2} \sum_{j=1}^{m} \left[ a_j \cos\frac{2\pi j x_i}{L} + b_j \sin\frac{2\pi j x_i}{L} + \varepsilon_i \right], \qquad m = \lfloor L / \lambda \rfloor .
# $$
#
# The shortest wavelength $\lambda$ is set by hand. The search varies $\theta = (a, b, \varepsilon)$, which has more entries than there are samples. It starts from normal draws, with a standard deviation of $1/(2m+1)$ for $a$ and $b$, and 0.01 for $\varepsilon$. It stays within four deviations. Our copy of the paper lacks its Table 1, so those sizes and the population of 50 are second hand, from a [public reproduction](../book/bibliography.md). The series is that of Filip et al., who mean $1/(2m+1)$ as a variance; the [next chapter](12_detection.ipynb#other-readings) tries that too.
#
# Look at where $\varepsilon_i$ stands. Inside the sum it is counted $m$ times, so a short wavelength also means much more noise. The text suggests that it is added once. By default we follow the print, and we try both.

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
# A waveform's fitness is its [geometric difference](10_kernel_labelling.ipynb#the-hardest-labels) $g$. Differential evolution keeps a population, and challenges each member in turn. It builds a mutant from three others, mixes the mutant's entries with the member's, and keeps whichever is fitter. The mutation is a difference between members, so its steps shrink as the population closes in.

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
# From here on we use scipy's version of this loop, as the paper does. The paper lets it run for six hours, which says little about another machine, so we count evaluations of $g$.
#
# ## Against other searches
#
# The paper compares its search with no other, so this test is ours: a search has earned its place if it beats guessing. To afford the repeats, it runs by default on fewer points than the paper's 1,000.
#
# *Random search* keeps drawing waveforms as the first population was drawn, and keeps the best. Its *uniform* twin draws anywhere within the bounds. And $g$ is a smooth function of $\theta$, so one can simply climb it. With $u$ the top solution of $G^Q u = g^2 (G^C + rI)\, u$, scaled so that $u^\top (G^C + rI)\, u = 1$,
#
# $$
# \mathrm{d}(g^2) = u^\top \left( \mathrm{d}G^Q - g^2\, \mathrm{d}G^C \right) u ,
# $$
#
# and autograd does the rest. We charge *gradient ascent* three evaluations for each $g$ with its gradient.

# %%
methods = ["differential evolution", "random search", "uniform random search", "gradient ascent"]
other_noise = "once" if noise == "printed" else "printed"
other = Waveforms(race_wavelength, race_points, noise=other_noise, spread=spread)
entries = [(family, each, method) for method in methods for each in seeds]
entries += [(other, each, method) for method in methods[:2] for each in seeds]

jobs = [(waves, each, race_evaluations, method, 1.0, ridge) for waves, each, method in entries]
race = dict(zip(entries, in_parallel(partial(search, device=device), jobs, n_jobs), strict=True))


# %%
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
figure, ax = plt.subplots(figsize=(7.4, 3.3))
curves["relative"] = curves.g / curves.seed.map(
    dict(zip(seeds, best("random search"), strict=True))
)
lines(ax, curves, "evaluations", "relative", hue="method")
ax.yaxis.set_major_formatter("{x:g}")
ax.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
ax.minorticks_off()
ax.set(xscale="log", xlabel="Evaluations of $g$", ylabel="Best $g$ ÷ random search's final")
figure.legend(loc="outside right center")
climbs = curves[curves.method == "gradient ascent"].pivot(
    index="evaluations", columns="seed", values="g"
)
passes = (climbs > evolved).all(axis=1)
show_figure(
    figure,
    "race",
    f"The best geometric difference against the work done, at $\\lambda$ = {race_wavelength:g} on "
    f"{race_points} points. Each seed's device has a level of its own, so we divide by what its random "
    f"search ends at, {interval(best('random search'))}. Gradient ascent ends "
    f"{compared(best('gradient ascent'), evolved)} differential evolution, at "
    f"{interval(best('gradient ascent') / evolved)} times its $g$."
    + (
        f" Within {passes.idxmax()} evaluations it has passed evolution's final value in every seed."
        if passes.any()
        else ""
    ),
    curves,
)
gain = evolved / best("random search")
note = (
    f"The best seed has {number(gain.max())}. "
    f"Each search had {race_evaluations:,} evaluations on {race_points:,} points. The paper's had six "
    "hours on 1,000 points, and a longer search may do better."
)
_ = show_verdict(claim, gain, parameters, readings, note)

# %% [markdown]
# ## The evolved waveforms
#
# Now the paper's searches, one for each wavelength. By default they have its number of points, but a far smaller budget than its six hours. Their results are kept on disk, so the [next chapter](12_detection.ipynb) does not repeat them.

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
    "The first seed's evolved waveforms with their labels, after the paper's Figs. 4 to 6. Look at "
    "whether the two kinds of sample form patches, which a classical learner could find too.",
    pd.concat(shown),
)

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
# Would a much longer search change the picture? The `full` profile runs one, and so does setting `long_search`.

# %%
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
