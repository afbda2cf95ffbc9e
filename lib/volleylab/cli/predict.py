"""``volleylab predict``: a saved model's answers."""

import argparse
import sys
from typing import Any

from ..errors import InputError
from .common import Report, add_data, command, reading_options

SHOWN = 20


def add(commands: Any) -> None:
    parser = command(
        commands, "predict", run, "Predict the test part of some data, or all of it if it has no split."
    )
    parser.add_argument("model", metavar="FILE", help="a saved temporal or Eedn model")
    add_data(parser)
    parser.add_argument("--out", metavar="CSV", help="write every prediction")


def run(args: argparse.Namespace) -> Report:
    from .. import datasets, files, storage

    if args.out:
        files.check_writable(args.out)
    model = storage.load(args.model)
    if not isinstance(model, datasets.Classifier):
        raise InputError(f"{args.model} holds a {type(model).__name__}, but must hold a trained network.")
    data = datasets.read(args.data, model.schema, **reading_options(args))
    answers = model.classify(data)
    predictions = model.schema.labels(answers).tolist()
    values = {"data": data.name, "predictions": predictions, "coverage": (answers >= 0).mean()}
    table: dict[str, Any] = {"example": range(len(data))} if data.files is None else {"file": data.files}
    table["prediction"] = predictions
    summary = f"{data.name}: {len(data):,} examples, coverage {values['coverage']:.4f}"
    if data.files is not None:
        values["files"] = data.files
    # Loose pictures in one folder have its name for a label, which means nothing unless it is a class.
    targets = None if data.labels is None else model.schema.targets(data)
    if targets is not None and (data.files is None or (targets >= 0).any()):
        table["label"] = data.labels
        if (targets >= 0).any():
            values |= datasets.measure(answers, targets)
            summary += f", accuracy {values['accuracy']:.4f}"
            if 0 < values["coverage"] < 1:
                summary += f" ({values['answered_accuracy']:.4f} of those answered)"
            for note in datasets.diagnose(model, data):
                print(note, file=sys.stderr)
        else:
            summary += "; none of its labels is a class of the model, so there is no accuracy"
    if args.out:
        import pandas as pd

        files.write_csv(pd.DataFrame(table, dtype=object), args.out)
        return Report(values, f"{summary}\nWrote {args.out}")
    rows = [list(table), *zip(*(column[:SHOWN] for column in table.values()), strict=True)]
    lines = ["\t".join("(abstains)" if cell is None else str(cell) for cell in row) for row in rows]
    more = [f"... {len(data) - SHOWN:,} more; --out FILE.csv or --json gives them all"] * (len(data) > SHOWN)
    return Report(values, "\n".join([*lines, *more, summary]))
