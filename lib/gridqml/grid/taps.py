"""Whether a transformer's tap position has any effect. pandapower ignores many without a word."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandapower.auxiliary import pandapowerNet

from gridqml.grid import pandapower_internals as internals
from gridqml.grid.quantities import QUANTITIES, TAPS, label

_TABLE = "trafo_characteristic_table"


def takes_effect(net: pandapowerNet, name: str, positions: np.ndarray) -> np.ndarray:
    """For each transformer of a solved net, whether its position decides its ratio.

    We ask pandapower for the ratio there, and between two positions. A changer that it ignores
    gives the same for both, and so does a position that the tap table lacks.

    Args:
        name: One of ``TAPS``.
    """
    table = QUANTITIES[name].table
    if net[table].empty:
        return np.zeros(0, bool)
    probe = dict(net)
    if _TABLE in net:  # so that no listed ratio equals the 1 that stands in for a missing one
        probe[_TABLE] = net[_TABLE].assign(voltage_ratio=1.0137 * net[_TABLE].voltage_ratio)
    there, between = (
        internals.ratios(probe | {table: net[table].assign(tap_pos=each)}, table)
        for each in (positions, positions + 0.37)
    )
    return (abs(there - between) > 1e-12).any(axis=0)


def check_positions(net: pandapowerNet, positions: Mapping[str, np.ndarray]) -> None:
    """Refuse any move of a tap that would change nothing, among arrays (cases, transformers)."""
    for name in positions.keys() & TAPS:
        saved = QUANTITIES[name].base(net)
        moves = [np.setdiff1d(column[np.isfinite(column)], at) for column, at in
                 zip(positions[name].T, saved, strict=True)]  # fmt: skip
        for tried in pd.DataFrame(map(pd.Series, moves)).to_numpy(float).T:
            _refuse_ignored(net, name, tried, np.isfinite(tried))


def check_saved_positions(
    net: pandapowerNet, among: Mapping[str, np.ndarray] | None = None
) -> None:
    """Refuse an ignored tap that is off neutral or tabulated, or else any ``among`` some."""
    for name in TAPS:
        transformers, saved = net[QUANTITIES[name].table], QUANTITIES[name].base(net)
        off_neutral = abs(saved - transformers.tap_neutral.to_numpy(float)) > 0
        matters = among[name] if among else off_neutral | _tabulated(transformers)
        _refuse_ignored(net, name, saved, matters & transformers.in_service.to_numpy(bool))


def _refuse_ignored(net: pandapowerNet, name: str, positions: np.ndarray, rows: np.ndarray) -> None:
    if not rows.any() or not (ignored := rows & ~takes_effect(net, name, positions)).any():
        return
    table, row = QUANTITIES[name].table, ignored.argmax()
    raise ValueError(
        f"The tap position {positions[row]:g} of {label(net, table, row)} would be ignored, since "
        f"it has no tap changer that works there: {_likely_cause(net[table].iloc[[row]])}."
    )


def _likely_cause(transformer: pd.DataFrame) -> str:
    """Only for the message: ``takes_effect`` has already decided."""
    filled = transformer.iloc[0].dropna()
    filled = filled[filled != ""]
    tabulated = _tabulated(transformer)[0]
    needed = ["tap_side", "tap_pos"] + ["tap_neutral", "tap_changer_type"] * (not tabulated)
    needed += ["tap_step_degree"] * bool(filled.get("tap_at_star_point") and not tabulated)
    if lacking := [column for column in needed if column not in filled]:
        return f"it lacks a {' and a '.join(lacking)}"
    if tabulated:
        return f"its rows of {_TABLE} lack that position"
    if filled.tap_changer_type == "Tabular":
        return f"it is Tabular, but lacks a table. Set tap_dependency_table, and fill {_TABLE}"
    return "check its tap_step_percent, tap_step_degree, tap_side and tap_changer_type"


def _tabulated(transformers: pd.DataFrame) -> np.ndarray:
    flags = transformers.reindex(columns=["tap_dependency_table"]).iloc[:, 0]
    return flags.isin([True]).to_numpy()


def unshare_tables(net: pandapowerNet) -> None:
    """Give each transformer its own copy of a shared tap table.

    pandapower looks a ratio up by the table's id alone, so it would put all at one's position.
    """
    for name in TAPS if _TABLE in net else ():
        transformers = net[QUANTITIES[name].table]
        ids = transformers[_tabulated(transformers)].get("id_characteristic_table", pd.Series())
        for row, shared in ids[ids.duplicated()].dropna().items():
            rows, new = net[_TABLE], net[_TABLE].id_characteristic.max() + 1
            copied = rows[rows.id_characteristic == shared].assign(id_characteristic=new)
            net[_TABLE] = pd.concat([rows, copied], ignore_index=True)
            transformers.loc[row, "id_characteristic_table"] = new
