"""All that may change from case to case, and where a pandapower net holds it."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Tables: TypeAlias = Mapping[str, Any]
"""A net, or just its tables of elements."""

Key = tuple[str, int]
"""A quantity's name, and an element's row."""


class Quantity(NamedTuple):
    """A column of one of a net's tables. A change of ``topology`` changes the admittances."""

    table: str
    column: str
    kind: Literal["power", "set point", "topology"]

    def base(self, net: Tables) -> np.ndarray:
        return net[self.table][self.column].to_numpy(float, na_value=np.nan)

    def differs(self, net: Tables, values: np.ndarray) -> np.ndarray:
        """Whether each value is another than the net's. A NaN on either side is not."""
        return abs(values - self.base(net)) > 0


QUANTITIES = {
    "p_mw": Quantity("load", "p_mw", "power"),
    "q_mvar": Quantity("load", "q_mvar", "power"),
} | {
    f"{quantity.table}_{quantity.column}": quantity
    for quantity in [
        Quantity("sgen", "p_mw", "power"),
        Quantity("sgen", "q_mvar", "power"),
        Quantity("storage", "p_mw", "power"),
        Quantity("storage", "q_mvar", "power"),
        Quantity("gen", "p_mw", "set point"),
        Quantity("gen", "vm_pu", "set point"),
        Quantity("ext_grid", "vm_pu", "set point"),
        Quantity("trafo", "tap_pos", "topology"),
        Quantity("trafo3w", "tap_pos", "topology"),
        Quantity("line", "in_service", "topology"),
        Quantity("trafo", "in_service", "topology"),
        Quantity("switch", "closed", "topology"),
    ]
}
NAMES = {quantity[:2]: name for name, quantity in QUANTITIES.items()}
"""From a table and its column to the quantity's name."""

TAPS = ("trafo_tap_pos", "trafo3w_tap_pos")
"""The quantities that are tap positions."""

DRAWS = {"load": 1, "sgen": -1, "storage": 1, "gen": -1}
"""The sign with which each table's power leaves its bus."""


class Cases(NamedTuple):
    """The arguments of ``solve``: a row for each case, and a column for each element.

    What is None stays at its base value. A tap position of NaN is left to its controller.
    """

    p_mw: np.ndarray
    q_mvar: np.ndarray
    sgen_p_mw: np.ndarray
    sgen_q_mvar: np.ndarray
    storage_p_mw: np.ndarray | None = None
    storage_q_mvar: np.ndarray | None = None
    gen_p_mw: np.ndarray | None = None
    gen_vm_pu: np.ndarray | None = None
    ext_grid_vm_pu: np.ndarray | None = None
    trafo_tap_pos: np.ndarray | None = None
    trafo3w_tap_pos: np.ndarray | None = None
    line_in_service: np.ndarray | None = None
    trafo_in_service: np.ndarray | None = None
    switch_closed: np.ndarray | None = None

    def given(self, *kinds: str) -> dict[str, np.ndarray]:
        """The arrays that are not None, by name: all of them, or those of some kinds."""
        return {
            name: array
            for name, array in self._asdict().items()
            if array is not None and (not kinds or QUANTITIES[name].kind in kinds)
        }

    def values(self, net: Tables, name: str) -> np.ndarray:
        """One quantity, at its base values if it is None. The array may be read-only."""
        if (array := getattr(self, name)) is None:
            return np.broadcast_to(base := QUANTITIES[name].base(net), (len(self.p_mw), len(base)))
        if name in TAPS:
            return np.where(np.isnan(array), QUANTITIES[name].base(net), array)
        return array

    def take(self, rows: Any, load_factor: ArrayLike = 1) -> "Cases":
        """Some of the cases, with their loads multiplied."""
        some = Cases(**{name: array[rows] for name, array in self.given().items()})
        return some._replace(p_mw=some.p_mw * load_factor, q_mvar=some.q_mvar * load_factor)


def at_base(net: Tables, count: int) -> Cases:
    """The base case, ``count`` times."""
    return Cases(*(np.tile(QUANTITIES[name].base(net), (count, 1)) for name in Cases._fields[:4]))


def checked(net: Tables, given: Mapping[str, ArrayLike | None]) -> Cases:
    """Arrays by name, as cases. What does not fit the net is refused."""
    arrays: dict[str, Any] = {}
    for name, values in given.items():
        table, base = QUANTITIES[name].table, QUANTITIES[name].base(net)
        if values is None and table != "load":
            continue
        array = arrays[name] = np.atleast_2d(np.asarray(values, float))
        if array.ndim != 2 or array.shape[1] != len(base):
            raise ValueError(
                f"{name} must have the shape (cases, {len(base)}), a column for each row of "
                f"grid.net.{table}, not {np.asarray(values).shape}."
            )
        if len(array) != len(arrays["p_mw"]):
            raise ValueError(
                f"p_mw holds {len(arrays['p_mw'])} cases, but {name} holds {len(array)}."
            )
        if name in TAPS and "controller" in net and net["controller"].in_service.any():
            array = np.where(np.isnan(array).all(axis=0), base, array)
        if fault := first_fault(net, name, array):
            raise ValueError(f"{name}[{fault[0]}, {fault[1]}] is {fault[2]}.")
    for name in ("sgen_p_mw", "sgen_q_mvar"):
        base = QUANTITIES[name].base(net)
        arrays.setdefault(name, np.broadcast_to(base, (len(arrays["p_mw"]), len(base))))
    return Cases(**arrays)


def first_fault(net: Tables, name: str, array: np.ndarray) -> tuple[int, int, str] | None:
    """The case and the element of a value that a quantity cannot take, with it and the reason."""
    table, column, _ = quantity = QUANTITIES[name]
    faults = {"not a finite number": ~np.isfinite(array)}
    if column == "vm_pu":
        faults["which is no voltage set point in pu"] = (array < 0.5) | (array > 1.5)
    elif column in ("in_service", "closed"):
        faults["and must be 1 or 0"] = (array != 0) & (array != 1)
    elif column == "tap_pos":
        base, (low, high) = quantity.base(net), net[table][["tap_min", "tap_max"]].to_numpy(float).T
        moved = (array != base) & ~(np.isnan(array) & np.isnan(base))
        faults["beyond the transformer's tap_min and tap_max"] = (array < low) | (array > high)
        faults = {reason: moved & wrong for reason, wrong in faults.items()}
    for reason, wrong in faults.items():
        if wrong.any():
            case, element = np.argwhere(wrong)[0]
            return case, element, f"{array[case, element]:g}, {reason}"
    return None


def listed_in(keys: Iterable[Key], name: str, count: int) -> np.ndarray:
    """For each of ``count`` elements, whether the pair of this quantity and its row is a key."""
    return np.isin(np.arange(count), [row for quantity, row in keys if quantity == name])


def label(net: Tables, table: str, row: int) -> str:
    """An element as a message names it: its table and id, and its name if it has one."""
    name = net[table].name.iloc[row]
    named = f" ({str(name)!r})" if pd.notna(name) and str(name).strip() else ""
    return f"{table} {net[table].index[row]}{named}"


def put(net: Tables, name: str, values: np.ndarray) -> None:
    """Write one case's values of a quantity into a net."""
    table, column, _ = QUANTITIES[name]
    net[table][column] = values.astype(bool if column in ("in_service", "closed") else float)
