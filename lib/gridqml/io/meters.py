"""What meter systems write beside a power: ids, totals, energies and running totals."""

import re

import numpy as np
import pandas as pd

from gridqml.io.cells import METER_NAME, SECONDS
from gridqml.io.columns import Column, Table, as_word

TOTAL = re.compile(r"(?:grand |daily |sub-?)?totals?:?|sum(?:me)?:?|gesamt(?:summe)?:?", re.I)
STATUS_NAME = re.compile(
    r".*(?:status|quality|flags?|estimated|remarks?|comments?)(?:.code)?", re.I
)
_LENGTH_NAME = re.compile(r"(?:duration|interval|resolution)(?:[\W_].*)?", re.I)
_ID_NAME = re.compile(
    r"(?:.*[\W_])?(?:id|no|nr|number|code|serial|index|row|#)\.?|.*(?:nummer|(?-i:[a-z](?:I[Dd]|No)))",
    re.IGNORECASE,
)


def is_id(column: Column) -> bool:
    """Whether a column holds ids or codes: whole numbers, under such a name or very long."""
    if column.kind != "number" or re.search("w|var", column.unit.lower()):
        return False
    numbers = column.values[np.isfinite(column.values)]
    named = any(n.fullmatch(column.name) for n in (METER_NAME, STATUS_NAME, _ID_NAME, _LENGTH_NAME))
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
    return file.take(_rows_without(file, totals.to_numpy())) if 0 < totals.mean() < 1 else file


def rows_of_one_step(
    file: Table, times: pd.DataFrame, stamps: np.ndarray, series: np.ndarray
) -> np.ndarray:
    """All rows but the totals that start with another row of their series and last far longer.

    Args:
        stamps, series: For each row of the file, its row in ``times`` and its series' number.
    """
    if times.length.nunique() < 2:
        return np.arange(len(series))
    rows = times[["seconds", "length"]].iloc[stamps].assign(series=series)
    usual = rows.groupby("series").length.transform("median")
    totals = (rows.length > 1.5 * usual) & rows.duplicated(["series", "seconds"], keep=False)
    return _rows_without(file, totals.to_numpy())


def _rows_without(file: Table, totals: np.ndarray) -> np.ndarray:
    if lines := ", ".join(map(str, file.lines[totals][:5])) + ", …" * int(totals.sum() > 5):
        file.warn(f"has totals, or last rows with no time, left out: line {lines}.")
    return np.flatnonzero(~totals)


def measurements(column: Column, rated: float) -> np.ndarray:
    """A column's numbers. One that is plainly a total, or a mark such as -9999, is refused.

    Args:
        rated: The element's base power in the column's unit, or 0.
    """
    values = column.numbers().dropna()
    for line, value in values.iloc[[values.argmin(), values.argmax()]].items():
        is_nines = re.fullmatch(r"-?9{3,}(\.9+)?", as_word(value))
        if not is_nines and line not in values.index[[0, -1]]:
            continue
        others, what = values[(values != value) & (values != 0)], f"{value:g} for {column.name!r}"
        if len(others) < 5 or 2 * min(others.min(), 0) <= value <= 2 * max(others.max(), 0):
            continue
        if is_nines and not 0 < value <= rated:
            fault = "a mark for a missing value. Leave such cells empty, or round a true value"
            raise column.refuse(line, f"{what} looks like {fault}.")
        if abs(value) > 4 * abs(others).max() and np.isclose(others.sum(), value, rtol=2e-3):
            raise column.refuse(line, f"{what} looks like the total of the other rows. Remove it.")
    return column.values.to_numpy(float, na_value=np.nan)


def stated_length(file: Table) -> float:
    """The seconds that every interval lasts by a column such as ``duration_min``, or NaN."""
    for column in (c for c in file.columns if _LENGTH_NAME.fullmatch(c.name)):
        unit = column.unit or re.split(r"[\W_]", column.name)[-1]
        if column.kind == "number" and column.values.nunique() == 1 and unit.lower() in SECONDS:
            return column.values.max() * SECONDS[unit.lower()]
    return np.nan


def as_power(energy: np.ndarray, times: pd.DataFrame, rated: float, what: str) -> np.ndarray:
    """Each energy, divided by the hours between the rows that have one. A gap is no part of those.

    Args:
        times: As ``read_times`` gives them, in order. Their ``seconds`` are NaN if unknown.
        rated: The element's base power, or 0.
        what: What to call the energies in a refusal.
    """

    def refuse(fault: str) -> ValueError:
        return ValueError(f"{what} is an energy, and {fault}. Or give powers, in kW or MW.")

    if times.seconds.isna().any():
        raise refuse("there are no timestamps to divide it by. Add them")
    times = times[["seconds", "length"]][present := np.isfinite(energy)]
    step = times.length.iloc[0] if len(times) == 1 else _step(times.seconds.to_numpy())
    if not step > 0:
        advice = "Split the file where the step changes, or give a lone row its start and end"
        raise refuse(f"its rows have no one step to divide it by. {advice}")
    # An interval may end a second or a minute before the next one starts.
    differs = (times.length > 0) & (abs(times.length - step) > 60)
    differs |= abs(times.seconds.diff(-1)).between(0, step / 2, "neither")
    if differs.any():
        fault = f"the interval on line {differs.idxmax()} is not as long as the step between rows"
        raise refuse(f"{fault}. Remove such rows")
    power = energy / (step / 3600)
    if _is_running_total(abs(power[present]), len(times) * step / 86400, rated):
        raise refuse("it looks like a meter's running total. Give each row's difference")
    return power


def _step(seconds: np.ndarray) -> float:
    """The one step between these times, or 0. A step comes in long runs, and gaps seldom do."""
    steps = abs(np.diff(seconds)).round(3)
    sizes, which, counts = np.unique(steps, return_inverse=True, return_counts=True)
    in_a_run = (steps[2:] == steps[1:-1]) & (steps[2:] == steps[:-2])
    lasting = np.bincount(which[2:][in_a_run], minlength=len(sizes)) > 0.2 * counts
    return sizes[lasting.argmax()] if lasting.sum() == 1 or len(sizes) == 1 else 0


def _is_running_total(power: np.ndarray, days: float, rated: float) -> bool:
    """Whether energies, as powers, are rather the readings of a meter's register.

    A register keeps its direction, and so piles up more than the element could use in one step.
    True energies rise and fall. Zeros are passed over, since they may stand for lost readings.
    """
    changes = np.diff(power[power != 0])
    if not len(changes := changes[changes != 0]):
        return False
    usual_change, rises = np.median(abs(changes)), changes > 0
    # A base power that even the changes dwarf is a placeholder, and says nothing.
    excess = power.max() / rated if usual_change <= 10 * rated else np.nan
    if len(changes) < 4:  # too few to show a direction
        return excess > 10
    if rises.mean() > 0.8 and (excess > 2 or days > 0.8):
        return True
    # A net meter runs both ways, but holds many days' worth of its changes.
    holds_days = np.median(power) * days > 5 * usual_change * len(changes)
    seldom_turns = np.diff(rises).mean() < 0.25
    return holds_days and (excess > 100 or (seldom_turns and power.max() > 2 * rated))
