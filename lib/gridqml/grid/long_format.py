"""Profiles in the long format, with a row for each meter and time."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gridqml.grid.column_names import UNITS, UNKNOWN, ElementNames
from gridqml.io.cells import METER_NAME, TIME_NAME
from gridqml.io.columns import Column, Table, as_word
from gridqml.io.headers import split_units
from gridqml.io.meters import STATUS_NAME, is_id, spanning_rows
from gridqml.io.times import read_times

MAX_VALUES = 100_000_000
_UNIT_IN_WORDS = re.compile(rf"(?<![^\W_])(?<!/)(?<!per.)({UNITS})(?![^\W_]|[ */·-][hd]\b)")
_POWER_NAME = re.compile(r"(active.|real.)?(p|power|load|demand|leistung)|values?|wert", re.I)
_VALUE_NAME = re.compile(rf"{_POWER_NAME.pattern}|q|energy|consumption|usage|reading", re.I)
_EXPORT = re.compile(r"export|feed.?in|einspeis|received|generat|\b2\.(8|29)\.\d|^A-", re.I)


def meter_column(columns: list[Column], names: ElementNames) -> Column | None:
    """The column whose cells best name elements, or else one that is headed as the meters'."""
    shares = {}
    for column in columns:
        labels = [as_word(cell) for cell in column.cells.dropna().unique()[:1000]]
        has_ids = is_id(column) or all(re.fullmatch(r"\d{4,}", label) for label in labels)
        is_other = STATUS_NAME.fullmatch(column.name) or re.search("bus|node", column.name.lower())
        if labels and (column.kind == "text" or has_ids) and not is_other:
            meters = split_units(labels, [""] * len(labels))
            found = [
                names.match(name, unit)[0] or names.match(name, "tap")[0] for name, unit in meters
            ]
            shares[column] = np.mean(list(map(bool, found)))
    best = [column for column, share in shares.items() if 0 < share == max(shares.values())]
    if len(best) > 1:
        raise ValueError(
            f"The columns {best[0].name!r} and {best[1].name!r} of {best[0].source} both name "
            "elements. Remove one."
        )
    headed = (c for c in shares if METER_NAME.fullmatch(c.name) and c.cells.nunique() > 1)
    return best[0] if best else next(headed, None)


def widen(
    file: Table, meter: Column, timed: list[Column], names: ElementNames
) -> tuple[Table, pd.DataFrame]:
    """A table with a column for each meter and unit, and the ``read_times`` of its rows."""
    if not timed:
        raise ValueError(f"{file.source} has a row for each meter, and so needs a time column.")
    if (absent := meter.cells.isna()).any():
        raise meter.refuse(absent.idxmax(), f"the meter is missing, in column {meter.name!r}.")
    others = [c for c in file.columns if c not in (meter, *timed) and c.kind != "empty"]
    others = [c for c in others if not TIME_NAME.fullmatch(c.name)]
    texts = [c for c in others if c.kind == "text" and not STATUS_NAME.fullmatch(c.name)]
    units = [c for c in texts if any(map(_is_unit_label, c.cells.cat.categories))]
    values = _value_columns(file, others)
    if unread := [c.name for c in others if c not in (*units, *values)]:
        file.warn(f"has columns that give no power, left out: {unread}")
    _refuse_exports(meter, texts, values, names)

    series, labelled = _groups([meter, *units])
    stamps, first = _groups(timed)
    times = read_times([column.take(first) for column in timed])
    moments = times.seconds.factorize()[0][stamps]
    if len(times) * len(labelled) > MAX_VALUES:
        raise ValueError(
            f"{file.source} has {len(labelled):,} meters and {len(times):,} different times, and "
            f"the limit is {MAX_VALUES:,} values. The meters must share their times."
        )
    kept = np.flatnonzero(~spanning_rows(file, times, stamps, series))
    places = _places(kept, moments[kept], series[kept])
    first = np.where(places < 0, len(series), places).min(axis=1)
    times = times.iloc[stamps[first]].set_axis(file.lines[first])
    if times.length.notna().any() and ((places < 0).mean(axis=0) > 0.4).any():
        times = times.assign(length=np.nan)  # some meters may have longer intervals than others

    columns, unitless = [], set()
    words = [column.take(labelled).words().astype(object).fillna("") for column in (meter, *units)]
    for column in values:
        numbers = np.append(column.numbers().to_numpy(float, na_value=np.nan), np.nan)
        for rows, (label, *cells) in zip(places.T, zip(*words, strict=True), strict=True):
            ((name, unit),) = split_units([label], [""])
            stated = set(_units_in(unit, column.name, column.unit, *cells))
            if np.isnan(numbers[rows]).all() and len(values) + len(units) > 1:
                continue
            if units and not stated:
                unitless.add(" ".join(cells))
                continue
            is_power = _POWER_NAME.fullmatch(column.name) and not (texts or column.unit)
            unit = " and ".join(sorted(stated)) or unit or ("" if is_power else UNKNOWN)
            read = pd.Series(numbers[rows], times.index)
            columns.append(replace(column, name=name, unit=unit, cells=read, values=read))
    if unitless:
        file.warn(f"has rows that give no power, left out: {sorted(unitless)}")
    return Table(file.source, columns), times


def _units_in(*texts: str) -> list[str]:
    return [unit for text in texts for unit in _UNIT_IN_WORDS.findall(text.lower())]


def _is_unit_label(cell: str) -> bool:
    """Such as "kWh" or "active_power_kw", but not the remark "new 5 kW heater"."""
    return bool(_units_in(cell)) and not re.search(r"\d", cell)


def _value_columns(file: Table, columns: list[Column]) -> list[Column]:
    """Those headed by a unit or as values, or else all that hold numbers and are no ids."""
    numeric = [c for c in columns if c.kind == "number"]
    headed = [
        c
        for c in numeric
        if _units_in(c.name, c.unit) or (_VALUE_NAME.fullmatch(c.name) and not c.unit)
    ]
    if values := headed or [c for c in numeric if not is_id(c)]:
        return values
    raise ValueError(f"{file.source} has a row for each meter, but no column of numbers.")


def _refuse_exports(
    meter: Column, texts: list[Column], values: list[Column], names: ElementNames
) -> None:
    """What a load exports would count as its consumption."""
    exports = np.full(len(meter.cells), any(_EXPORT.search(column.name) for column in values))
    for column in texts:
        exports |= column.cells.isin(filter(_EXPORT.search, column.cells.cat.categories))
    for line, name in meter.take(np.flatnonzero(exports)).words().drop_duplicates().items():
        if any(table in ("load", "storage") for table, _ in names.match(name)[0]):
            advice = "Give its import less its export, as one value."
            raise meter.refuse(line, f"this gives what {name!r} exports. {advice}")


def _groups(columns: list[Column]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row that is the same where the cells are, and each number's first row."""
    numbers = np.zeros(len(columns[0].cells), int)
    for column in columns:
        codes, distinct = column.cells.factorize(use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(distinct) + codes)[0]
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def _places(rows: np.ndarray, moments: np.ndarray, series: np.ndarray) -> np.ndarray:
    """The file's row for each time and series, or -1. A time that a series repeats comes again."""
    width = series.max() + 1
    cells = moments * width + series
    repeated, again = np.bincount(cells)[cells] > 1, np.zeros(len(cells), int)
    again[repeated] = pd.Series(cells[repeated]).groupby(cells[repeated]).cumcount().clip(upper=2)
    times, distinct = pd.factorize(3 * moments + again)
    places = np.full((len(distinct), width), -1)
    places[times, series] = rows
    return places
