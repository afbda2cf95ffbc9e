"""What one example is, and how its numbers are arranged."""

import math
import re
from typing import NamedTuple

import numpy as np

from ..errors import InputError, Unsettled
from . import limits

KINDS = ("image", "table", "series", "spikes")
SMALLEST_FLAT_SIDE = 8  # Below this, a square count of columns is a table's, as iris's 4 is.
LONGEST_ASPECT = 4  # An array that is longer than this for its height may be a series of several channels.

Shape = tuple[int, int, int]


class Layout(NamedTuple):
    """An example's ``shape`` (H, W, C), its ``kind``, and whether its channels are stored first.

    A row of F features or spike times has shape (1, F, 1), and a series (1, time, channels).
    """

    shape: Shape
    kind: str = "image"
    channels_first: bool = False

    @classmethod
    def of(cls, sizes: tuple[int, ...], name: str = "auto") -> "Layout":
        """The layout that ``name`` gives to an example that is stored with these ``sizes``."""
        count = math.prod(sizes)
        if not 1 <= len(sizes) <= 3 or not count:
            raise InputError(
                f"Each example has shape {sizes}, but must be (features,), (height, width), "
                "(height, width, channels) or (channels, height, width), with no size of 0."
            )
        is_row = len(sizes) < 3 and count in sizes
        if name == "table" or (name == "auto" and is_row):
            return cls((1, count, 1), "table").checked()
        if name == "series":
            if len(sizes) == 3:
                raise InputError(
                    f"Each example has shape {sizes}, but a series is (time,) or (channels, time)."
                )
            channels, length = (1, count) if is_row else sizes
            return cls((1, length, channels), name, channels_first=True).checked()
        if name == "spikes":
            return (cls((1, count, 1)) if is_row else _image(sizes))._replace(kind=name).checked()
        if name == "auto" and len(sizes) == 2 and max(sizes) > LONGEST_ASPECT * min(sizes):
            question = (
                f"Each example is {sizes[0]:,} by {sizes[1]:,} values, so it may be a series or an image."
            )
            raise Unsettled(question, "layout", ("series", f"{sizes[0]}x{sizes[1]}"))
        layout = _image(sizes).checked() if name == "auto" else cls.parse(name)
        if math.prod(layout.shape) != count:
            raise InputError(
                f"layout is {name}, which is {math.prod(layout.shape):,} values, but an example has {count:,}."
            )
        return layout

    @classmethod
    def parse(cls, text: str) -> "Layout":
        """The layout of an image whose sizes are written as "28x28", "32x32x3" or "3x32x32"."""
        if not isinstance(text, str) or not re.fullmatch(r"[1-9]\d{0,8}(x[1-9]\d{0,8}){1,2}", text):
            raise InputError(
                f"layout is {text!r}, but must be an image's sizes, such as 28x28, 32x32x3 or 3x32x32; "
                "or, except for pictures, table, series or spikes."
            )
        return _image(tuple(map(int, text.split("x")))).checked()

    def checked(self) -> "Layout":
        height, width, channels = self.shape
        if self.kind == "image":
            limits.check("The images' longer side", max(height, width), limits.SIDE, "pixels")
            limits.check("The number of channels", channels, limits.CHANNELS)
        elif self.kind == "table":
            limits.check("The number of features", width, limits.FEATURES)
        else:
            limits.check("The size of an example", height * width * channels, limits.LINES, "values")
        return self

    @property
    def table(self) -> bool:
        return self.kind == "table"

    def __str__(self) -> str:
        height, width, channels = self.shape
        if self.table:
            return f"{width:,} features"
        if self.kind == "series":
            return f"{width:,} samples in time" + (f" on {channels} channels" if channels > 1 else "")
        sizes = f"{height}x{width}" + (f"x{channels}" if channels > 1 else "")
        return sizes if self.kind == "image" else f"spikes on {sizes.removeprefix('1x')} lines"

    def view(self, examples: np.ndarray) -> np.ndarray:
        """``examples`` as (N, H, W, C)."""
        height, width, channels = self.shape
        if self.channels_first:
            return examples.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
        return examples.reshape(-1, *self.shape)


def _image(sizes: tuple[int, ...]) -> Layout:
    """Channels are the short end of the sizes or, if neither end is short, the odd one beside a square."""
    first, middle, last = (*sizes, 1)[:3]
    channels_first = first < last if min(first, last) <= 4 else middle == last
    if channels_first and first != middle:
        return Layout((middle, last, first), channels_first=True)
    return Layout((first, middle, last))


def flat_image(rows: np.ndarray, names: tuple[str, ...], ask: bool) -> Layout | None:
    """The layout of rows that are flattened square images, or None for a table.

    Columns with names of their own are features. Otherwise an image shows two signs: its values are grey
    levels, and it folds into a picture. If there is only one sign, the user is asked if ``ask`` is true.
    """
    shape = square(rows.shape[1])
    stems = {stem(name) for name in names}
    if shape is None or len(stems) > shape[2]:
        return None
    rows = rows[:: len(rows) // 500 + 1].astype(float)
    folds = [Layout(shape, channels_first=first) for first in (False, True)]
    layout = min(folds, key=lambda fold: _step(fold.view(rows), 1, 0))
    # In a picture, the pixel below is nearer than one that is half a row away. In a series it is further.
    images = layout.view(rows)
    is_picture = _step(images, 1, 0) < 0.7 * _step(images, 0, shape[0] // 2)
    has_levels = len(np.unique(rows)) <= 256
    if is_picture and has_levels:
        return layout
    if ask and (is_picture or has_levels):
        sizes = f"3x{shape[0]}x{shape[1]}" if layout.channels_first else str(layout)
        question = f"Its rows of {rows.shape[1]:,} values may be features, images of {layout}, or series."
        raise Unsettled(question, "layout", ("table", sizes, "series"))
    return None


def stem(name: str) -> str:
    """A column's name without its numbers. Numbered columns, such as pixel1 and pixel2, share one."""
    return re.sub(r"[\d\W_]+", "", name).casefold()


def square(count: int) -> Shape | None:
    """The shape of a square grey or colour image of ``count`` values, if there is one."""
    for channels in 1, 3:
        side = math.isqrt(count // channels)
        if side >= SMALLEST_FLAT_SIDE and side * side * channels == count:
            return side, side, channels
    return None


def _step(images: np.ndarray, down: int, across: int) -> float:
    """The mean difference between pixels that lie so far apart."""
    height, width = images.shape[1:3]
    return float(np.abs(images[:, down:, across:] - images[:, : height - down, : width - across]).mean())
