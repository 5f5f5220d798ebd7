"""COMTRADE records. The package of that name reads the configuration, and we the samples."""

import io
import re
import warnings
from pathlib import Path

import comtrade
import numpy as np
import pandas as pd

from gridqml.io.columns import Table, typed_table
from gridqml.io.text import check_size, decode

MAX_VALUES = 200_000_000
_SECTION = re.compile(rb"^\W*--- *file type: *([a-z]+)[^\n]*\n", re.IGNORECASE | re.MULTILINE)
_FIRST_SAMPLES = re.compile(rb"\x01\0\0\0|\s*0*1 *,[ \d]*,.*\s+0*2 *,")
_BINARY = {"BINARY": "<i2", "BINARY32": "<i4", "FLOAT32": "<f4"}
_NO_TIMESTAMP = 0xFFFFFFFF


def find_configuration(path: Path) -> Path | None:
    """The ``.cfg`` or ``.cff`` of the record that a file belongs to, or None if it is a table."""
    if path.suffix.lower() != ".dat":
        return path if path.suffix.lower() in (".cfg", ".cff") else None
    if configuration := _beside(check_size(path), ".cfg"):
        return configuration
    with path.open("rb") as file:
        if _FIRST_SAMPLES.match(file.read(2**16)):
            raise ValueError(f"{path} holds COMTRADE's raw counts, and needs its {path.stem}.cfg.")
    return None


def _beside(path: Path, suffix: str) -> Path | None:
    namesakes = (other for other in path.parent.iterdir() if other.stem == path.stem)
    return next((other for other in namesakes if other.suffix.lower() == suffix), None)


def read_comtrade(path: Path, encoding: str | None, status: str | None = None) -> Table:
    """The time in seconds, the analog channels, and the ``status`` channel of that name, if any.

    A missing sample is NaN.
    """
    text, data, data_path = _parts(path)
    config = comtrade.Cfg(ignore_warnings=True)
    try:
        config.read(decode(text, encoding).strip())
    except Exception as error:  # the package raises whatever its parsing meets
        raise ValueError(f"{path} is not a COMTRADE configuration: {error}") from None
    count, kind = config.sample_rates[-1][1], config.ft.upper()
    if (values := count * config.channels_count) > MAX_VALUES:
        raise ValueError(f"{path} holds {values:,} values, and the limit is {MAX_VALUES:,}.")
    if kind not in ("ASCII", *_BINARY):
        raise ValueError(f"{path} has the file type {kind!r}, which is not one of COMTRADE's.")

    flags = {
        k: channel.name
        for k, channel in enumerate(config.status_channels)
        if status and channel.name.casefold() == status.casefold()
    }
    is_text = kind == "ASCII"
    rows = _ascii(data, config, [*flags], data_path) if is_text else _binary(data, config, [*flags])
    places = rows[:, 0] - rows[:1, 0]  # a recorder that drops samples skips their numbers
    if not ((np.diff(places) > 0).all() and 2 * (np.diff(places) == 1).sum() >= len(places) - 1):
        places = np.arange(len(rows))
    if places.max(initial=-1) < count - 1:
        raise ValueError(f"{data_path} is truncated: it has {len(rows):,} of {count:,} samples.")
    if len(rows) > count:
        surplus = f"holds {len(rows):,} samples, and only the {count:,} declared ones were read."
        warnings.warn(f"{data_path.name} {surplus}", stacklevel=3)
    rows, channels = rows[:count], config.analog_channels
    columns = [_times(config, places[:count], rows[:, 1], data_path)]
    for raw, channel in zip(rows.T[2:], channels, strict=False):
        missing = np.isin(raw, _marks(config, channel)) | ~np.isfinite(raw)
        columns.append(np.where(missing, np.nan, channel.a * raw + channel.b))
    columns += list(rows.T[2 + len(channels) :])
    headers = [("time", "s"), *((channel.name, channel.uu) for channel in channels)]
    headers += [(name, "") for name in flags.values()]
    cells = pd.DataFrame(np.transpose(columns), pd.RangeIndex(1, len(rows) + 1))
    return typed_table(str(path), cells, headers)


def _parts(path: Path) -> tuple[bytes, bytes, Path]:
    """The configuration, the samples, and the file that holds those."""
    contents = check_size(path).read_bytes()
    if path.suffix.lower() == ".cfg":
        if samples := _beside(path, ".dat"):
            return contents, check_size(samples).read_bytes(), samples
        raise ValueError(f"{path} has no {path.stem}.dat beside it, which holds the samples.")
    _, *parts = _SECTION.split(contents, maxsplit=4)
    sections = dict(zip(map(bytes.upper, parts[::2]), parts[1::2], strict=True))
    if not sections.keys() >= {b"CFG", b"DAT"}:
        raise ValueError(f"{path} is not a COMTRADE file with a CFG and a DAT section.")
    return sections[b"CFG"], sections[b"DAT"], path


def _ascii(data: bytes, config: comtrade.Cfg, flags: list[int], path: Path) -> np.ndarray:
    """Each sample's number, timestamp, analog values and these status channels, as stored."""
    lines = data.removeprefix(b"\xef\xbb\xbf").replace(b"\x1a", b"").splitlines()
    filled = {k: line for k, line in enumerate(lines, 1) if line.strip()}
    short = next((k for k, line in filled.items() if line.count(b",") <= config.channels_count), 0)
    if short == max(filled, default=0):
        raise ValueError(f"{path} is truncated: its last line is incomplete.")
    if short:
        raise ValueError(f"{path}, line {short} of the samples, has too few values.")
    cells = pd.read_csv(
        io.BytesIO(b"\n".join(filled.values())),
        header=None,
        usecols=[*range(2 + config.analog_count), *(2 + config.analog_count + k for k in flags)],
        skipinitialspace=True,
        low_memory=False,
        encoding="latin-1",
    )
    rows = cells.apply(pd.to_numeric, errors="coerce")
    if (bad := (rows.isna() & cells.notna()).any(axis=1)).any():
        raise ValueError(f"{path}, line {list(filled)[bad.idxmax()]} of the samples, holds text.")
    return rows.to_numpy(float)


def _binary(data: bytes, config: comtrade.Cfg, flags: list[int]) -> np.ndarray:
    analog = _BINARY[config.ft.upper()], (config.analog_count,)
    status = "<u2", (-(-config.status_count // 16),)
    sample = np.dtype([("place", "<u4", (2,)), ("analog", *analog), ("status", *status)])
    samples = np.frombuffer(data, sample, len(data) // sample.itemsize)
    bits = [samples["status"][:, [k // 16]] >> k % 16 & 1 for k in flags]
    return np.hstack([samples["place"], samples["analog"], *bits], dtype=float)


def _marks(config: comtrade.Cfg, channel: comtrade.AnalogChannel) -> list[float]:
    """What marks a missing sample: this revision's mark, and others beyond the channel's range."""
    old, largest = config.rev_year == "1991", float(np.finfo(np.float32).max)
    marks: dict[str, tuple[list[float], list[float]]] = {
        "ASCII": (
            [999999] if old else [] if config.rev_year == "2013" else [99999],
            [99999, 999999],
        ),
        "BINARY": ([-1 if old else -(2**15)], [-(2**15)]),
        "BINARY32": ([-(2**31)], []),
        "FLOAT32": ([-largest, largest], []),
    }
    certain, others = marks[config.ft.upper()]
    return [*certain, *(mark for mark in others if not channel.cmin <= mark <= channel.cmax)]


def _times(config: comtrade.Cfg, places: np.ndarray, stamps: np.ndarray, path: Path) -> np.ndarray:
    """Each sample's time, from the sample rates and any gaps, or else from the timestamps."""
    tick = config.time_base * config.timemult
    seconds = np.where(stamps == _NO_TIMESTAMP, np.nan, stamps * tick)
    rates, ends = np.array(config.sample_rates).T
    if config.timestamp_critical or not rates.all():
        if np.isnan(seconds).any():
            raise ValueError(f"{path} lacks both a sample rate and some of its timestamps.")
        return seconds
    steps = np.diff(places) / rates[np.searchsorted(ends, places[1:] + 1).clip(max=len(ends) - 1)]
    # Recorders differ on which rate leads to a segment's first sample, and round their rates.
    stamped = np.diff(seconds)
    fits = len(rates) > 1 and (stamped > 0).all() and abs(np.median(stamped / steps) - 1) < 0.1
    if fits and (abs(stamped - steps) > 2 * tick).any():
        return seconds - seconds[0]
    time = np.r_[0, steps.cumsum()]
    extra = np.nan_to_num(np.diff(pd.Series(seconds - time).ffill()))
    gaps = extra > np.maximum(steps / 2, 2 * tick)
    # Timestamps in another unit, or with no meaning, disagree with the rate nearly everywhere.
    trusted = not (stamped < 0).any() and 2 * gaps.sum() < len(steps)
    return time + np.r_[0, (extra * gaps).cumsum()] if trusted else time
