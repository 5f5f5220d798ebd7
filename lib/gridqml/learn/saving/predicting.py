"""A saved model of a whole grid, run on profiles with no power flow."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gridqml.grid import Layout, simbench
from gridqml.grid.networks import open_net
from gridqml.grid.profile_files import read_columns
from gridqml.grid.profiles import Series, read_series
from gridqml.grid.quantities import QUANTITIES
from gridqml.grid.voltage_table import voltage_table
from gridqml.io.tables import Table, read_table
from gridqml.io.times import read_times, time_columns
from gridqml.learn.saving.files import SavedModel

OUTSIDE = "outside_training_range"


def predict_profiles(model: SavedModel, profiles: str, encoding: str | None = None) -> pd.DataFrame:
    """The table that ``solve_profiles`` gives, with the column ``outside_training_range``.

    Args:
        profiles: A table of the elements' profiles, or of the model's own features as in the fair
            trial's ``dataset.csv``. Or a SimBench code or net, for the profiles that it carries.
    """
    if not (layout := model.layout) or not model.training_range:
        raise ValueError(
            f"The model {model.name!r} was saved without its grid, so it cannot read profiles. "
            "Give save_model the dataset from trial_rows."
        )
    if simbench.CODE.fullmatch(profiles) or profiles.lower().endswith(".json"):
        times, complete, x = _from_elements(layout, _carried(layout, profiles))
    elif set((file := read_table(profiles, encoding)).names) & set(
        layout.feature_names[: 2 * len(layout.buses)]
    ):
        times, complete, x = _from_features(layout, file, model.training_range[:2])
    else:
        times, complete, x = _from_elements(layout, Series(*read_columns(layout.tables, file)))
    if not complete.any():
        raise ValueError(f"{profiles} has no complete row.")
    table = voltage_table(
        times, complete, layout.tables["bus"].index, *layout.voltages(x, model.predict(x))
    )
    outside = np.full(len(times), "", object)
    outside[complete] = model.training_range.outside(x)
    table.insert(1, OUTSIDE, outside)
    return table


def _carried(layout: Layout, source: str) -> Series:
    net = open_net(source)[1]
    for table in ("load", "sgen", "storage", "gen"):
        if net[table].bus.to_dict() != layout.tables[table].bus.to_dict() or not net[
            table
        ].index.equals(layout.tables[table].index):
            raise ValueError(f"{source} is not the model's grid: their tables {table!r} differ.")
    return read_series(net, None)


def _from_elements(layout: Layout, series: Series) -> tuple[pd.Series, np.ndarray, np.ndarray]:
    tables = {name: table.copy() for name, table in layout.tables.items()}
    series.unscale(tables)
    moving = set(layout.moving)
    for (name, row), values in series.columns.items():
        table, column, _ = quantity = QUANTITIES[name]
        fixed = quantity.base(tables)[row]
        if (name, row) not in moving and (abs(values - fixed) > 1e-5 * abs(fixed) + 1e-9).any():
            raise _never_varied(f"{column} of {table} {tables[table].index[row]}", fixed)
    own = replace(layout, tables=tables)
    return series.times, series.complete, own.features(series.cases(tables))


def _from_features(
    layout: Layout, file: Table, bounds: tuple
) -> tuple[pd.Series, np.ndarray, np.ndarray]:
    low, high = np.multiply(bounds, layout.units)
    x, places = np.tile(low, (len(file.cells), 1)), {name: k for k, name in enumerate(file.names)}
    for name in set(file.names) - {*layout.feature_names}:
        if name.startswith(("p_mw_", "q_mvar_")):
            raise _never_varied(name, 0)
    for k, name in enumerate(layout.feature_names):
        if name in places:
            x[:, k] = file.numbers(places[name])
        elif high[k] > low[k]:
            raise ValueError(
                f"{file.source} gives the buses' powers, but lacks the column {name!r}."
            )
        if high[k] == low[k] and (abs(x[:, k] - low[k]) > 1e-5 * abs(low[k]) + 1e-9).any():
            raise _never_varied(name, low[k])
    timed = time_columns(
        file, others=[k for name, k in places.items() if name in layout.feature_names]
    )
    given = timed and file.cells.iloc[:, timed[0]].notna().all()
    times = read_times(file, timed).reset_index(drop=True) if given else pd.Series(range(len(x)))
    complete = np.isfinite(x).all(1)
    return times, complete, x[complete] / layout.units


def _never_varied(what: str, value: float) -> ValueError:
    return ValueError(
        f"The profiles change the {what}, which stayed at {value:g} in the model's training. "
        "It cannot know the effect. Use gridqml solve, or train on profiles in which that varies."
    )
