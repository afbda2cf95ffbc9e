"""A run's data: scaled, split and augmented."""

import zlib

import numpy as np

from ..datasets import Dataset, Schema
from ..datasets.distort import distort
from ..errors import InputError
from .architecture import input_shape
from .optimiser import whitening
from .settings import Layer, Training

MAX_HELD_OUT = 5000
SAMPLE = 512  # Images behind the whitening, and behind the statistics of each network but the last.
LOPSIDED = 0.25


class Examples:
    """``rows`` numbers the training examples in ``pixels``, shuffled, so that holding some out copies no others."""

    def __init__(
        self, schema: Schema, data: Dataset, validation: Dataset | None, training: Training, first: Layer
    ) -> None:
        if training.shift >= (side := min(input_shape(schema)[:2])):
            raise InputError(
                f"shift is {training.shift}, but must be under the examples' shorter side of {side}."
            )
        if (training.distortion or training.mirror != "never") and schema.kind != "image":
            raise InputError(f"distortion and mirror change images, but these examples are {schema.layout}.")
        self.pixels = schema.pixels(data).reshape(-1, *input_shape(schema))
        self.targets = schema.targets(data)
        share = min(training.validation, MAX_HELD_OUT / len(data)) if validation is None else 0
        numbers = Dataset(np.arange(len(data))[:, None], self.targets, layout="table")
        self.rows, held = (part.images[:, 0] for part in numbers.split(share, training.seed))
        self.validation = data[held] if validation is None else validation
        held_pixels = self.pixels[held] if validation is None else schema.pixels(validation)
        self.held_pixels = held_pixels.reshape(-1, *input_shape(schema))
        self.held_targets = schema.targets(self.validation)
        self.fingerprint = zlib.crc32(
            self.rows.tobytes() + self.targets.tobytes(), zlib.crc32(self.pixels.data)
        )
        self.batch = min(training.batch, len(self.rows))
        self.per_epoch = len(self.rows) // self.batch
        normalised = training.optimiser == "normalised"
        self.whitening = whitening(self.pixels[self.rows[:SAMPLE]], first) if normalised else None
        self.mirrored = training.mirror == "always" or (
            training.mirror == "auto" and are_symmetric(self.pixels, self.targets, self.rows)
        )

    def augmented(self, rows: np.ndarray, training: Training, rng: np.random.Generator) -> np.ndarray:
        """The pixels of some rows, each image changed at random."""
        pixels = shifted(self.pixels[rows], training.shift, rng)
        if self.mirrored:
            flipped = rng.random(len(pixels)) < 0.5
            pixels[flipped] = pixels[flipped, :, ::-1]
        return distort(pixels, training.distortion, rng) if training.distortion else pixels


def are_symmetric(pixels: np.ndarray, targets: np.ndarray, rows: np.ndarray) -> bool:
    """Whether each class's mean image is far nearer to its own mirror image than to any other class's mean.

    Photographs of objects pass; digits and letters do not. Nor does a class with too few examples to tell.
    """
    means = np.array([pixels[rows[targets[rows] == each]].mean(0) for each in np.unique(targets[rows])])
    lopsided = ((means - means[:, :, ::-1]) ** 2).sum((1, 2, 3)) / 4
    flat = means.reshape(len(means), -1)
    products = flat @ flat.T
    apart = products.diagonal() + products.diagonal()[:, None] - 2 * products
    np.fill_diagonal(apart, np.inf)
    return bool((lopsided < LOPSIDED**2 * apart.min(1)).all())


def shifted(pixels: np.ndarray, reach: int, rng: np.random.Generator) -> np.ndarray:
    """Each image moved by up to ``reach`` pixels each way, with its edge pixels repeated into the gap."""
    if not reach:
        return pixels
    padded = np.pad(pixels, ((0, 0), (reach, reach), (reach, reach), (0, 0)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, pixels.shape[1:], (1, 2, 3))
    down, across = rng.integers(2 * reach + 1, size=(2, len(pixels)))
    return windows[np.arange(len(pixels)), down, across, 0]
