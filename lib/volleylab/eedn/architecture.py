"""Stacks of layers: their shapes, and whether each group fits a core (Algorithm 1, lines 1 to 4)."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from ..datasets import Schema
from ..errors import InputError
from ..params import Param, require
from .settings import Layer

Shape = tuple[int, int, int]

MAX_INPUTS = 128  # Each input takes two of a core's 256 axons.
MAX_OUTPUTS = 128  # Each output takes two of its 256 neurons,
MAX_LAST_OUTPUTS = 256  # except in the last layer, which no core reads.
MAX_NEURONS = 1 << 23  # For one image; a chip has 2**20.
MAX_WEIGHTS = 1 << 26
COUNT = Param(1, "a count of pixels, features or classes", int, low=1, high=MAX_NEURONS)


def as_layers(layers: Iterable[Any]) -> tuple[Layer, ...]:
    """Layers from ``Layer`` records or from (features, kernel, stride, padding, groups) tuples."""
    try:
        return tuple(layer if isinstance(layer, Layer) else Layer(*layer) for layer in layers)
    except TypeError:
        raise InputError(
            f"layers is {layers!r}, but must list (features, kernel, stride, padding, groups) for each layer."
        ) from None


def as_shape(shape: Any) -> Shape:
    """An image's (H, W, C), checked."""
    require("shape", shape, Iterable, "(height, width, channels)")
    if len(sizes := tuple(shape)) != 3:
        raise InputError(f"shape is {shape}, but must be (height, width, channels).")
    height, width, channels = (COUNT.check("A size in shape", size) for size in sizes)
    return height, width, channels


def input_shape(schema: Schema) -> Shape:
    """The (H, W, C) of the images that a network sees, for data with this ``schema``.

    A table's row is one pixel with a channel for each column.

    >>> vl.eedn.input_shape(vl.datasets.Schema.learn(vl.datasets.load("digits")[0]))
    (8, 8, 1)
    """
    require("schema", schema, Schema, "a Schema, such as Schema.learn(train)")
    return (1, 1, schema.shape[1]) if schema.table else schema.shape


def layer_name(index: int, layer: Layer) -> str:
    return f"Layer {index} {layer}"


def padded(layer: Layer, sides: Sequence[int]) -> Layer:
    """The layer, with its padding raised until its filters reach every pixel of an input with these sides."""
    while not all(map(layer.reaches, sides)):
        layer = layer.replace(padding=layer.padding + 1)
    return layer


def fitting_groups(layer: Layer, inputs: int, last: bool = False) -> list[int]:
    """Every group count with which ``layer``, reading ``inputs`` features, fits a core.

    The ``last`` layer of a network may have 256 outputs in a group, and any other 128.

    >>> vl.eedn.fitting_groups(vl.eedn.Layer(features=64, kernel=3), inputs=64)
    [8, 16, 32, 64]
    """
    (layer,), inputs = as_layers([layer]), COUNT.check("inputs", inputs)
    most = math.gcd(inputs, layer.features)
    return [g for g in range(1, most + 1) if most % g == 0 and not _misfit(layer, g, inputs, last)]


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
    """Each layer's output (H, W, features), or an error that names the first layer that does not fit.

    Parameters
    ----------
    layers : list of Layer, or of (features, kernel, stride, padding, groups)
        Layer 0 is the transduction, so the layers on the chip count from 1.
    shape : (H, W, C)
        The images.
    classes : int
        The last layer needs at least one feature for each.

    >>> vl.eedn.check([(8, 3), (100, 2, 2)], shape=(28, 28, 1), classes=10)
    ((26, 26, 8), (13, 13, 100))
    """
    stack = as_layers(layers)
    if len(stack) < 2:
        raise InputError(f"There are {len(stack)} layers, but a network needs a transduction and one more.")
    (height, width, inputs), classes = as_shape(shape), COUNT.check("classes", classes)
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
