"""What the commands share: their options and the form of their result."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..datasets.settings import Options
from ..eedn.settings import CORES
from ..errors import InputError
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
        elif declared.pair:
            kind = {"type": size, "metavar": "N|ROWSxCOLUMNS"}
        default = (
            "" if declared.default is None else f" (default {declared.default} {declared.unit}".rstrip() + ")"
        )
        text = (declared.meaning + default).replace("%", "%%")
        parser.add_argument("--" + name.replace("_", "-"), default=argparse.SUPPRESS, help=text, **kind)


def add_cores(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cores", type=int, metavar="N", help=CORES.meaning)


def size(text: str) -> int | tuple[int, ...]:
    """Read "5" or "3x5". argparse names this function when the text is neither."""
    sides = tuple(map(int, text.split("x")))
    return sides if len(sides) > 1 else sides[0]


def add_data(parser: argparse.ArgumentParser) -> None:
    """Add ``--data`` and the options that say how to read it."""
    parser.add_argument(
        "--data",
        help="mnist, fashion, cifar10, mnist-sample, digits, yin-yang, spike-patterns, or the path of a .npz, "
        ".npy, IDX, CSV, .xlsx, .ts, zip or folder (default: mnist if it is on disk, else mnist-sample)",
    )
    group = parser.add_argument_group("reading your own files (needed only when a message asks)")
    for name, declared in Options.params().items():
        group.add_argument(
            f"--{name}", default=declared.default, choices=declared.choices or None, help=declared.meaning
        )


def reading_options(args: argparse.Namespace) -> dict[str, str]:
    return {name: getattr(args, name) for name in Options.params()}


def load_data(args: argparse.Namespace) -> Any:
    """The training and test sets that ``add_data``'s options name. Standard error is told what was read."""
    from .. import datasets

    train, test = datasets.load(args.data, **reading_options(args))
    print(f"Data: {datasets.describe(train, test)}", file=sys.stderr)
    if args.data is None and train.name == "mnist-sample":
        print("`volleylab download mnist` fetches all 70,000 images.", file=sys.stderr)
    return train, test


def read_data(args: argparse.Namespace, schema: Any) -> Any:
    """The examples for a model with this ``schema`` to predict. Standard error is told what was read."""
    from .. import datasets

    data = datasets.read(args.data, schema, **reading_options(args))
    print(f"Data: {data} {schema.scale}", file=sys.stderr)
    return data


def deliver(path: str, write: Callable[[Any], object]) -> None:
    """``write(path)``. If that fails, the result is kept in a temporary folder, and the error says where."""
    from ..files import KeptElsewhere

    try:
        write(path)
    except KeptElsewhere:
        raise
    except (InputError, OSError) as error:
        spare = Path(tempfile.mkdtemp(prefix="volleylab-"), Path(path).name)
        write(spare)
        raise KeptElsewhere(f"{error} The result is kept as {spare}.") from None
