"""From bytes to spikes. A coding is a table of each byte's value, from 0 to 1, on each of its lines."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import InputError
from ..parallel import kernel
from .kernels import Source
from .settings import Coding, Neuron
from .volleys import SLIDES, Volleys

ONOFF = Coding()


def line_values(coding: Coding) -> np.ndarray:
    """(256, lines), with NaN for silence. Lines come in pairs, bright then dark, except in direct coding."""
    byte = np.arange(256.0)[:, None]
    if coding.coding == "direct":
        return byte / 255
    if coding.coding == "graded":
        bright = np.clip(byte / 255 * coding.cuts - np.arange(coding.cuts), 0, 1)
        return np.stack([bright, 1 - bright], axis=2).reshape(256, -1)
    # Each pair is the slides' coding, with the grey scale bent so that its own cut falls in the middle.
    cuts = 255 * np.arange(1, coding.cuts + 1) / (coding.cuts + 1)
    bright = np.stack([np.interp(byte[:, 0], [0, cut, 255], [0, 0.5, 1]) for cut in cuts], axis=1)
    pairs = np.stack(
        [np.where(bright >= 0.5, bright, np.nan), np.where(bright < 0.5, 1 - bright, np.nan)], axis=2
    )
    return pairs.reshape(256, -1)


@lru_cache(32)
def _table(coding: Coding, t_max: float) -> Volleys:
    """The volley of each byte. All have the same number of spikes."""
    return Volleys.from_times(t_max * (1 - line_values(coding)))


def code_bytes(
    flat: np.ndarray, bases: np.ndarray, offsets: np.ndarray, coding: Coding, t_max: float
) -> Volleys:
    """One volley for each of ``bases``, from the bytes of ``flat`` at those ``offsets`` from it."""
    table = _table(coding, t_max)
    out = Volleys.room(len(bases), len(bases) * len(offsets) * table.starts[1], len(offsets) * table.width)
    _code(flat, bases, offsets, table.source, out.source)
    return out


def code_images(pixels: np.ndarray, coding: Coding, t_max: float) -> Volleys:
    """One volley for each pixel of (N, H, W, C) bytes."""
    if coding.edges:
        steps = np.clip(128 + coding.edges * np.arange(-255, 256), 0, 255).astype(np.uint8)
        plain, pixels = pixels, np.empty((*pixels.shape, 3), np.uint8)
        _add_edges(plain, steps, pixels)
    channels = math.prod(pixels.shape[3:])
    return code_bytes(
        pixels.reshape(-1), np.arange(0, pixels.size, channels), np.arange(channels), coding, t_max
    )


def encode(pixels: Any, coding: Coding = ONOFF, neuron: Neuron = SLIDES) -> Volleys:
    """One volley for each patch of ``pixels`` (patches, ...), which are whole numbers from 0 to 255."""
    given = np.atleast_2d(pixels)
    if given.dtype != np.uint8 and not np.isin(given, np.arange(256)).all():
        raise InputError("Pixels must be whole numbers from 0 to 255. `Schema.pixels` scales other ranges.")
    if coding.edges:
        raise InputError("edges needs whole images, so only a network's coding may have it.")
    return code_images(given.astype(np.uint8).reshape(len(given), 1, 1, -1), coding, neuron.t_max)


@kernel
def _add_edges(pixels: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    count, height, width, channels = pixels.shape
    for image in range(count):
        for row in range(height):
            for channel in range(channels):
                for column in range(width):
                    here = out[image, row, column, channel, 0] = pixels[image, row, column, channel]
                    right = pixels[image, row, min(column + 1, width - 1), channel]
                    below = pixels[image, min(row + 1, height - 1), column, channel]
                    out[image, row, column, channel, 1] = steps[255 + right - np.int64(here)]
                    out[image, row, column, channel, 2] = steps[255 + below - np.int64(here)]


@kernel
def _code(flat: np.ndarray, bases: np.ndarray, offsets: np.ndarray, table: Source, out: Source) -> None:
    table_starts, table_lines, table_times, width = table
    starts, lines, times, _ = out
    spikes, end = table_starts[1], 0
    for index in range(len(bases)):
        for spike in range(spikes):
            for place in range(len(offsets)):
                entry = np.uint64(flat[np.uint64(bases[index] + offsets[place])] * spikes + spike)
                at = np.uint64(end + place)
                lines[at], times[at] = place * width + table_lines[entry], table_times[entry]
            end += len(offsets)
        starts[index + 1] = end
