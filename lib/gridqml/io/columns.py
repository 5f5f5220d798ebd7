"""A table's columns, each with its type: numbers, times or text."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from gridqml.io import numbers
from gridqml.io.cells import COMPACT_DATE, DURATION, MISSING, NO_NUMBER, TIME_NAME, VALUE

Kind = Literal["number", "time", "text", "empty"]

_PLAIN = str.maketrans("−\xa0\u202f\u2009", "-   ")
_STAMP = re.compile(rf".*\d:\d\d|(?:\D+ )?\d+([-/.]) ?\d\d?\1 ?\d|.*[A-Za-z]{{3}}|.*\dT|{DURATION}")


@dataclass(frozen=True, eq=False)
class Column:
    """One column. Its series are indexed by each row's line in the file.

    Attributes:
        source: What to call its file in a message.
        unit: From brackets in its header, or from a row under that, or else "".
        kind: What most of its cells hold.
        cells: Numbers, timestamps, or text as categories. A missing value is NaN.
        values: The cells as numbers, and infinite where one is no number with the ``decimal`` mark.
    """

    source: str
    name: str
    unit: str
    kind: Kind
    cells: pd.Series
    values: pd.Series
    decimal: str = "."

    def refuse(self, line: int, fault: str) -> ValueError:
        return ValueError(f"{self.source}, line {line}: {fault}")

    def numbers(self) -> pd.Series:
        """A missing value is NaN, and text is refused."""
        if (bad := np.isinf(self.values)).any():
            fault = f"{str(self.cells[bad.idxmax()])!r} in column {self.name!r} is not a number"
            raise self.refuse(bad.idxmax(), f"{fault} with the decimal mark {self.decimal!r}.")
        return self.values

    def words(self) -> pd.Series:
        """The cells as categories of text."""
        if self.cells.dtype == "category":
            return self.cells
        return self.cells.astype("category").map(as_word, na_action="ignore").astype("category")

    def take(self, rows: np.ndarray | slice) -> "Column":
        return replace(self, cells=self.cells.iloc[rows], values=self.values.iloc[rows])


class Table(NamedTuple):
    """A table without its empty rows and footer. Its ``title`` is the cells above the header."""

    source: str
    columns: list[Column]
    title: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def lines(self) -> pd.Index:
        return self.columns[0].cells.index

    def take(self, rows: np.ndarray) -> "Table":
        return self._replace(columns=[column.take(rows) for column in self.columns])

    def warn(self, what: str) -> None:
        warnings.warn(f"{Path(self.source).name} {what}", stacklevel=3)


def typed_table(
    source: str,
    cells: pd.DataFrame,
    headers: Sequence[tuple[str, str]],
    decimal: str | None = ".",
    usual_marks: str = ".",
) -> Table:
    """Give each column of cells its type.

    Args:
        headers: Each column's name and unit.
        decimal: The file's decimal mark, if that is known.
        usual_marks: Those that a file of this kind may use for decimals, but hardly for thousands.
    """
    table = Table(source, [])
    for (name, unit), (_, raw) in zip(headers, cells.items(), strict=True):
        tidied = _tidy(raw)
        table.columns.append(Column(source, name, unit, _kind(name, tidied), tidied, tidied))

    # What pandas has not read as numbers is parsed here, each distinct cell once.
    texts = {
        k: column.cells.cat.categories[: 0 if column.kind == "time" else None].to_series()
        for k, column in enumerate(table.columns)
        if column.cells.dtype == "category"
    }
    numeric = [text for k, text in texts.items() if table.columns[k].kind == "number"]
    marks = (test(text) for test in (numbers.proven_mark, numbers.implied_mark) for text in numeric)
    decimal = decimal or next(filter(None, marks), None)
    for k, text in texts.items():
        column = table.columns[k]
        mark = numbers.proven_mark(text) or decimal or _usual_mark(table, column, text, usual_marks)
        table.columns[k] = replace(column, values=_parsed(column.cells, text, mark), decimal=mark)
    return table


def _parsed(cells: pd.Series, distinct: pd.Series, mark: str) -> pd.Series:
    parsed = numbers.parse(distinct, mark)
    parsed = parsed[parsed.notna() | distinct.str.fullmatch(NO_NUMBER)]
    by_code = parsed.reindex(cells.cat.categories, fill_value=np.inf).to_numpy()
    return pd.Series(take(by_code, cells.cat.codes.to_numpy(), allow_fill=True), cells.index)


def _tidy(cells: pd.Series) -> pd.Series:
    """Infinite numbers become NaN. Text becomes categories, with plain spaces and minus signs."""
    if cells.dtype.kind in "iuf":
        return cells.mask(infinite) if (infinite := np.isinf(cells)).any() else cells
    if cells.dtype.kind in "Mm":
        return cells
    codes, distinct = pd.factorize(cells.to_numpy(object))
    text = [(c if c.isascii() else c.translate(_PLAIN)).strip() for c in map(str, distinct)]
    tidied = pd.Series([*text, ""], dtype=object)  # the last is for the code -1
    tidy_codes, categories = tidied.mask(tidied.isin(["", *MISSING])).factorize()
    return pd.Series(pd.Categorical.from_codes(tidy_codes[codes], categories), cells.index)


def _kind(name: str, cells: pd.Series) -> Kind:
    if (cells := cells.dropna()).empty:
        return "empty"
    if cells.dtype.kind in "Mm":
        return "time"
    compact = COMPACT_DATE + r"(([01]\d|2[0-4])([0-5]\d){0,2})" + "?" * (name.lower()[:3] == "dat")
    if TIME_NAME.fullmatch(name) and all(re.fullmatch(compact, as_word(c)) for c in cells[:20]):
        return "time"
    if cells.dtype.kind in "iuf":
        return "number"
    sample = [cell for cell in cells[:: 1 + len(cells) // 1000] if not NO_NUMBER.fullmatch(cell)]
    values = [cell for cell in sample if VALUE.fullmatch(cell)]
    if 2 * len(values) < len(sample):
        return "text"
    stamps = [cell for cell in values if _STAMP.match(cell)]
    return "time" if 2 * len(stamps) > len(values) else "number"


def as_word(cell: object) -> str:
    """A cell as text. A whole number has no decimals, though an empty row made it a float."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _usual_mark(table: Table, column: Column, text: pd.Series, usual_marks: str) -> str:
    """The decimal mark of a column, where no cell in the file settles it."""
    either = text[text.str.fullmatch(numbers.EITHER)]
    if column.kind != "number" or either.empty:
        return "."
    line, mark = column.cells.isin(either).idxmax(), either.iloc[0][-4]
    advice = "Save the file without thousands separators, or pass a DataFrame."
    if mark not in usual_marks or text.str.fullmatch(numbers.SMALL).any():
        fault = f"in {column.cells[line]!r} the separator may mark decimals or thousands."
        raise column.refuse(line, f"{fault} {advice}")
    if mark == "." and "," in usual_marks:
        read = f"the point in {column.cells[line]!r} was read as a decimal mark"
        table.warn(f"has semicolons, yet {read}. Does it mark thousands? {advice}")
    return mark
