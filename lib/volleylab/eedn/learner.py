"""One iteration of Eedn training (Algorithm 2), made fast. ``reference.py`` has the plain form.

    s = sum(x * w)                          response
    r = (s - mean) / (std + 1e-4) + b       normalisation over the batch and the locations
    y = 1 if r >= 0 else 0                  neuron, with dy/dr taken as max(0, 1 - |r|)

Threads share out features and never add to the same number, so their count cannot change a result.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import parallel
from ..simd import LANES, aligned
from . import backward, forward, optimiser
from .architecture import Shape
from .filters import Filters
from .network import count_votes
from .parameters import Parameters
from .planes import PlaneShape, blocks_for, live_images, pack, sources
from .settings import Training

GRAIN = 1 << 17  # Neurons times images that are worth waking a thread for, and whose gradients fit its cache.


Jobs = list[Callable[[], Any]]


def _spread(work: Callable[[int, int], Any], count: int, size: int) -> Jobs:
    return [partial(work, part.start, part.stop) for part in parallel.chunks(count, size)]


class Stage:
    """One layer's passes over a batch, with the buffers that they reuse."""

    whitening: np.ndarray | None = None

    def __init__(self, parameters: Parameters, before: PlaneShape, live: np.ndarray) -> None:
        self.parameters, self.before, self.live = parameters, before, live
        self.layer = layer = parameters.layer
        self.grid = before.after(layer)
        self.sources = sources(layer, before)
        self.tiled = layer.kernel == layer.stride and all(
            side * layer.stride >= whole + layer.padding
            for side, whole in zip(self.grid[:2], before[:2], strict=True)
        )
        self.filters = self._filters()
        self.levels = self.filters.empty_levels(before)
        self.spikes = self.grid.silence(layer.features)
        self.state = np.zeros((4, layer.features))
        self.thresholds = np.zeros(layer.features, np.float32)
        self.rates = np.zeros(layer.features)
        self.weight_gradients = np.zeros(self.filters.weights.shape, np.float32)
        self.bias_gradients = np.zeros(layer.features, np.float32)
        self.threads = min(parallel.THREADS, self.levels.size // GRAIN + 1)

    def _filters(self) -> Filters:
        p = self.parameters
        return Filters(p.layer, p.hidden if p.ternary is None else p.ternary, p.permutation)

    def forward(self, inputs: np.ndarray) -> Jobs:
        """Jobs that fill ``spikes``."""
        self.inputs = inputs
        self.state[2] = self.parameters.biases
        return _spread(self._fire, self.layer.features, -(-self.layer.features // self.threads))

    def _fire(self, first: int, last: int) -> None:
        self.filters.levels(first, last, self.before, self.inputs, self.levels)
        forward.moments(first, last, self.levels, self.grid.locations, self.live, self.state)
        mean, deviation, bias, _ = self.state[:, first:last]
        np.sqrt(deviation, out=deviation)
        thresholds = mean - bias * (deviation + backward.EPSILON)
        self.thresholds[first:last] = thresholds if self.filters.real else np.ceil(thresholds)
        forward.fire(
            first, last, self.levels, self.grid.locations, self.live, self.thresholds, self.spikes, self.rates
        )

    def to_weights(self, gradients: np.ndarray, penalty: float) -> Jobs:
        """Jobs that find the parameters' gradients from the spikes', and leave the responses' in their place."""
        filters, grid = self.filters, self.grid

        def work(first: int, last: int) -> None:
            if penalty and not filters.real:
                self.state[3, first:last] = self.rates[first:last] * (penalty / grid.locations)
            backward.through_neurons(
                first,
                last,
                gradients,
                self.levels,
                grid.locations,
                self.live,
                self.state,
                self.bias_gradients,
            )
            wiring = (self.sources,) if filters.real else (filters.channels, self.sources)
            find = backward.to_real_weights if filters.real else backward.to_weights
            find(first, last, gradients, grid.words, self.inputs, *wiring, self.weight_gradients)

        return _spread(work, len(gradients), LANES * max(GRAIN // (LANES * gradients.shape[1]), 1))

    def to_inputs(self, gradients: np.ndarray, out: np.ndarray) -> Jobs:
        wiring = self.filters.channels, self.sources, self.filters.weights, self.tiled
        return _spread(
            lambda first, last: backward.to_inputs(first, last, gradients, self.grid.words, *wiring, out),
            len(out),
            -(-len(out) // self.threads),
        )

    def update(self, training: Training, rate: float) -> tuple[int, int, int]:
        """Return the number of flips, of -1 weights and of +1 weights."""
        p, real = self.parameters, self.filters.real
        optimiser.step(
            p.biases[None], p.bias_velocities[None], self.bias_gradients[None], training, rate, True
        )
        hidden, velocities = (array.reshape(len(array), -1) for array in (p.hidden, p.velocities))
        optimiser.step(
            hidden, velocities, self.weight_gradients, training, rate, real, training.decay, self.whitening
        )
        if p.ternary is None:
            return 0, 0, 0
        counts = backward.cast(p.hidden.ravel(), p.ternary.ravel(), training.hysteresis)
        if counts[0]:
            self.filters = self._filters()
        return counts


class Learner:
    """Trains a ``stack`` of working copies in place, on batches of ``batch`` images of ``shape``."""

    def __init__(
        self, stack: Sequence[Parameters], feature_classes: np.ndarray, shape: Shape, batch: int
    ) -> None:
        self.feature_classes = feature_classes
        self.stages: list[Stage] = []
        grid, live = PlaneShape(*shape[:2], blocks_for(batch)), live_images(batch)
        for parameters in stack:
            self.stages.append(Stage(parameters, grid, live))
            grid = self.stages[-1].grid
        # Only two layers' gradients are needed at a time.
        size = max(stage.levels.size + LANES * stage.levels.shape[1] for stage in self.stages)
        buffers = aligned(size, np.float32), aligned(size, np.float32)
        self.gradients = [
            buffers[i % 2][: stage.levels.size].reshape(stage.levels.shape)
            for i, stage in enumerate(self.stages)
        ]

    def differentiate(
        self, pixels: np.ndarray, targets: np.ndarray, training: Training, kept: Any = None
    ) -> float:
        """Find every gradient, and return the cross entropy.

        ``kept`` is dropout's mask over the last layer's inputs, as bool planes.
        """
        planes, losses = pack(pixels)[1], []
        phases: list[Jobs] = []
        for stage in self.stages:
            if stage is self.stages[-1] and kept is not None:
                spikes, planes = planes, np.packbits(kept, axis=1, bitorder="little").view(np.uint32)
                phases.append([partial(np.bitwise_and, spikes, planes, planes)])
            phases.append(stage.forward(planes))
            planes = stage.spikes
        phases.append([lambda: losses.append(self._loss(targets, training))])
        for index, stage in reversed(list(enumerate(self.stages))):
            gradients, below = self.gradients[index], self.gradients[index - 1]
            phases.append(stage.to_weights(gradients, training.sparsity / len(pixels)))
            if index:
                phases.append(stage.to_inputs(gradients, below))
            if stage is self.stages[-1] and kept is not None:
                phases.append([partial(np.multiply, below, kept, below)])
        parallel.in_phases(phases)
        return losses[0]

    def _loss(self, targets: np.ndarray, training: Training) -> float:
        """The cross entropy of the votes. It leaves the gradients of the last layer's spikes."""
        last, images = self.stages[-1], len(targets)
        classes = int(self.feature_classes.max()) + 1
        weight = training.gain / (last.layer.features // classes * last.grid.locations)
        logits = count_votes(last.grid, last.spikes, self.feature_classes, classes)[:images] * weight
        logits -= logits.max(1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(1, keepdims=True))
        errors = np.zeros((classes + 1, len(last.live)), np.float32)  # The last row is for class -1.
        right = targets[:, None] == np.arange(classes)
        errors[:classes, :images] = (np.exp(logits) - right).T * (weight / images)
        last.grid.images(self.gradients[-1])[:] = errors[self.feature_classes, None]
        return float(-logits[np.arange(images), targets].mean())

    def update(self, training: Training, rate: float) -> np.ndarray:
        """Apply the gradients. Return each chip layer's number of flips, of -1 weights and of +1 weights."""
        # The last layers have most weights, so they go first.
        counts = parallel.each(lambda stage: stage.update(training, rate), self.stages[::-1])
        return np.array(counts[-2::-1])
