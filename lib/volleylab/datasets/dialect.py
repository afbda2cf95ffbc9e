"""How a table is written as text: its separator, header and decimal mark. What is in doubt is asked."""

import csv
import io
import itertools
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ..errors import InputError, Unsettled
from . import limits
from .dataset import listed
from .schema import Schema
from .settings import Options

LABEL_NAMES = (
    *("label", "labels", "class", "target", "category", "species", "variety"),
    *("diagnosis", "digit", "outcome", "y"),
)
MISSING = ("", "nan", "inf", "-inf", "na", "n/a", "?", "null")
SAMPLE_LINES, SAMPLE_CHARACTERS = 60, 500_000


def _number(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} '’\u00a0\u202f]\d{{3}})+|\d+)"
    return re.compile(rf"[+\-−]?[$€£¥]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?(?:\s?[%€])?")


NUMBER = {".": _number(r"\.", ","), ",": _number(",", ".")}


class Dialect(NamedTuple):
    separator: str
    decimal: str  # Empty if no number has a mark.
    names: list[str]  # One for each column; empty where there is no heading.
    skip: int  # Rows before the first example.
    passed: list[str]  # Those of them that are not the header: a title, or units.
    first: list[str]  # The first example's cells.
    widest: int  # The most cells in a row, empty ones at its end included.


def parse_number(cell: str, decimal: str) -> float:
    """A cell's value, or NaN. Digits may be grouped in threes."""
    cell, decimal = cell.strip(), decimal or "."
    if not NUMBER[decimal].fullmatch(cell):
        return float("nan")
    return float(re.sub(rf"[^\deE+\-{decimal}]", "", cell.replace("−", "-")).replace(",", "."))


def is_number(cell: str) -> bool:
    return cell.isdigit() or any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def is_word(cell: str) -> bool:
    return not is_number(cell) and cell.lower() not in MISSING


def sniff(text: str, options: Options, schema: Schema | None) -> Dialect:
    """The dialect of ``text``, whose lines end in a newline alone."""
    # NumPy writes a header as a comment.
    lines = [re.sub(r"^# ?(?=\w)", "", line) for line in _lines(text, 0)]
    starts = [line[:2000] for line in lines[:15] + lines[-5:]]
    separator = max(";\t|, ", key=lambda mark: sum(map(_count_numbers, _rows(starts, mark))))
    rows = _rows(lines, separator)
    widest = max(map(len, rows), default=0)
    limits.check("The number of columns", widest, limits.FEATURES + 10)
    for row in rows:
        while row and not row[-1]:
            row.pop()
    counts = list(map(_count_numbers, rows))
    if not any(counts):
        raise InputError("It has no rows of numbers." if any(rows) else "The file is empty.")
    first = next(index for index, count in enumerate(counts) if 2 * count > max(counts))
    width = Counter(len(row) for row, count in zip(rows, counts, strict=True) if count).most_common(1)[0][0]
    header = None if options.header == "no" else _row_of_words(rows[:first], width)
    if header is None and (
        options.header == "yes" or (options.header == "auto" and _is_header(rows, first, text, schema))
    ):
        header, first = first, first + 1
    elif header is not None:
        # What stands between the header and the first row of numbers is a row of units, or an example with gaps.
        first = next(index for index in range(header + 1, first + 1) if counts[index])
    body = [row for row in rows[first:] if row]
    if not body:
        raise InputError("It has a header but no rows of numbers.")
    if options.layout in ("series", "spikes") or (schema and schema.kind in ("series", "spikes")):
        width = widest = max(
            len(row) for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        )
    names = [] if header is None else [name.strip("'") for name in rows[header]]
    if separator == " " and len(names) > width:
        raise InputError(f"Its header has {len(names)} words for {width} columns. Give each column one word.")
    width = max(width, len(names))  # The last columns may be empty.
    names = [""] * (len(names) == width - 1) + names  # R gives its row names no heading.
    passed = [
        " ".join(filter(None, row)) for index, row in enumerate(rows[:first]) if row and index != header
    ]
    decimal = _decimal(text, separator, body, options.decimal, schema)
    return Dialect(separator, decimal, (names + [""] * width)[:width], first, passed, body[0], widest)


def _lines(text: str, start: int) -> list[str]:
    """Whole lines from ``start``: a few at least, and more if they are short."""
    lines = []
    for match in itertools.islice(re.compile(r".*\n|.+").finditer(text, start), SAMPLE_LINES):
        lines.append(match[0])
        if len(lines) > 5 and match.end() > start + SAMPLE_CHARACTERS:
            break
    return lines


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _count_numbers(row: list[str]) -> int:
    return sum(bool(cell) and not is_word(cell) for cell in row)


def _row_of_words(rows: list[list[str]], width: int) -> int | None:
    """Which of the rows above the numbers has a heading for each column, if any does."""
    filled = [sum(map(bool, row)) for row in rows]
    if not filled or max(filled) < max(2, width - 2):
        return None
    fullest = filled.index(max(filled))
    return fullest if len(rows[fullest]) <= width + 1 else None


def _is_header(rows: list[list[str]], first: int, text: str, schema: Schema | None) -> bool:
    """Whether a first row that is mostly numbers names the columns, as wavelengths do.

    One sign of that is put to the user, and two settle it.
    """
    row, below = rows[first], [other for other in rows[first + 1 :] if other]
    if schema and schema.reading and row in (list(schema.reading.names), list(schema.columns)):
        return True
    classes = set(map(str, schema.classes)) if schema else set()
    columns = [[other[place] for other in below if place < len(other)] for place in range(len(row))]
    lone_words = [
        cell
        for cell, column in zip(row, columns, strict=True)
        if is_word(cell) and cell not in classes and not _are_identifiers(column) and not _recurs(cell, text)
    ]
    if any(cell.lower() in LABEL_NAMES and cell not in classes and not _recurs(cell, text) for cell in row):
        return True
    pairs = [(cell, column) for cell, column in zip(row, columns, strict=True) if is_number(cell)]
    values = np.array([parse_number(cell.replace(",", "."), ".") for cell, _ in pairs])
    steps = np.diff(values)
    counts_up = len(steps) > 1 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.02, atol=0)
    has_heading = bool(lone_words) or (not row[0] and bool(below) and all(columns[0]))
    if not below or not (counts_up or has_heading):
        return False
    unlike = np.mean([_is_unlike(cell, column) for cell, column in pairs[:50]]) > 0.5 and len(below) > 4
    if int(counts_up) + has_heading + unlike > 1:
        return True
    raise Unsettled(
        f"Line {first + 1} ({listed(row, 6)}) may be a header or an example.", "header", ("yes", "no")
    )


def _are_identifiers(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(map(is_word, cells))


def _recurs(word: str, text: str) -> bool:
    places = re.finditer(rf"{re.escape(word)}(?!\w)", text)
    return len(list(itertools.islice(places, 2))) > 1


def _is_unlike(cell: str, column: list[str]) -> bool:
    """Whether a number lies outside the range of its column, or is whole where the others have decimals."""
    value, *others = (parse_number(one.replace(",", "."), ".") for one in (cell, *column))
    outside = not any(other <= value for other in others) or not any(other >= value for other in others)
    return outside or (cell.isdigit() and not any(map(str.isdigit, column)))


def _decimal(text: str, separator: str, body: list[list[str]], choice: str, schema: Schema | None) -> str:
    """The mark under which more cells are numbers. Cells from the first mark on are looked at too."""
    if choice != "auto":
        return "." if choice == "point" else ","
    cells = {cell for row in body for cell in row}
    if mark := re.search(r'\.\d|"' if separator == "," else r"[.,]\d", text):
        start = text.rfind("\n", 0, mark.start()) + 1
        cells |= {cell for row in _rows(_lines(text, start), separator) for cell in row}
    marked = [cell for cell in cells if "." in cell or "," in cell]
    point, comma = ({cell for cell in marked if NUMBER[mark].fullmatch(cell)} for mark in ".,")
    if len(point) != len(comma) or not point:
        return "" if not point | comma else "." if len(point) > len(comma) else ","
    if separator in ", " and not any("," in cell for cell in point):
        return "."
    if schema and schema.reading and schema.reading.decimal:
        return schema.reading.decimal
    raise Unsettled(
        f"The mark in {min(point)} may stand before decimals or thousands.", "decimal", ("point", "comma")
    )
