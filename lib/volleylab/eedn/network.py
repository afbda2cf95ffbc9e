"""The deployed network: a transduction off chip, then integers only.

A chip layer's feature spikes where ``convolve(x[permutation], weights) + leak >= 1``. Each spike of the last
layer is a vote for its feature's class, and the class with most votes wins; a tie goes to the first.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import parallel
from ..cost import Cost
from ..datasets import Classifier, Dataset, Schema
from ..errors import InputError
from ..params import Frozen, Param
from . import forward
from .architecture import COUNT, Shape, as_layers, as_shape, check, input_shape, layer_name
from .filters import Filters
from .parameters import LARGE, check_array, check_stack, check_ternary, initialise, weight_shape
from .planes import WORD, PlaneShape, pack
from .presets import preset
from .settings import Layer

MAX_LEAK = 255


@dataclass(frozen=True, eq=False)
class Transduction(Frozen):
    """Layer 0, off chip. A feature spikes where ``convolve(pixel bytes, weights) + bias >= 0``.

    Parameters
    ----------
    layer : Layer
    weights : float32 (features, channels, kernel, kernel)
    biases : float32 (features,)

    >>> vl.eedn.Network.random([(8, 3), (100, 2, 2)]).transduction.weights.shape
    (8, 1, 3, 3)
    """

    layer: Layer
    weights: np.ndarray
    biases: np.ndarray

    @cached_property
    def _filters(self) -> Filters:
        return Filters(self.layer, self.weights)

    @cached_property
    def _thresholds(self) -> np.ndarray:
        return -self.biases

    def check(self, index: int, inputs: int) -> None:
        name, shape = layer_name(index, self.layer), weight_shape(self.layer, inputs)
        check_array(f"{name}: the weights", self.weights, "float32", shape, -LARGE, LARGE)
        check_array(f"{name}: the biases", self.biases, "float32", shape[:1], -LARGE, LARGE)


@dataclass(frozen=True, eq=False)
class TernaryLayer(Frozen):
    """A layer on the chip. A feature spikes where ``convolve(x[permutation], weights) + leak >= 1``.

    Parameters
    ----------
    layer : Layer
    permutation : int32 (inputs,)
        Input c of group g is the feature ``permutation[g * inputs / groups + c]``.
    weights : int8 (features, inputs / groups, kernel, kernel)
        Each is -1, 0 or +1.
    leaks : int16 (features,)
        From -255 to 255.

    >>> np.unique(vl.eedn.Network.random().layers[0].weights).tolist()
    [-1, 0, 1]
    """

    layer: Layer
    permutation: np.ndarray
    weights: np.ndarray
    leaks: np.ndarray

    @cached_property
    def _filters(self) -> Filters:
        return Filters(self.layer, self.weights, self.permutation)

    @cached_property
    def _thresholds(self) -> np.ndarray:
        return np.clip(1 - self.leaks + self._filters.offsets, 0, 255).astype(np.float32)

    def check(self, index: int, inputs: int) -> None:
        name = layer_name(index, self.layer)
        check_ternary(name, self.layer, inputs, self.permutation, self.weights)
        check_array(f"{name}: the leaks", self.leaks, "int16", (self.layer.features,), -MAX_LEAK, MAX_LEAK)


def propagate(
    parts: Sequence[Transduction | TernaryLayer], pixels: np.ndarray
) -> list[tuple[PlaneShape, np.ndarray]]:
    """The planes of ``pixels`` (N, H, W, C), and then each layer's."""
    found = [pack(pixels)]
    for part in parts:
        found.append(part._filters.spikes(*found[-1], part._thresholds, len(pixels)))
    return found


def chunk_size(layers: Sequence[Layer], shape: Shape) -> int:
    """Images that one thread takes at a time: enough to fill the vectors, few enough to stay in its cache."""
    neurons = sum(map(math.prod, (shape, *check(layers, shape))))
    return WORD * min(max((1 << 20) // neurons, 1), 16)


def count_votes(
    grid: PlaneShape, spikes: np.ndarray, feature_classes: np.ndarray, classes: int
) -> np.ndarray:
    """The last layer's spike planes as votes (images, classes)."""
    votes = np.zeros((classes, grid.blocks * WORD), np.int32)
    forward.tally(spikes, grid.locations, np.array(feature_classes), votes)
    return votes.T


def _like(old: np.ndarray, name: str, value: Any) -> np.ndarray:
    """``value`` in the shape and type of ``old``, unless whole numbers would have to be rounded or wrapped."""
    given = np.asarray(value)
    if given.dtype.kind not in "biuf" or given.shape not in ((), old.shape):
        raise InputError(f"{name} must be one number, or numbers of shape {old.shape}.")
    with np.errstate(invalid="ignore", over="ignore"):
        new = np.full(old.shape, given.astype(old.dtype))
    if old.dtype.kind == "i" and (new != given).any():
        raise InputError(f"{name} must be whole numbers that fit {old.dtype}.")
    return new


@dataclass(frozen=True, eq=False)
class Network(Frozen, Classifier):
    """A deployed network, as ``fit`` gives it. It cannot be edited: ``with_layer`` makes a changed copy.

    Its methods take a ``Dataset``, an array of examples, or one example.

    Parameters
    ----------
    schema : Schema
        The shape, scale and classes of the data.
    transduction : Transduction
        Layer 0.
    layers : tuple of TernaryLayer
        Layers 1 and up, which run on the chip.
    feature_classes : int32 (features of the last layer,)
        The index of the class that each votes for, or -1 if it casts no vote.

    >>> network = vl.eedn.Network.random([(8, 3), (100, 2, 2)], shape=(8, 8, 1))
    >>> images = np.random.default_rng(0).integers(256, size=(5, 8, 8), dtype=np.uint8)
    >>> network.votes(images).shape, [spikes.shape for spikes in network.spikes(images)]
    ((5, 10), [(5, 6, 6, 8), (5, 3, 3, 100)])
    """

    schema: Schema
    transduction: Transduction
    layers: tuple[TernaryLayer, ...]
    feature_classes: np.ndarray

    def __post_init__(self) -> None:
        super().__post_init__()
        ternary = isinstance(self.layers, tuple) and all(isinstance(one, TernaryLayer) for one in self.layers)
        if not ternary or not isinstance(self.transduction, Transduction):
            raise InputError("A network must have a Transduction, then a tuple of TernaryLayers.")
        check_stack(self.schema, self._parts, self.feature_classes)

    def __repr__(self) -> str:
        layers = " ".join(map(str, self.architecture))
        return f"<Eedn network for {self.schema.layout}, {len(self.schema.classes)} classes: {layers}>"

    @classmethod
    def random(cls, layers: Any = "quick", shape: Any = None, classes: int = 10, seed: int = 0) -> Self:
        """An untrained network of a preset or a list of layers, for images of ``shape`` (H, W, C)."""
        if isinstance(layers, str):
            layers, _, shape = preset(layers, shape, classes)
        shape = as_shape((28, 28, 1) if shape is None else shape)
        return cls.untrained(layers, Schema(shape, tuple(range(COUNT.check("classes", classes)))), seed)

    @classmethod
    def untrained(cls, layers: Any, schema: Schema, seed: int = 0) -> Self:
        """The weights that training starts from, with leaks at which about half of the neurons spike."""
        (first, *rest), feature_classes = initialise(as_layers(layers), schema, seed)
        chip = tuple(
            TernaryLayer(
                p.layer, p.permutation, p.ternary, (1 - p.ternary.sum((1, 2, 3)) // 2).astype(np.int16)
            )
            for p in rest
            if p.ternary is not None and p.permutation is not None
        )
        transduction = Transduction(first.layer, first.hidden, -64 * first.hidden.sum((1, 2, 3)))
        return cls(schema, transduction, chip, feature_classes)

    def with_layer(self, index: int, **arrays: Any) -> Self:
        """A copy with other ``weights``, ``leaks``, ``permutation`` or ``biases`` in layer ``index``.

        Layer 0 is the transduction. A single number fills the whole array.

        >>> network = vl.eedn.Network.random()
        >>> flipped = network.with_layer(1, weights=-network.layers[0].weights, leaks=0)
        >>> int(flipped.layers[0].leaks.max())
        0
        """
        parts = list(self._parts)
        index = Param(0, "", int, low=0, high=len(parts) - 1).check("index", index)
        for name, value in arrays.items():
            old = getattr(parts[index], name, None)
            new = _like(old, name, value) if isinstance(old, np.ndarray) else value
            parts[index] = parts[index].replace(**{name: new})
        return self.replace(transduction=parts[0], layers=tuple(parts[1:]))

    @property
    def _parts(self) -> tuple[Transduction | TernaryLayer, ...]:
        return (self.transduction, *self.layers)

    @property
    def architecture(self) -> tuple[Layer, ...]:
        return tuple(part.layer for part in self._parts)

    @property
    def input_shape(self) -> Shape:
        return input_shape(self.schema)

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        """Each layer's output (H, W, features), the transduction's first."""
        return check(self.architecture, self.input_shape)

    @cached_property
    def chunk(self) -> int:
        return chunk_size(self.architecture, self.input_shape)

    def transduce(self, data: Any) -> np.ndarray:
        """The spikes that enter the chip, as bytes (N, H, W, features)."""
        return self._spikes(data, 1)[0]

    def spikes(self, data: Any) -> list[np.ndarray]:
        """Each layer's spikes as bytes (N, H, W, features), the transduction's first."""
        return self._spikes(data, len(self.shapes))

    def mean_spikes(self, data: Any) -> float:
        """The spikes of all layers together, for one example on average."""
        if not len(pixels := self._pixels(data)):
            raise InputError("There are no examples to count the spikes of.")

        def count(chunk: slice) -> int:
            layers = propagate(self._parts, pixels[chunk])[1:]
            return sum(int(grid.unpack(planes, chunk.stop - chunk.start).sum()) for grid, planes in layers)

        return sum(parallel.each(count, parallel.chunks(len(pixels), self.chunk))) / len(pixels)

    def cost(self, data: Any) -> Cost:
        """The spikes, synaptic events and time that one example of ``data`` takes, at one tick of 1 ms for each layer.

        The transduction is off chip, so only its spikes count. A chip adds splitters, which ``simulate`` counts too.
        """
        from .reference import patches  # That module imports this one.

        if not len(pixels := self._pixels(data)):
            raise InputError("There are no examples to count the cost of.")

        def count(chunk: slice) -> list[np.ndarray]:
            layers = propagate(self._parts, pixels[chunk])[1:]
            return [grid.unpack(planes, chunk.stop - chunk.start).sum(0, np.int32) for grid, planes in layers]

        counts = parallel.each(count, parallel.chunks(len(pixels), self.chunk))
        rates, events = [np.sum(layer, axis=0) / len(pixels) for layer in zip(*counts, strict=True)], 0.0
        for part, given in zip(self.layers, rates, strict=False):
            heard = patches(given[None][..., part.permutation], part.layer).sum((0, 1, 2))
            synapses = np.abs(part.weights).reshape(part.layer.groups, -1, part.weights[0].size).sum(1)
            events += float(heard @ synapses.ravel())
        fired = float(sum(rate.sum() for rate in rates[1:]))
        return Cost(float(rates[0].sum()), fired, fired, events, float(len(self.layers)))

    def votes(self, data: Any) -> np.ndarray:
        """The spikes of each class's output features, (N, classes)."""
        return self._poll(self._pixels(data), lambda votes: votes)

    def classify(self, data: Any) -> np.ndarray:
        """Each example's index in ``schema.classes``. An Eedn network never abstains."""
        return self._classify(self._pixels(data))

    def faults(self, data: Any) -> list[str]:
        """Sentences on what in this network would hold it near chance on ``data``."""
        pixels = self._pixels(data[:1000] if isinstance(data, Dataset) else data)[:1000]
        if not len(pixels):
            return []
        sample = pixels[:: len(pixels) // self.chunk + 1]
        faults = []
        for index, (grid, planes) in enumerate(propagate(self._parts, sample)[1:]):
            spikes = grid.unpack(planes, len(sample))
            silent, saturated = np.mean(~spikes.any((0, 1, 2))), np.mean(spikes.all((0, 1, 2)))
            name = layer_name(index, self.architecture[index])
            if silent + saturated > 0.5:
                faults.append(
                    f"{name}: {silent:.0%} of the features are silent and {saturated:.0%} are saturated. "
                    "Try a lower rate or less sparsity, and check that the examples differ."
                )
                break
            if len(sample) > 1 and (spikes == spikes[0]).all():
                faults.append(f"{name} gives the same spikes for every example. Check that they differ.")
                break
        best = np.sort(self._poll(pixels, lambda votes: votes), axis=1)[:, -2:]
        if (ties := np.mean(best[:, 0] == best[:, -1])) > 0.25:
            faults.append(f"The votes tie on {ties:.0%} of the examples. Give the last layer more features.")
        return faults

    def _pixels(self, data: Any) -> np.ndarray:
        return self.schema.pixels(data).reshape(-1, *self.input_shape)

    def _classify(self, pixels: np.ndarray) -> np.ndarray:
        return self._poll(pixels, lambda votes: votes.argmax(1))

    def _poll(self, pixels: np.ndarray, keep: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        classes = len(self.schema.classes)

        def work(chunk: slice) -> np.ndarray:
            grid, spikes = propagate(self._parts, pixels[chunk])[-1]
            return keep(count_votes(grid, spikes, self.feature_classes, classes)[: chunk.stop - chunk.start])

        found = parallel.each(work, parallel.chunks(len(pixels), self.chunk))
        return np.concatenate(found or [keep(np.zeros((0, classes), np.int32))])

    def _spikes(self, data: Any, depth: int) -> list[np.ndarray]:
        pixels = self._pixels(data)
        found = [np.empty((len(pixels), *shape), np.uint8) for shape in self.shapes[:depth]]

        def work(chunk: slice) -> None:
            for out, (grid, spikes) in zip(
                found, propagate(self._parts[:depth], pixels[chunk])[1:], strict=True
            ):
                out[chunk] = grid.unpack(spikes, chunk.stop - chunk.start)

        parallel.each(work, parallel.chunks(len(pixels), min(self.chunk, 3 * WORD)))
        return found
