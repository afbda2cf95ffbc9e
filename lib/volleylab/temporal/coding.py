"""From values to spikes. ``Coding`` is a table of each byte's value, from 0 to 1, on each of its lines."""

import math
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..datasets import Schema
from ..datasets.distort import random_places
from ..errors import InputError
from ..parallel import kernel
from ..params import Settings, param, require
from .kernels import Source
from .settings import SLIDES, Coding, Neuron
from .volleys import Volleys, as_numbers, assemble, from_local, room

ONOFF = Coding()
HEADROOM = 1.25
OUTLYING = 4  # An example so many times longer than nearly all others would squeeze them together.


@dataclass(frozen=True)
class SpikeTimes(Settings):
    """The coding of data that is already spikes: times (N, H, W, C) from each example's first, infinity for silence.

    It only changes the unit of time, so that ``span`` becomes ``t_max``. Later spikes are dropped, with a warning
    that counts them. A fitted span is a quarter longer than the longest training example, outliers aside.

    >>> vl.temporal.SpikeTimes().fit(np.array([0, 800.0]))(np.array([[[[0, 500, np.inf]]]]), 24)
    <0, 12, ->
    """

    span: float | None = param(
        None,
        "the time, in the data's own unit, that becomes t_max; none to fit it",
        kind=float,
        low=1e-30,
        high=1e30,
    )

    def fit(self, values: np.ndarray) -> "SpikeTimes":
        """With a span that suits ``values``, unless it has one already."""
        if self.span:
            return self
        spans = np.max(values, tuple(range(1, np.ndim(values))), where=np.isfinite(values), initial=0)
        limit = OUTLYING * np.quantile(spans, 0.95) or np.inf
        fitted = self.replace(span=HEADROOM * float(spans.max(where=spans <= limit, initial=0)) or 1)
        fitted.report_dropped(values)
        return fitted

    def __call__(self, values: np.ndarray, t_max: float) -> Volleys:
        times, span = as_numbers(values, "times"), self.span or t_max
        return Volleys.from_times(np.where(times <= span, times * (t_max / span), np.inf))

    def dropped(self, values: np.ndarray) -> int:
        """How many spikes of ``values`` come too late."""
        return int(np.count_nonzero((values > (self.span or np.inf)) & (values < np.inf)))

    def report_dropped(self, values: np.ndarray) -> None:
        """Warn if any do."""
        if late := self.dropped(values):
            warnings.warn(
                f"{late:,} of {np.isfinite(values).sum():,} spikes come over {self.span:.4g} after their example's "
                "first, which is the model's span of time, and are dropped.",
                stacklevel=2,
            )

    def distort(self, values: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
        """Each recording of a camera shifted, turned and stretched. A pixel takes the times of the nearest."""
        count, height, width, _ = values.shape
        if height == 1:
            raise InputError(
                "training.distortion moves a camera's pixels, but these spikes are on a row of lines."
            )
        rows, columns = np.rint(random_places(values.shape, strength, rng)).astype(int).swapaxes(0, 1)
        return values[np.arange(count)[:, None, None], rows.clip(0, height - 1), columns.clip(0, width - 1)]


def values_for(coding: Any, schema: Schema, data: Any) -> np.ndarray:
    """What a coding is given for ``data``. ``Coding`` takes bytes, whatever kind the data is."""
    values = schema.pixels(data) if isinstance(coding, Coding) else schema.values(data)
    if isinstance(coding, SpikeTimes):
        coding.report_dropped(values)
    return values


def blank_for(coding: Any, schema: Schema) -> np.ndarray:
    """The same for one example of zeros."""
    is_bytes = isinstance(coding, Coding) or schema.kind in ("image", "table")
    return np.zeros((1, *schema.shape), np.uint8 if is_bytes else np.float32)


def line_values(coding: Coding) -> np.ndarray:
    """Each byte's values under a ``coding`` as (256, lines), with NaN for silence.

    Lines come in pairs, bright then dark, except in direct coding.

    >>> vl.temporal.line_values(vl.temporal.Coding())[[0, 204]]
    array([[nan, 1. ],
           [0.8, nan]])
    """
    require("coding", coding, Coding, "a Coding")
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
    return from_local(t_max * (1 - line_values(coding))[:, None, None])


def code_bytes(
    flat: np.ndarray, bases: np.ndarray, offsets: np.ndarray, coding: Coding, t_max: float
) -> Source:
    """One volley for each of ``bases``, from the bytes of ``flat`` at those ``offsets`` from it."""
    table = _table(coding, t_max)
    out = room(len(bases), len(bases) * len(offsets) * table.starts[1], len(offsets) * table.width)
    _code(flat, bases, offsets, table.source, out)
    return out


def checked_bytes(pixels: Any) -> np.ndarray:
    """Images as the kernels take them."""
    if getattr(pixels, "dtype", None) != np.uint8 or pixels.ndim != 4 or 0 in pixels.shape[1:]:
        raise InputError("This coding takes bytes of shape (N, H, W, C), as Schema.pixels gives them.")
    return np.require(pixels, requirements=("C", "W"))


def code_images(pixels: np.ndarray, coding: Coding, t_max: float) -> Volleys:
    """One volley for each pixel of (N, H, W, C) bytes."""
    pixels, t_max = checked_bytes(pixels), Neuron.params()["t_max"].check("t_max", t_max)
    if coding.edges:
        steps = np.clip(128 + coding.edges * np.arange(-255, 256), 0, 255).astype(np.uint8)
        plain, pixels = pixels, np.empty((*pixels.shape, 3), np.uint8)
        _add_edges(plain, steps, pixels)
    channels = math.prod(pixels.shape[3:])
    bases = np.arange(0, pixels.size, channels)
    return assemble(
        code_bytes(pixels.reshape(-1), bases, np.arange(channels), coding, t_max),
        (pixels.shape[1], pixels.shape[2]),
    )


def encode(pixels: Any, coding: Coding = ONOFF, neuron: Neuron = SLIDES) -> Volleys:
    """One volley for each patch of ``pixels`` (patches, ...), which are whole numbers from 0 to 255.

    The ``coding`` spreads the spikes over the ``neuron``'s ``t_max``.

    >>> vl.temporal.encode([255, 0, 170])
    <0, -, -, 0, 8, ->
    """
    require("coding", coding, Coding, "a Coding")
    require("neuron", neuron, Neuron, "a Neuron")
    given = np.atleast_2d(
        pixels if getattr(pixels, "dtype", None) == np.uint8 else as_numbers(pixels, "pixels")
    )
    if given.dtype != np.uint8 and not np.isin(given, np.arange(256)).all():
        raise InputError("Pixels must be whole numbers from 0 to 255. `Schema.pixels` scales other ranges.")
    if coding.edges:
        raise InputError("edges needs whole images, so only a network's coding may have it.")
    return coding(given.astype(np.uint8).reshape(len(given), 1, 1, math.prod(given.shape[1:])), neuron.t_max)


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
    spikes, end = np.uint64(table_starts[1]), np.uint64(0)
    for index, base in enumerate(bases):
        for spike in range(spikes):
            first_line = 0
            for offset in offsets:
                entry = flat[np.uint64(base + offset)] * spikes + spike
                lines[end], times[end] = first_line + table_lines[entry], table_times[entry]
                end, first_line = end + np.uint64(1), first_line + width
        starts[index + 1] = end
