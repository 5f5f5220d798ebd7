"""Power flows in which controllers act, and generators keep to their reactive limits.

Cases are solved in batches at the present taps. Only a case in which a controller would act or a
limit would bind is solved again by itself.
"""

from collections.abc import Collection

import numpy as np
from pandapower import LoadflowNotConverged
from pandapower.auxiliary import pandapowerNet
from tqdm import tqdm

from gridqml.grid.batch import Guess, solve_batch, solve_in_pandapower, take_guess
from gridqml.grid.controllers import Controllers
from gridqml.grid.flows import Operation
from gridqml.grid.grids import Grid, run_pandapower
from gridqml.grid.quantities import QUANTITIES, TAPS, Cases, listed_in, put
from gridqml.grid.taps import check_positions

_MOST_STEPS = 30  # of the controllers in one case, as in pandapower
_FIRST_BATCH = 64  # cases that are tried together after a tap has moved; it then doubles


def regulate(
    grid: Grid,
    cases: Cases,
    enforce_q_lims: bool,
    run_control: bool,
    method: str = "auto",
    guess: Guess | None = None,
    measured: Collection[tuple[str, int]] = (),
) -> Operation:
    """``solve`` for cases that have been checked, with a progress bar.

    Args:
        measured: Each quantity and element's row whose values no controller may change.
    """
    run = _Run(grid, cases, enforce_q_lims, run_control, method, guess, measured)
    count, case = len(cases.p_mw), 0
    size = _FIRST_BATCH if run.controllers.rules else count
    with tqdm(total=count, unit="row", leave=False, delay=2, mininterval=1) as progress:
        while case < count:
            if run.predictable:
                end = min(count, case + size)
                alone = case + np.flatnonzero(run.batch(slice(case, end)))
            else:
                end, alone = count, np.arange(case, count)
            size *= 2
            for each in alone.tolist():
                moved = run.single(each)
                progress.update(each + 1 - progress.n)
                if moved and run.predictable:  # so the rest of the batch had the wrong taps
                    end, size = run.while_moving(each + 1, progress), _FIRST_BATCH
                    break
            progress.update((case := end) - progress.n)
    return run.result


def would_regulate(grid: Grid, cases: Cases) -> np.ndarray:
    """Whether a controller may act or a limit bind in each case, from the saved taps."""
    run = _Run(grid, cases, True, True, "auto", None, ())
    if not run.predictable:
        return np.ones(len(cases.p_mw), bool)
    return run.batch(slice(None)) | (run.cases.sgen_q_mvar != cases.sgen_q_mvar).any(axis=1)


def within_q_limits(net: pandapowerNet, sgen_q_mvar: np.ndarray) -> np.ndarray:
    """The static generators' reactive powers, cut back to their limits as ``runpp`` cuts them."""
    least, most = net.sgen.reindex(columns=["min_q_mvar", "max_q_mvar"]).to_numpy(float).T
    return np.fmin(np.fmax(sgen_q_mvar, least), most)


class _Run:
    """The cases in their order, with the taps that the controllers have left so far.

    Attributes:
        predictable: Whether a batch can tell which of its cases need solving by themselves.
    """

    def __init__(
        self,
        grid: Grid,
        cases: Cases,
        enforce_q_lims: bool,
        run_control: bool,
        method: str,
        guess: Guess | None,
        measured: Collection[tuple[str, int]],
    ) -> None:
        net = grid.net
        self.grid, self.enforce_q_lims = grid, enforce_q_lims
        self.method, self.guess = method, guess
        self.controllers = Controllers(net, cases, run_control)
        self.measured = {
            name: listed_in(measured, name, values.shape[1])
            for name, values in cases.given().items()
        }
        self.measured |= self.controllers.measured
        curves = enforce_q_lims and "q_capability_characteristic" in net  # limits that follow p
        self.predictable = self.controllers.only_taps and bool(grid.equations) and not curves
        if enforce_q_lims and not curves:
            cases = cases._replace(sgen_q_mvar=within_q_limits(net, cases.sgen_q_mvar))
        self.cases, self.result = cases, Operation.unsolved(net, len(cases.p_mw))
        self.taps = {name: QUANTITIES[name].base(net) for name in TAPS}

    def batch(self, rows: slice) -> np.ndarray:
        """Solve cases at the present taps. Returns which of them that does not settle."""
        limited, steps = self._try(rows)
        return limited | steps.any(axis=0)

    def single(self, case: int) -> bool:
        """Solve one case with its controllers and limits. Returns whether a tap has moved."""
        before = self.taps
        if not (self.predictable and self.controllers.only_steps and self._stepwise(case)):
            self._in_pandapower(case)
        if not self.result.converged[case]:
            self.taps = before
        return any(not np.array_equal(self.taps[n], before[n], equal_nan=True) for n in TAPS)

    def while_moving(self, case: int, progress: tqdm) -> int:
        """Go on case by case while a continuous tap moves, since each position is a new topology.

        Returns:
            The first case that is not yet solved.
        """
        moved = not self.controllers.only_steps
        while moved and case < len(self.cases.p_mw):
            moved, case = self.single(case), case + 1
            progress.update()
        return case

    def _at_taps(self, rows: slice) -> Cases:
        cases, net, taps = self.cases.take(rows), self.grid.net, {}
        for name, measured in self.controllers.measured.items():
            taps[name] = np.where(measured, cases.values(net, name), self.taps[name])
        return cases._replace(**taps)

    def _try(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """Whether a limit binds in each case, and each rule's step in it: (rules, cases)."""
        cases, guess = self._at_taps(rows), take_guess(self.guess, rows)
        self.result.put(rows, flow := solve_batch(Operation, self.grid, cases, self.method, guess))
        steps = [rule.steps(flow.vm_pu, cases, self.grid.net) for rule in self.controllers.rules]
        limited = np.logical_and(flow.at_q_limit.any(axis=1), self.enforce_q_lims)
        return limited, np.reshape(steps, (len(steps), len(limited)))

    def _stepwise(self, case: int) -> bool:
        """Step the taps until they settle. Returns False as soon as a reactive limit binds."""
        for _ in range(_MOST_STEPS + 1 if self.controllers.rules else 0):
            limited, steps = self._try(slice(case, case + 1))
            if limited[0] or not steps.any():
                return not limited[0]
            self.taps = {name: positions.copy() for name, positions in self.taps.items()}
            for rule, step in zip(self.controllers.rules, steps[:, 0], strict=True):
                self.taps[rule.name][rule.row] += step
            self._check_taps()
        self.result.put([case], Operation.unsolved(self.grid.net, 1))
        return bool(self.controllers.rules)

    def _in_pandapower(self, case: int) -> None:
        net = self.controllers.net
        given = {
            name: rows[0] for name, rows in self._at_taps(slice(case, case + 1)).given().items()
        }
        for name, values in given.items():
            put(net, name, values)
        for name in TAPS:  # a tap that must stay gets a range of one position
            table, ends = QUANTITIES[name].table, ["tap_min", "tap_max"]
            stays = self.measured[name] | ~net[table].in_service.to_numpy(bool)
            free = self.grid.net[table][ends].to_numpy(float)
            net[table][ends] = np.where(stays[:, None], given[name][:, None], free)

        def as_measured(net: pandapowerNet, **_: object) -> None:
            """The controllers' power flow. What was measured beats what they have written."""
            written = {name: QUANTITIES[name].base(net).copy() for name in given}
            for name in given:
                put(net, name, np.where(self.measured[name], given[name], written[name]))
            if not run_pandapower(net, enforce_q_lims=self.enforce_q_lims):
                raise LoadflowNotConverged
            for name in given:
                put(net, name, written[name])

        self.result.put([case], Operation.unsolved(net, 1))
        options = {"enforce_q_lims": self.enforce_q_lims, "run_control": True, "run": as_measured}
        try:
            solve_in_pandapower(net, self.result, case, **options)
        except (AttributeError, LookupError, TypeError) as error:
            if not (running := net.controller.object[net.controller.in_service]).size:
                raise
            kinds = ", ".join(sorted({type(each).__name__ for each in running}))
            raise ValueError(
                f"pandapower cannot run the grid's controllers ({kinds}): {error}. A file loses "
                "some of their parts, such as a DERController's q_model. Take them out of service, "
                "or give gridqml solve the option --no-control."
            ) from error
        if self.result.converged[case]:
            ended = {name: QUANTITIES[name].base(net) for name in TAPS}
            self.taps = {n: np.where(self.measured[n], self.taps[n], ended[n]) for n in TAPS}
            for name in TAPS:
                positions = np.where(self.measured[name], given[name], ended[name])
                getattr(self.result, name)[case] = positions
            self._check_taps()

    def _check_taps(self) -> None:
        check_positions(self.grid.net, {name: each[None] for name, each in self.taps.items()})
