"""Measured profiles: a row for each time, and a column for each load or static generator."""

import copy
import difflib
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pandapower.auxiliary import pandapowerNet

from gridqml.grid.cases import Cases, base_cases
from gridqml.grid.networks import Grid, load_grid
from gridqml.grid.spreadsheet import read_sheet

MIN_ROWS = 50
_UNITS = {"mw": 1, "kw": 1e-3, "w": 1e-6, "mvar": 1, "kvar": 1e-3, "var": 1e-6}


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


def read_profiles(grid: Grid, path: str | Path) -> Profiles:
    """Read a CSV or Excel file. ``book/reference/own-grid.md`` describes its columns."""
    sheet, net = read_sheet(Path(path)), copy.deepcopy(grid.net)
    timed, columns = sheet.time_columns(), {}
    for k, (name, unit) in enumerate(zip(sheet.cells.columns, sheet.units, strict=True)):
        if k not in timed:
            try:
                table, row, reactive, factor = _match(net, name, unit)
                if (table, row, reactive) in columns:
                    raise ValueError("repeats an earlier one.")
                if sheet.cells.iloc[:, k].isna().all():
                    raise ValueError("is empty.")
            except ValueError as error:
                raise ValueError(f"The column {name or k + 1!r} of {path} {error}") from None
            columns[table, row, reactive] = factor * sheet.numbers(k)
    if not columns:
        raise ValueError(f"{path} has no column for a load or a static generator.")

    order = (
        np.argsort(sheet.times().to_numpy(), kind="stable")
        if timed
        else np.arange(len(sheet.cells))
    )
    order = order[np.isfinite(sum(columns.values(), np.zeros(len(order))))[order]]
    if len(order) < MIN_ROWS:
        raise ValueError(
            f"{path} has {len(order)} complete rows, and at least {MIN_ROWS} are needed."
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
    return Profiles(grid, cases, len(sheet.cells) - len(order), len(elements))


def _match(net: pandapowerNet, header: str, unit: str) -> tuple[str, int, bool, float]:
    """A column's table and row, whether it is reactive power, and its factor to MW or Mvar."""
    names: dict[str, list[tuple[str, int]]] = {}
    for table in ("load", "sgen"):
        for row, name in enumerate(net[table].name):
            names.setdefault(str(name).strip(), []).append((table, row))
    suffix = re.fullmatch(r"(.+?)[ ._:/-]+(?:[pq]_)?([mk]w|[mk]var)", header, re.IGNORECASE)
    if suffix and header not in names:
        header, unit = suffix[1], suffix[2]
    found = names.get(header, [])
    if not found and (by_id := re.fullmatch(r"(load|sgen)[ ._:-]?(\d+)", header.lower())):
        found = [
            (by_id[1], int(row)) for row in np.flatnonzero(net[by_id[1]].index == int(by_id[2]))
        ]
    if not found:
        ids = [f"{table} {label}" for table in ("load", "sgen") for label in net[table].index]
        (nearest,) = difflib.get_close_matches(header, {*names, *ids} - {"None", "nan"}, 1, 0)
        raise ValueError(f"matches no load or static generator. Did you mean {nearest!r}?")
    if len(found) > 1:
        raise ValueError(f"is the name of {len(found)} elements. Use ids, such as 'load 3'.")
    ((table, row),) = found
    if not net[table].in_service.iloc[row]:
        raise ValueError("belongs to an element that is out of service.")
    if (unit := unit.lower() or "mw") not in _UNITS:
        raise ValueError(f"has the unit {unit!r}. The units are MW, kW, W, Mvar, kvar and var.")
    return table, row, "var" in unit, _UNITS[unit]
