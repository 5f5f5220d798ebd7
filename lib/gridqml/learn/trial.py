"""One seed of a fair trial: tune every contender alike, then test it as an engineer would."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from operator import itemgetter

import numpy as np
import pandas as pd

from gridqml.grid import Dataset, Physics, Rows, corrupt
from gridqml.learn.contenders import BATCH, Contender, Lesson, Predict, fit, within_memory
from gridqml.learn.layers import Layer, Quantum


@dataclass(frozen=True)
class Rules:
    """What is the same for every contender.

    Attributes:
        n_train: The training rows of the main trial, on which settings are chosen.
        sizes: Those of the learning curves, which keep the settings.
        budget: How many settings each contender may try.
        steps: Of Adam, for each fit of a network.
        voltage_limits: The band, in pu, outside which a voltage is a violation.
        device: Where the networks train.
    """

    n_train: int
    sizes: Sequence[int]
    budget: int
    steps: int
    corruption: float
    voltage_limits: Sequence[float]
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
    asked = [data.validation.x, data.test.x, stress.x]

    def lesson(condition: str, size: int) -> Lesson:
        some = replace(data, train=Rows(data.train.x[:size], data.train.y[:size]))
        return Lesson(
            (some if condition == "clean" else corrupt(some, rules.corruption)).train, asked
        )

    n_train, width = data.train.y[: rules.n_train].shape
    variances = np.reshape(data.train.y[:n_train].var(0), (2, -1)).mean(1).clip(1e-18)

    def error(predict: Predict, rows: Rows) -> float:
        """RMS error in percent of the voltages' spread, with magnitudes and angles alike."""
        if not len(rows.x):
            return np.nan
        squares = np.reshape(np.mean((predict(rows.x) - rows.y) ** 2, 0), (2, -1)).mean(1)
        return float(np.nan_to_num(100 * np.mean(squares / variances) ** 0.5, nan=np.inf))

    def points(predict: Predict, condition: str, size: int) -> list[dict[str, object]]:
        tests = {condition: data.test} | ({"out of range": stress} if condition == "clean" else {})
        return [
            {"condition": name, "n_train": size, "error": error(predict, rows)}
            for name, rows in tests.items()
        ]

    sizes = sorted({min(size, len(data.train.x)) for size in rules.sizes})
    main, check = lesson("clean", n_train), _engineers_checks(data, stress, rules.voltage_limits)
    scores, curves, predictions, chosen = [], [], dict[str, np.ndarray](), list[tuple]()
    for contender in contenders:
        about = {"model": contender.name, "side": contender.side, "seed": data.seed}
        layers = (
            contender.layers(contender.components or width, width) if contender.layers else None
        )
        fit_on = partial(fit, contender, layers, data.seed, rules.steps, rules.device)
        candidates = contender.candidates(1 if contender.formula else rules.budget)
        tried = zip(candidates, fit_on([(main, *c) for c in candidates]), strict=True)
        validation, (scaling, knob), predict = min(
            ((error(each, data.validation), c, each) for c, each in tried), key=itemgetter(0)
        )

        unseen, started = data.test.x.copy(), time.perf_counter()  # so that nothing is recalled
        predicted = predict(unseen)
        row = {"seconds_per_case": (time.perf_counter() - started) / len(data.test.x)}
        predictions |= {contender.name: predicted} if keep else {}
        row |= {"validation_error": validation, "test_error": error(predict, data.test)}
        row |= {"stress_error": error(predict, stress)} | check(predict)
        row |= _circuit_runs(contender, layers, n_train, rules.steps)
        scores.append(about | {"scaling": scaling, "knob": knob} | row)
        if contender.curves:
            chosen.append((about, fit_on, scaling, knob))
            if n_train in sizes:
                curves += [about | point for point in points(predict, "clean", n_train)]
    del main, predict, tried

    def refitted(group: Sequence[tuple[str, int]]) -> Iterator[dict[str, object]]:
        lessons = [lesson(*pair) for pair in group]
        for about, fit_on, *setting in chosen:
            refits = zip(fit_on([(each, *setting) for each in lessons]), group, strict=True)
            yield from (about | point for refit, pair in refits for point in points(refit, *pair))

    others = [pair for pair in product(["clean", "corrupted"], sizes) if pair != ("clean", n_train)]
    for group in within_memory(others, sizes[-1] * width):  # on a wide grid, one at a time
        curves += refitted(group)
    names = [contender.name for contender in contenders]
    curves.sort(key=lambda point: (names.index(str(point["model"])), point["n_train"]))
    return Outcome(pd.DataFrame(scores), pd.DataFrame(curves), predictions)


def _engineers_checks(
    data: Dataset, stress: Rows, limits: Sequence[float]
) -> Callable[[Predict], dict[str, float]]:
    """Errors on the test rows. Violations also on the stressed rows, where there are more."""
    physics = Physics(data.grid) if data.grid.equations else None
    y = np.vstack([data.test.y, stress.y])
    ordinary, n = np.s_[: len(data.test.x)], y.shape[1] // 2

    def violations(state: np.ndarray) -> dict[str, np.ndarray]:
        vm = state[:, :n].round(8)  # a set point may lie on a limit
        found = {"voltage": (vm < limits[0]) | (vm > limits[-1])}
        return found | ({"loading": physics.loading_percent(state) > 100} if physics else {})

    real = violations(y)

    def check(predict: Predict) -> dict[str, float]:
        state = np.vstack([predict(rows.x) for rows in (data.test, stress) if len(rows.x)])
        row: dict[str, float] = {}
        for name, part in zip(("vm", "va"), np.hsplit(abs(state - y)[ordinary], 2), strict=True):
            row |= {f"{name}_mean": part.mean(), f"{name}_worst": part.max()}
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


def _circuit_runs(
    contender: Contender, layers: list[Layer] | None, rows: int, steps: int
) -> dict[str, float]:
    """The circuits that hardware would run to train once, and to predict one case."""
    if contender.side != "quantum":
        return {}
    if not layers:  # a kernel takes a circuit for each pair of rows
        return {"circuits_to_train": rows * (rows - 1) / 2, "circuits_per_case": rows}
    circuits = [(k, layer) for k, layer in enumerate(layers) if isinstance(layer, Quantum)]
    shifted = sum(layer.n_weights + (k > 0) * layer.n_inputs for k, layer in circuits)
    to_train = steps * BATCH * (len(circuits) + 2 * shifted)
    return {"circuits_to_train": to_train, "circuits_per_case": len(circuits)}
