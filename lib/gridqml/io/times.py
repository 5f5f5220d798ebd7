"""A table's times: which columns hold them, what they say, and the rows' order."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from gridqml.io.layout import SECONDS, TIME_NAME, is_unit
from gridqml.io.tables import Table
from gridqml.io.timestamps import holds_stamps, parse_stamps, written

_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
_NO_UNIT = {"t", "x", "axis", "value", "in", "elapsed", "rel", "utc", "unix", "epoch", "stamp"}


def time_columns(table: Table, others: Collection[int] = ()) -> list[int]:
    """The columns that give the time: timestamps, or else numbers under a time's name.

    ``others`` are known to hold something else.
    """
    columns = [k for k in range(len(table.names)) if k not in others]
    stamps = [k for k in columns if holds_stamps(table, k)]
    named = [k for k in columns if k not in stamps and _is_named_time(table, k)]
    named = ([k for k in named if not table.is_text(k)] or named)[:1]
    if stamps and named and not table.is_text(named[0]):
        has_clock = any(written(table, k, 20).str.contains(":").any() for k in stamps)
        if named[0] < stamps[0] and (table.numbers(named[0]).diff().iloc[1:] > 0).all():
            return [*named, *stamps]
        return stamps if has_clock else [*stamps, *named]  # a date, and then its hour
    if not stamps and not named and 0 in columns and not table.is_text(0):
        counts_from_1970 = not table.names[0] and table.numbers(0).min() > 1e9
        return [0] if table.units[0].lower() in SECONDS or counts_from_1970 else []
    return stamps or named


def _is_named_time(table: Table, column: int) -> bool:
    name, unit = table.names[column], table.units[column].lower()
    is_phase = name == "T" and column > 0 and unit not in SECONDS  # or a temperature
    is_other = is_unit(unit) and unit not in SECONDS
    return bool(TIME_NAME.fullmatch(name)) and not is_phase and not is_other


def read_times(table: Table, columns: list[int]) -> pd.Series:
    """Each row's timestamp, or its number as it stands. An interval counts by its start."""
    cells = table.cells.iloc[:, columns[0]]
    if cells.isna().any():
        raise table.refuse(cells.isna().idxmax(), "the time is missing.")
    if not holds_stamps(table, columns[0]):
        return table.numbers(columns[0])
    if cells.dtype.kind == "m" or (cells.dtype.kind == "M" and len(columns) == 1):
        return cells + pd.Timestamp(0) if cells.dtype.kind == "m" else cells

    texts = [written(table, k) for k in columns if holds_stamps(table, k)]
    clocks = [text for text in texts if re.match(r"\d+:\d\d", text.iloc[0])]
    dates = [text for text in texts if not re.match(r"\d+:\d\d", text.iloc[0])]
    text = texts[0]
    if clocks and dates:  # a workbook gives a date the time 00:00:00
        day = dates[0].str.replace(r"[ T]00:00(:00)?$", "", regex=True)
        text = dates[0] if day.str.contains(":").any() else day + " " + clocks[0]
    if re.search(r"(?<!:)mm:ss", table.names[columns[0]] + table.units[columns[0]]):
        text = text.str.replace(r"^(\d+:\d\d)$", r"\1.0", regex=True)
    times = parse_stamps(table, text)
    if len(texts) < len(columns) and (unit := SECONDS.get(unit_of_time(table, columns[-1]))):
        return times + pd.to_timedelta(unit * table.numbers(columns[-1]).fillna(0), "s")
    return times


def in_seconds(table: Table, column: int, times: pd.Series) -> pd.Series:
    """Times in seconds. Timestamps, and counts of smaller units since 1970, start at zero."""
    if times.dtype.kind == "M":
        return (times - times.iloc[0]) / pd.Timedelta(seconds=1)
    unit, size = unit_of_time(table, column), abs(times.iloc[0])
    if unit not in ("", *SECONDS):
        raise ValueError(f"The time in {table.source} has the unit {unit!r}. Use s, ms, us or ns.")
    if size < 1e11:
        return times * float(SECONDS.get(unit, 1))
    return (times - times.iloc[0]) * SECONDS.get(unit, 1e-3 ** ((np.log10(size) - 8) // 3))


def unit_of_time(table: Table, column: int) -> str:
    """From the units, or from a name such as ``time_us`` or ``hours``. It may be unknown, or ""."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", table.names[column]).lower())
    rest = [w for w in words if w in SECONDS or not (w in _NO_UNIT or TIME_NAME.fullmatch(w))]
    return table.units[column].lower() or " ".join(rest)


def in_order(table: Table, times: pd.Series) -> np.ndarray:
    """The rows' positions in order of time. Where a clock repeats, the file's order holds."""
    times = times.reset_index(drop=True)
    if (times < times.shift()).sum() > (times > times.shift()).sum():
        times = times[::-1]
    if times.dtype.kind != "M":  # numbers that keep repeating count the hours of each day, say
        counts_again = times.duplicated().mean() > 0.1
        return (times if counts_again else times.sort_values(kind="stable")).index.to_numpy()
    steps = times.diff()
    day_ends = (steps + _DAY == steps.median()) & (times == times.dt.normalize())  # 00:00 for 24:00
    times = times + day_ends * _DAY
    sunday_night = (
        (times.dt.dayofweek == 6) & (times.dt.hour < 4) & times.dt.month.isin([4, 10, 11])
    )
    clocks_go_back = (times.duplicated() | sunday_night) & (times.cummax() - times < _HOUR)
    if repeats := (times.duplicated() & ~clocks_go_back).sum():
        table.warn(f"repeats the times of {repeats:,} earlier rows. All of them are kept.")
    return times.mask(clocks_go_back, times.cummax()).sort_values(kind="stable").index.to_numpy()
