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
    """Whether a column has no unit, and its name or its long whole numbers show an id or a code."""
    if column.kind != "number" or "w" in column.unit.lower() or "var" in column.unit.lower():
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
    """Which rows are totals, since each starts with another of its series and lasts far longer.

    Args:
        stamps, series: For each row of the file, its row in ``times`` and its series' number.
    """
    if times.length.nunique() < 2:
        return np.zeros(len(series), bool)
    rows = times[["seconds", "length"]].iloc[stamps].assign(series=series)
    usual = rows.groupby("series").length.transform("median")
    totals = (
        rows.duplicated(["series", "seconds"], keep=False) & (rows.length > 1.5 * usual)
    ).values
    if totals.any():
        _warn_of_totals(file, totals)
    return totals


def _warn_of_totals(file: Table, totals: np.ndarray) -> None:
    lines = ", ".join(map(str, file.lines[totals][:5])) + ", …" * int(totals.sum() > 5)
    file.warn(f"has totals, or last rows with no time, left out: line {lines}.")


def hours_per_value(times: pd.DataFrame) -> float:
    """The time over which each energy was counted, from the rows that have one. A gap is no part.

    An error's message ends a sentence about the column.
    """
    steps = abs(np.diff(times.seconds)).round(3)
    sizes, which, counts = np.unique(steps, return_inverse=True, return_counts=True)
    # Gaps may happen to be alike, but a step mostly comes several times in a row.
    in_a_run = (steps[2:] == steps[1:-1]) & (steps[2:] == steps[:-2])
    lasting = sizes[np.bincount(which[2:][in_a_run], minlength=len(sizes)) > 0.2 * counts]
    if len(lasting) != 1 or lasting[0] == 0:
        raise ValueError("is an energy, and its rows have no one step to divide it by.")
    # An interval may end a second or a minute before the next one starts.
    if (differs := (times.length > 0) & (abs(times.length - lasting[0]) > 60)).any():
        raise ValueError(
            f"is an energy, and the interval on line {differs.idxmax()} is not as long as the step "
            "between its rows."
        )
    return lasting[0] / 3600


def is_running_total(power: np.ndarray, hours: float, rated: float) -> bool:
    """Whether energies, as powers in order of time, are rather the readings of a meter's register.

    A register climbs, but for rare corrections, and for resets that may come daily. True energies
    climb too, but not for a whole day, nor to far above the element's ``rated`` power.
    """
    power = abs(power)
    rises, falls = (np.diff(power) > 0).sum(), (np.diff(power) < 0).sum()
    resets, days = (power[1:] < power[:-1] / 2).sum(), len(power) * hours / 24
    if rises >= max(8, 5 * resets, 20 * (falls - resets)) and resets <= days + 1:
        return days > 0.8 or (power.max() > 3 * rated if rated else power.min() > np.ptp(power))
    return rises > 1 and not falls and power.min() > 10 * rated > 0


def stray_value(values: np.ndarray) -> tuple[int, str] | None:
    """The position of a value that is plainly no measurement, and what it may be instead."""
    sizes = abs(np.nan_to_num(values))
    largest = int(sizes.argmax())
    others = values[(sizes < sizes[largest]) & (sizes > 0)]
    if len(others) < 5 or sizes[largest] < 4 * abs(others).max():
        return None
    if re.fullmatch(r"9{3,}(\.9+|\.0)?", str(sizes[largest])):
        return largest, "a mark for a missing value. Leave such cells empty"
    present = np.flatnonzero(np.isfinite(values))
    if largest in present[[0, -1]] and np.isclose(others.sum(), values[largest], rtol=2e-3):
        return largest, "the total of the other rows. Remove that row"
    return None
