"""An Eedn run that remembers its course, and frozen snapshots of it for the page to show."""

import functools
import time
from dataclasses import dataclass

import numpy as np

from ... import eedn
from ...datasets import Scores
from .state import LIVE, Recipe, read_layers

WATCHED, RECENT = 4, 200  # The hidden weights that are followed in each layer, and for how many updates.
CORNER = np.s_[:24, :36]  # The filters and inputs that the page has room for.


@dataclass(frozen=True, eq=False)
class Progress:
    """A run at one moment. Only what never changes is read from ``run``.

    steps: each update and each validation. changes: the rate and hysteresis, by the update after which they held.
    drift: the watched weights after each recent update, (updates, layers, WATCHED).
    before: each layer's ``CORNER`` of ternary weights, before the last update.
    """

    number: int
    recipe: Recipe
    run: eedn.Run
    checkpoint: eedn.Checkpoint
    steps: tuple[eedn.Step, ...]
    changes: dict[int, dict[str, float]]
    drift: np.ndarray
    before: list[np.ndarray]
    seconds: float
    running: bool

    @property
    def batch(self) -> int:
        return self.checkpoint.batch

    @property
    def done(self) -> bool:
        return self.batch == self.run.batches

    @functools.cached_property
    def network(self) -> eedn.Network:
        """The network as trained so far: the one that is shown, scored, downloaded and sent."""
        return self.steps[-1].network if self.done else self.run.network(self.checkpoint)

    @functools.cached_property
    def scores(self) -> Scores | None:
        """On the whole test set. That takes time, so it waits until the run rests."""
        test = self.recipe.data.value[1]
        if self.running or test.labels is None or not len(test):
            return None
        return self.network.measure(test)


class Session:
    """Only one thread at a time may call the methods. Any may read ``progress``, the latest snapshot."""

    def __init__(self, recipe: Recipe, number: int = 0) -> None:
        self.recipe, self.number = recipe, number
        self._run = run = eedn.train(
            recipe.data.value[0], read_layers(recipe.layers), training=recipe.training
        )
        self._steps: list[eedn.Step] = []
        self._changes: dict[int, dict[str, float]] = {}
        self._seconds = 0.0
        rng = np.random.default_rng(0)
        self._watched = [np.resize(rng.permutation(hidden.size), WATCHED) for hidden in run.hidden]
        self._drift = [self._watch()]
        self._before = self._corners()
        self.snapshot(running=False)

    def advance(self, **live: float) -> bool:
        """Make one update with this ``rate`` and ``hysteresis``, and say whether any are left."""
        run, start = self._run, time.perf_counter()
        if not run.batch or any(getattr(run.training, name) != live[name] for name in LIVE):
            self._changes[run.batch] = live
        self._before = self._corners()
        steps = eedn.replay(run, run.batch + 1, self._changes)
        self._steps += [step for step in steps if step.phase == "train" or step.validated]
        self._drift = [*self._drift[-RECENT:], self._watch()]
        self._seconds += time.perf_counter() - start
        return run.batch < run.batches

    def snapshot(self, running: bool) -> None:
        self.progress = Progress(
            number=self.number,
            recipe=self.recipe,
            run=self._run,
            checkpoint=self._run.checkpoint(),
            steps=tuple(self._steps),
            changes=dict(self._changes),
            drift=np.array(self._drift),
            before=self._before,
            seconds=self._seconds,
            running=running,
        )

    def _watch(self) -> list[np.ndarray]:
        return [hidden.flat[places] for hidden, places in zip(self._run.hidden, self._watched, strict=True)]

    def _corners(self) -> list[np.ndarray]:
        return [weights[CORNER].copy() for weights in self._run.ternary]
