"""The deployed network: a real-valued transduction, then integers only."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..datasets.dataset import Dataset, Schema
from .architecture import Shape, as_layers, check
from .presets import preset
from .settings import Layer


@dataclass(frozen=True, eq=False)
class Transduction:
    layer: Layer
    weights: np.ndarray
    biases: np.ndarray


@dataclass(frozen=True, eq=False)
class TernaryLayer:
    layer: Layer
    permutation: np.ndarray
    weights: np.ndarray
    leaks: np.ndarray


def _convolve(x: np.ndarray, layer: Layer, weights: np.ndarray) -> np.ndarray:
    p, k, g = layer.padding, layer.kernel, layer.groups
    x = np.pad(x.astype(np.float32), ((0, 0), (p, p), (p, p), (0, 0)))
    v = np.lib.stride_tricks.sliding_window_view(x, (k, k), (1, 2))[:, :: layer.stride, :: layer.stride]
    rows = v.reshape(-1, g, weights[0].size).transpose(1, 0, 2)
    s = rows @ weights.reshape(g, -1, weights[0].size).transpose(0, 2, 1).astype(np.float32)
    return s.transpose(1, 0, 2).reshape(*v.shape[:3], -1)


@dataclass(frozen=True, eq=False)
class Network:
    schema: Schema
    transduction: Transduction
    layers: tuple[TernaryLayer, ...]
    feature_classes: np.ndarray

    @classmethod
    def random(cls, layers: Any = "quick", shape: Any = None, classes: int = 10, seed: int = 0) -> "Network":
        if isinstance(layers, str):
            layers, _, shape = preset(layers, shape, classes)
        stack, shape = as_layers(layers), tuple(shape or (28, 28, 1))
        check(stack, shape, classes)
        rng = np.random.default_rng(seed)
        k = stack[0].kernel
        real = rng.uniform(-1, 1, (stack[0].features, shape[2], k, k)).astype(np.float32)
        ternary = []
        for before, layer in zip(stack, stack[1:], strict=False):
            size = (layer.features, before.features // layer.groups, layer.kernel, layer.kernel)
            weights = rng.uniform(-1, 1, size).round().astype(np.int8)
            leaks = (1 - weights.sum((1, 2, 3)) // 2).astype(np.int16)
            ternary.append(
                TernaryLayer(layer, rng.permutation(before.features).astype(np.int32), weights, leaks)
            )
        features = stack[-1].features
        owners = np.where(
            np.arange(features) < features - features % classes, np.arange(features) % classes, -1
        )
        return cls(
            Schema(shape, tuple(range(classes))),
            Transduction(stack[0], real, -64 * real.sum((1, 2, 3))),
            tuple(ternary),
            rng.permutation(owners).astype(np.int32),
        )

    @property
    def architecture(self) -> tuple[Layer, ...]:
        return (self.transduction.layer, *(layer.layer for layer in self.layers))

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return check(self.architecture, self.schema.shape)

    def transduce(self, data: Any) -> np.ndarray:
        first = self.transduction
        return (_convolve(self.schema.pixels(data), first.layer, first.weights) + first.biases >= 0).view(
            np.uint8
        )

    def spikes(self, data: Any) -> list[np.ndarray]:
        found = [self.transduce(data)]
        for layer in self.layers:
            sums = _convolve(found[-1][..., layer.permutation], layer.layer, layer.weights)
            found.append((sums + layer.leaks >= 1).view(np.uint8))
        return found

    def votes(self, data: Any) -> np.ndarray:
        pixels = self.schema.pixels(data)
        counts = [
            self.spikes(pixels[i : i + 100])[-1].sum((1, 2), np.int32) for i in range(0, len(pixels), 100)
        ]
        return np.concatenate(counts) @ (self.feature_classes[:, None] == np.arange(len(self.schema.classes)))

    def classify(self, data: Any) -> np.ndarray:
        return self.votes(data).argmax(1)

    def predict(self, data: Any) -> np.ndarray:
        return np.asarray(self.schema.classes)[self.classify(data)]

    def score(self, data: Dataset) -> float:
        return float(np.mean(self.classify(data) == self.schema.targets(data)))
