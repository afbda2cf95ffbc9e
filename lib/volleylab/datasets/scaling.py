"""From the user's values to the bytes that the models take. Values on another scale are refused."""

import math
import warnings
from typing import Any

import numpy as np

from ..errors import InputError

BLOCK = 1 << 20  # Values converted at a time, so that no float copy of the whole set is made.
SAMPLE = 1 << 22  # Values looked at to judge a background or a range.
MARGIN = 0.25  # A value is stray if it lies further outside the learned range than this share of it.
FAINT = 4  # An example is faint if its contrast is this many times less than any in training.
EACH: dict[str, Any] = {"axis": (1, 2, 3), "keepdims": True}

Range = tuple[np.ndarray, np.ndarray]


def sample(examples: np.ndarray) -> np.ndarray:
    return examples[:: examples.size // SAMPLE + 1]


def feature_ranges(rows: np.ndarray) -> Range:
    """Each column's range, less far outliers, which would squeeze the rest into few levels."""
    return _without_outliers(rows.min(0), rows.max(0), sample(rows), 0.05)


def pixel_range(images: np.ndarray, literal: bool) -> Range:
    """Bytes and fractions that fill most of their range keep it; anything else is stretched."""
    lowest, highest = np.array([[images.min()], [images.max()]], float)
    for full in (1.0, 255.0):
        least, most = lowest[0] / full, highest[0] / full
        fills = least <= 0.25 and most >= 0.75
        straddles = literal and least < 0.5 < most and _are_bytes(sample(images) * np.float32(255 / full))
        if least >= 0 and most <= 1 and (fills or straddles):
            return np.array([0.0]), np.array([full])
    return _without_outliers(lowest, highest, sample(images).reshape(-1, 1), 0.001)


def whole_range(values: np.ndarray) -> Range:
    """The lowest and the highest value that is not NaN, or else 0."""
    ends = np.nan_to_num([np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)]).astype(float)
    return ends[:1], ends[1:]


def _without_outliers(lowest: np.ndarray, highest: np.ndarray, values: np.ndarray, tail: float) -> Range:
    lower, upper = np.quantile(values.astype(float), [tail, 1 - tail], axis=0)
    reach = np.where(upper > lower, upper - lower, np.inf)
    return np.maximum(lowest, lower - reach), np.minimum(highest, upper + reach)


def _are_bytes(values: np.ndarray) -> bool:
    return bool(np.abs(values - np.rint(values)).max() < 0.001)


def spans(examples: np.ndarray) -> np.ndarray:
    """Each example's highest value less its lowest, as (N, 1, 1, 1). NaN counts for nothing."""
    return np.fmax.reduce(examples, **EACH).astype(float) - np.fmin.reduce(examples, **EACH)


def strays(values: np.ndarray, low: Any, high: Any) -> np.ndarray:
    margin = MARGIN * (high - low)
    return (values < low - margin) | (values > high + margin)


def check_table(rows: np.ndarray, low: np.ndarray, high: np.ndarray, names: tuple[str, ...]) -> None:
    """Refuse a table in which a third of the values are stray, or most of one feature's are far out.

    A few stray values are outliers, and are clipped.
    """
    rows, low, high = sample(rows), np.broadcast_to(low, rows.shape[1]), np.broadcast_to(high, rows.shape[1])
    stray, span = strays(rows, low, high), high - low
    far = ((rows < low - span) | (rows > high + span)).sum(axis=0)
    outside = ((rows < low) | (rows > high)).sum(axis=0)
    worst = int(np.argmax(far + outside))
    values = f"The values of feature {repr(names[worst]) if names else worst + 1}"
    most = max(len(rows) / 2, 4)
    if stray.sum() > max(stray.size / 3, 3) or far.max() > most:
        raise other_scale(values, rows[:, worst], low[worst], high[worst])
    if outside.max() > most:
        warnings.warn(f"{values} lie mostly outside the model's range, and are clipped.", stacklevel=4)


def image_bytes(images: np.ndarray, low: float, high: float, contrast: float, pictures: bool) -> np.ndarray:
    """Images (N, H, W, C) as bytes. They are refused if over a tenth of them are on an unknown scale."""
    if images.dtype == np.uint8 and (low, high) == (0, 255):
        span = spans(sample(images))
        if not ((span > 0) & (span < 255 * contrast / FAINT)).any():
            return images
    pixels, foreign = np.empty(images.shape, np.uint8), 0
    for block in _blocks(images):
        own_low, own_high, misfits = _own_ranges(images[block], low, high, contrast, pictures)
        if (foreign := foreign + misfits.sum()) > len(images) / 10:
            raise other_scale("The images' values", images, low, high)
        pixels[block] = _stretched(images[block], own_low, own_high)
    return pixels


def _own_ranges(
    images: np.ndarray, low: float, high: float, contrast: float, pictures: bool
) -> tuple[Any, ...]:
    """Each image's range, and whether it fits none.

    That is the learned range, unless that starts at black and the image is plainly in other usual units.
    Each image is judged alone, so that its answer does not depend on what it is given with.
    """
    least, most = images.min(**EACH).astype(float), images.max(**EACH).astype(float)

    def is_faint(span: Any) -> np.ndarray:
        return (most > least) & (most - least < span * contrast / FAINT)

    misfits = is_faint(high - low)
    if strays(np.array([least.min(), most.max()]), low, high).any():
        misfits |= strays(images, low, high).mean(**EACH) > 0.02  # Fewer may be dead pixels.
    fractions = (least >= -0.05) & (most <= 1.05)
    has_levels = low == 0 and high >= 16 and high % 1 == 0
    if low > 0 or not (misfits.any() or (has_levels and fractions.any())):
        return low, high, misfits
    whole = (images == np.rint(images)).all(**EACH) & (least >= 0)
    misfits |= has_levels & fractions & ~whole
    full = np.select(
        [fractions, whole & (most <= 255), whole & (most <= 65535) & pictures], [1, 255, 65535], 0
    )
    converted = misfits & (full > 0) & ~is_faint(full)
    # A fraction that is faint even so is still no grey level.
    converted |= has_levels & (least >= 0) & (most <= 1) & ~whole
    return np.where(converted, 0, low), np.where(converted, full, high), misfits & ~converted


def to_bytes(examples: np.ndarray, low: Any, high: Any) -> np.ndarray:
    """``low`` becomes 0 and ``high`` 255. Values beyond them are clipped."""
    pixels = np.empty(examples.shape, np.uint8)
    for block in _blocks(examples):
        pixels[block] = _stretched(examples[block], low, high)
    return pixels


def _stretched(values: np.ndarray, low: Any, high: Any) -> np.ndarray:
    result = np.clip(values, low, high, dtype=float)
    result -= low
    result *= 255 / (high - low)
    result += 0.501  # A half rounds the same way whether the values came as integers or as float32 fractions.
    return result


def _blocks(examples: np.ndarray) -> list[slice]:
    step = BLOCK // math.prod(examples.shape[1:]) + 1
    return [slice(start, start + step) for start in range(0, len(examples), step)]


def other_scale(what: str, values: np.ndarray, low: float, high: float) -> InputError:
    return InputError(
        f"{what} run from {np.nanmin(values):g} to {np.nanmax(values):g}, but the model learned "
        f"from {low:g} to {high:g}. Scale them alike."
    )


def light_border(images: np.ndarray, middle: float) -> np.ndarray:
    """The share of each image's border that is light."""
    edges = images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]
    return (np.concatenate(edges, axis=1) > middle).mean(axis=(1, 2))


def deepened(pixels: np.ndarray, contrast: float) -> np.ndarray:
    """Pictures of bytes, each stretched to the full range if it is clearly paler than any in training."""
    least, span = pixels.min(**EACH), spans(pixels)
    pale = (span > 0) & (span < 0.8 * 255 * contrast)
    return (
        _stretched(pixels, pale * least, np.where(pale, least + span, 255)).astype(np.uint8)
        if pale.any()
        else pixels
    )


def on_dark(pixels: np.ndarray) -> np.ndarray:
    """Grey pictures of bytes, each inverted if its background is light. Ink reaches the corners last."""
    corners = pixels[:, [0, 0, -1, -1], [0, -1, 0, -1], 0] > 127
    light = light_border(pixels, 127.5) + corners.mean(axis=1) > 1
    return np.bitwise_xor(pixels, light.astype(np.uint8).reshape(-1, 1, 1, 1) * np.uint8(255), order="C")
