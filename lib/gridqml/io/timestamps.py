"""Timestamps in the many ways that they are written."""

import re

import numpy as np
import pandas as pd

from gridqml.io.cells import COMPACT_DATE, WEEKDAY
from gridqml.runtime.quiet import ignoring_warnings

_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
_SPELLINGS = {
    rf"^{WEEKDAY}| Uhr$": "",
    r"^(\d+)\. ?(\d+)\. (\d+)": r"\1.\2.\3",
    r"^(\d+[./]\d+[./]\d+ \d\d?)\.(\d\d)$": r"\1:\2",
    r"(\d:\d\d:\d\d):(\d{3})$": r"\1.\2",
    COMPACT_DATE + r"[T ]?(\d\d)(\d\d)(\d\d)": r"\1-\2-\3 \4:\5:\6",
    COMPACT_DATE + r"[T ]?(\d\d)(\d\d)": r"\1-\2-\3 \4:\5",
    COMPACT_DATE + r" ?": r"\1-\2-\3 ",
    r"^(\d+[-./]\d+[-./]\d+[T ]\d\d?)( ?[AP]M)?$": r"\1:00\2",
}
"""Other ways to write a timestamp, and the plain way."""
_CLOCK = (
    r"^(?P<date>.*?)[-\sT,]*(?:(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>\d\d))?"
    r"(?P<part>[.,]\d+)?\s*(?P<half>[AaPp][Mm])?)?$"
)
_LOCAL_AND_ZONE = re.compile(r"^([^:]*(?::[\d:.,]+(?:\s*[AaPp][Mm])?)?)\s*(.*)")
_ZONE = r"^\(?(?P<name>Z|[A-Z]{3,4})?\)?\s*(?:(?P<hours>[-+][01]?\d):?(?P<minutes>[0-5]\d)?)?\)?$"
_SUMMER_TIME = r"[CEW]EST|MESZ|BST|[A-Z]{1,2}DT"


def split_intervals(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The start and the end of each interval, plainly spelt. A lone timestamp's end is ""."""
    between = r"\s+(?:-|to|bis)\s+|\s*–\s*|/(?=\d{4}-)|(?<=:\d\d)-(?=\d+:\d\d:\d\d$)"
    # In 00:15-00:30 the second time is an interval's end if it varies, and otherwise an offset.
    dash = r"(?<![T:]\d\d:\d\d)(?<=:\d\d)-(?=(?:\d\d?:\d\d)$)"
    if text.iloc[:20].str.extract(f"{dash}(.*)")[0].nunique() > 2:
        between += f"|{dash}"
    interval = rf"^([^:]*?(?=[^:]*$)|.*?:.*?)(?:{between})(.*)$"
    if not any(re.match(interval, cell) for cell in text.iloc[:20]):
        return _plain(text), pd.Series("", text.index)
    parts = text.str.extract(interval)
    return _plain(parts[0].fillna(text)), _plain(parts[1].fillna(""))


def _plain(text: pd.Series) -> pd.Series:
    for pattern, plain in _SPELLINGS.items():
        if any(re.search(pattern, cell) for cell in text.iloc[:20]):
            text = text.str.replace(pattern, plain, regex=True)
    return text


def split_zones(text: pd.Series) -> tuple[pd.Series, pd.Series, bool]:
    """The local times, their offsets in seconds, and whether those are stated as offsets from UTC.

    A zone's name may mean several offsets, so it only tells summer time from winter time.
    An offset is NaN where a row's zone is unlike the first row's.
    """
    if not text.iloc[:1].str.extract(_LOCAL_AND_ZONE)[1].any() and len(set(map(len, text))) == 1:
        return text, pd.Series(0.0, text.index), False  # the usual case, and far faster
    parts = text.str.extract(_LOCAL_AND_ZONE)
    codes, written = parts[1].factorize()
    zones = written.str.extract(_ZONE)
    hours, minutes = zones.hours.astype(float), zones.minutes.astype(float).fillna(0)
    offsets = (3600 * hours + np.copysign(60 * minutes, hours)).fillna(0)
    stated = hours.notna() | zones["name"].isin(["Z", "UTC", "GMT"])
    named = zones["name"].notna()
    if named.all():
        offsets += 3600 * (zones["name"].str.fullmatch(_SUMMER_TIME) & hours.isna())
    alike = (stated == stated[0]) | named.all()
    offsets = offsets.where(alike & (stated | named | (written == "")))
    return parts[0], pd.Series(offsets.to_numpy()[codes], text.index), stated.all()


def readings(text: pd.Series, later: pd.Series | pd.Timedelta) -> list[pd.Series]:
    """The local times, so much ``later``, under each order of day and month that fits.

    If none fits, the one that comes nearest has NaT where it fails.
    """
    if re.match(r"\d{4}-", text.iloc[0]):  # the usual form, which pandas reads far faster
        times = pd.to_datetime(text, errors="coerce", format="ISO8601")
        if times.notna().all():
            return [times + later]
    parts = text.str.extract(_CLOCK)
    clock = _clock(parts) + later
    if (parts.date == "").all():
        return [_count_days(clock, parts) + clock]
    dates = _dates(parts.date.fillna(""))
    whole = [days for days in dates if days.notna().all()] or [max(dates, key=pd.Series.count)]
    # In the wrong order, the day after midnight is a month or a year away.
    run_on = [d for d in whole if ((d != d.shift()) & (abs((d + clock).diff()) < _DAY)).any()]
    return [days + clock for days in run_on or whole]


def _clock(parts: pd.DataFrame) -> pd.Series:
    """The time since midnight. It may be 24:00, or absent."""
    hour, minute, second = (parts[k].astype(float).fillna(0) for k in ["hour", "minute", "second"])
    half = parts.half.fillna("").str.upper()
    hour = hour.where(half == "", hour % 12 + 12 * (half == "PM"))
    whole = 3600 * hour + 60 * minute + second
    whole = whole.where(parts.second.notna() | parts.part.isna(), whole / 60)  # 59:59.9
    part = parts.part.fillna("0").str.replace(",", ".").astype(float)
    possible = (minute < 60) & (second < 61) & ((hour < 25) | (parts.date == "")) & (hour < 1e6)
    return pd.to_timedelta(whole.where(possible), "s") + pd.to_timedelta(part, "s")


def _count_days(clock: pd.Series, parts: pd.DataFrame) -> pd.Series:
    """Days from 1970, for times with no date. The next starts where the clock falls back."""
    steps, hours = clock.diff(), parts.hour.astype(float)
    flow = 1 if (steps > 0 * _DAY).sum() >= (steps < 0 * _DAY).sum() else -1
    turns = flow * steps < -_HOUR
    twelve = hours.between(1, 12).all() and parts.half.isna().all()
    twelve = twelve and (abs(steps[turns]) >= 11 * _HOUR).all()
    return flow * turns.cumsum() * (_DAY / 2 if twelve else _DAY) + pd.Timestamp(0)


def _dates(text: pd.Series) -> list[pd.Series]:
    """The dates under each order of day, month and year that they may have."""
    first = text.iloc[0]
    formats = ["mixed" if re.search("[A-Za-z]{3}", first) else "ISO8601"]
    if match := re.fullmatch(r"(\d+)([-/.])\d+\2(\d+)", first):
        orders = ["dmY", "mdY"] if len(match[3]) == 4 else ["dmy", "mdy", "ymd"]
        orders = ["Ymd"] if len(match[1]) == 4 else orders[:1] if match[2] == "." else orders
        formats = [match[2].join(f"%{part}" for part in order) for order in orders]
    with ignoring_warnings():
        dates = [pd.to_datetime(text, errors="coerce", format=each) for each in formats]
    # A year of two digits comes first only if that brings the dates closer together.
    spans = [days.max() - days.min() for days in dates if days.notna().all()]
    return dates[:2] if len(spans) > 1 and spans[-1] >= min(spans[:-1]) else dates
