"""Random shifts, turns and stretches of training images."""

import numpy as np

from ..parallel import kernel

# At strength 1: the most change to a matrix entry, and shift as a share of the side.
STRETCH, SHIFT = 0.15, 0.06


def distort(pixels: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Each image (N, H, W, C) under an affine map of its own."""
    limits = strength * np.array([[STRETCH, STRETCH, SHIFT * side] for side in pixels.shape[1:3]])
    maps = np.eye(2, 3) + limits * rng.uniform(-1, 1, (len(pixels), 2, 3))
    warped = np.empty_like(pixels)
    warp(pixels, maps, warped)
    return warped


@kernel
def warp(pixels: np.ndarray, maps: np.ndarray, out: np.ndarray) -> None:
    """Sample bilinearly at ``maps @ (row, column, 1)``, measured from the centre. Edges extend outwards."""
    count, height, width, channels = pixels.shape
    middle_row, middle_column = (height - 1) / 2, (width - 1) / 2
    for image in range(count):
        for row in range(height):
            for column in range(width):
                down, across = row - middle_row, column - middle_column
                y = maps[image, 0, 0] * down + maps[image, 0, 1] * across + maps[image, 0, 2] + middle_row
                x = maps[image, 1, 0] * down + maps[image, 1, 1] * across + maps[image, 1, 2] + middle_column
                y, x = min(max(y, 0.0), height - 1.0), min(max(x, 0.0), width - 1.0)
                top, left = np.uint32(y), np.uint32(x)
                bottom, right = np.uint32(min(y + 1, height - 1.0)), np.uint32(min(x + 1, width - 1.0))
                y, x = y - top, x - left
                for channel in range(channels):
                    upper = (1 - x) * pixels[image, top, left, channel] + x * pixels[
                        image, top, right, channel
                    ]
                    lower = (1 - x) * pixels[image, bottom, left, channel] + x * pixels[
                        image, bottom, right, channel
                    ]
                    out[image, row, column, channel] = (1 - y) * upper + y * lower + 0.5
