"""The one way in, for Python, the command line and uploads."""

import functools
import math
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import StrPath, reading
from . import limits, sources
from .arrays import head, is_array, read_array, unpacked
from .dataset import Dataset
from .layout import Layout
from .named import NAMES, TEST_SHARE, default, load_named
from .schema import Schema, classes_of
from .settings import Reading, hint
from .sources import Files

Source = StrPath | Mapping[str, Any] | None
# Reads one part of a split, given the layout of the data that it has to go with.
Part = Callable[[Layout | None], Dataset]

IMAGE_WORDS = {"x", "xtrain", "xtest", "images", "image", "imgs", "data", "features", "inputs", "idx3"}
LABEL_WORDS = {"y", "ytrain", "ytest", "labels", "label", "target", "targets", "idx1"}
KINDS = "a .npz, .npy, IDX, CSV or TSV file, or a folder or zip of those or of pictures"


def load(source: Source = None, **options: Any) -> tuple[Dataset, Dataset]:
    """The training and test sets of a name, a path, or an upload's {file name: bytes}.

    With no labelled test part, a fifth of each class is held out. ``options`` are ``Reading``'s fields.
    """
    how = Reading(**options)
    if name := _named(source):
        return load_named(name)
    name = sources.title(source)
    with reading(name, "data"), sources.opened(source) as files:
        parts = _parts(files, name, how)
        train = parts.pop(next(part for part in ("train", "", "test", "validation") if part in parts))(None)
        if train.labels is None:
            raise InputError(
                "It has no labels. Training needs an array y or y_train beside the images, one subfolder of "
                f"pictures for each class, or a CSV's label column, which {hint('label', 'last')} can name."
            )
        classes = classes_of(train)
        held = parts.get("test") or parts.get("validation")
        test = held(train.layout) if held else None
        if test is None or not _can_score(test, classes):
            train, test = train.split(TEST_SHARE)
            if not len(test):
                raise InputError("Each class has only one example, so none is left to test on.")
            return train, test
        if math.prod(test.layout.shape) != math.prod(train.layout.shape):
            raise InputError(
                f"The training examples are {train.layout}, but the test examples {test.layout}."
            )
        # People take the first few thousand to train on, which in a sorted file would be one class.
        labels = train.required_labels()
        shuffled = len(train) - (np.unique(labels, return_counts=True)[1] ** 2).sum() / len(train)
        if np.count_nonzero(labels[1:] != labels[:-1]) < max(len(classes), shuffled / 50):
            train = train[np.random.default_rng(0).permutation(len(train))]
        return train, test


def read(source: Source = None, schema: Schema | None = None, **options: Any) -> Dataset:
    """The examples to predict: the test part or, with no split, all of them in order. Labels are optional.

    A model's ``schema`` gives pictures their size, and tells a CSV's label column from its data.
    """
    how = Reading(**options)
    if name := _named(source):
        return load_named(name)[1]
    name = sources.title(source)
    with reading(name, "data"), sources.opened(source) as files:
        parts = _parts(files, name, how)
        part = next(part for part in ("test", "validation", "train", "") if part in parts)
        return parts[part](schema.layout if schema else None)


def _can_score(test: Dataset, classes: tuple[Any, ...]) -> bool:
    """Whether a test part has labels. A folder of pictures with a name such as "unknown" gives none."""
    if test.labels is None:
        return False
    return test.files is None or not set(map(str, classes)).isdisjoint(map(str, test.labels))


def _named(source: Source) -> str | None:
    if source is None or (isinstance(source, str) and source in NAMES):
        return source or default()
    if isinstance(source, Mapping):
        return None
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The data is a {type(source).__name__}, but must be a name or a path. "
            "For arrays, use Dataset(images, labels)."
        )
    if not os.path.exists(os.path.expanduser(source)):
        raise InputError(
            f"The data is '{source}', but must be one of {', '.join(NAMES)}, or a path that exists."
        )
    return None


def _parts(files: Files, name: str, how: Reading) -> dict[str, Part]:
    """A reader for each part that the files hold: "train", "test", "validation", or "" with no split."""
    pictures = {file: files[file] for file in files if sources.is_picture(file)}
    arrays = _matching(files, r"(\.npy|idx\d?|ubyte)(\.gz)?$")
    tables = _matching(files, r"\.(csv|tsv|tab)(\.gz)?$")
    if len(files) == 1 and not (pictures or arrays or tables):
        with next(iter(files.values()))() as stream:
            start = head(unpacked(stream))
        if start.startswith((b"PK", b"\x80", b"\xd0\xcf", b"\x89HDF", b"MATLAB")):
            raise InputError(f"It must be {KINDS}. Save a spreadsheet as CSV, and arrays with numpy.savez.")
        arrays, tables = (files, {}) if is_array(start) else ({}, files)
    groups: dict[str, Files] = {}
    reader: Callable[..., Dataset]
    # One picture beside a table is its preview; a table among many pictures is their list.
    if len(pictures) > 2 * len(arrays | tables):
        from .pictures import split_pictures

        groups, reader = split_pictures(pictures, name), _pictures
    else:
        reader = _arrays if arrays else _table
        for file, opener in (arrays or tables).items():
            groups.setdefault(sources.part_of(file), {})[file] = opener
    if not groups:
        raise InputError(f"It holds no data, but must be {KINDS}.")
    return {part: functools.partial(reader, group, name, how) for part, group in groups.items()}


def _matching(files: Files, pattern: str) -> Files:
    return {file: files[file] for file in files if re.search(pattern, file, re.IGNORECASE)}


def _pictures(files: Files, name: str, how: Reading, like: Layout | None) -> Dataset:
    from .pictures import read_pictures

    layout = like or (None if how.layout == "auto" else Layout.parse(how.layout))
    if layout and layout.table:
        raise InputError(f"It holds pictures, but the model takes a table of {layout}.")
    return read_pictures(files, name, layout.shape if layout else None)


def _table(files: Files, name: str, how: Reading, like: Layout | None) -> Dataset:
    from .tables import read_table

    if len(files) > 1:
        raise InputError(f"It holds several tables ({', '.join(list(files)[:4])}). Give the path of one.")
    [(file, opener)] = files.items()
    with reading(name if name.endswith(file) else file, "a CSV table"), opener() as stream:
        return read_table(stream, name, how, math.prod(like.shape) if like else None)


def _arrays(files: Files, name: str, how: Reading, like: Layout | None) -> Dataset:
    arrays: dict[str, np.ndarray] = {}
    for file, opener in files.items():
        with reading(name if name.endswith(file) else file, "an array"), opener() as stream:
            arrays[file] = read_array(stream)
        limits.check_unpacked(sum(array.nbytes for array in arrays.values()))
    words = {file: set(sources.words(file.rpartition("/")[2])) for file in files}
    labels = [file for file in files if words[file] & LABEL_WORDS and not words[file] & {"names", "name"}]
    images = [file for file in files if arrays[file].ndim > 1 and file not in labels]
    images = [file for file in images if words[file] & IMAGE_WORDS] or images
    if len(images) == 1 and not labels:
        labels = [file for file in files if arrays[file].ndim == 1]
        labels = (
            labels if len(files) == 2 else [f for f in labels if len(arrays[f]) == len(arrays[images[0]])]
        )
    if len(images) != 1 or len(labels) > 1:
        found = ", ".join(f"{file.removesuffix('.npy')} {arrays[file].shape}" for file in list(files)[:8])
        raise InputError(
            f"It holds {found}, but must hold one array of images and at most one of labels: "
            "x and y, or x_train, y_train, x_test and y_test."
        )
    used = " and ".join(file.removesuffix(".npy") for file in images + labels)
    with reading(name if name.endswith(images[0]) else used, "data"):
        return Dataset(arrays[images[0]], arrays[labels[0]] if labels else None, name, how.layout)
