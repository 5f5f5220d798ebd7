"""Measured profiles: a row for each time, and a column for each load or static generator."""

import copy
import difflib
import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from pandapower.auxiliary import pandapowerNet

from gridqml.grid.cases import Cases, base_cases
from gridqml.grid.networks import Grid, load_grid
from gridqml.io.layout import SECONDS, TIME_NAME
from gridqml.io.tables import Source, Table, read_table
from gridqml.io.times import in_order, in_seconds, read_times, time_columns, unit_of_time

MIN_ROWS = 50
_UNITS = {"mw": 1, "kw": 1e-3, "w": 1e-6, "mvar": 1, "kvar": 1e-3, "var": 1e-6}

Element = tuple[str, int]
"""A load or a static generator: its table, and its row there."""


@dataclass(frozen=True, eq=False)
class Profiles:
    """A file's rows, in order of time.

    Attributes:
        grid: The grid that they apply to. A measurement is not scaled again, so the ``scaling`` of
            each measured element has moved into its base power.
        incomplete: How many rows had an empty cell, and were left out.
        measured: How many elements have a column. The others keep their base power.
    """

    grid: Grid
    cases: Cases
    incomplete: int
    measured: int


def read_profiles(grid: Grid, path: Source, encoding: str | None = None) -> Profiles:
    """Read measured powers. ``book/reference/own-grid.md`` describes the columns.

    Args:
        path: A CSV or Excel file, or a DataFrame with the time as a column or as its index.
        encoding: That of the file's text, such as ``cp1251``, if its names come out wrong.
    """
    file, net = read_table(path, encoding), copy.deepcopy(grid.net)
    names = _names(net)
    headers = [_match(names, *header) for header in zip(file.names, file.units, strict=True)]
    matched = [k for k, (found, _) in enumerate(headers) if found]
    timed = time_columns(file, others=matched)
    times = read_times(file, timed) if timed else None

    order = np.arange(len(file.cells)) if times is None else in_order(file, times)
    hours_per_row = cache(lambda: _hours_per_row(file, timed, times, order))

    columns, remarks = {}, []
    for k, (found, unit) in enumerate(headers):
        is_empty = file.cells.iloc[:, k].isna().all()
        if k in timed or (not found and (is_empty or TIME_NAME.fullmatch(file.names[k]))):
            continue
        if not found and file.is_text(k):
            if re.fullmatch(r"[mk]?(w|var)h?", str(file.cells.iloc[0, k]).strip().lower()):
                raise ValueError(
                    f"The column {file.names[k]!r} of {file.source} holds units. Remove it, and "
                    "put each unit in its column's name, as in 'load 0 [kWh]'."
                )
            remarks.append(file.names[k])
            continue
        try:
            key = *_element(net, names, file.names[k], found), "var" in unit
            if key in columns or is_empty:
                raise ValueError("is empty." if is_empty else "repeats an earlier one.")
            if unit.removesuffix("h") not in _UNITS:
                raise ValueError(
                    f"has the unit {unit!r}. The units are MW, kW, W, Mvar, kvar and var, or "
                    "energies such as kWh."
                )
            hours = hours_per_row() if unit.endswith("h") else 1
        except ValueError as error:
            name = file.names[k] or k + 1
            raise ValueError(f"The column {name!r} of {file.source} {error}") from None
        columns[key] = _UNITS[unit.removesuffix("h")] / hours * file.numbers(k).to_numpy(float)
        if unit.endswith("h") and _is_running_total(columns[key][order], net, key[:2]):
            raise ValueError(
                f"The column {file.names[k]!r} of {file.source} never falls, and is far above the "
                "element's power, as a meter's running total is. Give each row's difference."
            )
        _warn_of_namesake(file, net, file.names[k], key[:2])
    if remarks:
        file.warn(f"has columns with no numbers, left out: {remarks}")
    if not columns:
        raise ValueError(f"{file.source} has no column for a load or a static generator.")

    order = order[np.isfinite(sum(columns.values(), np.zeros(len(order))))[order]]
    if len(order) < MIN_ROWS:
        raise ValueError(
            f"{file.source} has {len(order)} complete rows, and at least {MIN_ROWS} are needed."
        )

    elements = {(table, row) for table, row, _ in columns}
    ratios = {}
    for table, row in elements:
        label = net[table].index[row]
        p, q, scaling = net[table].loc[label, ["p_mw", "q_mvar", "scaling"]]
        net[table].loc[label, ["p_mw", "q_mvar", "scaling"]] = p * scaling, q * scaling, 1.0
        ratios[table, row] = q / p if p else None
    grid = replace(load_grid(net), name=grid.name)

    cases = base_cases(grid, len(order))
    powers = {"load": cases[:2], "sgen": cases[2:]}
    for (table, row, reactive), values in sorted(columns.items()):  # an element's p before its q
        powers[table][reactive][:, row] = values[order]
        if not reactive and (ratio := ratios[table, row]) is not None:
            powers[table][1][:, row] = ratio * values[order]
    return Profiles(grid, cases, len(file.cells) - len(order), len(elements))


def _names(net: pandapowerNet) -> dict[str, list[Element]]:
    """The elements that each name may mean: as it is written, by id, and in any letter case."""
    written: dict[str, list[Element]] = {}
    folded: dict[str, list[Element]] = {}
    ids = {}
    for table in ("load", "sgen"):
        for row, (label, name) in enumerate(net[table].name.items()):
            ids[f"{table} {label}"] = [(table, row)]
            if pd.notna(name) and (name := " ".join(str(name).split())):
                written.setdefault(name, []).append((table, row))
                folded.setdefault(name.casefold(), []).append((table, row))
    return folded | ids | written


def _match(names: dict[str, list[Element]], header: str, unit: str) -> tuple[list[Element], str]:
    """The elements that a column's header may mean, and its unit in lower case."""
    suffix = re.fullmatch(r"(.+?)[ ._:/-]+(?:[pq]_)?([mk]?(?:w|var)h?)", header, re.IGNORECASE)
    if suffix and header not in names and header.casefold() not in names:
        header, unit = suffix[1], suffix[2]
    by_id = re.sub(r"^(load|sgen)[ ._:-]?0*(\d+)$", r"\1 \2", header.casefold())
    found = names.get(header) or names.get(header.casefold()) or names.get(by_id, [])
    return found, unit.lower() or "mw"


def _element(
    net: pandapowerNet, names: dict[str, list[Element]], header: str, found: list[Element]
) -> Element:
    if not found:
        (nearest,) = difflib.get_close_matches(header, names, 1, 0)
        garbled = " If the name is garbled, give the file's encoding." * (not header.isascii())
        raise ValueError(f"matches no load or static generator. Did you mean {nearest!r}?{garbled}")
    if len(found) > 1:
        raise ValueError(f"is the name of {len(found)} elements. Use ids, such as 'load 3'.")
    ((table, row),) = found
    if not net[table].in_service.iloc[row]:
        raise ValueError("belongs to an element that is out of service.")
    return table, row


def _warn_of_namesake(file: Table, net: pandapowerNet, header: str, element: Element) -> None:
    """An id such as "load 1" may also be another load's name, as "Load 1"."""
    table, row = element
    namesakes = (net[table].name.astype(str).str.casefold() == header.casefold()).to_numpy()
    if namesakes.any() and not namesakes[row]:
        name = net[table].name[namesakes].iloc[0]
        file.warn(
            f"has a column {header!r}, which was read as an id, and not as the name {name!r}."
        )


def _is_running_total(power: np.ndarray, net: pandapowerNet, element: Element) -> bool:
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
