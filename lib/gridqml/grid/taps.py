"""Whether a transformer's tap position has any effect. pandapower ignores many without a word."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandapower.auxiliary import pandapowerNet

from gridqml.grid import pandapower_internals as internals
from gridqml.grid.quantities import QUANTITIES, TAPS, label

_TABLE = "trafo_characteristic_table"


def takes_effect(
    net: pandapowerNet, table: str, positions: np.ndarray, changer: str = "tap"
) -> np.ndarray:
    """For each transformer in a table of a solved net, whether its position decides its ratio.

    We ask pandapower for the ratio there, and between two positions. A changer that it ignores
    gives the same for both, and so does a position that the tap table lacks.

    Args:
        changer: How its columns begin. A transformer's second changer is ``tap2``.
    """
    if net[table].empty:
        return np.zeros(0, bool)
    probe = dict(net)
    if _TABLE in net:  # so that no listed ratio equals the 1 that stands in for a missing one
        probe[_TABLE] = net[_TABLE].assign(voltage_ratio=1.0137 * net[_TABLE].voltage_ratio)
    there, between = (
        internals.ratios(probe | {table: net[table].assign(**{f"{changer}_pos": each})}, table)
        for each in (positions, positions + 0.37)
    )
    return (abs(there - between) > 1e-12).any(axis=0)


def check_positions(net: pandapowerNet, positions: Mapping[str, np.ndarray]) -> None:
    """Refuse any move of a tap that would change nothing, among arrays (cases, transformers)."""
    for name in positions.keys() & TAPS:
        columns = zip(positions[name].T, QUANTITIES[name].base(net), strict=True)
        moves = [pd.Series(np.setdiff1d(each[np.isfinite(each)], at)) for each, at in columns]
        for tried in pd.DataFrame(moves).to_numpy(float).T:  # one of each transformer's at a time
            refuse_ignored(net, QUANTITIES[name].table, tried, np.isfinite(tried))


def check_saved_positions(net: pandapowerNet) -> None:
    """Refuse a net in which pandapower ignores a tap that is off neutral or has a table."""
    for table, changer in [("trafo", "tap"), ("trafo", "tap2"), ("trafo3w", "tap")]:
        columns = net[table].reindex(columns=[f"{changer}_pos", f"{changer}_neutral"])
        saved, neutral = columns.to_numpy(float, na_value=np.nan).T
        matters = abs(saved - np.nan_to_num(neutral)) > 0
        matters |= _tabulated(net[table]) & (changer == "tap")
        refuse_ignored(net, table, saved, matters & net[table].in_service.to_numpy(bool), changer)


def refuse_ignored(
    net: pandapowerNet, table: str, positions: np.ndarray, among: np.ndarray, changer: str = "tap"
) -> None:
    """Raise a ValueError if one of these positions has no effect, ``among`` some transformers."""
    if among.any() and (ignored := among & ~takes_effect(net, table, positions, changer)).any():
        row = int(ignored.argmax())
        raise ValueError(
            f"The tap position {positions[row]:g} of {label(net, table, row)} would be ignored, "
            "since it has no tap changer that works there: "
            f"{_likely_cause(net[table].iloc[[row]], changer)}."
        )


def _likely_cause(transformer: pd.DataFrame, changer: str) -> str:
    """Only for the message: ``takes_effect`` has already decided."""
    filled = transformer.iloc[0].dropna()
    filled = filled[filled != ""]
    tabulated = _tabulated(transformer)[0] and changer == "tap"
    needed = ["side", "pos"] if tabulated else ["side", "neutral", "changer_type"]
    needed += ["step_degree"] * bool(filled.get("tap_at_star_point") and not tabulated)
    if lacking := [column for each in needed if (column := f"{changer}_{each}") not in filled]:
        return f"it lacks a {' and a '.join(lacking)}"
    if tabulated:
        return f"its rows of {_TABLE} lack that position"
    if filled[f"{changer}_changer_type"] == "Tabular":
        return f"it is Tabular, but lacks a table. Set tap_dependency_table, and fill {_TABLE}"
    return f"check its {changer}_step_percent, its side and its type"


def _tabulated(transformers: pd.DataFrame) -> np.ndarray:
    flags = transformers.reindex(columns=["tap_dependency_table"]).iloc[:, 0]
    return flags.isin([True]).to_numpy()


def restate(net: pandapowerNet) -> None:
    """Put a tap with no position at neutral, and give each its own copy of a shared tap table.

    pandapower looks a ratio up by the table's id alone, so it would put all at one's position.
    """
    for name in TAPS:
        transformers = net[QUANTITIES[name].table]
        if (unset := transformers.tap_pos.isna() & transformers.tap_neutral.notna()).any():
            transformers.loc[unset, "tap_pos"] = transformers.tap_neutral[unset]
        if _TABLE not in net:
            continue
        ids = transformers[_tabulated(transformers)].get("id_characteristic_table", pd.Series())
        for row, shared in ids[ids.duplicated()].dropna().items():
            rows, new = net[_TABLE], net[_TABLE].id_characteristic.max() + 1
            copied = rows[rows.id_characteristic == shared].assign(id_characteristic=new)
            net[_TABLE] = pd.concat([rows, copied], ignore_index=True)
            transformers.loc[row, "id_characteristic_table"] = new
