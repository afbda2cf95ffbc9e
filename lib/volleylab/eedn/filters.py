"""A layer's weights, made ready for the forward kernels. Training, freezing and prediction all use these."""

from functools import cached_property
from typing import Any

import numpy as np

from ..simd import aligned
from . import forward
from .architecture import MAX_INPUTS
from .planes import WORD, PlaneShape, sources
from .settings import Layer

NO_THRESHOLDS = np.empty(0, np.float32)


class Filters:
    """Real filters on pixel planes if there is no permutation, else ternary filters on spike planes.

    A feature's *level* is its response plus its offset, which for ternary filters makes it a count.
    """

    def __init__(self, layer: Layer, weights: np.ndarray, permutation: np.ndarray | None = None) -> None:
        self.layer = layer
        self.real = permutation is None
        self.dtype = np.float32 if self.real else np.uint8
        self.weights = np.require(weights, requirements=["C", "W"]).reshape(layer.features, -1)
        self.offsets = np.zeros(layer.features, np.int32)
        if permutation is not None:
            self.channels = np.array(permutation).reshape(layer.groups, -1)
            entries = np.empty((layer.features, self.weights.shape[1] + 8), np.uint16)
            self.terms = entries, np.empty(layer.features, np.int32)
            forward.list_terms(self.weights, *self.terms, self.offsets)

    def empty_levels(self, grid: PlaneShape) -> np.ndarray:
        """Planes to hold this layer's levels, for inputs on ``grid``."""
        features = self.layer.features
        return aligned(features * grid.after(self.layer).pitch * WORD, self.dtype).reshape(features, -1)

    def levels(self, first: int, last: int, grid: PlaneShape, inputs: np.ndarray, out: np.ndarray) -> None:
        self._apply(first, last, grid, inputs, NO_THRESHOLDS, out)

    def spikes(
        self, grid: PlaneShape, inputs: np.ndarray, thresholds: np.ndarray, images: int
    ) -> tuple[PlaneShape, np.ndarray]:
        """The next grid, and planes with a spike wherever a feature's level reaches its threshold."""
        after = grid.after(self.layer)
        out = after.silence(self.layer.features)
        if images == 1 and not self.real:
            wiring = self.channels, sources(self.layer, grid), after.locations
            forward.respond_to_one(inputs, *wiring, self._masks, thresholds, out)
        else:
            self._apply(0, len(out), grid, inputs, thresholds, out.view(self.dtype))
        return after, out

    @cached_property
    def _masks(self) -> np.ndarray:
        by_tap = self.weights.reshape(len(self.weights), self.channels.shape[1], -1).swapaxes(1, 2)
        weights = np.pad(
            by_tap.reshape(self.weights.shape), ((0, 0), (0, MAX_INPUTS - self.weights.shape[1]))
        )
        return np.packbits(np.hstack([weights != 0, weights < 0]), axis=1, bitorder="little").view("<u8")

    def _apply(self, first: int, last: int, grid: PlaneShape, inputs: Any, thresholds: Any, out: Any) -> None:
        table = sources(self.layer, grid)
        if self.real:
            forward.transduce(first, last, inputs, table, self.weights, thresholds, out)
        else:
            forward.respond(first, last, inputs, self.channels, table, *self.terms, thresholds, out)
