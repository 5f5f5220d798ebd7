"""From a table of profiles to each element's values over time."""

import re

import numpy as np
import pandas as pd

from gridqml.grid.column_names import POWERS, SETTINGS, ElementNames, Key
from gridqml.grid.long_format import meter_column, widen
from gridqml.grid.quantities import QUANTITIES, Tables, first_fault
from gridqml.io import meters
from gridqml.io.cells import METER_NAME, SECONDS, TIME_NAME
from gridqml.io.columns import Column, Table
from gridqml.io.times import in_order, read_times, time_columns, unit_of_time

_STATES = dict.fromkeys(["1", "1.0", "true", "yes", "on", "closed", "in", "wahr"], 1.0)
_STATES |= dict.fromkeys(["0", "0.0", "false", "no", "off", "open", "out", "falsch"], 0.0)


def read_columns(
    net: Tables, file: Table
) -> tuple[pd.Series, dict[Key, np.ndarray], dict[Key, str]]:
    """The times in order, each column's values in pandapower's units, and the file's own units.

    Only a power or an energy has a unit. It is "" where the file states none, and MW is assumed.
    """
    names = ElementNames(net)
    matched = [c for c in file.columns if names.match(c.name, c.unit)[0]]
    if not matched and sum(c.kind != "text" for c in file.columns) >= 24:
        raise ValueError(
            f"No column of {file.source} is named after a load or another element. If it has a row "
            "for each day or meter, and a column for each time of day, that layout is not read. "
            "Give a row for each time, as pandas' melt does."
        )
    timed = time_columns(file, others=matched)
    whole, file = file, meters.without_total_rows(file, timed)
    timed = [file.columns[whole.columns.index(column)] for column in timed]
    others = [c for c in file.columns if c not in timed]
    meter = None if matched else meter_column(others, names)
    if meter:
        file, times = widen(file, meter, timed, names)
        order = in_order(file, times)
    else:
        times, order = _wide_times(file, timed)
        file = file._replace(columns=_element_columns(file, others, names))
    times = times.iloc[order]
    has_clock = timed and (times.time.dtype.kind not in "iuf" or unit_of_time(timed[0]) in SECONDS)

    columns, units = {}, {}
    for column in file.take(order).columns:
        unit = names.match(column.name, column.unit)[1]
        try:
            key = names.key(column.name, column.unit)
            if key in columns:
                raise ValueError(
                    "repeats an earlier one's quantity. Keep one, or give their net sum."
                )
            if column.cells.isna().all():
                raise ValueError("is empty.")
            hours = _hours(net, key, column, unit, times if has_clock else None)
        except ValueError as error:
            what = f"{'meter' if meter else 'column'} {column.name or 'with no name'!r}"
            raise ValueError(f"The {what} of {file.source} {error}") from None
        if unit in SETTINGS:
            columns[key] = _settings(net, column, key)
        else:
            columns[key] = POWERS[unit.removesuffix("h") or "mw"] / hours * _measured(column)
            units[key] = unit.replace("m", "M").replace("w", "W")
        if namesake := names.namesake(column.name, key):
            read = f"was read as an id, and not as the name {namesake!r}"
            file.warn(f"has a column {column.name!r}, which {read}.")
    if not columns:
        raise ValueError(f"{file.source} has no column for a load or any other element.")
    return times.time.reset_index(drop=True), columns, units


def _wide_times(file: Table, timed: list[Column]) -> tuple[pd.DataFrame, np.ndarray]:
    """Every row's time, and the positions of those that are no totals, in order of time."""
    rows = np.arange(len(file.lines))
    if not timed:
        return pd.DataFrame({"time": rows}), rows
    times = read_times(timed)
    rows = rows[~meters.spanning_rows(file, times, rows, 0 * rows)]
    return times, rows[in_order(file, times.iloc[rows])]


def _element_columns(file: Table, columns: list[Column], names: ElementNames) -> list[Column]:
    """The columns of a wide table that must each name an element. A note lists the others."""
    kept, left_out = [], []
    for column in columns:
        found, unit = names.match(column.name, column.unit)
        if not found and (column.cells.isna().all() or TIME_NAME.fullmatch(column.name)):
            continue
        is_branch = re.match(r"(line|switch|trafo)\W*\d", column.name, re.IGNORECASE)
        is_aside = (
            column.kind == "text" or meters.is_id(column) or meters.TOTAL.fullmatch(column.name)
        )
        if found or unit in SETTINGS or is_branch or not is_aside:
            kept.append(column)
            continue
        words, what = column.words().dropna(), f"The column {column.name!r} of {file.source}"
        if re.fullmatch(
            r"[mk]?(w|var)h?", words.iloc[0], re.I
        ) and not meters.STATUS_NAME.fullmatch(column.name):
            raise ValueError(
                f"{what} holds units. Remove it, and put each unit in its column's name, as in "
                "'load 0 [kWh]'."
            )
        if METER_NAME.fullmatch(column.name) and 1 < words.nunique() <= len(words) / 2:
            raise ValueError(
                f"{what} names several meters, whose rows would merge. Give each a column of its "
                "own. If one meter replaced another, remove this column."
            )
        left_out.append(column.name)
    if left_out:
        file.warn(f"has columns of words, ids or totals, left out: {left_out}")
    return kept


def _hours(net: Tables, key: Key, column: Column, unit: str, times: pd.DataFrame | None) -> float:
    """What to divide a column by, to get a power."""
    if not unit.endswith("h"):
        return 1
    advice = "Give powers, in kW or MW."
    if times is None:
        raise ValueError(f"is an energy, and there are no timestamps to divide it by. {advice}")
    present = np.isfinite(energy := column.values.to_numpy(float, na_value=np.nan))
    try:
        hours = meters.hours_per_value(times[present])
    except ValueError as error:
        raise ValueError(f"{error} {advice}") from None
    rated = abs(net[QUANTITIES[key[0]].table].p_mw.iloc[key[1]])
    if meters.is_running_total(POWERS[unit[:-1]] / hours * energy[present], hours, rated):
        raise ValueError(
            "keeps climbing, as a meter's running total does. Give each row's difference from the "
            f"one before. If these are already that, they can be read as powers. {advice}"
        )
    return hours


def _measured(column: Column) -> np.ndarray:
    values = column.numbers().to_numpy(float, na_value=np.nan)
    if stray := meters.stray_value(values):
        fault = f"{values[stray[0]]:g} for {column.name!r} looks like {stray[1]}."
        raise column.refuse(column.cells.index[stray[0]], fault)
    return values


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
    if fault := first_fault(
        {table: net[table].iloc[[row]]}, name, present.to_numpy(float)[:, None]
    ):
        raise column.refuse(
            present.index[fault[0]], f"the column {column.name!r} holds {fault[2]}."
        )
    return values.to_numpy(float, na_value=np.nan)
