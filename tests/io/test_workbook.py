import datetime as dt
import zipfile

import openpyxl
import pytest

from gridqml.grid import load_grid
from gridqml.io import workbook
from gridqml.io.tables import read_table
from gridqml.io.times import read_times, time_columns


def saved(folder, rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


def test_a_date_and_a_time_in_two_cells(tmp_path):
    day, clocks = dt.datetime(2026, 3, 4), [dt.time(23), dt.time(23, 30), dt.timedelta(days=1)]
    table = read_table(saved(tmp_path, [["Date", "Time", "a"], *([day, c, 1.5] for c in clocks)]))
    times = read_times(time_columns(table)).time
    assert times.tolist() == [day + dt.timedelta(hours=hours) for hours in (23, 23.5, 24)]


@pytest.mark.parametrize("read", [read_table, load_grid])
def test_a_workbook_past_the_limits_is_refused(tmp_path, monkeypatch, read):
    with pytest.raises(ValueError, match=r"column XFD.*stray cells"):
        read(saved(tmp_path, [["time", "a"], [0, 1], [1, 2]], XFD1048576="x"))
    path = saved(tmp_path, [["time", "a"], [0, 1], [1, 2]])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/filler.xml", b" " * 2**21)
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(ValueError, match="unpacks to more than 1 MB"):
        read(path)
