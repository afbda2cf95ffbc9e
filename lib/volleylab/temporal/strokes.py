"""Two codings for strokes on a dark ground: one stands a figure upright, and one spikes at its outline."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..datasets.distort import affine, bend, warp
from ..errors import InputError
from ..parallel import kernel
from ..params import Settings, param
from .coding import checked_bytes
from .kernels import Source
from .settings import Coding, Neuron
from .volleys import Volleys, assemble, room


@dataclass(frozen=True)
class Outline(Settings):
    """A coding with a line for each direction in which the grey level can rise. A plain area is silent.

    The slope across each square of 2x2 pixels is shared between the two nearest directions. A line with the part
    ``v`` of the steepest slope spikes at ``t_max * (1 - sqrt(v))``.

    >>> vl.temporal.Outline(directions=4)(np.uint8([[0, 255], [0, 255]]).reshape(1, 2, 2, 1), 24)[0]
    <0, -, -, ->
    """

    directions: int = param(8, "lines for each pixel and channel", low=2, high=64)
    cut: float = param(0.08, "part of the steepest slope under which a line is silent", low=0.001, high=1)

    def __call__(self, values: np.ndarray, t_max: float) -> Volleys:
        pixels, t_max = checked_bytes(values), Neuron.params()["t_max"].check("t_max", t_max)
        out = room(pixels[..., 0].size, 2 * pixels.size, pixels.shape[3] * self.directions)
        _outline(pixels, self.directions, self.cut, t_max, out)
        return assemble(out, (pixels.shape[1], pixels.shape[2]))


@dataclass(frozen=True)
class Upright(Settings):
    """Centres each image's ink, takes out its slant and evens its size, and then applies another ``coding``.

    This is arithmetic on the still image, before any spike. It would undo shifts and stretches, so training
    distorts the images by bending them.

    >>> slanted = 255 * np.eye(5, dtype=np.uint8).reshape(1, 5, 5, 1)
    >>> vl.temporal.Upright().fit(slanted).images(slanted)[0, ..., 0].argmax(axis=1)
    array([0, 2, 2, 2, 2])
    """

    coding: Any = field(default_factory=Coding)
    height: float | None = param(
        None,
        "spread of the ink from top to bottom; none to fit it",
        kind=float,
        low=0.1,
        high=4096,
        unit="pixels",
    )
    width: float | None = param(
        None, "usual spread from side to side, which an image is brought halfway to; none to fit it",
        kind=float, low=0.1, high=4096, unit="pixels",
    )  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.coding):
            raise InputError(f"{self.coding!r} is no coding. Give one such as Coding() or Outline().")

    def fit(self, values: np.ndarray) -> "Upright":
        """With the sizes that are usual among ``values``."""
        *_, heights, widths = _moments(checked_bytes(values)[:: len(values) // 2000 + 1])
        return self.replace(
            height=self.height or float(np.median(heights)), width=self.width or float(np.median(widths))
        )

    def images(self, values: np.ndarray) -> np.ndarray:
        """The bytes (N, H, W, C) that are coded in place of ``values``."""
        pixels = checked_bytes(values)
        row, column, slant, heights, widths = _moments(pixels)
        tall = np.clip(heights / (self.height or heights), 0.5, 2)
        wide = np.clip(np.sqrt(widths / (self.width or widths)), 0.5, 2)
        maps = np.stack([tall, 0 * tall, row, slant * tall, wide, column], axis=1).reshape(-1, 2, 3)
        return warp(pixels, affine(maps, pixels.shape[1:3]))

    def __call__(self, values: np.ndarray, t_max: float) -> Volleys:
        return self.coding(self.images(values), t_max)

    distort = staticmethod(bend)


def _moments(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
    """The ink's centre (row, column) from the middle, its slant, and its spread down and across once upright."""
    ink = pixels.sum(axis=3, dtype=np.float32)
    ink /= np.maximum(1, ink.sum(axis=(1, 2), keepdims=True))
    down, across = (np.vander(np.arange(side) - (side - 1) / 2, 3, True) for side in ink.shape[1:])
    sums = down.T @ ink @ across  # Entry (i, j) is the mean of row ** i * column ** j.
    row, column = sums[:, 1, 0], sums[:, 0, 1]
    tall = np.maximum(0.25, sums[:, 2, 0] - row**2)
    slant = np.clip((sums[:, 1, 1] - row * column) / tall, -1, 1)
    wide = np.maximum(0.25, sums[:, 0, 2] - column**2 - slant**2 * tall)
    return row, column, slant, np.sqrt(tall), np.sqrt(wide)


@kernel
def _outline(pixels: np.ndarray, directions: int, cut: float, t_max: float, out: Source) -> None:
    starts, lines, times, _ = out
    count, height, width, channels = pixels.shape
    end = volley = 0
    for image in range(count):
        source = pixels[image].astype(np.float32)
        for row in range(height):
            for column in range(width):
                below, right = min(row + 1, height - 1), min(column + 1, width - 1)
                for channel in range(channels):
                    falling = source[below, right, channel] - source[row, column, channel]
                    rising = source[row, right, channel] - source[below, column, channel]
                    down, across = (falling - rising) / 510, (falling + rising) / 510
                    slope = math.sqrt(down * down + across * across)
                    if slope <= cut:
                        continue
                    turn = (math.atan2(down, across) / (2 * math.pi) + 1) * directions
                    for direction in range(int(turn), int(turn) + 2):
                        part = slope * (1 - abs(turn - direction))
                        if part > cut:
                            lines[end] = channel * directions + direction % directions
                            times[end] = t_max * (1 - math.sqrt(min(1.0, part)))
                            end += 1
                volley += 1
                starts[volley] = end
