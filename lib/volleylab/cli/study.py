"""``volleylab study`` and ``volleylab reproduce``."""

import argparse
from typing import Any

from ..errors import InputError
from ..temporal.curve import Curve
from ..temporal.settings import RESPONSES, WTA, Coding, Grid, Mean, Neuron, Split
from .common import Report, add_data, add_settings, command, load_data

TITLES = {
    "accuracy": "Accuracy, self-scored (its table is built from the labels that it scores, so it flatters)",
    "heldout_accuracy": "Held-out accuracy",
    "single_accuracy": "Single-spike accuracy, self-scored (- marks a field that never predicts)",
    "answered_accuracy": "Single-spike accuracy, held out",
    "coverage": "Coverage: the share of images with a single spike",
}


def add(commands: Any) -> None:
    parser = command(commands, "study", _study, "score a class-mean column on every receptive field")
    parser.epilog = "Without --threshold, the slides' 34 is scaled to the number of spikes in a field."
    add_data(parser)
    for record in (Split, Grid, Neuron, Mean):
        add_settings(parser, record, *(name for name in record.params() if name != "response"))
    add_response(parser)
    add_settings(parser, Coding, "coding")
    window = WTA.params()["window"]
    parser.add_argument(
        "--t-wta",
        type=float,
        default=window.default,
        metavar="N",
        help=window.meaning + " (default %(default)s ms)",
    )
    parser = command(
        commands, "reproduce", _reproduce, "measure the slides' figures, and print them beside ours"
    )
    add_data(parser)


def add_response(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--response",
        default="triangle",
        metavar="|".join([*RESPONSES, "FILE.csv"]),
        help="shape of the potential that one spike adds; a file has the columns time and level (default triangle)",
    )


def read_response(text: str) -> str | Curve:
    return (
        Curve.read(text)
        if text.lower().endswith(".csv")
        else Neuron.params()["response"].check("response", text)
    )


def _study(args: argparse.Namespace) -> Report:
    from dataclasses import asdict

    from ..studies.field import FieldStudy

    given = vars(args) | {"response": read_response(args.response)}
    split, grid = Split.pick(given), Grid.pick(given)
    for name, reason in Neuron.pick(given).idle.items():  # Refuse before loading anything.
        if name in given:
            raise InputError(f"--{name.replace('_', '-')} would do nothing: {reason}.")
    train, _ = load_data(args)
    study = FieldStudy.split(
        train, split.train, split.score, coding=Coding.pick(given).coding, **asdict(grid)
    )
    neuron = Neuron.pick(asdict(study.neuron) | given)
    result = study.run(neuron, args.t_wta, Mean.pick(given).silent)
    notes = study.field(*result.best, neuron, result.silent).notes(result.t_wta)
    lines = [
        f"Trained on {len(study.train):,} images of {train.name}, and scored the next {len(study.score):,}."
    ]
    for name, title in TITLES.items():
        lines += ["", title, "    " + "".join(f"{column:6}" for column in result.columns)]
        for row, values in zip(result.rows, getattr(result, name), strict=True):
            lines.append(f"{row:4}" + "".join(f"{value:6.3f}".replace("nan", "  -") for value in values))
    best = result.at(*result.best)
    lines.append(
        f"\nBest field <{result.best[0]},{result.best[1]}>: held-out accuracy {best.heldout_accuracy:.3f}; "
        f"of single spikes {best.answered_accuracy:.3f} at coverage {best.coverage:.3f}.".replace(
            "nan", "undefined"
        )
    )
    values = asdict(result) | {"data": train.name, "train": len(study.train), "score": len(study.score)}
    return Report(values | {"best": result.best, "notes": notes}, "\n".join([*lines, *notes]))


def _reproduce(args: argparse.Namespace) -> Report:
    from ..studies.published import reproduce

    train, test = load_data(args)
    found = reproduce(train, test)
    tables = {"figures": found.figures, "sizes": found.sizes, "codings": found.codings, "bits": found.bits}
    values = {name: table.to_dict("records") for name, table in tables.items()}
    return Report({"data": train.name, "comparable": found.comparable, **values}, str(found))
