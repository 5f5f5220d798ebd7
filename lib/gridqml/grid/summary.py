"""What ``gridqml solve`` and ``gridqml predict`` say of their input and their result."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gridqml.grid.controllers import active_controllers
from gridqml.grid.flows import Operation, outside_band
from gridqml.grid.grids import Grid
from gridqml.grid.profiles import POWERS, Profiles, Series, active_power
from gridqml.grid.quantities import NAMES, QUANTITIES, TAPS, label
from gridqml.grid.ratings import BRANCHES, branch_tables, has_rating
from gridqml.grid.regulation import within_q_limits

_MOST_NAMED = 10
_SETTINGS = {"vm_pu": "voltage set points", "tap_pos": "tap positions"}
_SETTINGS |= {"in_service": "branch states", "closed": "switch states"}


def _count(number: int, plural: str) -> str:
    singular = plural.removesuffix("es" if plural.endswith(("buses", "ches")) else "s")
    return f"{number:,} {singular if number == 1 else plural}"


def _some(names: Sequence[str]) -> str:
    more = f", and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return ", ".join(names[:_MOST_NAMED]) + more


def describe_input(series: Series, profiles: Profiles) -> list[str]:
    """The rows, their period and step, the units, and which elements are driven and which held."""
    times, net = series.times, profiles.grid.net
    rows = f"Read {_count(len(times), 'rows')}, from time {times.iloc[0]} to {times.iloc[-1]}"
    lines = [rows + _step(times) + "."]
    units = [
        f"{_count(count, 'columns')} {_conversion(unit)}"
        for unit, count in Counter(series.units.values()).items()
    ]
    lines += [f"Units: {'; '.join(units)}."] * bool(units)

    driven, held = [], []
    for table, kind in POWERS.items():
        name, power = NAMES.get((table, "p_mw"), ""), active_power(net, profiles.cases, table)
        measured = np.array([(name, row) in series.columns for row in range(len(power))], bool)
        driven += [_count(measured.sum(), kind)] * bool(measured.any())
        if table != "shunt":
            unmeasured = ~measured & net[table].in_service.to_numpy(bool)
            held += [
                (power[row], label(net, table, int(row))) for row in np.flatnonzero(unmeasured)
            ]
    others = Counter(QUANTITIES[name].column for name, _ in series.columns)
    driven += [_count(others["q_mvar"], "reactive powers")] * ("q_mvar" in others)
    driven += [_count(others[column], kind) for column, kind in _SETTINGS.items() if others[column]]
    lines.append(f"Driven by the profiles: {', '.join(driven)}.")
    if not held:
        return [*lines, "Held at their base power: none."]
    held.sort(key=lambda each: -abs(np.nan_to_num(each[0])))
    named = _some([f"{name} at {power:.4g} MW" for power, name in held])
    return [*lines, f"Held at their base power, for lack of a column ({len(held):,}): {named}."]


def _step(times: pd.Series) -> str:
    numbered = pd.api.types.is_numeric_dtype(times)
    if times.dtype == object:  # local times, whose offset changes with the clocks
        times = pd.to_datetime(times, utc=True)
    if (steps := times.diff().dropna()).empty:
        return ""
    steps = steps.round(9) if numbered else steps.dt.total_seconds().round(6)
    usual = steps.mode().iloc[0]
    size, unit = next(
        (size, unit)
        for size, unit in [(1, "")] * numbered + [(3600, " h"), (60, " min"), (1, " s")]
        if size == 1 or usual % size == 0
    )
    uneven = (steps != usual).sum()
    others = f", with {_count(uneven, 'steps')} of another length" * bool(uneven)
    return f", in steps of {usual / size:g}{unit}{others}"


def _conversion(unit: str) -> str:
    if not unit:
        return "with no unit, taken as MW"
    target = "Mvar" if "var" in unit else "MW"
    if unit.endswith("h"):
        return f"in {unit}, converted to the mean {target} of each step"
    return f"in {unit}" + f", converted to {target}" * (unit != target)


def describe_regulation(
    profiles: Profiles, flow: Operation, control: bool, q_limits: bool
) -> list[str]:
    """What the controllers and the generators' reactive limits did, or that they were left out."""
    grid, lines = profiles.grid, []
    net, convention = grid.net, "as is usual for this test case"
    if controllers := len(active_controllers(net)):
        taps = np.hstack([getattr(flow, name)[flow.converged] for name in TAPS])
        moves = (abs(np.diff(taps, axis=0)) > 0).sum()
        lines.append(
            f"Controllers: {controllers:,} in service. Taps changed {_count(moves, 'times')} from "
            "one row to the next."
            if control
            else f"Controllers: {controllers:,} in service, but not run, "
            f"{convention if grid.test_case else 'as you asked'}."
        )
    limited = flow.at_q_limit[:, net.bus.index.get_indexer(net.gen.bus)]
    limited = limited & net.gen.in_service.to_numpy(bool)
    found = (
        f"{_count(limited.any(0).sum(), 'generators')} in {limited.any(1).sum():,} of "
        f"{_count(flow.converged.sum(), 'rows')}"
    )
    if limited.any() and q_limits:
        lines.append(f"Reactive limits: enforced. At a limit, and so off the set point: {found}.")
    elif limited.any():
        why = convention if grid.test_case else "as you asked"
        lines.append(f"Reactive limits: not enforced, {why}. Beyond a limit: {found}.")
    elif net.gen.in_service.any():
        lines.append("Reactive limits: no generator reaches one.")
    asked = profiles.cases.sgen_q_mvar
    cut = (within_q_limits(net, asked) != asked).any(0) & net.sgen.in_service.to_numpy(bool)
    if q_limits and cut.any():
        lines.append(f"Cut back to a reactive limit: {_count(cut.sum(), 'static generators')}.")
    return lines


def describe_voltages(table: pd.DataFrame, limits: Sequence[float]) -> list[str]:
    """Which magnitudes of a ``voltage_table`` lie outside a band, and the two extremes."""
    names = [name for name in table if name.startswith("vm_pu_bus_")]
    vm, band = table[names].to_numpy(), f"{limits[0]:g} to {limits[1]:g} pu"
    if np.isnan(vm).all():
        return ["Voltages: there are none to check."]
    lines, outside = [f"Voltages: none is outside {band}."], outside_band(vm, limits)
    if unchecked := np.isnan(vm).all(axis=1).sum():
        lines = [f"Voltages: none is outside {band}, but {unchecked:,} of the rows have none."]
    if outside.any():
        lines = [
            f"Voltages: {_count(outside.sum(), 'violations')} of {band}, at "
            f"{_count(outside.any(0).sum(), 'buses')} and in {outside.any(1).sum():,} of "
            f"{_count(len(vm), 'rows')}."
        ]
    for word, find in [("Lowest", np.nanargmin), ("Highest", np.nanargmax)]:
        row, column = np.unravel_index(find(vm.round(8)), vm.shape)
        bus = names[column].removeprefix("vm_pu_bus_")
        lines.append(f"  {word}: {vm[row, column]:.4f} pu at bus {bus}, at time {table.time[row]}.")
    return lines


def describe_loadings(grid: Grid, flow: Operation, times: pd.Series) -> list[str]:
    """The overloads of all branches, and for each kind the one that is loaded most, and when."""
    if not flow.converged.any():
        return []
    net, tables = grid.net, branch_tables(grid.net)
    rated, over = has_rating(net), flow.loading_percent > 100
    if not rated.any():
        return ["Branches: none has a rating, so none is checked."]
    lines = ["Branches: no overloads."]
    if over.any():
        lines = [
            f"Branches: {_count(over.sum(), 'overloads')}, counted by branch and time, on "
            f"{_count(over.any(0).sum(), 'branches')} and in {_count(over.any(1).sum(), 'rows')}."
        ]
    worst = []
    for table, kind in BRANCHES.items():
        if rated[tables == table].any():
            loading = flow.loading_percent[:, tables == table]
            case, row = np.unravel_index(np.nanargmax(loading), loading.shape)
            where = f"{loading[case, row]:.1f}% on {label(net, table, int(row))}"
            worst.append((loading[case, row], f"  {kind}: at most {where}, at time {times[case]}."))
    lines += [line for _, line in sorted(worst, reverse=True)]
    in_service = np.concatenate([net[table].in_service.to_numpy(bool) for table in BRANCHES])
    if unrated := (~rated & in_service).sum():
        lines.append(f"  Not checked, for lack of a rating: {_count(unrated, 'branches')}.")
    return lines


def describe_losses_of_supply(profiles: Profiles, flow: Operation) -> list[str]:
    """The buses that are in service but cut off, the most load at them, and the unsolved rows."""
    net, times, lines = profiles.grid.net, profiles.times, []
    dark = np.isnan(flow.vm_pu) & flow.converged[:, None] & net.bus.in_service.to_numpy(bool)
    if dark.any():
        scaling = net.load.scaling.to_numpy(float) * net.load.in_service.to_numpy(bool)
        lost = (profiles.cases.p_mw * dark[:, net.bus.index.get_indexer(net.load.bus)]) @ scaling
        buses = _some([label(net, "bus", int(row)) for row in np.flatnonzero(dark.any(0))])
        worst = np.where(dark.any(1), lost, -np.inf).argmax()
        lines += [
            f"Without supply in {_count(dark.any(1).sum(), 'rows')}, and left empty: {buses}.",
            f"  The most load that is lost: {lost[worst]:.4g} MW, at time {times[worst]}.",
        ]
    if not flow.converged.all():
        failed = [str(time) for time in times[~flow.converged]]
        lines.append(f"Rows with no solution: {len(failed):,}. Their times: {_some(failed)}.")
    return lines
