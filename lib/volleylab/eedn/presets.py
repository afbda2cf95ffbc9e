"""Named architectures with the settings that train them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from .architecture import MAX_INPUTS, as_layers, fitting_groups
from .settings import PRESETS, Layer, Training

# fmt: off
FIXED = {
    "benchmark": as_layers([
        (8, 3, 1, 1, 1), (64, 4, 2, 1, 1), (128, 2, 2, 0, 2), (256, 3, 1, 1, 16), (256, 1, 1, 0, 2),
        (256, 2, 2, 1, 8), (256, 1, 1, 0, 2), (512, 2, 2, 0, 8), (1000, 1, 1, 0, 4),
    ]),
    "one-chip": as_layers([
        (12, 3, 1, 1, 1), (252, 4, 2, 1, 2), (256, 1, 1, 0, 2), (256, 2, 2, 0, 8), (512, 3, 1, 1, 32),
        *[(512, 1, 1, 0, 4)] * 3, (512, 2, 2, 0, 16), (1024, 3, 1, 1, 64), (1024, 1, 1, 0, 8),
        (1024, 2, 2, 0, 32), *[(1024, 1, 1, 0, 8)] * 2, (2040, 1, 1, 0, 8),
    ]),
}
# fmt: on
TRANSDUCED = MAX_INPUTS // 9  # The most features that a 3x3 filter on a core can read.


class Preset(NamedTuple):
    layers: tuple[Layer, ...]
    training: Training
    shape: tuple[int, int, int]


def preset(name: str, shape: Sequence[int] | None = None, classes: int = 10, images: int = 60_000) -> Preset:
    """A preset for ``images`` images of ``shape`` (H, W, C); by default, for the shape it was designed on."""
    if name not in PRESETS:
        raise InputError(f"preset is {name!r}, but must be one of {', '.join(PRESETS)}.")
    height, width, channels = shape or ((32, 32, 3) if name == "one-chip" else (28, 28, 1))
    shape = height, width, channels
    if name in FIXED:
        return Preset(FIXED[name], Training(), shape)
    best = name == "best"
    # A small set gets more epochs, towards the updates that a network needs to settle.
    epochs, updates, most = (60, 10_000, 1000) if best else (5, 1000, 100)
    epochs = min(max(epochs, math.ceil(updates * 128 / max(images, 1))), most)
    shift = int(best and min(height, width) >= 16)
    training = Training(epochs=epochs, rate=100, real_rate=0.003, gain=32, shift=shift)
    return Preset(funnel(shape, classes, overlap=best), training, shape)


def funnel(shape: Sequence[int], classes: int, width: int = 128, overlap: bool = False) -> tuple[Layer, ...]:
    """Layers that fit cores and narrow an image of ``shape`` down to one location, doubling the features.

    ``width``, a power of two, is the first chip layer's features. ``overlap`` adds layers of stride 1, which
    buy accuracy with cores: a feature that four filters read needs four times the neuron copies.
    """
    sides = list(shape[:2])
    layers: list[Layer] = []

    def add(features: int, kernel: int = 1, stride: int = 1, last: bool = False) -> None:
        # The least padding with which the filters reach every pixel.
        padding = next(
            p
            for p in range(kernel)
            if all(side + 2 * p >= kernel and (side + 2 * p - kernel) % stride <= p for side in sides)
        )
        layer = Layer(features, kernel, stride, padding)
        if layers:
            layer = layer.replace(groups=fitting_groups(layer, layers[-1].features, last)[0])
        layers.append(layer)
        sides[:] = map(layer.locations, sides)

    if max(sides) == 1:
        add(width * 2 if overlap else width)
        add(width)
    else:
        stride = 1 if max(sides) < 20 else max(2, math.ceil(max(sides) / 32))
        add(TRANSDUCED, min(2 * stride + 1, 32), stride)
        add(width, 3, 1 if max(sides) < 10 else 2)
    features = width
    while max(sides) > 7:
        add(features, 2, 2)
    while min(sides) > 2:
        features *= 2
        add(features, 2, 1 if min(sides) == 3 or (overlap and min(sides) > 4) else 2)
    votes = 2 ** math.ceil(math.log2(16 * classes))
    add(max(4 * features, votes), min(sides), last=True)
    return tuple(layers)
