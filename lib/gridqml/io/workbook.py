"""Excel workbooks, within limits. A small file can unpack to any size."""

import csv
import datetime as dt
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import openpyxl
from openpyxl.utils import get_column_letter

from gridqml.io.cells import VALUE
from gridqml.runtime.quiet import ignoring_warnings

MAX_UNPACKED_BYTES = 400 * 2**20
MAX_CELLS = 20_000_000
_ENOUGH_NUMBERS = 50  # a sheet with fewer may be a cover page


class TooLarge(ValueError):
    """A workbook is past a limit."""


def read_sheets(path: Path) -> Iterator[tuple[str, list[list[object]]]]:
    """Each sheet's name and rows. A row ends at its last value, and an empty cell is None."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TooLarge(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
        with ignoring_warnings():  # of styles and extensions that it drops
            workbook = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(workbook):
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # the size that a sheet states is often wrong
                yield sheet.title, _rows(sheet.title, sheet.iter_rows(values_only=True))
    except TooLarge as error:
        raise ValueError(f"{path} is too large: {error}.") from None
    except Exception as error:  # a damaged workbook raises nearly anything
        raise ValueError(f"{path} is not an Excel workbook: {error}") from None


def _rows(name: str, stored: Iterator[tuple]) -> list[list[object]]:
    rows: list[list[object]] = []
    height = width = read = 0
    for row in map(list, stored):
        read += len(row) + 1
        while row and row[-1] is None:
            row.pop()
        rows.append(row)
        if row:
            height, width = len(rows), max(width, len(row))
        if max(read, height * width) > MAX_CELLS:
            raise TooLarge(
                f"its sheet {name!r} reaches row {len(rows):,} and column "
                f"{get_column_letter(width or 1)}, and the limit is {MAX_CELLS:,} cells. "
                "Delete any stray cells beyond your table, or save it as CSV"
            )
    return rows[:height]


def sheet_as_text(path: Path) -> str:
    """The first sheet that holds enough numbers, or else the one with most, as CSV."""
    counts, best, rows = {}, "", []
    for name, sheet in read_sheets(path):
        values = (cell for row in sheet[:1000] for cell in row if VALUE.fullmatch(_written(cell)))
        counts[name] = min(_ENOUGH_NUMBERS, sum(1 for _ in values))
        if not best or counts[name] > counts[best]:
            best, rows = name, sheet
    if list(counts.values()).count(_ENOUGH_NUMBERS) > 1:
        warnings.warn(f"{path.name} has several tables. The sheet {best!r} was read.", stacklevel=4)
    text, width = io.StringIO(), max(map(len, rows), default=0)
    padded = ([*map(_written, row), *[""] * (width - len(row))] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(padded)
    return text.getvalue()


def _written(cell: object) -> str:
    if isinstance(cell, dt.datetime) and cell.year == 1900:  # Excel's way to hold 24:00
        cell = cell - dt.datetime(1899, 12, 31)
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(cell, float) and re.search(r"\.\d{3}$", str(cell)):
        return f"{cell}0"  # which nobody can take for thousands
    return "" if cell is None else " ".join(str(cell).split())
