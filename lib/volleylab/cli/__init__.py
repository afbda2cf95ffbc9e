"""The ``volleylab`` command. Each command's module has ``add(commands)`` and imports the library late."""

import argparse
import importlib
import json
import sys
from collections.abc import Sequence

from ..errors import InputError
from ..params import jsonable

MODULES = ("serve", "study", "tune", "train", "predict", "map", "download")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("volleylab", description="A laboratory for computing with spike timing.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in MODULES:
        importlib.import_module(f".{module}", __name__).add(commands)
    args = parser.parse_args(argv)
    try:
        report = args.run(args)
    except (InputError, OSError) as error:
        print(f"volleylab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("volleylab: interrupted", file=sys.stderr)
        return 130
    if report:
        print(json.dumps(jsonable(report.values), allow_nan=False) if args.json else report.text)
    return 0
