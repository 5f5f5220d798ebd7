"""Which quantity of which element each column of a table of profiles holds."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from gridqml.choices import did_you_mean
from gridqml.grid.quantities import DRAWS, NAMES, QUANTITIES, Tables, first_fault
from gridqml.io.layout import SECONDS, TIME_NAME
from gridqml.io.numbers import tidy
from gridqml.io.tables import Table
from gridqml.io.times import in_order, in_seconds, read_times, time_columns, unit_of_time

_UNITS = {"mw": 1, "kw": 1e-3, "w": 1e-6, "mvar": 1, "kvar": 1e-3, "var": 1e-6}
_SETTINGS = {
    "vm_pu": "vm_pu",
    "pu": "vm_pu",
    "p.u.": "vm_pu",
    "tap_pos": "tap_pos",
    "tap": "tap_pos",
}
_SETTINGS |= {
    "tap pos": "tap_pos",
    "in service": "in_service",
    "in_service": "in_service",
    "closed": "closed",
}
_SUFFIX = rf"(.+?)[ ._:/-]+(?:[pq]_)?([mk]?(?:w|var)h?|{'|'.join(map(re.escape, _SETTINGS))})"
_STATES = dict.fromkeys(["1", "1.0", "true", "yes", "on", "closed", "in", "wahr"], 1.0)
_STATES |= dict.fromkeys(["0", "0.0", "false", "no", "off", "open", "out", "falsch"], 0.0)

Element = tuple[str, int]
"""An element's table, and its row there."""

Key = tuple[str, int]
"""A quantity's name, and an element's row."""


def read_columns(
    net: Tables, file: Table
) -> tuple[pd.Series, dict[Key, np.ndarray], dict[Key, str]]:
    """The times in order, each column's values in pandapower's units, and the file's own units.

    Only a power or an energy has a unit. It is "" where the file states none, and MW is assumed.
    """
    names = cache(lambda tables: _names(net, tables))
    headers = [_match(names, *header) for header in zip(file.names, file.units, strict=True)]
    matched = [k for k, (found, _) in enumerate(headers) if found]
    timed = time_columns(file, others=matched)
    times = read_times(file, timed) if timed else None

    order = np.arange(len(file.cells)) if times is None else in_order(file, times)
    hours_per_row = cache(lambda: _hours_per_row(file, timed, times, order))

    columns, units, remarks = {}, {}, []
    for k, (found, unit) in enumerate(headers):
        is_empty = file.cells.iloc[:, k].isna().all()
        if k in timed or (not found and (is_empty or TIME_NAME.fullmatch(file.names[k]))):
            continue
        if not found and unit not in _SETTINGS and file.is_text(k) and not _holds_states(file, k):
            if re.fullmatch(r"[mk]?(w|var)h?", str(file.cells.iloc[0, k]).strip().lower()):
                raise ValueError(
                    f"The column {file.names[k]!r} of {file.source} holds units. Remove it, and "
                    "put each unit in its column's name, as in 'load 0 [kWh]'."
                )
            remarks.append(file.names[k])
            continue
        column = f"The column {file.names[k] or k + 1!r} of {file.source}"
        try:
            table, row = element = _element(net, file.names[k], found, unit)
            key = _quantity(table, unit), row
            if key in columns or is_empty:
                raise ValueError("is empty." if is_empty else "repeats an earlier one.")
            hours = hours_per_row() if unit.endswith("h") else 1
        except ValueError as error:
            raise ValueError(f"{column} {error}") from None
        if unit in _SETTINGS:
            columns[key] = _settings(net, file, k, key)[order]
        else:
            values = file.numbers(k).to_numpy(float)[order]
            columns[key] = _UNITS[unit.removesuffix("h") or "mw"] / hours * values
            units[key] = unit.replace("m", "M").replace("w", "W")
        if unit.endswith("h") and _is_running_total(columns[key], net, element):
            raise ValueError(
                f"{column} never falls, and is far above the element's power, as a meter's running "
                "total is. Give each row's difference."
            )
        _warn_of_namesake(file, net, file.names[k], element)
    if remarks:
        file.warn(f"has columns with no numbers, left out: {remarks}")
    if not columns:
        raise ValueError(f"{file.source} has no column for a load or any other element.")
    times = pd.Series(order) if times is None else times.iloc[order].reset_index(drop=True)
    return times, columns, units


def _names(net: Tables, tables: Sequence[str]) -> dict[str, list[Element]]:
    """The elements that each name may mean: as it is written, by id, and in any letter case."""
    written: dict[str, list[Element]] = {}
    folded: dict[str, list[Element]] = {}
    ids = {}
    for table in tables:
        for row, (label, name) in enumerate(net[table].name.items()):
            ids[f"{table} {label}"] = [(table, row)]
            if pd.notna(name) and (name := " ".join(str(name).split())):
                written.setdefault(name, []).append((table, row))
                folded.setdefault(name.casefold(), []).append((table, row))
    return folded | ids | written


def _tables(unit: str) -> list[tuple[str, ...]]:
    """Where a name is looked for. A load or a static generator comes before any namesake."""
    if unit in _SETTINGS:
        return [tuple(table for table, column in NAMES if column == _SETTINGS[unit])]
    return [("load", "sgen"), ("storage", "gen")]


def _match(names: Callable, header: str, unit: str) -> tuple[list[Element], str]:
    """The elements that a column's header may mean, and its unit or setting in lower case."""

    def find(name: str, unit: str) -> list[Element]:
        by_id = re.sub(r"^(ext.grid|[a-z]+(?:3w)?)[ ._:-]?0*(\d+)$", r"\1 \2", name.casefold())
        forms = name, name.casefold(), by_id.replace("ext grid", "ext_grid")
        known = (names(tables) for tables in _tables(unit))
        return next((own[form] for own in known for form in forms if form in own), [])

    unit = unit.lower()
    suffix = re.fullmatch(_SUFFIX, header, re.IGNORECASE)
    if suffix and not find(header, unit):
        header, unit = suffix[1], suffix[2].lower()
    return find(header, unit), unit


def _element(net: Tables, header: str, found: list[Element], unit: str) -> Element:
    if not found:
        name = own[1] if (own := re.fullmatch(_SUFFIX, header, re.IGNORECASE)) else header
        if (own or unit in _SETTINGS) and name.casefold() in _names(net, list(DRAWS)):
            raise ValueError(
                "gives what cannot be set for that element. For one that is off, give a power of 0."
            )
        known = [*_names(net, list(DRAWS))]
        for (table, column), name in NAMES.items():
            if QUANTITIES[name].kind != "power":
                known += [f"{each} {column}" for each in _names(net, [table])]
        hint = did_you_mean(header, known)
        garbled = " If the name is garbled, give the file's encoding." * (not header.isascii())
        raise ValueError(f"matches no load or other element. {hint}{garbled}")
    if len(found) > 1:
        raise ValueError(f"is the name of {len(found)} elements. Use ids, such as 'load 3'.")
    ((table, row),) = found
    if table in (*DRAWS, "ext_grid") and not net[table].in_service.iloc[row]:
        raise ValueError("belongs to an element that is out of service.")
    return table, row


def _quantity(table: str, unit: str) -> str:
    if unit in _SETTINGS:
        return NAMES[table, _SETTINGS[unit]]
    if unit and unit.removesuffix("h") not in _UNITS:
        raise ValueError(
            f"has the unit {unit!r}. The units are MW, kW, W, Mvar, kvar and var, or energies such "
            "as kWh."
        )
    if table == "gen" and "var" in unit:
        raise ValueError("is a generator's reactive power, which follows from its voltage, vm_pu.")
    return NAMES[table, "q_mvar" if "var" in unit else "p_mw"]


def _words(file: Table, column: int) -> pd.Series:
    return tidy(file.cells.iloc[:, column]).str.lower()


def _holds_states(file: Table, column: int) -> bool:
    """Whether it is headed as a line or a switch is, and so is no column of remarks."""
    return bool(re.match(r"(line|switch|trafo)\W*\d", file.names[column], re.IGNORECASE))


def _settings(net: Tables, file: Table, column: int, key: Key) -> np.ndarray:
    """A column of set points, tap positions or states. Values that it cannot take are refused."""
    (name, row), header = key, file.names[column]
    if (
        QUANTITIES[name].column in ("in_service", "closed")
        and not _words(file, column).str.match(r"\d").all()
    ):
        words = _words(file, column)
        if (unknown := ~words.isin(_STATES)).any():
            cell = f"{words[unknown].iloc[0]!r} in column {header!r}"
            raise file.refuse(unknown.idxmax(), f"{cell} is neither 1 nor 0.")
        values = words.map(_STATES).reindex(file.cells.index)
    else:
        values = file.numbers(column)
    table, present = QUANTITIES[name].table, values.dropna()
    if fault := first_fault(
        {table: net[table].iloc[[row]]}, name, present.to_numpy(float)[:, None]
    ):
        raise file.refuse(present.index[fault[0]], f"the column {header!r} holds {fault[2]}.")
    return values.to_numpy(float)


def _warn_of_namesake(file: Table, net: Tables, header: str, element: Element) -> None:
    """An id such as "load 1" may also be another load's name, as "Load 1"."""
    table, row = element
    namesakes = (net[table].name.astype(str).str.casefold() == header.casefold()).to_numpy()
    if namesakes.any() and not namesakes[row]:
        name = net[table].name[namesakes].iloc[0]
        file.warn(
            f"has a column {header!r}, which was read as an id, and not as the name {name!r}."
        )


def _is_running_total(power: np.ndarray, net: Tables, element: Element) -> bool:
    steps, base = np.diff(power[np.isfinite(power)]), net[element[0]].p_mw.iloc[element[1]]
    return steps.any() and (steps >= 0).all() and np.nanmax(power) > 10 * abs(base)


def _hours_per_row(
    file: Table, timed: list[int], times: pd.Series | None, order: np.ndarray
) -> float:
    """The time over which each row's energy was counted. Gaps between rows are no part of it."""
    advice = "Give powers, in kW or MW."
    if times is None or (times.dtype.kind != "M" and unit_of_time(file, timed[0]) not in SECONDS):
        raise ValueError(f"is an energy, and there are no timestamps to divide it by. {advice}")
    steps = abs(in_seconds(file, timed[0], times).iloc[order].diff()).round(3)
    lasting = steps[(steps == steps.shift()) & (steps == steps.shift(2))].unique()
    if len(lasting) != 1 or lasting[0] == 0:
        raise ValueError(f"is an energy, and the rows have no one step to divide it by. {advice}")
    return lasting[0] / 3600
