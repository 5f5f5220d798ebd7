# ---
# jupyter:
#   gridqml:
#     cost: 2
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
# # Labels from two kernels
#
# The paper has no recorded attacks. Instead it *chooses* which samples count as false, so that a quantum learner finds the choice as easy as possible and a classical one as hard. How does that work, and do the labels look as the paper says? This chapter follows section 5 of [Nader, Dubois and Kundur](https://doi.org/10.3389/fenrg.2023.1061602), who take the method from [Huang et al.](../book/bibliography.md)

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from gridqml.fdi import geometric_difference, label_scores, make_labels, projected_gram, rbf_gram
from gridqml.parameters import (
    Ridge,
    Samples,
    Seed,
    SeedCount,
    Share,
    Time,
    check,
    draw_seeds,
)
from gridqml.quantum import QuantumFeatures
from gridqml.report import (
    COLOURS,
    Claim,
    declare,
    dots,
    interval,
    labelled,
    lines,
    number,
    percent_interval,
    say,
    show_figure,
    show_verdict,
    use_style,
)

# %% tags=["parameters"]
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 40  # independent repeats
samples: Samples = 30  # how many samples are labelled
ridge: Ridge = 1e-3  # added to the classical Gram matrix's diagonal
flips: Share = 0.05  # the share of labels that are inverted
time: Time = 1.0  # how long the circuit's evolution runs

# %% tags=["hide-input"]
parameters = check(globals())
use_style({
    "Nearest neighbours": "orange", "Quantum features": "vermilion", "RBF SVM": "green",
    "Projected kernel": "vermilion", "Fidelity kernel": "violet",
})  # fmt: skip

# %% [markdown]
# ## What we test

# %% tags=["hide-input"]
claim = Claim(
    "fdi-separation",
    "Paper 2, section 5, Fig. 3",
    "The labels fall into clearer groups among the quantum features than in (x, y)",
    "Held-out accuracy of nearest neighbours, on quantum features − on (x, y), in points",
    null=0,
    side="above",
    tolerance=5,
    log=False,
    requires={"samples": 30, "flips": 0.05},
    family="detection-gap",
)
declare([claim])

# %% [markdown]
# ## A wave with a noisy half
#
# The paper's example is a 60 Hz wave that turns noisy after 0.1 s, sampled at 30 random times. It gives no amplitudes, so we take 1 for the wave and 0.3 for the noise.


# %%
def wave(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.sin(2 * np.pi * 60 * x) + (x > 0.1) * rng.normal(0, 0.3, len(x))


def draw_rows(each: int, count: int = samples) -> np.ndarray:
    rng = np.random.default_rng(each)
    x = np.sort(rng.uniform(0, 0.2, count))
    return np.c_[x, wave(x, rng)]


seeds = draw_seeds(seed, n_seeds)
rows = draw_rows(seeds[0])
chain = QuantumFeatures(seed=seeds[0], time=time)
features = chain(rows)

# %% [markdown]
# ## Two ideas of "alike"
#
# A *kernel* scores how alike two samples are, from 1 for equal down to 0. A kernel learner predicts that samples which are alike share a label. The table of all the scores is the *Gram matrix* $G$. The paper's two kernels have one form, and differ in where they measure distance: between the samples $(x, y)$, or between their [quantum features](09_quantum_data.ipynb#from-a-state-to-nine-numbers) $\phi(x, y)$.
#
# $$
# G^C_{ij} = e^{-\gamma \lVert (x_i, y_i) - (x_j, y_j) \rVert^2}, \qquad G^Q_{ij} = e^{-\gamma \lVert \phi(x_i, y_i) - \phi(x_j, y_j) \rVert^2}.
# $$
#
# The first is the *radial basis function* (RBF) kernel, and the second the *projected quantum kernel*. A larger $\gamma$ makes a kernel narrower. The paper gives no value, so we take 1 for the first kernel. For the second we take the reciprocal of nine times the features' variance. For comparison we add the better-known *fidelity kernel*, $|\langle \psi_i | \psi_j \rangle|^2$, from Qiskit Machine Learning. It is the overlap of the device's two whole states.

# %%
classical = np.exp(-cdist(rows, rows, "sqeuclidean"))
quantum = np.exp(-cdist(features, features, "sqeuclidean") / (9 * features.var()))
fidelity = FidelityStatevectorKernel(feature_map=chain.circuit().circuit).evaluate(rows)

assert np.allclose([classical, quantum], [rbf_gram(rows), projected_gram(features)])

# %% tags=["hide-input"]
grams = {"RBF": classical, "Projected quantum": quantum, "Fidelity": fidelity}
order = np.argsort(rows[:, 1])
figure, axes = plt.subplot_mosaic([list(grams), ["spectra"] * 3], figsize=(7.4, 5))
spectra = pd.DataFrame({name: np.linalg.eigvalsh(gram)[::-1] for name, gram in grams.items()})
spectra.index = pd.RangeIndex(1, samples + 1, name="rank")
colours = [COLOURS[name] for name in ["RBF SVM", "Projected kernel", "Fidelity kernel"]]
for (name, gram), colour in zip(grams.items(), colours, strict=True):
    image = axes[name].imshow(gram[np.ix_(order, order)], vmin=0, vmax=1, cmap="viridis")
    axes[name].set(title=name, xticks=[], yticks=[])
    axes["spectra"].semilogy(spectra[name].clip(1e-16), marker=".", color=colour, label=name)
figure.colorbar(image, ax=[axes[name] for name in grams], label="Similarity")
axes["spectra"].axhline(ridge, color="black", linestyle=":", label="the ridge")
axes["spectra"].set(xlabel="Rank", ylabel="Eigenvalue")
axes["spectra"].legend(loc="lower left", ncols=2)
show_figure(
    figure,
    "grams",
    "The three Gram matrices, with the samples in order of $y$, and their spectra. An eigenvalue "
    "says how easily the kernel learns one pattern of labels. Above the ridge lie "
    f"{(spectra['RBF'] > ridge).sum()} of RBF's, and {(spectra['Projected quantum'] > ridge).sum()} "
    "of the projected kernel's.",
    spectra.reset_index(),
)

# %% [markdown]
# ## The hardest labels
#
# A kernel finds a vector of labels $l$ hard to the degree that $l^\top G^{-1} l$ is large. So we look for the labels with the largest ratio of classical to quantum difficulty. That is an eigenvalue problem. The ratio's square root is the *geometric difference* $g$ (the paper's Eq. 6), and the top eigenvector $v$ gives each sample a score $l$ (its Eq. 1):
#
# $$
# g^2 = \left\lVert \sqrt{G^Q}\, (G^C + r I)^{-1} \sqrt{G^Q} \right\rVert, \qquad l = \sqrt{G^Q}\, v .
# $$
#
# The samples whose score $l$ is above the median are called false, and then a few labels are flipped, 5% in the paper. We make two repairs. As printed, the root in Eq. 1 also covers $v$, which cannot be meant. And the paper has no *ridge* $r$, a small number on the diagonal, without which $G^C$ cannot be inverted; we return to that below.

# %%
values, vectors = np.linalg.eigh(quantum)
root = vectors * np.sqrt(values.clip(0)) @ vectors.T
values, vectors = np.linalg.eigh(root @ np.linalg.inv(classical + ridge * np.eye(samples)) @ root)
g, scores = np.sqrt(values[-1]), root @ vectors[:, -1]
scores *= np.sign(scores[abs(scores).argmax()])  # an eigenvector's sign is arbitrary: fix it

# The library gets the same from one Cholesky factor, with no square root.
assert np.isclose(g, geometric_difference(classical, quantum, ridge), rtol=1e-4)
assert np.allclose(scores, label_scores(classical, quantum, ridge), atol=1e-3)
labels = make_labels(classical, quantum, seeds[0], flips, ridge)

# %% tags=["hide-input"]
dense = np.linspace(0, 0.2, 1200)
figure, axes = plt.subplots(2, 1, figsize=(7.2, 4.2), sharex=True, sharey=True)
axes[0].plot(dense, wave(dense, np.random.default_rng(seed)), color="0.3", linewidth=0.7)
axes[1].plot(dense, np.sin(2 * np.pi * 60 * dense), color="0.8", linewidth=1)
labelled(axes[1], rows, labels, size=50)
axes[0].set_ylabel("Reading $y$")
axes[1].set(xlabel="Time $x$ (s)", ylabel="Reading $y$")
figure.legend(loc="outside upper right", ncols=2)
show_figure(
    figure,
    "labels",
    f"The wave, and {samples} labelled samples of it, after the paper's Fig. 3. Here $g$ is "
    f"{number(g)}. Of the samples labelled false, {np.mean(rows[labels == 1, 0] > 0.1):.0%} lie in "
    f"the noisy half, and {np.mean(rows[:, 0] > 0.1):.0%} of all the samples do. The method knows "
    "nothing about noise or attacks.",
    pd.DataFrame({"x_s": rows[:, 0], "y": rows[:, 1], "label": labels}),
)

# %% [markdown]
# ## The mirror
#
# Nothing in the recipe is quantum. It takes any two kernels, and favours whichever is named second. Swap them, and it makes labels that favour the classical one.

# %%
mirror = make_labels(quantum, classical, seeds[0], flips, ridge)

# %% tags=["hide-input"]
plane = PCA(2).fit_transform(features)
figure, axes = plt.subplots(2, 2, figsize=(7.4, 5.2), sharex="col", sharey="col")
for (left, right), each, name in zip(
    axes, [labels, mirror], ["The paper's", "Mirror"], strict=True
):
    labelled(left, rows, each, size=45)
    labelled(right, plane, each, size=45)
    left.set(title=f"{name} labels, in $(x, y)$", ylabel="Reading $y$")
    right.set(title=f"{name} labels, in quantum features", ylabel="Second component")
left.set_xlabel("Time $x$ (s)")
right.set_xlabel("First principal component")
figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=2)
show_figure(
    figure,
    "mirror",
    "The paper's labels and their mirror, in $(x, y)$ and in the two directions in which the quantum "
    "features vary most. Swapping the kernels gives a $g$ of "
    f"{number(geometric_difference(quantum, classical, ridge))}, against {number(g)}.",
    pd.DataFrame(
        np.c_[rows, plane, labels, mirror], columns=["x_s", "y", "pc1", "pc2", "label", "mirror"]
    ),
)

# %% [markdown]
# ## Random in one space, grouped in the other?
#
# An eye is easily fooled by so few points, so we measure it. Each sample in turn is held out, and gets the majority label of its three nearest neighbours. Labels that form groups score well, and random ones score 50% or a little less, because the held-out sample's class is then the smaller one.


# %%
def accuracy(space: np.ndarray, labels: np.ndarray) -> float:
    # Asked about no new points, it leaves each point out of its own neighbours.
    _, neighbours = NearestNeighbors(n_neighbors=3).fit(space).kneighbors()
    return 100 * np.mean((labels[neighbours].mean(axis=1) > 0.5) == labels)


def trial(each: int, count: int = samples, unit: float = 1, swap: bool = False) -> dict[str, float]:
    rows = draw_rows(each, count) * [unit, 1]
    features = QuantumFeatures(seed=each, time=time)(rows)
    grams = [rbf_gram(rows), projected_gram(features)]
    labels = make_labels(*(grams[::-1] if swap else grams), each, flips, ridge)
    spaces = {"Quantum features": features, "(x, y)": rows}
    spaces["(x, y), standardised"] = StandardScaler().fit_transform(rows)
    shuffled = {"Shuffled labels": accuracy(rows, np.random.default_rng(each).permutation(labels))}
    return {name: accuracy(space, labels) for name, space in spaces.items()} | shuffled


# %% [markdown]
# Three other settings test the result: time in another unit, more samples, and the mirror labels.

# %%
settings = {
    "default": {},
    "time counted in cycles": {"unit": 60},
    "300 samples": {"count": 300},
    "mirror labels": {"swap": True},
}
results = {
    name: pd.DataFrame([trial(each, **setting) for each in seeds], index=seeds)
    for name, setting in settings.items()
}
gains = {name: table["Quantum features"] - table["(x, y)"] for name, table in results.items()}
gains["(x, y) standardised"] = (
    results["default"]["Quantum features"] - results["default"]["(x, y), standardised"]
)

# %% tags=["hide-input"]
tidy = pd.concat(results, names=["setting", "seed"]).melt(
    var_name="space", value_name="accuracy", ignore_index=False
)
tidy = tidy.reset_index().assign(
    model=lambda t: t.space.where(t.space == "Quantum features", "Nearest neighbours")
)
figure, axes = plt.subplots(2, 2, figsize=(7.6, 4.2), sharex=True, sharey=True)
for ax, (name, group) in zip(axes.flat, tidy.groupby("setting", sort=False), strict=True):
    dots(ax, group, "accuracy", "space", log=False, summary=percent_interval)
    ax.set_title(name.capitalize())
figure.supxlabel("Held-out accuracy (%)", size="medium")
show_figure(
    figure,
    "separation",
    "The accuracy of three nearest neighbours in each space. Small dots are seeds, and shuffled "
    "labels show chance. In seconds the time spans only 0.2, so both kernels see little but $y$; the "
    "second panel counts it in cycles of the wave instead. With the mirror labels the gain of the "
    f"quantum features is {interval(gains.pop('mirror labels'), log=False)} points.",
    tidy.drop(columns="model"),
)
plain = percent_interval(results["default"]["(x, y)"])
chance = results["default"]["Shuffled labels"].mean()
random = plain.against(chance, "do not", "do not", "do")
note = (
    f"The paper also says that the labels look random in (x, y). To nearest neighbours they {random}: "
    f"the accuracy there is {plain}%, where random labels give {chance:.0f}%."
)
_ = show_verdict(claim, gains.pop("default"), parameters, gains, note)

# %% [markdown]
# ## How much hangs on the ridge
#
# Most eigenvalues of $G^C$ are tiny, and the formula divides by them. With no ridge the smallest are mere rounding errors, which then decide the answer. With one, the ridge decides: as it shrinks, $g$ grows, and the labels move to other patterns. We compare each ridge's labels with ours. To catch rounding at work, we also compare them with their own after shuffling the rows.

# %%
ridges = []
for each in seeds[:10]:
    many = draw_rows(each, 200)
    pair = np.array([rbf_gram(many), projected_gram(QuantumFeatures(seed=each, time=time)(many))])
    ours = make_labels(*pair, flips=0, ridge=ridge)
    shuffle = np.random.default_rng(each).permutation(200)
    for r in 10.0 ** np.arange(-14, 2):
        try:
            theirs = make_labels(*pair, flips=0, ridge=r)
            again = make_labels(*pair[:, shuffle][:, :, shuffle], flips=0, ridge=r)
        except ValueError:  # rounding has made the matrix indefinite
            continue
        for name, other in {"from ours": ours, "after a shuffle": again[shuffle.argsort()]}.items():
            differ = np.mean(theirs != other)  # swapping the two classes is no change
            ridges.append(
                (each, r, geometric_difference(*pair, r), name, 100 * min(differ, 1 - differ))
            )
ridges = pd.DataFrame(ridges, columns=["seed", "ridge", "g", "labels", "changed_percent"])

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(7.6, 3))
lines(left, ridges[ridges.labels == "from ours"], "ridge", "g", hue="labels")
lines(right, ridges, "ridge", "changed_percent", hue="labels", log=False, summary=percent_interval)
left.set(xscale="log", xlabel="Ridge $r$", ylabel="Geometric difference $g$")
right.set(xscale="log", xlabel="Ridge $r$", ylabel="Labels that differ (%)")
for ax in (left, right):
    ax.locator_params("x", numticks=5)
figure.legend(handles=list(right.lines), loc="outside lower right", ncols=2)
typical = ridges.groupby("ridge").g.median()
show_figure(
    figure,
    "ridge",
    "The geometric difference and the labels against the ridge, on 200 samples. Over this range $g$ "
    f"runs from {number(typical.min())} to {number(typical.max())}, so a value of $g$ means little "
    "without its ridge. Unrelated labels would differ by 50%.",
    ridges,
)

# %% [markdown]
# So far the samples were given. The [next chapter](11_waveform_evolution.ipynb) searches for the waveform whose $g$ is largest.
#
# ## Exercises
#
# **1.** What is $g$ between a kernel and itself? Is a large $g$ special to quantum kernels? Try RBF against a narrower RBF.

# %% tags=["solution"]
say(
    f"Against itself it is {number(geometric_difference(classical, classical, ridge))}. With "
    r"$\gamma = 10$ in the quantum kernel's place it is "
    f"{number(geometric_difference(classical, rbf_gram(rows, 10), ridge))}, beside {number(g)} for "
    "the quantum kernel. Any kernel that resolves finer detail has a large $g$ against a "
    "coarser one."
)

# %% [markdown]
# **2.** Would the fidelity kernel have served as well as the projected one?

# %% tags=["solution"]
say(
    f"Its $g$ against RBF is {number(geometric_difference(classical, fidelity, ridge))}, beside "
    f"{number(g)}. It is a plain inner product of the states, so its rank is limited by the "
    f"number of qubits: here {(spectra['Fidelity'] > 1e-10).sum()} of its {samples} eigenvalues "
    "are above $10^{-10}$."
)
