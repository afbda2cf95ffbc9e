"""What a user may say about how her files are to be read."""

from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..params import Param, Settings, param


class _Text(Param):
    @property
    def allowed(self) -> str:
        return "text"

    def check(self, name: str, value: Any) -> str:
        if not isinstance(value, str | int):
            raise InputError(f"{name} is {value}, but must be text: {self.meaning}.")
        return str(value)


def _text(default: str, meaning: str) -> Any:
    return field(default=default, metadata={"param": _Text(default, meaning, str)})


@dataclass(frozen=True)
class Options(Settings):
    """Each is a keyword of ``load`` and an option of the command line. "auto" takes a file's only reading.

    >>> vl.datasets.Options(label="last").label
    'last'
    """

    layout: str = _text(
        "auto", "table, series, spikes, or an image's sizes such as 28x28, 32x32x3 or 3x32x32"
    )
    label: str = _text(
        "auto", "the label's column (first, last, none, a name, a number from 1) or folder (first, last)"
    )
    ignore: str = _text("", "columns to leave out: names or numbers, with commas between")
    keep: str = _text("", "columns that are features, though they look like an identifier or the label")
    header: str = param("auto", "whether a table has a row of column names", choices=("auto", "yes", "no"))
    decimal: str = param("auto", "a table's decimal mark", choices=("auto", "point", "comma"))
    encoding: str = _text("auto", "a text file's encoding, if it is neither Unicode nor cp1252")
    sheet: str = _text("auto", "the name of a workbook's sheet")


def hint(option: str, *values: str) -> str:
    """How to give an option, on the command line and in Python."""
    return " or ".join(f"--{option} {value}" for value in values) + f' (in Python, {option}="{values[0]}")'
