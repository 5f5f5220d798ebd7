"""From a table of profiles to each element's values over time."""

import re

import numpy as np
import pandas as pd

from gridqml.grid.column_names import POWERS, SETTINGS, ElementNames
from gridqml.grid.long_format import meter_column, widen
from gridqml.grid.quantities import QUANTITIES, Key, Tables, first_fault
from gridqml.io import meters
from gridqml.io.cells import METER_NAME, SECONDS, TIME_NAME
from gridqml.io.columns import Column, Table
from gridqml.io.times import in_order, read_times, time_columns, unit_of_time

_UNIT_IN_TITLE = re.compile(
    r"(?<!\d )\b(?:[km]?Wh|kW|kilowatts?)\b|(?:^|\bin |[:/(\[] ?)W(?:atts?)?\W*$", re.IGNORECASE
)
_STATES = dict.fromkeys(["1", "1.0", "true", "yes", "on", "closed", "in", "wahr"], 1.0)
_STATES |= dict.fromkeys(["0", "0.0", "false", "no", "off", "open", "out", "falsch"], 0.0)


def read_columns(
    net: Tables, file: Table
) -> tuple[pd.Series, dict[Key, np.ndarray], dict[Key, str]]:
    """The times in order, each column's values in pandapower's units, and the file's own units.

    Only a power or an energy has a unit. It is "" where the file states none, and MW is assumed.
    """
    names = ElementNames(net)
    file = meters.without_total_rows(file, time_columns(file, _named(file, names)))
    timed = time_columns(file, named := _named(file, names))
    meter = None if named else _meter(file, timed, names)
    columns, times = widen(file, meter, timed, names) if meter else _wide(file, timed, named, names)
    if times.time.dtype.kind in "iuf" and not (timed and unit_of_time(timed[0]) in SECONDS):
        times = times.assign(seconds=np.nan)
    times = times.fillna({"length": meters.stated_length(file)})
    titles = list(filter(_UNIT_IN_TITLE.search, [*file.title, *(c.name for c in timed)]))

    values, units, origins = {}, {}, dict[Key, str]()
    for column in columns:
        origin = (
            f"{'meter' if meter else 'column'} {column.name or '(no name)'!r} of {column.source}"
        )
        key, unit = names.quantity(column.name, column.unit, what := f"The {origin}")
        if key in values:
            advice = "Remove one of them, or give their net sum if both count."
            raise ValueError(f"{what} repeats the quantity of the {origins[key]}. {advice}")
        origins[key] = origin
        if column.values.isna().all():
            raise ValueError(f"{what} is empty.")
        if not unit and titles:
            advice = f"Give it in brackets after the name, since {titles[0]!r} names one."
            raise ValueError(f"{what} has no unit in its header. {advice}")
        if unit in SETTINGS:
            values[key] = _settings(net, column, key)
        else:
            rated = abs(net[QUANTITIES[key[0]].table].p_mw.iloc[key[1]])
            in_mw = POWERS[unit.removesuffix("h") or "mw"]
            values[key] = in_mw * meters.measurements(column, rated / in_mw)
            units[key] = unit.replace("m", "M").replace("w", "W")
        if unit.endswith("h"):
            values[key] = meters.as_power(values[key], times, rated, what)
        if namesake := names.namesake(column.name, key):
            read = f"was read as an id, and not as the name {namesake!r}"
            file.warn(f"has a column {column.name!r}, which {read}.")
    if not values:
        raise ValueError(f"{file.source} has no column for a load or any other element.")
    if meter and np.isnan(sum(values.values())).all():
        advice = "If their clocks differ, round the times, as pandas' dt.round('min') does."
        raise ValueError(
            f"The meters of {file.source} never all have a value at one time. {advice}"
        )
    return times.time.reset_index(drop=True), values, units


def _named(file: Table, names: ElementNames) -> list[Column]:
    return [column for column in file.columns if names.match(column.name, column.unit)[0]]


def _meter(file: Table, timed: list[Column], names: ElementNames) -> Column | None:
    """The column of meters, where none is named after an element. Other layouts are refused."""
    fault = f"No column of {file.source} is named after a load or another element."
    if sum(column.kind == "number" for column in file.columns) >= 24:
        raise ValueError(
            f"{fault} If it has a row for each day or meter, and a column for each time of day, "
            "that layout is not read. Give a row for each time, as pandas' melt does."
        )
    meter = meter_column([column for column in file.columns if column not in timed], names)
    if not meter and (above := [cell for cell in file.title if names.match(cell)[0]]):
        raise ValueError(f"{fault} Join the header's rows into one, as in '{above[0]} [kW]'.")
    return meter


def _wide(
    file: Table, timed: list[Column], named: list[Column], names: ElementNames
) -> tuple[list[Column], pd.DataFrame]:
    """The columns that must each name an element, and the ``read_times``, in order of time."""
    rows = np.arange(len(file.lines))
    times = read_times(timed) if timed else pd.DataFrame({"time": rows})
    if timed:
        rows = meters.rows_of_one_step(file, times, rows, np.zeros_like(rows))
        rows = rows[in_order(file, times.iloc[rows])]
    unnamed = [c for c in file.columns if c not in (*timed, *named) and c.cells.notna().any()]
    unnamed = [c for c in unnamed if not TIME_NAME.fullmatch(c.name)]
    if aside := [c for c in unnamed if _is_aside(c, names)]:
        file.warn(f"has columns of words, ids or totals, left out: {[c.name for c in aside]}")
    columns = [c for c in file.columns if c in (*named, *unnamed) and c not in aside]
    return [column.take(rows) for column in columns], times.iloc[rows]


def _is_aside(column: Column, names: ElementNames) -> bool:
    """Whether a column that names no element can be left out. One that would matter is refused."""
    is_branch = re.match(r"(line|switch|trafo)\W*\d", column.name, re.IGNORECASE)
    if is_branch or names.match(column.name, column.unit)[1] in SETTINGS:
        return False
    if column.kind != "text" and not meters.is_id(column):
        return bool(meters.TOTAL.fullmatch(column.name))
    words, what = column.words().dropna(), f"The column {column.name!r} of {column.source}"
    is_status = meters.STATUS_NAME.fullmatch(column.name)
    if words.iloc[0].lower().removesuffix("h") in POWERS and not is_status:
        advice = "Remove it, and put each unit in its column's name, as in 'load 0 [kWh]'."
        raise ValueError(f"{what} holds units. {advice}")
    if METER_NAME.fullmatch(column.name) and 1 < words.nunique() <= len(words) / 2:
        raise ValueError(
            f"{what} names several meters, whose rows would merge. Give each a column of its own. "
            "If one meter replaced another, remove this column."
        )
    return True


def _settings(net: Tables, column: Column, key: Key) -> np.ndarray:
    """A column of set points, tap positions or states. Values that it cannot take are refused."""
    name, row = key
    if QUANTITIES[name].column in ("in_service", "closed") and np.isinf(column.values).any():
        words = column.words().str.lower()
        values = words.map(_STATES).astype(float)
        if (unknown := words.notna() & values.isna()).any():
            cell = f"{words[unknown].iloc[0]!r} in column {column.name!r}"
            raise column.refuse(unknown.idxmax(), f"{cell} is neither 1 nor 0.")
    else:
        values = column.numbers()
    table, present = QUANTITIES[name].table, values.dropna()
    element = {table: net[table].iloc[[row]]}
    if fault := first_fault(element, name, present.to_numpy(float)[:, None]):
        line, reason = present.index[fault[0]], fault[2]
        raise column.refuse(line, f"the column {column.name!r} holds {reason}.")
    return values.to_numpy(float, na_value=np.nan)
