"""Examples as the user gave them, checked once."""

import copy
import re
import unicodedata
from typing import Any, Self

import numpy as np

from ..errors import InputError
from . import limits
from .layout import Layout


class Dataset:
    """Images or a feature table, with optional labels. ``images`` is kept as given, and is not copied.

    images: (N, H, W), (N, H, W, C), (N, C, H, W) or (N, F), of any numeric type and range.
    labels: (N,) text or whole numbers, or (N, classes) one-hot.
    layout: "auto", "table", or an image's sizes such as "28x28"; it settles what flat rows are.
    files: each example's file name, if they were picture files. A model fits those to its own size.
    columns: the features' names, taken from a DataFrame if not given. A model matches columns by them.
    """

    def __init__(
        self,
        images: Any,
        labels: Any = None,
        name: str = "arrays",
        layout: str = "auto",
        files: Any = None,
        columns: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        self.columns = columns or tuple(map(str, getattr(images, "columns", ())))
        self.images = numbers(images)
        if self.images.ndim < 2 or not len(self.images):
            raise InputError(
                f"The images have shape {self.images.shape}, but must hold at least one example, "
                "as (N, height, width), with channels first or last, or as (N, features)."
            )
        check_finite(self.images)
        self.layout = Layout.of(self.images, layout)
        self.labels = None if labels is None else _labels(labels, len(self))
        self.files = None if files is None else np.asarray(files, object)

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        classes = "no labels" if self.labels is None else f"{len(np.unique(self.labels))} classes"
        return f"<Dataset {self.name}: {len(self):,} examples of {self.layout}, {classes}>"

    def __getitem__(self, index: Any) -> Self:
        """The examples at a slice, a mask or indices. One index gives a data set of one."""
        index = [index] if isinstance(index, int | np.integer) else index
        part = copy.copy(self)
        part.images = self.images[index]
        part.labels = None if self.labels is None else self.labels[index]
        part.files = None if self.files is None else self.files[index]
        return part

    def required_labels(self) -> np.ndarray:
        if self.labels is None:
            raise InputError(f"{self.name} has no labels, which training and scoring need.")
        return self.labels

    def split(self, share: float, seed: int = 0) -> tuple[Self, Self]:
        """The rest, and a random ``share`` of each class, both shuffled. Every class stays in the rest."""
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


def numbers(images: Any) -> np.ndarray:
    """``images`` as an array of real numbers."""
    try:
        array = np.asarray(images)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"The images must be numbers, all of one shape ({error}).") from None
    if array.dtype.kind not in "buif":
        raise InputError(f"The images have type {array.dtype}, but must be real numbers.")
    return array


def check_finite(examples: np.ndarray) -> None:
    if (
        examples.dtype.kind == "f"
        and examples.size
        and not np.isfinite([examples.min(), examples.max()]).all()
    ):
        index = next(i for i, example in enumerate(examples) if not np.isfinite(example).all())
        raise InputError(f"Example {index} (counting from 0) holds NaN or infinity; values must be finite.")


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
