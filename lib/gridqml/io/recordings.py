"""Recorded waveforms: COMTRADE, CSV and Excel."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from gridqml.io.comtrade import read_comtrade
from gridqml.io.numbers import tidy
from gridqml.io.tables import Source, Table, read_table
from gridqml.io.times import in_seconds, read_times, time_columns

# "false" means false data beside a word for normal, and otherwise that there is no attack.
_NORMAL = ["0", "normal", "benign", "natural", "clean", "ok", "none", "no", "false", "falsch"]
_MOST_KINDS = 50


def read_recording(
    path: Source,
    encoding: str | None = None,
    sample_rate: float | None = None,
    labels: str | None = None,
) -> pd.DataFrame:
    """A recording, with its time in seconds as the index and a column for each analog channel.

    A missing sample is NaN, and a warning counts them. ``attrs["units"]`` holds each channel's
    unit, as far as the file gives it. ``book/reference/own-recording.md`` describes the formats.

    Args:
        path: A file, or a DataFrame with the time as a column or as its index.
        encoding: That of the file's text, such as ``cp1251``, if its names come out wrong.
        sample_rate: In Hz. It stands in for a time column, and overrides one.
        labels: The name of a column, or of a COMTRADE status channel, that marks false data. It
            becomes the last column, with 0 for a normal sample and 1 for a false one.

    Raises:
        ValueError: Says what is wrong with the file.
    """
    if sample_rate is not None and not 0 < sample_rate < math.inf:
        raise ValueError(f"sample_rate must be a positive number of Hz, not {sample_rate}.")
    if isinstance(path, pd.DataFrame) or Path(path).suffix.lower() not in (".cfg", ".cff"):
        table = read_table(path, encoding)
        timed = time_columns(table)
    else:
        table, timed = read_comtrade(Path(path).expanduser(), encoding, labels), [0]
    time = _at_rate(table, sample_rate) if sample_rate else _own_time(table, timed)

    marks = [_find_labels(table, labels, timed)] if labels else []
    others = [k for k in range(len(table.names)) if k not in timed + marks]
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
    if labels:
        columns[labels], units[labels] = _read_labels(table, marks[0]), ""
    frame = pd.DataFrame(columns, pd.Index(time, name="time_s"), copy=False)
    frame.attrs["units"] = units
    if missing := {name: int(count) for name, count in frame.isna().sum().items() if count}:
        table.warn(f"has missing samples, which are NaN: {missing}")
    return frame


def _find_labels(table: Table, labels: str, timed: list[int]) -> int:
    names = {k: name for k, name in enumerate(table.names) if k not in timed}
    found = [k for k, name in names.items() if name == labels]
    found = found or [k for k, name in names.items() if name.casefold() == labels.casefold()]
    if len(found) != 1:
        raise ValueError(
            f"{table.source} has {len(found) or 'no'} columns named {labels!r}, and the labels "
            f"need one. The columns are: {', '.join(map(repr, names.values()))}."
        )
    return found[0]


def _read_labels(table: Table, column: int) -> np.ndarray:
    """0 where a cell says that the sample is normal, 1 elsewhere, and NaN where it is empty."""
    cells = table.cells.iloc[:, column]
    words = (
        tidy(cells.where(cells != "None", "none"))
        .str.casefold()
        .str.replace(r"^-?0[.,]0*$", "0", regex=True)
    )
    kinds = list(words.unique())
    normal = next((word for word in _NORMAL if word in kinds), None)
    false_is_data = normal not in ("0", "no", "false", "falsch") and "true" not in kinds
    attacks = [kind for kind in kinds if kind not in (_NORMAL[:-2] if false_is_data else _NORMAL)]
    is_measured = len(kinds) > _MOST_KINDS or words.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    if normal is None or not attacks or is_measured:
        raise ValueError(
            f"The labels in {cells.name!r} must mark every normal sample with 0, or with a word "
            "such as 'normal', and every false one with 1, or with its kind of attack. They hold: "
            f"{', '.join(kinds[:6]) or 'nothing'}{', …' * (len(kinds) > 6)}."
        )
    if len(attacks) > 1:
        table.warn(f"has several kinds of label, and all of these count as attacks: {attacks}")
    return words.isin(attacks).astype(float).reindex(cells.index).to_numpy()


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
