"""``volleylab study`` and ``volleylab reproduce``."""

import argparse
from dataclasses import asdict, dataclass
from typing import Any

from ..errors import InputError
from ..params import param
from ..temporal.curve import Curve
from ..temporal.settings import RESPONSES, WTA, Coding, Grid, Mean, Neuron, Split
from .common import Report, add_data, add_settings, command, load_data

TITLES = {
    "accuracy": "Accuracy, self-scored (its table is built from the labels that it scores, so it flatters)",
    "heldout_accuracy": "Held-out accuracy",
    "single_accuracy": "Single-spike accuracy, self-scored (- marks a field that never predicts)",
    "answered_accuracy": "Single-spike accuracy, held out",
    "coverage": "Coverage: the share of examples with a single spike",
}


@dataclass(frozen=True)
class Fields(Grid):
    dilation: int | tuple[int, int] = param(
        1, "step between the cells of a field", low=1, high=4096, pair=True
    )


def add(commands: Any) -> None:
    parser = command(commands, "study", _study, "score a class-mean column on every receptive field")
    parser.epilog = "Without --threshold, the slides' 34 is scaled to the number of spikes in a field."
    add_data(parser)
    for record in (Split, Fields, Neuron, Mean):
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
    from ..studies.field import FieldStudy

    given = vars(args) | {"response": read_response(args.response)}
    split, grid = Split.pick(given), Fields.pick(given)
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
    (row, column), best = result.best, result.at(*result.best)
    if result.kind == "series":
        lines = [
            f"Trained on {len(study.train):,} series of {train.name}, and scored {len(study.score):,} others."
        ]
        lines += _along(result)
        place = f"from sample {column}"
    else:
        lines = [
            f"Trained on {len(study.train):,} images of {train.name}, and scored the next {len(study.score):,}."
        ]
        lines += _maps(result)
        place = f"<{row},{column}>"
    singles = f"{best.answered_accuracy:.3f}".replace("nan", "undefined")
    lines.append(
        f"\nBest field {place}: held-out accuracy {best.heldout_accuracy:.3f}; "
        f"of single spikes {singles} at coverage {best.coverage:.3f}."
    )
    values = asdict(result) | {"data": train.name, "train": len(study.train), "score": len(study.score)}
    return Report(values | {"best": result.best, "notes": notes}, "\n".join([*lines, *notes]))


def _maps(result: Any) -> list[str]:
    lines = []
    for name, title in TITLES.items():
        lines += ["", title, "    " + "".join(f"{column:6}" for column in result.columns)]
        for row, values in zip(result.rows, getattr(result, name), strict=True):
            lines.append(f"{row:4}" + "".join(f"{value:6.3f}".replace("nan", "  -") for value in values))
    return lines


def _along(result: Any) -> list[str]:
    """The held-out measures, with a line for each field, since a series has too many to stand side by side."""
    lines = ["", "First sample  Single-spike accuracy  Coverage  Accuracy (held out; - never predicts)"]
    for column in result.columns:
        field = result.at(1, column)
        numbers = (
            f"{column:12} {field.answered_accuracy:22.3f} {field.coverage:9.3f} {field.heldout_accuracy:9.3f}"
        )
        lines.append(f"{numbers.replace('nan', '  -')} {'#' * round(24 * field.heldout_accuracy)}")
    return lines


def _reproduce(args: argparse.Namespace) -> Report:
    from ..studies.published import reproduce

    train, test = load_data(args)
    found = reproduce(train, test)
    tables = "figures", "sizes", "codings", "bits", "online"
    values = {name: getattr(found, name).to_dict("records") for name in tables}
    return Report({"data": train.name, "comparable": found.comparable, **values}, str(found))
