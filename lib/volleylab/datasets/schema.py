"""What a model learns about its data's form, so that it reads new examples as it read the old."""

import dataclasses
import math
import warnings
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ..errors import InputError
from . import limits, recordings, scaling
from .dataset import Dataset, Reading, check_values, column_names, numbers
from .handwriting import Hand
from .layout import KINDS, Layout, Shape


@dataclass(frozen=True)
class Schema:
    """The form, scale and classes of a model's training data.

    shape: (H, W, C). A row of F features or spike times is (1, F, 1), and a series (1, time, channels).
    classes: the labels, sorted.
    kind: "image", "table", "series" or "spikes".
    low, high: the values that become 0 and 255; one for each feature of a table, or else one for all.
        For spikes they are 0 and the longest span of an example.
    ground: "dark" or "light" if grey images share such a background, else "". Light ones are inverted.
    channels_first: how flat rows of a colour image are ordered.
    columns: a table's feature names, if it had any. New tables are matched to them.
    contrast: the least span of an example's values in training, as a share of the range.
    hand: the measures of handwriting, if that is what the images are. Scans are prepared to match.
    reading: how the columns of the training file were read, if it was a table.

    >>> train, test = vl.datasets.load("digits")
    >>> schema = vl.datasets.Schema.learn(train)
    >>> schema.high, schema.pixels(test).shape, int(schema.pixels(test).max())
    ((16.0,), (359, 8, 8, 1), 255)
    """

    shape: Shape
    classes: tuple[Any, ...]
    kind: str = "image"
    low: tuple[float, ...] = (0.0,)
    high: tuple[float, ...] = (255.0,)
    ground: str = ""
    channels_first: bool = False
    # The rest is for reading new data, and has no part in whether two models learned from the same.
    columns: tuple[str, ...] = field(default=(), compare=False)
    contrast: float = field(default=0.04, compare=False)
    hand: Hand | None = field(default=None, compare=False)
    reading: Reading | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if len(self.shape) != 3 or not all(isinstance(size, int) and size > 0 for size in self.shape):
            raise InputError(f"shape is {self.shape}, but must be three positive whole numbers.")
        if self.kind not in KINDS:
            raise InputError(f"kind is {self.kind!r}, but must be one of {', '.join(KINDS)}.")
        self.layout.checked()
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
        classes, (shape, kind, channels_first) = classes_of(train), train.layout
        examples = train.layout.view(train.images)
        if kind == "spikes":
            examples = _local_times(examples)
        if kind == "table":
            low, high = scaling.feature_ranges(examples[:, 0, :, 0])
        elif kind == "image":
            low, high = scaling.pixel_range(examples, literal)
        else:
            low, high = scaling.whole_range(examples)
        high = np.where(high > low, high, low + np.maximum(1, np.abs(low)))
        spans = scaling.spans(scaling.sample(examples)) / (high[0] - low[0])
        contrast = float(spans.min(where=spans > 0, initial=1)) if (spans > 0).any() else 0.0
        is_grey = kind == "image" and shape[2] == 1
        # Picture files are turned even if literal, since one folder may hold both ways round.
        turned = is_grey and (not literal or train.files is not None)
        ground = _ground(train, (low[0] + high[0]) / 2) if turned else ""
        columns = train.columns if kind == "table" and len(set(train.columns)) == shape[1] else ()
        ends = tuple(low.tolist()), tuple(high.tolist())
        schema = cls(
            shape, classes, kind, *ends, ground, channels_first, columns, contrast, None, train.reading
        )
        if not ground:
            return schema
        few = train[:: len(train) // 500 + 1]
        return dataclasses.replace(schema, hand=Hand.learn(schema._image_bytes(few)[..., 0]))

    @property
    def layout(self) -> Layout:
        return Layout(self.shape, self.kind, self.channels_first)

    @property
    def table(self) -> bool:
        return self.kind == "table"

    @property
    def scale(self) -> str:
        """A sentence on how values are scaled."""
        if self.table:
            return "Scale: each feature's range in training, less far outliers."
        if self.kind == "spikes":
            return f"Scale: an example's spikes span up to {self.high[0]:.4g}."
        inverted = ", inverted since the background is light" if self.ground == "light" else ""
        return f"Scale: {self.low[0]:.6g} to {self.high[0]:.6g}{inverted}."

    def values(self, data: Any) -> np.ndarray:
        """A data set's, an array's or one example's values as (N, H, W, C).

        Images and tables give bytes. Series give float32, at their own length and padded with NaN. Spikes give
        times from each example's first, with infinity for silence.
        """
        if self.kind in ("image", "table"):
            return self.pixels(data)
        examples = self._recordings(data)
        low, high = self.low[0], self.high[0]
        spans = scaling.spans(examples)
        usual = np.median(spans[spans > 0]) / (high - low) if (spans > 0).any() else self.contrast
        if (
            not self.contrast / 10 <= usual <= 10
            or scaling.strays(examples, 2 * low - high, 2 * high - low).mean() > 0.9
        ):
            raise scaling.other_scale(f"The values of the {self.kind}", examples, low, high)
        if self.kind == "spikes":
            return np.where(np.isnan(examples), np.inf, examples)
        return np.ascontiguousarray(examples, np.float32)

    def pixels(self, data: Any) -> np.ndarray:
        """A data set's, an array's or one example's values as contiguous bytes (N, H, W, C)."""
        low, high = np.array(self.low, float), np.array(self.high, float)
        if self.table:
            rows = self._view(data)
            scaling.check_table(rows[:, 0, :, 0], low, high, self.columns)
            return scaling.to_bytes(rows, low[:, None], high[:, None])
        if self.kind == "image":
            return self._image_bytes(data)
        values = self.values(data)
        if self.kind == "spikes":  # The earlier, the brighter; silence is black.
            return scaling.to_bytes(-np.minimum(values, 2 * high), -1.1 * high, 0)
        limits.check("For this model, the length of a series", values.shape[2], self.shape[1], "samples")
        values = np.pad(
            values, ((0, 0), (0, 0), (0, self.shape[1] - values.shape[2]), (0, 0)), constant_values=np.nan
        )
        return scaling.to_bytes(np.nan_to_num(values, nan=low[0]), low, high)

    def targets(self, data: Dataset) -> np.ndarray:
        """Each label's index in ``classes``, as int32; -1 for a class that training never saw."""
        # By text, because a folder's "7" and an array's 7 are one class.
        index = {str(label): i for i, label in enumerate(self.classes)}
        labels, inverse = np.unique(data.required_labels(), return_inverse=True)
        return np.array([index.get(str(label), -1) for label in labels.tolist()], np.int32)[inverse]

    def labels(self, indices: np.ndarray) -> np.ndarray:
        """The classes at ``indices``. An abstention, -1, gives None, and so an array of objects."""
        return np.array((*self.classes, None) if (indices < 0).any() else self.classes)[indices]

    def places(self, names: Any) -> list[int]:
        """Where each of the model's columns stands among ``names``, whatever their order and case."""
        exact = {name: place for place, name in enumerate(names)}
        folded = {name.strip().casefold(): place for place, name in enumerate(names)}
        places = [exact.get(name, folded.get(name.strip().casefold(), -1)) for name in self.columns]
        if -1 in places:
            missing = self.columns[places.index(-1)]
            raise InputError(f"The data has no column {missing!r}, but the model was trained with one.")
        return places

    def _image_bytes(self, data: Any) -> np.ndarray:
        pictures = isinstance(data, Dataset) and data.files is not None
        if pictures and (self.hand or data.layout.shape != self.shape):
            from .pictures import refit

            data = refit(data, self)
            if self.hand:
                return data.images.reshape(-1, *self.shape)
        pixels = scaling.image_bytes(self._view(data), self.low[0], self.high[0], self.contrast, pictures)
        if self.ground and pictures:  # A scan may come either way round, whatever the model saw.
            return scaling.on_dark(scaling.deepened(pixels, self.contrast))
        pixels = (
            np.invert(pixels, order="C")
            if self.ground == "light"
            else np.require(pixels, requirements=("C", "W"))
        )
        if self.hand:
            self.hand.check(scaling.sample(pixels), self.ground)
        return pixels

    def _view(self, data: Any) -> np.ndarray:
        """Images or a table as (N, H, W, C), in any form that has the model's sizes."""
        is_set = isinstance(data, Dataset)
        if self.columns and (names := data.columns if is_set else column_names(getattr(data, "columns", ()))):
            given = np.asarray(data.images if is_set else data)
            given = numbers(given[:, self.places(names)])
        else:
            given = data.images if is_set else numbers(data)
        if is_set and data.layout.shape == self.shape and given.ndim > 2:
            return data.layout.view(given)
        height, width, channels = self.shape
        forms = {
            (channels, height, width): Layout(self.shape, channels_first=True),
            self.shape: Layout(self.shape),
            (height * width * channels,): self.layout,
        }
        if channels == 1:
            forms[height, width] = self.layout
        if not is_set and given.shape[1:] not in forms and given.shape in forms:
            given = given[None]
        fits = given.shape[1:] in forms or (self.table and math.prod(given.shape[1:]) == width)
        if not fits:
            raise self._other_form(data if is_set else given)
        view = forms.get(given.shape[1:], self.layout).view(given)
        check_values(view, self.kind)
        return view

    def _recordings(self, data: Any) -> np.ndarray:
        """Series or spikes as (N, H, W, C), with NaN where there is nothing."""
        if not isinstance(data, Dataset):
            axes = 1 + (self.shape[2] > 1) if self.kind == "series" else 1  # Of one example.
            data = Dataset([data] if getattr(data, "ndim", 0) == axes else data, layout=self.kind)
        elif data.layout.kind != self.kind:
            data = Dataset(data.images, name=data.name, layout=self.kind)
        examples = data.layout.view(data.images)
        if self.kind == "series":
            if examples.shape[3] != self.shape[2]:
                raise self._other_form(data)
            return examples
        if data.events:
            fitted = recordings.on_sensor(examples, self.shape)
            if lost := np.isfinite(examples).sum() - np.isfinite(fitted).sum():
                warnings.warn(
                    f"{lost:,} spikes lie outside the model's {self.layout}, and are dropped.", stacklevel=2
                )
            examples = fitted
        if examples.shape[1:] != self.shape:
            raise self._other_form(data)
        return _local_times(examples)

    def _other_form(self, data: Dataset | np.ndarray) -> InputError:
        if isinstance(data, Dataset):
            return InputError(
                f"{data.name} has examples of {data.layout}, but the model takes {self.layout}."
            )
        return InputError(f"The data has shape {data.shape}, but the model takes {self.layout}.")


def classes_of(train: Dataset) -> tuple[Any, ...]:
    """The sorted classes of a set that can be trained on."""
    classes = np.unique(train.required_labels())
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no examples"
        raise InputError(f"{train.name} has {found}, but training needs at least two classes.")
    limits.check(f"{train.name}: the number of classes", len(classes), limits.CLASSES)
    return tuple(classes.tolist())


def _local_times(times: np.ndarray) -> np.ndarray:
    """Spike times from each example's first, with NaN for silence. Whole numbers are subtracted exactly."""
    if times.dtype.kind in "fb":
        times = np.where(np.isfinite(times), times.astype(float), np.nan)
    return (times - np.fmin.reduce(times, **scaling.EACH)).astype(float, copy=False)


def _ground(train: Dataset, middle: float) -> str:
    """The background that grey images share, or "" if they have none or it may tell their class."""
    sample = train[:: train.images.size // scaling.SAMPLE + 1]
    border = scaling.light_border(sample.layout.view(sample.images), middle)
    light = border > 0.5
    shared = not 0.05 < light.mean() < 0.95
    if not shared and train.files is not None and np.mean(np.abs(border - 0.5) > 0.35) > 0.9:
        # Plain pictures that come both ways round, within a class too, can all be turned one way.
        by_class = [light[sample.labels == label].mean() for label in np.unique(sample.required_labels())]
        shared = np.ptp(by_class) < 0.8
    return ("light" if light.mean() > 0.5 else "dark") if shared else ""
