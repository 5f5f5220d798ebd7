"""Grids, their power flow, and the datasets made from it."""

from gridqml.grid.networks import Grid, load_grid
from gridqml.grid.power_flow import PowerFlow, solve
from gridqml.grid.scenarios import Dataset, Rows, corrupt, make_dataset, make_rows, sample_loads

__all__ = [
    "Dataset",
    "Grid",
    "PowerFlow",
    "Rows",
    "corrupt",
    "load_grid",
    "make_dataset",
    "make_rows",
    "sample_loads",
    "solve",
]
