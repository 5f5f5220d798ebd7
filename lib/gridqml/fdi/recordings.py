"""Recorded waveforms: COMTRADE, CSV and Excel."""

import os
import re
import warnings
from collections import Counter
from pathlib import Path

import comtrade
import numpy as np
import pandas as pd

from gridqml.grid.spreadsheet import as_utf8, read_bytes, read_sheet

MAX_VALUES = 200_000_000
_SECONDS: dict[str, float] = {
    "": 1,
    "s": 1,
    "sec": 1,
    "second": 1,
    "seconds": 1,
    "min": 60,
    "h": 3600,
}
_SECONDS |= {"ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_SECTION = re.compile(rb"^\W*--- *file type: *([a-z]+)[^\n]*\n", re.IGNORECASE | re.MULTILINE)


def read_recording(path: str | os.PathLike) -> pd.DataFrame:
    """A recording, with its time in seconds as the index and a column for each analog channel.

    A missing sample is NaN, and a warning counts them. ``attrs["units"]`` holds each channel's
    unit, as far as the file gives it. ``book/reference/own-recording.md`` describes the formats.

    Raises:
        ValueError: Says what is wrong with the file.
    """
    path = Path(path).expanduser()
    read = _read_comtrade if path.suffix.lower() in (".cfg", ".cff") else _read_table
    time, channels, units = read(path)
    if not channels:
        raise ValueError(f"{path} has no analog channel.")
    steps = np.diff(time.to_numpy())
    if (steps <= 0).any():
        k = int(np.argmax(steps <= 0))
        raise ValueError(
            f"{path}, {time.index.name} {time.index[k + 1]}: the time "
            f"{'runs backwards' if steps[k] else 'stands still'}, at {time.iloc[k + 1]:g} s."
        )
    seen: Counter[str] = Counter()
    columns = {}
    for name, values in channels:  # a repeated name gets a number
        seen[name] += 1
        columns[name if seen[name] == 1 else f"{name} ({seen[name]})"] = values
    frame = pd.DataFrame(columns, pd.Index(time.to_numpy(), name="time_s"), copy=False)
    frame.attrs["units"] = dict(zip(columns, units, strict=True))
    if missing := {name: int(count) for name, count in frame.isna().sum().items() if count}:
        warnings.warn(f"{path.name} has missing samples, which are NaN: {missing}", stacklevel=2)
    return frame


Parts = tuple[pd.Series, list[tuple[str, np.ndarray]], list[str]]
"""The times, indexed by their place in the file; each channel's name and values; their units."""


def _read_table(path: Path) -> Parts:
    sheet = read_sheet(path)
    if not (timed := sheet.time_columns()):
        raise ValueError(
            f"{path} has no time column. Name one 'time', with a unit if it is not seconds, as in "
            f"'time (ms)'. The columns are: {', '.join(map(repr, sheet.cells.columns))}."
        )
    time = sheet.times()
    if time.dtype.kind == "M":
        time = (time - time.iloc[0]) / pd.Timedelta(seconds=1)
    else:
        _, *suffix = re.split(r"[\s_/]+", sheet.cells.columns[timed[0]].lower())
        unit = sheet.units[timed[0]].lower() or "".join(suffix[-1:]).strip("()[]")
        if unit not in _SECONDS:
            raise ValueError(f"The time in {path} has the unit {unit!r}. Use s, ms, us or ns.")
        time = time * _SECONDS[unit]
    words = [k for k in range(len(sheet.units)) if k not in timed and sheet.is_text(k)]
    if words:
        left_out = list(sheet.cells.columns[words])
        warnings.warn(
            f"{path.name} has columns with no numbers, left out: {left_out}", stacklevel=3
        )
    others = [k for k in range(len(sheet.units)) if k not in timed + words]
    channels = [(sheet.cells.columns[k] or f"column {k + 1}", sheet.numbers(k)) for k in others]
    return time.rename_axis("line"), channels, [sheet.units[k] for k in others]


def _read_comtrade(path: Path) -> Parts:
    text, data, data_path = _comtrade_parts(path)
    options = {"ignore_warnings": True, "use_numpy_arrays": True, "use_double_precision": True}
    record = comtrade.Comtrade(**options)
    try:
        record.cfg.read(text)
        count, width = record.cfg.sample_rates[-1][1], record.cfg.channels_count
    except Exception as error:  # the package raises whatever its parsing meets
        raise ValueError(f"{path} is not a COMTRADE configuration: {error}") from None
    if count * width > MAX_VALUES:
        raise ValueError(f"{path} holds {count * width:,} values, and the limit is {MAX_VALUES:,}.")
    if record.cfg.ft.upper() == "ASCII":
        data = data.removeprefix(b"\xef\xbb\xbf").strip(b"\x1a \r\n")
        if data[data.rfind(b"\n") + 1 :].count(b",") <= width:
            raise ValueError(f"{data_path} is truncated: its last line is incomplete.")
    try:
        record = comtrade.Comtrade(**options)
        record.read(text, data)
    except (ValueError, IndexError, comtrade.ComtradeError) as error:
        raise ValueError(f"{data_path}{_bad_line(data, width)} cannot be read: {error}") from None

    time = pd.Series(record.time, pd.RangeIndex(1, count + 1, name="sample"))
    if count > 1 and time.iloc[-1] == 0:  # the package pads a short file with zeros
        found = len(np.trim_zeros(record.time, "b"))
        raise ValueError(f"{data_path} is truncated: it has {found:,} of {count:,} samples.")
    analog = record.cfg.analog_channels
    channels = [(each.name, values) for each, values in zip(analog, record.analog, strict=True)]
    return time, channels, [each.uu for each in analog]


def _comtrade_parts(path: Path) -> tuple[str, bytes, Path]:
    """The configuration, the samples, and the file that holds those."""
    contents = read_bytes(path)
    if path.suffix.lower() == ".cfg":
        for other in path.parent.iterdir():
            if other.stem == path.stem and other.suffix.lower() == ".dat":
                return as_utf8(path, contents).decode(), read_bytes(other), other
        raise ValueError(f"{path} has no {path.stem}.dat beside it, which holds the samples.")
    _, *parts = _SECTION.split(contents, maxsplit=4)
    sections = dict(zip(map(bytes.upper, parts[::2]), parts[1::2], strict=True))
    if not sections.keys() >= {b"CFG", b"DAT"}:
        raise ValueError(f"{path} is not a COMTRADE file with a CFG and a DAT section.")
    return as_utf8(path, sections[b"CFG"]).decode(), sections[b"DAT"], path


def _bad_line(data: bytes, width: int) -> str:
    whole = re.compile(rb"\s*\d+\s*,[\d\s.]*(,\s*[-+.\deE]+\s*){%d}" % width)
    lines = (k for k, line in enumerate(data.splitlines(), 1) if not whole.fullmatch(line))
    return f", line {next(lines, '?')} of the samples,"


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
