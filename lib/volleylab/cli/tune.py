"""``volleylab tune``: search parameters, then check the best on images that the search never saw."""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..studies.tuning_settings import Search
from ..temporal.settings import Grid, Split
from .common import Report, add_data, add_settings, command, load_data

TASKS = ("fields", "two-layer", "temporal", "eedn")


def add(commands: Any) -> None:
    parser = command(commands, "tune", run, "Search for better settings, and check them on the test images.")
    parser.add_argument(
        "task", nargs="?", choices=TASKS, default="fields", help="what to tune (default fields)"
    )
    add_data(parser)
    for record in Split, Grid, Search:
        add_settings(parser, record)
    parser.add_argument(
        "--vary",
        nargs="+",
        action="extend",
        metavar="NAME[=LOW:HIGH|=A,B,...]",
        help="parameters to search, each over its usual range, a given range, or given values",
    )
    parser.add_argument("--sweep", action="store_true", help="try every combination of the values of --vary")
    parser.add_argument("--preset", default="quick", help="the temporal or eedn preset to start from")
    parser.add_argument(
        "--journal", metavar="FILE", help="keep the trials here, and go on from it if it exists"
    )
    parser.add_argument("--out", metavar="CSV", help="write every trial")
    parser.add_argument("--dask", metavar="ADDRESS", help="run the trials on this Dask scheduler's workers")


def run(args: argparse.Namespace) -> Report:
    from .. import files, studies

    plan = Search.pick(vars(args))
    if args.out:
        files.check_writable(args.out)
    train, test = load_data(args)
    task = _task(args, train)
    space = dict(_varied(text) for text in args.vary) if args.vary else None
    with _executor(args.dask) as executor:
        if args.sweep:
            if not space or not all(isinstance(values, list) for values in space.values()):
                raise InputError(
                    "--sweep needs lists of values, such as --vary threshold=30,34,38 t_wta=0.02,0.04."
                )
            frame = studies.sweep(task, space, coverage=plan.coverage, executor=executor)
            report = Report({"data": train.name, "trials": frame.to_dict("records")}, _table(frame))
        else:
            tuning = studies.tune(task, space, journal=args.journal, executor=executor, **vars(plan))
            frame, report = tuning.to_frame(), _report(task, tuning, test)
    if args.out:
        files.write_csv(frame, args.out)
    return report


def _task(args: argparse.Namespace, data: Any) -> Any:
    from .. import studies
    from ..studies.field import FieldStudy

    first, second = Split.pick(vars(args)).counts(len(data))
    train, score, grid = data[:first], data[first : first + second], Grid.pick(vars(args))
    if args.task == "fields":
        return studies.FieldTask(FieldStudy(train, score, grid.size, grid.stride))
    if args.task == "two-layer":
        return studies.TwoLayerTask(train, score, size=grid.size)
    return (studies.TemporalTask if args.task == "temporal" else studies.EednTask)(train, score, args.preset)


def _varied(text: str) -> tuple[str, Any]:
    name, _, values = text.partition("=")
    given = tuple(map(_value, values.split(":"))) if ":" in values else list(map(_value, values.split(",")))
    return name.replace("-", "_"), given if values else None


def _value(text: str) -> Any:
    for kind in int, float:
        with contextlib.suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False, "none": None}.get(text, text)


@contextlib.contextmanager
def _executor(address: str | None) -> Iterator[Any]:
    if not address:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--dask needs Dask, which comes with the extra volleylab[dask].") from None
    with Client(address) as client:
        yield client.get_executor()


def _table(frame: Any) -> str:
    return str(frame.to_string(index=False, na_rep="-", float_format="{:.4g}".format))


def _report(task: Any, tuning: Any, test: Any) -> Report:
    best, front = tuning.best, tuning.front()
    if best.merit(tuning.coverage) < 0:
        print(f"No trial reached coverage {tuning.coverage}; the nearest is shown.", file=sys.stderr)
    trials = {
        "best_scored": best,
        "start_test": task.measure({}, tuning.coverage, test),
        "best_test": task.measure(best.values, tuning.coverage, test),
    }
    values = {"data": test.name, "trials": len(tuning.trials), "best": best.values}
    values |= {name: trial.measures() for name, trial in trials.items()} | {"front": front.to_dict("records")}
    shown = front[[column for column in front if column not in task.groups.get("placement", ())]]
    text = [
        f"Best of {len(tuning.trials)} trials: " + ", ".join(f"{k}={v}" for k, v in best.values.items()),
        f"On the {len(task.score):,} examples that the search scored:\n  best   {best.summary()}",
        f"On {len(test):,} test examples that it never saw:",
        f"  start  {trials['start_test'].summary()}\n  best   {trials['best_test'].summary()}",
        f"\nAccuracy against coverage ({len(front)} points on the front):",
        _table(shown[:: len(shown) // 12 + 1]),
    ]
    return Report(values, "\n".join(text))
