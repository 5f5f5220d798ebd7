"""Timestamps in the many ways that they are written."""

import re
import warnings

import numpy as np
import pandas as pd

from gridqml.io.layout import TIME_NAME, WEEKDAY, is_value
from gridqml.io.tables import Table

_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])"
_SPELLINGS = {
    r"^(.*?:.*?)\s*(?:\s(?:-|to|bis)\s|–|/\d{4}-).*": r"\1",  # an interval counts by its start
    r"^([^:]*?)\s+[-–]\s+[^:]*$": r"\1",
    rf"^{WEEKDAY}| Uhr$": "",
    r"^(\d+)\. ?(\d+)\. ?(\d+)": r"\1.\2.\3",
    r"^(\d+[./]\d+[./]\d+ \d\d?)\.(\d\d)$": r"\1:\2",
    r"^(\d+[./]\d+[./]\d+ \d\d?)( ?[AP]M)?$": r"\1:00\2",
    r"(\d:\d\d:\d\d):(\d{3})$": r"\1.\2",
    _COMPACT + r"(\d\d)(\d\d)(\d\d)$": r"\1-\2-\3 \4:\5:\6",
    _COMPACT + r"(\d\d)(\d\d)$": r"\1-\2-\3 \4:\5",
    _COMPACT + "$": r"\1-\2-\3",
}
"""Other ways to write a timestamp, and the plain way."""
_STAMP = (
    r"^(?P<date>.*?)[-\sT,]*(?:(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?P<part>[.,]\d+)?"
    r"\s*(?P<half>[AaPp][Mm])?\s*(?:Z|\(?(?P<name>[A-Z]{3,4})\)?)?"
    r"\s*(?:(?P<sign>[-+])(?P<zone>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_SUMMER_TIME = r"[CEW]EST|MESZ|BST|[A-Z]{1,2}DT"


def holds_stamps(table: Table, column: int) -> bool:
    """Whether a column holds dates or times of day."""
    cells, name = table.cells.iloc[:20, column].dropna(), table.names[column].lower()
    if cells.dtype.kind in "Mm":
        return True
    first = [str(cell).strip().removesuffix(".0") for cell in cells]
    compact = _COMPACT + (r"(\d{4}|\d{6})?" if name.startswith("dat") else r"(\d{4}|\d{6})")
    if TIME_NAME.fullmatch(name) and first and all(re.fullmatch(compact, cell) for cell in first):
        return True
    stamp = r".*\d:\d\d|(?:\D+ )?\d+([-/.]) ?\d\d?\1 ?\d|.*[A-Za-z]{3}"
    return 2 * sum(bool(re.match(stamp, cell)) and is_value(cell) for cell in first) > len(first)


def written(table: Table, column: int, rows: int | None = None) -> pd.Series:
    """A column of timestamps as text, each in its plain spelling."""
    cells = table.cells.iloc[:rows, column]
    text = (cells.astype("Int64") if cells.dtype.kind == "f" else cells).astype(str).str.strip()
    text = text.where(cells.notna(), "")
    for pattern, plain in _SPELLINGS.items():
        if any(re.search(pattern, cell) for cell in text.iloc[:20]):
            text = text.str.replace(pattern, plain, regex=True)
    # In 00:15-00:30 the second time is an interval's end if it varies, and otherwise a zone.
    end = r"(?<=:\d\d)-(\d\d?:\d\d)$"
    if text.iloc[:20].str.extract(end)[0].nunique() > 2:
        text = text.str.replace(end, "", regex=True)
    return text


def parse_stamps(table: Table, text: pd.Series) -> pd.Series:
    """The timestamps of plainly spelt text. One that is not like the others is refused."""
    if re.match(r"\d{4}-", text.iloc[0]):  # the usual form, which pandas reads far faster
        times = pd.to_datetime(text, errors="coerce", format="ISO8601", utc=True)
        if times.notna().all():
            return times.dt.tz_localize(None)
    parts = text.str.extract(_STAMP)
    clock = _clock(parts)
    days = (
        [_count_days(clock, parts)] if (parts.date == "").all() else _dates(parts.date.fillna(""))
    )
    readings = [day + clock for day in days]
    whole = [k for k, times in enumerate(readings) if times.notna().all()]
    if not whole:
        line = min(readings, key=lambda times: times.isna().sum()).isna().idxmax()
        raise table.refuse(line, f"{text[line]!r} is not a time like the first row's.")
    whole.sort(key=lambda k: readings[k].max() - readings[k].min())
    whole = whole[:1] + [
        k for k in whole[1:] if k < 2
    ]  # the year comes first only if that fits best
    if len(whole) > 1 and not readings[whole[0]].rank().equals(readings[whole[1]].rank()):
        whole = [
            k for k in whole if days[k].is_monotonic_increasing or days[k].is_monotonic_decreasing
        ]
        if not whole:
            fault = f"in {text.iloc[0]!r} the day or the month may come first. Use 2024-12-31."
            raise table.refuse(text.index[0], fault)
    return readings[whole[0]]


def _count_days(clock: pd.Series, parts: pd.DataFrame) -> pd.Series:
    """With no date, a step of over an hour against the flow of time is once round the clock."""
    steps, hours = clock.diff(), parts.hour.astype(float)
    flow = 1 if (steps > 0 * _DAY).sum() >= (steps < 0 * _DAY).sum() else -1
    turns = flow * steps < -_HOUR
    twelve = hours.between(1, 12).all() and parts.half.isna().all()
    twelve = twelve and (abs(steps[turns]) >= 11 * _HOUR).all()
    return flow * turns.cumsum() * (_DAY / 2 if twelve else _DAY) + pd.Timestamp(0)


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
    whole -= 3600 * (parts["name"].fillna("").str.fullmatch(_SUMMER_TIME) & parts.sign.isna())
    part = parts.part.fillna("0").str.replace(",", ".").astype(float)
    possible = (minute < 60) & (second < 61) & ((hour < 25) | (parts.date == "")) & (hour < 1e6)
    return pd.to_timedelta(whole.where(possible), "s") + pd.to_timedelta(part, "s")


def _dates(text: pd.Series) -> list[pd.Series]:
    """The dates under each order of day and month that they may have."""
    first = text.iloc[0]
    formats = ["mixed" if re.search("[A-Za-z]{3}", first) else "ISO8601"]
    if match := re.fullmatch(r"(\d+)([-/.])\d+\2(\d+)", first):
        orders = ["dmY", "mdY"] if len(match[3]) == 4 else ["dmy", "mdy", "ymd"]
        orders = ["Ymd"] if len(match[1]) == 4 else orders[:1] if match[2] == "." else orders
        formats = [match[2].join(f"%{part}" for part in order) for order in orders]
    with warnings.catch_warnings(action="ignore"):
        return [pd.to_datetime(text, errors="coerce", format=each) for each in formats]
