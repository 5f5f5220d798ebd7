"""Power flows in which controllers act, and generators keep to their reactive limits.

Cases are solved in batches at the present taps. Only a case in which a controller would act or a
limit would bind is solved again by itself.
"""

import numpy as np
from pandapower.auxiliary import pandapowerNet
from tqdm import tqdm

from gridqml.grid.batch import Guess, solve_batch, solve_in_pandapower, take_guess
from gridqml.grid.controllers import Controllers
from gridqml.grid.flows import Operation
from gridqml.grid.grids import Grid
from gridqml.grid.quantities import QUANTITIES, TAPS, Cases, label, put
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
) -> Operation:
    """``solve`` for cases that have been checked, with a progress bar."""
    run = _Run(grid, cases, enforce_q_lims, run_control, method, guess)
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
    run = _Run(grid, cases, True, True, "auto", None)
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
    ) -> None:
        net = grid.net
        self.grid, self.enforce_q_lims, self.method, self.guess = (
            grid,
            enforce_q_lims,
            method,
            guess,
        )
        self.controllers = Controllers(net, cases, run_control)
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
        net, given = self.controllers.net, self._at_taps(slice(case, case + 1)).given()
        for name, values in given.items():
            put(net, name, values[0])
        for name, measured in self.controllers.measured.items():  # which leaves it no way to go
            net[QUANTITIES[name].table].loc[measured, "tap_min"] = given[name][0, measured]
            net[QUANTITIES[name].table].loc[measured, "tap_max"] = given[name][0, measured]
        self.result.put([case], Operation.unsolved(net, 1))
        options = {"enforce_q_lims": self.enforce_q_lims, "run_control": True}
        solve_in_pandapower(net, self.result, case, **options)
        if not self.result.converged[case]:
            return
        self.taps = {name: QUANTITIES[name].base(net).copy() for name in TAPS}
        for name, measured in self.controllers.measured.items():
            getattr(self.result, name)[case] = self.taps[name]
            for row in np.flatnonzero(measured & (self.taps[name] != given[name][0]))[:1]:
                raise ValueError(
                    f"A controller moves the tap of {label(net, QUANTITIES[name].table, row)}, "
                    "whose position is given. Take that controller out of service."
                )
            self.taps[name][measured] = QUANTITIES[name].base(self.grid.net)[measured]
        self._check_taps()

    def _check_taps(self) -> None:
        check_positions(self.grid.net, {name: each[None] for name, each in self.taps.items()})
