"""``volleylab train``: what training any model shares. Each model's module has ``add(models)``."""

import argparse
import dataclasses
import importlib
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from .common import Report, add_data, command, deliver, load_data

MODELS = ("train_temporal", "train_eedn")
TIMING = ("flattened_accuracy", "arrived_share", "dropped_spikes")

Fit = Callable[[argparse.Namespace, Any], tuple[Any, dict[str, Any]]]


def add(commands: Any) -> None:
    parser = commands.add_parser("train", help="train a model and save it")
    models = parser.add_subparsers(title="models", metavar="MODEL", required=True)
    for module in MODELS:
        importlib.import_module(f".{module}", __package__).add(models)


def model_command(
    models: Any, name: str, fit: Fit, presets: Sequence[str], summary: str
) -> argparse.ArgumentParser:
    """Add a model. ``fit(args, train)`` returns the trained network, and further values for the report."""
    parser = command(models, name, lambda args: _train(args, fit), summary)
    add_data(parser)
    parser.add_argument("--out", required=True, metavar="FILE", help="where to save the model")
    parser.add_argument(
        "--preset", choices=presets, default="quick", help="network and settings (default quick)"
    )
    return parser


def progress_bar(total: float, **options: Any) -> Any:
    """A tqdm bar on standard error. Into a log file it writes seldom."""
    from tqdm import tqdm

    form = "{desc}{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    pause = 0.2 if sys.stderr.isatty() else 5
    return tqdm(total=total, bar_format=form, mininterval=pause, miniters=0, smoothing=0, **options)


def _train(args: argparse.Namespace, fit: Fit) -> Report:
    from .. import datasets, files, storage

    files.check_writable(args.out)
    train, test = load_data(args)
    # Test examples that no model could take are refused before training.
    datasets.Schema.learn(train).values(test)
    start = time.perf_counter()
    network, values = fit(args, train)
    seconds = time.perf_counter() - start
    deliver(args.out, lambda path: storage.save(network, path))

    scores, warnings = network.measure(test), datasets.diagnose(network, test, train)
    values = {f"test_{word}": score for word, score in scores.items()} | values
    values |= {
        "test_interval": scores.interval,
        "data": train.name,
        "reading": datasets.describe(train, test),
    }
    values |= {"seconds": seconds, "out": args.out, "warnings": warnings}
    # The cost is taken from a sample, since it needs every spike that inhibition would remove.
    reports = {"cost": network.cost(test[:: len(test) // 500 + 1])}
    values["cost"] = dataclasses.asdict(reports["cost"])
    if hasattr(network, "timing"):
        reports["timing"] = timing = network.timing(test)
        values |= {name: getattr(timing, name) for name in TIMING}
    lines = [
        f"Trained in {seconds:.1f} s and saved {args.out}.",
        f"Test {scores}.",
        scores.verdict,
        *map(str, reports.values()),
        *warnings,
    ]
    return Report(values, "\n".join(lines))
