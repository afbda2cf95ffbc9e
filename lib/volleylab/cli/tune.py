"""``volleylab tune``: search parameters, then check the best on images that the search never saw."""

import argparse
import contextlib
import itertools
import os
import sys
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..studies.tuning.settings import Search
from ..temporal.settings import Grid, Split
from .common import Report, add_data, add_settings, command, deliver, load_data
from .study import add_response, read_response

# The options that only some tasks take.
TASKS = {
    "fields": ("size", "stride", "response", "coverage"),
    "two-layer": ("size", "response", "coverage"),
    "temporal": ("preset", "response", "coverage"),
    "eedn": ("preset",),
}
SEARCH_ONLY = ("trials", "seed", "batch", "journal")


def add(commands: Any) -> None:
    parser = command(commands, "tune", run, "search for better settings, and check them on the test examples")
    parser.add_argument(
        "task", nargs="?", choices=TASKS, default="fields", help="what to tune (default fields)"
    )
    add_data(parser)
    for record in Split, Grid, Search:
        add_settings(parser, record)
    add_response(parser)
    parser.set_defaults(response=None)  # So that one given to Eedn can be refused.
    parser.add_argument(
        "--vary",
        nargs="+",
        action="extend",
        metavar="NAME[=LOW:HIGH|=A,B,...]",
        help="parameters to search, each over its usual range, a given range, or given values; a sweep may also "
        "vary seed, jitter, loss and bits",
    )
    parser.add_argument("--sweep", action="store_true", help="try every combination of the values of --vary")
    parser.add_argument("--preset", help="the temporal or eedn preset to start from (default quick)")
    parser.add_argument(
        "--journal", metavar="FILE", help="keep the trials here, and go on from it if it exists"
    )
    parser.add_argument("--out", metavar="CSV", help="write every trial")
    parser.add_argument("--dask", metavar="ADDRESS", help="run the trials on this Dask scheduler's workers")


def run(args: argparse.Namespace) -> Report:
    from .. import files, studies

    given = {name: value for name, value in vars(args).items() if value is not None}
    plan, space = Search.pick(given), _space(args.vary or [])
    _refuse_idle_options(given, space)
    if args.out:
        files.check_writable(args.out)
    train, test = load_data(args)
    task = _task(given, train)
    with _executor(args.dask) as executor:
        if args.sweep:
            frame = studies.sweep(task, space, coverage=plan.coverage, executor=executor)
            interrupted = frame.attrs["interrupted"]
        else:
            tuning = studies.tune(task, space or None, journal=args.journal, executor=executor, **vars(plan))
            frame, interrupted = tuning.to_frame(), tuning.interrupted

    if args.out or (interrupted and args.sweep):
        out = args.out or _unused("csv")
        deliver(out, lambda path: files.write_csv(frame, path))
        print(f"Wrote {len(frame):,} trials to {out}.", file=sys.stderr)
    if interrupted and not args.sweep:
        journal = args.journal or _unused("json")
        print(f"The best so far: {_setting(tuning.best)}\n  {tuning.best.summary()}", file=sys.stderr)
        deliver(journal, tuning.save)
        print(f"To go on, give the same command with --journal {journal}.", file=sys.stderr)
    if interrupted:
        raise KeyboardInterrupt
    if args.sweep:
        return Report({"data": train.name, "trials": frame.to_dict("records")}, _table(frame))
    return _report(task, tuning, test)


def _refuse_idle_options(given: dict[str, Any], space: dict[str, Any]) -> None:
    task, sweeping = given["task"], given["sweep"]
    if sweeping and not (space and all(isinstance(values, list) for values in space.values())):
        raise InputError("--sweep needs lists of values, such as --vary threshold=30,34,38 t_wta=0.02,0.04.")
    for name in given:
        takers = [other for other, options in TASKS.items() if name in options]
        if takers and task not in takers:
            raise InputError(f"--{name} does nothing for {task}. It is for {' and '.join(takers)}.")
        if sweeping and name in SEARCH_ONLY:
            advice = " To repeat each setting, add --vary seed=0,1,2." if name == "seed" else ""
            raise InputError(f"--{name} is for a search, and does nothing with --sweep.{advice}")
        if sweeping and takers and name in space:
            raise InputError(f"--{name} does nothing in a sweep that varies {name}.")


def _unused(suffix: str) -> str:
    """A name in this folder for the trials of an interrupted command."""
    names = (f"interrupted-tuning-{number}.{suffix}" for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def _task(given: dict[str, Any], data: Any) -> Any:
    from .. import studies

    train, score = Split.pick(given).parts(data)
    grid: Any = Grid.pick(given)
    preset = given.get("preset", "quick")
    start: dict[str, Any] = {"response": read_response(given["response"])} if "response" in given else {}
    if given["task"] == "fields":
        return studies.FieldTask(studies.FieldStudy(train, score, grid.size, grid.stride), **start)
    if given["task"] == "two-layer":
        return studies.TwoLayerTask(train, score, size=grid.size, **start)
    if given["task"] == "temporal":
        return studies.TemporalTask(train, score, preset, **start)
    return studies.EednTask(train, score, preset)


def _space(texts: list[str]) -> dict[str, Any]:
    """Each parameter of --vary with its (low, high), its list, or None for its usual range."""
    space: dict[str, Any] = {}
    for text in texts:
        name, _, values = text.partition("=")
        if (name := name.replace("-", "_")) in space:
            raise InputError(f"--vary names {name} twice, so one would do nothing.")
        if ":" in values:
            space[name] = tuple(map(_value, values.split(":")))
        else:
            read = read_response if name.endswith("response") else _value
            space[name] = list(map(read, values.split(","))) if values else None
    return space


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


def _setting(trial: Any) -> str:
    return ", ".join(f"{name}={value}" for name, value in trial.labels().items())


def _report(task: Any, tuning: Any, test: Any) -> Report:
    best, front = tuning.best, tuning.front()
    if best.merit(tuning.coverage) < 0:
        print(f"No trial reached coverage {tuning.coverage}; the nearest is shown.", file=sys.stderr)
    if errors := [trial.error for trial in tuning.trials if trial.error]:
        print(f"{len(errors):,} trials could not be built. In the first, {errors[0]}", file=sys.stderr)
    trials = {"start_scored": tuning.trials[0], "best_scored": best}
    text = [
        f"Best of {len(tuning.trials)} trials: {_setting(best)}"
        + (". That is the start: no trial beat it." if best is tuning.trials[0] else ""),
        f"On the {len(task.score):,} examples that the search scored:",
        f"  start  {tuning.trials[0].summary()}\n  best   {best.summary()}",
    ]
    if len(test) and test.labels is not None:
        trials["start_test"] = task.measure({}, tuning.coverage, test)
        trials["best_test"] = task.measure(best.values, tuning.coverage, test)
        text.append(f"On {len(test):,} test examples that it never saw:")
        text.append(f"  start  {trials['start_test'].summary()}\n  best   {trials['best_test'].summary()}")
    shown = front[[column for column in front if column not in task.groups.get("placement", ())]]
    text.append(f"\nAnswered accuracy against coverage ({len(front)} points on the front):")
    text.append(_table(shown[:: len(shown) // 12 + 1]))
    values = {"data": test.name, "trials": len(tuning.trials), "best": best.labels()}
    values |= {name: trial.measures() for name, trial in trials.items()} | {"front": front.to_dict("records")}
    return Report(values, "\n".join(text))
