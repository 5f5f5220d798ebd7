"""A table's times: which columns hold them, what they say, and the rows' order."""

import datetime as dt
import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from gridqml.io.cells import DURATION, SECONDS, TIME_NAME, UNIT
from gridqml.io.columns import Column, Table
from gridqml.io.timestamps import readings, split_intervals, split_zones

_SECOND, _HOUR, _DAY = pd.Timedelta(seconds=1), 3600, 86400
_NO_UNIT = {"t", "x", "axis", "value", "in", "elapsed", "rel", "utc", "unix", "epoch", "stamp"}
_START = re.compile(r"start|begin|from|\bvon\b|\bab\b", re.IGNORECASE)
_END = re.compile(r"(?<![a-z])(?i:end|to\b|until|bis\b|stop)|End|To\b")
_STAMP_NAME = re.compile(rf"^(?i:{TIME_NAME.pattern})$|(?i:{_START.pattern})|{_END.pattern}")
_BOOKKEEPING = re.compile(r"creat|updat|upload|modif|insert|ingest|receiv|export|erstell", re.I)
_ZONES = ["Europe/London", "Europe/Berlin", "Europe/Athens", "America/New_York", "America/Santiago"]
_ZONES += ["Australia/Sydney", "Africa/Cairo", "America/Mexico_City", "America/Sao_Paulo"]
"""One for each rule by which clocks change."""
_FIRST_EPOCH, _LAST_EPOCH = 5e8, 4.1e9  # 1985 and 2099, in seconds since 1970
_STEPS_IN_A_DAY = 24, 25, 48, 96, 144, 288, 1440


def time_columns(table: Table, others: Collection[Column] = ()) -> list[Column]:
    """The columns that give the time: timestamps, or else numbers under a time's name.

    ``others`` are known to hold something else.
    """
    first, columns = table.columns[0], [c for c in table.columns if c not in others]
    stamps = sorted((c for c in columns if c.kind == "time"), key=_rank)
    named = [c for c in columns if c.kind != "time" and _is_named_time(c, c is first)]
    counts = [c for c in named if c.kind == "number"]
    if not stamps:
        return (counts or named or [c for c in columns if _counts_time(c, c is first)])[:1]
    if not counts:
        return stamps
    comes_first = columns.index(counts[0]) < columns.index(stamps[0])
    if comes_first and (counts[0].numbers().diff()[1:] > 0).all():
        return [counts[0], *stamps]
    written = [str(cell) for column in stamps for cell in column.cells.unique()[:20]]
    has_clock = any(re.search(r"[1-9]\d?:\d\d|:\d?[1-9]|\d{10}|[AP]M", cell) for cell in written)
    return stamps if has_clock else [*stamps, counts[0]]  # a date, and then its hour


def _rank(column: Column) -> tuple[bool, bool, bool]:
    """Low for when a value was measured, higher for an interval's end or when a row was saved."""
    name = column.name
    return bool(_BOOKKEEPING.search(name)), not _STAMP_NAME.search(name), bool(_END.search(name))


def _is_named_time(column: Column, is_first: bool) -> bool:
    unit = column.unit.lower()
    is_phase = column.name == "T" and not is_first  # or a temperature
    is_other = unit not in SECONDS and (is_phase or UNIT.fullmatch(unit))
    return bool(TIME_NAME.fullmatch(column.name)) and not is_other


def _counts_time(column: Column, is_first: bool) -> bool:
    """Whether numbers are times all the same, by their unit or since they count from 1970."""
    if column.kind != "number" or not (is_first or column.name):
        return False
    may_be_epoch = re.search(r"time|start|unix|utc|^ts$|^$", column.name.lower())
    return (is_first and column.unit.lower() in SECONDS) or bool(
        may_be_epoch and _epoch_unit(column)
    )


def unit_of_time(column: Column) -> str:
    """From the unit, or from a name such as ``time_us`` or ``hours``. It may be unknown, or ""."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", column.name).lower())
    rest = [w for w in words if w in SECONDS or not (w in _NO_UNIT or TIME_NAME.fullmatch(w))]
    return column.unit.lower() or " ".join(rest)


def _epoch_unit(column: Column) -> str | None:
    """The unit in which a column counts from 1970, if that gives a likely year."""
    stated, least = SECONDS.get(unit_of_time(column)), column.values.min()
    units = (unit for unit in ("s", "ms", "us", "ns") if stated in (None, SECONDS[unit]))
    return next(
        (unit for unit in units if _FIRST_EPOCH < least * SECONDS[unit] < _LAST_EPOCH), None
    )


def read_times(columns: list[Column], needs_dates: bool = True) -> pd.DataFrame:
    """Each row's time, indexed by its line. An interval counts by its start.

    Args:
        needs_dates: If False, a date may be in doubt as long as the time between rows is not.

    Returns:
        ``time`` as the file gives it: a number, a duration, or a timestamp with its offset, if any.
        Where the offsets differ, the timestamps are objects. ``seconds`` is that time on a steady
        clock, and ``length`` the seconds that an interval lasts, or NaN.
    """
    column = columns[0]
    if (absent := column.values.isna()).any():
        raise column.refuse(absent.idxmax(), "the time is missing.")
    if column.kind != "time":
        counts = column.numbers()
        if not (unit := _epoch_unit(column)):
            return _times(counts, counts * float(SECONDS.get(unit_of_time(column), 1)))
        _refuse_unread(column, counts.where(counts * SECONDS[unit] < _LAST_EPOCH))
        seconds = counts if unit == "s" else (counts - counts.iloc[0]) * SECONDS[unit]
        return _times(pd.to_datetime(counts, unit=unit, utc=True), seconds)
    if re.fullmatch(DURATION, str(column.cells.iloc[0])):
        durations = pd.to_timedelta(column.words().astype(str), errors="coerce")
        _refuse_unread(column, durations)
        return _times(durations, (durations - durations.iloc[0]) / _SECOND)
    if column.cells.dtype.kind == "M" and len(columns) == 1:
        return _times(column.cells, (column.cells - column.cells.iloc[0]) / _SECOND)
    return _from_stamps(columns, needs_dates)


def _times(time: pd.Series, seconds: pd.Series, length: pd.Series | float = np.nan) -> pd.DataFrame:
    return pd.DataFrame({"time": time, "seconds": seconds.astype(float), "length": length})


def _refuse_unread(column: Column, read: pd.Series) -> None:
    if read.isna().any():
        line = read.isna().idxmax()
        raise column.refuse(line, f"{column.words()[line]!r} is not a time like the first row's.")


def _from_stamps(columns: list[Column], needs_dates: bool) -> pd.DataFrame:
    stamps = [column for column in columns if column.kind == "time"]
    has_start = any(_START.search(column.name) for column in stamps)
    ending = [c for c in stamps[1:] if has_start and _END.search(c.name)]
    starts, ends = zip(*(_text(c) for c in stamps if c not in ending), strict=True)
    text, offsets, has_offsets = split_zones(_joined(list(starts)))
    later = pd.Timedelta(0)
    if (count := columns[-1]) not in stamps:
        if not (unit := SECONDS.get(unit_of_time(count))):
            what = f"The column {count.name!r} of {count.source} gives the time of day in numbers."
            raise ValueError(f"{what} Name their unit, as in 'time (h)', or write them as 18:00.")
        seconds = float(unit) * count.numbers().fillna(0)
        later = pd.to_timedelta(seconds.where(abs(seconds) < 1e9), "s")
    local, *others = readings(text, later)
    _refuse_unread(stamps[0], local.where(offsets.notna()))
    if any((each - local).nunique() > 1 or (needs_dates and any(each != local)) for each in others):
        fault = f"in {text.iloc[0]!r} the day or the month may come first. Write it as 2024-12-31."
        raise stamps[0].refuse(text.index[0], fault)
    for rival in (c for c in stamps[1:] if _rank(c) == _rank(stamps[0])):
        other = _text(rival)[0]
        if other.nunique() >= text.nunique() and re.search(r"\d{4}.*\d:\d\d", other.iloc[0]):
            lags = _lengths(local, other)
            if lags.max() - lags.min() > _HOUR:  # local time beside UTC drifts by an hour
                both = f"both {stamps[0].name!r} and {rival.name!r} may give the time. Remove one."
                raise rival.refuse(other.index[0], both)
    given = [end for end in ends if end.iloc[0]] or [_text(column)[0] for column in ending]
    length = _lengths(local, _joined(given)) if given else np.nan
    seconds = (local - local.iloc[0]) / _SECOND - (offsets - offsets.iloc[0])
    if has_offsets:
        zones = ((dt.timezone(offset * _SECOND), rows) for offset, rows in local.groupby(offsets))
        local = pd.concat(rows.dt.tz_localize(zone) for zone, rows in zones)[local.index]
    return _times(local, seconds, length)


def _text(column: Column) -> tuple[pd.Series, pd.Series]:
    """A column of timestamps or intervals, as plainly spelt starts and ends."""
    text = column.words().astype(object).fillna("")
    if re.search(r"(?<!:)mm:ss", column.name + column.unit):
        text = text.str.replace(r"^(\d+:\d\d)$", r"\1.0", regex=True)
    return split_intervals(text)


def _joined(texts: list[pd.Series]) -> pd.Series:
    """The first timestamps, which may stand in two columns, for the date and the time of day."""
    clocks = [text for text in texts if re.match(r"\d+:\d\d", text.iloc[0])]
    dates = [text for text in texts if not re.match(r"\d+:\d\d", text.iloc[0])]
    if not (clocks and dates):
        return texts[0]
    day = dates[0].str.replace(r"[ T]00:00(:00)?$", "", regex=True)  # which a workbook adds
    return dates[0] if day.str.contains(":").any() else day + " " + clocks[0]


def _lengths(starts: pd.Series, text: pd.Series) -> pd.Series:
    """The seconds until these ends. They are NaN where the clocks may have changed meanwhile."""
    ends = readings(split_zones(text)[0], pd.Timedelta(0))[0]
    lengths = (ends - starts) / _SECOND
    if re.match(r"\d+:\d\d", text.iloc[0]):  # with no date, the end is within a day
        lengths = _DAY - -lengths % _DAY
    unusual = ends[lengths != lengths.fillna(0).median()]
    return lengths.mask(_at_clock_change(unusual, "NaT").reindex(ends.index, fill_value=False))


def _at_clock_change(times: pd.Series, nonexistent: str = "shift_forward") -> pd.Series:
    """Whether each local time comes twice somewhere. With "NaT", also whether it is skipped.

    An interval may be stamped with its end, and that day's hours may be counted up to 25.
    """
    undated = times.dt.year <= 1970
    found = undated & times.dt.hour.between(1, 3)
    for zone in _ZONES * (not times.empty):
        for hours in (0, 1, 23):
            earlier = times - pd.Timedelta(hours=hours)
            found |= earlier.dt.tz_localize(zone, "NaT", nonexistent).isna()
    return found


def in_order(table: Table, times: pd.DataFrame, may_count_anew: bool = True) -> np.ndarray:
    """The rows' positions in order of time. Only a clock change may repeat one.

    The hour that comes twice keeps the file's order.

    Args:
        may_count_anew: Whether numbers may start again each day, and then keep that order too.
    """
    rows = times.reset_index(names="line")
    if (rows.seconds.diff() < 0).sum() > (rows.seconds.diff() > 0).sum():
        rows = rows[::-1]
    seconds, steps = rows.seconds, rows.seconds.diff()
    counts_a_day = rows.time.dtype.kind in "iuf" and seconds.nunique() in _STEPS_IN_A_DAY
    if may_count_anew and counts_a_day and seconds.duplicated().mean() > 0.1 and steps.all():
        return rows.index.to_numpy()
    again = pd.Series(False, rows.index)
    if pd.api.types.is_datetime64_dtype(rows.time):
        usual = steps.fillna(0).median()
        if (steps == usual).mean() > 0.5:  # a day's last row may say 00:00 for 24:00
            is_midnight = rows.time == rows.time.dt.normalize()
            seconds = seconds + _DAY * (is_midnight & (steps + _DAY == usual))
        goes_back = seconds.duplicated() | (seconds.cummax() - seconds).between(0, _HOUR, "neither")
        goes_back &= seconds.groupby(seconds).cumcount() < 2
        again[goes_back] = _at_clock_change(rows.time[goes_back]).to_numpy()
    if (repeats := rows[seconds.duplicated() & ~again]).size:
        distinct = repeats.time.unique()
        shown = ", ".join(map(str, distinct[:3])) + ", …" * (len(distinct) > 3)
        raise ValueError(
            f"{table.source} repeats times, from line {repeats.line.min()} on: {shown}. Only a "
            "clock change may repeat one. If a column such as the minute or the period completes "
            "the time, join them into timestamps. Otherwise give each series a column or a meter's "
            "name of its own, or remove the surplus rows."
        )
    seconds = seconds.mask(again & (seconds.cummax() - seconds < _HOUR), seconds.cummax())
    return seconds.sort_values(kind="stable").index.to_numpy()
