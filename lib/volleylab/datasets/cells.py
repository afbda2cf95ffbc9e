"""The columns of a CSV file, a workbook or a DataFrame, before anything is decided about them."""

import io
import unicodedata
import zipfile
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import numpy as np
import pandas as pd

from ..errors import InputError, Unsettled
from . import limits
from .dataset import listed
from .dialect import LABEL_NAMES, is_word, parse_number, sniff
from .schema import Schema
from .settings import Options
from .sources import head, unpacked

CHUNK_CELLS = 8_000_000  # pandas pays for each column of each chunk.
TRUTHS = {"true": 1.0, "false": 0.0}


@dataclass(eq=False)
class Column:
    """One column's ``cells``: numbers, or objects as they were written, with NaN for an empty cell."""

    place: int
    name: str
    cells: np.ndarray
    decimal: str

    def __str__(self) -> str:
        return f"column {self.place + 1}" + (f" ({self.name[:60]})" if self.name else "")

    @property
    def key(self) -> str:
        """What an option calls it."""
        return self.name if self.name and "," not in self.name else str(self.place + 1)

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's index among the distinct cells, and those as text."""
        codes, cells = pd.factorize(self.cells, use_na_sentinel=False)
        texts = ["" if pd.isna(cell) else unicodedata.normalize("NFC", str(cell).strip()) for cell in cells]
        same, distinct = pd.factorize(np.array(texts, object))
        return same[codes], distinct

    @cached_property
    def numbers(self) -> np.ndarray:
        """The cells' values, with NaN for what is no number."""
        if self.cells.dtype.kind in "biuf":
            return self.cells
        codes, texts = self.distinct
        return _narrowed(
            np.array([TRUTHS.get(text.lower(), parse_number(text, self.decimal)) for text in texts])
        )[codes]

    @cached_property
    def is_text(self) -> bool:
        """Whether most of its filled cells are words."""
        if self.cells.dtype.kind in "biuf":
            return False
        codes, texts = self.distinct
        words = np.array([is_word(text) and text.lower() not in TRUTHS for text in texts])[codes]
        return words.sum() > np.isfinite(self.numbers).sum()

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds numbers, none of them a fraction."""
        return not self.is_text and not (
            self.numbers.dtype.kind == "f" and (np.floor(self.numbers) < self.numbers).any()
        )

    @property
    def is_empty(self) -> bool:
        return set(self.distinct[1]) <= {"", "?"} if self.cells.dtype == object else pd.isna(self.cells).all()

    @property
    def is_unique(self) -> bool:
        return len(self.distinct[1]) == len(self.cells)

    @property
    def counts_rows(self) -> bool:
        """Whether it holds consecutive whole numbers, in any order."""
        return self.is_whole and self.is_unique and np.ptp(self.numbers.astype(float)) == len(self.cells) - 1


@dataclass(frozen=True)
class Cells:
    """``lines`` has the line of the file that each row stands on, and ``notes`` what a reader should know."""

    columns: list[Column]
    lines: np.ndarray
    decimal: str = ""
    notes: tuple[str, ...] = ()

    def find(self, option: str, key: str) -> Column:
        """The column that an option names or numbers."""
        for same in (lambda name: name == key), (lambda name: name.casefold() == key.casefold()):
            if found := [column for column in self.columns if same(column.name)]:
                return found[0]
        if key.isdecimal() and 1 <= int(key) <= len(self.columns):
            return self.columns[int(key) - 1]
        names = [column.name for column in self.columns if column.name]
        allowed = f"a number from 1 to {len(self.columns)}" + (
            f" or one of {listed(names, 12)}" if names else ""
        )
        raise InputError(f"{option} is {key!r}, but a column must be {allowed}.")

    def find_all(self, option: str, keys: str) -> list[Column]:
        return [self.find(option, key.strip()) for key in keys.split(",") if key.strip()]


def decoded(file: IO[bytes], encoding: str) -> tuple[str, tuple[str, ...]]:
    """A file's text, and a note if it is not Unicode."""
    from bs4 import UnicodeDammit

    stream = unpacked(file)
    limits.check_unpacked(stream.seek(limits.UNPACKED_BYTES + 1) if stream is not file else file.seek(0, 2))
    stream.seek(0)
    if encoding == "auto":
        found = UnicodeDammit(stream.read(), user_encodings=["utf-8", "cp1252"])
        text, encoding = found.unicode_markup or "", found.original_encoding or ""
    else:
        text = stream.read().decode(encoding)
    if "\0" in text:
        raise InputError("It is not text, nor any other form of data that volleylab reads.")
    notes = () if encoding.startswith("utf") else (f"Encoding: {encoding}.",)
    return text.replace("\r\n", "\n").replace("\r", "\n"), notes


def of_file(file: IO[bytes], options: Options, schema: Schema | None) -> Cells:
    text, notes = (
        _sheet(file, options.sheet) if head(file).startswith(b"PK") else decoded(file, options.encoding)
    )
    dialect = sniff(text, options, schema)
    width = len(dialect.names)
    # A label is kept as it was written, since 007 and 7 may be two classes.
    written = {
        *range(3),
        width - 1,
        *(
            place
            for place, name in enumerate(dialect.names)
            if name.lower() in (*LABEL_NAMES, options.label.lower())
        ),
    }
    written = {
        place
        for place in written
        if place < len(dialect.first) and dialect.first[place].lstrip("-").isdigit()
    }
    chunks = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=dialect.separator,
        decimal=dialect.decimal or ".",
        skiprows=dialect.skip,
        names=range(dialect.widest + 1),
        index_col=False,
        dtype=dict.fromkeys(written, object),
        na_values=[""],
        keep_default_na=False,  # "NA" and "None" are good names for a class.
        skipinitialspace=True,
        skip_blank_lines=False,  # So that the index counts lines.
        chunksize=CHUNK_CELLS // (dialect.widest + 1) + 1,
        low_memory=False,
    )
    del text
    pieces: list[list[np.ndarray]] = [[] for _ in range(width)]
    lines, size = [], 0
    for chunk in chunks:
        chunk.index += dialect.skip + 1
        limits.check_unpacked(chunk.index[-1] * width)
        chunk = chunk.copy().dropna(how="all")  # The copy joins the columns into a few fast blocks.
        if (long := chunk.iloc[:, width:].notna().any(axis=1)).any():
            raise InputError(f"Line {long.idxmax()} has more than the {width} cells of the other lines.")
        lines.append(chunk.index.to_numpy())
        for place, column in enumerate(pieces):
            column.append(_narrowed(chunk[place].to_numpy()))
            size += column[-1].nbytes
        limits.check_unpacked(size)
    columns = [
        Column(place, dialect.names[place], np.concatenate(pieces[place]), dialect.decimal)
        for place in range(width)
    ]
    if dialect.passed:
        notes += (f"Left out, as a title or units: {listed(dialect.passed, 2)}.",)
    return Cells(columns, np.concatenate(lines), dialect.decimal, notes)


def of_frame(frame: Any) -> Cells:
    if frame.empty:
        raise InputError("It has no rows.")
    columns = [
        Column(place, str(name), cells.to_numpy(), ".") for place, (name, cells) in enumerate(frame.items())
    ]
    return Cells(columns, np.arange(1, len(frame) + 1))


def _sheet(file: IO[bytes], name: str) -> tuple[str, tuple[str, ...]]:
    """One sheet of a workbook as CSV text, and a note of which."""
    limits.check(
        "The workbook's unpacked size",
        sum(part.file_size for part in zipfile.ZipFile(file).infolist()),
        limits.WORKBOOK_BYTES,
        "bytes",
    )
    with pd.ExcelFile(file, engine="openpyxl") as book:
        names = [
            sheet for sheet in book.sheet_names if not pd.read_excel(book, sheet, header=None, nrows=60).empty
        ]
        if not names:
            raise InputError("The file is empty.")
        if name not in names and (name != "auto" or len(names) > 1):
            raise Unsettled(f"Its sheets are {listed(names)}.", "sheet", tuple(names))
        name = name if name in names else names[0]
        frame = pd.read_excel(book, name, header=None, dtype=object, keep_default_na=False)
    return frame.to_csv(header=False, index=False, lineterminator="\n"), (f"Sheet: {name}.",)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """A copy of a column, as bytes if they hold it, which keeps a file of images small."""
    if values.dtype.kind not in "iuf" or not len(values) or not 0 <= values.min() <= values.max() <= 255:
        return values.copy()
    small = values.astype(np.uint8)
    return small if (small == values).all() else values.copy()
