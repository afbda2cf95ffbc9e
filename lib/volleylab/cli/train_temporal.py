"""``volleylab train temporal``."""

import argparse
from typing import Any

from ..temporal.settings import PRESETS
from .study import add_response, read_response
from .train import model_command, progress_bar


def add(models: Any) -> None:
    parser = model_command(models, "temporal", _fit, PRESETS, "train a deep temporal network by local rules")
    parser.add_argument(
        "--epochs", type=int, metavar="N", help="passes over the examples (default: the preset's)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="seed of every random choice (default 0)"
    )
    add_response(parser)


def _fit(args: argparse.Namespace, data: Any) -> tuple[Any, dict[str, Any]]:
    from ..temporal import preset, train

    design = preset(args.preset, data, read_response(args.response))
    with progress_bar(1) as bar:
        for step in train(data, design, args.epochs, args.seed):
            score = (
                ""
                if step.training_accuracy is None
                else f", {step.training_accuracy:.1%} of training examples right"
            )
            bar.set_postfix_str(step.phase + score, refresh=False)
            bar.update(min(step.progress, 1) - bar.n)
    assert step.network
    training = step.network.design.training
    return step.network, {"epochs": training.epochs, "augmented": training.distortion > 0}
