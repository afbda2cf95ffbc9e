"""Stacks of layers: their shapes, and whether each group fits a core (Algorithm 1, lines 1 to 4)."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..datasets import Schema
from ..errors import InputError
from .settings import Layer

Shape = tuple[int, int, int]

MAX_INPUTS = 128  # Each input takes two of a core's 256 axons.
MAX_OUTPUTS = 128  # Each output takes two of its 256 neurons,
MAX_LAST_OUTPUTS = 256  # except in the last layer, which no core reads.
MAX_NEURONS = 1 << 23  # For one image; a chip has 2**20.
MAX_WEIGHTS = 1 << 26


def as_layers(layers: Iterable[Any]) -> tuple[Layer, ...]:
    """Layers from ``Layer`` records or from (features, kernel, stride, padding, groups) tuples."""
    try:
        return tuple(layer if isinstance(layer, Layer) else Layer(*layer) for layer in layers)
    except TypeError:
        raise InputError(
            f"layers is {layers!r}, but must list (features, kernel, stride, padding, groups) for each layer."
        ) from None


def input_shape(schema: Schema) -> Shape:
    """The images that a network sees. A table's row is one pixel with a channel for each column."""
    return (1, 1, schema.shape[1]) if schema.table else schema.shape


def layer_name(index: int, layer: Layer) -> str:
    return f"Layer {index} {layer}"


def fitting_groups(layer: Layer, inputs: int, last: bool = False) -> list[int]:
    """Every group count with which ``layer``, reading ``inputs`` features, fits a core."""
    return [g for g in range(1, min(inputs, layer.features) + 1) if not _misfit(layer, g, inputs, last)]


def _misfit(layer: Layer, groups: int, inputs: int, last: bool) -> str | None:
    if inputs % groups:
        return f"its {inputs} input features do not divide into {groups} groups"
    if layer.features % groups:
        return f"its {layer.features} features do not divide into {groups} groups"
    if (support := inputs // groups * layer.kernel**2) > MAX_INPUTS:
        return f"a filter has {support} inputs, and the limit is {MAX_INPUTS}"
    if (outputs := layer.features // groups) > (limit := MAX_LAST_OUTPUTS if last else MAX_OUTPUTS):
        return f"a group has {outputs} outputs, and the limit is {limit}"
    return None


def _check_core(name: str, layer: Layer, inputs: int, last: bool) -> None:
    if problem := _misfit(layer, layer.groups, inputs, last):
        nearest = sorted(fitting_groups(layer, inputs, last), key=lambda g: abs(g - layer.groups))[:2]
        advice = (
            "The nearest group counts that fit: " + " or ".join(map(str, sorted(nearest)))
            if nearest
            else "No group count fits: change the kernel, or this or the previous layer's features"
        )
        raise InputError(f"{name} does not fit a core: {problem}. {advice}.")


def check(layers: Iterable[Any], shape: Sequence[int], classes: int = 1) -> tuple[Shape, ...]:
    """Each layer's output (H, W, features) on images of ``shape``, or an error for the first bad layer.

    Layer 0 is the transduction, so the layers on the chip count from 1.
    """
    stack = as_layers(layers)
    if len(stack) < 2:
        raise InputError(f"There are {len(stack)} layers, but a network needs a transduction and one more.")
    height, width, inputs = shape
    shapes, neurons, weights = [], 0, 0
    for index, layer in enumerate(stack):
        name = layer_name(index, layer)
        if index:
            _check_core(name, layer, inputs, last=index == len(stack) - 1)
        elif layer.groups != 1:
            raise InputError(f"{name} has {layer.groups} groups, but the transduction must have 1.")
        if layer.padding >= layer.kernel:
            raise InputError(f"{name} has padding {layer.padding}, which must be less than its kernel.")
        if layer.locations(min(height, width)) < 1:
            raise InputError(f"{name} has a kernel larger than its padded input of {height}x{width}.")
        weights += layer.features * inputs // layer.groups * layer.kernel**2
        height, width, inputs = layer.locations(height), layer.locations(width), layer.features
        neurons += height * width * inputs
        for count, limit, things in (neurons, MAX_NEURONS, "neurons"), (weights, MAX_WEIGHTS, "weights"):
            if count > limit:
                raise InputError(f"{name} brings the network to {count:,} {things}; the limit is {limit:,}.")
        shapes.append((height, width, inputs))
    if inputs < classes:
        raise InputError(f"{name} has {inputs} features, but needs one for each of the {classes} classes.")
    return tuple(shapes)
