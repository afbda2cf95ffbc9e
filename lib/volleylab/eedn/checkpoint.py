"""A run's state between two updates, and whether a run may go on from it."""

from dataclasses import dataclass

import numpy as np

from ..datasets import Schema
from ..errors import InputError
from ..params import Frozen
from .parameters import Parameters, check_stack
from .settings import Training


@dataclass(frozen=True, eq=False)
class Checkpoint(Frozen):
    """All that a run needs to go on. ``Run.checkpoint`` makes one, and ``train(resume=...)`` takes it.

    Parameters
    ----------
    schema : Schema
    training : Training
    stack : tuple of Parameters
        One for each layer.
    feature_classes : int32 (features of the last layer,)
        The class that each votes for.
    batch : int
        The updates made.
    fingerprint : int
        A checksum of the training data.

    >>> train, _ = vl.datasets.load("digits")
    >>> run = vl.eedn.train(train)
    >>> step = next(run)
    >>> vl.save(run.checkpoint(), "run.checkpoint")
    >>> next(vl.eedn.train(train, resume=vl.load("run.checkpoint"))).batch
    1
    """

    schema: Schema
    training: Training
    stack: tuple[Parameters, ...]
    feature_classes: np.ndarray
    batch: int
    fingerprint: int

    def __post_init__(self) -> None:
        super().__post_init__()
        layers = isinstance(self.stack, tuple) and all(isinstance(p, Parameters) for p in self.stack)
        numbers = all(isinstance(n, int) and 0 <= n < 2**62 for n in (self.batch, self.fingerprint))
        if not (layers and numbers and isinstance(self.training, Training)):
            raise InputError("A checkpoint must hold its Training, its Parameters and a count of updates.")
        check_stack(self.schema, self.stack, self.feature_classes)


def check_same_data(start: Checkpoint, other: Checkpoint) -> None:
    if (start.schema, start.fingerprint) != (other.schema, other.fingerprint):
        raise InputError("The checkpoint was made with other training data.")


def resumed(start: Checkpoint, saved: Checkpoint, per_epoch: int) -> Checkpoint:
    """``saved``, if it belongs to the run that begins at ``start``. A finished run may be given more epochs."""
    before, epochs = saved.training, start.training.epochs
    if saved.batch == before.epochs * per_epoch and epochs > before.epochs:
        saved = saved.replace(training=before.replace(epochs=epochs))
    for name in Training.params():
        now, then = getattr(start.training, name), getattr(saved.training, name)
        if now != then:
            raise InputError(f"{name} is {now}, but the checkpoint was made with {then}.")
    check_same_data(start, saved)
    same_layers = [p.layer for p in start.stack] == [p.layer for p in saved.stack]
    if not same_layers or not np.array_equal(start.feature_classes, saved.feature_classes):
        layers = " ".join(str(p.layer) for p in saved.stack)
        raise InputError(f"The checkpoint was made with another network: {layers}.")
    return saved
