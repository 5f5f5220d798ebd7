"""Profiles in the long format, with a row for each meter and time."""

import re

import numpy as np
import pandas as pd

from gridqml.grid.column_names import SETTINGS, UNITS, UNKNOWN, ElementNames, plain_name
from gridqml.io.cells import METER_NAME, TIME_NAME
from gridqml.io.columns import Column, Table, as_word
from gridqml.io.headers import split_units
from gridqml.io.meters import STATUS_NAME, is_id, rows_of_one_step
from gridqml.io.times import in_order, read_times

MAX_VALUES = 100_000_000
_UNIT_IN_WORDS = re.compile(rf"(?<![^\W_])(?<!/)(?<!per.)({UNITS})(?![^\W_]|[ */·-][hd]\b)")
_POWER_NAME = re.compile(r"(active.|real.)?(p|power|load|demand|leistung)|values?|wert", re.I)
_VALUE_NAME = re.compile(rf"{_POWER_NAME.pattern}|q|energy|consumption|usage|reading", re.I)
_UNIT_NAME = re.compile(r"(?<!comm)unit|einheit|uom", re.I)
_RATING = re.compile(r"(?<![a-z])rat(ed|ing)|contract|capacity|installed|nominal|limit", re.I)
_FACTOR = re.compile(r"multipl|(?<!fi)scal|wandler|[ck]onstant|^fa[ck]tor|t.?ratio\b|expon", re.I)
_EXPORT = re.compile(r"export|feed.?in|einspeis|received|generat|\b2\.(8|29)\.\d|^A-", re.I)


def meter_column(columns: list[Column], names: ElementNames) -> Column | None:
    """The column whose cells best name elements, or else one that is headed as the meters'."""
    shares = {}
    for column in columns:
        labels = [as_word(cell) for cell in column.cells.dropna().unique()[:1000]]
        has_ids = is_id(column) or all(re.search(r"^\d{4,}$|[a-zA-Z]", each) for each in labels)
        is_other = STATUS_NAME.fullmatch(column.name) or re.search("bus|node", column.name.lower())
        if labels and (column.kind == "text" or has_ids) and not is_other:
            meters = split_units(labels, [""] * len(labels))
            shares[column] = np.mean([bool(names.match(*meter)[0]) for meter in meters])
    best = [column for column, share in shares.items() if 0 < share == max(shares.values())]
    if len(best) > 1:
        both = f"The columns {best[0].name!r} and {best[1].name!r} of {best[0].source}"
        raise ValueError(f"{both} both name elements. Remove one.")
    headed = (c for c in shares if METER_NAME.fullmatch(c.name) and c.cells.nunique() > 1)
    return best[0] if best else next(headed, None)


def widen(
    file: Table, meter: Column, timed: list[Column], names: ElementNames
) -> tuple[list[Column], pd.DataFrame]:
    """A column for each meter and unit, and the ``read_times`` of their rows, in order of time."""
    if not timed:
        raise ValueError(f"{file.source} has a row for each meter, and so needs a time column.")
    if (absent := meter.cells.isna()).any():
        raise meter.refuse(absent.idxmax(), f"the meter is missing, in column {meter.name!r}.")
    others = [c for c in file.columns if c not in (meter, *timed) and c.kind != "empty"]
    others = [c for c in others if not TIME_NAME.fullmatch(c.name)]
    texts = [c for c in others if c.kind == "text" and not STATUS_NAME.fullmatch(c.name)]
    units = list(filter(_holds_units, texts))
    values = _value_columns(file, [c for c in others if c not in units])
    _refuse_exports(meter, texts, values, names)
    series, headers = _series(file, meter, units, names)
    rows, times = _align(file, timed, series)

    columns = []
    # A column of words, or a rating in kW, might say that the values are no powers in MW.
    in_doubt = texts or any(_RATING.search(column.name) for column in others)
    odd_units = [c.words().mode()[0] for c in texts if _UNIT_NAME.search(c.name) and not units]
    for column in values:
        numbers = np.append(column.numbers().to_numpy(float, na_value=np.nan), np.nan)
        is_power = _POWER_NAME.fullmatch(column.name) and not (in_doubt or column.unit)
        unstated = "" if is_power else column.unit or next(iter(odd_units), UNKNOWN)
        for (name, stated), read in zip(headers, numbers[rows.T], strict=True):
            unit = " and ".join(sorted({*stated, *_units_in(column.name, column.unit)})) or unstated
            if np.isfinite(read).any() or len(values) + len(units) == 1:
                source = f"{file.source} ({', '.join([f'column {column.name!r}', *stated])})"
                cells = pd.Series(read, times.index)
                columns.append(Column(source, name, unit, "number", cells, cells))
    return columns, times


def _units_in(*texts: str) -> list[str]:
    found = (unit for text in texts for unit in _UNIT_IN_WORDS.findall(plain_name(text).lower()))
    return [SETTINGS.get(unit, unit) for unit in found]


def _holds_units(column: Column) -> bool:
    """Such as "kWh" or "power_kw", but not the remark "new 5 kW heater" or the quality flag W."""
    labels = {c for c in column.cells.cat.categories if _units_in(c) and not re.search(r"\d", c)}
    return bool(labels if _UNIT_NAME.search(column.name) else labels - {"W", "w"})


def _value_columns(file: Table, columns: list[Column]) -> list[Column]:
    """Those headed by a unit or as values, or else all that hold numbers and are no ids."""
    numeric = [c for c in columns if c.kind == "number" and not _RATING.search(c.name)]
    named = [c for c in numeric if _VALUE_NAME.fullmatch(c.name) and not c.unit]
    values = [c for c in numeric if c in named or _units_in(c.name, c.unit)]
    values = values or [c for c in numeric if not is_id(c)]
    if not values:
        raise ValueError(f"{file.source} has a row for each meter, but no column of numbers.")
    for column in (c for c in columns if _FACTOR.search(c.name)):
        if (column.values != (0 if re.search("(?i)of.?(ten|10)|expon", column.name) else 1)).any():
            fault = f"The column {column.name!r} of {file.source} may scale the values."
            raise ValueError(f"{fault} Apply it if it does, and remove it.")
    if unread := [c.name for c in columns if c not in values]:
        file.warn(f"has columns that give no power, left out: {unread}")
    return values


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


def _series(
    file: Table, meter: Column, units: list[Column], names: ElementNames
) -> tuple[np.ndarray, list[tuple[str, frozenset[str]]]]:
    """Each row's series, or -1 if it is of another quantity; and each series' meter and units.

    The rows of one series may spell those in several ways.
    """
    spellings, first = _groups([meter, *units])
    words = [column.take(first).words().astype(object).fillna("") for column in (meter, *units)]
    keys, headers, other = [], dict[tuple, tuple[str, frozenset[str]]](), set()
    for label, *cells in zip(*words, strict=True):
        ((name, bracketed),) = split_units([label], [""])
        elements, unit = names.match(name, bracketed)
        stated = frozenset(_units_in(*cells)) | ({unit} - {""})
        key = tuple(elements) or name, stated or any(cells)
        if any(cells) and not stated:
            other.add(" ".join(cells))
        else:
            headers.setdefault(key, (name, stated))
        keys.append(key)
    if other:
        file.warn(f"has rows that give no power, left out: {sorted(other)}")
    numbers = {key: k for k, key in enumerate(headers)}
    return np.array([numbers.get(key, -1) for key in keys])[spellings], list(headers.values())


def _align(file: Table, timed: list[Column], series: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    """The file's row for each time and series, or -1 if it has none; and those times, in order."""
    stamps, first = _groups(timed)
    times, width = read_times([column.take(first) for column in timed]), series.max() + 1
    if len(times) * width > MAX_VALUES:
        raise ValueError(
            f"{file.source} has {width:,} meters and {len(times):,} different times, and the limit "
            f"is {MAX_VALUES:,} values. The meters must share their times."
        )
    kept = rows_of_one_step(file, times, stamps, series)
    kept = kept[series[kept] >= 0]
    moments = times.seconds.factorize()[0][stamps[kept]]
    # A time that one series repeats gets a second row and a third, for in_order to judge.
    cells, again = moments * width + series[kept], np.zeros(len(kept), int)
    repeats = np.bincount(cells)[cells] > 1
    again[repeats] = pd.Series(cells[repeats]).groupby(cells[repeats]).cumcount().clip(upper=2)
    wide_rows, distinct = pd.factorize(3 * moments + again)
    rows = np.full((len(distinct), width), -1)
    rows[wide_rows, series[kept]] = kept

    first = kept[~pd.Index(wide_rows).duplicated()]
    times = times.iloc[stamps[first]].set_axis(file.lines[first])
    if ((rows < 0).mean(axis=0) > 0.4).any():  # some meters may have longer intervals than others
        times = times.assign(length=np.nan)
    order = in_order(file, times, may_count_anew=False)
    return rows[order], times.iloc[order]


def _groups(columns: list[Column]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row that is the same where the cells are, and each number's first row."""
    codes = pd.DataFrame({k: column.cells.factorize()[0] for k, column in enumerate(columns)})
    numbers = codes.groupby(list(codes), sort=False).ngroup()
    return numbers.to_numpy(), numbers.drop_duplicates().index.to_numpy()
