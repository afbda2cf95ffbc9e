"""Named architectures with the settings that train them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..datasets import Schema
from ..errors import InputError
from ..params import Param
from .architecture import COUNT, as_layers, as_shape, fitting_groups, input_shape, padded
from .budget import TRANSDUCED, VOTES, design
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
# A funnel's features, as multiples of its width, by the side of a layer's output: without and with overlap.
GROWTH = {4: 2, 3: 2, 2: 4, 1: 16}, {5: 2, 4: 8, 3: 8, 2: 16, 1: 32}


class Preset(NamedTuple):
    layers: tuple[Layer, ...]
    training: Training
    shape: tuple[int, int, int]


def preset(
    name: str,
    shape: Sequence[int] | None = None,
    classes: int = 10,
    images: int = 60_000,
    cores: int | None = None,
) -> Preset:
    """A named architecture with its settings, as (layers, training, shape).

    Parameters
    ----------
    name : str
        One of ``PRESETS``: quick, best, benchmark or one-chip.
    shape : (H, W, C)
        The images. The default is the shape that the preset was designed on.
    classes, images : int
        The counts of classes and of training images. A small set gets more epochs.
    cores : int
        For quick and best, a budget for which ``design`` chooses the layers. Their training suits them.

    >>> layers, training, shape = vl.eedn.preset("quick", classes=10)
    >>> print(layers[0], training.epochs, shape)
    (14,5,2,1,1) 6 (28, 28, 1)
    """
    Param("quick", "", str, choices=PRESETS).check("preset", name)
    images = Param(0, "", int, low=0).check("images", images)
    if shape is None:
        shape = (32, 32, 3) if name == "one-chip" else (28, 28, 1)
    height, width, channels = shape = as_shape(shape)
    if name in FIXED:
        if cores is not None:
            raise InputError(
                f"The preset {name} has fixed layers, so it takes no cores. Choose quick or best."
            )
        return Preset(FIXED[name], Training(), shape)
    best = name == "best"
    # A small set gets more epochs, towards the updates that a network needs to settle.
    epochs, updates, most = (120, 5000, 500) if best else (6, 1000, 100)
    needed = min(math.ceil(updates * Training.batch / max(images, 1)), most)
    training = Training(epochs=max(epochs, needed), shift=min(height // 14, width // 14, 4) if best else 0)
    if cores is None:
        return Preset(funnel(shape, classes, overlap=best), training, shape)
    layers = design(shape, classes, cores)
    training = training.replace(optimiser="normalised", hysteresis=0.05, gain=12)
    if best:
        # A larger network goes on gaining for longer, and smaller steps suit a longer run.
        longer = round(min(max(130 * math.sqrt(cores / 1024), 100), 260))
        training = training.replace(epochs=max(needed, longer), rate=30)
    if training.shift:
        grey = {"shift": 0, "distortion": 1, "gain": 20, "sparsity": 5e-4} if channels == 1 else {}
        training = training.replace(mirror="auto", **grey)
    return Preset(layers, training, shape)


def preset_for(name: str, schema: Schema, images: int, cores: int | None = None) -> Preset:
    """The ``preset`` of this ``name``, for ``images`` training examples with this ``schema``, and any ``cores``.

    >>> train, _ = vl.datasets.load("digits")
    >>> vl.eedn.preset_for("quick", vl.datasets.Schema.learn(train), len(train)).shape
    (8, 8, 1)
    """
    found = preset(name, input_shape(schema), len(schema.classes), images, cores)
    unturned = found.training.replace(mirror="never", distortion=0)
    return found if schema.kind == "image" else found._replace(training=unturned)


def funnel(shape: Sequence[int], classes: int, width: int = 128, overlap: bool = False) -> tuple[Layer, ...]:
    """Layers that fit cores and narrow an image down to one location, with ever more features.

    Parameters
    ----------
    shape : (H, W, C)
        The images.
    classes : int
        Each gets at least 16 output features.
    width : int
        The first chip layer's features, a power of two up to 128.
    overlap : bool
        Add layers of stride 1, which buy accuracy with cores: a feature that four filters read needs four times
        the neuron copies.

    >>> vl.eedn.check(vl.eedn.funnel((28, 28, 1), classes=10, width=32), (28, 28, 1))[-1]
    (1, 1, 512)
    """
    sides = list(as_shape(shape)[:2])
    classes, width = COUNT.check("classes", classes), COUNT.check("width", width)
    layers: list[Layer] = []

    def add(kernel: int, stride: int = 1, features: int = 0, padding: int = 0, last: bool = False) -> None:
        layer = padded(Layer(1, kernel, stride, padding), sides)
        sides[:] = map(layer.locations, sides)
        features = features or width * GROWTH[overlap].get(math.isqrt(math.prod(sides)), 1)
        if last:
            features = max(features, 2 ** math.ceil(math.log2(VOTES * classes)))
        layer = layer.replace(features=features)
        groups = fitting_groups(layer, layers[-1].features, last) if layers else [1]
        if not groups:
            raise InputError(f"No funnel of width {width} fits the cores for {classes:,} classes.")
        layers.append(layer.replace(groups=groups[0]))

    if max(sides) == 1:
        add(1, features=width * (1 + overlap))
        add(1, features=width * (1 + overlap))
        add(1, features=4 * width * (1 + overlap), last=True)
        return tuple(layers)
    stride = 1 if max(sides) < 20 else max(2, math.ceil(max(sides) / 32))
    kernel = min(2 * stride + 1, 32)
    add(kernel, stride, TRANSDUCED, padding=kernel // 2 if overlap else 0)
    add(3, 1 if max(sides) <= (16 if overlap else 9) else 2, width)
    while max(sides) > 7:
        add(2, 2)
    while min(sides) > 2:
        add(2, 1 if min(sides) == 3 or (overlap and min(sides) > 4) else 2)
    add(min(sides), last=True)
    return tuple(layers)
