"""Where a model stops being valid: under stress, after switching, and on wrong grid data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gridqml.grid import Cases, Grid, Linearised, Profiles, Rows, draw_cases, evenly, solve
from gridqml.grid import conditions as change
from gridqml.grid.flows import PowerFlow
from gridqml.grid.impedances import count_impedances
from gridqml.grid.layout import Layout
from gridqml.grid.scenarios import outputs
from gridqml.grid.splits import grid_of, trial_layout
from gridqml.learn.linear import Huber, WideRidge
from gridqml.learn.preprocessing import Preprocessed, TrainingSet
from gridqml.learn.scores import shortfall
from gridqml.learn.tuning import tune
from gridqml.runtime import Stream
from gridqml.runtime.clocks import cpu_seconds
from gridqml.trial.contenders import Contender
from gridqml.trial.protocol import Rules, error_against

SOLVER, CORRECTED = "Exact solver", "Solver with a correction"
REFITTED = "Solver with refitted impedances"
ORDINARY, HEAVIER, REGULATED = "Test rows", "Heavier loads", "Controls on"
WRONG_IMPEDANCES, WRONG_TAP = "Wrong grid data", "Wrong tap too"
_CASES = 128
_RIDGES = 1e-4, 1e-2, 1, 1e2, 1e4
_BUSES_FOR_RIDGE = 128  # on which that of the shared linear fit is chosen
_MOST_REFITTED = 400, 16  # impedances and topologies; each impedance costs a batch of flows
_VALUES_TIMED = 2**19  # voltages in the batch on which a solver is timed

Solver = Callable[..., PowerFlow]
"""Takes a grid and its cases, as ``solve`` does."""

Measured = tuple[Cases, np.ndarray]
Refit = Callable[[Grid, Measured, Measured], Callable[[Cases], np.ndarray]]
"""From the grid on file, and voltages to train and to validate on, to a function of new cases."""


@dataclass(frozen=True, eq=False)
class Limits:
    """One seed's tests beyond the rows of its trial.

    Its tables have a row for each model and ``condition``, with the columns of ``shortfall``.

    Attributes:
        solvers: Those that are tested beside the exact one, by name. They need no training, and
            are told of every tap and line.
    """

    source: Grid | Profiles
    seed: int
    rules: Rules
    solvers: Mapping[str, Solver] = field(default_factory=dict)

    @cached_property
    def outages(self) -> dict[str, list[change.Outage]]:
        """Different lines, in ``train``, ``validation`` or ``test``: none is in two."""
        drawn = change.draw_outages(self._grid, self.rules.n_outages, Stream.OUTAGES.rng(self.seed))
        tested, checked = -(-len(drawn) // 3), -(-len(drawn) // 2)
        return {
            "test": drawn[:tested],
            "validation": drawn[tested:checked],
            "train": drawn[checked:],
        }

    def conditions(self) -> dict[str, Rows]:
        """Changed test cases, for the models as they were trained.

        Where a file's controllers or reactive limits change the voltages, the condition
        ``REGULATED`` holds cases in which they do, from anywhere in the profiles.
        """
        return {name: Rows(self._layout.features(c), y) for name, (c, y) in self._changed.items()}

    def of_solvers(self, overload: float) -> pd.DataFrame:
        """The solvers on the test rows, on those times ``overload``, and in the ``conditions``."""
        test = self._drawn[2]
        loads = {ORDINARY: test, HEAVIER: test.take(evenly(len(test.p_mw)), overload)}
        tests = {name: _solvable(c, self._solved(c)) for name, c in loads.items()} | self._changed
        found = [row for name, test in tests.items() for row in self._by_solvers(name, *test)]
        return self._table(found, {name: y for name, (_, y) in tests.items()})

    def time_solvers(self) -> pd.DataFrame:
        """Each solver's ``seconds_per_case`` on a batch of the test cases, the exact one first."""
        test, grid = self._cases[2], self._grid
        count = min(8192, max(64, _VALUES_TIMED // len(self._base))) if grid.equations else 2
        batch = test.take(np.arange(count) % len(test.p_mw))._asdict()
        seconds = {
            name: cpu_seconds(partial(solver, grid, **batch), 0.06) / count
            for name, solver in {SOLVER: solve, **self.solvers}.items()
        }
        return pd.DataFrame({"model": [*seconds], "seconds_per_case": [*seconds.values()]})

    @cached_property
    def _changed(self) -> dict[str, Measured]:
        grid, test = self._grid, self._cases[2]
        cases = {
            "High generation": change.high_generation(grid, test),
            "Near the nose": change.near_the_nose(grid, test.take(evenly(len(test.p_mw), 32))),
            "One tap step": change.with_tap_steps(grid, test, [1, -1]),
        }
        if lost := self.outages["test"]:
            cases["A line out"] = change.with_outages(grid, test, lost)
        tests = {name: (changed, self._solved(changed)) for name, changed in cases.items()}
        every = test if isinstance(self.source, Grid) else self.source.cases
        if acting := change.regulated(grid, every, _CASES):
            y = self._solved(acting, enforce_q_lims=True, run_control=True)
            if not np.allclose(y, self._solved(acting), rtol=0, atol=1e-6, equal_nan=True):
                tests[REGULATED] = acting, y
        return {name: _solvable(*each) for name, each in tests.items()}

    def after_switching(self, contenders: Sequence[Contender]) -> pd.DataFrame:
        """Train anew on some topologies, and test on others.

        A learner sees the flow linearised for the case's own topology, and the taps, lines and
        switches that change in training. It learns what that linearised flow gets wrong.
        """
        grid, linearised = self._grid, Linearised(self._grid)
        train, validation, test = self._cases

        def switched(cases: Cases, outages: Sequence[change.Outage]) -> Cases:
            stepped = change.with_tap_steps(grid, cases, [1, -1, 0, *[0] * len(outages)])
            return change.with_outages(grid, stepped, [None, None, None, *outages])

        cases = {"train": switched(train, self.outages["train"])}
        cases["validation"] = switched(validation, self.outages["validation"])
        cases["Two tap steps"] = change.with_tap_steps(grid, test, [2, -2])
        if lost := self.outages["test"]:
            cases["Unseen outages"] = change.with_outages(grid, test, lost)
        layout, truths, guesses, rows = Layout.of(grid, cases["train"]), {}, {}, {}
        for name, changed in cases.items():
            truths[name], guesses[name] = self._solved(changed), linearised.of_cases(changed)
            guess = np.where(np.isnan(guesses[name]), self._base, guesses[name])
            x = np.c_[guess, layout.features(changed)[:, len(self._base) :]]
            solved = np.isfinite(truths[name]).any(1)
            rows[name] = Rows(x[solved], np.nan_to_num(truths[name] - guess)[solved])
            truths[name], guesses[name] = truths[name][solved], guess[solved]
            cases[name] = changed.take(solved)
        learning = rows.pop("train"), rows.pop("validation")
        del cases["train"], truths["train"], guesses["train"]  # a large grid needs the room
        found = [row for name in rows for row in self._by_solvers(name, cases[name], truths[name])]
        for contender, name in product(contenders, rows):
            if isinstance(contender.formula, Linearised):
                found.append((contender.name, name, guesses[name]))
            elif contender.formula and len(rows[name].x):
                blind = contender.formula(self._layout.features(cases[name]))
                found.append((contender.name, name, blind))
        learners = [each for each in contenders if not each.has_fixed_inputs]
        for model, name, correction in self._retrained(learners, *learning, rows):
            found.append((model, name, guesses[name] + correction))
        return self._table(found, truths)

    def on_wrong_data(
        self,
        contenders: Sequence[Contender],
        impedance_error: float,
        meter_noise_pu: float,
        refit: Refit | None = None,
        wrong_tap: bool = False,
    ) -> pd.DataFrame:
        """Train anew on noisy measurements of a grid that is not quite the one on file.

        Args:
            impedance_error: The largest share by which each real impedance differs.
            meter_noise_pu: The standard deviation of a measured magnitude, and in radians that of
                an angle. The test is against the real voltages.
            refit: Mends the solver from the same measurements. It enters as ``REFITTED``, unless
                the grid has no equations, over 400 impedances, or over 16 topologies.
            wrong_tap: Whether the real taps also stand a step above those on file, which no
                impedance explains.
        """
        rng, name = Stream.WRONG_DATA.rng(self.seed), WRONG_TAP if wrong_tap else WRONG_IMPEDANCES
        real = change.with_other_impedances(self._grid, impedance_error, rng)
        noise = meter_noise_pu * np.repeat([1, 180 / np.pi], len(self._base) // 2)
        measured, errors, kept = [], [], []
        for cases in self._cases:
            actual = change.with_tap_steps(self._grid, cases, [1]) if wrong_tap else cases
            truth, solver = self._solved(actual, real), self._solved(cases)
            known = np.isfinite(truth + solver).all(1)
            x, truth, solver = self._layout.features(cases)[known], truth[known], solver[known]
            measured.append(Rows(x, truth + noise * rng.standard_normal(truth.shape)))
            errors.append(Rows(x, measured[-1].y - solver))
            kept.append((cases.take(known), measured[-1].y))
        found = list(self._by_solvers(name, kept[2][0], solver))
        if refit and self._can_refit and min(len(y) for _, y in kept) >= 10:
            found.append((REFITTED, name, refit(self._grid, *kept[:2])(kept[2][0])))
        found += [(c.name, name, c.formula(x)) for c in contenders if c.formula and len(x)]
        found += self._retrained(contenders, measured[0], measured[1], {name: measured[2]})
        ridge = Contender(CORRECTED, "classical", WideRidge(), parameter="alpha", knob=(1, 1e5))
        corrections = self._retrained([ridge], errors[0], errors[1], {name: errors[2]})
        found += [(model, name, solver + correction) for model, _, correction in corrections]
        return self._table(found, {name: truth})

    def _by_solvers(self, name: str, cases: Cases, exact: np.ndarray) -> Iterator[tuple]:
        yield SOLVER, name, exact
        for model, solver in self.solvers.items() if len(exact) else ():
            yield model, name, outputs(self._grid, solver(self._grid, **cases._asdict()))

    def _retrained(
        self,
        contenders: Sequence[Contender],
        train: Rows,
        validation: Rows,
        tests: Mapping[str, Rows],
    ) -> Iterator[tuple[str, str, np.ndarray]]:
        """Each learner's predictions for each test, after the same tuning as in the main trial."""
        if min(len(train.x), len(validation.x)) < 10:
            return

        error = error_against(train.y)
        # On noisy or switched rows, the linear fit that many start from needs a ridge of its own.
        starts = [Preprocessed(Huber(alpha)) for alpha in _RIDGES]
        some = evenly(buses := train.y.shape[1] // 2, _BUSES_FOR_RIDGE)
        few, checks = (Rows(x, y[:, np.r_[some, buses + some]]) for x, y in (train, validation))
        alpha = _RIDGES[tune(starts, TrainingSet(*few), checks, error_against(few.y)).position]
        rows = TrainingSet(*train, [validation.x, *(test.x for test in tests.values())], alpha)
        for contender in (each for each in contenders if not each.formula):
            with contender.naming_faults():
                candidates = self.rules.candidates(contender, self.seed)
                model = tune(candidates, rows, validation, error).model
                predictions = {name: model.predict(x) for name, (x, _) in tests.items() if len(x)}
            yield from ((contender.name, *each) for each in predictions.items())

    def _table(self, found: Sequence[tuple], truths: Mapping[str, np.ndarray]) -> pd.DataFrame:
        return pd.DataFrame(
            {"model": model, "seed": self.seed, "condition": name}
            | shortfall(predicted, truths[name], self.rules.voltage_limits)
            for model, name, predicted in found
        )

    def _solved(self, cases: Cases, grid: Grid | None = None, **options: Any) -> np.ndarray:
        """The voltages, with a row of NaN for a case with no solution."""
        return outputs(self._grid, solve(grid or self._grid, **cases._asdict(), **options))

    @property
    def _grid(self) -> Grid:
        return grid_of(self.source)

    @property
    def _can_refit(self) -> bool:
        train = self._cases[0]
        states = np.hstack([np.zeros((len(train.p_mw), 1)), *train.given("topology").values()])
        sizes = count_impedances(self._grid), len(np.unique(np.nan_to_num(states), axis=0))
        return bool(self._grid.equations and np.less_equal(sizes, _MOST_REFITTED).all())

    @cached_property
    def _base(self) -> np.ndarray:
        return self._grid.base_voltage[:, self._grid.state_buses].ravel()

    @cached_property
    def _layout(self) -> Layout:
        return trial_layout(self.source)

    @cached_property
    def _cases(self) -> list[Cases]:
        """To train on, to validate on, and to test on."""
        *learning, test = self._drawn
        return [*learning, test.take(evenly(len(test.p_mw), _CASES))]

    @cached_property
    def _drawn(self) -> list[Cases]:
        return draw_cases(self.source, Stream.LOADS.rng(self.seed), self.rules.n_train)


def _solvable(cases: Cases, y: np.ndarray) -> Measured:
    solved = np.isfinite(y).any(1)
    return cases.take(solved), y[solved]
