"""What ``gridqml solve`` and ``gridqml predict`` say of their input and their result."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gridqml.grid.controllers import active_controllers
from gridqml.grid.flows import Operation, outside_band
from gridqml.grid.profiles import POWERS, Profiles, Series, active_power
from gridqml.grid.quantities import NAMES, QUANTITIES, TAPS, label, listed_in
from gridqml.grid.ratings import BRANCHES, branch_tables, end_buses, is_checked, is_overloaded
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


def _but(unchecked: int) -> str:
    """What an all-clear must add, if some rows have no voltages."""
    return f", but {_count(unchecked, 'rows')} could not be checked" * bool(unchecked)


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

    driven, held, first = [], [], profiles.cases.take([0])
    for table, kind in POWERS.items():
        name, power = NAMES.get((table, "p_mw"), ""), active_power(net, first, table)[0]
        measured = listed_in(series.columns, name, len(power))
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
    if lacking := len(series.lacking_reactive):
        lines.append(f"At their base power factor, for lack of a reactive column: {lacking:,}.")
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
    grid, net, lines = profiles.grid, profiles.grid.net, []
    kinds = Counter(type(each).__name__ for each in active_controllers(net).values())
    named = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    why = "as is usual for this test case" if grid.test_case else "as you asked"
    if kinds:
        lines.append(f"Controllers: run ({named})." if control else f"Controllers: not run, {why}.")
    if kinds and control:
        taps = np.hstack([getattr(flow, name)[flow.converged] for name in TAPS])
        if moves := (abs(np.diff(taps, axis=0)) > 0).sum():
            lines.append(f"  Taps changed {_count(moves, 'times')} from one row to the next.")
        if not flow.converged.all():
            lines.append("  A row in which they never settle has no solution. Try --no-control.")
    if players := net.controller.in_service.sum() - kinds.total():
        lines.append(f"Left out, since the profiles take their place: {players:,} ConstControl.")
    limited = flow.at_q_limit[:, net.bus.index.get_indexer(net.gen.bus)]
    limited = limited & net.gen.in_service.to_numpy(bool)
    found = (
        f"{_count(limited.any(0).sum(), 'generators')} in {limited.any(1).sum():,} of "
        f"{_count(flow.converged.sum(), 'rows')}"
    )
    if limited.any() and q_limits:
        lines.append(f"Reactive limits: enforced. At a limit, and so off the set point: {found}.")
    elif limited.any():
        lines.append(f"Reactive limits: not enforced, {why}. Beyond a limit: {found}.")
    elif net.gen.in_service.any():
        lines.append("Reactive limits: no generator reaches one. The slack's are not checked.")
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
    outside, unchecked = outside_band(vm, limits), np.isnan(vm).all(axis=1).sum()
    lines = [f"Voltages: none is outside {band}{_but(unchecked)}."]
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


def describe_loadings(profiles: Profiles, flow: Operation) -> list[str]:
    """The overloads of all branches, and for each kind the one that is loaded most, and when."""
    net, tables = profiles.grid.net, branch_tables(profiles.grid.net)
    if not (checked := is_checked(net)).any() or not flow.converged.any():
        return ["Branches: none has a rating, so none is checked."] * (not checked.any())
    wanted = ["in_service", "closed", "in_ka"]
    branches = pd.concat([net[table].reindex(columns=wanted).astype(float) for table in BRANCHES])
    over = is_overloaded(net, flow.loading_percent)
    lines = [f"Branches: no overloads{_but(profiles.incomplete + (~flow.converged).sum())}."]
    if over.any():
        lines = [
            f"Branches: {_count(over.sum(), 'overloads')}, counted by branch and time, on "
            f"{_count(over.any(0).sum(), 'branches')} and in {_count(over.any(1).sum(), 'rows')}."
        ]
    worst = []
    for table, kind in BRANCHES.items():
        if (checked | over.any(0))[tables == table].any():
            loading = flow.loading_percent[:, tables == table]
            case, row = map(int, np.unravel_index(np.nanargmax(loading), loading.shape))
            buses = " to ".join(
                f"bus {bus}" for bus in dict.fromkeys(end_buses(net, table)[:, row])
            )
            where = f"{label(net, table, row)}, {buses}, at time {profiles.times[case]}"
            worst.append(
                (loading[case, row], f"  {kind}: at most {loading[case, row]:.1f}% on {where}.")
            )
    lines += [line for _, line in sorted(worst, reverse=True)]
    live = (branches.in_service > 0) | (branches.closed * branches.in_ka > 0)
    if left := (live & ~checked).sum():
        lines.append(f"  Not checked, for lack of a rating or an impedance: {left:,}.")
    return lines


def describe_losses_of_supply(profiles: Profiles, flow: Operation) -> list[str]:
    """The buses that are in service but cut off, the most load at them, and the unsolved rows."""
    net, times, lines = profiles.grid.net, profiles.times, []
    cases, dark = profiles.cases, np.isnan(flow.vm_pu) & flow.converged[:, None]
    loaded = net.bus.index.isin(net.load.bus[net.load.in_service])
    dark &= net.bus.in_service.to_numpy(bool) | loaded
    if dark.any():
        lost = np.zeros(len(dark))
        for table in ("load", "storage", "motor", "ward", "xward"):
            drawn = np.nan_to_num(active_power(net, cases, table)).clip(0)
            cut_off = dark[:, net.bus.index.get_indexer(net[table].bus)]
            lost += (drawn * cut_off) @ net[table].in_service.to_numpy(float)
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
