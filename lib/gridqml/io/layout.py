"""Where the table is in delimited text: its delimiter, header, units, first row and last."""

import csv
import re
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from gridqml.io.numbers import MISSING

SECONDS = {"ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3, "ns": 1e-9, "nsec": 1e-9}
SECONDS |= dict.fromkeys(["us", "µs", "μs", "usec", "µsec", "μsec", "microsecond"], 1e-6)
SECONDS |= {"nanosecond": 1e-9, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60}
SECONDS |= {"h": 3600, "hr": 3600, "hour": 3600}
SECONDS |= {f"{name}s": size for name, size in SECONDS.items() if len(name) > 2}
"""Each unit of time, in seconds."""

TIME_NAME = re.compile(
    r"(?:elapsed )?(?:time|zeit|date|datum|uhrzeit)(?:stamp|stempel|punkt|step|time)?(?![a-z]).*"
    rf"|(?:t|in)[\s_/]+(?:{'|'.join(SECONDS)})|t|epoch.*|hours?|seconds?|x-axis|x_value",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"[GMkmµμun]?(?:V|A|Wh?|VAh?|varh?|Hz)|pu|p\.u\.|%|-|(?:volt|amp(?:ere)?)s?|"
    + "|".join(SECONDS),
    re.IGNORECASE,
)
WEEKDAY = r"(?:Mo|Tu|We|Th|Fr|Sa|Su|Di|Mi|Do|So)[a-z]*[.,]? "
_MONTH = "(?i:(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*)"
_VALUE = re.compile(
    rf"(?:(?:{WEEKDAY})?{_MONTH} |{WEEKDAY}(?=.*\d{{4}})|[-+−]?[.,]?)\d"
    rf"(?:[\d\s.,:/'’+\-–eETZ]|{_MONTH}|[AP]M|[ap]m|(?<=\d\d\s)(?:to|bis|Uhr)\b"
    r"|\(?(?:UTC|MES?Z|[A-Z]{2,3}T)\)?)*+"
)
_HEAD_LINES, _FOOT_LINES = 400, 12


class Layout(NamedTuple):
    """A table's place in its text.

    Attributes:
        header, units: As wide as the table, and "" where a cell is empty.
        named: How many of the columns lie under the header's own cells.
        line: The first line of the body, counted from 1.
        sample: The body's first rows.
    """

    delimiter: str
    header: list[str]
    units: list[str]
    named: int
    line: int
    sample: list[list[str]]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a time."""
    return bool(_VALUE.fullmatch(cell))


def is_unit(cell: str) -> bool:
    """Whether a cell is a unit of time, voltage, current, power or energy."""
    return bool(_UNIT.fullmatch(cell))


def find_layout(text: str) -> Layout | None:
    """The layout, or None if the first few hundred lines hold no numbers."""
    head = [line[0] for line in islice(re.finditer(r".*\n|.+", text), _HEAD_LINES)]
    delimiter = _delimiter(head)
    if delimiter == "," and _is_one_column(head):
        delimiter = ";"
    rows = _rows(head, delimiter)
    least = 1 + any(sum(map(bool, row)) > 1 for row in rows.values() if any(map(is_value, row)))
    lines = [
        line for line, row in rows.items() if any(map(is_value, row)) or _is_header(row, least)
    ]

    # Title lines can look like headers. The real one is the first with rows of data below it.
    under = {
        header: list(takewhile(lambda line: not _is_header(rows[line], least), lines[k + 1 :]))
        for k, header in enumerate([0, *lines], -1)
        if not header or _is_header(rows[header], least)
    }
    with_data = (h for h in under if sum(_is_data(rows[k], least) for k in under[h]) > 1)
    top = next(with_data, max(reversed(under), key=lambda header: len(under[header])))
    if not under[top]:
        return None
    first = under[top][0] if top else next((k for k in under[0] if _is_data(rows[k], least)), 1)
    if is_side_header(rows.get(1, [])):
        top, first = 0, 1

    above = [row for line, row in rows.items() if line < first and "".join(row).strip("-=_ ")]
    header, units = _header_cells(rows.get(top, []), delimiter), []
    if len(above) > 1 and _are_units(above[-1], above[-2]):
        header, units = _header_cells(above[-2], delimiter), above[-1]
    sample = [row for line, row in rows.items() if line >= first]
    width = max(map(len, [header, *sample]))
    padded = ([*row, *[""] * width][:width] for row in (header, units))
    return Layout(delimiter, next(padded), next(padded), len(header) or width, first, sample)


def is_side_header(first_row: Sequence[str]) -> bool:
    """Whether settings stand beside the samples, as Tektronix oscilloscopes save them."""
    return len(first_row) > 4 and first_row[0] == "Record Length" and is_value(first_row[3])


def cut_footer(body: str, layout: Layout) -> tuple[str, list[str]]:
    """The body without any last rows that start with words, such as a total; and those words."""
    kept, *tail = body.rstrip().rsplit("\n", _FOOT_LINES)
    words: list[str] = []
    column = next((k for k, cell in enumerate(layout.sample[0]) if is_value(cell)), 0)
    while tail:
        row = next(iter(_rows(tail[-1:], layout.delimiter).values()), [])
        cell = next(filter(None, row[: column + 1]), "")
        own = "".join(row[column : column + 1])
        if row and (not cell or is_value(own) or own in MISSING or re.match(r"[-+−.,]?\d", own)):
            break
        words = [cell, *words] if cell else words
        tail.pop()
    return "\n".join([kept, *tail]), words


def split_units(header: Sequence[str], units: Sequence[str]) -> tuple[list[str], list[str]]:
    """The columns' names without the units in their brackets, and their units."""
    found = [re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]", name) for name in header]
    labels = [match for match in found if match and not _UNIT.fullmatch(match[2])]
    pairs = []
    for name, unit, match in zip(header, units, found, strict=True):
        # Beside "Bus 1 (B)", the A of "Bus 1 (A)" is a phase.
        is_phase = match and any(
            len(match[2]) == len(other[2]) == 1
            and (other[1] == match[1] or {"B", "C"} <= {each[2] for each in labels})
            for other in labels
        )
        in_name = match and not unit and not is_phase and _UNIT.fullmatch(match[2])
        pairs.append((match[1], match[2]) if match and in_name else (name, unit.strip("()[]-")))
    return [name for name, _ in pairs], [unit for _, unit in pairs]


def _rows(lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """The rows that hold something, by their first line. A quoted cell may span lines."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, line = {}, 1
    for row in reader:
        if any(cells := [" ".join(cell.split()) for cell in row]):
            rows[line] = cells
        line = reader.line_num + 1
    return rows


def _delimiter(head: list[str]) -> str:
    """The first that splits most lines. The comma comes late, since it may also mark decimals."""
    unquoted = (re.sub(r'"[^"]*"', "0", line).strip() for line in head)
    lines = [line for line in unquoted if re.search(r"\d", line)][-20:]
    splitting = (mark for mark in "\t;|, " if 2 * sum(mark in line for line in lines) > len(lines))
    return next(splitting, ",")


def _is_one_column(head: list[str]) -> bool:
    """Whether one name stands over numbers with decimal commas."""
    name, *rest = [*filter(None, map(str.strip, head))] or [","]
    return "," not in name and all(re.fullmatch(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", r) for r in rest)


def _header_cells(row: list[str], delimiter: str) -> list[str]:
    """Without a comment mark. Where spaces part the cells, a unit goes with the name before it."""
    if delimiter == " ":
        return re.findall(r"\S+(?: [(\[]\S*)?", " ".join(row).lstrip("# "))
    return [cell.removeprefix("# ") for cell in row]


def _is_data(row: list[str], least: int) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) >= least and is_value(filled[0])


def _is_header(row: list[str], least: int) -> bool:
    """Names alone, or a time's name and then anything: loads may be named by numbers."""
    names = [cell for cell in row if cell.strip("-=_") and cell not in MISSING]
    values = [name for name in names if is_value(name)]
    has_values = values and not (TIME_NAME.fullmatch(names[0]) and all(map(str.isdigit, values)))
    return len(names) + (not row[0]) >= least and bool(names) and not has_values


def _are_units(row: list[str], above: list[str]) -> bool:
    """Whether at least half of a row's cells are units, under a row of as many names."""
    cells = [cell for cell in row if cell]
    units = [cell for cell in cells if is_unit(cell) or re.fullmatch(r"[(\[].*[)\]]", cell)]
    names_time = any(TIME_NAME.fullmatch(cell) for cell in cells if cell not in units)
    fits = sum(map(bool, above)) + (not above[0]) >= len(cells)
    return 2 * len(units) >= len(cells) and fits and not names_time
