"""Named architectures with the settings that train them."""

from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from .architecture import as_layers
from .settings import PRESETS, Layer, Training

# fmt: off
BENCHMARK = as_layers([
    (8, 3, 1, 1, 1), (64, 4, 2, 1, 1), (128, 2, 2, 0, 2), (256, 3, 1, 1, 16), (256, 1, 1, 0, 2),
    (256, 2, 2, 1, 8), (256, 1, 1, 0, 2), (512, 2, 2, 0, 8), (1000, 1, 1, 0, 4),
])
ONE_CHIP = as_layers([
    (12, 3, 1, 1, 1), (252, 4, 2, 1, 2), (256, 1, 1, 0, 2), (256, 2, 2, 0, 8), (512, 3, 1, 1, 32),
    *[(512, 1, 1, 0, 4)] * 3, (512, 2, 2, 0, 16), (1024, 3, 1, 1, 64), (1024, 1, 1, 0, 8),
    (1024, 2, 2, 0, 32), *[(1024, 1, 1, 0, 8)] * 2, (2040, 1, 1, 0, 8),
])
# fmt: on


class Preset(NamedTuple):
    layers: tuple[Layer, ...]
    training: Training
    shape: tuple[int, int, int]


def preset(name: str, shape: Sequence[int] | None = None, classes: int = 10, images: int = 60_000) -> Preset:
    """A preset for images of ``shape`` (H, W, C); by default, for the shape that it was designed on."""
    if name not in PRESETS:
        raise InputError(f"preset is {name!r}, but must be one of {', '.join(PRESETS)}.")
    height, width, channels = shape or ((32, 32, 3) if name == "one-chip" else (28, 28, 1))
    return Preset(ONE_CHIP if name == "one-chip" else BENCHMARK, Training(), (height, width, channels))
