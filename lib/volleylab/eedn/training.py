"""The training loop that the command line, the notebooks and the dashboard all consume."""

import math
import weakref
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import parallel
from ..datasets import Dataset, Schema
from ..errors import InputError
from ..params import require
from .architecture import as_layers, check, input_shape
from .checkpoint import Checkpoint, check_same_data, resumed
from .examples import SAMPLE, Examples
from .freezing import freeze
from .learner import Learner
from .network import Network
from .parameters import initialise
from .planes import WORD, blocks_for
from .presets import preset_for
from .settings import Training

MAX_BATCH_NEURONS = 1 << 29  # Each takes from 2 to 12 bytes.
VALIDATIONS = 25  # In a run; also one at least every 2,000 updates.


@dataclass(frozen=True, eq=False)
class Step:
    """Progress after one update, or after a short slice of validation or of the final freezing.

    Parameters
    ----------
    phase : str
        "train", "validate", "freeze", or "done" on the last step.
    batch, batches, epoch
        The updates made, those planned, and the epochs made.
    rate, loss : float
        The last update's scheduled rate and cross entropy.
    shares : (chip layers, 3)
        The shares of the weights that are -1, 0 and +1.
    flips : (chip layers,)
        The weights that changed in the last update.
    spike_rates : (layers,)
        On the last batch, with the transduction's first.
    network : Network
        The latest deployed network, which later steps leave as it is.
    validation_accuracy : float
        That network's accuracy on the examples held out, or NaN before the first.
    validated : bool
        Whether those two are new in this step.

    >>> step = next(vl.eedn.train(vl.datasets.load("digits")[0], epochs=2))
    >>> step.phase, step.batch, step.batches, step.progress
    ('train', 1, 20, 0.05)
    """

    phase: str
    batch: int
    batches: int
    epoch: float
    rate: float
    loss: float
    shares: np.ndarray = field(repr=False)
    flips: np.ndarray = field(repr=False)
    spike_rates: np.ndarray = field(repr=False)
    network: Network = field(repr=False)
    validation_accuracy: float = math.nan
    validated: bool = False

    @property
    def progress(self) -> float:
        """The share of the updates that have been made, from 0 to 1."""
        return self.batch / self.batches


class Run(Iterator[Step]):
    """A training run: an iterator of ``Step``, which works only while it is iterated.

    ``train`` makes it, from a checkpoint to ``start`` at and the prepared ``examples``.

    Attributes
    ----------
    hidden, ternary : lists of (features, inputs / groups, kernel, kernel)
        Read-only views of each chip layer's weights as they learn. Copy what you keep.
    permutations : list of (inputs,)
    layers, schema, training, validation
        The architecture, the data's form, the settings now in force, and the examples held out.
    batch, batches : int
        The updates made, and those planned.
    mirrored : bool
        Whether training images are flipped.

    >>> run = vl.eedn.train(vl.datasets.load("digits")[0], epochs=2)
    >>> run.adjust(rate=20)
    >>> next(run).rate
    20.0
    """

    def __init__(self, start: Checkpoint, examples: Examples) -> None:
        self.schema, self.training, self.validation = start.schema, start.training, examples.validation
        self.layers = tuple(p.layer for p in start.stack)
        self._start, self._examples, self.batch = start, examples, start.batch
        self._stack = tuple(p.working_copy() for p in start.stack)
        self.hidden = [_read_only(p.hidden) for p in self._stack[1:]]
        self.ternary = [_read_only(p.ternary) for p in self._stack[1:]]
        self.permutations = [_read_only(p.permutation) for p in self._stack[1:]]
        self._size, self._per_epoch = examples.batch, examples.per_epoch
        self.mirrored = examples.mirrored
        neurons = sum(map(math.prod, check(self.layers, input_shape(self.schema))))
        if neurons * blocks_for(self._size) * WORD > MAX_BATCH_NEURONS:
            most = MAX_BATCH_NEURONS // neurons // WORD * WORD
            raise InputError(f"batch is {self._size}, but must be at most {most} for {neurons:,} neurons.")
        self.batches = self.training.epochs * self._per_epoch
        self._whole = True
        self._begin()

    def __next__(self) -> Step:
        try:
            return next(self._steps)
        except KeyboardInterrupt:
            self._begin()  # So that a notebook's loop can go on where it was interrupted.
            raise

    def adjust(self, *, rate: float | None = None, hysteresis: float | None = None) -> None:
        """Change the rate or the hysteresis from the next update on. Any thread may call this."""
        changes = {"rate": rate, "hysteresis": hysteresis}
        self.training = self.training.replace(**{k: v for k, v in changes.items() if v is not None})

    def checkpoint(self) -> Checkpoint:
        """A copy of the run as it stands between two steps, for ``vl.save`` and ``train(resume=...)``."""
        self._check_whole()
        stack = tuple(p.replace() for p in self._stack)
        return self._start.replace(training=self.training, stack=stack, batch=self.batch)

    def network(self, checkpoint: Checkpoint | None = None) -> Network:
        """The deployed network as trained so far, or at one of this run's checkpoints.

        It is frozen as the run's own validations freeze it. Given a checkpoint, any thread may call this.
        """
        require("checkpoint", checkpoint, Checkpoint | None, "an Eedn checkpoint")
        state = checkpoint or self.checkpoint()
        check_same_data(self._start, state)
        examples = self._examples
        rows = self._frozen_on(state.batch)
        *_, network = freeze(self.schema, state.stack, state.feature_classes, examples.pixels, rows)
        assert network is not None
        return network

    def _frozen_on(self, batch: int) -> np.ndarray:
        """The rows whose statistics a network takes: a sample along the way, and all at the end."""
        rows = self._examples.rows
        return rows[:SAMPLE] if batch < self.batches else np.sort(rows)

    def _check_whole(self) -> None:
        if not self._whole:
            raise InputError("The run was interrupted inside an update; resume from an earlier checkpoint.")

    def _begin(self) -> None:
        # With no cycle of references, a dropped run frees its buffers at once.
        self._steps = Run._run(weakref.proxy(self))

    def _run(self) -> Generator[Step]:
        self._check_whole()
        examples, seed = self._examples, self.training.seed
        learner = Learner(self._stack, self._start.feature_classes, input_shape(self.schema), self._size)
        learner.stages[0].whitening = examples.whitening
        sizes = np.array([[weights.size] for weights in self.ternary])
        step = Step(
            "validate", self.batch, self.batches, self.batch / self._per_epoch, math.nan, math.nan,
            shares=np.array([np.bincount(weights.ravel() + 1, minlength=3) for weights in self.ternary]) / sizes,
            flips=np.zeros(len(sizes), int),
            spike_rates=np.full(len(self.layers), math.nan),
            network=Network.untrained(self.layers, self.schema, seed),
        )  # fmt: skip
        if 0 < self.batch < self.batches:
            step = yield from self._deploy(step, "validate")
        interval = min(max(self.batches // VALIDATIONS, 10), 2000)
        order = None
        while self.batch < self.batches:
            epoch, turn = divmod(self.batch, self._per_epoch)
            if order is None or not turn:
                order = np.random.default_rng([seed, 1, epoch]).permutation(examples.rows)
            rate, loss, counts = self._learn(learner, order[turn * self._size : (turn + 1) * self._size])
            negative, positive = (counts[:, 1:] / sizes).T
            step = Step(
                "train", self.batch, self.batches, self.batch / self._per_epoch, rate, loss,
                shares=np.stack([negative, 1 - negative - positive, positive], axis=1),
                flips=counts[:, 0],
                spike_rates=np.array([stage.rates.sum() / len(stage.rates) for stage in learner.stages]),
                network=step.network,
                validation_accuracy=step.validation_accuracy,
            )  # fmt: skip
            yield step
            if self.batch % interval == 0 and self.batch < self.batches:
                step = yield from self._deploy(step, "validate")
        del learner
        yield from self._deploy(step, "freeze")

    def _learn(self, learner: Learner, rows: np.ndarray) -> tuple[float, float, np.ndarray]:
        training = self.training
        # A generator for each update, so that a checkpoint needs no random state.
        rng = np.random.default_rng([training.seed, 2, self.batch])
        pixels = self._examples.augmented(rows, training, rng)
        kept = None
        if training.dropout:
            draws = rng.integers(2**16, size=learner.gradients[-2].shape, dtype=np.uint16)
            kept = draws >= int(training.dropout * 2**16)
        loss = learner.differentiate(pixels, self._examples.targets[rows], training, kept)
        rate = training.rate * decline(training.schedule, self.batch / self.batches)
        self._whole = False
        counts = learner.update(training, rate)
        self.batch += 1
        self._whole = True
        return rate, loss, counts

    def _deploy(self, step: Step, phase: str) -> Generator[Step, None, Step]:
        """Freeze the network and validate it."""
        examples, busy = self._examples, replace(step, phase=phase, validated=False)
        network, rows = None, self._frozen_on(self.batch)
        for network in freeze(self.schema, self._stack, self._start.feature_classes, examples.pixels, rows):
            if network is None:
                yield busy
        assert network is not None
        right, count = 0, len(examples.held_targets)
        for part in parallel.chunks(count, 4 * parallel.THREADS * network.chunk):
            answers = network._classify(examples.held_pixels[part])
            right += int(np.sum(answers == examples.held_targets[part]))
            yield busy
        accuracy = right / count if count else math.nan
        phase = "done" if phase == "freeze" else phase
        step = replace(step, phase=phase, network=network, validation_accuracy=accuracy, validated=True)
        yield step
        return step


def _read_only(array: Any) -> Any:
    view = array.view()
    view.setflags(write=False)
    return view


def decline(schedule: str, progress: float) -> float:
    """The share of the rate that is left ``progress`` of the way through a run."""
    if schedule == "cosine":
        return (1 + math.cos(math.pi * progress)) / 2
    if schedule == "steps":
        return 0.1 ** sum(progress >= mark for mark in (0.5, 0.75))
    return 1.0


def train(
    data: Dataset,
    preset: Any = "quick",
    epochs: int | None = None,
    seed: int | None = None,
    *,
    cores: int | None = None,
    training: Training | None = None,
    resume: Checkpoint | None = None,
    **changes: Any,
) -> Run:
    """Start training. The ``Run`` yields a ``Step`` after each update, and its last has the finished network.

    Parameters
    ----------
    data : Dataset
        The training examples.
    preset : str, list of layers or Network
        A name from ``PRESETS``, your own layers, or a network whose layers are used afresh.
    epochs, seed, **changes
        Fields of ``Training`` to replace. ``validation`` may be a ``Dataset`` instead of a share.
    cores : int
        A budget of cores, for which the layers of quick or best are designed.
    training : Training
        All settings at once. The default is the preset's, whose seed is 0.
    resume : Checkpoint
        Go on from here, under its settings. The data, the layers and any given settings must be as before,
        except that a finished run may be given more ``epochs``.

    >>> train, test = vl.datasets.load("digits")
    >>> for step in vl.eedn.train(train, "quick", epochs=1):
    ...     pass
    >>> step.phase, step.progress, step.network.votes(test).shape
    ('done', 1.0, (359, 10))
    """
    require("data", data, Dataset, "a Dataset. It comes first, as in train(data, 'quick')")
    require("training", training, Training | None, "an eedn.Training")
    require("resume", resume, Checkpoint | None, "an Eedn checkpoint")
    schema = Schema.learn(data)
    held_out = changes.pop("validation") if isinstance(changes.get("validation"), Dataset) else None
    changes |= {name: value for name, value in (("epochs", epochs), ("seed", seed)) if value is not None}
    layers, default = preset, Training()
    if isinstance(preset, str):
        layers, default, _ = preset_for(preset, schema, len(data), cores)
    elif cores is not None:
        raise InputError(
            "cores designs the layers, so give it with the preset quick or best, not with layers."
        )
    layers = as_layers(layers.architecture if isinstance(layers, Network) else layers)
    training = (training or (resume.training if resume else default)).replace(**changes)
    (first, *rest), feature_classes = initialise(layers, schema, training.seed)
    examples = Examples(schema, data, held_out, training, layers[0])
    if examples.whitening is not None:
        filters = first.hidden.reshape(len(first.hidden), -1)
        first = first.replace(hidden=(filters @ examples.whitening).reshape(first.hidden.shape))
    start = Checkpoint(schema, training, (first, *rest), feature_classes, 0, examples.fingerprint)
    return Run(resumed(start, resume, examples.per_epoch) if resume else start, examples)


def fit(
    data: Dataset, preset: Any = "quick", epochs: int | None = None, seed: int | None = None, **options: Any
) -> Network:
    """The network at the end of ``train``.

    ``data``, ``preset``, ``epochs``, ``seed`` and the other ``options`` are as for ``train``.

    >>> train, test = vl.datasets.load("digits")
    >>> vl.eedn.fit(train, "quick", epochs=5).score(test) > 0.8
    True
    """
    return deque(train(data, preset, epochs, seed, **options), maxlen=1)[0].network
