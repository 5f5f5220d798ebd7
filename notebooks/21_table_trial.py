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
# # A fair trial on any table
#
# Does a quantum model beat classical ones on a table of data, and if so, is its circuit the cause? This chapter puts that question to any table, [such as your own](../book/reference/own-table.md). Its default table is about transient stability, one of the studies that [Kaseb et al.](https://arxiv.org/abs/2311.06293) list in their Table I. It repeats none of their experiments.

# %% tags=["hide-input"]
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from qiskit.circuit.library import zz_feature_map
from sklearn import compose, decomposition, dummy, ensemble, impute, linear_model, preprocessing
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gridqml import fdi, grid, learn, quantum, report, trial
from gridqml.notebook import Results, confirm, draw_seeds, experiment, open_chapter
from gridqml.parameters import Budget, Column, Columns, Count, DeviceRows, Jobs, LabelledFile
from gridqml.parameters import LocalBackend, ManyRows, ModelsFile, OperatingPoints, Qubits
from gridqml.parameters import RowCount, Scheduler, Seed, SeedCount, ShotCounts, TargetKind
from gridqml.parameters import TextEncoding
from gridqml.runtime import Stream, in_parallel, progress

# %% tags=["parameters"]
table: LabelledFile = ""  # a CSV or Excel file; if empty, a generated one on transient stability
target: Column = ""  # the column to predict
groups: Column = ""  # a column, such as the day or the site, whose rows must stay together
time_column: Column = ""  # in place of groups: the past then trains, and the future tests
ignore: Columns = []  # columns that no model may see
target_kind: TargetKind = "auto"  # class or number, if the target's values leave that in doubt
encoding: TextEncoding = ""  # of the file's text, such as cp1251; if empty, UTF-8 or Western
models: ModelsFile = ""  # a Python file with your `detectors`, or `contenders` for a number
operating_points: OperatingPoints = 120  # of the generated table, each with eight faults
seed: Seed = 0  # redraws everything but your table
n_seeds: SeedCount = 6  # splits of the table
n_train: RowCount = 1000  # the most rows that a model trains, validates or is tested on
more_rows: ManyRows = 20_000  # the most that two cheap rivals also train on, in a larger table
components: Qubits = 6  # principal components that the quantum models see, one on each qubit
budget: Budget = 8  # settings that each model may try
steps: Count = 600  # of Adam, for each fit of a network or a circuit
shot_counts: ShotCounts = [100, 1000, 10_000]  # runs of each circuit, for one prediction
backend: LocalBackend = "fake_boston"  # a model of a machine, to test the circuits on; or ""
device_rows: DeviceRows = 32  # test rows of each split that go through that machine
n_jobs: Jobs = None  # processes to train on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place

# %% tags=["hide-input"]
page, quick = open_chapter("21_table_trial", "0.4.0", globals())

# %% [markdown]
# ## The default table
#
# If you brought a table, go on to [the next section](#What-the-table-holds).
#
# A grid's generators turn in step. During a short circuit, or *fault*, those nearby cannot deliver their power, and speed up. If the breakers clear the fault soon enough, the rotors swing back: the grid has *transient stability*. Each rotor's angle $\delta$ obeys the *swing equation*,
#
# $$
# \frac{2H}{\omega_0}\,\ddot\delta = P_m - P_e(\delta) ,
# $$
#
# where $H$ is its inertia in seconds, $\omega_0$ the grid's angular frequency, $P_m$ the turbine's power and $P_e$ the electrical power. We take each generator as a fixed voltage $E$ behind a reactance, and call a case unstable if two rotors come over 180° apart within two seconds of the clearing.

# %%
OMEGA = 2 * np.pi * 60


def electrical_power(voltage: np.ndarray, admittance: np.ndarray) -> np.ndarray:
    return (voltage * np.einsum("...ij,...j->...i", admittance, voltage).conj()).real


def swing(emf, turbine, inertia, during, after, clearing_s) -> np.ndarray:
    """The widest angle between rotors at each step (steps, cases), by the leapfrog method."""
    angle, speed, widest = np.angle(emf), 0, []
    for admittance, count, step in [(during, 50, clearing_s[:, None] / 50), (after, 400, 0.005)]:
        for _ in range(count):
            angle = angle + step / 2 * speed
            surplus = turbine - electrical_power(abs(emf) * np.exp(1j * angle), admittance)
            speed = speed + step * OMEGA / (2 * inertia) * surplus
            angle = angle + step / 2 * speed
            widest.append(np.ptp(angle, axis=1))
    return np.array(widest)


# %% [markdown]
# One generator on an infinitely strong grid can be solved by hand. It delivers $P_\text{max} \sin\delta$, starts at $\delta_0$, and delivers nothing during the fault. The *equal-area criterion* says that it recovers if it can give back all the energy that it gained. That sets the last safe angle $\delta_c$, and the *critical clearing time* $t_c$:
#
# $$
# \cos\delta_c = (\pi - 2\delta_0)\sin\delta_0 - \cos\delta_0 ,
# $$
#
# $$
# t_c = \sqrt{\frac{4H(\delta_c - \delta_0)}{\omega_0 P_m}} .
# $$


# %%
@experiment
def one_generator():
    turbine, most, inertia = 0.9, 2.0, 4.0
    start = np.arcsin(turbine / most)
    critical = np.arccos((np.pi - 2 * start) * np.sin(start) - np.cos(start))
    by_areas = np.sqrt(4 * inertia * (critical - start) / (OMEGA * turbine))
    line, tried = -1j * most * np.array([[1, -1], [-1, 1]]), np.arange(0.1, 0.3, 0.0005)
    emf, inertias = np.exp([1j * start, 0]), np.array([inertia, np.inf])
    angles = swing(emf, turbine, inertias, 0 * line, line, tried)
    simulated = tried[angles.max(0) < np.pi].max()
    return {"by_areas": by_areas, "simulated": simulated, "tried": tried, "angles": angles}


single = one_generator()
page.swings(single)
confirm(
    abs(single.simulated - single.by_areas) < 0.001,
    "The simulated critical clearing time is within a millisecond of the equal-area criterion's.",
)

# %% [markdown]
# The table comes from the 9-bus test system, which has three generators on a ring of six lines. An *operating point* is a set of loads and generators' powers. Its [power flow](01_power_flow.ipynb) gives each $E$, and each load becomes a fixed admittance. We then eliminate the buses, which leaves a small admittance matrix between the generators.

# %%
INERTIA, REACTANCE = np.array([23.64, 6.4, 3.01]), np.array([0.0608, 0.1198, 0.1813])
RING = [1, 2, 4, 5, 7, 8]  # the other three lines stand for the generators' transformers


def line_admittances(net) -> np.ndarray:
    """Each line's share of the admittance matrix, in per unit: (lines, buses, buses)."""
    shares, base_ohm = np.zeros((9, 9, 9), complex), net.bus.vn_kv[0] ** 2 / net.sn_mva
    for k, line in enumerate(net.line.itertuples()):
        series = base_ohm / (line.length_km * (line.r_ohm_per_km + 1j * line.x_ohm_per_km))
        shunt = 1j * np.pi * net.f_hz * 1e-9 * line.c_nf_per_km * line.length_km * base_ohm
        ends = [line.from_bus, line.to_bus]
        shares[k][np.ix_(ends, ends)] = [[series + shunt, -series], [-series, series + shunt]]
    return shares


def between_generators(lines: np.ndarray, to_ground: np.ndarray) -> np.ndarray:
    """The admittances (cases, 3, 3) between the voltages E, which stand behind buses 0 to 2."""
    behind = 1 / (1j * REACTANCE)
    buses = lines + np.eye(9) * (to_ground + np.r_[behind, np.zeros(6)])[:, None]
    return np.diag(behind) - np.outer(behind, behind) * np.linalg.inv(buses)[:, :3, :3]


# %%
def simulate_faults(load_mw, gen_mw, inertia, line, bus, clearing_s) -> dict[str, np.ndarray]:
    """In each case a `bus` is shorted to ground, until a `line` that ends there is opened."""
    case9, count = grid.load_grid("case9"), len(bus)
    net, shares = case9.net, line_admittances(case9.net)
    load = load_mw * (1 + 1j * (net.load.q_mvar / net.load.p_mw).to_numpy())
    held = {"ext_grid_vm_pu": np.full((count, 1), 1.04), "gen_vm_pu": np.full((count, 2), 1.025)}
    flow = grid.solve(case9, load.real, load.imag, gen_p_mw=gen_mw, **held)
    voltage = flow.vm_pu * np.exp(1j * np.radians(flow.va_degree))
    whole, loads = shares.sum(0), np.zeros((count, 9), complex)
    loads[:, net.load.bus] = load.conj() / net.sn_mva / flow.vm_pu[:, net.load.bus] ** 2
    emf = voltage[:, :3] + 1j * REACTANCE * (voltage @ whole)[:, :3]
    turbine = electrical_power(emf, between_generators(whole, loads))
    during = between_generators(whole, loads + 1e9 * np.eye(9)[bus])
    after = between_generators(whole - shares[line], loads)
    stable = swing(emf, turbine, inertia, during, after, clearing_s).max(0) < np.pi
    powers = {"before": turbine, "during": electrical_power(emf, during)}
    return {name: net.sn_mva * each for name, each in powers.items()} | {"stable": stable}


# %% [markdown]
# Each operating point meets eight faults, and each fault is a row. The row holds the loads, each generator's power before the fault and as it begins, the line that is lost, and the clearing time. We also let the inertias differ between operating points by up to 30%, as if other units were running, and do not record that. So the rows of one point share something that no column shows, as the rows of one day or one site do in a measured table.


# %%
def stability_table(points: int, seed: int) -> pd.DataFrame:
    rng, point = Stream.TABLES.rng(seed), np.repeat(np.arange(points), 8)
    level = rng.uniform(0.8, 1.2, (points, 1))
    load_mw = ([90, 100, 125] * level * rng.uniform(0.9, 1.1, (points, 3)))[point]
    gen_mw = ([163, 85] * level * rng.uniform(0.75, 1.25, (points, 2)))[point]
    inertia = (INERTIA * rng.uniform(0.7, 1.3, (points, 3)))[point]
    line, clearing_s = rng.choice(RING, len(point)), rng.uniform(0.1, 0.4, len(point))
    ends = grid.load_grid("case9").net.line[["from_bus", "to_bus"]].to_numpy()[line]
    bus = ends[np.arange(len(point)), rng.integers(2, size=len(point))]
    found = simulate_faults(load_mw, gen_mw, inertia, line, bus, clearing_s)
    columns = {"operating_point": point, "line": [f"bus {a + 1} to {b + 1}" for a, b in ends]}
    for name, mw in {"load": load_mw, "before": found["before"], "during": found["during"]}.items():
        columns |= {f"{name}_{k + 1}_mw": mw[:, k].round(1) for k in range(3)}
    stable = np.where(found["stable"], "yes", "no")
    return pd.DataFrame(columns | {"clearing_s": clearing_s.round(6), "stable": stable})


# %% [markdown]
# ## What the table holds
#
# The *target* is the column to predict: a class, or a number. The other columns are *features*, unless they only say which rows belong together.
#
# We score classes by *balanced accuracy*: the share of each class that is recognised, averaged over the classes. A guess then scores one over their number, however rare some are. We score a number by $R^2$, the share of its variance that is explained. In both, 1 is perfect.


# %%
def score(truth: np.ndarray, predicted: np.ndarray, has_classes: bool) -> float:
    predicted = np.reshape(predicted, len(truth))
    if has_classes:
        return np.mean([np.mean(predicted[truth == each] == each) for each in np.unique(truth)])
    return 1 - np.mean((predicted - truth) ** 2) / np.var(truth)


# %%
@experiment
def load(
    stability_table, operating_points, seed,
    table, target, groups, time_column, ignore, target_kind, encoding,
):  # fmt: skip
    made = None if table else stability_table(operating_points, seed)
    names = target, groups, time_column
    if not table:
        names = (
            target or "stable",
            groups or ("" if time_column else "operating_point"),
            time_column,
        )
    with report.showing_warnings():
        read = trial.read_labelled(table or made, *names, ignore, target_kind, encoding)
    y = (read.target.cat.codes if read.has_classes else read.target).to_numpy()
    classes = y if read.has_classes else np.zeros(len(y), int)
    return read._asdict() | {
        "has_classes": read.has_classes,
        "y": y,
        "classes": classes,
        "made": made,
    }


data = load()
page.contents(data)

# %% [markdown]
# ## An honest split
#
# A model learns from *training* rows, has its settings chosen on *validation* rows, and is scored on *test* rows. We give them 60%, 20% and 20%, and repeat the split for each seed.
#
# Shuffling is honest only if the rows are independent. Otherwise a test row has near copies among the training rows, and a model can pass by remembering. That is *leakage*, and it can be large. On the best-known table of attacks on a grid, [Islam](https://arxiv.org/abs/2608.15617) reports a macro-averaged F1 score of 0.905 with shuffled rows, and 0.594 with whole files held out.
#
# So whole `groups` go to one part. With a `time_column`, the past trains and the future tests, and each seed stops at an earlier time, so that the seeds test different stretches. Of rows that are exact copies we keep the first, unless every column has so few values that copies arise by chance.


# %%
def distinct_rows(data: Results) -> np.ndarray:
    hashes = pd.util.hash_pandas_object(data.features, index=False).to_numpy()
    is_copy = pd.DataFrame({"features": hashes, "target": data.y}).duplicated().to_numpy()
    is_measured = any(column.nunique() > 50 for _, column in data.features.items())
    return np.flatnonzero(~(is_copy & is_measured))


def split_honestly(data: Results, rows: np.ndarray, seed: int, turn: float) -> list[np.ndarray]:
    """`turn` runs from 0 for the first seed towards 1 for the last."""
    if data.groups is not None:
        split = learn.Split.by_groups(data.groups.iloc[rows], seed, data.classes[rows])
    elif data.times is not None:
        times = data.times.to_numpy()
        rows = rows[times[rows] <= np.quantile(times[rows], 0.8 ** (5 * turn))]
        split = learn.Split.by_time(times[rows])
    else:
        split = learn.Split.by_rows(len(rows), seed, data.classes[rows])
    return [rows[part] for part in (split.train, split.validation, split.test)]


# %%
def refuse_lopsided(data: Results, parts: list[np.ndarray]) -> None:
    for name, rows in zip(["training", "validation", "test"], parts, strict=True):
        held = data.target.iloc[rows].value_counts()
        if data.has_classes and held.min() == 0:
            raise ValueError(f"The {name} rows of a split hold no {held.idxmin()!r}.")
        if len(held) == 1:
            raise ValueError(f"The {name} rows of a split all have the same value.")


@experiment
def split(data, seed, n_seeds):
    rows, honest, by = distinct_rows(data), {}, data.times if data.groups is None else data.groups
    try:
        for k, each in enumerate(draw_seeds(seed, n_seeds)):
            honest[each] = split_honestly(data, rows, each, k / n_seeds)
            refuse_lopsided(data, honest[each])
    except ValueError as error:
        raise ValueError(
            f"The target {data.target.name!r} cannot be split by "
            f"{'rows' if by is None else repr(by.name)}. {error} Merge rare classes, or name a "
            "column of many days or events as the groups."
        ) from None
    ratios = [len(test) / (len(train) + len(checked)) for train, checked, test in honest.values()]
    return {"honest": honest, "distinct": rows, "test_ratio": np.mean(ratios)}


splits = split()

# %% [markdown]
# A kernel compares every row with every other, and a circuit is slow to simulate. So each part is cut to a random *subsample* of at most `n_train` rows, which is the same for all models. It takes the classes in turn, so that a rare one keeps its rows.
#
# No split cures a column that gives the target away, such as an alarm that was logged after the event. To find one, we let a small decision tree predict the target from each column alone. We also ask whether neighbouring rows resemble each other, which would betray groups that nobody named.


# %%
GIVEAWAY = 0.98  # a column that scores this much alone gives the target away
ALIKE = 0.25  # a warning, if this share of the columns correlate by over 0.5 from row to row


def subsample(rows: np.ndarray, classes: np.ndarray, count: int, seed: int) -> np.ndarray:
    rows = Stream.TABLES.rng(seed, 1).permutation(rows)
    turns = pd.Series(rows).groupby(classes[rows]).cumcount().to_numpy()
    return rows[turns.argsort(kind="stable")[:count]]


# %%
@experiment
def audit(data, splits, seed):
    train, *others = next(iter(splits.honest.values()))
    train, test = (subsample(rows, data.classes, 2000, seed) for rows in (train, np.r_[*others]))
    balanced = partial(DecisionTreeClassifier, class_weight="balanced")
    tree = (balanced if data.has_classes else DecisionTreeRegressor)(max_leaf_nodes=64)
    alone, likeness = {}, []
    for name, column in data.features.items():
        x = (column.cat.codes if column.dtype == "category" else column).to_frame().to_numpy(float)
        predicted = tree.fit(x[train], data.y[train]).predict(x[test])
        alone[name] = score(data.y[test], predicted, data.has_classes)
        ranks = pd.Series(x[:5000, 0]).rank(na_option="top")
        ranks -= ranks.groupby(data.classes[:5000]).transform("mean")  # it may be sorted by class
        likeness += [1 - ranks.diff().pow(2).mean() / (2 * ranks.var())] if ranks.var() else []
    alone = pd.Series(alone).sort_values(ascending=False)
    alike = np.mean(np.greater(likeness or 0, 0.5))
    return {
        "alone": alone,
        "giveaways": list(alone.index[alone >= GIVEAWAY]),
        "alike": alike,
        "may_leak": data.groups is None and data.times is None and alike >= ALIKE,
    }


audited = audit()
page.audit(data | splits | audited)

# %% [markdown]
# ## What the models see
#
# All of this is fitted on the training rows alone. A column of text becomes a column of 0 and 1 for each of its commonest words. A missing number becomes the median, and a further column marks the gap. The numbers are then standardised. A circuit has few qubits, so a wider table is reduced to its first principal components.


# %%
def as_numbers(features: pd.DataFrame) -> compose.ColumnTransformer:
    is_text = (features.dtypes == "category").to_numpy()
    gaps = impute.SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    words = preprocessing.OneHotEncoder(
        handle_unknown="ignore", max_categories=20, sparse_output=False
    )
    return compose.make_column_transformer((gaps, ~is_text), (words, is_text)).fit(features)


def views(parts: list[tuple], has_classes: bool, components: int) -> dict[str, list[tuple]]:
    """The features and targets of the three parts, in each form that a model may ask for."""
    frames, targets = zip(*parts, strict=True)
    given = list(map(as_numbers(frames[0]).transform, frames))
    scaler = preprocessing.StandardScaler().fit(given[0])
    scaler.scale_[np.isin(given[0], [0, 1]).all(0)] = 0.5  # or a rare word would loom large
    scaled = reduced = list(map(scaler.transform, given))
    if given[0].shape[1] > components:
        axes = decomposition.PCA(min(components, len(given[0])), random_state=0).fit(scaled[0])
        reduced = list(map(axes.transform, scaled))
    y = targets if has_classes else [(t - targets[0].mean()) / targets[0].std() for t in targets]
    forms = {"as given": (given, targets), "standardised": (scaled, y), "components": (reduced, y)}
    return {name: list(zip(*form, strict=True)) for name, form in forms.items()}


# %% [markdown]
# ## The models
#
# The classical rivals are those that a data scientist would try first. Each model comes with lists of settings, likeliest first, and may try the same number of combinations, the `budget`. Every classifier weighs the classes alike, as the score does. For a number, each support-vector machine (SVM) takes its least-squares form, kernel ridge regression.

# %%
SPREADS = [1.4, 0.7, 2.8, 2, 0.35, 1, 5, 0.18]  # the inputs' size, which sets a kernel's width
PENALTIES = [1, 10, 0.1, 100, 0.01, 1000, 0.001, 10_000]
BOOSTING = {"max_leaf_nodes": [8, 31, 4], "min_samples_leaf": [20, 5], "learning_rate": [0.1, 0.2]}
FOREST = {"min_samples_leaf": [1, 3, 8, 20], "max_features": ["sqrt", 0.5]}
DECAYS = [1e-4, 1e-2, 1e-3]


def kernel_machine(has_classes: bool, feature_map: object = None, **options: bool) -> tuple:
    """With no feature map, its kernel is the classical RBF."""
    if has_classes:
        machine = learn.KernelClassifier(feature_map, inputs="per unit", **options)
        return machine, {"spread": SPREADS, "C": [10, 100, 1]}
    return learn.KernelRegressor(feature_map, **options), {"spread": SPREADS}


def two_layers(n_in: int, n_out: int) -> list[learn.Layer]:
    return [*learn.hidden(n_in, 64, 64), learn.Dense(64, n_out, hidden=False)]


def binned(boosting: object) -> Pipeline:
    """Boosting sorts each column into 255 bins. With weighted classes, its own way is slow."""
    to_bins = preprocessing.FunctionTransformer(lambda ranks: (254 * ranks).round())
    return make_pipeline(preprocessing.QuantileTransformer(n_quantiles=255), to_bins, boosting)


# %%
def classical_models(has_classes: bool) -> dict[str, tuple]:
    """Each estimator, and the settings that it may try."""
    if has_classes:
        linear = linear_model.LogisticRegression(max_iter=300), {"C": PENALTIES}
        boosting = binned(ensemble.HistGradientBoostingClassifier(early_stopping=False))
        forest, network = ensemble.RandomForestClassifier(), learn.SequentialClassifier(two_layers)
    else:
        linear = linear_model.Ridge(), {"alpha": np.divide(1, PENALTIES)}
        boosting = ensemble.HistGradientBoostingRegressor(early_stopping=False)
        forest, network = ensemble.RandomForestRegressor(), learn.Sequential(two_layers)
    rates = [0.01, 0.03, 0.003, 0.001]
    return {
        "Linear model": linear,
        "RBF SVM": kernel_machine(has_classes),
        "Gradient boosting": (boosting, BOOSTING),
        "Random forest": (forest, FOREST),
        "Small network": (network, {"learning_rate": rates, "weight_decay": DECAYS}),
    }


# %% [markdown]
# The quantum models use the [re-uploading circuit](13_fair_trial.ipynb#The-quantum-side) of the trial on power flow, with a qubit for each component.
#
# - The **fidelity kernel** calls two rows alike if their quantum states overlap.
# - The **projected kernel** calls them alike if each qubit by itself looks the same in both.
# - The **trained circuit** has weights of its own, and stands between two trained linear maps.


# %%
def quantum_models(has_classes: bool, qubits: int) -> dict[str, tuple]:
    feature_map = quantum.FidelityKernel(trial.reuploading_circuit(qubits, 2, weighted=False))
    trained = learn.CircuitClassifier if has_classes else learn.CircuitRegressor
    circuit = trained(*trial.reuploading_circuit(qubits, 3, weighted=True))
    rates = [0.03, 0.1, 0.01, 0.003]
    return {
        "Fidelity kernel": kernel_machine(has_classes, feature_map),
        "Projected kernel": kernel_machine(has_classes, feature_map, projected=True),
        "Trained circuit": (circuit, {"learning_rate": rates, "weight_decay": DECAYS}),
    }


def as_entries(found: dict[str, tuple], side: str, budget: int, steps: int) -> list[trial.Entry]:
    shared = {"class_weight": "balanced", "steps": steps, "batch_size": 32, "anneal": True}
    entries = []
    for name, (model, settings) in found.items():
        inner = learn.learner(model)
        inner.set_params(**{key: shared[key] for key in shared.keys() & inner.get_params().keys()})
        entries.append(
            trial.Entry(name, side, learn.make_candidates(model, settings, budget=budget))
        )
    return entries


def variant(entry: trial.Entry, sees: str) -> trial.Entry:
    return replace(entry, name=f"{entry.name}, {sees}", sees=sees)


# %% [markdown]
# Each rival enters twice: on all the features, as an engineer would use it, and on the components that the quantum models see. If the subsample leaves rows out, two cheap rivals also enter with more of them.
#
# Each model with a circuit gets two *ablations*. One removes the gates that entangle the qubits. The other, its *classical twin*, replaces the circuit by a classical part of the same size, and so competes for the classical side. [Your own models](../book/reference/own-table.md#Your-own-models) get the same rows, budget and ablations.


# %%
@experiment
def enter(
    data, splits, classical_models, quantum_models, models,
    n_train, more_rows, components, budget, steps,
):  # fmt: skip
    train = next(iter(splits.honest.values()))[0]
    sample = data.features.iloc[subsample(train, data.classes, n_train, 0)]
    width = as_numbers(sample).transform(sample[:1]).shape[1]
    rivals = as_entries(classical_models(data.has_classes), "classical", budget, steps)
    circuits = quantum_models(data.has_classes, max(2, min(width, components)))
    circuits = as_entries(circuits, "quantum", budget, steps)
    constant = dummy.DummyClassifier() if data.has_classes else dummy.DummyRegressor()
    entries = [trial.Entry("Constant", "classical", [constant]), *rivals]
    if min(len(train), more_rows) > n_train:
        cheap = [each for each in rivals if each.name in ("Linear model", "Gradient boosting")]
        entries += [variant(each, "more rows") for each in cheap]
    if width > components:
        entries += [variant(each, "components") for each in rivals]
        circuits = [replace(each, sees="components") for each in circuits]
    entries += trial.with_ablations(circuits)
    taken = [each.name for each in entries]
    yours = trial.load_entries(models, data.has_classes, width, budget, steps, taken)
    return {"entries": entries + yours, "yours": [each.name for each in yours], "width": width}


field = enter()

# %% [markdown]
# ## The trial
#
# On each split, every model fits all its settings on the training rows, and keeps the best on the validation rows. Only that one meets the test rows. We keep the fitted quantum models for later.


# %%
def run_split(entries, parts, more, seed, has_classes, components) -> list[dict]:
    """`parts` are the training, validation and test rows, and `more` the larger training set."""
    seen, found, tried = views(parts, has_classes, components), [], []
    if more is not None:
        seen["more rows"] = views([more, *parts[1:]], has_classes, np.inf)["standardised"]

    def error(model: object, x: np.ndarray, y: np.ndarray) -> float:
        tried.append(model)
        return -score(y, model.predict(x), has_classes)

    for entry in entries:
        train, validation, (x, y) = seen[entry.sees]
        chosen = entry.tune(train, validation, error, seed)
        row = {"model": entry.name, "side": entry.side, "seed": seed, "setting": chosen.position}
        with entry.naming_faults():
            row["score"] = score(y, chosen.model.predict(x), has_classes)
        if entry.side == "quantum" and learn.held_circuits(chosen.model):
            row |= {"fitted": chosen.model, "tried": [*tried], "held_out": (validation, (x, y))}
        found.append(row | {"validation": -chosen.error})
        tried.clear()
    return found


# %%
def run_splits(entries, data, splits: dict, n_train, more_rows, components) -> pd.DataFrame:
    def take(rows: np.ndarray, count: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
        rows = subsample(rows, data.classes, count, seed)
        return data.features.iloc[rows], data.y[rows]

    jobs, wants_more = [], any(each.sees == "more rows" for each in entries)
    for each, parts in splits.items():
        more = take(parts[0], more_rows, each) if wants_more else None
        few = [take(rows, n_train, each) for rows in parts]
        jobs.append((entries, few, more, each, data.has_classes, components))
    return pd.DataFrame(row for rows in in_parallel(run_split, jobs, n_jobs) for row in rows)


@experiment
def compete(data, splits, field, n_train, more_rows, components):
    found = run_splits(field.entries, data, splits.honest, n_train, more_rows, components)
    kept = found.reindex(columns=["model", "seed", "score", "fitted", "tried", "held_out"])
    scores = found[["model", "side", "seed", "score", "validation", "setting"]]
    return {"scores": scores, "fitted": kept.dropna(subset="fitted")}


contest = compete()

# %% [markdown]
# ### Intervals for one table
#
# Elsewhere in this book each seed draws fresh data. Here all $K$ splits come from one table, so they share its luck, and agree better than fresh tables would. The usual interval shrinks to nothing as $K$ grows, though no new row has been seen. We use Nadeau and Bengio's correction. If the splits' scores have the variance $s^2$, it takes that of their mean as
#
# $$
# s^2 \left(\frac{1}{K} + \frac{\text{test rows}}{\text{other rows}}\right) .
# $$
#
# We compare two models by their difference, split by split. One *clearly* beats another if that difference's 95% interval lies above zero.

# %%
page.scores(data | splits | field | contest)

# %% [markdown]
# ### Does a quantum model lead, and is its circuit the cause?
#
# The highest of many scores is partly luck. So the mean score on validation rows picks the best model, the quantum model that the answer is about, and its strongest rival. A quantum model *leads* only if it clearly beats every classical one, and *trails* if that rival clearly beats it. Its circuit is the *cause* of its score only if it also clearly beats both of its ablations.


# %%
def standing(entry: trial.Entry, entries: list, scores: pd.DataFrame, test_ratio: float) -> dict:
    """How a quantum model compares with the classical side, or a classical one with both."""
    tested = scores.pivot(index="seed", columns="model", values="score")
    merit = scores.groupby("model").validation.mean()

    def lead(other: trial.Entry) -> report.Interval:
        return report.resampled_interval(tested[entry.name] - tested[other.name], test_ratio)

    sides = ["classical"] if entry.side == "quantum" else ["classical", "quantum"]
    rivals = [each for each in entries if each.side in sides and each is not entry]
    leads = {each.name: lead(each) for each in rivals}
    rival = merit[list(leads)].idxmax()
    outcome = "trails" if leads[rival].high < 0 else "ties"
    outcome = "leads" if all(each.low > 0 for each in leads.values()) else outcome
    equal = ["components"] if entry.sees == "components" else ["standardised", "as given"]
    peer = merit[[each.name for each in rivals if each.sees in equal]].idxmax()
    ablated = [each for each in entries if each.ablation and each.family == entry.name]
    gains = {each.ablation: lead(each) for each in ablated}
    found = {"outcome": outcome, "rival": rival, "peer": peer, "leads": leads, "gains": gains}
    return found | {"is_cause": bool(gains) and all(each.low > 0 for each in gains.values())}


# %%
def champions(scores: pd.DataFrame) -> pd.Series:
    """For each seed, the test score of the model that its validation rows would pick."""
    entered = scores[scores.side != "ablation"]
    return entered.loc[entered.groupby("seed").validation.idxmax()].set_index("seed").score


def best_of_all(scores: pd.DataFrame, test_ratio: float) -> dict:
    """The best model on validation rows, and those that it does not clearly beat on test rows."""
    entered = scores[scores.side != "ablation"]
    best = entered.groupby("model", sort=False).validation.mean().idxmax()
    tested = entered.pivot(index="seed", columns="model", values="score")
    others = tested.mean().drop(best).sort_values(ascending=False).index
    gaps = {k: report.resampled_interval(tested[best] - tested[k], test_ratio) for k in others}
    return {"best": best, "unbeaten": [name for name, gap in gaps.items() if not gap.low > 0]}


# %%
@experiment
def judge(splits, field, contest):
    scores, ratio = contest.scores, splits.test_ratio
    merit = scores.groupby("model").validation.mean()
    judged = [each for each in field.entries if each.side == "quantum" or each.name in field.yours]
    judged = [each for each in judged if not each.ablation]
    # Your own comes first, and a quantum one before a classical one.
    judged.sort(key=lambda e: (e.name not in field.yours, e.side != "quantum", -merit[e.name]))
    standings = {each.name: standing(each, field.entries, scores, ratio) for each in judged}
    circuits = sorted((e.name for e in judged if e.side == "quantum"), key=merit.get, reverse=True)
    leaders = [name for name in circuits if standings[name]["outcome"] == "leads"]
    constant = scores[scores.model == "Constant"].set_index("seed").score
    over_constant = report.resampled_interval(champions(scores) - constant, ratio)
    return best_of_all(scores, ratio) | {
        "standings": standings,
        "subject": judged[0].name,
        "leaders": leaders,
        "best_quantum": (leaders or circuits)[0],
        "has_learnt": over_constant.low > 0 or bool(leaders),
    }


verdict = judge()
page.standings(data | field | contest | verdict)

# %% [markdown]
# ## What shuffled rows would have claimed
#
# We now do what many studies do: shuffle all the rows, copies included, and tune and test again. To save time, the variants and the ablations sit this out.


# %%
@experiment
def shuffle(data, splits, field, contest, n_train, components):
    if data.groups is None and data.times is None and len(splits.distinct) == len(data.y):
        return {"shuffled": None}
    entries = [each for each in field.entries if each.name == each.family]
    dealt = {each: learn.Split.by_rows(len(data.y), each, data.classes) for each in splits.honest}
    dealt = {each: [s.train, s.validation, s.test] for each, s in dealt.items()}
    shuffled = run_splits(entries, data, dealt, n_train, 0, components)
    honest = contest.scores[contest.scores.model.isin(shuffled.model)]
    picked = pd.DataFrame({"honest": champions(honest), "shuffled": champions(shuffled)})
    flattery = report.resampled_interval(picked.shuffled - picked.honest, splits.test_ratio)
    return {"shuffled": shuffled[honest.columns], "picked": picked, "flattery": flattery}


leakage = shuffle()
page.shuffled(data | splits | contest | leakage)

# %% [markdown]
# ## Could other labels favour these kernels?
#
# The [geometric difference](10_kernel_labelling.ipynb#The-hardest-labels) $g$ looks at the rows alone. It bounds how much better a quantum kernel could do than a classical one, on any labels. We take each tuned quantum kernel on 256 of its training rows, and its smallest $g$ against a linear kernel and nine widths of RBF.


# %%
@experiment
def measure_geometry(contest):
    found = []
    for row in contest.fitted.itertuples():
        if isinstance(model := learn.learner(row.fitted), learn.KernelModel):
            inputs, seen = model.inputs_[:256], model.x_[:256]
            g = fdi.family_differences(inputs, model.kernel_(seen, seen)).g.min()
            found.append({"model": row.model, "seed": row.seed, "rows": len(seen), "g": g})
    return {"geometry": pd.DataFrame(found)}


geometry = measure_geometry()
page.geometry(geometry)

# %% [markdown]
# ## What shots and a machine cost
#
# So far each circuit gave exact values. A machine only [estimates them from shots](05_shots_and_noise.ipynb), and [adds noise](16_devices.ipynb). We keep the models as they were trained, and let them predict in those two ways. A setting that is best without noise can be very fragile, so for each number of shots, up to 200 validation rows choose again among the fitted settings.
#
# A fidelity kernel needs a circuit for each pair of a test row and a training row, which is too many to simulate with noise. So we run 64 pairs on the machine, fit a straight line from their exact overlaps to the measured ones, and draw every pair's shots about that line. The other circuits run in full.


# %%
def measured(circuit: object, seed: int, shots: int, machine: object = None) -> Callable:
    """What takes a circuit's place in a fitted model. With no machine, there are only shots."""
    engine = quantum.DeviceEngine(machine, shots) if machine else quantum.ExactEngine(shots)
    if not isinstance(circuit, quantum.FidelityKernel):
        return circuit.on(engine)

    def kernel(rows: np.ndarray, training: np.ndarray) -> np.ndarray:
        chances, few = circuit(rows, training), training[:8]
        if machine:
            pairs = circuit(few, few).ravel(), circuit.on(engine)(few, few).ravel()
            chances = np.polyval(np.polyfit(*pairs, deg=1), chances)
        return Stream.TABLES.rng(seed, 2, shots).binomial(shots, chances.clip(0, 1)) / shots

    return kernel


# %%
def under_noise(row: tuple, has_classes: bool, shot_counts, machine, device_rows) -> list[dict]:
    """One split's model at each number of shots, and then on the machine at the largest."""
    validation, test = row.held_out

    def scored(model: object, rows: tuple, count: int | None, **how: object) -> float:
        x, y = (part[:count] for part in rows)
        if how:
            model = learn.with_circuits(model, partial(measured, seed=row.seed, **how))
        return score(y, model.predict(x), has_classes) if np.ptp(y) else np.nan

    found = []
    for shots in shot_counts:
        best = row.tried[np.nanargmax([scored(m, validation, 200, shots=shots) for m in row.tried])]
        noisy = scored(best, test, None, shots=shots)
        found.append({"on_backend": False, "shots": shots, "exact": row.score, "score": noisy})
    qubits = max(each.circuit.circuit.num_qubits for each in learn.held_circuits(best))
    if machine and qubits <= 8:  # more would take hours
        exact = scored(row.fitted, test, device_rows)
        noisy = scored(best, test, device_rows, shots=shots, machine=machine)
        found.append({"on_backend": True, "shots": shots, "exact": exact, "score": noisy})
    return [{"model": row.model, "seed": row.seed} | each for each in found]


# %%
@experiment
def measure_noise(data, contest, shot_counts, backend, device_rows):
    machine, found = quantum.Device(backend) if backend else None, []
    for row in progress(list(contest.fitted.itertuples())):
        found += under_noise(row, data.has_classes, shot_counts, machine, device_rows)
    return {"noisy": pd.DataFrame(found).dropna()}


noise = measure_noise()
page.noise(data | splits | field | contest | verdict | noise)

# %% tags=["remove-input"]
page.answer(data | splits | audited | field | contest | verdict | leakage | noise)

# %% [markdown]
# ## What this means for a researcher

# %% tags=["remove-input"]
page.advice(data | contest | verdict)

# %% [markdown]
# If your circuit does lead, ask next whether a laptop can copy it: `gridqml run classical_copies -p models mine.py` gives the same file to [that chapter](18_classical_copies.ipynb). A lead that a copy shares is a good model, but no reason to use a quantum computer.
#
# The verdict holds for one table and these models. A tie is no proof of equality, least of all on a small table. Another circuit, other components or a larger budget could move either side, and if you try many and report the best, no interval here allows for that. A model that was trained under noise might lose less to it. The trial cannot know which rows belong together unless you say so, and it misses a leak that takes two columns.
#
# On the default table, an engineer who has the grid's model needs no learner: the simulation above is the answer. Learning is of interest for grids so large that there is no time to simulate every fault.
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** A study splits one table 20 times, each time with a fifth of the rows as the test, and gives the usual interval of the mean. By what factor should that interval be wider?

# %% tags=["exercise"]
my_factor = ...
page.check_widening(my_factor)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
page.check_widening(np.sqrt(1 + 20 * (1 / 4)), solution=True)

# %% [markdown]
# **2.** Plant a leak. A relay trips a generator that falls out of step, and its log is empty otherwise. Add such a column to the table, and see whether the audit names it. The settings in `quick` choose the generated table, and keep this to seconds.

# %% tags=["exercise"]
my_table = ...  # a function like `stability_table`, which adds a column `relay`; try np.where
my_data = load(quick, stability_table=my_table)
page.check_leak(audit(quick, data=my_data, splits=split(quick, data=my_data)))


# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
def with_relay(points: int, seed: int) -> pd.DataFrame:
    rows = stability_table(points, seed)
    return rows.assign(relay=np.where(rows.stable == "no", "tripped", None))


leaky = load(quick, stability_table=with_relay)
page.check_leak(audit(quick, data=leaky, splits=split(quick, data=leaky)), solution=True)

# %% [markdown]
# **3.** A trial that never finds a quantum lead might be unable to. So here is a table whose labels a circuit made, from the overlap of each row's state with those of two fixed rows.


# %%
def circuit_table(points: int, seed: int) -> pd.DataFrame:
    x = Stream.TABLES.rng(seed).uniform(0, 2 * np.pi, (8 * points, 2))
    nearer = quantum.FidelityKernel(zz_feature_map(2))(x, np.array([[1, 2], [4, 5]])) @ [1, -1]
    columns = {"operating_point": np.arange(len(x)) // 8, "a": x[:, 0], "b": x[:, 1]}
    return pd.DataFrame(columns | {"stable": nearer > np.median(nearer)})


def try_on_circuit_table(model: object, quick: dict) -> Results:
    """The trial of one model, its ablations and an RBF SVM."""
    if model is ...:
        return ...
    rows = load(quick, stability_table=circuit_table)
    svm = as_entries({"RBF SVM": kernel_machine(True)}, "classical", budget=8, steps=1)
    mine = trial.with_ablations([trial.Entry("Mine", "quantum", [model], "as given")])
    entered = Results(entries=svm + mine)
    return compete(quick, data=rows, splits=split(quick, data=rows), field=entered)


# %% [markdown]
# Enter that circuit as the kernel of a `learn.KernelClassifier`. Does it win? It must see the columns as the angles that they are, so read what `spread` does.

# %% tags=["exercise"]
my_kernel = ...
page.check_circuit_wins(try_on_circuit_table(my_kernel, quick))

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
its_maker = learn.KernelClassifier(zz_feature_map(2), spread=None, C=100)
page.check_circuit_wins(try_on_circuit_table(its_maker, quick), solution=True)
