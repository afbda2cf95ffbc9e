"""The options that settle how a user's files are read."""

from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..params import Param, Settings, param


class _Text(Param):
    def check(self, name: str, value: Any) -> str:
        if not isinstance(value, str | int):
            raise InputError(f"{name} is {value}, but must be text: {self.meaning}.")
        return str(value)


def _text(default: str, meaning: str) -> Any:
    return field(default=default, metadata={"param": _Text(default, meaning, str)})


@dataclass(frozen=True)
class Reading(Settings):
    """Each is a keyword of ``load`` and an option of the command line. "auto" goes by the file."""

    layout: str = _text("auto", "table, or an image's sizes such as 28x28, 32x32x3 or 3x32x32")
    label: str = _text("auto", "a CSV's label column: first, last, none, its name, or its number from 1")
    ignore: str = _text("", "a CSV's columns to leave out: names or numbers, with commas between")
    header: str = param("auto", "whether a CSV has a row of column names", choices=("auto", "yes", "no"))
    decimal: str = param("auto", "a CSV's decimal mark", choices=("auto", "point", "comma"))
    encoding: str = _text("auto", "a CSV's encoding, such as cp1252, if it is not Unicode")


def hint(option: str, *values: str) -> str:
    """How to give an option, on the command line and in Python."""
    return " or ".join(f"--{option} {value}" for value in values) + f' (in Python, {option}="{values[0]}")'
