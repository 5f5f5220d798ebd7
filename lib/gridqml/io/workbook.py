"""Excel workbooks, within limits. A small file can unpack to any size."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import openpyxl
from openpyxl.utils import get_column_letter

MAX_UNPACKED_BYTES = 400 * 2**20
MAX_CELLS = 20_000_000


class TooLarge(ValueError):
    """A workbook is past a limit."""


def read_sheets(path: Path) -> Iterator[tuple[str, list[list[object]]]]:
    """Each sheet's name and rows. A row ends at its last value, and an empty cell is None."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TooLarge(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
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
