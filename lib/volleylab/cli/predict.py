"""``volleylab predict``: a saved model's answers."""

import argparse
import sys
from typing import Any

from ..errors import InputError
from .common import Report, add_data, command, deliver, read_data

SHOWN = 20


def add(commands: Any) -> None:
    parser = command(
        commands, "predict", run, "predict the test part of some data, or all of it if it has no split"
    )
    parser.add_argument("model", metavar="FILE", help="a saved temporal or Eedn model")
    add_data(parser)
    parser.add_argument("--out", metavar="CSV", help="write every prediction")


def run(args: argparse.Namespace) -> Report:
    from .. import datasets, files, storage

    if args.out:
        files.check_writable(args.out)
    saved = storage.load(args.model)
    model = getattr(saved, "network", saved)  # An online learner answers by its network.
    if not isinstance(model, datasets.Classifier):
        raise InputError(f"{args.model} holds a {type(model).__name__}, but must hold a trained network.")
    data = read_data(args, model.schema)
    answers = model.classify(data)
    predictions = model.schema.labels(answers).tolist()
    values = {
        "data": data.name,
        "reading": str(data),
        "predictions": predictions,
        "coverage": (answers >= 0).mean(),
    }
    table: dict[str, Any] = {"example": range(len(data))} if data.files is None else {"file": data.files}
    table["prediction"] = predictions
    summary = f"{data.name}: {len(data):,} examples, coverage {values['coverage']:.4f}"
    if data.files is not None:
        values["files"] = data.files
    if data.labels is not None and ((targets := model.schema.targets(data)) >= 0).any():
        table["label"] = data.labels
        scores = datasets.measure(answers, targets)
        values |= {**scores, "interval": scores.interval}
        summary = f"{data.name}: {scores}"
        for note in datasets.diagnose(model, data):
            print(note, file=sys.stderr)
    elif (
        data.labels is not None and data.files is None
    ):  # A folder of loose pictures need not be named for a class.
        table["label"] = data.labels
        summary += "; none of its labels is a class of the model, so there is no accuracy"
    if args.out:
        import pandas as pd

        deliver(args.out, lambda path: files.write_csv(pd.DataFrame(table, dtype=object), path))
        return Report(values, f"{summary}\nWrote {args.out}")
    rows = [list(table), *zip(*(column[:SHOWN] for column in table.values()), strict=True)]
    lines = ["\t".join("(abstains)" if cell is None else str(cell) for cell in row) for row in rows]
    more = [f"... {len(data) - SHOWN:,} more; --out FILE.csv or --json gives them all"] * (len(data) > SHOWN)
    return Report(values, "\n".join([*lines, *more, summary]))
