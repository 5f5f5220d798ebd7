"""Random tables, saved in random ways that people and spreadsheets save them, and read back."""

import csv
import io
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gridqml.fdi import read_recording
from gridqml.io.tables import read_table
from gridqml.io.times import in_order, read_times, time_columns

DIALECTS = [(",", ".", ""), (",", ".", ","), (",", ",", ""), ("\t", ".", ","), ("\t", ",", "")]
DIALECTS += [(";", ",", ""), (";", ",", "."), (";", ",", "\xa0"), (";", ".", "'"), (";", ".", "")]
"""The delimiter, the decimal mark and the thousands separator."""
DATES = [
    "%Y-%m-%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%Y/%m/%d",
    "%d-%b-%Y",
    "%b %d, %Y",
]
CLOCKS = ["%H:%M", "%H:%M:%S", "%I:%M %p"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def save(rng, folder, header, rows, digits):
    """Rows of text, floats and NaN, with some of the things that stand around a table."""
    width, missing = len(header), pick(rng, ["", "-", "n/a", "NaN"])
    if rng.random() < 0.3:
        header, rows = (
            [*header, "Remarks"],
            [[*row, pick(rng, [""] * 9 + ["read 2x; ok"])] for row in rows],
        )
        rows[0][-1] = "new meter"
    above = pick(
        rng, [[], [["Süd 2026"]], [["Site", "North"], ["Exported", "2026-03-04 12:00"], []]]
    )
    below = pick(rng, [[], [], [["Total", *[1e5] * (width - 1)]], [[], ["End of report"]]])
    if rng.random() < 0.3:
        rows.insert(len(rows) // 2, [])
    rows = [*above, header, *rows, *below]
    if rng.random() < 0.15:
        book = openpyxl.Workbook()
        book.active.append(["Cover", 2026])
        sheet = book.create_sheet()
        for row in rows:
            sheet.append([missing if cell != cell else cell for cell in row])
        book.save(folder / "a.xlsx")
        return folder / "a.xlsx"

    delimiter, mark, thousands = pick(rng, DIALECTS)

    def written(cell):
        if isinstance(cell, str) or np.isnan(cell):
            return cell if isinstance(cell, str) else missing
        return f"{cell:,.{digits}f}".translate({ord(","): thousands, ord("."): mark})

    options = {"lineterminator": "\n", "quoting": pick(rng, [0, 0, 1])}
    text, padding = io.StringIO(), [""] * pick(rng, [0, 0, 2])
    lines = ([*map(written, row), *padding] for row in rows)
    csv.writer(text, delimiter=delimiter, **options).writerows(lines)
    encoding = pick(rng, ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    (folder / "a.csv").write_bytes(
        text.getvalue().replace("\n", pick(rng, ["\n", "\r\n", "\r"])).encode(encoding)
    )
    return folder / "a.csv"


def random_values(rng, rows):
    digits = pick(rng, [0, 1, 2, 4])
    values = rng.normal(0, pick(rng, [3, 800, 1e6]), (rows, rng.integers(1, 4))).round(digits)
    values[3:][rng.random(values[3:].shape) < 0.02] = np.nan
    return values, digits


def written_times(rng, times, step):
    """The header's cells for the time, and each row's."""
    date, clock = pick(rng, DATES), pick(rng, CLOCKS)
    starts, ends = times.strftime(f"{date} {clock}"), (times + step).strftime(f"{date} {clock}")
    midnight = (times + step).hour + (times + step).minute == 0
    forms = {
        "stamps": (["Time"], [starts]),
        "unnamed": ([""], [starts]),
        "two cells": (["Datum", "Uhrzeit"], [times.strftime(date), times.strftime(clock)]),
        "interval": (["MTU (CET)"], [starts + " - " + ends]),
        "from and to": (["from", "to"], [starts, ends]),
        "bare midnight": (
            ["time"],
            [starts.where(times != times.normalize(), times.strftime(date))],
        ),
        "24:00": (
            ["Date", "End"],
            [times.strftime(date), (times + step).strftime("%H:%M").where(~midnight, "24:00")],
        ),
        "time of day": (["time"], [times.strftime(clock)]),
        "zones": (["timestamp"], [times.map(pd.Timestamp.isoformat)]),
    }
    header, columns = forms[pick(rng, list(forms))]
    return header, list(zip(*columns, strict=True))


@pytest.mark.parametrize("batch", range(5))
def test_a_profile_keeps_its_values_and_its_order(tmp_path, batch):
    for seed in range(30 * batch, 30 * batch + 30):
        rng = np.random.default_rng(seed)
        step = pd.Timedelta(minutes=pick(rng, [15, 30, 60]))
        start = pick(rng, ["2025-10-25 20:00", "2025-03-29 18:00", "2024-12-31", "2026-02-01"])
        times = pd.date_range(start, periods=120, freq=step, tz="Europe/Berlin")
        values, digits = random_values(rng, len(times))
        header, stamps = written_times(rng, times, step)
        names = ["Bäckerei", "load 1", "7"][: values.shape[1]]
        header += [name + pick(rng, [" [kW]", " (kW)", "\n[kW]"]) for name in names]
        rows = [[*stamp, *row] for stamp, row in zip(stamps, values.tolist(), strict=True)]
        path = save(rng, tmp_path, header, rows[:: pick(rng, [1, 1, -1])], digits)

        with warnings.catch_warnings(action="ignore"):
            table = read_table(path)
            order = in_order(table, read_times(time_columns(table)))
        columns = [table.columns[table.names.index(name)] for name in names]
        assert [column.unit for column in columns] == ["kW"] * len(names), seed
        read = np.transpose([column.numbers() for column in columns])[order]
        np.testing.assert_allclose(read, values, rtol=1e-12, err_msg=f"seed {seed}")


@pytest.mark.parametrize("batch", range(4))
def test_a_recording_keeps_its_samples_and_its_times(tmp_path, batch):
    for seed in range(30 * batch, 30 * batch + 30):
        rng = np.random.default_rng([seed, 1])
        values, digits = random_values(rng, 60)
        counts = np.arange(60)
        stamps = pd.Timestamp("2026-03-04 23:59:59.970") + pd.to_timedelta(counts, "ms")
        name, times = pick(
            rng,
            [
                ("Time(msec)", counts * 1.0),
                ("t / µs", counts * 1000.0),
                ("", [str(each.value) for each in stamps]),
                ("timestamp", [str(each.value // 10**6) for each in stamps]),
                ("when", stamps.strftime("%d.%m.%Y %H:%M:%S,%f")),
                ("Time", stamps.strftime("%H:%M:%S.%f")),
            ],
        )
        names = ["Bus 1 (B)", "Bus 1 (A)", "T 1"][: values.shape[1]]
        rows = [[time, *row] for time, row in zip(times, values.tolist(), strict=True)]
        with warnings.catch_warnings(action="ignore"):
            frame = read_recording(save(rng, tmp_path, [name, *names], rows, digits))
        assert list(frame) == names, seed
        np.testing.assert_allclose(frame.index, counts / 1000, atol=1e-9, err_msg=f"seed {seed}")
        np.testing.assert_allclose(frame, values, rtol=1e-12, err_msg=f"seed {seed}")
