"""What a model learns about its data's form, so that it reads new examples as it read the old."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..errors import InputError
from . import limits
from .dataset import Dataset, check_finite, numbers
from .layout import Layout

BLOCK = 1 << 20  # Values converted at a time, so that no float copy of the whole set is made.
SAMPLE = 1 << 22  # Values looked at to judge a background or a range.


@dataclass(frozen=True)
class Schema:
    """The shape, scaling and classes of a model's training data.

    shape: (H, W, C). A table of F features has shape (1, F, 1).
    low, high: the values that become 0 and 255; one for all pixels, or one for each feature of a table.
    ground: "dark" or "light" if grey images share such a background, else "". Light ones are inverted.
    channels_first: how flat rows of a colour image are ordered.
    columns: a table's feature names, if it had any. The same names in another order are put back in this.
    """

    shape: tuple[int, int, int]
    classes: tuple[Any, ...]
    table: bool = False
    low: tuple[float, ...] = (0.0,)
    high: tuple[float, ...] = (255.0,)
    ground: str = ""
    channels_first: bool = False
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.shape) != 3 or not all(isinstance(size, int) and size > 0 for size in self.shape):
            raise InputError(f"shape is {self.shape}, but must be three positive whole numbers.")
        Layout.of_sizes((math.prod(self.shape),) if self.table else self.shape[:2])
        limits.check("The number of channels", self.shape[2], limits.CHANNELS)
        limits.check("The number of classes", len(self.classes), limits.CLASSES)
        named = all(isinstance(label, int | str) for label in self.classes)
        if not named or len(set(self.classes)) != len(self.classes):
            raise InputError("classes must be distinct texts or whole numbers.")
        sized = len(self.low) == len(self.high) and len(self.low) in (1, self.shape[1] if self.table else 1)
        if not sized or not all(
            0 < high - low < math.inf for low, high in zip(self.low, self.high, strict=True)
        ):
            raise InputError("The data's range must be finite, with one low below each high.")

    @classmethod
    def learn(cls, train: Dataset) -> Self:
        if not isinstance(train, Dataset):
            raise InputError(f"The data is a {type(train).__name__}, but must be a Dataset(images, labels).")
        classes = classes_of(train)
        layout = train.layout
        images = layout.view(train.images)
        rows = images[:, 0, :, 0]
        low, high = _ranges(rows, _sample(rows), 0.05) if layout.table else _pixel_range(images)
        high = np.where(high > low, high, low + np.maximum(1, np.abs(low)))
        ground = _ground(train, (low[0] + high[0]) / 2) if not layout.table and layout.shape[2] == 1 else ""
        ranges = tuple(low.tolist()), tuple(high.tolist())
        columns = train.columns if layout.table and len(set(train.columns)) == layout.shape[1] else ()
        return cls(layout.shape, classes, layout.table, *ranges, ground, layout.channels_first, columns)

    @property
    def layout(self) -> Layout:
        return Layout(self.shape, self.table, self.channels_first)

    def pixels(self, data: Any) -> np.ndarray:
        """A data set's, an array's or one example's values as contiguous bytes (N, H, W, C)."""
        pictures = isinstance(data, Dataset) and data.files is not None and not self.table
        if pictures and data.layout.shape != self.shape:
            from .pictures import refit

            data = refit(data, self.shape)
        images = self._view(data)
        low, high = self._range(images)
        pixels = _to_bytes(images, low, high)
        if not self.ground or (self.ground == "dark" and not pictures):
            return np.require(pixels, requirements=("C", "W"))
        flip = np.full(len(pixels), self.ground == "light")
        if pictures and len(pixels):
            # A scan may come either way round, whatever the model saw. A doubtful one goes with the rest.
            light = _light_border(pixels, 127.5)
            flip = light > (0.25 if np.median(light) > 0.5 else 0.75)
        return np.bitwise_xor(pixels, flip.astype(np.uint8).reshape(-1, 1, 1, 1) * np.uint8(255), order="C")

    def targets(self, data: Dataset) -> np.ndarray:
        """Each label's index in ``classes``, as int32; -1 for a class that training never saw."""
        # By text, because a folder's "7" and an array's 7 are one class.
        index = {str(label): i for i, label in enumerate(self.classes)}
        labels, inverse = np.unique(data.required_labels(), return_inverse=True)
        return np.array([index.get(str(label), -1) for label in labels.tolist()], np.int32)[inverse]

    def labels(self, indices: np.ndarray) -> np.ndarray:
        """The classes at ``indices``. An abstention, -1, gives None, and so an array of objects."""
        return np.array((*self.classes, None) if (indices < 0).any() else self.classes)[indices]

    def _view(self, data: Any) -> np.ndarray:
        given = data.images if isinstance(data, Dataset) else numbers(data)
        names = [str(name) for name in getattr(data, "columns", ())]
        if self.columns and sorted(names) == sorted(self.columns):
            given = given[:, np.argsort(names)[np.argsort(np.argsort(self.columns))]]
        height, width, channels = self.shape
        forms = {
            (channels, height, width): Layout(self.shape, channels_first=True),
            self.shape: Layout(self.shape),
            (height * width * channels,): self.layout,
        }
        if channels == 1:
            forms[height, width] = self.layout
        if isinstance(data, Dataset):
            if data.layout.shape == self.shape and given.ndim > 2:
                return data.layout.view(given)
        else:
            given = given[None] if given.shape[1:] not in forms and given.shape in forms else given
            check_finite(given)
        if given.shape[1:] in forms:
            return forms[given.shape[1:]].view(given)
        if self.table and math.prod(given.shape[1:]) == width:
            return self.layout.view(given)
        found = f"{data.name} has examples of {data.layout}" if isinstance(data, Dataset) else None
        raise InputError(
            f"{found or f'The data has shape {given.shape}'}, but the model takes {self.layout}."
        )

    def _range(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The learned range, unless these images are plainly bytes or fractions and training's were not."""
        low, high = self.low[0], self.high[0]
        if self.table or not len(images) or (images.dtype == np.uint8 and (low, high) == (0, 255)):
            return np.array(self.low)[:, None], np.array(self.high)[:, None]
        sample = _sample(images)
        least, most = float(sample.min()), float(sample.max())
        if high >= 16 and least >= 0 and most <= 1 and (sample % 1).any():
            low, high = 0, 1
        elif np.mean((sample > np.float64(2 * high - low)) | (sample < np.float64(2 * low - high))) > 0.02:
            if least < 0 or most > 255 or (sample % 1).any():
                raise InputError(
                    f"The images' values run from {least:g} to {most:g}, but the model learned from "
                    f"{low:g} to {high:g}. Scale them alike."
                )
            low, high = 0, 255
        return np.array([[low]], float), np.array([[high]], float)


def classes_of(train: Dataset) -> tuple[Any, ...]:
    """The sorted classes of a set that can be trained on."""
    classes = np.unique(train.required_labels())
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no examples"
        raise InputError(f"{train.name} has {found}, but training needs at least two classes.")
    limits.check(f"{train.name}: the number of classes", len(classes), limits.CLASSES)
    return tuple(classes.tolist())


def _sample(images: np.ndarray) -> np.ndarray:
    return images[:: images.size // SAMPLE + 1]


def _ranges(columns: np.ndarray, sample: np.ndarray, tail: float) -> tuple[np.ndarray, np.ndarray]:
    """Each column's range, less far outliers, which would squeeze the rest into few levels."""
    lower, upper = np.quantile(sample.astype(float), [tail, 1 - tail], axis=0)
    reach = np.where(upper > lower, upper - lower, np.inf)
    return np.maximum(columns.min(0), lower - reach), np.minimum(columns.max(0), upper + reach)


def _pixel_range(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bytes and fractions that fill most of their range keep it; anything else is stretched."""
    extremes = np.array([[images.min()], [images.max()]], float)
    for full in (1.0, 255.0):
        if 0 <= extremes[0, 0] <= 0.25 * full and 0.75 * full <= extremes[1, 0] <= full:
            return np.array([0.0]), np.array([full])
    return _ranges(extremes, _sample(images).reshape(-1, 1), 0.001)


def _ground(train: Dataset, middle: float) -> str:
    """The background that grey images share, or "" if they have none or it may tell their class."""
    sample = train[:: train.images.size // SAMPLE + 1]
    border = _light_border(sample.layout.view(sample.images), middle)
    light = border > 0.5
    shared = not 0.05 < light.mean() < 0.95
    if not shared and train.files is not None and np.mean(np.abs(border - 0.5) > 0.35) > 0.9:
        # Plain pictures that come both ways round, within a class too, can all be turned one way.
        shared = (
            np.ptp([light[sample.labels == label].mean() for label in np.unique(sample.required_labels())])
            < 0.8
        )
    return ("light" if light.mean() > 0.5 else "dark") if shared else ""


def _light_border(images: np.ndarray, middle: float) -> np.ndarray:
    """The share of each image's border that is light."""
    edges = images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]
    return (np.concatenate(edges, axis=1) > middle).mean(axis=(1, 2))


def _to_bytes(images: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    if images.dtype == np.uint8 and (low == 0).all() and (high == 255).all():
        return images
    pixels = np.empty(images.shape, np.uint8)
    step = BLOCK // math.prod(images.shape[1:]) + 1
    for start in range(0, len(images), step):
        block = np.clip(images[start : start + step], low, high)
        block -= low
        block *= 255 / (high - low)
        # The nudge rounds a half the same way whether the values came as integers or as float32 fractions.
        block += 0.501
        pixels[start : start + step] = block
    return pixels
