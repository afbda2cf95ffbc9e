"""What training changes, and how it starts (Algorithm 1, lines 5 to 10)."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..datasets import Schema
from ..errors import InputError
from .architecture import check, input_shape, layer_name
from .filters import Filters
from .settings import Layer

LARGE = 1e30


@dataclass(frozen=True, eq=False)
class Parameters:
    """One layer as it learns. The transduction has no ``permutation`` and no ``ternary`` weights.

    Weights are (features, inputs / groups, kernel, kernel): only the blocks that Algorithm 1's mask keeps.
    """

    layer: Layer
    permutation: np.ndarray | None
    hidden: np.ndarray
    ternary: np.ndarray | None
    biases: np.ndarray
    velocities: np.ndarray
    bias_velocities: np.ndarray

    def filters(self) -> Filters:
        return Filters(self.layer, self.hidden if self.ternary is None else self.ternary, self.permutation)

    def copy(self) -> Self:
        arrays: dict[str, Any] = {k: v.copy() for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return dataclasses.replace(self, **arrays)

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
    classes, inputs = len(schema.classes), input_shape(schema)[2]
    check(layers, input_shape(schema), classes)
    rng = np.random.default_rng(seed)
    stack: list[Parameters] = []
    for layer in layers:
        permutation = rng.permutation(inputs).astype(np.int32) if stack else None
        hidden = rng.uniform(-1, 1, weight_shape(layer, inputs)).astype(np.float32)
        ternary = hidden.round().astype(np.int8) if stack else None
        biases = np.zeros(layer.features, np.float32)
        stack.append(
            Parameters(layer, permutation, hidden, ternary, biases, np.zeros_like(hidden), biases.copy())
        )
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
