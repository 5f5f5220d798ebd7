"""The voltages at every bus over time, and their violations in words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gridqml.grid.networks import Grid
from gridqml.grid.physics import Physics
from gridqml.grid.power_flow import solve
from gridqml.grid.profiles import as_profiles, read_series
from gridqml.grid.topologies import by_topology
from gridqml.io.tables import Source

_ROWS_AT_ONCE = 4096


def voltage_table(
    times: pd.Series,
    complete: np.ndarray,
    buses: pd.Index,
    vm_pu: np.ndarray,
    va_degree: np.ndarray,
) -> pd.DataFrame:
    """A row for each time. The voltages are those of the ``complete`` rows, and others are NaN."""
    values = np.full((len(times), 2 * len(buses)), np.nan)
    values[complete, : len(buses)], values[complete, len(buses) :] = vm_pu, va_degree
    names = [f"{unit}_bus_{bus}" for unit in ("vm_pu", "va_degree") for bus in buses]
    table = pd.DataFrame(values, columns=names)
    table.insert(0, "time", times)
    return table


def solve_profiles(
    grid: Grid, path: Source | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The exact voltages at each time of some profiles, and sentences on the rows and the lines."""
    series = read_series(grid.net, path, encoding)
    if not (complete := series.complete).any():
        raise ValueError(f"{path} has no complete row.")
    profiles, times = as_profiles(grid, series), series.times
    del series
    grid, flow = profiles.grid, solve(profiles.grid, **profiles.cases._asdict())
    worst, overloads, unchecked = 0.0, 0, 0
    for rows, own in by_topology(grid, profiles.cases):
        rows, buses = rows[flow.converged[rows]], np.flatnonzero(np.isfinite(own.base_voltage[0]))
        if own.equations is None:
            unchecked += len(rows)
            continue
        physics = Physics(own, buses)
        for k in range(0, len(rows), _ROWS_AT_ONCE):
            some = np.ix_(rows[k : k + _ROWS_AT_ONCE], buses)
            loading = physics.loading_percent(np.c_[flow.vm_pu[some], flow.va_degree[some]])
            worst, overloads = max(worst, loading.max(initial=0)), overloads + (loading > 100).sum()
    dark = np.isnan(flow.vm_pu[flow.converged][:, grid.state_buses]).any(1).sum()
    found = f"{overloads:,} overloads, counted by line and time" if overloads else "no overloads"
    notes = [f"Lines: {found}. The highest loading is {worst:.1f}%."] * bool(
        unchecked < flow.converged.sum()
    )
    counts = {
        "Rows with unchecked lines, which are all dead or only pandapower models": unchecked,
        "Rows with no solution": (~flow.converged).sum(),
        "Rows in which a bus loses its supply, and its cells are empty": dark,
    }
    notes += [f"{what}: {count:,}." for what, count in counts.items() if count]
    return voltage_table(times, complete, grid.net.bus.index, flow.vm_pu, flow.va_degree), notes


def describe_violations(table: pd.DataFrame, limits: Sequence[float]) -> list[str]:
    """Sentences on the magnitudes of a ``voltage_table`` that lie outside a band."""
    names = [name for name in table if name.startswith("vm_pu_bus_")]
    vm, band = table[names].to_numpy().round(8), f"{limits[0]:g} to {limits[1]:g} pu"
    if np.isnan(vm).all():
        return ["Voltages: there are none to check."]
    outside = (vm < limits[0]) | (vm > limits[1])
    lines = [f"Voltages: none is outside {band}."]
    if outside.any():
        lines = [
            f"Voltages: {outside.sum():,} violations of {band}, at {outside.any(0).sum():,} buses "
            f"and in {outside.any(1).sum():,} of {len(vm):,} rows."
        ]
    for word, find in [("Lowest", np.nanargmin), ("Highest", np.nanargmax)]:
        row, column = np.unravel_index(find(vm), vm.shape)
        bus = names[column].removeprefix("vm_pu_bus_")
        lines.append(f"  {word}: {vm[row, column]:.4f} pu at bus {bus}, at time {table.time[row]}.")
    return lines
