"""The ``volleylab`` command. Each command's module has ``add(commands)`` and imports the library late."""

import argparse
import importlib
import io
import json
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from ..errors import InputError
from ..params import jsonable

MODULES = ("serve", "study", "tune", "train", "predict", "map", "download")
READ, WRITTEN = ("data", "model", "file"), ("journal", "checkpoint", "out", "nir")  # Options that name files.


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("volleylab", description="A laboratory for computing with spike timing.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in MODULES:
        importlib.import_module(f".{module}", __name__).add(commands)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # The output's encoding may lack a class name's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _refuse_overwriting(vars(args))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"volleylab: {message}", file=sys.stderr)
            report = args.run(args)
    except (InputError, OSError) as error:
        print(f"volleylab: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("volleylab: there is not enough memory. Use fewer or smaller examples.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("volleylab: interrupted", file=sys.stderr)
        return 130
    if report:
        print(json.dumps(jsonable(report.values), allow_nan=False) if args.json else report.text)
    return 0


def _refuse_overwriting(given: dict[str, Any]) -> None:
    """Refuse to write over one of the same command's other files."""
    paths = {
        name: os.path.realpath(os.path.expanduser(given[name])) for name in READ + WRITTEN if given.get(name)
    }
    taken = {paths[name] for name in READ if name in paths and os.path.exists(paths[name])}
    # A response may be a curve's file, also among the values of --vary.
    curves = [given.get("response") or "", *re.split("[=,]", ",".join(given.get("vary") or []))]
    taken |= {os.path.realpath(curve) for curve in curves if os.path.isfile(curve)}
    for name in (name for name in WRITTEN if name in paths):
        if paths[name] in taken or _is_data(paths[name], given.get("data")):
            raise InputError(f"--{name} is {given[name]}, but must differ from the command's other files.")
        taken.add(paths[name])


def _is_data(path: str, data: str | None) -> bool:
    """Whether ``path`` is one of the files that ``--data`` stands for, such as the labels beside an array."""
    if not os.path.exists(path):
        return False
    from ..datasets.loading import paths

    return any(os.path.exists(used) and os.path.samefile(path, used) for used in paths(data))
