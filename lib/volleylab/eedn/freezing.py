"""Deployment: each layer's statistics are taken anew, behind the layers already frozen, and become leaks."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from .. import parallel
from ..datasets import Schema
from . import forward
from .architecture import input_shape
from .backward import EPSILON
from .filters import Filters
from .network import MAX_LEAK, Network, TernaryLayer, Transduction, chunk_size, propagate
from .parameters import Parameters
from .planes import live_images


def freeze(
    schema: Schema,
    stack: Sequence[Parameters],
    feature_classes: np.ndarray,
    pixels: np.ndarray,
    rows: np.ndarray,
) -> Iterator[Network | None]:
    """Yield None after each short slice of work, then the network with the statistics of ``pixels[rows]``."""
    size = min(chunk_size([p.layer for p in stack], input_shape(schema)), 256)
    chunks = [rows[chunk] for chunk in parallel.chunks(len(rows), size)]
    shares = np.array([len(chunk) for chunk in chunks]) / len(rows)
    parts: list = []
    for p in stack:
        weights, scale = _whole_numbers(p.hidden) if p.ternary is None else (p.ternary, np.ones(1))
        filters = Filters(p.layer, weights, p.permutation)
        measured = []
        for turn in parallel.chunks(len(chunks), 4 * parallel.THREADS):
            measured += parallel.each(partial(_moments, parts, filters, pixels), chunks[turn])
            yield None
        means, variances = np.stack(measured, axis=1)
        mean = np.average(means, axis=0, weights=shares)
        deviation = np.sqrt(np.average(variances + (means - mean) ** 2, axis=0, weights=shares))
        # Responses are whole numbers, so r >= 0 exactly when response + this >= 0.
        bias = np.floor(p.biases * (deviation + EPSILON * scale) - mean) + filters.offsets
        if p.permutation is None:
            parts.append(Transduction(p.layer, weights, bias.astype(np.float32)))
        else:
            leaks = np.clip(bias + 1, -MAX_LEAK, MAX_LEAK).astype(np.int16)
            parts.append(TernaryLayer(p.layer, p.permutation, weights, leaks))
    yield Network(schema, parts[0], tuple(parts[1:]), feature_classes)


def _whole_numbers(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The transduction's filters scaled and rounded, and their scales.

    Sums under 2**24 are exact in float32 in any order, so every processor and NIR reader gets the same spikes.
    Only a filter of over a thousand inputs can pass that, to keep its largest weight at 32.
    """
    sizes = np.abs(weights.reshape(len(weights), -1), dtype=float) + 1e-30
    scale = np.maximum(2**15 / sizes.sum(1), 32 / sizes.max(1))
    return np.round(weights * scale[:, None, None, None]).astype(np.float32), scale


def _moments(parts: list, filters: Filters, pixels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    grid, inputs = propagate(parts, pixels[rows])[-1]
    levels, features = filters.empty_levels(grid), filters.layer.features
    filters.levels(0, features, grid, inputs, levels)
    moments = np.empty((2, features))
    forward.moments(0, features, levels, grid.after(filters.layer).locations, live_images(len(rows)), moments)
    return moments
