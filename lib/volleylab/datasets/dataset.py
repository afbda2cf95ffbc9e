"""Examples as the user gave them, checked once, with a record of how they were read."""

import copy
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..errors import InputError, Unsettled
from . import limits, recordings
from .layout import Layout, flat_image


@dataclass(frozen=True)
class Reading:
    """How a table's columns were read. A model keeps this in its schema, and reads new tables in the same way.

    names: the heading of every column of the file, or "" where it has none.
    label: the places, from 0, of the label's column, or of its several one-hot columns.
    left_out: the places of the columns that are neither label nor feature.
    decimal: the decimal mark, "." or ",", or "" if the file showed none.

    >>> vl.datasets.read({"a.csv": b"id,size,class\\n7,1.5,u\\n8,2.5,v"}).reading
    Reading(names=('id', 'size', 'class'), label=(2,), left_out=(0,), decimal='.')
    """

    names: tuple[str, ...]
    label: tuple[int, ...]
    left_out: tuple[int, ...]
    decimal: str


class Dataset:
    """Images, a feature table, time series or spikes, with optional labels. An array is not copied.

    images: the examples, of any numeric type and range. Images are (N, H, W), (N, H, W, C), (N, C, H, W) or
        flat; a table is (N, F); series are (N, time), (N, channels, time) or a list of unequal ones; spikes are
        times (N, lines), ``Volleys``, or a list of event arrays with the fields t, x and perhaps y and p.
    labels: (N,) text or whole numbers, or (N, classes) one-hot.
    name: what messages and figures call the data.
    layout: "auto", "table", "series", "spikes", or an image's sizes such as "28x28".
    files: each example's file name, if they were picture files. A model fits those to its own size.
    columns: the features' names, taken from a DataFrame if not given. A model matches columns by them.

    >>> vl.Dataset(np.eye(4), ["a", "b", "a", "b"])
    <Dataset arrays: 4 examples of 4 features in 2 classes, with values from 0 to 1.>
    """

    reading: Reading | None = None
    notes: tuple[
        str, ...
    ] = ()  # Sentences on where the examples and labels came from, and what was left out.
    events: bool = False  # Event lists do not say how large their sensor is, so a model fits them to its own.
    fitted_to: Any = None  # The shape and handwriting that pictures were prepared for as they were read.

    def __init__(
        self,
        images: Any,
        labels: Any = None,
        name: str = "arrays",
        layout: str | Layout = "auto",
        files: Any = None,
        columns: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        self.columns = columns or column_names(getattr(images, "columns", ()))
        if recordings.are_events(images):
            images, note = recordings.first_spikes(images)
            layout, self.notes, self.events = Layout(images.shape[1:], "spikes"), (note,), True
        elif hasattr(type(images), "maps"):  # Volleys, which this package lies below.
            maps = images.maps
            is_grid = maps.shape[1:3] != (1, 1)
            images, layout = (
                (maps, Layout(maps.shape[1:], "spikes")) if is_grid else (maps[:, 0, 0], "spikes")
            )
        if layout == "auto" and recordings.are_unequal(images):
            raise Unsettled("The examples differ in length, as only series may.", "layout", ("series",))
        self.images = numbers(recordings.padded(images) if layout == "series" else images)
        if self.images.ndim < 2 or not len(self.images):
            raise InputError(
                f"The images have shape {self.images.shape}, but must hold at least one example, "
                "as (N, height, width), with channels first or last, or as (N, features)."
            )
        self.layout = layout if isinstance(layout, Layout) else Layout.of(self.images.shape[1:], layout)
        check_values(self.layout.view(self.images), self.layout.kind)
        if layout == "auto":
            self.find_images(ask=False)
        self.labels = None if labels is None else _labels(labels, len(self))
        self.files = None if files is None else np.asarray(files, object)

    def find_images(self, ask: bool) -> None:
        """Take a table's rows for images if they show that they are. With ``ask``, doubt is refused."""
        if self.layout.table:
            self.layout = flat_image(self.images.reshape(len(self), -1), self.columns, ask) or self.layout

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"<Dataset {self}>"

    def __str__(self) -> str:
        classes = "with no labels" if self.labels is None else f"in {len(np.unique(self.labels))} classes"
        known = self.images[np.isfinite(self.images)] if self.images.dtype.kind == "f" else self.images
        scale = f", with values from {known.min():g} to {known.max():g}" if known.size else ""
        summary = f"{self.name}: {len(self):,} examples of {self.layout} {classes}{scale}."
        return " ".join([summary, *self.notes])

    def __getitem__(self, index: Any) -> Self:
        """The examples at a slice, a mask or indices. One index gives a data set of one."""
        index = [index] if isinstance(index, int | np.integer) else index
        part = copy.copy(self)
        part.images = self.images[index]
        part.labels = None if self.labels is None else self.labels[index]
        part.files = None if self.files is None else self.files[index]
        return part

    def leaving_out(self, things: list[Any], reason: str) -> Self:
        """Note that these files or columns were left out, and why."""
        if things:
            self.notes = (*self.notes, f"Left out, as {reason}: {listed(things)}.")
        return self

    def required_labels(self) -> np.ndarray:
        if self.labels is None:
            raise InputError(f"{self.name} has no labels, which training and scoring need.")
        return self.labels

    def split(self, share: float, seed: int = 0) -> tuple[Self, Self]:
        """The rest, and a random ``share`` of each class, both shuffled. Every class stays in the rest.

        A ``seed`` must give the same parts in every release. Otherwise a saved model would be scored on
        examples that it learned from.
        """
        if not 0 <= share < 1:
            raise InputError(f"share is {share}, but must be at least 0 and under 1.")
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(self))
        labels = np.zeros(len(self)) if self.labels is None else self.labels[order]
        _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        rank = np.argsort(np.argsort(group, kind="stable")) - (np.cumsum(sizes) - sizes)[group]
        depth = np.where(rank > 0, (rank + 0.5) / sizes[group], 0)
        count = min(max(round(share * len(self)), share > 0), len(self) - len(sizes))
        held = np.zeros(len(self), bool)
        held[np.argsort(-depth, kind="stable")[:count]] = True
        # Each class gives its last examples, so without a new shuffle the first to run out would lead.
        return self[order[~held]], self[rng.permutation(order[held])]


def listed(things: Any, most: int = 4) -> str:
    """The first few of ``things``, and how many more there are."""
    names = [str(thing)[:60] for thing in things[:most]]
    return ", ".join(names) + (f" and {len(things) - most:,} more" if len(things) > most else "")


def numbers(images: Any) -> np.ndarray:
    """``images`` as an array of real numbers."""
    try:
        array = np.asarray(images)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"The images must be numbers, all of one shape ({error}).") from None
    if array.dtype.kind not in "buif" or not array.ndim:
        raise InputError(
            f"The images have type {array.dtype} and shape {array.shape}, but must be an array of real numbers."
        )
    return array


def check_values(examples: np.ndarray, kind: str) -> None:
    """Refuse NaN and infinity in (N, H, W, C), except as a silent line or as the padding of a short series."""
    if kind == "spikes" or examples.dtype.kind != "f" or not examples.size:
        return
    if np.isfinite([examples.min(), examples.max()]).all():
        return
    for index, example in enumerate(examples):
        if kind == "series":
            length = np.count_nonzero(~np.isnan(example).all(axis=(0, 2)))
            example = example[:, : max(length, 1)]
        if not np.isfinite(example).all():
            raise InputError(
                f"Example {index} (counting from 0) holds NaN or infinity; values must be finite."
            )


def column_names(headings: Any) -> tuple[str, ...]:
    """The headings as text, or nothing if some are empty or they merely count the columns."""
    names = tuple(map(str, headings))
    counts = [tuple(map(str, range(start, start + len(names)))) for start in (0, 1, 2)]
    return names if all(names) and names not in counts else ()


def text_labels(names: np.ndarray) -> np.ndarray:
    """Labels read as text. If all are plainly written integers they become such, so 10 sorts after 9."""
    limits.check("The longest label", max(map(len, names)), limits.LABEL_LENGTH, "characters")
    # macOS writes an accent as a character of its own, which would make two classes that look alike.
    texts = [unicodedata.normalize("NFC", name) for name in names]
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in set(texts))
    return np.array(texts).astype(np.int64 if whole else str)


def _labels(given: Any, count: int) -> np.ndarray:
    """Labels as a vector of text or whole numbers."""
    labels = np.asarray(given)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(1) == 1).all():
        labels = labels.argmax(1)
    if labels.ndim != 1:
        raise InputError(f"The labels have shape {labels.shape}, but must be one label for each example.")
    if len(labels) != count:
        raise InputError(f"There are {count:,} examples but {len(labels):,} labels; the counts must match.")
    if labels.dtype.kind in "OT":
        values = [np.nan if value is None else value for value in labels.tolist()]
        _refuse_label(np.array([str(value) == "<NA>" or value != value for value in values]), labels)
        limits.check("The longest label", max(len(str(v)) for v in values), limits.LABEL_LENGTH, "characters")
        labels = np.array(values)
        labels = labels.astype(str) if labels.dtype == object else labels
    if labels.dtype.kind == "S":
        labels = np.char.decode(labels, "utf-8", "replace")
    if labels.dtype.kind == "f":
        _refuse_label(~(np.abs(labels) < np.float64(2**63)) | (labels != np.round(labels)), labels)
        labels = labels.astype(np.int64)
    if labels.dtype.kind not in "buiU":
        raise InputError(f"The labels have type {labels.dtype}, but must be text or whole numbers.")
    return labels


def _refuse_label(bad: np.ndarray, labels: np.ndarray) -> None:
    if bad.any():
        index = bad.argmax()
        raise InputError(
            f"The label of example {index} (counting from 0) is {labels[index]}, "
            "but must be text or a whole number."
        )
