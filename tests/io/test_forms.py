"""Small tables in forms that are easy to misread. A bar stands for the end of a line."""

import struct
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gridqml.fdi import read_recording


def read(tmp_path, text, **options):
    (tmp_path / "a.csv").write_text(text.replace("|", "\n"), "utf-8")
    with warnings.catch_warnings(action="ignore"):
        return read_recording(tmp_path / "a.csv", **options)


@pytest.mark.parametrize(
    "header",
    ["Time,Va|ms,", "Time,Va|(ms)", "Time,Va|ms,deg", "Time,Va|ms,-|---,---", "time-ms,Va",
     "Time..ms.,Va", "time_ms_utc,Va", "Time (ms) UTC,Va", "# Elapsed time [ms],Va"],
)  # fmt: skip
def test_a_unit_of_time_wherever_it_stands(tmp_path, header):
    assert read(tmp_path, f"{header}|0,5|1,6|2,7").Va.to_dict() == {0: 5, 0.001: 6, 0.002: 7}


@pytest.mark.parametrize(
    ("times", "step"),
    [
        ("31. 1. 2024 23:59:59|1. 2. 2024 00:00:00|1. 2. 2024 00:00:01", 1),
        ("01.02.2024-23:59:59|02.02.2024-00:00:00|02.02.2024-00:00:01", 1),
        ("01.02.2024 - 23:59:59|02.02.2024 - 00:00:00|02.02.2024 - 00:00:01", 1),
        ("24/01/15 23:59:59|24/01/16 00:00:00|24/01/16 00:00:01", 1),
        ("20240101120059|20240101120100|20240101120101", 1),
        ("12:59:59|01:00:00|01:00:01", 1),
        ("00:00\xa0to\xa000:15|00:15\xa0to\xa000:30|00:30\xa0to\xa000:45", 900),
        ("31.03.2024 01:59:59 CET|31.03.2024 03:00:00 CEST|31.03.2024 03:00:01 CEST", 1),
        ("15.01.2024 23:45-00:00|16.01.2024 00:00-00:15|16.01.2024 00:15-00:30", 900),
        ("2024-01-15 00:00-05:00|2024-01-15 00:15-05:00|2024-01-15 00:30-05:00", 900),
        ("Wed 31-JAN-2024 23:00 GMT|Thu 01-FEB-2024 00:00 GMT|Thu 01-FEB-2024 01:00 GMT", 3600),
        ("31/01/2024 11 PM|01/02/2024 12 AM|01/02/2024 1 AM", 3600),
    ],
)
def test_timestamps(tmp_path, times, step):
    frame = read(tmp_path, "time;Va|" + times.replace("|", ";5|") + ";5")
    assert frame.index.tolist() == [0, step, 2 * step]


@pytest.mark.parametrize(
    ("text", "step"),
    [
        (
            "Datum;Zeit;Va|15.01.2024;23:45-24:00;5|16.01.2024;00:00-00:15;6|16.01.2024;00:15-00:30;7",
            900,
        ),
        ("Date,Hour,Va|2024-01-15,23,5|2024-01-15,24,6|2024-01-16,1,7", 3600),
        ("Date,Time,Va|20240115,23:00,5|20240116,00:00,6|20240116,01:00,7", 3600),
        ("Time (mm:ss),Va|00:59,5|01:00,6|01:01,7", 1),
        ("# t Va|0 5|1 6|2 7", 1),
        ("Time (min)  Va (V)|0 5|1 6|2 7", 60),
        (",time,Va|,0,5|,1,6|,2,7|,Total,18", 1),
        ("Va,Start,Increment,|Volt,0,2|5,|6,|7,", 2),
    ],
)
def test_layouts(tmp_path, text, step):
    assert read(tmp_path, text).to_dict() == {"Va": {0: 5, step: 6, 2 * step: 7}}


@pytest.mark.parametrize(
    ("text", "channels"),
    [
        ("ΔU (V)|230,5|229,25|231", {"ΔU": [230.5, 229.25, 231]}),
        ("S,T|1,2|3,4|5,6", {"S": [1, 3, 5], "T": [2, 4, 6]}),
        ("Va,Vb|1,2|NaN,NaN|3,4|5,6", {"Va": [1, 3, 5], "Vb": [2, 4, 6]}),
        ("Timestamp,Time error (s)|2024-01-01 00:00,1|2024-01-01 00:01,2", {"Time error": [1, 2]}),
    ],
)
def test_no_channel_is_lost_or_split(tmp_path, text, channels):
    assert read(tmp_path, text, sample_rate=1).dropna().to_dict("list") == channels


def test_a_workbooks_numbers_are_never_guessed_again(tmp_path):
    book = openpyxl.Workbook()
    for row in [["time", "Va", "Vb"], [0, 1.234, "0,5"], [1, 2.345, "0,6"], [2, 3, "0,7"]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    np.testing.assert_equal(
        read_recording(tmp_path / "a.xlsx").T.values, [[1.234, 2.345, 3], [0.5, 0.6, 0.7]]
    )


def test_a_dataframes_times_in_any_type():
    times = pd.date_range("2024-01-15 23:00", periods=3, freq="h")
    split = pd.DataFrame({"Date": times.normalize(), "Time": times.time, "Va": [5, 6, 7]})
    elapsed = split[["Va"]].set_axis(pd.Index([0, 60.0, 120], name="elapsed (min)"))
    for frame in [
        split,
        split.set_index(["Date", "Time"]),
        split.astype({"Date": "category"}),
        elapsed,
    ]:
        assert read_recording(frame).Va.to_dict() == {0: 5, 3600: 6, 7200: 7}


def test_a_point_that_nothing_settles_is_reported_beside_semicolons(tmp_path):
    (tmp_path / "a.csv").write_text("time;Va;Vb\n0;1.010;900\n1;1.020;910\n")
    with pytest.warns(UserWarning, match="'1.010' was read as a decimal mark"):
        read_recording(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "marks",
    [
        "0|1|0",
        "0.0|3.0|0.0",
        "False|True|FALSE",
        "no|yes|No",
        "None|FDI|None",
        "0|1|False",
        "normal|false|ok",
        "Natural|Attack|natural",
        "Natural|Attack|NoEvents",
        "no attack|noise|ok",
    ],
)
def test_labels_in_numbers_or_words(tmp_path, marks):
    text = "time,Label,Va|" + "|".join(f"{k},{mark},5" for k, mark in enumerate(marks.split("|")))
    frame = read(tmp_path, text, labels="label")
    assert frame.to_dict("list") == {"Va": [5, 5, 5], "label": [0, 1, 0]}


@pytest.mark.parametrize("marks", ["-1|1|1", "0|0|0", "0|0.37|1.2", "|1|", "normal|attack|outage"])
def test_labels_that_leave_doubt_are_refused(tmp_path, marks):
    text = "time,Va,Label|" + "|".join(f"{k},5,{mark}" for k, mark in enumerate(marks.split("|")))
    with pytest.raises(ValueError, match="must mark every normal sample with 0"):
        read(tmp_path, text, labels="Label")
    with pytest.raises(ValueError, match=r"no columns named 'truth'.*'Va', 'Label'"):
        read(tmp_path, text, labels="truth")


@pytest.mark.parametrize("kind", ["ASCII", "BINARY"])
def test_labels_from_a_status_channel(tmp_path, kind):
    flags = np.random.default_rng(0).integers(2, size=(9, 18))
    status = "".join(f"{k + 1},S{k},,,0|" for k in range(18))
    dates = "01/01/2025,10:00:00.000000|" * 2
    config = f"a,b,1999|19,1A,18D|1,Va,,,V,1,0,0,-99,99,1,1,P|{status}50|1|1000,9|{dates}{kind}|1|"
    (tmp_path / "a.cfg").write_text(config.replace("|", "\n"))
    with (tmp_path / "a.dat").open("wb") as file:
        for k, bits in enumerate(flags):
            text = ",".join(map(str, [k + 1, 1000 * k, 7, *bits])) + "\n"
            packed = struct.pack("<IIhI", k + 1, 1000 * k, 7, bits @ 2 ** np.arange(18))
            file.write(text.encode() if kind == "ASCII" else packed)
    frame = read_recording(tmp_path / "a.cfg", labels="S17")
    assert frame.to_dict("list") == {"Va": [7] * 9, "S17": flags[:, 17].tolist()}
