"""Moving an image's pixels: random distortions for training, and the maps that they are made of.

``places`` (N, 2, H, W) holds the row and the column of the source at which each new pixel is sampled.
"""

import numpy as np

from ..parallel import kernel

# At strength 1: the most change to a matrix entry, and shift as a share of the side.
STRETCH, SHIFT = 0.15, 0.06
BEND = 0.04  # The standard deviation of a smooth displacement, as a share of the side.
KNOTS = 4  # Independent displacements along each side.


def affine(maps: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """The places ``maps @ (row, column, 1)``, measured from the centre, for ``maps`` (N, 2, 3)."""
    middle = (np.array(grid, np.float32) - 1)[:, None, None] / 2
    rows, columns = np.indices(grid, np.float32) - middle
    down, across, shift = np.moveaxis(maps.astype(np.float32), 2, 0)[..., None, None]
    return down * rows + across * columns + (shift + middle)


def random_places(shape: tuple[int, ...], strength: float, rng: np.random.Generator) -> np.ndarray:
    """A shift, turn and stretch for each image of a ``shape`` (N, H, W, C)."""
    limits = strength * np.array([[STRETCH, STRETCH, SHIFT * side] for side in shape[1:3]])
    return affine(np.eye(2, 3) + limits * rng.uniform(-1, 1, (shape[0], 2, 3)), shape[1:3])


def distort(pixels: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Each image (N, H, W, C) under an affine map of its own."""
    return warp(pixels, random_places(pixels.shape, strength, rng))


def bend(pixels: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Each image under a smooth displacement of its own, as if drawn on rubber."""
    grid = pixels.shape[1:3]
    knots = rng.normal(0, strength * BEND * min(grid), (len(pixels), 2, KNOTS, KNOTS)).astype(np.float32)
    return warp(pixels, np.indices(grid, np.float32) + _bells(grid[0]) @ knots @ _bells(grid[1]).T)


def _bells(side: int) -> np.ndarray:
    """(pixels, knots): each knot's part in a pixel's displacement. Every pixel gets the same variance."""
    bells = np.exp(-1.4 * (np.linspace(0, KNOTS - 1, side)[:, None] - np.arange(KNOTS)) ** 2)
    return (bells / np.linalg.norm(bells, axis=1, keepdims=True)).astype(np.float32)


@kernel
def warp(pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Sample bytes bilinearly. Edges extend outwards."""
    out = np.empty(pixels.shape, np.uint8)
    count, height, width, channels = pixels.shape
    for image in range(count):
        source = pixels[image]
        for row in range(height):
            for column in range(width):
                y = min(max(0.0, places[image, 0, row, column]), height - 1.0)
                x = min(max(0.0, places[image, 1, row, column]), width - 1.0)
                top, left = np.uint32(y), np.uint32(x)
                bottom, right = np.uint32(min(y + 1, height - 1.0)), np.uint32(min(x + 1, width - 1.0))
                y, x = y - top, x - left
                for channel in range(channels):
                    upper = (1 - x) * source[top, left, channel] + x * source[top, right, channel]
                    lower = (1 - x) * source[bottom, left, channel] + x * source[bottom, right, channel]
                    out[image, row, column, channel] = (1 - y) * upper + y * lower + 0.5
    return out
