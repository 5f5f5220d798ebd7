"""SimBench's benchmark grids, and the year of profiles that they carry."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandapower.auxiliary import pandapowerNet

from gridqml.grid.quantities import NAMES

CODE = re.compile(r"1-[\w.]+-[\w.]*-[\w.]*-\d-(no_)?sw")
_SOURCES = {"load": ["load"], "storage": ["storage"]}
_SOURCES |= {table: ["powerplants", "renewables"] for table in ("sgen", "gen")}


def simbench_net(code: str) -> pandapowerNet:
    """The net of a SimBench code, such as ``1-MV-rural--2-sw``."""
    try:
        import simbench
    except ImportError:
        raise ValueError(
            f"{code!r} is a SimBench code, which needs the simbench package. In the clone, run: "
            'pip install --constraint constraints.txt ".[simbench]"'
        ) from None
    if code not in simbench.collect_all_simbench_codes():
        raise ValueError(f"SimBench has no grid {code!r}. One that it has is '1-MV-rural--2-sw'.")
    return simbench.get_simbench_net(code)


def carries_profiles(net: pandapowerNet) -> bool:
    """Whether a net holds profiles in SimBench's form."""
    return isinstance(carried := net.get("profiles"), dict) and len(carried.get("load", ())) > 0


def enable_taps(net: pandapowerNet) -> None:
    """SimBench names no tap changer's type, so pandapower would ignore its position.

    Each gets the usual type, if the net has SimBench's profiles or its columns.
    """
    if carries_profiles(net) or "autoTap" in net.trafo:
        types = net.trafo.tap_changer_type.astype(object)
        net.trafo["tap_changer_type"] = types.mask(types.isna(), "Ratio")


def carried_times(net: pandapowerNet) -> pd.Series:
    times = net.profiles["load"]["time"]
    return pd.to_datetime(times, format="%d.%m.%Y %H:%M").reset_index(drop=True)


def carried_columns(net: pandapowerNet) -> Iterator[tuple[tuple[str, int], np.ndarray]]:
    """For each quantity and element with a profile, its base value times that profile."""
    for table, sources in _SOURCES.items():
        frames = [net.profiles.get(source, {}) for source in sources]
        relative = {name: column for frame in frames for name, column in frame.items()}
        suffixes = {"p_mw": "_pload", "q_mvar": "_qload"} if table == "load" else {"p_mw": ""}
        for row, profile in enumerate(net[table].get("profile", ())):
            for column, suffix in suffixes.items() if pd.notna(profile) else ():
                if (name := f"{profile}{suffix}") not in relative:
                    label = net[table].index[row]
                    raise ValueError(f"The net lacks the profile {name!r} of its {table} {label}.")
                values = net[table][column].iloc[row] * relative[name].to_numpy(float)
                yield (NAMES[table, column], row), values
