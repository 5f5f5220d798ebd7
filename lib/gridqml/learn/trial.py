"""One seed of a fair trial: tune every contender alike, then test it as an engineer would."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from gridqml.grid import Dataset, Physics, Rows, corrupt
from gridqml.learn.contenders import Contender, circuit_cost
from gridqml.learn.faults import naming_faults
from gridqml.learn.fitting import fit_in_turn, tune
from gridqml.learn.preprocessing import TrainingSet
from gridqml.learn.scores import relative_error, voltage_errors

_BATCH = 16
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
    """

    n_train: int = 512
    sizes: Sequence[int] = ()
    budget: int = 6
    steps: int = 640
    corruption: float = 0.1
    voltage_limits: Sequence[float] = (0.95, 1.05)
    device: str = "cpu"


@dataclass(frozen=True, eq=False)
class Outcome:
    """One seed's results.

    Attributes:
        scores: A row for each contender, on the main trial.
        curves: A row for each contender, condition and number of training rows.
        predictions: Each contender's, on the test rows.
    """

    scores: pd.DataFrame
    curves: pd.DataFrame
    predictions: dict[str, np.ndarray]


def run_trial(
    contenders: Sequence[Contender], rules: Rules, data: Dataset, stress: Rows, keep: bool = True
) -> Outcome:
    """Tune each contender on one seed's validation rows, and test it.

    ``data.train`` holds the rows for the largest size, and ``stress`` lies outside their range.
    On a wide grid the predictions take a hundred megabytes, so they need ``keep``.
    """
    for name, count in Counter(contender.name for contender in contenders).items():
        if count > 1:
            raise ValueError(f"{count} contenders are named {name!r}. Give each its own name.")
    n_train, width = (main_y := data.train.y[: rules.n_train]).shape
    sizes = sorted({min(size, len(data.train.x)) for size in rules.sizes})
    training = {"steps": rules.steps, "batch_size": _BATCH, "anneal": True, "device": rules.device}

    def training_set(condition: str, size: int) -> TrainingSet:
        some = replace(data, train=Rows(data.train.x[:size], data.train.y[:size]))
        x, y = (some if condition == "clean" else corrupt(some, rules.corruption)).train
        return TrainingSet(x, y, [data.validation.x, data.test.x, stress.x])

    def error(model: BaseEstimator, x: np.ndarray, y: np.ndarray) -> float:
        return relative_error(model.predict(x), y, main_y) if len(x) else np.nan

    def points(model: BaseEstimator, condition: str, size: int) -> list[dict[str, object]]:
        tests = {condition: data.test} | ({"out of range": stress} if condition == "clean" else {})
        return [
            {"condition": name, "n_train": size, "error": error(model, *rows)}
            for name, rows in tests.items()
        ]

    main = training_set("clean", n_train)
    check = _engineers_checks(data, stress, rules.voltage_limits)
    scores, curves, predictions, chosen = [], [], dict[str, np.ndarray](), list[tuple]()
    for contender in contenders:
        about = {"model": contender.name, "side": contender.side, "seed": data.seed}
        with naming_faults(f"The model {contender.name!r}", contender.defined_at):
            settings = contender.settings(rules.budget)
            candidates = [contender.model(*each, seed=data.seed, **training) for each in settings]
            best, model, validation = tune(candidates, main, data.validation, error)  # type: ignore[arg-type]

            unseen, started = data.test.x.copy(), time.perf_counter()  # so that nothing is recalled
            predicted = model.predict(unseen)
            row = dict(zip(["scaling", "knob"], settings[best], strict=True))
            row["seconds_per_case"] = (time.perf_counter() - started) / len(unseen)
            row |= {"validation_error": validation, "test_error": error(model, *data.test)}
            row |= {"stress_error": error(model, *stress)} | check(model)
            row["circuits_to_train"], row["circuits_per_case"] = circuit_cost(model)
            scores.append(about | row)
            predictions |= {contender.name: predicted} if keep else {}
            if contender.curves:
                chosen.append((contender, about, candidates[best]))
                if n_train in sizes:
                    curves += [about | point for point in points(model, "clean", n_train)]
        del model
    del main

    others = [pair for pair in product(["clean", "corrupted"], sizes) if pair != ("clean", n_train)]
    at_once = max(1, _VALUES_IN_MEMORY // (width * max(sizes, default=1)))
    for group in (others[k : k + at_once] for k in range(0, len(others), at_once)):
        sets: list = [training_set(*pair) for pair in group]
        for contender, about, candidate in chosen:
            with naming_faults(f"The model {contender.name!r}", contender.defined_at):
                for k, model in fit_in_turn([candidate] * len(sets), sets):
                    curves += [about | point for point in points(model, *group[k])]
        del sets
    names = [contender.name for contender in contenders]
    curves.sort(key=lambda point: (names.index(str(point["model"])), point["n_train"]))
    return Outcome(pd.DataFrame(scores), pd.DataFrame(curves), predictions)


def _engineers_checks(
    data: Dataset, stress: Rows, limits: Sequence[float]
) -> Callable[[BaseEstimator], dict[str, float]]:
    """Errors on the test rows. Violations also on the stressed rows, where there are more."""
    physics = Physics(data.grid) if data.grid.equations else None
    y = np.vstack([data.test.y, stress.y])
    ordinary, n = np.s_[: len(data.test.x)], y.shape[1] // 2

    def violations(state: np.ndarray) -> dict[str, np.ndarray]:
        vm = state[:, :n].round(8)  # a set point may lie on a limit
        found = {"voltage": (vm < limits[0]) | (vm > limits[-1])}
        return found | ({"loading": physics.loading_percent(state) > 100} if physics else {})

    real = violations(y)

    def check(model: BaseEstimator) -> dict[str, float]:
        state = np.vstack([model.predict(rows.x) for rows in (data.test, stress) if len(rows.x)])
        errors, row = voltage_errors(state[ordinary], data.test.y), dict[str, float]()
        for name in ("vm", "va"):
            row |= {f"{name}_mean": errors[f"{name}_mae"], f"{name}_worst": errors[f"{name}_worst"]}
        row["mismatch_mva"] = (
            physics.mismatch_mva(state[ordinary], y[ordinary]).mean() if physics else np.nan
        )
        for name, raised in violations(state).items():
            row |= {
                f"{name}_real": real[name].sum(),
                f"{name}_missed": (real[name] & ~raised).sum(),
            }
            row[f"{name}_false"] = (raised & ~real[name]).sum()
        return row

    return check
