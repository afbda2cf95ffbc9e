"""What the commands share: their options and the form of their result."""

import argparse
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ..params import Settings


class Report(NamedTuple):
    """A command's result: ``values`` is printed with ``--json``, and ``text`` without."""

    values: dict[str, Any]
    text: str


def command(
    commands: Any, name: str, run: Callable[[argparse.Namespace], Report], summary: str
) -> argparse.ArgumentParser:
    """Add a command that prints a report."""
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(run=run)
    return parser


def add_settings(parser: argparse.ArgumentParser, record: type[Settings], *names: str) -> None:
    """Add an option for each of a record's parameters, or for those named. One not given stays unset."""
    for name, declared in record.params().items():
        if names and name not in names:
            continue
        kind: dict[str, Any] = {"type": declared.kind, "metavar": "|".join(declared.choices) or "N"}
        if declared.kind is bool:
            kind = {"action": argparse.BooleanOptionalAction}
        default = (
            "" if declared.default is None else f" (default {declared.default} {declared.unit}".rstrip() + ")"
        )
        text = (declared.meaning + default).replace("%", "%%")
        parser.add_argument("--" + name.replace("_", "-"), default=argparse.SUPPRESS, help=text, **kind)


def add_data(parser: argparse.ArgumentParser) -> None:
    """Add ``--data`` and the options that say how to read it."""
    parser.add_argument("--data", help="mnist, fashion, mnist-sample, digits, or a path")


def load_data(args: argparse.Namespace) -> Any:
    """The training and test sets that ``add_data``'s options name."""
    from .. import datasets

    return datasets.load(args.data)


def jsonable(value: Any) -> Any:
    """``value`` with arrays as lists and None for each undefined number."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
