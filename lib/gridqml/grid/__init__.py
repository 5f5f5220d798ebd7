"""Grids, their power flow, and the datasets made from it."""

from gridqml.grid.cases import Cases, Physics, base_cases, sample_cases, state_rows
from gridqml.grid.estimation import Meters
from gridqml.grid.networks import Grid, Scales, load_grid
from gridqml.grid.power_flow import PowerFlow, solve
from gridqml.grid.profiles import read_profiles
from gridqml.grid.scenarios import Dataset, Rows, corrupt, make_dataset, make_rows, sample_loads

__all__ = [
    "Cases",
    "Dataset",
    "Grid",
    "Meters",
    "Physics",
    "PowerFlow",
    "Rows",
    "Scales",
    "base_cases",
    "corrupt",
    "load_grid",
    "make_dataset",
    "make_rows",
    "read_profiles",
    "sample_cases",
    "sample_loads",
    "solve",
    "state_rows",
]
