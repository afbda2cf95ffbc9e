"""How the kernels hold a batch: one plane for each feature, with the images innermost.

A *word* is one location of 32 images, and a plane is a row of words, location by location. A word is one
uint32 of spikes, or 32 bytes or floats in a row. So permutation and groups only choose planes, and stride
and padding only choose words. Each plane ends in a spare word that stands for all the padding.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..parallel import kernel
from ..simd import aligned
from .settings import Layer

WORD = 32
TILE = 16  # Words in one vector of spikes.


class PlaneShape(NamedTuple):
    """The size of a layer's planes. ``blocks`` is the number of words at each location."""

    height: int
    width: int
    blocks: int

    @property
    def locations(self) -> int:
        return self.height * self.width

    @property
    def words(self) -> int:
        return self.locations * self.blocks

    @property
    def pitch(self) -> int:
        """Words in a plane. Being odd also keeps the planes out of each other's cache sets."""
        return -(-self.words // TILE) * TILE + 1

    def after(self, layer: Layer) -> "PlaneShape":
        return PlaneShape(layer.locations(self.height), layer.locations(self.width), self.blocks)

    def silence(self, features: int) -> np.ndarray:
        return np.zeros((features, self.pitch), np.uint32)

    def images(self, planes: np.ndarray) -> np.ndarray:
        """A view of byte or float planes as (features, locations, images)."""
        return planes[:, : self.words * WORD].reshape(len(planes), self.locations, -1)

    def unpack(self, spikes: np.ndarray, count: int) -> np.ndarray:
        """The first ``count`` images of spike planes, as bytes (N, H, W, features)."""
        bits = self.images(np.unpackbits(spikes.view(np.uint8), axis=1, bitorder="little"))
        return bits[..., :count].T.reshape(count, self.height, self.width, -1)


def blocks_for(images: int) -> int:
    return -(-images // WORD)


def live_images(count: int) -> np.ndarray:
    """1 for each image and 0 for each empty place in the last word, as float32."""
    live = aligned(blocks_for(count) * WORD, np.float32)
    live[:count] = 1
    return live


@lru_cache(256)
def sources(layer: Layer, grid: PlaneShape) -> np.ndarray:
    """(kernel * kernel, words out): the word of ``grid`` that each tap of a filter reads."""
    out, pad, spare = grid.after(layer), (layer.padding,) * 2, grid.pitch - 1
    words = np.pad(
        np.arange(grid.words, dtype=np.uint32).reshape(grid), (pad, pad, (0, 0)), constant_values=spare
    )
    windows = np.lib.stride_tricks.sliding_window_view(words, (layer.kernel,) * 2, (0, 1))
    table = np.full((layer.kernel**2, out.pitch - 1), spare, np.uint32)
    table[:, : out.words] = windows[:: layer.stride, :: layer.stride].reshape(out.words, -1).T
    return table


def pack(pixels: np.ndarray) -> tuple[PlaneShape, np.ndarray]:
    """Bytes (N, H, W, C) as one byte plane for each channel."""
    count, height, width, channels = pixels.shape
    grid = PlaneShape(height, width, blocks_for(count))
    planes = np.zeros((channels, grid.pitch * WORD), np.uint8)
    _pack(np.ascontiguousarray(pixels).reshape(count, grid.locations, channels), grid.blocks, planes)
    return grid, planes


@kernel
def _pack(pixels: Any, blocks: int, planes: Any) -> None:
    count, locations, channels = pixels.shape
    for block in range(blocks):
        images = pixels[block * WORD :]
        for channel in range(channels):
            for location in range(locations):
                start = (location * blocks + block) * WORD
                for image in range(min(WORD, count - block * WORD)):
                    planes[channel, np.uint64(start + image)] = images[image, location, channel]
