"""What the columns of a whole-grid model's rows mean. None of it needs a power flow."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from gridqml.grid.equations import wrapped
from gridqml.grid.grids import Grid
from gridqml.grid.profiles import varying
from gridqml.grid.quantities import DRAWS, NAMES, QUANTITIES, Cases, Key, at_base

_DESCRIBING = ["name", "bus", "in_service", "scaling", "tap_min", "tap_max"]


@dataclass(frozen=True, eq=False)
class Layout:
    """From cases to a model's features, and from its outputs to the voltages at all buses.

    With n ``buses``, the features are each one's p, then its q, in per unit with generation
    negative, and then the ``settings``. The outputs are magnitudes in pu, then angles in degrees.

    Attributes:
        tables: The columns of the net's tables that say what and where each element is. The table
            ``bus`` has the base case's voltages.
        buses: The ids of the buses that have supply, less the external grids'.
        settings: The set points, taps, lines and switches that are features.
        moving: Each quantity and element that changes in the training period.
        held: Each that does not, and yet differs from the net's value, with the value that it has.
    """

    tables: dict[str, pd.DataFrame]
    base_mva: float
    buses: list[int]
    settings: list[Key]
    moving: list[Key]
    held: list[tuple[str, int, float]]

    @classmethod
    def of(cls, grid: Grid, cases: Cases | None = None, training: int | None = None) -> "Layout":
        """That of these cases, of which the first are for ``training``. By default loads change."""
        net, tables = grid.net, {}
        for table in dict.fromkeys(quantity.table for quantity in QUANTITIES.values()):
            kept = [*_DESCRIBING, *(column for of, column in NAMES if of == table)]
            tables[table] = net[table][net[table].columns.intersection(kept)].copy()
        tables["bus"] = pd.DataFrame(grid.base_voltage.T, net.bus.index, ["vm_pu", "va_degree"])
        cases = at_base(net, 2).take(np.s_[:], [[1], [2]]) if cases is None else cases
        moving = varying(trained := cases.take(np.s_[:training]))
        settings = [
            (name, row)
            for name, array in cases.given("set point", "topology").items()
            for row in np.flatnonzero(QUANTITIES[name].differs(net, array).any(0)).tolist()
        ]
        changing = set(moving)
        held = [
            (name, row, float(array[0, row]))
            for name, array in trained.given().items()
            for row in np.flatnonzero(QUANTITIES[name].differs(net, array[0])).tolist()
            if (name, row) not in changing
        ]
        buses = net.bus.index[grid.state_buses].tolist()
        return cls(tables, float(net.sn_mva), buses, settings, moving, held)

    @property
    def feature_names(self) -> list[str]:
        """Those of the features, once they are multiplied by ``units``."""
        powers = [f"{unit}_bus_{bus}" for unit in ("p_mw", "q_mvar") for bus in self.buses]
        quantities = ((QUANTITIES[name], row) for name, row in self.settings)
        return powers + [
            f"{q.column}_{q.table}_{self.tables[q.table].index[k]}" for q, k in quantities
        ]

    @property
    def output_names(self) -> list[str]:
        return [f"{unit}_bus_{bus}" for unit in ("vm_pu", "va_degree") for bus in self.buses]

    @property
    def units(self) -> np.ndarray:
        """What turns each feature into the unit of its name."""
        return np.repeat([self.base_mva, 1], [2 * len(self.buses), len(self.settings)])

    def features(self, cases: Cases) -> np.ndarray:
        """(cases, features)"""
        powers = np.zeros((2, len(cases.p_mw), len(self.buses)))
        for name, (table, column, kind) in QUANTITIES.items():
            if kind == "power":
                elements = self.tables[table]
                places = pd.Index(self.buses).get_indexer(elements.bus)
                live = np.flatnonzero((places >= 0) & elements.in_service.to_numpy(bool))
                scale = DRAWS[table] * elements.scaling.to_numpy(float)[live] / self.base_mva
                to_bus = sparse.csr_array(
                    (scale, (live, places[live])), (len(elements), len(self.buses))
                )
                powers[int(column == "q_mvar")] += cases.values(self.tables, name) @ to_bus
        settings = (cases.values(self.tables, name)[:, [row]] for name, row in self.settings)
        return np.hstack([*powers, *settings])

    def settings_of(self, x: np.ndarray) -> Cases:
        """Cases with these features' settings, and the base case's powers."""
        cases, arrays = at_base(self.tables, len(x)), dict[str, np.ndarray]()
        for (name, row), values in zip(self.settings, x.T[2 * len(self.buses) :], strict=True):
            if name not in arrays:
                arrays[name] = cases.values(self.tables, name).copy()
            arrays[name][:, row] = values
        return cases._replace(**arrays)

    def voltages(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From features and outputs to ``vm_pu`` and ``va_degree`` (cases, all the net's buses)."""
        buses, slack = self.tables["bus"], self.tables["ext_grid"]
        vm, va = (np.tile(buses[name].to_numpy(float), (len(y), 1)) for name in buses)
        places, live = buses.index.get_indexer(self.buses), slack.in_service.to_numpy(bool)
        vm[:, places], va[:, places] = np.hsplit(y, 2)
        if any(name == "ext_grid_vm_pu" for name, _ in self.settings):
            held = self.settings_of(x).values(self.tables, "ext_grid_vm_pu")
            vm[:, buses.index.get_indexer(slack.bus[live])] = held[:, live]
        return vm, wrapped(va)
