"""An Eedn run that remembers its course, so that it can be drawn, exported and made again."""

import math
import threading
import time
from typing import Any

import numpy as np

from .. import eedn
from ..datasets import Dataset
from ..eedn.freezing import freeze

COLUMNS = ("batch", "epoch", "rate", "loss")
WATCHED = 4
SAMPLE = 256


class Record:
    """Whoever calls ``advance`` holds ``turn``. Any thread may read the rest, whose lists only grow."""

    def __init__(self, layers: tuple[eedn.Layer, ...], data: Dataset, training: eedn.Training) -> None:
        self.run = eedn.train(data, layers, training=training)
        self.training = training
        self.network = eedn.Network.untrained(layers, self.run.schema, training.seed)
        self.turn = threading.Lock()
        self.step: eedn.Step | None = None
        self.rows: list[tuple[float, ...]] = []
        self.accuracies: list[tuple[int, float, float]] = []  # batch, epoch, accuracy
        self.changes: dict[int, dict[str, float]] = {}
        self.seconds = 0.0
        rng = np.random.default_rng(0)
        self._watched = [rng.permutation(hidden.size)[:WATCHED] for hidden in self.run.hidden]
        self._sample_images = data[rng.permutation(len(data))[:SAMPLE]]
        self.drift = [self._watch()]

    @property
    def batch(self) -> int:
        return len(self.rows)

    @property
    def done(self) -> bool:
        return self.step is not None and self.step.phase == "done"

    def advance(self, **live: float) -> None:
        """Take the run's next step, with this ``rate`` and ``hysteresis``."""
        if any(getattr(self.run.training, name) != value for name, value in live.items()):
            self.run.adjust(**live)
            self.changes[self.batch] = live
        start = time.perf_counter()
        step = next(self.run)
        self.seconds += time.perf_counter() - start
        if step.phase == "train":
            self.drift.append(self._watch())
            self.rows.append(tuple(getattr(step, name) for name in COLUMNS))
        if step.validated:
            self.accuracies.append((step.batch, step.epoch, step.validation_accuracy))
            self.network = step.network
        self.step = step

    def catch_up(self) -> None:
        """Bring the network of a paused run up to date, since validations can be far apart."""
        if not self.step or self.step.validated or not self.turn.acquire(blocking=False):
            return
        try:
            now = self.run.checkpoint()
            pixels = now.schema.pixels(self._sample_images).reshape(-1, *self.network.input_shape)
            slices = freeze(now.schema, now.stack, now.feature_classes, pixels, np.arange(len(pixels)))
            self.network = next(filter(None, slices))
        finally:
            self.turn.release()

    def columns(self) -> dict[str, Any]:
        """A row for each update. The accuracy, and its coverage, are NaN between validations."""
        accuracies = {batch: accuracy for batch, _, accuracy in self.accuracies}
        rows = self.rows[:]
        accuracy = np.array([accuracies.get(int(row[0]), math.nan) for row in rows])
        columns = {name: [row[index] for row in rows] for index, name in enumerate(COLUMNS)}
        return columns | {"validation_accuracy": accuracy, "coverage": accuracy * 0 + 1}

    def script(self, data_code: str) -> str:
        """Python that trains as far as this run has come, with the same changes on the way."""
        batch, changes = self.batch, dict(self.changes)
        validated = bool(self.accuracies) and self.accuracies[-1][0] == batch
        layers = ", ".join(map(str, self.run.layers))
        return f"""import pandas as pd

import volleylab as vl

{data_code}
layers = [{layers}]
training = vl.eedn.{self.training.replace(**changes.pop(0, {}))!r}
changes = {changes!r}  # made after these updates

run, rows = vl.eedn.train(train, layers, training=training), []
for step in {"run" if batch else "[]"}:
    if step.phase == "train":
        rows.append({{name: getattr(step, name) for name in {COLUMNS!r}}})
    if step.validated and len(run.validation):
        rows[-1].update(validation_accuracy=step.validation_accuracy, coverage=1)
    if step.batch == {batch}{" and step.validated" * validated}:
        break
    run.adjust(**changes.get(step.batch, {{}}))
table = pd.DataFrame(rows, columns={[*COLUMNS, "validation_accuracy", "coverage"]!r})
print(table)
"""

    def _watch(self) -> list[np.ndarray]:
        return [hidden.flat[watched] for hidden, watched in zip(self.run.hidden, self._watched, strict=True)]
