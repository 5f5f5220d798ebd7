"""What meter systems write beside a power: ids, totals, energies and running totals."""

import re

import numpy as np
import pandas as pd

from gridqml.io.cells import METER_NAME
from gridqml.io.columns import Column, Table

TOTAL = re.compile(r"(?:grand |daily |sub-?)?totals?:?|sum(?:me)?:?|gesamt(?:summe)?:?", re.I)
STATUS_NAME = re.compile(
    r".*(?:status|quality|flags?|estimated|remarks?|comments?)(?:.code)?", re.I
)
_ID_NAME = re.compile(
    r"(?:.*[\W_])?(?:id|no|nr|number|code|serial|index|row|#)\.?|.*(?:nummer|(?-i:[a-z](?:I[Dd]|No)))"
    r"|(?:duration|interval|resolution)(?:[\W_].*)?",
    re.IGNORECASE,
)


def is_id(column: Column) -> bool:
    """Whether a column holds ids or codes: whole numbers, under such a name or very long."""
    if column.kind != "number" or re.search("w|var", column.unit.lower()):
        return False
    numbers = column.values[np.isfinite(column.values)]
    named = any(name.fullmatch(column.name) for name in (METER_NAME, STATUS_NAME, _ID_NAME))
    is_long = numbers.min() >= 1e7 and numbers.duplicated().mean() > 0.5
    return bool((named or is_long) and (numbers % 1 == 0).all())


def without_total_rows(file: Table, timed: list[Column]) -> Table:
    """The table without the rows that say "Total" or the like, and the last ones with no time."""
    totals = pd.Series(False, file.lines)
    for column in (c for c in file.columns if c.cells.dtype == "category"):
        says_so = column.cells.isin(filter(TOTAL.fullmatch, column.cells.cat.categories))
        totals |= says_so & (says_so.mean() <= 0.5)
    if timed:
        totals |= timed[0].cells.isna()[::-1].cummin()[::-1]
    if not totals.any() or totals.all():
        return file
    _warn_of_totals(file, totals.to_numpy())
    return file.take(np.flatnonzero(~totals))


def spanning_rows(
    file: Table, times: pd.DataFrame, stamps: np.ndarray, series: np.ndarray
) -> np.ndarray:
    """Which rows are totals: they start with another row of their series, and last far longer.

    Args:
        stamps, series: For each row of the file, its row in ``times`` and its series' number.
    """
    if times.length.nunique() < 2:
        return np.zeros(len(series), bool)
    rows = times[["seconds", "length"]].iloc[stamps].assign(series=series)
    usual = rows.groupby("series").length.transform("median")
    is_long = (rows.length > 1.5 * usual).to_numpy()
    totals = is_long & rows.duplicated(["series", "seconds"], keep=False).to_numpy()
    if totals.any():
        _warn_of_totals(file, totals)
    return totals


def _warn_of_totals(file: Table, totals: np.ndarray) -> None:
    lines = ", ".join(map(str, file.lines[totals][:5])) + ", …" * int(totals.sum() > 5)
    file.warn(f"has totals, or last rows with no time, left out: line {lines}.")


def measurements(column: Column) -> np.ndarray:
    """A column's numbers. One that is plainly a total, or a mark such as -9999, is refused."""
    values = column.numbers().to_numpy(float, na_value=np.nan)
    rows = np.flatnonzero(np.isfinite(values))
    for row in rows[[values[rows].argmin(), values[rows].argmax()]]:
        value, fault = values[row], ""
        is_mark = re.fullmatch(r"-?9{3,}\.(9+|0)", str(value))
        if not is_mark and row not in rows[[0, -1]]:
            continue
        others = values[rows][(values[rows] != value) & (values[rows] != 0)]
        if len(others) < 5:
            continue
        if is_mark and (abs(value) > 4 * abs(others).max() or value < 0 < others.min()):
            fault = "a mark for a missing value. Leave such cells empty"
        elif abs(value) > 4 * abs(others).max() and np.isclose(others.sum(), value, rtol=2e-3):
            fault = "the total of the other rows. Remove that row"
        if fault:
            line = column.cells.index[row]
            raise column.refuse(line, f"{value:g} for {column.name!r} looks like {fault}.")
    return values


def as_power(energy: np.ndarray, times: pd.DataFrame, rated: float, what: str) -> np.ndarray:
    """Each energy, divided by the hours between the rows that have one. A gap is no part of those.

    Args:
        times: As ``read_times`` gives them, in order. Their ``seconds`` are NaN if unknown.
        rated: The element's usual power, or 0.
        what: What to call the energies in a refusal.
    """

    def refuse(fault: str) -> ValueError:
        return ValueError(f"{what} is an energy, and {fault}. Or give powers, in kW or MW.")

    if times.seconds.isna().any():
        raise refuse("there are no timestamps to divide it by. Add them")
    times = times[["seconds", "length"]][present := np.isfinite(energy)]
    if not (step := _step(times.seconds.to_numpy())):
        raise refuse("its rows have no one step to divide it by. Split the file where that changes")
    # An interval may end a second or a minute before the next one starts.
    differs = (times.length > 0) & (abs(times.length - step) > 60)
    differs |= abs(times.seconds.diff(-1)).between(0, step / 2, "neither")
    if differs.any():
        fault = f"the interval on line {differs.idxmax()} is not as long as the step between rows"
        raise refuse(f"{fault}. Remove that row")
    power = energy / (step / 3600)
    if _is_running_total(abs(power[present]), len(times) * step / 86400, rated):
        raise refuse("it climbs as a meter's running total does. Give each row's difference")
    return power


def _step(seconds: np.ndarray) -> float:
    """The one step between these times, or 0. A step comes in long runs, and gaps seldom do."""
    steps = abs(np.diff(seconds)).round(3)
    sizes, which, counts = np.unique(steps, return_inverse=True, return_counts=True)
    in_a_run = (steps[2:] == steps[1:-1]) & (steps[2:] == steps[:-2])
    lasting = np.bincount(which[2:][in_a_run], minlength=len(sizes)) > 0.2 * counts
    return sizes[lasting.argmax()] if lasting.sum() == 1 or counts.tolist() == [2] else 0


def _is_running_total(power: np.ndarray, days: float, rated: float) -> bool:
    """Whether energies, as powers, are rather the readings of a meter's register.

    A register climbs, but for rare corrections, and for resets that may come daily. True energies
    climb too, but not for a whole day, nor to far above the element's ``rated`` power.
    """
    rises, falls = (np.diff(power) > 0).sum(), (np.diff(power) < 0).sum()
    resets = (power[1:] < power[:-1] / 2).sum()
    if rises >= max(8, 5 * resets, 20 * (falls - resets)) and resets <= days + 1:
        return days > 0.8 or (power.max() > 3 * rated if rated else power.min() > np.ptp(power))
    return rises > 0 and not falls and power.max() > 10 * rated > 0
