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
# # Stealthy attacks
#
# A control room already checks its meters, against the grid's own equations. So the false data that matter are those that obey the equations. Can a learner catch what that check cannot, and does a quantum kernel help? This chapter follows neither paper: it joins the [power flow](01_power_flow.ipynb) of Part I to the [kernels](10_kernel_labelling.ipynb) of Part II.

# %% tags=["hide-input"]
import copy
import logging
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandapower as pp
import pandapower.estimation
import pandas as pd
from scipy import linalg, stats
from sklearn import covariance, ensemble, metrics, neighbors, svm
from sklearn.metrics.pairwise import rbf_kernel

from gridqml import fdi, grid, quantum, report, trial
from gridqml.notebook import confirm, draw_seeds, experiment, open_chapter
from gridqml.parameters import Device, Jobs, ModelsFile, Network, Qubits, Rate, Scheduler, Seed
from gridqml.parameters import SeedCount, Snapshots, Spans
from gridqml.runtime import Stream, in_parallel

# %% tags=["parameters"]
network: Network = "case14"  # the grid: 4-bus, 33-bus, a pandapower.networks name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 6  # independent repeats
snapshots: Snapshots = 400  # to train on; as many validate, and as many test
load_spread: Rate = 0.1  # the loads' standard deviation, as a share of their base values
meter_noise: Rate = 0.02  # a power meter's standard deviation, as a share of the mean load
attack_sizes: Spans = [1.0, 2.0, 4.0, 8.0]  # the largest change to a meter, in its deviations
false_alarms: Rate = 0.05  # the share of normal snapshots that may raise an alarm
components: Qubits = 3  # inputs of the learners that are shown attacks
models: ModelsFile = ""  # a Python file that defines a list of your own `detectors`
n_jobs: Jobs = None  # processes to run the seeds on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
page, quick = open_chapter("15_stealthy_attacks", "0.4.0", globals())

# %% [markdown]
# ## State estimation
#
# Operators act on what they believe the grid is doing. If false readings show an overloaded line as safe, nobody relieves it. Their defence is that readings have to agree with each other: the power that flows into a *bus*, a node of the grid, must also flow out.
#
# No meter is exact, so the control room installs more than it needs. We meter the voltage magnitude and the active and reactive power at every bus, and the flow on every line.
#
# The *state* $V$ is the magnitude and angle of the voltage at every bus. It fixes every flow, so the grid's equations give $h_k(V)$, what meter $k$ would read if it were exact. The real reading $z_k$ has an error with a standard deviation of $\sigma_k$. We divide each disagreement by that deviation, so that a poor meter counts for less, and sum the squares into the *misfit* $J$. The *estimate* $\hat{V}$ is the state with the smallest misfit:
#
# $$
# \begin{aligned}
# J(V) &= \sum_k \left( \frac{z_k - h_k(V)}{\sigma_k} \right)^2 , \\
# \hat{V} &= \arg\min_V J(V) .
# \end{aligned}
# $$
#
# The Gauss–Newton method finds it much as [Newton–Raphson](01_power_flow.ipynb#Newton–Raphson) solves a power flow. It replaces $h$ by its tangent at the present guess, solves that linear least-squares problem, and repeats. The tangent's derivatives form the Jacobian, which we take by finite differences. Here it is on a standard test grid, the IEEE 14-bus system.


# %%
def gauss_newton(meters: grid.Meters, z: np.ndarray) -> np.ndarray:
    state = meters.base.copy()
    nudges = 1e-6 * np.eye(len(state))
    for _ in range(10):
        jacobian = (meters.read(state + nudges) - meters.read(state - nudges)).T / 2e-6
        misfit = (z - meters.read(state[None])[0]) / meters.sigma
        state += np.linalg.lstsq(jacobian / meters.sigma[:, None], misfit)[0]
    return state


case14 = grid.load_grid("case14")
meters = grid.Meters(case14, meter_noise)
z = meters.read(meters.states(grid.base_cases(case14)))[0]
z += np.random.default_rng(seed).normal(0, meters.sigma)
state = gauss_newton(meters, z)
agrees = np.allclose(state, meters.estimate(z[None])[0], atol=1e-7)
confirm(agrees, "The library's estimator, which takes many snapshots at once, finds this state.")

# %% [markdown]
# As a check, we hand the same readings to pandapower's estimator.


# %%
def pandapowers_magnitudes(system: grid.Grid, z: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    net, n = copy.deepcopy(system.net), len(system.net.bus)
    in_mw = np.where(np.arange(len(z)) < n, 1, net.sn_mva)
    starts = [n, (n + len(z)) // 2]  # of the active and the reactive powers
    (v, p, q), (sv, sp, sq) = np.split(z * in_mw, starts), np.split(sigma * in_mw, starts)
    for bus, k in zip(net.bus.index, system.equations.node_of_bus, strict=True):
        for kind, value, deviation in [
            ("v", v[k], sv[k]),
            ("p", -p[k], sp[k]),
            ("q", -q[k], sq[k]),
        ]:
            pp.create_measurement(net, kind, "bus", value, deviation, bus)
    for k, line in enumerate(net.line.index, start=n):
        for kind, value, deviation in [("p", p[k], sp[k]), ("q", q[k], sq[k])]:
            pp.create_measurement(net, kind, "line", value, deviation, line, side="from")
    logging.getLogger("pandapower").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        pp.estimation.estimate(net, tolerance=1e-9, zero_injection=None)
    return net.res_bus_est.vm_pu.to_numpy()


gaps = pandapowers_magnitudes(case14, z, meters.sigma) - state[case14.equations.node_of_bus]
confirm(abs(gaps).max() < 1e-6, "Its voltage magnitudes are within 10⁻⁶ per unit of ours.")

# %% [markdown]
# ## The test for bad data
#
# If the errors are only noise, each meter adds about 1 to $J$ at the true state. Fitting the state absorbs one such unit for each unknown. So the smallest $J$ is near the number of *spare* meters, those beyond the number of unknowns. More exactly, it follows a chi-squared distribution with that many degrees of freedom.
#
# The control room raises an alarm when $J$ exceeds a value that noise alone would rarely reach. This is the *residual test*. The share of normal readings that trip it anyway is its *false-alarm rate*.
#
# A **crude attack** changes one meter. That contradicts its neighbours, and $J$ jumps. A **stealthy attack**, an idea due to [Liu, Ning and Reiter](../book/bibliography.md), picks a false state $V'$, and changes every affected meter to match:
#
# $$
# z' = z + h(V') - h(\hat{V}) .
# $$
#
# Subtract $h(V')$ from both sides, and $z' - h(V') = z - h(\hat{V})$. Every meter disagrees with the false state exactly as much as it did with the true estimate. So the smallest misfit cannot rise, however large the lie, and the test has nothing to see.
#
# That takes an attacker who knows the grid's model and the estimate. Ours shifts the voltage angle at one bus. Power flows along differences of angle, so this makes it seem to flow where it does not.
#
# The *size* of an attack is its largest change to any one meter, in that meter's standard deviations. An attack of size 1 is thus as small as the noise. A *snapshot* is one reading of every meter, and we draw new loads for each.
#
# The next cell is the attack that the whole chapter uses, so you can change it here and run the rest again.


# %%
def stealthy(
    meters: grid.Meters, z: np.ndarray, estimates: np.ndarray, nodes: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """The readings, forged so that each snapshot's angle at its node seems shifted."""
    angles = meters.nodes + nodes  # a state holds the magnitudes first
    slopes = meters.jacobian[:, angles].toarray() / meters.sigma[:, None]
    reach = abs(slopes).max(axis=0)  # deviations per radian, at the meter that moves most
    shifted = estimates.copy()
    shifted[np.arange(len(z)), angles] += sizes / reach
    return z + meters.read(shifted) - meters.read(estimates)


def crude(meters: grid.Meters, z: np.ndarray, node: int, size: float) -> np.ndarray:
    """The readings, with only the node's active power changed."""
    meter, forged = meters.nodes + node, z.copy()
    forged[:, meter] += size * meters.sigma[meter]
    return forged


# %% [markdown]
# We attack one bus both ways, in many snapshots, and estimate the state again.


# %%
def estimate_again(meters: grid.Meters, z: np.ndarray) -> dict[str, np.ndarray]:
    """Every snapshot's misfit, and the first one's estimated angles and its meters' misfits."""
    estimates, misfits = meters.estimate(z)
    each_meter = abs(z[0] - meters.read(estimates[:1])[0]) / meters.sigma
    return {"J": misfits, "angles": estimates[0, meters.nodes :], "each_meter": each_meter}


# %%
@experiment
def attack_one_bus(stealthy, network, seed, snapshots, load_spread, meter_noise, false_alarms):
    system, rng = grid.load_grid(network), Stream.ATTACKS.rng(seed)
    attacker = grid.Attacker(system, meter_noise, load_spread)
    meters, (z, estimates) = attacker.meters, attacker.snapshots(5 * snapshots, rng)
    target, size = rng.choice(attacker.targets), 15
    forged = stealthy(meters, z, estimates, np.full(len(z), target), np.full(len(z), size))
    readings = {"No attack": z, "Crude attack": crude(meters, z, target, size)}
    readings["Stealthy attack"] = forged
    spare = len(meters.sigma) - len(meters.base)
    return {
        "outcomes": {name: estimate_again(meters, each) for name, each in readings.items()},
        "threshold": stats.chi2.ppf(1 - false_alarms, spare),
        "spare": spare,
        "changes": abs(forged[0] - z[0]) / meters.sigma,
        "system": system,
        "target": target,
        "size": size,
    }


attacked = attack_one_bus()
page.misfits(attacked)

# %% [markdown]
# Whatever lies to the right of the dotted line raises an alarm. See which attack moves the misfit across it, and which leaves the distribution where noise put it. The next figure shows where in the grid each one acts.

# %%
page.maps(attacked)

# %% [markdown]
# A dark bus in the top row is one about which the control room is misled. A dark bus in the bottom row is a clue that points to the attack. The attacker wants the first without the second.

# %% [markdown]
# ## Catching what obeys the equations
#
# A stealthy state is *possible*, but it may not be *usual*: it implies loads that this grid does not normally have. So history can catch what physics cannot. In each seed the attacker has up to three buses to choose from, and shifts one of them up or down in half of the snapshots.


# %%
def history(
    attacker: grid.Attacker, attack: Callable, count: int, size: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Snapshots, and labels that are 1 for the half of them that is attacked."""
    rng = Stream.SNAPSHOTS.rng(seed)
    z, estimates = attacker.snapshots(count, rng)
    labels = rng.permutation(len(z)) % 2
    nodes = rng.choice(rng.permutation(attacker.targets)[:3], len(z))
    sizes = size * labels * rng.choice([-1, 1], len(z))  # 0 leaves a snapshot as it is
    return attack(attacker.meters, z, estimates, nodes, sizes), labels


# %% [markdown]
# Seven detectors compete. Two of them have never seen an attack: the **residual test** above, and the **distance from normal**. That is the *Mahalanobis distance* $d$ from the normal training snapshots, whose mean is $\mu$ and whose covariance matrix is $C$:
#
# $$
# d^2 = (z - \mu)^\top C^{-1} (z - \mu) .
# $$
#
# Dividing by $C$ measures each direction in units of how much the readings usually vary along it. A change that the loads often cause counts for little, and one that they never cause counts for much.
#
# The other five learn from attacks. A circuit takes only a few inputs, so all five get the same few: the directions in which the attacked training snapshots vary most, relative to the normal ones. This step is classical and uses the training labels, so it does part of every learner's work.


# %%
def summarise(
    z: np.ndarray, labels: np.ndarray, train: np.ndarray, sigma: np.ndarray, components: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each snapshot's squared distance from normal, and its inputs for the learners."""
    scaled = (z - z[train].mean(axis=0)) / sigma
    normal = covariance.EmpiricalCovariance().fit(scaled[train[labels[train] == 0]])
    forged = covariance.EmpiricalCovariance().fit(scaled[train[labels[train] == 1]])
    usual = normal.covariance_ + np.eye(z.shape[1])  # a ridge of one meter's variance steadies it
    centred = scaled - normal.location_
    distance = np.sum(centred * np.linalg.solve(usual, centred.T).T, axis=1)

    top = [z.shape[1] - components, z.shape[1] - 1]
    x = scaled @ linalg.eigh(forged.covariance_, usual, subset_by_index=top)[1]
    return distance, x / x[train].std()


# %% [markdown]
# Three of the learners are the [classical ones of Part II](12_detection.ipynb#Is-the-classical-learner-a-fair-one?): nearest neighbours, gradient boosting, and a support-vector machine (SVM). An SVM judges a snapshot by its likeness to the training snapshots. Its *kernel* $k(a, b)$ is the measure of likeness between two inputs $a$ and $b$. The classical choice is the radial basis function (RBF), $e^{-\gamma \lVert a - b \rVert^2}$, which falls with distance at a rate $\gamma$.
#
# The other two put a [quantum kernel](10_kernel_labelling.ipynb#Two-ideas-of-alike) into the same SVM. The inputs set the gates of [Part II's circuit](09_quantum_data.ipynb#The-device), which leaves its qubits in a quantum state.
#
# - The **projected kernel** measures each qubit, and applies the RBF to the averages of those measurements.
# - The **fidelity kernel** compares the two whole quantum states. It is 1 if they are the same, and 0 if a measurement could always tell them apart.
#
# Each learner has nine settings to try, and a classical one's include scikit-learn's default. For the kernels those are three *widths*, factors that multiply the inputs (so a larger one narrows the kernel), and three penalties on training errors. [Detectors of your own](../book/reference/own-model.md), from the file that `models` names, get the same inputs.


# %%
def at_width(kernel: Callable, width: float) -> Callable:
    """The kernel, on inputs that are multiplied by a width."""

    def gram(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        scaled = width * a
        return kernel(scaled, scaled if a is b else width * b)

    return gram


def kernel_svm(name: str, kernel: Callable, components: int) -> trial.Detector:
    default = (2 * components) ** -0.5  # gives the RBF kernel scikit-learn's γ, 1 / inputs
    widths = [at_width(kernel, default * share) for share in (1 / 9, 1 / 3, 1)]
    return trial.Detector(name, svm.SVC(), {"kernel": widths, "C": [1, 10, 100]}, scalers=[None])


def rbf_svm(components: int) -> trial.Detector:
    return kernel_svm("RBF SVM", partial(rbf_kernel, gamma=2), components)


# %%
def learners(components: int, seed: int) -> tuple[list[trial.Detector], list[trial.Detector]]:
    """The classical learners, and the quantum ones."""
    nearest = neighbors.KNeighborsClassifier(), {"n_neighbors": range(1, 35, 4)}
    trees = {"learning_rate": [0.03, 0.1, 0.3], "max_depth": [2, 3, None]}
    boosting = ensemble.HistGradientBoostingClassifier(), trees
    classical = [
        trial.Detector("Nearest neighbours", *nearest, scalers=[None]),
        trial.Detector("Gradient boosting", *boosting, scalers=[None]),
        rbf_svm(components),
    ]
    features = quantum.QuantumFeatures(components, seed, device=device)
    kernels = {
        "Projected kernel": lambda a, b: rbf_kernel(features(a), features(b), gamma=1),
        "Fidelity kernel": quantum.FidelityKernel(features.circuit(), device),
    }
    return classical, [kernel_svm(name, kernel, components) for name, kernel in kernels.items()]


# %% [markdown]
# A third of the snapshots train, a third choose each learner's setting, and a third test. The choice goes by the *area under the ROC curve* (receiver operating characteristic), which is the chance that an attack scores higher than a normal snapshot.
#
# As [in a recording](14_recordings.ipynb#Rare-attacks), each detector's alarm is then set with hindsight, so that all raise the same share of false alarms on the test snapshots.


# %%
def contest(
    z: np.ndarray, labels: np.ndarray, meters: grid.Meters, components: int,
    detectors: list[trial.Detector], kernels: list[trial.Detector], seed: int,
) -> list[dict]:  # fmt: skip
    """Each detector's scores on the test snapshots. For later, the quantum `kernels` get a g."""
    train, validation, test = np.array_split(np.arange(len(z)), 3)
    distance, x = summarise(z, labels, train, meters.sigma, components)
    misfit = np.nan_to_num(meters.estimate(z[test])[1], nan=1e300)  # no estimate is an alarm
    scores, g = {"Residual test": misfit, "Distance from normal": distance[test]}, {}
    parts = [(x[rows], labels[rows]) for rows in (train, validation)]
    for detector in detectors:
        model, _ = detector.tune(*parts, by="roc_auc", seed=seed)
        scores[detector.name] = trial.alarm_scores(model, x[test])
        if detector in kernels:
            gram = model[-1].kernel(x[train], x[train])
            g[detector.name] = fdi.family_differences(x[train], gram).g.min()
    return [
        {"model": name, "g": g.get(name, np.nan), "truth": labels[test], "scores": each}
        for name, each in scores.items()
    ]


# %%
@experiment
def try_detectors(
    stealthy, learners, network, seed, n_seeds, snapshots, load_spread, meter_noise, attack_sizes,
    false_alarms, components, models, n_jobs,
):  # fmt: skip
    attacker = grid.Attacker(grid.load_grid(network), meter_noise, load_spread)
    meters = attacker.meters
    with report.showing_warnings():
        yours = trial.load_detectors(models, taken=page.PALETTE)

    def one_trial(each: int, size: float) -> pd.DataFrame:
        z, labels = history(attacker, stealthy, 3 * snapshots, size, each)
        classical, kernels = learners(components, each)
        everyone = classical + kernels + yours
        found = pd.DataFrame(contest(z, labels, meters, components, everyone, kernels, each))
        pairs = list(zip(found.truth, found.scores, strict=True))
        found["auc"] = [metrics.roc_auc_score(*pair) for pair in pairs]
        found["caught"] = [100 * trial.recall_at(*pair, false_alarms) for pair in pairs]
        return found.assign(seed=each, size=size)[["model", "seed", "size", "g", "auc", "caught"]]

    jobs = [(each, size) for each in draw_seeds(seed, n_seeds) for size in attack_sizes]
    return {"scores": pd.concat(in_parallel(one_trial, jobs, n_jobs), ignore_index=True)}


tried = try_detectors()
page.detectors(tried)

# %% [markdown]
# Compare heights within a group. A detector on the dotted line does no better than a guess, which catches as large a share as its false alarms.
#
# ### Which detector leads at which size?
#
# Each seed attacks different buses, and some buses are easier to watch than others. That lengthens all the bars together, so their overlap is a poor test. Within a seed, though, all detectors face the same snapshots. We therefore subtract their scores seed by seed, and take the 95% interval of that *paired* difference.
#
# One detector clearly beats another if that interval lies above zero. A *leader* clearly beats every other. If there is none, the detectors that nobody clearly beats *tie* for first place.

# %%
page.first_places(tried)

# %% [markdown]
# If the residual test is among those in first place, no detector has shown that it improves on the control room's check at that size. Among so many intervals, an odd one may miss zero by chance, so look for a pattern across the sizes.

# %% [markdown]
# ## Does $g$ predict where a quantum kernel helps?
#
# It would save work to know beforehand whether a quantum kernel is worth trying. The [geometric difference](10_kernel_labelling.ipynb#The-hardest-labels) $g$ measures how differently two kernels arrange the same inputs. It needs no labels, so it can be computed before a learner is trained.
#
# A small $g$ rules an advantage out. A large one says that *some* labels would favour the quantum kernel, but not that ours do. For each quantum kernel, at the width that it chose, we take the smallest $g$ over the classical family of [Huang et al.](../book/bibliography.md), which is the linear kernel and RBF at nine widths, and set it against the kernel's lead over the classical SVM.


# %%
@experiment
def set_g_against_lead(tried):
    scores = tried.scores.set_index(["seed", "size"])
    kernels, classical = scores.dropna(subset="g"), scores[scores.model == "RBF SVM"].auc
    leads = kernels.assign(lead=kernels.auc.to_numpy() - classical[kernels.index].to_numpy())
    agreement = [stats.spearmanr(rows.g, rows.lead).statistic for _, rows in leads.groupby("seed")]
    return {"leads": leads.reset_index(), "agreement": agreement}


foretold = set_g_against_lead()
page.g_and_lead(foretold)

# %% [markdown]
# Points above the line are wins for a quantum kernel. If $g$ predicted them, the points would climb to the right.

# %% [markdown]
# ## The result

# %%
page.on_average(tried)

# %% tags=["remove-input"]
page.answer(tried)

# %% [markdown]
# ## What this means for an engineer

# %% tags=["remove-input"]
page.advice(tried)

# %% [markdown]
# A passed residual test shows that the readings agree with each other. It does not show that they are true. To catch an attacker who knows the grid's model, you need something more: meters that cannot be altered, or a record of what is usual.
#
# The distance from normal is the cheapest way to use that record, since it needs no examples of attacks. The learners do need them, and were trained on attacks of the very size, and at the very buses, that they were tested on. Expect less from them against a new attack. An attacker who also knows what is usual could stay inside it, and then no detector here would help.
#
# The chapter does not show that quantum kernels fail or succeed in general. It tries one small circuit, simulated without noise, on a few inputs that a classical step chose. The loads are random draws and the snapshots have no order, so a real grid's daily pattern plays no part.
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** How many meters must a stealthy attacker control? Take the snapshot `z` of the 14-bus system and its estimate `state`, from the first section, and attack node 3.

# %% tags=["exercise"]
my_count = ...  # `stealthy` takes arrays with a row for each snapshot, such as z[None]
page.check_meter_count(my_count, meters)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
lie = stealthy(meters, z[None], state[None], np.array([3]), np.array([15]))
page.check_meter_count(np.sum(abs(lie - z) > 1e-9 * meters.sigma), meters, solution=True)

# %% [markdown]
# **2.** The operator secures one meter: the active power at the target. Write an attack that is `stealthy` but for that meter, which keeps its true reading. Does the residual test see it? The settings in `quick` choose the 14-bus system, and keep this to seconds.

# %% tags=["exercise"]
my_attack = ...  # a function with the arguments of `stealthy`; `crude` shows how to find the meter
page.check_secured_meter(attack_one_bus(quick, stealthy=my_attack))


# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
def all_but_one(meters, z, estimates, nodes, sizes):
    forged, secured = stealthy(meters, z, estimates, nodes, sizes), meters.nodes + nodes
    forged[range(len(z)), secured] = z[range(len(z)), secured]
    return forged


page.check_secured_meter(attack_one_bus(quick, stealthy=all_but_one), solution=True)

# %% [markdown]
# **3.** Try an attacker who knows what is usual, and reports a state that the grid really has at another time. Does any detector catch that? To save time, the RBF SVM stands for all the learners.

# %% tags=["exercise"]
my_replay = ...  # take another row of `estimates`, and leave a snapshot alone if its size is 0
short_trial = {"n_seeds": 2, "attack_sizes": [8], "n_jobs": 1}
short_trial["learners"] = lambda components, seed: ([rbf_svm(components)], [])
page.check_replay(my_replay, meters, try_detectors(quick, stealthy=my_replay, **short_trial))


# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
def replay(meters, z, estimates, nodes, sizes):
    reported = np.where(sizes[:, None] == 0, estimates, np.roll(estimates, 1, axis=0))
    return z + meters.read(reported) - meters.read(estimates)


page.check_replay(
    replay, meters, try_detectors(quick, stealthy=replay, **short_trial), solution=True
)
