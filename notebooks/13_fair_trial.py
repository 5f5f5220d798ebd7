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
# # A fair trial, on your grid
#
# Should an operator replace the power flow with a learned model, and would a quantum one be any better? We give classical and quantum models the same data and tuning, set the solver beside them, both run to the end and stopped early, and look for where each fails. To ask this of [your own grid](../book/reference/own-grid.md), type `gridqml run fair_trial -p network my_feeder.json`.

# %% tags=["hide-input"]
import io
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from qiskit.circuit.library import efficient_su2, z_feature_map
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from gridqml import grid, learn, quantum, report, runtime, trial
from gridqml.notebook import confirm, draw_seeds, experiment, open_chapter
from gridqml.parameters import Budget, Count, Device, Jobs, LocalBackend, ModelsFile, Network
from gridqml.parameters import OptionalRowCount, Price, Qubits, RowCounts, Scheduler, Seconds, Seed
from gridqml.parameters import SeedCount, Share, Shots, SpeedUp, TableFile, TextEncoding, Tolerated
from gridqml.parameters import CaseCount, Voltage, VoltageBand
from gridqml.trial import Contender
from gridqml.trial.validity import ORDINARY, REGULATED, SOLVER

# %% tags=["parameters"]
network: Network = "33-bus"  # the grid: 4-bus, 33-bus, a pandapower or SimBench name, or a file
scenarios: TableFile = ""  # a file of profiles; if empty, the grid's own, or random loads
encoding: TextEncoding = ""  # of that file's text, such as cp1251; if empty, UTF-8 or Western
models: ModelsFile = ""  # a Python file that defines a list of your own `contenders`
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 6  # independent repeats
n_train: OptionalRowCount = None  # training rows; if none, two for each load, from 512 to 2,048
curve_sizes: RowCounts = [32, 128, 512, 2048]  # training rows of the learning curves
budget: Budget = 6  # settings that each model may try on the validation rows
steps: Count = 640  # of Adam, on batches of 16, for each fit of a network
components: Qubits = 6  # inputs, and qubits, of the circuits that have no closed form
corruption: Share = 0.1  # the share of training rows that are corrupted, in that condition
voltage_limits: VoltageBand = [0.95, 1.05]  # in pu; a voltage outside them is a violation
tolerance_pu: Voltage = 0.002  # the largest error in a magnitude that you could live with
n_cases: CaseCount = 1000000  # the power flows that you need to solve
worthwhile_seconds: Seconds = 60  # the least saving on them that is worth a change of method
speed_up: SpeedUp = 3  # how many times as fast as any solver a model must be, training included
n_outages: Count = 12  # lines that are taken out, one at a time, in the tests of switching
impedance_error: Tolerated = 0.2  # the most by which an impedance is off, where the data are wrong
meter_noise_pu: Tolerated = 0.002  # the standard deviation of a measured voltage there
backend: LocalBackend = ""  # a model of a machine, such as fake_boston, to test the circuits on too
shots: Shots = 4096  # measurements of each circuit, there and for the cost on hardware
shot_seconds: Seconds = 2.5e-4  # the time that a device takes for one shot
price_per_hour: Price = 5000  # of a device's time, in US dollars
n_jobs: Jobs = None  # processes to run the seeds on; if none, one for each free core, up to 4
scheduler: Scheduler = ""  # a Dask scheduler's address, to use a cluster in their place
device: Device = "cpu"  # cpu, or cuda for a GPU

# %% tags=["hide-input"]
page, quick = open_chapter("13_fair_trial", "0.4.0", globals())

# %% [markdown]
# ## The grid and its rows
#
# A row covers the whole grid: the power drawn at every bus, and the voltage at every bus. Set points, taps and switches that change in the profiles are inputs too. Without profiles, the loads are [drawn as in the paper](02_datasets.ipynb#Drawing-loads). With them, the rows are split by time. Each seed picks its training rows from the first 60% and its validation rows from the next 20%, and is tested on all of the last 20%. A large grid gets more rows.
#
# A last set of rows, *heavier loads*, is test rows with every load raised. We take the largest of a few factors at which the grid still has solutions. Any case that has none is left out.
#
# A function that is marked `@experiment` takes its arguments from the notebook's variables of the same names. Its results remember them, so that no figure or answer can mix two runs.


# %%
def read_source(network: str, scenarios: str, encoding: str) -> grid.Grid | grid.Profiles:
    """Where the loads come from: the profiles if there are any, or else the grid itself."""
    feeder = grid.load_grid(network)
    if not (scenarios or feeder.carries_profiles):
        return feeder
    with report.showing_warnings():
        return grid.read_profiles(feeder, scenarios or None, encoding)


# %%
@experiment
def prepare(network, scenarios, encoding, seed, n_seeds, n_train, curve_sizes):
    source, seeds = read_source(network, scenarios, encoding), draw_seeds(seed, n_seeds)
    profiles = source if isinstance(source, grid.Profiles) else None
    feeder = profiles.grid if profiles else source
    n_train = n_train or int(np.clip(2 * len(feeder.load_rows), 512, 2048))
    most_rows = max(n_train, *curve_sizes)
    overload = grid.largest_overload(source, seed, most_rows)
    draw = partial(grid.trial_rows, source, n_train=most_rows, overload=overload)
    data, heavier = draw(seeds[0])
    cases = profiles.cases if profiles else grid.sample_cases(feeder, 2, np.random.default_rng(0))
    return {
        "source": source,
        "profiles": profiles,
        "seeds": seeds,
        "n_train": n_train,
        "overload": overload,
        "draw": draw,  # gives any seed's rows; the rest is the first seed's
        "first": replace(data, train=data.train.take(np.s_[:n_train])),
        "heavier": heavier,
        "fixed": grid.fixed_elements(feeder, cases),
    }


rows = prepare()
page.grid_and_rows(rows)

# %% [markdown]
# ## The solver, stopped early
#
# A learned model trades accuracy for speed. So can the solver: it iterates until it is within 10⁻¹⁰ pu, and can stop long before that. This needs no training, and follows every tap and switch.
#
# On a radial feeder, engineers use *backward/forward sweeps*, which enter as the *sweeping solver*. A sweep adds up the loads' currents from the far ends back to the source, and then carries the voltage drops forward again. We stop both solvers at 10⁻⁴ pu. On the 33-bus feeder that takes about three sweeps at ordinary loads, and a harder case gets more.


# %%
def early_solvers(feeder: grid.Grid, tolerance: float = 1e-4) -> dict[str, partial]:
    """None for a grid that only pandapower models, and no sweeps for a meshed one."""
    ways = {"Solver stopped early": grid.solve} if feeder.equations else {}
    if grid.is_radial(feeder):
        ways["Sweeping solver"] = grid.solve_radial
    return {name: partial(way, tolerance=tolerance) for name, way in ways.items()}


# %% [markdown]
# ## The classical side
#
# The *linearised* power flow takes one Newton step from the base case. It needs the grid's model, but no data. Ridge and [Huber](02_datasets.ipynb#How-nearly-linear-is-the-map?) regression make a linear fit from data alone.
#
# Power flow is nearly linear, and a flexible model would spend most of its training on that easy part. So all our nonlinear models but the paper's own two get a head start, the classical and the quantum ones alike:
#
# 1. Make a linear fit from the loads to the voltages.
# 2. Train the model to predict what that fit gets wrong. Those errors are the *residuals*.
# 3. Add the two predictions, and adjust the linear fit once more so that their sum fits best.
#
# Three classical models learn the residuals. Kernel ridge regression uses the [RBF kernel](10_kernel_labelling.ipynb#Two-ideas-of-alike). The NN has two hidden layers of 64 units, so it is not Part I's network. The quadratic model takes the products of a few *components*: the patterns of load that move the voltages most, found as principal components.
#
# Each entrant is a `Contender`: a scikit-learn estimator, with the range (`knob`) of the one *hyperparameter* that we tune. `on_plane=True` gives it the head start. On a grid of over 256 buses, the residuals are first reduced to 256 principal components, or `patterns`, to save time. The trial runs what the next cells build, so you can change them.


# %%
def two_layers(n_in: int, n_out: int) -> list[learn.Layer]:
    return [*learn.hidden(n_in, 64, 64), learn.Dense(64, n_out, hidden=False)]


MEAN = Contender("Mean", "classical", DummyRegressor())
RIDGE = Contender(
    "Ridge regression", "classical", learn.WideRidge(), parameter="alpha", knob=(1e-4, 10)
)
HUBER = replace(RIDGE, name="Huber regression", regressor=learn.Huber())
HEAD_START = {"on_plane": True, "patterns": 256}
KERNEL_RIDGE = Contender("Kernel ridge", "classical", learn.KernelRegressor(), **HEAD_START)
NN = Contender("NN", "classical", layers=two_layers, knob=(3e-4, 0.1), **HEAD_START)


def classical_side(data: grid.Dataset, components: int) -> list[Contender]:
    formulas = []
    if data.grid.equations:  # a grid that only pandapower models has none to linearise
        flow = grid.Linearised(data.grid, data.layout)
        formulas.append(Contender("Linearised", "classical", formula=flow))
    products = make_pipeline(PolynomialFeatures(2), Ridge())
    quadratic = replace(RIDGE, name="Quadratic", regressor=products, knob=(1e-8, 100))
    quadratic = replace(quadratic, components=components, **HEAD_START)
    return [MEAN, *formulas, RIDGE, HUBER, KERNEL_RIDGE, quadratic, NN]


# %% [markdown]
# ## The quantum side
#
# The paper's [QNN](04_qnn.ipynb#The-paper's-circuit) enters with a qubit for every feature, and its [QCNN](06_qcnn.ipynb) with six, between layers of at most 128 units. Both learn the whole map, as in the paper, with no head start. Part I found what holds them back, and our two further models are built to remove it.
#
# - The **re-uploading QNN** has a trainable linear map before its circuit, so it chooses its own input scaling. It feeds the inputs in three times, between entangling layers, so that it can form products of them. A linear read-out lets every qubit reach every bus.
# - The **quantum kernel** is kernel ridge regression with the overlap of two states, $|\langle \psi(x) | \psi(x') \rangle|^2$, as its kernel. That is the [fidelity kernel](10_kernel_labelling.ipynb#Two-ideas-of-alike). It needs no training by gradients.
#
# Both get the head start, and take the same few components as the quadratic model, one for each qubit. All circuits run with exact values and no noise, which is the best case for them.

# %%
NETWORK_CIRCUIT = partial(trial.reuploading_circuit, uploads=3, weighted=True)
KERNEL_CIRCUIT = partial(trial.reuploading_circuit, uploads=2, weighted=False)


def quantum_side(components: int, device: str) -> list[Contender]:
    network = learn.CircuitRegressor(*NETWORK_CIRCUIT(components), standardised=False)
    overlap = quantum.FidelityKernel(KERNEL_CIRCUIT(components), device)
    on_components = partial(Contender, components=components, **HEAD_START)
    return [
        Contender("QNN", "quantum", learn.QNN(ranges=(-1, 1), weight_decay=0), knob=(3e-3, 1)),
        Contender("QCNN", "quantum", learn.QCNN(weight_decay=0), knob=(3e-4, 0.1)),
        on_components("Re-uploading QNN", "quantum", network, knob=(3e-3, 1)),
        on_components("Quantum kernel", "quantum", learn.KernelRegressor(overlap)),
    ]


page.circuit_diagram(NETWORK_CIRCUIT(components).circuit)

# %% [markdown]
# [Your own models](../book/reference/own-model.md) join them here, from the file that `models` names, or in the list `mine`. They appear in every table.

# %%
mine = []

# from sklearn.neighbors import KNeighborsRegressor
# mine = [Contender("Mine", "classical", lambda k: KNeighborsRegressor(round(k)), knob=(1, 16))]

# %% [markdown]
# If a quantum model does well, the credit may belong to the classical parts around it. So each model with a circuit gets two *ablations*: copies with one part taken away. One loses its entangling gates, so that its qubits no longer interact. In the other, a classical layer with as many weights replaces the circuit; for the kernel, that is RBF on the same components. This *twin* is an ordinary classical model, and competes as one.


# %%
def line_up(
    data: grid.Dataset, components: int, device: str, models: str, mine: list[Contender]
) -> list[Contender]:
    """Both sides, your own models, and the ablations of all that hold a circuit."""
    ours = classical_side(data, components) + quantum_side(components, device)
    with report.showing_warnings():
        from_file = trial.load_contenders(models, taken=[each.name for each in ours])
    entered = trial.with_ablations([*ours, *from_file, *mine], width=2 * len(data.grid.state_buses))
    twin = "Quantum kernel, classical twin"  # its nearest rival, so it gets learning curves too
    return [replace(each, curves=True) if each.name == twin else each for each in entered]


# %% [markdown]
# ## The trial
#
# One score judges every model. It is the root-mean-square (RMS) error as a percentage of the voltages' own spread, with magnitudes and angles weighted alike. Predicting the mean scores about 100. One loop tunes every model: it fits each candidate on the training rows, and keeps the one that scores best on the validation rows.

# %% tags=["remove-input"]
report.show_source(learn.relative_error, learn.tune)

# %% [markdown]
# Every model gets the same budget of candidates. Each is a value of the model's one hyperparameter, together with an input scaling: *centred*, with mean 0, or *uncentred*, from 0 to 1. The second matters to the paper's circuit, which cannot tell $x$ from $-x$. Networks tune their learning rate, and take the same steps on the same batches. Kernels tune their width, and pick their ridge by leaving out training rows. Here is the whole procedure for one contender and one seed.


# %%
@experiment
def tune_one(contender, rows, budget, steps):
    data = rows.first

    def error(model, x, y) -> float:
        return learn.relative_error(model.predict(x), y, data.train.y)

    candidates = trial.Rules(budget=budget, steps=steps).candidates(contender, data.seed)
    best = learn.tune(candidates, data.train, data.validation, error).model
    return {"contender": contender, "test_error": error(best, *data.test)}


by_hand = tune_one(contender=RIDGE)

# %% [markdown]
# One more rival enters only where [the grid's data are wrong](#When-the-grid's-data-are-wrong). It keeps the solver, and *refits the impedances* by least squares, until the solver's voltages match the measured ones. A penalty holds each impedance near its value on file, and the validation rows choose how firmly.


# %%
def refit(feeder: grid.Grid, train: tuple, validation: tuple) -> partial:
    """A function from cases to voltages. Both sets hold cases, and their measured voltages."""
    each = np.eye(grid.count_impedances(feeder))

    def misfit(logs, cases, measured) -> np.ndarray:  # in pu and radians
        vm, va = np.hsplit(measured - grid.with_impedances(feeder, cases, np.exp(logs)), 2)
        return np.nan_to_num(np.c_[vm, np.radians(va)]).ravel().astype(np.float32)

    on_file = misfit(0 * each[0], *train)
    slopes = np.array([(on_file - misfit(0.01 * one, *train)) / 0.01 for one in each])
    normal = sum(part @ part.T for part in map(np.float64, np.array_split(slopes, 64, axis=1)))

    def fit(penalty) -> np.ndarray:  # Gauss-Newton, on the first slopes throughout
        logs = np.linalg.solve(normal + penalty * each, slopes @ on_file)
        for _ in range(2):
            pull = slopes @ misfit(logs, *train) - penalty * logs
            logs += np.linalg.solve(normal + penalty * each, pull)
        return logs

    fits = map(fit, 10.0 ** np.arange(-5, 2))
    best = min(fits, key=lambda logs: np.linalg.norm(misfit(logs, *validation)))
    return partial(grid.with_impedances, feeder, factors=np.exp(best))


# %% [markdown]
# `run_trial` tunes every contender as we did by hand, and `Limits` makes the harder tests of [a later section](#Where-a-model-stops-being-valid). We run both for each seed.


# %%
def one_seed(
    harder: trial.Limits, draw: partial, contenders: list[Contender], wrong: dict, keep: bool
) -> tuple[dict, dict]:
    """One seed's tables, and its predictions if we `keep` them."""
    # Retraining comes first, so that its rows and the main trial's are never in memory together.
    originals = [each for each in contenders if not each.ablation]
    again = pd.concat([harder.after_switching(originals), harder.on_wrong_data(originals, **wrong)])
    data, heavier = draw(harder.seed)
    outcome = trial.run_trial(contenders, harder.rules, data, heavier, keep, harder.conditions())
    as_trained = pd.concat([outcome.limits, harder.of_solvers(draw.keywords["overload"])])
    tables = {
        "scores": outcome.scores,
        "curves": outcome.curves,
        "on_backend": outcome.on_backend,
        "limits": pd.concat([as_trained.assign(retrained=False), again.assign(retrained=True)]),
        "wrong_tap": harder.on_wrong_data([], **wrong, wrong_tap=True),
        "solver_times": harder.time_solvers(),
        "outages": pd.Series(harder.outages["test"], dtype=object),
        "unsolved": pd.Series(data.unsolved),
    }
    return tables, outcome.predictions


# %%
@experiment
def hold_trial(
    rows, components, models, mine, curve_sizes, budget, steps, corruption, voltage_limits,
    n_outages, impedance_error, meter_noise_pu, backend, shots,
):  # fmt: skip
    contenders = line_up(rows.first, components, device, models, mine)
    rules = trial.Rules(rows.n_train, curve_sizes, budget, steps, corruption, voltage_limits)
    rules = replace(rules, device=device, backend=backend, shots=shots, n_outages=n_outages)
    wrong = {"impedance_error": impedance_error, "meter_noise_pu": meter_noise_pu, "refit": refit}
    solvers = early_solvers(rows.first.grid)
    tests = [trial.Limits(rows.source, each, rules, solvers) for each in rows.seeds]
    jobs = [(harder, rows.draw, contenders, wrong, harder is tests[0]) for harder in tests]
    by_seed, predictions = zip(*runtime.in_parallel(one_seed, jobs, n_jobs), strict=True)
    found = {name: pd.concat(tables[name] for tables in by_seed) for name in by_seed[0]}
    errors = found["scores"].pivot(index="seed", columns="model", values="test_error")
    found["errors"] = errors.clip(1e-9)  # so that ratios have logarithms
    return found | {"contenders": contenders, "rules": rules, "predictions": predictions[0]}


# %%
scored = hold_trial()
page.scores(scored)

# %%
both = by_hand | scored
agrees = np.isclose(both.errors.iloc[0].get(RIDGE.name, np.nan), both.test_error, 1e-3, 1e-6)
confirm(agrees, "The trial gives ridge regression the error that we found by hand.")

# %% [markdown]
# ## What an engineer checks
#
# An average hides the case that matters, so we also take the worst error at any bus. The *mismatch* asks whether the predicted voltages are physical: it is the largest error in the power that they imply at any bus, averaged over the cases. Short lines turn a tiny error in voltage into a large one in power.

# %%
page.errors(rows | scored)

# %% [markdown]
# An operator uses a power flow to find *violations*: a voltage outside its band, or a line or transformer above its rating. We count the missed ones and the false alarms for each bus or branch, over the test rows and those with heavier loads. Even a good model misses a voltage that lies barely past its limit, so these counts vary with the seeds.

# %%
page.violations(scored)

# %% [markdown]
# A model is only worth having if it saves time, and its *set-up* counts too: solving its training and validation rows, and fitting every candidate. The timing favours the models. A classical one runs in the lean form in which it is saved, while a solver also checks its input and adds up the loads at each bus. For a quantum model the time is that of our simulation. On hardware its cost is the number of circuits, each of which needs a thousand or more [shots](05_shots_and_noise.ipynb#From-counts-to-a-number).


# %%
@experiment
def count_costs(rows, scored, shot_seconds, price_per_hour):
    """A busy machine only ever adds time, so we take the least over the seeds."""
    solvers = scored.solver_times.groupby("model", sort=False).min().assign(set_up=0.0)
    by_model = scored.scores.groupby("model", sort=False)
    making_data = (rows.n_train + len(rows.first.validation.x)) * solvers.seconds_per_case[SOLVER]
    learns = [not each.formula for each in scored.contenders]
    stand_ins = by_model[["circuits_to_train", "circuits_per_case"]].median()
    stand_ins["seconds_per_case"] = by_model.seconds_per_case.min()
    stand_ins["set_up"] = (making_data + by_model.seconds_to_tune.min()) * learns
    return {
        "times": pd.concat([solvers.assign(is_solver=True), stand_ins.assign(is_solver=False)]),
        "circuit_seconds": scored.rules.shots * shot_seconds,
        "circuit_price": scored.rules.shots * shot_seconds / 3600 * price_per_hour,
    }


costs = count_costs()
page.costs(scored | costs)

# %% [markdown]
# ## More rows, worse rows, and unseen loads
#
# Quantum models are often said to need less data. Each model keeps the setting that it chose above, and is fitted again on more and more rows: clean ones, and ones in which a share has [corruption](02_datasets.ipynb#Corruption): large errors in its loads and voltages.

# %%
page.learning_curves(rows | scored)

# %% [markdown]
# ## Where a model stops being valid
#
# A model that is accurate on rows like its training rows has passed the easy test. An operator needs the power flow most on the unusual day. So each model, as it was trained, also meets these cases:
#
# - **High generation:** a quarter of the load, with every static generator a quarter above its highest output, or with rooftop solar on a grid that has none.
# - **Near the nose:** 95% of the most load that the grid can carry, where the map is far from linear.
# - **One tap step,** up or down, on all tap changers. On a grid without any, the slack's voltage moves by 1.25%.
# - **A line out.** Where that cuts off part of a feeder, we close a *tie*, a line that is normally open, if one restores supply.
# - **Controls on,** if your grid's file has controllers or reactive limits that change the voltages. The models and the early solvers leave those out.
#
# A model that has never seen a tap or a line change cannot be blamed for missing it. So we **train every learner again, on switching:** on one tap step and on half of the outages, and tune it on a few more. It is given the power flow linearised for each case's own topology, and only has to correct that. The tests are **two tap steps**, and **unseen outages** of the remaining lines. The last test, **wrong grid data,** is described below the figure.

# %%
page.limits(scored, tolerance_pu)

# %% [markdown]
# Read along a row to see how far a method can be trusted. A blue first column says little about the rest. In the two tests of switching, compare each learner with *Mean*, which only adds a constant to the linearised flow that all are given.
#
# ## When the grid's data are wrong
#
# So far the solver is exact by definition. But its impedances come from a database, and databases have errors. That is an operator's real reason to learn from measurements. In this test each real impedance differs from the one on file by a random share, and the learners train again on measurements of the real grid. Those are generous: the loads are known exactly, and every bus has a noisy meter of magnitude and angle.
#
# The solver may use the measurements too. One version refits its impedances. Another adds a *correction*: a ridge regression of its own errors on the loads. Refitting is helped by having exactly the right form, since impedances are all that we made wrong. So we test both once more, with a tap that also stands one step away from its position on file.

# %%
page.wrong_data(scored)

# %% [markdown]
# ## Quantum or classical?
#
# The validation rows, averaged over all seeds, name each side's best model, and the test rows judge between them. A side wins only if the 95% interval of its error, divided by its rival's, lies wholly below 1. The validation rows can pick the wrong rival, so it must also have the lowest test error of all but the unentangled models.
#
# Where the profiles are so short that the seeds share nearly all their rows, the intervals are too narrow, and we name no winning side.


# %%
def compare_sides(scores: pd.DataFrame, errors: pd.DataFrame) -> dict[str, object]:
    """``errors`` holds the test errors, with a row for each seed and a column for each model."""
    competing = scores[scores.side != "ablation"]
    validation = np.log(competing.validation_error.clip(1e-9))
    ranked = validation.groupby([competing.side, competing.model]).mean().sort_values()
    order = list(ranked.index.get_level_values("model"))
    best = {side: ranked[side].index[0] for side in ("classical", "quantum")}
    duel = report.interval(errors[best["quantum"]] / errors[best["classical"]])
    lowest = np.log(errors[order]).mean().idxmin()
    side = duel.against(1, below="quantum", above="classical", unclear="")
    return {
        "order": order,
        "best": best,
        "duel": duel,
        "lowest": lowest,
        "winning_side": side if side and lowest in ranked[side] else None,
    }


# %%
@experiment
def rank(rows, scored):
    too_short = bool(rows.profiles) and 0.6 * len(rows.profiles.times) < 1.25 * rows.n_train
    return compare_sides(scored.scores, scored.errors) | {"too_short": too_short}


ranking = rank()
page.sides(scored | ranking)

# %% [markdown]
# So far every circuit was exact. With `-p backend fake_boston`, or another of [IBM's machines as a model](16_devices.ipynb), the quantum models also predict under that machine's noise, and are ranked again. That is slow, so each takes only a few test rows, and its classical rival is scored on the same ones.

# %%
page.on_backend(scored | ranking)

# %% [markdown]
# ## Is it the circuit that helps?
#
# We compare each quantum model with its two ablations: a copy without entangling gates, and its twin, which has a classical part in the circuit's place.

# %%
page.ablations(scored | ranking)

# %% [markdown]
# ## The decision
#
# The exact solver is the default. It is the one in `gridqml solve`, which takes many cases at once: a loop that solves them one by one is far slower. We add up the time that each method would take for your `n_cases`, set-up included. Another method must pass these tests:
#
# 1. **It is accurate, with a margin.** On the test rows of every seed its worst error in a voltage magnitude is at most a quarter of your tolerance, since a million cases will bring worse ones than a few hundred do. That must also hold with your grid's controllers and reactive limits on. We do not count near misses: set your alarms one tolerance inside the voltage band, and no smaller error can hide a violation.
# 2. **It saves time that matters:** at least `worthwhile_seconds`.
# 3. **A model must also beat the solver stopped early,** by that same saving and by the factor `speed_up`, because it holds only for cases like its training rows.


# %%
def leading_model(offers: pd.DataFrame) -> str | None:
    """The fastest accurate model. Times drift, so within a factor of two the lower error wins."""
    accurate = offers[offers.accurate & ~offers.is_solver]
    fast = accurate[accurate.seconds <= 2 * accurate.seconds.min()]
    return fast.worst_pu.idxmin() if len(fast) else None


def choose(offers: pd.DataFrame, worthwhile: float, factor: float) -> str:
    """The method to use, from whether each is accurate and a solver, and its seconds in all."""
    solvers, model = offers.seconds[offers.accurate & offers.is_solver], leading_model(offers)
    seconds = offers.seconds.get(model, np.inf)
    if model and max(seconds + worthwhile, seconds * factor) <= solvers.min():
        return model
    return solvers.idxmin() if solvers.min() + worthwhile <= solvers[SOLVER] else SOLVER


# %%
@experiment
def decide(scored, costs, tolerance_pu, n_cases, worthwhile_seconds, speed_up):
    tests = scored.limits[scored.limits.condition.isin([ORDINARY, REGULATED])]
    worst = tests.worst_pu.fillna(np.inf).groupby(tests.model).max()  # NaN: no case has a solution
    worst[SOLVER] = 0
    unentangled = scored.scores.model[scored.scores.side == "ablation"]
    offers = costs.times[["is_solver", "set_up", "seconds_per_case"]].drop(unentangled)
    offers = offers.assign(worst_pu=worst, accurate=worst <= tolerance_pu / 4)
    offers["seconds"] = offers.set_up + n_cases * offers.seconds_per_case
    choice = choose(offers, worthwhile_seconds, speed_up)
    return {"offers": offers, "choice": choice, "leading": leading_model(offers)}


decision = decide()
page.decision(decision)

# %% [markdown]
# ## A model to take away
#
# We save the rule's leading model, as the first seed fitted it. If no learned model leads, we save the one with the lowest validation error. The file holds arrays and text, and no code. `gridqml predict best.model year.csv` [runs it on new profiles](../book/reference/own-grid.md#Taking-it-away), and marks each row that is unlike its training rows. `gridqml solve` gives the exact voltages in the same table.


# %%
@experiment
def save_best(rows, scored, ranking, decision):
    data, passed_over = rows.first, {}
    learned = {each.name: each for each in scored.contenders if not each.formula}
    chosen = scored.scores[scored.scores.seed == data.seed].set_index("model").candidate
    names = [name for name in ranking.order if name in learned]
    for name in sorted(names, key=lambda name: name != decision.leading):
        candidate = scored.rules.candidates(learned[name], data.seed)[chosen[name]]
        (model,) = runtime.in_parallel(candidate.fit, [data.train])  # one thread, as in the trial
        try:
            learn.save_model(model, file := io.BytesIO(), data, name)
        except learn.NotSaveable as reason:
            passed_over[name] = str(reason)
            continue
        predicted = model.predict(data.test.x[grid.evenly(len(data.test.x))])
        gap = abs(predicted - scored.predictions[name])[:, : len(data.grid.state_buses)].max()
        return {"saved": name, "file": file.getvalue(), "passed_over": passed_over, "gap_pu": gap}
    raise ValueError(f"None of the learned models can be saved: {passed_over}")


kept = save_best()
confirm(kept.gap_pu < 1e-6, "The saved model predicts as it did in the trial.")
page.saved_model(kept)

# %% tags=["remove-input"]
page.answer(rows | scored | costs | ranking | decision | kept)

# %% [markdown]
# ## What this means for an engineer

# %% tags=["remove-input"]
page.advice(rows | scored | ranking | decision)

# %% [markdown]
# A small error on test rows says nothing of the day on which a line trips, so check a model against the solver whenever the grid leaves its training range. If you doubt your grid's data, try mending the solver from measurements before you replace it.
#
# The trial covers balanced, steady flows, and its models learn them with controllers and reactive limits switched off. The decision judges voltage magnitudes, and not angles or flows. The tests of switching use a few outages, and the wrong data are only wrong impedances and taps. Real feeders have far fewer meters.

# %% [markdown]
# The [next chapter](14_recordings.ipynb) asks the same of Part II, on a three-phase recording.
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** How much of the NN's accuracy is owed to its head start? Make a copy of `NN` that learns the whole map, and tune both. The settings in `quick` keep that to a moment.

# %% tags=["exercise"]
my_rows = ...  # prepare(quick)
my_network = ...  # use replace(NN, ...)
my_pair = [tune_one(quick, rows=my_rows, contender=each) for each in (my_network, NN)]
page.check_linear_start(*my_pair)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
quick_rows, whole_map = prepare(quick), replace(NN, on_plane=False)
pair = [tune_one(quick, rows=quick_rows, contender=each) for each in (whole_map, NN)]
page.check_linear_start(*pair, solution=True)

# %% [markdown]
# **2.** Were the hyperparameters' ranges wide enough? A model that keeps choosing an end of its range might do better beyond it, unless its error is flat there. In `scored.scores`, `candidate` is the position of the chosen setting, from 0 to `budget - 1`, and `knob` is empty if there is no hyperparameter. How many of the rows with a `knob` chose an end?

# %% tags=["exercise"]
my_count = ...
page.check_ends(my_count, scored)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
positions = scored.scores.dropna(subset="knob").candidate
page.check_ends(positions.isin([0, scored.rules.budget - 1]).sum(), scored, solution=True)

# %% [markdown]
# **3.** Enter a circuit from Qiskit's library, on four components of the residuals: `z_feature_map(4)`, and then `efficient_su2(4, reps=1)`. `first.compose(second)` joins two circuits, and `.parameters` lists a circuit's inputs or weights. Does it improve on the linear fit?

# %% tags=["exercise"]
my_entry = ...  # a Contender around learn.CircuitRegressor(circuit, its inputs, its weights)
my_data = ...  # prepare(quick)
my_results = [tune_one(quick, rows=my_data, contender=each) for each in (my_entry, HUBER)]
page.check_circuit(*my_results)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
features, ansatz = z_feature_map(4), efficient_su2(4, reps=1)
su2 = learn.CircuitRegressor(features.compose(ansatz), [*features.parameters], [*ansatz.parameters])
entry = Contender("SU(2)", "quantum", su2, on_plane=True, components=4)
same_rows = prepare(quick)
results = [tune_one(quick, rows=same_rows, contender=each) for each in (entry, HUBER)]
page.check_circuit(*results, solution=True)

# %% [markdown]
# ## The data
#
# The first seed's rows and predictions, to take elsewhere. A column's name gives its quantity, its unit and its bus's id. Of a long test period they hold 256 rows, evenly spaced.

# %%
page.rows_and_predictions(rows | scored)
