"""Tables of numbers, as spreadsheets and instruments save them: CSV in any dialect, or Excel."""

import csv
import io
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

MAX_BYTES = 2**30
_HEAD_LINES = 200
_MONTH = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
# A number, or a time.
_VALUE = re.compile(rf"[-+−]?[.,]?\d(?:[\d\s.,:/+\-eETZ]|{_MONTH})*(?:[AP]M|UTC)?")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[GMkmµμun]?(?:s|V|A|W|VA|var|Hz)|pu|p\.u\.|%|-|h|min|(?:second|volt|amp(?:ere)?)s?",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"t([\s_/].*)?|time.*|date.*|zeit.*|datum.*|hours?|seconds?|x-axis", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table without its title lines and empty rows.

    Attributes:
        cells: Indexed by each row's line in the file. The columns are named without their units.
        units: For each column, from brackets in its header or from a row under it, or else "".
    """

    path: Path
    cells: pd.DataFrame
    units: list[str]
    decimal: str

    def refuse(self, line: int, fault: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {fault}")

    def numbers(self, column: int) -> np.ndarray:
        """A column as floats. An empty cell is NaN, and text is refused."""
        cells = self.cells.iloc[:, column]
        values = cells
        if cells.dtype.kind not in "if":
            text = cells.astype(str).str.strip().str.replace("−", "-")
            swapped = text.str.translate(str.maketrans(",.", ".,")) if self.decimal == "," else text
            values, cells = pd.to_numeric(swapped, errors="coerce"), cells.mask(text == "")
        if (bad := cells.notna() & ~np.isfinite(values)).any():
            fault = f"{str(cells[bad.idxmax()])!r} in column {cells.name!r} is not a number"
            raise self.refuse(bad.idxmax(), f"{fault} with the decimal mark {self.decimal!r}.")
        return values.to_numpy(float)

    def is_text(self, column: int) -> bool:
        """Whether a column holds words and no number at all, as one of remarks does."""
        cells = self.cells.iloc[:, column]
        if cells.dtype.kind in "if":
            return False
        return not any(_VALUE.match(str(cell).strip()) for cell in cells.dropna())

    def time_columns(self) -> list[int]:
        """The column that is named as a time or holds timestamps, or a date and a time of day."""
        named = [
            k
            for k, (name, cells) in enumerate(self.cells.items())
            if _TIME.fullmatch(str(name))
            or re.search(r"\d:\d\d|^\d+[-/.]\d+[-/.]\d", str(cells.iloc[0]))
        ]
        pair = len(named) > 1 and all(self.cells.dtypes.iloc[k].kind == "O" for k in named[:2])
        return named[: 1 + pair]

    def times(self) -> pd.Series:
        """The time of each row: numbers, or timestamps. Day or month may come first."""
        columns = self.time_columns()
        cells = self.cells.iloc[:, columns]
        if (empty := cells.isna().any(axis=1)).any():
            raise self.refuse(empty.idxmax(), "the time is missing.")
        if re.fullmatch(r"[-+−]?\d*[.,]?\d*([eE][-+]?\d+)?", str(cells.iloc[0, 0]).strip()):
            return pd.Series(self.numbers(columns[0]), cells.index)
        text = cells.iloc[:, 0].astype(str)
        text = text + " " + cells.iloc[:, 1] if len(columns) > 1 else text
        return self._timestamps(text.str.strip().str.replace(",", "."))

    def _timestamps(self, text: pd.Series) -> pd.Series:
        if re.match(r"\d{4}-", text.iloc[0]):
            readings = [pd.to_datetime(text, errors="coerce", format="ISO8601", utc=True)]
        elif re.fullmatch(r"\d+:\d\d:[\d.]+", text.iloc[0]):
            readings = [pd.to_timedelta(text, errors="coerce") + pd.Timestamp(0)]
        else:
            with warnings.catch_warnings(action="ignore"):
                orders = [True] if re.match(r"\d+\.", text.iloc[0]) else [True, False]
                readings = [pd.to_datetime(text, "coerce", first, utc=True) for first in orders]
        whole = [times for times in readings if times.notna().all()]
        if not whole:
            line = min(readings, key=lambda times: times.isna().sum()).isna().idxmax()
            raise self.refuse(line, f"{text[line]!r} is not a time like the first row's.")
        if len(whole) > 1 and not whole[0].rank().equals(whole[1].rank()):
            whole = [times for times in whole if times.is_monotonic_increasing]
            if not whole:
                fault = f"in {text.iloc[0]!r} the day or the month may come first. Use 2024-12-31."
                raise self.refuse(text.index[0], fault)
        return min(whole, key=lambda times: times.max() - times.min())


def read_sheet(path: Path) -> Sheet:
    """Read a ``.xlsx`` workbook's first sheet, or any other file as delimited text."""
    data = _as_text(path)
    head = [line.decode() for line in islice(io.BytesIO(data), _HEAD_LINES)]
    delimiter = _delimiter(head)
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    numbered = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    rows = {line: row for line, row in numbered if any(row)}

    start = _first_data_line(rows)
    above = [row for line, row in rows.items() if line < start]
    if not above:
        raise ValueError(f"{path} holds no table: a row of names, with rows of numbers below.")
    has_units = len(above) > 1 and all(_UNIT.fullmatch(cell) for cell in above[-1] if cell)
    has_units = has_units and sum(map(bool, above[-2])) >= sum(map(bool, above[-1]))
    header, unit_row = above[-2:] if has_units else (above[-1], [])

    body = data[sum(len(line.encode()) for line in head[: start - 1]) :]
    decimal = _decimal_mark(path, body, delimiter)
    width = max(len(row) for line, row in rows.items() if line >= start or row is header)
    try:
        cells = pd.read_csv(
            io.BytesIO(data),
            sep=delimiter,
            decimal=decimal,
            skiprows=start - 1,
            names=range(width),
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        where = str(error).partition("error: ")[2]
        raise ValueError(f"{path} has an uneven row. {where}") from None
    cells = cells.set_axis(cells.index + start).dropna(how="all")

    header, unit_row = ([*row, *[""] * width] for row in (header, unit_row))
    kept = [k for k in range(width) if header[k] or cells[k].notna().any()]
    names, units = zip(*(_name_and_unit(header[k], unit_row[k]) for k in kept), strict=True)
    return Sheet(path, cells[kept].set_axis(list(names), axis=1), list(units), decimal)


def _delimiter(head: list[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", ","]  # decimal commas are as regular as delimiters
    sample = [line for line in head if _VALUE.match(line.lstrip(' \t",;'))][-20:]
    with suppress(csv.Error):
        return sniffer.sniff("".join(sample), "\t;,").delimiter
    return ","  # there is one column


def _first_data_line(rows: dict[int, list[str]]) -> int:
    """The first row that starts with a number or a time and is no title line, or else 0."""
    lines, filled = list(rows), [[cell for cell in row if cell] for row in rows.values()]
    values = [[bool(_VALUE.fullmatch(cell)) for cell in row] for row in filled]
    least = 1 + any(len(row) > 1 for row in filled)
    for k, (row, following) in enumerate(zip(values, [*values[1:], [True]], strict=False)):
        dated_title = len(following) > 1 and not any(following)  # the header is still to come
        if row[0] and len(row) >= least and not dated_title:
            # Numbers with a bad time, under a row of as many names, are data and no header.
            bad = k > 1 and len(values[k - 1]) == len(values[k - 2]) > 1 and all(values[k - 1][1:])
            return lines[k - 1 if bad and not _TIME.fullmatch(filled[k - 1][0]) else k]
    return 0


def _name_and_unit(header: str, unit: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]", header)
    if match and not unit and _UNIT.fullmatch(match[2]):
        return match[1], match[2]
    return header, unit.strip("()[]-")


def read_bytes(path: Path) -> bytes:
    """A file's contents, unless it is absent or too large."""
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB.")
    return path.read_bytes()


def as_utf8(path: Path, contents: bytes) -> bytes:
    """Text in any usual encoding, with Unix line ends."""
    text = charset_normalizer.from_bytes(
        contents, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if text is None:
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    return text.output().replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _as_text(path: Path) -> bytes:
    contents = read_bytes(path)
    if path.suffix.lower() != ".xlsx":
        return as_utf8(path, contents)
    try:
        sheet = pd.read_excel(io.BytesIO(contents), header=None, engine="openpyxl")
    except Exception as error:  # a damaged workbook raises nearly anything
        raise ValueError(f"{path} is not an Excel workbook: {error}") from None
    return sheet.to_csv(sep="\t", header=False, index=False).encode()


def _decimal_mark(path: Path, body: bytes, delimiter: str) -> str:
    comma = rb'"[-+]?\d*,\d' if delimiter == "," else rb"\d,\d"
    if not re.search(comma, body):
        return "."
    decimal = rb"(?:(?<![\d,])0,\d|\d{4},\d|\d,(?!\d{3}(?!\d))\d)"
    quoted = b"".join(re.findall(rb'"[^"\n]*"', body[:1_000_000])) if delimiter == "," else body
    if delimiter != ";" and not re.search(decimal, quoted):
        raise ValueError(
            f"In {path} a comma, as in 1,234, may mark decimals or thousands. "
            "Save it without thousands separators, or with decimal points."
        )
    return ","
