"""Recorded waveforms: COMTRADE, CSV and Excel."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from gridqml.io.comtrade import read_comtrade
from gridqml.io.tables import Source, Table, read_table
from gridqml.io.times import in_seconds, read_times, time_columns


def read_recording(
    path: Source, encoding: str | None = None, sample_rate: float | None = None
) -> pd.DataFrame:
    """A recording, with its time in seconds as the index and a column for each analog channel.

    A missing sample is NaN, and a warning counts them. ``attrs["units"]`` holds each channel's
    unit, as far as the file gives it. ``book/reference/own-recording.md`` describes the formats.

    Args:
        path: A file, or a DataFrame with the time as a column or as its index.
        encoding: That of the file's text, such as ``cp1251``, if its names come out wrong.
        sample_rate: In Hz. It stands in for a time column, and overrides one.

    Raises:
        ValueError: Says what is wrong with the file.
    """
    if sample_rate is not None and not 0 < sample_rate < math.inf:
        raise ValueError(f"sample_rate must be a positive number of Hz, not {sample_rate}.")
    if isinstance(path, pd.DataFrame) or Path(path).suffix.lower() not in (".cfg", ".cff"):
        table = read_table(path, encoding)
        timed = time_columns(table)
    else:
        table, timed = read_comtrade(Path(path).expanduser(), encoding), [0]
    time = _at_rate(table, sample_rate) if sample_rate else _own_time(table, timed)

    others = [k for k in range(len(table.names)) if k not in timed]
    if words := [k for k in others if table.is_text(k)]:
        table.warn(f"has columns with no numbers, left out: {[table.names[k] for k in words]}")
    seen: Counter[str] = Counter()
    columns, units = {}, {}
    for k in (k for k in others if k not in words):
        seen[name := table.names[k] or f"column {k + 1}"] += 1
        name += f" ({seen[name]})" * (seen[name] > 1)
        columns[name], units[name] = table.numbers(k).to_numpy(float), table.units[k]
    if not columns:
        raise ValueError(f"{table.source} has no analog channel.")
    frame = pd.DataFrame(columns, pd.Index(time, name="time_s"), copy=False)
    frame.attrs["units"] = units
    if missing := {name: int(count) for name, count in frame.isna().sum().items() if count}:
        table.warn(f"has missing samples, which are NaN: {missing}")
    return frame


def _at_rate(table: Table, sample_rate: float) -> np.ndarray:
    if empty := np.ptp(table.cells.index) + 1 - len(table.cells):
        table.warn(f"has {empty:,} empty rows among its samples, which take up no time.")
    return np.arange(len(table.cells)) / sample_rate


def _own_time(table: Table, timed: list[int]) -> np.ndarray:
    if not timed:
        raise ValueError(
            f"{table.source} has no time column. Give its sample_rate, or name a column 'time', "
            "with a unit if it is not seconds, as in 'time (ms)'. The columns are: "
            f"{', '.join(map(repr, table.names))}."
        )
    time = in_seconds(table, timed[0], read_times(table, timed))
    if (stalls := time.diff() <= 0).any():
        line = stalls.idxmax()
        fault = "runs backwards" if time.diff()[line] else "stands still"
        raise table.refuse(
            line,
            f"the time {fault}, at {time[line]:g} s. If the samples are evenly spaced, give their "
            "sample_rate.",
        )
    return time.to_numpy(float)


def example_recording(seed: int, seconds: float = 2.0) -> pd.DataFrame:
    """Three phases of 230 V at about 50 Hz, sampled at 3,200 Hz, with harmonics, noise and a sag.

    From 0.20 to 0.26 s phase a sags by 30%, and the others by 10%.
    """
    rng, time = np.random.default_rng([seed, 12]), np.arange(round(3200 * seconds)) / 3200
    phase = 2 * np.pi * (rng.normal(50, 0.02) * time[:, None] + rng.random() - np.arange(3) / 3)
    waves = np.sin(phase) + 0.03 * np.sin(5 * phase) + 0.02 * np.sin(7 * phase)
    waves *= 1 - np.outer((time >= 0.2) & (time < 0.26), [0.3, 0.1, 0.1])
    volts = 230 * 2**0.5 * (waves + rng.normal(0, 0.01, waves.shape))
    frame = pd.DataFrame(volts, pd.Index(time, name="time_s"), ["Va", "Vb", "Vc"])
    frame.attrs["units"] = dict.fromkeys(frame, "V")
    return frame
