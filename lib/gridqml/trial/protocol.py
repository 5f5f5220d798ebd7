"""One seed of a fair trial: tune every contender alike, then test it as an engineer would."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from gridqml.grid import Dataset, Physics, Rows, corrupt, evenly
from gridqml.grid.flows import outside_band
from gridqml.io.saved.fusing import fused
from gridqml.io.saved.steps import as_function
from gridqml.learn.circuit_walk import on_backend, parts_of
from gridqml.learn.export import NotSaveable, steps_of
from gridqml.learn.models import Formula
from gridqml.learn.preprocessing import TrainingSet
from gridqml.learn.scores import relative_error, shortfall, voltage_errors
from gridqml.learn.stacks import fit_in_turn
from gridqml.learn.tuning import Error, tune
from gridqml.quantum import Device
from gridqml.quantum.devices.local import DENSITY_QUBITS
from gridqml.runtime.arrays import check_device
from gridqml.runtime.clocks import cpu_seconds, process_time
from gridqml.trial.contenders import Contender, circuit_cost
from gridqml.trial.entrants import check_names

_BATCH = 16
_NOISY_ROWS = 64, 4  # for a network, and for a kernel, which takes a circuit for each training row
_TIMED, _VALUES_TIMED = 2048, 2**20  # the most rows, and targets, in the batch that is timed
_VALUES_IN_MEMORY = 6 * 2**20  # targets, over all the training sets that are held at once


@dataclass(frozen=True)
class Rules:
    """What is the same for every contender.

    Attributes:
        n_train: The training rows of the main trial, on which settings are chosen.
        sizes: Those of the learning curves, which keep the settings.
        budget: How many settings each contender may try.
        steps: Of Adam, on batches of 16 rows, for each fit of a network. The learning rate falls
            in a straight line to zero.
        corruption: The share of training rows that are corrupted, in those learning curves.
        voltage_limits: The band, in pu, outside which a voltage is a violation.
        device: Where the networks train.
        backend, shots: The name of a local backend on which the quantum models also predict.
        n_outages: The lines that ``Limits`` takes out, one at a time.
    """

    n_train: int = 512
    sizes: Sequence[int] = ()
    budget: int = 6
    steps: int = 640
    corruption: float = 0.1
    voltage_limits: Sequence[float] = (0.95, 1.05)
    device: str = "cpu"
    backend: str = ""
    shots: int = 1024
    n_outages: int = 12

    def __post_init__(self) -> None:
        check_device(self.device)
        if len(limits := self.voltage_limits) != 2 or not limits[0] < limits[1]:
            raise ValueError(f"voltage_limits are the lowest and the highest, not {limits!r}.")

    def candidates(self, contender: Contender, seed: int) -> list[BaseEstimator]:
        """A contender's unfitted model at each of its settings."""
        training = {"steps": self.steps, "batch_size": _BATCH, "device": self.device}
        return [
            contender.model(*setting, seed=seed, anneal=True, **training)
            for setting in contender.settings(self.budget)
        ]


def error_against(train_y: np.ndarray) -> Error:
    """A model's ``relative_error``, against these training voltages. On no rows it is NaN."""
    alike = np.outer([-1, 1], train_y.std(0))  # two rows with the same spread
    return lambda model, x, y: relative_error(model.predict(x), y, alike) if len(x) else np.nan


@dataclass(frozen=True, eq=False)
class Outcome:
    """One seed's results.

    Attributes:
        scores: A row for each contender, on the main trial. ``candidate`` is the position of its
            chosen setting among ``Rules.candidates``. ``seconds_to_tune`` covers all its fits.
        curves: A row for each contender, condition and number of training rows.
        predictions: Each contender's, on up to 256 test rows that are picked ``evenly``.
        limits: A row for each contender and condition, with the columns of ``shortfall``.
        on_backend: With a ``backend``, each quantum model's ``error`` there and its ``exact`` one,
            on as many test ``rows`` as it can afford. Each classical model has a row for each such
            number of rows.
    """

    scores: pd.DataFrame
    curves: pd.DataFrame
    predictions: dict[str, np.ndarray]
    limits: pd.DataFrame
    on_backend: pd.DataFrame


def run_trial(
    contenders: Sequence[Contender],
    rules: Rules,
    data: Dataset,
    stress: Rows,
    keep: bool = True,
    conditions: Mapping[str, Rows] | None = None,
) -> Outcome:
    """Tune each contender on one seed's validation rows, and test it.

    Args:
        data: Its training rows are those of the largest size. Smaller sizes take the first ones.
        stress: Test rows under heavier loads than any in training.
        keep: Whether to return the predictions, which take a hundred megabytes on a wide grid.
        conditions: Further rows to test on, by name.
    """
    check_names(contenders)
    main_y = data.train.y[: rules.n_train]
    (n_train, width), error = main_y.shape, error_against(main_y)
    sizes = sorted({min(size, len(data.train.x)) for size in rules.sizes})
    sample = data.test.take(evenly(len(data.test.x)))  # for the learning curves
    tests = {"Test rows": data.test, "Heavier loads": stress} | dict(conditions or {})
    timed = np.resize(data.test.x, (min(_TIMED, _VALUES_TIMED // width), data.test.x.shape[1]))

    def training_set(condition: str, size: int) -> TrainingSet:
        some = replace(data, train=Rows(data.train.x[:size], data.train.y[:size]))
        x, y = (some if condition == "clean" else corrupt(some, rules.corruption)).train
        return TrainingSet(x, y, [data.validation.x, data.test.x, sample.x, stress.x])

    def points(model: BaseEstimator, condition: str, size: int) -> list[dict[str, object]]:
        sets = {condition: sample} | ({"out of range": stress} if condition == "clean" else {})
        return [
            {"condition": name, "n_train": size, "error": error(model, *rows)}
            for name, rows in sets.items()
        ]

    main = training_set("clean", n_train)
    started, _ = process_time(), main.residuals
    linear_seconds = process_time() - started  # of the shared fit, charged to all who use it
    check = _engineers_checks(data, stress, rules.voltage_limits)
    scores, curves, limits, noisy = [], [], [], []
    machine = Device(rules.backend) if rules.backend else None
    predictions, chosen = dict[str, np.ndarray](), list[tuple]()
    for contender in contenders:
        about = {"model": contender.name, "side": contender.side, "seed": data.seed}
        with contender.naming_faults():
            candidates = rules.candidates(contender, data.seed)
            started = process_time()
            best, model, validation = tune(candidates, main, data.validation, error)
            spent = process_time() - started
            row = {"seconds_to_tune": spent + contender.on_plane * linear_seconds}

            predicted = {name: model.predict(x) if len(x) else y for name, (x, y) in tests.items()}
            on_test, on_stress = predicted["Test rows"], predicted["Heavier loads"]
            row["seconds_per_case"] = _seconds_per_case(model, timed)
            row["scaling"], row["knob"] = contender.settings(rules.budget)[best]
            row |= {"candidate": best, "validation_error": validation}
            row["test_error"] = relative_error(on_test, data.test.y, main_y)
            row |= {"stress_error": error(model, *stress)} | check(np.vstack([on_test, on_stress]))
            limits += [
                {"model": contender.name, "seed": data.seed, "condition": name}
                | shortfall(predicted[name], rows.y, rules.voltage_limits)
                for name, rows in tests.items()
            ]
            row["circuits_to_train"], row["circuits_per_case"] = circuit_cost(model)
            scores.append(about | row)
            if machine and contender.side != "ablation":
                found = _on_machine(model, contender.side, machine, rules.shots, sample, error)
                noisy += [about | each for each in found]
            predictions |= {contender.name: on_test[evenly(len(on_test))]} if keep else {}
            if contender.curves:
                chosen.append((contender, about, candidates[best]))
                if n_train in sizes:
                    curves += [about | point for point in points(model, "clean", n_train)]
        del model
    del main

    others = [pair for pair in product(["clean", "corrupted"], sizes) if pair != ("clean", n_train)]
    at_once = max(1, _VALUES_IN_MEMORY // (width * max(sizes, default=1)))
    for group in (others[k : k + at_once] for k in range(0, len(others), at_once)):
        sets = [training_set(*pair) for pair in group]
        for contender, about, candidate in chosen:
            with contender.naming_faults():
                for k, model in fit_in_turn([candidate] * len(sets), sets):
                    curves += [about | point for point in points(model, *group[k])]
        del sets
    names = [contender.name for contender in contenders]
    curves.sort(key=lambda point: (names.index(str(point["model"])), point["n_train"]))
    return Outcome(
        pd.DataFrame(scores),
        pd.DataFrame(curves),
        predictions,
        pd.DataFrame(limits),
        pd.DataFrame(noisy),
    )


def _on_machine(
    model: BaseEstimator, side: str, machine: Device, shots: int, test: Rows, error: Error
) -> list[dict[str, object]]:
    """A quantum model's errors with and without the machine's noise, on the rows that it affords.

    For comparison, a classical model is scored on each number of rows that a quantum one may get.
    """

    def some(rows: int) -> Rows:
        return test.take(evenly(len(test.x), rows))

    if side == "classical":
        return [
            {"on_backend": False, "rows": k, "error": error(model, *some(k))} for k in _NOISY_ROWS
        ]
    qubits = max((circuit.n_qubits for circuit in parts_of(model)), default=0)
    if not 0 < qubits <= min(DENSITY_QUBITS, machine.backend.num_qubits):
        return []
    rows = _NOISY_ROWS[int(circuit_cost(model).per_case > 16)]
    errors = (error(each, *some(rows)) for each in (model, on_backend(model, machine, shots)))
    return [{"on_backend": True, "rows": rows} | dict(zip(["exact", "error"], errors, strict=True))]


def _seconds_per_case(model: BaseEstimator, x: np.ndarray) -> float:
    """A classical model is timed as it is saved, which is free of scikit-learn's overhead.

    A formula counts at the faster of its two forms, since on a large grid that is the sparse one.
    """
    forms = [model.predict]
    if np.isnan(circuit_cost(model).per_case):
        with suppress(NotSaveable):
            saved = as_function(fused(steps_of(model)))
            forms = [*forms, saved] if isinstance(model, Formula) else [saved]
    return min(cpu_seconds(partial(predict, x)) for predict in forms) / len(x)


def _engineers_checks(
    data: Dataset, stress: Rows, limits: Sequence[float]
) -> Callable[[np.ndarray], dict[str, float]]:
    """A function that scores predictions for the test rows and then the stressed rows.

    Errors count on the test rows alone. Violations are rare there, so they count on both.
    """
    settings = data.layout.settings if data.layout else []
    # Flows can be computed only if no tap, line or slack voltage differs between the rows.
    one_network = all(name.startswith("gen_") for name, _ in settings)
    physics = Physics(data.grid) if data.grid.equations and one_network else None
    y = np.vstack([data.test.y, stress.y])
    ordinary, n = np.s_[: len(data.test.x)], y.shape[1] // 2

    def violations(state: np.ndarray) -> dict[str, np.ndarray]:
        found = {"voltage": outside_band(state[:, :n], limits)}
        if physics:
            found["loading"] = physics.overloads(state)
        return found

    real = violations(y)

    def check(state: np.ndarray) -> dict[str, float]:
        errors, row = voltage_errors(state[ordinary], data.test.y), dict[str, float]()
        for name in ("vm", "va"):
            row |= {f"{name}_mean": errors[f"{name}_mae"], f"{name}_worst": errors[f"{name}_worst"]}
        row["mismatch_mva"] = (
            physics.mismatch_mva(state[ordinary], y[ordinary]).mean() if physics else np.nan
        )
        for name, raised in violations(state).items():
            row[f"{name}_real"] = real[name].sum()
            row[f"{name}_missed"] = (real[name] & ~raised).sum()
            row[f"{name}_false"] = (raised & ~real[name]).sum()
        return row

    return check
