"""``volleylab download``: fetch a named data set."""

import argparse
from typing import Any

from .common import Report, command


def add(commands: Any) -> None:
    parser = command(
        commands, "download", run, "download full MNIST (12 MB), Fashion-MNIST (31 MB) or CIFAR-10 (170 MB)"
    )
    parser.add_argument("name", choices=("mnist", "fashion", "cifar10"))


def run(args: argparse.Namespace) -> Report:
    from tqdm import tqdm

    from .. import datasets

    with tqdm(unit="B", unit_scale=True, delay=0.2) as bar:

        def show(file: str, done: int, total: int) -> None:
            bar.desc, bar.total = file, total
            bar.update(done - bar.n)

        folder = datasets.download(args.name, show)
    return Report({"name": args.name, "folder": str(folder)}, f"{args.name} is in {folder}")
