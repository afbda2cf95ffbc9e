"""How a CSV file is written, judged from its first lines: separator, decimal mark, title and header."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from ..errors import InputError
from . import limits
from .settings import Reading, hint

LABEL_NAMES = (
    *("label", "labels", "class", "target", "category", "species", "variety"),
    *("diagnosis", "digit", "outcome", "y"),
)


def _number(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} '’\u00a0\u202f]\d{{3}})+|\d+)"
    return re.compile(rf"[+\-−]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?")


NUMBER = {".": _number(r"\.", ","), ",": _number(",", ".")}
_MISSING = ("nan", "inf", "-inf", "na", "n/a", "?", "null")


class Dialect(NamedTuple):
    separator: str
    decimal: str
    skip: int  # Rows before the first example.
    names: list[str]  # One for each column; empty where there is no header.
    text: list[int]  # The columns that hold no numbers.
    widest: int  # The most cells in a row, empty ones at its end included.


def parse_number(cell: str, decimal: str) -> float:
    """A cell's value, or NaN. Digits may be grouped in threes."""
    cell = cell.strip()
    if not NUMBER[decimal].fullmatch(cell):
        return float("nan")
    return float(re.sub(rf"[^\deE+\-{decimal}]", "", cell.replace("−", "-")).replace(",", "."))


def sniff(lines: list[str], options: Reading) -> Dialect:
    separator = max(",;\t| ", key=lambda s: sum(map(_count_numbers, _rows(lines[-5:] + lines[:15], s))))
    rows = _rows(lines, separator)
    widest = max(map(len, rows), default=0)
    limits.check("The number of columns", widest, limits.FEATURES)
    for row in rows:
        while row and not row[-1]:
            row.pop()
    counts = [_count_numbers(row) for row in rows]
    if not any(counts):
        raise InputError("It has no rows of numbers." if any(rows) else "The file is empty.")
    width = Counter(len(row) for row, n in zip(rows, counts, strict=True) if n).most_common(1)[0][0]
    first = next(i for i, count in enumerate(counts) if 2 * count > max(counts))
    header = _header(rows, first, width, options.header)
    skip = first if header is None else header + 1
    if header is not None and skip < first and 2 * sum(map(bool, rows[skip])) > width and not counts[skip]:
        skip += 1  # A row of units.
    body = [row + [""] * (width - len(row)) for row in rows[skip:] if row]
    if not body:
        raise InputError("It has a header but no rows of numbers.")
    names = [""] * width if header is None else rows[header]
    names = [""] * (len(names) == width - 1) + names  # R gives its row names no heading.
    names = [name.strip("'") for name in (names + [""] * width)[:width]]
    text = [c for c in range(width) if _is_text([row[c] for row in body])]
    cells = {row[c] for row in body for c in set(range(width)) - set(text)}
    return Dialect(separator, _decimal(cells, separator, options.decimal), skip, names, text, widest)


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _is_number(cell: str) -> bool:
    return cell.isdigit() or any(p.fullmatch(cell) for p in NUMBER.values()) or cell.lower() in _MISSING


def _count_numbers(row: list[str]) -> int:
    return sum(map(_is_number, row))


def _is_text(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell and cell.lower() not in _MISSING]
    return 2 * _count_numbers(filled) < len(filled)


def _header(rows: list[list[str]], first: int, width: int, choice: str) -> int | None:
    """The row of column names, given the first row that is mostly numbers."""
    if choice == "no":
        return None
    row, below = rows[first], [row for row in rows[first + 1 :] if row]
    seen = {cell for other in below for cell in other}
    if any(cell.lower() in LABEL_NAMES and cell not in seen for cell in row):
        return first
    filled = [sum(map(bool, row)) for row in rows[:first]]
    if filled and max(filled) >= max(2, width - 1) and len(rows[filled.index(max(filled))]) <= width + 1:
        return max(range(first), key=lambda i: (filled[i], i))
    # pandas numbers the columns that have no names.
    for inner in (row, row[1:], row[:-1], row[1:-1], row[2:]):
        if len(inner) >= 2 and inner in ([str(n + start) for n in range(len(inner))] for start in (0, 1)):
            if len(inner) >= 8 or not row[0] or any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in seen):
                if len(inner) >= 3 or inner[0] == "0":
                    return first
            elif choice == "auto" and not any(rows[:first]) and len(inner) >= 3:
                raise InputError(
                    f"Line {first + 1} counts up ({', '.join(row)}), so it may be a header or an example. "
                    f"Give {hint('header', 'yes', 'no')}."
                )
    return first if choice == "yes" else None


def _decimal(cells: set[str], separator: str, choice: str) -> str:
    if choice != "auto":
        return "." if choice == "point" else ","
    point, comma = ({cell for cell in cells if NUMBER[mark].fullmatch(cell)} for mark in ".,")
    if point != comma:
        return "." if len(point - comma) >= len(comma - point) else ","
    unclear = sorted(cell for cell in point if "," in cell)
    if unclear and separator not in ",;":
        raise InputError(
            f"The comma in {unclear[0]} may mark decimals or thousands. "
            f"Give {hint('decimal', 'comma', 'point')}."
        )
    return "," if separator == ";" and (unclear or not any("." in cell for cell in point)) else "."
