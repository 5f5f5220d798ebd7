"""Cases grouped by their taps, lines and switches, each group with a grid of its own."""

import copy
from collections.abc import Iterator

import numpy as np

from gridqml.grid.grids import Grid, solved_grid
from gridqml.grid.quantities import QUANTITIES, Cases, label, put

_BUSES_KEPT = 20_000  # over all the topologies that a grid remembers


def by_topology(grid: Grid, cases: Cases) -> Iterator[tuple[np.ndarray, Grid]]:
    """The positions of the cases that share a topology, and the grid with that topology."""
    given = {name: cases.values(grid.net, name) for name in cases.given("topology")}
    states = np.hstack([np.empty((len(cases.p_mw), 0)), *given.values()])
    base = np.concatenate([[], *(QUANTITIES[name].base(grid.net) for name in given)])
    changes = np.nan_to_num(states - base)
    changes = changes[:, changes.any(0)]
    if not changes.size:
        yield np.arange(len(states)), grid
        return
    _, firsts, groups = np.unique(changes, axis=0, return_index=True, return_inverse=True)
    for group, first in enumerate(firsts):
        settings = {name: array[first] for name, array in given.items()}
        variant = _variant(grid, settings) if changes[first].any() else grid
        yield np.flatnonzero(groups == group), variant


def _variant(grid: Grid, settings: dict[str, np.ndarray]) -> Grid:
    key, kept = tuple((name, values.tobytes()) for name, values in settings.items()), grid._variants
    if key not in kept:
        net = copy.deepcopy(grid.net)
        net.pop("profiles", None)
        for name, values in settings.items():
            put(net, name, values)
        if len(kept) > max(2, min(64, _BUSES_KEPT // len(net.bus))):
            del kept[next(iter(kept))]
        try:
            kept[key] = solved_grid(grid.name, net)
        except ValueError as error:
            changes = (
                label(net, QUANTITIES[name].table, row)
                for name, values in settings.items()
                for row in np.flatnonzero(QUANTITIES[name].differs(grid.net, values)).tolist()
            )
            raise ValueError(f"With a change to {', '.join(changes)}, {error}") from None
    return kept[key]
