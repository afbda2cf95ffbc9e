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
STRAYS = 0.02  # More than this share of values far outside the learned range means another scale.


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
    def learn(cls, train: Dataset, literal: bool = False) -> Self:
        """With ``literal``, bytes on both sides of 128 are neither stretched nor inverted, as in the slides."""
        if not isinstance(train, Dataset):
            raise InputError(f"The data is a {type(train).__name__}, but must be a Dataset(images, labels).")
        classes = classes_of(train)
        layout = train.layout
        images = layout.view(train.images)
        rows = images[:, 0, :, 0]
        low, high = _ranges(rows, _sample(rows), 0.05) if layout.table else _pixel_range(images, literal)
        high = np.where(high > low, high, low + np.maximum(1, np.abs(low)))
        # Picture files are turned even so, since one folder may hold both ways round.
        turned = not layout.table and layout.shape[2] == 1 and (not literal or train.files is not None)
        ground = _ground(train, (low[0] + high[0]) / 2) if turned else ""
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
        pixels = self._to_bytes(self._view(data), pictures)
        if not self.ground or (self.ground == "dark" and not pictures):
            return np.require(pixels, requirements=("C", "W"))
        flip = np.full(len(pixels), self.ground == "light")
        if pictures:
            # A scan may come either way round, whatever the model saw. Ink reaches the corners last.
            corners = pixels[:, [0, 0, -1, -1], [0, -1, 0, -1], 0] > 127
            flip = _light_border(pixels, 127.5) + corners.mean(axis=1) > 1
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
        given = self._by_name(given, [str(name) for name in getattr(data, "columns", ())])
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

    def _by_name(self, rows: np.ndarray, names: list[str]) -> np.ndarray:
        """A table's columns in the model's order. Names that are all new, or mere numbers, go by place."""
        if self.columns and sorted(names) == sorted(self.columns):
            places = {name: place for place, name in enumerate(names)}
            return rows[:, [places[name] for name in self.columns]]
        known = set(names)
        missing = [name for name in self.columns if name not in known and not name.isdecimal()]
        if missing and not known.isdisjoint(self.columns):
            raise InputError(f"The data has no column {missing[0]!r}, but the model was trained with one.")
        return rows

    def _to_bytes(self, images: np.ndarray, pictures: bool) -> np.ndarray:
        if images.dtype == np.uint8 and (set(self.low), set(self.high)) == ({0}, {255}):
            return images
        pixels, strays = np.empty(images.shape, np.uint8), 0
        step = BLOCK // math.prod(images.shape[1:]) + 1
        for start in range(0, len(images), step):
            block = images[start : start + step]
            low, high, far = self._range(block, pictures)
            if (strays := strays + far) > STRAYS * images.size:
                raise InputError(
                    f"The images' values run from {images.min():g} to {images.max():g}, but the model learned "
                    f"from {self.low[0]:g} to {self.high[0]:g}. Scale them alike."
                )
            block = np.clip(block, low, high)
            block -= low
            block *= 255 / (high - low)
            # The nudge rounds a half the same way whether the values came as integers or as float32 fractions.
            block += 0.501
            pixels[start : start + step] = block
        return pixels

    def _range(self, images: np.ndarray, pictures: bool) -> tuple[np.ndarray, np.ndarray, int]:
        """The learned range, or for an image that is plainly bytes or fractions its own; and the stray values.

        Each image is judged alone, so that its answer does not depend on what it is given with.
        """
        low, high = np.array(self.low, float)[:, None], np.array(self.high, float)[:, None]
        if self.table:
            return low, high, 0
        each: dict[str, Any] = {"axis": (1, 2, 3), "keepdims": True}
        least, most = images.min(**each), images.max(**each)
        levels = (low == 0) & (high >= 16) & (high % 1 == 0)  # Training's values were grey levels.
        faint = levels & (least >= 0) & (most <= 1)
        if not (pictures or faint.any() or (least < low).any() or (most > high).any()):
            return low, high, 0
        far = ((images > 2 * high - low) | (images < 2 * low - high)).sum(**each)
        whole = (images == np.rint(images)).all(**each)
        # A few far values may be dead pixels, unless training's were fractions.
        foreign = (far > (high > 1) * STRAYS * images[0].size) | (pictures & (high > 255))
        as_bytes = foreign & whole & (least >= 0) & (most <= 255)
        # Beside bytes, an image of only 0.0 and 1.0 is black and white, not nearly black.
        fractions = faint & (~whole | ((high == 255) & (images.dtype.kind in "bf")))
        high = np.select([as_bytes, fractions], [255, 1], high)
        return np.where(as_bytes, 0, low), high, int(far[~as_bytes].sum())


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


def _pixel_range(images: np.ndarray, literal: bool) -> tuple[np.ndarray, np.ndarray]:
    """Bytes and fractions that fill most of their range keep it; anything else is stretched."""
    extremes = np.array([[images.min()], [images.max()]], float)
    for full in (1.0, 255.0):
        least, most = extremes[:, 0] / full
        if least < 0 or most > 1:
            continue
        if (least <= 0.25 and most >= 0.75) or (literal and least < 0.5 < most and _bytes(images, full)):
            return np.array([0.0]), np.array([full])
    return _ranges(extremes, _sample(images).reshape(-1, 1), 0.001)


def _bytes(images: np.ndarray, full: float) -> bool:
    """Whether the values are the 256 steps from 0 to ``full``."""
    steps = _sample(images) * np.float32(255 / full)
    return bool(np.abs(steps - np.rint(steps)).max() < 0.001)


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
