"""CSV and TSV files. pandas reads the cells; this tells the labels and row numbers from the data."""

import io
import json
import math
import re
from typing import IO, Any

import numpy as np
import pandas as pd

from ..errors import InputError
from . import limits
from .arrays import head, unpacked
from .dataset import Dataset, text_labels
from .dialect import LABEL_NAMES, Dialect, parse_number, sniff
from .layout import square_image
from .settings import Reading, hint

SNIFF_LINES, SNIFF_CHARACTERS = 60, 4_000_000
CHUNK_CELLS = 8_000_000  # pandas pays for each column of each chunk.
INDEX_NAME = re.compile(r"unnamed: \d+(\.\d+)?|index|level_0|(image|row|sample)?[ _]?id", re.IGNORECASE)


def read_table(file: IO[bytes], name: str, options: Reading, features: int | None = None) -> Dataset:
    """The examples in a CSV. Knowing the number of ``features`` settles whether it has labels."""
    stream = unpacked(file)
    encoding = json.detect_encoding(head(stream)) if options.encoding == "auto" else options.encoding
    text = io.TextIOWrapper(stream, encoding)
    try:
        lines = text.read(SNIFF_CHARACTERS).split("\n")
        dialect = sniff([f"{line}\n" for line in lines[:SNIFF_LINES]], options)
        limits.check_unpacked(
            stream.seek(limits.UNPACKED_BYTES + 1) if stream is not file else file.seek(0, 2)
        )
        text.seek(0)
        table = _Table(text, dialect, options)
    except UnicodeError:
        raise InputError(
            f"It is not {encoding} text. If it is a CSV from Excel on Windows, "
            f"give {hint('encoding', 'cp1252')}."
        ) from None
    columns = table.without_index(features)
    label = table.label_column(columns, features)
    columns = [column for column in columns if column != label]
    labels = None if label is None else table.labels(label)
    names = tuple(dialect.names[column] for column in columns)
    return Dataset(table.values(columns), labels, name, options.layout, columns=names if all(names) else ())


class _Table:
    """A file's cells. Columns that may be labels or row numbers are kept as text, the rest as numbers."""

    def __init__(self, text: IO[str], dialect: Dialect, options: Reading) -> None:
        self.dialect, self.names, self.label = dialect, dialect.names, options.label
        width = len(self.names)
        ignored = {self.find("ignore", name.strip()) for name in options.ignore.split(",") if name.strip()}
        self.columns = [column for column in range(width) if column not in ignored]
        special = {*self.columns[:3], *self.columns[-1:], *dialect.text}
        special |= {
            c
            for c, name in enumerate(self.names)
            if name.lower() in LABEL_NAMES or INDEX_NAME.fullmatch(name)
        }
        if self.label not in ("auto", "first", "last", "none"):
            special.add(self.find("label", self.label))
        self.plain = [column for column in self.columns if column not in special]
        self.blocks: list[np.ndarray] = []
        kept = []
        for chunk in pd.read_csv(
            text,
            sep=dialect.separator,
            decimal=dialect.decimal,
            skiprows=dialect.skip,
            names=range(dialect.widest + 1),
            index_col=False,
            dtype=dict.fromkeys(special, object),
            na_values=[""],
            keep_default_na=False,  # "NA" and "None" are good names for a class.
            skipinitialspace=True,
            skip_blank_lines=False,  # So that the index counts lines.
            chunksize=CHUNK_CELLS // (dialect.widest + 1) + 1,
            low_memory=False,
        ):
            chunk.index += dialect.skip + 1
            limits.check_unpacked(chunk.index[-1] * width)
            chunk = chunk.copy().dropna(how="all")  # The copy joins the columns into a few fast blocks.
            if (long := chunk.iloc[:, width:].notna().any(axis=1)).any():
                raise InputError(f"Line {long.idxmax()} has more than the {width} cells of the other lines.")
            self.blocks.append(self.numbers(chunk[self.plain]))
            limits.check_unpacked(sum(block.nbytes for block in self.blocks))
            kept.append(chunk[sorted(special)].copy())
        self.cells = pd.concat(kept).fillna("")

    def find(self, option: str, name: str) -> int:
        folded = [known.lower() for known in self.names]
        if name in self.names or name.lower() in folded:
            return self.names.index(name) if name in self.names else folded.index(name.lower())
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        known = ", ".join(self.names if len(self.names) < 12 else [*self.names[:4], "...", *self.names[-4:]])
        allowed = f"a number from 1 to {len(self.names)}" + (f" or one of {known}" if any(self.names) else "")
        raise InputError(f"{option} is {name!r}, but a column must be {allowed}.")

    def call(self, column: int) -> str:
        return f"column {column + 1}" + (f" ({self.names[column]})" if self.names[column] else "")

    def parsed(self, cells: pd.Series) -> np.ndarray:
        """A column of text as floats, with NaN for what is no number."""
        codes, distinct = pd.factorize(cells.fillna(""))
        return np.array([parse_number(str(cell), self.dialect.decimal) for cell in distinct])[codes]

    def numbers(self, frame: pd.DataFrame) -> np.ndarray:
        """Cells as finite numbers; as bytes if they fit, which keeps a file of images small."""
        worded = {
            column: self.parsed(frame[column])
            for column, kind in frame.dtypes.items()
            if kind.kind not in "iuf"
        }
        parsed = frame.copy(deep=False)
        for column, values in worded.items():
            parsed[column] = values
        values = parsed.to_numpy(float)
        if not np.isfinite(values).all():
            row, place = np.argwhere(~np.isfinite(values))[0]
            cell, column = frame.iat[row, place], frame.columns[place]
            found = "empty" if pd.isna(cell) or cell == "" else repr(str(cell)[:40])
            advice = f" To leave the column out, give {hint('ignore', str(column + 1))}."
            if re.fullmatch(r"\s*-?[\d.,]+\s*", str(cell)):
                advice = f" If it is one, give {hint('decimal', 'point', 'comma')}."
            raise InputError(
                f"Line {frame.index[row]}, {self.call(column)} is {found}, "
                f"but must be a finite number.{advice}"
            )
        small = values.clip(0, 255).astype(np.uint8)
        return small if (small == values).all() else values

    def values(self, columns: list[int]) -> np.ndarray:
        if not columns:
            raise InputError("It has no columns of data.")
        special = [column for column in columns if column in self.cells]
        edges = self.numbers(self.cells[special])
        kind = np.result_type(edges, *{block.dtype for block in self.blocks})
        limits.check_unpacked(len(edges) * len(columns) * kind.itemsize)
        values = np.empty((len(edges), len(columns)), kind)
        places = np.isin(columns, special)
        values[:, places] = edges
        end = len(values)
        while self.blocks:  # Each is freed once it is copied.
            block = self.blocks.pop()
            values[end - len(block) : end, ~places] = block
            end -= len(block)
        return values

    def labels(self, column: int) -> np.ndarray:
        cells = self.cells[column].str.strip().str.replace(r"^'(.*)'$", r"\1", regex=True)
        numeric = column not in self.dialect.text
        bad = cells.isin(["", "?", "NaN", "nan", "NA"] if numeric else ["", "?"])
        if numeric and not np.isnan(values := self.parsed(cells)).any():
            bad |= values % 1 != 0
            cells = cells.str.replace(r"[.,]0*$", "", regex=True)
            if cells.str.contains("[eE]").any():  # As numpy.savetxt writes them.
                cells[:] = [f"{value:.0f}" for value in values]
        if bad.any():
            line = bad.idxmax()
            raise InputError(
                f"Line {line}, {self.call(column)}: the label is {self.cells[column][line][:40]!r}, "
                f"but must be text or a whole number. "
                f"To use another column, give {hint('label', 'NAME')}."
            )
        if self.label == "auto":
            self.refuse_slips(column, cells)
        return text_labels(cells.to_numpy(object))

    def refuse_slips(self, column: int, labels: pd.Series) -> None:
        """A label met only once is no class if it is a word among numbers, or a common one misspelt."""
        counts = labels.str.normalize("NFC").value_counts()
        folded = counts.index.str.normalize("NFKC").str.casefold().str.rstrip(".")
        slips = folded.isin(folded[counts > 2]) & (folded.str.len() > 1)
        if column not in self.dialect.text:
            slips |= ~counts.index.str.fullmatch(r"[-+.,0-9]+")
        if counts.max() > 2 and len(slips := counts.index[slips & (counts == 1)]):
            line = (labels.str.normalize("NFC") == slips[0]).idxmax()
            raise InputError(
                f"Line {line}, {self.call(column)}: the label {slips[0][:40]!r} occurs only here, and looks like "
                f"a slip. Mend it or, to keep it as a class, give {hint('label', str(column + 1))}."
            )

    def without_index(self, features: int | None) -> list[int]:
        """The columns, less those that only name or number the rows."""
        asked = None if self.label in ("auto", "first", "last", "none") else self.find("label", self.label)
        columns = [c for c in self.columns if c == asked or not INDEX_NAME.fullmatch(self.names[c])]
        if (
            len(columns) < 2
            or columns[0] == asked
            or columns[0] not in self.cells
            or len(columns) == features
        ):
            return columns
        cells = self.cells[columns[0]]
        if any(self.names) and not self.names[columns[0]]:
            return columns[1:]
        if (
            not cells.is_unique
            or self.names[columns[0]].lower() in LABEL_NAMES
            or len(columns) - 1 == features
        ):
            counts = len(cells) > limits.CLASSES // 10 and cells.is_unique
            return columns[1:] if counts else columns
        values = np.sort(self.parsed(cells))
        counts = values[0] in (0, 1) and (np.diff(values) == 1).all()
        names = columns[0] in self.dialect.text
        spare = len(columns) - 2 == features or (square_image(len(columns) - 2) and (values % 1 == 0).all())
        return columns[1:] if spare or (len(cells) > 10 and (counts or names)) else columns

    def label_column(self, columns: list[int], features: int | None) -> int | None:
        if self.label != "auto":
            known: dict[str, Any] = {"none": None, "first": columns[0], "last": columns[-1]}
            return known[self.label] if self.label in known else self.find("label", self.label)
        names = {self.names[column].lower(): column for column in columns}
        named = [names[name] for name in LABEL_NAMES if name in names and not (name == "y" and "x" in names)]
        worded = [column for column in columns if column in self.dialect.text]
        if len(columns) == features and not worded:
            return None
        if len(worded) == 1 and not named[:-1] and not (named and self.could_label(named[0])):
            return worded[0]
        if named:
            return named[0]
        if worded:
            raise InputError(
                f"{' and '.join(map(self.call, worded[:3]))} hold text. Name the label with "
                f"{hint('label', str(worded[-1] + 1))}, and leave the others out with --ignore."
            )
        if features is None and square_image(len(columns)):
            return None
        return self.label_at_an_end(columns)

    def could_label(self, column: int) -> bool:
        if column not in self.cells:
            return False
        values = self.parsed(self.cells[column])
        values = values[~np.isnan(values)]  # A gap is reported later, with its line.
        return bool((values % 1 == 0).all()) and len(np.unique(values)) <= max(len(values) / 2, 10)

    def label_at_an_end(self, columns: list[int]) -> int:
        ends = [column for column in dict.fromkeys((columns[0], columns[-1])) if self.could_label(column)]
        stems = {column: re.sub(r"\d", "", self.names[column]) for column in columns}
        shares = {column: self.cells[column].value_counts(normalize=True) for column in ends}
        tests = [lambda c: stems[c] != stems[columns[len(columns) // 2]], lambda c: len(shares[c]) > 1]
        if square_image(len(columns) - 1):
            # A corner pixel is nearly always background, or else takes a great many values.
            tests += [
                lambda c: shares[c].max() < 0.75,
                lambda c: len(shares[c]) < math.sqrt(len(self.cells)) + 10,
            ]
        for test in tests:
            ends = [column for column in ends if test(column)] or ends
        if len(ends) != 1:
            cause = "Both the first and the last column" if ends else "Neither the first nor the last column"
            raise InputError(
                f"{cause} could be the label. "
                f"Give {hint('label', 'first', 'last', 'none')}, or the column's name."
            )
        return ends[0]
