"""A table's times: which columns hold them, what they say, and the rows' order."""

import re
import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd

from gridqml.io.layout import SECONDS, TIME_NAME, is_value
from gridqml.io.tables import Table

_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
_IS_STAMP = re.compile(r".*\d:\d\d|\d+([-/.])\d+\1(\d{4}|\d\d?)\b|.*\b[A-Z][a-z]{2,8}\b")
_END_OF_INTERVAL = r"\s+(?:-|to|bis)\s+(?=.*:).*|\s*–.*|(?<=^\d\d:\d\d)-.*"
_STAMP = (
    r"^(?P<date>.*?)[\sT,]*(?:(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?P<part>[.,]\d+)?"
    r"\s*(?P<half>[AaPp][Mm])?\s*(?:Z|UTC|GMT|\(?[A-Z]{3,4}\)?)?"
    r"\s*(?:(?P<sign>[-+])(?P<zone>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)


def time_columns(table: Table, others: Collection[int] = ()) -> list[int]:
    """The columns of timestamps, and the first column of numbers that is named as a time.

    ``others`` are known to hold something else.
    """
    columns = [k for k in range(len(table.names)) if k not in others]
    stamps = [k for k in columns if _holds_stamps(table.cells.iloc[:, k])]
    named = [k for k in columns if TIME_NAME.fullmatch(table.names[k]) and k not in stamps]
    named = [k for k in named if not table.is_text(k)] or named
    named.sort(key=lambda k: table.names[k] == "T")  # which may be a temperature
    if stamps:
        return sorted(stamps + [k for k in named[:1] if table.names[k] != "T"])
    if not named and 0 in columns and not table.is_text(0):
        counts_from_1970 = not table.names[0] and table.numbers(0).min() > 1e9
        return [0] if table.units[0].lower() in SECONDS or counts_from_1970 else []
    return named[:1]


def _holds_stamps(cells: pd.Series) -> bool:
    if cells.dtype.kind != "O":
        return cells.dtype.kind in "Mm"
    first = [str(cell).strip() for cell in cells.iloc[:20].dropna()]
    stamps = [cell for cell in first if is_value(re.sub(_END_OF_INTERVAL, "", cell))]
    return 2 * sum(bool(_IS_STAMP.match(cell)) for cell in stamps) > len(first)


def read_times(table: Table, columns: list[int]) -> pd.Series:
    """Each row's timestamp, or its number as it stands. An interval counts by its start."""
    cells = table.cells.iloc[:, columns[0]]
    if cells.isna().any():
        raise table.refuse(cells.isna().idxmax(), "the time is missing.")
    if cells.dtype.kind in "Mm":
        return cells + pd.Timestamp(0) if cells.dtype.kind == "m" else cells
    if not _holds_stamps(cells):
        return table.numbers(columns[0])

    texts = [table.cells.iloc[:, k].fillna("").astype(str).str.strip() for k in columns]
    clocks = [text for text in texts if re.match(r"\d+:\d\d", text.iloc[0])]
    dates = [
        text for text in texts if not re.match(r"\d+:\d\d|[\d.,]*\Z(?<!\.\d{4})", text.iloc[0])
    ]
    text = texts[0]
    if clocks and dates:  # a workbook gives a date the time 00:00:00
        day = dates[0].str.replace(r"[ T]00:00(:00)?$", "", regex=True)
        text = dates[0] if day.str.contains(":").any() else day + " " + clocks[0]
    return _timestamps(table, text)


def _timestamps(table: Table, text: pd.Series) -> pd.Series:
    if re.match(r"\d{4}-", text.iloc[0]):  # the usual form, which pandas reads far faster
        times = pd.to_datetime(text, errors="coerce", format="ISO8601", utc=True)
        if times.notna().all():
            return times.dt.tz_localize(None)
    parts = text.str.replace(_END_OF_INTERVAL, "", regex=True).str.extract(_STAMP)
    clock = _clock(parts)
    if (parts.date == "").all():
        # With no date, a step of over an hour against the flow of time is into another day.
        steps = clock.diff()
        flow = 1 if (steps > 0 * _DAY).sum() >= (steps < 0 * _DAY).sum() else -1
        days = [flow * (flow * steps < -_HOUR).cumsum() * _DAY + pd.Timestamp(0)]
    else:
        days = _dates(parts.date.fillna(""))
    readings = [day + clock for day in days]
    whole = [times for times in readings if times.notna().all()]
    if not whole:
        line = min(readings, key=lambda times: times.isna().sum()).isna().idxmax()
        raise table.refuse(line, f"{text[line]!r} is not a time like the first row's.")
    if len(whole) > 1 and not whole[0].rank().equals(whole[1].rank()):
        ordered = [day.is_monotonic_increasing or day.is_monotonic_decreasing for day in days]
        if not any(ordered):
            fault = f"in {text.iloc[0]!r} the day or the month may come first. Use 2024-12-31."
            raise table.refuse(text.index[0], fault)
        return whole[ordered.index(True)]
    return min(whole, key=lambda times: times.max() - times.min())


def _clock(parts: pd.DataFrame) -> pd.Series:
    """The time since midnight, in UTC if a zone is given. It may be 24:00, or absent."""
    hour, minute, second, zone, zone_minute = (
        parts[name].astype(float).fillna(0)
        for name in ["hour", "minute", "second", "zone", "zone_minute"]
    )
    half = parts.half.fillna("").str.upper()
    hour = hour.where(half == "", hour % 12 + 12 * (half == "PM"))
    whole = 3600 * hour + 60 * minute + second
    whole = whole.where(parts.second.notna() | parts.part.isna(), whole / 60)  # 59:59.9
    whole -= np.where(parts.sign == "-", -60, 60) * (60 * zone + zone_minute)
    part = parts.part.fillna("0").str.replace(",", ".").astype(float)
    possible = (minute < 60) & (second < 61) & ((hour < 25) | (parts.date == "")) & (hour < 1e6)
    return pd.to_timedelta(whole.where(possible), "s") + pd.to_timedelta(part, "s")


def _dates(text: pd.Series) -> list[pd.Series]:
    """The dates under each order of day and month that they may have."""
    first = text.iloc[0]
    if match := re.fullmatch(r"(\d+)([-/.])\d+\2(\d+)", first):
        year = "Y" if len(match[3]) == 4 else "y"
        orders = (
            ["Ymd"] if len(match[1]) == 4 else [f"dm{year}", f"md{year}"][: 2 - (match[2] == ".")]
        )
        formats = [match[2].join(f"%{part}" for part in order) for order in orders]
    else:
        formats = ["mixed"]
    with warnings.catch_warnings(action="ignore"):
        return [pd.to_datetime(text, errors="coerce", format=each) for each in formats]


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
    *words, last = re.split(r"[\s_/]+|(?=[(\[])", table.names[column].lower())
    in_name = last.strip("()[]") if words or last in SECONDS else ""
    return table.units[column].lower() or ("" if in_name in ("stamp", "utc") else in_name)


def in_order(table: Table, times: pd.Series) -> np.ndarray:
    """The rows' positions in order of time. Where a clock repeats, the file's order holds."""
    if times.dtype.kind != "M":  # numbers that repeat count the hours of each day, say
        return np.arange(len(times)) if times.duplicated().any() else np.argsort(times.to_numpy())
    times = times.reset_index(drop=True)
    if (times.diff() < 0 * _DAY).sum() > (times.diff() > 0 * _DAY).sum():
        times = times[::-1]
    steps = times.diff()
    day_ends = (steps + _DAY == steps.median()) & (times == times.dt.normalize())  # 00:00 for 24:00
    times = times + day_ends * _DAY
    clocks_go_back = times.duplicated() & (times.cummax() - times < _HOUR)
    if repeats := (times.duplicated() & ~clocks_go_back).sum():
        table.warn(f"repeats the times of {repeats:,} earlier rows. All of them are kept.")
    return times.mask(clocks_go_back, times.cummax()).sort_values(kind="stable").index.to_numpy()
