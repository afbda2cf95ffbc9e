"""How one example's numbers are arranged: "table", "28x28", "32x32x3" or, channels first, "3x32x32"."""

import math
import re
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from . import limits

SMALLEST_FLAT_SIDE = 8  # Below this, a square count of columns is more likely a table's, as iris's 4 is.


class Layout(NamedTuple):
    """An example's ``shape`` (H, W, C), and how it is stored. A table of F features has shape (1, F, 1)."""

    shape: tuple[int, int, int]
    table: bool = False
    channels_first: bool = False

    @classmethod
    def parse(cls, text: str) -> "Layout":
        if not isinstance(text, str) or not re.fullmatch(r"\d{1,9}(x\d{1,9}){1,2}", text):
            raise InputError(
                f"layout is {text!r}, but must be auto, table, or sizes such as 28x28, 32x32x3 or 3x32x32."
            )
        return cls.of_sizes(tuple(map(int, text.split("x"))))

    @classmethod
    def of_sizes(cls, sizes: tuple[int, ...]) -> "Layout":
        """The layout of an example that is stored as (F,), (H, W), (H, W, C) or (C, H, W)."""
        if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
            raise InputError(
                f"Each example has shape {sizes}, but must be (features,), (height, width), "
                "(height, width, channels) or (channels, height, width), with no size of 0."
            )
        if len(sizes) == 1:
            limits.check("The number of features", sizes[0], limits.FEATURES)
            return cls((1, sizes[0], 1), table=True)
        a, b, c = (*sizes, 1)[:3]
        first = a < b == c or (c > 4 and (a <= 4 or a != b == c))
        shape = (b, c, a) if first else (a, b, c)
        limits.check("The images' longer side", max(shape[:2]), limits.SIDE, "pixels")
        limits.check("The number of channels", shape[2], limits.CHANNELS)
        return cls(shape, channels_first=first)

    @classmethod
    def of(cls, examples: np.ndarray, text: str = "auto") -> "Layout":
        """The layout that ``text`` names or, for "auto", the one that ``examples`` show."""
        count = math.prod(examples.shape[1:])
        if text == "auto":
            image = _flat_image(examples[:: len(examples) // 500 + 1]) if examples.ndim == 2 else None
            return image or cls.of_sizes(examples.shape[1:])
        layout = cls.of_sizes((count,)) if text == "table" else cls.parse(text)
        if math.prod(layout.shape) != count:
            raise InputError(
                f"layout is {text}, which is {math.prod(layout.shape):,} values, "
                f"but an example has {count:,}."
            )
        return layout

    def __str__(self) -> str:
        height, width, channels = self.shape
        if self.table:
            return f"{width} features"
        return f"{height}x{width}" + (f"x{channels}" if channels > 1 else "")

    def view(self, examples: np.ndarray) -> np.ndarray:
        """``examples`` as (N, H, W, C)."""
        height, width, channels = self.shape
        if self.channels_first:
            return examples.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
        return examples.reshape(-1, *self.shape)


def square_image(count: int) -> tuple[int, int, int] | None:
    """The shape of a square grey or colour image of ``count`` values, if there is one."""
    sides = {channels: math.isqrt(max(count, 0) // channels) for channels in (1, 3)}
    return next(((s, s, c) for c, s in sides.items() if s >= SMALLEST_FLAT_SIDE and s * s * c == count), None)


def _flat_image(rows: np.ndarray) -> Layout | None:
    """The layout of rows that are flattened square images, or None for a table of features."""
    shape = square_image(rows.shape[1])
    if shape is None:
        return None
    last = Layout.of_sizes(shape)
    rows = rows.astype(float)
    # Pixels are bytes or fractions, or at least share a scale that most of them span. Features do not.
    usual = rows.min() >= 0 and (rows.max() <= 1 or (rows.max() <= 255 and not (rows % 1).any()))
    spans = np.ptp(rows, axis=0)
    if not usual and np.sum(spans >= np.ptp(rows) / 2) < 0.5 * np.count_nonzero(spans):
        return None
    # Read with its channels in the wrong place, a picture breaks into stripes.
    choices = [last, last._replace(channels_first=True)] if shape[2] == 3 else [last]
    return min(choices, key=lambda layout: np.abs(np.diff(layout.view(rows), axis=1)).mean())
