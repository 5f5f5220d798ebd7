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
# The paper has no recorded attacks. Instead it *chooses* which samples count as false, so that a quantum learner finds the choice as easy as possible and a classical one as hard. How does that work, and do the chosen labels really favour the quantum side? This chapter follows section 5 of [Nader, Dubois and Kundur](https://doi.org/10.3389/fenrg.2023.1061602), who take the method from [Huang et al.](../book/bibliography.md)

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
    Interval,
    declare,
    dots,
    interval,
    labelled,
    lines,
    number,
    percent_interval,
    say,
    show_answer,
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
# ## A wave with a noisy half
#
# A detector learns from examples, each with a *label*: normal or false. Someone has to supply those labels. The paper's example is a 60 Hz wave that turns noisy after 0.1 s, sampled at 30 random times. It gives no amplitudes, so we take 1 for the wave and 0.3 for the noise.
#
# The obvious choice is to call the noisy half false. But anyone can see that by eye, so a quantum learner would have nothing to add. The paper wants labels that are plain only after the samples have passed through its [quantum device](09_quantum_data.ipynb#the-device). That device turns each sample, a time $x$ and a reading $y$, into nine quantum features.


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
# A *kernel* scores how alike two samples are, from 1 for equal down to 0. A kernel learner predicts that samples which are alike share a label. So the choice of kernel decides what it can learn easily.
#
# The usual kernel is a bell curve of the distance between two samples. The paper uses it twice, and changes only where the distance is measured: between the samples $(x, y)$ themselves, or between their [quantum features](09_quantum_data.ipynb#from-a-state-to-nine-numbers) $\phi(x, y)$. For samples $i$ and $j$, the classical score $G^C_{ij}$ and the quantum score $G^Q_{ij}$ are
#
# $$
# \begin{aligned}
# G^C_{ij} &= e^{-\gamma \lVert (x_i, y_i) - (x_j, y_j) \rVert^2}, \\
# G^Q_{ij} &= e^{-\gamma \lVert \phi(x_i, y_i) - \phi(x_j, y_j) \rVert^2}.
# \end{aligned}
# $$
#
# The double bars are the ordinary length of a vector. The first is the *radial basis function* (RBF) kernel. The second is the *projected quantum kernel*, so called because it keeps only nine numbers of the device's state.
#
# A larger $\gamma$ makes a kernel narrower. The paper gives no value, so we take 1 for the first kernel. For the second we take the reciprocal of nine times the features' variance, which fits the width to their spread. The picture scores one sample against others at the same time, as their reading moves away from it.

# %% tags=["hide-input"]
line = np.c_[np.full(201, 0.1), np.linspace(-2, 2, 201)]
along = chain(line)
alike = pd.DataFrame({"y": line[:, 1], "RBF": np.exp(-(line[:, 1] ** 2))})
alike["Projected quantum"] = np.exp(-((along - along[100]) ** 2).sum(1) / (9 * features.var()))
figure, ax = plt.subplots(figsize=(6.4, 2.7))
ax.plot("y", "RBF", data=alike, color=COLOURS["RBF SVM"])
ax.plot("y", "Projected quantum", "--", data=alike, color=COLOURS["Projected kernel"])
ax.set(xlabel="Reading $y$ of the other sample", ylabel="Similarity", ylim=(0, 1.05))
figure.legend(loc="outside upper right", ncols=2)
show_figure(
    figure,
    "similarity",
    "How alike each kernel finds a sample that reads 0 and one that reads $y$, both at 0.1 s.",
    alike,
)

# %% [markdown]
# The RBF score only falls with distance. The quantum score can rise again, because the device's qubits [swap back and forth](09_quantum_data.ipynb#what-the-device-does-to-time). Wherever the curves part, the kernels disagree about which samples belong together. The labels will be built from that disagreement.
#
# The table of a kernel's scores for every pair of samples is its *Gram matrix* $G$, with a row and a column for each sample. We compute both. For comparison we add the better-known *fidelity kernel*, from Qiskit Machine Learning. It is $|\langle \psi_i | \psi_j \rangle|^2$, the squared size of the inner product of the device's two whole states.

# %%
classical = np.exp(-cdist(rows, rows, "sqeuclidean"))
quantum = np.exp(-cdist(features, features, "sqeuclidean") / (9 * features.var()))
fidelity = FidelityStatevectorKernel(feature_map=chain.circuit().circuit).evaluate(rows)

assert np.allclose([classical, quantum], [rbf_gram(rows), projected_gram(features)])

# %% tags=["hide-input"]
grams = {"RBF": classical, "Projected quantum": quantum, "Fidelity": fidelity}
order = np.argsort(rows[:, 1])[:: int(np.ceil(samples / 60))]  # 60 samples at most
blocks = {name: gram[np.ix_(order, order)] for name, gram in grams.items()}
figure, axes = plt.subplots(1, 3, figsize=(7.4, 2.5))
for ax, (name, block) in zip(axes, blocks.items(), strict=True):
    image = ax.imshow(block, vmin=0, vmax=1, cmap="viridis")
    ax.set(title=name, xticks=[], yticks=[], xlabel="Sample $j$")
axes[0].set_ylabel("Sample $i$")
figure.colorbar(image, ax=axes, label="Similarity")
show_figure(
    figure,
    "gram_matrices",
    f"The three Gram matrices, for {len(order)} samples in order of their reading $y$.",
    pd.DataFrame({name: pd.DataFrame(block).stack() for name, block in blocks.items()})
    .rename_axis(["i", "j"])
    .reset_index(),
)

# %% [markdown]
# Each diagonal is bright, since a sample is like itself. A bright patch away from the diagonal marks samples whose readings differ, but which that kernel takes to be alike.
#
# ## What a kernel finds hard
#
# Give each sample a number to be learnt, positive for false and negative for normal, and collect them in a vector $l$. A kernel learner predicts with a weighted sum of its scores against the known samples. To fit them all, its weights $c$ must solve $G c = l$.
#
# A fit that needs large, opposing weights swings wildly between the samples, and predicts new ones badly. The usual measure of that difficulty is
#
# $$
# c^\top G\, c = l^\top G^{-1}\, l .
# $$
#
# If $G$ were a network's resistance matrix and $l$ its voltages, $c$ would be the currents, and this the power lost. Holding two tightly joined nodes at opposite voltages takes a great deal of power.
#
# Try two samples whose score is 0.99. Equal labels, $l = (1, 1)$, cost $2 / 1.99$, or about 1. Opposite labels, $l = (1, -1)$, cost $2 / 0.01 = 200$. These two patterns are the eigenvectors of that $G$, and 1.99 and 0.01 are its eigenvalues. So it is with any number of samples: each eigenvector is a pattern of labels, and a small eigenvalue makes it hard.
#
# An eigenvalue near zero would make the cost all but infinite. So we add a small number $r$, the *ridge*, to the diagonal of $G^C$, which raises every eigenvalue by $r$. The paper has none, and we [return to that below](#how-much-hangs-on-the-ridge).

# %% tags=["hide-input"]
spectra = pd.DataFrame({name: np.linalg.eigvalsh(gram)[::-1] for name, gram in grams.items()})
spectra.index = pd.RangeIndex(1, samples + 1, name="rank")
colours = [COLOURS[name] for name in ["RBF SVM", "Projected kernel", "Fidelity kernel"]]
figure, ax = plt.subplots(figsize=(6.8, 3))
for name, colour, marker in zip(grams, colours, "os^", strict=True):
    ax.semilogy(spectra[name].clip(1e-16), marker=marker, ms=3.5, color=colour, label=name)
ax.axhline(ridge, color="black", linestyle=":", label="the ridge")
ax.set(xlabel="Pattern of labels, from the easiest to the hardest", ylabel="Eigenvalue")
ax.legend(loc="lower left", ncols=2)
show_figure(
    figure,
    "grams",
    "The eigenvalues of the three Gram matrices, largest first. Above the ridge lie "
    f"{(spectra['RBF'] > ridge).sum()} of RBF's, and {(spectra['Projected quantum'] > ridge).sum()} "
    "of the projected kernel's.",
    spectra.reset_index().assign(ridge=ridge),
)

# %% [markdown]
# Note the logarithmic scale. The more slowly a line falls, the more patterns that kernel can learn.
#
# ## The hardest labels
#
# We want labels that are hard for the classical kernel and easy for the quantum one. So we divide one difficulty by the other, and look for the $l$ that makes the ratio largest. With $I$ the identity matrix,
#
# $$
# g^2 = \max_l \frac{l^\top (G^C + r I)^{-1}\, l}{l^\top (G^Q)^{-1}\, l} .
# $$
#
# The number $g$ is the *geometric difference*. Near 1 or below, no labels are much harder for the classical kernel than for the quantum one. A large $g$ says that some are. It says nothing of whether a real attack would have those labels.
#
# No search is needed to find them. Write $l = \sqrt{G^Q}\, v$, where the root is the symmetric matrix whose square is $G^Q$. The denominator becomes $v^\top v$, and the numerator $v^\top M v$, with
#
# $$
# M = \sqrt{G^Q}\, (G^C + r I)^{-1} \sqrt{G^Q} .
# $$
#
# Such a ratio is largest when $v$ is the eigenvector of $M$ with the largest eigenvalue, and that eigenvalue is $g^2$. These are the paper's Eqs. 1 and 6. As printed, the root in Eq. 1 also covers $v$, which cannot be meant.
#
# Each sample now has a score in $l$. Those above the median are called false. Then a few labels are flipped at random, 5% in the paper, so that no learner can be perfect.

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
noisy, clean = wave(dense, np.random.default_rng(seed)), np.sin(2 * np.pi * 60 * dense)
drawn = [
    pd.DataFrame({"x_s": rows[:, 0], "y": rows[:, 1], "label": labels, "series": "samples"}),
    pd.DataFrame({"x_s": dense, "y": noisy, "series": "noisy wave"}),
    pd.DataFrame({"x_s": dense, "y": clean, "series": "clean wave"}),
]
figure, axes = plt.subplots(2, 1, figsize=(7.2, 4.2), sharex=True, sharey=True)
axes[0].plot(dense, noisy, color="0.3", linewidth=0.7)
axes[1].plot(dense, clean, color="0.8", linewidth=1)
labelled(axes[1], rows, labels, size=50)
axes[0].set_ylabel("Reading $y$")
axes[1].set(xlabel="Time $x$ (s)", ylabel="Reading $y$")
figure.legend(loc="outside upper right", ncols=2)
show_figure(
    figure,
    "labels",
    f"The wave, and {samples} labelled samples of it, after the paper's Fig. 3. Here $g$ is "
    f"{number(g)}. Of the samples labelled false, {np.mean(rows[labels == 1, 0] > 0.1):.0%} lie in "
    f"the noisy half, and {np.mean(rows[:, 0] > 0.1):.0%} of all the samples do.",
    pd.concat(drawn).astype({"label": "Int64"}),
)

# %% [markdown]
# Compare the crosses with the grey line, which is the wave without noise. A sample can lie exactly on it and still be called false. The method knows nothing about noise or attacks.
#
# ## The mirror
#
# Nothing in the recipe is quantum. It takes any two kernels, and favours whichever is named second. Swap them, and it makes labels that favour the classical one. We call those the *mirror labels*. They are a control: if the advantage changes sides with them, it came from the labelling.
#
# Nine features cannot be drawn on a page. So the figure shows their first two *principal components*, the two directions in which they vary most.

# %%
mirror = make_labels(quantum, classical, seeds[0], flips, ridge)

# %% tags=["hide-input"]
components = PCA(2).fit_transform(features)
figure, axes = plt.subplots(2, 2, figsize=(7.4, 5.2), sharex="col", sharey="col")
for (left, right), each, name in zip(
    axes, [labels, mirror], ["The paper's", "Mirror"], strict=True
):
    labelled(left, rows, each, size=45)
    labelled(right, components, each, size=45)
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
        np.c_[rows, components, labels, mirror],
        columns=["x_s", "y", "pc1", "pc2", "label", "mirror"],
    ),
)

# %% [markdown]
# In each panel, ask whether dots lie beside dots and crosses beside crosses. The recipe aims for that at the top right, and for the mirror labels at the bottom left.
#
# ## What we test
#
# The paper says that its labels look random to a classical eye, while samples with the same label lie close together among the quantum features. It shows a picture, and gives no number. We turn that into a claim that can be measured, and state its rule here.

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
# ## Random in one space, grouped in the other?
#
# An eye is easily fooled by so few points, so we use the simplest learner there is, *nearest neighbours*. Each sample in turn is held out, and gets the majority label of the three samples closest to it. Its *accuracy* is the share that it gets right.
#
# Labels that form groups score well. Random ones score 50% or a little less, because the held-out sample's class is then the smaller one. We shuffle the labels to measure that level of chance.
#
# "Closest" depends on the space, and we try three: the quantum features, $(x, y)$ as it stands, and $(x, y)$ *standardised*, with both columns scaled to the same spread. Each seed draws new samples and a new device.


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
# Three other settings test the result. The first counts time in cycles of the wave, because in seconds it spans only 0.2, and both kernels see little but $y$. The second takes more samples, which gives every sample closer neighbours. The last takes the mirror labels.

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
panels = {"default": "The paper's labels", "mirror labels": "Labels with the roles swapped"}
spaces = {"(x, y)": "Time and reading", "Shuffled labels": "Chance"}
main = tidy[tidy.setting.isin(panels) & (tidy.space != "(x, y), standardised")]
main = main.assign(space=main.space.replace(spaces))
figure, axes = plt.subplots(1, 2, figsize=(7.2, 2.4), sharex=True, sharey=True)
for ax, (setting, title) in zip(axes, panels.items(), strict=True):
    dots(
        ax, main[main.setting == setting], "accuracy", "space", log=False, summary=percent_interval
    )
    ax.set(title=title, xlabel="Labels guessed right (%)")
show_figure(
    figure,
    "advantage",
    "How often a sample's label is guessed from its three nearest neighbours, among the quantum "
    "features or by its time and reading. The labels are built to favour the quantum features on "
    "the left, and the time and reading on the right. Dots are independent repeats, and diamonds "
    "are means with their 95% intervals.",
    main.drop(columns="model"),
)

# %% [markdown]
# Compare the order of the top two rows in the two panels. The samples, the device and the learner are the same in both, and only the labels differ. The next figure adds the other settings.

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 2, figsize=(7.6, 4.2), sharex=True, sharey=True)
for ax, (name, group) in zip(axes.flat, tidy.groupby("setting", sort=False), strict=True):
    dots(ax, group, "accuracy", "space", log=False, summary=percent_interval)
    ax.set_title(name.capitalize())
figure.supxlabel("Held-out accuracy (%)", size="medium")
show_figure(
    figure,
    "separation",
    "The accuracy of three nearest neighbours in each space. Small dots are seeds, and shuffled "
    "labels show chance. With the mirror labels the gain of the quantum features is "
    f"{interval(gains['mirror labels'], log=False)} percentage points.",
    tidy.drop(columns="model"),
)
# %% [markdown]
# In each panel, the distance between the top two diamonds is the gain from the quantum features. See how it depends on the unit of time and on the number of samples. The paper's claim is judged on the first panel.

# %% tags=["hide-input"]
plain = percent_interval(results["default"]["(x, y)"])
chance = results["default"]["Shuffled labels"].mean()
random = plain.against(chance, "do not", "do not", "do")
note = (
    f"The paper also says that the labels look random in (x, y). To nearest neighbours they {random}: "
    f"the accuracy there is {plain}%, where random labels give {chance:.0f}%."
)
readings = {name: gain for name, gain in gains.items() if name not in panels}
_ = show_verdict(claim, gains["default"], parameters, readings, note)


# %% tags=["remove-input"]
def describe_labels(ours: pd.DataFrame, swapped: pd.DataFrame) -> str:
    """The answer, from each seed's accuracies with the paper's labels and with their mirror."""

    def gain(table: pd.DataFrame) -> Interval:
        return interval(table["Quantum features"] - table["(x, y)"], log=False)

    def scores(table: pd.DataFrame) -> list[str]:
        return [f"{table[space].mean():.0f}%" for space in ["Quantum features", "(x, y)"]]

    sides = "favour the classical side", "favour the quantum side", "favour neither side clearly"
    first, second = (gain(table).against(0, *sides) for table in (ours, swapped))
    if first == second:
        opening = f"The paper's labels {first}, whichever side they are built for."
    else:
        opening = f"The paper's labels {first}, but built the other way round they {second}."
    return (
        "**{}** A simple learner gets {} of the paper's labels right from the quantum features, and "
        "{} from a sample's time and reading alone, where chance gives {:.0f}%. With the two sides "
        "swapped in the recipe, it gets {} and {}. Neither set of labels comes from an attack."
    ).format(opening, *scores(ours), ours["Shuffled labels"].mean(), *scores(swapped))


show_answer(describe_labels(results["default"], results["mirror labels"]), figure="advantage")

# %% [markdown]
# ## How much hangs on the ridge
#
# Most eigenvalues of $G^C$ are tiny, and the formula divides by them. With no ridge the smallest are mere rounding errors, which then decide the answer. With one, the ridge decides: no pattern can cost more than $1/r$ times its squared length. So as $r$ shrinks, $g$ grows, and the labels move to other patterns.
#
# We try a wide range of ridges, and count the labels that differ from those at our own. To catch rounding at work, we also label the same samples in a shuffled order. In exact arithmetic that would change nothing.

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
# On the left, see how far $g$ moves while the samples stay the same. On the right, the line "from ours" shows how much the choice of ridge changes the labels. Wherever the line "after a shuffle" leaves zero, rounding errors are choosing them.
#
# ## What this means for an engineer
#
# When a detector does well on made-up attacks, ask how the labels were made. These are computed from the very features that the quantum detector will be given. They show that a task which suits it can be built, and the same recipe builds one for its rival.
#
# Treat a quoted $g$ with the same care. It depends on the ridge, on the kernels' widths and on the unit of time. It can be compared only with another $g$ that shares them all.
#
# This chapter does not show that a sample labelled false would harm a grid, or that an attacker would choose it. Half of these samples are false, where real attacks are rare. [A later chapter](14_recordings.ipynb#attacks-that-were-not-built-for-the-detector) tries attacks that were not built for the detector.
#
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
