"""What training changes, and how it starts (Algorithm 1, lines 5 to 10)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..datasets import Schema
from ..errors import InputError
from ..params import Frozen
from .architecture import check, input_shape, layer_name
from .settings import Layer, Training

LARGE = 1e30


@dataclass(frozen=True, eq=False)
class Parameters(Frozen):
    """One layer of a ``Checkpoint``. The transduction has None for ``permutation`` and ``ternary``.

    Parameters
    ----------
    layer : Layer
    permutation : int32 (inputs,)
        The order in which the groups take the input features.
    hidden, velocities : float32 (features, inputs / groups, kernel, kernel)
        The continuous weights, and their momentum: only the blocks that Algorithm 1's mask keeps.
    ternary : int8, of the same shape
        The weights as -1, 0 or +1.
    biases, bias_velocities : float32 (features,)

    >>> run = vl.eedn.train(vl.datasets.load("digits")[0], [(8, 3), (100, 2, 2, 0, 2)])
    >>> run.checkpoint().stack[1].hidden.shape
    (100, 4, 2, 2)
    """

    layer: Layer
    permutation: np.ndarray | None
    hidden: np.ndarray
    ternary: np.ndarray | None
    biases: np.ndarray
    velocities: np.ndarray
    bias_velocities: np.ndarray

    def working_copy(self) -> Self:
        """A copy whose learned arrays can be written, for training to change in place."""
        copy = self.replace()
        for array in copy.hidden, copy.ternary, copy.biases, copy.velocities, copy.bias_velocities:
            if array is not None:
                array.setflags(write=True)
        return copy

    def check(self, index: int, inputs: int) -> None:
        name, shape = layer_name(index, self.layer), weight_shape(self.layer, inputs)
        if index:
            check_ternary(name, self.layer, inputs, self.permutation, self.ternary)
        elif self.permutation is not None or self.ternary is not None:
            raise InputError(f"{name} is the transduction, and must have real weights only.")
        for field, size in ("hidden", 4), ("velocities", 4), ("biases", 1), ("bias_velocities", 1):
            check_array(f"{name}: the {field}", getattr(self, field), "float32", shape[:size], -LARGE, LARGE)


def weight_shape(layer: Layer, inputs: int) -> tuple[int, int, int, int]:
    return layer.features, inputs // layer.groups, layer.kernel, layer.kernel


def initialise(
    layers: Sequence[Layer], schema: Schema, seed: int
) -> tuple[tuple[Parameters, ...], np.ndarray]:
    """Each layer's first parameters, and each output feature's class: -1 for the few left over."""
    inputs, classes = input_shape(schema)[2], len(schema.classes)
    check(layers, input_shape(schema), classes)
    rng = np.random.default_rng(Training(seed=seed).seed)
    stack: list[Parameters] = []
    for layer in layers:
        permutation = rng.permutation(inputs).astype(np.int32) if stack else None
        hidden = rng.uniform(-1, 1, weight_shape(layer, inputs)).astype(np.float32)
        ternary = hidden.round().astype(np.int8) if stack else None
        biases = np.zeros(layer.features, np.float32)
        stack.append(Parameters(layer, permutation, hidden, ternary, biases, np.zeros_like(hidden), biases))
        inputs = layer.features
    places = rng.permutation(inputs).astype(np.int32)
    return tuple(stack), np.where(places < inputs - inputs % classes, places % classes, -1)


def check_stack(schema: Any, parts: Sequence[Any], feature_classes: Any) -> None:
    """Check the layers of a network or of a checkpoint, each by its own ``check``, and their classes."""
    if not isinstance(schema, Schema) or not all(isinstance(part.layer, Layer) for part in parts):
        raise InputError("An Eedn model needs a Schema, and a Layer record in each of its layers.")
    shape, classes = input_shape(schema), len(schema.classes)
    shapes = check([part.layer for part in parts], shape, classes)
    for index, (part, before) in enumerate(zip(parts, (shape, *shapes), strict=False)):
        part.check(index, before[2])
    check_array("feature_classes", feature_classes, "int32", shapes[-1][2:], -1, classes - 1)


def check_ternary(name: str, layer: Layer, inputs: int, permutation: Any, weights: Any) -> None:
    check_array(f"{name}: the weights", weights, "int8", weight_shape(layer, inputs), -1, 1)
    check_array(f"{name}: the permutation's entries", permutation, "int32", (inputs,), 0, inputs - 1)
    if len(np.unique(permutation)) != inputs:
        raise InputError(f"{name}: the permutation repeats a feature, but must name each one once.")


def check_array(name: str, array: Any, dtype: str, shape: Sequence[int], low: float, high: float) -> None:
    """Refuse an array that the kernels could not safely use."""
    found = f"{array.dtype} of shape {array.shape}" if isinstance(array, np.ndarray) else type(array).__name__
    if found != (wanted := f"{dtype} of shape {tuple(shape)}"):
        raise InputError(f"{name} are {found}, but must be {wanted}.")
    if not (low <= array.min() and array.max() <= high):
        raise InputError(
            f"{name} run from {array.min()} to {array.max()}, but must lie from {low} to {high}."
        )
