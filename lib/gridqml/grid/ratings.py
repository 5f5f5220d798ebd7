"""What each line and transformer may carry, and how loaded it is, as a share of that current."""

from typing import NamedTuple

import numpy as np
from pandapower.auxiliary import pandapowerNet
from pandapower.pypower import idx_bus
from scipy import sparse

from gridqml.grid import pandapower_internals as internals

BRANCHES = {"line": "Lines", "trafo": "Transformers", "trafo3w": "Three-winding transformers"}
BRANCHES |= {"impedance": "Other branches"}
"""The tables of branches. An array of loadings has a column for each of their rows, in turn."""

ENDS = 3  # of the branch that has most; one with two ends gives its second twice
_NO_RATING = 99_999  # what pandapower's converters put for one, in kA or in MVA


class Ratings(NamedTuple):
    """Arrays (``ENDS``, branches) on each end of each branch.

    Attributes:
        rows, sides: The end's row among pandapower's branches, and 0 or 1 for from or to.
        ka: Its rated current, which is infinite if the grid gives none.
    """

    rows: np.ndarray
    sides: np.ndarray
    ka: np.ndarray


def branch_tables(net: pandapowerNet) -> np.ndarray:
    """The table that each branch belongs to."""
    return np.repeat(list(BRANCHES), [len(net[table]) for table in BRANCHES])


def has_rating(net: pandapowerNet) -> np.ndarray:
    """Whether the grid gives each branch a rating, and not just a placeholder."""
    given = [net[table].filter(regex="^(max_i_ka|sn_(hv_)?mva)$").max(axis=1) for table in BRANCHES]
    return np.isfinite(read_ratings(net).ka).any(axis=0) & (np.concatenate(given) != _NO_RATING)


def read_ratings(net: pandapowerNet) -> Ratings:
    """Those of a net that was just solved."""

    def values(table: str, *columns: str) -> np.ndarray:
        found = net[table].reindex(columns=list(columns)).to_numpy(float, na_value=np.nan).T
        return np.where(found > 0, found, np.inf)

    def currents(mva: np.ndarray, kv: np.ndarray) -> np.ndarray:
        return mva / (3**0.5 * np.where(np.isfinite(kv), kv, 1))

    # An impedance's sn_mva is only the base of its values, unless it has a limit on its loading.
    limited = np.isfinite(values("impedance", "max_loading_percent"))
    ends = net.impedance[["from_bus", "to_bus", "to_bus"]].to_numpy(int).T
    ka = [
        np.tile(values("line", "max_i_ka", "df", "parallel").prod(axis=0), (ENDS, 1)),
        currents(
            values("trafo", "sn_mva", "df", "parallel").prod(axis=0),
            values("trafo", "vn_hv_kv", "vn_lv_kv", "vn_lv_kv"),
        ),
        currents(
            values("trafo3w", "sn_hv_mva", "sn_mv_mva", "sn_lv_mva"),
            values("trafo3w", "vn_hv_kv", "vn_mv_kv", "vn_lv_kv"),
        ),
        currents(
            np.where(limited, values("impedance", "sn_mva"), np.inf),
            net.bus.vn_kv.loc[ends.ravel()].to_numpy(float).reshape(ends.shape),
        ),
    ]
    by_table = [internals.branch_rows(net, table) for table in BRANCHES]
    rows = np.hstack([np.broadcast_to(each, (ENDS, each.shape[1])) for each in by_table])
    return Ratings(rows, np.broadcast_to([[0], [1], [1]], rows.shape), np.hstack(ka))


def loading_matrix(net: pandapowerNet) -> sparse.csr_array:
    """From node voltages to each end's current in percent: (``ENDS`` · branches, nodes)."""
    case, (rows, sides, ka) = internals.solved_case(net), map(np.ravel, read_ratings(net))
    live = np.flatnonzero(case["branch_is"][rows])
    kept, side = (np.cumsum(case["branch_is"]) - 1)[rows[live]], sides[live]
    base_kv = case["bus"][case["branch"][kept, side].real.astype(int), idx_bus.BASE_KV]
    percent = 100 * case["baseMVA"] / (3**0.5 * base_kv * ka[live])
    currents = sparse.vstack([case["Yf"], case["Yt"]], "csr")
    places = live, kept + side * len(case["branch"])
    return sparse.csr_array((percent, places), (len(rows), currents.shape[0])) @ currents


def solved_loading(net: pandapowerNet) -> np.ndarray:
    """Each branch's loading in percent, after pandapower's own power flow."""
    rows, sides, ka = read_ratings(net)
    return np.nan_to_num(100 * internals.currents_ka(net)[rows, sides] / ka).max(axis=0)
