"""Tables of numbers, from delimited text, a workbook or a DataFrame."""

import csv
import datetime as dt
import io
import os
import re
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from gridqml.io import numbers
from gridqml.io.layout import (
    TIME_NAME,
    Layout,
    cut_footer,
    find_layout,
    is_side_header,
    is_value,
    split_units,
)
from gridqml.io.text import check_size, decode
from gridqml.io.workbook import read_sheets

Source: TypeAlias = str | os.PathLike | pd.DataFrame
_ENOUGH_NUMBERS = 50  # a sheet with fewer may be a cover page


@dataclass(frozen=True, eq=False)
class Table:
    """A table without its title lines, empty rows and footer.

    Attributes:
        source: What to call it in a message.
        cells: Indexed by each row's line in the file. The columns are named without their units.
        units: For each column, from brackets in its header or from a row under it, or else "".
        decimal: The file's decimal mark, if its first rows prove it.
        usual_marks: Those that a file of this kind may use for decimals, but hardly for thousands.
    """

    source: str
    cells: pd.DataFrame
    units: list[str]
    decimal: str | None = "."
    usual_marks: str = "."

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def refuse(self, line: int, fault: str) -> ValueError:
        return ValueError(f"{self.source}, line {line}: {fault}")

    def warn(self, what: str) -> None:
        warnings.warn(f"{Path(self.source).name} {what}", stacklevel=3)

    def numbers(self, column: int) -> pd.Series:
        """A column's numbers. An empty cell is NaN, and text is refused."""
        cells = self.cells.iloc[:, column]
        if cells.dtype.kind in "iuf":
            text = values = cells.dropna()
            mark = self.decimal or "."
        else:
            text = numbers.tidy(cells)
            mark = numbers.proven_mark(text) or self._files_mark or self._usual_mark(text)
            values = numbers.parse(text, mark)
        if (bad := ~np.isfinite(values)).any():
            fault = f"{str(text[bad.idxmax()])!r} in column {cells.name!r} is not a number"
            raise self.refuse(bad.idxmax(), f"{fault} with the decimal mark {mark!r}.")
        return values.reindex(cells.index)

    def is_text(self, column: int) -> bool:
        """Whether a column holds mostly words, as one of remarks does."""
        cells = self.cells.iloc[:, column]
        if cells.dtype.kind in "iuf":
            return False
        return 2 * sum(map(is_value, text := numbers.tidy(cells[:10_000]))) < len(text)

    def _usual_mark(self, text: pd.Series) -> str:
        """The decimal mark of a column, where no cell in the file settles it."""
        mark, separated = numbers.usual_mark(text, self.usual_marks), text.str.contains("[.,]")
        advice = "Save the file without thousands separators, or pass a DataFrame."
        if not mark:
            fault = f"in {text[separated].iloc[0]!r} the separator may mark decimals or thousands."
            raise self.refuse(separated.idxmax(), f"{fault} {advice}")
        if mark == "." and "," in self.usual_marks and separated.any():
            read = f"the point in {text[separated].iloc[0]!r} was read as a decimal mark"
            self.warn(f"has semicolons, yet {read}. Does it mark thousands? {advice}")
        return mark

    @cached_property
    def _files_mark(self) -> str | None:
        if self.decimal:
            return self.decimal
        columns = [
            numbers.tidy(cells) for _, cells in self.cells.items() if cells.dtype.kind == "O"
        ]
        marks = (
            test(text) for test in (numbers.proven_mark, numbers.implied_mark) for text in columns
        )
        return next(filter(None, marks), None)


def read_table(source: Source, encoding: str | None = None) -> Table:
    """Read a DataFrame, an ``.xlsx`` workbook, or any other file as delimited text."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    path = check_size(Path(source).expanduser())
    if path.suffix.lower() in (".xls", ".ods", ".xlsb"):
        raise ValueError(f"{path} is a kind of workbook that we cannot read. Save it as .xlsx.")
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    text = _sheet_as_text(path) if is_workbook else decode(path.read_bytes(), encoding)
    try:
        layout = find_layout(text)
    except csv.Error:  # it is not text
        layout = None
    if layout is None:
        raise ValueError(f"{path} holds no table: a row of names, with rows of numbers below.")
    if is_side_header(layout.sample[0]):
        return _beside_settings(_from_text(str(path), text, layout))
    if layout.header[: layout.named][-3:].count("Increment") and "Start" in layout.header:
        return _from_start_and_increment(str(path), text, layout)
    return _without_empty_columns(_from_text(str(path), text, layout), layout.named)


def _from_frame(frame: pd.DataFrame) -> Table:
    """An index is the time, unless it only counts the rows."""
    if frame.index.nlevels > 1 or TIME_NAME.fullmatch(str(frame.index.name)):
        frame = frame.reset_index(allow_duplicates=True)
    elif frame.index.dtype.kind not in "iu":
        unit = split_units([str(frame.index.name)], [""])[1][0]
        frame = frame.rename_axis(f"time ({unit or 's'})").reset_index(allow_duplicates=True)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
    given = frame.attrs.get("units", {})
    names, units = split_units(list(map(str, frame)), [given.get(name, "") for name in frame])
    cells = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    if cells.empty:
        raise ValueError("The DataFrame is empty.")
    return Table("The DataFrame", cells, units)


def _from_text(source: str, text: str, layout: Layout) -> Table:
    body, footer = cut_footer(text.split("\n", layout.line - 1)[-1], layout)
    sample = numbers.tidy(pd.Series([cell for row in layout.sample for cell in row]))
    decimal = numbers.proven_mark(sample)
    if layout.delimiter == "," and not re.search(r'"[-+−]?[\d.]+,\d', body):
        decimal = "."  # where commas part the cells, points mark the decimals
    # An empty row would make floats of these, which cannot hold nanoseconds since 1970.
    long = [k for k, cell in enumerate(layout.sample[0]) if re.fullmatch(r"\d{16,}", cell)]
    try:
        cells = pd.read_csv(
            io.BytesIO(("\n" * (layout.line - 1) + body).encode()),  # so that errors count lines
            sep=layout.delimiter,
            decimal=decimal or ".",
            dtype=str if not decimal and re.search(r"\d[.,]\d", body) else dict.fromkeys(long, str),
            skiprows=layout.line - 1,
            names=range(len(layout.header)),
            na_values=sorted({"", *numbers.MISSING} - {"None"}),  # which may also be a label
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        where = str(error).partition("error: ")[2]
        raise ValueError(f"{source} has an uneven row. {where}") from None
    names, units = split_units(layout.header, layout.units)
    cells = cells.set_axis(cells.index + layout.line).dropna(how="all").set_axis(names, axis=1)
    # Semicolons come with decimal commas. So do dates with points, and then points are in doubt.
    usual = "," * (layout.delimiter == ";") + "." * (
        not sample.str.match(r"\d+\.\d\d?\.\d\d").any()
    )
    table = Table(source, cells, units, decimal, usual)
    if footer:
        table.warn(f"ends in rows that hold no sample, left out: {footer}")
    return table


def _without_empty_columns(table: Table, named: int) -> Table:
    """Drops the unnamed columns that are empty, or that only count the rows."""
    kept = []
    for k, (name, cells) in enumerate(table.cells.items()):
        if k >= named and cells.notna().any() and not table.is_text(k):
            fault = "this is an uneven row, with more numbers than the header has names."
            raise table.refuse(cells.first_valid_index(), fault)
        counts = not name and any(table.names) and cells.astype(str).equals(_counter(cells))
        if name or table.units[k] or (cells.notna().any() and not counts):
            kept.append(k)
    return replace(table, cells=table.cells.iloc[:, kept], units=[table.units[k] for k in kept])


def _counter(cells: pd.Series) -> pd.Series:
    return pd.Series(range(len(cells)), cells.index).astype(str)


def _beside_settings(table: Table) -> Table:
    """A block for each channel: a setting's name, its value, a gap, the time and the sample."""
    first = table.cells.iloc[0].tolist()
    blocks = [k for k, cell in enumerate(first[:-4]) if cell == "Record Length"]
    settings = [dict(table.cells.iloc[:, [k, k + 1]].dropna().to_numpy()) for k in blocks]
    names = ["time", *(own.get("Source", "") for own in settings)]
    cells = table.cells.iloc[:, [3, *(k + 4 for k in blocks)]].set_axis(names, axis=1)
    units = ["s", *(own.get("Vertical Units", "") for own in settings)]
    return replace(table, cells=cells, units=units)


def _from_start_and_increment(source: str, text: str, layout: Layout) -> Table:
    """A column X may count the samples, and the row of units holds the first time and the step."""
    width, settings = layout.header.index("Start"), layout.sample[0]
    below = layout._replace(line=layout.line + 1, sample=layout.sample[1:] or layout.sample)
    table = _from_text(source, text, below)
    try:
        start, step = (float(cell.replace(",", ".")) for cell in settings[width : width + 2])
    except ValueError:
        raise table.refuse(layout.line, "the start or the increment is missing.") from None
    first = int(layout.header[0] == "X")
    counts = table.numbers(0) if first else np.arange(len(table.cells))
    cells = table.cells.iloc[:, first:width].copy()
    cells.insert(0, "time", start + step * counts, allow_duplicates=True)
    return replace(table, cells=cells, units=["s", *settings[first:width]])


def _sheet_as_text(path: Path) -> str:
    """The first sheet that holds enough numbers, or else the one with most, as CSV."""
    counts, best, rows = {}, "", []
    for name, own in read_sheets(path):
        values = (cell for row in own[:1000] for cell in row if is_value(_written(cell)))
        counts[name] = min(_ENOUGH_NUMBERS, sum(1 for _ in values))
        if not best or counts[name] > counts[best]:
            best, rows = name, own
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
