# ---
# jupyter:
#   gridqml:
#     cost: 9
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
# A control room already checks its meters, against the grid's own equations. So the false data that matter are those that obey the equations. How large a lie can an attacker hide, what stops it, and does a quantum kernel help? This chapter follows neither paper: it joins the [power flow](01_power_flow.ipynb) of Part I to the [kernels](10_kernel_labelling.ipynb) of Part II.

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
from scipy import linalg, special, stats
from sklearn import covariance, metrics, svm
from sklearn.metrics.pairwise import rbf_kernel

from gridqml import fdi, grid, quantum, report, trial
from gridqml.notebook import confirm, draw_seeds, experiment, open_chapter
from gridqml.parameters import Device, Jobs, MeterCounts, ModelsFile, Network, Qubits, Rate
from gridqml.parameters import Scheduler, Seed, SeedCount, Snapshots, Spans
from gridqml.runtime import Stream, in_parallel

# %% tags=["parameters"]
network: Network = "case14"  # the grid: 4-bus, 33-bus, a pandapower.networks name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 6  # independent repeats
snapshots: Snapshots = 400  # to train on; as many validate, and as many test
load_spread: Rate = 0.1  # the loads' standard deviation, as a share of their base values
meter_noise: Rate = 0.02  # a power meter's standard deviation, as a share of the mean load
attack_sizes: Spans = [2.0, 4.0, 8.0, 16.0, 32.0]  # the falsified flow, in a meter's deviations
protected_counts: MeterCounts = [1, 2, 3, 5, 8]  # how many meters the attacker cannot alter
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
# That takes an attacker who knows the grid's model and the estimate. A *snapshot* is one reading of every meter, and we draw new loads for each.
#
# The next cell forges every attack in the chapter, so you can change it here and run the rest again.


# %%
def stealthy(
    meters: grid.Meters, z: np.ndarray, estimates: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """The readings, forged so that each snapshot's state seems to have moved by its shift."""
    return z + meters.read(estimates + shifts) - meters.read(estimates)


def crude(meters: grid.Meters, z: np.ndarray, node: int, size: float) -> np.ndarray:
    """The readings, with only the node's active power changed."""
    meter, forged = meters.nodes + node, z.copy()
    forged[:, meter] += size * meters.sigma[meter]
    return forged


# %% [markdown]
# We attack one bus both ways, in many snapshots, and estimate the state again. The stealthy attacker shifts the bus's voltage angle. Power flows along differences of angle, so it then seems to flow where it does not.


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
    turn = np.arange(len(meters.base)) == meters.nodes + target  # the magnitudes come first
    reach = abs(meters.jacobian @ turn / meters.sigma).max()  # at the meter that moves most
    forged = stealthy(meters, z, estimates, np.tile(size / reach * turn, (len(z), 1)))
    readings = {"No attack": z, "Crude attack": crude(meters, z, target, size)}
    readings["Stealthy attack"] = forged
    spare = len(meters.sigma) - len(meters.base)
    return {
        "outcomes": {name: estimate_again(meters, each) for name, each in readings.items()},
        "threshold": stats.chi2.ppf(1 - false_alarms, spare),
        "spare": spare,
        "system": system,
        "target": target,
        "size": size,
    }


attacked = attack_one_bus()
page.misfits(attacked)

# %% [markdown]
# Whatever lies to the right of the dotted line raises an alarm. The next figure shows where in the grid each one acts.

# %%
page.maps(attacked)

# %% [markdown]
# A dark bus in the top row is one about which the control room is misled. A dark bus in the bottom row is a clue that points to the attack. The attacker wants the first without the second.

# %% [markdown]
# ## Three attackers
#
# A stealthy state is *possible*, but it may not be *usual*: it implies loads that this grid does not normally have. So history can catch what physics cannot, unless the attacker takes care to look usual.
#
# What is usual follows from the grid's model. Near the base case the readings are linear in the loads. If the rows of $S$ say how they move when each load rises by one standard deviation, their covariance matrix is $C = S^\top S + \operatorname{diag}(\sigma^2)$. The flow that the control room estimates on a line is linear in the readings too, $f^\top z$.


# %%
class Linearised:
    """The grid near its base case. An attacker can work all this out with no history."""

    def __init__(self, system: grid.Grid, meter_noise: float, load_spread: float) -> None:
        meters = self.meters = grid.Meters(system, meter_noise)
        self.slopes, loads = meters.jacobian.toarray(), len(system.net.load)
        cases, nudges = grid.base_cases(system, 1 + loads), 1 + 0.01 * np.eye(1 + loads)[:, 1:]
        states = meters.states(
            cases._replace(p_mw=nudges * cases.p_mw, q_mvar=nudges * cases.q_mvar)
        )
        self.by_load = (states[1:] - states[0]) / 0.01 * load_spread  # (loads, states)
        moves = self.by_load @ self.slopes.T  # S
        self.usual = moves.T @ moves + np.diag(meters.sigma**2)  # C
        lines = 2 * meters.nodes + np.arange(len(system.equations.line_starts))
        self.lines = lines[abs(moves[:, lines]).max(axis=0) > 1e-4 * meters.sigma[-1]]  # that vary
        if not len(self.lines):
            raise ValueError("The grid has no line whose flow depends on a load.")
        estimator = np.linalg.pinv(self.slopes / meters.sigma[:, None]) / meters.sigma
        self.flows = self.slopes[self.lines] @ estimator  # f, for each of those lines
        self.deviation_mw = meters.sigma[-1] * system.net.sn_mva  # of every power meter


# %% [markdown]
# Each attacker wants the control room to misjudge one line's flow, and we measure the lie in MW. They differ in the story that they tell.
#
# - **Shift an angle,** at one end of the line, as above. That takes few meters, but implies odd powers at the buses nearby.
# - **Misreport one load,** the one whose usual swings move the line most, and let every flow follow.
# - **Redistribute the loads:** misreport each a little, in just the proportions that are least surprising.
#
# The surprise in a change $a$ to the readings is its *Mahalanobis distance* $d$, which counts each direction in units of how much the readings usually vary along it:
#
# $$
# d^2 = a^\top C^{-1} a .
# $$
#
# The third attacker takes the change with the least $d$ that moves the flow, and leaves alone any meter that is *protected* from tampering. That change is a multiple of $C_P f$, where $C_P$ is the covariance that remains once the protected readings are known. The total load may seem to change, and the slack bus makes up the difference.


# %%
def remaining(usual: np.ndarray, protected: list[int]) -> np.ndarray:
    """C_P: the readings' covariance, given the protected ones."""
    shared = usual[protected]
    return usual - shared.T @ np.linalg.solve(shared[:, protected], shared)


def shift_angle(model: Linearised, line: int, protected: list[int]) -> np.ndarray:
    """Each attacker returns a direction in which to shift the state."""
    slopes, first = model.slopes[model.lines[line]], model.meters.nodes
    return 1.0 * (np.arange(len(slopes)) == first + abs(slopes[first:]).argmax())


def misreport_load(model: Linearised, line: int, protected: list[int]) -> np.ndarray:
    return model.by_load[abs(model.by_load @ model.slopes[model.lines[line]]).argmax()]


def redistribute(model: Linearised, line: int, protected: list[int]) -> np.ndarray:
    change = remaining(model.usual, protected) @ model.flows[line]
    return np.linalg.lstsq(np.delete(model.slopes, protected, 0), np.delete(change, protected))[0]


attackers = {"Shift an angle": shift_angle, "Misreport one load": misreport_load}
attackers["Redistribute the loads"] = redistribute

# %% [markdown]
# How much can the third attacker hide? Call a line's *leeway* the standard deviation that remains in its estimated flow, $\sqrt{f^\top C_P f}$. Then $d$ is simply the lie divided by the leeway. So all three attackers aim at the three lines with the most leeway. They pick one at random, and move its flow up or down, in half of the snapshots.


# %%
def leeway(model: Linearised, protected: list[int]) -> np.ndarray:
    """For each line, in per unit."""
    variance = np.sum(model.flows @ remaining(model.usual, protected) * model.flows, axis=1)
    return variance.clip(0) ** 0.5


def plan_lies(
    model: Linearised, attack: Callable, size: float, protected: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The shifts of the state that falsify each target by ±size, and the changes to the meters."""
    targets = np.argsort(-leeway(model, protected))[:3]
    shifts = np.array([attack(model, line, protected) for line in targets])
    changes = shifts @ model.slopes.T
    changes[:, protected] = 0
    scale = size * model.meters.sigma[-1] / np.sum(changes * model.flows[targets], axis=1)[:, None]
    return np.r_[scale * shifts, -scale * shifts], np.r_[scale * changes, -scale * changes]


# %%
def history(
    attacker: grid.Attacker, forge: Callable, shifts: np.ndarray, protected: list[int],
    count: int, seed: int,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Snapshots, and labels that are 1 for the half of them that is attacked."""
    rng = Stream.SNAPSHOTS.rng(seed)
    z, estimates = attacker.snapshots(count, rng)
    labels = rng.permutation(len(z)) % 2
    forged = forge(
        attacker.meters, z.copy(), estimates, labels[:, None] * rng.choice(shifts, len(z))
    )
    forged[:, protected] = z[:, protected]
    return forged, labels


# %% [markdown]
# ## Protecting meters
#
# An operator can buy meters that cannot be tampered with: sealed ones, with a link of their own. We choose them one at a time, each time the one that most lowers the sum of all the lines' squared leeways. The attacker knows which they are, moves on to the lines with the most leeway left, and redistributes the loads around them.


# %%
def choose_meters(model: Linearised, count: int) -> list[int]:
    protected = []
    for _ in range(count):
        unknown = remaining(model.usual, protected)
        free = np.delete(np.arange(len(unknown)), protected)
        gains = np.sum((model.flows @ unknown[:, free]) ** 2, axis=0) / np.diag(unknown)[free]
        protected.append(int(free[gains.argmax()]))
    return protected


# %%
@experiment
def plan_protection(choose_meters, network, load_spread, meter_noise, protected_counts):
    system = grid.load_grid(network)
    model = Linearised(system, meter_noise, load_spread)
    if max(protected_counts) >= len(model.usual):
        raise ValueError(f"protected_counts must stay below the grid's {len(model.usual)} meters.")
    sets = {count: list(choose_meters(model, count)) for count in [0, *protected_counts]}
    leeways = {count: leeway(model, sets[count]).max() * system.net.sn_mva for count in sets}
    attacker = grid.Attacker(system, meter_noise, load_spread)
    found = {"grid": system, "model": model, "attacker": attacker}
    return found | {"sets": sets, "leeway_mw": leeways}


plan = plan_protection()
page.protected_meters(plan)

# %% [markdown]
# ## Catching what obeys the equations
#
# Three detectors have never seen an attack. One is the **residual test** above. The **distance from normal** is a snapshot's Mahalanobis distance from the normal training snapshots. The **flow check** is what an operator would try first: it asks whether any line's estimated flow is outside its usual range, allowing for what the protected meters read.
#
# The **ideal test** is a yardstick, and no contender. It knows $C$ and the few changes that the attacker chooses among, and takes the ratio of a snapshot's likelihoods with and without an attack. By the Neyman–Pearson lemma no test of one snapshot does better, quantum or classical, as far as the linear model holds.


# %%
def flow_check(
    model: Linearised, z: np.ndarray, normal: np.ndarray, protected: list[int]
) -> np.ndarray:
    """Each snapshot's most unusual flow, in standard deviations of the `normal` ones."""
    flows, trusted = z @ model.flows.T, np.c_[np.ones(len(z)), z[:, protected]]
    surprise = flows - trusted @ np.linalg.lstsq(trusted[normal], flows[normal])[0]
    return abs(surprise / surprise[normal].std(axis=0)).max(axis=1)


def ideal_test(model: Linearised, z: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The logarithm of the likelihood ratio, up to a constant."""
    weights = np.linalg.solve(model.usual, changes.T)
    centred = z - model.meters.read(model.meters.base[None])
    return special.logsumexp(centred @ weights - np.diag(changes @ weights) / 2, axis=1)


# %% [markdown]
# Three more learn from examples of attacks. A circuit takes only a few inputs, so all three get the same few: the directions in which the attacked training snapshots vary most, relative to the normal ones. This step is classical and uses the training labels, so it does part of every learner's work.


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
# Each learner is a support-vector machine (SVM), which judges a snapshot by its likeness to the training snapshots. Its *kernel* $k(a, b)$ is the measure of likeness between two inputs $a$ and $b$. The classical choice is the radial basis function (RBF), $e^{-\gamma \lVert a - b \rVert^2}$, which falls with distance at a rate $\gamma$.
#
# The other two put a [quantum kernel](10_kernel_labelling.ipynb#Two-ideas-of-alike) into the same SVM. The inputs set the gates of [Part II's circuit](09_quantum_data.ipynb#The-device), which leaves its qubits in a quantum state.
#
# - The **projected kernel** measures each qubit, and applies the RBF to the averages of those measurements.
# - The **fidelity kernel** compares the two whole quantum states. It is 1 if they are the same, and 0 if a measurement could always tell them apart.
#
# Each learner has nine settings to try: three *widths*, factors that multiply the inputs, and three penalties on training errors. The RBF kernel's include scikit-learn's default. [Detectors of your own](../book/reference/own-model.md), from the file that `models` names, get the same inputs.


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
    features = quantum.QuantumFeatures(components, seed, device=device)
    kernels = {
        "Projected kernel": lambda a, b: rbf_kernel(features(a), features(b), gamma=1),
        "Fidelity kernel": quantum.FidelityKernel(features.circuit(), device),
    }
    quantum_svms = [kernel_svm(name, kernel, components) for name, kernel in kernels.items()]
    return [rbf_svm(components)], quantum_svms


# %% [markdown]
# A third of the snapshots train, a third choose each learner's setting, and a third test. The choice goes by the *area under the ROC curve* (receiver operating characteristic), which is the chance that an attack scores higher than a normal snapshot.
#
# As [in a recording](14_recordings.ipynb#Rare-attacks), each detector's alarm is then set with hindsight, so that all raise the same share of false alarms on the test snapshots.


# %%
def contest(
    z: np.ndarray, labels: np.ndarray, model: Linearised, changes: np.ndarray, protected: list[int],
    components: int, detectors: list[trial.Detector], kernels: list[trial.Detector], seed: int,
) -> pd.DataFrame:  # fmt: skip
    """Each detector's scores on the test snapshots. For later, the quantum `kernels` get a g."""
    train, validation, test = np.array_split(np.arange(len(z)), 3)
    distance, x = summarise(z, labels, train, model.meters.sigma, components)
    misfit = np.nan_to_num(model.meters.estimate(z[test])[1], nan=1e300)  # no estimate is an alarm
    scores, g = {"Residual test": misfit, "Distance from normal": distance[test]}, {}
    scores["Flow check"] = flow_check(model, z, train[labels[train] == 0], protected)[test]
    parts = [(x[rows], labels[rows]) for rows in (train, validation)]
    for detector in detectors:
        fitted, _ = detector.tune(*parts, by="roc_auc", seed=seed)
        scores[detector.name] = trial.alarm_scores(fitted, x[test])
        if detector in kernels:
            gram = fitted[-1].kernel(x[train], x[train])
            g[detector.name] = fdi.family_differences(x[train], gram).g.min()
    scores["Ideal test"] = ideal_test(model, z[test], changes)
    return pd.DataFrame(
        {"model": name, "g": g.get(name, np.nan), "truth": labels[test], "scores": each}
        for name, each in scores.items()
    )


# %%
def rate(found: pd.DataFrame, false_alarms: float) -> pd.DataFrame:
    pairs = list(zip(found.pop("truth"), found.pop("scores"), strict=True))
    return found.assign(
        auc=[metrics.roc_auc_score(*pair) for pair in pairs],
        caught=[100 * trial.recall_at(*pair, false_alarms) for pair in pairs],
    )


# %% [markdown]
# Every attacker tries every size of lie, with no meter protected. The last one then tries the middle size against each set of protected meters.


# %%
def conditions(attacks: list[str], sizes: list[float], counts: list[int]) -> list[tuple]:
    """The attack, the size and the number of protected meters, for each trial."""
    unprotected = [(attack, size, 0) for attack in attacks for size in sizes]
    return unprotected + [(attacks[-1], sizes[len(sizes) // 2], count) for count in counts if count]


# %%
@experiment
def try_detectors(
    plan, attackers, stealthy, learners, seed, n_seeds, snapshots, attack_sizes, false_alarms,
    components, models, n_jobs,
):  # fmt: skip
    with report.showing_warnings():
        yours = trial.load_detectors(models, taken=page.PALETTE)

    def one_seed(each: int) -> pd.DataFrame:
        (classical, kernels), found = learners(components, each), []
        for attack, size, count in conditions(list(attackers), attack_sizes, list(plan.sets)):
            protected, is_last = plan.sets[count], attack == list(attackers)[-1]
            shifts, changes = plan_lies(plan.model, attackers[attack], size, protected)
            z, labels = history(plan.attacker, stealthy, shifts, protected, 3 * snapshots, each)
            entered = classical + kernels + yours, kernels if is_last else []
            rows = contest(z, labels, plan.model, changes, protected, components, *entered, each)
            about = {"attack": attack, "size": size, "mw": size * plan.model.deviation_mw}
            found.append(rate(rows, false_alarms).assign(**about, protected=count, seed=each))
        return pd.concat(found)

    jobs = [(each,) for each in draw_seeds(seed, n_seeds)]
    return {"scores": pd.concat(in_parallel(one_seed, jobs, n_jobs), ignore_index=True)}


tried = try_detectors()
page.detectors(tried)

# %% [markdown]
# ### What do protected meters buy?

# %%
page.protection(tried)

# %% [markdown]
# ### Which detector leads?
#
# Within a seed, all detectors face the same snapshots. We therefore subtract their scores seed by seed, and take the 95% interval of that *paired* difference. One detector clearly beats another if that interval lies above zero. A *leader* clearly beats every other. If there is none, the detectors that nobody clearly beats *tie* for first place.
#
# A quantum kernel *wins* if it clearly beats every classical detector against some attacker. We also fix what the answer will call enough protection: the fewest meters with which a classical detector catches 90% of the lies, or else the most that we tried.


# %%
@experiment
def judge(tried):
    scores = tried.scores[tried.scores.model != page.IDEAL]
    by_attacker = scores.attack.where(scores.protected == 0, "With protected meters")
    contests = {
        name: rows.pivot_table("caught", "seed", "model", sort=False)
        for name, rows in scores.groupby(by_attacker, sort=False)
    }
    quantum_wins = any(
        all(report.beats(each, kernel, rival) for rival in page.CLASSICAL)
        for each in contests.values()
        for kernel in page.QUANTUM
    )
    one = scores[scores.protected > 0].iloc[0]
    guarded = scores[(scores.attack == one.attack) & (scores.mw == one.mw)]
    best = guarded.pivot_table("caught", "protected", "model")[page.CLASSICAL].max(axis=1)
    enough = next((count for count in best.index[1:] if best[count] >= 90), best.index[-1])
    found = {"contests": contests, "quantum_wins": quantum_wins, "best": best, "enough": enough}
    return found | {"gets_away": best[0] < 50, "protection_helps": best[enough] > best[0] + 10}


judged = judge()
page.first_places(judged)

# %% [markdown]
# ## Does $g$ predict where a quantum kernel helps?
#
# The [geometric difference](10_kernel_labelling.ipynb#The-hardest-labels) $g$ measures how differently two kernels arrange the same inputs, and needs no labels. A small $g$ rules an advantage out. A large one says that *some* labels would favour the quantum kernel, but not that ours do.
#
# For each quantum kernel, at the width that it chose, we take the smallest $g$ over the classical family of [Huang et al.](../book/bibliography.md), which is the linear kernel and RBF at nine widths. We set it against the kernel's lead over the classical SVM, in the trials of the last attacker.


# %%
@experiment
def set_g_against_lead(tried):
    scores = tried.scores.set_index(["seed", "attack", "size", "protected"])
    kernels, classical = scores.dropna(subset="g"), scores[scores.model == "RBF SVM"].auc
    leads = kernels.assign(lead=kernels.auc.to_numpy() - classical[kernels.index].to_numpy())
    agreement = [stats.spearmanr(rows.g, rows.lead).statistic for _, rows in leads.groupby("seed")]
    return {"leads": leads.reset_index(), "agreement": agreement}


foretold = set_g_against_lead()
page.g_and_lead(foretold)

# %% tags=["remove-input"]
page.answer(plan | tried | judged)

# %% [markdown]
# ## What this means for an engineer

# %% tags=["remove-input"]
page.advice(plan | tried | judged)

# %% [markdown]
# A passed residual test shows that the readings agree with each other, and not that they are true. A record of what is usual exposes a careful attacker's lie only if it is well beyond the leeway. To catch smaller ones, shrink the leeway, with protected meters or with a better forecast of the loads. A smaller `load_spread` shows what such a forecast would do. Each protected meter pins down about one way in which the loads can vary, so a grid with many large loads needs many. Set `network` to your own grid to see how many it needs.
#
# Our loads vary independently, and the generators keep their set points. Real loads move together, which leaves more leeway in their total and less in how it is shared. The attackers aim at lines, and never at transformers. The snapshots have no order, so no detector can notice a sudden jump or a lie that lasts. The learners were trained and tested on separate snapshots, but of the same kind of attack, so expect less from them against a new one.
#
# The chapter tries one small circuit, simulated without noise, on a few inputs that a classical step chose. Each learner tries only nine settings, so a longer search for one side alone could put that side ahead. A better circuit could at most close the gap to the ideal test, which is itself a few lines of classical code.
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** How many meters must a stealthy attacker control? Take the snapshot `z` of the 14-bus system and its estimate `state`, from the first section, and shift the angle at node 3, which is `state[meters.nodes + 3]`.

# %% tags=["exercise"]
my_count = ...  # `stealthy` takes arrays with a row for each snapshot, such as z[None]
page.check_meter_count(my_count, meters)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
lie = stealthy(meters, z[None], state[None], 0.01 * np.eye(len(state))[[meters.nodes + 3]])
page.check_meter_count(np.sum(abs(lie - z) > 1e-9 * meters.sigma), meters, solution=True)

# %% [markdown]
# **2.** An operator might simply protect the meters on the lines that carry most power. Write that rule. How much leeway does it leave? The settings in `quick` choose the 14-bus system, and keep this to seconds.

# %% tags=["exercise"]
my_rule = ...  # like `choose_meters`; `model.lines` lists the lines' meters of active power
our_plan = plan_protection(quick)
page.check_busiest_lines(plan_protection(quick, choose_meters=my_rule), our_plan)


# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
def busiest(model: Linearised, count: int) -> np.ndarray:
    carried = model.meters.read(model.meters.base[None])[0, model.lines]
    return model.lines[np.argsort(-abs(carried))[:count]]


page.check_busiest_lines(plan_protection(quick, choose_meters=busiest), our_plan, solution=True)

# %% [markdown]
# **3.** Try an attacker who has recorded the past, and reports a state that the grid really has at another time. Does any detector catch that, with no meter protected? To save time, the RBF SVM stands for all the learners.

# %% tags=["exercise"]
my_replay = ...  # like `stealthy`; take another row of `estimates`, unless a row's shifts are all 0
short_trial = {"plan": our_plan, "attackers": {"Replay": shift_angle}, "attack_sizes": [8]}
short_trial |= {"learners": lambda components, seed: ([rbf_svm(components)], []), "n_jobs": 1}
page.check_replay(my_replay, meters, try_detectors(quick, stealthy=my_replay, **short_trial))


# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
def replay(meters, z, estimates, shifts):
    is_attacked = shifts.any(axis=1, keepdims=True)
    return stealthy(meters, z, estimates, is_attacked * (np.roll(estimates, 1, axis=0) - estimates))


page.check_replay(
    replay, meters, try_detectors(quick, stealthy=replay, **short_trial), solution=True
)
