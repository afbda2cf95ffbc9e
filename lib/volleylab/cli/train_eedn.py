"""``volleylab train eedn``, with its checkpoints."""

import argparse
import math
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..eedn.settings import PRESETS, Training
from ..errors import InputError
from ..params import require
from .common import add_cores, add_settings
from .train import model_command, progress_bar

CHECKPOINT_SECONDS = 15


def add(models: Any) -> None:
    parser = model_command(models, "eedn", fit, PRESETS, "train a ternary network that fits TrueNorth cores")
    parser.set_defaults(preset=None)  # So that a preset given beside --layers can be refused.
    add_cores(parser)
    parser.add_argument(
        "--layers",
        nargs="+",
        type=layer,
        metavar="F,K,S,P,G",
        help="your own layers instead of a preset, each as features,kernel,stride,padding,groups",
    )
    parser.add_argument(
        "--checkpoint",
        metavar="FILE",
        help=f"written every {CHECKPOINT_SECONDS} s and on Ctrl-C, and removed at the end (default: --out with "
        ".checkpoint added). A file that is not this run's checkpoint is refused",
    )
    parser.add_argument(
        "--keep-checkpoint",
        action="store_true",
        help="keep the checkpoint at the end, so that the same command with more --epochs trains on",
    )
    parser.add_argument(
        "--resume",
        action=argparse.BooleanOptionalAction,
        help="go on from the checkpoint, or start afresh (default: go on if there is one)",
    )
    note = "A preset has values of its own; the defaults shown here hold with --layers."
    settings: Any = parser.add_argument_group("training", note)
    add_settings(settings, Training)


def layer(text: str) -> tuple[int, ...]:
    return tuple(int(number) for number in text.strip("()").split(","))


def fit(args: argparse.Namespace, train: Any) -> tuple[Any, dict[str, Any]]:
    from .. import files, storage

    path = files.check_writable(args.checkpoint or f"{args.out}.checkpoint")
    run = _start(args, train, path)
    saved = time.monotonic()
    try:
        with progress_bar(run.batches, initial=run.batch) as bar:
            for step in run:
                doing = (
                    "freezing" if step.phase == "freeze" else f"epoch {step.epoch:.1f}/{run.training.epochs}"
                )
                bar.set_description(doing, refresh=False)
                figures = {"loss": step.loss, "validation": step.validation_accuracy}
                bar.set_postfix(
                    {k: f"{v:.4f}" for k, v in figures.items() if not math.isnan(v)}, refresh=False
                )
                bar.update(step.batch - bar.n)
                if time.monotonic() - saved > CHECKPOINT_SECONDS:
                    storage.save(run.checkpoint(), path)
                    saved = time.monotonic()
    except KeyboardInterrupt:
        with suppress(InputError):  # An update was cut in half, so the last checkpoint stands.
            storage.save(run.checkpoint(), path)
        if path.exists():
            print(f"The same command goes on from {path}.", file=sys.stderr)
        raise
    # The checkpoint goes only once the model is safe.
    storage.save(step.network, args.out)
    if args.keep_checkpoint:
        storage.save(run.checkpoint(), path)
    else:
        path.unlink(missing_ok=True)
    values = {"validation_accuracy": step.validation_accuracy, "epochs": run.training.epochs}
    values["mirrored"] = run.mirrored
    return step.network, values | {"layers": [str(one) for one in run.layers]}


def _start(args: argparse.Namespace, train: Any, path: Path) -> Any:
    """The run, new or resumed. Training overwrites and then removes ``path``, so it must be this run's."""
    from .. import eedn, storage, truenorth

    if args.layers and args.preset:
        raise InputError("--layers takes the place of --preset, so give only one of them.")
    if path == Path(args.out).expanduser().resolve():
        raise InputError("--checkpoint and --out name one file, but the checkpoint is removed at the end.")
    changes = {name: value for name, value in vars(args).items() if name in Training.params()}
    run = eedn.train(train, args.layers or args.preset or "quick", cores=args.cores, **changes)
    if args.cores:
        cores = sum(truenorth.count_cores(run.layers, eedn.input_shape(run.schema)))
        print(f"These layers take {cores:,} cores:", *run.layers, file=sys.stderr)
    if run.mirrored:
        print(
            "Half of the training images are flipped left to right. --mirror never stops that.",
            file=sys.stderr,
        )
    if not (path.exists() or args.resume):
        return run

    advice = "Name another file with --checkpoint."
    try:
        saved = storage.load(path)
        require(path.name, saved, eedn.Checkpoint, "an Eedn checkpoint")
        if not args.checkpoint:  # The checkpoint beside --out is an earlier attempt at this very model.
            if args.resume is False:
                return run
            advice = f"To discard {path.name} and start afresh, pass --no-resume."
        resumed = eedn.train(train, run.layers, training=run.training, resume=saved)
    except InputError as error:
        raise InputError(f"{error} {advice}") from None
    if args.resume is False:
        return run
    print(f"Going on from {path}, after {resumed.batch:,} of {resumed.batches:,} updates.", file=sys.stderr)
    return resumed
